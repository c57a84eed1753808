"""Feedback that keeps the mixing by each node attribute at the expert's."""

from typing import NamedTuple

import numpy as np

from graphopt.envs.kernel.conditioning import Conditioning
from graphopt.graph_data.attributes import likeness

GAIN, MOST_CORRECTION = 1.5, 4.0


class Homophily(NamedTuple):
    course: np.ndarray
    """The expert's sum of `likeness` before each step, per edge of the whole graph."""
    spread: np.ndarray
    """The deviation of `likeness` over its edges."""

    @classmethod
    def of(
        cls, conditioning: Conditioning, orders: list[np.ndarray], cuts: np.ndarray
    ) -> "Homophily":
        alike = [likeness(conditioning.attributes, conditioning.categories, one) for one in orders]
        sums = np.mean([np.add.reduceat(one, cuts[:-1]) for one in alike], axis=0)
        course = np.pad(sums.cumsum(axis=0), ((1, 0), (0, 0))) / conditioning.m
        return cls(course, alike[0].std(axis=0).clip(0.1, 1))

    def correction(self, step: int, reached: np.ndarray) -> np.ndarray:
        """What to add to the attributes' logit weights, to make up about the gap in this step."""
        gap = (self.course[step] - reached) * (len(self.course) - 1)
        return (GAIN * gap / self.spread).clip(-MOST_CORRECTION, MOST_CORRECTION)


NO_HOMOPHILY = Homophily(np.zeros((0, 0)), np.zeros(0))
