"""Give a plain sample the same kinds of data that the observed graph has."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from graphopt.common.arrays import Arrays, join, part
from graphopt.envs.annotation.columns import (
    Column,
    SafeColumn,
    as_numbers,
    format_cells,
    safe_columns,
)
from graphopt.envs.annotation.events.log import draw_log, fit_log
from graphopt.envs.annotation.rows import levels_of
from graphopt.envs.annotation.tables import as_attributes, columns_of, draw_table, fit_table
from graphopt.envs.annotation.times import draw_times, fit_times
from graphopt.envs.annotation.traits import has_directions, most_assortative, traits_of
from graphopt.envs.annotation.trees import rank_levels
from graphopt.envs.annotation.weights import draw_weights, fit_weights
from graphopt.envs.revision.attributes import assign_rows, fit_mixing
from graphopt.envs.revision.directions import fit_directions, orient_edges
from graphopt.graph_data.attributes import Attribute
from graphopt.graph_data.edge_rows import EdgeRows
from graphopt.graph_data.graph import Graph

PROFILE = 12
"""A log's events depend on at most this many of their nodes' columns and traits."""


@dataclass(frozen=True, eq=False)
class Annotator:
    """Gives a sample its node attributes, and then its edges' directions and other data.

    Call it with a sample and a random generator to get the annotated sample.
    """

    arrays: Arrays  # An export stores these, so they hold no id and no row for any node or edge.
    traits: dict[str, np.ndarray] | None = None
    """The observed nodes' traits and `profiles`, or None if each sample draws its own."""

    @classmethod
    def fit(cls, graph: Graph, draws_nodes: bool, with_columns: bool) -> "Annotator":
        """Fit an annotator to the observed graph.

        Args:
            graph: The observed graph.
            draws_nodes: Whether samples get newly drawn nodes, as anonymous ones do, instead of
                nodes that are modelled on the observed ones.
            with_columns: Whether drawn nodes get the node table's columns, and a log its own.

        Returns:
            The annotator.
        """
        links, traits = graph.links, traits_of(graph)
        has_columns = with_columns and (draws_nodes or graph.is_log)
        found = safe_columns(graph.node_columns(), graph.ids) if has_columns else []
        found += [SafeColumn(one, {"name": one.name}) for one in traits]
        profiles = _profiles([one.attribute for one in found], [one.column for one in found], graph)
        arrays = {"directed": np.array([links.directed])}
        arrays |= join(directions=fit_directions(graph)) if has_directions(graph) else {}
        if graph.is_log:
            arrays |= join(log=fit_log(graph, profiles, with_columns))
        else:
            arrays |= {} if links.weight is None else join(weights=fit_weights(graph, links.weight))
            arrays |= {} if links.time is None else join(times=fit_times(graph, links.time))
        if not draws_nodes:
            return cls(arrays, {one.name: one.values for one in traits} | {"profiles": profiles})
        return cls(arrays | _fit_nodes(graph, found))

    def __call__(self, graph: Graph, rng: np.random.Generator) -> Graph:
        if self.traits is None:
            graph, traits = self._with_drawn_nodes(graph, rng)
        else:
            origin = slice(None) if graph.origin is None else graph.origin
            traits = {name: values[origin] for name, values in self.traits.items()}
        rows = EdgeRows(graph.edges, directed=bool(self.arrays["directed"][0]))
        if not (graph.m and (rows.directed or "weight" in traits or graph.is_timed)):
            return graph
        if model := part(self.arrays, "directions"):
            rows = orient_edges(graph, model, traits["mutual"], traits["outgoing"], rng)
        if model := part(self.arrays, "log"):
            rows = draw_log(graph, rows, model, traits["profiles"], rng)
        if model := part(self.arrays, "weights"):
            rows = (directed := graph.with_rows(rows)).links
            rows = replace(rows, weight=draw_weights(directed, model, traits["weight"], rng))
        if model := part(self.arrays, "times"):
            times = draw_times(graph, rows.pairs, model, rng)
            rows = replace(rows, time=times, dated=bool(model["dated"][0]))
            rows = rows.take(rng.permutation(len(rows)))  # Or ties in time would be sorted by node.
        return graph.with_rows(rows)

    @cached_property
    def columns(self) -> list[Column]:
        """The attributes that are drawn, followed by a placeholder column for each trait."""
        return columns_of(part(self.arrays, "nodes/0"))

    @property
    def log_columns(self) -> list[Column]:
        """The further columns of a log that are drawn."""
        return [one for one in columns_of(part(self.arrays, "log/details")) if "place" in one]

    def _with_drawn_nodes(
        self, graph: Graph, rng: np.random.Generator
    ) -> tuple[Graph, dict[str, np.ndarray]]:
        """Return the graph with drawn columns in place of its own, and its nodes' drawn traits."""
        graph = replace(graph, features=None, labels=None, split=None, attributes=None)
        if not self.columns:
            return graph, {"profiles": _profiles([], [], graph)}
        rows = np.empty((graph.n, len(self.columns)))
        for side, (nodes, given) in enumerate(_sides(graph)):
            order = rng.permutation(len(nodes))
            rows[nodes[order]] = draw_table(part(self.arrays, f"nodes/{side}"), given[order], rng)
        is_trait = np.array(["place" not in column for column in self.columns])
        for together in (is_trait, ~is_trait):
            rows[:, together] = rows[self._assign_rows(graph, rows, together, rng)][:, together]
        cells = {}
        traits = {"profiles": _profiles(as_attributes(self.columns, rows), self.columns, graph)}
        for one, values in zip(self.columns, rows.T, strict=True):
            if "place" in one:
                cells[one["place"], one["name"]] = format_cells(one, values)
            else:
                traits[one["name"]] = values
        columns = {name: cells[place, name] for place, name in sorted(cells)}
        labels = columns.pop("label").astype(str).astype(object) if "label" in columns else None
        attributes = pd.DataFrame(columns, dtype=object) if columns else None
        return replace(graph, labels=labels, attributes=attributes), traits

    def _assign_rows(
        self, graph: Graph, rows: np.ndarray, together: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Return the node whose cells each node takes, in the columns that move `together`."""
        wanted, readings = self.arrays["mixing"], [*zip(self.columns, rows.T, strict=True)]
        mixed = as_attributes(self.columns, rows)
        mixed += [Attribute("", as_numbers(one, values)) for one, values in readings]
        kept = np.flatnonzero(np.tile(together, 2) & np.isfinite(wanted[:, 0]))
        mixed = [mixed[c] for c in kept]
        return (
            assign_rows(graph, mixed, wanted[kept], rng)
            if mixed and graph.m
            else np.arange(graph.n)
        )


def _sides(graph: Graph) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return each side's nodes, and the level of their degrees, on which their columns depend."""
    sides = [np.flatnonzero(graph.side == side) for side in range(1 + graph.is_bipartite)]
    return [(nodes, rank_levels(graph.degrees[nodes])[:, None]) for nodes in sides]


def _profiles(attributes: list[Attribute], columns: list[Column], graph: Graph) -> np.ndarray:
    """Return the levels of the nodes' traits and first columns."""
    order = np.argsort(["place" in column for column in columns], stable=True)[:PROFILE]
    return levels_of([attributes[at] for at in order], graph.n)


def _fit_nodes(graph: Graph, found: list[SafeColumn]) -> Arrays:
    if not found:
        return {}
    # Each column has a second row of mixing, for categories that are also numbers, such as ages.
    readings = {c: one.attribute for c, one in enumerate(found)}
    for c, one in enumerate(found):
        if "numbers" in one.column:
            readings[len(found) + c] = Attribute(one.attribute.name, np.asarray(one.numbers))
    traits = [one.attribute for one in found if "place" not in one.column]
    mixed = most_assortative([one for one in readings.values() if one not in traits], graph)
    wanted = np.full((2 * len(found), 2), np.nan)
    if kept := [c for c, one in readings.items() if one in mixed + traits]:
        wanted[kept] = fit_mixing(graph, [readings[c] for c in kept])
    tables = {
        f"nodes/{side}": fit_table([one.take(nodes) for one in found], given)
        for side, (nodes, given) in enumerate(_sides(graph))
    }
    return join(**tables) | {"mixing": wanted}
