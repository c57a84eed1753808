"""Find the relation paths that predict each relation, and measure their confidence."""

import numpy as np
from numba import njit

from graphopt.envs.triples.paths import LONGEST, Rules, Trail, new_trail, walk
from graphopt.graph_data.triple_index import TripleIndex, index_triples

FAN_OUT = 40  # neighbours tried at each step of the search for paths
PROPOSED = (32, 120, 160)  # paths of each length whose confidence is measured, for each relation
KEPT = (16, 60, 60)
WALK_LIMIT = 600
UNSEEN_MISSES = 5  # added to a confidence's denominator, so that rare paths count for less


def mine_rules(
    triples: np.ndarray, entity_count: int, relation_count: int, rng: np.random.Generator
) -> Rules:
    """Propose paths from a sample of each relation's triples, and keep the most useful.

    Args:
        triples: Rows of (head, relation, tail).
        entity_count: The number of entities.
        relation_count: The number of relations.
        rng: The source of the sample.

    Returns:
        The rules for both roles of each relation.
    """
    index = index_triples(triples, entity_count)
    arc_roles = np.repeat(index.role, np.diff(index.start))
    trail = new_trail(entity_count, WALK_LIMIT)
    sample_size = int(np.clip(24_000 // relation_count, 50, 2000))
    shuffled = triples[rng.permutation(len(triples))]
    shuffled = shuffled[np.argsort(shuffled[:, 1], kind="stable")]
    bounds = np.searchsorted(shuffled[:, 1], np.arange(relation_count + 1))
    bodies, confidences = [], []
    for relation in range(relation_count):
        sample = shuffled[bounds[relation] : bounds[relation + 1]][:sample_size]
        proposed = _propose(index, arc_roles, sample, 2 * relation, 2 * relation_count)
        for role, anchors in enumerate([sample[:, 0], sample[:, 2]], start=2 * relation):
            hits, reach = _measure(index, np.unique(anchors), role, proposed, trail)
            confidence = hits / (reach + UNSEEN_MISSES)
            useful = np.flatnonzero(hits >= 2)
            useful = useful[np.argsort(-(confidence * np.sqrt(hits))[useful], kind="stable")]
            useful = useful[_first_of_each_length(proposed[useful], KEPT)]
            bodies.append(proposed[useful])
            confidences.append(confidence[useful].astype(np.float32))
            proposed = _reverse(proposed)
    return _concatenate(bodies, confidences)


def strongest_rules(rules: Rules, counts: tuple[int, ...]) -> Rules:
    """Keep, for each role, the `counts[k]` most useful paths of k + 1 steps."""
    bodies = np.split(rules.body, rules.first[1:-1])
    confidences = np.split(rules.confidence, rules.first[1:-1])
    kept = [_first_of_each_length(body, counts) for body in bodies]
    return _concatenate(
        [body[keep] for body, keep in zip(bodies, kept, strict=True)],
        [confidence[keep] for confidence, keep in zip(confidences, kept, strict=True)],
    )


def _concatenate(bodies: list[np.ndarray], confidences: list[np.ndarray]) -> Rules:
    first = np.cumsum([0, *map(len, bodies)])
    return Rules(first, np.concatenate(bodies), np.concatenate(confidences))


def _first_of_each_length(bodies: np.ndarray, counts: tuple[int, ...]) -> np.ndarray:
    lengths = (bodies >= 0).sum(axis=1)
    chosen = [np.flatnonzero(lengths == steps)[:count] for steps, count in enumerate(counts, 1)]
    return np.sort(np.concatenate(chosen))


def _reverse(bodies: np.ndarray) -> np.ndarray:
    """Return the same paths, walked from their other end."""
    source = (bodies >= 0).sum(axis=1, keepdims=True) - 1 - np.arange(LONGEST)
    flipped = np.take_along_axis(bodies, np.maximum(source, 0), axis=1) ^ 1
    return np.where(source >= 0, flipped, -1)


def _propose(
    index: TripleIndex, arc_roles: np.ndarray, sample: np.ndarray, role: int, role_count: int
) -> np.ndarray:
    """Return the paths that most often join the head of a sampled triple to its tail."""
    base = role_count + 1
    found = _joining_paths(index, arc_roles, sample, base)
    codes, support = np.unique(found, return_counts=True)
    codes = codes[np.argsort(-support, kind="stable")]
    codes = codes[codes != role + 1]  # the triple itself
    bodies = (codes[:, None] // base ** np.arange(LONGEST) % base - 1).astype(np.int32)
    return bodies[_first_of_each_length(bodies, PROPOSED)]


@njit(cache=True)
def _joining_paths(
    index: TripleIndex, arc_roles: np.ndarray, sample: np.ndarray, base: int
) -> np.ndarray:
    """List each triple's distinct head-to-tail paths, as numbers whose digits are role + 1."""
    arcs, partner = index.start[index.first_group], index.partner
    last_role = np.full(len(arcs), -1, np.int32)  # from an entity to the tail
    codes = [np.int64(0)][:0]
    for row in range(len(sample)):
        head, tail = sample[row, 0], sample[row, 2]
        seen = {np.int64(0)}
        for arc in range(arcs[tail], arcs[tail + 1]):
            if partner[arc] == head:
                seen.add(np.int64((arc_roles[arc] ^ 1) + 1))
            elif last_role[partner[arc]] < 0 or (arc + row) % 2:  # vary among parallel triples
                last_role[partner[arc]] = arc_roles[arc] ^ 1
        stride = 1 + (arcs[head + 1] - arcs[head]) // (4 * FAN_OUT)
        for arc in range(arcs[head] + row % stride, arcs[head + 1], stride):
            middle, code = partner[arc], np.int64(arc_roles[arc] + 1)
            if middle == tail:
                continue
            if last_role[middle] >= 0:
                seen.add(code + base * (last_role[middle] + 1))
            if len(seen) > 10 * FAN_OUT:
                continue
            step = 1 + (arcs[middle + 1] - arcs[middle]) // FAN_OUT
            for onward in range(arcs[middle] + row % step, arcs[middle + 1], step):
                last = last_role[partner[onward]]
                if last >= 0:
                    seen.add(code + base * (arc_roles[onward] + 1 + base * (last + 1)))
        for arc in range(arcs[tail], arcs[tail + 1]):
            last_role[partner[arc]] = -1
        for code in seen:
            if code > 0:
                codes.append(code)
    return np.array(codes)


@njit(cache=True)
def _measure(
    index: TripleIndex, anchors: np.ndarray, role: int, bodies: np.ndarray, trail: Trail
) -> tuple[np.ndarray, np.ndarray]:
    """Count the answers and the entities that each path reaches from the anchors."""
    hits, reach = np.zeros(len(bodies)), np.zeros(len(bodies))
    answers_for = np.full(len(trail.place), -1, np.int32)
    frontier = trail.frontier
    for anchor in anchors:
        for group in range(index.first_group[anchor], index.first_group[anchor + 1]):
            if index.role[group] == role:
                for slot in range(index.start[group], index.end[group]):
                    answers_for[index.partner[slot]] = anchor
        for rule in range(len(bodies)):
            length, count = walk(index, anchor, bodies[rule], trail)
            reach[rule] += count
            for at in range(count):
                hits[rule] += answers_for[frontier[length, at]] == anchor
    return hits, reach
