"""Tell the user what was dropped from the input, and which names may be duplicates."""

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
"""The option that keeps each kind of dropped data. The keys are stored in runs."""


def announce(graph: Graph | KnowledgeGraph, takes_flags: bool = False) -> None:
    """Report what `graph` dropped and its near-duplicate names. `takes_flags` suggests options."""
    announce_dropped(
        graph.dropped, takes_flags and isinstance(graph, Graph) and graph.member is None
    )
    for kind, names in graph.names().items():
        announce_similar_names(names, kind)


def announce_dropped(dropped: Mapping[str, int], takes_flags: bool = False) -> None:
    """Report the `dropped` counts. With `takes_flags`, suggest the options that would keep more."""
    kept_by = {KEPT_BY[what]: what for what in dropped if what in KEPT_BY and takes_flags}
    remedy = "".join(f". To keep the {what}, add {flag}" for flag, what in kept_by.items())
    remedy += "." * bool(remedy)
    if dropped:
        counts = "; ".join(f"{what} ({count:,})" for what, count in dropped.items())
        notice(f"Dropped from the input: {counts}{remedy}")


def announce_skipped(unknown: np.ndarray, is_skipped: np.ndarray, what: str) -> None:
    """Report the rows that `--skip-unknown` leaves out. Raise InputError if that is all of them."""
    if not is_skipped.any():
        return
    cause = f"a name that the model has not seen, such as {unknown[0]!r}"
    if is_skipped.all():
        raise InputError(
            f"Each of the {what} has {cause}. Check that you named the right columns and the right "
            "run."
        )
    notice(f"Skipped {is_skipped.sum():,} of {len(is_skipped):,} {what} that have {cause}.")


def announce_similar_names(names: Iterable[Any], kind: str) -> None:
    """Report two `names` that differ only in Unicode form, and two in case or a final full stop."""
    spellings: dict[str, str] = {}
    similar: dict[bool, tuple[str, str]] = {}
    for name in map(str, names):
        other = spellings.setdefault(_normal(name).casefold().strip().rstrip("."), name)
        if other != name:
            similar.setdefault(_normal(other) == _normal(name), (other, name))
    for same_letters, (other, name) in similar.items():
        how = f": they differ in Unicode normal form ({other!a}, {name!a})" if same_letters else ""
        notice(
            f"{other!r} and {name!r} were read as two {kind}{how}. If they are the same, spell "
            "them the same way."
        )


def _normal(name: str) -> str:
    return unicodedata.normalize("NFKC", name)
