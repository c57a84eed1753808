"""Revise a built graph by Metropolis edge swaps, while adapting the reward's last layer.

The reward is `last @ sums`, minus a quadratic penalty on the difference between the sums and their
targets. After each step, the penalty's gradient updates `last`, as in the method of multipliers
(augmented Lagrangian). A difference that persists thus costs ever more, and ends near zero. A
stiffness is the coefficient of a quadratic penalty.
"""

import math
from collections.abc import Callable

import numpy as np

from graphopt.envs.kernel.conditioning import Conditioning
from graphopt.envs.process import even_cuts
from graphopt.envs.revision.chain import Chain
from graphopt.envs.revision.goal import Goal
from graphopt.envs.revision.layout import ACCEPTED, FEATURES, GraphSum, Input
from graphopt.envs.revision.objective import UserObjective
from graphopt.envs.revision.reward import Reward

SWEEP_WORK = 15_000_000
"""A sweep is one proposal for each edge end, but at most this much work plus one unit per edge."""
SWEEPS_PER_STEP, FEWEST_STEPS, MOST_STEPS = 4, 2, 24
STIFFNESS, ADAPTATION = (0.03, 0.4), 0.15
"""The stiffness in the first and the last step, and the step size of the multipliers.

The penalty is scaled so that a typical swap moves each sum by one unit.
"""
TOLERANCE_STIFFNESS, SWAP_STIFFNESS = 4.0, 30.0
"""The final stiffness of each statistic's own penalty, per tolerance and per typical swap.

That penalty starts near zero, so that the chain mixes first.
"""
GROUP_ERROR_COST = 3.0
"""The reward that is lost for each unit of `GraphSum.GROUP_ERROR`."""
SAMPLED_SWAPS, RESCALE_EVERY, RIDGE = 600, 6, 0.01
PATH_SOURCES, PATH_TOLERANCE = 128, 0.01
SEARCH_WORK = 40
"""The work of a search from `PATH_SOURCES` nodes, per edge and per hop of a mean path."""
BATCH, FEWEST_BATCHES = 1000, 4
"""The proposals between two path searches, if the budget allows that many searches."""
CALLS_PER_SWEEP, LARGEST_BATCH = 10, 4
"""The most calls of a user's objective, and the most that their batches cost, in sweeps."""
OBJECTIVE_WEIGHT, FORGETTING = 100.0, 0.05
"""The reward for a typical change in the objective, and the rate at which that unit adapts."""
KEPT, BATCH_ADAPTATION = 0.25, 0.2
NODE_SOFTENING, OWN_SOFTENING = 0.0002, 0.005
"""What is left of the node reward, and of each statistic's own penalty, beside an objective."""


def revise_graph(
    edges: np.ndarray,
    given: Conditioning,
    goal: Goal,
    reward: Reward,
    sweeps: int,
    rng: np.random.Generator,
) -> Chain:
    """Swap the ends of edges under the reward. Degrees, types and components stay as they are.

    Args:
        edges: The built graph, in the order of its formation.
        given: The conditioning that it was built from.
        goal: The statistics at which it should end.
        reward: The reward of a node's neighbourhood.
        sweeps: The budget of proposals. See `SWEEP_WORK`.
        rng: The source of all proposals.

    Returns:
        The chain, which holds the revised graph.
    """
    chain = Chain(edges, given, rng, reward.layer, goal.original, goal.keeps_groups)
    wanted, tolerance = goal.target_sums(chain)
    has_target, last = np.isfinite(tolerance), np.zeros(len(wanted))
    is_used = has_target.copy()
    if goal.uses_node_reward:
        wanted[-FEATURES:] = reward.expected * np.count_nonzero(chain.nodes.degree)
        is_used[-FEATURES:], last[-FEATURES:] = True, reward.last
        is_used[Input.CLUSTERING - FEATURES] = False  # `GraphSum` already has it.
    last[GraphSum.GROUP_ERROR] = -GROUP_ERROR_COST
    chain.objective.limits[GraphSum.COPIES] = chain.sums[GraphSum.COPIES]
    for total in (GraphSum.TRIANGLES, GraphSum.FOUR_CYCLES):
        if has_target[total] and not wanted[total]:
            chain.objective.limits[total] = 0

    path_length, budget = goal.statistics.get("path_length", 0), (SWEEP_WORK + len(edges)) * sweeps
    searches = budget / (SEARCH_WORK * len(edges) * path_length) if path_length else MOST_STEPS
    steps = int(np.clip(min(sweeps // SWEEPS_PER_STEP, searches), FEWEST_STEPS, MOST_STEPS))
    proposals = int(2 * len(edges) * sweeps / _share_of_like_edges(edges, given.types)) // steps
    work = budget // steps
    batches = int(np.clip(searches / steps, 1, max(proposals // BATCH, FEWEST_BATCHES)))
    batches = batches if path_length else 1
    for step, stiffness in enumerate(np.geomspace(*STIFFNESS, steps)):
        if step % RESCALE_EVERY == 0:
            if not len(changes := chain.sample_changes(SAMPLED_SWAPS, work // 2)):
                return chain  # The constraints allow no swap, as in a star or a clique.
            scale = np.sqrt(np.square(changes).mean(axis=0)) + RIDGE
            precision = _precision(changes, is_used / scale)
            own = TOLERANCE_STIFFNESS / tolerance**2 + SWAP_STIFFNESS * has_target / scale**2
        progress = (step + 1) / steps
        curvature = stiffness * precision + progress**4 * np.diag(own)
        last += bool(step) * ADAPTATION * curvature @ (wanted - chain.sums)
        terms = BatchTerms(chain, path_length, PATH_TOLERANCE / progress)
        for _ in range(batches):
            slope = last + curvature @ (wanted - chain.sums)
            chain.run(slope, curvature, proposals // batches, work // batches)
            terms.accept_or_undo()
    if goal.objective:
        # An objective's batches are too few to mend the statistics, so it acts once they are met.
        limits = chain.objective.limits
        chain = Chain(chain.edges, given, rng, reward.layer, goal.original, keeps_groups=False)
        chain.objective.limits[:], last[GraphSum.GROUP_ERROR] = limits, 0
        last *= NODE_SOFTENING
        curvature = NODE_SOFTENING * stiffness * precision + OWN_SOFTENING * np.diag(own)
        ascent = Ascent(chain, goal.objective, LARGEST_BATCH / CALLS_PER_SWEEP)
        for calls in np.diff(even_cuts(CALLS_PER_SWEEP * sweeps - 1, steps)):
            last += ADAPTATION * curvature @ (wanted - chain.sums)
            terms = BatchTerms(chain, path_length, PATH_TOLERANCE / OWN_SOFTENING**0.5, ascent)
            for _ in range(calls):
                slope = last + curvature @ (wanted - chain.sums)
                sweep = np.array([2 * len(edges), budget / sweeps])
                chain.run(slope, curvature, *map(math.ceil, ascent.size * sweep))
                terms.accept_or_undo()
    return chain


def _share_of_like_edges(edges: np.ndarray, types: np.ndarray) -> float:
    """Return the chance that two edges join the same types, without which they cannot swap."""
    ends = types[edges]
    counts = np.bincount(ends.min(axis=1) * (types.max() + 1) + ends.max(axis=1))
    return float(np.square(counts / len(edges)).sum())


def _precision(changes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the inverse second-moment matrix of some swaps' changes in the sums.

    Under this matrix, errors are measured in swaps on any graph, and correlated features count
    once. `weights` standardise each sum's changes, and are 0 for a sum without a target.
    """
    moments = (changes * weights).T @ (changes * weights) / len(changes)
    return np.linalg.inv(moments + RIDGE * np.eye(len(weights))) * np.outer(weights, weights)


class Ascent:
    """The user's objective as a term of the reward, and the size of the batches that it judges.

    Its unit is its own typical change in a batch. Batches grow when kept and shrink when undone,
    so that a share `KEPT` of them is kept: a larger batch gains more for one call, but less often.
    """

    def __init__(self, chain: Chain, objective: UserObjective, largest: float) -> None:
        self.chain, self.objective, self.largest, self.size = chain, objective, largest, largest / 8
        self.value = self.proposed = objective(len(chain.nodes.degree), chain.edges)
        self.typical, self.swaps = 0.0, chain.scratch.counts[ACCEPTED]

    def gain(self) -> float:
        """Return the reward that the last batch gained. One without a swap costs no call."""
        chain, swaps = self.chain, self.chain.scratch.counts[ACCEPTED]
        is_same, self.swaps = swaps == self.swaps, swaps
        self.proposed = (
            self.value if is_same else self.objective(len(chain.nodes.degree), chain.edges)
        )
        if not (change := self.proposed - self.value):
            return 0.0
        self.typical += (abs(change) - self.typical) * (FORGETTING if self.typical else 1)
        return OBJECTIVE_WEIGHT * change / self.typical

    def settle(self, is_kept: bool) -> None:
        """Record whether the last batch was kept."""
        self.value = self.proposed if is_kept else self.value
        self.size = min(self.size * np.exp(BATCH_ADAPTATION * (is_kept - KEPT)), self.largest)


class BatchTerms:
    """The terms that need the whole graph, and so judge swaps by the batch.

    They are the penalty on the path length, if that is `wanted`, and any user's objective.
    """

    def __init__(
        self, chain: Chain, wanted: float, tolerance: float, ascent: Ascent | None = None
    ) -> None:
        self.chain, self.wanted, self.tolerance, self.ascent = chain, wanted, tolerance, ascent
        if wanted:
            self.length: Callable[[], float] = chain.path_length(PATH_SOURCES)
        if wanted or ascent:
            self.penalty, self.undo = self._penalty(), chain.checkpoint()

    def accept_or_undo(self) -> None:
        """Keep the swaps since the last call by the Metropolis rule, or else undo them all."""
        if not (self.wanted or self.ascent):
            return
        penalty, gain = self._penalty(), self.ascent.gain() if self.ascent else 0.0
        if is_kept := penalty - self.penalty - gain < self.chain.rng.exponential():
            self.penalty, self.undo = penalty, self.chain.checkpoint()
        else:
            self.undo()
        if self.ascent:
            self.ascent.settle(is_kept)

    def _penalty(self) -> float:
        if not self.wanted:
            return 0.0
        return float(np.log(self.length() / self.wanted) / self.tolerance) ** 2
