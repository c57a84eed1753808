"""The process that is given nothing: nodes arrive, and a network chooses their partners."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from graphopt.common.arrays import Arrays, join, part
from graphopt.common.errors import InputError
from graphopt.common.torch_state import seeded
from graphopt.envs.growth.arrivals import Network
from graphopt.envs.growth.expert import ORDERS, arrival_edges, expert_trajectory
from graphopt.envs.growth.process import GrowthProcess, Snapshot, no_encoder
from graphopt.envs.process import rollout
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.limits import check_limits
from graphopt.graph_data.metrics.statistics import statistics
from graphopt.irl_service.neighbourhoods import FrozenNeighbourhoods, fit_neighbourhood_network
from graphopt.processes.base import FitOptions, ProcessModel, Sampler
from graphopt.progress import progress_bar
from graphopt.rllib_models.choice_network import clone_choices, fisher_directions, recorded_choices
from graphopt.rllib_models.policy import Policy

ACTIONS, ACTION_SCALE = 10, 0.4
COORDINATES, TOLERANCE = 8, 0.02
"""The state's size, and the gap in it that counts as one, in deviations between nodes."""
QUANTILES = 33
SMALL_GRAPH, SMALL_DRAWS, DRAWS = 70, 26, 10
"""With that many draws, every node of a small graph is a candidate."""
TRIAL_SHARE = 6
"""Each arrival order is tried with this many times fewer updates."""
TRAJECTORY_NODES, FEWEST_TRAJECTORIES, MOST_TRAJECTORIES = 10_000, 3, 64
STORED_EXPERTS = 8
COMPARED = ("edges", "triangles", "largest_component", "max_degree", "four_cycles", "path_length")
STORED = ("readout", "directions", "sizes", "whitening", "experts", "tolerance", "observed")


@dataclass(eq=False)
class Growth(ProcessModel[Graph]):
    needs_graph = False

    def __post_init__(self) -> None:
        arrays, encoder = self.arrays, part(self.arrays, "encoder")
        self._env = GrowthProcess(
            network=Network(**part(arrays, "network")),
            most_partners=int(arrays["most_partners"]),
            draws=int(arrays["draws"]),
            embed=FrozenNeighbourhoods(encoder) if encoder else no_encoder,
            **{name: arrays[name] for name in STORED},
        )

    @classmethod
    def fit(cls, graph: Graph, settings: Any, options: FitOptions) -> Arrays:
        if settings.max_overlap is not None or settings.subgraph_nodes:
            raise InputError("max_overlap and subgraph_nodes need --given degrees.")
        graphs, rng = graph.members(), np.random.default_rng(options.seed)
        updates = settings.cloning_updates or int(np.clip((graph.n + graph.m) / 3, 3000, 12_000))
        orders = [settings.arrival_order] if settings.arrival_order else list(ORDERS)
        with seeded(options.seed), progress_bar(3, options.progress, "cloning stage") as advance:
            if len(orders) > 1:
                brief = {
                    o: _cloned(graphs, o, settings, updates // TRIAL_SHARE, rng) for o in orders
                }
                orders.sort(key=lambda order: _miss(brief[order], graphs, rng))
            advance(f"nodes arrive by {orders[0]}")
            process = _cloned(graphs, orders[0], settings, updates, rng)
            advance("the choice network is fitted")
            process = _with_state(process, graphs, orders[0], settings.encoder_updates, rng)
            advance("the GNN is fitted")
        encoder = process.embed.arrays if isinstance(process.embed, FrozenNeighbourhoods) else {}
        return join(network=process.network._asdict(), encoder=encoder) | {
            name: np.array(getattr(process, name), order="C")
            for name in (*STORED, "most_partners", "draws")
        }

    @property
    def env(self) -> GrowthProcess:
        return self._env

    @property
    def given(self) -> str:
        return f"the number of nodes, and pooled GNN features at {self.env.steps} steps"

    @property
    def has_many_sizes(self) -> bool:
        return len(set(self.env.sizes)) > 1

    def sample_size(self, nodes: int | None) -> tuple[int, int]:
        n = nodes or int(self.env.sizes.max())
        return n, round(n * self.env.observed[0])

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
        process = replace(self.env, sizes=np.array([nodes]))
        return lambda rng: _sample(process, policy, rng)

    def next_edges(self, policy: Policy | None, count: int, rng: np.random.Generator) -> np.ndarray:
        raise InputError(
            "With --given nothing, edges only come with new nodes. Leave out --rollout."
        )


def _sample(process: GrowthProcess, policy: Policy | None, rng: np.random.Generator) -> Graph:
    episode = rollout(process, policy, rng)
    return Graph.numbered(episode.n, episode.edges)


def _some(graphs: Sequence[Graph], rng: np.random.Generator) -> list[Graph]:
    """Enough of the graphs, or of copies of the one, for steady means."""
    count = TRAJECTORY_NODES // int(np.mean([graph.n for graph in graphs]))
    count = int(np.clip(count, FEWEST_TRAJECTORIES, MOST_TRAJECTORIES))
    return [graphs[i] for i in np.resize(rng.permutation(len(graphs)), count).tolist()]


def _cloned(
    graphs: Sequence[Graph], order: str, settings: Any, updates: int, rng: np.random.Generator
) -> GrowthProcess:
    """The process under behaviour cloning. It has no state yet."""
    sizes = np.quantile([g.n for g in graphs], np.linspace(0, 1, QUANTILES), method="nearest")
    draws = settings.draws or (SMALL_DRAWS if np.median(sizes) <= SMALL_GRAPH else DRAWS)
    network = clone_choices(graphs, order, draws, updates, rng)
    directions = fisher_directions(network, *recorded_choices(graphs, order, draws, rng), ACTIONS)
    partners = (np.bincount(arrival_edges(g, order, rng)[:, 0], minlength=1).max() for g in graphs)
    steps, nothing = max(2, min(settings.steps, int(np.median(sizes)) // 4)), np.empty(0)
    return GrowthProcess(
        *network.compiled(),
        directions=ACTION_SCALE * directions,
        sizes=sizes,
        most_partners=int(max(partners)),
        draws=draws,
        embed=no_encoder,
        whitening=nothing,
        experts=np.empty((0, steps + 1, 0)),
        tolerance=nothing,
        observed=np.array([sum(g.m for g in graphs) / sum(g.n for g in graphs)]),
    )


def _miss(process: GrowthProcess, graphs: Sequence[Graph], rng: np.random.Generator) -> float:
    """How far samples end from the graphs, as a mean log ratio of statistics.

    Likelihood would not do: it prefers an order that is easy to predict, even if growth in that
    order runs away.
    """

    def logs(measured: Sequence[Graph]) -> np.ndarray:
        rows = [statistics(graph) if graph.m else dict.fromkeys(COMPARED, 0) for graph in measured]
        return np.log1p([[row[name] for name in COMPARED] for row in rows]).mean(axis=0)

    real = list(dict.fromkeys(_some(graphs, rng)))
    samples = [_sample(replace(process, sizes=np.array([g.n])), None, rng) for g in real]
    return float(abs(logs(samples) - logs(real)).mean())


def _with_state(
    process: GrowthProcess,
    graphs: Sequence[Graph],
    order: str,
    updates: int,
    rng: np.random.Generator,
) -> GrowthProcess:
    """Train the GNN to tell the expert from the clone, and take the state from its embeddings."""

    def cloned_trajectory() -> list[Snapshot]:
        episode, snapshots = process.episode(rng), []
        for _ in range(process.steps):
            episode.advance(np.zeros(process.action_size))
            snapshots.append(Snapshot.of(episode.graph))
        return snapshots

    experts, finals = zip(
        *(expert_trajectory(g, order, process.steps, rng) for g in _some(graphs, rng)), strict=True
    )
    if updates:
        generated = [cloned_trajectory() for _ in experts]
        trained = fit_neighbourhood_network([one[1:] for one in experts], generated, 3 * updates)
        process = replace(process, embed=FrozenNeighbourhoods(trained))
    values, vectors = np.linalg.eigh(
        np.cov(np.vstack([process.embed(one[-1]) for one in experts]).T)
    )
    whitening = vectors / np.sqrt(values.clip(0) + 1e-3 * values[-1] + 1e-6)
    process = replace(process, whitening=whitening[:, ::-1][:, :COORDINATES])
    paths = np.array([[*map(process.coordinates, one)] for one in experts])
    # A run keeps a fixed number of trajectories, spread as the experts are around their mean.
    kept = paths[np.resize(np.arange(len(paths)), STORED_EXPERTS)]
    return replace(
        process,
        experts=kept - kept.mean(axis=0) + paths.mean(axis=0),
        tolerance=np.maximum(TOLERANCE, paths[:, -1].std(axis=0)),
        observed=np.mean(finals, axis=0),
    )
