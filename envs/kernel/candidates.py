"""A few weighted candidates that stand in for all the nodes that the active one could join.

The law of a choice is p(x) ~ prior(x) exp(taste . features(x)), where the prior is x's open
ends times the quota per open end between the two groups. Candidates come from the nodes two
hops away, from the prior and from three hops away, each weighted by prior / proposal. So the
cost of an edge does not grow with the graph, and more draws come closer to the exact law.
"""

import math
from typing import NamedTuple

import numpy as np

from envs.kernel import features
from envs.kernel import layout as at
from envs.kernel.bookkeeping import below, compiled, inlined, uniform
from envs.kernel.layout import Site, Taste


class Slate(NamedTuple):
    """Working space for one choice."""

    nodes: np.ndarray
    mass: np.ndarray
    features: np.ndarray
    cumulative: np.ndarray
    """The prior's running sum over groups."""
    affinity: np.ndarray
    """Each group's log prior per open end, relative to chance."""
    draws: int


def new_slate(groups: int, draws: int) -> Slate:
    """Space for `draws` near and `draws` far candidates, half as many 3-hop ones, and one more."""
    size = 1 + 2 * draws + draws // 2
    return Slate(
        np.zeros(size, np.int64),
        np.zeros(size),
        np.zeros((size, features.COUNT), np.float32),
        np.zeros(groups),
        np.zeros(groups),
        draws,
    )


@inlined
def _due(site: Site, group: int, other: int) -> float:
    return site.quota[group, other] + site.floor[group, other] + site.shortcut[other]


@compiled
def weigh_groups(site: Site, slate: Slate) -> float:
    """Work out the prior for the active node, and return its sum."""
    group, running = site.node[site.cursor[at.ACTIVE], at.GROUP], 0.0
    for other in range(len(site.block)):
        running += (site.block[other, 1] > 0) * _due(site, group, other)
        slate.cumulative[other], slate.affinity[other] = running, 99.0
    return running


@inlined
def enter(site: Site, taste: Taste, slate: Slate, k: int, x: int) -> float:
    """Put x in place k with its prior as its mass. Return what `describe` does."""
    node = site.node
    group, other = node[site.cursor[at.ACTIVE], at.GROUP], node[x, at.GROUP]
    per_end = _due(site, group, other) / (site.block[other, 1] * slate.cumulative[-1])
    if slate.affinity[other] == 99.0:
        ends = 2 * (len(site.edges) - site.cursor[at.EDGES])
        slate.affinity[other] = max(math.log(per_end * ends), -4.0) / 2
    slate.nodes[k], slate.mass[k] = x, node[x, at.OPEN] * per_end
    return features.describe(site, taste, x, slate.affinity[other], slate.features[k])


@compiled
def nominate(site: Site, taste: Taste, slate: Slate, known: int) -> int:
    """Fill the slate and return its length. A `known` node, if not -1, takes place 0."""
    node, cursor, random = site.node, site.cursor, site.random
    u, draws, k = cursor[at.ACTIVE], slate.draws, 0
    total = weigh_groups(site, slate)
    if total == 0:
        return 0
    if known >= 0:
        slate.nodes[0], k = known, 1

    all_near = cursor[at.NEAR] <= draws
    for i in range(min(cursor[at.NEAR], draws)):
        x = site.near[i] if all_near else site.wedges[below(random, cursor[at.WEDGES])]
        if x != known and node[x, at.BESIDE] != u:
            slate.nodes[k] = x
            k += 1
    walks = draws // 2 if cursor[at.BRIDGES] else 0
    for i in range(draws + walks):
        x = _from_prior(site, slate, total) if i < draws else _three_hops_away(site)
        is_new = x != known and x != u and node[x, at.BESIDE] != u
        if is_new and node[x, at.HITS] == 0 and node[x, at.OPEN] > 0:
            slate.nodes[k] = x
            k += 1

    for i in range(k):
        arrivals, hits = enter(site, taste, slate, i, slate.nodes[i]), node[slate.nodes[i], at.HITS]
        if slate.nodes[i] == known:
            continue
        if hits == 0:
            slate.mass[i] /= draws * slate.mass[i] + walks * arrivals / max(cursor[at.BRIDGES], 1)
        elif not all_near:
            slate.mass[i] *= cursor[at.WEDGES] / (draws * hits)
    return k


@inlined
def _from_prior(site: Site, slate: Slate, total: float) -> int:
    mark, group = uniform(site.random) * total, 0
    for other in range(len(site.block) - 1):  # Groups are few, so this is faster than bisection.
        group += slate.cumulative[other] <= mark
    return site.pool[site.block[group, 0] + below(site.random, site.block[group, 1]), 0]


@inlined
def _three_hops_away(site: Site) -> int:
    bridge = site.bridges[below(site.random, site.cursor[at.BRIDGES])]
    first, degree = site.node[bridge, at.START], site.node[bridge, at.DEGREE]
    return site.neighbours[first + below(site.random, degree)]


@inlined
def logit(slate: Slate, k: int, weights: np.ndarray) -> float:
    total = np.float32(0)
    for f in range(features.COUNT):
        total += slate.features[k, f] * weights[f]
    return min(max(float(total), -300.0), 300.0)
