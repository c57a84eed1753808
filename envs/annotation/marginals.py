"""The distribution of one column of numbers, in a form that is safe to hand over.

It is a histogram on the column's own grid, such as cents, half stars or days. Each bin reaches a
random way into the gaps around its values, so it stores no real value, and a drawn value equals a
real one only by chance. Weights, times and node attributes are all drawn from it.
"""

import zlib

import numpy as np
from scipy.special import logit

from graphopt.common.arrays import Arrays

FEWEST_HOLDERS = 3
"""A value that fewer rows have is rare, and could point to one of them."""
COMMON_SHARE, COMMON_HOLDERS = 0.1, 10
"""A value that so many rows have is drawn as it is, unless it is the lowest or the highest."""
LONGEST_SCALE = 10
"""A column that spans this many steps or fewer is a scale, whose ends tell nothing of any row."""
BINS_PER_LOGIT = 64
"""The middle bins hold about 1/256 of the rows each, and those in the tails far fewer."""
ROUNDEST = 86_400 * 10**13
"""Its divisors are the round steps: those of decimals, and those of the clock."""
DIGITS, MOST_DECIMALS = 14, 300


def fit_marginal(values: np.ndarray) -> Arrays:
    """Return the histogram of some finite numbers.

    Its bins run from `low` to `high` by `step`, all in units of the last of the `decimals`.
    """
    decimals, units = decimals_of(values), np.sort(values)
    if decimals:  # A value that is too small for the decimals keeps its sign.
        units = np.sign(units) * np.rint(abs(units) * 10.0**decimals).clip(1)
    units = units.round().astype(np.int64)
    step = step_of(units)
    rare = min(FEWEST_HOLDERS - 1, (len(units) - 1) // 3)
    distinct, counts = np.unique(units.clip(units[rare], units[-1 - rare]), return_counts=True)
    # The seed comes from the values, so that nobody without them can undo the random reaches.
    rng = np.random.default_rng(zlib.crc32(units.tobytes()))
    below, above = _reaches(distinct, counts, step, rng)

    holders_before = (counts.cumsum() - counts) // FEWEST_HOLDERS * FEWEST_HOLDERS
    band = np.floor(BINS_PER_LOGIT * logit((holders_before + 0.5) / len(units)))
    is_apart = _are_common(counts)
    is_cut = (np.diff(band) != 0) | (np.diff(np.sign(distinct)) != 0) | is_apart[1:] | is_apart[:-1]
    firsts, lasts = np.flatnonzero([True, *is_cut]), np.flatnonzero([*is_cut, True])
    low, high = np.sort([(distinct - below)[firsts], (distinct + above)[lasts]], axis=0)
    bins = {"low": low, "high": high, "counts": np.add.reduceat(counts, firsts)}
    return bins | {"step": np.array([step]), "decimals": np.array([decimals])}


def values_at(marginal: Arrays, levels: np.ndarray) -> np.ndarray:
    """Return the quantiles at `levels`, from 0 to 1. They are integers if the real values are."""
    counts, step, decimals = marginal["counts"], marginal["step"][0], marginal["decimals"][0]
    ends = counts.cumsum()
    marks = levels * ends[-1]
    chosen = np.searchsorted(ends, marks, "right").clip(max=len(ends) - 1)
    low, width = marginal["low"][chosen], ((marginal["high"] - marginal["low"]) // step)[chosen]
    share = 1 - (ends[chosen] - marks) / counts[chosen]
    units = low + step * (share * (width + 1)).astype(np.int64).clip(0, width)
    return units / 10.0**decimals if decimals else units


def sorted_draws(marginal: Arrays, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draw `count` values, one from each equal share of the distribution, in rising order."""
    return np.sort(values_at(marginal, (np.arange(count) + rng.random(count)) / count))


def step_of(units: np.ndarray) -> int:
    """Return the step between whole numbers. Two values show only how round they are."""
    distinct = np.unique(units)
    if len(distinct) > 2:
        return int(np.gcd.reduce(np.diff(distinct)))
    return int(np.gcd.reduce([*distinct, ROUNDEST]))


def others_near(codes: np.ndarray) -> np.ndarray:
    """Return another whole number for each of these, on their step and part way to the nearest.

    The codes must rise, and leave over half of the steps in their range free.
    """
    units, count = codes.astype(np.int64), len(codes)
    step, rng = step_of(units), np.random.default_rng(zlib.crc32(units.tobytes()))
    steps = (units - units[0]) // step
    signs = np.array([1, *np.where(np.diff(steps, 2) > 0, -1, 1), -1])
    wanted = np.interp(range(count) + signs * rng.uniform(0.25, 0.75, count), range(count), steps)
    taken = steps.tolist()
    for place in map(round, wanted):
        while place in taken:
            place = (place + 1) % steps[-1]
        taken.append(place)
    return units[0] + step * np.array(taken[count:], float)


def decimals_of(values: np.ndarray) -> int:
    """Return how many decimals the values have, as far as floats can hold them."""
    largest = np.abs(values).max()
    if values.dtype.kind == "i" or (largest < 2**62 and not (values % 1).any()):
        return 0
    most = min(DIGITS - int(np.floor(np.log10(largest))), MOST_DECIMALS)

    def suffice(decimals: int) -> bool:
        rounded = values.round(decimals)
        return np.allclose(rounded, values, 1e-13, 0) or np.array_equal(rounded.astype("f"), values)

    return next(filter(suffice, range(most)), most)


def _are_common(counts: np.ndarray) -> np.ndarray:
    return counts >= max(COMMON_HOLDERS, COMMON_SHARE * counts.sum())


def _reaches(
    distinct: np.ndarray, counts: np.ndarray, step: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return how far below and above each value its bin may reach. No bin crosses zero.

    The lowest and highest values reach inwards, which leaves them out. They stay only if they are
    ordinary: zero, the value of most rows, the end of a scale, or one step from the next value.
    """
    if len(distinct) == 1:
        return np.zeros(1, np.int64), np.zeros(1, np.int64)
    gaps = np.diff(distinct) // step
    sides = np.stack([np.append(gaps[0], gaps), np.append(gaps, gaps[-1])])
    shares = rng.uniform(0.25, 0.75, sides.shape)
    reach = (shares * np.minimum(sides, abs(distinct) // step)).astype(np.int64)
    is_kept = _are_common(counts)
    for end in (0, -1):
        is_typical = distinct[end] == 0 or 2 * counts[end] > counts.sum()
        is_kept[end] = is_typical or gaps[end] == 1 or gaps.sum() <= LONGEST_SCALE
        reach[end, end] = -np.ceil(shares[end, end] * gaps[end])
        reach[~end, end] = max(reach[~end, end], 1)
    below, above = step * reach * ~is_kept
    return below, above
