"""How an episode given degrees is divided into steps, and how many candidates an edge has."""

import numpy as np

from graphopt.envs.process import MOST_STEPS, even_cuts

FEWEST_EDGES_PER_STEP = 4
FEWEST_DRAWS, MOST_DRAWS = 5, 32
REFRESHES = 4
"""How many times the encoder runs in an episode."""


def draws_for(nodes: int) -> int:
    """Return the candidates to draw for a graph of this size. Small graphs can afford more."""
    return int(np.clip(800 / np.sqrt(nodes), FEWEST_DRAWS, MOST_DRAWS))


def step_cuts(edges: int) -> np.ndarray:
    """Return the edge count before each step and at the end. A small graph has fewer steps."""
    return even_cuts(edges, max(2, min(MOST_STEPS, edges // FEWEST_EDGES_PER_STEP)))


def refresh_steps(steps: int) -> np.ndarray:
    """Return the steps before which the encoder runs. The last is the end of the episode."""
    return np.unique(even_cuts(steps, REFRESHES))
