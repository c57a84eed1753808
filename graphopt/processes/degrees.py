"""The default process, which is given each node's degree, clustering, component and group."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from graphopt.common.arrays import Arrays, join, part
from graphopt.common.errors import InputError
from graphopt.common.torch_state import one_thread
from graphopt.envs.annotation.times import make_sample
from graphopt.envs.degrees.process import DegreeProcess
from graphopt.envs.degrees.resizing import resize_process
from graphopt.envs.degrees.targets import vary_for_pretraining, with_targets
from graphopt.envs.kernel.conditioning import PERIODS, Conditioning
from graphopt.envs.kernel.features import COUNT
from graphopt.envs.kernel.layout import Original
from graphopt.envs.process import rollout
from graphopt.envs.revision.goal import Goal
from graphopt.envs.revision.objective import UserObjective
from graphopt.graph_data.features import check_finite, feature_embedding
from graphopt.graph_data.graph import Graph, id_array
from graphopt.graph_data.limits import check_size
from graphopt.graph_data.metrics.correspondence import real_edges_among
from graphopt.graph_data.metrics.statistics import component_sizes
from graphopt.processes.base import FitOptions, ProcessModel, Sampler
from graphopt.processes.explanation import ExplainRequest, Explanation, explain
from graphopt.processes.settings import FitSettings
from graphopt.processes.targets import Targets
from graphopt.rllib_models.behaviour_cloning import (
    encoder_batches,
    fit_degree_process,
    train_encoder,
)
from graphopt.rllib_models.encoder import FrozenEncoder, frozen
from graphopt.rllib_models.policy import Policy
from graphopt.rllib_models.training.task import Task

if TYPE_CHECKING:
    from graphopt.link_models.pairs.evidence import Formation
    from graphopt.link_models.pairs.scorer import Scorer

FIELDS = [field.name for field in fields(Conditioning)]


@dataclass(eq=False)
class Degrees(ProcessModel[Graph, FitSettings]):
    """The default process: nodes choose partners until each has its observed degree."""

    revises = can_score_pairs = can_be_pretrained = can_take_targets = True
    takes_flags = True
    vary_for_pretraining = staticmethod(vary_for_pretraining)

    hides_activity: bool = False
    """Whether nodes of similar degree exchange their periods of activity before each sample."""
    reward: Arrays | None = None

    def __post_init__(self) -> None:
        arrays = self.arrays
        stored = part(arrays, "conditioning").items()
        given: Any = {name: v if v.ndim else v.item() for name, v in stored if name in FIELDS}
        if not np.array_equal(given["degree"], self.graph.degrees):
            raise ValueError("The process was fitted to another graph.")
        process = DegreeProcess(
            Conditioning(**given),
            self.settings,
            arrays["logit_weights"],
            frozen(self.encoder),
            arrays["embedded_features"],
            arrays["experts"],
            has_context=bool(arrays.get("has_context", False)),
        )
        self._env = _under_overlap_limit(process, self.graph)

    @classmethod
    def fit(cls, graph: Graph, settings: FitSettings, options: FitOptions) -> Arrays:
        embed = None if options.encoder is None else frozen(options.encoder)
        process = fit_degree_process(graph, settings, settings, options.seed, embed, options.policy)
        _check_overlap_limit(process, graph, options.seed)
        given = {name: getattr(process.conditioning, name) for name in FIELDS}
        return join(
            conditioning={name: np.asarray(v) for name, v in given.items() if v is not None},
            encoder=process.embed.arrays if isinstance(process.embed, FrozenEncoder) else {},
        ) | {
            "logit_weights": process.logit_weights,
            "embedded_features": process.embedded_features,
            "experts": process.experts,
            "has_context": np.array(options.has_context),
        }

    @classmethod
    def encoder_batches(cls, graph: Graph, settings: FitSettings, seed: int) -> list[Any]:
        return encoder_batches(graph, seed)

    @classmethod
    def shared_encoder(cls, lessons: Sequence[Any], updates: int) -> Arrays:
        return train_encoder(lessons, updates)

    @property
    def env(self) -> DegreeProcess:
        return self._env

    @cached_property
    def revising_env(self) -> DegreeProcess:
        """`env` with the goal of revision. That takes a pass over the graph, so it is lazy."""
        return replace(self.env, goal=Goal.of(self.graph, self.env.conditioning))

    def task(self, **changes: Any) -> Task:
        return super().task(**{"process": self.revising_env} | changes)

    def with_reward(self, reward: Arrays | None) -> Self:
        return self._with(reward=reward, revising_env=self.revising_env)

    def with_objective(self, objective: UserObjective | None) -> Self:
        env = self.revising_env
        if not (objective and env.goal):
            return self
        return self._with(revising_env=replace(env, goal=replace(env.goal, objective=objective)))

    def _with(self, **changes: Any) -> Self:
        """Return a changed copy. Unlike `replace`, this keeps the cached properties."""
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
            "attributes": given.encoded_attributes is not None and graph.node_columns().shape[1],
            "node features": self.env.embedded_features.shape[1],
        }
        usual = f"degrees, local clustering, component sizes, groups ({len(given.links)})"
        return ", ".join([usual, *(what for what, is_given in more.items() if is_given)])

    @property
    def final_statistics(self) -> np.ndarray:
        return self.env.reference[-1]

    def anonymous(self) -> Self:
        return self._with(hides_activity=True) if self.graph.is_timed else self

    def _sample_edges(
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
        return lambda rng: make_sample(
            graph, self._sample_edges(process, policy, rng), graph.is_timed
        )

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
            check_size("The --like graph" if like else "The requested graph", n, m)
            if m > (first_side * (n - first_side) or n * (n - 1) // 2):
                degree = "that" if "mean_degree" in targets else "the source graph's"
                raise InputError(
                    f"A graph of {n} nodes cannot have {degree} mean degree. Ask for more nodes."
                )
            process, template = resize_process(process, n, m, rng, first_side)
        if like:
            process = replace(process, embedded_features=self._features_of(like))
            new = replace(like, origin=template)
        else:
            ids = source.ids[template] if nodes is None else id_array(range(n))
            new = Graph(ids, source.edges[:0], first_side=first_side, origin=template)
            new = new.with_node_data(source, template)
        process = _under_overlap_limit(process, self.graph, new)
        if targets:
            steered |= {"triangles": steered["triangles"] / m} if "triangles" in steered else {}
            # The policy is a pretrained one, which takes a context.
            process = with_targets(replace(process, has_context=True), steered, rng)

        def sample(rng: np.random.Generator) -> Graph:
            edges, is_timed = self._sample_edges(process, policy, rng), self.graph.is_timed
            if like or nodes is not None:
                return make_sample(new, edges, is_timed)
            return make_sample(source, template[edges], is_timed)

        return sample

    def _features_of(self, target: Graph) -> np.ndarray:
        """Embed another graph's node features, if it has as many columns as the observed one."""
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
        """Return the policy's logit weights at each step of an episode, shape (steps, features)."""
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
        request: ExplainRequest,
    ) -> Explanation:
        return explain(self.env, self.graph, policy, reward, request, self.seed)


def _under_overlap_limit(
    process: DegreeProcess, graph: Graph, nodes: Graph | None = None
) -> DegreeProcess:
    """Limit the copied edges to `max_overlap`. For a resized process, pass its new `nodes`."""
    if (limit := process.settings.max_overlap) is None:
        return process
    barred = graph if nodes is None else nodes.with_edges(np.vstack(real_edges_among(graph, nodes)))
    original = Original.of(barred, int(graph.m * limit / 100))
    goal = process.goal and replace(process.goal, original=original)
    return replace(process, original=original, goal=goal)


def _check_overlap_limit(process: DegreeProcess, graph: Graph, seed: int) -> None:
    """Refuse a `max_overlap` below the share of edges that can only be placed as copies."""
    if (limit := process.settings.max_overlap) is None:
        return
    strict = replace(process, original=Original.of(graph, 0))
    placed = len(rollout(strict, None, np.random.default_rng(seed)).edges)
    if (least := 100 * (graph.m - placed) // graph.m) > limit:
        raise InputError(
            f"max_overlap = {limit:g}% cannot be met: this graph is so dense that {least:g}% of "
            "a sample's edges must be observed ones. Set max_overlap to at least that."
        )


def _is_tree(graph: Graph) -> bool:
    return graph.m == graph.n - 1 and component_sizes(graph.adjacency())[0] == graph.n
