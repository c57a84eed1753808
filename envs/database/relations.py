"""Draw a many-to-many relation by revision, with its rows' kinds as node types."""

from dataclasses import replace

import numpy as np

from graphopt.common.arrays import Arrays
from graphopt.envs.annotation.annotator import Annotator
from graphopt.envs.kernel.conditioning import Conditioning
from graphopt.envs.revision.goal import Goal
from graphopt.envs.revision.revising import revise_graph
from graphopt.envs.revision.reward import Reward
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.generators import rewire


class Relation:
    """The model of one relation. Each node keeps how many partners it has of each type.

    Args:
        graph: The real relation.
        types: Each node's type. Nodes of different sides have different ones.
        reward: The weights of the node reward.
        seed: The seed of community detection.
    """

    def __init__(self, graph: Graph, types: np.ndarray, reward: Arrays, seed: int) -> None:
        self.graph = graph = replace(graph, attributes=None)
        given = Conditioning.of(graph, np.random.default_rng(seed))
        self.given = replace(given, colour=None, node_types=types)
        self.goal = Goal.of(graph, self.given)
        self.reward = Reward.of(reward, self.goal.inputs)
        self.annotate = Annotator.fit(graph, draws_nodes=False, with_columns=False)

    def sample(self, sweeps: int, rng: np.random.Generator) -> np.ndarray:
        """Return the rows of a sample, as the row numbers of their two parents."""
        given, types = self.given, self.given.types
        block = np.unique(given.group * (types.max() + 1) + types, return_inverse=True)[1]
        edges = rewire(self.graph, block, True, rng, types).edges
        if sweeps:
            edges = revise_graph(edges, given, self.goal, self.reward, sweeps, rng).edges
        links = self.annotate(self.graph.with_edges(edges), rng).links
        repeats = 1 if links.weight is None else links.weight.astype(int)
        return links.pairs.repeat(repeats, axis=0) - np.array([0, self.graph.first_side])
