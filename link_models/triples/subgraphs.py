"""Cut out the small part of a graph that joins a query's anchor to its shortlist."""

import numpy as np
from numba import njit

from graphopt.graph_data.triple_index import TripleIndex

BRIDGES = 32  # The most entities outside the shortlist, with the anchor.
ARCS = 320
FAINT_VISITS = 1e-6


@njit(cache=True, error_model="numpy", nogil=True)
def walk_visits(index: TripleIndex, anchor: int) -> np.ndarray:
    """Return the expected visits of a six-step walk that ignores relations. Tiny flows stop."""
    first_group, _, _, start, _, partner = index
    visits = np.zeros((3, len(first_group) - 1), np.float32)
    total, current, following = visits[0], visits[1], visits[2]
    current[anchor] = 1
    frontier = [np.int32(anchor)]
    for _ in range(6):
        onward = frontier[:0]
        for entity in frontier:
            low, high = start[first_group[entity]], start[first_group[entity + 1]]
            share = current[entity] / max(high - low, 1)
            current[entity] = 0
            if share > 5e-5:
                for slot in range(low, high):
                    if following[partner[slot]] == 0:
                        onward.append(partner[slot])
                    following[partner[slot]] += share
                    total[partner[slot]] += share
        frontier, current, following = onward, following, current
    return total


@njit(cache=True, error_model="numpy", nogil=True)
def joining_subgraph(
    index: TripleIndex, anchor: int, listed: np.ndarray, visits: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Trace the anchor's walk back from the shortlist, and keep what carries most of it.

    Each listed entity has credit, more for a higher rank, and shares it among its arcs by the flow
    that they bring. The neighbours with most credit are added, and pass theirs on in turn.

    Args:
        index: The graph.
        anchor: The query's known entity.
        listed: The shortlist, best first.
        visits: The result of `walk_visits`.

    Returns:
        The entities: `listed`, the anchor, and then the bridges between them. Also up to `ARCS`
        rows of (source, role, target), whose ends are positions among those entities.
    """
    first_group, _, roles, start, end, partner = index
    place, credit = np.full(len(visits), -1, np.int32), np.zeros(len(visits), np.float32)
    entities = [np.int64(entity) for entity in listed]
    entities.append(np.int64(anchor))
    for at, entity in enumerate(entities):
        place[entity], credit[entity] = at, (at + 3) ** -0.5
    arcs, worth, outside = [(np.int64(0), np.int64(0), 0)][:0], [0.0][:0], entities[:0]
    done = 0
    for room in (BRIDGES * 2 // 3, BRIDGES, 0):
        for target in range(done, len(entities)):
            entity = entities[target]
            own = credit[entity] / (visits[entity] + FAINT_VISITS)
            for group in range(first_group[entity], first_group[entity + 1]):
                for slot in range(start[group], end[group]):
                    other = np.int64(partner[slot])
                    degree = start[first_group[other + 1]] - start[first_group[other]]
                    share = own * (visits[other] + (other == anchor) + FAINT_VISITS) / degree
                    arcs.append((other, np.int64(roles[group] ^ 1), target))
                    worth.append(share)
                    if place[other] < 0:
                        if credit[other] == 0:
                            outside.append(other)
                        credit[other] += share
        if not room:
            break
        done, others = len(entities), np.array(outside)
        for entity in others[_largest(credit[others], room)]:
            if place[entity] < 0 and len(entities) < len(listed) + room:
                place[entity] = len(entities)
                entities.append(entity)
    inside = np.array([arc for arc in range(len(arcs)) if place[arcs[arc][0]] >= 0])
    best = inside[_largest(np.array(worth)[inside], ARCS)]
    kept = np.empty((len(best), 3), np.int32)
    for row, arc in enumerate(best):
        kept[row, 0], kept[row, 1], kept[row, 2] = place[arcs[arc][0]], arcs[arc][1], arcs[arc][2]
    return np.array(entities), kept


@njit(cache=True)
def _largest(values: np.ndarray, count: int) -> np.ndarray:
    """Return the positions of the `count` largest values, largest first."""
    if count >= len(values):
        return np.argsort(-values)
    high = np.flatnonzero(values >= np.partition(values, len(values) - count)[-count])
    return high[np.argsort(-values[high])[:count]]
