"""The default process, which is given each node's degree, clustering, component and group."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from graphopt.common.arrays import Arrays, join, part
from graphopt.common.errors import InputError
from graphopt.common.torch_state import one_thread
from graphopt.envs.annotation.times import formed
from graphopt.envs.degrees.process import DegreeProcess
from graphopt.envs.degrees.resizing import resized
from graphopt.envs.degrees.targets import varied, with_targets
from graphopt.envs.kernel.conditioning import PERIODS, Conditioning
from graphopt.envs.kernel.features import COUNT
from graphopt.envs.kernel.layout import Original
from graphopt.envs.process import rollout
from graphopt.envs.revision.goal import Goal
from graphopt.graph_data.features import check_finite, feature_embedding
from graphopt.graph_data.graph import Graph, id_array
from graphopt.graph_data.limits import check_size
from graphopt.graph_data.metrics.correspondence import real_edges_among
from graphopt.graph_data.metrics.statistics import component_sizes
from graphopt.processes.base import FitOptions, ProcessModel, Sampler
from graphopt.processes.explanation import Explanation, explain
from graphopt.processes.settings import FitSettings
from graphopt.processes.targets import Targets
from graphopt.processes.typicality import Corpus
from graphopt.rllib_models.behaviour_cloning import (
    encoder_lessons,
    fit_degree_process,
    train_encoder,
)
from graphopt.rllib_models.encoder import FrozenEncoder, frozen
from graphopt.rllib_models.policy import Policy
from graphopt.rllib_models.training.task import Task

if TYPE_CHECKING:
    from graphopt.link_models.pairs.evidence import Formation
    from graphopt.link_models.pairs.scorer import Scorer

STORED_CONDITIONING = {
    "degree": "degree",
    "clustering": "clustering",
    "target_size": "room",
    "group": "group",
    "links": "links",
}
"""The name that each field has in a run."""
LATER_FIELDS = (
    "keeps_components",
    "is_closed",
    "first_side",
    "colour",
    "periods",
    "described",
    "categories",
)
"""Those that a run may lack."""


@dataclass(eq=False)
class Degrees(ProcessModel[Graph, FitSettings]):
    revises = can_score_pairs = can_be_pretrained = can_take_targets = True
    takes_flags = True
    varied = staticmethod(varied)

    hides_activity: bool = False
    """Whether nodes of like degree exchange their periods of activity before each sample."""
    reward: Arrays | None = None

    def __post_init__(self) -> None:
        arrays = self.arrays
        given: Any = {name: arrays[f"plan/{key}"] for name, key in STORED_CONDITIONING.items()}
        plan = part(arrays, "plan")
        given |= {n: v if v.ndim else v.item() for n, v in plan.items() if n in LATER_FIELDS}
        if not np.array_equal(given["degree"], self.graph.degrees):
            raise ValueError("The process was fitted to another graph.")
        process = DegreeProcess(
            Conditioning(**given),
            self.settings,
            arrays["tastes"],
            frozen(self.encoder),
            arrays["content"],
            arrays["experts"],
            informed=bool(arrays.get("informed", False)),
        )
        self._env = _under_overlap_limit(process, self.graph)

    @classmethod
    def fit(cls, graph: Graph, settings: FitSettings, options: FitOptions) -> Arrays:
        embed = None if options.encoder is None else frozen(options.encoder)
        process = fit_degree_process(graph, settings, settings, options.seed, embed, options.policy)
        _check_overlap_limit(process, graph, options.seed)
        fields = {
            name: getattr(process.conditioning, name)
            for name in (*STORED_CONDITIONING, *LATER_FIELDS)
        }
        return join(
            plan={
                STORED_CONDITIONING.get(n, n): np.asarray(v)
                for n, v in fields.items()
                if v is not None
            },
            encoder=process.embed.arrays if isinstance(process.embed, FrozenEncoder) else {},
        ) | {
            "tastes": process.logit_weights,
            "content": process.embedded_features,
            "experts": process.experts,
            "informed": np.array(options.informed),
        }

    @classmethod
    def encoder_lessons(cls, graph: Graph, settings: FitSettings, seed: int) -> list[Any]:
        return encoder_lessons(graph, seed)

    @classmethod
    def shared_encoder(cls, lessons: Sequence[Any], updates: int) -> Arrays:
        return train_encoder(lessons, updates)

    @property
    def env(self) -> DegreeProcess:
        return self._env

    @cached_property
    def revising_env(self) -> DegreeProcess:
        """With the goal of revision, which takes a pass over the graph that links do not need."""
        return replace(self.env, goal=Goal.of(self.graph, self.env.conditioning))

    def task(self, **changes: Any) -> Task:
        return super().task(**{"process": self.revising_env} | changes)

    def with_reward(self, reward: Arrays | None) -> Self:
        return self._with(reward=reward, revising_env=self.revising_env)

    def _with(self, **changes: Any) -> Self:
        """Unlike `replace`, this keeps what has been worked out from the graph."""
        other = copy(self)
        vars(other).update(changes)
        return other

    @property
    def given(self) -> str:
        given, graph = self.env.conditioning, self.graph
        more = {
            f"degrees in each of {PERIODS} periods": graph.is_timed,
            "sides": graph.is_bipartite,
            "in-, out- and mutual degrees": graph.is_directed,
            "strengths": graph.is_weighted,
            "attributes": given.described is not None and graph.node_columns().shape[1],
            "node features": self.env.embedded_features.shape[1],
        }
        usual = f"degrees, local clustering, component sizes, groups ({len(given.links)})"
        return ", ".join([usual, *(what for what, is_given in more.items() if is_given)])

    @property
    def final_statistics(self) -> np.ndarray:
        return self.env.reference[-1]

    def anonymous(self) -> Self:
        return self._with(hides_activity=True) if self.graph.is_timed else self

    def _wired(
        self, process: DegreeProcess, policy: Policy | None, rng: np.random.Generator
    ) -> np.ndarray:
        if self.hides_activity:
            process = replace(
                process, conditioning=process.conditioning.with_exchanged_periods(rng)
            )
        episode = rollout(process, policy, rng)
        episode.revise(self.reward, self.settings.sweeps)
        return episode.edges

    def sampler(self, policy: Policy | None) -> Sampler[Graph]:
        process, graph = self.revising_env, self.graph
        return lambda rng: formed(graph, self._wired(process, policy, rng), graph.is_timed)

    def sampler_for(
        self, policy: Policy | None, nodes: int | None, like: Graph | None, rng: np.random.Generator
    ) -> Sampler[Graph]:
        return self.sampler_towards(policy, {}, nodes, like, rng)

    def sampler_towards(
        self,
        policy: Policy | None,
        targets: Targets,
        nodes: int | None,
        like: Graph | None,
        rng: np.random.Generator,
    ) -> Sampler[Graph]:
        source, steered = like or self.graph, dict(targets)
        n = source.n if nodes is None else nodes
        m = round(n * steered.pop("mean_degree", 2 * source.m / source.n) / 2)
        if _is_tree(source) and "mean_degree" not in targets:
            m = n - 1
        first_side = source.first_side and min(max(n * source.first_side // source.n, 1), n - 1)
        process, template = self.revising_env, np.arange(source.n)
        if like or nodes is not None or m != source.m:
            check_size("The graph to be like" if like else "The graph asked for", n, m)
            if m > (first_side * (n - first_side) or n * (n - 1) // 2):
                degree = "that" if "mean_degree" in targets else "the source's"
                raise InputError(f"{n} nodes cannot have {degree} mean degree. Ask for more nodes.")
            process, template = resized(process, n, m, rng, first_side)
        if like:
            process = replace(process, embedded_features=self._features_of(like))
            new = replace(like, origin=template)
        else:
            ids = source.ids[template] if nodes is None else id_array(range(n))
            new = Graph(ids, source.edges[:0], first_side=first_side, origin=template)
            new = new.taking(source, template)
        process = _under_overlap_limit(process, self.graph, new)
        if targets:
            steered |= {"triangles": steered["triangles"] / m} if "triangles" in steered else {}
            # The policy is a pretrained one, which takes a context.
            process = with_targets(replace(process, informed=True), steered, rng)

        def sample(rng: np.random.Generator) -> Graph:
            edges, is_timed = self._wired(process, policy, rng), self.graph.is_timed
            if like or nodes is not None:
                return formed(new, edges, is_timed)
            return formed(source, template[edges], is_timed)

        return sample

    def _features_of(self, target: Graph) -> np.ndarray:
        """Another graph's feature embedding, if its columns match the observed ones."""
        size, ours, theirs = (
            self.env.embedded_features.shape[1],
            self.graph.features,
            target.features,
        )
        if not size or ours is None or theirs is None or ours.shape[1] != theirs.shape[1]:
            return np.zeros((target.n, 0), np.float32)
        check_finite(target)
        return feature_embedding(theirs, target.n, size, self.seed)

    def step_weights(self, policy: Policy | None) -> np.ndarray:
        """The corrected logit weights at each step of one episode, shape (steps, features)."""
        with one_thread():
            actions = rollout(self.env, policy, np.random.default_rng(0)).actions
        return np.array([self.env.weights(*pair) for pair in enumerate(actions)])

    def pair_scorer(self, policy: Policy | None, other: Graph | None = None) -> "Scorer":
        from graphopt.link_models.pairs.policy import PolicyScorer, on_graph

        weights = self.step_weights(policy)
        if other is None:
            return PolicyScorer(self.graph, self.env, weights, self.seed)
        formation = on_graph(self.env, other, self._features_of(other), self.seed)
        return PolicyScorer(other, formation, weights[:, :COUNT], self.seed)

    def pair_evidence(self, policy: Policy | None) -> "Formation":
        from graphopt.link_models.pairs.policy import FormationEvidence

        return partial(FormationEvidence, self.env, self.step_weights(policy), self.seed)

    def next_edges(self, policy: Policy | None, count: int, rng: np.random.Generator) -> np.ndarray:
        from graphopt.link_models.pairs.policy import roll_out

        return roll_out(self.graph, self.env, self.step_weights(policy), count, rng)

    def explain(
        self,
        policy: Policy | None,
        reward: Arrays | None,
        others: Mapping[str, Graph],
        corpus: Corpus,
    ) -> Explanation:
        return explain(self.env, self.graph, policy, reward, others, corpus, self.seed)


def _under_overlap_limit(
    process: DegreeProcess, graph: Graph, nodes: Graph | None = None
) -> DegreeProcess:
    """Let it copy no more of the graph than `max_overlap`. A resized one needs its `nodes`."""
    if (limit := process.settings.max_overlap) is None:
        return process
    barred = graph if nodes is None else nodes.with_edges(np.vstack(real_edges_among(graph, nodes)))
    original = Original.of(barred, int(graph.m * limit / 100))
    goal = process.goal and replace(process.goal, original=original)
    return replace(process, original=original, goal=goal)


def _check_overlap_limit(process: DegreeProcess, graph: Graph, seed: int) -> None:
    """Refuse a `max_overlap` under the % of the edges that find no place if none is copied."""
    if (limit := process.settings.max_overlap) is None:
        return
    strict = replace(process, original=Original.of(graph, 0))
    placed = len(rollout(strict, None, np.random.default_rng(seed)).edges)
    if (least := 100 * (graph.m - placed) // graph.m) > limit:
        raise InputError(
            f"max_overlap = {limit:g}% cannot be met: this graph is so dense that {least:g}% of "
            "its edges have nowhere else to go. Set at least that."
        )


def _is_tree(graph: Graph) -> bool:
    return graph.m == graph.n - 1 and component_sizes(graph.adjacency())[0] == graph.n
