"""`fit --epsilon`: refuse what would break the guarantee, measure once, and keep only the noise."""

import math
import warnings
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from graphopt.common.errors import GraphOptWarning, InputError, notice
from graphopt.common.files import HIDDEN
from graphopt.envs.private.measuring import measure
from graphopt.graph_data.graph import NO_EDGES, Graph
from graphopt.graph_data.io.reading import Input, read_input
from graphopt.graph_data.limits import FEWEST_NODES, check_limits
from graphopt.models.fitting import FitRequest
from graphopt.models.graph import GraphModel
from graphopt.presets import PRESETS
from graphopt.processes.private import Private
from graphopt.processes.settings import FitSettings
from graphopt.runs import checkpoints
from graphopt.runs.results import RUN, input_files, run_files
from graphopt.settings import choose_preset, resolve

LEAST_EPSILON, MOST_EPSILON = 1e-6, 1e6
ASSUMED_NODES = (
    "The nodes are taken to be public, and the run lists them. An edge list names only those with "
    "an edge, so if that itself is private, list every node in a --node-table."
)


def fit_private(data: Any, request: FitRequest, epsilon: Any) -> GraphModel:
    """Fit a model to noisy measurements of the data, or resume from the stored ones."""
    is_number = isinstance(epsilon, Real) and not isinstance(epsilon, bool)
    if not (is_number and math.isfinite(epsilon) and epsilon > 0):
        raise InputError(
            f"Epsilon must be a positive, finite number, such as 1, and not {epsilon!r}. No other "
            "value gives a guarantee."
        )
    if not LEAST_EPSILON <= epsilon <= MOST_EPSILON:
        raise InputError(f"Give an epsilon from {LEAST_EPSILON:g} to {MOST_EPSILON:,.0f}.")
    settings, output = _settings(request), request.output
    # A notice would count the real rows, and a job's log would keep it.
    with warnings.catch_warnings(action="ignore", category=GraphOptWarning):
        source = read_input(data, flags=request.flags)
    graph = in_public_order(_checked(source, settings))
    if not (source.lists_nodes and (source.has_node_table or not source.files)):
        notice(ASSUMED_NODES)

    nodes = graph.with_edges(NO_EDGES)
    job = checkpoints.data_record(nodes) | {"epsilon": float(epsilon), "seed": request.seed}
    job |= settings.model_dump()
    if output and request.resume and checkpoints.has_finished(output, job):
        return GraphModel.load(output)
    if output and (request.overwrite or request.resume):
        _refuse_other_files(output)
    names, inputs = run_files(GraphModel.KIND), [*source.files, *input_files(request.config)]
    with checkpoints.training_run(
        output, job, names, request.overwrite, request.resume, inputs
    ) as folder:
        journal = checkpoints.Journal(folder)
        if (measured := journal.recall(Private.stored_as)) is None:
            journal.checkpoint(measured := measure(graph, float(epsilon)), Private.stored_as)
        process = Private(
            nodes, settings, request.seed, Private.with_closure(measured, request.seed)
        )
        model = GraphModel(process, returns=source.kind)
        if folder:
            model.path, model.fingerprint = output, model.write(folder)
    return model


def in_public_order(graph: Graph) -> Graph:
    """Return only the ids and edges, with the ids sorted. A file's order depends on its edges."""
    order = np.array(sorted(range(graph.n), key=lambda node: repr(graph.ids[node])), np.int64)
    return Graph(graph.ids[order], NO_EDGES).with_edges(order.argsort()[graph.edges])


def _settings(request: FitRequest) -> FitSettings:
    unusable = {
        "--given": request.given,
        "--objective": request.objective,
        "--start-from": request.start_from,
        "--reward-from": request.reward_from,
        f"--preset {request.preset}": "process" in choose_preset(PRESETS, request.preset),
    }
    settings = resolve(FitSettings, {}, request.config, request.overrides)
    unusable |= {"max_overlap": settings.max_overlap is not None}
    unusable |= {"the setting process": "process" in settings.model_fields_set}
    for name in (name for name, is_given in unusable.items() if is_given):
        raise InputError(
            f"--epsilon cannot be used with {name}, which needs the real graph. Leave it out."
        )
    return settings.model_copy(update={"process": "private", "epochs": 0})


def _checked(source: Input, settings: FitSettings) -> Graph:
    graph = source.single
    has_columns = graph.node_columns().size or graph.features is not None
    unprotected = {
        "directions. Add --undirected": graph.is_directed,
        "weights. Add --unweighted": graph.is_weighted,
        "times. Leave out --time": graph.is_timed,
        "sides. Leave out --bipartite": graph.is_bipartite,
        "node attributes. List only the ids, or add --set use_attributes=false": (
            settings.use_attributes and has_columns
        ),
    }
    for what in (what for what, is_there in unprotected.items() if is_there):
        raise InputError(
            f"The guarantee of --epsilon covers only whether each undirected edge exists, and "
            f"{source.name} has {what}."
        )
    if graph.n < FEWEST_NODES:
        raise InputError(f"{source.name} has under {FEWEST_NODES} nodes, which is too small.")
    check_limits(source.name, graph.n, 0)
    return replace(graph, dropped={})


def _refuse_other_files(output: Path) -> None:
    """Refuse a folder in which a file that is no part of a run would remain."""
    owned = RUN.owned(output)
    for path in sorted(output.rglob("*")):
        name = path.relative_to(output).as_posix()
        if path.is_file() and name not in owned and not name.startswith(HIDDEN):
            raise InputError(
                f"{path} would stay beside a private run, whose whole folder must be safe to hand "
                "over. Move it away, or choose another output."
            )
