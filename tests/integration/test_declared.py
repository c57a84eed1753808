"""A use with no place for a declared direction or weight drops it, and says so."""

import networkx as nx
import pytest

import graphopt
from graphopt import GraphOptWarning, InputError
from graphopt.graph_data.io.corpus import read_corpus
from graphopt.graph_data.io.reading import read_input

QUICK = {"preset": "quick", "start_from": "none", "encoder_updates": 0}
ARCS = nx.gnm_random_graph(30, 90, seed=0, directed=True)
nx.set_edge_attributes(ARCS, {(u, v): 1 + (u + v) % 4 for u, v in ARCS.edges}, "weight")
BARE = nx.Graph(list(ARCS.edges))


def dropping():
    return pytest.warns(GraphOptWarning, match="Dropped(?=.*edge directions)(?=.*edge weights)")


@pytest.fixture(scope="module")
def model():
    return graphopt.fit(ARCS, **QUICK)


@pytest.fixture
def path(tmp_path):
    nx.write_graphml(ARCS, tmp_path / "arcs.graphml")
    return tmp_path / "arcs.graphml"


def test_samples_have_what_the_input_declared(model):
    with dropping():
        sample = model.generate(like=ARCS)[0]
    assert nx.is_directed(sample) and nx.is_weighted(sample)


def test_the_papers_process_drops_what_no_flag_asked_for():
    settings = {"preset": "paper", "epochs": 0, "encoder_updates": 0}
    with dropping():
        assert graphopt.fit(ARCS, **settings).graph.rows is None
    for flag in ({"directed": True}, {"weight": "weight"}):
        with pytest.raises(InputError, match=f"--{next(iter(flag))} applies only to the presets"):
            graphopt.fit(ARCS, **settings, **flag)
        with pytest.raises(InputError, match=f"--{next(iter(flag))} applies only to the presets"):
            graphopt.evaluate(ARCS, **settings, **flag)


def test_collections_and_corpora_are_plain():
    dropped = read_input([ARCS, ARCS]).graph.dropped
    assert (dropped["edge directions"], dropped["edge weights"]) == (180, 180)
    with dropping():
        read_corpus([ARCS])


def test_a_graph_that_was_read_can_still_drop_its_directions(path):
    graph = graphopt.fit(graphopt.read(path), directed=False, **QUICK).graph
    assert (graph.is_directed, graph.links.weight.sum()) == (False, nx.Graph(ARCS).size("weight"))


def test_compare_when_one_side_declares_more():
    with pytest.warns(GraphOptWarning, match="graph-0 has no weights"):
        table = graphopt.compare(ARCS, [BARE, ARCS])
    assert table.loc["reciprocity", ["graph-0", "graph-1"]].tolist() == pytest.approx(
        [1, nx.reciprocity(ARCS)]
    )
    assert table.loc["ks_weights", "graph-1"] == 0
    with dropping():
        assert graphopt.compare(BARE, ARCS).loc["overlap", "mean"] == 100


def test_predict_on_a_graph_that_declares_less(model):
    with pytest.warns(GraphOptWarning, match="each edge was given 1"):
        links = model.predict(top=5, graph=BARE)
    assert len(links) == 5
    assert not any(BARE.has_edge(u, v) for u, v in zip(links.source, links.target, strict=True))


def test_evaluate_keeps_the_precision_of_a_list():
    test = list(nx.non_edges(ARCS))[::40]
    result = graphopt.evaluate(ARCS, test=test, top=5, methods="ranker", baselines=False)
    assert result.details["held_out_edges"] == len(test)
    assert "precision@5" in result.metrics


@pytest.mark.parametrize("flags", [{}, {"directed": True}])
def test_a_run_begun_without_them_resumes_without_them(path, tmp_path, flags):
    graphopt.fit(path, tmp_path / "run", weight=False, **{"directed": False} | flags, **QUICK)
    with pytest.warns(GraphOptWarning, match="Dropped.*edge weights"):
        graph = graphopt.fit(path, tmp_path / "run", resume=True, **flags, **QUICK).graph
    assert (graph.is_directed, graph.is_weighted) == (bool(flags), False)
    with pytest.raises(InputError, match="other directions, sides, weights"):
        graphopt.fit(path, tmp_path / "run", resume=True, weight="weight", **flags, **QUICK)
