"""What is like the observed graph: other graphs, and its own nodes' surroundings."""

from typing import NamedTuple

import numpy as np

from graphopt.common.arrays import Arrays
from graphopt.envs.degrees.process import DegreeProcess
from graphopt.envs.kernel.conditioning import Conditioning
from graphopt.envs.kernel.partial_graph import POOLED, STATISTICS
from graphopt.envs.revision.chain import Chain
from graphopt.envs.revision.reward import Reward
from graphopt.graph_data.graph import Graph

ALIKE = 5
LOGGED = np.isin(STATISTICS, ("triangles", "four_cycles", "path_length"))


class Corpus(NamedTuple):
    """Graphs to set the observed one against."""

    names: list[str]
    statistics: np.ndarray


def most_alike(formation: DegreeProcess, corpus: Corpus) -> dict[str, float]:
    """Return the nearest graphs, each with minus its distance in the standardised statistics."""
    rows = np.vstack([formation.reference[-1], corpus.statistics])
    rows = np.where(LOGGED, np.log(abs(rows) + 0.01), rows)[:, :-POOLED]
    scores = -np.linalg.norm((rows[1:] - rows[0]) / (rows.std(axis=0) + 1e-6), axis=1)
    return {corpus.names[i]: float(scores[i]) for i in np.argsort(-scores)[:ALIKE]}


def surroundings(graph: Graph, given: Conditioning) -> np.ndarray:
    """Return the reward's inputs for each node that has an edge."""
    return Chain(graph.edges, given, np.random.default_rng(0)).inputs


def neighbourhood_rewards(formation: DegreeProcess, graph: Graph, reward: Arrays) -> np.ndarray:
    """Return each node's reward. It is 0 for a node without edges."""
    inputs, rewards = surroundings(graph, formation.conditioning), np.zeros(graph.n)
    rewards[graph.degrees > 0] = Reward.of(reward, inputs).of_nodes(inputs)
    return rewards
