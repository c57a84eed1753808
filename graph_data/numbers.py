"""Cells of text as numbers, however people and spreadsheets write them."""

import re

import numpy as np
import pandas as pd

BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "?")
GAP = r"[-\u2010-\u2015.?]*|n\.?/?a\.?|nan|null|unknown|missing|<na>|\\n|#[a-z/0]+[!?]|#n/a|#nv|#+"
"""What stands for a missing number, spreadsheet errors such as #DIV/0! included."""
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
THOUSANDS = r"[-+]?[1-9]\d{0,2}[,.]\d{3}"
"""A number whose mark may be a decimal mark or a thousands mark."""
CURRENCY = r"(?:[$€£¥₹]|USD|EUR|GBP|CHF)"
PLAIN_NUMBER = "Write it like 1234.5, with no unit or thousands separator."


def is_gap(text: pd.Series) -> np.ndarray:
    """Whether each cell is empty, or marks a missing number."""
    return text.astype(object).str.fullmatch(rf"(?i)\s*{CURRENCY}?\s*({GAP})\s*").to_numpy(bool)


def numbers_in(text: pd.Series) -> np.ndarray:
    """Read a column of text as floats, with NaN for a gap and for a cell that is no number.

    The column as a whole decides whether the point or the comma is the decimal mark. If it does
    not, a cell such as `1,200` is NaN. One currency sign is ignored, and so is a unit that every
    number has. Percentages are shares, and cannot be mixed with other numbers.
    """
    try:
        values = text.astype("string[pyarrow]").astype("float64[pyarrow]")
        if _is_doubtful(text, values.max()):
            values = values.mask(text.str.contains(".", regex=False))
        return values.to_numpy(float, na_value=np.nan)
    except ValueError:
        codes, cells = pd.factorize(text.fillna("").astype(object))
    written = pd.Series(cells, dtype=object).str.normalize("NFKC").str.strip()
    return _written_numbers(written[~is_gap(written)]).reindex(written.index).to_numpy(float)[codes]


def _written_numbers(text: pd.Series) -> pd.Series:
    text = text.str.replace("\N{MINUS SIGN}", "-").str.replace(r"^\((.*)\)$", r"-\1", regex=True)
    signs = set(re.findall(CURRENCY, "".join(text)))
    if len(signs) == 1:
        text = text.str.replace(rf"\s*{CURRENCY}\s*", "", regex=True)
    units = text.str.extract(r"\d( ?%| [^\W\d]+|[a-z]{2,})$")[0].fillna("").str.strip()
    unit = units.iloc[0] if units.nunique() == 1 else ""
    text = text.str.removesuffix(unit).str.rstrip() if unit else text
    text = text.str.replace(r"(?<=\d)[ '\u2019](?=\d{3}(\D|$))", "", regex=True)
    point, comma = _with_marks(text, ".", ","), _with_marks(text, ",", ".")
    if point.count() != comma.count():
        values = max(point, comma, key=pd.Series.count)
    elif signs & {"$", "£"}:
        values = point
    elif text.str.contains(",").any() or _is_doubtful(text[point.notna()], point.max()):
        values = point.where(point == comma)
    else:
        values = point
    return values / (100 if unit == "%" else 1)


def _with_marks(text: pd.Series, decimal: str, group: str) -> pd.Series:
    whole = rf"\d*|[1-9]\d{{0,2}}([{group}]\d\d)*([{group}]\d{{3}})+"
    number = rf"(?=[{decimal}]?\d)({whole})([{decimal}]\d*)?(e[-+]?\d+)?"
    fits = text.str.fullmatch(rf"(?ai)[-+]?(inf|{number})")
    return text.str.replace(group, "").str.replace(decimal, ".").where(fits).astype(float)


def _is_doubtful(text: pd.Series, largest: float) -> bool:
    """Whether the points may mark thousands, as in the column 850, 1.723, 2.104."""
    if pd.isna(largest) or not 100 <= largest < 1000:
        return False
    marked = text[text.str.contains(".", regex=False)]
    return 2 < len(marked) < len(text) and bool(marked.str.fullmatch(THOUSANDS).all())
