"""The ranker's features from edge directions, weights and signs, and from bipartite sides."""

from itertools import product

import numpy as np
import scipy.sparse as sp
from scipy.stats import rankdata

from graphopt.graph_data.edge_rows import EdgeRows
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.counting import row_products
from graphopt.graph_data.splits.edges import is_link
from graphopt.link_models.pairs.diffusion import pair_products
from graphopt.link_models.pairs.history import Columns

RANK, SIGNED_RANK, NODES_PER_RANK = 256, 32, 8
PATH_FLOOR = 0.01


class FlagEvidence:
    """Features of a directed, weighted or bipartite graph. A plain graph gives no columns."""

    def __init__(self, graph: Graph) -> None:
        links, self.graph = graph.links, graph
        self.matrices: dict[str, sp.csr_array] = {}
        self.factors: list[tuple[np.ndarray, np.ndarray]] = []
        if graph.is_directed and not graph.is_bipartite:
            sent = sp.csr_array((np.ones(len(links)), tuple(links.pairs.T)), (graph.n, graph.n))
            self.matrices |= {"sent": sent, "received": sp.csr_array(sent.T)}
        if links.weight is not None:
            # Weights may have a long tail, so their ranks are used.
            ranks = 2 * rankdata(links.weight) / (len(links) + 1)
            one_way = sp.csr_array((ranks, tuple(links.pairs.T)), (graph.n, graph.n))
            self.matrices["weight"] = sp.csr_array(one_way + one_way.T)
        if graph.is_bipartite and graph.m:
            matrix = self.matrices.get("weight", graph.adjacency())
            self.factors = _factors(matrix, graph.first_side, RANK)

    def columns(self, pairs: np.ndarray) -> Columns:
        (source, target), columns = np.ascontiguousarray(pairs.T), {}
        damping = 1 / np.sqrt(self.graph.degrees.clip(1))
        for name, matrix in self.matrices.items():
            sums = matrix.sum(axis=1)
            for end, nodes in (("source", source), ("target", target)):
                columns[f"{name}_{end}"] = np.log1p(sums[nodes])
                columns[f"{name}_share_{end}"] = sums[nodes] * damping[nodes] ** 2
            for other in ["weight"] if name == "weight" else ["sent", "received"]:
                paths = row_products(matrix, self.matrices[other], pairs, damping)
                columns[f"paths_{name}_{other}"] = np.log(paths + PATH_FLOOR)
        if "sent" in self.matrices:
            columns["is_reply"] = is_link(self.graph, pairs[:, ::-1])
        if "weight" in self.matrices and len(pairs):
            columns["pair_weight"] = self.matrices["weight"][source, target]
        for number, (left, right) in enumerate(self.factors):
            estimate = pair_products(left, right, source, target - self.graph.first_side)
            columns[f"low_rank_{number}"] = np.arcsinh(100 * estimate)
        return columns


class SignEvidence:
    """Features from the rows with a weight of zero or less, such as dislikes."""

    def __init__(self, positive: Graph, against: EdgeRows) -> None:
        self.first_side, n = positive.first_side, positive.n
        is_directed = positive.is_directed and not positive.is_bipartite
        self.sent = {
            name: EdgeRows(rows.pairs, is_directed).matrix(n).sign()
            for name, rows in (("for", positive.links), ("against", against))
        }
        self.received = {name: sp.csr_array(sent.T) for name, sent in self.sent.items()}
        signed = self.sent["for"] - self.sent["against"]
        self.damping = 1 / np.sqrt(abs(signed).sum(axis=0).clip(1))
        self.factors = _factors(signed, self.first_side, SIGNED_RANK)

    def columns(self, pairs: np.ndarray) -> Columns:
        (source, target), columns = np.ascontiguousarray(pairs.T), {}
        for way, matrices in (("sent", self.sent), ("received", self.received)):
            count, others = (matrices[name].sum(axis=1) for name in ("against", "for"))
            columns[f"pair_against_{way}"] = matrices["against"][source, target]
            for end, nodes in (("source", source), ("target", target)):
                columns[f"against_{way}_{end}"] = np.log1p(count[nodes])
                columns[f"against_{way}_odds_{end}"] = np.log((count + 1) / (others + 1))[nodes]
        for first, second in () if self.first_side else product(self.sent, repeat=2):
            paths = row_products(self.sent[first], self.received[second], pairs, self.damping)
            columns[f"{first}_{second}"] = np.log(paths + PATH_FLOOR)
        for number, (left, right) in enumerate(self.factors):
            estimate = pair_products(left, right, source, target - self.first_side)
            columns[f"signed_low_rank_{number}"] = np.arcsinh(100 * estimate)
        return columns


def _factors(
    matrix: sp.csr_array, first_side: int, max_rank: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return factorisations of the matrix at three ranks, from the SVD of its normalised form.

    In a bipartite graph, the rows are the nodes below `first_side` and the columns are the rest.
    """
    from sklearn.utils.extmath import randomized_svd

    sizes = abs(matrix).sum(axis=1) if first_side else (abs(matrix) + abs(matrix.T)).sum(axis=1) / 2
    root, sources = np.sqrt(sizes.clip(1e-3)).astype(np.float32), slice(first_side or None)
    scaled = (sp.diags_array(1 / root) @ matrix @ sp.diags_array(1 / root))[sources, first_side:]
    rank = int(np.clip(min(scaled.shape) // NODES_PER_RANK, 1, max_rank))
    left, values, right = randomized_svd(scaled.astype(np.float32), rank, n_iter=4, random_state=0)
    left, right = left * values * root[sources, None], right.T * root[first_side:, None]
    ranks = (rank // 16 + 1, rank // 4 + 1, rank)
    return [(left[:, :k].copy(order="C"), right[:, :k].copy(order="C")) for k in ranks]
