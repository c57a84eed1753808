"""The report on an evaluation of link prediction."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_curve, roc_curve

from graphopt.common.files import read_json
from graphopt.models.link_methods import METHODS
from graphopt.reports.page import Page, Section, learning_curves, panels
from graphopt.runs.store import read_metrics

RANKS_SHOWN = 100


def page(folder: Path) -> Page:
    """Build the report on `folder`."""
    record = read_json(folder / "metrics.json")
    table = pd.DataFrame.from_dict(record["metrics"], orient="index")
    scores = pd.read_csv(folder / "scores.tsv", sep="\t", keep_default_na=False, low_memory=False)
    measure = "auc" if "auc" in table else "mrr"
    curves = _pair_curves if measure == "auc" else _rank_curves
    measure = "mrr" if "mrr" in table else measure
    figures, sentences = table[measure].drop("policy rollout", errors="ignore"), []
    for kind, names in (
        ("method", figures.index.isin(METHODS)),
        ("baseline", ~figures.index.isin(METHODS)),
    ):
        if names.any():
            best = figures[names]
            sentences.append(
                f"The best {kind} is {best.idxmax()}, with {measure.upper()} {best.max():.3g}."
            )
    result = Section("Result", [" ".join(sentences), *record["notes"]], table)
    sections = [
        curves(scores, list(figures.index)),
        learning_curves(read_metrics(folder / "run"), []),
    ]
    return Page(f"Link prediction in {folder.resolve().name}", result, sections)


def _pair_curves(scores: pd.DataFrame, names: list[str]) -> Section:
    figure, (roc, recall) = panels(2, height=3.8)
    for name in names:
        style = "-" if name in METHODS else ":"
        ranks = scores[name].rank()  # A score may be -inf, which scikit-learn refuses.
        roc.plot(*roc_curve(scores["label"], ranks)[:2], style, label=name)
        precision, found, _ = precision_recall_curve(scores["label"], ranks)
        recall.plot(found, precision, style, drawstyle="steps-post")
    roc.set(xlabel="false positive rate", ylabel="true positive rate", title="ROC")
    recall.set(xlabel="recall", ylabel="precision", title="precision and recall")
    roc.legend(frameon=False, fontsize="small")
    sentence = (
        "Non-edges are far more common in the whole graph than in this test set, so precision "
        "over all pairs is lower than shown here."
    )
    return Section("ROC and precision-recall", [sentence], figure=figure)


def _rank_curves(scores: pd.DataFrame, names: list[str]) -> Section:
    figure, axes = panels(2, height=3.6)
    places = np.arange(1, RANKS_SHOWN + 1)
    for one, side in zip(axes, ("tail", "head"), strict=True):
        for name in names:
            ranks = np.sort(scores[f"{name} {side} rank"])
            hits = np.searchsorted(ranks, places, "right") / len(ranks)
            one.semilogx(places, hits, "-" if name in METHODS else ":", label=name)
        one.set(xlabel="K", ylabel="Hits@K", title=f"{side}s", ylim=(0, 1.02))
    axes[0].legend(frameon=False, fontsize="small")
    return Section("How often the answer is among the first K", figure=figure)
