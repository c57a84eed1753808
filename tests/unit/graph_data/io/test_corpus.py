import networkx as nx
import pytest

import graphopt
from graphopt.graph_data.io.corpus import read_corpus


def test_a_folder_gives_its_files_and_folders_but_not_its_notes_or_results(tmp_path):
    nx.write_gml(nx.wheel_graph(20), tmp_path / "Wheel.GML")
    (tmp_path / "club").mkdir()
    nx.write_edgelist(nx.karate_club_graph(), tmp_path / "club" / "edges.txt", data=False)
    for name in ("README", ".DS_Store", "notes.md"):
        (tmp_path / name).write_text("Not a graph")
    graphopt.fit(nx.wheel_graph(20), tmp_path / "run", preset="quick", encoder_updates=0)
    sizes = {name: graph.m for name, graph in read_corpus(tmp_path).graphs.items()}
    assert sizes == {"Wheel": 38, "club": 78}


def test_a_collection_gives_each_of_its_graphs(tmp_path):
    edges = nx.disjoint_union(nx.wheel_graph(12), nx.wheel_graph(15)).edges
    (tmp_path / "X_A.txt").write_text("".join(f"{u + 1}, {v + 1}\n" for u, v in edges))
    (tmp_path / "X_graph_indicator.txt").write_text("1\n" * 12 + "2\n" * 15)
    assert [graph.n for graph in read_corpus(tmp_path).graphs.values()] == [12, 15]


def test_a_bad_file_is_named_with_its_line(tmp_path):
    (tmp_path / "bad.csv").write_text("source,target\na,b\nc,\n")
    with pytest.raises(graphopt.InputError, match=r"bad\.csv.*3"):
        read_corpus(tmp_path)
