"""The features of a possible edge, whose weighted sum is its logit."""

import math
from enum import IntEnum

import numpy as np

from graphopt.envs.kernel import layout as at
from graphopt.envs.kernel.bookkeeping import inlined, neighbour_sample, root_of
from graphopt.envs.kernel.conditioning import HIGH_CLUSTERING
from graphopt.envs.kernel.layout import GraphArrays, Scoring


class Feature(IntEnum):
    """Each feature's column. Stored weights depend on these numbers.

    The chooser is the active node, and the partner is the candidate. See `describe` for the
    formulas.
    """

    CLOSES_TRIANGLE = 0
    COMMON_NEIGHBOURS = 1
    SHARED_MINOR_NEIGHBOURS = 2
    CLUSTERING_GAIN = 3
    OVERLAP_OF_NEIGHBOURS = 4
    SHARED_NEIGHBOURS_CLUSTERING = 5
    CLOSURE_WITH_CLUSTERED_PARTNER = 6
    CLOSURE_BY_CLUSTERED_CHOOSER = 7
    CLOSURE_AT_HIGH_CLUSTERING = 8
    PARTNER_OPEN_PAIRS = 9
    CLUSTERED_PARTNER_OPEN_PAIRS = 10
    CLUSTERED_CHOOSER_OPEN_PAIRS = 11
    COMPLETES_CLIQUE = 12
    SAME_STUBS_LEFT = 13
    TOO_FEW_STUBS_LEFT = 14
    BREAKS_CLIQUE = 15
    LEAVES_ONE_CLIQUE = 16
    WITHIN_THREE_HOPS = 17
    THREE_PATHS = 18
    THREE_PATH_DENSITY = 19
    PARTNER_LOG_DEGREE = 20
    LOG_DEGREE_PRODUCT = 21
    LOG_DEGREE_AT_HIGH_CLUSTERING = 22
    DEGREE_RATIO = 23
    DEGREE_RATIO_AT_HIGH_CLUSTERING = 24
    SAME_DEGREE = 25
    CLUSTERING_DIFFERENCE = 26
    PARTNER_CLUSTERING = 27
    PARTNER_FILL = 28
    PARTNER_UNTOUCHED = 29
    SAME_GROUP = 30
    GROUP_AFFINITY = 31
    SAME_COMPONENT = 32
    STRANDS_COMPONENT = 33
    OVERFILLS_COMPONENT = 34
    ENCODER = 35
    FEATURE_SIMILARITY = 36


PARTNER_SCAN = 64
"""A candidate with more neighbours than this has only a sample of them scanned."""
COUNT = len(Feature)

_LOG1P = np.log1p(np.arange(4096)).astype(np.float32)


@inlined
def log1p(count: int) -> np.float32:
    """Return log(1 + count), from a table if the count is small."""
    return _LOG1P[count] if count < len(_LOG1P) else np.float32(math.log1p(count))


@inlined
def _dot(left: np.ndarray, u: int, right: np.ndarray, x: int) -> np.float32:
    total = np.float32(0)
    for i in range(left.shape[1]):
        total += left[u, i] * right[x, i]
    return total


@inlined
def describe(
    graph: GraphArrays, scoring: Scoring, x: int, affinity: float, out: np.ndarray
) -> float:
    """Fill `out` with the features of the edge from the active node to x.

    Return the sum, over all bridges, of the probability that a random step from it reaches x. The
    importance weight of a candidate three hops away needs that.
    """
    node, trait, u = graph.node, graph.trait, graph.cursor[at.ACTIVE]
    common = three = 0
    minor = gain = clustered = arrivals = 0.0
    start, stop, stride = neighbour_sample(graph, x, PARTNER_SCAN)
    for i in range(start, stop, stride):
        w = graph.neighbours[i]
        if node[w, at.PATHS] > 0:
            three += stride * node[w, at.PATHS]
            arrivals += stride * node[w, at.DONE] / node[w, at.DEGREE]
        if node[w, at.ADJACENT] == u:
            common += 1
            minor += trait[w, at.PER_EDGE]
            gain += trait[w, at.PER_PAIR]
            clustered += trait[w, at.CLUSTERING]
    degree, budget, earlier = node[x, at.DEGREE], node[x, at.BUDGET], graph.cursor[at.EARLIER]
    clustered /= max(common, 1)
    if stride > 1:
        common, minor, gain = min(node[x, at.PATHS], degree), stride * minor, stride * gain
    gain += common * (trait[u, at.PER_PAIR] + trait[x, at.PER_PAIR])
    ours, theirs = trait[u, at.CLUSTERING], trait[x, at.CLUSTERING]
    is_high, to_make = ours >= np.float32(HIGH_CLUSTERING), node[u, at.BUDGET] - earlier
    left = node[x, at.OPEN] - to_make + common  # x's stubs after joining a clique around u
    # In a clique, a node of degree d is adjacent to d - 1 others of that degree.
    peers = graph.peers[budget] % budget if 1 < budget < len(graph.peers) else 0

    out[Feature.CLOSES_TRIANGLE] = common > 0
    out[Feature.COMMON_NEIGHBOURS] = log1p(common)
    out[Feature.SHARED_MINOR_NEIGHBOURS] = math.sqrt(minor)
    out[Feature.CLUSTERING_GAIN] = math.sqrt(gain)
    out[Feature.OVERLAP_OF_NEIGHBOURS] = 2 * common / max(earlier + degree - common, 1)
    out[Feature.SHARED_NEIGHBOURS_CLUSTERING] = 2 * clustered
    out[Feature.CLOSURE_WITH_CLUSTERED_PARTNER] = 2 * log1p(common) * theirs
    out[Feature.CLOSURE_BY_CLUSTERED_CHOOSER] = 2 * log1p(common) * ours
    out[Feature.CLOSURE_AT_HIGH_CLUSTERING] = 2 * is_high * common / max(earlier, common, 1)
    out[Feature.PARTNER_OPEN_PAIRS] = log1p(degree - common)
    out[Feature.CLUSTERED_PARTNER_OPEN_PAIRS] = 2 * log1p(degree - common) * theirs**2
    out[Feature.CLUSTERED_CHOOSER_OPEN_PAIRS] = 2 * log1p(max(earlier - common, 0)) * ours**2
    out[Feature.COMPLETES_CLIQUE] = 2 * (peers > 0) * theirs**2
    out[Feature.SAME_STUBS_LEFT] = 2 * (node[x, at.OPEN] == to_make) * ours * theirs
    out[Feature.TOO_FEW_STUBS_LEFT] = 2 * log1p(max(-left, 0)) * ours**2
    out[Feature.BREAKS_CLIQUE] = out[Feature.LEAVES_ONE_CLIQUE] = 0
    if node[u, at.FULLY_CLUSTERED]:
        missing = theirs * budget * (budget - 1) / 2 - node[x, at.TRIANGLES]
        out[Feature.BREAKS_CLIQUE] = 3 * (left < 0 or (node[x, at.FULLY_CLUSTERED] and left != 0))
        out[Feature.LEAVES_ONE_CLIQUE] = 2 * (
            abs(2 * missing - to_make * (to_make - 1) - left * (left - 1)) < 1
        )

    out[Feature.WITHIN_THREE_HOPS] = three + common > 0
    out[Feature.THREE_PATHS] = log1p(three)
    out[Feature.THREE_PATH_DENSITY] = 2 * math.sqrt(
        three / max(float(node[u, at.DEGREE]) * degree, 1.0)
    )

    ratio = 2 * min(budget * trait[u, at.PER_EDGE], node[u, at.BUDGET] * trait[x, at.PER_EDGE])
    out[Feature.PARTNER_LOG_DEGREE] = trait[x, at.LOG_DEGREE]
    out[Feature.LOG_DEGREE_PRODUCT] = trait[x, at.LOG_DEGREE] * trait[u, at.LOG_DEGREE]
    out[Feature.LOG_DEGREE_AT_HIGH_CLUSTERING] = trait[x, at.LOG_DEGREE] * is_high
    out[Feature.DEGREE_RATIO] = ratio
    out[Feature.DEGREE_RATIO_AT_HIGH_CLUSTERING] = ratio * is_high
    out[Feature.SAME_DEGREE] = budget == node[u, at.BUDGET]
    out[Feature.CLUSTERING_DIFFERENCE] = 2 * abs(theirs - ours)
    out[Feature.PARTNER_CLUSTERING] = 2 * theirs
    out[Feature.PARTNER_FILL] = 2 * degree * trait[x, at.PER_EDGE]
    out[Feature.PARTNER_UNTOUCHED] = degree == 0
    out[Feature.SAME_GROUP] = node[x, at.GROUP] == node[u, at.GROUP]
    out[Feature.GROUP_AFFINITY] = affinity * (three + common > 0)

    own_root, other_root = root_of(node, u), root_of(node, x)
    apart = own_root != other_root
    size = node[own_root, at.SIZE] + apart * node[other_root, at.SIZE]
    stubs = node[own_root, at.STUBS] + apart * node[other_root, at.STUBS] - 2
    target_size = min(node[u, at.TARGET_SIZE], node[x, at.TARGET_SIZE])
    out[Feature.SAME_COMPONENT] = not apart
    out[Feature.STRANDS_COMPONENT] = 3 * (stubs <= 0 and size < target_size)
    out[Feature.OVERFILLS_COMPONENT] = (
        2 + log1p(size // target_size) if apart and size > target_size else 0
    )

    out[Feature.ENCODER] = _dot(scoring.query, u, scoring.key, x)
    out[Feature.FEATURE_SIMILARITY] = _dot(
        scoring.embedded_features, u, scoring.embedded_features, x
    )
    for j in range(graph.attributes.shape[1]):
        own, other = graph.attributes[u, j], graph.attributes[x, j]
        if j < graph.cursor[at.CATEGORIES]:
            out[COUNT + j] = own == other and own >= 0
        else:
            out[COUNT + j] = -math.sqrt(abs(own - other))
    return arrivals
