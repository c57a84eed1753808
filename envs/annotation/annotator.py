"""Give a plain sample the same kinds of data that the observed graph has."""

import json
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from graphopt.common.arrays import Arrays, join, part
from graphopt.envs.annotation.columns import (
    Column,
    as_codes,
    as_numbers,
    format_cells,
    safe_columns,
)
from graphopt.envs.annotation.orders import enforce_orders, fit_orders
from graphopt.envs.annotation.strata import draw_rows, fit_strata
from graphopt.envs.annotation.times import draw_times, fit_times
from graphopt.envs.annotation.traits import has_directions, most_assortative, traits_of
from graphopt.envs.annotation.weights import draw_weights, fit_weights
from graphopt.envs.revision.attributes import assign_rows, fit_mixing
from graphopt.envs.revision.directions import fit_directions, orient_edges
from graphopt.graph_data.attributes import Attribute, as_number
from graphopt.graph_data.edge_rows import EdgeRows
from graphopt.graph_data.graph import Graph


@dataclass(frozen=True, eq=False)
class Annotator:
    """Gives a sample its node attributes, and then its edges' directions, weights and times.

    Call it with a sample and a random generator to get the annotated sample.
    """

    arrays: Arrays  # An export stores these, so they hold no id and no row for any node or edge.
    traits: dict[str, np.ndarray] | None = None
    """The observed nodes' `traits_of`, or None if each sample draws its own."""

    @classmethod
    def fit(cls, graph: Graph, draws_nodes: bool, with_columns: bool) -> "Annotator":
        """Fit an annotator to the observed graph.

        Args:
            graph: The observed graph.
            draws_nodes: Whether samples get newly drawn nodes, as anonymous ones do, instead of
                nodes that are modelled on the observed ones.
            with_columns: Whether drawn nodes get the columns of the node table.

        Returns:
            The annotator.
        """
        links, traits = graph.links, traits_of(graph)
        arrays = join(
            directions=fit_directions(graph) if has_directions(graph) else {},
            weights={} if links.weight is None else fit_weights(graph, links.weight),
            times={} if links.time is None else fit_times(graph, links.time),
        ) | {"directed": np.array([links.directed])}
        if not draws_nodes:
            return cls(arrays, {one.name: one.values for one in traits})
        return cls(arrays | _fit_nodes(graph, traits, with_columns))

    def __call__(self, graph: Graph, rng: np.random.Generator) -> Graph:
        if self.traits is None:
            graph, traits = self._with_drawn_nodes(graph, rng)
        else:
            origin = slice(None) if graph.origin is None else graph.origin
            traits = {name: values[origin] for name, values in self.traits.items()}
        rows = EdgeRows(graph.edges, directed=bool(self.arrays["directed"][0]))
        if not (graph.m and (rows.directed or traits or graph.is_timed)):
            return graph
        if model := part(self.arrays, "directions"):
            rows = orient_edges(graph, model, traits["mutual"], traits["outgoing"], rng)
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
        return json.loads(self.arrays["columns"].tobytes()) if "columns" in self.arrays else []

    def _with_drawn_nodes(
        self, graph: Graph, rng: np.random.Generator
    ) -> tuple[Graph, dict[str, np.ndarray]]:
        """Return the graph with drawn columns in place of its own, and its nodes' drawn traits."""
        graph = replace(graph, features=None, labels=None, split=None, attributes=None)
        if not self.columns:
            return graph, {}
        rows = self._draw_rows(graph, rng)
        is_trait = np.array(["place" not in column for column in self.columns])
        for together in (is_trait, ~is_trait):
            rows[:, together] = rows[self._assign_rows(graph, rows, together, rng)][:, together]
        cells, traits = {}, {}
        for one, values in zip(self.columns, rows.T, strict=True):
            if "place" in one:
                cells[one["place"], one["name"]] = format_cells(one, values)
            else:
                traits[one["name"]] = values
        columns = {name: cells[place, name] for place, name in sorted(cells)}
        labels = columns.pop("label").astype(str).astype(object) if "label" in columns else None
        attributes = pd.DataFrame(columns, dtype=object) if columns else None
        return replace(graph, labels=labels, attributes=attributes), traits

    def _draw_rows(self, graph: Graph, rng: np.random.Generator) -> np.ndarray:
        """Draw rows, and enforce the orders between columns on numbers and not on codes."""
        drawn = draw_rows(part(self.arrays, "strata"), len(self.columns), graph, rng)
        numbers = np.column_stack([*map(as_numbers, self.columns, drawn.T)])
        numbers = enforce_orders(numbers, self.arrays["orders"], rng)
        return np.column_stack([*map(as_codes, self.columns, numbers.T)])

    def _assign_rows(
        self, graph: Graph, rows: np.ndarray, together: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Return the node whose cells each node takes, in the columns that move `together`."""
        wanted, readings = self.arrays["mixing"], [*zip(self.columns, rows.T, strict=True)]
        mixed = [Attribute("", values, one.get("categories")) for one, values in readings]
        mixed += [Attribute("", as_numbers(one, values)) for one, values in readings]
        kept = np.flatnonzero(np.tile(together, 2) & np.isfinite(wanted[:, 0]))
        mixed = [mixed[c] for c in kept]
        return (
            assign_rows(graph, mixed, wanted[kept], rng)
            if mixed and graph.m
            else np.arange(graph.n)
        )


def _fit_nodes(graph: Graph, traits: list[Attribute], with_columns: bool) -> Arrays:
    found = safe_columns(graph) if with_columns else []
    drawn = [attribute for attribute, _ in found]
    if not drawn + traits:
        return {}
    columns = [column for _, column in found] + [{"name": one.name} for one in traits]
    table, real = graph.node_columns(), np.full((graph.n, len(drawn)), np.nan)
    for c, (one, column) in enumerate(found):
        if "numbers" in column or not one.is_category:
            real[:, c] = as_number("", table[one.name]).values if one.is_category else one.values
    # Each column has a second row of mixing, for categories that are also numbers, such as ages.
    readings = dict(enumerate(drawn + traits))
    for c, (one, column) in enumerate(found):
        if "numbers" in column:
            readings[len(columns) + c] = Attribute(one.name, real[:, c])
    mixed = (
        most_assortative([one for one in readings.values() if one not in traits], graph) + traits
    )
    wanted = np.full((2 * len(columns), 2), np.nan)
    if kept := [c for c, one in readings.items() if one in mixed]:
        wanted[kept] = fit_mixing(graph, [readings[c] for c in kept])
    return join(strata=fit_strata(graph, drawn + traits)) | {
        "columns": np.frombuffer(json.dumps(columns, default=str).encode(), np.uint8),
        "mixing": wanted,
        "orders": fit_orders(real),
    }
