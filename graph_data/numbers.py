"""Cells of text as numbers."""

import re

import numpy as np
import pandas as pd

BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "?")
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
DECIMAL_COMMA = r"[-+]?\d*(,\d+)?([eE][-+]?\d+)?"
THOUSANDS = r"[-+]?[1-9]\d{0,2}[,.]\d{3}"


def numbers_in(text: pd.Series) -> np.ndarray:
    """NaN where a cell is none. Commas are decimal, unless they could all mark thousands."""
    text = text.str.replace("\N{MINUS SIGN}", "-")
    commas = text[text.str.contains(",")]
    ambiguous = commas.str.fullmatch(THOUSANDS).all()
    if not ambiguous and text.str.fullmatch(DECIMAL_COMMA).all():
        text = text.str.replace(",", ".")
    return pd.to_numeric(text, errors="coerce").to_numpy(float, na_value=np.nan)
