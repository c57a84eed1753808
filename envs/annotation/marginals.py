"""The distribution of one numeric column, in a form that hides the individual values.

It is a histogram on the column's own grid, such as cents, half stars or days. Each bin extends a
random distance into the empty space around its values. It thus stores no real value, and a drawn
value equals a real one only by chance. Weights, times and node attributes are all drawn this way.
"""

import zlib

import numpy as np
from scipy.special import logit

from graphopt.common.arrays import Arrays
from graphopt.graph_data import graph

FEWEST_OCCURRENCES = 3
"""A value in fewer rows than this is rare, and could identify one of them."""
COMMON_SHARE, COMMON_OCCURRENCES = 0.1, 10
"""A value in this share and this number of rows is drawn exactly, unless it is an extreme."""
LONGEST_SCALE = 10
"""A column that spans at most this many steps is a rating scale, whose ends identify no row."""
BINS_PER_LOGIT = 64
"""The middle bins hold about 1/256 of the rows each, and those in the tails far fewer."""
ROUNDEST = 86_400 * 10**13
"""Its divisors are the round steps: those of decimals, and those of the clock."""
DIGITS, MOST_DECIMALS = 14, 300


def fit_marginal(values: np.ndarray) -> Arrays:
    """Return the histogram of some finite numbers.

    Its bins run from `low` to `high` in steps of `step`, all in units of 10 ** -`decimals`.
    """
    decimals, units = decimals_of(values), np.sort(values)
    if decimals:  # A value that is too small for the decimals keeps its sign.
        units = np.sign(units) * np.rint(abs(units) * 10.0**decimals).clip(1)
    units = units.round().astype(np.int64)
    step = step_of(units)
    rare = min(FEWEST_OCCURRENCES - 1, (len(units) - 1) // 3)
    distinct, counts = np.unique(units.clip(units[rare], units[-1 - rare]), return_counts=True)
    # The seed comes from the values, so that nobody without them can undo the random margins.
    rng = np.random.default_rng(zlib.crc32(units.tobytes()))
    below, above = _bin_margins(distinct, counts, step, rng)

    rows_before = (counts.cumsum() - counts) // FEWEST_OCCURRENCES * FEWEST_OCCURRENCES
    band = np.floor(BINS_PER_LOGIT * logit((rows_before + 0.5) / len(units)))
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
    """Draw `count` values by stratified sampling, and return them in rising order."""
    return np.sort(values_at(marginal, (np.arange(count) + rng.random(count)) / count))


def step_of(units: np.ndarray) -> int:
    """Return the grid step of some integers. With under three values, use their roundest step."""
    values = graph.distinct(units)
    if len(values) > 2:
        return int(np.gcd.reduce(np.diff(values)))
    return int(np.gcd.reduce([*values, ROUNDEST]))


def others_near(codes: np.ndarray) -> np.ndarray:
    """Return a substitute for each integer code, on the same grid and part way to a neighbour.

    The codes must be sorted, and leave over half of the grid points in their range free.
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
    return counts >= max(COMMON_OCCURRENCES, COMMON_SHARE * counts.sum())


def _bin_margins(
    distinct: np.ndarray, counts: np.ndarray, step: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return how far below and above each value its bin extends. No bin crosses zero.

    The bins of the lowest and the highest value are moved inwards, which leaves those values out.
    They stay only if they are ordinary: zero, the value of most rows, the end of a rating scale, or
    one step from the next value.
    """
    if len(distinct) == 1:
        return np.zeros(1, np.int64), np.zeros(1, np.int64)
    gaps = np.diff(distinct) // step
    sides = np.stack([np.append(gaps[0], gaps), np.append(gaps, gaps[-1])])
    shares = rng.uniform(0.25, 0.75, sides.shape)
    margin = (shares * np.minimum(sides, abs(distinct) // step)).astype(np.int64)
    is_kept = _are_common(counts)
    for end in (0, -1):
        is_typical = distinct[end] == 0 or 2 * counts[end] > counts.sum()
        is_kept[end] = is_typical or gaps[end] == 1 or gaps.sum() <= LONGEST_SCALE
        margin[end, end] = -np.ceil(shares[end, end] * gaps[end])
        margin[~end, end] = max(margin[~end, end], 1)
    below, above = step * margin * ~is_kept
    return below, above
