import numpy as np
import pytest
import torch

from graphopt.common.arrays import part
from graphopt.common.torch_state import arrays_of
from graphopt.irl_service.reward import RewardNetwork, RewardTrainer, guided_cost_loss
from graphopt.irl_service.settings import RewardSettings
from graphopt.irl_service.store import Shard, Trajectory, pick


def trajectories(centre, count, seed):
    states = np.random.default_rng(seed).normal(centre, 0.3, (count, 6, 3)).astype(np.float32)
    return [Trajectory(one, np.zeros(5, np.float32)) for one in states]


def refit(trainer, epochs):
    experts = np.array([one.states for one in trajectories(0, 8, 0)])
    generated = trajectories([2, 0, 0], 8, 1) + trajectories([-2, 0, 0], 8, 2)
    return [trainer.refit(experts, [generated] * 30, epoch) for epoch in epochs]


def test_the_reward_learns_what_tells_the_expert_apart():
    trainer = RewardTrainer(3, RewardSettings(), seed=0)
    losses = refit(trainer, range(4))
    expert, low, high, other = trainer.network.score(
        np.array([[0, 0, 0], [-2, 0, 0], [2, 0, 0], [0, 1, 0]])
    )
    assert losses[-1] < losses[0] - 0.1
    assert expert > max(low, high) + 0.5
    assert abs(other - expert) < 0.25


def test_a_restored_trainer_continues_identically():
    whole, first, second = (RewardTrainer(3, RewardSettings(), seed=0) for _ in range(3))
    refit(whole, [1, 2])
    refit(first, [1])
    second.restore(first.state())
    refit(second, [2])
    np.testing.assert_equal(second.state(), whole.state())
    loaded = RewardNetwork.from_arrays(part(whole.state(), "network"))
    np.testing.assert_equal(arrays_of(loaded), arrays_of(whole.network))


def test_importance_weights_are_one_over_q_with_a_mean_of_one():
    expert, generated = torch.tensor([1.0]), torch.tensor([0.5, -1.0])
    q = torch.tensor([0.1, 0.3])
    expected = np.log(np.e + 1.5 * np.exp(0.5) + 0.5 * np.exp(-1)) - 1
    assert guided_cost_loss(expert, generated, q.log()).item() == pytest.approx(expected)


def test_a_store_is_bounded_and_draws_are_half_recent():
    shard = Shard(capacity=3)
    shard.add(dict(enumerate(trajectories(0, 5, 0))))
    assert sorted(shard.get(list(range(5)))) == [2, 3, 4]
    serials = pick(total=1000, capacity=500, shape=(50, 16), rng=np.random.default_rng(0))
    assert serials[:, :8].min() >= 984
    assert 500 <= serials[:, 8:].min() < 550
    assert serials.max() < 1000
