"""`fit`: check the input, fit its process by behaviour cloning, then train a policy on Ray."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from graphopt.cluster.session import ONE_AT_A_TIME, is_private
from graphopt.common.errors import InputError, notice
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.io.reading import Input
from graphopt.graph_data.triples import KnowledgeGraph, without_loops
from graphopt.models.base import Model
from graphopt.models.graph import GraphModel
from graphopt.models.knowledge import KnowledgeModel
from graphopt.models.training import request_for, train_policy
from graphopt.presets import fit_settings
from graphopt.processes import PROCESSES
from graphopt.processes.base import FitOptions
from graphopt.rllib_models.policy import Policy
from graphopt.rllib_models.training.task import Task
from graphopt.runs import checkpoints, store
from graphopt.runs.results import input_files, run_files


@dataclass(frozen=True)
class FitRequest:
    """The arguments of `graphopt.fit`, besides the data."""

    output: Path | None = None
    preset: str = "default"
    seed: int = 0
    config: Path | str | None = None
    overrides: Mapping[str, Any] = field(default_factory=dict)
    reward_from: Any = None
    address: str | None = None
    resume: bool = False
    overwrite: bool = False
    progress: bool = False
    given: str | None = None
    on_epoch: Callable[[dict[str, Any]], None] | None = None

    def __post_init__(self) -> None:
        if self.resume and self.output is None:
            raise InputError("To resume, name the run's folder as the output.")
        if not 0 <= self.seed < 2**31:
            raise InputError(f"The seed must be from 0 to {2**31 - 1}, not {self.seed}.")

    def settings(self, graph: Graph | KnowledgeGraph) -> Any:
        return fit_settings(graph, self.preset, self.config, self.overrides, self.given)


def model_class(graph: Graph | KnowledgeGraph) -> type[Model]:
    return GraphModel if isinstance(graph, Graph) else KnowledgeModel


def fit_model(source: Input, request: FitRequest) -> Any:
    kind, graph, output = model_class(source.graph), source.graph, request.output
    resumed = output if request.resume else None
    if resumed and isinstance(graph, KnowledgeGraph):
        graph = _as_begun(graph, resumed)
    if resumed:
        request = _with_preset_as_begun(request, resumed)
    settings = request.settings(graph)
    if PROCESSES[settings.process].needs_graph and isinstance(graph, Graph):
        if graph.member is not None:
            raise InputError(f"{source.name} holds many graphs, which takes --given nothing.")
        if source.collection:
            notice("To read the column `graph` as naming many graphs, add --given nothing.")
    else:
        graph = source.collection or graph
    graph = kind.prepare(graph, source.name, settings, request.seed)
    lender = _lender(request.reward_from, settings) if request.reward_from else None
    lent = lender.reward if lender else None
    job = {**checkpoints.data_record(graph), "seed": request.seed, **settings.model_dump()}
    job["reward_from"] = lent and checkpoints.digest(*(lent[name] for name in sorted(lent)))
    if resumed and checkpoints.has_finished(resumed, job):
        model = kind.load(resumed)
        # Format 1 recorded the edges alone.
        checkpoints.check_same_job(resumed, checkpoints.data_record(model.graph), job)
        return model

    names = run_files(kind.KIND, settings.epochs)
    inputs = [*source.files, *input_files(request.config, request.reward_from)]
    run = checkpoints.training_run(output, job, names, request.overwrite, request.resume, inputs)
    with ONE_AT_A_TIME, run as folder:
        if settings.epochs and is_private(request.address):
            request_for(settings).check_this_machine()
        journal = checkpoints.Journal(folder)
        model = kind(_cloned(graph, settings, request, journal, lender), returns=source.kind)
        model.metrics = store.read_metrics(folder) if folder else journal.rows
        if settings.epochs:
            process, paired = model.process, model.process.has_paired_actions
            task = Task(process.env, settings, request.seed, process.view, lent, paired)
            trained = train_policy(
                task, folder, request.address, request.progress, request.on_epoch
            )
            model.policy, model.reward = Policy(trained.policy, task.view), trained.reward
            model.metrics, model.best_epoch = trained.metrics, trained.best_epoch
        if folder:
            model.path, model.fingerprint = output, model.write(folder)
    return model


def _cloned(
    graph: Any,
    settings: Any,
    request: FitRequest,
    journal: checkpoints.Journal,
    lender: Model | None,
) -> Any:
    """The process as behaviour cloning leaves it, from the run's checkpoint if there is one."""
    kind, seed = PROCESSES[settings.process], request.seed
    if (arrays := journal.recall(kind.stored_as)) is None:
        journal.rewind()
        encoder = lender.process.encoder if lender else None
        arrays = kind.fit(graph, settings, FitOptions(seed, journal.add, request.progress, encoder))
        journal.checkpoint(arrays, kind.stored_as)
    return kind(graph, settings, seed, arrays)


def _lender(source: Any, settings: Any) -> Model:
    if not (PROCESSES[settings.process].can_transfer_reward and settings.epochs):
        raise InputError("--reward-from trains on a plain graph with the default preset.")
    if settings.reward != "learned":
        raise InputError("--reward-from takes the place of the setting `reward`. Give one of them.")
    lender = source if isinstance(source, Model) else GraphModel.load(source)
    if lender.reward is None or not lender.process.can_transfer_reward:
        raise InputError("--reward-from needs a run with a reward: fit it with the default preset.")
    return lender


def _as_begun(graph: KnowledgeGraph, output: Path) -> KnowledgeGraph:
    """A run of format 1 was begun without the self-loops, and goes on without them."""
    if (job := checkpoints.begun_job(output)) is None or "names" in job:
        return graph
    train, valid = without_loops(graph.train), without_loops(graph.valid)
    relations = graph.relations[: without_loops(graph.known)[:, 1].max() + 1]
    return replace(graph, relations=relations, train=train, valid=valid)


def _with_preset_as_begun(request: FitRequest, output: Path) -> FitRequest:
    """In format 1, `paper` named the preset that is now `published`."""
    begun = checkpoints.begun_job(output) or {}
    if request.preset.lower() == "paper" and begun.get("process") == "single_edge":
        return replace(request, preset="published")
    return request
