"""Recognise columns of text and of lists, and split their cells into tokens to count."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
import scipy.sparse as sp

Tokeniser = Callable[[str], list[str]]

# Thai, Lao, Burmese, Khmer, Japanese and Chinese have no spaces, so each character counts as a
# word. So does each emoji.
UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
UNSPACED += r"\u2600-\u27bf\U0001f300-\U0001faff"
# Accents and the vowel signs of Arabic and Indic scripts are part of a word, but not of \w.
MARKS = r"\u0300-\u036f\u064b-\u065f\u0900-\u0963\u0970-\u0dff"
WORD = re.compile(rf"[{UNSPACED}]|(?:[^\W\d_{UNSPACED}]|[{MARKS}])+|\d+")
SERIAL = re.compile(r"[\w-]*\d[\w-]*", re.ASCII)
SEPARATOR = re.compile(r"[|;,]")
FRAGMENT = 4
"""The length of a word's character n-grams, which match its other forms and misspellings."""
MOST_TOKENS = 20_000
"""The largest vocabulary of one text column."""
SAMPLE = 2000
"""The number of distinct cells from which a column's kind is recognised."""
FEW_VALUES = 10
PROSE_WORDS = 2.5
ITEM_WORDS = 3.0
LIST_SHARE = 0.1


def text_tokens(cell: str) -> list[str]:
    """Return a text's words, its pairs of adjacent words, and the fragments of each word.

    Examples:
        >>> text_tokens("Lost card!")
        ['lost', 'card', 'lost card', '#<los', '#lost', '#ost>', '#<car', '#card', '#ard>']
    """
    words = WORD.findall(_fold(cell))
    # A serial number's digits could reveal the order of the rows, so numbers get no fragments.
    marked = [f"<{word}>" for word in words if len(word) > 2 and not word.isdigit()]
    fragments = [f"#{m[at : at + FRAGMENT]}" for m in marked for at in range(len(m) - FRAGMENT + 1)]
    return [*words, *map(" ".join, pairwise(words)), *fragments]


def list_items(cell: str) -> list[str]:
    """Return the distinct items of a list, whichever of `|`, `;` and `,` separates them.

    Examples:
        >>> list_items("Action | Sci-Fi") == list_items("['sci-fi', 'action']")
        True
    """
    items = (" ".join(item.split()).strip("()[]{}'\" ") for item in SEPARATOR.split(_fold(cell)))
    return sorted(set(items) - {""})


def is_list(cells: pd.Series) -> bool:
    """Return whether a column's non-empty cells are lists of short items that recur."""
    values = _distinct(cells)
    lists = [list_items(value) for value in values]
    items = [item for one in lists for item in one]
    if not items or np.mean([len(one) > 1 for one in lists]) < LIST_SHARE:
        return False
    if np.mean([max(len(item.split()) for item in one) for one in lists if one]) > ITEM_WORDS:
        return False
    # Prose has commas and semicolons too, but its clauses rarely recur.
    return sum("|" in value for value in values) >= LIST_SHARE * len(values) or (
        len(values) > FEW_VALUES and len(set(items)) < len(items) / 2
    )


def is_text(cells: pd.Series) -> bool:
    """Return whether a column's non-empty cells are phrases, and not categories or identifiers."""
    phrases = {
        tuple(WORD.findall(SERIAL.sub(" ", value)))
        for value in _distinct(cells)
        # An address, path or hash has several runs of letters, but no space.
        if re.search(rf"[\s{UNSPACED}]", value.strip())
    }
    if len(phrases) <= min(FEW_VALUES, len(cells) / 2):
        return False
    words = [word for phrase in phrases for word in phrase]
    # Two words are a name, unless they come from a small vocabulary, as in "red shirt".
    needed = PROSE_WORDS if len(set(words)) > len(words) / 5 else 1
    return len(words) / len(phrases) >= needed and len(phrases) > len(_distinct(cells)) / 4


def vocabulary(cells: Iterable[str], tokenise: Tokeniser, limit: int | None = None) -> list[str]:
    """Return the tokens that occur in two or more cells, sorted. `limit` keeps the commonest."""
    counts = Counter(token for cell in cells for token in set(tokenise(cell)))
    common = sorted((-count, token) for token, count in counts.items() if count > 1)
    return sorted(token for _, token in common[:limit])


def count_tokens(
    cells: pd.Series, n: int, tokens: Sequence[str], tokenise: Tokeniser
) -> sp.csr_array:
    """Count `tokens` in `cells`, which are indexed by row. The result has shape (n, tokens)."""
    place = {token: at for at, token in enumerate(tokens)}
    found = [np.array([place[t] for t in tokenise(cell) if t in place], np.int32) for cell in cells]
    rows = np.repeat(cells.index.to_numpy(np.int32), [len(one) for one in found])
    columns = np.concatenate([np.empty(0, np.int32), *found])
    return sp.csr_array((np.ones(len(rows)), (rows, columns)), (n, len(tokens)))


def _fold(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).lower()


def _distinct(cells: pd.Series) -> list[str]:
    """Return a sample of the distinct cells, which does not depend on the order of the rows."""
    values = sorted(set(map(_fold, cells.unique())))
    return values[:: len(values) // SAMPLE + 1]
