"""`fit --epsilon`: refuse what would break the guarantee, measure once, and keep only the noise."""

import math
import warnings
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from graphopt.common.errors import GraphOptWarning, InputError, notice
from graphopt.envs.private.building import has_clear_edges
from graphopt.envs.private.measuring import measure
from graphopt.graph_data.graph import NO_EDGES, Graph, id_array
from graphopt.graph_data.io.reading import Input, read_input
from graphopt.graph_data.io.tables import ROW_NUMBERS
from graphopt.graph_data.limits import FEWEST_NODES, check_limits
from graphopt.models.fitting import FitRequest
from graphopt.models.graph import GraphModel
from graphopt.processes.private import Private
from graphopt.processes.settings import FitSettings
from graphopt.runs import checkpoints
from graphopt.runs.results import input_files, refuse_other_files, run_files

LEAST_EPSILON, MOST_EPSILON = 1e-6, 1e6
ASSUMED_NODES = (
    "The nodes are taken to be public, and the run lists them. An edge list names only those with "
    "an edge, so if that itself is private, list every node in a --node-table."
)


def fit_private(data: Any, request: FitRequest, epsilon: Any) -> GraphModel:
    """Fit a model to noisy measurements of the data, or resume from the stored ones."""
    is_number = isinstance(epsilon, Real) and not isinstance(epsilon, bool)
    if not (is_number and 0 < epsilon < math.inf):
        raise InputError(
            f"Epsilon must be a positive, finite number, such as 1, and not {epsilon!r}. No other "
            "value gives a guarantee."
        )
    if not LEAST_EPSILON <= epsilon <= MOST_EPSILON:
        raise InputError(f"Give an epsilon from {LEAST_EPSILON:g} to {MOST_EPSILON:,.0f}.")
    refusal, output = (
        "--epsilon cannot be used with {}, which needs the real graph.",
        request.output,
    )
    settings = request.settings_without_training(refusal).model_copy(update={"process": "private"})
    # A notice would count the real rows, and a job's log would keep it.
    with warnings.catch_warnings(action="ignore", category=GraphOptWarning):
        source = read_input(data, flags=request.flags)
    graph = in_public_order(_checked(source, settings))
    if any("columns" in what for what in source.graph.dropped):
        notice("A private fit uses only the two columns of node ids.")
    has_table = source.has_node_table or request.flags.node_table is not None
    if not (has_table or (source.lists_nodes and not source.files)):
        notice(ASSUMED_NODES)

    nodes = graph.with_edges(NO_EDGES)
    job = checkpoints.data_record(nodes) | {"epsilon": float(epsilon), "seed": request.seed}
    job |= settings.model_dump()
    if output and (request.overwrite or request.resume):
        refuse_other_files(output)
    if output and request.resume and checkpoints.has_finished(output, job):
        return GraphModel.load(output)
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
        if not has_clear_edges(measured):
            notice("At this epsilon, the noise hides even the number of edges. Samples say little.")
        model = GraphModel(process, returns=source.kind)
        if folder:
            model.path, model.fingerprint = output, model.write(folder)
    return model


def in_public_order(graph: Graph) -> Graph:
    """Return only the ids and edges, with the ids sorted. A file's order depends on its edges."""
    # NetworkX keeps whichever of 5 and 5.0 an edge named first.
    ids = id_array(
        int(i) if isinstance(i, float | np.floating | np.integer) and not i % 1 else i
        for i in graph.ids
    )
    order = np.array(sorted(range(graph.n), key=lambda node: repr(ids[node])), np.int64)
    return Graph(ids[order], NO_EDGES).with_edges(order.argsort()[graph.edges])


def _checked(source: Input, settings: FitSettings) -> Graph:
    graph = source.single
    has_columns = graph.node_columns().size or graph.features is not None
    unprotected = {
        "directions. Add --undirected, or directed=False in Python": graph.is_directed,
        "weights. Add --unweighted, or weight=False in Python": graph.is_weighted,
        "times. Leave out --time": graph.is_timed,
        "sides. Leave out --bipartite": graph.is_bipartite,
        "node attributes. List only the ids, or add --set use_attributes=false": (
            settings.use_attributes and has_columns
        ),
    }
    for what in (what for what, is_there in unprotected.items() if is_there):
        raise InputError(
            f"The guarantee of --epsilon covers only whether each undirected edge exists, and "
            f"the data has {what}."
        )
    if {"count lines", ROW_NUMBERS} & graph.dropped.keys():
        raise InputError(
            f"The layout of {source.name} had to be guessed from its edges, which a private fit "
            "must not do. Keep two columns, under the header source,target."
        )
    if graph.n < FEWEST_NODES:
        raise InputError(f"{source.name} has under {FEWEST_NODES} nodes, which is too small.")
    check_limits(source.name, graph.n, 0)
    return replace(graph, dropped={})
