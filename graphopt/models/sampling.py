"""Generate numbered samples, locally or on a cluster, and remove their ids."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeVar

import numpy as np

from graphopt.cluster.session import TRAINING_LOCK, ray_session
from graphopt.common.threads import in_threads, threads_for
from graphopt.common.torch_state import one_thread
from graphopt.graph_data.graph import Graph, id_array, pair_keys
from graphopt.graph_data.metrics.correspondence import real_edges_among
from graphopt.graph_data.metrics.statistics import overlap
from graphopt.processes.base import G

T = TypeVar("T")


def numbered_sample(
    sample: Callable[[np.random.Generator], T], seeds: tuple[int, ...], number: int
) -> T:
    """Generate the sample that the seeds and its number determine."""
    with one_thread():
        return sample(np.random.default_rng([*seeds, number]))


def make_samples(
    make: Callable[[int], T], count: int, size: int, address: str | None
) -> Iterator[T]:
    """Yield `count` samples in order, holding only a few of `size` bytes in memory at a time."""
    if address:
        with TRAINING_LOCK, ray_session(address):
            from graphopt.cluster.tasks import map_on_cluster

            yield from map_on_cluster(make, range(count), size)
        return
    batch = 2 * threads_for(size)
    for first in range(0, count, batch):
        with one_thread():
            graphs = in_threads(make, range(first, min(count, first + batch)), size)
        yield from graphs


def sample_overlap(real: G, sample: G) -> float:
    """Return the % of the observed edges that a sample has, before its ids are removed.

    A new node can match a real one by id, or by being modelled on it. The larger overlap counts.
    """
    if not isinstance(sample, Graph) or sample.origin is None:
        return overlap(real, sample)
    keys = pair_keys(sample.edges, sample.n)
    counts = (
        np.isin(pair_keys(pairs, sample.n), keys).sum() for pairs in real_edges_among(real, sample)
    )
    return float(100 * max(counts) / real.m)


def with_fresh_ids(graph: G, rng: np.random.Generator) -> G:
    """Renumber the nodes from 0 in a random order, and reorder the rows to match."""
    ids, order = id_array(range(graph.n)), rng.permutation(graph.n)
    if isinstance(graph, Graph):
        return replace(graph.reordered(order[graph.side[order].argsort(stable=True)]), ids=ids)
    triples = graph.known.copy()
    triples[:, ::2] = order[triples[:, ::2]]
    return replace(graph, entities=ids, train=np.unique(triples, axis=0), valid=triples[:0])
