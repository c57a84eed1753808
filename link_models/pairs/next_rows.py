"""Temporal training examples, which contrast each row with other partners for its source."""

from collections.abc import Callable

import numpy as np

from graphopt.graph_data.graph import Graph
from graphopt.link_models.pairs.evidence import Evidence
from graphopt.link_models.pairs.examples import Examples
from graphopt.link_models.pairs.history import RECENT_ROWS, History, Moments

WINDOWS, MIN_FOLDS, MAX_FOLDS = 10, 2, 7
RANDOM = 2
"""Random negatives per row. Each row also gets one past partner and one recent target."""


def windows(times: np.ndarray, rows: int) -> list[tuple[int, int]]:
    """Return (start, end) of the last few tenths of the rows, enough to hold `rows` rows.

    Rows with the same timestamp are never split between windows.
    """
    count = int(np.clip(np.ceil(rows * WINDOWS / len(times)), MIN_FOLDS, MAX_FOLDS))
    marks = times[np.arange(WINDOWS - count, WINDOWS) * len(times) // WINDOWS]
    cuts = [cut for cut in np.unique(np.searchsorted(times, marks)).tolist() if cut > 0]
    return list(zip(cuts, [*cuts[1:], len(times)], strict=False))


def temporal_examples(
    graph: Graph, limit: int, evidence_of: Callable[[Graph], Evidence], rng: np.random.Generator
) -> list[Examples]:
    """Return examples that predict each row twice: from its window's start and at its time."""
    assert graph.rows is not None
    history, folds = History(graph), []
    for first, end in windows(history.times, limit):
        evidence = evidence_of(graph.with_rows(graph.rows.take(np.arange(first))))
        rows = first + rng.permutation(end - first)[: limit // MIN_FOLDS]
        pairs = graph.rows.pairs[rows]
        if not (graph.is_directed or graph.is_bipartite):
            pairs = rng.permuted(pairs, axis=1)
        for moments in (history.after(first, len(rows)), history.at(history.times[rows])):
            folds.append(_with_negatives(graph, history, evidence, pairs, moments, rng))
    return folds


def _with_negatives(
    graph: Graph,
    history: History,
    evidence: Evidence,
    chosen: np.ndarray,
    moments: Moments,
    rng: np.random.Generator,
) -> Examples:
    source, cut, count = chosen[:, 0], moments.cut, len(chosen)
    sent, end = history.sent.before(source, cut)
    earlier = history.pairs[history.sent.order[end - 1 - rng.integers(sent.clip(1))], 1]
    copy = rng.integers(len(history.pairs) // len(history.times), size=count) * len(history.times)
    recent = history.pairs[copy + rng.integers((cut - RECENT_ROWS).clip(0), cut), 1]
    random = rng.integers(graph.first_side, graph.n, size=RANDOM * count)
    targets = np.concatenate([chosen[:, 1], np.where(sent > 0, earlier, source), recent, random])
    row = np.arange(len(targets)) % count
    kept = np.flatnonzero(targets != source[row])
    row, pairs = row[kept], np.stack([source[row], targets], axis=1)[kept]

    rate = RANDOM / (graph.n - graph.first_side)
    rate += history.between.before(pairs @ [graph.n, 1], cut[row])[0] / sent[row].clip(1)
    rate += history.recent(history.received, pairs[:, 1], cut[row], RECENT_ROWS)
    columns = evidence.columns(pairs) | history.columns(pairs, moments.take(row))
    return Examples(pairs, columns, kept < count, np.log(rate).astype(np.float32))
