"""Baselines for every run: the paper's GCN on graphs that are not learned."""

import numpy as np
import torch

from graphopt.common.devices import choose_device
from graphopt.lds.candidates import Candidates
from graphopt.lds.edges import EdgeDistribution
from graphopt.lds.gcn import GCN
from graphopt.lds.geometry import Points
from graphopt.lds.inner import InnerProblem
from graphopt.lds.noise import RandomStream
from graphopt.lds.pairs import Pairs
from graphopt.lds.problem import Problem
from graphopt.lds.settings import PRESETS, LDSSettings

PLAIN_GCN = LDSSettings(**PRESETS["paper"])


def knn_edges(problem: Problem, settings: LDSSettings) -> np.ndarray:
    """Return the edges of the k-nearest-neighbour graph under the run's metric."""
    return Pairs.among(
        problem.geometry(settings).neighbours[:, : settings.k], problem.edges[:0]
    ).ends


def fixed_gcn(
    problem: Problem, edges: np.ndarray, rows: np.ndarray, seed: int, device_name: str = "auto"
) -> np.ndarray:
    """Train the paper's GCN on fixed `edges` and the labels of `rows`, and classify all rows."""
    device = choose_device(device_name)
    ones = torch.ones(len(edges), device=device)
    graph = EdgeDistribution(Candidates(edges, problem.n, device), ones, ones.new_ones(()))
    gcn = GCN(Points.fit(problem.features, problem.columns, PLAIN_GCN).parts, PLAIN_GCN, device)
    noise = RandomStream(device, seed)
    weights = InnerProblem(gcn, graph, problem.labels, rows, noise).solve()
    return gcn.probabilities([weights], graph.samples(1, noise)).argmax(1).cpu().numpy()


def fixed_graphs(problem: Problem, settings: LDSSettings) -> dict[str, np.ndarray]:
    """Return the edges of each baseline, by its name in the report."""
    graphs = {"kNN-GCN": knn_edges(problem, settings)}
    if len(problem.given_edges(settings)):
        graphs["GCN on the given graph"] = problem.edges
    return graphs
