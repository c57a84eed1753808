"""Draw the links of one piece of a sample. Each of its rows is modelled on a real row.

An edit swaps the parents of two rows under one foreign key, so types and degrees are kept.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from graphopt.common.errors import InputError
from graphopt.envs.database.surroundings import Kinds, commonest, degrees_of, refined
from graphopt.graph_data.database.tables import Database, Link, LinkedTable

REPAIRS = 200
Templates = dict[str, np.ndarray]
"""For each table, the real row that each row is modelled on."""
PairSampler = Callable[[Database, np.random.Generator], np.ndarray]


def depths(parents: np.ndarray) -> np.ndarray:
    """Return each row's distance from a root. A row that leads into a cycle gets -1."""
    above = np.where(parents < 0, np.arange(len(parents)), parents)
    depth, is_root = 1 * (above != np.arange(len(above))), above == np.arange(len(above))
    for _ in range(len(above).bit_length()):
        depth, above = depth + depth[above], above[above]
    return np.where(is_root[above], depth, -1)


def rewired(
    real: Database, kinds: Kinds, samplers: Mapping[str, PairSampler], rng: np.random.Generator
) -> Database:
    """Return tables with the real rows' degrees and kinds, new `parents`, and no cells."""
    wired = real
    for table in (table for table in real.tables.values() if table.name not in samplers):
        parents = [_swapped(real, table, at, kinds, rng) for at in range(len(table.links))]
        parents = [*table.parents] if _repair(table, parents, rng).any() else parents
        wired = wired.with_tables(_with_parents(table, parents, len(table)))
    for name, sampler in samplers.items():
        pairs = rng.permutation(sampler(wired, rng))[: len(real.tables[name])]
        wired = wired.with_tables(_with_parents(real.tables[name], pairs.T, len(pairs)))
    return wired


def _with_parents(table: LinkedTable, parents: Iterable[np.ndarray], count: int) -> LinkedTable:
    return replace(
        table, cells=pd.DataFrame(index=range(count)), parents=tuple(parents), lines=None
    )


def _traits(real: Database, name: str, kinds: Kinds) -> list[np.ndarray]:
    doublings = [np.log2(1 + degree).astype(int) for degree in degrees_of(real, name)]
    usual = [
        commonest(rows, codes, len(real.tables[name]))
        for child, _, rows in real.children(name)
        for codes in kinds[child.name].values()
        if codes is not rows
    ]
    return [*kinds[name].values(), *usual, *doublings]


def _swapped(
    real: Database, table: LinkedTable, at: int, kinds: Kinds, rng: np.random.Generator
) -> np.ndarray:
    """Shuffle the parents among similar rows. In a hierarchy, rows keep their depth."""
    link, parents = table.links[at], table.parents[at]
    if real.tables[link.table].lookup or (parents < 0).all():
        return parents
    cell = 1 * (parents >= 0)
    if link.table == table.name:
        is_own = parents == np.arange(len(table))
        cell = np.where(is_own, -1 - parents, cell + 2 * (depths(parents) + 1))
    traits = _traits(real, table.name, kinds)
    for other, rows in zip(table.links, table.parents, strict=True):
        if other is not link and len(real.tables[other.table]):
            traits += [one[rows] for one in _traits(real, other.table, kinds)]
    cell = refined(cell, traits)
    shuffled = np.empty_like(parents)
    shuffled[cell.argsort(stable=True)] = parents[np.lexsort((rng.random(len(cell)), cell))]
    return shuffled


def _repair(table: LinkedTable, parents: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """Swap parents until no row conflicts. Return a mask of the rows that still repeat others.

    A row conflicts if it repeats a unique set of foreign keys, or has the same parent under two
    links, which no row of `table` has.
    """
    unique = [
        [at for at, link in enumerate(table.links) if {*link.columns} & {*columns}]
        for columns in table.constraints
        if {*columns} <= {*table.linked}
    ]
    apart = [
        [a, b]
        for a, b in combinations(range(len(parents)), 2)
        if table.links[a].table == table.links[b].table
        and not _is_twice([table.parents[a], table.parents[b]]).any()
    ]
    rules = [*((_is_twice, links) for links in apart), *((_is_repeat, links) for links in unique)]
    parents[:] = map(np.copy, parents)
    for _ in range(REPAIRS):
        is_mended = True
        for conflicts, links in rules:
            filled = np.flatnonzero(np.min([parents[at] for at in links], axis=0) >= 0)
            free = [at for at in links if table.links[at].table != table.name]
            for row in np.flatnonzero(conflicts([parents[at] for at in links])) if free else ():
                is_mended, at = False, rng.choice(free)
                other = rng.choice(filled)
                parents[at][[row, other]] = parents[at][[other, row]]
        if is_mended:
            break
    return np.any([_is_repeat([parents[at] for at in links]) for links in unique], axis=0)


def _is_twice(pair: list[np.ndarray]) -> np.ndarray:
    return (pair[0] == pair[1]) & (pair[0] >= 0)


def _is_repeat(parents: list[np.ndarray]) -> np.ndarray:
    return pd.MultiIndex.from_arrays(parents).duplicated() & (np.min(parents, axis=0) >= 0)


def with_loops_closed(real: Database, piece: Database, rng: np.random.Generator) -> Database:
    """Restore the links that follow from others in every real row.

    A customer's main address belongs to that customer, and a payment's customer is its order's.
    """
    for name, table in real.tables.items():
        parents = [*piece.tables[name].parents]
        for at, (link, rows) in enumerate(zip(table.links, table.parents, strict=True)):
            parent, is_filled = real.tables[link.table], rows >= 0
            if parent is table or is_filled.sum() < 2:
                continue
            for step, onward in enumerate(parent.links):
                reached, ours = parent.parents[step][rows[is_filled]], piece.tables[parent.name]
                if onward.table == name and (reached == np.flatnonzero(is_filled)).all():
                    if (len(table), name) < (len(parent), parent.name):
                        parents[at] = _own_children(ours.parents[step], parents[at], rng)
                    continue
                for other, direct in enumerate(table.links):
                    is_free = not any({*direct.columns} & {*one} for one in table.constraints)
                    is_same = (table.parents[other][is_filled] == reached).all()
                    if direct.table == onward.table != name and is_free and is_same:
                        through = np.append(ours.parents[step], -1)[parents[at]]
                        parents[other] = np.where(through >= 0, through, parents[other])
        piece = piece.with_tables(replace(piece.tables[name], parents=tuple(parents)))
    return piece


def _own_children(owners: np.ndarray, old: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Link each row to one of its children. Rows that have none share out those left over."""
    new, order = np.full(len(old) + 1, -1), rng.permutation(len(owners))
    new[owners[order]] = order
    new = np.where(old < 0, -1, new[:-1])
    is_childless = (new < 0) & (old >= 0)
    spare = np.concatenate([np.setdiff1d(order, new), order])
    new[is_childless] = np.resize(spare, is_childless.sum())
    return new


def thinned(
    whole: Database, kinds: Kinds, share: float, rng: np.random.Generator
) -> tuple[Database, Templates]:
    """Keep a share of each growing table's rows, evenly over kinds and degrees, in a new order.

    A link to a row that is not kept goes to a similar one that is, and those keep their degrees.
    """
    position, kept = {}, {}
    for name, table in whole.tables.items():
        own = [
            depths(rows)
            for link, rows in zip(table.links, table.parents, strict=True)
            if link.table == name
        ]
        keys = [
            *own,
            *(codes[: len(table)] for codes in kinds[name].values()),
            *degrees_of(whole, name),
        ]
        order = np.lexsort([rng.random(len(table)), *keys[::-1]])
        count = len(table) if table.lookup else min(max(round(share * len(table)), 1), len(table))
        places = (np.arange(count) + (0 if own else rng.random())) * len(table) / max(count, 1)
        position[name], kept[name] = order.argsort(), order[places.astype(int)]
        if count == len(table):
            kept[name] = order
    rows = {
        name: np.sort(one) if whole.tables[name].lookup else rng.permutation(one)
        for name, one in kept.items()
    }
    tables = []
    for name, table in whole.tables.items():
        parents = []
        for link, old in zip(table.links, table.parents, strict=True):
            new = old[rows[name]]
            if len(kept[link.table]) < len(whole.tables[link.table]):
                new = _redirected(whole, table, link, old, rows[name], kept[link.table], position)
            number = np.full(len(whole.tables[link.table]) + 1, -1)
            number[rows[link.table]] = np.arange(len(rows[link.table]))
            parents.append(number[new])
        if share < 1 and (is_repeat := _repair(table, parents, rng)).any():
            parents, rows[name] = _without_repeats(whole, table, parents, rows[name], is_repeat)
        tables.append(_with_parents(table, parents, len(rows[name])))
    return whole.with_tables(*tables), rows


def _without_repeats(
    whole: Database,
    table: LinkedTable,
    parents: list[np.ndarray],
    rows: np.ndarray,
    is_repeat: np.ndarray,
) -> tuple[list[np.ndarray], np.ndarray]:
    """Empty the optional links of rows that repeat others, or else drop those rows."""
    is_optional = [(old < 0).any() for old in table.parents]
    optional = {
        c for link, it in zip(table.links, is_optional, strict=True) for c in link.columns if it
    }
    if all(optional & {*one} for one in table.constraints if {*one} <= {*table.linked}):
        pairs = zip(parents, is_optional, strict=True)
        return [np.where(is_repeat & it, -1, one) for one, it in pairs], rows
    if whole.children(table.name):
        raise InputError(
            f"At this scale, the keys of {table.name!r} cannot be unique. Choose a whole number."
        )
    return [one[~is_repeat] for one in parents], rows[~is_repeat]


def _redirected(
    whole: Database,
    table: LinkedTable,
    link: Link,
    old: np.ndarray,
    rows: np.ndarray,
    kept: np.ndarray,
    position: dict[str, np.ndarray],
) -> np.ndarray:
    """Match the kept rows, in the order of their old parents, to the kept parents' places."""
    new, children = np.full(len(rows), -1), np.flatnonzero(old[rows] >= 0)
    children = children[position[link.table][old[rows[children]]].argsort(stable=True)]
    places = kept.repeat(np.bincount(old + 1, minlength=kept.max() + 2)[1:][kept])
    if not len(places) or any({*one} <= {*link.columns} for one in table.constraints):
        places = kept
    new[children] = places[np.arange(len(children)) * len(places) // max(len(children), 1)]
    if link.table == table.name and (depth := depths(old)).min() >= 0:
        new = np.where((new >= 0) & (depth[new] >= depth[rows]), kept[0], new)
        new = np.where(old[rows] == rows, rows, new)
    return new
