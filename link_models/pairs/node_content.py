"""Encode a node table's attributes and text for the ranker, with the encoder of LDS."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.kernel_approximation import RBFSampler
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from graphopt.common.errors import InputError
from graphopt.graph_data.io.feature_columns import ReadOptions, describe_columns
from graphopt.graph_data.io.tables import Table
from graphopt.lds.geometry import Points
from graphopt.lds.metric import Views
from graphopt.lds.settings import LDSSettings

NARROW, KERNEL_FEATURES = 32, 128
"""Attributes with fewer coordinates than `NARROW` are expanded by random Fourier features, since a
regression on a few numbers could not learn that nodes of a similar age link."""


def with_attributes(features: np.ndarray, attributes: pd.DataFrame, size: int) -> np.ndarray:
    """Add the attributes to embedded node features, and keep at most `size` components.

    Args:
        features: The result of `feature_embedding`, which may have no columns.
        attributes: A row for each node, with empty cells where unknown.
        size: The most columns of the result.

    Returns:
        Rows of about unit length, or `features` if no attribute can be used.
    """
    with threadpool_limits(1):  # The last digits would depend on the number of cores.
        if (encoded := _encode(attributes)) is None:
            return features
        # A few attributes would otherwise outweigh the thousands of words in a feature matrix.
        share = min(1, attributes.shape[1] / 4) if features.size else 1
        joined = np.hstack([features, share * (encoded - encoded.mean(axis=0))])
        left, strength, _ = randomized_svd(joined, min(size, *joined.shape), random_state=0)
    return np.ascontiguousarray(normalize(left * strength), np.float32)


def _encode(attributes: pd.DataFrame) -> np.ndarray | None:
    cells = attributes.to_numpy(object)
    header = [
        f"{at} {name}" for at, name in enumerate(attributes)
    ]  # Names may differ in case alone.
    table = Table(None, header, cells, np.arange(len(cells)))
    reading = ReadOptions(fill_missing=True)
    try:
        features, columns = describe_columns(table, reading)
    except InputError:
        # The fit accepted these columns, so one with mixed units, say, is read as categories.
        names = [name for at, name in enumerate(header) if not _is_readable(table, at)]
        features, columns = describe_columns(table, replace(reading, categorical=names))
    if not features.shape[1]:
        return None
    points = Points.fit(features, columns, LDSSettings.model_validate({}))
    coordinates = points.plain_coordinates * Views.of(points, columns).initial_weights().coordinates
    if coordinates.shape[1] >= NARROW:
        return np.asarray(coordinates)
    kernel = RBFSampler(gamma=0.5, n_components=KERNEL_FEATURES, random_state=0)
    return np.asarray(kernel.fit_transform(coordinates))


def _is_readable(table: Table, place: int) -> bool:
    try:
        describe_columns(table.columns([place]), ReadOptions(fill_missing=True))
    except InputError:
        return False
    return True
