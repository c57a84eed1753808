"""Combine the processes of many graphs into one, to train a single policy and reward on all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphopt.common.arrays import Arrays
from graphopt.envs.process import Episode, Process, Revisable

CHEAP_EDGES = 3000
"""Above this many edges, a graph is drawn in inverse proportion to the root of its size."""


@dataclass(frozen=True, eq=False)
class Mixture:
    """A `Process` that runs each episode on one of its `parts`, drawn at random."""

    parts: Sequence[Process]
    edges: Sequence[int]  # The edge count of each part's graph.
    vary: Callable[[Any, np.random.Generator], Process] | None = None
    """Returns a variant of the drawn part, for one episode."""

    @property
    def steps(self) -> int:
        return max(one.steps for one in self.parts)

    @property
    def state_size(self) -> int:
        return self.parts[0].state_size

    @property
    def action_size(self) -> int:
        return self.parts[0].action_size

    def episode(self, rng: np.random.Generator) -> "MixtureEpisode":
        odds = np.maximum(self.edges, CHEAP_EDGES) ** -0.5
        part = self.parts[rng.choice(len(odds), p=odds / odds.sum())]
        return MixtureEpisode(
            (self.vary(part, rng) if self.vary else part).episode(rng), part.steps
        )

    def expert_states(self) -> np.ndarray:
        """Return all parts' expert states. A shorter trajectory repeats its last state."""
        return np.concatenate(
            [
                np.pad(one.expert_states(), ((0, 0), (0, self.steps - one.steps), (0, 0)), "edge")
                for one in self.parts
            ]
        )


@dataclass
class MixtureEpisode:
    """Wraps an episode so that it ends after its own part's number of steps."""

    episode: Episode
    steps_left: int

    def observe(self) -> np.ndarray:
        return self.episode.observe()

    def advance(self, action: np.ndarray) -> bool:
        self.steps_left -= 1
        return bool(self.episode.advance(action)) or not self.steps_left

    def examples(self, reward: Arrays | None) -> np.ndarray | None:
        return self.episode.examples(reward) if isinstance(self.episode, Revisable) else None

    def errors(self) -> dict[str, float]:
        return self.episode.errors()
