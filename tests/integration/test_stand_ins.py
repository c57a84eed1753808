"""Samples with directions, weights, sides, time, attributes and shapes, and what they give away."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import graphopt

FLAGS = {"directed": True, "weight": "size", "time": "sent"}
WORDS = ["--directed", "--weight", "size", "--time", "sent"]
NOTHING = {"given": "nothing", "encoder_updates": 2, "cloning_updates": 150}


@pytest.fixture(scope="module")
def mail(tmp_path_factory):
    """Older staff write to younger, often in their team, and more where they share contacts."""
    folder, rng = tmp_path_factory.mktemp("mail"), np.random.default_rng(0)
    graph = nx.random_partition_graph([50] * 4, 0.15, 0.02, seed=0)
    team, age = np.arange(200) % 4, rng.normal(30 + np.arange(200) // 50 * 5, 5).round(1)
    graph.add_edges_from((u, (u + 4 * k) % 200) for u in range(200) for k in rng.integers(1, 50, 2))
    rows = [
        (f"who{u}", f"who{v}", 1 + len(nx.common_neighbors(graph, u, v)) + rng.poisson(2), day)
        for pair in graph.edges
        for u, v in [sorted(pair, key=lambda w: -age[w]), *[pair] * (rng.random() < 0.5)]
        for day in [np.datetime64("2024-01-01") + max(pair) + rng.integers(30)]
    ]
    pd.DataFrame(rows, columns=["from", "to", "size", "sent"]).to_csv(
        folder / "edges.csv", index=False
    )
    staff = {
        "node": [f"who{u}" for u in range(200)],
        "team": [f"team {t}" for t in team],
        "age": age,
    }
    staff |= {"mail": [f"who{u}@firm" for u in range(200)], "boss": [f"who{t}" for t in team]}
    pd.DataFrame(staff).to_csv(folder / "nodes.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def models(mail, tmp_path_factory):
    return {
        name: graphopt.fit(mail, tmp_path_factory.mktemp(name), preset="quick", **FLAGS, **more)
        for name, more in (("degrees", {}), ("nothing", NOTHING))
    }


@pytest.mark.parametrize(("given", "anonymous"), [("degrees", 0), ("degrees", 1), ("nothing", 0)])
def test_written_samples_keep_it_all(mail, models, given, anonymous, cli, tmp_path):
    assert (
        cli(
            "generate", models[given].path, "-o", tmp_path, *["--keep-ids"] * (not anonymous)
        ).status
        == 0
    )
    assert (tmp_path / "graph-0.tsv").read_text().startswith("source\ttarget\tweight\ttime\n")
    errors = json.loads(cli("compare", mail, tmp_path / "graph-0.tsv", *WORDS, "--json").out)[
        "error"
    ]
    assert errors["reciprocity"] < 0.03 and errors["ks_weights"] < 0.03
    # The real weights have a correlation of 0.57 with shared contacts.
    assert errors["weight_correlation"] < 0.1 and errors["assortativity_age"] < 0.08
    assert errors["within_team"] < 10 and errors["active_nodes_at_quarter"] < 20
    assert given == "nothing" or max(errors["triads_021C"], errors["triads_111D"]) < 20


def test_a_loaded_run_and_an_export_give_the_same_samples(models, tmp_path):
    models["nothing"].export(tmp_path)
    assert not any(b"who" in path.read_bytes() for path in tmp_path.iterdir())
    for model, path in ((models["degrees"], models["degrees"].path), (models["nothing"], tmp_path)):
        assert nx.utils.graphs_equal(graphopt.load(path).generate()[0], model.generate()[0])


def test_own_and_new_nodes_bring_their_attributes(mail, models):
    (own,), (large,) = (models["degrees"].generate(nodes=n, anonymous=False) for n in (None, 400))
    assert own.is_directed() and own.nodes["who5"]["mail"] == "who5@firm"
    teams = large.nodes(data="team")
    assert np.mean([teams[u] == teams[v] for u, v in large.edges()]) > 0.4


def test_anonymous_samples_hold_no_real_id_or_row(mail, models, cli, tmp_path):
    outcome = cli("generate", models["degrees"].path, "-n", 2, "-o", tmp_path, "--anonymous")
    assert "could identify a node: mail" in outcome.err and "overlap" in outcome.out
    assert not any(b"who" in path.read_bytes() for path in tmp_path.iterdir())
    real = pd.read_csv(mail / "nodes.csv")
    first, second = (pd.read_csv(tmp_path / f"nodes-{k}.tsv", sep="\t") for k in (0, 1))
    assert first["node"].tolist() == [*range(200)] and [*first][1:] == ["team", "age", "boss"]
    assert first["team"].eq(real["team"]).mean() < 0.4 > first["team"].eq(second["team"]).mean()
    assert first.merge(real, on=["team", "age"])["node_x"].nunique() < 80


def test_an_anonymous_report_names_nobody(models, cli):
    assert cli("report", models["degrees"].path, "--anonymous").status == 0
    page = (models["degrees"].path / "report.html").read_text()
    assert "Samples keep" in page and "reciprocity" in page and " who" not in page


def test_the_audit_sees_what_ids_give_away(models, cli):
    named = models["degrees"].audit(3, anonymous=False)
    hidden = json.loads(cli("audit", models["degrees"].path, "-n", 3, "--anonymous", "--json").out)
    assert (
        named["samples"]["nodes_reidentified"] == 100 > 3 * hidden["samples"]["nodes_reidentified"]
    )
    assert named["samples"]["ties_recovered"] > hidden["samples"]["ties_recovered"]
    assert hidden["configuration_model"]["nodes_reidentified"] > 90
    assert "no formal guarantee" in hidden["note"]


@pytest.mark.parametrize("more", [{}, NOTHING])
def test_no_edge_lies_within_a_side(more, tmp_path):
    rng = np.random.default_rng(0)
    users = rng.integers(60, size=500)
    bought = pd.DataFrame({"user": users, "item": users // 20 * 10 + rng.integers(12, size=500)})
    bought["day"] = np.arange(500)
    flags = {"bipartite": True, "weight": "count", "time": "day"}
    model = graphopt.fit(bought, preset="quick", **flags, **more)
    for name, asked in {"own": {"anonymous": False}, "large": {"nodes": 300}}.items():
        (record,) = model.write_samples(tmp_path / name, **asked)
        edges = pd.read_csv(record["file"], sep="\t")
        nodes = pd.read_csv(next((tmp_path / name).glob("nodes*")), sep="\t")
        for side, ids in nodes.groupby("side")["node"]:
            assert edges[side].isin(ids).all()
        assert len(edges) > 0.7 * model.graph.m
    assert set(edges["source"]).isdisjoint(edges["target"])
    assert graphopt.compare(bought, tmp_path / "own/graph-0.tsv", **flags)["mean"]["triangles"] == 0


def test_a_tree_stays_a_tree_with_its_long_paths():
    tree = nx.random_labeled_tree(200, seed=0)
    model = graphopt.fit(tree, preset="quick")
    assert all(map(nx.is_tree, model.generate(3) + model.generate(nodes=350)))
    assert {"components", "path_length"} <= {*model.verdict().kept}


def test_fit_ends_by_naming_what_is_lost(cli, tmp_path):
    nx.write_edgelist(nx.random_labeled_tree(200, seed=0), tmp_path / "tree.txt", data=False)
    words = ["--preset", "quick", "--no-report", "--set", "keep_shape=false"]
    verdict = cli("fit", tmp_path / "tree.txt", "-o", tmp_path / "run", *words).out
    assert "components (" in verdict.partition("They lose")[2] and "keep_shape=true" in verdict


def test_flags_are_refused_where_they_cannot_be_kept(mail, models, tmp_path):
    with pytest.raises(graphopt.InputError, match="--directed applies only to the presets"):
        graphopt.fit(mail, preset="paper", directed=True)
    with pytest.raises(graphopt.InputError, match="holds no times"):
        models["degrees"].write_samples(tmp_path, format="mtx")
    with pytest.raises(graphopt.InputError, match="other directions"):
        graphopt.fit(mail, models["degrees"].path, preset="quick", resume=True, directed=True)


def test_anonymous_samples_keep_the_assortativity_of_whole_numbers():
    graph = nx.watts_strogatz_graph(400, 6, 0.05, seed=0)
    ages = 20 + np.arange(400) // 13 + np.random.default_rng(0).integers(8, size=400)
    nx.set_node_attributes(graph, dict(enumerate(ages.tolist())), "age")
    (sample,) = graphopt.fit(graph, node_table=graph, preset="quick", sweeps=0).generate()
    real, ours = (nx.numeric_assortativity_coefficient(one, "age") for one in (graph, sample))
    assert real > 0.7 and ours == pytest.approx(real, abs=0.1)
