"""Fit a knowledge graph: check the input, fit the start, then train on Ray."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cluster.session import is_private
from graph_data.triple_splits import with_validation
from graph_data.triples import KnowledgeGraph, without_loops
from graphopt import runs
from graphopt.checkpoints import Journal, begun_job, data_record, has_finished, training_run
from graphopt.knowledge.model import KnowledgeModel
from graphopt.knowledge.settings import check_memory, knowledge_settings
from graphopt.knowledge.start import fit_start
from graphopt.results import input_files, run_files
from graphopt.training import request_for, train_policy
from rllib_models.training.task import Task


def fit_knowledge(
    graph: KnowledgeGraph,
    files: tuple[Path, ...],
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
) -> KnowledgeModel:
    """See `graphopt.fit`."""
    if output and resume and "names" not in (begun_job(output) or ["names"]):
        graph = _as_in_format_1(graph)
    settings = knowledge_settings(len(graph.known), preset, config, overrides)
    check_memory(graph, settings)
    if settings.epochs and is_private(address):
        request_for(settings).check_this_machine()
    graph = with_validation(graph, settings.valid_share, np.random.default_rng(seed))
    job = {**data_record(graph), "seed": seed, **settings.model_dump()}
    if output and resume and has_finished(output, job):
        return KnowledgeModel.load(output)

    names, inputs = run_files("knowledge", settings.epochs), [*files, *input_files(config)]
    with training_run(output, job, names, overwrite, resume, inputs) as folder:
        journal = Journal(folder)
        if folder and (start := journal.recall("start")):
            metrics = runs.read_metrics(folder)
        else:
            journal.rewind()
            start, metrics = fit_start(graph, settings, seed, journal.add, progress), journal.rows
            journal.checkpoint(start, "start")
        model = KnowledgeModel(graph, settings, seed, start, metrics=metrics, path=output)
        if settings.epochs:
            trained = train_policy(Task(model.process, settings, seed), folder, address, progress)
            model.policy, model.reward = trained.policy, trained.reward
            model.metrics, model.best_epoch = trained.metrics, trained.best_epoch
        if folder:
            model.write(folder)
    return model


def _as_in_format_1(graph: KnowledgeGraph) -> KnowledgeGraph:
    """A run of format 1 was begun without the self-loops, and goes on without them."""
    train, valid = without_loops(graph.train), without_loops(graph.valid)
    relations = graph.relations[: without_loops(graph.known)[:, 1].max() + 1]
    return replace(graph, relations=relations, train=train, valid=valid)
