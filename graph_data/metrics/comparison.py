"""Build the table of `compare`: the statistics of graphs beside those of the real one."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from graphopt.common.errors import InputError
from graphopt.graph_data.graph import Graph, simple_edges
from graphopt.graph_data.io.reading import Input
from graphopt.graph_data.metrics.collections import MOST_NODES, novelty_rates, squared_mmds
from graphopt.graph_data.metrics.correspondence import have_same_nodes
from graphopt.graph_data.metrics.statistics import errors, overlap, statistics, structural_copying
from graphopt.graph_data.metrics.structure import ExtraStatistics
from graphopt.graph_data.metrics.tell_apart import tell_apart
from graphopt.graph_data.metrics.triple_patterns import (
    PATTERNS,
    pattern_rates,
    rate_errors,
    shuffle_tails,
)
from graphopt.graph_data.triples import KnowledgeGraph, among, are_loops, without_loops

COPYING = ("overlap", "structural_copying")
NEED_IDS = ["overlap", "entity_kinds_kept"]
SHUFFLES = 3
UNKNOWN_OVERLAP = (
    "Edge overlap is unknown for a graph whose ids do not name the real nodes, such as an "
    "anonymous sample. `generate` prints the true overlap of each sample that it writes."
)
Figures = tuple[dict[str, float], dict[str, float]]
"""A graph's statistics, and their errors."""


def compare_inputs(
    real: Input, others: Sequence[tuple[str, Input]], examine: bool = False, match_ids: bool = False
) -> pd.DataFrame:
    """Compare graphs with the real one. `graphopt.compare` describes the table.

    Args:
        real: The observed graph.
        others: The graphs to compare, each with the name of its column.
        examine: Whether to add the tell-apart AUC. Model selection must never use it.
        match_ids: Whether an id that two graphs share is known to name the same node.

    Returns:
        A table with one row per statistic, and a note for the reader in `attrs["note"]`.

    Raises:
        InputError: A graph has no edges, or triples are compared with an ordinary graph.
    """
    graph = real.graph
    measure = _GraphMeasure(graph, real.name) if isinstance(graph, Graph) else _TripleMeasure(graph)

    def frames(figures: Sequence[Figures]) -> tuple[pd.DataFrame, ...]:
        return tuple(pd.DataFrame(list(part)) for part in zip(*figures, strict=True))

    each, differences = frames([measure(other, name) for name, other in others])
    is_unknown = [not _share_nodes(graph, other.graph, match_ids) for _, other in others]
    for frame in (each, differences):
        frame.loc[is_unknown, frame.columns.intersection(NEED_IDS)] = np.nan
    if examine and isinstance(graph, Graph):
        each["tell_apart_auc"] = tell_apart(graph, [other.plain for _, other in others])
    summary = {"real": measure.truth, "mean": each.mean(), "error": differences.mean(skipna=False)}
    if controls := measure.controls():
        values, differences = frames(controls)
        summary |= {"control": values.mean(), "control_error": differences.mean()}
    named = each.set_axis([name for name, _ in others]).T
    table = pd.concat([pd.DataFrame(summary, each.columns), named], axis=1)
    table.attrs["note"] = " ".join([measure.NOTE, *[UNKNOWN_OVERLAP] * any(is_unknown)])
    return table


def _share_nodes(
    real: Graph | KnowledgeGraph, other: Graph | KnowledgeGraph, match_ids: bool
) -> bool:
    real, other = (
        g if isinstance(g, Graph) else Graph(g.entities, simple_edges(g.known[:, ::2], g.n))
        for g in (real, other)
    )
    if match_ids:
        return other.ids is real.ids or bool((real.find(other.ids, other.side) >= 0).any())
    return have_same_nodes(real, other)


def compare_samples(
    real: Graph | KnowledgeGraph, samples: Sequence[Graph | KnowledgeGraph], examine: bool = False
) -> pd.DataFrame:
    """Call `compare_inputs` on `samples` of `real` that are in memory, matching nodes by id."""
    named = [(f"graph-{number}", Input(graph)) for number, graph in enumerate(samples)]
    return compare_inputs(Input(real), named, examine, match_ids=True)


def compare_collections(real: Graph, others: Sequence[Graph]) -> pd.DataFrame:
    """Compare the graphs in `others`, pooled, with the collection `real`. Return the table."""
    ours = [graph for one in others for graph in one.members()]
    theirs = real.members()
    if len(theirs) < 2:
        raise InputError(
            "The real data is a single graph, not a collection. Leave out --collections."
        )
    if max(graph.n for graph in ours + theirs) > MOST_NODES:
        raise InputError(
            f"A graph in these collections has over {MOST_NODES:,} nodes, which is the limit. "
            "Remove it, or compare the graphs one at a time."
        )

    def means(graphs: list[Graph]) -> dict[str, float]:
        return pd.DataFrame(graph.sizes() for graph in graphs).mean().to_dict()

    truth, measured = means(theirs), means(ours)
    table = pd.DataFrame(
        {
            "real": {"graphs": len(theirs), **truth, **squared_mmds(theirs[::2], theirs[1::2])},
            "mean": {"graphs": len(ours), **measured, **squared_mmds(theirs, ours)}
            | novelty_rates(theirs, ours),
            "error": errors(truth, measured),
        }
    )
    table.attrs["note"] = (
        "Nodes and edges are means per graph. An MMD (maximum mean discrepancy) is a distance "
        "between two collections; the column `real` gives it for two halves of the real one. "
        "Unique and novel are percentages."
    )
    return table


class _GraphMeasure:
    NOTE = (
        "Errors are mean absolute differences, as a percentage of the real value. For "
        "correlations, shares and distances (ks_, tv_) they are not percentages. Overlap and "
        "structural copying are percentages. A tell-apart AUC of 0.5 means that a classifier "
        "cannot tell a sample's nodes from the real ones."
    )

    def __init__(self, real: Graph, name: str) -> None:
        plain = self._statistics(real, name)
        self.real, self.structure = real, ExtraStatistics(real)
        self.truth = plain | self.structure.truth

    def __call__(self, source: Input, name: str) -> Figures:
        real, graph = self.real, source.single
        # An edge table cannot list isolated nodes. If all its ids are real, add the missing ones.
        if not source.lists_nodes and ((numbers := real.find(graph.ids, graph.side)) >= 0).all():
            rows = graph.rows or graph.links
            graph = real.with_rows(rows.with_pairs(numbers[rows.pairs]))
        values = self._statistics(graph, name) | self.structure(graph)
        values = {name: value for name, value in values.items() if name in self.truth}
        copying = overlap(real, graph), structural_copying(real, graph)
        return values | dict(zip(COPYING, copying, strict=True)), errors(self.truth, values)

    def controls(self) -> list[Figures]:
        return []

    @staticmethod
    def _statistics(graph: Graph, name: str) -> dict[str, float]:
        if graph.m == 0:
            raise InputError(
                f"{name} has no edge between two nodes, so there is nothing to measure."
            )
        return statistics(graph)


class _TripleMeasure:
    NOTE = (
        "Every row except triples is a percentage. A pattern's rate is averaged over relations, "
        "and its error is the mean difference per relation, in percentage points. The control is "
        "the real graph with the tails shuffled within each relation."
    )

    def __init__(self, real: KnowledgeGraph) -> None:
        self.real, self.relations = real, len(real.relations)
        self.rates = pattern_rates(without_loops(real.known), real.n, self.relations)
        self.untyped = Graph.numbered(real.n, real.known[:, ::2])
        self.truth = {k: v for k, v in self._figures(real.known)[0].items() if k not in COPYING}

    def __call__(self, source: Input, name: str) -> Figures:
        real, other = self.real, source.graph
        if not isinstance(other, KnowledgeGraph):
            raise InputError(f"{name} holds no triples, so it cannot be compared with triples.")
        # Names that the real graph lacks get indices after its own.
        triples = real.numbers(other.frame().to_numpy())
        firsts_free = np.array([real.n, self.relations, real.n])
        return self._figures(np.where(triples < 0, firsts_free + other.known, triples))

    def controls(self) -> list[Figures]:
        known, rng = self.real.known, np.random.default_rng(0)
        shuffled = (shuffle_tails(without_loops(known), rng) for _ in range(SHUFFLES))
        return [self._figures(np.vstack([links, known[are_loops(known)]])) for links in shuffled]

    def _figures(self, triples: np.ndarray) -> Figures:
        known = self.real.known
        entities, relations = (int(triples[:, c].max(initial=0)) + 1 for c in ([0, 2], 1))
        relations = max(relations, self.relations)
        rates = pattern_rates(without_loops(triples), entities, relations)[: self.relations]
        counts = [np.bincount(part[:, 1], minlength=relations) for part in (triples, known)]
        shares_kept = 100 * np.minimum(*(count / max(count.sum(), 1) for count in counts)).sum()
        usual_ends = among(triples[:, :2], known[:, :2]) & among(triples[:, 1:], known[:, 1:])
        untyped = Graph.numbered(entities, triples[:, ::2])
        values = {
            "triples": len(triples),
            "relation_frequencies_kept": shares_kept,
            "entity_kinds_kept": 100 * usual_ends.sum() / max(len(triples), 1),
            **dict(zip(PATTERNS, 100 * rates.mean(axis=0), strict=True)),
            "overlap": float(100 * among(known, triples).mean()),
            "structural_copying": structural_copying(self.untyped, untyped),
        }
        differences = {"triples": 100 * abs(len(triples) / len(known) - 1)}
        differences |= {
            name: 100 - value for name, value in values.items() if name.endswith("_kept")
        }
        return values, differences | rate_errors(rates, self.rates)
