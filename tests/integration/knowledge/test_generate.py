from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import graphopt
from graphopt.envs.process import rollout
from graphopt.envs.triples.features import FEATURE_COUNT, INVERSE, PATHS


def test_a_sample_keeps_counts_kinds_and_patterns_without_copying(model, town):
    real, samples = town[100:], model.generate(2, anonymous=False)
    assert not samples[0].equals(samples[1])
    for sample in samples:
        assert not sample.duplicated().any() and (sample["head"] != sample["tail"]).all()
        assert (
            sample["relation"].value_counts().to_dict() == real["relation"].value_counts().to_dict()
        )

    table = graphopt.compare(real, samples)
    assert table.loc["entity_kinds_kept", "mean"] == 100
    assert table.loc["overlap", "mean"] < 40
    for pattern in ("inverse", "symmetric", "closed_2_path"):
        assert table.loc[pattern, "error"] < table.loc[pattern, "control_error"] / 2


def test_compare_sees_a_copy_a_renamed_copy_and_misplaced_entities(town):
    renamed = town.assign(head=town["head"] + "x", tail=town["tail"] + "x")
    flipped = town.assign(head=town["tail"], tail=town["head"])
    table = graphopt.compare(town, [town, renamed, flipped])
    assert table.loc["overlap", "graph-0"] == 100 and pd.isna(table.loc["overlap", "graph-1"])
    assert table.loc["structural_copying", "graph-1"] == 100
    assert table.loc["entity_kinds_kept", "graph-2"] == pytest.approx(100 * 300 / len(town))


def test_the_expert_rebuilds_the_real_graph(model):
    process = model.process.env
    episode = process.episode(np.random.default_rng(0))
    for _ in range(process.steps):
        episode.replay(np.ones(len(process.role_weights)))
    np.testing.assert_array_equal(
        np.unique(episode.finished, axis=0), np.unique(process.triples, axis=0)
    )
    assert process.expert_states().shape[1:] == (process.steps + 1, process.state_size)


def test_an_action_steers_the_formation(model):
    process = replace(model.process.env, role_weights=0 * model.process.env.role_weights)

    def inverse_rate(push):
        action = np.zeros(FEATURE_COUNT)
        action[INVERSE : PATHS + 1] = push
        episode = rollout(process, lambda state: action, np.random.default_rng(0))
        return episode.statistics()[0]

    assert inverse_rate(-1) < inverse_rate(0) < inverse_rate(1)


@pytest.mark.ray
def test_sac_and_the_reward_train_on_triples(local_ray, town, small, tmp_path):
    settings = small | {"epochs": 2, "episodes": 2, "updates": 20}
    trained = graphopt.fit(town, tmp_path / "run", **settings)
    assert [row["epoch"] for row in trained.metrics] == [1, 2]
    assert "reward_loss" in trained.metrics[0] and not np.any(trained.completer.correction)

    query, loaded = ("p1", "born_in", "?"), graphopt.load(tmp_path / "run")
    answers = trained.complete(query, method="policy")
    pd.testing.assert_frame_equal(loaded.complete(query, method="policy"), answers)

    (tmp_path / "run" / "run.json").unlink()
    resumed = graphopt.fit(town, tmp_path / "run", resume=True, **settings)
    pd.testing.assert_frame_equal(resumed.generate()[0], trained.generate()[0])
