"""Vectors for each node, whose inner products are some of the ranker's features."""

from copy import copy

import numpy as np
import scipy.sparse as sp

from graphopt.graph_data.graph import Graph
from graphopt.link_models.pairs import diffusion
from graphopt.link_models.pairs.diffusion import SKETCH_HOPS, lengths, pair_products
from graphopt.link_models.pairs.history import Columns

SPECTRAL_RANKS = (4, 16, 48)
FEATURE_LAYERS = ((0, 0), (1, 1), (2, 2), (3, 3), (0, 1), (1, 0), (0, 3), (3, 0))
REGRESSED_FEATURES, RIDGE = 256, 3.0
PEERS = 5
Tables = dict[str, np.ndarray]


class NodeVectors:
    """Random-walk sketches, eigenvectors, and smoothed and regressed node features.

    The regression predicts a node's edges from its features, so it needs no edge of that node. With
    Z for the whitened features and A for the adjacency matrix, ridge regression estimates A as
    Z Z'A from one end's features, and as Z (Z'A Z) Z' from those of both ends.
    """

    def __init__(
        self,
        graph: Graph,
        adjacency: sp.csr_array,
        features: np.ndarray,
        rng: np.random.Generator,
        regresses: bool,
    ) -> None:
        """`features` has shape (nodes, features), and may have zero columns."""
        signs = rng.integers(2, size=(graph.n, diffusion.SKETCH_WIDTH), dtype=np.int8)
        noise = signs * np.float32(2) - 1
        sketches = zip(SKETCH_HOPS, diffusion.walk_sketches(adjacency, noise), strict=True)
        self.graph, self.tables = graph, {f"walk_{hop}": sketch for hop, sketch in sketches}
        self.adjacency = adjacency
        if features.size:
            layers = diffusion.smoothed_features(adjacency, features)
            self.tables |= {f"features_{hop}": layer for hop, layer in enumerate(layers)}
        self.lengths = {name: lengths(table) for name, table in self.tables.items()}
        self.values, vectors = diffusion.spectrum(
            adjacency, noise[:, : min(SPECTRAL_RANKS[-1], graph.n)]
        )
        self.tables |= self._spectral(vectors)
        if features.size and regresses:
            whitened = _whitened(graph, features[:, :REGRESSED_FEATURES])
            around = adjacency @ whitened
            self.affinity = whitened.T @ around
            self.degree_weights = whitened.T @ np.log1p(graph.degrees, dtype=np.float32)
            self.tables |= self._regressed(whitened, around)
        if features.size:
            self.mean_features = self.tables["features_0"].mean(axis=0)
        self.new: Tables = {}
        """A newcomer's row of each table."""

    def _spectral(self, vectors: np.ndarray) -> Tables:
        scaled = {f"scaled_{r}": vectors[:, :r] * self.values[:r] for r in SPECTRAL_RANKS}
        return scaled | {f"spectral_{r}": vectors[:, :r].copy() for r in SPECTRAL_RANKS}

    def _regressed(self, whitened: np.ndarray, around: np.ndarray) -> Tables:
        return {"whitened": whitened, "around": around, "expected": whitened @ self.affinity}

    def with_newcomer(self, partners: np.ndarray) -> "NodeVectors":
        """Return a copy with a new node, whose vectors follow from those of its `partners`."""
        graph, count = self.graph, max(len(partners), 1)
        near = {name: table[partners] for name, table in self.tables.items()}
        degrees, damping = graph.degrees[partners] + 1, 2 * graph.m / graph.n
        walk = ((degrees * count) ** -0.5).astype(np.float32)[None]
        new = diffusion.newcomer_sketches([walk @ near[f"walk_{hop}"] for hop in SKETCH_HOPS])
        if "features_0" in near:
            peers = self._peers(partners)
            new["features_0"] = self._assumed("features_0", peers)
            for hop in range(diffusion.FEATURE_HOPS):
                before = f"features_{hop}"
                new[f"features_{hop + 1}"] = new[before] + walk @ near[before]
        vectors = copy(self)
        vectors.lengths = {name: np.append(self.lengths[name], lengths(new[name])) for name in new}
        damped = ((degrees + damping) * (count + damping)) ** -0.5
        scaled = damped.astype(np.float32)[None] @ near[f"spectral_{SPECTRAL_RANKS[-1]}"]
        new |= self._spectral(scaled * self.values / (self.values**2 + np.float32(1e-6)))
        if "whitened" in near:
            around = near["whitened"].sum(axis=0, keepdims=True)
            new |= self._regressed(self._assumed("whitened", peers), around)
        vectors.new = new
        return vectors

    def nearest_linked(self, nodes: np.ndarray) -> np.ndarray:
        """Replace each node without edges by the node with edges whose features are most alike."""
        if "features_0" not in self.tables:
            return nodes
        graph, features, nodes = self.graph, self.tables["features_0"], nodes.copy()
        for at in np.flatnonzero(graph.degrees[nodes] == 0):
            is_eligible = (graph.degrees > 0) & (graph.side == graph.side[nodes[at]])
            nodes[at] = np.where(is_eligible, features @ features[nodes[at]], -np.inf).argmax()
        return nodes

    def _peers(self, partners: np.ndarray) -> np.ndarray:
        """Return the few nodes that are most like a newcomer with these partners."""
        graph, shared = self.graph, self.adjacency[partners].indices
        peers, counts = np.unique(
            shared if graph.is_bipartite else np.r_[shared, partners], return_counts=True
        )
        if not len(peers):  # The newcomer has only dislikes.
            return np.flatnonzero(graph.degrees)[:PEERS]
        return peers[np.argsort(-counts / np.sqrt(graph.degrees[peers] + 1), stable=True)[:PEERS]]

    def _assumed(self, name: str, peers: np.ndarray) -> np.ndarray:
        """Guess a newcomer's own features: the mean of its peers', at their mean length."""
        rows = self.tables[name][peers]
        mean = rows.mean(axis=0, keepdims=True)
        return mean * (lengths(rows).mean() / lengths(mean))

    def node_columns(self, degrees: np.ndarray) -> Columns:
        """Return the features of each stored node, or else of the newcomer, given its degree."""
        tables, divisor, columns = self.new or self.tables, np.maximum(degrees, 1), {}
        for hop in (2, 8, 32):
            columns[f"return_{hop}"] = np.log(lengths(tables[f"walk_{hop}"]) ** 2 / divisor + 1e-6)
        if "features_0" in tables:
            own = tables["features_0"]
            nearby = tables["features_1"] - own
            columns["agreement"] = np.einsum("ij,ij->i", own, nearby) / lengths(nearby)
            columns["typical"] = own @ self.mean_features
            columns["focus"] = lengths(nearby) / np.sqrt(divisor)
        if "whitened" in tables:
            columns["expected_degree"] = tables["whitened"] @ self.degree_weights
        return columns

    def columns(self, first: np.ndarray, second: np.ndarray) -> Columns:
        """Return the features of the pairs whose ends are `first` and `second`."""

        def product(left: str, right: str) -> np.ndarray:
            new = (self.new[left], self.new[right]) if self.new else ()
            return pair_products(self.tables[left], self.tables[right], first, second, *new)

        def cosine(left: str, right: str) -> np.ndarray:
            return product(left, right) / (self.lengths[left][first] * self.lengths[right][second])

        n = self.graph.n
        columns = {f"walk_{hop}": cosine(f"walk_{hop}", f"walk_{hop}") for hop in SKETCH_HOPS}
        for r in SPECTRAL_RANKS:
            columns[f"spectral_{r}"] = np.arcsinh(product(f"scaled_{r}", f"spectral_{r}") * n)
        for i, j in FEATURE_LAYERS if "features_0" in self.tables else ():
            columns[f"features_{i}_{j}"] = cosine(f"features_{i}", f"features_{j}")
        if "whitened" in self.tables:
            density = (2 * self.graph.m + 1) / n**2
            for names in (("whitened", "around"), ("around", "whitened"), ("whitened", "expected")):
                columns["_".join(names)] = np.arcsinh(product(*names) / density)
        return columns

    def regressed_scores(self, nodes: np.ndarray) -> np.ndarray | None:
        """Return the regression's estimate of the edges from `nodes` to all stored nodes."""
        if "whitened" not in self.tables:
            return None
        own = self.new or {
            name: self.tables[name][nodes] for name in ("whitened", "around", "expected")
        }
        by_features = (own["around"] + own["expected"]) @ self.tables["whitened"].T
        return by_features + own["whitened"] @ self.tables["around"].T


def _whitened(graph: Graph, features: np.ndarray) -> np.ndarray:
    """Whiten the features, and a constant for each side, over the nodes that have edges."""
    design = np.hstack([features, graph.side[:, None] == [0, 1]], dtype=np.float32)
    linked = design[graph.degrees > 0]
    sizes, axes = np.linalg.eigh(linked.T @ linked)
    return design @ (axes / np.sqrt(sizes.clip(0) + RIDGE))
