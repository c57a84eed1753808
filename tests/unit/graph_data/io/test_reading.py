import gzip

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from graphopt.common.errors import InputError
from graphopt.graph_data.io.folders import write_nodes
from graphopt.graph_data.io.objects import kind_of, to_kind
from graphopt.graph_data.io.reading import read_graph

EDGES = {("ann", "bob"), ("bob", "cy"), ("ann", "cy"), ("cy", "dee")}
ROWS = "ann{0}bob\nbob{0}cy\nann{0}cy\ncy{0}dee\n"


def named_edges(graph):
    return {tuple(sorted(pair)) for pair in graph.ids[graph.edges].tolist()}


def read(tmp_path, text, name="edges.csv"):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_graph(tmp_path / name)


@pytest.mark.parametrize(
    "text",
    [
        "source\ttarget\n" + ROWS.format("\t"),
        ROWS.format(","),
        ROWS.format(" "),
        ROWS.format("   "),
        "Source;TARGET\r\n" + ROWS.format(";").replace("\n", "\r\n"),
        "\ufeffsource,target\n" + ROWS.format(", "),
        "Friends, as of May, 2024\n\nsource,target\n" + ROWS.format(","),
        "Friends;\n;\nsource;target\n;\n" + ROWS.format(";") + ";\n\n",
        "# Directed graph: friends\n# FromNodeId\tToNodeId\n" + ROWS.format("\t"),
        ",,source,target\n" + "".join(f",,{row}\n" for row in ROWS.format(",").split()),
        ",ann,bob\n,bob,cy\n,ann,cy\n,cy,dee\n",
        "from,to\n" + ROWS.format(","),
        "id,Target,Source\n1,bob,ann\n2,cy,bob\n3,cy,ann\n4,dee,cy\n",
    ],
)
def test_files_as_people_save_them_give_the_same_graph(tmp_path, text):
    assert named_edges(read(tmp_path, text)) == EDGES


def test_a_gzipped_file_is_read(tmp_path):
    assert (
        named_edges(read(tmp_path, gzip.compress(ROWS.format(",").encode()), "e.csv.gz")) == EDGES
    )


def test_names_above_numbers_are_a_header(tmp_path):
    assert named_edges(read(tmp_path, "paper,cites\n1,2\n2,3\n")) == {("1", "2"), ("2", "3")}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows"),
        ("source,target\n", "no rows"),
        ("a\nb\n", "line 1: only one column"),
        ("source,target\na,b\n\nc,\n", "line 4: the target is missing"),
        ("source,target\na,b\nParis, TX,c\n", "line 3: 3 cells"),
        ('source,target\na,"b\nc,d\ne,f\n', "line 2: .*quote"),
        ("boss,clerk\n" + ROWS.format(","), "line 1: .*header or an edge"),
        ("Friends\n" + ROWS.format(","), "line 1: .*title"),
        ("source,target\nZoë,b\n".encode("latin-1"), "not UTF-8"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, text, message):
    with pytest.raises(InputError, match=f"edges.csv.*{message}"):
        read(tmp_path, text)


def test_what_is_dropped_is_counted(tmp_path):
    graph = read(tmp_path, "source,target,size\na,b,1\na,b,2\nb,a,1\nc,c,1\n")
    assert (graph.n, graph.m) == (3, 1)
    assert graph.dropped == {
        "self-loops": 1,
        "repeated edges": 1,
        "edges also listed in the other direction": 1,
        "other columns, such as weights": 1,
    }


def test_a_folder_keeps_isolated_nodes_labels_and_features(tmp_path):
    (tmp_path / "nodes.tsv").write_text("Node\tLabel\tSplit\nz\t\t\nb\tx\tTrain\na\ty\tvalid\n")
    (tmp_path / "edges.tsv").write_text("source\ttarget\na\tb\n")
    sp.save_npz(tmp_path / "features.npz", sp.csr_array(np.diag([1.0, 2, 3])))
    write_nodes(read_graph(tmp_path), tmp_path)
    graph = read_graph(tmp_path)
    assert (graph.ids.tolist(), graph.edges.tolist()) == (["z", "b", "a"], [[1, 2]])
    assert (graph.labels.tolist(), graph.split.tolist()) == (["", "x", "y"], ["", "train", "val"])
    assert graph.features.diagonal().tolist() == [1, 2, 3]

    (tmp_path / "edges.tsv").write_text("source\ttarget\na\tb\nb\tq\n")
    with pytest.raises(InputError, match="line 3: 'q' is not in the node table"):
        read_graph(tmp_path)
    sp.save_npz(tmp_path / "features.npz", sp.csr_array(np.eye(2)))
    with pytest.raises(InputError, match="a row for each of 3 nodes"):
        read_graph(tmp_path)


@pytest.mark.parametrize("kind", ["networkx", "pyg", "scipy", "frame"])
def test_objects_come_back_as_they_went_in(kind):
    graph = read_graph(nx.path_graph(5))
    converted = to_kind(graph, kind)
    assert kind_of(converted) == kind
    assert named_edges(read_graph(converted)) == named_edges(graph)
    assert read_graph(converted).dropped == {}


def test_a_frame_with_a_missing_end_is_refused():
    with pytest.raises(InputError, match="Row 1"):
        read_graph(pd.DataFrame({"source": ["a", None], "target": ["b", "c"]}))
