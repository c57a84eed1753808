"""The report on an LDS run."""

from pathlib import Path

import numpy as np
import pandas as pd

from graphopt.models.lds.storage import Run, read_lds_run
from graphopt.models.lds.summary import graph_sentences, label_sentences
from graphopt.reports.page import GENERATED, REAL, Page, Section, learning_curves, panels
from graphopt.runs.store import read_metrics

MOST_CLASSES = 20
LONGEST_NAME = 16


def page(folder: Path) -> Page:
    """Build the report on `folder`."""
    run = read_lds_run(folder)
    report = run.outcome.report
    table = pd.DataFrame.from_dict(report["methods"], orient="index").astype(float)
    table[table.filter(like="accuracy").columns] *= 100
    held_out = "cross_validated" if report["folds"] else "early_stop"
    part = "test" if report["labels"]["test"] else held_out
    accuracy = table[f"{part}_accuracy"]
    rivals = accuracy.drop(["LDS", "GCN alone"], errors="ignore")
    sentences = [
        f"LDS labelled {report['rows']:,} rows with {report['classes']} classes. Its "
        f"{part.replace('_', '-')} accuracy is {accuracy['LDS']:.1f}%, against "
        f"{rivals.max():.1f}% for the best baseline, {rivals.idxmax()}.",
        " ".join([*label_sentences(report), *graph_sentences(report)]),
    ]
    if part != "test":
        sentences.append(
            "The same labels were used to select the graph, so LDS's accuracy is optimistic."
        )
    sections = [_edges_by_class(run), learning_curves(read_metrics(folder), [])]
    if len(report["columns"]) > 1:
        shares = 100 * pd.Series(report["columns"], name="share of the distance, %")
        sentence = "Rows are linked if they are alike in the columns with the largest shares."
        sections.insert(
            0, Section("The columns that made the graph", [sentence], shares.to_frame())
        )
    return Page(f"LDS run {folder.resolve().name}", Section("Result", sentences, table), sections)


def _edges_by_class(run: Run) -> Section:
    fitted, classes = run.outcome.fitted, run.outcome.chances.argmax(axis=1)
    ends, chances = classes[fitted.pairs], fitted.probabilities
    within = ends[:, 0] == ends[:, 1]
    figure, (spread, mixing) = panels(2, height=4)
    for pairs, label, colour in (
        (within, "same class", REAL),
        (~within, "different classes", GENERATED),
    ):
        spread.hist(
            chances[pairs], bins=25, range=(0, 1), histtype="step", color=colour, label=label
        )
    spread.set(xlabel="edge probability", ylabel="candidate pairs", yscale="symlog")
    spread.legend(frameon=False)

    sizes = np.bincount(classes, minlength=len(run.classes))
    shown = np.sort(np.argsort(-sizes, kind="stable")[:MOST_CLASSES])
    expected = np.zeros((len(sizes), len(sizes)))
    np.add.at(expected, tuple(ends.T), chances)
    expected += expected.T
    shares = expected / np.maximum(expected.sum(axis=1, keepdims=True), 1e-9)
    image = mixing.imshow(shares[np.ix_(shown, shown)], cmap="Blues", vmin=0, vmax=1)
    names = [str(name)[:LONGEST_NAME] for name in run.classes[shown]]
    mixing.set_xticks(range(len(shown)), names, rotation=45, ha="right", parse_math=False)
    mixing.set_yticks(range(len(shown)), names, parse_math=False)
    figure.colorbar(image, label="share of the row class's expected edges")
    share = chances[within].sum() / max(chances.sum(), 1e-9)
    sentence = f"{share:.0%} of the expected edges join two rows of the same predicted class."
    return Section("Edge probabilities by class", [sentence], figure=figure)
