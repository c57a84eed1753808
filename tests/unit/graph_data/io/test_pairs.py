import networkx as nx
import numpy as np
import pandas as pd
import pytest

from graphopt.common.errors import InputError
from graphopt.graph_data.io.pairs import named_pairs, split_from_test_pairs
from graphopt.graph_data.io.reading import read_graph, read_input

TRAIN = "source,target\na,b\nb,c\nc,d\nd,e\ne,f\n"


def split_of(folder, **files):
    for name, text in ({"train": TRAIN} | files).items():
        (folder / f"{name}.csv").write_text(text)
    source = read_input(folder)
    return split_from_test_pairs(source.graph, named_pairs(source.test), 0, source.has_node_table)


def names(split, pairs):
    return {"".join(sorted(pair)) for pair in split.train.ids[pairs]}


def test_validation_edges_join_training_and_non_edges_are_sampled(tmp_path):
    split = split_of(tmp_path, valid="source,target\na,f\n", test="target,source\na,c\nc,a\nd,b\n")
    assert names(split, split.train.edges) == {"ab", "bc", "cd", "de", "ef", "af"}
    assert names(split, split.held_out) == {"ac", "bd"}
    assert len(names(split, split.non_edges) - names(split, split.train.edges) - {"ac", "bd"}) == 2
    assert split.train.dropped == {"repeated or self-loop test pairs": 1}


def test_a_column_of_ones_and_zeros_marks_the_non_edges(tmp_path):
    split = split_of(tmp_path, test="label;source;target\n1;a;c\n0;a;e\n0;b;f\n")
    assert names(split, split.held_out) == {"ac"}
    assert names(split, split.non_edges) == {"ae", "bf"}


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (
            {"test": "source,target\na,c\nc,b\n"},
            r"test.csv, line 3: 'c' - 'b' is also among the training",
        ),
        (
            {"valid": "source,target\na,c\n", "test": "source,target\nc,a\n"},
            "also among the training",
        ),
        (
            {"test": "source,target,label\na,c,1\nc,a,0\n"},
            "line 3: .* both as an edge and as a non-edge",
        ),
        ({"test": "who,whom\na,c\n"}, "line 1: .* If this is a header"),
        ({"test": "source,target\na,a\n"}, "hold no edge"),
        (
            {"test": "source,target\na,z\n", "nodes": "node\na\nb\nc\nd\ne\nf\n"},
            "line 2: the graph has no node 'z'",
        ),
    ],
)
def test_a_leaking_or_inconsistent_split_is_refused(tmp_path, files, words):
    with pytest.raises(InputError, match=words):
        split_of(tmp_path, **files)


def test_a_node_only_in_the_test_joins_without_edges(tmp_path):
    split = split_of(tmp_path, test="source,target\na,z\n")
    assert split.train.ids[-1] == "z" and split.train.degrees[-1] == 0
    assert names(split, split.held_out) == {"az"}


@pytest.mark.parametrize(
    "pairs",
    [
        [(3, 1), ("0", "2")],
        np.array([[3, 1], [0, 2]]),
        pd.DataFrame({"Target": [1, 2], "weight": [0.5, 0.5], "Source": [3, 0]}),
        nx.Graph([(3, 1), (0, 2)]),
    ],
)
def test_pairs_come_in_many_forms_and_keep_their_order(pairs):
    assert named_pairs(pairs).numbers(read_graph(nx.path_graph(4)), "").tolist() == [[3, 1], [0, 2]]


def test_rows_that_are_not_pairs_are_refused():
    with pytest.raises(InputError, match="rows of two ids"):
        named_pairs(["ab", "cd"])
