from itertools import pairwise

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from graphopt.common.errors import InputError
from graphopt.graph_data.io.reading import read_input
from graphopt.graph_data.triples import KnowledgeGraph

FACTS = [["ann", "knows", "bob"], ["bob", "knows", "007"], ["007", "works at", "NA"]]


def triples_of(data):
    return read_input(data).graph


def holds_triples(data):
    return isinstance(triples_of(data), KnowledgeGraph)


def saved(tmp_path, text, name="data.tsv"):
    (tmp_path / name).write_text(text)
    return tmp_path / name


def lines(rows, separator="\t"):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize(
    "text",
    [
        lines(FACTS),
        lines(FACTS, ";") + "\n;;\n",
        "Head,Relation,Tail\n" + lines(FACTS, ","),
        "Our facts\n\nsubject\tpredicate\tobject\n" + lines(FACTS),
        "source,target,relation\n" + lines([(h, t, r) for h, r, t in FACTS], ","),
        "head,tail,kind\n" + lines([(h, t, r) for h, r, t in FACTS], ","),
    ],
)
def test_triples_read_the_same_however_they_were_saved(tmp_path, text):
    path = saved(tmp_path, text)
    assert holds_triples(path)
    graph = triples_of(path)
    assert graph.frame(graph.known).to_numpy().tolist() == FACTS


@pytest.mark.parametrize(
    "third",
    ["0.5", "3", "-1", "1e-3", "0,25", "2021-03-04", "4/3/21 10:30", "4 Mar 2021", "friend"],
)
@pytest.mark.parametrize("names", ["abcd", "1234"])
def test_a_third_column_of_weights_times_or_kinds_is_not_a_tail(tmp_path, third, names):
    rows = [(u, v, third) for u, v in pairwise(names)]
    assert not holds_triples(saved(tmp_path, lines(rows)))


def test_two_kinds_of_node_with_a_kind_of_event_are_edges(tmp_path):
    assert not holds_triples(
        saved(tmp_path, lines((f"u{i // 2}", f"item{i}", "buy") for i in range(9)))
    )


def test_a_header_decides_between_triples_and_edges(tmp_path):
    assert not holds_triples(saved(tmp_path, "source\ttarget\tnote\n" + lines(FACTS)))
    assert not holds_triples(saved(tmp_path, "head,tail,weight\na,b,1\nb,c,2\n"))
    assert holds_triples(saved(tmp_path, "head,relation,tail\nann,age,30\nbob,age,31\n"))


def test_numbered_entities_are_triples_and_bare_numbers_are_ambiguous(tmp_path):
    assert holds_triples(saved(tmp_path, lines((f"0{i}", "is_a", f"0{i + 1}") for i in range(9))))
    numbers = lines((i, i % 2, i + 1) for i in range(20))
    with pytest.raises(InputError, match=r"line 1.*head,relation,tail"):
        holds_triples(saved(tmp_path, numbers))
    assert holds_triples(saved(tmp_path, numbers, "train.tsv").parent)


def test_a_header_in_other_words_is_not_read_as_a_triple(tmp_path):
    rows = [("drug", "effect", "protein")] + [(f"d{i}", "binds", f"p{i % 2}") for i in range(6)]
    with pytest.raises(InputError, match="may be a header"):
        triples_of(saved(tmp_path, lines(rows)))


def test_a_missing_cell_names_its_line(tmp_path):
    with pytest.raises(InputError, match="line 4: the tail is missing"):
        triples_of(saved(tmp_path, lines(FACTS) + "ann\tknows\n"))


def test_a_folder_counts_what_it_drops_and_leaves_the_test_file_unread(tmp_path):
    saved(tmp_path, lines([*FACTS, FACTS[0], ("ann", "knows", "ann")]), "train.tsv")
    saved(tmp_path, lines([FACTS[1], ("bob", "knows", "ann")]), "valid.tsv")
    (tmp_path / "test.tsv").write_bytes(b"\xff not a table")
    graph = triples_of(tmp_path)
    assert graph.dropped == {"repeated triples": 2}
    assert graph.frame(graph.valid).to_numpy().tolist() == [["bob", "knows", "ann"]]


def test_objects_keep_their_ids():
    network = nx.MultiDiGraph([(1, (2, 3), {"relation": "r"}), ((2, 3), "x", {"relation": "s"})])
    rows = [(1, "r", (2, 3)), ((2, 3), "s", "x")]
    for data in (network, rows, pd.DataFrame(rows, columns=["head", "relation", "tail"])):
        assert holds_triples(data)
        graph = triples_of(data)
        assert list(graph.frame(graph.known).itertuples(index=False, name=None)) == rows
    assert holds_triples(pd.DataFrame(FACTS))
    assert not holds_triples(nx.path_graph(3))
    assert not holds_triples(pd.DataFrame({"u": ["a", "b"], "v": ["b", "c"], "w": np.ones(2)}))


@pytest.mark.parametrize("name", ["kinship", "umls", "wn18rr", "fb15k237"])
def test_benchmark_files_are_recognised_alone(benchmark_data, name):
    assert holds_triples(next((benchmark_data / name).glob("train.*")))
