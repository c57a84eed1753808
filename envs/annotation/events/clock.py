"""The times of a log as a whole: their trend, and their daily and weekly rhythm."""

import numpy as np

from graphopt.common.arrays import Arrays
from graphopt.envs.annotation.marginals import fit_marginal, values_at
from graphopt.graph_data.dates import at_nearest_months, months_between
from graphopt.graph_data.edge_rows import EdgeRows
from graphopt.graph_data.logs import WEEK, hour_length, hours_of_week

SMOOTHING = 2 * WEEK
"""The rhythm also counts this many events for which the hour is independent of the weekday."""
MOST_ROUNDS = 200


def fit_clock(events: EdgeRows) -> Arrays:
    """Return the histogram of the times, and the share of the events in each hour of the week."""
    assert events.time is not None
    hour = hour_length(events)
    counts = np.bincount(hours_of_week(events.time, hour), minlength=WEEK).reshape(7, -1)
    rhythm = (
        counts + SMOOTHING * np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(events) ** 2
    )
    return fit_marginal(events.time) | {
        "rhythm": (rhythm / rhythm.max()).ravel().astype(np.float32),
        "hour": np.array([hour]),
        "dated": np.array([events.dated]),
        "months": np.array([months_between(events.time) if events.dated else 0]),
    }


def ticks_of(times: np.ndarray, clock: Arrays) -> np.ndarray:
    """Return sorted times as the steps of the clock since the first."""
    return np.rint((times - times[0]) * 10.0 ** clock["decimals"][0] / clock["step"][0]).astype(int)


def times_of(ticks: np.ndarray, first: float, clock: Arrays) -> np.ndarray:
    """Undo `ticks_of`, given the first time."""
    times, decimals = ticks * clock["step"][0], clock["decimals"][0]
    times = (first + times / 10.0**decimals).round(decimals) if decimals else first + times
    return at_nearest_months(times, clock["months"][0])


def draw_ticks(clock: Arrays, count: int, rng: np.random.Generator) -> tuple[float, np.ndarray]:
    """Draw sorted times, and return the first of them and their ticks.

    Each time falls in a bin of the histogram, and within that follows the rhythm by rejection.
    """
    counts, ends = clock["counts"], clock["counts"].cumsum()
    bins = np.searchsorted(ends, (np.arange(count) + rng.random(count)) * ends[-1] / count, "right")
    accepted = []
    for remaining in range(MOST_ROUNDS, -1, -1):
        bins = bins.clip(max=len(ends) - 1)
        times = values_at(
            clock, (ends[bins] - counts[bins] * (1 - rng.random(len(bins)))) / ends[-1]
        )
        chances = clock["rhythm"][hours_of_week(times, clock["hour"][0])] if remaining else 1
        is_kept = rng.random(len(bins)) < chances
        accepted.append(times[is_kept])
        bins = bins[~is_kept]
    times = np.sort(np.concatenate(accepted))
    return times[0], ticks_of(times, clock)
