"""Draw rows of node attributes that resemble the observed rows without copying any.

A regression tree sorts the nodes into strata with similar attributes and degrees. A new row draws
each column independently, from that column's distribution in its stratum.
"""

import numpy as np
from scipy.special import ndtr, ndtri
from scipy.stats import rankdata

from graphopt.common.arrays import Arrays, join, part
from graphopt.envs.annotation.marginals import fit_marginal, values_at
from graphopt.graph_data.attributes import Attribute
from graphopt.graph_data.graph import Graph

SMALLEST_STRATUM, MOST_STRATA, FITTED_NODES = 10, 400, 20_000
SPLIT_CATEGORIES = 128


def fit_strata(graph: Graph, attributes: list[Attribute]) -> Arrays:
    """Return the strata's sizes, sides and degrees, and each attribute's distribution in them."""
    from sklearn.tree import DecisionTreeRegressor

    degree = _scores(graph.degrees.astype(float))
    predictors = [100 * graph.side, degree, np.log1p(graph.degrees)]
    for one in attributes[:SPLIT_CATEGORIES]:
        if one.is_category:
            values, counts = np.unique(one.values, return_counts=True)
            common = values[np.argsort(-counts)[: SPLIT_CATEGORIES // len(attributes) + 1]]
            predictors += [2 * (one.values == value) for value in common]
        else:
            predictors.append(np.nan_to_num(_scores(one.values)))
    table = np.array(predictors, np.float32).T
    fitted = table[np.random.default_rng(0).permutation(graph.n)[:FITTED_NODES]]
    tree = DecisionTreeRegressor(
        min_samples_leaf=SMALLEST_STRATUM, max_leaf_nodes=MOST_STRATA, random_state=0
    )
    leaves = tree.fit(fitted, fitted).apply(table)
    stratum = np.unique(2 * leaves + graph.side, return_inverse=True)[1]
    sizes = np.bincount(stratum)
    model = {"sizes": sizes, "side": np.bincount(stratum, graph.side) / sizes}
    model["degree"] = _moments(stratum, degree)
    for column, one in enumerate(attributes):
        if one.is_category:
            cells = np.stack([stratum, np.nan_to_num(one.values, nan=-1)], axis=1).astype(np.int32)
            held, counts = np.unique(cells, axis=0, return_counts=True)
            model |= {f"{column}/codes": held[:, 1], f"{column}/ends": counts.cumsum()}
            continue
        model |= join(**{f"{column}/marginal": fit_marginal(one.values[~np.isnan(one.values)])})
        model[f"{column}/moments"] = _moments(stratum, _scores(one.values))
    return model


def draw_rows(model: Arrays, count: int, graph: Graph, rng: np.random.Generator) -> np.ndarray:
    """Draw a row of `count` attributes for each node, from a stratum that suits its degree."""
    sizes, stratum = model["sizes"], np.empty(graph.n, np.int64)
    for side in np.unique(graph.side):
        nodes = rng.permutation(np.flatnonzero(graph.side == side))
        ends = (sizes * (model["side"] == side)).cumsum()
        marks = (np.arange(len(nodes)) + rng.random()) * ends[-1] / len(nodes)
        drawn = np.searchsorted(ends, marks, "right")
        by_degree = nodes[graph.degrees[nodes].argsort(stable=True)]
        stratum[by_degree] = drawn[_draw_scores(model["degree"], drawn, rng).argsort()]
    # Categories are sampled systematically within each stratum, which keeps their shares.
    rows, members = np.empty((graph.n, count)), np.bincount(stratum, minlength=len(sizes))
    for column in range(count):
        own = part(model, str(column))
        if "codes" in own:
            place = (
                np.lexsort((rng.random(graph.n), stratum)).argsort()
                - (members.cumsum() - members)[stratum]
            )
            share = (place + rng.random(len(sizes))[stratum]) / members[stratum]
            marks = sizes.cumsum()[stratum] - sizes[stratum] * (1 - share)
            codes = own["codes"][np.searchsorted(own["ends"], marks, "right")]
            rows[:, column] = np.where(codes < 0, np.nan, codes)
            continue
        levels = ndtr(_scores(_draw_scores(own["moments"], stratum, rng)))
        values = values_at(part(own, "marginal"), np.nan_to_num(levels))
        rows[:, column] = np.where(np.isnan(levels), np.nan, values)
    return rows


def _scores(values: np.ndarray) -> np.ndarray:
    """Return the normal scores of the ranks. NaN stays NaN."""
    return ndtri((rankdata(values, nan_policy="omit") - 0.5) / max(np.isfinite(values).sum(), 1))


def _moments(stratum: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return each stratum's share of known scores, and their mean and standard deviation."""
    is_known, filled = np.isfinite(scores), np.nan_to_num(scores)
    known = np.bincount(stratum, is_known)
    mean, square = (np.bincount(stratum, filled**power) / known.clip(1) for power in (1, 2))
    return np.stack([known / np.bincount(stratum), mean, np.sqrt((square - mean**2).clip(1e-6))], 1)


def _draw_scores(moments: np.ndarray, stratum: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    known, mean, deviation = moments[stratum].T
    return np.where(rng.random(len(stratum)) < known, rng.normal(mean, deviation), np.nan)
