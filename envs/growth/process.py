"""Growth as episodes. In each step a share of the nodes arrives, and then the graph is revised."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from graphopt.common.arrays import Arrays
from graphopt.envs.annotation.times import make_sample
from graphopt.envs.context import Context
from graphopt.envs.growth import layout as own
from graphopt.envs.growth.arrivals import WIDTH, Network, grow
from graphopt.envs.growth.candidates import new_candidates
from graphopt.envs.growth.delays import order_by_time
from graphopt.envs.growth.layout import Schedule, empty_graph
from graphopt.envs.growth.statistics import DIRECTIONS, MAX_DEGREE, STATISTICS, growth_statistics
from graphopt.envs.kernel import layout as at
from graphopt.envs.kernel.conditioning import Conditioning
from graphopt.envs.process import standardise
from graphopt.envs.revision.chain import Chain
from graphopt.envs.revision.goal import Goal
from graphopt.envs.revision.revising import revise_graph
from graphopt.envs.revision.reward import Reward, training_examples, untrained_reward
from graphopt.graph_data.graph import Graph

REPORTED = ("edges", "triangles", "clustering", "max_degree")
PROFILE = 256
TOLERANCE, FEWEST = 0.02, 2
"""One unit of the state is this share of a statistic's final value, plus this count."""
FEEDBACK_GAIN = 0.6
"""The hand-set gain of the proportional feedback on the state. SAC's action is added to it."""
COLLECTION_SCALE = 0.25
"""Scales the feedback and the action on a collection, whose samples should differ."""


def community_profile(sizes: np.ndarray) -> np.ndarray:
    """Return 1 / the size of the arriving community, at evenly spaced times.

    With more nodes, a sample then has more communities of the same sizes. The profile is zero for a
    graph without communities, which is scaled up as a single one.
    """
    ends = np.cumsum(sizes)
    marks = np.interp(np.linspace(0, ends[-1], PROFILE + 1), [0, *ends], np.arange(len(ends) + 1))
    return (len(sizes) > 1) * np.diff(marks) * PROFILE / ends[-1]


def community_sizes(profile: np.ndarray, n: int) -> np.ndarray:
    """Return the sizes of the communities of n nodes, given a `community_profile`."""
    rate = profile[np.arange(n) * len(profile) // n] + 1e-12
    reached = rate.cumsum()
    community = (reached - rate / 2) * max(round(reached[-1]), 1) / reached[-1]
    return np.unique(community.astype(np.int64), return_counts=True)[1]


def side_profile(side: np.ndarray) -> np.ndarray:
    """Return the share of arrivals on the second side, at evenly spaced times."""
    parts = np.array_split(side > 0, min(PROFILE, len(side) // 4))
    return np.array([part.mean() for part in parts])


def draw_sides(profile: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    """Draw each node's side as -1 or 1. The first two differ, so that neither side is empty."""
    is_second = rng.random(n) < profile[np.arange(n) * len(profile) // n]
    is_second[1] = not is_second[0]
    return 2 * is_second - 1


@dataclass(frozen=True, eq=False)
class ClonedGrowth:
    """The growth model that behaviour cloning fits."""

    network: Network
    readout: np.ndarray  # For each step, the weights from learned features to a logit.
    sizes: np.ndarray  # Quantiles of the number of nodes.
    profiles: np.ndarray  # The `community_profile` for each of the sizes.
    schedule: Schedule
    edges_per_node: float
    draws: int
    sides: np.ndarray | None = None  # The `side_profile`, if the graph is bipartite.

    @property
    def steps(self) -> int:
        return len(self.schedule.partners)

    @property
    def is_collection(self) -> bool:
        """Whether it was fitted to many graphs."""
        return bool(self.schedule.edges_per_node.any())

    def with_nodes(self, n: int) -> "ClonedGrowth":
        """Return a model of n nodes, with the communities of the graphs nearest in size."""
        differences = abs(self.sizes - n)
        profiles = self.profiles[differences == differences.min()]
        return replace(self, sizes=np.full(len(profiles), n), profiles=profiles)

    def __setstate__(self, state: dict[str, object]) -> None:
        """Copy Ray's read-only arrays, for which numba would compile everything again."""
        vars(self).update(state)
        vars(self)["network"] = Network(*map(np.array, self.network))


class Arrivals:
    """One graph, grown in steps."""

    def __init__(self, clone: ClonedGrowth, rng: np.random.Generator) -> None:
        drawn = rng.integers(len(clone.sizes))
        self.clone, self.step, self.n = clone, 0, int(clone.sizes[drawn])
        most_partners = min(clone.schedule.most_partners.max(), 3 * clone.edges_per_node + 1)
        most_edges = int(self.n * most_partners) + 1
        communities = community_sizes(clone.profiles[drawn], self.n)
        side = 0 if clone.sides is None else draw_sides(clone.sides, self.n, rng)
        self.graph = empty_graph(communities, clone.schedule, most_edges, rng, side)
        self._candidates, self._cuts = new_candidates(clone.draws), clone.schedule.arrived(self.n)
        self._layers = np.zeros((2, len(self._candidates.nodes), WIDTH), np.float32)

    @property
    def edges(self) -> np.ndarray:
        """The (newcomer, partner) rows so far."""
        return self.graph.edges[: self.graph.cursor[at.EDGES]]

    def grow(self, weights: np.ndarray) -> None:
        """Take one step, adding these weights of the features to the network's logits."""
        clone, step = self.clone, self.step
        model = clone.network, self._layers, np.array(clone.readout[step], np.float32)
        most, until = clone.schedule.most_partners[step], self._cuts[step + 1]
        grow(self.graph, self._candidates, *model, weights.astype(np.float32), most, until)
        self.step += 1


@dataclass(frozen=True, eq=False)
class GrowthProcess:
    """The `Process` given nothing. Its goal has a row for each observed node only in training."""

    clone: ClonedGrowth
    reference: np.ndarray  # The expert's mean `growth_statistics` before each step and at the end.
    spread: np.ndarray  # Their final standard deviation over experts. Infinity means no target.
    goal: Goal
    sweeps: int
    delays: np.ndarray | None = None  # The result of `fit_delays`, if the graph is temporal.
    has_context: bool = False  # Whether observations have the context for a pretrained policy.

    state_size, action_size = len(STATISTICS) + 1, len(STATISTICS)

    @property
    def steps(self) -> int:
        return self.clone.steps

    @cached_property
    def tolerance(self) -> np.ndarray:
        """The error in each statistic that is one unit of the state."""
        least = np.where(
            np.arange(len(STATISTICS)) == MAX_DEGREE, 1, FEWEST / self.clone.sizes.mean()
        )
        return np.maximum(TOLERANCE * self.reference[-1] + least, self.spread)

    @cached_property
    def graph_context(self) -> np.ndarray | None:
        """For each step: the expert's next change, and the graph's size and density."""
        if not self.has_context:
            return None
        trajectory, clone = self.reference, self.clone
        ahead = abs(np.diff(trajectory, axis=0, append=trajectory[-1:])) / self.tolerance
        graph = np.log([clone.sizes.mean() / 1000, clone.edges_per_node / 2]) / [2, 1]
        return np.hstack([np.arcsinh(ahead), np.tile(graph, (len(trajectory), 1))])

    def with_nodes(self, n: int) -> "GrowthProcess":
        """Return a process for n nodes. Greatest degree and path length then have no target."""
        resized = replace(self, clone=self.clone.with_nodes(n))
        if n in self.clone.sizes:
            return resized
        spread = np.where(np.arange(len(STATISTICS)) == MAX_DEGREE, np.inf, self.spread)
        return replace(resized, spread=spread, goal=self.goal.with_statistics({}, ("path_length",)))

    def expert_states(self) -> np.ndarray:
        """Return two trajectories that end one standard deviation either side of the mean."""
        time = np.linspace(0, 1, self.steps + 1)
        apart = np.multiply.outer(np.outer([-1, 1], time), np.nan_to_num(self.spread, posinf=0))
        return standardise(apart, np.zeros(1), self.tolerance, time)

    def episode(self, rng: np.random.Generator) -> "GrowthEpisode":
        return GrowthEpisode(self, rng)


class GrowthEpisode(Arrivals):
    """An episode with feedback control.

    A cloned model drifts, since it has only seen the expert's partial graphs. So the error in each
    statistic is fed back to the logits of the choices that would reduce it.
    """

    def __init__(self, process: GrowthProcess, rng: np.random.Generator) -> None:
        super().__init__(process.clone, rng)
        self.process, self.rng = process, rng
        self.context = Context(process.state_size, process.action_size, process.graph_context)
        self.state = self._state()
        self.revised: Chain | None = None

    def _state(self) -> np.ndarray:
        process, step = self.process, self.step
        expected, time = process.reference[step], step / process.steps
        return standardise(growth_statistics(self.graph), expected, process.tolerance, time)

    def observe(self) -> np.ndarray:
        return self.context.observation(self.state)

    def advance(self, action: np.ndarray) -> None:
        scale = COLLECTION_SCALE if self.clone.is_collection else 1
        self.grow(scale * (action - FEEDBACK_GAIN * self.state[:-1]) @ DIRECTIONS)
        self.context.record(action)
        self.state = self._state()

    def finish(self, reward: Arrays, sweeps: int) -> Graph:
        """Return the grown graph, ordered in time and revised within its own communities.

        Its degrees are not the observed ones, so swaps cannot match the observed node features. The
        reward is standardised on the sample's own nodes instead, which keeps their features as they
        grew while the graph statistics are corrected. A collection's samples are not revised, since
        a swap may break a rule such as planarity.
        """
        process, side, edges = self.process, self.graph.node[:, own.SIDE], self.edges
        is_timed = process.delays is not None
        if process.delays is not None:
            edges = order_by_time(edges, self.n, process.delays, self.rng)
        nodes = replace(Graph.numbered(self.n, edges[:0]), first_side=int((side < 0).sum()))
        grown = make_sample(nodes, side.argsort(stable=True).argsort()[edges], is_timed)
        if not (sweeps and grown.m) or self.clone.is_collection:
            return grown
        edges, given = grown.edges_in_order(), Conditioning.of(grown, self.rng)
        network = Reward.of(reward, Chain(edges, given, self.rng).inputs)
        self.revised = revise_graph(edges, given, process.goal, network, sweeps, self.rng)
        return make_sample(nodes, self.revised.edges, is_timed)

    def examples(self, reward: Arrays | None) -> np.ndarray:
        """Revise briefly, and return standardised inputs of some observed and sampled nodes."""
        weights, observed = reward or untrained_reward(), self.process.goal.inputs
        sample = self.finish(weights, self.process.goal.training_sweeps(self.process.sweeps))
        ours = observed
        if sample.m:
            chain = self.revised or Chain(sample.edges, Conditioning.of(sample, self.rng), self.rng)
            ours = chain.inputs
        return training_examples(observed, ours, self.rng)

    def errors(self) -> dict[str, float]:
        real = dict(zip(STATISTICS, self.process.reference[-1], strict=True))
        ours = dict(zip(STATISTICS, growth_statistics(self.graph), strict=True))
        if self.revised:
            found = self.revised.statistics()
            ours["triangles"] = found["triangles"] * ours["edges"]
            ours["clustering"] = found["clustering"]
        return {
            name: float(100 * abs(ours[name] - real[name]) / max(real[name], 1 / self.n))
            for name in REPORTED
        }
