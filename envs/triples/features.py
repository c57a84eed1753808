"""The features of a partner that an anchor may pick in some role."""

import numpy as np
from numba import njit

from graphopt.envs.triples.paths import LONGEST
from graphopt.graph_data.metrics.triple_patterns import PATTERNS
from graphopt.graph_data.triple_index import TripleIndex, find_group

FEATURES = ("embedding", "budget", *PATTERNS, "path_1", "path_2", "path_3")
FEATURE_COUNT = len(FEATURES)
EMBEDDING, BUDGET, INVERSE, SYMMETRIC, PARALLEL, CHAIN, SHARED, PATHS = range(8)

# Bits of `marks`, which say how an entity is related to the anchor. The first two are shifted left
# by one for a role that points at the anchor. Higher bits hold a turn number, so that marks never
# need clearing.
LINKED, CHAINED, MIRRORED, NEAR, TURN = 1, 4, 16, 32, 64
HUB_SCAN = 8000  # the most partners of one group that are marked
FAINT_EVIDENCE = 0.01


@njit(cache=True)
def mark_link(
    index: TripleIndex, partner: int, role: int, marks: np.ndarray, turn_base: int
) -> None:
    """Mark a partner of the anchor, and the entities two steps away through it."""
    first_group, _, roles, start, end, partners = index
    direction = role & 1
    marks[partner] = max(marks[partner], turn_base) | (LINKED << direction)
    for group in range(first_group[partner], first_group[partner + 1]):
        bits = NEAR | (CHAINED << direction) if roles[group] & 1 == direction else NEAR
        for slot in range(start[group], min(end[group], start[group] + HUB_SCAN)):
            marks[partners[slot]] = max(marks[partners[slot]], turn_base) | bits


@njit(cache=True)
def mark_neighbourhood(index: TripleIndex, anchor: int, marks: np.ndarray, turn_base: int) -> None:
    """Mark all entities within two steps of the anchor. `turn_base` is a new multiple of TURN.

    It must be larger than any that was used with these `marks` before.
    """
    for group in range(index.first_group[anchor], index.first_group[anchor + 1]):
        for slot in range(index.start[group], index.end[group]):
            mark_link(index, index.partner[slot], index.role[group], marks, turn_base)


@njit(cache=True)
def flip_mirrored(index: TripleIndex, anchor: int, role: int, marks: np.ndarray) -> None:
    """Toggle the mark on the anchor's partners in the reciprocal role."""
    group = find_group(index.first_group, index.role, anchor, role ^ 1)
    if group >= 0:
        for slot in range(index.start[group], index.end[group]):
            marks[index.partner[slot]] ^= MIRRORED


@njit(cache=True, fastmath=True)
def describe(
    entities: np.ndarray,
    role: int,
    marks: np.ndarray,
    turn_base: int,
    evidence: np.ndarray,
    out: np.ndarray,
) -> None:
    """Compute the pattern and path features of some candidates.

    Args:
        entities: The candidates.
        role: The anchor's role.
        marks: Each entity's marks, from `mark_neighbourhood` and `flip_mirrored`.
        turn_base: The value with which the marks were made.
        evidence: `Trail.evidence` after `gather_evidence`.
        out: Receives a row for each candidate, in the columns from `INVERSE` on.
    """
    direction = role & 1
    for row in range(len(entities)):
        entity = entities[row]
        mark = max(marks[entity], turn_base)
        out[row, INVERSE] = mark & (LINKED << (1 - direction)) != 0
        out[row, SYMMETRIC] = mark & MIRRORED != 0
        out[row, PARALLEL] = mark & (LINKED << direction) != 0
        out[row, CHAIN] = mark & (CHAINED << direction) != 0
        out[row, SHARED] = mark & NEAR != 0
        for length in range(LONGEST):
            weight = evidence[entity, length]
            out[row, PATHS + length] = np.log(1 + weight / FAINT_EVIDENCE) / 4 if weight else 0
