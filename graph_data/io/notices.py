"""Tell the user what was dropped from the input, and which names may be one."""

import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from graphopt.common.errors import InputError, notice
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.triples import KnowledgeGraph

KEPT_BY = {
    "edges also listed in the other direction": "--directed",
    "directions of rows": "--directed",
    "repeated edges": "--weight count",
    "other columns, such as weights": "--weight COLUMN or --time COLUMN",
    "node columns": "--node-table DATA",
}


def announce(graph: Graph | KnowledgeGraph, takes_flags: bool = False) -> None:
    announce_dropped(
        graph.dropped, takes_flags and isinstance(graph, Graph) and graph.member is None
    )
    for kind, names in graph.names().items():
        announce_twins(names, kind)


def announce_dropped(dropped: Mapping[str, int], takes_flags: bool = False) -> None:
    flags = dict.fromkeys(KEPT_BY[what] for what in dropped if what in KEPT_BY and takes_flags)
    remedy = f". To keep more, add {'; '.join(flags)}." if flags else ""
    if dropped:
        counts = "; ".join(f"{what} ({count:,})" for what, count in dropped.items())
        notice(f"Dropped from the input: {counts}{remedy}")


def announce_skipped(unknown: np.ndarray, is_skipped: np.ndarray, what: str) -> None:
    """Count the rows that `--skip-unknown` leaves out. Leaving out all of them is an error."""
    if not is_skipped.any():
        return
    cause = f"a name that the model has not seen, such as {unknown[0]!r}"
    if is_skipped.all():
        raise InputError(
            f"Each of the {what} has {cause}. Check that you named the right columns and the right "
            "run."
        )
    notice(f"Skipped {is_skipped.sum():,} of {len(is_skipped):,} {what} that have {cause}.")


def announce_twins(names: Iterable[Any], kind: str) -> None:
    """Name two that differ only in Unicode normal form, and two in letter case or a full stop."""
    spellings: dict[str, str] = {}
    twins: dict[bool, tuple[str, str]] = {}
    for name in map(str, names):
        other = spellings.setdefault(_normal(name).casefold().strip().rstrip("."), name)
        if other != name:
            twins.setdefault(_normal(other) == _normal(name), (other, name))
    for look_alike, (other, name) in twins.items():
        how = f": they differ in Unicode normal form ({other!a}, {name!a})" if look_alike else ""
        notice(
            f"{other!r} and {name!r} were read as two {kind}{how}. If they are the same, spell "
            "them the same way."
        )


def _normal(name: str) -> str:
    return unicodedata.normalize("NFKC", name)
