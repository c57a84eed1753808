"""An LDS run as a folder."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from graphopt.common.files import read_json, write_json
from graphopt.graph_data.io.feature_tables import Column
from graphopt.graph_data.io.tables import write_table
from graphopt.lds.bilevel import Episode
from graphopt.lds.fitted import Fitted
from graphopt.lds.geometry import Points, Projection
from graphopt.lds.metric import PairFeatures
from graphopt.lds.scaling import Scaler
from graphopt.lds.settings import LDSSettings
from graphopt.models.lds.training import Outcome
from graphopt.runs import store

KIND = "lds"
LEAST_LISTED = 0.001


@dataclass(frozen=True, eq=False)
class Run:
    """A trained model, with the user's names for its rows, classes and columns."""

    outcome: Outcome
    ids: np.ndarray
    classes: np.ndarray
    """In the order of the model's outputs."""
    columns: list[Column] | None
    preset: str
    dropped: dict[str, int]

    def label_frame(self, ids: np.ndarray, chances: np.ndarray) -> pd.DataFrame:
        best, confidence = chances.argmax(axis=1), chances.max(axis=1).astype(float).round(4)
        return pd.DataFrame({"node": ids, "label": self.classes[best], "confidence": confidence})

    def edge_frame(self) -> pd.DataFrame:
        """The pairs with any real chance of being an edge, most probable first."""
        fitted = self.outcome.fitted
        order = np.argsort(-fitted.probabilities, kind="stable")
        order = order[fitted.probabilities[order] >= LEAST_LISTED]
        source, target = self.ids[fitted.pairs[order]].T
        probability = fitted.probabilities[order].astype(float).round(4)
        return pd.DataFrame({"source": source, "target": target, "probability": probability})


def write_lds_run(run: Run, folder: Path) -> None:
    outcome, fitted = run.outcome, run.outcome.fitted
    write_table(run.label_frame(run.ids, outcome.chances), folder / "predictions.tsv")
    write_table(run.edge_frame(), folder / "edges.tsv")
    history = [episode.row() for episode in outcome.history]
    store.write_metrics(folder, history)
    write_json(folder / "nodes.json", {"ids": store.pack_ids(run.ids)})
    manifest = {
        "preset": run.preset,
        "seed": fitted.seed,
        "settings": fitted.settings.model_dump(mode="json"),
        "data": outcome.fingerprint,
        "dropped": run.dropped,
        "report": outcome.report,
        "history": history,
        "classes": store.pack_ids(run.classes),
        "columns": [asdict(column) for column in run.columns or ()],
    }
    store.write_run(folder, KIND, manifest, {"model": _pack(fitted) | {"chances": outcome.chances}})


def read_lds_run(folder: Path) -> Run:
    manifest, arrays = store.open_run(folder, KIND), store.load_arrays(folder, "model")
    with store.reading(folder / "run.json"):
        history, rows = [Episode(**row) for row in manifest["history"]], manifest["report"]["rows"]
        columns = [Column(**column) for column in manifest["columns"]] or None
        classes, preset = class_array(manifest["classes"]), manifest["preset"]
        dropped, data = manifest["dropped"], manifest["data"]
    with store.reading(folder / "nodes.json"):
        ids = store.unpack_ids(read_json(folder / "nodes.json")["ids"])
        store.require(len(ids) == rows, folder / "nodes.json")
    with store.reading(folder / "model.safetensors"):
        fitted, chances = _unpack(arrays, manifest), arrays["chances"]
        store.require(chances.shape == (rows, len(classes)), folder / "model.safetensors")
    outcome = Outcome(fitted, chances, history, manifest["report"], data)
    return Run(outcome, ids, classes, columns, preset, dropped)


def class_array(values: list[Any]) -> np.ndarray:
    """Numbers get a numeric array, and text an array of objects."""
    return pd.Series(values).to_numpy()


def _pack(fitted: Fitted) -> store.Arrays:
    scaler = fitted.points.scaler
    arrays = store.pack_features(fitted.points.inputs) | {
        "factors": scaler.factors,
        "pairs": fitted.pairs,
        "probabilities": fitted.probabilities,
        "self_loop": np.array([fitted.self_loop]),
        "first_layers": np.stack([weights[0] for weights in fitted.networks]),
        "second_layers": np.stack([weights[1] for weights in fitted.networks]),
    }
    optional = {"means": scaler.means, "rarities": scaler.rarities}
    arrays |= {name: array for name, array in optional.items() if array is not None}
    if fitted.points.projection:
        arrays |= {"axes": fitted.points.projection.axes, "centre": fitted.points.projection.centre}
    if fitted.pair_features and fitted.metric_weights is not None:
        arrays["band_means"] = fitted.pair_features.means
        arrays["band_deviations"] = fitted.pair_features.deviations
        arrays["metric_weights"] = fitted.metric_weights
    return arrays


def _unpack(arrays: store.Arrays, manifest: dict[str, Any]) -> Fitted:
    # A run is used wherever it is opened, with or without the GPU that trained it.
    settings = LDSSettings(**manifest["settings"] | {"device": "auto"})
    projection = Projection(arrays["axes"], arrays["centre"]) if "axes" in arrays else None
    pair_features = None
    if "metric_weights" in arrays:
        pair_features = PairFeatures(arrays["band_means"], arrays["band_deviations"])
    scaler = Scaler(
        settings.weighting, arrays["factors"], arrays.get("means"), arrays.get("rarities")
    )
    layers = zip(arrays["first_layers"], arrays["second_layers"], strict=True)
    return Fitted(
        settings=settings,
        seed=manifest["seed"],
        points=Points(store.unpack_features(arrays), scaler, settings.metric, projection),
        pairs=arrays["pairs"],
        probabilities=arrays["probabilities"],
        self_loop=arrays["self_loop"].item(),
        networks=[list(weights) for weights in layers],
        pair_features=pair_features,
        metric_weights=arrays.get("metric_weights"),
    )
