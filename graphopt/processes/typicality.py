"""What a reward finds like the observed graph: other graphs, and its own neighbourhoods."""

from typing import NamedTuple

import numpy as np

from graphopt.common.arrays import Arrays
from graphopt.envs.degrees.process import DegreeProcess
from graphopt.envs.kernel.partial_graph import POOLED, STATISTICS
from graphopt.envs.process import standardise
from graphopt.graph_data.graph import Graph
from graphopt.irl_service.reward import RewardNetwork

ALIKE = 5
LOGGED = np.isin(STATISTICS, ("triangles", "four_cycles", "path_length"))
TOLERANCE = 0.3
"""In deviations between the things compared, to keep their gaps where the reward was trained."""


class Corpus(NamedTuple):
    """Graphs to set the observed one against, and a reward that was trained on them."""

    names: list[str]
    statistics: np.ndarray
    reward: Arrays


def most_alike(formation: DegreeProcess, corpus: Corpus) -> dict[str, float]:
    """Embeddings are left out, since the run may have another encoder than the corpus."""
    rows = np.vstack([formation.reference[-1], corpus.statistics])
    rows[:, -POOLED:] = 0
    scores = _rewards(corpus.reward, _logged(rows[1:]), _logged(rows[0]))
    return {corpus.names[i]: float(scores[i]) for i in np.argsort(-scores)[:ALIKE]}


def neighbourhood_rewards(formation: DegreeProcess, graph: Graph, reward: Arrays) -> np.ndarray:
    """For each node, the reward of a graph whose statistics were those of it and its neighbours."""
    given, adjacency = formation.conditioning, graph.adjacency()
    degree, ends = np.maximum(given.degree, 1), graph.edges.ravel()
    centred = degree - np.average(degree, weights=given.degree)
    inside = np.equal(*given.group[graph.edges].T).repeat(2)
    own = {
        "triangles": given.clustering * (degree - 1) / 3,
        "clustering": given.clustering,
        "assortativity": np.arcsinh(
            centred * (adjacency @ centred) / degree / centred.var().clip(1)
        ),
        "edges_within_groups": np.bincount(ends, inside, graph.n) / degree,
    }
    rows = np.zeros((graph.n, len(STATISTICS)))
    for name, values in own.items():
        rows[:, STATISTICS.index(name)] = (values + adjacency @ values) / (given.degree + 1)
    rows = _logged(rows)
    return _rewards(reward, rows, np.median(rows[given.degree > 0], axis=0))


def _logged(rows: np.ndarray) -> np.ndarray:
    return np.where(LOGGED, np.log(abs(rows) + 0.01), rows)


def _rewards(reward: Arrays, rows: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Each row's reward as a finished graph, less that of the centre."""
    tolerance = TOLERANCE * rows.std(axis=0) + 1e-6
    states = standardise(np.vstack([centre, rows]), centre, tolerance, 1.0)
    scores = RewardNetwork.from_arrays(reward).score(states)
    return scores[1:] - scores[0]
