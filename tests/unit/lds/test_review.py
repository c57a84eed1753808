import numpy as np

from graphopt.lds.review import Review, next_rows


def test_only_clear_disagreements_are_doubted():
    probabilities = np.array([[0.9, 0.1], [0.4, 0.6], [0.2, 0.8], [0.01, 0.99], [0.01, 0.99]])
    targets = np.array([0, 0, 0, 0, -1])
    review = Review.of(probabilities, targets, np.eye(5), targets < 0)
    assert review.doubted.tolist() == [3, 2] and review.next_rows.tolist() == [4]


def test_suggested_rows_are_uncertain_and_from_every_region():
    rng = np.random.default_rng(0)
    region, unsure = np.arange(1000) % 4, np.arange(1000) < 100
    points = 20 * np.eye(4)[region] + rng.normal(size=(1000, 4))
    first = np.where(unsure, 0.5 + 0.05 * region, 0.99)
    chosen = next_rows(np.c_[first, 1 - first], points, np.arange(1000) > 0)
    assert len(set(chosen)) == 100 and 0 not in chosen
    assert unsure[chosen[:20]].all() and set(region[chosen[:20]]) == {0, 1, 2, 3}
