"""How an episode given degrees is divided into steps, and how many candidates an edge has."""

import numpy as np

from graphopt.envs.process import MOST_STEPS, even_cuts

FEWEST_EDGES_PER_STEP = 4
FEWEST_DRAWS, MOST_DRAWS = 5, 32
REFRESHES = 4
"""Passes of the encoder in an episode."""


def draws_for(nodes: int) -> int:
    """More draws follow the softmax more exactly, and a small graph can afford them."""
    return int(np.clip(800 / np.sqrt(nodes), FEWEST_DRAWS, MOST_DRAWS))


def step_cuts(edges: int) -> np.ndarray:
    """The number of edges before each step, and at the end. A small graph has fewer steps."""
    return even_cuts(edges, max(2, min(MOST_STEPS, edges // FEWEST_EDGES_PER_STEP)))


def refresh_steps(steps: int) -> np.ndarray:
    """The steps before which the encoder runs. The last is the end of the episode."""
    return np.unique(even_cuts(steps, REFRESHES))
