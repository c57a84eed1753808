"""The process that is given nothing: nodes arrive, and a network chooses their partners."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from graphopt.common.arrays import Arrays, join, part
from graphopt.common.errors import InputError
from graphopt.common.torch_state import seeded
from graphopt.envs.growth.arrivals import Network
from graphopt.envs.growth.directions import natural_directions
from graphopt.envs.growth.expert import ORDERS, Expert, expert_trajectory, step_times
from graphopt.envs.growth.node_inputs import snapshot
from graphopt.envs.growth.process import Arrivals, Clone, GrowthProcess, community_profile
from graphopt.envs.pooled import Snapshot
from graphopt.envs.process import even_cuts, rollout
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.limits import check_limits
from graphopt.graph_data.metrics.statistics import statistics
from graphopt.irl_service.neighbourhoods import fit_state, stored_state
from graphopt.processes.base import FitOptions, ProcessModel, Sampler
from graphopt.progress import progress_bar
from graphopt.rllib_models.choice_network import clone_choices
from graphopt.rllib_models.policy import Policy

QUANTILES = 33
SMALL_GRAPH, SMALL_DRAWS, DRAWS = 70, 26, 10
"""With that many draws, every node of a small graph is a candidate."""
TRIAL_SHARE = 6
"""Each arrival order is tried with this many times fewer updates."""
TRAJECTORY_NODES, FEWEST_TRAJECTORIES, MOST_TRAJECTORIES = 10_000, 3, 64
COMPARED = ("edges", "triangles", "largest_component", "max_degree", "four_cycles", "path_length")
VECTORS = ("readout", "sizes", "profiles", "times")
SCALARS = ("edges_per_node", "most_partners", "draws")


@dataclass(eq=False)
class Growth(ProcessModel[Graph]):
    needs_graph, has_paired_actions = False, True

    def __post_init__(self) -> None:
        arrays = self.arrays
        clone = Clone(
            Network(**part(arrays, "network")),
            **{name: arrays[name] for name in VECTORS},
            **{name: arrays[name].item() for name in SCALARS},
        )
        state = stored_state(part(arrays, "state"))
        self._env = GrowthProcess(clone, state, arrays["directions"], arrays["observed"])

    @classmethod
    def fit(cls, graph: Graph, settings: Any, options: FitOptions) -> Arrays:
        if settings.max_overlap is not None or settings.subgraph_nodes:
            raise InputError("max_overlap and subgraph_nodes need --given degrees.")
        graphs, rng = graph.members(), np.random.default_rng(options.seed)
        updates = settings.cloning_updates or int(np.clip((graph.n + graph.m) / 3, 3000, 12_000))
        orders = [settings.arrival_order] if settings.arrival_order else list(ORDERS)
        experts = {order: [Expert.of(graph, order, rng) for graph in graphs] for order in orders}
        with seeded(options.seed), progress_bar(3, options.progress, "cloning stage") as advance:
            if len(orders) > 1:
                brief = {o: _cloned(experts[o], settings, updates // TRIAL_SHARE, rng) for o in orders}
                orders.sort(key=lambda order: _miss(brief[order], experts[order], rng))
            advance(f"nodes arrive by {orders[0]}")
            clone = _cloned(experts[orders[0]], settings, updates, rng)
            advance("the choice network is fitted")
            steering = _steering(clone, experts[orders[0]], settings, rng)
            advance("the GNN is fitted")
        own = {name: np.array(getattr(clone, name)) for name in VECTORS + SCALARS}
        return join(network=clone.network._asdict()) | own | steering

    @property
    def env(self) -> GrowthProcess:
        return self._env

    @property
    def given(self) -> str:
        return f"the number of nodes, and pooled GNN features at {self.env.steps} steps"

    @property
    def has_many_sizes(self) -> bool:
        return len(set(self.env.clone.sizes)) > 1

    def sample_size(self, nodes: int | None) -> tuple[int, int]:
        n = nodes or int(self.env.clone.sizes.max())
        return n, round(n * self.env.clone.edges_per_node)

    def sampler(self, policy: Policy | None) -> Sampler[Graph]:
        return lambda rng: _sample(self.env, policy, rng)

    def sampler_for(
        self, policy: Policy | None, nodes: int | None, like: Graph | None, rng: np.random.Generator
    ) -> Sampler[Graph]:
        if nodes is None:
            raise InputError("With --given nothing, ask for a size with --nodes, not --like.")
        if nodes < 2:
            raise InputError(f"--nodes is {nodes}. Ask for at least 2.")
        check_limits("The graph asked for", *self.sample_size(nodes))
        process = replace(self.env, clone=self.env.clone.with_nodes(nodes))
        return lambda rng: _sample(process, policy, rng)

    def next_edges(self, policy: Policy | None, count: int, rng: np.random.Generator) -> np.ndarray:
        raise InputError(
            "With --given nothing, edges only come with new nodes. Leave out --rollout."
        )


def _sample(process: GrowthProcess, policy: Policy | None, rng: np.random.Generator) -> Graph:
    episode = rollout(process, policy, rng)
    return Graph.numbered(episode.n, episode.edges)


def _some(experts: Sequence[Expert], rng: np.random.Generator) -> list[Expert]:
    """Enough of them, or of copies of the one, for steady means."""
    count = TRAJECTORY_NODES // int(np.mean([one.graph.n for one in experts]))
    count = int(np.clip(count, FEWEST_TRAJECTORIES, MOST_TRAJECTORIES))
    return [experts[i] for i in np.resize(rng.permutation(len(experts)), count).tolist()]


def _cloned(
    experts: Sequence[Expert], settings: Any, updates: int, rng: np.random.Generator
) -> Clone:
    histories = sorted((one.history(rng) for one in experts), key=lambda h: h.communities.sum())
    typical = [histories[i] for i in even_cuts(len(histories) - 1, QUANTILES - 1)]
    sizes = np.array([one.communities.sum() for one in typical])
    draws = settings.draws or (SMALL_DRAWS if np.median(sizes) <= SMALL_GRAPH else DRAWS)
    steps = max(2, min(settings.steps, int(np.median(sizes)) // 4))
    partners = np.concatenate([one.partners for one in histories])
    return Clone(
        *clone_choices(experts, draws, updates, rng).compiled(),
        sizes=sizes,
        profiles=np.array([community_profile(one.communities) for one in typical], np.float32),
        times=step_times([one.history(rng) for one in _some(experts, rng)], steps),
        edges_per_node=float(partners.mean()),
        most_partners=int(partners.max()),
        draws=draws,
    )


def _miss(clone: Clone, experts: Sequence[Expert], rng: np.random.Generator) -> float:
    """How far samples end from the graphs, as a mean log ratio of statistics.

    Likelihood would not do: it prefers an order that is easy to predict, even if growth in that
    order runs away.
    """

    def logs(measured: Sequence[Graph]) -> np.ndarray:
        rows = [statistics(graph) if graph.m else dict.fromkeys(COMPARED, 0) for graph in measured]
        return np.log1p([[row[name] for name in COMPARED] for row in rows]).mean(axis=0)

    real = [one.graph for one in _some(experts, rng)]
    whole = replace(clone, times=np.array([0, 1]))
    samples = [Arrivals(whole.with_nodes(g.n), rng) for g in real]
    for one in samples:
        one.grow()
    grown = [Graph.numbered(one.n, one.edges) for one in samples]
    return float(abs(logs(grown) - logs(real)).mean())


def _steering(
    clone: Clone, experts: Sequence[Expert], settings: Any, rng: np.random.Generator
) -> Arrays:
    """The state, from a GNN that tells the expert from the clone, and the action that moves it."""

    def cloned_trajectory() -> list[Snapshot]:
        arrivals = Arrivals(clone, rng)
        snapshots = [snapshot(arrivals.graph)]
        for _ in range(clone.steps):
            arrivals.grow()
            snapshots.append(snapshot(arrivals.graph))
        return snapshots

    histories = [one.history(rng) for one in _some(experts, rng)]
    observed, finals = zip(*(expert_trajectory(h, clone.times, rng) for h in histories), strict=True)
    state = fit_state(observed, [cloned_trajectory() for _ in observed], settings.encoder_updates)
    directions = natural_directions(clone, stored_state(state), rng)
    return join(state=state) | {"directions": directions, "observed": np.mean(finals, axis=0)}
