"""Convert a trained LDS model to and from named arrays and JSON records."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import count, takewhile
from typing import Any

import numpy as np

from graphopt.lds.blend import Blend
from graphopt.lds.fitted import Teacher, TrainedModel
from graphopt.lds.geometry import Block, Geometry, Points, Projection, Weights
from graphopt.lds.learners import ClassicClassifiers, LabelSpreading
from graphopt.lds.pair_features import PairFeatures
from graphopt.lds.plausibility import Plausibility
from graphopt.lds.scaling import Scaler
from graphopt.lds.settings import LDSSettings
from graphopt.runs import store

SCALER_PARTS = ("factors", "means", "rarities", "tails", "gaps")


def pack(fitted: TrainedModel) -> tuple[store.Arrays, dict[str, Any]]:
    """Return the model's arrays and manifest entries. Parts that it lacks are omitted."""
    points, features = fitted.points, fitted.pair_features
    arrays: dict[str, np.ndarray | None] = {
        **store.pack_features(points.inputs),
        "pairs": fitted.pairs,
        "given": fitted.given,
        "probabilities": fitted.probabilities,
        "self_loop": np.array([fitted.self_loop]),
        "first_layers": np.stack([weights[0] for weights in fitted.networks]),
        "second_layers": np.stack([weights[1] for weights in fitted.networks]),
        "pair_weights": fitted.pair_weights,
    }
    for block, prefix in zip(points.blocks, _prefixes(), strict=False):
        parts = {name: getattr(block.scaler, name) for name in SCALER_PARTS}
        parts |= asdict(block.projection) if block.projection else {}
        arrays |= {prefix + name: array for name, array in parts.items()}
    if points.weights:
        arrays |= {f"metric/{name}": array for name, array in asdict(points.weights).items()}
    if features and features.bands:
        arrays["band_means"], arrays["band_deviations"] = features.bands
    if features and (plausibility := features.plausibility):
        arrays |= {"trust": plausibility.trust, "plausibility_weights": plausibility.weights}
    records = {"blend": asdict(fitted.blend)} if fitted.blend else {}
    if fitted.teacher:
        learners, blend = fitted.teacher.learners, asdict(fitted.teacher.blend)
        arrays["targets"] = learners.targets
        arrays["neighbours"] = learners.geometry.neighbours[:, : LabelSpreading.NEIGHBOURS]
        records["teacher"] = {"blend": blend, "inverse_penalty": learners.inverse_penalty}
    return {name: array for name, array in arrays.items() if array is not None}, records


def unpack(arrays: store.Arrays, manifest: dict[str, Any]) -> TrainedModel:
    """Rebuild the model from the output of `pack` and the rest of the run's manifest."""
    settings, seed = LDSSettings(**manifest["settings"]), manifest["seed"]
    prefixes = takewhile(lambda prefix: f"{prefix}factors" in arrays, _prefixes())
    blocks, weights = [_block(arrays, prefix, settings) for prefix in prefixes], None
    if "metric/inputs" in arrays:
        weights = Weights(arrays["metric/inputs"], arrays["metric/coordinates"])
    points = Points.from_inputs(store.unpack_features(arrays), blocks, settings.metric, weights)
    teacher = None
    if record := manifest.get("teacher"):
        data = Geometry(points, arrays["neighbours"]), arrays["targets"], len(manifest["classes"])
        learners = ClassicClassifiers(*data, record["inverse_penalty"], settings.trees, seed)
        teacher = Teacher(learners, Blend(**record["blend"]))
    layers = zip(arrays["first_layers"], arrays["second_layers"], strict=True)
    return TrainedModel(
        settings=settings,
        seed=seed,
        points=points,
        pairs=arrays["pairs"],
        probabilities=arrays["probabilities"],
        self_loop=arrays["self_loop"].item(),
        networks=[*map(list, layers)],
        pair_features=_pair_features(arrays) if "pair_weights" in arrays else None,
        pair_weights=arrays.get("pair_weights"),
        given=arrays.get("given"),
        teacher=teacher,
        blend=Blend(**manifest["blend"]) if "blend" in manifest else None,
    )


def _prefixes() -> Iterator[str]:
    """Yield the prefix of each block's arrays."""
    return (f"block{number}/" if number else "" for number in count())


def _block(arrays: store.Arrays, prefix: str, settings: LDSSettings) -> Block:
    others = (arrays.get(prefix + name) for name in SCALER_PARTS[1:])
    scaler = Scaler(settings.weighting, arrays[f"{prefix}factors"], *others)
    if f"{prefix}axes" not in arrays:
        return Block(scaler, None)
    return Block(scaler, Projection(arrays[f"{prefix}axes"], arrays[f"{prefix}centre"]))


def _pair_features(arrays: store.Arrays) -> PairFeatures:
    plausibility = None
    if "trust" in arrays:
        edges = arrays["pairs"][arrays["given"]]
        plausibility = Plausibility(edges, arrays["trust"], arrays["plausibility_weights"])
    bands = (arrays["band_means"], arrays["band_deviations"]) if "band_means" in arrays else None
    return PairFeatures(plausibility, bands)
