"""The options that say which directions, sides, weights and times to read from a graph."""

from dataclasses import dataclass, replace
from typing import Any

from graphopt.common.errors import InputError
from graphopt.graph_data.graph import Graph

COUNT = "count"


@dataclass(frozen=True, eq=False)
class Flags:
    """The values of `--directed`, `--bipartite`, `--weight`, `--time` and `--node-table`."""

    directed: bool | None = None
    """None keeps what the input declares."""
    bipartite: bool = False
    weight: str | int | None = None
    """A column or edge attribute. None keeps the input's own weights, and False drops them."""
    time: str | int | None = None
    node_table: Any = None
    are_samples: bool = False
    """Set for samples, which name their columns `weight` and `time` and keep node attributes."""

    @classmethod
    def of_samples(cls, real: Graph) -> "Flags":
        """Return flags to read samples like `real`. Only user-named weights are required."""
        weight = real.flagged.get("weight") if real.is_weighted else False
        time = real.flagged.get("time", "time") if real.is_timed else False
        return cls(real.is_directed, real.is_bipartite, weight, time, are_samples=True)

    @classmethod
    def from_graph(cls, graph: Graph) -> "Flags":
        """Return the flags that describe what `graph` has."""
        return cls.of_samples(graph).with_declared(weighted=graph.is_weighted)

    def with_declared(self, directed: bool = False, weighted: bool = False) -> "Flags":
        """Fill the flags that the user left unset with what the input declares."""
        weight = ("weight" if weighted else False) if self.weight is None else self.weight
        if self.directed is None:
            return replace(self, directed=directed and not self.bipartite, weight=weight)
        return replace(self, weight=weight)

    @property
    def keeps_directions(self) -> bool:
        """Whether the input's edge directions are kept, if it has any."""
        return self.directed is not False and not self.bipartite

    @property
    def edge_flags(self) -> list[str]:
        """The names of the flags that are set, apart from the node table."""
        given = {name: getattr(self, name) for name in ("directed", "bipartite", "weight", "time")}
        return [name for name, value in given.items() if value not in (None, False)]

    @property
    def flagged(self) -> dict[str, str]:
        """The column names given for `weight` and `time`, by flag."""
        given = {"weight": self.weight, "time": self.time}
        return {flag: str(n) for flag, n in given.items() if n is not None and n is not False}

    @property
    def column_names(self) -> tuple[str, ...]:
        """The columns that were given by name rather than by number."""
        return tuple(name for name in self.flagged.values() if not name.isdecimal())

    def refuse(self, subject: str) -> None:
        """Raise InputError if any flag is set, saying that it applies only to `subject`."""
        for name in self.edge_flags + ["node-table"] * (self.node_table is not None):
            raise InputError(f"--{name} applies only to {subject}. Leave it out.")

    def apply_to(self, graph: Graph) -> Graph:
        """Apply the flags to a graph already read. Raise InputError if it lacks what they need."""
        graph = self.drop_unwanted(graph)
        for name in self.edge_flags:
            if name not in Flags.from_graph(graph).edge_flags:
                raise InputError(
                    f"This graph was read without `{name}`. Read it again, and pass `{name}` to "
                    "graphopt.read."
                )
        return graph

    def drop_unwanted(self, graph: Graph) -> Graph:
        """Return `graph` without what the flags turn off, and record that in `dropped`.

        An undirected sample of a directed graph gets each edge in both directions.
        """
        rows, lost = graph.rows or graph.links, {}
        if self.are_samples and self.directed and not rows.directed:
            rows = rows.both_ways(not graph.is_bipartite)
            graph = graph.with_rows(rows).with_dropped(graph.dropped)
        if self.weight is False and rows.weight is not None:
            rows, lost["edge weights"] = replace(rows, weight=None), len(rows)
        if self.time is False and rows.time is not None:
            rows, lost["edge times"] = (
                replace(rows, time=None, dated=False, details=None),
                len(rows),
            )
        if self.directed is False and rows.directed:
            rows, lost["edge directions"] = replace(rows, directed=False), len(rows)
            if rows.weight is not None and COUNT not in (self.weight, graph.flagged.get("weight")):
                rows = rows.without_mirrored()
        return graph.with_rows(rows).with_dropped(graph.dropped | lost) if lost else graph


NO_FLAGS = Flags()
PLAIN = Flags(directed=False, weight=False, time=False)
"""Flags that drop directions, weights and times, for code that cannot use them."""
