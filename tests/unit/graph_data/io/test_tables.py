"""Edge, node and triple tables as people save them, from a path and from a data frame."""

import csv
import zipfile
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import graphopt
from graphopt import GraphOptWarning, InputError
from graphopt.graph_data.attributes import attributes_of, mixing
from graphopt.graph_data.io.flags import Flags
from graphopt.graph_data.io.folders import write_graph, write_nodes
from graphopt.graph_data.io.pairs import named_pairs
from graphopt.graph_data.io.reading import read_graph, read_input
from graphopt.graph_data.io.tables import read_table, write_table

TABLES = Path(__file__).parent / "tables"


def graph_of(data, **flags):
    return read_graph(TABLES / data if isinstance(data, str) else data, Flags(**flags))


def rows_of(graph):
    return sorted(graph.frame().astype(str).to_numpy().tolist())


@pytest.fixture
def saved(tmp_path):
    def saved(text, name="table.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return saved


@pytest.fixture(params=["path", "frame", "parquet", "xlsx"])
def given(request, saved):
    """A CSV text as each kind of input."""

    def given(text):
        path = saved(text)
        frame = pd.read_csv(path)
        if request.param in ("parquet", "xlsx"):
            path = path.with_suffix(f".{request.param}")
            (frame.to_parquet if request.param == "parquet" else frame.to_excel)(path)
        return frame if request.param == "frame" else path

    return given


@pytest.mark.parametrize(
    ("name", "flags", "size"),
    [
        ("nodexl.xlsx", {}, (12, 24)),
        ("strict.xlsx", {}, (12, 24)),
        ("ratings-colons.dat", {"bipartite": True}, (14, 24)),
        ("student_course.csv", {"bipartite": True}, (108, 358)),
        ("date-in-middle.csv", {"time": "date"}, (14, 24)),
        ("date-in-middle.csv", {"time": "date", "bipartite": True}, (14, 24)),
    ],
)
def test_exported_tables_give_the_expected_node_and_edge_counts(name, flags, size):
    graph = graph_of(name, **flags)
    assert (graph.n, graph.m) == size


@pytest.mark.parametrize(
    ("name", "flags", "message"),
    [
        ("student_course.csv", {}, "add --bipartite"),
        ("date-in-middle.csv", {}, "'13-03-2021'.*--time"),
        ("date-in-middle.csv", {"bipartite": True}, "'13-03-2021'.*--time"),
    ],
)
def test_columns_that_would_be_misread_are_refused(given, name, flags, message):
    with pytest.raises(InputError, match=message):
        graph_of(given((TABLES / name).read_text()), **flags)


def test_an_opendocument_sheet(tmp_path):
    cell = '<table:table-cell office:value-type="float" office:value="{}"/>'.format
    rows = "".join(f"<table:table-row>{cell(i)}{cell(i + 1)}</table:table-row>" for i in (1, 2))
    with zipfile.ZipFile(tmp_path / "edges.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr("content.xml", f'<table:table table:name="A">{rows}</table:table>')
    assert rows_of(graph_of(tmp_path)) == [["1", "2"], ["2", "3"]]


def test_numbers_in_two_columns_can_be_one_kind_of_node(saved):
    text = (TABLES / "student_course.csv").read_text()
    assert graph_of("student_course.csv", directed=False).n == 59
    for header in ("source,target", "caller,called", "u,v", "user1,user2"):
        assert graph_of(saved(text.replace("student,course", header))).n == 59


@pytest.mark.parametrize(
    ("header", "loops"), [("sender,receiver", 1), ("sender,recipient", 4), ("asker,helper", 1)]
)
def test_a_log_with_self_loops_has_one_kind_of_node(saved, header, loops):
    pairs = [(i, (i * step + 1) % 30) for step in (1, 7, 11, 13) for i in range(30)]
    pairs += [(i, i) for i in range(loops)]
    graph = graph_of(saved(f"{header}\n" + "".join(f"{u},{v}\n" for u, v in pairs)))
    assert (graph.n, graph.dropped["self-loops"]) == (30, loops)


def test_two_sides_of_one_size_are_refused(saved):
    pairs = np.random.default_rng(0).integers(30, size=(200, 2))
    with pytest.raises(InputError, match="add --bipartite"):
        graph_of(saved("student,course\n" + "".join(f"{u},{v}\n" for u, v in pairs)))


@pytest.mark.parametrize(
    "top", ["source,target,size\nid,id,kg\n", "boss,clerk,size\n(no.),(id),\n"]
)
def test_a_row_of_units_is_not_an_edge(given, top):
    with pytest.raises(InputError, match=r"(line 2|Row 0).*row of units"):
        graph_of(given(top + "".join(f"{i},{i + 1},{i}.5\n" for i in range(20))))


def test_read_does_not_take_an_unknown_header_for_a_triple():
    path = TABLES / "triples-own-header.csv"
    for columns in ((), (1, 2, 3)):
        with pytest.raises(InputError, match=r"line 1: .*may be a header"):
            graphopt.read(path, columns)
    assert len(read_input(graphopt.read(path, ["startUri", "type", "endUri"])).graph.known) == 24


@pytest.mark.parametrize("cell", ["-", "#DIV/0!", "NA", "$", "$52000", '"51,200"', "51 200.50"])
def test_a_column_of_numbers_survives_one_odd_cell(saved, cell):
    nodes = saved((TABLES / "salary_dash.csv").read_text().replace(",-", f",{cell}"))
    graph = graph_of("edges.csv", node_table=nodes)
    (salary,) = attributes_of(graph.attributes)
    assert mixing(salary, graph.edges) == pytest.approx(0.43, abs=0.04)
    assert np.isnan(salary.values).sum() == ("5" not in cell)


@pytest.mark.parametrize("cell", ["12%", "about 5", "inf"])
def test_an_unreadable_number_is_named(saved, cell):
    nodes = saved((TABLES / "salary_dash.csv").read_text().replace(",-", f",{cell}"))
    with pytest.raises(InputError, match=f"line 7: '{cell}' in the column 'salary'"):
        graph_of("edges.csv", node_table=nodes)


def test_decimal_commas_in_a_node_table():
    graph = graph_of("nodes_edges.csv", node_table=TABLES / "nodes_decimal-comma.csv")
    assert (graph.n, graph.attributes.iloc[0].tolist()) == (30, ["Sales", "36", "50402.11"])


def test_a_row_of_totals_is_named(given):
    nodes = given((TABLES / "nodes_total-row.csv").read_text())
    with pytest.raises(
        InputError, match=r"(line 32|Row 30).*'Total' seems to begin a row of totals"
    ):
        graph_of("nodes_edges.csv", node_table=nodes)


def test_a_node_may_be_called_total(saved):
    assert len(read_table(saved("node,size\na,1\nb,2\nc,3\nTotal,40\n"), ["node"]).cells) == 4


def test_edges_listed_both_ways_keep_their_weight(given):
    graph = graph_of(given((TABLES / "both-ways.csv").read_text()))
    assert graph.links.weight.tolist() == [1] * 24
    assert graph.dropped["edges also listed in the other direction"] == 24


def test_unequal_weights_of_the_two_directions_are_added(saved):
    with pytest.warns(GraphOptWarning, match="were added"):
        graph = graph_of(saved("source,target,weight\na,b,2\nb,a,3\n"))
    assert (rows_of(graph), graph.dropped) == ([["a", "b", "5"]], {"directions of rows": 1})


@pytest.mark.parametrize("header", ["source,WEIGHT,target", "boss,Weight,clerk"])
def test_a_column_named_weight_is_kept_unless_dropped(given, header):
    data = given(f"{header}\na,2.5,b\nb,3.5,c\n")
    assert rows_of(graph_of(data)) == [["a", "b", "2.5"], ["b", "c", "3.5"]]
    assert rows_of(graph_of(data, weight=False)) == [["a", "b"], ["b", "c"]]
    assert named_pairs(data).ids.tolist() == [["a", "b"], ["b", "c"]]


def test_weights_with_chosen_columns_in_a_collection_and_in_a_split(saved, tmp_path):
    path = saved("graph,x,y,weight\n1,a,b,2\n2,b,c,3\n", "train.csv")
    assert graphopt.read(path, ["y", "x"]).links.weight.tolist() == [2, 3]
    assert [graph.m for graph in read_input(path).collection.members()] == [1, 1]
    saved("source,target,weight\na,c,7\n", "valid.csv")
    assert read_graph(tmp_path).links.weight.tolist() == [2, 7, 3]


def test_gephi_declares_directions(saved):
    path = saved("Source,Target,Type\nb,a,Directed\nb,c,Undirected\n")
    assert rows_of(graph_of(path)) == [["b", "a"], ["b", "c"], ["c", "b"]]
    assert not graph_of(path, directed=False).is_directed


def test_nanosecond_stamps_stay_distinct(tmp_path):
    frame = pd.read_csv(TABLES / "ns_time.csv")
    for data in ("ns_time.csv", frame, frame.assign(t=pd.to_datetime(frame["t"]))):
        graph = graph_of(data, time="t", directed=True)
        assert graph.rows.time.tolist() == sorted(frame["t"])
    for kind in ("csv", "xlsx", "parquet"):
        write_graph(graph, tmp_path / f"out.{kind}")
        assert rows_of(graph_of(tmp_path / f"out.{kind}", time="time", directed=True)) == rows_of(
            graph
        )


@pytest.mark.parametrize("day", ["3/31/24", "20240331", "31.03.2024"])
def test_days_in_a_time_column(saved, day):
    graph = graph_of(saved(f"source,target,date\na,b,{day}\n"), time="date")
    assert rows_of(graph) == [["a", "b", "2024-03-31"]]


def test_an_index_holds_the_ends_or_the_ids(tmp_path):
    edges = pd.read_csv(TABLES / "nodes_edges.csv").assign(count=1).drop(columns="date")
    summed = edges.groupby(["source", "target"]).sum()
    nodes = pd.read_csv(TABLES / "nodes_total-row.csv", index_col=0)[:-1].rename_axis(None)
    summed.to_parquet(tmp_path / "edges.parquet")
    nodes.to_parquet(tmp_path / "nodes.parquet")
    for graph in (graph_of(summed, node_table=nodes), graph_of(tmp_path)):
        assert (graph.ids.tolist(), graph.m) == (nodes.index.tolist(), 28)


def test_whole_numbers_are_one_id_however_they_are_spelled(given):
    graph = graph_of(given("source,target\n1,2.0\n,\n2,3.0\n"))
    assert rows_of(graph) == [["1", "2"], ["2", "3"]]


@pytest.mark.parametrize("cell", ["NA", "#REF!", "1.23457E+15"])
def test_a_missing_or_rounded_id_is_refused(saved, cell):
    text = "source,target\n" + "".join(f"{i},{i + 1}\n" for i in range(12)) + f"3,{cell}\n"
    with pytest.raises(InputError, match=r"line 14: .* is a missing or rounded id"):
        graph_of(saved(text))


@pytest.mark.parametrize(
    "text",
    [
        "```csv\nsource,target\na,b\nb,c\n```\n",
        "| source | target |\n|---|---|\n| a | b |\n| b | c |\n",
        "Who,Whom\nsource,target\na,b\nb,c\n",
        "source,target\na,b\nsource,target\nb,c\n",
        "Source:,HR\nFrom:,Jan,To:,Mar\n\nsource,target\na,b\nb,c\n",
        "item,user\nb,a\nc,b\n",
    ],
)
def test_lines_around_the_data_are_not_read_as_edges(saved, text):
    assert rows_of(graph_of(saved(text))) == [["a", "b"], ["b", "c"]]


@pytest.mark.parametrize("middle", ["17000000{:02}", "{}.5", "3/{}/24", "{}"])
def test_a_time_or_amount_in_the_middle_column_is_not_a_relation(saved, middle):
    text = "".join(f"m{i % 5},{middle.format(i % 4 + 1)},g{i % 7}\n" for i in range(20))
    with pytest.raises(InputError, match=r"--time or --weight|relations or weights"):
        read_input(saved(text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Year,2024\n\n1,2\n2,3\n", "line 1: .*header or an edge"),
        ("source,target\na,b\nb,c\nc,d\nTotal,3\n", "line 5: .*totals"),
        ("source,target\na,b\nb,c\nc,d\n\nMade by HR\n", "line 6: .*a note"),
    ],
)
def test_a_title_total_or_note_is_named(saved, text, message):
    with pytest.raises(InputError, match=message):
        graph_of(saved(text))


FORMULAS = ["=1+1", "+cmd|' /C calc'!A0", "-2+3", "@SUM(A1)", "'=x", "''-a", "\n=1"]
PLAIN_TEXT = ["@alice", "-5", "+1.5", "-", "'tis", "a;=1"]


@pytest.mark.parametrize(("kind", "separator"), [("csv", ","), ("tsv", "\t")])
def test_no_written_cell_is_a_formula_and_all_read_back(tmp_path, kind, separator):
    texts, path = FORMULAS + PLAIN_TEXT, tmp_path / f"out.{kind}"
    write_table(pd.DataFrame({"node": texts, "=head": pd.Categorical(texts), "n": -1.5}), path)
    with path.open(newline="") as file:
        header, *rows = csv.reader(file, delimiter=separator)
    assert header == ["node", "'=head", "n"]
    assert rows == [[t, t, "-1.5"] for t in [f"'{text}" for text in FORMULAS] + PLAIN_TEXT]
    table = read_table(path, ["node"])
    assert (table.header[1], table.cells[:, 0].tolist()) == ("=head", texts)


def test_a_sample_with_such_ids_reads_back_with_its_nodes(tmp_path):
    graph = read_graph(nx.path_graph(FORMULAS + PLAIN_TEXT))
    write_graph(graph, tmp_path / "graph-0.csv")
    write_nodes(graph, tmp_path)
    assert rows_of(graph_of(tmp_path / "graph-0.csv")) == rows_of(graph)


@pytest.mark.parametrize(
    "odd",
    ["", "\n", "# a comment\n", '"a,b",c,1\n', '"two\nlines",c,1\n', " x , y ,\n", ",,\n", "x,y\n"],
)
def test_a_long_table_reads_in_bulk_as_it_does_line_by_line(tmp_path, monkeypatch, odd):
    rows = [f"n{row},n{row % 7},{row / 4}\n" for row in range(300)]
    path = tmp_path / "long.csv"
    path.write_text("".join(["A title\nsource,target,w\n", *rows[:200], odd, *rows[200:]]))
    slow = read_table(path, ("source", "target"))
    monkeypatch.setattr("graphopt.graph_data.io.tables.HEAD_BYTES", 500)
    fast = read_table(path, ("source", "target"))
    assert fast.header == slow.header and fast.dropped == slow.dropped
    assert np.array_equal(fast.cells, slow.cells) and np.array_equal(fast.lines, slow.lines)
