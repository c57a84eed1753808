"""Describe each row by its surroundings in every relation, and each relation as a graph.

A row's *kinds* are its rows in lookup tables, and at most one of its categories. They stay with
the row when its links are drawn again, as its degrees do.
"""

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from graphopt.graph_data.database.tables import Database, LinkedTable, key_texts
from graphopt.graph_data.edge_rows import EdgeRows
from graphopt.graph_data.graph import NO_EDGES, Graph, id_array
from graphopt.graph_data.limits import FEWEST_EDGES, FEWEST_NODES

Kinds = dict[str, dict[str, np.ndarray]]
"""For each table, a code for each row under the name of each kind. -1 is unknown."""
LEAST_GAIN, MOST_CATEGORIES, SMALLEST_CELL = 0.05, 256, 20


def commonest(groups: np.ndarray, codes: np.ndarray, count: int) -> np.ndarray:
    """Return the commonest known code in each of `count` groups, or -1."""
    is_known, found = (codes >= 0) & (groups >= 0), np.full(count, -1)
    pairs = pd.DataFrame({0: groups[is_known], 1: codes[is_known]}).value_counts(sort=False)
    best = pairs.sort_values(kind="stable").index
    found[best.get_level_values(0)] = best.get_level_values(1)
    return found


def telling_category(
    database: Database, name: str, categories: dict[str, np.ndarray]
) -> str | None:
    """Return the column whose values most cluster at the partners of a table's rows, if any."""
    gains, rng = {}, np.random.default_rng(0)
    for child, _, rows in database.children(name):
        if not database.is_many_to_many(child):
            continue
        partners = child.parents[child.parents[0] is rows]
        for column, codes in categories.items():
            if 0 < codes.max() < MOST_CATEGORIES:
                real, chance = (
                    _agreement(partners, c[rows]) for c in (codes, rng.permutation(codes))
                )
                gains[real - chance] = column
    return gains[max(gains)] if gains and max(gains) > LEAST_GAIN else None


def _agreement(groups: np.ndarray, codes: np.ndarray) -> float:
    usual = commonest(groups, codes, groups.max() + 1)[groups]
    return float((usual == codes)[codes >= 0].sum() / max((codes >= 0).sum(), 1))


def degrees_of(database: Database, name: str) -> list[np.ndarray]:
    """Return each row's number of children under every foreign key that refers to its table."""
    count = len(database.tables[name])
    return [np.bincount(rows + 1, minlength=count + 1)[1:] for *_, rows in database.children(name)]


def is_wired_as_graph(database: Database, table: LinkedTable) -> bool:
    """Whether revision draws a table's links. Those of others are only swapped."""
    if table.lookup or not database.is_many_to_many(table):
        return False
    pairs = np.unique(np.column_stack(table.parents), axis=0)
    if table.links[0].table == table.links[1].table:
        pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    lookups = sum(bool(database.tables[link.table].lookup) for link in table.links)
    is_one_to_one = any(
        {*one} <= {*link.columns} for one in table.constraints for link in table.links
    )
    is_large = len(pairs) >= FEWEST_EDGES and len(np.unique(pairs)) >= FEWEST_NODES
    return is_large and not is_one_to_one and lookups <= (len(pairs) == len(table))


def node_types(database: Database, table: LinkedTable, kinds: Kinds) -> np.ndarray:
    """Return a type for each node of `relation_graph`: its table, and its kinds in that."""
    types: list[np.ndarray] = []
    for name in dict.fromkeys(link.table for link in table.links):
        own = refined(np.zeros(len(database.tables[name]), np.int64), kinds[name].values())
        types.append(own + sum(int(one.max()) + 1 for one in types))
    return np.concatenate(types)


def in_other_relations(database: Database, name: str, tables: Collection[str]) -> list[np.ndarray]:
    """Return, for each row of a table, one row that it reaches by each relation, or -1.

    These are its parents and their parents, unless they are in lookup tables, and its busiest
    partner in each of the many-to-many `tables`.
    """

    def parents(table: LinkedTable) -> list[tuple[LinkedTable, np.ndarray]]:
        ends = (database.tables[link.table] for link in table.links)
        return [pair for pair in zip(ends, table.parents, strict=True) if not pair[0].lookup]

    found = []
    for parent, rows in parents(database.tables[name]):
        found += [rows, *(np.append(above, -1)[rows] for _, above in parents(parent))]
    for child, _, rows in database.children(name):
        if child.name in tables:
            partners = child.parents[child.parents[0] is rows]
            order = np.lexsort((partners, np.bincount(partners)[partners]))
            found.append(np.full(len(database.tables[name]), -1))
            found[-1][rows[order]] = partners[order]
    return found


def refined(cell: np.ndarray, traits: Iterable[np.ndarray]) -> np.ndarray:
    """Divide cells of rows by each trait in turn, except where a part would be small."""
    for trait in traits:
        finer = pd.MultiIndex.from_arrays([cell, trait]).factorize()[0]
        is_large = np.bincount(finer)[finer] >= SMALLEST_CELL
        cell = pd.MultiIndex.from_arrays([cell, np.where(is_large, finer, -1)]).factorize()[0]
    return cell


def relation_graph(database: Database, table: LinkedTable, kinds: Kinds) -> Graph:
    """Return a many-to-many table as a graph, whose node attributes come from other relations.

    Each kind of one side is also an attribute of the other, as its partners' commonest value. These
    attributes are evidence for the ranker of missing links.
    """
    ends = [database.tables[link.table] for link in table.links]
    first_side = 0 if ends[0] is ends[1] else len(ends[0])
    sides = ends if first_side else ends[:1]
    pairs = np.column_stack(table.parents) + np.array([0, first_side])
    ids = id_array(
        cell
        for side, link in zip(sides, table.links, strict=False)
        for cell in (
            side.cells[link.targets[0]]
            if len(link.targets) == 1
            else key_texts(side.cells, link.targets)
        )
    )
    columns: dict[str, np.ndarray] = {}
    for at, side in enumerate(sides):
        for name, own in kinds[side.name].items():
            codes = np.full(len(ids), -1)
            if first_side:
                codes = commonest(pairs[:, 1 - at], own[table.parents[at]], len(ids))
            codes[at * first_side :][: len(own)] = own
            columns[f"{side.name} {name}"] = np.where(
                codes < 0, "", np.char.add("k", codes.astype(str))
            )
    nodes = Graph(ids, NO_EDGES, first_side=first_side)
    nodes = replace(nodes, attributes=pd.DataFrame(columns).astype(object) if columns else None)
    repeats = len(np.unique(pairs, axis=0)) < len(pairs)
    rows = EdgeRows(pairs, not first_side, np.ones(len(pairs)) if repeats else None)
    return nodes.with_input_rows(rows)
