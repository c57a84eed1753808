"""The `embed` method: node embeddings whose inner product is the logit of an edge.

The formation model's encoder sees only structure and cannot identify nodes, so link prediction has
its own. Each epoch hides some edges from message passing and trains to predict them.
"""

from dataclasses import replace

import numpy as np
import torch
from sklearn.preprocessing import normalize
from torch import Tensor, nn
from torch_geometric.nn import LGConv

from graphopt.common.devices import Adam, choose_device
from graphopt.graph_data.graph import Graph
from graphopt.link_models.pairs.diffusion import pair_products, walk_matrix
from graphopt.link_models.pairs.scorer import Limits, Scorer, similar_pairs
from graphopt.link_models.pairs.tensors import inner_products, linear, sparse_tensor

WIDTH = 64
HOPS = 3
POPULARITY = 3
"""The number of extra dimensions that depend only on degrees."""
EPOCHS = 100
HIDDEN_SHARE = 0.12
MIN_HIDDEN = 8
NEGATIVES = 3
GATE_RATE, CONTENT_RATE, POSITION_RATE = 0.05, 0.005, 0.01
POSITION_SCALE_WITH_FEATURES = 0.2
"""Free per-node vectors memorise the training edges, so they are scaled down if features exist."""


class LinkEncoder(nn.Module):
    """Propagates each node's free vector and features for `HOPS` hops, gated by its degrees."""

    def __init__(self, n: int, feature_size: int, generator: torch.Generator) -> None:
        super().__init__()
        width = max(WIDTH, feature_size)
        self.position_scale = width**-0.5 * (POSITION_SCALE_WITH_FEATURES if feature_size else 1)
        self.position = nn.Parameter(torch.randn(n, width, generator=generator))
        self.projection = nn.Parameter(torch.eye(feature_size, width))
        self.convolution = LGConv(normalize=False)
        self.gates = nn.Sequential(
            linear(4, 32, generator), nn.SiLU(), linear(32, HOPS + 2 + POPULARITY, generator)
        )
        self.offset = nn.Parameter(torch.tensor(-3.0))

    def forward(self, graph: Graph, embedded_features: Tensor) -> Tensor:
        adjacency, degrees = graph.adjacency(), graph.degrees
        neighbour_degree = np.log1p(adjacency @ degrees / np.maximum(degrees, 1))
        profile = np.stack(
            [np.log1p(degrees) - 1, neighbour_degree - 2, degrees == 0, degrees == 1], axis=1
        )
        gates = self.gates(
            torch.tensor(profile, dtype=torch.float32, device=embedded_features.device)
        )
        own, hops, length, popularity = gates.split([1, HOPS, 1, POPULARITY], dim=1)

        walk = sparse_tensor(walk_matrix(adjacency), embedded_features.device)
        layer = self.position_scale * self.position + embedded_features @ self.projection
        mixed = 0.3 * own * layer
        for weight in hops.split(1, dim=1):
            layer = self.convolution(layer, walk)
            mixed = mixed.addcmul(1 + weight, layer)
        scale = (2.5 + length) * (mixed.square().sum(dim=1, keepdim=True) + 1e-12).rsqrt()
        return torch.cat([scale * mixed, popularity], dim=1)


class Embedding(Scorer):
    """Scores pairs by the inner product of the vectors that `train_embedding` returned."""

    limits: Limits = (-np.inf, None)

    def __init__(self, graph: Graph, arrays: dict[str, np.ndarray]) -> None:
        self.graph, self.vectors = graph, arrays["vectors"]

    def score(self, pairs: np.ndarray) -> np.ndarray:
        return pair_products(self.vectors, self.vectors, *np.ascontiguousarray(pairs.T))

    def hints(self) -> np.ndarray:
        return similar_pairs(normalize(self.vectors))

    def rough_scores(self, nodes: np.ndarray, partners: np.ndarray) -> list[np.ndarray]:
        return [self.vectors[nodes] @ self.vectors[partners].T]


@torch.enable_grad()
def train_embedding(
    graph: Graph, embedded_features: np.ndarray, seed: int, device_name: str
) -> dict[str, np.ndarray]:
    """Train the encoder on the graph, and return the node embeddings as `{"vectors": array}`.

    `embedded_features` has shape (nodes, features), and may have zero columns.
    """
    device, rng = choose_device(device_name), np.random.default_rng(seed)
    inputs = torch.tensor(embedded_features, device=device)
    count = min(max(round(HIDDEN_SHARE * graph.m), MIN_HIDDEN), (graph.m + 1) // 2)
    is_edge = (torch.arange((1 + NEGATIVES) * count, device=device) < count).float()
    generator = torch.Generator().manual_seed(seed)
    encoder = LinkEncoder(graph.n, embedded_features.shape[1], generator).to(device)
    groups = [
        {"params": [*encoder.gates.parameters(), encoder.offset], "lr": GATE_RATE},
        {"params": [encoder.projection], "lr": CONTENT_RATE},
        {"params": [encoder.position], "lr": POSITION_RATE},
    ]
    optimiser = Adam(groups, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda epoch: min(1, 2 * (1 - epoch / EPOCHS))
    )
    for _ in range(EPOCHS):
        hidden = rng.choice(graph.m, count, replace=False)
        visible = replace(graph, edges=np.delete(graph.edges, hidden, axis=0), rows=None)
        negatives = rng.integers(graph.n, size=(NEGATIVES * count, 2))
        if graph.is_bipartite:
            negatives = rng.integers(
                [0, graph.first_side], [graph.first_side, graph.n], negatives.shape
            )
        pairs = np.concatenate([graph.edges[hidden], negatives])
        logits = inner_products(encoder(visible, inputs), pairs) + encoder.offset
        optimiser.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(logits, is_edge).backward()
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        return {"vectors": encoder(graph, inputs).cpu().numpy()}
