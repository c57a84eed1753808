"""Split the labelled rows into the three sets that LDS uses."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from graphopt.common.errors import InputError

OUTER_SHARE = 0.3
STOP_SHARE = 0.2
FEWEST_LABELS = 3


@dataclass(frozen=True, eq=False)
class LabelSplit:
    """The labels that a learner may see, which exclude the test labels.

    The `train` rows fit the classifier, `outer` fits the graph, and `stop` is for early stopping.
    """

    classes: np.ndarray
    """The distinct labels as sorted text."""
    targets: np.ndarray
    """Each row's index in `classes`, or -1 for a row outside the three sets."""
    train: np.ndarray
    outer: np.ndarray
    stop: np.ndarray

    @property
    def fitting(self) -> np.ndarray:
        """The training and outer rows together."""
        return np.concatenate([self.train, self.outer])

    @property
    def known(self) -> np.ndarray:
        """The rows of all three sets."""
        return np.flatnonzero(self.targets >= 0)

    def only(self, rows: np.ndarray) -> np.ndarray:
        """Return `targets`, with -1 outside `rows`."""
        return np.where(np.isin(np.arange(len(self.targets)), rows), self.targets, -1)


class Fold(NamedTuple):
    """One cross-validation fold: the rows to train on, and the rows to evaluate on."""

    kept: np.ndarray
    held: np.ndarray


def split_labels(labels: np.ndarray, split: np.ndarray | None, seed: int) -> LabelSplit:
    """Keep the `train` rows, and halve the `val` rows into the outer and early-stopping sets.

    Unless there are both `train` and `val` rows, all three sets are drawn from whichever there are.
    Every division is stratified by class.

    Args:
        labels: Each row's label, empty where unknown.
        split: `train`, `val`, `test` or empty for each row. None uses every labelled row.
        seed: The random seed.

    Returns:
        The three sets, with the class of each of their rows.

    Raises:
        InputError: There are fewer than two classes, or most labels are in very rare classes.
    """
    known = labels != ""
    train = np.flatnonzero(known if split is None else known & (split == "train"))
    val = train[:0] if split is None else np.flatnonzero(known & (split == "val"))
    usable = np.concatenate([train, val])
    classes, numbers = np.unique(labels[usable], return_inverse=True)
    if len(classes) < 2:
        rows = "rows" if split is None else "rows outside the test split"
        found = f"only one class, {classes[0]!r}" if len(classes) else "no label"
        raise InputError(f"The {rows} have {found}. Label some rows of at least two classes.")
    targets = np.full(len(labels), -1)
    targets[usable] = numbers

    rng = np.random.default_rng(seed)
    counts = np.bincount(numbers)
    if len(val) < 2 or len(np.unique(targets[train])) < len(classes):
        _check_sizes(counts, classes)
    if len(val) < 2 or not len(train):
        return LabelSplit(classes, targets, *_split_sets(usable, targets, rng))
    val = _by_class(val, targets, rng)
    return LabelSplit(classes, targets, train, np.sort(val[::2]), np.sort(val[1::2]))


def hold_out(
    rows: np.ndarray, targets: np.ndarray, share: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Split `rows` into (kept, held), holding about `share` of each class and at least one row."""
    ordered = _by_class(rows, targets, rng)
    count = min(max(1, round(share * len(rows))), len(rows) - 1)
    held = ((np.arange(count) + rng.random()) * len(rows) / count).astype(int)
    return np.delete(ordered, held), ordered[held]


def folds_of(
    rows: np.ndarray, targets: np.ndarray, count: int, rng: np.random.Generator
) -> list[Fold]:
    """Split `rows` into `count` cross-validation folds, stratified by their `targets`."""
    ordered, count = _by_class(rows, targets, rng), min(count, len(rows))
    held = [np.sort(ordered[fold::count]) for fold in range(count)]
    return [Fold(np.setdiff1d(rows, part), part) for part in held]


def _by_class(rows: np.ndarray, targets: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    shuffled = rng.permutation(rows)
    return shuffled[np.argsort(targets[shuffled], kind="stable")]


def _split_sets(
    rows: np.ndarray, targets: np.ndarray, rng: np.random.Generator
) -> list[np.ndarray]:
    ordered = _by_class(rows, targets, rng)
    pieces = []
    for members in np.split(ordered, np.flatnonzero(np.diff(targets[ordered])) + 1):
        outer, stop = (max(1, round(share * len(members))) for share in (OUTER_SHARE, STOP_SHARE))
        # A rare class goes to the training set first, and to the others only if it has enough rows.
        outer, stop = outer * (len(members) > 1), stop * (len(members) > 2)
        pieces.append(np.split(members, [len(members) - outer - stop, len(members) - stop]))
    return [np.sort(np.concatenate(part)) for part in zip(*pieces, strict=True)]


def _check_sizes(counts: np.ndarray, classes: np.ndarray) -> None:
    """Allow rare classes, but raise InputError if they hold most labels or look continuous."""
    rare = classes[counts < FEWEST_LABELS]
    if len(rare) > len(classes) / 2 and all("." in name for name in rare):
        raise InputError(
            "The labels look continuous, but LDS predicts classes. Group them into bins first."
        )
    if counts[counts < FEWEST_LABELS].sum() > counts.sum() / 2:
        raise InputError(
            f"Class {rare[0]!r} has too few labels, and so do {len(rare) - 1} more of the "
            f"{len(classes)} classes. Label at least {FEWEST_LABELS} rows of each class, check the "
            "labels' spelling, or merge some classes."
        )
