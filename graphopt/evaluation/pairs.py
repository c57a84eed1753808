"""Evaluate link prediction on a graph: held-out edges against an equal number of non-edges."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np
import pandas as pd

from graphopt.cluster.session import TRAINING_LOCK
from graphopt.common.errors import InputError
from graphopt.evaluation.ranking import Ranking, scores_in_time
from graphopt.evaluation.result import Evaluation, Protocol
from graphopt.graph_data.graph import Graph, simple_edges
from graphopt.graph_data.io.notices import announce_dropped
from graphopt.graph_data.io.pairs import NamedPairs, split_from_test_pairs
from graphopt.graph_data.io.reading import Input
from graphopt.graph_data.metrics.links import link_metrics
from graphopt.graph_data.splits.edges import (
    LinkSplit,
    among,
    count_non_edges,
    split_by_time,
    split_edges,
    without_edges,
)
from graphopt.link_models.pairs.baselines import (
    EASE_ITEMS,
    NEIGHBOUR_WEIGHTS,
    Ease,
    NeighbourScorer,
    Popularity,
    Recency,
)
from graphopt.link_models.pairs.scorer import Scorer, on_positive_part, score_pairs
from graphopt.link_models.pairs.search import top_links
from graphopt.models.graph import GraphModel
from graphopt.models.link_methods import METHODS
from graphopt.processes import PROCESSES
from graphopt.processes.settings import FitSettings

NAMED_NODES = 5


class PairBenchmark:
    """Split a graph's edges, then score a model that was fitted to the training part."""

    def __init__(
        self, source: Input, test: NamedPairs | None, protocol: Protocol, settings: FitSettings
    ) -> None:
        if "policy" in protocol.methods and not PROCESSES[settings.process].can_score_pairs:
            if protocol.has_chosen_methods:
                raise InputError(
                    "With these settings the policy cannot score pairs. Choose another --method, "
                    "or use --rollout."
                )
            others = [name for name in protocol.methods if name != "policy"]
            protocol = replace(protocol, methods=others, rollout=True)
        self.protocol, graph = protocol, source.single
        if test is None:
            split = (split_by_time if graph.is_timed else split_edges)(
                graph, protocol.share, protocol.seed
            )
            self.split = replace(split, train=split.train.with_dropped(graph.dropped))
        else:
            self.split = split_from_test_pairs(graph, test, protocol.seed, source.has_node_table)
        self.train, self.new_nodes = (
            self.split.train,
            self.split.train.ids[graph.find(self.split.train.ids, self.split.train.side) < 0],
        )
        announce_dropped({k: n for k, n in self.train.dropped.items() if k not in graph.dropped})

    def score(self, model: GraphModel) -> Evaluation:
        """Measure each method and baseline on the test pairs."""
        protocol, split = self.protocol, self.split
        graph = self.train if model.settings.use_features else replace(self.train, features=None)
        scorers = {method: model.scorer(method) for method in protocol.methods}
        has_lists = protocol.negatives == "hard" or graph.rows is not None or graph.is_bipartite
        if protocol.baselines:
            scorers |= baseline_scorers(graph, model.seed, model.settings.device, has_lists)
        has_own_lists = protocol.negatives == "hard" or graph.is_timed or graph.is_bipartite
        top = None if has_own_lists else protocol.top
        measured = {name: measure(scorer, split, top) for name, scorer in scorers.items()}
        rows = {name: metrics for name, (_, metrics) in measured.items()}
        ranking = Ranking(split, protocol, model) if has_lists else None
        if ranking:
            rows = {name: rows[name] | ranking.measure(scorer) for name, scorer in scorers.items()}
        cold = without_edges(split, np.random.default_rng(protocol.seed))
        for name, scorer in scorers.items() if cold else ():
            rows[name]["auc_no_edges"] = measure(scorer, cast(LinkSplit, cold))[1]["auc"]
        details = protocol.details() | {
            "nodes": graph.n,
            "training_edges": len(graph.links),
            "held_out_edges": len(split.held_out),
            "non_edges": len(split.non_edges),
            "nodes_only_in_test": [str(name) for name in self.new_nodes],
            "held_out_at_nodes_without_edges": len(cold.held_out) if cold else 0,
            "dropped": graph.dropped,
            "node_features": graph.features is not None
            or (graph.attributes is not None and model.settings.use_attributes),
        }
        if protocol.rollout:
            outcome = details["rollout"] = measure_rollout(model, split)
            rows["policy rollout"] = {"auc": outcome["auc"], "ap": outcome["ap"]}
        test = graph.frame(split.pairs).assign(label=split.truth.astype(np.int64))
        scores = test.assign(**{name: scores for name, (scores, _) in measured.items()})
        tables = {"scores": scores, "split/train": graph.frame(graph.rows), "split/test": test}
        metrics = pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="method"))
        notes = _notes(details) + (ranking.notes() + _baseline_wins(metrics) if ranking else [])
        return Evaluation(metrics, details, notes, model, tables)


def baseline_scorers(graph: Graph, seed: int, device: str, has_lists: bool) -> dict[str, Scorer]:
    """Return the baselines by name. Shared-neighbour ones do not apply to a bipartite graph."""
    from graphopt.link_models.pairs.vgae import train_vgae

    builders: dict[str, Callable[[Graph], Scorer]] = {}
    if not graph.is_bipartite:
        builders = {name: partial(NeighbourScorer, name=name) for name in NEIGHBOUR_WEIGHTS}
        builders["VGAE"] = partial(train_vgae, seed=seed, device_name=device)
    if has_lists:
        builders["popularity"] = Popularity
    if graph.is_timed:
        builders["recency"] = Recency
    if has_lists and graph.n - graph.first_side <= EASE_ITEMS:
        builders["EASE"] = partial(Ease, seed=seed)
    with TRAINING_LOCK:  # VGAE seeds torch's global generator, as `fit` does.
        return {name: on_positive_part(graph, build) for name, build in builders.items()}


def _baseline_wins(metrics: pd.DataFrame) -> list[str]:
    """Return a note for each metric in which a baseline is at least as good as every method."""
    is_ours = metrics.index.isin(METHODS)
    ours, theirs = metrics[is_ours], metrics[~is_ours].drop("policy rollout", errors="ignore")
    lost = [
        name
        for name in metrics
        if len(ours) * len(theirs) and theirs[name].max() >= ours[name].max()
    ]
    return [f"No method beats {theirs[name].idxmax()} in {name}." for name in lost]


def measure(
    scorer: Scorer, split: LinkSplit, top: int | None = None
) -> tuple[np.ndarray, dict[str, float]]:
    """Return the scores of the split's pairs, and their metrics in percent.

    With `top`, the metrics include the precision of the best `top` links in the whole graph.
    """
    future = split.future
    scores = (
        scores_in_time(scorer, future, split.pairs, np.tile(np.arange(len(future)), 2))
        if future
        else score_pairs(scorer, split.pairs)
    )
    metrics = link_metrics(scores, split.truth)
    if top is not None:
        listed, _ = top_links(scorer, top)
        found = np.isin(split.train.keys_of(listed), split.train.keys_of(split.held_out))
        metrics[f"precision@{top}"] = 100 * float(found.mean())
    return scores, metrics


def measure_rollout(model: GraphModel, split: LinkSplit) -> dict[str, Any]:
    """Let the policy add as many edges as were held out. A test pair scores 1 if added, else 0."""
    graph, rng = split.train, np.random.default_rng(model.seed)
    added = model.process.next_edges(model.policy, len(split.held_out), rng)
    created = simple_edges(added, graph.n)
    labels = among(split.pairs, created, graph.n)
    metrics = link_metrics(labels.astype(float), split.truth)
    return {
        "created": len(created),
        "held_out_created": int(labels[split.truth].sum()),
        "by_chance": len(created) * len(split.held_out) / count_non_edges(graph),
        "auc": metrics["auc"],
        "ap": metrics["ap"],
    }


def _notes(details: dict[str, Any]) -> list[str]:
    notes = [
        "Metrics are in %, on {held_out_edges:,} held-out edges and {non_edges:,} non-edges "
        "({split} split, seed {seed}).".format(**details),
        "The model was fitted to {training_edges:,} edges among {nodes:,} nodes with preset "
        "{preset}, {how} node features.".format(
            **details, how="with" if details["node_features"] else "without"
        ),
    ]
    if details["split"] == "time":
        notes.append(
            "The latest rows were held out, and each is compared with one random partner. For "
            "AUC, AP and hits, ranker, popularity and recency see all earlier rows. The other "
            "methods see only the training rows."
        )
    if new := details["nodes_only_in_test"]:
        names = ", ".join(map(repr, new[:NAMED_NODES])) + ", ..." * (len(new) > NAMED_NODES)
        notes.append(
            f"Nodes only in the test pairs, scored as having no edge: {len(new):,} ({names})."
        )
    if count := details["held_out_at_nodes_without_edges"]:
        notes.append(
            f"auc_no_edges is for the {count:,} held-out edges at nodes with no training edge. "
            "Each is compared with random partners of the same node."
        )
    if "rollout" in details:
        notes.append(
            "The policy's rollout created {created:,} edges, {held_out_created:,} of them held out "
            "({by_chance:.1f} expected by chance).".format(**details["rollout"])
        )
    return notes
