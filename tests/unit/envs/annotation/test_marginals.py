"""Drawn numbers are like the real ones, and give none of them away."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ks_2samp

from graphopt.envs.annotation.marginals import fit_marginal, sorted_draws

RNG = np.random.default_rng(0)
AMOUNTS = RNG.lognormal(6, 1.2, 2000).round(2)


def drawn(values, count=None):
    values = np.asarray(values)
    return sorted_draws(fit_marginal(values), count or len(values), np.random.default_rng(1))


def test_amounts_keep_their_distribution_and_decimals_but_not_their_values():
    ours = drawn(AMOUNTS)
    assert ks_2samp(ours, AMOUNTS, method="asymp").statistic < 0.01
    assert ours.sum() == pytest.approx(AMOUNTS.sum(), rel=0.05)
    assert (ours.round(2) == ours).all() and (ours.round(1) != ours).any()
    assert AMOUNTS.min() < ours.min() and ours.max() < AMOUNTS.max()
    assert np.isin(ours, AMOUNTS).mean() < 0.03


def test_the_stored_bins_hold_real_values_only_by_chance():
    marginal = fit_marginal(AMOUNTS)
    bounds = np.concatenate([marginal["low"], marginal["high"]]) / 100
    assert np.isin(bounds, AMOUNTS).mean() < 0.1
    assert not np.isin(np.sort(AMOUNTS)[[0, 1, 2, -3, -2, -1]], bounds).any()


@pytest.mark.parametrize("holders", [1, 3, 12, 40])
def test_an_extreme_value_is_not_drawn_however_many_share_it(holders):
    salaries = np.append(
        np.random.default_rng(0).integers(30_000, 90_000, 100), [1234567] * holders
    )
    assert drawn(salaries, 5000).max() < 1_000_000
    assert drawn(-salaries, 5000).min() > -1_000_000


@pytest.mark.parametrize(
    "levels",
    [
        np.arange(1, 11) / 2,
        [1, 2, 3, 5, 10],
        [-1, 1],
        [7],
        [9.99, 19.99, 29.99],
        [*range(-10, 0), *range(1, 11)],
    ],
)
def test_a_scale_keeps_its_levels_and_their_shares(levels):
    real = np.random.default_rng(0).choice(np.array(levels, float), 2000)
    assert ks_2samp(drawn(real), real).statistic < 0.002
    assert set(drawn(real)) == set(levels)


def test_zeros_stay_zeros_and_nothing_is_drawn_just_above_them():
    real = np.append(np.zeros(30), 1000 + AMOUNTS[:970])
    ours = drawn(real)
    assert np.sum(ours == 0) == 30 and ours[ours > 0].min() > 200


def test_nanoseconds_stay_whole_and_distinct():
    real = 1_700_000_000_000_000_000 + np.random.default_rng(0).choice(10**6, 400, replace=False)
    ours = drawn(real)
    assert ours.dtype == np.int64 and len(set(ours)) > 395 and np.isin(ours, real).sum() < 5


@given(
    st.lists(st.integers(-(10**6), 10**6), min_size=1, max_size=60),
    st.sampled_from([(1, 0), (5, 1), (25, 2), (1, 7), (1000, 0)]),
)
def test_any_column_keeps_its_step_and_its_range(counts, grid):
    step, decimals = grid
    real = np.array(counts) * step / 10**decimals
    ours = drawn(real, 200)
    assert real.min() <= ours.min() and ours.max() <= real.max()
    steps = ours * 10**decimals / step
    assert np.allclose(steps, steps.round(), rtol=0, atol=1e-4)
