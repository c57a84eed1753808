"""Maximum-likelihood coefficients by Markov chain Monte Carlo, with checks on the chains."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from graphopt.common.threads import in_threads
from graphopt.envs.effects.chain import TermChain
from graphopt.envs.effects.terms import Kind, Term
from graphopt.graph_data.graph import Graph

CHAINS = 2
WORK, MOST_SWEEPS = 20_000_000_000, 10_000
"""The budget of each chain. A sweep is one proposal for each end of an edge."""
FEWEST_SWEEPS, SMALLEST_SWEEP, PILOT = 60, 1000, 20_000
APPROACH_SWEEPS, STIFFNESS, ADAPTATION = 200, 0.1, 0.5
APPROACH_STEPS, LONGEST_PILOT = 60, 200_000_000
RECORDS_PER_SWEEP, FIRST_ROUND, SAMPLES = 2, 20, 10
WANTED_DRAWS, FEWEST_DRAWS, STEPPING_DRAWS = 150, 25, 5
"""The effective numbers of independent draws at which to stop, to give intervals, and to step."""
NEAR, LONGEST_STEP = 0.6, 2.5
"""Distances in standard deviations: that of a converged fit, and that of the longest step."""
CONSTANT = "This term seems constant among graphs with these degrees, so it has no coefficient."
COLLINEAR = "This term is collinear with {}, so their effects cannot be told apart. Leave one out."
EXTREME = (
    "The graph has the {} of this term that seems possible. At that extreme, the coefficient has "
    "no finite estimate."
)
NOT_MIXED = (
    "The chain has not mixed, so the coefficient is rough and has no interval. Raise --effort, or "
    "try other terms."
)
TOO_LARGE = "The chain cannot mix in time on a graph of this size. Raise --effort to fit it."


@dataclass(frozen=True, eq=False)
class Estimate:
    """The fitted coefficients. A value that could not be estimated is NaN."""

    coefficients: np.ndarray
    errors: np.ndarray
    """The standard errors, which include the Monte Carlo error."""
    problems: list[str]
    """For each term, why it has no interval, or an empty string."""
    draws: float = 0.0
    """The effective number of independent draws, for the term that mixes worst."""
    samples: Sequence[Graph] = ()
    """Graphs from the fitted model, if its chains have mixed."""

    @property
    def margins(self) -> np.ndarray:
        """Half the width of each 95% interval."""
        return self.errors * stats.t.ppf(0.975, max(self.draws, 1))


def estimate(graph: Graph, terms: Sequence[Term], seed: int, effort: float = 1.0) -> Estimate:
    """Fit the terms' coefficients jointly, given the graph's degrees.

    Args:
        graph: The observed graph.
        terms: The model's terms.
        seed: The random seed. The result does not depend on the number of cores.
        effort: The share of the usual budget to spend at most.

    Returns:
        The coefficients, with a reason for each that has no standard error.
    """
    rng, (coefficients, errors) = np.random.default_rng(seed), np.full((2, len(terms)), np.nan)
    # A column may be in any unit, so its differences are fitted as shares of its range.
    units = [np.ptp(t.values) or 1 if t.kind == Kind.DIFFERENCE else 1 for t in terms]
    terms = [replace(t, values=t.values / unit) for t, unit in zip(terms, units, strict=True)]
    sweep = max(2 * len(graph.links), SMALLEST_SWEEP)
    if FEWEST_SWEEPS * sweep * 100 > effort * WORK:  # No proposal costs less than 100.
        return Estimate(coefficients, errors, [TOO_LARGE] * len(terms))
    pilot = TermChain(graph, terms, rng)
    before = pilot.work
    pilot.run(np.zeros(len(terms)), 1, PILOT)
    sweeps = _sweeps_within(effort * WORK, (pilot.work - before) / PILOT * sweep, effort)
    if sweeps < FEWEST_SWEEPS:
        return Estimate(coefficients, errors, [TOO_LARGE] * len(terms))
    # Few swaps are possible in a dense graph, so it takes longer to see a term change.
    while pilot.allowed < PILOT / 10 and pilot.work < LONGEST_PILOT:
        pilot.run(np.zeros(len(terms)), 1, PILOT)
    kept, problems = _identifiable(pilot.moments, terms)
    if not kept:
        return Estimate(coefficients, errors, problems)
    chains = [TermChain(graph, [terms[j] for j in kept], rng) for _ in range(CHAINS)]
    first = min(sweeps // 4, APPROACH_SWEEPS)
    rough = _approach(chains, pilot.moments[np.ix_(kept, kept)], sweep, first)
    spent = max(chain.work for chain in chains)
    # Proposals cost less at the fitted coefficients, which screen most of them out.
    sweeps = max(_sweeps_within(effort * WORK - spent, spent / first, effort), FIRST_ROUND)
    fit = _refine(chains, rough, sweep, sweeps)
    for at, j in enumerate(kept):
        if not problems[j]:
            coefficients[j], errors[j] = fit.coefficients[at] / units[j], fit.errors[at] / units[j]
            problems[j] = fit.problems[at]
    return Estimate(coefficients, errors, problems, fit.draws, fit.samples)


def _sweeps_within(work: float, work_per_sweep: float, effort: float) -> int:
    return int(min(work / work_per_sweep, effort * MOST_SWEEPS))


def _identifiable(moments: np.ndarray, terms: Sequence[Term]) -> tuple[list[int], list[str]]:
    """Return the terms to fit, and why any others are constant or collinear."""
    kept: list[int] = []
    problems, scale = [""] * len(terms), np.sqrt(moments.diagonal())
    for j in range(len(terms)):
        if scale[j] <= 1e-9:  # Changes this small are rounding errors.
            problems[j] = CONSTANT
            continue
        shared = moments[kept, j] / scale[kept] / scale[j]
        weights = np.linalg.solve(_correlations(moments[np.ix_(kept, kept)]), shared)
        if weights @ shared < 1 - 1e-9:
            kept.append(j)
            continue
        group = [i for i, weight in zip(kept, weights, strict=True) if abs(weight) > 1e-6] + [j]
        for i in group:
            problems[i] = COLLINEAR.format(" and ".join(terms[k].name for k in group if k != i))
    return kept, problems


def _correlations(moments: np.ndarray) -> np.ndarray:
    scale = np.sqrt(moments.diagonal())
    return moments / np.outer(scale, scale)


def _inverse(moments: np.ndarray, ridge: float = 1e-9) -> np.ndarray:
    """Invert a matrix of second moments, whatever the units of its terms."""
    scale = np.sqrt(moments.diagonal())
    return np.linalg.inv(_correlations(moments) + ridge * np.eye(len(scale))) / np.outer(
        scale, scale
    )


def _run(
    chains: list[TermChain],
    coefficients: np.ndarray,
    count: int,
    interval: int,
    penalty: np.ndarray | float = 0,
) -> np.ndarray:
    """Run every chain, and return records of shape (chains, count, terms)."""
    return np.array(in_threads(lambda one: one.run(coefficients, count, interval, penalty), chains))


def _approach(chains: list[TermChain], moments: np.ndarray, sweep: int, sweeps: int) -> np.ndarray:
    """Find rough coefficients, by the method of multipliers that revision uses.

    A penalty holds the chains at the observed statistics, so they cannot run away while the
    coefficients are wrong. Its gradient corrects the coefficients, until it is no longer needed.
    """
    penalty, path = STIFFNESS * _inverse(moments, 0.01), [np.zeros(len(moments))]
    for _ in range(APPROACH_STEPS):
        records = _run(chains, path[-1], 20, sweep * sweeps // APPROACH_STEPS // 20, penalty)
        path.append(path[-1] - ADAPTATION * penalty @ records.mean(axis=(0, 1)))
    return np.mean(path[-APPROACH_STEPS // 3 :], axis=0)


def _refine(chains: list[TermChain], start: np.ndarray, sweep: int, sweeps: int) -> Estimate:
    """Take Newton steps on the likelihood, with ever longer runs of the unpenalised chains.

    The likelihood's gradient is the observed statistics minus their mean in the model, and its
    curvature is their covariance.
    """
    coefficients, terms, interval = start, len(start), sweep // RECORDS_PER_SWEEP
    records, length, left = np.empty((CHAINS, 0, terms)), FIRST_ROUND, sweeps
    while True:
        length = left if left < 1.5 * length else length
        parts, samples = [records], []
        for count in np.diff(
            np.linspace(0, RECORDS_PER_SWEEP * length, SAMPLES // CHAINS + 1).astype(int)
        ):
            parts.append(_run(chains, coefficients, count, interval))
            samples += [chain.sample() for chain in chains]
        records, left = np.concatenate(parts, axis=1), left - length
        recent = records[:, records.shape[1] // 10 :]
        flat = recent.reshape(-1, terms)
        varies = flat.std(axis=0) > 1e-9 * np.sqrt(chains[0].moments.diagonal())
        mean, step, variances = flat.mean(axis=0)[varies], np.zeros(terms), np.full(terms, np.nan)
        precision = (
            _inverse(np.atleast_2d(np.cov(flat[:, varies].T))) if varies.any() else np.empty((0, 0))
        )
        step[varies], variances[varies] = -precision @ mean, precision.diagonal()
        distance = np.sqrt(max(mean @ precision @ mean, 0))
        # The statistics are extreme if the model hardly ever goes beyond them on one side.
        noise = 1e-6 * np.sqrt(chains[0].moments.diagonal())
        is_extreme = ~((flat > noise).any(axis=0) & (flat < -noise).any(axis=0))
        is_extreme &= (np.abs(flat) <= noise).mean(axis=0) > 0.1
        draws = min(map(effective_draws, recent.T[varies & ~is_extreme]), default=np.inf)
        is_near = distance < NEAR + 2 * np.sqrt(terms / draws)
        # A step throws the draws away, so it is not taken if they cannot be replaced.
        can_step = left > records.shape[1] / RECORDS_PER_SWEEP and not is_near
        if left <= 0 or (draws >= WANTED_DRAWS and not can_step):
            break
        if can_step and draws >= STEPPING_DRAWS:
            coefficients = coefficients + step * min(1, LONGEST_STEP / distance)
            records = records[:, :0]
        else:
            needed = records.shape[1] / RECORDS_PER_SWEEP * min(1.2 * WANTED_DRAWS / draws - 1, 1)
            length = max(int(needed), FIRST_ROUND)
    is_stuck = (~varies & ~is_extreme).any()
    if distance > LONGEST_STEP or draws < FEWEST_DRAWS or is_stuck:
        return Estimate(start, np.full(terms, np.nan), [NOT_MIXED] * terms, min(draws, len(flat)))
    is_known = varies & ~is_extreme
    errors = np.where(is_known, np.sqrt(variances * (1 + (1 + distance**2) / draws)), np.nan)
    problems = [
        "" if known else EXTREME.format("most" if value > 0 else "least")
        for known, value in zip(is_known, coefficients, strict=True)
    ]
    if not is_known.any():  # The chains may be frozen, so their graphs check nothing.
        return Estimate(errors, errors, problems)
    return Estimate(
        np.where(is_known, coefficients + step, np.nan),
        errors,
        problems,
        min(draws, len(flat)),
        samples,
    )


def effective_draws(records: np.ndarray) -> float:
    """Return the effective sample size of `records`, of shape (draws, chains).

    Autocorrelations are summed until they turn negative. They are taken about the mean of all the
    chains, so chains that disagree count as a draw or two.

    Examples:
        >>> round(effective_draws(np.tile([0.0, 1.0], (100, 1))))
        2
    """
    count = len(records)
    spectrum = np.abs(np.fft.rfft(records - records.mean(), 2 * count, axis=0)) ** 2
    covariances = np.fft.irfft(spectrum.mean(axis=1))[:count]
    positive = covariances[: np.argmax(np.append(covariances, -1) < 0)]
    return float(records.size / max(2 * positive.sum() / covariances[0] - 1, 1))
