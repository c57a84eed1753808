"""What LDS is compared with in every run, on exactly its labels."""

import numpy as np
import torch

from graphopt.graph_data.graph import Features
from graphopt.lds.candidates import Candidates
from graphopt.lds.devices import choose_device
from graphopt.lds.edges import EdgeDistribution
from graphopt.lds.gcn import GCN
from graphopt.lds.inner import InnerProblem
from graphopt.lds.logistic import logistic_classes
from graphopt.lds.noise import Noise
from graphopt.lds.pairs import Pairs
from graphopt.lds.problem import Problem
from graphopt.lds.scaling import Scaler
from graphopt.lds.settings import PRESETS, LDSSettings

PENALTY_INVERSES = (1.0, 10.0, 100.0)
PLAIN_GCN = LDSSettings(**PRESETS["paper"])


def logistic_regression(problem: Problem, settings: LDSSettings) -> np.ndarray:
    """Classes from the training and outer rows, with the penalty chosen on the early-stop rows."""
    points, labels = problem.geometry(settings).points, problem.labels
    inputs = points.scaler.for_comparing(points.inputs)
    known, targets = inputs[labels.fitting], labels.targets[labels.fitting]
    guesses = [logistic_classes(known, targets, inputs, inverse) for inverse in PENALTY_INVERSES]
    return max(guesses, key=lambda classes: np.sum((classes == labels.targets)[labels.stop]))


def knn_edges(problem: Problem, settings: LDSSettings) -> np.ndarray:
    """The kNN graph, by the run's own metric."""
    return Pairs.among(
        problem.geometry(settings).neighbours[:, : settings.k], problem.edges[:0]
    ).ends


def fixed_gcn(
    problem: Problem, edges: np.ndarray, rows: np.ndarray, seed: int, device_name: str = "auto"
) -> np.ndarray:
    """Classes from the paper's GCN on fixed edges, trained on `rows`."""
    device = choose_device(device_name)
    ones = torch.ones(len(edges), device=device)
    graph = EdgeDistribution(Candidates(edges, problem.n, device), ones, ones.new_ones(()))
    gcn = GCN(plain_inputs(problem), PLAIN_GCN, device)
    noise = Noise(device, seed)
    weights = InnerProblem(gcn, graph, problem.labels, rows, noise).solve()
    return gcn.probabilities([weights], graph.samples(1, noise)).argmax(1).cpu().numpy()


def plain_inputs(problem: Problem) -> Features:
    return Scaler.fit(problem.features, "plain")(problem.features)


def baseline_classes(problem: Problem, settings: LDSSettings, seed: int) -> dict[str, np.ndarray]:
    """Each baseline's class for every row."""
    graphs = {"kNN-GCN": knn_edges(problem, settings)}
    if len(problem.given_edges(settings)):
        graphs["GCN on the given graph"] = problem.edges
    classes = {"logistic regression": logistic_regression(problem, settings)}
    for name, edges in graphs.items():
        classes[name] = fixed_gcn(problem, edges, problem.labels.fitting, seed, settings.device)
    return classes
