"""The commands and the API on `quick` runs, which need no Ray."""

import json
import shutil
import subprocess
import sys
import unicodedata

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch

import graphopt
from graphopt.common.source import source_files
from graphopt.graph_data.io.reading import read_graph

QUICK = ("--preset", "quick", "--set", "encoder_updates=4")


def quick(data, **settings):
    return graphopt.fit(data, preset="quick", encoder_updates=4, **settings)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    graph = nx.les_miserables_graph()
    graph.add_node("Nobody")
    nx.to_pandas_edgelist(graph).to_csv(folder / "edges.tsv", sep="\t", index=False)
    nodes = pd.DataFrame({"node": list(graph), "label": [name[0] for name in graph]})
    nodes.to_csv(folder / "nodes.tsv", sep="\t", index=False)
    sp.save_npz(folder / "features.npz", sp.csr_array(np.eye(len(graph), 5) + 1))
    return folder


@pytest.fixture(scope="module")
def run(data, tmp_path_factory):
    return quick(data, output=tmp_path_factory.mktemp("run")).path


def test_fit_generate_and_compare(cli, data, tmp_path):
    fitted = cli("fit", data, "-o", tmp_path / "run", "--unweighted", *QUICK)
    assert fitted.status == 0
    assert "weights" in fitted.err
    generated = cli("generate", tmp_path / "run", "-n", 2, "-o", tmp_path / "out", "--keep-ids")
    assert "overlap" in generated.out
    files = sorted((tmp_path / "out").glob("[!.]*"))
    assert [f.name for f in files] == ["features.npz", "graph-0.tsv", "graph-1.tsv", "nodes.tsv"]
    assert files[1].read_text().startswith("source\ttarget\n")
    assert "Valjean" in files[1].read_text()

    table = json.loads(cli("compare", data, *files[1:3], "--json").out)
    assert (table["mean"]["nodes"], table["mean"]["edges"]) == (78, 254)
    assert table["error"]["triangles"] < 50
    assert 0 < table["mean"]["overlap"] < 60
    assert "structural_copying" in cli("compare", data, files[1]).out


def test_ids_that_differ_only_in_case_are_pointed_out(cli, tmp_path):
    club = nx.relabel_nodes(nx.karate_club_graph(), {1: "Zoë", 2: "ZOË"})
    nx.write_edgelist(club, tmp_path / "club.txt", data=False)
    command = ["fit", tmp_path / "club.txt", "-o", tmp_path / "run", "--preset", "quick"]
    assert "'Zoë' and 'ZOË' were read as two nodes" in cli(*command, "--no-report").err


def test_a_graph_compared_with_itself(data):
    table = graphopt.compare(data, data / "edges.tsv")
    assert table["error"].dropna().abs().max() < 1e-6
    assert table.loc[["overlap", "structural_copying"], "mean"].tolist() == [100, 100]


def test_a_moved_run_gives_the_same_graphs_without_ray_beside_a_users_modules(data, run, tmp_path):
    shutil.copytree(run, tmp_path / "moved")
    for name in {path.split("/")[1] for path in source_files() if path.count("/") > 1}:
        (tmp_path / f"{name}.py").write_text("OWNER = 'the user'")
    script = (
        "import envs, graphopt, cluster, sys; graph = graphopt.load('moved').generate(seed=3)[0];"
        "assert 'ray' not in sys.modules; print(envs.OWNER, cluster.OWNER, sorted(graph.edges))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed == f"the user the user {sorted(quick(data).generate(seed=3)[0].edges)}\n"
    assert {path.suffix for path in run.iterdir()} == {".json", ".jsonl", ".safetensors"}


def test_fit_reads_a_split_folder_but_not_its_test_table(tmp_path):
    edges = nx.to_pandas_edgelist(nx.karate_club_graph())[["source", "target"]]
    edges[:70].to_csv(tmp_path / "train.csv", index=False)
    edges[70:].to_csv(tmp_path / "valid.csv", index=False)
    (tmp_path / "test.csv").write_bytes(b"\xff unreadable")
    assert quick(tmp_path).graph.m == 78


@pytest.mark.parametrize(
    "graph",
    [nx.star_graph(30), nx.cycle_graph(30), nx.complete_graph(10), nx.davis_southern_women_graph()],
    ids=["star", "ring", "complete", "no triangles"],
)
def test_graphs_with_undefined_statistics_go_through(graph, tmp_path):
    model = quick(graph, output=tmp_path)
    assert graphopt.compare(graph, model.generate(2))["error"]["edges"] <= 1
    assert len(model.generate(nodes=100)[0]) == 100
    assert "nan%" not in graphopt.report(tmp_path).read_text()


def test_samples_of_a_two_sided_graph_have_two_sides():
    """Nodes are not told their sides, so a sample's own are read off its last eigenvector."""

    def share_within_a_side(graph):
        adjacency = nx.to_numpy_array(graph)
        side = np.sign(np.linalg.eigh(adjacency)[1][:, 0])
        return adjacency[np.equal.outer(side, side)].sum() / adjacency.sum()

    graph = nx.bipartite.gnmk_random_graph(30, 30, 400, seed=0)
    ours = np.mean([*map(share_within_a_side, quick(graph).generate(5))])
    assert ours < share_within_a_side(nx.gnm_random_graph(60, 400, seed=0)) / 2


def test_seeds_decide_the_graphs(run):
    model = graphopt.load(run)
    three, one, other = model.generate(3), model.generate(1), model.generate(1, seed=1)
    assert three[0].edges == one[0].edges
    assert three[0].edges != three[1].edges != other[0].edges


def test_ids_of_any_type_survive_a_save(tmp_path):
    grid = nx.grid_2d_graph(5, 5)
    quick(grid).save(tmp_path / "run")
    assert set(graphopt.load(tmp_path / "run").generate(anonymous=False)[0]) == set(grid)


def test_the_api_leaves_global_random_state_alone():
    before = np.random.get_state()[1].copy(), torch.get_rng_state(), torch.get_num_threads()
    quick(nx.karate_club_graph()).generate()
    assert np.array_equal(before[0], np.random.get_state()[1])
    assert torch.equal(before[1], torch.get_rng_state())
    assert before[2] == torch.get_num_threads()


def test_new_nodes_keep_labels_and_features(cli, run, tmp_path):
    assert cli("generate", run, "--nodes", 780, "--keep-ids", "-o", tmp_path / "out").status == 0
    (tmp_path / "out" / "graph-0.tsv").rename(tmp_path / "out" / "edges.tsv")
    graph = read_graph(tmp_path / "out")
    assert graph.ids.tolist() == [str(i) for i in range(780)]
    assert graph.m == pytest.approx(2540, rel=0.01)
    assert graph.features.shape == (780, 5)
    assert graph.labels[graph.degrees.argmax()] == "V"


def test_like_takes_only_the_targets_nodes_and_edge_count(run):
    names = {i: f"n{i}" for i in range(200)}
    first, second = (nx.relabel_nodes(nx.gnm_random_graph(200, 500, s), names) for s in (0, 1))
    made = [
        graphopt.load(run).generate(like=target, anonymous=False)[0] for target in (first, second)
    ]
    assert set(made[0]) == set(first)
    assert made[0].number_of_edges() == pytest.approx(500, rel=0.01)
    assert made[0].edges == made[1].edges
    assert nx.average_clustering(made[0]) > 5 * nx.average_clustering(first)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("fit missing.tsv -o new", "missing.tsv does not exist"),
        ("fit tiny.tsv -o new", "too small"),
        ("fit {data} -o new --set epoch=3", "Did you mean 'epochs'?"),
        ("fit {data} -o new --set epochs=-1", "epochs = -1"),
        ("fit {data} -o new --set seed=1", "not a setting"),
        ("fit {data} -o new --config tiny.tsv", "name: value"),
        ("fit {data} -o new --preset best", "default, quick, paper"),
        ("fit {data} -o new --runners 100000", "Ask for fewer"),
        ("fit {data} -o new --gpus 64", "GPU(s)"),
        ("fit {data} -o new --reward-from {run}", "needs a run with a reward"),
        ("fit {data} -o {run}", "--overwrite"),
        ("fit {data} -o {run} --resume", "begun with encoder_updates=4"),
        ("fit {data} -o {data} --overwrite", "would replace the input"),
        ("generate {data} -o new", "no run.json"),
        ("generate {run} -o new --nodes 999999999", "limits"),
        ("generate {run} -o new --nodes 3", "too small"),
        ("generate {run} -o new --nodes 99 --like {data}", "not both"),
        ("generate {run} -o new --format pdf", "Unknown format"),
        ("explain {run} {data}", "no reward"),
        ("generate {run} -o new --target density=2", "Choose from: clustering"),
        ("generate {run} -o new --target clustering", "clustering=x2"),
        ("generate {run} -o new --target clustering=x9", "must be from 0 to 1"),
        ("generate {run} -o new --target clustering=nan", "must be from 0 to 1"),
        ("generate {run} -o new --target triangles=1 --target Triangles=2", "twice"),
        ("generate {run} -o new --target mean_degree=99", "cannot have that mean degree"),
        ("fit {data} -o new --start-from missing", "missing"),
        ("fit {data} -o new --start-from {run}", "pretrained"),
        ("fit {data} -o new --start-from builtin --set width=8", "width cannot be combined with"),
        ("fit {data} -o new --start-from builtin --preset paper", "default or quick"),
        ("pretrain . -o new", "no graph of at least"),
    ],
)
def test_bad_input_gets_one_message_before_ray(
    cli, data, run, tmp_path, monkeypatch, words, message
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("graphopt.models.training.ray_session", None)
    (tmp_path / "tiny.tsv").write_text("1\t2\n2\t3\n")
    outcome = cli(*(word.format(data=data, run=run) for word in words.split()))
    assert outcome.status != 0
    assert message in outcome.err
    assert [path.name for path in tmp_path.iterdir()] == ["tiny.tsv"]
    assert (run / "run.json").exists()


def test_a_damaged_or_newer_run_is_named(run, tmp_path):
    copy = shutil.copytree(run, tmp_path / "copy")
    (copy / "formation.safetensors").write_bytes(b"half")
    with pytest.raises(graphopt.InputError, match=r"formation\.safetensors is missing or damaged"):
        graphopt.load(copy)
    (copy / "run.json").write_text('{"format": 99}')
    with pytest.raises(graphopt.InputError, match="newer"):
        graphopt.load(copy)


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "graphopt", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rsplit("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "generate" in done.stdout
    assert "typer" in imported
    assert not imported & {"torch", "ray", "pandas", "numba", "scipy"}


def test_python_warns_as_the_command_line_remarks(cli, data, tmp_path):
    folder = shutil.copytree(data, tmp_path / "data")
    with pytest.warns(graphopt.GraphOptWarning, match="weights") as caught:
        quick(folder, weight=False)
    fitted = cli("fit", folder, "-o", tmp_path / "run", "--unweighted", *QUICK)
    assert str(caught[0].message) in fitted.err
    with pytest.warns(graphopt.GraphOptWarning, match="edge directions"):
        graphopt.compare(nx.path_graph(4, nx.DiGraph), nx.path_graph(4), directed=False)


def test_ids_that_differ_only_in_normal_form_are_pointed_out():
    graph = nx.path_graph(["Zoë", "ZOË", "José", unicodedata.normalize("NFD", "José")])
    with pytest.warns(graphopt.GraphOptWarning) as caught:
        graphopt.compare(graph, graph)
    assert any(r"normal form ('Jos\xe9', 'Jose\u0301')" in str(one.message) for one in caught)


@pytest.mark.parametrize("extension", ["tsv", "parquet", "gml"])
def test_a_sample_keeps_its_isolated_nodes(run, tmp_path, extension):
    (record,) = graphopt.load(run).write_samples(tmp_path, format=extension)
    table = graphopt.compare(record["file"], record["file"])
    assert table.loc["nodes", ["real", "mean"]].tolist() == [78, 78]
    assert table["error"].abs().max() == 0


@pytest.mark.parametrize("limit", [0, 10, 13, 16, 19])
def test_the_demo_graph_keeps_any_limit_on_overlap(limit):
    graph = nx.les_miserables_graph()
    table = graphopt.compare(graph, quick(graph, max_overlap=limit).generate(5, anonymous=False))
    assert table.loc["overlap"].max() <= limit
    assert table.loc["edges", "error"] < 1


def test_a_frozen_encoder_needs_drawn_ends():
    with pytest.raises(graphopt.InputError, match="needs draw_ends"):
        graphopt.fit(nx.karate_club_graph(), preset="paper", draw_ends=False)


@pytest.mark.parametrize(
    "settings",
    [{"preset": "paper"}, {"preset": "published"}, {"preset": "published", "draw_ends": True}],
)
def test_the_papers_untrained_process_forms_edges(settings, tmp_path):
    model = graphopt.fit(nx.karate_club_graph(), tmp_path, epochs=0, max_steps=100, **settings)
    assert model.generate()[0].number_of_edges() > 10
    assert graphopt.load(tmp_path).generate()[0].edges == model.generate()[0].edges


def test_several_nodes_each_get_their_list(cli, run, tmp_path):
    words = "predict", run, "--top", 2, "--method", "policy", "-o", tmp_path / "links.tsv"
    assert cli(*words, "--node", "Javert", "--node", "Myriel").status == 0
    listed = graphopt.load(run).predict(top=2, node=["Javert", "Myriel"], method="policy")
    assert listed["source"].tolist() == ["Javert", "Javert", "Myriel", "Myriel"]
    assert pd.read_csv(tmp_path / "links.tsv", sep="\t")["target"].equals(listed["target"])
    grid = quick(nx.grid_2d_graph(5, 5))
    assert grid.predict(top=1, node=(0, 1), method="policy")["source"].tolist() == [(0, 1)]


def test_an_unknown_id_can_be_skipped(cli, run, tmp_path):
    (tmp_path / "pairs.csv").write_text("Javert,Zorro\nJavert,Myriel\n")
    words = "predict", run, "--pairs", tmp_path / "pairs.csv", "-o", tmp_path / "links.tsv"
    assert "--skip-unknown" in cli(*words).err
    assert "Skipped 1 of 2 pairs" in cli(*words, "--method", "policy", "--skip-unknown").err
    assert pd.read_csv(tmp_path / "links.tsv", sep="\t")["target"].tolist() == ["Myriel"]
