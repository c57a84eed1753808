"""A fitted model of one plain graph."""

from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from envs.formation import Formation
from envs.process import Process, rollout
from envs.single_edge import SingleEdgeProcess, node_inputs
from envs.view import View
from graph_data.formats import check_format
from graph_data.graph import Graph
from graph_data.objects import Kind, to_kind
from graphopt import generation, runs
from graphopt.explanation import Explanation, explain
from graphopt.formation_store import pack_formation, unpack_formation
from graphopt.presets import FitSettings
from graphopt.results import CACHES, RUN, input_files, run_files
from graphopt_common.errors import GraphOptError, InputError
from graphopt_common.outputs import adding, writing
from irl_service.weights import Arrays, one_thread
from rllib_models.policy import Policy, untrained_policy


@dataclass(eq=False, repr=False)
class GraphModel:
    """What `graphopt.fit` learned from a graph. `graphopt.load` reads a saved one.

    >>> import graphopt, networkx
    >>> model = graphopt.fit(networkx.karate_club_graph(), preset="quick")
    >>> model
    GraphModel(nodes=34, edges=78, epochs=0)
    """

    graph: Graph
    settings: FitSettings
    seed: int
    formation: Formation
    policy: Policy | None = None
    reward: Arrays | None = None
    kind: Kind = "networkx"
    metrics: list[dict[str, Any]] = field(default_factory=list)
    best_epoch: int = 0
    path: Path | None = None
    extras: dict[str, Arrays] = field(default_factory=dict)
    """Parts that a command trained on first use."""
    fingerprint: list[str] | None = None
    """Of the run at `path`, when this model was last loaded from it or saved to it."""

    def __repr__(self) -> str:
        return f"GraphModel(nodes={self.graph.n}, edges={self.graph.m}, epochs={len(self.metrics)})"

    def generate(
        self, count: int = 1, *, nodes: int | None = None, like: Any = None, seed: int = 0
    ) -> list[Any]:
        """Generate look-alikes, as the kind of object that was fitted; from a file, NetworkX.

        They have the observed nodes, or else `nodes` new ones, or the nodes and edge count of
        the graph `like`.

        >>> import graphopt, networkx
        >>> model = graphopt.fit(networkx.karate_club_graph(), preset="quick")
        >>> model.generate(nodes=340)[0].number_of_nodes()
        340
        """
        graphs = generation.samples(self, count, seed, nodes, generation.read_like(like))
        return [to_kind(graph, self.kind) for graph in graphs]

    def write_samples(
        self,
        folder: Path | str,
        count: int = 1,
        *,
        nodes: int | None = None,
        like: Any = None,
        seed: int = 0,
        format: str = "tsv",
        overwrite: bool = False,
    ) -> list[dict[str, Any]]:
        """Generate into `folder/graph-0.tsv` and so on. Return each file's size and overlap."""
        extension, other = check_format(format), generation.read_like(like)
        graphs = generation.samples(self, count, seed, nodes, other)
        inputs = [*input_files(self), *(other.files if other else ())]
        return generation.write_samples(
            self, graphs, count, Path(folder), extension, nodes, other, overwrite, inputs
        )

    def predict(
        self,
        pairs: Any = None,
        *,
        top: int | None = None,
        node: Hashable | Iterable[Hashable] | None = None,
        method: str = "ranker",
        skip_unknown: bool = False,
    ) -> pd.DataFrame:
        """Score `pairs` in their order, or list the `top` missing links, of a `node` or of all.

        `pairs` is a file, a data frame or a list of pairs of ids. `method` is `ranker`, `policy`
        or `embed`. A list of nodes gets `top` links for each. `skip_unknown` leaves out the ids
        that the graph lacks, with a warning. The result has the columns source, target and score.

        >>> import graphopt, networkx
        >>> model = graphopt.fit(networkx.karate_club_graph(), preset="quick")
        >>> model.predict(top=3, node=0).shape
        (3, 3)
        """
        from graphopt.links.predict import predict

        return predict(self, pairs, top=top, node=node, method=method, skip_unknown=skip_unknown)

    def explain(self, *graphs: Any) -> Explanation:
        """What drives the formation, what the reward values, and its score for other graphs.

        >>> import graphopt, networkx
        >>> graph = networkx.connected_watts_strogatz_graph(200, 6, 0.05, seed=0)
        >>> "closes triangles" in graphopt.fit(graph, preset="quick").explain().traits
        True
        """
        self._need_taste("explain")
        return explain(self, graphs)

    def summary(self) -> dict[str, Any]:
        """The fit in a few figures."""
        return {
            "nodes": self.graph.n,
            "edges": self.graph.m,
            "given": self._given(),
            "epochs": len(self.metrics),
            "best_epoch": self.best_epoch,
            "errors": runs.kept_errors(self.metrics, self.best_epoch),
            "dropped": self.graph.dropped,
        }

    def _given(self) -> str:
        features = ", node features" if self.formation.content.shape[1] else ""
        if self.settings.process == "single_edge":
            return f"the nodes{features}"
        groups = len(self.formation.plan.links)
        return f"degrees, local clustering, component sizes, groups ({groups}){features}"

    @property
    def process(self) -> Process:
        """The process that the policy acts in."""
        if self.settings.process == "taste":
            return self.formation
        process = self._single_edge()
        return self.acting.adapt(process) if self.acting else process

    @property
    def acting(self) -> Policy | None:
        """The paper's process has no start to fall back on, so an untrained policy acts there."""
        if self.policy or self.settings.process == "taste":
            return self.policy
        process = self._single_edge()
        sizes = process.state_size, process.action_size, self.settings.width
        return untrained_policy(*sizes, process.view, self.seed)

    def _single_edge(self) -> SingleEdgeProcess:
        settings, inputs = self.settings, node_inputs(self.formation.content, self.seed)
        bare = Graph.numbered(self.graph.n, self.graph.edges)
        return SingleEdgeProcess(bare, inputs, settings.max_steps, settings.repeats, self.seed)

    @property
    def view(self) -> View | None:
        process: Any = self.process
        return process.view

    def tastes(self, seed: int = 0) -> np.ndarray:
        """The corrected taste at each step of one episode, shape (steps, features)."""
        self._need_taste("The method `policy`")
        with one_thread():
            actions = rollout(self.formation, self.policy, np.random.default_rng(seed)).actions
        return np.array([self.formation.weights(*pair) for pair in enumerate(actions)])

    def _need_taste(self, subject: str) -> None:
        if self.settings.process != "taste":
            raise InputError(f"{subject} needs a run of the preset `default` or `quick`.")

    def keep(self, name: str, arrays: Arrays) -> None:
        """Remember a part that was trained on first use, in the run too if that is still there."""
        self.extras[name] = arrays
        with suppress(OSError, GraphOptError):
            if self.path and runs.fingerprint(self.path) == self.fingerprint:
                with adding(self.path, RUN, [f"extra-{name}.safetensors"]):
                    if runs.fingerprint(self.path) == self.fingerprint:
                        runs.store_arrays(self.path, f"extra-{name}", arrays)

    def files(self) -> list[str]:
        caches = (f"extra-{name}.safetensors" for name in self.extras)
        return [*run_files("graph", self.settings.epochs), *caches]

    def save(self, path: Path | str, *, overwrite: bool = False) -> None:
        """Write a run folder. It holds the observed graph, so it is as private as that is."""
        with writing(Path(path), RUN, self.files(), overwrite=overwrite) as folder:
            runs.write_metrics(folder, self.metrics)
            self.write(folder)
            fingerprint = runs.fingerprint(folder)
        self.path, self.fingerprint = Path(path), fingerprint

    def write(self, folder: Path) -> None:
        """Write all but the metrics into a folder that exists."""
        arrays = {f"extra-{name}": group for name, group in self.extras.items()}
        arrays["formation"] = pack_formation(self.formation)
        if self.policy:
            arrays["policy"] = self.policy.arrays
        if self.reward:
            arrays["reward"] = self.reward
        manifest = {
            "settings": self.settings.model_dump(),
            "seed": self.seed,
            "dropped": self.graph.dropped,
            "returns": self.kind,
            "best_epoch": self.best_epoch,
            "has_reward": self.reward is not None,
        }
        (folder / "metrics.jsonl").touch()
        runs.store_graph(folder, self.graph)
        runs.write_run(folder, "graph", manifest, arrays)

    @classmethod
    def load(cls, path: Path | str) -> "GraphModel":
        folder = Path(path)
        manifest, graph = runs.open_run(folder, "graph"), runs.load_graph(folder)
        with runs.reading(folder / "run.json"):
            graph, settings = graph.noting(manifest["dropped"]), FitSettings(**manifest["settings"])
            seed, kind, best_epoch, has_reward = (
                manifest[key] for key in ("seed", "returns", "best_epoch", "has_reward")
            )
        parts = [folder / name for name in ("formation.safetensors", "graph.safetensors")]
        with runs.reading(parts[0]):
            formation = unpack_formation(runs.load_arrays(folder, "formation"), graph, settings)
        runs.require(formation.plan.n == graph.n, parts[0], folder / "nodes.json")
        runs.require(np.array_equal(formation.plan.degree, graph.degrees), *parts)
        model = cls(graph, settings, seed, formation, kind=kind, best_epoch=best_epoch, path=folder)
        model.metrics, model.fingerprint = runs.read_metrics(folder), runs.fingerprint(folder)
        if settings.epochs:
            with runs.reading(folder / "policy.safetensors"):
                model.policy = Policy(runs.load_arrays(folder, "policy"), model.view)
        if has_reward:
            model.reward = runs.load_arrays(folder, "reward")
        for name in CACHES:
            if (folder / f"extra-{name}.safetensors").exists():
                model.extras[name] = runs.load_arrays(folder, f"extra-{name}")
        return model
