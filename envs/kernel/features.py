"""The features of a possible edge. Their inner product with the taste is the edge's logit."""

import math

import numpy as np

from envs.blueprint import EAGER_CLUSTERING
from envs.kernel import layout as at
from envs.kernel.bookkeeping import inlined, root_of, thinned
from envs.kernel.layout import Site, Taste

NAMES = (
    "closes_triangle",
    "common_neighbours",
    "shared_minor_neighbours",
    "clustering_gain",
    "overlap_of_neighbours",
    "shared_neighbours_clustering",
    "closure_with_clustered_partner",
    "closure_by_clustered_chooser",
    "closure_by_eager_chooser",
    "partner_open_pairs",
    "clustered_partner_open_pairs",
    "clustered_chooser_open_pairs",
    "completes_clique",
    "same_ends_left",
    "too_few_ends_left",
    "spoils_clique",
    "leaves_one_clique",
    "within_three_hops",
    "three_paths",
    "three_path_density",
    "partner_prominence",
    "prominence_product",
    "prominence_for_eager_chooser",
    "degree_ratio",
    "degree_ratio_for_eager_chooser",
    "same_degree",
    "clustering_gap",
    "partner_clustering",
    "partner_fill",
    "partner_untouched",
    "same_group",
    "group_affinity",
    "same_component",
    "strands_component",
    "overfills_component",
    "encoder",
    "content",
)
PARTNER_SCAN = 64
"""Of a candidate with more neighbours than this, only a sample is looked at."""
COUNT = len(NAMES)

_LOG1P = np.log1p(np.arange(4096)).astype(np.float32)


@inlined
def _log1p(count: int) -> np.float32:
    return _LOG1P[count] if count < len(_LOG1P) else np.float32(math.log1p(count))


@inlined
def _dot(left: np.ndarray, u: int, right: np.ndarray, x: int) -> np.float32:
    total = np.float32(0)
    for i in range(left.shape[1]):
        total += left[u, i] * right[x, i]
    return total


@inlined
def describe(site: Site, taste: Taste, x: int, affinity: float, out: np.ndarray) -> float:
    """Fill `out` with the features of the edge from the active node to x, in the order of NAMES.

    Return how often a walk of two hops and then one more would arrive at x, per bridge.
    """
    node, trait, u = site.node, site.trait, site.cursor[at.ACTIVE]
    common = three = 0
    minor = gain = clustered = arrivals = 0.0
    start, stop, stride = thinned(site, x, PARTNER_SCAN)
    for i in range(start, stop, stride):
        w = site.neighbours[i]
        if node[w, at.PATHS] > 0:
            three += stride * node[w, at.PATHS]
            arrivals += stride * node[w, at.DONE] / node[w, at.DEGREE]
        if node[w, at.BESIDE] == u:
            common += 1
            minor += trait[w, at.PER_EDGE]
            gain += trait[w, at.PER_PAIR]
            clustered += trait[w, at.CLUSTERING]
    degree, budget, earlier = node[x, at.DEGREE], node[x, at.BUDGET], site.cursor[at.EARLIER]
    clustered /= max(common, 1)
    if stride > 1:
        common, minor, gain = min(node[x, at.PATHS], degree), stride * minor, stride * gain
    gain += common * (trait[u, at.PER_PAIR] + trait[x, at.PER_PAIR])
    ours, theirs = trait[u, at.CLUSTERING], trait[x, at.CLUSTERING]
    eager, to_make = ours >= np.float32(EAGER_CLUSTERING), node[u, at.BUDGET] - earlier
    left = node[x, at.OPEN] - to_make + common  # x's ends, were it to join a clique around u
    # In a clique, a node of degree d stands beside d - 1 others of that degree.
    peers = site.peers[budget] % budget if 1 < budget < len(site.peers) else 0

    out[0] = common > 0
    out[1] = _log1p(common)
    out[2] = math.sqrt(minor)
    out[3] = math.sqrt(gain)
    out[4] = 2 * common / max(earlier + degree - common, 1)
    out[5] = 2 * clustered
    out[6] = 2 * _log1p(common) * theirs
    out[7] = 2 * _log1p(common) * ours
    out[8] = 2 * eager * common / max(earlier, common, 1)
    out[9] = _log1p(degree - common)
    out[10] = 2 * _log1p(degree - common) * theirs**2
    out[11] = 2 * _log1p(max(earlier - common, 0)) * ours**2
    out[12] = 2 * (peers > 0) * theirs**2
    out[13] = 2 * (node[x, at.OPEN] == to_make) * ours * theirs
    out[14] = 2 * _log1p(max(-left, 0)) * ours**2
    out[15] = out[16] = 0
    if node[u, at.ENCLOSED]:
        owed = theirs * budget * (budget - 1) / 2 - node[x, at.TRIANGLES]
        out[15] = 3 * (left < 0 or (node[x, at.ENCLOSED] and left != 0))
        out[16] = 2 * (abs(2 * owed - to_make * (to_make - 1) - left * (left - 1)) < 1)

    out[17] = three + common > 0
    out[18] = _log1p(three)
    out[19] = 2 * math.sqrt(three / max(float(node[u, at.DEGREE]) * degree, 1.0))

    ratio = 2 * min(budget * trait[u, at.PER_EDGE], node[u, at.BUDGET] * trait[x, at.PER_EDGE])
    out[20] = trait[x, at.PROMINENCE]
    out[21] = trait[x, at.PROMINENCE] * trait[u, at.PROMINENCE]
    out[22] = trait[x, at.PROMINENCE] * eager
    out[23] = ratio
    out[24] = ratio * eager
    out[25] = budget == node[u, at.BUDGET]
    out[26] = 2 * abs(theirs - ours)
    out[27] = 2 * theirs
    out[28] = 2 * degree * trait[x, at.PER_EDGE]
    out[29] = degree == 0
    out[30] = node[x, at.GROUP] == node[u, at.GROUP]
    out[31] = affinity * (three + common > 0)

    home, away = root_of(node, u), root_of(node, x)
    apart = home != away
    size = node[home, at.SIZE] + apart * node[away, at.SIZE]
    stubs = node[home, at.STUBS] + apart * node[away, at.STUBS] - 2
    room = min(node[u, at.ROOM], node[x, at.ROOM])
    out[32] = not apart
    out[33] = 3 * (stubs <= 0 and size < room)
    out[34] = 2 + _log1p(size // room) if apart and size > room else 0

    out[35] = _dot(taste.query, u, taste.key, x)
    out[36] = _dot(taste.content, u, taste.content, x)
    return arrivals
