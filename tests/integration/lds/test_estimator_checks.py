from sklearn.utils.estimator_checks import parametrize_with_checks

from graphopt import LDSClassifier

BY_DESIGN = {
    "check_classifiers_classes": "-1 marks an unlabelled row, as in sklearn.semi_supervised",
    "check_dtype_object": "bad input is an InputError, which is a ValueError and no TypeError",
}


QUICK = {"inner_steps": 10, "refits": 1, "samples": 1, "folds": 2, "trees": 4}


@parametrize_with_checks(
    [LDSClassifier(episodes=0, settings=QUICK)],
    expected_failed_checks=lambda _: BY_DESIGN,
)
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)
