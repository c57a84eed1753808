"""The ranker's evidence from directions, weights and sides."""

import numpy as np
import scipy.sparse as sp
from numba import njit
from scipy.stats import rankdata

from graphopt.graph_data.graph import Graph
from graphopt.graph_data.splits.edges import is_link
from graphopt.link_models.pairs.diffusion import pair_products
from graphopt.link_models.pairs.history import Columns

RANK, NODES_PER_RANK = 256, 8


class FlagEvidence:
    """A plain graph has none."""

    def __init__(self, graph: Graph, seed: int) -> None:
        links, self.graph = graph.links, graph
        self.matrices: dict[str, sp.csr_array] = {}
        self.factors: list[tuple[np.ndarray, np.ndarray]] = []
        if graph.is_directed and not graph.is_bipartite:
            sent = sp.csr_array((np.ones(len(links)), tuple(links.pairs.T)), (graph.n, graph.n))
            self.matrices |= {"sent": sent, "received": sp.csr_array(sent.T)}
        if links.weight is not None:
            # By rank, so that a weight may be negative or have a long tail.
            ranks = 2 * rankdata(links.weight) / (len(links) + 1)
            one_way = sp.csr_array((ranks, tuple(links.pairs.T)), (graph.n, graph.n))
            self.matrices["weight"] = sp.csr_array(one_way + one_way.T)
        if graph.is_bipartite and graph.m:
            self.factors = _factors(graph, self.matrices.get("weight", graph.adjacency()), seed)

    def columns(self, pairs: np.ndarray) -> Columns:
        (source, target), columns = np.ascontiguousarray(pairs.T), {}
        order, damping = source.argsort(), 1 / np.sqrt(self.graph.degrees.clip(1))
        for name, matrix in self.matrices.items():
            sums = matrix.sum(axis=1)
            for end, nodes in (("source", source), ("target", target)):
                columns[f"{name}_{end}"] = np.log1p(sums[nodes])
                columns[f"{name}_share_{end}"] = sums[nodes] * damping[nodes] ** 2
            for other in ["weight"] if name == "weight" else ["sent", "received"]:
                paths = np.empty(len(pairs))
                lists = _lists(matrix), _lists(self.matrices[other])
                paths[order] = _two_paths(*lists, damping, source[order], target[order])
                columns[f"paths_{name}_{other}"] = np.log(paths + 0.01)
        if "sent" in self.matrices:
            columns["is_reply"] = is_link(self.graph, pairs[:, ::-1])
        if "weight" in self.matrices and len(pairs):
            columns["pair_weight"] = self.matrices["weight"][source, target]
        for number, (left, right) in enumerate(self.factors):
            fitted = pair_products(left, right, source, target - self.graph.first_side)
            columns[f"low_rank_{number}"] = np.arcsinh(100 * fitted)
        return columns


def _factors(graph: Graph, matrix: sp.csr_array, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """The two-sided matrix at three low ranks, from the SVD of its normalised form."""
    from sklearn.utils.extmath import randomized_svd

    border, root = graph.first_side, np.sqrt(matrix.sum(axis=1).clip(1e-3)).astype(np.float32)
    scaled = (sp.diags_array(1 / root) @ matrix @ sp.diags_array(1 / root))[:border, border:]
    rank = int(np.clip(min(scaled.shape) // NODES_PER_RANK, 1, RANK))
    left, values, right = randomized_svd(
        scaled.astype(np.float32), rank, n_iter=4, random_state=seed
    )
    left, right = left * values * root[:border, None], right.T * root[border:, None]
    ranks = (rank // 16 + 1, rank // 4 + 1, rank)
    return [(left[:, :k].copy(order="C"), right[:, :k].copy(order="C")) for k in ranks]


def _lists(matrix: sp.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data


@njit(cache=True)
def _two_paths(
    first: tuple, second: tuple, damping: np.ndarray, sources: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """The damped product of the source's row in one matrix and the target's in another."""
    sums, row, owner = np.zeros(len(sources)), np.zeros(len(damping)), np.full(len(damping), -1)
    for pair in range(len(sources)):
        u, v = sources[pair], targets[pair]
        if pair == 0 or u != sources[pair - 1]:
            for i in range(first[0][u], first[0][u + 1]):
                row[first[1][i]], owner[first[1][i]] = first[2][i] * damping[first[1][i]], u
        for i in range(second[0][v], second[0][v + 1]):
            sums[pair] += (owner[second[1][i]] == u) * row[second[1][i]] * second[2][i]
    return sums
