"""Sampling, saving and loading, which `GraphModel` and `KnowledgeModel` share."""

import threading
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar, Generic, Self

import numpy as np
import pandas as pd

from graphopt.cluster.uri_arguments import takes_uris
from graphopt.common.arrays import Arrays, part
from graphopt.common.errors import GraphOptError, InputError, notice
from graphopt.common.outputs import adding, writing
from graphopt.envs.revision.objective import Score, UserObjective
from graphopt.graph_data.database.writing import NEO4J_FILES, write_neo4j
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.io.flags import PLAIN
from graphopt.graph_data.io.folders import write_graph, write_nodes
from graphopt.graph_data.io.formats import check_format
from graphopt.graph_data.io.objects import Kind, to_kind
from graphopt.graph_data.io.reading import Input, read_with_notices
from graphopt.graph_data.limits import check_limits, graph_bytes
from graphopt.graph_data.metrics.comparison import compare_collections, compare_samples
from graphopt.models.pretrained import builtin, builtin_reward, kept_errors
from graphopt.models.sampling import make_samples, numbered_sample, sample_overlap, with_fresh_ids
from graphopt.models.verdict import Verdict, verdict_of
from graphopt.processes import PROCESSES
from graphopt.processes.base import ONLY_DEGREES, G, ProcessModel, Sampler
from graphopt.processes.settings import ProcessSettings, S
from graphopt.processes.targets import (
    Targets,
    measure_statistics,
    missed_target_messages,
    read_targets,
)
from graphopt.rllib_models.policy import Policy
from graphopt.runs import store
from graphopt.runs.checkpoints import data_record
from graphopt.runs.migrations import migrate_policy, scores_states
from graphopt.runs.results import CACHES, RUN, SAMPLES, input_files, refuse_other_files, run_files

FIRST_USE = threading.RLock()
"""Held while a scorer is trained or built. Doing so limits the process's linear algebra threads,
which would change the last digits of another thread's results."""
MOST_SAMPLES = 100_000
CHECKED, CHECKED_EDGES, CHECKED_IN_COLLECTION = 3, 30_000, 40
"""How many samples a verdict uses. A graph with `CHECKED_EDGES` edges or more gets one, as
does a log with ten times as many events.
"""


@dataclass(eq=False, repr=False)
class Model(Generic[G, S]):
    """A fitted formation process, with the policy and reward that SAC and inverse RL trained."""

    KIND: ClassVar[str]
    """The run's kind in `run.json`."""
    SETTINGS: ClassVar[type[ProcessSettings]]
    SAMPLE_FORMATS: ClassVar[tuple[str, ...]]

    process: ProcessModel[G, S]
    policy: Policy | None = None
    reward: Arrays | None = None
    returns: Kind = "networkx"
    metrics: list[dict[str, Any]] = field(default_factory=list)
    """The training metrics, with one dictionary per epoch."""
    best_epoch: int = 0
    start_from: str | None = None
    """`builtin`, or the digest of the pretrained model that training started from."""
    path: Path | None = None
    """The run folder that the model was last saved to or loaded from, if any."""
    fingerprint: list[str] | None = None
    """The fingerprint of the run at `path`, when it was last loaded or saved."""
    extras: dict[str, Arrays] = field(default_factory=dict)
    """Parts that are trained on first use, such as link scorers."""
    objective: UserObjective | None = None

    @property
    def graph(self) -> G:
        """The observed graph."""
        return self.process.graph

    @property
    def settings(self) -> S:
        """The settings of the fit, as attributes. `settings.model_dump()` gives a dictionary."""
        return self.process.settings

    @property
    def seed(self) -> int:
        """The random seed of the fit."""
        return self.process.seed

    @classmethod
    def prepare(cls, graph: G, name: str, settings: S, seed: int) -> G:
        """Return the graph as it will be fitted, or raise `InputError` if it cannot be."""
        raise NotImplementedError

    def summary(self) -> dict[str, Any]:
        """Summarise the fit.

        Returns:
            The graph's sizes, what samples are `given`, `start_from`, any `objective`, `epochs`,
            `best_epoch`, the kept policy's `errors` when it was last evaluated, and what was
            `dropped` from the input. A private fit gives its `epsilon`, what that was `spent` on,
            and its `noisy_edges` and `noisy_triangles`.

        Examples:
            >>> import graphopt, networkx
            >>> graphopt.fit(networkx.karate_club_graph(), preset="quick").summary()["edges"]
            78
        """
        if privacy := self.process.privacy:
            return {
                "nodes": self.process.sample_size(None)[0],
                "given": self.process.given,
                **privacy,
            }
        return {
            **self.graph.sizes(),
            "given": self.process.given,
            "start_from": self.start_from,
            **({"objective": self.objective.name} if self.objective else {}),
            "epochs": self.settings.epochs,
            "best_epoch": self.best_epoch,
            "errors": kept_errors(self.metrics, self.best_epoch),
            "dropped": self.graph.dropped,
        }

    def generate(
        self,
        count: int = 1,
        *,
        nodes: int | None = None,
        scale: float | None = None,
        like: Any = None,
        target: Any = None,
        seed: int = 0,
        address: str | None = None,
        anonymous: bool = True,
        objective: Score | str | None = None,
    ) -> list[Any]:
        """Generate look-alikes (samples) of the observed graph.

        `nodes`, `scale`, `like` and `target` do not apply to knowledge graphs.

        Args:
            count: The number of samples.
            nodes: Give each sample this many nodes, at the observed mean degree.
            scale: Give each sample this many times the observed nodes, in place of `nodes`.
            like: Give each sample the nodes and the edge count of this graph.
            target: Statistics to aim for, as values or as factors of the observed ones:
                `{"clustering": 0.3, "mean_degree": "x2"}`. The others are `triangles`,
                `assortativity` and `path_length`. A warning names any that the samples miss.
            seed: The random seed.
            address: A Ray cluster to generate the same samples on.
            anonymous: Number each sample's nodes from 0 in a new order, and give them synthetic
                attributes. With False, samples have the real ids, attributes and features.
            objective: The objective of the fit, if it had one. A loaded model needs it again.

        Returns:
            The samples, as the type of object that was fitted. A graph from a file gives NetworkX
            graphs, and triples give data frames.

        Raises:
            InputError: The model does not support an option, a sample exceeds `max_overlap`, or
                the objective is missing or is not that of the fit.
            GraphOptError: The objective fails.

        Examples:
            >>> import graphopt, networkx
            >>> model = graphopt.fit(networkx.karate_club_graph(), preset="quick")
            >>> model.generate(nodes=68)[0].number_of_nodes()
            68
        """
        nodes = self._scaled(nodes, scale)
        other = None if like is None else self._read_like(like).single
        targets = self._targets(target, nodes, other)
        model = self.with_objective(objective)
        graphs = enumerate(model.samples(count, seed, nodes, other, address, targets, anonymous))
        self._announce_columns(anonymous)
        return [
            to_kind(self.without_ids(graph, seed, number) if anonymous else graph, self.returns)
            for number, graph in graphs
        ]

    @takes_uris("like", output="folder")
    def write_samples(
        self,
        folder: Path | str,
        count: int = 1,
        *,
        nodes: int | None = None,
        scale: float | None = None,
        like: Any = None,
        target: Any = None,
        seed: int = 0,
        format: str = "tsv",
        overwrite: bool = False,
        address: str | None = None,
        anonymous: bool = True,
        objective: Score | str | None = None,
    ) -> list[dict[str, Any]]:
        """Generate samples and write them as `graph-0.tsv` and so on. An error writes nothing.

        Args:
            folder: The output folder or its URI.
            count: The number of samples.
            nodes: As in `generate`.
            scale: As in `generate`.
            like: As in `generate`.
            target: As in `generate`.
            seed: The random seed.
            format: `tsv`, `csv`, `txt`, `parquet`, `xlsx` or `neo4j`. Except for triples, also
                `graphml`, `gml`, `gexf`, `mtx` or `npz`.
            overwrite: Replace earlier samples in `folder`.
            address: As in `generate`.
            anonymous: As in `generate`.
            objective: As in `generate`.

        Returns:
            For each sample, its `file`, its sizes, its value for each target and for any
            `objective`, and its edge `overlap` in % where that is defined.

        Raises:
            InputError: As in `generate`, or the folder or the format cannot be used.

        Examples:
            >>> import graphopt, networkx, tempfile
            >>> model = graphopt.fit(networkx.karate_club_graph(), preset="quick")
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     [sample["edges"] for sample in model.write_samples(folder, 2)]
            [78, 78]
        """
        nodes = self._scaled(nodes, scale)
        extension, output = check_format(format, (*self.SAMPLE_FORMATS, "neo4j")), Path(folder)
        other: Input | None = None if like is None else self._read_like(like)
        shape = other.single if other else None
        targets = self._targets(target, nodes, shape)
        model = self.with_objective(objective)
        graphs = model.samples(count, seed, nodes, shape, address, targets, anonymous)
        self._announce_columns(anonymous)
        files = [f"graph-{number}.{extension}" for number in range(count)]
        beside = self._node_files(count, extension, nodes, anonymous)
        planned = files + beside
        if is_neo4j := extension == "neo4j":
            files = [f"graph-{number}" for number in range(count)]
            planned = [f"{name}/{file}" for name in files for file in NEO4J_FILES]
        inputs = [*input_files(self), *(other.files if other else ())]
        records: list[dict[str, Any]] = []
        into = writing(output, SAMPLES, planned, overwrite=overwrite, inputs=inputs)
        with into as draft, closing(graphs):
            for number, (name, graph) in enumerate(zip(files, graphs, strict=True)):
                written = self.without_ids(graph, seed, number) if anonymous else graph
                (write_neo4j if is_neo4j else write_graph)(written, draft / name)
                if (
                    isinstance(written, Graph)
                    and not is_neo4j
                    and not (number and "nodes.tsv" in beside)
                ):
                    write_nodes(written, draft, beside[number])
                sizes = graph.sizes() if beside else {"triples": graph.m}
                records.append({"file": str(output / name), **sizes})
                if isinstance(graph, Graph):
                    records[-1] |= measure_statistics(graph, targets)
                if model.objective and isinstance(written, Graph):
                    records[-1]["objective"] = model.objective(written.n, written.edges)
                if self.process.needs_graph:
                    records[-1]["overlap"] = sample_overlap(self.graph, graph)
        return records

    def _scaled(self, nodes: int | None, scale: float | None) -> int | None:
        if scale is None or (scale == 1 and nodes is None):
            return nodes
        if nodes is not None or not 0 < scale < np.inf:
            raise InputError("Give a --scale above 0, or --nodes, and not both.")
        return round(scale * self.process.sample_size(None)[0])

    def refuse_if_private(self, what: str) -> None:
        """Raise InputError if the fit was private, saying that `what` needs the real graph."""
        if self.process.privacy:
            raise InputError(
                f"{what} needs the real graph, and a run with --epsilon holds only noisy "
                "measurements of it. Use a run without --epsilon, and keep that one to yourself."
            )

    def with_objective(self, given: Score | str | None) -> Self:
        """Return the model with its objective's function, or raise if that is missing or wrong."""
        own = self.objective
        if given is None:
            if own and own.function is None:
                raise InputError(
                    f"This run was fitted with the objective {own.name}, and loading a run imports "
                    f"no code. If you trust it, name it again: --objective {own.name}"
                )
            return self
        if own is None:
            raise InputError("This run was fitted without an objective. Give --objective to fit.")
        if (name := given if isinstance(given, str) else UserObjective.of(given).name) != own.name:
            raise InputError(f"This run was fitted with the objective {own.name}, not {name}.")
        return replace(self, objective=UserObjective.of(given))

    def _node_files(
        self, count: int, extension: str, nodes: int | None, anonymous: bool
    ) -> list[str]:
        """Return the names of the node tables that are written beside the samples."""
        return []

    def _annotating_sampler(self, sample: Sampler[G], anonymous: bool) -> Sampler[G]:
        """Wrap a sampler to add the directions, weights, times and attributes that apply."""
        return sample

    def _events_per_edge(self, anonymous: bool) -> float:
        """Return the mean number of rows for each edge of a log whose pairs recur, or else 0."""
        return 0.0

    def _announce_columns(self, anonymous: bool) -> None:
        """Warn about node columns that the samples lack, or whose values are replaced."""

    def _read_like(self, like: Any) -> Input:
        is_bipartite = isinstance(self.graph, Graph) and self.graph.is_bipartite
        flags = replace(PLAIN, bipartite=True) if is_bipartite else PLAIN
        source = read_with_notices(like, flags=flags)
        if source.single.is_bipartite and not is_bipartite:
            raise InputError(
                "The --like graph is bipartite, and this run's graph is not. Give a graph of the "
                "same kind."
            )
        return source

    def without_ids(self, sample: G, seed: int, number: int) -> G:
        """Shuffle and renumber the nodes, in an order that the seeds alone cannot reproduce."""
        return with_fresh_ids(sample, np.random.default_rng([self._shuffle_key, seed, number]))

    @cached_property
    def _shuffle_key(self) -> int:
        """A hash of the observed graph, or 0 if sample nodes do not correspond to real ones."""
        return int(data_record(self.graph)["data"], 16) if self.process.needs_graph else 0

    @cached_property
    def verdict_samples(self) -> tuple[list[G], pd.DataFrame | None]:
        """The verdict's samples, without any that have no edges, and their `compare` table."""
        real = self.graph
        self.refuse_if_private("The verdict")
        if not real.m:
            raise InputError(
                "An export has no graph to compare its samples with. Use the run that it was "
                "exported from."
            )
        if isinstance(real, Graph) and real.member is not None:
            graphs = list(self.samples(CHECKED_IN_COLLECTION, seed=0))
            return graphs, compare_collections(real, graphs)
        is_small = isinstance(real, Graph) and max(real.m, len(real.written) / 10) < CHECKED_EDGES
        count = CHECKED if is_small else 1
        graphs = [graph for graph in self.samples(count, seed=0, anonymous=True) if graph.m]
        return graphs, compare_samples(real, graphs) if graphs else None

    def verdict(self, *, objective: Score | str | None = None) -> Verdict:
        """Compare a few samples with the observed graph.

        Args:
            objective: As in `generate`.

        Returns:
            Which statistics the samples keep, which they lose, and what to try.

        Raises:
            InputError: The model is an export, which has no graph to compare with, or it lacks its
                objective.

        Examples:
            >>> import graphopt, networkx
            >>> tree = networkx.random_labeled_tree(100, seed=0)
            >>> "components" in graphopt.fit(tree, preset="quick").verdict().kept
            True
        """
        return verdict_of(self.process, self.with_objective(objective).verdict_samples[1])

    def _targets(self, asked: Any, nodes: int | None, like: Graph | None) -> Targets:
        if not asked:
            return {}
        self.refuse_if_private("--target")
        if not (self.process.can_take_targets and isinstance(self.graph, Graph)):
            raise InputError(f"--target {ONLY_DEGREES}")
        return read_targets(asked, self.graph, like.n if like else nodes)

    def samples(
        self,
        count: int,
        seed: int,
        nodes: int | None = None,
        like: Graph | None = None,
        address: str | None = None,
        targets: Targets | None = None,
        anonymous: bool = False,
    ) -> Generator[G, None, None]:
        """Generate graphs on all cores or on a cluster. The seeds and its number fix each one.

        `anonymous` graphs have synthetic attributes, but still need `without_ids`.
        """
        if not 1 <= count <= MOST_SAMPLES:
            raise InputError(f"Ask for 1 to {MOST_SAMPLES:,} graphs, not {count}.")
        if nodes is not None and like is not None:
            raise InputError("Give --nodes or --like, not both.")
        rng, has_own_nodes = np.random.default_rng(seed), nodes is None and like is None
        limit = self.settings.model_dump().get("max_overlap")
        objective = self.with_objective(None).objective
        process = self.process.with_reward(self.reward).with_objective(objective)
        process = process.anonymous() if anonymous else process
        if targets:
            pretrained = self.policy if self.start_from else None
            policy = pretrained or Policy(part(builtin().arrays, "policy"))
            sample = process.sampler_towards(policy, targets, nodes, like, rng)
        elif has_own_nodes:
            sample = process.sampler(self.policy)
        else:
            sample = process.sampler_for(self.policy, nodes, like, rng)
        n, m = self.process.sample_size(like.n if like else nodes)
        if events := round(m * self._events_per_edge(anonymous)):
            check_limits("The requested log", n, m, events)
        size = graph_bytes(n, m, events)
        make = partial(
            numbered_sample, self._annotating_sampler(sample, anonymous), (seed, self.seed)
        )

        def checked_samples() -> Generator[G, None, None]:
            reached: list[Targets] = []
            for graph in make_samples(make, count, size, address):
                if targets and isinstance(graph, Graph):
                    reached.append(measure_statistics(graph, targets))
                if limit is not None and (shared := sample_overlap(self.graph, graph)) > limit:
                    raise InputError(
                        f"A sample shares {shared:.2f}% of the real edges, and this run's "
                        f"max_overlap is {limit:g}%. Fit it with a higher limit, or with none."
                    )
                yield graph
            for sentence in missed_target_messages(targets or {}, reached):
                notice(sentence)

        return checked_samples()

    def train_once(self, name: str, train: Callable[[], Arrays]) -> Arrays:
        """Return a part that is trained on first use, and cache it in the run if that exists."""
        with FIRST_USE:
            if name not in self.extras:
                self.extras[name] = train()
                self._store_extra(name, self.extras[name])
        return self.extras[name]

    def _store_extra(self, name: str, arrays: Arrays) -> None:
        """Add the part to the run folder, unless another process has done so meanwhile."""
        file = f"extra-{name}.safetensors"
        with suppress(OSError, GraphOptError):
            if self.path and store.fingerprint(self.path) == self.fingerprint:
                with adding(self.path, RUN, [file]):
                    is_same_run = store.fingerprint(self.path) == self.fingerprint
                    if is_same_run and not (self.path / file).exists():
                        store.store_arrays(self.path, f"extra-{name}", arrays)

    def files(self) -> list[str]:
        """Return the names of the files in this model's run."""
        names = run_files(self.KIND, self.policy)
        return names + [f"extra-{name}.safetensors" for name in self.extras]

    @takes_uris(output="path")
    def save(self, path: Path | str, *, overwrite: bool = False) -> None:
        """Write the model to a run folder. The folder contains the observed graph.

        Args:
            path: The folder or its URI.
            overwrite: Replace an earlier run there.

        Raises:
            InputError: The folder is not empty, and `overwrite` is not set.

        Examples:
            >>> import graphopt, networkx, tempfile
            >>> model = graphopt.fit(networkx.karate_club_graph(), preset="quick")
            >>> with tempfile.TemporaryDirectory() as run:
            ...     model.save(run)
        """
        if self.process.privacy and overwrite:
            refuse_other_files(Path(path))
        with writing(Path(path), RUN, self.files(), overwrite=overwrite) as folder:
            fingerprint = self.write(folder)
        self.path, self.fingerprint = Path(path), fingerprint

    def write(self, folder: Path) -> list[str]:
        """Write the run's files, and return its fingerprint."""
        arrays = {f"extra-{name}": group for name, group in self.extras.items()}
        arrays[self.process.stored_as] = self.process.arrays
        if self.policy:
            arrays["policy"] = self.policy.arrays
        if self.reward:
            arrays["reward"] = self.reward
        manifest = {
            "settings": self.settings.model_dump(),
            "seed": self.seed,
            **self.graph.sizes(),
            "dropped": self.graph.dropped,
            "flagged": getattr(self.graph, "flagged", {}),
            "returns": self.returns,
            "best_epoch": self.best_epoch,
            "start_from": self.start_from,
            "objective": self.objective and self.objective.name,
        }
        store.write_metrics(folder, self.metrics)
        store.store_graph(folder, self.graph)
        store.write_run(folder, self.KIND, manifest, arrays)
        return store.fingerprint(folder)

    @classmethod
    @takes_uris("path")
    def load(cls, path: Path | str) -> Self:
        """Load a model of this class. This starts no Ray and unpickles nothing.

        Args:
            path: The run folder or its URI.

        Returns:
            The model.

        Raises:
            InputError: The folder holds no finished run of this kind, or the run is damaged.

        Examples:
            >>> import graphopt, networkx, tempfile
            >>> with tempfile.TemporaryDirectory() as run:
            ...     _ = graphopt.fit(networkx.karate_club_graph(), run, preset="quick")
            ...     graphopt.GraphModel.load(run)
            GraphModel(nodes=34, edges=78, epochs=0)
        """
        folder = Path(path)
        manifest = store.open_run(folder, cls.KIND)
        graph = store.load_graph(folder, manifest)
        with store.reading(folder / "run.json"):
            settings = cls.SETTINGS(**manifest["settings"])
            seed, best_epoch = manifest["seed"], manifest["best_epoch"]
        kind = PROCESSES[settings.process]
        arrays = store.load_arrays(folder, kind.stored_as)
        files = (f"{kind.stored_as}.safetensors", "graph.safetensors", "nodes.json")
        with store.reading(*(folder / name for name in files)):
            model = cls(kind(graph, settings, seed, arrays), best_epoch=best_epoch, path=folder)
        model.returns, model.start_from = manifest["returns"], manifest["start_from"]
        if name := manifest.get("objective"):
            model.objective = UserObjective(name)
        model.metrics, model.fingerprint = store.read_metrics(folder), store.fingerprint(folder)
        if is_trained := settings.epochs or model.start_from:
            with store.reading(folder / "policy.safetensors"):
                weights, view = store.load_arrays(folder, "policy"), model.process.view
                model.policy = Policy(migrate_policy(weights, view is not None), view)
        if is_trained and settings.reward == "learned":
            model.reward = store.load_arrays(folder, "reward")
            if kind.revises and scores_states(model.reward):
                model.reward = builtin_reward()
        for name in CACHES:
            if (folder / f"extra-{name}.safetensors").exists():
                model.extras[name] = store.load_arrays(folder, f"extra-{name}")
        return model
