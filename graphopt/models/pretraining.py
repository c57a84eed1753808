"""`pretrain`: run behaviour cloning on each graph with one encoder, then train one policy."""

import shlex
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from graphopt.cluster.session import TRAINING_LOCK, ray_session
from graphopt.common.arrays import Arrays, join, part
from graphopt.common.torch_state import one_thread, seeded
from graphopt.envs.mixture import Mixture
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.io.corpus import Corpus, read_corpus
from graphopt.graph_data.limits import graph_bytes
from graphopt.models.fitting import FitRequest
from graphopt.models.pretrained import PretrainedModel
from graphopt.models.training import CHECKPOINT_SECONDS, request_for, train_policy
from graphopt.presets import pretraining_settings
from graphopt.processes import PROCESSES
from graphopt.processes.base import FitOptions, ProcessModel
from graphopt.processes.settings import FitSettings
from graphopt.progress import progress_bar
from graphopt.rllib_models.training.task import Task
from graphopt.runs import checkpoints
from graphopt.runs.results import CLONED, input_files, run_files

ENCODER_GRAPHS = 24
"""The most graphs that the encoder is trained on, since all their examples are held in memory."""


@dataclass(frozen=True)
class Corpora:
    """The training graphs, and any validation graphs."""

    training: Corpus
    validation: Corpus | None = None

    @property
    def graphs(self) -> list[Graph]:
        """The training graphs, followed by the validation graphs."""
        both = filter(None, (self.training, self.validation))
        return [graph for corpus in both for graph in corpus.graphs.values()]

    @property
    def files(self) -> list[Any]:
        """The files that the graphs were read from."""
        return [*self.training.files, *(self.validation.files if self.validation else ())]

    def record(self) -> dict[str, Any]:
        """Return digests of the graphs, which a resumed job must match."""

        def digest(corpus: Corpus) -> str:
            return checkpoints.digest(*(graph.edges for graph in corpus.graphs.values()))

        validation = self.validation and digest(self.validation)
        return {"data": digest(self.training), "validation": validation}


def read_corpora(training: Any, validation: Any) -> Corpora:
    """Read the training graphs, and the validation graphs unless they are None."""
    return Corpora(read_corpus(training), None if validation is None else read_corpus(validation))


def pretrain_model(
    corpora: Corpora, request: FitRequest, models: Sequence[ProcessModel] = ()
) -> PretrainedModel:
    """Pretrain a model. `models` is the result of `clone_graphs`, if the caller has it."""
    settings = pretraining_settings(request.given, request.config, request.overrides)
    output, seed = request.output, request.seed
    job = {**corpora.record(), "seed": seed, **settings.model_dump()}
    if output and request.resume and checkpoints.has_finished(output, job):
        return PretrainedModel.load(output)
    names = [*run_files(PretrainedModel.KIND, settings.epochs), f"{CLONED}.safetensors"]
    inputs = [*corpora.files, *input_files(request.config)]
    run = checkpoints.training_run(output, job, names, request.overwrite, request.resume, inputs)
    with (
        TRAINING_LOCK,
        run as folder,
        ray_session(request.address, folder and folder / "ray.log", request_for(settings)),
    ):
        journal, count = checkpoints.Journal(folder), len(corpora.training.graphs)
        models = models or clone_graphs(corpora, settings, seed, journal, request.progress)
        task = replace(shared_task(corpora, models), settings=settings)
        trained = train_policy(task, folder, request.address, request.progress, request.on_epoch)
        arrays = join(
            policy=trained.policy,
            critic=trained.critic,
            reward=trained.reward or {},
            encoder=models[0].encoder,
        )
        arrays["statistics"] = np.array([one.final_statistics for one in models[:count]])
        model = PretrainedModel(settings, seed, arrays, [*corpora.training.graphs], "")
        model.command = _command(corpora, model)
        model.metrics, model.best_epoch = trained.metrics, trained.best_epoch
        if folder:
            model.write(folder)
    return replace(model, path=output)


def shared_task(corpora: Corpora, models: Sequence[ProcessModel]) -> Task:
    """Return one SAC task over all the graphs. Validation defaults to the training graphs."""

    def mixture(some: Sequence[ProcessModel]) -> Mixture:
        return Mixture([one.task().process for one in some], [one.graph.m for one in some])

    first, count = models[0], len(corpora.training.graphs)
    training, validation = models[:count], models[count:]
    process = replace(mixture(training), vary=first.vary_for_pretraining)
    return first.task(process=process, validation=mixture(validation or training))


def clone_graphs(
    corpora: Corpora, settings: FitSettings, seed: int, journal: checkpoints.Journal, progress: bool
) -> list[ProcessModel]:
    """Fit each graph's process by behaviour cloning, as Ray tasks. It needs a Ray session."""
    kind, graphs = PROCESSES[settings.process], corpora.graphs
    if (kept := journal.recall(CLONED)) is None:
        training_graphs = list(corpora.training.graphs.values())
        kept = join(encoder=_shared_encoder(training_graphs, settings, seed, progress))
        journal.checkpoint(kept, CLONED)
    options = FitOptions(seed, encoder=part(kept, "encoder"), has_context=True)
    done = sum(bool(part(kept, str(number))) for number in range(len(graphs)))
    fit = partial(kind.fit, settings=settings, options=options)
    saved = time.monotonic()
    for number, arrays in enumerate(_map_on_cluster(fit, graphs[done:], "graph", progress), done):
        kept |= join(**{str(number): arrays})
        if time.monotonic() - saved > CHECKPOINT_SECONDS or number == len(graphs) - 1:
            journal.checkpoint(kept, CLONED)
            saved = time.monotonic()
    return [kind(graph, settings, seed, part(kept, str(i))) for i, graph in enumerate(graphs)]


def _shared_encoder(
    graphs: list[Graph], settings: FitSettings, seed: int, progress: bool
) -> Arrays:
    if not settings.encoder_updates:
        return {}
    kind, rng = PROCESSES[settings.process], np.random.default_rng(seed)
    chosen = [graphs[number] for number in rng.permutation(len(graphs))[:ENCODER_GRAPHS]]
    examples_of = partial(kind.encoder_batches, settings=settings, seed=seed)
    by_graph = list(_map_on_cluster(examples_of, chosen, "encoder training graph", progress))
    rounds = range(max(map(len, by_graph)))
    in_turn = [lessons[turn % len(lessons)] for turn in rounds for lessons in by_graph if lessons]
    with seeded(seed):
        return kind.shared_encoder(in_turn, settings.encoder_updates)


def _map_on_cluster(
    work: Callable[[Graph], Any], graphs: Sequence[Graph], unit: str, progress: bool
) -> Iterator[Any]:
    from graphopt.cluster.tasks import map_on_cluster

    def on_one_thread(graph: Graph) -> Any:
        with one_thread():
            return work(graph)

    largest = max((graph_bytes(graph.n, graph.m) for graph in graphs), default=0)
    with progress_bar(len(graphs), progress, unit) as advance:
        for result in map_on_cluster(on_one_thread, graphs, largest) if graphs else ():
            advance("cloned")
            yield result


def _command(corpora: Corpora, model: PretrainedModel) -> str:
    """Return the command that reproduces the model, with only the last part of each path."""
    words = ["graphopt", "pretrain", corpora.training.name, "-o", "RUN", "--given", model.given]
    words += ["--validate", corpora.validation.name] if corpora.validation else []
    words += ["--seed", str(model.seed)]
    usual = pretraining_settings(model.given, None, {}).model_dump()
    for name, value in model.settings.model_dump().items():
        words += ["--set", f"{name}={value}"] * (value != usual[name])
    return shlex.join(words)
