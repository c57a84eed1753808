"""Decision trees as plain arrays, which sort rows into leaves of similar outcomes.

A tree's features are *levels*: coarse ranks or codes from 0 to 255. So its thresholds hold no real
value, and apply to a sample of any size.
"""

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from graphopt.envs.kernel.bookkeeping import inlined

FEATURE, THRESHOLD, LEFT, RIGHT = range(4)
"""The columns of a tree. A leaf has the feature -1, and its number in place of a threshold."""
SMALLEST_LEAF, MOST_LEAVES = 10, 400
FITTED_ROWS = 100_000
"""The splits are chosen on at most this many rows."""
LEAST_GAIN = 4.0
"""A split must explain this many times the variance of one row, which chance alone seldom does."""
HIGHEST_LEVEL, LEVELS_PER_DEVIATION, SHARED_ENDS = 255, 6, 16


def fit_tree(
    features: np.ndarray, targets: np.ndarray, smallest_leaf: int = SMALLEST_LEAF
) -> tuple[np.ndarray, np.ndarray]:
    """Fit a tree to levels of shape (rows, features).

    Args:
        features: The levels, as uint8.
        targets: A class for each row, or a matrix of numbers.
        smallest_leaf: The fewest rows in a leaf.

    Returns:
        The tree, and the leaf of each row.
    """
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    if not (len(features) and features.shape[1]):
        return np.array([[-1, 0, -1, -1]], np.int32), np.zeros(len(features), np.int64)
    rows = np.random.default_rng(0).permutation(len(features))[:FITTED_ROWS]
    if targets.ndim == 1:
        kind, variance = DecisionTreeClassifier, 1 - np.square(_shares(targets)).sum()
    else:
        kind, variance = DecisionTreeRegressor, targets.var(axis=0).mean()
    tree = kind(
        min_samples_leaf=smallest_leaf,
        max_leaf_nodes=MOST_LEAVES,
        min_impurity_decrease=LEAST_GAIN * variance / len(rows),
        random_state=0,
    ).fit(features[rows], targets[rows])
    nodes = tree.tree_
    is_leaf = nodes.children_left < 0
    number = is_leaf.cumsum() - 1
    columns = (
        np.where(is_leaf, -1, nodes.feature),
        np.where(is_leaf, number, nodes.threshold),
        nodes.children_left,
        nodes.children_right,
    )
    return np.stack(columns, axis=1).astype(np.int32), number[tree.apply(features)]


@inlined
def leaf_of(tree: np.ndarray, features: np.ndarray) -> int:
    """Return the leaf that one row of features falls in."""
    at = 0
    while tree[at, FEATURE] >= 0:
        at = tree[at, LEFT if features[tree[at, FEATURE]] <= tree[at, THRESHOLD] else RIGHT]
    return tree[at, THRESHOLD]


def rank_levels(values: np.ndarray) -> np.ndarray:
    """Return the level of each number, by the normal score of its rank. NaN has level 0.

    The largest values share a level, and so do the smallest, so that no tree singles one out.
    """
    count = max(int(np.count_nonzero(~np.isnan(values))), 1)
    shared = max(min(SHARED_ENDS, count / 10), 0.5)
    shares = (rankdata(values, nan_policy="omit") - 0.5).clip(shared, count - shared) / count
    return np.nan_to_num(128 + LEVELS_PER_DEVIATION * ndtri(shares)).astype(np.uint8)


def code_levels(codes: np.ndarray) -> np.ndarray:
    """Return the level of each category's code. NaN has level 0."""
    return np.nan_to_num(codes + 1).clip(max=HIGHEST_LEVEL).astype(np.uint8)


def _shares(classes: np.ndarray) -> np.ndarray:
    return np.unique(classes, return_counts=True)[1] / len(classes)
