"""Find graphs like the observed one, and score how typical each node's neighbourhood is."""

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
    """Named graphs to compare with. `statistics` has a row of `STATISTICS` for each."""

    names: list[str]
    statistics: np.ndarray


def most_alike(process: DegreeProcess, corpus: Corpus) -> dict[str, float]:
    """Return the nearest graphs, each with minus its distance in the standardised statistics."""
    rows = np.vstack([process.reference[-1], corpus.statistics])
    rows = np.where(LOGGED, np.log(abs(rows) + 0.01), rows)[:, :-POOLED]
    scores = -np.linalg.norm((rows[1:] - rows[0]) / (rows.std(axis=0) + 1e-6), axis=1)
    return {corpus.names[i]: float(scores[i]) for i in np.argsort(-scores)[:ALIKE]}


def neighbourhood_inputs(graph: Graph, given: Conditioning) -> np.ndarray:
    """Return the reward's inputs for each node that has an edge."""
    return Chain(graph.edges, given, np.random.default_rng(0)).inputs


def neighbourhood_rewards(process: DegreeProcess, graph: Graph, reward: Arrays) -> np.ndarray:
    """Return each node's reward. It is 0 for a node without edges."""
    inputs, rewards = neighbourhood_inputs(graph, process.conditioning), np.zeros(graph.n)
    rewards[graph.degrees > 0] = Reward.of(reward, inputs).of_nodes(inputs)
    return rewards
