"""Fit a plain graph: check the input, fit the likelihood start, then train on Ray."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cluster.session import is_private
from envs.construction import Embed
from envs.originality import limit_overlap
from graph_data.features import check_finite
from graph_data.graph import Graph
from graph_data.limits import check_size
from graph_data.reading import Input
from graphopt import runs
from graphopt.checkpoints import check_same_job, data_record, digest, has_finished, training_run
from graphopt.model import GraphModel
from graphopt.presets import PRESETS, FitSettings
from graphopt.results import input_files, run_files
from graphopt.settings import choose_preset, resolve
from graphopt.training import request_for, train_policy
from graphopt_common.errors import InputError
from irl_service.weights import Arrays
from rllib_models.likelihood import fit_formation
from rllib_models.policy import Policy
from rllib_models.training.task import Task


def fit_graph(
    source: Input,
    *,
    preset: str,
    seed: int,
    output: Path | None,
    config: Path | str | None,
    overrides: Mapping[str, Any],
    overwrite: bool,
    resume: bool,
    address: str | None,
    progress: bool,
    reward_from: GraphModel | Path | str | None,
) -> GraphModel:
    """See `graphopt.fit`."""
    settings = resolve(FitSettings, choose_preset(PRESETS, preset), config, overrides)
    graph = source.plain
    check_size(source.name, graph.n, graph.m)
    if settings.use_features:
        check_finite(graph)
    if settings.epochs and is_private(address):
        request_for(settings).check_this_machine()
    embed, reward = _lent_reward(reward_from, settings) if reward_from else (None, None)
    job = {**data_record(graph), "seed": seed, **settings.model_dump()}
    job["reward_from"] = reward and digest(*(reward[name] for name in sorted(reward)))
    if output and resume and has_finished(output, job):
        model = GraphModel.load(output)
        check_same_job(output, data_record(model.graph), job)  # Format 1 recorded the edges alone.
        return model

    names = run_files("graph", settings.epochs)
    inputs = [*source.files, *input_files(config, reward_from)]
    with training_run(output, job, names, overwrite, resume, inputs) as folder:
        model = fit_start(graph, settings, seed, embed)
        model.kind = source.kind
        train(model, reward, folder=folder, address=address, progress=progress)
        if folder:
            model.write(folder)
            model.fingerprint, model.path = runs.fingerprint(folder), output
    return model


def fit_start(
    graph: Graph, settings: FitSettings, seed: int, embed: Embed | None = None
) -> GraphModel:
    """The model before SAC."""
    formation = limit_overlap(fit_formation(graph, settings, settings, seed, embed), graph, seed)
    return GraphModel(graph, settings, seed, formation)


def train(model: GraphModel, reward: Arrays | None = None, **options: Any) -> None:
    """Give a model its policy and reward, if its settings ask for any epochs."""
    if model.settings.epochs:
        task = Task(model.process, model.settings, model.seed, model.view, reward)
        trained = train_policy(task, **options)
        model.policy, model.reward = Policy(trained.policy, model.view), trained.reward
        model.metrics, model.best_epoch = trained.metrics, trained.best_epoch


def _lent_reward(source: GraphModel | Path | str, settings: FitSettings) -> tuple[Embed, Arrays]:
    """Another run's reward, and the encoder through which it sees."""
    lender = source if isinstance(source, GraphModel) else GraphModel.load(source)
    if lender.reward is None or lender.settings.process != "taste":
        raise InputError("--reward-from needs a run with a reward: fit it with the default preset.")
    if not settings.epochs or settings.process != "taste" or settings.reward != "learned":
        raise InputError("--reward-from trains a policy on that reward: use the default preset.")
    return lender.formation.embed, lender.reward
