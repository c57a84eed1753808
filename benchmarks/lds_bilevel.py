"""What the hypergradient adds to its start, frozen: python -m benchmarks.lds_bilevel

Each citation set is run with no graph, or with its graph and as many random edges.
"""

from dataclasses import replace
from unittest import mock

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.cells import Cell, run_cells
from benchmarks.lds_accuracy import SEEDS, summary
from benchmarks.lds_data import fit, load, scores
from graphopt.graph_data.graph import pair_keys
from graphopt.lds import metric

# For the second control: a start that weighs plausibility about as learning comes to.
BY_HAND = {"given": replace(metric.STARTS["given"], given=0.0)}
WEIGHT_BY_HAND = 2.5


def measure(name: str, noisy: bool, seed: int) -> Cell:
    dataset, problem = load(name, seed, kept=float(noisy), false=float(noisy))
    model = fit(dataset, problem, "default", seed)
    frozen = (
        model if model.report_["kept_start"] else fit(dataset, problem, "default", seed, episodes=0)
    )
    result = scores(model) | {"frozen": scores(frozen)["LDS"], "seconds": model.report_["seconds"]}
    if noisy:
        with (
            mock.patch.dict(metric.STARTS, BY_HAND),
            mock.patch.object(metric, "PLAUSIBILITY_WEIGHT", WEIGHT_BY_HAND),
        ):
            result["by hand"] = scores(fit(dataset, problem, "default", seed, episodes=0))["LDS"]
        fitted, real = model.run_.outcome.fitted, load(name, seed, 1)[1].edges
        true = np.isin(pair_keys(fitted.pairs[fitted.given], problem.n), pair_keys(real, problem.n))
        result["AUC, %"] = 100 * roc_auc_score(true, fitted.probabilities[fitted.given])
    return result


if __name__ == "__main__":
    cases = [(name, noisy) for name in ("cora", "citeseer") for noisy in (True, False)]
    cells = [
        {"name": name, "noisy": noisy, "seed": seed}
        for seed in SEEDS
        for name, noisy in [("pubmed", False), *cases]
    ]
    print(summary(run_cells("lds_bilevel", measure, cells), "noisy", "name").to_string())
