"""Fit a knowledge graph: check the input, fit the start, then train on Ray."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from cluster.session import is_private
from graph_data.triple_splits import with_validation
from graph_data.triples import as_knowledge_graph
from graphopt import runs
from graphopt.checkpoints import Journal, check_run, digest, open_run
from graphopt.knowledge.model import KnowledgeModel
from graphopt.knowledge.settings import check_memory, knowledge_settings
from graphopt.knowledge.start import fit_start
from graphopt.training import request_for, train_policy
from rllib_models.training.task import Task


def fit_knowledge(
    data: Any,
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
    graph = as_knowledge_graph(data)
    settings = knowledge_settings(len(graph.known), preset, config, overrides)
    check_memory(graph, settings)
    if settings.epochs and is_private(address):
        request_for(settings).check_this_machine()
    graph = with_validation(graph, settings.valid_share, np.random.default_rng(seed))
    job = {"data": digest(graph.known), "seed": seed, **settings.model_dump()}
    if output:
        if check_run(output, job, overwrite, resume, (data, config)):
            return KnowledgeModel.load(output)
        open_run(output, job, resume)

    journal = Journal(output)
    if output and (output / "start.safetensors").exists():
        start, metrics = runs.load_arrays(output, "start"), runs.read_metrics(output)
    else:
        journal.rewind()
        start, metrics = fit_start(graph, settings, seed, journal.add, progress), journal.rows
        if output:
            runs.store_arrays(output, "start", start)
    model = KnowledgeModel(graph, settings, seed, start, metrics=metrics, path=output)
    if settings.epochs:
        trained = train_policy(Task(model.process, settings, seed), output, address, progress)
        model.policy, model.reward = trained.policy, trained.reward
        model.metrics, model.best_epoch = trained.metrics, trained.best_epoch
    if output:
        model.write(output)
    return model
