"""Logistic regression, the yardstick that uses no graph."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from graphopt.graph_data.graph import Features


def logistic_classes(
    known: Features, targets: np.ndarray, asked: Features, inverse_penalty: float = 10.0
) -> np.ndarray:
    """Fit on the `known` rows, and return the class of each row `asked`."""
    model = LogisticRegression(C=inverse_penalty, class_weight="balanced", max_iter=300)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return np.asarray(model.fit(known, targets).predict(asked))
