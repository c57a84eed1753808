import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from graphopt.graph_data.graph import NO_EDGES, Graph
from graphopt.lds.candidates import Candidates
from graphopt.lds.edges import FreeEdges, Hypergradient
from graphopt.lds.geometry import Geometry, Points
from graphopt.lds.noise import RandomStream

CPU = torch.device("cpu")


@given(st.integers(2, 12), st.integers(0, 40), st.integers(0, 99))
def test_adjacency_is_that_of_the_chosen_pairs(n, count, seed):
    rng = np.random.default_rng(seed)
    pairs = Graph.numbered(n, rng.integers(n, size=(count, 2))).edges
    chosen = rng.random(len(pairs)) < 0.5
    matrix = Candidates(pairs, n, CPU).adjacency(torch.tensor(chosen)) @ torch.eye(n)
    assert np.array_equal(matrix, Graph.numbered(n, pairs[chosen]).adjacency().toarray())


def path_edges(*probabilities):
    points = Points([np.zeros((4, 1))], [], "cosine")
    edges = FreeEdges(Geometry(points, np.array([[1], [2], [3], [2]])), NO_EDGES, 1, CPU)
    edges.restore({"probabilities": torch.tensor(probabilities)})
    return edges


def test_edges_are_drawn_with_their_probabilities():
    samples = path_edges(0.0, 0.3, 1.0).samples(1000, RandomStream(CPU, 0))
    mean = sum(graph.adjacency @ torch.eye(4) for graph in samples) / 1000
    assert mean[0, 1] == 0 and mean[2, 3] == 1
    assert abs(mean[1, 2] - 0.3) < 0.05


def test_a_step_is_projected_onto_the_unit_interval():
    edges = path_edges(0.5, 0.5, 0.5)
    edges.step(
        [Hypergradient(torch.tensor([1.0, -1.0, 0.125]), torch.tensor(1.0), None, 0)], rate=2
    )
    assert edges.probabilities.tolist() == [0, 1, 0.25]
    assert edges.self_loop == 1
