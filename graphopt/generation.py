"""Look-alikes from a fitted model: on its own nodes, at another size, or on another graph's."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import psutil

from cluster.resources import cores
from envs.formation import Formation
from envs.process import rollout
from envs.resizing import resized
from graph_data.features import check_finite, content_vectors
from graph_data.folders import write_graph, write_nodes
from graph_data.graph import Graph, id_array
from graph_data.limits import check_size, graph_bytes
from graph_data.notices import announce
from graph_data.reading import Input, read_input
from graph_data.statistics import overlap
from graphopt.results import SAMPLES
from graphopt_common.errors import InputError, notice
from graphopt_common.outputs import writing
from irl_service.weights import one_thread

if TYPE_CHECKING:
    from graphopt.model import GraphModel

MOST_SAMPLES = 100_000


def read_like(like: Any) -> Input | None:
    if like is None:
        return None
    source = read_input(like)
    announce(source.graph)
    return source


def sample_names(count: int, extension: str) -> list[str]:
    check_count(count)
    return [f"graph-{number}.{extension}" for number in range(count)]


def check_count(count: int) -> None:
    if not 1 <= count <= MOST_SAMPLES:
        raise InputError(f"The number of graphs must be from 1 to {MOST_SAMPLES:,}, not {count}.")


def samples(
    model: "GraphModel", count: int, seed: int, nodes: int | None = None, like: Input | None = None
) -> Iterator[Graph]:
    """Form graphs on all cores. Each depends on the seed and its own number alone."""
    check_count(count)
    process: Any = model.process
    act = model.acting
    cast = model.graph
    if nodes is not None or like is not None:
        process, cast = _elsewhere(model, nodes, like, np.random.default_rng(seed))

    def form(number: int) -> Graph:
        rng = np.random.default_rng([seed, model.seed, number])
        # The paper draws its actions. The default takes the mean, and draws only the edges.
        drawn = act and model.settings.process == "single_edge" and partial(act, rng=rng)
        return cast.with_edges(rollout(process, drawn or act, rng).edges)

    size = graph_bytes(cast.n, cast.n * model.graph.m // model.graph.n)
    workers = int(np.clip(psutil.virtual_memory().available // size, 1, cores()))
    with ThreadPoolExecutor(workers) as pool:
        for first in range(0, count, 2 * workers):
            with one_thread():
                graphs = list(pool.map(form, range(first, min(count, first + 2 * workers))))
            for graph in graphs:
                if cast is model.graph:
                    _check_overlap(model, graph)
                yield graph


def _check_overlap(model: "GraphModel", graph: Graph) -> None:
    limit = model.settings.max_overlap
    if limit is not None and (shared := overlap(model.graph, graph)) > limit:
        message = f"A graph shares {shared:.2f}% of the edges: max_overlap = {limit:g} was not met."
        notice(message)


def _elsewhere(
    model: "GraphModel", nodes: int | None, like: Input | None, rng: np.random.Generator
) -> tuple[Formation, Graph]:
    """A formation for other nodes, and those nodes."""
    if nodes is not None and like is not None:
        raise InputError("Give --nodes or --like, not both.")
    if model.settings.process != "taste":
        raise InputError("A `paper` run forms graphs on its own nodes only. Use another preset.")
    source = model.graph
    if nodes is not None:
        edges = round(nodes * source.m / source.n)
        check_size("The graph asked for", nodes, edges)
        if edges > nodes * (nodes - 1) // 2:
            raise InputError(f"{nodes} nodes cannot have the source's mean degree. Ask for more.")
        formation, template = resized(model.formation, nodes, edges, rng)
        columns = (source.features, source.labels, source.split)
        features, labels, split = (None if c is None else c[template] for c in columns)
        return formation, Graph(id_array(range(nodes)), source.edges[:0], features, labels, split)

    assert like is not None
    target = like.plain
    check_size("The graph to be like", target.n, target.m)
    formation, _ = resized(model.formation, target.n, target.m, rng)
    content, size = np.zeros((target.n, 0), np.float32), formation.content.shape[1]
    ours, theirs = source.features, target.features
    if size and ours is not None and theirs is not None and ours.shape[1] == theirs.shape[1]:
        check_finite(target)
        content = np.ascontiguousarray(content_vectors(theirs, size, model.seed))
    return replace(formation, content=content), target


def write_samples(
    model: "GraphModel",
    graphs: Iterator[Graph],
    count: int,
    folder: Path,
    extension: str,
    nodes: int | None,
    like: Input | None,
    overwrite: bool,
    inputs: list[Path],
) -> list[dict[str, Any]]:
    """Write graphs and their nodes, and return a record of each file."""
    records: list[dict[str, Any]] = []
    names, own_nodes = sample_names(count, extension), nodes is None and like is None
    beside = ["nodes.tsv", "features.npz"]
    with writing(folder, SAMPLES, names + beside, overwrite=overwrite, inputs=inputs) as draft:
        for name, graph in zip(names, graphs, strict=True):
            write_graph(graph, draft / name)
            if not records:
                write_nodes(graph, draft)
            record = {"file": str(folder / name), "nodes": graph.n, "edges": graph.m}
            records.append(record | ({"overlap": overlap(model.graph, graph)} if own_nodes else {}))
    return records
