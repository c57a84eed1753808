"""Read label and split columns, with their various spellings of splits and of missing labels."""

import numpy as np
import pandas as pd

from graphopt.common.errors import InputError, notice
from graphopt.graph_data.dates import Error
from graphopt.graph_data.graph import id_array
from graphopt.graph_data.io.feature_columns import normalise_spelling
from graphopt.graph_data.numbers import is_missing_value, parse_numbers

SPLITS = {
    **dict.fromkeys(("", "train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validate", "validation", "dev", "development"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
SIGNS = ("-", "--", "---")
"""These mark a missing label, unless another class is a plus sign."""
UNLABELLED = ("unlabelled", "unlabeled")
CLASS_OR_MISSING = ("none", "unknown", "missing", "tbd")
MOST_NUMBERED_CLASSES = 20
"""Labels with more distinct numbers than this are continuous, unless they count from 0 or 1."""


def split_names(cells: np.ndarray, labels: np.ndarray, error: Error) -> np.ndarray | None:
    """Return `train`, `val`, `test` or empty for each of `cells`, or None if all are blank.

    A row with a label and no split becomes `train`. An unknown split raises `error(row, why)`.
    """
    text = pd.Series(cells, dtype=object).fillna("").astype(str).str.strip().str.lower()
    text = text.mask(is_missing_value(text), "")
    parts, is_blank, is_labelled = text.map(SPLITS), (text == "").to_numpy(), labels != ""
    if is_blank.all():
        return None
    for row in np.flatnonzero(parts.isna() & is_labelled)[:1]:
        remedy = "Write train, val or test. If the column is a feature, rename it."
        raise error(row, f"{cells[row]!r} is not the name of a split. {remedy}")
    if count := (is_blank & is_labelled).sum():
        notice(f"{count:,} labelled rows have no split, so they are used for training.")
    return id_array(parts.mask(is_blank & ~is_labelled).fillna(""))


def clear_missing_labels(cells: np.ndarray, has_test_rows: bool, error: Error) -> np.ndarray:
    """Replace the marks for a missing label, such as `NA`, `?` or -1, with empty cells.

    Args:
        cells: The label column as it was written.
        has_test_rows: Whether there is a test split. If so, words such as `unknown` are classes.
        error: Builds an error from a row index and a message.

    Returns:
        The labels, empty where missing.

    Raises:
        InputError: A mark could equally be a class.
    """
    text = pd.Series(cells, dtype=object).astype(str).str.strip().str.lower()
    text = text.str.replace(r"^-1\.0+$", "-1", regex=True)
    found = pd.Series(text.unique(), dtype=object)
    gaps = set(found[is_missing_value(found) | found.isin(UNLABELLED)]) - set(CLASS_OR_MISSING)
    gaps -= set(SIGNS) if found.str.fullmatch(r"\++").any() else set()
    classes = set(found) - gaps
    # NA may mean North America, if missing labels are empty or the classes are two-letter codes.
    are_codes = all(len(name) == 2 and name.isalpha() for name in classes)
    doubtful = gaps & {"na", "n/a"} if "" in gaps or are_codes else set()
    is_signed = len(classes) == 2 or sum(name.startswith("-") for name in classes) > 1
    if not gaps and "-1" in classes and not is_signed:
        is_scale = classes == {"-1", "0", "1"} and (text == "-1").mean() < 0.5
        (doubtful if is_scale else gaps).add("-1")
    if not (gaps or has_test_rows) and len(classes) > 2:
        doubtful |= classes.intersection(CLASS_OR_MISSING)
    for row in np.flatnonzero(text.isin(doubtful))[:1]:
        raise error(
            row,
            f"the label {cells[row]!r} may be a class, or may mean that the row has no label. If "
            "it is a class, rename it. If not, leave those cells empty.",
        )
    is_missing = text.isin(gaps).to_numpy()
    if marks := sorted({str(cell) for cell in cells[is_missing]} - {""}):
        notice(f"Rows whose label is {' or '.join(map(repr, marks))} were read as unlabelled.")
    return np.where(is_missing, "", cells)


def check_classes(classes: list[str]) -> None:
    """Raise InputError if `classes` are continuous, or include two spellings of one class."""
    remedy = "add --set 'categorical=[NAME]' with the name of the label column."
    keys = normalise_spelling(pd.Series(classes, dtype=object))
    for key in keys[keys.duplicated() & ~keys.str.fullmatch("[a-z]")][:1]:
        first, second, *_ = (classes[at] for at in keys.index[keys == key])
        raise InputError(
            f"The labels {first!r} and {second!r} may be one class. If so, spell them the same "
            f"way. If they are two classes, {remedy}"
        )
    values = parse_numbers(pd.Series(classes, dtype=object))
    values = values[np.isfinite(values)]
    if len(values) <= max(MOST_NUMBERED_CLASSES, len(classes) / 2):
        return
    if (values % 1).any() or values.min() not in (-1, 0, 1) or values.max() > 2 * len(values):
        raise InputError(
            f"The label is a continuous quantity, with {len(values):,} values from "
            f"{values.min():g} to {values.max():g}, but LDS predicts classes. Group the values "
            f"into bins first. If the numbers are class codes, {remedy}"
        )
