"""Write and read the folder of an LDS run."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from graphopt.common.files import read_json, write_json
from graphopt.graph_data.io.feature_columns import Column
from graphopt.graph_data.io.numeric_columns import Profile
from graphopt.graph_data.io.tables import write_table
from graphopt.lds.bilevel import Episode
from graphopt.lds.review import Review
from graphopt.models.lds.packing import pack, unpack
from graphopt.models.lds.training import Outcome
from graphopt.runs import store
from graphopt.runs.migrations import migrate_lds_model

KIND = "lds"
MIN_LISTED_PROBABILITY = 0.001


@dataclass(frozen=True, eq=False)
class Run:
    """A trained model, with the user's names for its rows, classes and columns."""

    outcome: Outcome
    ids: np.ndarray
    classes: np.ndarray
    """The class labels, in the order of the model's outputs."""
    columns: list[Column] | None
    preset: str
    dropped: dict[str, int]

    def label_frame(self, ids: np.ndarray, chances: np.ndarray) -> pd.DataFrame:
        """Return each row's most probable label and its confidence."""
        best, confidence = chances.argmax(axis=1), chances.max(axis=1).astype(float).round(4)
        return pd.DataFrame({"node": ids, "label": self.classes[best], "confidence": confidence})

    def edge_frame(self) -> pd.DataFrame:
        """Return every given edge and every other pair with a non-negligible probability."""
        fitted = self.outcome.fitted
        chances = fitted.probabilities.astype(float)
        given = np.zeros(len(chances), bool) if fitted.given is None else fitted.given
        order = np.argsort(-chances, kind="stable")
        order = order[((fitted.probabilities >= MIN_LISTED_PROBABILITY) | given)[order]]
        source, target = self.ids[fitted.pairs[order]].T
        # Given edges get more digits, so that the least likely ones can still be ranked.
        probability = chances[order].round(7 if given.any() else 4)
        frame = pd.DataFrame({"source": source, "target": target, "probability": probability})
        return frame.assign(given=given[order]) if given.any() else frame

    def doubted_edge_frame(self) -> pd.DataFrame:
        """Return the given edges that are likeliest to be false, the least probable first."""
        edges = self.edge_frame()
        given = edges[edges.pop("given")] if "given" in edges else edges[:0]
        count = self.outcome.report["doubted_edges"] or self.outcome.report["unlikely_given_edges"]
        return given[::-1][:count].reset_index(drop=True)

    def doubted_frame(self) -> pd.DataFrame:
        """Return the given labels that are probably wrong, beside the predicted ones."""
        review, chances = self.outcome.review, self.outcome.chances
        rows, doubts = review.doubted, review.doubts
        frame = self.label_frame(self.ids[rows], doubts).rename(columns={"label": "predicted"})
        frame.insert(1, "label", self.classes[chances[rows].argmax(axis=1)])
        return frame

    def next_frame(self) -> pd.DataFrame:
        """Return the ids of the rows to label next."""
        return pd.DataFrame({"node": self.ids[self.outcome.review.next_rows]})


def write_lds_run(run: Run, folder: Path) -> None:
    """Write the output tables, the manifest and the model into `folder`."""
    outcome, fitted = run.outcome, run.outcome.fitted
    write_table(run.label_frame(run.ids, outcome.chances), folder / "predictions.tsv")
    write_table(run.edge_frame(), folder / "edges.tsv")
    write_table(run.doubted_frame(), folder / "doubted.tsv")
    write_table(run.next_frame(), folder / "next.tsv")
    if outcome.report["doubted_edges"]:
        write_table(run.doubted_edge_frame(), folder / "doubted-edges.tsv")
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
        "columns": [column.record() for column in run.columns or ()],
        "profiles": {c.name: asdict(c.profile) for c in run.columns or () if c.profile},
    }
    arrays, blends = pack(fitted)
    arrays |= {"chances": outcome.chances} | asdict(outcome.review)
    store.write_run(folder, KIND, manifest | blends, {"model": arrays})


def read_lds_run(folder: Path) -> Run:
    """Read the run in `folder`, or raise `GraphOptError` if it is missing or damaged."""
    manifest, arrays = store.open_run(folder, KIND), store.load_arrays(folder, "model")
    with store.reading(folder / "run.json"):
        history, rows = [Episode(**row) for row in manifest["history"]], manifest["report"]["rows"]
        profiles = {name: Profile(**one) for name, one in manifest["profiles"].items()}
        columns = [Column.from_record(c, profiles.get(c["name"])) for c in manifest["columns"]]
        classes, preset = class_array(manifest["classes"]), manifest["preset"]
        dropped, data = manifest["dropped"], manifest["data"]
    with store.reading(folder / "nodes.json"):
        ids = store.unpack_ids(read_json(folder / "nodes.json")["ids"])
        store.require(len(ids) == rows, folder / "nodes.json")
    with store.reading(folder / "model.safetensors"):
        arrays = migrate_lds_model(arrays)
        fitted, chances = unpack(arrays, manifest), arrays["chances"]
        review = Review(arrays["doubted"], arrays["doubts"], arrays["next_rows"])
        store.require(chances.shape == (rows, len(classes)), folder / "model.safetensors")
    outcome = Outcome(fitted, chances, history, manifest["report"], data, review)
    return Run(outcome, ids, classes, columns or None, preset, dropped)


def class_array(values: list[Any]) -> np.ndarray:
    """Return class labels as a numeric array if they are numbers, or else an object array."""
    return pd.Series(values).to_numpy()
