"""Compare linked tables with the real ones: each table, each relation, and two-step paths."""

from collections.abc import Iterator, Mapping
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
import scipy.sparse as sp

from graphopt.graph_data.database.tables import Database
from graphopt.graph_data.metrics.events import distribution_of
from graphopt.graph_data.metrics.statistics import errors, ks_distance, total_variation

MOST_CATEGORIES = 20
"""A column with more is not compared, since a sample makes up most of its values."""
MOST_PATHS = 30_000_000
"""With more two-step paths than this, their distinct pairs of ends are not counted."""
NOTE = (
    "Counts are divided by the sample's scale, except for lookup tables, and their errors are "
    "percentages. Distances (ks_, tv_) are from 0 to 1. `paths` join three tables, and `pairs` "
    "counts their distinct ends, so fewer pairs mean that paths recur."
)


def compare_databases(real: Database, samples: Mapping[str, Database]) -> pd.DataFrame:
    """Return a table like that of `compare`. The samples must have the real tables' keys."""
    truth, theirs = _counts(real, 1), distributions(real, real)
    truth |= dict.fromkeys(theirs, 0.0)
    each = {}
    for name, sample in samples.items():
        ours, each[name] = distributions(sample, real), _counts(sample, _scale(sample, real))
        for key in (key for key in theirs if type(ours.get(key)) is type(theirs[key])):
            distance = ks_distance if key.startswith("ks_") else total_variation
            each[name][key] = distance(ours[key], theirs[key])
    table = pd.DataFrame(each).reindex([*truth])
    differences = pd.DataFrame({name: errors(truth, one) for name, one in each.items()})
    summary = {"real": truth, "mean": table.mean(axis=1), "error": differences.mean(axis=1)}
    table = pd.concat([pd.DataFrame(summary, [*truth]), table], axis=1).dropna(subset="mean")
    table.attrs["note"] = NOTE
    return table


def _scale(sample: Database, real: Database) -> float:
    """Return the median ratio of the growing tables' rows, which one odd table does not move."""
    growing = [name for name, one in real.tables.items() if not one.lookup and len(one)]
    return float(np.median([len(sample.tables[n]) / len(real.tables[n]) for n in growing]) or 1)


def distributions(database: Database, real: Database) -> dict[str, np.ndarray | pd.Series]:
    """Return the degrees under each foreign key, and the numbers or categories of each column."""
    found: dict[str, np.ndarray | pd.Series] = {}
    for table, link, rows in database.links():
        parent = database.tables[link.table]
        degrees = np.bincount(rows + 1, minlength=len(parent) + 1)[1:]
        factor = _scale(database, real) if parent.lookup and not table.lookup else 1
        found[f"ks_degrees {table.name}.{link.label}"] = (degrees / factor).round()
    for table in database.tables.values():
        for name in {*table.cells} - {*table.linked, *table.key}:
            values = distribution_of(table.cells[name]) if len(table) else np.empty(0)
            if not isinstance(values, pd.Series):
                found[f"ks_column {table.name}.{name}"] = values
            elif database is not real or _are_categories(values.drop("", errors="ignore")):
                found[f"tv_column {table.name}.{name}"] = values
    return {
        name: found[name]
        for name in sorted(found, key=lambda n: (n[3:9] != "degree", n[3:]))
        if len(found[name])
    }


def _are_categories(counts: pd.Series) -> bool:
    return 0 < len(counts) <= min(counts.sum() / 3, MOST_CATEGORIES)


def _counts(database: Database, scale: float) -> dict[str, float]:
    counts = {
        f"rows {name}": len(table) / (1 if table.lookup else scale)
        for name, table in database.tables.items()
    }
    for middle in (name for name, table in database.tables.items() if not table.lookup):
        for (left, first, a), (right, second, b) in combinations_with_replacement(
            sorted(_steps(database, middle), key=lambda step: step[1]), 2
        ):
            is_fixed = database.tables[left].lookup and database.tables[right].lookup
            if a is b and (is_fixed or min(a.sum(axis=k).max(initial=0) for k in (0, 1)) < 2):
                continue
            name, paths = f"{first} - {middle} - {second}", float(a.sum(axis=1) @ b.sum(axis=1))
            counts[f"paths {name}"] = paths / scale
            if paths <= MOST_PATHS and not is_fixed:
                counts[f"pairs {name}"] = (a.T @ b).nnz / scale
    return counts


def _steps(database: Database, name: str) -> Iterator[tuple[str, str, sp.csr_array]]:
    """Yield each table one step from this one, a label, and the matrix of links to its rows."""

    def step(
        own: np.ndarray, other: np.ndarray, table: str, label: str
    ) -> tuple[str, str, sp.csr_array]:
        is_linked, shape = (
            (own >= 0) & (other >= 0),
            (len(database.tables[name]), len(database.tables[table])),
        )
        matrix = sp.csr_array((np.ones(is_linked.sum()), (own[is_linked], other[is_linked])), shape)
        return table, label, matrix

    for table, link, rows in database.links():
        if database.is_many_to_many(table):
            at = int(table.parents[0] is rows)
            if link.table == name:
                other = table.links[at]
                yield step(rows, table.parents[at], other.table, f"{table.name}.{other.label}")
            continue
        if table.name == name:
            yield step(np.arange(len(table)), rows, link.table, link.label)
        if link.table == name:
            yield step(rows, np.arange(len(table)), table.name, f"{table.name}.{link.label}")
