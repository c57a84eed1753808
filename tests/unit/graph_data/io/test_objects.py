"""Matrices and PyG objects."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp
import torch
from torch_geometric.data import Batch, Data, HeteroData, TemporalData

from graphopt import GraphOptWarning, InputError
from graphopt.graph_data.io.flags import PLAIN, Flags
from graphopt.graph_data.io.objects import to_kind
from graphopt.graph_data.io.reading import read_graph, read_input

PATH = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])


def rows(graph):
    return graph.frame().to_numpy().tolist()


@pytest.mark.parametrize("is_directed", [False, True])
@pytest.mark.parametrize("heaviest", [1, 4])
def test_a_matrix_is_directed_or_weighted_according_to_its_values(is_directed, heaviest, tmp_path):
    matrix = np.roll(np.eye(8), 1, axis=1) * ([heaviest] + [1] * 7)
    matrix = matrix if is_directed else matrix + matrix.T
    frame, sparse = pd.DataFrame(matrix, [*"abcdefgh"], [*"abcdefgh"]), sp.csr_array(matrix)
    frame.to_csv(tmp_path / "m.csv")
    scipy.io.mmwrite(tmp_path / "m.mtx", sparse, symmetry="general")
    sp.save_npz(tmp_path / "m.npz", sparse)
    for data in (sparse, frame, *tmp_path.iterdir(), to_kind(read_graph(sparse), "pyg")):
        graph = read_graph(data)
        assert (graph.is_directed, graph.is_weighted) == (is_directed, heaviest > 1)
        assert np.array_equal(to_kind(graph, "scipy").toarray(), matrix)
        assert read_graph(data, PLAIN).rows is None


def test_rounding_and_the_diagonal_do_not_make_a_matrix_directed_or_weighted():
    assert not read_graph(sp.csr_array([[0, 0.3], [0.1 + 0.2, 0]])).is_directed
    assert read_graph(sp.csr_array([[2, 1], [1, 0]])).rows is None


def test_a_triangular_matrix_is_directed_with_a_notice():
    upper = sp.csr_array([[0, 2], [0, 0]])
    with pytest.warns(GraphOptWarning, match="--undirected"):
        assert read_graph(upper).is_directed
    assert rows(read_graph(upper.T, Flags(directed=False))) == [[0, 1, 2]]


@pytest.mark.parametrize(
    ("name", "shape"), [("edge_weight", -1), ("weight", -1), ("edge_attr", (-1, 1))]
)
def test_one_number_for_each_edge_is_its_weight(name, shape):
    weights = torch.tensor([0.1, 0.1, 2, 2], requires_grad=True).reshape(shape)
    graph = read_graph(Data(edge_index=PATH, num_nodes=3, **{name: weights}))
    assert (rows(graph), graph.dropped) == ([[0, 1, 0.1], [1, 2, 2]], {})


def test_a_networkx_weight_may_be_a_tensor_of_one_number():
    assert rows(read_graph(nx.Graph([(0, 1, {"weight": torch.tensor(2.0)})]))) == [[0, 1, 2]]
    assert not read_graph(nx.Graph([(0, 1, {"weight": np.ones(2)})])).is_weighted


def test_wider_edge_attributes_are_announced():
    graph = read_graph(Data(edge_index=PATH, num_nodes=3, edge_attr=torch.ones(4, 2)))
    assert (graph.rows, graph.dropped) == (None, {"edge attributes": 1})


@pytest.mark.parametrize("kind", [torch.bool, torch.uint8])
def test_the_first_of_several_splits_is_used(kind):
    data = Data(edge_index=PATH, num_nodes=3, test_mask=torch.tensor([0, 0, 1], dtype=kind))
    data.train_mask = torch.tensor([[1, 0], [0, 1], [1, 0]], dtype=kind)
    data.val_mask = torch.tensor([[0, 1], [1, 0], [0, 0]], dtype=kind)
    with pytest.warns(GraphOptWarning, match="2 splits.*first"):
        assert read_graph(data).split.tolist() == ["train", "val", "test"]


def test_a_batch_is_a_collection():
    graphs = [Data(edge_index=PATH, num_nodes=n) for n in (3, 4, 5)]
    members = read_input(Batch.from_data_list(graphs)).collection.members()
    assert [(graph.n, graph.m) for graph in members] == [(3, 2), (4, 2), (5, 2)]
    assert read_graph(Batch.from_data_list(graphs[:1])).n == 3


def test_temporal_data_is_a_timed_graph():
    source, target, times = torch.tensor([[0, 2, 0], [1, 1, 1], [30, 20, 10]])
    data = TemporalData(source, target, times, msg=torch.ones(3, 2))
    graph = read_graph(data)
    assert rows(graph) == [[0, 1, 10], [2, 1, 20], [0, 1, 30]]
    assert graph.dropped == {"edge attributes": 1}
    assert rows(read_graph(to_kind(graph, "pyg"), Flags.of_samples(graph))) == rows(graph)
    assert read_graph(data, PLAIN).rows is None


def test_objects_that_cannot_be_read_say_what_to_give():
    data = HeteroData()
    data["user", "buys", "item"].edge_index = PATH
    with pytest.raises(InputError, match="to_homogeneous"):
        read_graph(data)
    with pytest.raises(InputError, match="node numbers from 0 to 1"):
        read_graph(Data(edge_index=PATH, num_nodes=2))
