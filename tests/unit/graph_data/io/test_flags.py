import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import graphopt
from graphopt.graph_data.io.flags import Flags
from graphopt.graph_data.io.folders import write_graph
from graphopt.graph_data.io.objects import to_kind
from graphopt.graph_data.io.reading import read_graph, read_with_notices

MAIL = "source,target,size,sent\na,b,2,2024-01-03\nb,a,1,2024-01-02\na,b,4,2024-01-05\n"
MAIL += "b,c,1,2024-01-01\n"
ALL = {"directed": True, "weight": "size", "time": "sent"}
ROWS = [["b", "c", 1, "2024-01-01"], ["b", "a", 1, "2024-01-02"], ["a", "b", 2, "2024-01-03"]]
ROWS += [["a", "b", 4, "2024-01-05"]]


@pytest.fixture
def read(tmp_path):
    def read(text, nodes=None, **flags):
        (tmp_path / "edges.csv").write_text(text)
        (tmp_path / "people.csv").write_text(nodes or "")
        table = nodes and tmp_path / "people.csv"
        return read_graph(tmp_path / "edges.csv", Flags(**flags, node_table=table))

    return read


def test_a_log_keeps_every_row_and_a_count_keeps_each_pairs_first_time(read):
    assert read(MAIL, **ALL).frame().to_numpy().tolist() == ROWS
    either_way = read(MAIL, weight="count", time="sent").frame().to_numpy().tolist()
    assert either_way == [["b", "c", 1, "2024-01-01"], ["b", "a", 3, "2024-01-02"]]


@pytest.mark.parametrize(
    "text",
    [
        "Mail in January\n\nSENT;From;To;Size\n3.1.2024;a;b;2,0\n2.1.2024;b;a;1\n\n5.1.2024;a;b;4\n"
        "1.1.2024;b;c;1\n",
        "sent,who,whom,size\n20240103,a,b,2\n20240102,b,a,1\n20240105,a,b,4\n20240101,b,c,1\n",
        MAIL.replace("2024-01-0", "Jan ").replace("\n", " 2024\n").replace("sent 2024", "sent"),
    ],
)
def test_files_as_people_save_them(read, text):
    assert read(text, **ALL).frame().to_numpy().tolist() == ROWS


def test_columns_by_number(tmp_path):
    (tmp_path / "edges.csv").write_text("x a b 2 3\ny b a 1 2\nz b c 5 1\n")
    graph = graphopt.read(tmp_path / "edges.csv", [3, 2], directed=True, weight=4, time=5)
    assert graph.frame().to_numpy().tolist() == [
        ["c", "b", 5, 1],
        ["a", "b", 1, 2],
        ["b", "a", 2, 3],
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MAIL.replace(",4,", ",4 kB,"), "line 4: the weight '4 kB'"),
        (MAIL.replace(",4,", ",,"), "line 4: the weight is missing"),
        (MAIL.replace("01-05", "13-45"), "line 4: the time '2024-13-45'"),
        (MAIL.replace("2024-01-0", "1/").replace("\n", "/2024\n").replace("t/2024", "t"), "day or"),
        (MAIL.replace("size", "bytes"), "no column 'size' for --weight"),
    ],
)
def test_bad_weights_and_times_are_named(read, text, message):
    with pytest.raises(graphopt.InputError, match=message):
        read(text, **ALL)


def test_one_id_on_both_sides_is_two_nodes(read):
    graph = read("user,item\n7,7\n7,8\n8,7\n", "user,age\n8,30\n9,41\n", bipartite=True)
    assert (graph.ids.tolist(), graph.first_side, graph.m) == (["7", "8", "9", "7", "8"], 3, 3)
    assert graph.attributes["age"].tolist() == ["", "30", "41", "", ""]
    with pytest.raises(graphopt.InputError, match="line 2: node '7' may be on either side"):
        read("user,item\n7,7\n7,8\n8,7\n", "node,age\n7,30\n", bipartite=True)


@pytest.mark.parametrize(
    ("text", "flag"),
    [(MAIL, "--directed"), (MAIL, "--time COLUMN"), ("user,item\n1,2\n2,3\n", "--bipartite")],
)
def test_a_notice_names_the_flag(text, flag, tmp_path):
    (tmp_path / "edges.csv").write_text(text)
    with pytest.warns(graphopt.GraphOptWarning) as caught:
        read_with_notices(tmp_path / "edges.csv", flags=Flags())
    assert any(flag in str(warning.message) for warning in caught)


@pytest.mark.parametrize("kind", ["csv", "xlsx", "parquet", "graphml", "gml", "gexf", "mtx", "npz"])
@pytest.mark.parametrize("bipartite", [False, True])
def test_what_is_written_is_read_again(read, kind, bipartite, tmp_path):
    graph = read(
        MAIL, **ALL | {"time": None if kind in ("mtx", "npz") else "sent"}, bipartite=bipartite
    )
    write_graph(graph, tmp_path / f"out.{kind}")
    again = read_graph(tmp_path / f"out.{kind}", Flags.of_samples(graph))
    assert sorted(again.frame().to_numpy().tolist()) == sorted(graph.frame().to_numpy().tolist())


@pytest.mark.parametrize("kind", ["networkx", "pyg", "scipy", "frame"])
@pytest.mark.parametrize("directed", [False, True])
def test_objects_keep_directions_and_weights(kind, directed):
    matrix = sp.csr_array(np.array([[0, 2, 0], [2 + directed, 0, 5], [0, 5 * (not directed), 0]]))
    graph = read_graph(matrix, Flags(directed, weight="weight"))
    again = read_graph(to_kind(graph, kind), Flags.of_samples(graph))
    assert (to_kind(again, "scipy") != matrix).nnz == 0


def test_a_graphs_own_attributes_are_kept_when_asked_for():
    club = nx.karate_club_graph()
    assert read_graph(club).attributes is None
    assert read_graph(club, Flags(node_table=club)).attributes["club"][33] == "Officer"
    ages = pd.DataFrame({"age": range(35)}, index=[*range(34, -1, -1)])
    graph = read_graph(club, Flags(node_table=ages))
    assert (graph.n, graph.attributes["age"][33]) == (35, 1)
