"""What earlier releases stored still opens, and what they offered can still be called."""

import inspect
import json
import runpy
import shutil
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import graphopt
from graphopt.common.arrays import join
from graphopt.common.torch_state import arrays_of
from graphopt.envs.view import View
from graphopt.rllib_models.policy import Actor
from graphopt.runs.checkpoints import check_same_job
from graphopt.runs.migrations import migrate_snapshot
from graphopt.runs.store import load_arrays, store_arrays

STORED = Path(__file__).parent / "stored"
MAKER = runpy.run_path(str(STORED / "make.py"))
SAMPLING = "folder count * nodes like seed format overwrite address target anonymous"
FLAGS = "directed bipartite weight time node_table"
# Arguments before the star may also be given by position. Add to this table; never take from it.
SIGNATURES = {
    "fit": "data output * preset seed config reward_from address resume overwrite progress given "
    f"start_from objective {FLAGS}",
    "pretrain": "data output * given validate seed config address resume overwrite progress",
    "PretrainedModel.save": "self path * overwrite",
    "evaluate": "data output * test hold_out methods baselines rollout top preset seed config "
    f"overwrite address progress negatives {FLAGS}",
    "compare": f"data graphs * collections {FLAGS}",
    "read": f"path columns sheet * {FLAGS}",
    "make_env": "run * objective",
    "load": "path *",
    "report": "path * anonymous",
    "GraphModel.generate": "self count * nodes like seed address target anonymous",
    "GraphModel.audit": "self count * anonymous seed",
    "GraphModel.verdict": "self *",
    "GraphModel.write_samples": f"self {SAMPLING}",
    "GraphModel.predict": "self pairs * top node method skip_unknown "
    "per_node candidates repeats graph why",
    "GraphModel.save": "self path * overwrite",
    "GraphModel.export": "self path * overwrite",
    "KnowledgeModel.generate": "self count * seed address",
    "KnowledgeModel.write_samples": f"self {SAMPLING}",
    "KnowledgeModel.complete": "self queries top method * skip_unknown graph why",
    "KnowledgeModel.save": "self path * overwrite",
    "Evaluation.save": "self path * overwrite",
    "LDSClassifier": "preset * k metric tau outer_rate outer_decay inner_rate episodes "
    "fill_missing settings config random_state verbose",
    "LDSClassifier.fit": "self X y * graph split label sheet output resume overwrite",
    "LDSClassifier.predict": "self X graph *",
    "LDSClassifier.predict_proba": "self X graph *",
    "LDSClassifier.classify": "self X graph * fill_missing sheet",
    "LDSClassifier.save": "self path * overwrite",
}


@pytest.mark.parametrize("name", SIGNATURES)
def test_released_arguments_remain(name):
    parameters = inspect.signature(reduce(getattr, name.split("."), graphopt)).parameters
    by_position, by_name = (part.split() for part in SIGNATURES[name].split("*"))
    positional = [p.name for p in parameters.values() if p.kind is p.POSITIONAL_OR_KEYWORD]
    assert positional[: len(by_position)] == by_position
    assert set(by_name) <= parameters.keys()


@pytest.mark.parametrize("name", ["GraphModel", "KnowledgeModel"])
def test_released_attributes_remain(name):
    model = graphopt.load(STORED / "format-1" / name.removesuffix("Model").lower())
    assert type(model) is getattr(graphopt, name)
    assert (model.seed, model.settings.judge_every, len(model.metrics)) == (0, 4, 2)
    assert model.path.is_dir() and model.summary()["epochs"] == 2


@pytest.fixture(params=[1, 2, 3])
def stored(request, tmp_path):
    return shutil.copytree(STORED / f"format-{request.param}", tmp_path / "stored")


def test_stored_runs_give_the_same_answers(stored):
    now = MAKER["answers"](stored)
    answers = json.loads((stored / "answers.json").read_text())
    del answers["reward"]  # That reward scored whole states, so the built-in one replaces it.
    answers.pop("growth", None)  # This policy read a GNN's state. Its samples are tested below.
    for name, before in answers.items():
        assert now[name] == pytest.approx(before, rel=1e-3, abs=1e-4), name
    assert graphopt.load(stored / "graph").generate()[0].number_of_edges() == 78
    assert len(graphopt.load(stored / "knowledge").generate()[0]) == 90
    for run in filter(Path.exists, (stored / name for name in MAKER["LATER"])):
        assert graphopt.load(run).generate()[0].number_of_edges() == pytest.approx(78, rel=0.5)
    if (stored / "pretrained").exists():
        assert graphopt.load(stored / "pretrained").summary()["graphs"]
        with pytest.raises(graphopt.InputError, match="must be pretrained again"):
            graphopt.fit(MAKER["GRAPH"], start_from=stored / "pretrained", epochs=0)
    assert len(graphopt.load(stored / "graph").explain(MAKER["GRAPH"]).scores) == 2
    if (stored / "flagged").exists():
        flagged = graphopt.load(stored / "flagged")
        assert flagged.graph.frame().iloc[0].tolist() == ["member 0", "member 1", 4, "2024-01-01"]
        assert flagged.graph.attributes["club"][0] == "Mr. Hi"
        assert [*flagged.generate()[0]] == ["source", "target", "weight", "time"]
    labels = graphopt.load(stored / "sweep" / "best").predict(MAKER["ROWS"][20:])
    assert (labels == ["oak", "elm"] * 20).mean() > 0.9
    assert "Trial 0 is the best" in graphopt.report(stored / "sweep").read_text()


@pytest.mark.parametrize("stored", [2, 3], indirect=True)
def test_an_old_run_given_nothing_is_revised_and_can_be_exported(stored):
    model = graphopt.load(stored / "growth")
    errors = graphopt.compare(MAKER["GRAPH"], model.generate(8))["error"]
    assert errors["edges"] < 15 and errors["clustering"] < 15
    model.export(stored / "again")
    assert graphopt.load(stored / "again").generate()[0].edges == model.generate()[0].edges


@pytest.mark.parametrize("stored", [3], indirect=True)
def test_an_old_export_can_be_exported_again(stored):
    model = graphopt.load(stored / "export")
    model.export(stored / "again")
    assert graphopt.load(stored / "again").generate()[0].equals(model.generate()[0])


def test_the_settings_that_a_sweep_wrote_can_still_be_used(tmp_path):
    (tmp_path / "best.yaml").write_text("aiming_rounds: 4\nepochs: 0\nsweeps: 4\n")
    with pytest.warns(graphopt.GraphOptWarning, match="aiming_rounds"):
        assert graphopt.fit(MAKER["GRAPH"], config=tmp_path / "best.yaml").settings.sweeps == 4


def test_the_old_name_of_the_default_process_is_accepted():
    model = graphopt.fit(MAKER["GRAPH"], preset="quick", process="taste")
    assert model.settings.process == "degrees"


def test_a_sweep_over_the_process_is_still_the_same_job(tmp_path):
    def job(name):
        return {"process": name, "space": {"process": {"values": [name, "growth"]}}}

    check_same_job(tmp_path, job("taste"), job("degrees"))


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("checkpoint/cloned", "12/plan/room", "12/conditioning/target_size"),
        ("checkpoint/cloned", "0/tastes", "0/logit_weights"),
        ("start", "ranker/role_taste", "ranker/role_weights"),
        ("extra-inductive", "ranker/role_taste", "ranker/role_weights"),
        ("extra-link_ranker", "content", "content"),
    ],
)
def test_old_keys_are_renamed_in_checkpoints_and_caches(tmp_path, file, old, new):
    (tmp_path / "checkpoint").mkdir()
    store_arrays(tmp_path, file, {old: np.ones(1)})
    assert [*load_arrays(tmp_path, file)] == [new]


def test_a_removed_setting_is_ignored_and_named():
    with pytest.warns(graphopt.GraphOptWarning, match="ignored: steps, subgraph_nodes"):
        graphopt.fit(MAKER["GRAPH"], preset="quick", steps=4, subgraph_nodes=256)


@pytest.mark.parametrize("stored", [1], indirect=True)
def test_a_policy_trained_with_subgraph_nodes_acts_on_the_state_alone(stored):
    folder, expected = stored / "graph", MAKER["action"](stored / "graph")
    first = load_arrays(folder, "policy")["head.layers.0.weight"]
    state_size = first.shape[1]
    viewing = arrays_of(Actor(state_size, 1, len(first), View(8, 32, 4, 16)))
    viewing["head.layers.0.weight"][:, :state_size] = first
    kept = {
        name: one for name, one in viewing.items() if name.startswith(("reader", "head.layers.0.w"))
    }
    store_arrays(folder, "policy", load_arrays(folder, "policy") | kept)
    run = json.loads((folder / "run.json").read_text())
    run["settings"] |= {"subgraph_nodes": 8, "draws": 64, "likelihood_start": False}
    (folder / "run.json").write_text(json.dumps(run))
    assert MAKER["action"](folder) == pytest.approx(expected)
    assert graphopt.load(folder).generate()[0].number_of_edges() == 78
    with pytest.raises(graphopt.InputError, match="begun with subgraph_nodes"):
        migrate_snapshot(join(policy=viewing), revises=True)


@pytest.mark.ray
def test_a_checkpoint_from_the_middle_of_a_run_resumes(stored, local_ray):
    folder, settings = stored / "interrupted", MAKER["TINY"]
    (first,) = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    before = load_arrays(folder / "checkpoint", "state")
    resumed = graphopt.fit(MAKER["GRAPH"], folder, resume=True, **settings)
    assert resumed.metrics[0] == first and len(graphopt.load(folder).metrics) == 2
    after = load_arrays(folder / "checkpoint", "state")
    added = settings["episodes"] * (resumed.process.env.steps + 1)
    assert after["replay/written"] == before["replay/written"] + added and resumed.has_own_reward
    assert np.array_equal(
        after["replay/actions"][: before["replay/written"]], before["replay/actions"]
    )


@pytest.mark.parametrize("stored", [2, 3], indirect=True)
def test_an_old_run_of_the_preset_paper_resumes_with_that_preset(stored):
    settings = MAKER["TINY"] | {"preset": "paper", "encoder_updates": 2}
    model = graphopt.fit(MAKER["GRAPH"], stored / "paper", resume=True, **settings)
    assert model.settings.draw_ends and model.settings.freeze_encoder


@pytest.mark.parametrize("stored", [1, 3], indirect=True)
def test_a_run_of_lds_classifies_and_its_checkpoint_resumes(stored):
    folder, truth = stored / "interrupted-labels", ["oak", "elm"] * 30
    before = (folder / "metrics.jsonl").read_text()
    resumed = MAKER["fit_labels"](folder, resume=True)
    assert (folder / "metrics.jsonl").read_text().startswith(before) and len(resumed.history_) == 3
    assert (resumed.transduction_ == truth).mean() > 0.9
    model = graphopt.load(stored / "labels")
    listed = pd.read_csv(stored / "labels/edges.tsv", sep="\t")
    assert model.edges_["probability"].tolist() == listed["probability"].tolist()
    assert (model.predict(MAKER["GAPPY"], graph=MAKER["LINKS"]) == truth).mean() > 0.8


@pytest.mark.parametrize(("stored", "width"), [(1, 12), (3, 5)], indirect=["stored"])
def test_a_resumed_run_reads_its_table_as_its_own_format_did(stored, width):
    model = MAKER["fit_labels"](stored / "interrupted-numbered", MAKER["NUMBERED"], resume=True)
    assert len(model.history_) == 3 and model.run_.outcome.fitted.points.inputs.shape[1] == width


@pytest.mark.parametrize("stored", [1], indirect=True)
def test_an_old_run_with_gpu_learners_and_a_cpu_embedding_opens(stored):
    path = stored / "knowledge/run.json"
    run = json.loads(path.read_text())
    run["settings"] |= {"gpus": 1, "embedding_device": "cpu"}
    path.write_text(json.dumps(run))
    assert graphopt.load(path.parent).settings.device == "cpu"
