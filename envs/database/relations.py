"""Draw a many-to-many table by revision, with its rows' kinds as node types."""

from dataclasses import replace

import numpy as np

from graphopt.common.arrays import Arrays
from graphopt.envs.annotation.annotator import Annotator
from graphopt.envs.database.surroundings import (
    Kinds,
    commonest,
    in_other_relations,
    is_wired_as_graph,
    node_types,
    relation_graph,
)
from graphopt.envs.kernel.conditioning import Conditioning
from graphopt.envs.revision.goal import Goal
from graphopt.envs.revision.revising import revise_graph
from graphopt.envs.revision.reward import Reward
from graphopt.graph_data.database.tables import Database
from graphopt.graph_data.metrics.generators import rewire


def fit_relations(real: Database, kinds: Kinds, reward: Arrays, seed: int) -> dict[str, "Relation"]:
    """Model each many-to-many table that is large enough, in the order of drawing: small first."""
    tables = [table for table in real.tables.values() if is_wired_as_graph(real, table)]
    names = [table.name for table in sorted(tables, key=len)]
    return {n: Relation(real, n, names[:at], kinds, reward, seed) for at, n in enumerate(names)}


class Relation:
    """The model of one many-to-many table. Each node keeps how many partners it has of each type.

    The reward also sees the other relations of the side with more rows, such as a track's album.
    A node of the other side has a usual album, and as many edges must go there as really do.

    Args:
        real: The real tables.
        name: The table's name.
        earlier: The many-to-many tables that are drawn before it.
        kinds: The kinds of every table's rows.
        reward: The weights of the node reward.
        seed: The seed of community detection.
    """

    def __init__(
        self, real: Database, name: str, earlier: list[str], kinds: Kinds, reward: Arrays, seed: int
    ) -> None:
        table, self.earlier = real.tables[name], earlier
        self.graph = graph = replace(relation_graph(real, table, kinds), attributes=None)
        at = int(0 < 2 * graph.first_side < graph.n)
        self.larger, self.start = table.links[at].table, at * graph.first_side
        others = table.parents[1 - at] + (1 - at) * graph.first_side
        usual = [
            commonest(others, codes[table.parents[at]], graph.n)
            for codes in in_other_relations(real, self.larger, earlier)
        ]
        self.given = replace(
            Conditioning.of(graph, np.random.default_rng(seed)),
            colour=None,
            node_types=node_types(real, table, kinds),
            encoded_attributes=np.array(usual, np.float32).reshape(-1, graph.n).T,
            categories=len(usual),
        )
        goal = Goal.of(graph, self._given(real))
        # Components may split and join here, which makes the path length jump.
        statistics = {key: value for key, value in goal.statistics.items() if key != "path_length"}
        # Under both communities and types, few swaps could lead to a usual row.
        self.goal = replace(goal, statistics=statistics, keeps_groups=not usual)
        self.reward = Reward.of(reward, self.goal.inputs)
        self.annotate = Annotator.fit(graph, draws_nodes=False, with_columns=False)

    def _given(self, wired: Database) -> Conditioning:
        values = self.given.attributes.copy()
        for at, codes in enumerate(in_other_relations(wired, self.larger, self.earlier)):
            values[self.start :][: len(codes), at] = codes
        return replace(self.given, encoded_attributes=values)

    def sample(self, sweeps: int, wired: Database, rng: np.random.Generator) -> np.ndarray:
        """Return a sample's rows as their two parents, given the links that are `wired` so far."""
        given, types = self._given(wired), self.given.types
        block = np.unique(given.group * (types.max() + 1) + types, return_inverse=True)[1]
        edges = rewire(self.graph, block, True, rng, types).edges
        if sweeps:
            edges = revise_graph(edges, given, self.goal, self.reward, sweeps, rng).edges
        links = self.annotate(self.graph.with_edges(edges), rng).links
        repeats = 1 if links.weight is None else links.weight.astype(int)
        return links.pairs.repeat(repeats, axis=0) - np.array([0, self.graph.first_side])
