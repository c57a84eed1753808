"""Follow relation paths from an entity, and add up their evidence for the entities reached."""

from typing import NamedTuple

import numpy as np
from numba import njit

from graphopt.graph_data.triple_index import TripleIndex, find_group

LONGEST = 3
BEST, FLOW = LONGEST, LONGEST + 1  # columns of Trail.evidence, after one for each path length


class Rules(NamedTuple):
    """For each role, the relation paths that tend to lead to its answers, the most useful first."""

    first: np.ndarray  # [roles + 1] where each role's rules begin
    body: np.ndarray  # [rules, LONGEST] roles, padded with -1
    confidence: np.ndarray  # [rules] the share of entities reached that are answers


class Trail(NamedTuple):
    """Scratch space for walks, so that a walk's cost does not depend on the entity count."""

    frontier: np.ndarray  # [LONGEST + 1, limit] the entities reached after each step
    mass: np.ndarray  # the probability that a random walk along the path is at each
    via: np.ndarray  # the first entity on the way there, or -1 if there are several
    place: np.ndarray  # [entities] position in the frontier being built, or -1
    evidence: np.ndarray  # [entities, LONGEST + 2]
    reached: np.ndarray  # the entities that have evidence


def new_trail(entity_count: int, limit: int) -> Trail:
    """Allocate a `Trail` for walks that keep at most `limit` entities after each step."""
    return Trail(
        np.zeros((LONGEST + 1, limit), np.int32),
        np.zeros((LONGEST + 1, limit), np.float32),
        np.zeros((LONGEST + 1, limit), np.int32),
        np.full(entity_count, -1, np.int32),
        np.zeros((entity_count, LONGEST + 2), np.float32),
        np.zeros(entity_count, np.int32),
    )


@njit(cache=True, error_model="numpy")
def walk(index: TripleIndex, anchor: int, body: np.ndarray, trail: Trail) -> tuple[int, int]:
    """Follow one relation path without revisiting entities.

    Args:
        index: The graph.
        anchor: The entity to start from.
        body: The path's roles, padded with -1.
        trail: Working space. A step that reaches more entities than fit is subsampled evenly.

    Returns:
        The path's length and the number of entities reached, which are in `trail.frontier[length]`.
    """
    first_group, _, roles, start, end, partner = index
    frontier, mass, via, place = trail.frontier, trail.mass, trail.via, trail.place
    limit = frontier.shape[1]
    frontier[0, 0], mass[0, 0], via[0, 0] = anchor, 1, -1
    count, step = 1, 0
    while step < LONGEST and body[step] >= 0 and count > 0:
        found = 0
        allowance = max(limit // count, 1)
        for at in range(count):
            entity = frontier[step, at]
            group = find_group(first_group, roles, entity, body[step])
            if group < 0 or end[group] == start[group]:
                continue
            size = end[group] - start[group]
            share = mass[step, at] / size
            origin = entity if step == 1 else via[step, at]
            stride = 1 if size <= allowance else -(-size // allowance)
            for slot in range(start[group] + anchor % stride, end[group], stride):
                other = partner[slot]
                if other == anchor or other == origin:  # noqa: SIM109 (Numba: mixed types)
                    continue
                if place[other] < 0:
                    place[other] = found
                    frontier[step + 1, found] = other
                    mass[step + 1, found] = share
                    via[step + 1, found] = origin
                    found += 1
                else:
                    mass[step + 1, place[other]] += share
                    via[step + 1, place[other]] = -1
        step += 1
        count = found
        for at in range(count):
            place[frontier[step, at]] = -1
    return step, count


@njit(cache=True)
def gather_evidence(index: TripleIndex, rules: Rules, anchor: int, role: int, trail: Trail) -> int:
    """Fill `trail.evidence` for the query (anchor, role). Return the length of `trail.reached`.

    A path of confidence c adds -log(1 - c) to the column for its length. BEST is the largest such
    term, and FLOW is their sum weighted by random-walk probability. Call `clear_evidence`
    afterwards.
    """
    evidence, reached, frontier, mass = trail.evidence, trail.reached, trail.frontier, trail.mass
    first_group, _, roles, start, end, _ = index
    total = 0
    for rule in range(rules.first[role], rules.first[role + 1]):
        group = find_group(first_group, roles, anchor, rules.body[rule, 0])
        if group < 0 or start[group] == end[group]:
            continue
        length, count = walk(index, anchor, rules.body[rule], trail)
        weight = -np.log1p(-rules.confidence[rule])
        for at in range(count):
            entity = frontier[length, at]
            if evidence[entity, BEST] == 0:
                reached[total] = entity
                total += 1
            evidence[entity, length - 1] += weight
            evidence[entity, BEST] = max(evidence[entity, BEST], weight)
            evidence[entity, FLOW] += weight * mass[length, at]
    return total


@njit(cache=True)
def clear_evidence(trail: Trail, count: int) -> None:
    """Reset the evidence of the `count` entities that `gather_evidence` reached."""
    evidence = trail.evidence
    for entity in trail.reached[:count]:
        for column in range(LONGEST + 2):
            evidence[entity, column] = 0
