"""The features of a possible edge. Their inner product with the taste is the edge's logit."""

import math

import numpy as np

from envs.kernel import layout as at
from envs.kernel.bookkeeping import compiled, root_of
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
    "partner_open_pairs",
    "clustered_partner_open_pairs",
    "clustered_chooser_open_pairs",
    "completes_clique",
    "closes_four_cycle",
    "three_paths",
    "three_path_density",
    "partner_prominence",
    "degree_ratio",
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
COUNT = len(NAMES)

_LOG1P = np.log1p(np.arange(4096)).astype(np.float32)


@compiled
def _log1p(count: int) -> float:
    return _LOG1P[count] if count < len(_LOG1P) else np.float32(math.log1p(count))


@compiled
def _dot(left: np.ndarray, u: int, right: np.ndarray, x: int) -> float:
    total = np.float32(0)
    for i in range(left.shape[1]):
        total += left[u, i] * right[x, i]
    return total


@compiled
def describe(site: Site, taste: Taste, x: int, affinity: float, out: np.ndarray) -> float:
    """Fill `out` with the features of the edge from the active node to x, in the order of NAMES.

    Return how often a walk of two hops and then one more would arrive at x, per bridge.
    """
    node, trait, u = site.node, site.trait, site.cursor[at.ACTIVE]
    common = three = 0
    minor = gain = clustered = arrivals = 0.0
    degree = node[x, at.DEGREE]
    for i in range(node[x, at.START], node[x, at.START] + degree):
        w = site.neighbours[i]
        if node[w, at.PATHS] > 0:
            three += node[w, at.PATHS]
            arrivals += node[w, at.DONE] / node[w, at.DEGREE]
        if node[w, at.BESIDE] == u:
            common += 1
            minor += trait[w, at.PER_EDGE]
            gain += trait[w, at.PER_PAIR]
            clustered += trait[w, at.CLUSTERING]
    gain += common * (trait[u, at.PER_PAIR] + trait[x, at.PER_PAIR])
    earlier = site.cursor[at.EARLIER]
    budget = node[x, at.BUDGET]
    # In a clique, a node of degree d stands beside d - 1 others of that degree.
    peers = site.peers[budget] % budget if 1 < budget < len(site.peers) else 0

    out[0] = common > 0
    out[1] = _log1p(common)
    out[2] = math.sqrt(minor)
    out[3] = math.sqrt(gain)
    out[4] = 2 * common / max(earlier + degree - common, 1)
    out[5] = 2 * clustered / max(common, 1)
    out[6] = 2 * _log1p(common) * trait[x, at.CLUSTERING]
    out[7] = 2 * _log1p(common) * trait[u, at.CLUSTERING]
    out[8] = _log1p(degree - common)
    out[9] = 2 * _log1p(degree - common) * trait[x, at.CLUSTERING] ** 2
    out[10] = 2 * _log1p(max(earlier - common, 0)) * trait[u, at.CLUSTERING] ** 2
    out[11] = 2 * (peers > 0) * trait[x, at.CLUSTERING] ** 2

    out[12] = three > 0
    out[13] = _log1p(three)
    out[14] = 2 * math.sqrt(three / max(float(node[u, at.DEGREE]) * degree, 1.0))

    out[15] = trait[x, at.PROMINENCE]
    out[16] = 2 * min(budget * trait[u, at.PER_EDGE], 1.0)
    out[17] = budget == node[u, at.BUDGET]
    out[18] = 2 * abs(trait[x, at.CLUSTERING] - trait[u, at.CLUSTERING])
    out[19] = 2 * trait[x, at.CLUSTERING]
    out[20] = 2 * degree * trait[x, at.PER_EDGE]
    out[21] = degree == 0
    out[22] = node[x, at.GROUP] == node[u, at.GROUP]
    out[23] = affinity * (three + common > 0)

    mine, theirs = root_of(node, u), root_of(node, x)
    apart = mine != theirs
    size = node[mine, at.SIZE] + apart * node[theirs, at.SIZE]
    stubs = node[mine, at.STUBS] + apart * node[theirs, at.STUBS] - 2
    room = min(node[u, at.ROOM], node[x, at.ROOM])
    out[24] = not apart
    out[25] = 3 * (stubs <= 0 and size < room)
    out[26] = 3 * (apart and size > room)

    out[27] = _dot(taste.query, u, taste.key, x)
    out[28] = _dot(taste.content, u, taste.content, x)
    return arrivals
