"""The further statistics of `compare`: components, directions, weights, times and attributes."""

import numpy as np
import scipy.sparse as sp

from graphopt.graph_data.attributes import as_category, as_number, attributes_of, mixing
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.directed import (
    infection_probability,
    outbreak_size,
    reciprocity,
    triad_census,
)
from graphopt.graph_data.metrics.events import LogStatistics
from graphopt.graph_data.metrics.statistics import ks_distance, measure
from graphopt.graph_data.metrics.weighted import embeddedness, standard_ranks, strengths

COMMON_TRIAD = 0.01
STAGES = {"quarter": 0.25, "half": 0.5}


class ExtraStatistics:
    """Measures, in any graph, the further statistics that apply to the real one."""

    def __init__(self, real: Graph) -> None:
        self.real, self.attributes = real, attributes_of(real.node_columns())
        self.has_directions = real.is_directed and not real.is_bipartite
        self.log = LogStatistics(real) if real.is_log else None
        self.truth = self(real)
        triads = {name: count for name, count in self.truth.items() if name.startswith("triads_")}
        for name, count in triads.items():
            if count <= COMMON_TRIAD * sum(triads.values()):
                del self.truth[name]

    def __call__(self, graph: Graph) -> dict[str, float]:
        real = self.real
        values = {"components": sp.csgraph.connected_components(graph.adjacency(), False)[0]}
        if self.has_directions and graph.is_directed:
            values["reciprocity"] = reciprocity(graph)
            values |= {f"triads_{name}": count for name, count in triad_census(graph).items()}
            values["outbreak"] = outbreak_size(graph, infection_probability(real))
        if real.is_weighted and graph.is_weighted:
            ours, theirs = _weights(graph), _weights(real)
            for name in ours:
                values[f"ks_{name}"] = ks_distance(ours[name], theirs[name])
            values["weight_correlation"] = np.mean(
                standard_ranks(ours["weights"]) * embeddedness(graph)
            )
        if real.is_timed and graph.is_timed:
            values |= _stages(graph) | (self.log(graph) if self.log else {})
        columns = graph.node_columns()
        for one in self.attributes:
            if one.name in columns:
                read = as_category if one.is_category else as_number
                name = f"within_{one.name}" if one.is_category else f"assortativity_{one.name}"
                values[name] = mixing(read(one.name, columns[one.name]), graph.edges)
        return {name: float(value) for name, value in values.items()}


def _weights(graph: Graph) -> dict[str, np.ndarray]:
    """Return weights and strengths in float32, so that the order of summation cannot matter."""
    weights = np.asarray(graph.links.weight)
    sums = strengths(graph.links.pairs, weights, graph.n)[graph.degrees > 0]
    return {"weights": weights.astype(np.float32), "strengths": sums.astype(np.float32)}


def _stages(graph: Graph) -> dict[str, float]:
    """Measure the graph at a quarter and at half of its edges, on the nodes active by then."""
    values, edges = {}, graph.edges_in_order()
    for stage, share in STAGES.items():
        active, pairs = np.unique(edges[: int(np.ceil(share * graph.m))], return_inverse=True)
        early = Graph.numbered(len(active), pairs.reshape(-1, 2))
        values[f"active_nodes_at_{stage}"] = float(early.n)
        values |= {
            f"{name}_at_{stage}": measure(early, name) for name in ("triangles", "clustering")
        }
    return values | {"active_nodes": float(np.count_nonzero(graph.degrees))}
