"""Measure how often each relation's triples are part of small patterns, such as inverses."""

import numpy as np
from numba import njit

# For a triple (h, r, t), with any relations where there is a dot:
PATTERNS = (
    "inverse",  # (t, ., h) exists
    "symmetric",  # (t, r, h) exists
    "parallel",  # another (h, ., t) exists
    "closed_2_path",  # (h, ., x) and (x, ., t) exist
    "shared_neighbour",  # h and t are both joined to some x, in any direction
)


def pattern_rates(
    triples: np.ndarray, entity_count: int, relation_count: int, stride: int = 1
) -> np.ndarray:
    """Return the share of each relation's `triples` in each pattern, shape (relations, patterns).

    Only every `stride`-th triple is examined. A relation without examined triples gets zeros.
    """
    flags = _pattern_flags(np.ascontiguousarray(triples), entity_count, stride)
    relations = triples[::stride, 1]
    totals = [np.bincount(relations, column, relation_count) for column in flags.T]
    counts = np.bincount(relations, minlength=relation_count)
    return np.stack(totals, axis=1) / np.maximum(counts, 1)[:, None]


def rate_errors(rates: np.ndarray, real: np.ndarray) -> dict[str, float]:
    """Return each pattern's mean difference per relation between `rates` and `real`, in points."""
    errors = 100 * np.abs(rates - real).mean(axis=0)
    return dict(zip(PATTERNS, errors.tolist(), strict=True))


def shuffle_tails(triples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Permute the tails within each relation, and drop any resulting repeats and self-loops."""
    shuffled = triples[np.argsort(triples[:, 1], kind="stable")]
    shuffled[:, 2] = shuffled[np.lexsort((rng.random(len(triples)), shuffled[:, 1])), 2]
    return np.unique(shuffled[shuffled[:, 0] != shuffled[:, 2]], axis=0)


@njit(cache=True)
def _bucket(keys: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """A counting sort: where each key's run starts, and the positions in order of key."""
    start = np.zeros(count + 1, np.int64)
    for key in keys:
        start[key + 1] += 1
    start = np.cumsum(start)
    end = start.copy()
    order = np.empty(len(keys), np.int32)
    for position in range(len(keys)):
        order[end[keys[position]]] = position
        end[keys[position]] += 1
    return start, order


@njit(cache=True)
def _pattern_flags(triples: np.ndarray, entity_count: int, stride: int) -> np.ndarray:
    """Mark each triple's patterns from its end of higher degree, so a hub is scanned once."""
    ends = np.empty(2 * len(triples), np.int32)  # end 2i is triple i's head, 2i + 1 its tail
    ends[::2], ends[1::2] = triples[:, 0], triples[:, 2]
    start, arcs = _bucket(ends, entity_count)
    partner = ends[arcs ^ 1]
    examined = np.arange(0, len(triples), stride)
    degree = start[1:] - start[:-1]
    busier = 2 * examined + (degree[ends[2 * examined + 1]] > degree[ends[2 * examined]])
    first, rows = _bucket(ends[busier], entity_count)

    flags = np.zeros((len(examined), 5), np.bool_)
    sides = np.zeros(entity_count, np.uint8)  # bit 0: the anchor points here; bit 1: the reverse
    for anchor in range(entity_count):
        if first[anchor] == first[anchor + 1]:
            continue
        for at in range(start[anchor], start[anchor + 1]):
            sides[partner[at]] |= 1 << (arcs[at] & 1)
        for row in rows[first[anchor] : first[anchor + 1]]:
            own = busier[row]
            other, side = ends[own ^ 1], own & 1
            for at in range(start[other], start[other + 1]):
                arc = arcs[at]
                if partner[at] == anchor:
                    if arc & 1 == side:
                        flags[row, 0] = True
                        flags[row, 1] |= triples[arc >> 1, 1] == triples[own >> 1, 1]
                    elif arc != own ^ 1:
                        flags[row, 2] = True
                elif sides[partner[at]]:
                    flags[row, 3] |= arc & 1 != side and sides[partner[at]] >> side & 1 == 1
                    flags[row, 4] = True
        for at in range(start[anchor], start[anchor + 1]):
            sides[partner[at]] = 0
    return flags
