from dataclasses import replace

import numpy as np
import pytest

from graphopt.graph_data.graph import simple_edges
from graphopt.lds.baselines import fixed_gcn, fixed_graphs
from graphopt.lds.bilevel import Bilevel, Episode
from graphopt.lds.final_fit import fit_final_model
from graphopt.lds.inner import Diverged, InnerProblem
from graphopt.lds.noise import RandomStream
from graphopt.lds.settings import PRESETS, LDSSettings

QUICK = {"episodes": 2, "inner_steps": 40, "samples": 4, "folds": 2, "trees": 10}


def quick(preset="default", **changes):
    refits = {"refits": 1} if preset == "default" else {}
    return LDSSettings(**PRESETS[preset] | QUICK | refits | changes)


def train(problem, settings, seed=0):
    run = Bilevel(problem, settings, seed)
    list(run.episodes())
    return run


def class_probabilities(run):
    return fit_final_model(run).fitted.class_probabilities()


def accuracy(run, truth):
    return np.mean(class_probabilities(run).argmax(axis=1) == truth)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("preset", PRESETS)
def test_learns_the_classes(make_problem, preset, sparse):
    problem, truth = make_problem(signal=2, sparse=sparse)
    assert accuracy(train(problem, quick(preset, teacher=False)), truth) > 0.88


def test_free_edges_move_to_pairs_of_one_class(make_problem):
    problem, truth = make_problem(signal=0.8)
    run = Bilevel(problem, quick("paper", tau=5, outer_rate=30), 0)
    first, second = truth[run.pairs.ends].T

    def agreement():
        return np.average(first == second, weights=run.edges.probabilities)

    before = agreement()
    list(run.episodes())
    assert agreement() > before + 0.02
    assert 0 <= run.edges.probabilities.min() <= run.edges.probabilities.max() <= 1


def test_hypergradients_keep_true_edges_and_drop_false_ones(make_problem):
    kept = []
    for edges in ({"true_edges": 600}, {"false_edges": 600}):
        problem, _ = make_problem(labelled=180, **edges)
        settings = quick(episodes=3, outer_patience=3, outer_rate=0.2, teacher=False)
        runs = [train(problem, settings, seed) for seed in range(3)]  # One seed alone is noisy.
        kept.append(np.mean([r.edges.probabilities[r.pairs.given].mean().item() for r in runs]))
    assert kept[0] > 0.9 and kept[1] < 0.8  # Both start at 0.95.


def test_learning_repairs_a_graph_that_the_frozen_start_cannot(make_problem):
    problem, truth = make_problem(n=600, signal=0.5, false_edges=2400, labelled=150)
    rings = [(row, (row + step) % 600) for row in range(600) for step in (3, 6, 9)]
    problem = replace(problem, edges=simple_edges(np.r_[problem.edges, rings], 600))
    learned, frozen = (
        train(problem, quick(outer_rate=rate, inner_steps=60, teacher=False)) for rate in (0.1, 0)
    )
    assert accuracy(learned, truth) > accuracy(frozen, truth) + 0.05
    first, second = truth[learned.pairs.ends[learned.pairs.given]].T
    kept = learned.edges.probabilities[learned.pairs.given].numpy()
    assert kept[first == second].mean() > kept[first != second].mean() + 0.3


def test_a_good_graph_helps_and_a_false_one_does_no_harm(make_problem):
    def score(**edges):
        problem, truth = make_problem(n=600, signal=0.8, labelled=300, **edges)
        return accuracy(train(problem, quick()), truth)

    alone = score()
    assert score(true_edges=1500) > alone + 0.1
    assert score(false_edges=1500) > alone - 0.03


def test_stops_when_learning_does_not_help(make_problem):
    problem, _ = make_problem()
    run = train(problem, quick(outer_rate=0, episodes=9, outer_patience=2))
    assert [episode.epoch for episode in run.history] == [0, 1, 2, 3]


@pytest.mark.parametrize(("accuracy", "best"), [(0.75, 1), (0.6, 0)])
def test_the_start_is_kept_only_if_it_is_clearly_better(make_problem, accuracy, best):
    run = Bilevel(make_problem()[0], quick(), 0)
    run.history = [Episode(0, 0.8, 0.5, 1, 1), Episode(1, accuracy, 0.5, 1, 1)]
    assert run.best.epoch == best


def test_the_best_episode_has_the_highest_accuracy_then_the_lowest_loss(make_problem):
    run = Bilevel(make_problem()[0], quick(), 0)
    scores = [(0.7, 0.5), (0.8, 0.9), (0.8, 0.6), (0.7, 0.1)]
    run.history = [Episode(number, *score, 1, 1) for number, score in enumerate(scores)]
    assert run.best.epoch == 2


def test_inner_training_stops_when_its_loss_is_flat(make_problem):
    problem, _ = make_problem()
    run = Bilevel(problem, quick("paper", inner_steps=5000), 0)
    inner = InnerProblem(
        run.gcn, run.edges, problem.labels, problem.labels.train, RandomStream(run.device, 0)
    )
    inner.solve()
    assert 40 <= inner.adam.steps < 1000


def test_inner_training_does_not_stop_before_it_has_begun(make_problem):
    problem, _ = make_problem(sparse=True)
    run = Bilevel(problem, quick("paper", inner_steps=200, inner_rate=1e-5), 0)
    inner = InnerProblem(
        run.gcn, run.edges, problem.labels, problem.labels.train, RandomStream(run.device, 0)
    )
    inner.solve()
    assert inner.adam.steps == 200


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("sparse", [False, True])
def test_a_seed_repeats_and_so_does_a_resumed_run(make_problem, preset, sparse):
    problem, _ = make_problem(sparse=sparse)
    settings = quick(preset, keep_start=False)
    whole = train(problem, settings)
    first = Bilevel(problem, settings, 0)
    episodes = first.episodes()
    next(episodes), next(episodes)
    second = Bilevel(problem, settings, 0)
    second.resume(first.checkpoint(), first.history)
    list(second.episodes())
    assert second.history == whole.history
    assert np.array_equal(class_probabilities(second), class_probabilities(whole))
    assert train(problem, settings, seed=1).history != whole.history


def test_divergence_is_an_error(make_problem):
    with pytest.raises(Diverged, match="inner_rate"):
        train(make_problem()[0], quick(inner_rate=1e30))


def test_baselines_learn_and_use_a_given_graph(make_problem):
    problem, truth = make_problem(true_edges=900)
    scores = {
        name: np.mean(fixed_gcn(problem, edges, problem.labels.fitting, 0) == truth)
        for name, edges in fixed_graphs(problem, quick()).items()
    }
    assert scores["kNN-GCN"] > 0.65 and scores["GCN on the given graph"] > 0.95
