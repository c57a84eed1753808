"""Growth as episodes: in each step a share of the nodes arrives, and then the graph is revised."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from graphopt.common.arrays import Arrays
from graphopt.envs.annotation.times import formed
from graphopt.envs.context import Context
from graphopt.envs.growth import layout as own
from graphopt.envs.growth.arrivals import WIDTH, Network, grow
from graphopt.envs.growth.candidates import new_candidates
from graphopt.envs.growth.delays import delayed
from graphopt.envs.growth.layout import Schedule, empty_graph
from graphopt.envs.growth.totals import DIRECTIONS, MAX_DEGREE, TOTALS, totals
from graphopt.envs.kernel import layout as at
from graphopt.envs.kernel.conditioning import Conditioning
from graphopt.envs.process import standardise
from graphopt.envs.revision.chain import Chain
from graphopt.envs.revision.goal import Goal
from graphopt.envs.revision.revising import revised
from graphopt.envs.revision.reward import (
    TRAINING_SHARE,
    Reward,
    training_examples,
    untrained_reward,
)
from graphopt.graph_data.graph import Graph

REPORTED = ("edges", "triangles", "clustering", "max_degree")
PROFILE = 256
TOLERANCE, FEWEST = 0.02, 2
"""A gap of this share of a final total, and this many more, is one unit of the state."""
PULL = 0.6
"""The action that a unit of the state calls for, against it. SAC's own action is added to that."""
COLLECTION_REACH = 0.25
"""A collection's samples should differ, so they are pulled less towards the mean."""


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

    @property
    def is_collection(self) -> bool:
        return bool(self.schedule.pace.any())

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

    def grow(self, weights: np.ndarray) -> None:
        """Take a step, with these weights of the features added to the network's logits."""
        clone, step = self.clone, self.step
        model = clone.network, self._layers, np.array(clone.readout[step], np.float32)
        most, until = clone.schedule.most[step], self._cuts[step + 1]
        grow(self.graph, self._candidates, *model, weights.astype(np.float32), most, until)
        self.step += 1


@dataclass(frozen=True, eq=False)
class GrowthProcess:
    """A `Process`. Only in training does its goal hold a row for each observed node."""

    clone: Clone
    reference: np.ndarray
    """The expert's mean `totals` before each step, and after the last."""
    spread: np.ndarray
    """Their last deviation between expert trajectories. A total where it is infinite is free."""
    goal: Goal
    sweeps: int
    delays: np.ndarray | None = None
    """With time, see `envs.growth.delays`."""
    informed: bool = False
    """Whether an observation has a context, which a pretrained policy needs."""

    state_size, action_size = len(TOTALS) + 1, len(TOTALS)

    @property
    def steps(self) -> int:
        return self.clone.steps

    @cached_property
    def tolerance(self) -> np.ndarray:
        least = np.where(np.arange(len(TOTALS)) == MAX_DEGREE, 1, FEWEST / self.clone.sizes.mean())
        return np.maximum(TOLERANCE * self.reference[-1] + least, self.spread)

    @cached_property
    def briefing(self) -> np.ndarray | None:
        """For each state: how far the expert moves next, and the graph's size and density."""
        if not self.informed:
            return None
        course, clone = self.reference, self.clone
        ahead = abs(np.diff(course, axis=0, append=course[-1:])) / self.tolerance
        graph = np.log([clone.sizes.mean() / 1000, clone.edges_per_node / 2]) / [2, 1]
        return np.hstack([np.arcsinh(ahead), np.tile(graph, (len(course), 1))])

    def with_nodes(self, n: int) -> "GrowthProcess":
        """Rates carry over to other sizes, but the greatest degree and the path length do not."""
        resized = replace(self, clone=self.clone.with_nodes(n))
        if n in self.clone.sizes:
            return resized
        spread = np.where(np.arange(len(TOTALS)) == MAX_DEGREE, np.inf, self.spread)
        return replace(resized, spread=spread, goal=self.goal.moved({}, ("path_length",)))

    def expert_states(self) -> np.ndarray:
        """Two trajectories, which end as far apart as the expert's do."""
        time = np.linspace(0, 1, self.steps + 1)
        apart = np.multiply.outer(np.outer([-1, 1], time), np.nan_to_num(self.spread, posinf=0))
        return standardise(apart, np.zeros(1), self.tolerance, time)

    def episode(self, rng: np.random.Generator) -> "GrowthEpisode":
        return GrowthEpisode(self, rng)


class GrowthEpisode(Arrivals):
    """A clone drifts, since it has only seen the expert's partial graphs. So each gap in the totals
    pulls at the logits of the choices that would close it."""

    def __init__(self, process: GrowthProcess, rng: np.random.Generator) -> None:
        super().__init__(process.clone, rng)
        self.process, self.rng = process, rng
        self.context = Context(process.state_size, process.action_size, process.briefing)
        self.state = self._state()
        self.revised: Chain | None = None

    def _state(self) -> np.ndarray:
        process, step = self.process, self.step
        expected, time = process.reference[step], step / process.steps
        return standardise(totals(self.graph), expected, process.tolerance, time)

    def observe(self) -> np.ndarray:
        return self.context.after(self.state)

    def advance(self, action: np.ndarray) -> None:
        reach = COLLECTION_REACH if self.clone.is_collection else 1
        self.grow(reach * (action - PULL * self.state[:-1]) @ DIRECTIONS)
        self.context.acted(action)
        self.state = self._state()

    def finished(self, reward: Arrays, sweeps: int) -> Graph:
        """Return the grown graph, put in its order of time and revised within its communities.

        Its degrees are not the observed ones, so swaps cannot bring its nodes' features to theirs.
        The reward is set against its own nodes instead, which keeps them as they grew while the
        totals are mended. A collection is not revised: a swap may break a rule such as planarity.
        """
        process, side, edges = self.process, self.graph.node[:, own.SIDE], self.edges
        is_timed = process.delays is not None
        if process.delays is not None:
            edges = delayed(edges, self.n, process.delays, self.rng)
        nodes = replace(Graph.numbered(self.n, edges[:0]), first_side=int((side < 0).sum()))
        grown = formed(nodes, side.argsort(stable=True).argsort()[edges], is_timed)
        if not (sweeps and grown.m) or self.clone.is_collection:
            return grown
        edges, given = grown.edges_in_order(), Conditioning.of(grown, self.rng)
        network = Reward.of(reward, Chain(edges, given, self.rng).inputs)
        self.revised = revised(edges, given, process.goal, network, sweeps, self.rng)
        return formed(nodes, self.revised.edges, is_timed)

    def examples(self, reward: Arrays | None) -> np.ndarray:
        """Revise briefly, and return some observed nodes' standardised inputs and some of ours."""
        weights, observed = reward or untrained_reward(), self.process.goal.inputs
        sample = self.finished(weights, self.process.sweeps // TRAINING_SHARE)
        ours = observed
        if sample.m:
            chain = self.revised or Chain(sample.edges, Conditioning.of(sample, self.rng), self.rng)
            ours = chain.inputs
        return training_examples(observed, ours, self.rng)

    def errors(self) -> dict[str, float]:
        real = dict(zip(TOTALS, self.process.reference[-1], strict=True))
        ours = dict(zip(TOTALS, totals(self.graph), strict=True))
        if self.revised:
            found = self.revised.statistics()
            ours["triangles"] = found["triangles"] * ours["edges"]
            ours["clustering"] = found["clustering"]
        return {
            name: float(100 * abs(ours[name] - real[name]) / max(real[name], 1 / self.n))
            for name in REPORTED
        }
