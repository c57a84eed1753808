"""What the built-in model does for graphs that it has not met, with no Ray."""

import json
import re
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

import graphopt
from graphopt.models.pretrained import BUILTIN, builtin

GRAPH = nx.relabel_nodes(nx.powerlaw_cluster_graph(400, 4, 0.5, seed=7), "n{}".format)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return graphopt.fit(GRAPH, tmp_path_factory.mktemp("run"), preset="quick")


def mean_of(statistic, samples):
    return np.mean([statistic(sample) for sample in samples])


def test_the_model_is_small_and_says_how_it_was_made():
    assert sum(path.stat().st_size for path in BUILTIN.rglob("*")) < 2e6
    assert builtin().command.startswith("graphopt pretrain") and "bergen" in builtin().graphs
    assert all(np.isfinite(weights).all() for weights in builtin().arrays.values())


def test_the_policy_halves_the_error_of_cloning_alone_and_revision_halves_it_again(model):
    def error(one):
        return graphopt.compare(GRAPH, one.generate(4))["error"][["triangles", "clustering"]].mean()

    assert model.summary()["start_from"] == "builtin"
    built = graphopt.fit(GRAPH, preset="quick", sweeps=0)
    assert 2 * error(model) < error(built) < 0.5 * error(replace(built, policy=None))
    assert graphopt.load(model.path).generate()[0].edges == model.generate()[0].edges


@pytest.mark.parametrize("settings", [{"start_from": "none"}, {"encoder_updates": 0}])
def test_a_fit_can_start_from_nothing_and_still_take_targets(settings):
    model = graphopt.fit(GRAPH, preset="quick", **settings)
    assert model.policy is None and model.start_from is None
    halved = mean_of(nx.average_clustering, model.generate(4, target="clustering=x0.5"))
    assert halved == pytest.approx(nx.average_clustering(GRAPH) / 2, rel=0.1)


def test_several_targets_are_met_at_once_with_the_degrees_kept(model):
    mixing = nx.degree_assortativity_coefficient(GRAPH) + 0.1
    samples = model.generate(
        6, target={"clustering": 0.15, "Assortativity": mixing}, anonymous=False
    )
    assert mean_of(nx.average_clustering, samples) == pytest.approx(0.15, rel=0.1)
    assert mean_of(nx.degree_assortativity_coefficient, samples) == pytest.approx(mixing, abs=0.03)
    assert np.mean([samples[0].degree[node] == degree for node, degree in GRAPH.degree]) > 0.95


def test_the_mean_degree_changes_on_the_same_nodes(model, cli, tmp_path):
    words = ["--target", "mean_degree=x1.5", "--target", "triangles=x2", "-n", 4, "--json"]
    records = json.loads(cli("generate", model.path, "-o", tmp_path, "--keep-ids", *words).out)
    assert records[0]["edges"] == pytest.approx(1.5 * GRAPH.number_of_edges(), rel=0.01)
    triangles = np.mean([record["triangles"] for record in records])
    assert triangles == pytest.approx(2 * sum(nx.triangles(GRAPH).values()) / 3, rel=0.1)
    sample = nx.parse_edgelist((tmp_path / "graph-0.tsv").read_text().splitlines()[1:])
    assert np.corrcoef([[graph.degree[v] for v in GRAPH] for graph in (GRAPH, sample)])[0, 1] > 0.95


def test_a_target_out_of_reach_is_reported_with_what_was_reached(model):
    with pytest.warns(graphopt.GraphOptWarning, match="path_length = 30 was not reached") as said:
        (sample,) = model.generate(target={"path_length": 30})
    reached = float(re.search(r"have ([\d.]+)\.", str(said[0].message))[1])
    assert nx.average_shortest_path_length(GRAPH) < reached < 30
    assert graphopt.compare(sample, sample)["real"]["path_length"] == pytest.approx(reached, 0.01)


def test_explain_gives_a_model_effects_and_graphs_alike(model, cli):
    found = model.explain()
    assert "Holme-Kim" in found.mechanism
    assert "clustering is" in found.ruled_out["preferential attachment (Barabasi-Albert)"]
    assert next(iter(found.alike)).startswith("Holme-Kim")
    assert [*model.explain(GRAPH).scores.values()] == [0, 0]
    assert "shared_partners" in cli("explain", model.path).out


def test_the_report_draws_communities_and_neighbourhoods(model, monkeypatch):
    monkeypatch.setattr(graphopt.GraphModel, "has_own_reward", True)
    page = graphopt.report(model.path).read_text()
    assert "largest Louvain communities" in page
    assert re.search(r"least typical, below, are around n\d+", page)


def test_a_model_given_nothing_takes_the_reward_and_exports_it(tmp_path):
    brief = {"given": "nothing", "epochs": 0, "cloning_updates": 60}
    model = graphopt.fit(nx.les_miserables_graph(), start_from="builtin", **brief)
    untrained = graphopt.fit(nx.les_miserables_graph(), start_from="none", **brief)
    model.export(tmp_path)
    assert graphopt.load(tmp_path).generate()[0].edges == model.generate()[0].edges
    assert model.generate()[0].edges != untrained.generate()[0].edges
    with pytest.raises(graphopt.InputError, match="--given degrees"):
        model.generate(target={"clustering": 0.1})
