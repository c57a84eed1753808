"""Each kernel feature of one possible edge, against its expected value on this graph.

    0 --- 1 --- 2 --- 3        4 (no edge yet)
           \\   /
            \\ /
             5

Node 0 has its turn and looks at node 2, two hops away through 1, and at 3 and 4.
"""

from math import log, log1p, sqrt

import numpy as np
import pytest
from numba import njit

from graphopt.envs.kernel import layout as at
from graphopt.envs.kernel.bookkeeping import begin_turn, link, withdraw_stub
from graphopt.envs.kernel.conditioning import Conditioning
from graphopt.envs.kernel.features import COUNT, Feature, describe
from graphopt.envs.kernel.partial_graph import Embedding, PartialGraph

EDGES = np.array([[1, 2], [1, 5], [2, 5], [2, 3], [0, 1]])
GIVEN = Conditioning(
    degree=np.array([2, 3, 4, 2, 1, 2]),
    clustering=np.array([1, 2 / 3, 1 / 2, 0, 0, 1]),
    target_size=np.array([6, 6, 6, 6, 2, 6]),
    group=np.array([0, 0, 0, 1, 1, 0]),
    links=np.array([[10, 1], [1, 2]]),
)
AFFINITY = 0.25


@njit
def describe_all(graph, scoring, original, edges):
    for u, v in edges:
        begin_turn(graph, u, original)
        withdraw_stub(graph, u)
        link(graph, v)
    begin_turn(graph, 0, original)
    rows = np.zeros((5, COUNT), np.float32)
    for x in (2, 3, 4):
        describe(graph, scoring, x, AFFINITY, rows[x])
    return rows


@pytest.fixture(scope="module")
def rows():
    numbers = np.arange(1, 7, dtype=np.float32)[:, None]
    partial = PartialGraph(GIVEN, np.random.default_rng(0), 2, numbers / 2)
    partial.embedding = Embedding(2 * numbers, numbers, np.zeros(4))
    return describe_all(
        partial.arrays, partial.scoring(np.zeros(len(Feature))), at.NO_ORIGINAL, EDGES
    )


def test_an_edge_that_closes_a_triangle(rows):
    log_degree = GIVEN.log_degree
    expected = {
        Feature.CLOSES_TRIANGLE: 1,
        Feature.COMMON_NEIGHBOURS: log1p(1),
        Feature.SHARED_MINOR_NEIGHBOURS: sqrt(1 / 3),
        Feature.CLUSTERING_GAIN: sqrt(1 + 1 / 3 + 1 / 6),  # Of nodes 0, 1 and 2.
        Feature.OVERLAP_OF_NEIGHBOURS: 2 * 1 / 3,
        Feature.SHARED_NEIGHBOURS_CLUSTERING: 2 * 2 / 3,
        Feature.CLOSURE_WITH_CLUSTERED_PARTNER: 2 * log(2) / 2,
        Feature.CLOSURE_BY_CLUSTERED_CHOOSER: 2 * log(2),
        Feature.CLOSURE_AT_HIGH_CLUSTERING: 2,
        Feature.PARTNER_OPEN_PAIRS: log1p(2),  # With 3 and 5.
        Feature.CLUSTERED_PARTNER_OPEN_PAIRS: 2 * log1p(2) / 4,
        Feature.SAME_STUBS_LEFT: 2 / 2,  # One each.
        Feature.WITHIN_THREE_HOPS: 1,
        Feature.THREE_PATHS: log1p(1),  # 0, 1, 5, 2.
        Feature.THREE_PATH_DENSITY: 2 * sqrt(1 / 3),
        Feature.PARTNER_LOG_DEGREE: log_degree[2],
        Feature.LOG_DEGREE_PRODUCT: log_degree[2] * log_degree[0],
        Feature.LOG_DEGREE_AT_HIGH_CLUSTERING: log_degree[2],
        Feature.DEGREE_RATIO: 2 * 2 / 4,
        Feature.DEGREE_RATIO_AT_HIGH_CLUSTERING: 2 * 2 / 4,
        Feature.CLUSTERING_DIFFERENCE: 2 / 2,
        Feature.PARTNER_CLUSTERING: 2 / 2,
        Feature.PARTNER_FILL: 2 * 3 / 4,
        Feature.SAME_GROUP: 1,
        Feature.GROUP_AFFINITY: AFFINITY,
        Feature.SAME_COMPONENT: 1,
        Feature.ENCODER: 2 * 3,
        Feature.FEATURE_SIMILARITY: 0.5 * 1.5,
    }
    found = {feature.name: rows[2, feature] for feature in Feature}
    assert found == pytest.approx({feature.name: expected.get(feature, 0) for feature in Feature})


def test_an_edge_three_hops_away(rows):
    assert rows[3, Feature.CLOSES_TRIANGLE] == rows[3, Feature.SAME_GROUP] == 0
    assert rows[3, Feature.THREE_PATHS] == pytest.approx(log1p(1))
    assert rows[3, Feature.SAME_DEGREE] == 1
    assert rows[3, Feature.CLUSTERED_CHOOSER_OPEN_PAIRS] == pytest.approx(2 * log1p(1))
    assert rows[3, Feature.LEAVES_ONE_CLIQUE] == 2


def test_an_edge_to_a_node_that_belongs_in_a_smaller_component(rows):
    assert rows[4, Feature.PARTNER_UNTOUCHED] == 1
    assert rows[4, Feature.WITHIN_THREE_HOPS] == rows[4, Feature.SAME_COMPONENT] == 0
    assert rows[4, Feature.OVERFILLS_COMPONENT] == pytest.approx(2 + log1p(6 // 2))
