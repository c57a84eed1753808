"""The features of a candidate pair, whose weighted sum is the log-odds of its edge."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from graphopt.lds.pairs import Pairs
from graphopt.lds.plausibility import Plausibility

MAX_PLAUSIBILITY = 3.0
STORED_BANDS = (4, 16, 64)
CHUNK = 4096


@dataclass(frozen=True, eq=False)
class PairFeatures:
    """Computes the features of pairs, in training and for new rows."""

    plausibility: Plausibility | None
    """None unless a graph was given."""
    bands: tuple[np.ndarray, np.ndarray] | None = None
    """Runs of formats 1 to 3 also use a pair's similarity in each band of principal components.
    These are its means and deviations, in row 0 for near pairs and in row 1 for given edges."""

    def __call__(
        self, pairs: Pairs, coordinates: np.ndarray, k: int, links: np.ndarray | None = None
    ) -> np.ndarray:
        """Return one row of features per pair. `links` are the given edges of new rows.

        The columns are: is near, is given, log(k / rank), any band similarities, and (if a graph
        was given) the plausibility of given and of near pairs.
        """
        near, given = ~pairs.given, pairs.given
        columns = [near, given, np.where(near, np.log(k) - np.log(pairs.rank), 0)]
        if self.bands:
            similarities = _band_similarities(pairs.ends, coordinates)
            for rows, mean, deviation in zip((near, given), *self.bands, strict=True):
                columns += [*(rows[:, None] * (similarities - mean) / deviation).T]
        if self.plausibility:
            odds = self.plausibility(pairs.ends, coordinates, links)
            bounded = MAX_PLAUSIBILITY * np.tanh(odds / MAX_PLAUSIBILITY)
            columns += [given * bounded, near * (bounded - MAX_PLAUSIBILITY / 2)]
        return np.stack(columns, axis=1, dtype=np.float32)


def _band_similarities(ends: np.ndarray, coordinates: np.ndarray) -> np.ndarray:
    """Return each pair's negative squared distance within each band of components."""
    band = np.searchsorted(STORED_BANDS, np.arange(coordinates.shape[1]), side="right")
    members = (band[:, None] == np.arange(len(STORED_BANDS) + 1)).astype(np.float32)
    chunks = np.split(ends, range(CHUNK, len(ends), CHUNK))
    return -np.vstack([np.subtract(*coordinates[chunk.T]) ** 2 @ members for chunk in chunks])
