"""Fit and draw every column of linked tables, parents before their children.

A column is a key, a foreign key, a copy of a parent's column, or is drawn by `annotation.tables`
given the row's degrees, kinds and parents.
"""

import zlib
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from graphopt.common.arrays import Arrays
from graphopt.envs.annotation.columns import Column, SafeColumn, format_cells, safe_columns
from graphopt.envs.annotation.identifiers import Identifiers
from graphopt.envs.annotation.marginals import (
    COMMON_OCCURRENCES,
    FEWEST_OCCURRENCES,
    LONGEST_SCALE,
    decimals_of,
    step_of,
)
from graphopt.envs.annotation.rows import levels_of
from graphopt.envs.annotation.spelling import spelt, with_spelling
from graphopt.envs.annotation.tables import as_attributes, columns_of, draw_table, fit_table
from graphopt.envs.annotation.trees import code_levels, rank_levels
from graphopt.envs.database import distinct, made_up
from graphopt.envs.database.lookups import label_columns
from graphopt.envs.database.surroundings import (
    Kinds,
    degrees_of,
    telling_category,
)
from graphopt.envs.database.wiring import Templates, depths
from graphopt.graph_data.attributes import Attribute, as_number, with_plain_quantities
from graphopt.graph_data.database.tables import Database, LinkedTable
from graphopt.graph_data.database.writing import Rows
from graphopt.graph_data.dates import seconds_of
from graphopt.graph_data.graph import id_array
from graphopt.graph_data.numbers import is_missing_value

SHOWN_TO_CHILDREN, COPY_SHARE, CHOICES = 8, 0.98, 20
DAY = 86_400
NO_IDS = np.empty(0, object)


@dataclass(eq=False)
class TableModel:
    """How one table's columns are made."""

    found: list[SafeColumn] = field(default_factory=list)
    """The columns that are drawn."""
    anchor: SafeColumn | None = None
    """The category that is one of the row's kinds, and so comes from its template."""
    copies: dict[str, tuple[int, str]] = field(default_factory=dict)
    """For a column that repeats a parent's, the link and that column."""
    distinct: dict[str, list[str]] = field(default_factory=dict)
    """For a column that makes a set unique, the columns within which it must differ."""
    counts: dict[str, int] = field(default_factory=dict)
    """For such a column that counts the rows, its first number."""
    pools: dict[str, np.ndarray] = field(default_factory=dict)
    kept: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The key and the labels of a table of choices, which samples keep."""
    arrays: Arrays = field(default_factory=dict)


class Columns:
    """The fitted columns of a database whose `lookup` tables are decided."""

    def __init__(self, real: Database) -> None:
        self.real, self.order = real, _parents_first(real)
        self.models = {name: self._plan(real.tables[name]) for name in self.order}
        self.kinds: Kinds = {name: self._kinds(table) for name, table in real.tables.items()}
        rows = {name: np.arange(len(table)) for name, table in real.tables.items()}
        shown: dict[str, np.ndarray] = {}
        for name, model in self.models.items():
            given, groups = self._describe(real, name, rows, shown)
            order = np.random.default_rng(0).permutation(len(given))  # A sample's order is random.
            found = [one.take(order) for one in model.found]
            model.arrays = fit_table(found, given[order], groups[order]) if found else {}
            shown[name] = self._shown(name, rows, [one.attribute for one in model.found])

    def draw(
        self, piece: Database, rows: Templates, turn: distinct.Turn, seeds: list[int]
    ) -> dict[str, Rows]:
        """Draw the cells of a wired piece. Lookup tables are the same in every piece."""
        cells: dict[str, dict[str, np.ndarray]] = {}
        shown: dict[str, np.ndarray] = {}
        numbers, number = {}, turn.number
        for at, (name, model) in enumerate(self.models.items()):
            table, real = piece.tables[name], self.real.tables[name]
            rng = np.random.default_rng([*seeds, at, 0 if table.lookup else number + 1])
            numbers[name] = np.arange(len(table)) + (0 if table.lookup else number * len(real))
            columns, drawn = columns_of(model.arrays), np.empty((len(table), 0))
            if model.found:
                given, groups = self._describe(
                    self.real if table.lookup else piece, name, rows, shown
                )
                drawn = draw_table(model.arrays, given, rng, groups)
            shown[name] = self._shown(name, rows, as_attributes(columns, drawn))
            pairs = [*zip(columns, drawn.T, strict=True)]
            if model.anchor:
                pairs.append((model.anchor.column, model.anchor.attribute.values[rows[name]]))
            own = cells[name] = {
                one["name"]: _cells(one, values, model, rng) for one, values in pairs
            }
            own |= {column: one.to_numpy(object) for column, one in model.kept.items()}
            self._fill_from_parents(piece.tables[name], cells)
            for column in model.distinct:
                values = next((v for one, v in pairs if one["name"] == column), np.empty(0))
                own[column] = self._distinct(piece, name, column, values, own, turn, rng)
        for name in self.order * 2:  # Twice, for tables that refer to each other.
            self._fill_from_parents(piece.tables[name], cells)
        return {
            name: Rows(
                pd.DataFrame(
                    {
                        c: pd.Series(cells[name][c], dtype=cells[name][c].dtype)
                        for c in self.real.tables[name].cells
                    }
                ),
                numbers[name],
                [
                    np.append(numbers[k.table], -1)[p]
                    for k, p in zip(table.links, table.parents, strict=True)
                ],
            )
            for name, table in piece.tables.items()
        }

    @cached_property
    def _real_texts(self) -> set[str]:
        columns = (cells for table in self.real.tables.values() for _, cells in table.cells.items())
        return {
            cell.casefold() for cells in columns for cell in set(cells) if isinstance(cell, str)
        }

    def _plan(self, table: LinkedTable) -> TableModel:
        model, cells = TableModel(), table.cells.drop(columns=table.linked)
        if not len(table):
            return TableModel(kept=cells)
        model.kept = self._without_identifiers(table, cells[label_columns(table)])
        cells = cells.drop(columns=model.kept.columns)
        model.distinct = distinct.distinct_columns(table, cells.columns)
        for name, column in cells.items():
            others = model.distinct.get(name)
            if (
                others is not None
                and (first := distinct.first_count(table, name, others)) is not None
            ):
                model.counts[name] = first
            elif others is None and (copy := self._copy_of(table, column)):
                model.copies[name] = copy
            else:
                model.found.append(self._safe_column(table, name, column, model))
        categories = {
            one.column["name"]: np.nan_to_num(one.attribute.values, nan=-1).astype(int)
            for one in model.found
            if one.attribute.is_category and one.column["name"] not in model.distinct
        }
        anchor = telling_category(self.real, table.name, categories)
        model.anchor = next((one for one in model.found if one.column["name"] == anchor), None)
        model.found = [one for one in model.found if one is not model.anchor]
        model.found.sort(key=lambda one: not one.attribute.is_category)
        return model

    def _fill_from_parents(
        self, table: LinkedTable, cells: dict[str, dict[str, np.ndarray]]
    ) -> None:
        """Add to `cells` a table's foreign keys and copies, as far as its parents' are drawn."""
        sources = [
            (column, at, target)
            for at, link in enumerate(table.links)
            for column, target in zip(link.columns, link.targets, strict=True)
        ]
        sources += [(column, *how) for column, how in self.models[table.name].copies.items()]
        for column, at, target in sources:
            if target in (theirs := cells.get(table.links[at].table, {})):
                cells[table.name][column] = _taken(theirs[target], table.parents[at])

    def _distinct(
        self,
        piece: Database,
        name: str,
        column: str,
        values: np.ndarray,
        own: dict[str, np.ndarray],
        turn: distinct.Turn,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Return a column's cells from its drawn `values`, such that its constraints hold."""
        table, model = piece.tables[name], self.models[name]
        others = {*model.distinct[column]}
        links = [at for at, link in enumerate(table.links) if {*link.columns} <= others]
        parts = [table.parents[at] for at in links] + [own[c] for c in sorted(others & {*own})]
        groups = distinct.groups_of(parts, len(table))
        if table.lookup or not all(piece.tables[table.links[at].table].lookup for at in links):
            turn = distinct.Turn()
        numbers = np.arange(len(table)) + turn.number * len(self.real.tables[name])
        if column in model.counts:
            first = model.counts[column]
            return distinct.counted(first, groups, turn) if parts else first + numbers
        one = next(one for one in model.found if one.column["name"] == column)
        if one.numbers is not None:
            return distinct.spread_numbers(one, values, groups, turn)
        cells = _cells(one.column, distinct.spread_categories(one, values, groups), model, rng)
        # Made-up and repeated texts get their row's number, as do all in a group that is shared.
        may_repeat = pd.MultiIndex.from_arrays([groups, cells]).duplicated() | (turn.pieces > 1)
        may_repeat |= ~pd.Series(cells).isin(one.column["categories"]).to_numpy()
        rows = np.flatnonzero(may_repeat & ((cells != "") | (column in table.required)))
        cells[rows] = made_up.numbered(cells[rows].astype(str).astype(object), numbers[rows] + 1)
        return cells

    def _without_identifiers(self, table: LinkedTable, cells: pd.DataFrame) -> pd.DataFrame:
        """Replace any single cell of a lookup table that could identify someone."""
        cells = cells.copy()
        for name, column in cells.items():
            rows = [
                row
                for row, cell in column.items()
                if isinstance(cell, str)
                and any(map(str.isalpha, cell))
                and made_up.may_identify(cell)
            ]
            if rows:
                pool = made_up.pool_of("words", column[rows], self._real_texts)
                cells.loc[rows, name] = made_up.numbered(np.resize(pool, len(rows)), np.array(rows))
        return cells

    def _copy_of(self, table: LinkedTable, column: pd.Series) -> tuple[int, str] | None:
        is_filled = (column != "").to_numpy()
        if column[is_filled].nunique() < 2:
            return None
        for at, (link, rows) in enumerate(zip(table.links, table.parents, strict=True)):
            parent = self.real.tables[link.table]
            for name in () if parent is table or (rows < 0).any() else parent.cells:
                is_same = parent.cells[name].to_numpy()[rows] == column.to_numpy()
                is_usual = (column == column.mode()[0]).mean() >= COPY_SHARE
                if min(is_same.mean(), is_same[is_filled].mean()) >= COPY_SHARE and not is_usual:
                    is_safe = column.name not in table.required or (parent.cells[name] != "").all()
                    return (at, name) if is_safe else None
        return None

    def _safe_column(
        self, table: LinkedTable, name: str, cells: pd.Series, model: TableModel
    ) -> SafeColumn:
        plain = with_plain_quantities(cells)
        is_known, seconds = ~is_missing_value(plain.astype(str)), seconds_of(plain)
        numbers = as_number(name, plain).values if seconds is None else seconds
        filled = cells[cells != ""]
        kind = made_up.kind_of(table.name, name, filled) if len(filled) else "words"
        if is_known.any() and not np.isnan(numbers[is_known]).any() and kind != "code":
            found = _price_list(numbers, plain) if seconds is None else []
            found = found or safe_columns(plain.to_frame("value"), NO_IDS)
            one = found[0] if found else _from_few(numbers, seconds is not None)
            return with_spelling(one._replace(column=one.column | {"name": name}), cells)
        counts = filled.value_counts()
        public = " ".join(str(part) for part in self.real.layout)  # A CHECK may list the values.
        listed = {cell for cell in counts.index[:CHOICES] if f"'{cell}'" in public}
        is_common = (counts >= FEWEST_OCCURRENCES) | counts.index.isin(listed)
        common = [] if model.distinct.get(name) == [] else counts.index[is_common].tolist()
        is_choice = len(counts) <= CHOICES and counts[common].sum() >= 0.9 * len(filled) > 0
        if len(filled):
            model.pools[name] = pool = made_up.pool_of(kind, filled, self._real_texts)
        identifiers, texts = Identifiers(NO_IDS, ()), np.array(common, object)
        is_private = kind not in made_up.IMPERSONAL or identifiers.in_column(name, texts, False)
        # Where most values are rare, as with surnames or notes, the others recur only by chance.
        is_private |= 2 * counts[common].sum() < len(filled)
        shown = [
            pool[at % len(pool)]
            if cell not in listed and (is_private or made_up.may_identify(str(cell)))
            else cell
            for at, cell in enumerate(common)
        ]
        codes = pd.Index(common, dtype=object).get_indexer(cells)
        codes = np.where(
            cells == "", np.nan, np.where(codes < 0, 0 if is_choice else len(common), codes)
        )
        # The last category stands for the rare values, each of which is made up afresh.
        return SafeColumn(
            Attribute(name, codes, id_array([*shown, None])),
            {"name": name, "categories": [*shown, None]},
        )

    def _kinds(self, table: LinkedTable) -> dict[str, np.ndarray]:
        if self.real.is_many_to_many(table):
            return {}
        pairs = zip(table.links, table.parents, strict=True)
        kinds = {link.label: rows for link, rows in pairs if self.real.tables[link.table].lookup}
        if anchor := self.models[table.name].anchor:
            kinds[anchor.column["name"]] = np.nan_to_num(anchor.attribute.values, nan=-1).astype(
                int
            )
        return kinds

    def _shown(self, name: str, rows: Templates, attributes: list[Attribute]) -> np.ndarray:
        """Return the levels that a table's children, and its own columns, are given of each row."""
        own = [rows[name]] if self.real.tables[name].lookup else []
        own += [codes[rows[name]] for codes in self.kinds[name].values()]
        levels = levels_of(attributes[:SHOWN_TO_CHILDREN], len(rows[name]))
        return np.column_stack([*map(code_levels, own), levels])

    def _describe(
        self, wired: Database, name: str, rows: Templates, shown: dict[str, np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return what a table's trees are given, and its rows' groups, which are their parents."""
        table, first = wired.tables[name], 0
        given = [self._shown(name, rows, []), *map(rank_levels, degrees_of(wired, name))]
        groups = np.empty((len(table), len(table.links)), np.int32)
        for at, (link, parents) in enumerate(zip(table.links, table.parents, strict=True)):
            given.append(code_levels(depths(parents)) if link.table == name else parents >= 0)
            if len(shown.get(link.table, ())):
                given.append(shown[link.table][parents] * (parents >= 0)[:, None])
            groups[:, at] = np.where(
                (parents < 0) | bool(wired.tables[link.table].lookup), -1, first + parents
            )
            first += len(wired.tables[link.table])
        return np.column_stack(given).astype(np.uint8), groups


def _parents_first(database: Database) -> list[str]:
    """Order the tables so that parents come first, as far as their cycles allow."""
    order: list[str] = []
    while left := [one for one in database.tables.values() if one.name not in order]:
        waiting = [sum(link.table not in (*order, one.name) for link in one.links) for one in left]
        order.append(left[int(np.argmin(waiting))].name)
    return order


def _price_list(numbers: np.ndarray, cells: pd.Series) -> list[SafeColumn]:
    """Return numbers as categories, if nearly all are among a few that many rows share."""
    is_known = ~np.isnan(numbers)
    values, rows, counts = np.unique(numbers[is_known], return_index=True, return_counts=True)
    is_common = counts >= COMMON_OCCURRENCES
    if is_common.sum() > CHOICES or counts[is_common].sum() < 0.9 * counts.sum():
        return []
    values, spellings = values[is_common], cells[is_known].iloc[rows[is_common]].tolist()
    codes = np.where(is_known, np.searchsorted((values[1:] + values[:-1]) / 2, numbers), np.nan)
    column = {"categories": spellings, "numbers": values.tolist()}
    return [SafeColumn(Attribute("", codes, id_array(spellings)), column, numbers)]


def _from_few(numbers: np.ndarray, is_dated: bool) -> SafeColumn:
    """Stand in for a column of too few numbers: an even spread over the middle of their range."""
    known, values = numbers[~np.isnan(numbers)], numbers.copy()
    decimals = decimals_of(known)
    step = max(step_of((known * 10.0**decimals).round().astype(np.int64)), 1) / 10.0**decimals
    shares = (known.argsort().argsort() + 1.3) / (len(known) + 1.7)
    spread = known.min() + (shares * np.ptp(known) / step).round() * step
    if not np.ptp(known) and len(known) < FEWEST_OCCURRENCES and abs(known[0]) > LONGEST_SCALE:
        # One person's value, such as a birthday or a salary, is moved by up to a year or a tenth.
        share = np.random.default_rng(zlib.crc32(known.tobytes())).uniform(0.2, 1)
        spread -= DAY * round(365 * share) if is_dated else np.ceil(known[0] * share / 10)
    values[~np.isnan(numbers)] = spread.round(decimals)
    column = {"dated": is_dated, "floats": bool(decimals)}
    return SafeColumn(Attribute("", values), column, numbers)


def _cells(
    column: Column, values: np.ndarray, model: TableModel, rng: np.random.Generator
) -> np.ndarray:
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    cells = spelt(column, distinct, format_cells(column, distinct))[codes]
    if (is_rare := pd.isna(cells)).any():
        cells[is_rare] = rng.choice(model.pools[column["name"]], is_rare.sum())
    return cells


def _taken(cells: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return cells[rows] if (rows >= 0).all() else np.append(cells.astype(object), "")[rows]
