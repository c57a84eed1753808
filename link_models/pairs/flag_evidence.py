"""The ranker's features from edge directions, weights and signs, and from bipartite sides."""

from copy import copy
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import scipy.sparse as sp

from graphopt.graph_data.edge_rows import EdgeRows
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.counting import row_products
from graphopt.link_models.pairs.diffusion import pair_products
from graphopt.link_models.pairs.history import Columns
from graphopt.link_models.pairs.newcomer import Newcomer, with_node

RANK, SIGNED_RANK, NODES_PER_RANK = 256, 32, 8
PATH_FLOOR = 0.01


@dataclass(frozen=True, eq=False)
class Factors:
    """Factorisations of a matrix at three ranks, from the SVD of its normalised form.

    In a bipartite graph, the rows are the nodes below `first_side` and the columns are the rest.
    """

    lefts: list[np.ndarray]
    rights: list[np.ndarray]
    sizes: np.ndarray
    """The total weight at each node."""
    first_side: int
    new: list[np.ndarray] | None = None
    """A newcomer's row of each left factor."""

    @classmethod
    def fit(cls, matrix: sp.csr_array, first_side: int, max_rank: int) -> "Factors":
        """Factorise a square matrix, at a rank that its size allows."""
        from sklearn.utils.extmath import randomized_svd

        totals = abs(matrix) if first_side else (abs(matrix) + abs(matrix.T)) / 2
        sizes = totals.sum(axis=1).clip(1e-3)
        root, sources = np.sqrt(sizes).astype(np.float32), slice(first_side or None)
        scaled = (sp.diags_array(1 / root) @ matrix @ sp.diags_array(1 / root))[
            sources, first_side:
        ]
        rank = int(np.clip(min(scaled.shape) // NODES_PER_RANK, 1, max_rank))
        left, values, right = randomized_svd(
            scaled.astype(np.float32), rank, n_iter=4, random_state=0
        )
        factors = left * values * root[sources, None], right.T * root[first_side:, None]
        ranks = (rank // 16 + 1, rank // 4 + 1, rank)
        lefts, rights = ([one[:, :k].copy(order="C") for k in ranks] for one in factors)
        return cls(lefts, rights, sizes, first_side)

    def with_newcomer(self, partners: np.ndarray, values: np.ndarray) -> "Factors":
        """Project a new row of the matrix onto the right factors."""
        shares = (values / self.sizes[partners]).astype(np.float32)[None]
        return replace(self, new=[shares @ one[partners - self.first_side] for one in self.rights])

    def columns(self, name: str, source: np.ndarray, target: np.ndarray) -> Columns:
        """Return the estimate of each pair's entry at each rank."""
        if self.new:  # In an undirected graph, the newcomer may be either end.
            source, target = np.maximum(source, target), np.minimum(source, target)
        columns = {}
        for number, (left, right) in enumerate(zip(self.lefts, self.rights, strict=True)):
            new = [self.new[number]] if self.new else []
            estimate = pair_products(left, right, source, target - self.first_side, *new)
            columns[f"{name}_{number}"] = np.arcsinh(100 * estimate)
        return columns

    def scores(self, nodes: np.ndarray) -> np.ndarray:
        """Return the estimates from `nodes` to every target, at the highest rank."""
        return (self.new[-1] if self.new else self.lefts[-1][nodes]) @ self.rights[-1].T


class FlagEvidence:
    """Features of a directed, weighted or bipartite graph. A plain graph gives no columns."""

    def __init__(self, graph: Graph) -> None:
        links, shape = graph.links, (graph.n, graph.n)
        matrices: dict[str, sp.csr_array] = {}
        if graph.is_directed and not graph.is_bipartite:
            sent = sp.csr_array((np.ones(len(links)), tuple(links.pairs.T)), shape)
            matrices |= {"sent": sent, "received": sp.csr_array(sent.T)}
        if links.weight is not None:
            self.weights = np.sort(links.weight)
            one_way = sp.csr_array((self._ranks(links.weight), tuple(links.pairs.T)), shape)
            matrices["weight"] = sp.csr_array(one_way + one_way.T)
        self._use(matrices, graph.degrees)
        self.factors = None
        if graph.is_bipartite and graph.m:
            matrix = matrices["weight"] if "weight" in matrices else graph.adjacency()
            self.factors = Factors.fit(matrix, graph.first_side, RANK)

    def _use(self, matrices: dict[str, sp.csr_array], degrees: np.ndarray) -> None:
        self.matrices, self.degrees, self.damping = matrices, degrees, degrees.clip(1) ** -0.5
        self.sums = {name: matrix.sum(axis=1) for name, matrix in matrices.items()}

    def _ranks(self, weights: np.ndarray) -> np.ndarray:
        """Weights may have a long tail, so their ranks are used, scaled to a mean of one."""
        low, high = (np.searchsorted(self.weights, weights, side) for side in ("left", "right"))
        return (low + high + 1) / (len(self.weights) + 1)

    def with_newcomer(self, newcomer: Newcomer) -> "FlagEvidence":
        """Return a copy that includes a new node."""
        evidence, partners, matrices = copy(self), newcomer.partners, {}
        values = np.ones(len(partners))
        if "sent" in self.matrices:
            matrices["sent"] = with_node(self.matrices["sent"], partners, column=False)
            matrices["received"] = with_node(self.matrices["received"], partners, row=False)
        if "weight" in self.matrices:
            values = self._ranks(newcomer.weights)
            matrices["weight"] = with_node(self.matrices["weight"], partners, values)
        evidence._use(matrices, np.append(self.degrees, len(partners)))
        evidence.factors = self.factors and self.factors.with_newcomer(partners, values)
        return evidence

    def columns(self, pairs: np.ndarray) -> Columns:
        (source, target), columns = np.ascontiguousarray(pairs.T), {}
        for name, matrix in self.matrices.items():
            for end, nodes in (("source", source), ("target", target)):
                sums = self.sums[name][nodes]
                columns[f"{name}_{end}"] = np.log1p(sums)
                columns[f"{name}_share_{end}"] = sums * self.damping[nodes] ** 2
            for other in ["weight"] if name == "weight" else ["sent", "received"]:
                paths = row_products(matrix, self.matrices[other], pairs, self.damping)
                columns[f"paths_{name}_{other}"] = np.log(paths + PATH_FLOOR)
        if "sent" in self.matrices:
            columns["is_reply"] = _entries(self.matrices["received"], source, target) > 0
        if "weight" in self.matrices:
            columns["pair_weight"] = _entries(self.matrices["weight"], source, target)
        return columns | (self.factors.columns("low_rank", source, target) if self.factors else {})


class SignEvidence:
    """Features from the rows with a weight of zero or less, such as dislikes."""

    def __init__(self, positive: Graph, against: EdgeRows) -> None:
        self.first_side, n = positive.first_side, positive.n
        self.is_directed = positive.is_directed and not positive.is_bipartite
        self.sent = {
            name: EdgeRows(rows.pairs, self.is_directed).matrix(n).sign()
            for name, rows in (("for", positive.links), ("against", against))
        }
        self.received = {name: sp.csr_array(sent.T) for name, sent in self.sent.items()}
        signed = self.sent["for"] - self.sent["against"]
        self.damping = 1 / np.sqrt(abs(signed).sum(axis=0).clip(1))
        self.factors = Factors.fit(signed, self.first_side, SIGNED_RANK)

    def with_newcomer(self, newcomer: Newcomer) -> "SignEvidence":
        """Return a copy that includes a new node."""
        evidence, both = copy(self), not self.is_directed
        rated = {"for": newcomer.partners, "against": newcomer.disliked}
        evidence.sent = {k: with_node(m, rated[k], column=both) for k, m in self.sent.items()}
        evidence.received = {k: with_node(m, rated[k], row=both) for k, m in self.received.items()}
        evidence.damping = np.append(self.damping, 1)
        signs = np.repeat([1, -1], [*map(len, rated.values())])
        evidence.factors = self.factors.with_newcomer(np.concatenate([*rated.values()]), signs)
        return evidence

    def columns(self, pairs: np.ndarray) -> Columns:
        (source, target), columns = np.ascontiguousarray(pairs.T), {}
        for way, matrices in (("sent", self.sent), ("received", self.received)):
            count, others = (np.diff(matrices[name].indptr) for name in ("against", "for"))
            columns[f"pair_against_{way}"] = _entries(matrices["against"], source, target)
            for end, nodes in (("source", source), ("target", target)):
                columns[f"against_{way}_{end}"] = np.log1p(count[nodes])
                odds = (count[nodes] + 1) / (others[nodes] + 1)
                columns[f"against_{way}_odds_{end}"] = np.log(odds)
        for first, second in () if self.first_side else product(self.sent, repeat=2):
            paths = row_products(self.sent[first], self.received[second], pairs, self.damping)
            columns[f"{first}_{second}"] = np.log(paths + PATH_FLOOR)
        return columns | self.factors.columns("signed_low_rank", source, target)


def _entries(matrix: sp.csr_array, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return matrix[rows, columns] if len(rows) else np.zeros(0)
