"""With its defaults, a command writes nothing that names a real node, and says what it shares."""

import json
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

import graphopt

INPUTS = Path(__file__).with_name("inputs")
PAYMENTS = pd.read_csv(INPUTS / "edges.csv")
NOTHING = {"given": "nothing", "encoder_updates": 2, "cloning_updates": 30}


def table(path):
    return pd.read_csv(path, sep="\t")


def test_no_id_address_or_top_salary_is_written(cli, tmp_path):
    staff = pd.read_csv(INPUTS / "mgr_nodes.csv")
    graphopt.fit(INPUTS / "mgr_edges.csv", tmp_path / "run", preset="quick", node_table=staff)
    outcome = cli("generate", tmp_path / "run", "-n", 2, "-o", tmp_path / "out")
    assert "replaced in: manager, manager_mail" in outcome.err
    written = "".join(path.read_text() for path in (tmp_path / "out").glob("*.tsv"))
    assert not any(str(secret) in written for secret in [*staff["node"], "corp.example", 1234567])
    nodes = table(tmp_path / "out/nodes-0.tsv")
    assert [*nodes] == [*staff] and nodes["manager"].isin(nodes["node"]).all()

    assert cli("generate", tmp_path / "run", "--keep-ids", "-o", tmp_path / "kept").status == 0
    assert table(tmp_path / "kept/nodes.tsv").equals(staff)


def test_a_column_of_years_holds_years_alone(tmp_path):
    hired = pd.read_csv(INPUTS / "years-nodes.csv")
    graphopt.fit(INPUTS / "ring40.csv", preset="quick", node_table=hired).write_samples(tmp_path)
    assert set(table(tmp_path / "nodes-0.tsv")["hired"]) <= set(hired["hired"])


@pytest.mark.parametrize("exported", [False, True])
def test_weights_are_drawn(exported, tmp_path):
    model = graphopt.fit(PAYMENTS, preset="quick", weight="amount", **(NOTHING if exported else {}))
    amounts = model.graph.links.weight.round(2)
    if exported:
        model.export(tmp_path)
        stored = safetensors.numpy.load_file(tmp_path / "extra-annotator.safetensors").values()
        assert not any(
            np.isin([amounts.max(), round(100 * amounts.max())], a).any() for a in stored
        )
        model = graphopt.load(tmp_path)
    weights = model.generate()[0]["weight"]
    assert weights.isin(amounts).mean() < 0.15 and weights.round(2).equals(weights)
    assert amounts.min() < weights.min() and weights.max() < amounts.max()


def test_an_export_of_format_3_draws_its_weights_too():
    model = graphopt.load(Path(__file__).parent / "stored/format-3/export")
    real = model.extras["annotator"]["weights/quantiles"]
    (sample,) = model.generate()
    assert [*sample] == ["source", "target", "weight", "time"]
    assert sample["weight"].isin(real).mean() < 0.05
    assert sample["weight"].mean() == pytest.approx(real.mean(), rel=0.05)
    assert sample["time"].str.fullmatch(r"2024-\d\d-\d\d").all()
    nodes = next(model.samples(1, 0)).attributes
    assert set(nodes["club"]) == {"Mr. Hi", "Officer"}
    assert all(140 < height < 200 and round(height, 1) == height for height in nodes["height"])


@pytest.mark.parametrize(
    "asked",
    [{"like": PAYMENTS}, {"target": {"mean_degree": "x3"}}, {"target": {"clustering": 0.3}}],
)
def test_max_overlap_holds_with_other_options(asked, tmp_path):
    model = graphopt.fit(PAYMENTS, preset="quick", max_overlap=2)
    (record,) = model.write_samples(tmp_path, anonymous=False, **asked)
    ours = nx.from_pandas_edgelist(table(record["file"]))
    shared = nx.intersection(ours, nx.from_pandas_edgelist(PAYMENTS)).number_of_edges()
    assert 100 * shared / model.graph.m <= record["overlap"] + 1e-9 and record["overlap"] <= 2
    assert record["edges"] > 0.95 * model.graph.m * (3 if "mean_degree" in str(asked) else 1)


def test_nothing_is_written_past_max_overlap(monkeypatch, tmp_path):
    model = graphopt.fit(PAYMENTS, preset="quick", max_overlap=2)
    monkeypatch.setattr(type(model.process), "sampler", lambda *_: lambda rng: model.graph)
    with pytest.raises(graphopt.InputError, match="max_overlap is 2%"):
        model.write_samples(tmp_path / "out")
    assert not list(tmp_path.glob("out/*"))


@pytest.mark.parametrize("numbered", [False, True])
def test_compare_knows_when_it_cannot_measure_overlap(numbered, cli, tmp_path):
    edges = PAYMENTS[["source", "target"]].map(lambda name: int(name[1:]) if numbered else name)
    edges.to_csv(real := tmp_path / "real.csv", index=False)
    model = graphopt.fit(real, preset="quick")
    (hidden,) = model.write_samples(tmp_path / "hidden")
    (named,) = model.write_samples(tmp_path / "named", anonymous=False)
    assert hidden["overlap"] == named["overlap"] > 10

    outcome = cli("compare", real, hidden["file"])
    assert ["overlap", "-", "unknown", "-"] in map(str.split, outcome.out.splitlines())
    assert "ids do not name the real nodes" in outcome.err
    found = json.loads(cli("compare", real, hidden["file"], named["file"], "--json").out)
    assert found[hidden["file"]]["overlap"] is None
    assert found[named["file"]]["overlap"] == pytest.approx(named["overlap"])


def test_times_reidentify_the_busiest_nodes_only_if_ids_are_kept():
    """Each node is active for a short while, and many have the same degree."""
    rng = np.random.default_rng(0)
    source = rng.integers(300, size=1800)
    log = pd.DataFrame({"source": source, "target": (source + rng.integers(1, 30, 1800)) % 300})
    model = graphopt.fit(
        log.assign(t=source * 1000 + rng.integers(9000, size=1800)), preset="quick", time="t"
    )
    busiest = model.audit(5).loc["busiest_reidentified"]
    assert busiest["samples"] <= busiest["degrees_alone"] + 5

    model.process.anonymous = lambda: model.process
    leaky = model.audit(2)
    assert leaky.at["busiest_reidentified", "samples"] > busiest["samples"] + 20
    assert "given nothing" not in leaky.attrs["note"]


def test_revision_does_not_give_back_a_small_graph():
    graph = nx.barabasi_albert_graph(16, 2, seed=1)
    samples = graphopt.fit(graph, preset="quick").generate(20)
    assert not any(nx.is_isomorphic(graph, sample) for sample in samples)


def test_explain_says_when_the_reward_never_met_the_graph(cli, tmp_path):
    model = graphopt.fit(INPUTS / "mgr_edges.csv", tmp_path, preset="quick")
    found = model.explain()
    assert not found.reward and not found.scores and "not trained on this one" in found.note
    assert "change in a node's reward" not in cli("explain", tmp_path).out
    stored = graphopt.load(Path(__file__).parent / "stored/format-3/started").explain()
    assert not stored.reward and "reward was pretrained on other graphs" in stored.note
