import gzip
import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pytest

import graphopt
from graphopt.common.errors import GraphOptError, InputError
from graphopt.graph_data.datasets import catalogue as datasets
from graphopt.graph_data.io.folders import read_nodes, write_graph
from graphopt.graph_data.io.formats import FORMATS, GRAPH_FORMATS
from graphopt.graph_data.io.reading import read_graph, read_input
from graphopt.graph_data.triples import KnowledgeGraph

IDS = ["NA", "nan", "null", "007", "7", "7.0", "1e3", "9007199254740993", "C#", "#tag", "=1+1"]
IDS += ["New York", "Paris, TX", '"Paris, TX"', "Zoë", "北京", "a;b", "<script>", "source", "to"]


def triples_of(data):
    return read_input(data).graph


def holds_triples(data):
    return isinstance(triples_of(data), KnowledgeGraph)


def named_edges(graph):
    return {frozenset(pair) for pair in graph.ids[graph.edges].tolist()}


@pytest.mark.parametrize("packing", ["", ".gz"])
@pytest.mark.parametrize("kind", FORMATS)
def test_what_is_written_reads_back_unchanged(tmp_path, kind, packing):
    source = nx.cycle_graph(IDS)
    source.add_node("alone")
    path = tmp_path / f"graph.{kind}{packing}"
    write_graph(read_graph(source), path)
    assert not holds_triples(path)
    assert named_edges(read_graph(path)) == named_edges(read_graph(source))
    assert ("alone" in read_graph(path).ids) == (kind in GRAPH_FORMATS)
    assert not packing or gzip.decompress(path.read_bytes())


@pytest.mark.parametrize("kind", ["parquet", "xlsx", *GRAPH_FORMATS])
def test_a_damaged_file_is_named(tmp_path, kind):
    (tmp_path / f"graph.{kind}").write_text("source,target\na,b\n")
    with pytest.raises(InputError, match=rf"graph\.{kind} is not"):
        read_graph(tmp_path / f"graph.{kind}")


def test_a_formula_stays_text_in_a_workbook(tmp_path):
    write_graph(read_graph(nx.Graph([("=1+1", "007")])), tmp_path / "graph.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "graph.xlsx").active[2]
    assert [(cell.value, cell.data_type) for cell in cells] == [("=1+1", "s"), ("007", "s")]


def test_a_huge_matrix_is_refused_at_once(tmp_path):
    head = "%%MatrixMarket matrix coordinate pattern general\n"
    (tmp_path / "big.mtx").write_text(head + "2000000000 2000000000 1\n1 2\n")
    with pytest.raises(InputError, match=r"2,000,000,000 nodes. The limits"):
        read_graph(tmp_path / "big.mtx")


def test_sheets_and_columns_can_be_named(tmp_path):
    path = tmp_path / "book.xlsx"
    calls = pd.DataFrame({"Kind": ["sms", "call"], "Caller": [1, 2], "Called": [2, 3]})
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"notes": ["see the next sheet"]}).to_excel(book, sheet_name="About")
        calls.to_excel(book, sheet_name="Calls", index=False, startrow=2)
    with pytest.raises(InputError, match=r"'About', 'Calls'.*--sheet"):
        read_graph(path)
    expected = {frozenset("12"), frozenset("23")}
    assert named_edges(graphopt.read(path, ["caller", "called"])) == expected
    assert named_edges(graphopt.read(path, [2, 3], sheet="calls")) == expected
    assert graphopt.read(path, ["caller", "kind", "called"]).iloc[0].tolist() == ["1", "sms", "2"]
    with pytest.raises(InputError, match="no column 'when'"):
        graphopt.read(path, ["caller", "when"], sheet="Calls")


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """Serve a folder on loopback as the place that data sets come from."""
    servers, asked = [], []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    def serve(folder):
        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)))
        threading.Thread(target=servers[-1].serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("GRAPHOPT_MIRROR", f"http://127.0.0.1:{servers[-1].server_port}")
        return asked

    monkeypatch.setenv("GRAPHOPT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("GRAPHOPT_DATA", raising=False)
    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.mark.parametrize("name", ["cora", "citeseer", "cora_ml", "polblogs", "ecoli"])
def test_a_download_equals_the_benchmark_copy_and_happens_once(mirror, benchmark_data, name):
    asked = mirror(benchmark_data / "upstream")
    ours, theirs = read_graph(name), read_graph(benchmark_data / name)
    for part in ("ids", "edges", "labels", "split"):
        assert np.array_equal(getattr(ours, part), getattr(theirs, part)), part
    assert theirs.features is None or (ours.features != theirs.features).nnz == 0
    read_graph(name)
    assert len(asked) == len(datasets.catalogue()[name]["files"])


def test_triples_download(mirror, benchmark_data):
    mirror(benchmark_data / "upstream")
    ours, theirs = (triples_of(p) for p in (datasets.locate("umls"), benchmark_data / "umls"))
    assert np.array_equal(ours.known, theirs.known)


@pytest.mark.parametrize(("name", "cause"), [("usair", "checksum"), ("power", "404")])
def test_a_failed_download_says_what_to_do(mirror, tmp_path, name, cause):
    (tmp_path / "site" / "usair").mkdir(parents=True)
    (tmp_path / "site" / "usair" / "USAir.mat").write_text("not the file")
    mirror(tmp_path / "site")
    with pytest.raises(GraphOptError, match=f"(?s){cause}.*GRAPHOPT_DATA"):
        datasets.locate(name)
    assert datasets.stored(name) is None


def test_local_data_sets_need_no_download(mirror, tmp_path, monkeypatch, cli):
    asked = mirror(tmp_path)
    (tmp_path / "mine" / "yeast").mkdir(parents=True)
    monkeypatch.setenv("GRAPHOPT_DATA", str(tmp_path / "mine"))
    assert datasets.locate("Yeast") == tmp_path / "mine" / "yeast"
    assert read_nodes(datasets.locate("wine")).features.shape == (178, 13)
    listed = json.loads(cli("datasets", "--json").out)
    assert {row["name"] for row in listed if row["folder"]} == {"yeast", "wine"}
    assert asked == []
