"""Expert trajectories: the observed edges, replayed in an order that the process could choose."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numba import njit

from graphopt.common.threads import in_threads, threads_for
from graphopt.envs.degrees.schedule import draws_for, refresh_steps, step_cuts
from graphopt.envs.kernel import features
from graphopt.envs.kernel import layout as at
from graphopt.envs.kernel.conditioning import Conditioning
from graphopt.envs.kernel.layout import NO_ORIGINAL, GraphArrays
from graphopt.envs.kernel.partial_graph import Embed, PartialGraph, no_encoder
from graphopt.envs.kernel.turns import FORCED, IN_TIME, IN_TURN, replay
from graphopt.graph_data.limits import graph_bytes


@dataclass(frozen=True)
class Choices:
    """A sample of the expert's choices between two runs of the encoder, for behaviour cloning."""

    inputs: np.ndarray
    edges: np.ndarray  # With `inputs`, the partial graph when the encoder last ran.
    step: np.ndarray
    chooser: np.ndarray
    nodes: np.ndarray  # The candidates, shape (choices, candidates). The expert chose the first.
    mass: np.ndarray  # The candidates' importance weights. Zeros pad a short list.
    features: np.ndarray  # Shape (choices, candidates, features).


def expert_order(edges: np.ndarray, arrays: GraphArrays, rng: np.random.Generator) -> np.ndarray:
    """Order the edges by the turns in `arrays`, and at random within a turn.

    A temporal graph's edges keep their order. Each row of the result holds the chooser, its
    partner, and `FORCED`, `IN_TURN` or `IN_TIME`.
    """
    if len(arrays.due):
        return np.insert(rng.permuted(edges, axis=1), 2, IN_TIME, axis=1).astype(np.int32)
    both = rng.permutation(np.concatenate([edges, edges[:, ::-1]]).astype(np.int32))
    both = both[np.argsort(both[:, 0], kind="stable")]
    indptr = np.searchsorted(both[:, 0], np.arange(len(arrays.node) + 1))
    partners = np.ascontiguousarray(both[:, 1])
    return _take_turns(partners, indptr, arrays.turns, arrays.node[:, at.FULLY_CLUSTERED] > 0)


@njit(cache=True, nogil=True)
def _take_turns(
    partners: np.ndarray, indptr: np.ndarray, turns: np.ndarray, enclosed: np.ndarray
) -> np.ndarray:
    made, done = np.empty((len(partners) // 2, 3), np.int32), np.zeros(len(turns), np.bool_)
    count, joined = 0, {(np.int32(-1), np.int32(-1))}
    for u in turns.astype(np.int32):
        done[u], before = True, count
        around = partners[indptr[u] : indptr[u + 1]]
        for v in around:
            if not done[v] and (min(u, v), max(u, v)) not in joined:
                made[count] = u, v, np.int32(IN_TURN)
                count += 1
        for i in range(len(around) if enclosed[u] and count > before else 0):
            for w in around[i + 1 :]:
                v = around[i]
                if not (done[v] or done[w] or (min(v, w), max(v, w)) in joined):
                    joined.add((min(v, w), max(v, w)))
                    made[count] = v, w, np.int32(FORCED)
                    count += 1
    return made


def add_edges(
    partial: PartialGraph, edges: np.ndarray, recorded: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Replay ordered edges. Return the candidates, masses and features of the `watched` ones."""
    recorded = np.zeros(len(edges), bool) if recorded is None else recorded
    shape = (int(recorded.sum()), len(partial.candidates.nodes))
    nodes, mass = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
    described = np.zeros((*shape, partial.candidates.features.shape[1]), np.float32)
    row_of = np.where(recorded, np.cumsum(recorded) - 1, -1)
    scoring = partial.scoring(np.zeros(features.COUNT))
    replay(
        partial.arrays,
        scoring,
        partial.candidates,
        NO_ORIGINAL,
        edges,
        row_of,
        nodes,
        mass,
        described,
    )
    return nodes, mass, described


def expert_statistics(
    edges: np.ndarray,
    conditioning: Conditioning,
    embed: Embed,
    rng: np.random.Generator,
    count: int = 1,
) -> np.ndarray:
    """Replay the observed graph on all cores, and record its statistics at each step.

    Args:
        edges: The observed edges, shape (m, 2).
        conditioning: The observed graph's conditioning.
        embed: The encoder.
        rng: The source of the orderings, which are drawn before the threads start.
        count: The number of orderings.

    Returns:
        The statistics, shape (count, steps + 1, statistics).
    """
    cuts, size = step_cuts(conditioning.m), graph_bytes(conditioning.n, conditioning.m)

    def draw_order() -> tuple[PartialGraph, np.ndarray]:
        partial = PartialGraph(conditioning, rng, draws_for(conditioning.n))
        return partial, expert_order(edges, partial.arrays, rng)

    def replay_order(start: tuple[PartialGraph, np.ndarray]) -> list[np.ndarray]:
        (partial, ordered), rows = start, []
        for step in range(len(cuts)):
            if step:
                add_edges(partial, ordered[cuts[step - 1] : cuts[step]])
            if step in refresh_steps(len(cuts) - 1):
                partial.refresh(embed)
            rows.append(partial.statistics())
        return rows

    trajectories: list[list[np.ndarray]] = []
    while left := count - len(trajectories):
        trajectories += in_threads(
            replay_order, [draw_order() for _ in range(min(left, threads_for(size)))]
        )
    return np.array(trajectories)


def expert_choices(
    edges: np.ndarray,
    conditioning: Conditioning,
    share: float,
    rng: np.random.Generator,
) -> list[Choices]:
    """Replay the observed graph once, and record examples for behaviour cloning.

    Args:
        edges: The observed edges, shape (m, 2).
        conditioning: The observed graph's conditioning.
        share: The probability that a choice is recorded.
        rng: The source of all randomness.

    Returns:
        One `Choices` for each interval between runs of the encoder.
    """
    partial = PartialGraph(conditioning, rng, draws_for(conditioning.n))
    partial.refresh(no_encoder)
    ordered, cuts = expert_order(edges, partial.arrays, rng), step_cuts(conditioning.m)
    step = np.repeat(np.arange(len(cuts) - 1), np.diff(cuts))
    marks, spans = cuts[refresh_steps(len(cuts) - 1)], []
    for first, last in pairwise(marks):
        seen = partial.node_inputs(), partial.edges
        recorded = (rng.random(last - first) < share) & (ordered[first:last, 2] != FORCED)
        candidate_sets = add_edges(partial, ordered[first:last], recorded)
        spans.append(
            Choices(
                *seen, step[first:last][recorded], ordered[first:last][recorded, 0], *candidate_sets
            )
        )
    return spans
