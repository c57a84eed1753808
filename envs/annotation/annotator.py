"""Turn a wired sample into one of the observed kind."""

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
    safe_columns,
    written_cells,
)
from graphopt.envs.annotation.orders import fit_orders, in_order
from graphopt.envs.annotation.strata import drawn_rows, fit_strata
from graphopt.envs.annotation.times import drawn_times, fit_times
from graphopt.envs.annotation.traits import has_directions, strongest, traits_of
from graphopt.envs.annotation.weights import drawn_weights, fit_weights
from graphopt.envs.revision.directions import fit_directions, oriented
from graphopt.envs.revision.placing import fit_mixing, placed
from graphopt.graph_data.attributes import Attribute, as_number
from graphopt.graph_data.edge_rows import EdgeRows
from graphopt.graph_data.graph import Graph


@dataclass(frozen=True, eq=False)
class Annotator:
    """Gives a sample its node attributes, and then its edges' directions, weights and times."""

    arrays: Arrays
    """They hold no row for any node or edge, and no id."""
    traits: dict[str, np.ndarray] | None = None
    """The observed nodes', if samples take after those. If not, they draw their own."""

    @classmethod
    def fit(cls, graph: Graph, draws_nodes: bool, with_columns: bool) -> "Annotator":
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
            rows = oriented(graph, model, traits["mutual"], traits["outgoing"], rng)
        if model := part(self.arrays, "weights"):
            rows = (pointed := graph.with_rows(rows)).links
            rows = replace(rows, weight=drawn_weights(pointed, model, traits["weight"], rng))
        if model := part(self.arrays, "times"):
            times = drawn_times(graph, rows.pairs, model, rng)
            rows = replace(rows, time=times, dated=bool(model["dated"][0]))
            rows = rows.take(rng.permutation(len(rows)))  # Or equal times would be sorted by node.
        return graph.with_rows(rows)

    @cached_property
    def columns(self) -> list[Column]:
        """The attributes that are drawn, and then the traits, which have a name alone."""
        return json.loads(self.arrays["columns"].tobytes()) if "columns" in self.arrays else []

    def _with_drawn_nodes(
        self, graph: Graph, rng: np.random.Generator
    ) -> tuple[Graph, dict[str, np.ndarray]]:
        """Return the graph with drawn columns in place of its own, and its nodes' drawn traits."""
        graph = replace(graph, features=None, labels=None, split=None, attributes=None)
        if not self.columns:
            return graph, {}
        rows = self._drawn_rows(graph, rng)
        is_trait = np.array(["place" not in column for column in self.columns])
        for together in (is_trait, ~is_trait):
            rows[:, together] = rows[self._placed(graph, rows, together, rng)][:, together]
        cells, traits = {}, {}
        for one, values in zip(self.columns, rows.T, strict=True):
            if "place" in one:
                cells[one["place"], one["name"]] = written_cells(one, values)
            else:
                traits[one["name"]] = values
        columns = {name: cells[place, name] for place, name in sorted(cells)}
        labels = columns.pop("label").astype(str).astype(object) if "label" in columns else None
        attributes = pd.DataFrame(columns, dtype=object) if columns else None
        return replace(graph, labels=labels, attributes=attributes), traits

    def _drawn_rows(self, graph: Graph, rng: np.random.Generator) -> np.ndarray:
        """Orders hold between numbers, so codes become their numbers and then codes again."""
        drawn = drawn_rows(part(self.arrays, "strata"), len(self.columns), graph, rng)
        numbers = np.column_stack([*map(as_numbers, self.columns, drawn.T)])
        numbers = in_order(numbers, self.arrays["orders"], rng)
        return np.column_stack([*map(as_codes, self.columns, numbers.T)])

    def _placed(
        self, graph: Graph, rows: np.ndarray, together: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Return the node whose cells each node takes, in the columns that move `together`."""
        wanted, readings = self.arrays["mixing"], [*zip(self.columns, rows.T, strict=True)]
        guides = [Attribute("", values, one.get("categories")) for one, values in readings]
        guides += [Attribute("", as_numbers(one, values)) for one, values in readings]
        kept = np.flatnonzero(np.tile(together, 2) & np.isfinite(wanted[:, 0]))
        guides = [guides[c] for c in kept]
        return (
            placed(graph, guides, wanted[kept], rng) if guides and graph.m else np.arange(graph.n)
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
    # Each column has a second row of mixing, for when its categories are numbers too, such as ages.
    readings = dict(enumerate(drawn + traits))
    for c, (one, column) in enumerate(found):
        if "numbers" in column:
            readings[len(columns) + c] = Attribute(one.name, real[:, c])
    guides = strongest([one for one in readings.values() if one not in traits], graph) + traits
    wanted = np.full((2 * len(columns), 2), np.nan)
    if kept := [c for c, one in readings.items() if one in guides]:
        wanted[kept] = fit_mixing(graph, [readings[c] for c in kept])
    return join(strata=fit_strata(graph, drawn + traits)) | {
        "columns": np.frombuffer(json.dumps(columns, default=str).encode(), np.uint8),
        "mixing": wanted,
        "orders": fit_orders(real),
    }
