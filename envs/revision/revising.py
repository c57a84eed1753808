"""Revise a built graph: Metropolis sweeps, while the reward's last layer goes on adapting.

The reward is `last @ sums`, less a quadratic penalty on the gap between the sums and their goal.
After each step, the penalty's pull is added to `last`, as in the method of multipliers. So a gap
that persists is pushed ever harder, and ends near zero.
"""

from collections.abc import Callable

import numpy as np

from graphopt.envs.kernel.conditioning import Conditioning
from graphopt.envs.revision.chain import Chain
from graphopt.envs.revision.goal import Goal
from graphopt.envs.revision.layout import FEATURES, Input, Total
from graphopt.envs.revision.reward import Reward

SWEEP_WORK = 15_000_000
"""A sweep is a proposal for each end of an edge, or this much work and one more unit an edge."""
SWEEPS_PER_STEP, FEWEST_STEPS, MOST_STEPS = 4, 2, 24
STIFFNESS, ADAPTATION = (0.03, 0.4), 0.15
"""Of the penalty, in the first step and the last. At 1, a usual swap moves each sum by one unit."""
TOLERANCE_STIFFNESS, SWAP_STIFFNESS = 4.0, 30.0
"""Of each total's own penalty in the last step, for a gap of one tolerance and of one usual swap.

That penalty starts near zero, so that the chain mixes first.
"""
STRAY_COST = 3.0
"""What the reward loses for each unit of `Total.STRAY_EDGES`."""
SAMPLED_SWAPS, RESCALE_EVERY, RIDGE = 600, 6, 0.01
PATH_SOURCES, PATH_TOLERANCE = 128, 0.01
SEARCH_WORK = 40
"""What a search from those sources costs, for each edge and each hop of a mean path."""
BATCH, FEWEST_BATCHES = 1000, 4
"""Proposals between two searches for paths, where the budget can pay for so many searches."""


def revised(
    edges: np.ndarray,
    given: Conditioning,
    goal: Goal,
    reward: Reward,
    sweeps: int,
    rng: np.random.Generator,
) -> Chain:
    """Swap the ends of edges under the reward. Degrees, sides and components stay as they are.

    Args:
        edges: The built graph, in the order of its formation.
        given: What it was built from.
        goal: Where its totals should end.
        reward: The reward of a node's surroundings.
        sweeps: The budget of edits.
        rng: The source of all proposals.

    Returns:
        The chain, which holds the revised graph.
    """
    chain = Chain(edges, given, rng, reward.layer, goal.original, goal.keeps_groups)
    wanted, tolerance = goal.totals(chain)
    is_total, last = np.isfinite(tolerance), np.zeros(len(wanted))
    is_used = is_total.copy()
    if goal.keeps_surroundings:
        wanted[-FEATURES:] = reward.expected * np.count_nonzero(chain.nodes.degree)
        is_used[-FEATURES:], last[-FEATURES:] = True, reward.last
        is_used[Input.CLUSTERING - FEATURES] = False  # It is a total already.
    last[Total.STRAY_EDGES] = -STRAY_COST
    chain.objective.limits[Total.COPIES] = chain.sums[Total.COPIES]
    for total in (Total.TRIANGLES, Total.FOUR_CYCLES):
        if is_total[total] and not wanted[total]:
            chain.objective.limits[total] = 0

    path_length, budget = goal.statistics.get("path_length", 0), (SWEEP_WORK + len(edges)) * sweeps
    searches = budget / (SEARCH_WORK * len(edges) * path_length) if path_length else MOST_STEPS
    steps = int(np.clip(min(sweeps // SWEEPS_PER_STEP, searches), FEWEST_STEPS, MOST_STEPS))
    proposals, work = 2 * len(edges) * sweeps // steps, budget // steps
    batches = int(np.clip(searches / steps, 1, max(proposals // BATCH, FEWEST_BATCHES)))
    batches = batches if path_length else 1
    for step, stiffness in enumerate(np.geomspace(*STIFFNESS, steps)):
        if step % RESCALE_EVERY == 0:
            if not len(changes := chain.sample_changes(SAMPLED_SWAPS, work // 2)):
                break  # The rules allow no swap, as in a star or a clique.
            scale = np.sqrt(np.square(changes).mean(axis=0)) + RIDGE
            precision = _precision(changes, is_used / scale)
            own = TOLERANCE_STIFFNESS / tolerance**2 + SWAP_STIFFNESS * is_total / scale**2
        progress = (step + 1) / steps
        curvature = stiffness * precision + progress**4 * np.diag(own)
        last += bool(step) * ADAPTATION * curvature @ (wanted - chain.sums)
        paths = PathTerm(chain, path_length, PATH_TOLERANCE / progress)
        for _ in range(batches):
            slope = last + curvature @ (wanted - chain.sums)
            chain.run(slope, curvature, proposals // batches, work // batches)
            paths.judge()
    return chain


def _precision(changes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The inverse of the second moments of some swaps' changes in the sums.

    A gap is then measured in swaps, on any graph, and features that move together count once.
    The `weights` standardise each sum's changes, and are 0 for a sum that is free.
    """
    moments = (changes * weights).T @ (changes * weights) / len(changes)
    return np.linalg.inv(moments + RIDGE * np.eye(len(weights))) * np.outer(weights, weights)


class PathTerm:
    """The penalty on the path length. It takes a search, so it judges a batch of swaps at once."""

    def __init__(self, chain: Chain, wanted: float, tolerance: float) -> None:
        self.chain, self.wanted, self.tolerance = chain, wanted, tolerance
        if wanted:
            self.length: Callable[[], float] = chain.path_length(PATH_SOURCES)
            self.penalty, self.undo = self._penalty(), chain.checkpoint()

    def judge(self) -> None:
        """Keep the swaps since the last call by the Metropolis rule, or else undo them all."""
        if not self.wanted:
            return
        penalty = self._penalty()
        if penalty - self.penalty < self.chain.rng.exponential():
            self.penalty, self.undo = penalty, self.chain.checkpoint()
        else:
            self.undo()

    def _penalty(self) -> float:
        return float(np.log(self.length() / self.wanted) / self.tolerance) ** 2
