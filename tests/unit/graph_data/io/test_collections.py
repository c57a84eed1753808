import networkx as nx
import pytest

from graphopt import InputError
from graphopt.graph_data.io.reading import read_graph, read_input

GRAPHS = [nx.path_graph(3), nx.complete_graph(4), nx.star_graph(2)]


def test_each_form_of_collection_gives_the_same_graphs(tmp_path):
    (tmp_path / "all.g6").write_bytes(b"".join(nx.to_graph6_bytes(g) for g in GRAPHS))
    rows = [f"g{i},{u},{v}\n" for i, graph in enumerate(GRAPHS) for u, v in graph.edges]
    (tmp_path / "all.csv").write_text("Graph,source,target\n" + "".join(rows))
    union = nx.disjoint_union_all(GRAPHS).to_directed()
    (tmp_path / "X_A.txt").write_text("".join(f"{u + 1}, {v + 1}\n" for u, v in union.edges))
    (tmp_path / "X_graph_indicator.txt").write_text("1\n" * 3 + "2\n" * 4 + "3\n" * 3)
    expected = [read_graph(graph).edges.tolist() for graph in GRAPHS]
    for data in (GRAPHS, tmp_path / "all.g6", tmp_path / "all.csv", tmp_path):
        assert [g.edges.tolist() for g in read_input(data).collection.members()] == expected

    assert read_graph(tmp_path / "all.csv").n == 4
    with pytest.raises(InputError, match="holds many graphs"):
        read_graph(tmp_path / "all.g6")
    (tmp_path / "X_A.txt").write_text("1, 2\n3, 4\n")
    with pytest.raises(InputError, match="line 2: this edge does not join two nodes of the same"):
        read_input(tmp_path)
