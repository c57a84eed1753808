"""The processes of many graphs as one, for a policy and a reward that serve them all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphopt.common.arrays import Arrays
from graphopt.envs.process import Episode, Process, Revisable

CHEAP_EDGES = 3000
"""A larger graph is drawn less often, by the square root of its size."""


@dataclass(frozen=True, eq=False)
class Mixture:
    """A `Process` whose every episode is on one of its parts."""

    parts: Sequence[Process]
    edges: Sequence[int]
    vary: Callable[[Any, np.random.Generator], Process] | None = None
    """Changes the drawn part for that episode."""

    @property
    def steps(self) -> int:
        return max(one.steps for one in self.parts)

    @property
    def state_size(self) -> int:
        return self.parts[0].state_size

    @property
    def action_size(self) -> int:
        return self.parts[0].action_size

    def episode(self, rng: np.random.Generator) -> "Drawn":
        odds = np.maximum(self.edges, CHEAP_EDGES) ** -0.5
        part = self.parts[rng.choice(len(odds), p=odds / odds.sum())]
        return Drawn((self.vary(part, rng) if self.vary else part).episode(rng), part.steps)

    def expert_states(self) -> np.ndarray:
        """A small graph has fewer steps, and stays in its last state."""
        return np.concatenate(
            [
                np.pad(one.expert_states(), ((0, 0), (0, self.steps - one.steps), (0, 0)), "edge")
                for one in self.parts
            ]
        )


@dataclass
class Drawn:
    """An episode that says when its own steps are over."""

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
