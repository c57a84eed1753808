"""`fit`: check the input, fit its process by behaviour cloning, then train a policy on Ray."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from graphopt.cluster.session import TRAINING_LOCK, prestart_ray
from graphopt.common.arrays import Arrays, part
from graphopt.common.errors import InputError, notice
from graphopt.envs.revision.objective import UserObjective
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.io.flags import NO_FLAGS, Flags
from graphopt.graph_data.io.notices import announce_dropped
from graphopt.graph_data.io.reading import Input
from graphopt.graph_data.triples import KnowledgeGraph
from graphopt.models.base import Model
from graphopt.models.graph import GraphModel
from graphopt.models.knowledge import KnowledgeModel
from graphopt.models.pretrained import BUILTIN, PretrainedModel, builtin, builtin_reward
from graphopt.models.training import request_for, train_policy
from graphopt.presets import GIVEN, PRESETS, conflicting_setting, fit_settings
from graphopt.processes import PROCESSES
from graphopt.processes.base import FitOptions, ProcessModel
from graphopt.processes.settings import FitSettings, ProcessSettings
from graphopt.rllib_models.policy import Policy
from graphopt.runs import checkpoints, migrations, store
from graphopt.runs.results import input_files, run_files
from graphopt.settings import choose_preset, resolve

STARTED_BY_DEFAULT = GIVEN["degrees"]


@dataclass(frozen=True)
class FitRequest:
    """The arguments of `graphopt.fit`, besides the data."""

    output: Path | None = None
    preset: str = "default"
    seed: int = 0
    config: Path | str | None = None
    overrides: Mapping[str, Any] = field(default_factory=dict)
    reward_from: Model | Path | str | None = None
    address: str | None = None
    resume: bool = False
    overwrite: bool = False
    progress: bool = False
    given: str | None = None
    on_epoch: Callable[[dict[str, Any]], None] | None = None
    start_from: PretrainedModel | Path | str | None = None
    flags: Flags = NO_FLAGS
    """The options that the data was read with."""
    objective: UserObjective | None = None

    def __post_init__(self) -> None:
        if self.resume and self.output is None:
            raise InputError("To resume, give the run's folder as the output.")
        if not 0 <= self.seed < 2**31:
            raise InputError(f"The seed must be from 0 to {2**31 - 1}, not {self.seed}.")

    @cached_property
    def resumed(self) -> dict[str, Any] | None:
        """The record of the job that is to be resumed, if there is one."""
        return checkpoints.previous_job(self.output) if self.resume and self.output else None

    def settings_without_training(self, refusal: str) -> FitSettings:
        """Return the settings of a fit with no SAC. `refusal` has a gap for an unusable option."""
        settings = resolve(FitSettings, {}, self.config, self.overrides)
        unusable = {
            "--given": self.given,
            "--objective": self.objective,
            "--start-from": self.start_from and str(self.start_from).lower() != "none",
            "--reward-from": self.reward_from,
            f"--preset {self.preset}": "process" in choose_preset(PRESETS, self.preset),
            "max_overlap": settings.max_overlap is not None,
            "the setting process": "process" in settings.model_fields_set,
        }
        for name in (name for name, is_given in unusable.items() if is_given):
            raise InputError(f"{refusal.format(name)} Leave it out.")
        return settings.model_copy(update={"epochs": 0})

    def plan(self, graph: Graph | KnowledgeGraph) -> tuple[ProcessSettings, PretrainedModel | None]:
        """Return the settings, and the pretrained model to start from, if any.

        The default is the built-in model, unless the request or the graph rules it out.
        """
        resumed, asked = self.resumed, self.start_from
        preset = migrations.resumed_preset(self.preset, resumed or {})
        chosen = partial(fit_settings, graph, preset, self.config, self.overrides, resumed=resumed)
        fresh, word = chosen(self.given), "builtin" if asked is None else str(asked).lower()
        is_ruled_out = self.reward_from or (resumed and not resumed.get("start_from"))
        # The built-in policy saw no large bipartite graph, and makes too many 4-cycles in one.
        is_ruled_out = is_ruled_out or (isinstance(graph, Graph) and graph.is_bipartite)
        if asked is None and (is_ruled_out or fresh.process != STARTED_BY_DEFAULT):
            return fresh, None
        # Given nothing, only the built-in reward is used, and that comes with `FitOptions`.
        if word == "none" or (word == "builtin" and fresh.process == GIVEN["nothing"]):
            return fresh, None
        if not PROCESSES[fresh.process].can_be_pretrained or self.reward_from:
            raise InputError(
                "--start-from needs the preset default or quick, and cannot be used with triples "
                "or with --reward-from. Leave it out."
            )
        if asked is None or word == "builtin":
            start = builtin()
        else:
            start = asked if isinstance(asked, PretrainedModel) else PretrainedModel.load(asked)
        if migrations.scores_states(part(start.arrays, "reward")):
            raise InputError(
                "The --start-from model is from an earlier release, and its reward cannot revise "
                "samples. It must be pretrained again: run graphopt pretrain."
            )
        takes_its_process = start.given == "nothing" and not self.given
        settings = chosen(start.given if takes_its_process else self.given, start=start.settings)
        if (name := conflicting_setting(settings, start.settings)) is None:
            return settings, start
        if asked is None:
            return fresh, None
        if name == "process":
            raise InputError(
                f"The --start-from model was pretrained with --given {start.given}. Use that."
            )
        raise InputError(
            f"The setting {name} cannot be combined with --start-from. Leave out one of them."
        )


def model_class(graph: Graph | KnowledgeGraph) -> type[Model]:
    """Return the class of model for this kind of graph."""
    return GraphModel if isinstance(graph, Graph) else KnowledgeModel


def fit_model(source: Input, request: FitRequest) -> Any:
    """Fit a model to the input, or resume a fit, and write its run if there is an output."""
    kind, output = model_class(source.graph), request.output
    if isinstance(source.graph, KnowledgeGraph):
        graph: Graph | KnowledgeGraph = migrations.resumed_triples(source.graph, request.resumed)
        settings, start = request.plan(graph)
    else:
        settings, start = request.plan(source.graph)
        graph = usable_part(
            _one_or_many(source, settings), request.flags, settings, request.resumed
        )
    graph = kind.prepare(graph, source.name, settings, request.seed)
    objective = _checked_objective(request, graph, settings)
    donor = _load_reward_source(request.reward_from, settings) if request.reward_from else None
    reward = donor.reward if donor else None
    job = {**checkpoints.data_record(graph), "seed": request.seed, **settings.model_dump()}
    job["reward_from"], job["start_from"] = reward and _digest(reward), start and _identify(start)
    job["objective"] = objective and objective.name
    if output and request.resume and checkpoints.has_finished(output, job):
        model = kind.load(output)
        stored = migrations.data_of_finished_run(checkpoints.data_record(model.graph), job)
        checkpoints.check_same_job(output, stored, job)
        model.objective = objective
        return model

    names = run_files(kind.KIND, settings.epochs or start)
    inputs = [*source.files, *input_files(request.config, request.reward_from, start)]
    run = checkpoints.training_run(output, job, names, request.overwrite, request.resume, inputs)
    with TRAINING_LOCK, run as folder, ExitStack() as stack:
        if settings.epochs:
            stack.enter_context(prestart_ray(request.address, request_for(settings)))
        journal = checkpoints.Journal(folder)
        options = FitOptions(request.seed, journal.add, request.progress)
        if start:
            encoder, policy = part(start.arrays, "encoder"), Policy(part(start.arrays, "policy"))
            options = replace(options, encoder=encoder, policy=policy, has_context=True)
        elif donor:
            options = replace(options, encoder=donor.process.encoder)
        elif str(request.start_from).lower() != "none":
            options = replace(options, reward=builtin_reward())
        model = kind(_clone_process(graph, settings, options, journal), returns=source.kind)
        model.objective = objective
        model.metrics = store.read_metrics(folder) if folder else journal.rows
        if start:
            model.policy = options.policy
            model.reward, model.start_from = part(start.arrays, "reward"), job["start_from"]
        if settings.epochs:
            process = model.process.with_objective(objective)
            task = process.task(frozen_reward=reward, start=start and start.arrays)
            trained = train_policy(
                task, folder, request.address, request.progress, request.on_epoch
            )
            model.policy, model.reward = Policy(trained.policy, task.view), trained.reward
            model.metrics, model.best_epoch = trained.metrics, trained.best_epoch
        if folder:
            model.path, model.fingerprint = output, model.write(folder)
    return model


def _checked_objective(
    request: FitRequest, graph: Graph | KnowledgeGraph, settings: ProcessSettings
) -> UserObjective | None:
    """Return the request's objective, once it is known to apply and to score the observed graph."""
    objective, before = request.objective, (request.resumed or {}).get("objective")
    if request.resumed and before != (objective and objective.name):
        begun = f"--objective {before}" if before else "no objective"
        raise InputError(
            f"{request.output} was begun with {begun}. Resume with the same, or start again with "
            "--overwrite and without --resume."
        )
    if objective is None:
        return None
    is_revised = PROCESSES[settings.process].revises and settings.model_dump().get("sweeps")
    if not (isinstance(graph, Graph) and graph.member is None and is_revised):
        raise InputError(
            "--objective acts while a sample is revised. So it needs one graph (not triples or a "
            "collection), the preset default or quick, and sweeps above 0."
        )
    if graph.rows is not None:
        notice("The objective sees each graph without its directions, weights and times.")
    objective(graph.n, graph.edges)
    return objective


def _one_or_many(source: Input, settings: ProcessSettings) -> Graph:
    """Return the input as a collection, if it can be read as one and the process fits those."""
    if not PROCESSES[settings.process].needs_graph:
        return source.collection or source.plain
    if source.plain.member is not None:
        raise InputError(f"{source.name} holds many graphs. To fit them, use --given nothing.")
    if source.collection:
        notice("To split the table into many graphs by its column `graph`, add --given nothing.")
    return source.plain


def usable_part(
    graph: Graph, flags: Flags, settings: ProcessSettings, resumed: Mapping[str, Any] | None = None
) -> Graph:
    """Drop the directions, weights or times that the process or the resumed job cannot use.

    Raises:
        InputError: The user asked for one that the process cannot use.
    """
    asked: dict[str, Any] = {name: graph.flagged.get(name, False) for name in ("weight", "time")}
    undirected = Flags(directed=None if flags.directed else False)
    least, kept = replace(undirected, **asked), graph
    if not PROCESSES[settings.process].takes_flags:
        kept = least.drop_unwanted(graph)
        Flags.from_graph(kept).refuse("the presets default and quick")
    elif resumed:
        rows = migrations.resumed_rows_digest(resumed, checkpoints.digest())
        parts = (one.drop_unwanted(graph) for one in (NO_FLAGS, undirected, Flags(**asked), least))
        kept = next((one for one in parts if checkpoints.data_record(one)["rows"] == rows), graph)
    announce_dropped({what: n for what, n in kept.dropped.items() if what not in graph.dropped})
    return kept


def _clone_process(
    graph: Graph | KnowledgeGraph,
    settings: ProcessSettings,
    options: FitOptions,
    journal: checkpoints.Journal,
) -> ProcessModel:
    """Fit the process by behaviour cloning, or restore it from the run's checkpoint."""
    kind = PROCESSES[settings.process]
    if (arrays := journal.recall(kind.stored_as)) is None:
        journal.rewind()
        arrays = kind.fit(graph, settings, options)
        journal.checkpoint(arrays, kind.stored_as)
    return kind(graph, settings, options.seed, arrays)


def _digest(arrays: Arrays) -> str:
    return checkpoints.digest(*(arrays[name] for name in sorted(arrays)))


def _identify(start: PretrainedModel) -> str:
    """Identify a pretrained model by its weights, since its path can differ between jobs."""
    return "builtin" if start.path == BUILTIN else _digest(start.arrays)


def _load_reward_source(source: Model | Path | str, settings: ProcessSettings) -> Model:
    """Load and validate the model that `reward_from` names."""
    if not (PROCESSES[settings.process].revises and settings.epochs):
        raise InputError("--reward-from needs the default preset, and cannot be used with triples.")
    if settings.reward != "learned":
        raise InputError(
            "--reward-from cannot be combined with the setting `reward`. Leave out one."
        )
    donor = source if isinstance(source, Model) else GraphModel.load(source)
    if donor.reward is None or not donor.process.revises:
        raise InputError("--reward-from needs a run with a reward: fit it with the default preset.")
    if isinstance(donor, GraphModel) and not donor.has_own_reward:
        notice("The reward in the --reward-from run was not trained on that run's graph.")
    return donor
