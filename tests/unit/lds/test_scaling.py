import numpy as np
import pytest
import scipy.sparse as sp

from graphopt.lds.scaling import Scaler, tidy_features

MEASUREMENTS = np.random.default_rng(0).normal(size=(50, 4))


def scaled(features, weighting="tfidf"):
    tidy = tidy_features(features)
    return Scaler.fit(tidy, weighting)(tidy)


def test_units_and_storage_make_no_difference():
    in_other_units = sp.csr_array(MEASUREMENTS * [1e6, 1, 1e-6, 3] + [0, 1e9, 0, 7])
    assert np.allclose(scaled(in_other_units), scaled(MEASUREMENTS), atol=1e-4)


@pytest.mark.parametrize("weighting", ["tfidf", "plain"])
def test_constant_columns_and_zero_rows_stay_finite(weighting):
    assert not scaled(np.c_[MEASUREMENTS, np.full(50, 0.1)], weighting)[:, 4].any()
    counts = scaled(np.r_[np.eye(9), np.zeros((1, 9))], weighting)
    assert sp.issparse(counts)
    assert np.allclose(counts.sum(axis=1), [1] * 9 + [0])


def test_a_blank_becomes_its_columns_mean():
    holed = MEASUREMENTS.copy()
    holed[3, 1], holed[4, 2] = np.nan, np.inf
    result = scaled(holed)
    assert result[3, 1] == result[4, 2] == 0
    assert np.allclose(result[:, :4].mean(axis=0), 0, atol=1e-6)
    assert result[:, 4:6].argmax(axis=0).tolist() == [3, 4]


def test_a_skewed_column_keeps_its_common_values_apart():
    skewed = np.exp(3 * MEASUREMENTS[:, :1])
    before, after = (
        np.corrcoef(x[:, 0], MEASUREMENTS[:, 0])[0, 1] for x in (skewed, scaled(skewed))
    )
    assert before < 0.7 and after > 0.85
    assert np.allclose(scaled(5 - 1000 * skewed)[:, 0], -scaled(skewed)[:, 0], atol=1e-4)


def test_one_large_measurement_does_not_outweigh_the_counts():
    features = np.c_[np.eye(40), np.linspace(5e4, 9e4, 40)]
    assert scaled(features).diagonal().min() > 0.6
