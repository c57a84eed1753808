import numpy as np
import torch
from torch.distributions import Normal, TanhTransform, TransformedDistribution

from graphopt.common.torch_state import seeded
from graphopt.envs.view import View
from graphopt.rllib_models.policy import GaussianHead
from graphopt.rllib_models.replay import Replay, Rollout
from graphopt.rllib_models.sac import SacNetworks, sac_losses
from graphopt.rllib_models.settings import SacSettings
from graphopt.rllib_models.view_reader import ViewReader


def counting(first, steps):
    observations = np.arange(first, first + steps + 1, dtype=np.float32)[:, None]
    return Rollout(observations, -observations[:-1], np.zeros(steps, np.float32), {})


def test_replay_is_relabelled_and_never_steps_across_episodes():
    replay = Replay(capacity=10, observation_size=1, action_size=1)
    for first in (100, 200, 300):
        replay.add(counting(first, 3))
    restored = Replay(10, 1, 1)
    restored.restore(replay.state())
    batch = restored.sample(200, lambda before, after: 2 * after[:, 0], np.random.default_rng(0))
    assert set(batch["obs"].ravel()) == {102, 200, 201, 202, 300, 301, 302}
    assert np.array_equal(batch["new_obs"], 1 - batch["actions"])
    assert np.array_equal(batch["rewards"], 2 * batch["new_obs"][:, 0])
    assert np.array_equal(batch["terminateds"], batch["new_obs"][:, 0] % 100 == 3)


def test_the_log_density_is_that_of_a_squashed_normal():
    with seeded(0):
        head, inputs = GaussianHead(3, 4, 8), torch.randn(16, 3)
        action, log_p = head.sample(inputs)
    mean, log_std = head(inputs)
    law = TransformedDistribution(Normal(mean, log_std.exp()), TanhTransform())
    assert torch.allclose(log_p, law.log_prob(action).sum(dim=-1), atol=1e-3)


def test_each_loss_reaches_only_its_own_weights():
    view, settings = View(4, 4, 2, 8), SacSettings()
    row = np.append([0.5, 0.1], view.pack(np.eye(4, 2), np.array([[0, 1], [1, 2]])))
    observations = torch.tensor(row, dtype=torch.float32).repeat(5, 1)
    batch = {"obs": observations, "new_obs": observations, "actions": torch.zeros(5, 3)}
    batch |= {"rewards": torch.ones(5), "terminateds": torch.zeros(5, dtype=torch.bool)}
    reached = {}
    for name in ("critic_loss", "policy_loss", "alpha_loss"):
        with seeded(0):
            networks, log_alpha = SacNetworks(2, 3, settings, view), torch.zeros(1).requires_grad_()
            sac_losses(batch, networks(batch), log_alpha, settings)[name].backward()
        parts = {"critic": networks.critic, "encoder": networks.actor.reader}
        parts = {
            k: list(v.parameters()) for k, v in (parts | {"head": networks.actor.head}).items()
        }
        parts["alpha"] = [log_alpha]
        reached[name] = {k for k, ps in parts.items() if all(p.grad is not None for p in ps)}
    assert reached == {
        "critic_loss": {"critic", "encoder"},
        "policy_loss": {"head"},
        "alpha_loss": {"alpha"},
    }


def test_a_padded_batch_reads_as_each_graph_alone():
    view, rng = View(nodes=6, edges=8, inputs=2, width=4), np.random.default_rng(0)
    graphs = [(4, [[0, 1], [2, 3]]), (6, [[0, 5], [5, 4], [1, 5]])]
    graphs = [(rng.random((n, 2), np.float32), np.array(edges)) for n, edges in graphs]
    reader = ViewReader(0, view)
    together = reader(torch.tensor(np.stack([view.pack(*graph) for graph in graphs])))
    alone = [reader.embed_nodes(*graph).mean(axis=0) for graph in graphs]
    np.testing.assert_allclose(together.detach(), alone, atol=1e-6)
