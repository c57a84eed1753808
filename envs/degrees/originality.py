"""Keep generated graphs from sharing more than a set share of the observed edges."""

from dataclasses import replace

import numpy as np

from graphopt.common.errors import InputError
from graphopt.envs.degrees.process import DegreeProcess
from graphopt.envs.kernel.layout import Original, read_only
from graphopt.envs.process import rollout
from graphopt.graph_data.graph import Graph

HARSHEST = 12.0
BISECTIONS = 7
# Keep below the limit, so that the hard stop at the limit seldom has to act.
MARGIN = 0.9


def real_edges_among(real: Graph, nodes: Graph) -> list[np.ndarray]:
    """Return the real edges as pairs of other nodes, matched by id and then by `origin`.

    Where several nodes take after one real node, the first of them stands for it.
    """
    found = []
    for match in (real.find(nodes.ids, nodes.side), np.asarray(nodes.origin)):
        matched, first = np.unique(match, return_index=True)
        place = np.full(real.n, -1)
        place[matched[matched >= 0]] = first[matched >= 0]
        pairs = place[real.edges]
        found.append(pairs[pairs.min(axis=1) >= 0])
    return found


def with_penalty(
    formation: DegreeProcess, graph: Graph, penalty: float, nodes: Graph | None = None
) -> DegreeProcess:
    """The formation with this much taken off the logit of each observed edge.

    A resized formation needs its `nodes`, with their ids and `origin`.
    """
    limit = formation.settings.max_overlap
    if limit is None:
        return formation
    barred = graph if nodes is None else nodes.with_edges(np.vstack(real_edges_among(graph, nodes)))
    adjacency = barred.adjacency()
    lists = (read_only(part.astype(np.int32)) for part in (adjacency.indptr, adjacency.indices))
    indptr, indices = lists
    allowed = int(graph.m * limit / 100)
    return replace(formation, original=Original(indptr, indices, float(penalty), allowed))


def limit_overlap(formation: DegreeProcess, graph: Graph, seed: int) -> DegreeProcess:
    """Find the mildest penalty that keeps the overlap under the formation's `max_overlap`."""
    limit = formation.settings.max_overlap
    if limit is None:
        return formation

    def overlap(penalty: float) -> float:
        trial = rollout(with_penalty(formation, graph, penalty), None, np.random.default_rng(seed))
        return 100 * trial.partial.copies / graph.m

    if overlap(0) <= MARGIN * limit:
        return with_penalty(formation, graph, 0)
    if (least := _least_overlap(formation, graph, seed)) > limit:
        raise InputError(
            f"max_overlap = {limit:g}% cannot be met: this graph is so dense that {least:g}% of "
            "its edges have nowhere else to go. Set at least that."
        )
    mild, harsh = 0.0, HARSHEST
    for _ in range(BISECTIONS):
        middle = (mild + harsh) / 2
        mild, harsh = (mild, middle) if overlap(middle) <= MARGIN * limit else (middle, harsh)
    return with_penalty(formation, graph, harsh)


def _least_overlap(formation: DegreeProcess, graph: Graph, seed: int) -> int:
    """The % of the edges that find no place if none may be copied. The limit plays no part."""
    limited = with_penalty(formation, graph, HARSHEST)
    strict = replace(limited, original=limited.original._replace(allowed=0))
    formed = rollout(strict, None, np.random.default_rng(seed)).edges
    return 100 * (graph.m - len(formed)) // graph.m
