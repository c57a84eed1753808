"""What the user asks to keep of a graph, besides which nodes are joined."""

from dataclasses import dataclass, replace
from typing import Any

from graphopt.common.errors import InputError
from graphopt.graph_data.graph import Graph

COUNT = "count"


@dataclass(frozen=True, eq=False)
class Flags:
    directed: bool | None = None
    """None keeps what the input declares."""
    bipartite: bool = False
    weight: str | int | None = None
    """A column or edge attribute. None keeps the weights that the input declares; False, none."""
    time: str | int | None = None
    node_table: Any = None
    are_samples: bool = False
    """Samples call their columns `weight` and `time`, and bring their own nodes' attributes."""

    @classmethod
    def of_samples(cls, real: Graph) -> "Flags":
        """To read other graphs as the real one was. They need not have weights that it declared."""
        weight = real.flagged.get("weight") if real.is_weighted else False
        time = real.flagged.get("time", "time") if real.is_timed else False
        return cls(real.is_directed, real.is_bipartite, weight, time, are_samples=True)

    @classmethod
    def held_by(cls, graph: Graph) -> "Flags":
        """A flag for each thing that the graph has."""
        return cls.of_samples(graph).declared(weighted=graph.is_weighted)

    def declared(self, directed: bool = False, weighted: bool = False) -> "Flags":
        """These flags, with what the input declares wherever the user said nothing."""
        weight = ("weight" if weighted else False) if self.weight is None else self.weight
        if self.directed is None:
            return replace(self, directed=directed and not self.bipartite, weight=weight)
        return replace(self, weight=weight)

    @property
    def keeps_directions(self) -> bool:
        return self.directed is not False and not self.bipartite

    @property
    def edge_flags(self) -> list[str]:
        """The names of those that were given."""
        given = {name: getattr(self, name) for name in ("directed", "bipartite", "weight", "time")}
        return [name for name, value in given.items() if value not in (None, False)]

    @property
    def flagged(self) -> dict[str, str]:
        """The column that each of `weight` and `time` names, if it was given."""
        given = {"weight": self.weight, "time": self.time}
        return {flag: str(n) for flag, n in given.items() if n is not None and n is not False}

    @property
    def column_names(self) -> tuple[str, ...]:
        """Those that a header may have."""
        return tuple(name for name in self.flagged.values() if not name.isdecimal())

    def refuse(self, subject: str) -> None:
        """For an input that none of the flags applies to."""
        for name in self.edge_flags + ["node-table"] * (self.node_table is not None):
            raise InputError(f"--{name} applies only to {subject}. Leave it out.")

    def applied(self, graph: Graph) -> Graph:
        """A graph that is already read, under these flags. It cannot get back what it dropped."""
        graph = self.narrowed(graph)
        for name in self.edge_flags:
            if name not in Flags.held_by(graph).edge_flags:
                raise InputError(
                    f"This graph was read without `{name}`. Read it again, and pass `{name}` to "
                    "graphopt.read."
                )
        return graph

    def narrowed(self, graph: Graph) -> Graph:
        """The graph less what these flags drop, which goes on its record.

        Beside a directed graph, the edges of an undirected one go both ways.
        """
        rows, lost = graph.rows or graph.links, {}
        if self.are_samples and self.directed and not rows.directed:
            rows = rows.both_ways(not graph.is_bipartite)
            graph = graph.with_rows(rows).noting(graph.dropped)
        if self.weight is False and rows.weight is not None:
            rows, lost["edge weights"] = replace(rows, weight=None), len(rows)
        if self.time is False and rows.time is not None:
            rows, lost["edge times"] = replace(rows, time=None, dated=False), len(rows)
        if self.directed is False and rows.directed:
            rows, lost["edge directions"] = replace(rows, directed=False), len(rows)
            if rows.weight is not None and COUNT not in (self.weight, graph.flagged.get("weight")):
                rows = rows.once_each()
        return graph.with_rows(rows).noting(graph.dropped | lost) if lost else graph


NO_FLAGS = Flags()
PLAIN = Flags(directed=False, weight=False, time=False)
"""For a use that has no place for directions, weights or times, even if the input has them."""
