"""SAC and inverse RL on a real Ray."""

import json
import logging
import os
import random
import signal
import warnings
from dataclasses import replace
from pathlib import Path
from unittest import mock

import networkx as nx
import numpy as np
import pytest
import torch

import graphopt
from graphopt.common.arrays import part
from graphopt.graph_data.io.networks import to_networkx
from graphopt.graph_data.io.reading import read_graph
from graphopt.irl_service import actors
from graphopt.models import training
from graphopt.runs.store import load_arrays

pytestmark = [pytest.mark.ray, pytest.mark.usefixtures("local_ray")]

GRAPH = nx.powerlaw_cluster_graph(300, 3, 0.6, seed=0)
SMALL = {"encoder_updates": 8, "sweeps": 8}
BRIEF = SMALL | {"epochs": 4, "episodes": 4, "updates": 10, "reward_updates": 3, "judge_every": 2}


def mean_error(model):
    table = graphopt.compare(GRAPH, model.generate(8))
    return table.loc[["triangles", "clustering"], "error"].mean()


def assert_same_weights(first, second):
    np.testing.assert_equal(first.policy.arrays, second.policy.arrays)
    np.testing.assert_equal(first.reward, second.reward)


@pytest.fixture(scope="module")
def trained(local_ray, tmp_path_factory):
    return graphopt.fit(GRAPH, tmp_path_factory.mktemp("run"), epochs=15, **SMALL | {"sweeps": 0})


@pytest.fixture(scope="module")
def brief(local_ray):
    return graphopt.fit(GRAPH, **BRIEF)


def after_epoch(monkeypatch, epoch, act):
    """Call `act(algorithm)` once, when that epoch has been recorded."""
    from graphopt.rllib_models.training.algorithm import GraphOpt

    pending, original = [act], GraphOpt.training_step

    def watched(algorithm):
        if algorithm.epochs_done == epoch and pending:
            pending.pop()(algorithm)
        return original(algorithm)

    monkeypatch.setattr(GraphOpt, "training_step", watched)
    return pending


def kill(actor):
    import ray

    os.kill(ray.get(actor.__ray_call__.remote(lambda _: os.getpid())), signal.SIGKILL)


def test_sac_halves_the_error_of_the_built_graphs(trained):
    cloned = graphopt.fit(GRAPH, preset="quick", **SMALL | {"sweeps": 0})
    assert mean_error(trained) < 0.5 * mean_error(cloned)
    assert trained.metrics[-1]["alpha"] != pytest.approx(trained.settings.initial_alpha, rel=0.01)


def test_a_default_fit_learns_more_of_a_planted_pattern_than_an_untrained_reward_finds():
    """Leaves hang from the nodes of degree 7 and 11, and from none of the degrees between."""
    degree = np.arange(120) % 10 + 5
    is_host = np.isin(degree, (7, 11))
    graph = nx.random_degree_sequence_graph((degree - 3 * is_host).tolist(), seed=0, tries=50)
    graph.add_edges_from(enumerate(np.flatnonzero(is_host).repeat(3).tolist(), 120))

    def on_hosts(one):
        return np.mean(
            [one.degree[w] in (7, 11) for v in one if one.degree[v] == 1 for w in one[v]]
        )

    model = graphopt.fit(graph)
    learned, untrained = (
        np.mean([*map(on_hosts, one.generate(10))]) for one in (model, replace(model, reward=None))
    )
    assert learned > 1.15 * untrained
    assert model.metrics[-1]["reward_loss"] < model.metrics[0]["reward_loss"]


def test_the_callers_ray_logging_and_random_state_are_left_alone():
    import ray

    def state():
        loggers = [logging.getLogger(name) for name in ("", "ray", "ray.rllib")]
        generators = random.getstate(), np.random.get_state(), torch.get_rng_state().numpy()
        logs = [(one.level, one.handlers[:]) for one in loggers]
        return logs, generators, warnings.filters[:], os.environ.get("TUNE_ORIG_WORKING_DIR")

    kept, before = ray.put("the caller's"), state()
    graphopt.fit(nx.karate_club_graph(), **BRIEF | {"epochs": 1}).generate()
    np.testing.assert_equal(state(), before)
    assert ray.get(kept) == "the caller's"


def test_a_trained_run_survives_save_and_load(trained):
    loaded = graphopt.load(trained.path)
    assert_same_weights(loaded, trained)
    assert loaded.generate()[0].edges == trained.generate()[0].edges
    lines = (trained.path / "metrics.jsonl").read_text().splitlines()
    assert [json.loads(line)["epoch"] for line in lines] == list(range(1, 16))


def test_the_reward_ranks_rewired_copies(trained, cli):
    def rewired(share):
        copy, swaps = GRAPH.copy(), int(share * GRAPH.number_of_edges() / 2)
        return nx.double_edge_swap(copy, swaps, 100 * swaps, seed=0)

    scores = list(trained.explain(rewired(0.1), rewired(0.3), rewired(2)).scores.values())
    assert scores == sorted(scores, reverse=True)
    assert not trained.explain().note
    assert "if lower" in cli("explain", trained.path).out


def test_a_lent_reward_stays_frozen_and_revises_the_samples(trained):
    other = to_networkx(read_graph(nx.powerlaw_cluster_graph(250, 3, 0.5, seed=1)))
    model = graphopt.fit(other, reward_from=trained.path, **BRIEF | {"epochs": 1})
    np.testing.assert_equal(model.reward, trained.reward)
    np.testing.assert_equal(model.process.encoder, trained.process.encoder)
    assert model.generate()[0].edges != replace(model, reward=None).generate()[0].edges


def test_an_interrupted_run_resumes_to_the_same_weights(brief, tmp_path, monkeypatch, capsys):
    def interrupt(_):
        raise KeyboardInterrupt

    after_epoch(monkeypatch, 3, interrupt)
    with pytest.raises(KeyboardInterrupt):
        graphopt.fit(GRAPH, tmp_path, **BRIEF)
    with pytest.raises(graphopt.InputError, match="--resume"):
        graphopt.fit(GRAPH, tmp_path, **BRIEF)
    resumed = graphopt.fit(GRAPH, tmp_path, resume=True, progress=True, **BRIEF)
    assert "Resuming from epoch 1" in capsys.readouterr().err
    assert_same_weights(resumed, brief)
    assert [row["epoch"] for row in graphopt.load(tmp_path).metrics] == [1, 2, 3, 4]


@pytest.mark.drill
def test_a_dead_reward_actor_and_store_are_replaced(brief, monkeypatch):
    def kill_both(algorithm):
        kill(algorithm.service.host)
        kill(algorithm.service.shards[0])

    pending = after_epoch(monkeypatch, 2, kill_both)
    model = graphopt.fit(GRAPH, **BRIEF)
    assert not pending
    assert model.metrics[1]["reward_loss"] == brief.metrics[1]["reward_loss"]
    assert np.isfinite(model.metrics[3]["reward_loss"])


def test_a_fit_survives_a_dead_runner_and_ends_with_the_same_weights(monkeypatch):
    from graphopt.rllib_models.training import algorithm

    settings = BRIEF | {"epochs": 3, "reward": "distance"}
    pending = after_epoch(
        monkeypatch, 1, lambda a: kill(a.env_runner_group._worker_manager.actors()[1])
    )
    survivor = graphopt.fit(GRAPH, runners=2, **settings)
    assert not pending

    # The reference fit samples in this process, which is quicker, on the schedule of two runners.
    for schedule in (algorithm.epochs_ahead, algorithm.shares):
        planned = schedule(survivor.settings)
        monkeypatch.setattr(algorithm, schedule.__name__, lambda _, planned=planned: planned)
    assert_same_weights(survivor, graphopt.fit(GRAPH, **settings))


def test_a_full_disk_leaves_the_last_checkpoint_whole(tmp_path, monkeypatch):
    def fill_disk(_):
        monkeypatch.setattr(os, "fsync", lambda _: Path("/dev/full").write_bytes(b"more"))

    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    after_epoch(monkeypatch, 2, fill_disk)
    with pytest.raises(graphopt.GraphOptError, match=r"No space left.*--resume"):
        graphopt.fit(GRAPH, tmp_path / "run", reward="distance", **BRIEF)
    assert load_arrays(tmp_path / "run" / "checkpoint", "state")["counters/epochs_done"] == 2


def test_the_encoder_trains_end_to_end(tmp_path):
    brief = BRIEF | {"epochs": 2, "max_steps": 20, "batch_size": 16, "width": 16}
    model = graphopt.fit(nx.karate_club_graph(), tmp_path, preset="published", **brief)
    networks = part(load_arrays(tmp_path / "checkpoint", "state"), "learner/networks")
    name = "graph.rounds.0.send.0.weight"
    assert not np.allclose(networks[f"actor.reader.{name}"], networks[f"target_reader.{name}"])
    assert graphopt.load(tmp_path).generate()[0].edges == model.generate()[0].edges


def test_the_paper_preset_learns_to_close_triangles(tmp_path):
    graph = nx.windmill_graph(8, 4)
    model = graphopt.fit(graph, tmp_path, preset="paper", epochs=8, updates=150)
    trained = graphopt.compare(graph, graphopt.load(tmp_path).generate(10))["error"]
    model.policy = None
    untrained = graphopt.compare(graph, model.generate(10))["error"]
    assert trained["triangles"] < 0.7 * untrained["triangles"]


def test_a_run_begun_when_paper_meant_published_resumes_as_that(tmp_path):
    brief = BRIEF | {"epochs": 2, "max_steps": 8, "batch_size": 8, "width": 8, "reward_width": 8}
    brief["reward"] = "distance"
    begun = graphopt.fit(GRAPH, tmp_path, preset="published", **brief)
    with pytest.raises(graphopt.InputError, match="was begun with"):
        graphopt.fit(GRAPH, tmp_path, preset="paper", resume=True, **brief)
    job = json.loads((tmp_path / "job.json").read_text())
    del job["draw_ends"], job["freeze_encoder"]  # Earlier formats had neither.
    (tmp_path / "job.json").write_text(json.dumps(job))
    resumed = graphopt.fit(GRAPH, tmp_path, preset="paper", resume=True, **brief)
    assert resumed.settings == begun.settings


def test_a_sweep_keeps_a_best_run_and_resumes(cli, tmp_path):
    from graphopt.sweeps.formation import rollout_score

    nx.write_edgelist(nx.les_miserables_graph(), tmp_path / "edges.txt", data=False)
    command = ["sweep", "fit", tmp_path / "edges.txt", "-o", tmp_path / "sweep"]
    for name, value in (BRIEF | {"epochs": 2, "reward": "distance"}).items():
        command += ["--set", f"{name}={value}"]
    assert cli(*command, "--trials", 1, "--no-report").status == 0
    assert "--resume" in cli(*command).err
    assert print.__module__ == "builtins"
    result = json.loads(cli(*command, "--trials", 2, "--resume", "--json").out)
    assert [trial["error"] for trial in result["trials"]] == ["", ""]
    assert "Scores against settings" in (tmp_path / "sweep" / "report.html").read_text()
    best = graphopt.load(tmp_path / "sweep" / "best")
    assert best.settings.policy_rate == result["best"]["settings"]["policy_rate"]
    assert rollout_score(best)["mean_error"] == result["best"]["metrics"]["mean_error"]


def test_a_trial_can_be_scored_on_validation_links():
    from graphopt.processes.settings import FitSettings
    from graphopt.sweeps.formation import fit_trial

    shared = read_graph(GRAPH), FitSettings(epochs=0, **SMALL), 0, "links"
    assert fit_trial({"keep_shape": False}, shared, print)["auc"] > 0.7


@pytest.mark.drill
def test_spare_runners_sample_for_later_epochs_and_a_resumed_run_is_the_same(tmp_path, monkeypatch):
    def interrupt(algorithm):
        assert sorted(algorithm._rounds) == [2, 3]
        raise KeyboardInterrupt

    settings = BRIEF | {"episodes": 1, "runners": 2, "reward": "distance"}
    whole = graphopt.fit(GRAPH, **settings)
    after_epoch(monkeypatch, 1, interrupt)
    with pytest.raises(KeyboardInterrupt):
        graphopt.fit(GRAPH, tmp_path, **settings)
    assert_same_weights(graphopt.fit(GRAPH, tmp_path, resume=True, **settings), whole)


def test_a_fit_stops_every_reward_actor_that_it_starts():
    with (
        mock.patch.object(actors.ray, "start", wraps=actors.ray.start) as started,
        mock.patch.object(actors.ray, "kill", wraps=actors.ray.kill) as killed,
    ):
        graphopt.fit(nx.karate_club_graph(), **BRIEF | {"epochs": 1})
    assert len({call.args[0] for call in killed.call_args_list}) == started.call_count >= 2
