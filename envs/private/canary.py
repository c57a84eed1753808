"""Test the guarantee: measure a graph many times, with and without one planted edge."""

import numpy as np
from scipy.stats import beta

from graphopt.common.arrays import Arrays
from graphopt.envs.private.measuring import measure
from graphopt.graph_data.graph import Graph, pair_keys
from graphopt.graph_data.metrics.statistics import measure as statistic

NODES, FITS, CONFIDENCE = 24, 1200, 0.95
"""The graph is cut down to the nodes around the planted edge, so that this many fits are quick."""


def epsilon_bound(graph: Graph, epsilon: float) -> float:
    """Return a lower bound on the epsilon that `measure` really has, at 95% confidence.

    A classifier and a threshold are chosen on half of the fits to tell the two graphs apart. Its
    rates on the other half can differ by at most a factor of exp(epsilon).
    """
    from sklearn.linear_model import LogisticRegression

    without, ends = _neighbours(graph)
    graphs = without, without.with_edges(np.vstack([without.edges, ends]))
    triangles = [statistic(one, "triangles") for one in graphs]
    has_edge, is_chosen_on = np.arange(FITS) % 2, np.arange(FITS) < FITS // 2
    clues = np.array(
        [_clues(measure(graphs[k], epsilon), without, ends, triangles) for k in has_edge]
    )
    classifier = LogisticRegression().fit(clues[is_chosen_on], has_edge[is_chosen_on])
    scores = classifier.decision_function(clues)
    tests = [
        (sign * scores >= threshold, has_edge == (sign > 0))
        for sign in (1, -1)
        for threshold in np.quantile(sign * scores[is_chosen_on], np.linspace(0.5, 0.98, 25))
    ]
    guess, truth = max(tests, key=lambda test: _bound(*(one[is_chosen_on] for one in test)))
    return max(_bound(guess[~is_chosen_on], truth[~is_chosen_on]), 0.0)


def _neighbours(graph: Graph) -> tuple[Graph, np.ndarray]:
    """Return the part around the busiest node, without the edge that would close most triangles."""
    adjacency, hub = graph.adjacency(), int(graph.degrees.argmax())
    is_near = adjacency[[hub]].toarray()[0]
    nodes = np.lexsort((-graph.degrees, -is_near, np.arange(graph.n) != hub))[:NODES]
    part = adjacency[nodes][:, nodes].toarray()
    shared = np.triu(part @ part + 1, 1)
    ends, pairs = np.argwhere(shared == shared.max())[:1], np.argwhere(np.triu(part))
    is_kept = pair_keys(pairs, len(nodes)) != pair_keys(ends, len(nodes))
    return Graph.numbered(len(nodes), pairs[is_kept]), ends


def _clues(
    measured: Arrays, without: Graph, ends: np.ndarray, triangles: list[float]
) -> np.ndarray:
    """Return where each measurement lies between its values without the edge and with it."""
    (u, v), group = ends[0], measured["groups"]
    cell = np.sort(group[[u, v]])
    links = (np.sort(group[without.edges], axis=1) == cell).all(axis=1).sum()
    return np.clip(
        [
            *(measured["degrees"] - without.degrees)[[u, v]],
            measured["links"][*cell] - links,
            (measured["triangles"][0] - triangles[0]) / max(triangles[1] - triangles[0], 1),
            group[u] == group[v],
        ],
        0,
        1,
    )


def _bound(guess: np.ndarray, truth: np.ndarray) -> float:
    """Return the log ratio of the Clopper-Pearson limits of the true and false positive rates."""
    right, wrong, risk = guess[truth].sum(), guess[~truth].sum(), (1 - CONFIDENCE) / 2
    if not right or guess[~truth].all():
        return -np.inf
    lowest = beta.ppf(risk, right, truth.sum() - right + 1)
    return float(np.log(lowest / beta.ppf(1 - risk, wrong + 1, (~truth).sum() - wrong)))


HIGHEST_BOUND = _bound(*[np.arange(FITS // 2) % 2 > 0] * 2)
"""What a classifier that is always right would show."""
