"""Parse numbers in the formats that people and spreadsheets write."""

import re

import numpy as np
import pandas as pd

BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "?")
NA = r"[-\u2010-\u2015.?]*|n\.?/?a\.?|nan|null|unknown|missing|<na>|\\n|#[a-z/0]+[!?]|#n/a|#nv|#+"
"""Matches the marks for a missing number, including spreadsheet errors such as #DIV/0!."""
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
THOUSANDS = r"[-+]?[1-9]\d{0,2}[,.]\d{3}"
"""Matches a number such as 1,200, whose separator may mark decimals or thousands."""
CURRENCY = r"(?:[$€£¥₹]|USD|EUR|GBP|CHF)"
PLAIN_NUMBER = "Write it like 1234.5, with no unit or thousands separator."


def is_missing_value(text: pd.Series) -> np.ndarray:
    """Return a mask of the cells of `text` that are empty or mark a missing number."""
    return text.astype(object).str.fullmatch(rf"(?i)\s*{CURRENCY}?\s*({NA})\s*").to_numpy(bool)


def parse_numbers(text: pd.Series) -> np.ndarray:
    """Parse a column of text as floats, with NaN for missing and unreadable cells.

    The whole column decides whether the point or the comma is the decimal separator. If that stays
    ambiguous, a cell such as `1,200` is NaN. A single currency is ignored, and so is a unit that
    every number has. Percentages become fractions, and cannot be mixed with other numbers.
    """
    try:
        values = text.astype("string[pyarrow]").astype("float64[pyarrow]")
        if _may_group_thousands(text, values.max()):
            values = values.mask(text.str.contains(".", regex=False))
        return values.to_numpy(float, na_value=np.nan)
    except ValueError:
        codes, cells = pd.factorize(text.fillna("").astype(object))
    written = pd.Series(cells, dtype=object).str.normalize("NFKC").str.strip()
    return (
        _parse_formatted(written[~is_missing_value(written)])
        .reindex(written.index)
        .to_numpy(float)[codes]
    )


def _parse_formatted(text: pd.Series) -> pd.Series:
    text = text.str.replace("\N{MINUS SIGN}", "-").str.replace(r"^\((.*)\)$", r"-\1", regex=True)
    signs = set(re.findall(CURRENCY, "".join(text)))
    if len(signs) == 1:
        text = text.str.replace(rf"\s*{CURRENCY}\s*", "", regex=True)
    units = text.str.extract(r"\d( ?%| [^\W\d]+|[a-z]{2,})$")[0].fillna("").str.strip()
    unit = units.iloc[0] if units.nunique() == 1 else ""
    text = text.str.removesuffix(unit).str.rstrip() if unit else text
    text = text.str.replace(r"(?<=\d)[ '\u2019](?=\d{3}(\D|$))", "", regex=True)
    point, comma = _parse_with_separators(text, ".", ","), _parse_with_separators(text, ",", ".")
    if point.count() != comma.count():
        values = max(point, comma, key=pd.Series.count)
    elif signs & {"$", "£"}:
        values = point
    elif text.str.contains(",").any() or _may_group_thousands(text[point.notna()], point.max()):
        values = point.where(point == comma)
    else:
        values = point
    return values / (100 if unit == "%" else 1)


def _parse_with_separators(text: pd.Series, decimal: str, group: str) -> pd.Series:
    whole = rf"\d*|[1-9]\d{{0,2}}([{group}]\d\d)*([{group}]\d{{3}})+"
    number = rf"(?=[{decimal}]?\d)({whole})([{decimal}]\d*)?(e[-+]?\d+)?"
    fits = text.str.fullmatch(rf"(?ai)[-+]?(inf|{number})")
    return text.str.replace(group, "").str.replace(decimal, ".").where(fits).astype(float)


def _may_group_thousands(text: pd.Series, largest: float) -> bool:
    """Return whether the points may separate thousands, as in the column 850, 1.723, 2.104."""
    if pd.isna(largest) or not 100 <= largest < 1000:
        return False
    marked = text[text.str.contains(".", regex=False)]
    return 2 < len(marked) < len(text) and bool(marked.str.fullmatch(THOUSANDS).all())
