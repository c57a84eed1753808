"""A fitted knowledge graph: it completes queries, and generates look-alikes."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from envs.process import rollout
from envs.typed.process import ACTION_REACH, TypedProcess
from graph_data.formats import TABLE_FORMATS, check_format
from graph_data.tables import write_table
from graph_data.triples import KnowledgeGraph, are_loops
from graphopt import runs
from graphopt.generation import check_count, sample_names
from graphopt.knowledge.compare import overlap
from graphopt.knowledge.complete import complete
from graphopt.knowledge.settings import KnowledgeSettings
from graphopt.knowledge.start import build_completer, build_process
from graphopt.results import RUN, SAMPLES, input_files, run_files
from graphopt.runs import Arrays
from graphopt_common.errors import InputError
from graphopt_common.files import read_json, write_json
from graphopt_common.outputs import writing
from rllib_models.knowledge.completer import Completer
from rllib_models.policy import Policy

KIND = "knowledge"


@dataclass(eq=False, repr=False)
class KnowledgeModel:
    """What `graphopt.fit` returns for triples. `graphopt.load` reads a saved one.

    >>> import graphopt
    >>> facts = [(f"p{i}", "married_to", f"p{i ^ 1}") for i in range(200)]
    >>> model = graphopt.fit(facts[1:], preset="quick", embedding_size=8)
    >>> model
    KnowledgeModel(entities=200, relations=1, triples=199)
    >>> model.complete(("p0", "married_to", "?"), top=1)[["head", "tail", "rank"]]
      head tail  rank
    0   p0   p1     1
    >>> model.generate(2)[0].shape
    (199, 3)
    """

    graph: KnowledgeGraph
    settings: KnowledgeSettings
    seed: int
    start: Arrays
    """The embedding, paths, ranker and starting tastes."""
    policy: Arrays | None = None
    """SAC's policy; None after a quick fit."""
    reward: Arrays | None = None
    metrics: list[dict[str, Any]] = field(default_factory=list)
    best_epoch: int = 0
    path: Path | None = None

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name}={count}" for name, count in self.sizes().items())
        return f"KnowledgeModel({sizes})"

    def sizes(self) -> dict[str, int]:
        """How many entities, relations and known triples the graph has."""
        parts = self.graph.entities, self.graph.relations, self.graph.known
        return dict(zip(("entities", "relations", "triples"), map(len, parts), strict=True))

    @cached_property
    def process(self) -> TypedProcess:
        return build_process(self.graph, self.start)

    @cached_property
    def completer(self) -> Completer:
        completer = build_completer(self.start, self.settings)
        if self.policy is None:
            return completer
        action = Policy(self.policy)(self.process.expert_states()[0, -1])
        return replace(completer, correction=ACTION_REACH * action)

    def complete(
        self, queries: Any, top: int = 10, method: str = "ranker", *, skip_unknown: bool = False
    ) -> pd.DataFrame:
        """Rank the answers to queries, which have "?" for the head or the tail.

        `queries` is a file, a data frame, a list of triples or one tuple. The result has the
        columns head, relation, tail, score and rank, and leaves known triples out. For `ranker`
        and `policy` a score is the entity's share of one missing answer; for `embed`, a logit.
        `skip_unknown` leaves out queries with a name that the graph lacks, with a warning.
        """
        return complete(self.graph, self.completer, queries, top, method, skip_unknown)

    def predict(self, *_: Any, **__: Any) -> NoReturn:
        """Pairs without a relation cannot be scored."""
        raise InputError("This run is of a knowledge graph. Use complete, with queries, instead.")

    def summary(self) -> dict[str, Any]:
        """The fit in a few figures."""
        communities = self.start["formation/communities"].max() + 1
        return {
            **self.sizes(),
            "given": f"each entity's triple count in each relation, communities ({communities})"
            + ", the self-loops" * bool(are_loops(self.graph.known).any()),
            "epochs": self.settings.epochs,
            "best_epoch": self.best_epoch,
            "errors": runs.kept_errors(self.metrics, self.best_epoch),
            "dropped": self.graph.dropped,
        }

    def generate(self, count: int = 1, *, seed: int = 0) -> list[pd.DataFrame]:
        """Synthetic graphs on the same entities, as tables of head, relation and tail."""
        return [self.graph.frame(triples) for triples in self._samples(count, seed)]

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
        if nodes is not None or like is not None:
            raise InputError("Triples form among their own entities. Leave out --nodes and --like.")
        names, records = sample_names(count, check_format(format, TABLE_FORMATS)), []
        inputs = input_files(self)
        with writing(Path(folder), SAMPLES, names, overwrite=overwrite, inputs=inputs) as draft:
            for name, triples in zip(names, self._samples(count, seed), strict=True):
                write_table(self.graph.frame(triples), draft / name)
                record = {"file": str(Path(folder) / name), "triples": len(triples)}
                records.append(record | {"overlap": overlap(self.graph, triples)})
        return records

    def _samples(self, count: int, seed: int) -> Iterator[np.ndarray]:
        """Sorted triples. Each graph depends on the seeds and its own number alone."""
        check_count(count)
        loops = self.graph.known[are_loops(self.graph.known)]
        act = None if self.policy is None else Policy(self.policy)
        for number in range(count):
            rng = np.random.default_rng([seed, self.seed, number])
            yield np.unique(np.vstack([rollout(self.process, act, rng).finished, loops]), axis=0)

    def files(self) -> list[str]:
        return run_files(KIND, self.settings.epochs)

    def save(self, path: Path | str, *, overwrite: bool = False) -> None:
        """Write a run folder, which `graphopt.load` and the commands can use."""
        with writing(Path(path), RUN, self.files(), overwrite=overwrite) as folder:
            runs.write_metrics(folder, self.metrics)
            self.write(folder)
        self.path = Path(path)

    def write(self, folder: Path) -> None:
        """Write all but the metrics into a folder, `run.json` last."""
        graph = self.graph
        names = {"ids": runs.pack_ids(graph.entities), "relations": runs.pack_ids(graph.relations)}
        write_json(folder / "nodes.json", names)
        trained = {"policy": self.policy, "reward": self.reward}
        arrays = {name: group for name, group in trained.items() if group is not None}
        manifest = {
            "seed": self.seed,
            "best_epoch": self.best_epoch,
            **self.sizes(),
            "dropped": graph.dropped,
        }
        manifest |= {"settings": self.settings.model_dump(), "trained": list(arrays)}
        arrays |= {"start": self.start, "graph": {"train": graph.train, "valid": graph.valid}}
        runs.write_run(folder, KIND, manifest, arrays)

    @classmethod
    def load(cls, path: Path | str) -> "KnowledgeModel":
        """Read a run folder. It starts no Ray and unpickles nothing."""
        folder = Path(path)
        manifest = runs.read_run(folder)
        if manifest["kind"] != KIND:
            other = "predict" if manifest["kind"] == "graph" else "classify"
            raise InputError(f"{folder} was not fitted on triples. Use {other} with this run.")
        runs.open_run(folder, KIND)
        with runs.reading(folder / "run.json"):
            settings, dropped = KnowledgeSettings(**manifest["settings"]), manifest["dropped"]
            seed, best_epoch = manifest["seed"], manifest["best_epoch"]
            trained = {name: runs.load_arrays(folder, name) for name in manifest["trained"]}
        with runs.reading(folder / "nodes.json"):
            names = read_json(folder / "nodes.json")
            entities, relations = (runs.unpack_ids(names[key]) for key in ("ids", "relations"))
            runs.require(len(entities) == manifest["entities"], folder / "nodes.json")
        with runs.reading(folder / "graph.safetensors"):
            triples = runs.load_arrays(folder, "graph")
            graph = KnowledgeGraph(entities, relations, triples["train"], triples["valid"], dropped)
            runs.require(len(graph.known) == manifest["triples"], folder / "graph.safetensors")
        with runs.reading(folder / "start.safetensors"):
            start = runs.load_arrays(folder, "start")
            fitted = len(start["embedding/entities"]), len(start["embedding/relations"]) // 2
            runs.require(fitted == (len(entities), len(relations)), folder / "start.safetensors")
        policy, reward = trained.get("policy"), trained.get("reward")
        metrics = runs.read_metrics(folder)
        return cls(graph, settings, seed, start, policy, reward, metrics, best_epoch, folder)
