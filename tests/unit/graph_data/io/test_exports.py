"""Files in the shapes that other tools export. `inputs/expected.tsv` has the right results."""

import json
import re
from pathlib import Path

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphopt
from graphopt import InputError
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.io.folders import write_graph
from graphopt.graph_data.io.formats import FORMATS
from graphopt.graph_data.io.reading import read_graph, read_input

INPUTS = Path(__file__).parent / "inputs"
EXPECTED = pd.read_csv(INPUTS / "expected.tsv", sep="\t", index_col="file")
CLUB = nx.relabel_nodes(nx.Graph(nx.karate_club_graph().edges), "m{}".format)
NUMBERED = nx.relabel_nodes(nx.Graph(nx.karate_club_graph().edges), lambda i: str(i + 1))


def named_edges(graph):
    pairs = graph.edges if isinstance(graph, nx.Graph) else graph.ids[graph.edges].tolist()
    return set(map(frozenset, pairs))


def lines(graph, form):
    return "".join(form.format(*edge, i=i) + "\n" for i, edge in enumerate(graph.edges, 1))


def following_the_advice(path):
    try:
        return read_input(path).graph
    except InputError as error:
        columns = re.search(r"--columns ([\d,]*\d)", str(error))[1]
    return read_input(graphopt.read(path, columns.split(","))).graph


@pytest.mark.parametrize("name", EXPECTED.index)
def test_an_export_is_read_correctly_and_can_be_written_back(name, tmp_path):
    nodes, edges, may_refuse, _ = EXPECTED.loc[name]
    path = INPUTS / name
    graph = following_the_advice(path) if may_refuse == "yes" else read_input(path).graph
    if not isinstance(graph, Graph):
        assert (len(graph.entities), len(graph.known)) == (nodes, edges)
        return
    assert (graph.n, graph.m) == (nodes, edges)
    for kind in FORMATS:
        write_graph(graph, tmp_path / f"graph.{kind}")
        assert named_edges(read_graph(tmp_path / f"graph.{kind}")) == named_edges(graph), kind


def frame(graph):
    return pd.DataFrame(list(graph.edges))


def adjacency(graph):
    return nx.to_pandas_adjacency(graph, dtype=int)


def node_link(**keys):
    return json.dumps(nx.node_link_data(CLUB, **keys))


SAME_GRAPH = {
    "index above numbers.csv": (NUMBERED, frame(NUMBERED).to_csv()),
    "title above an index.csv": (CLUB, "The club\n\n" + frame(CLUB).to_csv()),
    "title above a square.csv": (CLUB, "The club\n\n" + adjacency(CLUB).to_csv()),
    "index saved twice.csv": (CLUB, "Unnamed: 0,a,b\n" + lines(CLUB, "{i},{},{}")),
    "index and weights.csv": (CLUB, frame(CLUB).assign(w=0.5).to_csv()),
    "unquoted write.table.txt": (CLUB, "from to\n" + lines(CLUB, "{i} {} {}")),
    "record names.tsv": (CLUB, "#Id\tA\tB\tScore\n" + lines(CLUB, "E{i}\t{}\t{}\t0.{i}")),
    "record numbers among ids.csv": (NUMBERED, lines(NUMBERED, "{i},{},{}")),
    "own header above weights.csv": (CLUB, "boss,clerk,hours\n" + lines(CLUB, "{},{},{i}")),
    "counts.txt": (NUMBERED, "34 78\n" + lines(NUMBERED, "{} {}")),
    "counts above weights.txt": (NUMBERED, "34 78\n" + lines(NUMBERED, "{} {} 0.5")),
    "matrix counts.txt": (NUMBERED, "34 34 78\n" + lines(NUMBERED, "{} {}")),
    "node count.txt": (NUMBERED, "34\n" + lines(NUMBERED, "{} {}")),
    "comment that is an id.txt": (NUMBERED, "# 34\n" + lines(NUMBERED, "{} {}")),
    "comment at the end.txt": (CLUB, lines(CLUB, "{} {}") + "# end\n"),
    "space then tab.tsv": (NUMBERED, "% sym\n" + lines(NUMBERED, "{} {}\t0.5")),
    "adjacency.csv": (CLUB, adjacency(CLUB).to_csv(index_label="name")),
    "adjacency of numbered nodes.csv": (NUMBERED, adjacency(NUMBERED).to_csv()),
    "adjacency with a header.csv": (CLUB, adjacency(CLUB).to_csv(index=False)),
    "adjacency with row names.csv": (CLUB, adjacency(CLUB).to_csv(header=False)),
    "adjacency from R.txt": (CLUB, adjacency(CLUB).to_csv(sep=" ", index_label=False)),
    "adjacency with blanks.csv": (CLUB, adjacency(CLUB).replace(0, "").to_csv(sep=";")),
    "adjacency in another order.csv": (CLUB, adjacency(CLUB).iloc[::-1].to_csv()),
    "links.json": (CLUB, node_link(edges="links")),
    "vis.json": (CLUB, node_link(edges="edges", source="from", target="to")),
    "cytoscape.json": (CLUB, json.dumps(nx.cytoscape_data(CLUB))),
    "networkx.net": (CLUB, "\n".join(nx.generate_pajek(CLUB))),
    "a table.net": (CLUB, lines(CLUB, "{} {}")),
}


@pytest.mark.parametrize("name", SAME_GRAPH)
def test_other_files_of_each_kind(name, tmp_path):
    graph, text = SAME_GRAPH[name]
    (tmp_path / name).write_text(text)
    assert named_edges(following_the_advice(tmp_path / name)) == named_edges(graph)


def test_graph6_and_igraphs_files(tmp_path):
    club = nx.karate_club_graph()
    nx.write_graph6(club, tmp_path / "club.g6")
    igraph.Graph(list(club.edges) * 2).write_gml(str(tmp_path / "club.gml"))
    igraph.Graph(list(club.edges)).write_pajek(str(tmp_path / "club.net"))
    for path in tmp_path.iterdir():
        assert np.array_equal(read_graph(path).edges, read_graph(club).edges), path


def test_ntriples_keep_their_order_and_leave_literals_out(tmp_path):
    path = tmp_path / "facts.nt"
    path.write_text('# Made up\n<u:é> <u:knows> _:b .\n_:b <u:age> "3 ." .\n_:b <u:is> <u:é> .\n')
    graph = read_input(path).graph
    facts = graph.frame(graph.known).to_numpy().tolist()
    assert facts == [["u:é", "u:knows", "_:b"], ["_:b", "u:is", "u:é"]]
    assert graph.dropped == {"triples whose object is a literal": 1}


def test_a_data_frame_may_have_an_index_column_or_be_an_adjacency_table():
    for data in (frame(CLUB).reset_index(names="Unnamed: 0"), adjacency(CLUB)):
        assert named_edges(read_graph(data)) == named_edges(CLUB)


def test_a_weighted_tree_is_not_taken_for_numbered_rows(tmp_path):
    (tmp_path / "tree.txt").write_text("".join(f"{i} {i // 2} 0.{i}\n" for i in range(2, 60)))
    assert frozenset(["59", "29"]) in named_edges(read_graph(tmp_path / "tree.txt"))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("ring.txt", "12 11\n" + lines(nx.path_graph(range(1, 13)), "{} {}"), "may count"),
        ("sides.csv", adjacency(CLUB).iloc[:, :9].to_csv(), "not square"),
        ("totals.csv", adjacency(CLUB).assign(total=7).to_csv(), "not square"),
        ("none.g6", "\n", "holds no graph"),
        ("bad.nt", "<u:a> <u:b> <u:c> .\n<u:a> knows\n", "line 2"),
        ("bad.net", "*Vertices 2\n*Edges\n1 9\n", "not valid pajek"),
        ("huge.net", "*Vertices 2000000000\n*Edges\n1 2\n", "The limits"),
        ("stray.json", '{"nodes": ["a"], "links": [{"source": "a", "target": "z"}]}', "'z'"),
        ("other.json", '{"name": "a package"}', "no list of links"),
    ],
)
def test_an_ambiguous_or_broken_file_is_refused_with_the_cause(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_input(tmp_path / name)


AWKWARD = st.lists(
    st.sampled_from([*"\n\r\t\x00\x0b\x1f\x85 ,;|\"'#%=-@`&<\\é7", "_x000B_", "&#11;"])
)


@given(st.sets(AWKWARD.map("".join).map(lambda id: id.strip(" \t") or "#"), min_size=2, max_size=6))
def test_any_ids_read_back_in_every_format(tmp_path_factory, ids):
    graph, folder = read_graph(nx.path_graph(sorted(ids))), tmp_path_factory.mktemp("ids")
    for kind in FORMATS:
        write_graph(graph, folder / f"graph.{kind}")
        assert named_edges(read_graph(folder / f"graph.{kind}")) == named_edges(graph), kind
