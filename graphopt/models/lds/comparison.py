"""Build a run's report: the accuracy of LDS and its baselines, and a summary of the graph."""

import math
from typing import Any

import numpy as np

from graphopt.graph_data.graph import Graph
from graphopt.lds.baselines import fixed_gcn, fixed_graphs
from graphopt.lds.bilevel import Bilevel
from graphopt.lds.final_fit import FinalFit
from graphopt.lds.fitted import TrainedModel
from graphopt.lds.metric_edges import MetricEdges
from graphopt.lds.problem import Problem

UNLIKELY_EDGE_THRESHOLD = 0.5
LEAST_DOUBTED_SHARE = 0.05
Scores = dict[str, dict[str, Any]]


def build_report(
    rows: Graph, problem: Problem, run: Bilevel, conclusion: FinalFit, probabilities: np.ndarray
) -> dict[str, Any]:
    """Return the report. Only the report uses the test labels, which are in `rows`."""
    labels, fitted = problem.labels, conclusion.fitted
    test = np.flatnonzero(
        [] if rows.split is None else (rows.split == "test") & (rows.labels != "")
    )
    parts = {"train": labels.train, "outer": labels.outer, "early_stop": labels.stop, "test": test}
    given, teacher = fitted.probabilities[run.pairs.given], fitted.teacher
    shares = teacher.blend.shares if teacher else {}
    return {
        "rows": problem.n,
        "classes": len(labels.classes),
        "labels": {name: len(part) for name, part in parts.items()},
        "folds": len(conclusion.validation.folds),
        "methods": _score_methods(rows, test, problem, run, conclusion, probabilities),
        "start": run.best.start,
        "teacher": max(shares, key=shares.__getitem__, default=None),
        "teacher_shares": shares,
        "gcn_share": fitted.blend.shares["GCN"] if fitted.blend else 1.0,
        "episodes": len(run.history) - 1,
        "best_episode": run.best.epoch,
        "kept_start": run.best.epoch == 0,
        "given_edges": len(given),
        "expected_given_edges": float(given.sum()),
        "unlikely_given_edges": int(np.sum(given < UNLIKELY_EDGE_THRESHOLD)),
        "doubted_edges": _count_doubted(fitted, given),
        "columns": _column_shares(run),
        "expected_edges": float(fitted.probabilities.sum()),
        "self_loop": run.best.self_loop,
        "device": str(run.device),
    }


def _count_doubted(fitted: TrainedModel, given: np.ndarray) -> int:
    """Return how many given edges to list as doubtful.

    That is the estimated number of false ones, or else those that learning made unlikely, and at
    least a few to look at.
    """
    plausibility = fitted.pair_features and fitted.pair_features.plausibility
    false = 1 - plausibility.trust if plausibility else given < UNLIKELY_EDGE_THRESHOLD
    return max(round(false.sum()), math.ceil(LEAST_DOUBTED_SHARE * len(given)))


def _column_shares(run: Bilevel) -> dict[str, float]:
    weights = run.edges.geometry.points.weights
    return run.edges.views.shares(weights) if isinstance(run.edges, MetricEdges) and weights else {}


def _score_methods(
    rows: Graph,
    test: np.ndarray,
    problem: Problem,
    run: Bilevel,
    conclusion: FinalFit,
    probabilities: np.ndarray,
) -> Scores:
    labels, validation, fitted = problem.labels, conclusion.validation, conclusion.fitted
    truth, shared = rows.labels, np.flatnonzero(conclusion.learners.targets >= 0)
    assert truth is not None

    def accuracy(classes: np.ndarray, scored: np.ndarray) -> float | None:
        return float(np.mean(labels.classes[classes] == truth[scored])) if len(scored) else None

    def score_method(
        held_out: np.ndarray, on_test: np.ndarray, learned: np.ndarray
    ) -> dict[str, Any]:
        classes, stop = held_out.argmax(axis=1), np.isin(validation.rows, labels.stop)
        return {
            "labels_learned_from": len(learned),
            "labels_selected_on": len(validation.rows),
            "cross_validated_accuracy": accuracy(classes, validation.rows),
            "early_stop_accuracy": accuracy(classes[stop], validation.rows[stop]),
            "test_accuracy": accuracy(on_test.argmax(axis=1), test),
        }

    scores = {"LDS": score_method(conclusion.held_out, probabilities[test], conclusion.rows)}
    if conclusion.without_teacher is not None:
        alone = run.class_probabilities(run.fit(labels.known)) if len(test) else probabilities
        scores["GCN alone"] = score_method(conclusion.without_teacher, alone[test], labels.known)
    on_test = conclusion.learners.predict_stored(test) if len(test) else {}
    for name, held_out in validation.classic().items():
        scores[name] = score_method(held_out, on_test.get(name, probabilities[:0]), shared)
    for name, edges in fixed_graphs(problem, fitted.settings).items():
        classes = fixed_gcn(problem, edges, labels.fitting, fitted.seed, fitted.settings.device)
        on_stop = accuracy(classes[labels.stop], labels.stop)
        if len(test) and len(shared) > len(labels.fitting):
            classes = fixed_gcn(problem, edges, shared, fitted.seed, fitted.settings.device)
        scores[name] = {
            "labels_learned_from": len(shared),
            "labels_selected_on": 0,
            "cross_validated_accuracy": None,
            "early_stop_accuracy": on_stop,
            "test_accuracy": accuracy(classes[test], test),
        }
    return scores
