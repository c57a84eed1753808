"""The choice network's inputs, which describe a newcomer and one possible partner.

Counts are local or capped, and the other features are shares, so that they mean the same at any
graph size.
"""

import math
from enum import IntEnum

import numpy as np

from graphopt.envs.growth import layout as own
from graphopt.envs.growth.layout import GrowingGraph
from graphopt.envs.growth.neighbourhood import place_of
from graphopt.envs.kernel import layout as at
from graphopt.envs.kernel.bookkeeping import inlined, neighbour_sample, root_of
from graphopt.envs.kernel.features import log1p

SCAN = 32
"""A candidate with more neighbours than this has only a sample of them scanned."""
SMALL, MOST_FACES = 14, 3
"""Faces are counted on an edge only if the node that chose it has at most `SMALL` partners."""
RECENT = 63
"""Ages and component sizes are capped at this value."""


class Feature(IntEnum):
    """Each feature's column. Stored weights depend on these numbers."""

    NO_PARTNER_YET = 0
    ONE_PARTNER = 1
    PARTNERS = 2
    PARTNERS_OVER_USUAL = 3
    PARTNERS_OVER_PREVIOUS = 4
    PREVIOUS_PARTNERS = 5
    TIME = 6
    LOG_TIME = 7
    ARRIVED = 8
    OWN_TRIANGLES = 9
    OWN_CLUSTERING = 10
    LAST_DEGREE = 11
    FIRST_DEGREE = 12
    LAST_OPEN_WEDGES = 13
    OWN_COMPONENT = 14
    IN_LARGEST = 15
    TWO_HOP_NODES = 16
    NEAREST_NODES = 17
    NEAREST_RADIUS = 18
    COMMUNITY = 19
    COMMUNITY_TIME = 20
    OUTSIDE_PARTNERS = 21
    EDGES_AHEAD = 22
    USUAL_PARTNERS = 23
    PARTNERS_OVER_EXPERT = 24
    # All that follow are zero for the choice to stop.
    IS_NODE = 25
    CLOSES_TRIANGLE = 26
    COMMON_NEIGHBOURS = 27
    SHARE_OF_PARTNERS = 28
    CLUSTERING_GAIN = 29
    ADJACENT_TO_LAST = 30
    ADJACENT_TO_FIRST = 31
    BARE_EDGE = 32
    BOUNDARY_EDGE = 33
    MOST_EDGE_FACES = 34
    WITHIN_THREE_HOPS = 35
    THREE_PATHS = 36
    DEGREE = 37
    DEGREE_OVER_MOST = 38
    IS_ISOLATED = 39
    OPEN_WEDGES = 40
    IS_ENCLOSED = 41
    CLUSTERING = 42
    CHOSE = 43
    WAS_CHOSEN = 44
    NEIGHBOUR_DEGREE = 45
    AGE = 46
    RANK = 47
    LOG_RANK = 48
    IDLE = 49
    IDLE_SHARE = 50
    SAME_COMPONENT = 51
    COMPONENT = 52
    JOINS_LARGEST = 53
    AFTER_PREVIOUS_FIRST = 54
    AFTER_LAST = 55
    IN_NEAREST = 56
    NEAREST_PLACE = 57
    NEARNESS = 58
    IS_OUTSIDE = 59
    WITH_LAST = 60
    COMMUNITY_LINKS = 61


COUNT, SHARED = len(Feature), Feature.IS_NODE.value


@inlined
def describe_newcomer(graph: GrowingGraph, out: np.ndarray) -> None:
    """Fill in the first `SHARED` features, which are the same for all candidates."""
    node, u = graph.node, graph.cursor[at.ACTIVE]
    k, previous, start = node[u, at.DEGREE], node[u - 1, own.CHOSEN], node[u, at.START]
    first = graph.neighbours[start] if k else u
    last = graph.neighbours[start + k - 1] if k else u
    size = node[root_of(node, u if k else u - 1), at.SIZE]
    opened, members = node[u, own.OPENED], node[u, own.MEMBERS]
    out[Feature.NO_PARTNER_YET] = k == 0
    out[Feature.ONE_PARTNER] = k == 1
    out[Feature.PARTNERS] = log1p(k)
    out[Feature.PARTNERS_OVER_USUAL] = _signed_log(k - graph.usual[0])
    out[Feature.PARTNERS_OVER_PREVIOUS] = _signed_log(k - previous)
    out[Feature.PREVIOUS_PARTNERS] = log1p(previous)
    out[Feature.TIME] = 4 * (u - opened) / members - 2
    out[Feature.LOG_TIME] = math.log((u - opened) / members + 0.002) / 2
    out[Feature.ARRIVED] = log1p(min(u - opened, RECENT)) - 3
    out[Feature.OWN_TRIANGLES] = log1p(node[u, at.TRIANGLES])
    # A bipartite graph has no clustering, so there this column holds the side.
    out[Feature.OWN_CLUSTERING] = _clustering(node, u) + node[u, own.SIDE]
    out[Feature.LAST_DEGREE] = log1p(node[last, at.DEGREE])
    out[Feature.FIRST_DEGREE] = log1p(node[first, at.DEGREE])
    out[Feature.LAST_OPEN_WEDGES] = _open_wedges(node, last)
    out[Feature.OWN_COMPONENT] = log1p(min(size, RECENT)) / 2
    out[Feature.IN_LARGEST] = size == graph.cursor[own.LARGEST]
    out[Feature.TWO_HOP_NODES] = log1p(graph.cursor[at.NEAR]) / 2
    out[Feature.NEAREST_NODES] = log1p(graph.cursor[own.NEAREST]) / 2 - 1
    out[Feature.NEAREST_RADIUS] = log1p(
        node[graph.nearest[graph.cursor[own.NEAREST] - 1], own.HOPS]
    )
    is_whole = members == len(node)
    out[Feature.COMMUNITY] = 0 if is_whole else log1p(members) - 3
    out[Feature.COMMUNITY_TIME] = 4 * opened / len(node)
    out[Feature.OUTSIDE_PARTNERS] = log1p(graph.cursor[own.OUTSIDE])
    out[Feature.USUAL_PARTNERS] = log1p(node[u, own.USUAL]) - 3
    out[Feature.PARTNERS_OVER_EXPERT] = log1p(16 * k + 8) - log1p(node[u, own.USUAL] + 8)
    ahead = node[u, own.FIRST_EDGE] - graph.usual[1] * u
    out[Feature.EDGES_AHEAD] = min(max(ahead / 4, -8.0), 8.0) * (graph.usual[1] > 0)


@inlined
def describe_partner(graph: GrowingGraph, x: int, out: np.ndarray) -> float:
    """Fill in the partner's features. Return the same sum as `kernel.features.describe`."""
    node, u = graph.node, graph.cursor[at.ACTIVE]
    k, degree, own_start = node[u, at.DEGREE], node[x, at.DEGREE], node[u, at.START]
    first = graph.neighbours[own_start] if k else u - 1
    last = graph.neighbours[own_start + k - 1] if k else u - 1
    previous_first = graph.neighbours[node[u - 1, at.START]] if node[u - 1, at.DEGREE] else u - 1
    common = min(node[x, at.PATHS], degree)
    three = looked = most = beside_last = beside_first = 0
    least, gain, around, arrivals = 3, 0.0, 0.0, 0.0
    start, stop, stride = neighbour_sample(graph, x, SCAN)
    for i in range(start, stop, stride):
        w = graph.neighbours[i]
        looked += 1
        around += log1p(node[w, at.DEGREE])
        if node[w, at.PATHS] > 0:
            three += stride * node[w, at.PATHS]
            arrivals += stride / node[w, at.DEGREE]
        if node[w, at.ADJACENT] == u:
            gain += stride / node[w, at.DEGREE] ** 2
            faces = faces_on(graph, x, w)
            least, most = min(least, faces), max(most, faces)
            beside_last += w == last
            beside_first += w == first
    root, idle = root_of(node, x), u - node[x, own.TOUCHED]
    opened, members = node[x, own.OPENED], node[x, own.MEMBERS]
    present = min(u - opened, members)
    is_apart = root != root_of(node, u)

    out[Feature.IS_NODE] = 1
    out[Feature.CLOSES_TRIANGLE] = common > 0
    out[Feature.COMMON_NEIGHBOURS] = log1p(common)
    out[Feature.SHARE_OF_PARTNERS] = 2 * common / max(k, 1)
    out[Feature.CLUSTERING_GAIN] = 2 * math.sqrt(gain + common / (degree + 1.0) ** 2)
    out[Feature.ADJACENT_TO_LAST] = beside_last
    out[Feature.ADJACENT_TO_FIRST] = beside_first
    out[Feature.BARE_EDGE] = least == 0
    out[Feature.BOUNDARY_EDGE] = least == 1
    out[Feature.MOST_EDGE_FACES] = most / 2
    out[Feature.WITHIN_THREE_HOPS] = three + common > 0
    out[Feature.THREE_PATHS] = log1p(three)
    out[Feature.DEGREE] = log1p(degree)
    out[Feature.DEGREE_OVER_MOST] = 2 * degree / max(graph.cursor[own.MAX_DEGREE], 1)
    out[Feature.IS_ISOLATED] = degree == 0
    out[Feature.OPEN_WEDGES] = _open_wedges(node, x)
    out[Feature.IS_ENCLOSED] = degree == node[x, own.FACES]
    out[Feature.CLUSTERING] = _clustering(node, x)
    out[Feature.CHOSE] = log1p(node[x, own.CHOSEN])
    out[Feature.WAS_CHOSEN] = log1p(degree - node[x, own.CHOSEN])
    out[Feature.NEIGHBOUR_DEGREE] = around / max(looked, 1)
    out[Feature.AGE] = log1p(min(u - x - 1, RECENT)) / 2
    out[Feature.RANK] = 4 * (x - opened) / present - 2
    out[Feature.LOG_RANK] = math.log((x - opened + 1) / members) / 2 + 1
    out[Feature.IDLE] = log1p(min(idle, RECENT)) / 2
    out[Feature.IDLE_SHARE] = 2 * math.sqrt(min(idle / present, 1.0))
    out[Feature.SAME_COMPONENT] = not is_apart
    out[Feature.COMPONENT] = log1p(min(node[root, at.SIZE], RECENT)) / 2
    out[Feature.JOINS_LARGEST] = node[root, at.SIZE] == graph.cursor[own.LARGEST]
    out[Feature.AFTER_PREVIOUS_FIRST] = _signed_log(x - previous_first)
    out[Feature.AFTER_LAST] = _signed_log(x - last)
    place = place_of(graph, x)
    out[Feature.IN_NEAREST] = place > 0
    out[Feature.NEAREST_PLACE] = (log1p(own.MOST_NEAREST) - log1p(place)) / 2 if place else 0
    out[Feature.NEARNESS] = 6 / max(node[x, own.HOPS], 3) if place else 0
    ours = node[u, own.OPENED]
    is_linked = opened < ours == node[opened, own.LINKED_BY]
    out[Feature.IS_OUTSIDE] = opened < ours
    out[Feature.WITH_LAST] = opened == node[last, own.OPENED] < ours
    out[Feature.COMMUNITY_LINKS] = log1p(min(node[opened, own.LINKS], RECENT) * is_linked)
    return arrivals


@inlined
def _signed_log(difference: float) -> float:
    return math.copysign(log1p(min(int(2 * abs(difference) + 0.5), RECENT)), difference) / 2


@inlined
def _clustering(node: np.ndarray, v: int) -> float:
    return 4 * node[v, at.TRIANGLES] / max(node[v, at.DEGREE] * (node[v, at.DEGREE] - 1.0), 1.0)


@inlined
def _open_wedges(node: np.ndarray, v: int) -> float:
    """Return degree minus faces, clipped. It is 0 once the node's neighbours form a ring."""
    return min(max(node[v, at.DEGREE] - node[v, own.FACES], -2), 4) / 2


@inlined
def edge_of(graph: GrowingGraph, x: int, w: int) -> int:
    """Return the index of the edge x-w in `edges`, or -1 if finding it would take too long."""
    chooser = max(x, w)
    first, count = graph.node[chooser, own.FIRST_EDGE], graph.node[chooser, own.CHOSEN]
    for i in range(first, first + count * (count <= SMALL)):
        if graph.edges[i, 1] == min(x, w):
            return i
    return -1


@inlined
def faces_on(graph: GrowingGraph, x: int, w: int) -> int:
    """Return the number of faces on the edge x-w, or `MOST_FACES` if that is unknown."""
    edge = edge_of(graph, x, w)
    return graph.faces[edge] if edge >= 0 else MOST_FACES
