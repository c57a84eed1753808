"""An anchor's possible partners: those that paths reach, and a weighted sample of the others.

The anchor is the entity that is choosing a partner.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from graphopt.envs.triples.features import BUDGET, EMBEDDING, describe, flip_mirrored
from graphopt.envs.triples.paths import Rules, Trail, clear_evidence, gather_evidence
from graphopt.graph_data.triple_index import TripleIndex, find_group

FREE, BARRED = -1, -2  # values of Candidates.row


class Stubs(NamedTuple):
    """The unused budget by role. A stub is a slot of the index that has no partner yet."""

    slots: np.ndarray  # role r has slots[first[r]:end[r]]; used ones are removed lazily
    first: np.ndarray
    end: np.ndarray
    open: np.ndarray  # [roles] how many are unused
    group: np.ndarray  # [slots] the group that each belongs to


class EntityCommunities(NamedTuple):
    """Coarse communities of entities, and the embedding's score between their centres."""

    of: np.ndarray  # [entities] each entity's community
    affinity: np.ndarray  # [roles, communities, communities]


class Candidates(NamedTuple):
    """Scratch space for one choice."""

    entity: np.ndarray
    group: np.ndarray  # the candidate's group in the reciprocal role
    weight: np.ndarray  # its importance weight; exactly 1 if it was not sampled
    features: np.ndarray
    row: np.ndarray  # [entities] an entity's row in the arrays above, FREE or BARRED
    marks: np.ndarray  # [entities] see `features`


def all_stubs(index: TripleIndex, role_count: int) -> Stubs:
    """Return the stubs of an index that holds no triples yet."""
    group = np.repeat(np.arange(len(index.role), dtype=np.int32), np.diff(index.start))
    slots = np.argsort(index.role[group], kind="stable").astype(np.int32)
    counts = np.bincount(index.role[group], minlength=role_count)
    return Stubs(slots, np.cumsum(counts) - counts, np.cumsum(counts), counts, group)


@njit(cache=True, error_model="numpy")
def list_candidates(
    index: TripleIndex,
    rules: Rules,
    communities: EntityCommunities,
    stubs: Stubs,
    trail: Trail,
    found: Candidates,
    group: int,
    wanted: np.ndarray,
    draws: int,
    turn_base: int,
    rng: np.random.Generator,
) -> int:
    """Fill `found` for the next picks of a group, and return the number of candidates.

    Entities in `wanted` come first. A candidate has budget left, and is not a partner already.
    """
    first_group, owner, roles, start, end, partner = index
    entities, groups, weights, features, row, marks = found
    anchor, role = owner[group], roles[group]
    row[anchor] = BARRED
    for slot in range(start[group], end[group]):
        row[partner[slot]] = BARRED

    reached = gather_evidence(index, rules, anchor, role, trail)
    count = 0
    for listed in (wanted, trail.reached[:reached]):
        for entity in listed:
            if row[entity] != FREE:
                continue
            other = find_group(first_group, roles, entity, role ^ 1)
            if other >= 0 and end[other] < start[other + 1]:
                entities[count], groups[count], weights[count] = entity, other, 1
                row[entity] = count
                count += 1
    count = _add_far(index, stubs, found, role ^ 1, count, draws, rng)

    flip_mirrored(index, anchor, role, marks)
    describe(entities[:count], role, marks, turn_base, trail.evidence, features)
    flip_mirrored(index, anchor, role, marks)
    affinity, kind = communities.affinity[role, communities.of[anchor]], communities.of
    for at in range(count):
        features[at, EMBEDDING] = affinity[kind[entities[at]]]
        budget = start[groups[at] + 1] - end[groups[at]]
        features[at, BUDGET] = np.log(np.float32(budget)) if budget > 1 else 0
        row[entities[at]] = FREE
    row[anchor] = FREE
    for slot in range(start[group], end[group]):
        row[partner[slot]] = FREE
    clear_evidence(trail, reached)
    return count


@njit(cache=True, error_model="numpy")
def _add_far(
    index: TripleIndex,
    stubs: Stubs,
    found: Candidates,
    role: int,
    near: int,
    draws: int,
    rng: np.random.Generator,
) -> int:
    """Add the owners of randomly drawn stubs, or of all stubs if there are only `draws`."""
    _, owner, _, start, end, _ = index
    entities, groups, weights, _, row, _ = found
    slots, first, last, open_stubs, group_of = stubs
    unused = open_stubs[role]
    take_all = unused <= draws
    stands_for = max(unused / draws, 1.0)
    count, taken = near, 0
    while taken < min(draws, unused):
        offset = taken if take_all else int(rng.random() * (last[role] - first[role]))
        slot = slots[first[role] + offset]
        group = group_of[slot]
        if slot < end[group]:
            last[role] -= 1
            slots[first[role] + offset] = slots[last[role]]
            continue
        taken += 1
        entity = owner[group]
        if row[entity] == FREE:
            entities[count], groups[count], weights[count] = entity, group, 0
            row[entity] = count
            count += 1
        if row[entity] >= near:
            weights[row[entity]] += stands_for / (start[group + 1] - end[group])
    return count
