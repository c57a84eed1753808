"""With time: training examples that set each coming row against other partners for its source."""

from collections.abc import Callable

import numpy as np

from graphopt.graph_data.graph import Graph
from graphopt.link_models.pairs.evidence import Evidence
from graphopt.link_models.pairs.examples import Examples
from graphopt.link_models.pairs.history import RECENT_ROWS, History, Moments

WINDOWS, FEWEST_FOLDS, MOST_FOLDS = 10, 2, 7
RANDOM = 2
"""Random partners for each row. One more is an earlier partner, and one a recently chosen node."""


def windows(times: np.ndarray, rows: int) -> list[tuple[int, int]]:
    """The last few tenths of the rows, enough to hold that many. No moment lies in two."""
    count = int(np.clip(np.ceil(rows * WINDOWS / len(times)), FEWEST_FOLDS, MOST_FOLDS))
    marks = times[np.arange(WINDOWS - count, WINDOWS) * len(times) // WINDOWS]
    cuts = [cut for cut in np.unique(np.searchsorted(times, marks)).tolist() if cut > 0]
    return list(zip(cuts, [*cuts[1:], len(times)], strict=False))


def coming_examples(
    graph: Graph, limit: int, evidence_of: Callable[[Graph], Evidence], rng: np.random.Generator
) -> list[Examples]:
    """Each row is asked about twice: from the start of its window, and at its own moment."""
    assert graph.rows is not None
    history, folds = History(graph), []
    for first, end in windows(history.times, limit):
        evidence = evidence_of(graph.with_rows(graph.rows.take(np.arange(first))))
        rows = first + rng.permutation(end - first)[: limit // FEWEST_FOLDS]
        pairs = graph.rows.pairs[rows]
        if not (graph.is_directed or graph.is_bipartite):
            pairs = rng.permuted(pairs, axis=1)
        for moments in (history.after(first, len(rows)), history.at(history.times[rows])):
            folds.append(_against_others(graph, history, evidence, pairs, moments, rng))
    return folds


def _against_others(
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
