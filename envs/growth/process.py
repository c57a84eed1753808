"""Growth as episodes: in each step a share of the nodes arrives, under one latent action."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from graphopt.envs.context import Context
from graphopt.envs.growth import layout as own
from graphopt.envs.growth.arrivals import WIDTH, Network, grow
from graphopt.envs.growth.candidates import new_candidates
from graphopt.envs.growth.layout import Growing, Schedule, empty_graph
from graphopt.envs.growth.node_inputs import snapshot
from graphopt.envs.kernel import layout as at
from graphopt.envs.pooled import PooledState
from graphopt.graph_data.metrics.statistics import local_clustering

REPORTED = ("edges", "triangles", "clustering", "max_degree", "largest_component")
PROFILE = 256


def reported(graph: Growing) -> np.ndarray:
    """The values of REPORTED, counts by node. They are shown to the user, and steer nothing."""
    degree, triangles = graph.node[:, at.DEGREE], graph.node[:, at.TRIANGLES]
    means = degree.mean() / 2, triangles.mean() / 3, local_clustering(degree, triangles).mean()
    return np.array([*means, degree.max(), graph.cursor[own.LARGEST] / len(degree)])


def community_profile(sizes: np.ndarray) -> np.ndarray:
    """The communities per node at evenly spaced times: one over the size of the one arriving.

    It is zero for a graph that is all one, which then swells with more nodes. Others multiply.
    """
    ends = np.cumsum(sizes)
    marks = np.interp(np.linspace(0, ends[-1], PROFILE + 1), [0, *ends], np.arange(len(ends) + 1))
    return (len(sizes) > 1) * np.diff(marks) * PROFILE / ends[-1]


def community_sizes(profile: np.ndarray, n: int) -> np.ndarray:
    rate = profile[np.arange(n) * len(profile) // n] + 1e-12
    reached = rate.cumsum()
    community = (reached - rate / 2) * max(round(reached[-1]), 1) / reached[-1]
    return np.unique(community.astype(np.int64), return_counts=True)[1]


def side_profile(side: np.ndarray) -> np.ndarray:
    parts = np.array_split(side > 0, min(PROFILE, len(side) // 4))
    return np.array([part.mean() for part in parts])


def drawn_sides(profile: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    """As -1 and 1. The first two arrivals are on different ones, so that neither is empty."""
    is_second = rng.random(n) < profile[np.arange(n) * len(profile) // n]
    is_second[1] = not is_second[0]
    return 2 * is_second - 1


@dataclass(frozen=True, eq=False)
class Clone:
    """Growth as behaviour cloning leaves it."""

    network: Network
    readout: np.ndarray
    """From a candidate's learned features to its logit, in each step."""
    sizes: np.ndarray
    """Quantiles of the number of nodes."""
    profiles: np.ndarray
    """The `community_profile` that goes with each."""
    schedule: Schedule
    edges_per_node: float
    draws: int
    sides: np.ndarray | None = None
    """With two, the share of the arrivals that are on the second, at evenly spaced times."""

    @property
    def steps(self) -> int:
        return len(self.schedule.partners)

    def with_nodes(self, n: int) -> "Clone":
        """Its communities are those of the observed graphs that are nearest in size."""
        gaps = abs(self.sizes - n)
        profiles = self.profiles[gaps == gaps.min()]
        return replace(self, sizes=np.full(len(profiles), n), profiles=profiles)

    def __setstate__(self, state: dict[str, object]) -> None:
        """Ray hands over read-only arrays, for which numba would compile everything again."""
        vars(self).update(state)
        vars(self)["network"] = Network(*map(np.array, self.network))


class Arrivals:
    """One graph, grown in steps."""

    def __init__(self, clone: Clone, rng: np.random.Generator) -> None:
        drawn = rng.integers(len(clone.sizes))
        self.clone, self.step, self.n = clone, 0, int(clone.sizes[drawn])
        most_edges = int(self.n * min(clone.schedule.most.max(), 3 * clone.edges_per_node + 1)) + 1
        communities = community_sizes(clone.profiles[drawn], self.n)
        side = 0 if clone.sides is None else drawn_sides(clone.sides, self.n, rng)
        self.graph = empty_graph(communities, clone.schedule, most_edges, rng, side)
        self._candidates, self._cuts = new_candidates(clone.draws), clone.schedule.arrived(self.n)
        self._layers = np.zeros((2, len(self._candidates.nodes), WIDTH), np.float32)

    @property
    def edges(self) -> np.ndarray:
        return self.graph.edges[: self.graph.cursor[at.EDGES]]

    def grow(self, correction: np.ndarray | float = 0.0) -> np.ndarray:
        """Take a step with this added to the readout. Return the step's score function: the
        gradient of its choices' log-likelihood with respect to the readout."""
        clone, score = self.clone, np.zeros(WIDTH)
        readout = (clone.readout[self.step] + correction).astype(np.float32)
        most, until = clone.schedule.most[self.step], self._cuts[self.step + 1]
        grow(self.graph, self._candidates, clone.network, self._layers, readout, most, until, score)
        self.step += 1
        return score


@dataclass(frozen=True, eq=False)
class GrowthProcess:
    """A `Process`. No array here has a size that depends on the observed graph."""

    clone: Clone
    state: PooledState
    directions: np.ndarray
    """From the action to an addition to the readout, shape (learned features, action size)."""
    offsets: np.ndarray
    """What is added to each step's readout whatever the action, to undo the clone's drift."""
    observed: np.ndarray
    """The expert's values of REPORTED."""
    informed: bool = False
    """Whether an observation has a context, which a pretrained policy needs."""

    @classmethod
    def unsteered(cls, clone: Clone, state: PooledState, observed: np.ndarray) -> "GrowthProcess":
        """The clone as it is: actions do nothing yet."""
        directions, offsets = np.zeros((WIDTH, state.size - 1)), np.zeros((clone.steps, WIDTH))
        return cls(clone, state, directions, offsets, observed)

    @property
    def steps(self) -> int:
        return self.clone.steps

    @property
    def state_size(self) -> int:
        return self.state.size

    @property
    def action_size(self) -> int:
        return int(self.directions.shape[1])

    @cached_property
    def briefing(self) -> np.ndarray | None:
        """For each state: how far the expert moves next, and the graph's size and density."""
        if not self.informed:
            return None
        course, clone = self.state.reference, self.clone
        ahead = abs(np.diff(course, axis=0, append=course[-1:])) / self.state.tolerance
        graph = np.log([clone.sizes.mean() / 1000, clone.edges_per_node / 2]) / [2, 1]
        return np.hstack([np.arcsinh(ahead), np.tile(graph, (len(course), 1))])

    def expert_states(self) -> np.ndarray:
        return self.state.of_experts()

    def correction(self, step: int, action: np.ndarray) -> np.ndarray:
        return self.offsets[step] + self.directions @ action

    def episode(self, rng: np.random.Generator) -> "GrowthEpisode":
        return GrowthEpisode(self, rng)


class GrowthEpisode(Arrivals):
    def __init__(self, process: GrowthProcess, rng: np.random.Generator) -> None:
        super().__init__(process.clone, rng)
        self.process = process
        self.context = Context(process.state_size, process.action_size, process.briefing)

    def observe(self) -> np.ndarray:
        state = self.process.state
        return self.context.after(state.at(state.pool(snapshot(self.graph)), self.step))

    def advance(self, action: np.ndarray) -> None:
        self.grow(self.process.correction(self.step, action))
        self.context.acted(action)

    def errors(self) -> dict[str, float]:
        observed = self.process.observed
        gaps = 100 * abs(reported(self.graph) - observed) / np.maximum(observed, 1 / self.n)
        return dict(zip(REPORTED, gaps.tolist(), strict=True))
