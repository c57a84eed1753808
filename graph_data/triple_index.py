"""An index of triples that can be searched from either end.

A *role* is a relation seen from one end: 2r from the head of relation r, and 2r + 1 from its tail,
so `role ^ 1` is the reciprocal relation. An *arc* is a row (anchor, role, answer), where the anchor
is the entity at that end. A *group* holds the answers of one anchor in one role.
"""

from typing import NamedTuple

import numpy as np
from numba import njit


class TripleIndex(NamedTuple):
    """Adjacency lists by entity and role. Group g holds partner[start[g]:end[g]].

    While a graph is being generated, each group has spare capacity up to start[g + 1].
    """

    first_group: np.ndarray  # [entities + 1]; an entity's groups are sorted by role
    owner: np.ndarray  # [groups]
    role: np.ndarray  # [groups]
    start: np.ndarray  # [groups + 1]
    end: np.ndarray  # [groups]
    partner: np.ndarray  # [2 * triples]

    def answers(self, anchor: int, role: int) -> np.ndarray:
        """Return the entities that `anchor` is joined to in `role`."""
        group = find_group(self.first_group, self.role, anchor, role)
        return self.partner[self.start[group] : self.end[group]] if group >= 0 else self.partner[:0]

    def degrees(self) -> np.ndarray:
        """Return each entity's capacity, which is its number of triples once the index is full."""
        return np.diff(self.start[self.first_group])

    def empty_copy(self) -> "TripleIndex":
        """Return an index with the same capacity in every group, and no triples."""
        return self._replace(end=self.start[:-1].copy(), partner=np.zeros_like(self.partner))


def both_ways(triples: np.ndarray) -> np.ndarray:
    """Return two arcs per (head, relation, tail) row: all from the head, then all from the tail."""
    heads, relations, tails = triples.T
    forward = np.stack([heads, 2 * relations, tails], axis=1)
    backward = np.stack([tails, 2 * relations + 1, heads], axis=1)
    return np.concatenate([forward, backward])


def index_triples(triples: np.ndarray, entity_count: int) -> TripleIndex:
    """Build the index of (head, relation, tail) rows among `entity_count` entities."""
    arcs = both_ways(triples)
    anchors, roles, answers = arcs[np.lexsort(arcs.T[::-1])].T
    opens_group = (np.diff(anchors, prepend=-1) != 0) | (np.diff(roles, prepend=-1) != 0)
    start = np.append(np.flatnonzero(opens_group), len(arcs))
    owner = anchors[opens_group]
    first_group = np.searchsorted(owner, np.arange(entity_count + 1))
    slots = (part.astype(np.int32) for part in (start, start[1:], answers))
    return TripleIndex(first_group.astype(np.int32), owner, roles[opens_group], *slots)


@njit(cache=True, inline="always")
def find_group(first_group: np.ndarray, roles: np.ndarray, entity: int, role: int) -> int:
    """Return the group of `entity` in `role`, or -1 if it has none."""
    low, high = np.int64(first_group[entity]), np.int64(first_group[entity + 1])
    last = high
    while low < high:
        middle = (low + high) >> 1
        if roles[middle] < role:
            low = middle + 1
        else:
            high = middle
    return int(low) if low < last and roles[low] == role else -1
