"""Behaviour cloning given nothing: fit the choice network to the expert's choices."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from graphopt.envs.growth.arrivals import WIDTH, Network
from graphopt.envs.growth.expert import expert_choices
from graphopt.envs.growth.features import COUNT
from graphopt.envs.growth.layout import Schedule
from graphopt.envs.growth.orders import Expert
from graphopt.rllib_models.descent import descend, log_likelihood

RECORDED_CHOICES = 12_000
BATCH = 64
STEP_READOUT = 0.3
"""The learning speed of each step's own readout, relative to the shared one."""
MASKED_LOGIT = -1e3
LEARNING_RATE = 8e-3


class ChoiceNetwork(nn.Module):
    """The trainable form of the network that `envs.growth.arrivals` runs.

    Each step has its own offsets to the first bias and the readout, because the parts of a graph
    that arrive at different times differ. For example, one holds the hub and another the cliques.
    """

    def __init__(self, steps: int) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(COUNT, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.readout = nn.Linear(WIDTH, 1, bias=False)
        self.step_bias = nn.Parameter(torch.zeros(steps, WIDTH))
        self.step_readout = nn.Parameter(torch.zeros(steps, WIDTH))

    def forward(self, features: Tensor, step: Tensor) -> Tensor:
        """Return each candidate's logit, using the parameters of its step."""
        biases, readouts = self._by_step()
        first = torch.addmm(biases.index_select(0, step), features, self.first.weight.T).relu_()
        return (self.second(first).relu_() * readouts.index_select(0, step)).sum(dim=1)

    def _by_step(self) -> tuple[Tensor, Tensor]:
        readouts = self.readout.weight + STEP_READOUT * self.step_readout
        return self.first.bias + self.step_bias, readouts

    def log_likelihood(
        self, features: Tensor, mass: Tensor, is_pick: Tensor, step: Tensor
    ) -> Tensor:
        """Return the log-likelihood of stopping, or of continuing and making the expert's pick.

        As in generation, the decision to continue uses only the sampled candidates. If the expert's
        pick were among them, the network would learn to stop too early.
        """
        rows, places = mass.nonzero(as_tuple=True)
        found = self(features[rows, places], step[rows]) + mass[rows, places].log()
        logits = torch.full_like(mass, MASKED_LOGIT).index_put((rows, places), found)
        stop, drawn, pick = logits[:, 0], logits[:, 1:-1], logits[:, -1:]
        continuing, others = (
            drawn.logsumexp(dim=1),
            drawn.masked_fill(is_pick[:, 1:-1], MASKED_LOGIT),
        )
        chosen = continuing + log_likelihood(torch.cat([pick, others], dim=1))
        return torch.where(is_pick[:, 0], stop, chosen) - torch.logaddexp(stop, continuing)

    def compiled(self) -> tuple[Network, np.ndarray]:
        """Return the layers and the readout as arrays for the compiled kernel."""
        biases, readouts = self._by_step()
        parts = self.first.weight.T, biases, self.second.weight.T, self.second.bias, readouts
        *layers, readout = (np.array(one.detach().numpy(), order="C") for one in parts)
        return Network(*layers), readout


def record_choices(
    experts: Sequence[Expert], schedule: Schedule, draws: int, rng: np.random.Generator
) -> list[Tensor]:
    """Record about `RECORDED_CHOICES` expert choices along newly drawn arrival orders."""
    mean_choices = np.mean([one.graph.n + one.graph.m for one in experts])
    drawn = rng.permutation(len(experts))[: int(4 * RECORDED_CHOICES / mean_choices) + 1]
    share = RECORDED_CHOICES / (len(drawn) * mean_choices)
    parts = [expert_choices(experts[i].history(rng), schedule, draws, share, rng) for i in drawn]
    return [torch.from_numpy(np.concatenate(part)) for part in zip(*parts, strict=True)]


def clone_choices(
    experts: Sequence[Expert],
    schedule: Schedule,
    draws: int,
    updates: int,
    rng: np.random.Generator,
) -> tuple[ChoiceNetwork, float]:
    """Train for `updates` steps, and return the network and its final loss in nats per choice."""
    network = ChoiceNetwork(len(schedule.most_partners))

    def losses() -> Iterator[Tensor]:
        while True:
            columns = record_choices(experts, schedule, draws, rng)
            for rows in torch.randperm(len(columns[0])).split(BATCH):
                yield -network.log_likelihood(*(column[rows] for column in columns)).mean()

    return network, descend(network, losses(), updates, LEARNING_RATE)
