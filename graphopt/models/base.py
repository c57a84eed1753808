"""What a model of a plain graph and one of a knowledge graph share: sampling, saving, loading."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Generic, Self

import numpy as np
import psutil

from graphopt.cluster.resources import cores
from graphopt.common.arrays import Arrays
from graphopt.common.errors import GraphOptError, InputError, notice
from graphopt.common.outputs import adding, writing
from graphopt.common.settings import Settings
from graphopt.common.torch_state import one_thread
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.io.folders import write_graph, write_nodes
from graphopt.graph_data.io.formats import check_format
from graphopt.graph_data.io.objects import Kind, to_kind
from graphopt.graph_data.io.reading import Input, read_announced
from graphopt.graph_data.limits import graph_bytes
from graphopt.graph_data.metrics.statistics import overlap
from graphopt.processes import PROCESSES
from graphopt.processes.base import G, ProcessModel
from graphopt.rllib_models.policy import Policy
from graphopt.runs import store
from graphopt.runs.results import CACHES, RUN, SAMPLES, input_files, run_files

MOST_SAMPLES = 100_000


@dataclass(eq=False, repr=False)
class Model(Generic[G]):
    """A fitted process, with the policy and reward that SAC and inverse RL have added."""

    KIND: ClassVar[str]
    """As `run.json` names it."""
    SETTINGS: ClassVar[type[Settings]]
    SAMPLE_FORMATS: ClassVar[tuple[str, ...]]

    process: ProcessModel[G]
    policy: Policy | None = None
    reward: Arrays | None = None
    returns: Kind = "networkx"
    metrics: list[dict[str, Any]] = field(default_factory=list)
    best_epoch: int = 0
    path: Path | None = None
    fingerprint: list[str] | None = None
    """Of the run at `path`, when this model was last loaded from it or saved to it."""
    extras: dict[str, Arrays] = field(default_factory=dict)
    """Parts that a command trained on first use."""

    @property
    def graph(self) -> G:
        return self.process.graph

    @property
    def settings(self) -> Any:
        return self.process.settings

    @property
    def seed(self) -> int:
        return self.process.seed

    @classmethod
    def prepare(cls, graph: G, name: str, settings: Any, seed: int) -> G:
        """Refuse a graph that cannot be fitted, and return it as it will be."""
        raise NotImplementedError

    def summary(self) -> dict[str, Any]:
        """The fit in a few figures. The errors are those of the kept policy's last trial."""
        errors = self.metrics[0].get("start_errors") if self.metrics else None
        if self.best_epoch:
            best, last = self.metrics[self.best_epoch - 1], self.metrics[-1]
            errors = last.get("aimed_errors") or best.get("trial_errors") or best["errors"]
        return {
            **self.graph.sizes(),
            "given": self.process.given,
            "epochs": self.settings.epochs,
            "best_epoch": self.best_epoch,
            "errors": errors,
            "dropped": self.graph.dropped,
        }

    def generate(
        self, count: int = 1, *, nodes: int | None = None, like: Any = None, seed: int = 0
    ) -> list[Any]:
        """Generate samples, as the kind of object that was fitted; from a file, NetworkX.

        They have the observed nodes, or else `nodes` new ones, or the nodes and edge count of
        the graph `like`. Triples come as data frames.

        >>> import graphopt, networkx
        >>> model = graphopt.fit(networkx.karate_club_graph(), preset="quick")
        >>> model.generate(nodes=340)[0].number_of_nodes()
        340
        """
        other = None if like is None else read_announced(like).single
        return [to_kind(graph, self.returns) for graph in self.samples(count, seed, nodes, other)]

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
        extension, output = check_format(format, self.SAMPLE_FORMATS), Path(folder)
        other: Input | None = None if like is None else read_announced(like)
        graphs = self.samples(count, seed, nodes, other.single if other else None)
        files = [f"graph-{number}.{extension}" for number in range(count)]
        beside: list[str] = ["nodes.tsv", "features.npz"] if isinstance(self.graph, Graph) else []
        sizes_differ = nodes is None and self.process.has_many_sizes
        if sizes_differ:
            beside = [f"nodes-{number}.tsv" for number in range(count)]
        inputs = [*input_files(self), *(other.files if other else ())]
        records: list[dict[str, Any]] = []
        with writing(output, SAMPLES, files + beside, overwrite=overwrite, inputs=inputs) as draft:
            for name, graph in zip(files, graphs, strict=True):
                write_graph(graph, draft / name)
                if isinstance(graph, Graph) and (sizes_differ or not records):
                    write_nodes(graph, draft, beside[len(records)])
                sizes = graph.sizes() if beside else {"triples": graph.m}
                records.append({"file": str(output / name), **sizes})
                if nodes is None and like is None and self.process.needs_graph:
                    records[-1]["overlap"] = overlap(self.graph, graph)
        return records

    def samples(
        self, count: int, seed: int, nodes: int | None = None, like: Graph | None = None
    ) -> Iterator[G]:
        """Form graphs on all cores. Each depends on the seeds and its own number alone."""
        if not 1 <= count <= MOST_SAMPLES:
            raise InputError(f"Ask for 1 to {MOST_SAMPLES:,} graphs, not {count}.")
        if nodes is not None and like is not None:
            raise InputError("Give --nodes or --like, not both.")
        if nodes is None and like is None:
            sample, limit = (
                self.process.sampler(self.policy),
                self.settings.model_dump().get("max_overlap"),
            )
        else:
            rng, limit = np.random.default_rng(seed), None
            sample = self.process.sampler_for(self.policy, nodes, like, rng)
        size = graph_bytes(*self.process.sample_size(like.n if like else nodes))
        workers = int(np.clip(psutil.virtual_memory().available // size, 1, cores()))

        def in_batches() -> Iterator[G]:
            with ThreadPoolExecutor(workers) as pool:
                for first in range(0, count, 2 * workers):
                    numbers = range(first, min(count, first + 2 * workers))
                    rngs = [np.random.default_rng([seed, self.seed, number]) for number in numbers]
                    with one_thread():
                        graphs = list(pool.map(sample, rngs))
                    for graph in graphs:
                        if limit is not None and (shared := overlap(self.graph, graph)) > limit:
                            notice(f"A graph shares {shared:.2f}% of the edges, past max_overlap.")
                        yield graph

        return in_batches()

    def keep(self, name: str, arrays: Arrays) -> None:
        """Remember a part that was trained on first use, in the run too if that is still there."""
        self.extras[name] = arrays
        with suppress(OSError, GraphOptError):
            if self.path and store.fingerprint(self.path) == self.fingerprint:
                with adding(self.path, RUN, [f"extra-{name}.safetensors"]):
                    if store.fingerprint(self.path) == self.fingerprint:
                        store.store_arrays(self.path, f"extra-{name}", arrays)

    def files(self) -> list[str]:
        names = run_files(self.KIND, self.settings.epochs)
        return names + [f"extra-{name}.safetensors" for name in self.extras]

    def save(self, path: Path | str, *, overwrite: bool = False) -> None:
        """Write a run folder. It holds the observed graph, so it is as private as that is."""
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
            "returns": self.returns,
            "best_epoch": self.best_epoch,
        }
        store.write_metrics(folder, self.metrics)
        store.store_graph(folder, self.graph)
        store.write_run(folder, self.KIND, manifest, arrays)
        return store.fingerprint(folder)

    @classmethod
    def load(cls, path: Path | str) -> Self:
        """Open a run folder. That starts no Ray and unpickles nothing."""
        folder = Path(path)
        manifest = store.open_run(folder, cls.KIND)
        graph = store.load_graph(folder, manifest)
        with store.reading(folder / "run.json"):
            settings: Any = cls.SETTINGS(**manifest["settings"])
            seed, best_epoch = manifest["seed"], manifest["best_epoch"]
        kind = PROCESSES[settings.process]
        arrays = store.load_arrays(folder, kind.stored_as)
        files = (f"{kind.stored_as}.safetensors", "graph.safetensors", "nodes.json")
        with store.reading(*(folder / name for name in files)):
            model = cls(kind(graph, settings, seed, arrays), best_epoch=best_epoch, path=folder)
        model.returns = manifest.get("returns", "frame")
        model.metrics, model.fingerprint = store.read_metrics(folder), store.fingerprint(folder)
        if settings.epochs:
            with store.reading(folder / "policy.safetensors"):
                model.policy = Policy(store.load_arrays(folder, "policy"), model.process.view)
        if settings.epochs and settings.reward == "learned":
            model.reward = store.load_arrays(folder, "reward")
        for name in CACHES:
            if (folder / f"extra-{name}.safetensors").exists():
                model.extras[name] = store.load_arrays(folder, f"extra-{name}")
        return model
