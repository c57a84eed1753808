"""What every formation process offers the rest of graphopt."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from graphopt.common.arrays import Arrays, part
from graphopt.common.errors import InputError
from graphopt.envs.context import context_size
from graphopt.envs.process import Process
from graphopt.envs.view import View
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.triples import KnowledgeGraph
from graphopt.processes.explanation import Explanation
from graphopt.processes.settings import S
from graphopt.processes.targets import Targets
from graphopt.processes.typicality import Corpus
from graphopt.rllib_models.policy import Policy
from graphopt.rllib_models.training.task import Task

if TYPE_CHECKING:
    from graphopt.link_models.pairs.evidence import Formation
    from graphopt.link_models.pairs.scorer import Scorer

ONLY_DEGREES = "needs a run of the preset `default` or `quick`, with --given degrees."
G = TypeVar("G", Graph, KnowledgeGraph)
Sampler = Callable[[np.random.Generator], G]


@dataclass(frozen=True)
class FitOptions:
    """What `ProcessModel.fit` may use besides the graph and the settings."""

    seed: int
    record: Callable[[dict[str, Any]], None] = lambda row: None
    """Takes a line of metrics."""
    progress: bool = False
    encoder: Arrays | None = None
    """Another run's, to use as it is."""
    policy: Policy | None = None
    """The pretrained one that the fit starts from."""
    reward: Arrays | None = None
    """The pretrained reward of nodes, for a process that starts with no pretrained policy."""
    informed: bool = False
    """Whether the policy is one for many graphs, which takes a context."""


@dataclass(eq=False)
class ProcessModel(ABC, Generic[G, S]):
    """A process fitted to a graph, as it stands before SAC.

    It is built from the arrays that `fit` returns, so a loaded one is the same as a new one.
    The methods that are not abstract are what only some processes can do.
    """

    stored_as: ClassVar[str] = "formation"
    """The name of its file in a run."""
    needs_graph: ClassVar[bool] = True
    """Whether sampling reads the observed graph. If not, it fits collections, and exports."""
    revises: ClassVar[bool] = False
    """See `Task.revises`. Such a reward can be lent to another graph."""
    can_score_pairs: ClassVar[bool] = False
    can_take_targets: ClassVar[bool] = False
    takes_flags: ClassVar[bool] = False
    """Whether it forms graphs with sides and in an order of time."""
    can_be_pretrained: ClassVar[bool] = False

    graph: G
    settings: S
    seed: int
    arrays: Arrays

    @classmethod
    @abstractmethod
    def fit(cls, graph: G, settings: S, options: FitOptions) -> Arrays: ...

    @property
    @abstractmethod
    def env(self) -> Process:
        """The process that SAC trains a policy in."""

    @property
    @abstractmethod
    def given(self) -> str:
        """What its samples are told of the observed graph, in words."""

    @abstractmethod
    def sampler(self, policy: Policy | None) -> Sampler[G]: ...

    @abstractmethod
    def next_edges(self, policy: Policy | None, count: int, rng: np.random.Generator) -> np.ndarray:
        """Let the policy go on from the observed graph, and return what it adds."""

    @property
    def view(self) -> View | None:
        """The subgraph that follows the state in each observation, if there is one."""
        return None

    def task(self, **changes: Any) -> Task:
        """Training a policy in `env`, with any changes to the fields of `Task`."""
        env = self.env
        context = context_size(env.state_size, env.action_size, getattr(env, "briefing", None))
        task = Task(env, self.settings, self.seed, self.view, context=context)
        return replace(task, revises=self.revises, **changes)

    @property
    def encoder(self) -> Arrays:
        """What another run needs to see its own graph as this one's reward does."""
        return part(self.arrays, "encoder")

    @property
    def final_statistics(self) -> np.ndarray:
        """The observed graph as the reward sees it, if other graphs can be set against that."""
        return np.empty(0)

    @classmethod
    def encoder_lessons(cls, graph: G, settings: S, seed: int) -> list[Any]:
        """What one graph has to teach an encoder that many share, if the process has one."""
        return []

    @classmethod
    def shared_encoder(cls, lessons: Sequence[Any], updates: int) -> Arrays:
        return {}

    @staticmethod
    def varied(env: Any, rng: np.random.Generator) -> Process:
        """An `env` as one episode of pretraining meets it."""
        return env

    @property
    def has_many_sizes(self) -> bool:
        """Whether its samples differ in their number of nodes."""
        return False

    def with_reward(self, reward: Arrays | None) -> Self:
        """Return the process whose samples are revised under this reward, if it revises them."""
        return self

    def anonymous(self) -> Self:
        """Return the process that wires anonymous samples, if that is told less of each node."""
        return self

    def sample_size(self, nodes: int | None) -> tuple[int, int]:
        """About how many nodes and edges a sample has, if it is asked to have that many nodes."""
        n = nodes or self.graph.n
        return n, n * self.graph.m // self.graph.n

    def sampler_for(
        self, policy: Policy | None, nodes: int | None, like: Graph | None, rng: np.random.Generator
    ) -> Sampler[G]:
        """A sampler for that many new nodes, or for the nodes and edge count of `like`."""
        raise InputError("This run forms graphs on its own nodes. Leave out --nodes and --like.")

    def sampler_towards(
        self,
        policy: Policy,
        targets: Targets,
        nodes: int | None,
        like: Graph | None,
        rng: np.random.Generator,
    ) -> Sampler[G]:
        """As `sampler_for`, for targets. The policy is a pretrained one, which has met some."""
        raise NotImplementedError

    def pair_scorer(self, policy: Policy | None, other: Graph | None = None) -> "Scorer":
        raise InputError(f"The method `policy` {ONLY_DEGREES}")

    def pair_evidence(self, policy: Policy | None) -> "Formation | None":
        """What it has to tell the ranker."""
        return None

    def explain(
        self,
        policy: Policy | None,
        reward: Arrays | None,
        others: Mapping[str, Graph],
        corpus: Corpus,
    ) -> Explanation:
        raise InputError(f"explain {ONLY_DEGREES}")
