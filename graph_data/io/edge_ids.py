"""Check that an edge table's source and target cells are node ids, and of one kind of node."""

import re

import numpy as np
import pandas as pd

from graphopt.common.errors import notice
from graphopt.graph_data.graph import SIDE_LETTERS, id_array
from graphopt.graph_data.io import table_layouts as layouts
from graphopt.graph_data.io.flags import Flags
from graphopt.graph_data.io.tables import Table
from graphopt.graph_data.io.text_rows import column_key
from graphopt.graph_data.numbers import is_missing_value, parse_numbers

TWO_SIDED = re.compile(r"%\s*bip\b")
"""KONECT's comment for a bipartite file, whose two columns are numbered separately."""
ROLES = {"sender", "receiver", "recipient", "parent", "child", "winner", "loser", "ego", "alter"}
"""Two columns with such names hold one kind of node."""


def with_whole_numbers(table: Table, ends: np.ndarray) -> np.ndarray:
    """If all ids are integers, read `7.0` as `7`, and reject missing or rounded ones."""
    codes, ids = pd.factorize(ends.ravel())
    text = pd.Series(ids).astype(str)
    is_plain = text.str.fullmatch(r"-?[0-9]+").to_numpy(bool)
    if is_plain.all() or not text[:100].str.contains(r"^\W?\d").any():
        return ends
    is_invalid = text.str.fullmatch(r"\d(\.\d{1,5})?E\+1\d").to_numpy(bool)
    if is_plain.sum() >= layouts.FEWEST_ROWS and is_missing_value(text[~is_plain]).all():
        is_invalid = ~is_plain
    for at in np.flatnonzero(is_invalid[codes])[:1]:
        remedy = "Write the id in full, or delete the line."
        raise table.error(at // 2, f"{ends.flat[at]!r} is a missing or rounded id. {remedy}")
    values = parse_numbers(text)
    is_mixed = np.isin(values[~is_plain], values[is_plain]).any() or float in map(type, ids)
    if (values % 1 != 0).any() or not (is_mixed and is_plain.any()):
        return ends
    whole = id_array(type(ids[is_plain.argmax()])(int(value)) for value in values[~is_plain])
    notice(f"The node ids are integers, so {text[~is_plain].iloc[0]!r} was read as {whole[0]}.")
    ids[~is_plain] = whole
    return ids[codes].reshape(-1, 2)


def check_first_edge(table: Table, ends: np.ndarray) -> None:
    """Reject a first row that may be a header or units. Warn if the header looks like an edge."""
    words = ends[0][~layouts.are_numbers(ends[0])]
    are_numbered = len(ends) > 1 and layouts.mostly_match(ends[1:].ravel(), r"\d+")
    if table.header is None and (len(words) == 2 or (len(words) and are_numbered)):
        check_first_row(table, words, ends[1:], "an edge", "source,target")
    if len(words) == 2 and are_numbered and set(words).isdisjoint(ends[1:].flat):
        remedy = "If this is a row of units, delete it. If it is an edge, move it to the end."
        raise table.error(
            0, f"{words[0]!r} and {words[1]!r} are text, but the ids below are numbers. {remedy}"
        )
    names, ids = (table.header or [])[:2], set(map(str, ends[: layouts.SAMPLE_ROWS].flat))
    is_edge = ids.issuperset(names) and not layouts.named_ends(table)
    if is_edge and table.path is None and names != ["0", "1"]:
        notice(
            f"The column names {names} also occur as node ids. If they are the first edge, load "
            "the data frame with header=None."
        )


def check_first_row(
    table: Table, names: np.ndarray, rest: np.ndarray, what: str, header: str
) -> None:
    """Reject a first row whose `names` occur in no other row, since it may be a header."""
    if len(rest) and set(names).isdisjoint(rest.flat):
        raise table.error(
            0,
            f"no other row contains {' or '.join(map(repr, names))}, so this may be a header or "
            f"{what}. If it is a header, rename the columns to {header}, or give their names with "
            f"--columns. If it is {what}, add the header {header} above it.",
        )


def check_sides(table: Table, ends: np.ndarray, columns: list[int], flags: Flags) -> np.ndarray:
    """Return the ids, with a notice if the table looks bipartite but was not declared so.

    If two different nodes might be merged, raise InputError, unless `--directed` or `--undirected`
    was given. The ids of a bipartite KONECT file are prefixed with L and R to keep them apart.
    """
    is_marked = any(map(TWO_SIDED.match, table.comments))
    is_named = None not in (table.find(*layouts.USERS), table.find(*layouts.ITEMS))
    are_apart, is_long = set(ends[:, 0]).isdisjoint(ends[:, 1]), len(ends) >= layouts.FEWEST_ROWS
    names = [column_key(table.header[c]) for c in columns] if table.header else []
    may_merge = is_long and not (are_apart or is_marked) and flags.directed is None
    if may_merge and _are_numbered_separately(ends, names):
        raise table.error(
            0,
            "the two columns seem to hold two kinds of node that are numbered separately, such "
            "as users and items. If so, add --bipartite. If a number means the same node in both "
            "columns, add --directed or --undirected.",
        )
    if is_marked or is_named or (are_apart and is_long):
        subject = f"The two columns of {table.path or 'the table'}"
        notice(f"{subject} may be two kinds of node. If so, add --bipartite.")
    if not is_marked or are_apart:
        return ends
    notice(
        f"{table.path} numbers its two sides separately, so the ids were prefixed with L in the "
        "first column and R in the second."
    )
    return np.array(SIDE_LETTERS, dtype=object) + ends


def _are_numbered_separately(ends: np.ndarray, names: list[str]) -> bool:
    """Return whether each column seems to number its own kind of node from 0 or 1."""
    if names and names[0] in layouts.USERS and names[1] in layouts.ITEMS:
        return True
    if names and _are_names_of_one_kind(*names):
        return False
    codes, ids = pd.factorize(ends.ravel())
    numbers = pd.to_numeric(pd.Series(ids).astype(str), "coerce").to_numpy(float)
    first, second = numbers[codes].reshape(-1, 2).T
    counts = [pd.Series(column).value_counts(dropna=False) for column in (first, second)]
    are_counted = all(0 <= c.index.min() <= 1 and len(c) > 0.7 * c.index.max() for c in counts)
    if not (are_counted and (first < second).any() and (first > second).any()):
        return False
    fewer, more = sorted([first.max(), second.max()])
    end_apart = fewer < 0.9 * more and len(ends) > 1.5 * more
    # Unrelated ids match within a row at the chance rate. Real self-loops are far from that rate.
    equal, chance = (first == second).sum(), (counts[0] * counts[1]).sum() / len(ends)
    if not names:
        return bool(end_apart and equal)
    return bool(end_apart or max(1, chance / 3) < equal < 3 * chance + 3)


def _are_names_of_one_kind(*names: str) -> bool:
    """Return whether column names suggest one kind of node, like u and v, or caller and called."""
    a, b = (re.sub(r"(id|no)$|\d", "", name) for name in names)
    is_known = {a, b} <= ROLES or not set(names).isdisjoint(layouts.COLUMN_NAMES)
    return is_known or min(len(a), len(b)) < 3 or a[:3] == b[:3] or a[-4:] == b[-4:]
