"""The poster's other baselines, on the labels of `paper`: python -m benchmarks.lds_baselines"""

import warnings

import numpy as np
import torch
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import normalize
from sklearn.semi_supervised import LabelPropagation
from sklearn.svm import SVC

from benchmarks.cells import Cell, run_cells
from benchmarks.lds_accuracy import SEEDS, summary
from benchmarks.lds_data import NAMES, load, test_accuracy
from graphopt.graph_data.graph import Features
from graphopt.lds.baselines import PLAIN_GCN, plain_inputs
from graphopt.lds.gcn import GCN, Propagation
from graphopt.lds.inner import InnerProblem
from graphopt.lds.noise import Noise
from graphopt.lds.problem import Problem
from graphopt.lds.scaling import Scaler

# Label propagation and RBF-GCN hold n x n matrices, and so run on the smaller sets only.
MOST_DENSE_ROWS = 5000
# The RBF graph's width: at this quantile of the distances, a link has weight 1/n.
RBF_QUANTILE = 0.1
CPU = torch.device("cpu")


def rbf_gcn(problem: Problem, inputs: Features, seed: int) -> np.ndarray:
    """A GCN on the complete graph, weighted by a Gaussian kernel."""
    distances = euclidean_distances(inputs, squared=True)
    kernel = np.exp(-np.log(problem.n) * distances / np.quantile(distances[:200], RBF_QUANTILE))
    np.fill_diagonal(kernel, 0)
    graph = Propagation(torch.tensor(kernel, dtype=torch.float32), problem.n, torch.ones(()))
    gcn, labels = GCN(plain_inputs(problem), PLAIN_GCN, CPU), problem.labels
    inner = InnerProblem(gcn, None, labels, labels.fitting, Noise(CPU, seed))
    while not inner.finished():
        inner.step(graph)
    return gcn.probabilities([inner.weights], [graph]).argmax(1).numpy()


def measure(name: str, seed: int) -> Cell:
    warnings.simplefilter("ignore")
    dataset, problem = load(name, seed)
    labels, scaler = problem.labels, Scaler.fit(problem.features, "tfidf")
    inputs = scaler.for_comparing(scaler(problem.features))
    known = inputs[labels.fitting], labels.targets[labels.fitting]
    network = MLPClassifier(
        (32,), alpha=0.1, learning_rate_init=0.01, max_iter=60, random_state=seed
    )
    tried = {
        "RBF SVM": [SVC(C=c, class_weight="balanced").fit(*known).predict(inputs) for c in (1, 10)],
        "FFNN": [network.fit(*known).predict(inputs)],
    }
    if problem.n <= MOST_DENSE_ROWS:
        partial = np.where(np.isin(np.arange(problem.n), labels.fitting), labels.targets, -1)
        spreaders = (LabelPropagation("knn", n_neighbors=k, max_iter=200) for k in (7, 20))
        tried["LP"] = [model.fit(normalize(inputs), partial).transduction_ for model in spreaders]
        tried["RBF-GCN"] = [rbf_gcn(problem, inputs, seed)]

    def best(guesses: list[np.ndarray]) -> np.ndarray:
        return max(guesses, key=lambda classes: np.sum((classes == labels.targets)[labels.stop]))

    return {
        method: test_accuracy(dataset, problem, best(guesses)) for method, guesses in tried.items()
    }


if __name__ == "__main__":
    cells = [{"name": name, "seed": seed} for seed in SEEDS for name in NAMES]
    print(summary(run_cells("lds_baselines", measure, cells), "name").to_string())
