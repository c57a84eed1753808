import numpy as np

from graphopt.common.conditional_logit import Choices, fit_drifting_weights, fit_grouped_weights


def test_the_weights_behind_simulated_choices_are_recovered():
    rng = np.random.default_rng(0)
    count, true = 4000, np.array([[2.0, -1.0], [0.5, 1.0]])
    group = rng.integers(2, size=count)
    features, log_weight = rng.normal(size=(count, 6, 2)), rng.normal(size=(count, 6))
    utility = np.einsum("ncf,nf->nc", features, true[group]) + log_weight
    order = np.argsort(-utility - rng.gumbel(size=utility.shape), axis=1)
    rows = np.arange(count)[:, None], order
    choices = Choices(
        6 * np.arange(count + 1),
        features[rows].reshape(-1, 2).astype(np.float32),
        log_weight[rows].ravel().astype(np.float32),
    )
    (logit_weights,) = fit_grouped_weights(choices, np.zeros(2), [(group, 3)], ridge=1.0)
    np.testing.assert_allclose(logit_weights[:2], true, atol=0.15)
    assert (true.min(axis=0) < logit_weights[2]).all() and (
        logit_weights[2] < true.max(axis=0)
    ).all()


def test_drifting_weights_recover_known_ones():
    rng = np.random.default_rng(0)
    truth, features = np.array([1.5, -1.0, 0.0]), rng.normal(size=(4000, 8, 3)).astype(np.float32)
    chosen = (features @ truth + rng.gumbel(size=(4000, 8))).argmax(axis=1)
    rows = features[np.arange(4000)[:, None], (chosen[:, None] + np.arange(8)) % 8].reshape(-1, 3)
    choices = Choices(8 * np.arange(4001), rows, np.zeros(len(rows), np.float32))
    weights = fit_drifting_weights(choices, np.arange(4000) // 2000, 1.0, np.zeros((2, 3)))
    assert abs(weights - truth).max() < 0.12
