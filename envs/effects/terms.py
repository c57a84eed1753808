"""The terms that `explain` can fit, and what each one's coefficient means."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from graphopt.common.errors import InputError, notice
from graphopt.graph_data.attributes import as_category, as_number, attributes_of
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.io.text_rows import column_key
from graphopt.graph_data.numbers import BLANKS, is_missing_value

MOST_TERMS = 20
OF_COLUMN = re.compile(r"(same|difference)\s*\((.*)\)", re.IGNORECASE | re.DOTALL)


class Kind(IntEnum):
    """What a term counts. The first three depend on other edges, and the rest on the two ends."""

    SHARED_PARTNERS = 0
    FOUR_CYCLES = 1
    RECIPROCITY = 2
    DEGREE_MIXING = 3
    SAME = 4
    DIFFERENCE = 5


STRUCTURAL = {kind.name.lower(): kind for kind in Kind if kind < Kind.SAME}
CAUSES = {
    Kind.SHARED_PARTNERS: "Each tie that gains its first shared partner",
    Kind.FOUR_CYCLES: "Each cycle of four ties",
    Kind.RECIPROCITY: "Each tie that is returned",
    Kind.DEGREE_MIXING: "Each unit in the product of the degrees at a tie's ends",
    Kind.SAME: "Each tie between nodes of the same {}",
    Kind.DIFFERENCE: "Each unit of difference in {} between a tie's ends",
}


@dataclass(frozen=True, eq=False)
class Term:
    """A statistic of the graph, which the model weights by a coefficient."""

    kind: Kind
    values: np.ndarray
    """A number for each node. For `same` it is a category, and -1 matches nothing."""
    column: str = ""

    @property
    def name(self) -> str:
        """The term as a user writes it."""
        return self.kind.name.lower() + f"({self.column})" * bool(self.column)

    def meaning(self, coefficient: float, low: float, high: float) -> str:
        """Say in a sentence or two what a coefficient and its interval mean."""

        def factor(value: float) -> str:
            digits = int(np.clip(2 - np.log10(abs(value) + 1e-12), 3, 9))
            return f"{np.exp(value):.{digits}g}" if abs(value) < 50 else f"exp({value:.3g})"

        sentence = (
            f"{CAUSES[self.kind].format(self.column)} multiplies the odds by {factor(coefficient)} "
            f"({factor(low)} to {factor(high)}), once the degrees and the other terms are allowed "
            "for."
        )
        return sentence + " This could be chance." * bool(low <= 0 <= high)


def read_terms(graph: Graph, names: Iterable[str]) -> list[Term]:
    """Return the terms with these names, each once.

    Raises:
        InputError: A term or a column is unknown, or `difference` names a column of text.
    """
    terms = {term.name: term for term in (_read_term(graph, str(name).strip()) for name in names)}
    if not 0 < len(terms) <= MOST_TERMS:
        raise InputError(f"Name from 1 to {MOST_TERMS} terms, not {len(terms)}.")
    return list(terms.values())


def default_terms(graph: Graph, uses_attributes: bool) -> list[str]:
    """Name the terms for closure, for reciprocity if directed, and for each attribute."""
    names = ["four_cycles" if graph.is_bipartite else "shared_partners"]
    names += ["reciprocity"] * (graph.is_directed and not graph.is_bipartite)
    of_column: dict[str, str] = {}
    for attribute in attributes_of(graph.node_columns()) if uses_attributes else ():
        # Whole numbers may be either. They are taken for codes if they count from 0 or 1.
        known = np.unique(attribute.values[~np.isnan(attribute.values)])
        is_code = attribute.name in of_column and known[0] <= 1 and (np.diff(known) == 1).all()
        if attribute.name in of_column and not is_code:
            notice(
                f"{attribute.name} was read as a quantity. If its numbers are codes, use "
                f"--term 'same({attribute.name})'."
            )
        of_column[attribute.name] = "same" if attribute.is_category or is_code else "difference"
    names += [f"{kind}({name})" for name, kind in of_column.items()]
    if left := names[MOST_TERMS:]:
        notice(f"Only {MOST_TERMS} terms are fitted. Use --term for these: {', '.join(left)}.")
    return names[:MOST_TERMS]


def _read_term(graph: Graph, name: str) -> Term:
    for key, kind in STRUCTURAL.items():
        if column_key(key) == column_key(name):
            return Term(kind, np.bincount(graph.links.pairs.ravel(), minlength=graph.n))
    if not (found := OF_COLUMN.fullmatch(name)):
        raise InputError(
            f"Unknown term {name!r}. Choose from: {', '.join(STRUCTURAL)}, same(COLUMN) and "
            "difference(COLUMN)."
        )
    columns, asked = graph.node_columns(), found[2].strip()
    matches = [c for c in columns if c == asked] or [
        c for c in columns if column_key(c) == column_key(asked)
    ]
    if not matches:
        others = (
            f"It has: {', '.join(columns)}."
            if columns.shape[1]
            else "Fit with a --node-table that has values in it."
        )
        raise InputError(f"The term {name!r} names a column that the run lacks. {others}")
    column, cells = matches[0], columns[matches[0]]
    if found[1].lower() == "same":
        is_blank = cells.astype(str).str.strip().str.lower().isin(BLANKS)
        categories = as_category(column, cells.mask(is_blank, "")).values
        return Term(Kind.SAME, np.nan_to_num(categories, nan=-1), column)
    values = as_number(column, cells).values
    if len(words := cells[np.isnan(values) & ~is_missing_value(cells.astype(str))]):
        raise InputError(
            f"The term {name!r} needs numbers, but the column has {words.iloc[0]!r}. "
            f"Use same({column})."
        )
    return Term(Kind.DIFFERENCE, np.nan_to_num(values - np.nanmean(values)), column)
