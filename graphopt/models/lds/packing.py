"""Convert a trained LDS model to and from named arrays and JSON records."""

from dataclasses import asdict
from typing import Any

import numpy as np

from graphopt.lds.blend import Blend
from graphopt.lds.fitted import Teacher, TrainedModel
from graphopt.lds.geometry import Geometry, Points, Projection
from graphopt.lds.learners import ClassicClassifiers, LabelSpreading
from graphopt.lds.metric import PairFeatures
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
        **{name: getattr(points.scaler, name) for name in SCALER_PARTS},
        **(asdict(points.projection) if points.projection else {}),
        "pairs": fitted.pairs,
        "given": fitted.given,
        "probabilities": fitted.probabilities,
        "self_loop": np.array([fitted.self_loop]),
        "first_layers": np.stack([weights[0] for weights in fitted.networks]),
        "second_layers": np.stack([weights[1] for weights in fitted.networks]),
        "metric_weights": fitted.metric_weights,
    }
    if features:
        arrays |= {"band_means": features.means, "band_deviations": features.deviations}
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
    projection = Projection(arrays["axes"], arrays["centre"]) if "axes" in arrays else None
    scaler = Scaler(settings.weighting, arrays["factors"], *map(arrays.get, SCALER_PARTS[1:]))
    points = Points(store.unpack_features(arrays), scaler, settings.metric, projection)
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
        networks=[list(weights) for weights in layers],
        pair_features=_pair_features(arrays) if "metric_weights" in arrays else None,
        metric_weights=arrays.get("metric_weights"),
        given=arrays.get("given"),
        teacher=teacher,
        blend=Blend(**manifest["blend"]) if "blend" in manifest else None,
    )


def _pair_features(arrays: store.Arrays) -> PairFeatures:
    plausibility = None
    if "trust" in arrays:
        edges = arrays["pairs"][arrays["given"]]
        plausibility = Plausibility(edges, arrays["trust"], arrays["plausibility_weights"])
    return PairFeatures(arrays["band_means"], arrays["band_deviations"], plausibility)
