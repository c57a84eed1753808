"""Recognise cells of a table that could identify someone, however many nodes share them."""

import re
from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from graphopt.envs.annotation.marginals import step_of

PERSONAL_HEADERS = {
    *("manager", "boss", "supervisor", "mentor", "adviser", "advisor", "lead", "leader", "head"),
    *("parent", "mother", "father", "spouse", "partner", "owner", "author", "contact", "referrer"),
    *("user", "person", "employee", "customer", "patient", "doctor", "teacher", "node", "to", "by"),
    *("first", "last", "full", "given", "family", "surname", "username", "login", "handle"),
    *("mail", "email", "phone", "telephone", "tel", "fax", "mobile", "address", "street"),
    *("ip", "url", "account", "card", "iban", "ssn", "passport"),
}
"""A header refers to a person if it ends in one of these, perhaps followed by `SUFFIXES`."""
PEOPLE = {
    *("user", "person", "people", "employee", "staff", "customer", "client", "member", "patient"),
    *("doctor", "teacher", "student", "author", "contact", "owner", "manager", "agent", "rep"),
    *("account", "buyer", "seller", "driver", "player", "guest", "supplier", "vendor"),
}
SUFFIXES = {"name", "id", "number", "no"}
FLAGS = {"0", "1", "true", "false", "yes", "no", "y", "n"}
ADDRESS = re.compile(
    r"\w@\w|^@\w|://|\bwww\."  # Mail, a handle or a web page.
    r"|\d{7}|\d\d[ .()-]+\d{2,}[ .-]\d{3}|(\d\d[ .-]){4}\d\d"  # A telephone or an account.
    r"|\d+\.\d+\.\d+\.\d+"  # A host.
    r"|^(?=.*\d).*(\b(street|st|road|rd|avenue|ave|lane|drive|way|blvd|rue)|strasse)\b"
)
LONG_NUMBER = 1000
SHORTEST_WORD = 4
"""A shorter id may turn up inside other text by chance."""


class Identifiers:
    """The texts that identify a graph's nodes: its ids, and the cells of its columns of names."""

    def __init__(self, node_ids: np.ndarray, names: Iterable[Any]) -> None:
        ids = set(map(_plain, node_ids))
        # Row numbers are kept apart, since any column of small counts holds some.
        self.row_numbers = {i for i in ids if i.isdecimal() and int(i) <= 2 * len(node_ids)}
        self.known = (ids - self.row_numbers).union(map(_plain, names))

    def in_cell(self, cell: Any) -> bool:
        """Whether this text is an address, or is or contains an id or a node's name."""
        text = _plain(cell)
        words = re.findall(r"\w+", text)
        words += [*map(" ".join, pairwise(words)), *re.findall(r"\d+", text)]
        is_inside = any(word in self.known for word in words if len(word) >= SHORTEST_WORD)
        return text in self.known or is_inside or bool(ADDRESS.search(text))

    def in_column(self, header: str, distinct: np.ndarray, are_numbers: bool) -> bool:
        """Whether a column refers to nodes or people, by most of its values or by its header."""
        texts = [*map(_plain, distinct)]
        if are_numbers:
            return 2 * sum(text in self.known for text in texts) > len(texts)
        found = sum(self.in_cell(text) or is_personal_name(text) for text in texts)
        return not set(texts) <= FLAGS and (_is_personal_header(header) or 2 * found > len(texts))

    def may_be_in_codes(self, codes: np.ndarray) -> bool:
        """Whether sorted integers may be ids of nodes, staff, accounts or telephones.

        Ids are scattered, whereas counts, years and scores fill their range.
        """
        if len(codes) < 2 or (codes % 1).any():
            return False
        step = step_of(codes.astype(np.int64))
        are_ids = self.row_numbers.issuperset(map(_plain, codes)) and len(codes) > 3
        is_scattered = np.ptp(codes) > 3 * step * len(codes)
        return bool(is_scattered and (are_ids or np.min(abs(codes)) >= LONG_NUMBER * step))


def _plain(cell: Any) -> str:
    """Normalise a cell for comparison. A spreadsheet or pandas may have written 17 as 17.0."""
    return str(cell).strip().casefold().removesuffix(".0")


def words_of(name: str) -> list[str]:
    """Split a name such as `OrderStatus` or `order_status` into words in lower case."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def _is_personal_header(header: str) -> bool:
    words = words_of(header)
    stem = [word for word in words if word not in SUFFIXES]
    return stem[-1] in PERSONAL_HEADERS if stem else bool({"name", "id"} & set(words))


def names_people(table: str) -> bool:
    """Whether a table's name, such as `customers`, says that its rows are people."""
    words = words_of(table)
    return any(word.removesuffix("s") in PEOPLE for word in words[:1] + words[-1:])


def is_personal_name(text: str, surely: bool = False) -> bool:
    """Whether a text in lower case holds a common name, or `surely` a given and a family name."""
    words, (given, family) = re.findall(r"\w+", text), _common_names()
    if surely:
        return any(first in given and last in family for first, last in pairwise(words))
    return not given.isdisjoint(words) or (len(words) > 1 and not family.isdisjoint(words))


@cache
def _common_names() -> tuple[set[str], set[str]]:
    from faker.providers.person.en_US import Provider

    given = {*map(_plain, Provider.first_names)} - {"april", "may", "june"}
    return given, {*map(_plain, Provider.last_names)}
