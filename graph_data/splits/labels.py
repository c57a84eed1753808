"""Which labelled rows train the classifier, which train the graph, and which stop training."""

from dataclasses import dataclass

import numpy as np

from graphopt.common.errors import InputError

OUTER_SHARE = 0.3
STOP_SHARE = 0.2
FEWEST_LABELS = 3


@dataclass(frozen=True, eq=False)
class LabelSplit:
    """The labels that a learner may see. Test labels are not among them."""

    classes: np.ndarray
    """The distinct labels as sorted text."""
    targets: np.ndarray
    """Each row's number in `classes`, or -1 outside the three sets below."""
    train: np.ndarray
    outer: np.ndarray
    stop: np.ndarray

    @property
    def fitting(self) -> np.ndarray:
        """The training and outer rows together."""
        return np.concatenate([self.train, self.outer])


def split_labels(labels: np.ndarray, split: np.ndarray | None, seed: int) -> LabelSplit:
    """Halve the `val` rows into outer and early-stop sets, each class evenly.

    With no `val` rows, all three sets are drawn from the `train` rows, and with no split at all,
    from every labelled row. An empty label is unknown.
    """
    known = labels != ""
    train = np.flatnonzero(known if split is None else known & (split == "train"))
    val = train[:0] if split is None else np.flatnonzero(known & (split == "val"))
    usable = np.concatenate([train, val])
    classes, numbers = np.unique(labels[usable], return_inverse=True)
    if len(classes) < 2:
        rows = "rows" if split is None else "rows whose split is train or val"
        found = f"only one class, {classes[0]!r}" if len(classes) else "no label"
        raise InputError(f"The {rows} have {found}. Label some rows of at least two classes.")
    targets = np.full(len(labels), -1)
    targets[usable] = numbers

    rng = np.random.default_rng(seed)
    counts = np.bincount(targets[train], minlength=len(classes))
    if len(val) >= 2:
        _require(counts, 1, classes, "in the train split")
        val = _by_class(val, targets, rng)
        return LabelSplit(classes, targets, train, np.sort(val[::2]), np.sort(val[1::2]))
    _require(np.bincount(numbers), FEWEST_LABELS, classes, "to train, tune and stop on")
    return LabelSplit(classes, targets, *_three_ways(usable, targets, rng))


def hold_out(
    rows: np.ndarray, targets: np.ndarray, share: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Split rows into (kept, held), holding about `share` of each class and at least one row."""
    ordered = _by_class(rows, targets, rng)
    count = min(max(1, round(share * len(rows))), len(rows) - 1)
    held = ((np.arange(count) + rng.random()) * len(rows) / count).astype(int)
    return np.delete(ordered, held), ordered[held]


def _by_class(rows: np.ndarray, targets: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    shuffled = rng.permutation(rows)
    return shuffled[np.argsort(targets[shuffled], kind="stable")]


def _three_ways(
    rows: np.ndarray, targets: np.ndarray, rng: np.random.Generator
) -> list[np.ndarray]:
    ordered = _by_class(rows, targets, rng)
    pieces = []
    for members in np.split(ordered, np.flatnonzero(np.diff(targets[ordered])) + 1):
        outer, stop = (max(1, round(share * len(members))) for share in (OUTER_SHARE, STOP_SHARE))
        pieces.append(np.split(members, [len(members) - outer - stop, len(members) - stop]))
    return [np.sort(np.concatenate(part)) for part in zip(*pieces, strict=True)]


def _require(counts: np.ndarray, fewest: int, classes: np.ndarray, purpose: str) -> None:
    short = np.flatnonzero(counts < fewest)
    if len(short):
        if len(short) > len(classes) / 2 and all("." in name for name in classes[short]):
            raise InputError(
                "The labels look continuous, and LDS predicts classes. Bin them first."
            )
        others = f" ({len(short) - 1} other classes have too few as well)" if len(short) > 1 else ""
        raise InputError(
            f"Class {classes[short[0]]!r} has too few labels: {counts[short[0]]}, where it needs "
            f"{fewest} {purpose}{others}. Label more of its rows, check its spelling, "
            "or merge it with another class."
        )
