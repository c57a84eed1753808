"""Complete knowledge graphs, and generate them: `python -m benchmarks.knowledge [GRAPH...]`."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.cells import DATA, WORK, Cell, run_cells
from benchmarks.commands import command

SAMPLES = {"umls": 20, "kinship": 20, "fb15k237": 3, "wn18rr": 3}
"""The standard graphs, and how many samples of each are compared with it."""
INDUCTIVE = ("fb237_v1", "wn18rr_v1")
"""GraIL's splits, in which the test graph shares no entity with the training graph."""
PATTERNS = ("inverse", "symmetric", "closed_2_path", "shared_neighbour")
COLUMNS = ["head", "relation", "tail"]
FOLDER = WORK / "knowledge"
RUN = FOLDER / "evaluation" / "run"


def evaluate(graph: str, *options: object) -> dict[str, Cell]:
    """Run `graphopt evaluate`, which leaves its model in `RUN`, and return its metrics."""
    return command("evaluate", DATA / graph, *options, "-o", RUN.parent, "--overwrite")["metrics"]


def standard(graph: str, preset: str) -> Cell:
    """Rank the test triples with each method, and compare samples of the same fit."""
    ranking, samples = evaluate(graph, "--preset", preset), FOLDER / "samples"
    command("generate", RUN, "-n", SAMPLES[graph], "--keep-ids", "-o", samples, "--overwrite")
    table = command("compare", DATA / graph, *sorted(samples.glob("graph*.tsv")))
    errors = {name: {k: table[k][name] for k in ("error", "control_error")} for name in PATTERNS}
    return {"ranking": ranking, "errors": errors} | {k: table[k] for k in ("mean", "control")}


def read_triples(path: Path) -> pd.DataFrame:
    """Read triples that have no header, with their names as text."""
    return pd.read_csv(path, sep="\t", dtype=str, names=COLUMNS)


def inductive(graph: str) -> Cell:
    """Return the filtered two-sided MRR on the test graph, among all of its entities."""
    evaluate(graph, "--method", "ranker")
    new, queries, answers = DATA / f"{graph}_new", FOLDER / "queries.tsv", FOLDER / "answers.tsv"
    train, valid, test = (read_triples(new / f"{part}.tsv") for part in ("train", "valid", "test"))
    true = pd.MultiIndex.from_frame(pd.concat([train, valid, test]))
    options = "--graph", new / "train.tsv", "--top", 10**6, "-o", answers, "--overwrite"
    ranks = []
    for side in ("head", "tail"):
        test.assign(**{side: "?"}).to_csv(queries, sep="\t", index=False)
        command("complete", RUN, queries, *options)
        found = pd.read_csv(answers, sep="\t", dtype=dict.fromkeys(COLUMNS, str))
        found["is_true"] = pd.MultiIndex.from_frame(found[COLUMNS]).isin(true)
        by_query = found.groupby(found["rank"].eq(1).cumsum())
        for answer, (_, rows) in zip(test[side], by_query, strict=True):
            own, wrong = rows["score"][rows[side] == answer].item(), rows["score"][~rows["is_true"]]
            ranks.append(1 + (wrong > own).sum() + (wrong == own).sum() / 2)
    return {"mrr": np.mean(1 / np.array(ranks))}


if __name__ == "__main__":
    graphs = sys.argv[1:] or [*SAMPLES, *INDUCTIVE]
    # `--method ranker` selects the preset `quick` too. The default preset adds SAC, whose weights
    # no method of completion uses.
    cells = [{"graph": graph, "preset": "quick"} for graph in graphs if graph not in INDUCTIVE]
    for row in run_cells("knowledge", standard, cells, workers=1).to_dict("records"):
        print(f"\n{row['graph']}\n{pd.DataFrame(row['ranking']).T.round(3).to_string()}")
        print(f"{pd.DataFrame(row['errors']).round(1)}\nOverlap: {row['mean']['overlap']:.0f}%")
    if cells := [{"graph": graph} for graph in graphs if graph in INDUCTIVE]:
        print(run_cells("knowledge-inductive", inductive, cells, workers=1).round(3))
