"""The interface between a formation process and the rest of graphopt."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from graphopt.common.arrays import Arrays, part
from graphopt.common.errors import InputError
from graphopt.envs.context import context_size
from graphopt.envs.process import Process
from graphopt.envs.revision.objective import UserObjective
from graphopt.envs.view import View
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.triples import KnowledgeGraph
from graphopt.processes.explanation import ExplainRequest, Explanation
from graphopt.processes.settings import S
from graphopt.processes.targets import Targets
from graphopt.rllib_models.policy import Policy
from graphopt.rllib_models.training.task import Task

if TYPE_CHECKING:
    from graphopt.link_models.pairs.evidence import Formation
    from graphopt.link_models.pairs.scorer import Scorer

ONLY_DEGREES = (
    "needs a run on a plain graph (not triples), of the preset `default` or `quick`, "
    "with --given degrees."
)
G = TypeVar("G", Graph, KnowledgeGraph)
Sampler = Callable[[np.random.Generator], G]


@dataclass(frozen=True)
class FitOptions:
    """What `ProcessModel.fit` may use besides the graph and the settings."""

    seed: int
    record: Callable[[dict[str, Any]], None] = lambda row: None  # Receives each row of metrics.
    progress: bool = False
    encoder: Arrays | None = None  # Another run's encoder weights, which are not trained further.
    policy: Policy | None = None  # The pretrained policy that the fit starts from.
    reward: Arrays | None = None  # A pretrained node reward, if there is no pretrained policy.
    has_context: bool = False  # Whether the policy serves many graphs, and so needs a context.


@dataclass(eq=False)
class ProcessModel(ABC, Generic[G, S]):
    """A formation process that behaviour cloning has fitted to a graph, before any SAC training.

    An instance is always built from the arrays that `fit` returns, so a loaded process equals a new
    one. Methods that are not abstract are optional capabilities. A `policy` argument corrects the
    cloned behaviour, and None means no correction.
    """

    stored_as: ClassVar[str] = "formation"  # The name of its safetensors file in a run.
    needs_graph: ClassVar[bool] = True
    """Whether sampling reads the observed graph. If not, it can fit collections and be exported."""
    revises: ClassVar[bool] = False
    """Whether samples are revised under a node reward, which other graphs can then reuse."""
    can_score_pairs: ClassVar[bool] = False
    can_take_targets: ClassVar[bool] = False
    takes_flags: ClassVar[bool] = False  # Whether it supports bipartite and temporal graphs.
    can_be_pretrained: ClassVar[bool] = False

    graph: G
    settings: S
    seed: int
    arrays: Arrays

    @classmethod
    @abstractmethod
    def fit(cls, graph: G, settings: S, options: FitOptions) -> Arrays:
        """Fit the process to a graph by behaviour cloning.

        Args:
            graph: The observed graph.
            settings: The settings of the fit.
            options: The seed, and any pretrained parts.

        Returns:
            The arrays that a run stores, and from which an instance is built.

        Raises:
            InputError: The settings cannot be met on this graph.
        """

    @property
    @abstractmethod
    def env(self) -> Process:
        """The environment in which SAC trains a policy."""

    @property
    @abstractmethod
    def given(self) -> str:
        """A phrase for users that lists what a sample is told about the observed graph."""

    @abstractmethod
    def sampler(self, policy: Policy | None) -> Sampler[G]:
        """Return a function that draws one sample under `policy` from a random generator."""

    @abstractmethod
    def next_edges(self, policy: Policy | None, count: int, rng: np.random.Generator) -> np.ndarray:
        """Continue the observed graph under `policy`, and return up to `count` new edges."""

    @property
    def privacy(self) -> dict[str, Any] | None:
        """For a private fit, its `epsilon`, what that was `spent` on, and the noisy totals."""
        return None

    @property
    def view(self) -> View | None:
        """The shape of the subgraph that follows the state in an observation, or None."""
        return None

    def task(self, **changes: Any) -> Task:
        """Return the SAC training task for this process. `changes` override fields of `Task`."""
        env = self.env
        context = context_size(env.state_size, env.action_size, getattr(env, "graph_context", None))
        task = Task(env, self.settings, self.seed, self.view, context=context)
        return replace(task, revises=self.revises, **changes)

    @property
    def encoder(self) -> Arrays:
        """The encoder's weights, which another run needs in order to reuse this run's reward."""
        return part(self.arrays, "encoder")

    @property
    def final_statistics(self) -> np.ndarray:
        """The observed graph's statistics, for comparison with other graphs. It may be empty."""
        return np.empty(0)

    @classmethod
    def encoder_batches(cls, graph: G, settings: S, seed: int) -> list[Any]:
        """Return one graph's training examples for a shared encoder, if the process has one."""
        return []

    @classmethod
    def shared_encoder(cls, lessons: Sequence[Any], updates: int) -> Arrays:
        """Train one encoder for `updates` steps on many graphs' examples. Return its weights."""
        return {}

    @staticmethod
    def vary_for_pretraining(env: Any, rng: np.random.Generator) -> Process:
        """Return a random variant of `env` for one episode of pretraining."""
        return env

    @property
    def has_many_sizes(self) -> bool:
        """Whether its samples differ in their number of nodes."""
        return False

    def with_reward(self, reward: Arrays | None) -> Self:
        """Return this process with `reward` as the weights under which samples are revised."""
        return self

    def with_objective(self, objective: UserObjective | None) -> Self:
        """Return this process with a user's objective in its revision. Call `with_reward` first."""
        return self

    def anonymous(self) -> Self:
        """Return the process for anonymous samples, which may be told less about each node."""
        return self

    def sample_size(self, nodes: int | None) -> tuple[int, int]:
        """Estimate a sample's (nodes, edges). `nodes` is the requested size, if there is one."""
        n = nodes or self.graph.n
        return n, n * self.graph.m // self.graph.n

    def sampler_for(
        self, policy: Policy | None, nodes: int | None, like: Graph | None, rng: np.random.Generator
    ) -> Sampler[G]:
        """Return a sampler of graphs on other nodes than the observed ones.

        Args:
            policy: The policy, or None.
            nodes: The number of new nodes, or None.
            like: A graph whose nodes and edge count the samples take, or None.
            rng: The source of the random choices that all samples share.

        Returns:
            A function that draws one sample from a random generator.

        Raises:
            InputError: The process cannot form such a graph.
        """
        raise InputError("This run only samples on its own nodes. Leave out --nodes and --like.")

    def sampler_towards(
        self,
        policy: Policy,
        targets: Targets,
        nodes: int | None,
        like: Graph | None,
        rng: np.random.Generator,
    ) -> Sampler[G]:
        """Like `sampler_for`, but aim at `targets`. `policy` must be pretrained with targets."""
        raise NotImplementedError

    def pair_scorer(self, policy: Policy | None, other: Graph | None = None) -> "Scorer":
        """Return a scorer of node pairs under `policy`, in the observed graph or in `other`."""
        raise InputError(f"The method `policy` {ONLY_DEGREES}")

    def pair_evidence(self, policy: Policy | None) -> "Formation | None":
        """Return the source of this process's features for a ranker of formats 1 to 3, or None."""
        return None

    def explain(
        self,
        policy: Policy | None,
        reward: Arrays | None,
        request: ExplainRequest,
    ) -> Explanation:
        """Describe how the graph forms and what the reward values.

        Args:
            policy: The policy, or None.
            reward: The node reward's weights, or None.
            request: The terms to fit, and the graphs to compare with.

        Returns:
            The findings.

        Raises:
            InputError: The process is not given degrees.
        """
        raise InputError(f"explain {ONLY_DEGREES}")
