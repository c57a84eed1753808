"""Scale raw features for the GCN. The scaling is fitted on all rows, and uses no labels."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize

from graphopt.graph_data.graph import Features

Weighting = Literal["tfidf", "plain"]

SPARSE_SHARE = 0.25
COMMON_COLUMN = 0.5
# A column's unit is a quarter of its range, or the width of its middle 98% if that is smaller.
RANGE_SHARE = 0.25
LARGEST_VALUE = 10.0
CONSTANT_FEATURE = 0.3
# A column is skewed if it extends this many times as far on one side of its median as on the other.
SKEWED = 3.0
FEW_VALUES = 10


def tidy_features(features: Features, counts: bool | None = None) -> Features:
    """Return a sparse matrix if most values are zero, as in word counts, or else a dense one.

    The input's own format makes no difference. Set `counts` to force sparse or dense.
    """
    if counts is None:
        stored = np.count_nonzero(features.data if sp.issparse(features) else features)
        counts = bool(stored < SPARSE_SHARE * np.prod(features.shape))
    if not counts:
        return np.asarray(
            sp.csr_array(features).toarray() if sp.issparse(features) else features, np.float64
        )
    matrix = sp.csr_array(features, dtype=np.float32, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


@dataclass(frozen=True, eq=False)
class Scaler:
    """Weights sparse counts, or centres and scales dense measurements.

    In counts, a value that is not finite becomes zero. In measurements it becomes the column's
    mean, and an extra indicator feature marks it as missing.
    """

    weighting: Weighting
    factors: np.ndarray
    means: np.ndarray | None
    """None for counts."""
    rarities: np.ndarray | None = None
    """Inverse document frequencies. Only comparisons use them, as they make the GCN overfit."""
    tails: np.ndarray | None = None
    """Each column's origin and width for the arcsinh transform. Width zero means no transform."""
    gaps: np.ndarray | None = None
    """The columns that get a missing-value indicator."""

    @classmethod
    def fit(cls, features: Features, weighting: Weighting) -> Scaler:
        """Fit the scaling to the output of `tidy_features`."""
        if not isinstance(features, np.ndarray):
            if weighting == "plain":
                return cls(weighting, np.ones(features.shape[1]), None)
            factors, rarities = _word_weights(features)
            return cls(weighting, factors, None, rarities)
        tails = gaps = None
        if weighting == "tfidf":
            tails = np.array(
                [_skew_parameters(column[np.isfinite(column)]) for column in features.T]
            ).T
            gaps = _columns_with_missing(features)
        values = np.ma.masked_invalid(_transform_measurements(features, tails, gaps))
        units = np.array([_unit(column.compressed()) for column in values.T])
        factors = np.divide(1, units, out=np.zeros_like(units), where=units > 0)
        if weighting == "tfidf":  # Give rows a mean length of one, as rows of counts have.
            scaled = (values - values.mean(axis=0)) * factors
            spreads = scaled.clip(-LARGEST_VALUE, LARGEST_VALUE).std(axis=0).filled(0)
            factors /= np.linalg.norm(spreads) or 1
        return cls(weighting, factors, values.mean(axis=0).filled(0), None, tails, gaps)

    @property
    def width(self) -> int:
        """The number of raw input features."""
        return len(self.factors) - (0 if self.gaps is None else len(self.gaps))

    @property
    def scaled_width(self) -> int:
        """The number of scaled features."""
        return len(self.factors) + (self.means is not None)

    def __call__(self, features: Features) -> Features:
        values = tidy_features(features, counts=self.means is None)
        if isinstance(values, np.ndarray):
            centred = _transform_measurements(values, self.tails, self.gaps) - self.means
            scaled = np.nan_to_num(centred * self.factors, posinf=0, neginf=0)
            scaled = scaled.clip(-LARGEST_VALUE, LARGEST_VALUE)
            # The GCN has no bias terms, so a constant feature replaces them.
            constant = np.full((len(scaled), 1), CONSTANT_FEATURE)
            return np.hstack([scaled, constant], dtype=np.float32)
        # scikit-learn's forests need 32-bit indices.
        values.indices, values.indptr = sp.safely_cast_index_arrays(values)
        values.data = np.nan_to_num(values.data, posinf=0, neginf=0)
        if self.weighting == "plain":
            return sp.csr_array(normalize(values, "l1"))
        values.data = np.sign(values.data) * np.sqrt(np.abs(values.data))
        values.data *= self.factors[values.indices]
        return sp.csr_array(normalize(values))

    def for_comparing(self, inputs: Features) -> Features:
        """Return scaled rows for measuring similarity, with more weight on rare words."""
        if self.rarities is None:
            return inputs
        return sp.csr_array(normalize(inputs @ sp.diags_array(self.rarities.astype(np.float32))))


def _transform_measurements(
    values: np.ndarray, tails: np.ndarray | None, gaps: np.ndarray | None
) -> np.ndarray:
    """Apply arcsinh to skewed columns, and append the missing-value indicators."""
    if tails is None or gaps is None:
        return values
    origins, widths = tails
    skewed, result = widths > 0, np.hstack([values, ~np.isfinite(values[:, gaps])])
    result[:, np.flatnonzero(skewed)] = np.arcsinh(
        (values[:, skewed] - origins[skewed]) / widths[skewed]
    )
    return result


def _skew_parameters(values: np.ndarray) -> tuple[float, float]:
    """Return the origin and width for transforming a skewed column, or zeros for any other."""
    if len(np.unique(values)) <= FEW_VALUES:
        return 0.0, 0.0
    low, middle, high = np.percentile(values, [1, 50, 99])
    near, far = sorted([low, high], key=lambda end: abs(end - middle))
    if abs(far - middle) <= SKEWED * abs(near - middle):
        return 0.0, 0.0
    distances = np.abs(values - near)
    return near, float(np.median(distances[distances > 0]))


def _columns_with_missing(values: np.ndarray) -> np.ndarray:
    """Return the columns with missing values, keeping one of any that share a pattern."""
    blank = np.packbits(~np.isfinite(values), axis=0)
    first = {blank[:, at].tobytes(): at for at in np.flatnonzero(blank.any(axis=0))[::-1]}
    return np.array(sorted(first.values()), np.int64)


def _unit(values: np.ndarray) -> float:
    """Return a column's scale. The standard deviation would give a rare value too much weight."""
    if len(values) == 0:
        return 0.0
    least, low, high, most = np.percentile(values, [0, 1, 99, 100])
    # A two-valued column lies at the ends of its range, so it needs a larger unit.
    if np.isin(values, (least, most)).all():
        return float(most - least) / 2
    return float(min(RANGE_SHARE * (most - least), high - low or np.inf))


def _word_weights(counts: sp.csr_array) -> tuple[np.ndarray, np.ndarray | None]:
    """Return each column's factor and its IDF. Fractional values are taken as already weighted."""
    n, width = counts.shape
    sizes = np.abs(np.nan_to_num(counts.data, posinf=0, neginf=0))
    rows = np.bincount(counts.indices, minlength=width)
    common = rows > COMMON_COLUMN * n
    rare_sizes = sizes[~common[counts.indices]]
    whole = (rare_sizes == np.round(rare_sizes)).all()
    weights = np.ones(width)
    # A column that is nonzero in most rows may be a measurement in any unit, so scale it down.
    if common.any() and rare_sizes.any():
        means = np.bincount(counts.indices, sizes, width) / np.maximum(rows, 1)
        weights[common] /= np.sqrt(np.maximum(means[common] / rare_sizes.mean(), 1))
    return weights, np.log((1 + n) / (1 + rows)) + 1 if whole else None
