"""`fit --epsilon`: the guarantee, what the run holds, and what is refused."""

import json
from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import graphopt
from graphopt.envs.private import canary, measuring
from graphopt.graph_data.graph import Graph
from graphopt.models import private_fitting
from graphopt.processes.private import Private

GRAPH = nx.planted_partition_graph(3, 70, 0.45, 0.02, seed=0)
SHORT = "--set", "sweeps=8"


def write(path, graph=GRAPH, **columns):
    pairs = [(f"p{u}", f"p{v}") for u, v in graph.edges]
    pd.DataFrame(pairs, columns=["source", "target"]).assign(**columns).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write(tmp_path_factory.mktemp("private") / "edges.csv")


@pytest.fixture(scope="module")
def run(data):
    return graphopt.fit(data, data.parent / "run", epsilon=8, sweeps=8).path


def test_samples_keep_the_edges_triangles_and_communities(run):
    (sample,) = graphopt.load(run).generate(anonymous=False)
    assert sample.number_of_edges() == pytest.approx(GRAPH.number_of_edges(), rel=0.05)
    assert nx.transitivity(sample) == pytest.approx(nx.transitivity(GRAPH), rel=0.15)
    found = nx.community.louvain_communities(sample, seed=0)
    pairs = [(k, int(node[1:]) // 70) for k, nodes in enumerate(found) for node in nodes]
    assert adjusted_rand_score(*zip(*pairs, strict=True)) > 0.15


def test_a_stored_run_repeats_its_samples_at_any_size_and_exports(run, tmp_path):
    first, again = (graphopt.load(run).generate(seed=3)[0] for _ in range(2))
    assert [*first.edges] == [*again.edges]
    graphopt.load(run).export(tmp_path / "export")
    (larger,) = graphopt.load(tmp_path / "export").generate(nodes=420)
    assert larger.number_of_edges() == pytest.approx(2 * first.number_of_edges(), rel=0.02)


@pytest.mark.parametrize("epsilon", [1e-5, 1e5])
def test_any_epsilon_gives_a_sample(epsilon):
    graph = nx.union(nx.cycle_graph(30), nx.empty_graph(range(30, 60)))
    (sample,) = graphopt.fit(graph, epsilon=epsilon, sweeps=2).generate()
    assert len(sample) == 60 and (epsilon < 1 or sample.number_of_edges() == 30)


def test_the_noise_does_not_come_from_the_seed(data):
    fits = [graphopt.fit(data, epsilon=1, seed=0).process.arrays for _ in range(2)]
    assert (fits[0]["degrees"] != fits[1]["degrees"]).mean() > 0.8
    assert 0.999 < fits[0]["spent"].sum() <= 1


def test_the_folder_and_the_output_depend_only_on_the_measurements(cli, tmp_path, monkeypatch):
    """Two graphs on the same nodes, in another order, give the same bytes for the same noise."""
    fixed = measuring.measure(Graph.numbered(210, np.array(GRAPH.edges)), 1.0)
    monkeypatch.setattr(private_fitting, "measure", lambda graph, epsilon: fixed)
    other = nx.relabel_nodes(nx.barabasi_albert_graph(210, 2, seed=0), lambda node: 209 - node)
    other.add_edge(5, 5)
    seen = []
    for name, graph in (("one", GRAPH), ("two", other)):
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        result = cli("fit", write("edges.csv", graph), "--epsilon", 1, "-o", "run", *SHORT)
        files = {path.name: path.read_bytes() for path in (tmp_path / name / "run").iterdir()}
        seen.append((result, files))
    assert seen[0] == seen[1] and "report.html" in seen[0][1]
    assert all(text in seen[0][0].out for text in ("epsilon 1", "triangles", "0.64"))


def test_resuming_spends_nothing_more(data, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Private, "with_closure", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        graphopt.fit(data, tmp_path / "run", epsilon=1)
    monkeypatch.setattr(private_fitting, "measure", lambda *_: pytest.fail("It measured again."))
    for _ in ("unfinished", "finished"):
        assert (
            graphopt.fit(data, tmp_path / "run", epsilon=1, resume=True).summary()["epsilon"] == 1
        )
    with pytest.raises(graphopt.InputError, match="begun with epsilon=1"):
        graphopt.fit(data, tmp_path / "run", epsilon=2, resume=True)


def test_overwriting_a_plain_run_leaves_nothing_of_it(cli, data, tmp_path):
    graphopt.fit(data, tmp_path / "run", preset="quick", sweeps=0)
    (tmp_path / "run/notes.txt").write_text("mine")
    words = "fit", data, "--epsilon", 1, "-o", tmp_path / "run", "--overwrite", "--no-report"
    assert "notes.txt would stay" in cli(*words).err
    (tmp_path / "run/notes.txt").unlink()
    assert cli(*words).status == 0 and not (tmp_path / "run/policy.safetensors").exists()


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["fit", "--epsilon", "0"], "positive, finite"),
        (["fit", "--epsilon", "inf"], "positive, finite"),
        (["fit", "--epsilon", "nan"], "positive, finite"),
        (["fit", "--epsilon", "1", "--directed"], "has directions"),
        (["fit", "--epsilon", "1", "--weight", "x"], "has weights"),
        (["fit", "--epsilon", "1", "--time", "x"], "has times"),
        (["fit", "--epsilon", "1", "--node-table", "nodes.csv"], "has node attributes"),
        (["fit", "--epsilon", "1", "--set", "max_overlap=5"], "needs the real graph"),
        (["fit", "--set", "process=private"], "give --epsilon"),
        (["sweep", "fit", "--epsilon", "1"], "would break the guarantee"),
        (["evaluate", "--set", "epsilon=1"], "would break the guarantee"),
    ],
)
def test_what_would_break_the_guarantee_is_refused(cli, tmp_path, monkeypatch, words, reason):
    monkeypatch.chdir(tmp_path)
    write("edges.csv", x=np.arange(GRAPH.number_of_edges()))
    pd.DataFrame({"node": [f"p{u}" for u in GRAPH], "age": 30}).to_csv("nodes.csv", index=False)
    result = cli(*words, "edges.csv", "-o", "run")
    assert result.status and reason in result.err and not (tmp_path / "run").exists()


def test_commands_that_need_the_real_graph_are_refused(cli, run, tmp_path):
    for words in (["predict", "--top", 3, "-o", tmp_path / "links.tsv"], ["explain"]):
        assert "needs the real graph" in cli(words[0], run, *words[1:]).err
    assert "--canary DATA" in cli("audit", run).err


def test_one_edge_moves_each_candidate_by_at_most_one_rung():
    rng, candidates, moved = np.random.default_rng(0), np.arange(90), 0
    for density in (0.1, 0.4, 0.7, 0.95):
        pairs = np.array([*combinations(range(9), 2)])
        is_edge = rng.random(len(pairs)) < density
        before = measuring.rungs(Graph.numbered(9, pairs[is_edge]).adjacency(), candidates)
        for flipped in np.eye(len(pairs), dtype=bool):
            other = Graph.numbered(9, pairs[is_edge ^ flipped]).adjacency()
            moved = max(moved, abs(measuring.rungs(other, candidates) - before).max())
    assert moved == 1


def test_the_canary_passes_the_mechanism_and_catches_too_little_noise(cli, data, monkeypatch):
    monkeypatch.setattr(canary, "FITS", 400)
    run = graphopt.fit(data, data.parent / "audited", epsilon=0.5, sweeps=0).path
    honest = json.loads(cli("audit", run, "--canary", data, "-n", 2, "--json").out)
    assert honest["epsilon_lower_bound"] <= 0.5 and "not private" in honest["note"]
    assert 0 < honest["samples"]["ties_recovered"] < 40
    laplace = measuring._laplace
    monkeypatch.setattr(measuring, "_laplace", lambda size, spent: laplace(size, 100 * spent))
    assert "The guarantee is broken" in " ".join(cli("audit", run, "--canary", data).out.split())
