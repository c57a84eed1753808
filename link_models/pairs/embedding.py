"""The `embed` method: node embeddings whose inner product is the logit of an edge.

The formation's state encoder sees structure alone and cannot tell two nodes apart, so links have
an encoder of their own. Each epoch hides some edges from its messages and makes them likely.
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
from graphopt.link_models.pairs.scorer import Limits, Scorer, alike_pairs
from graphopt.link_models.pairs.tensors import inner_products, linear, sparse_tensor

WIDTH = 64
HOPS = 3
POPULARITY = 3
"""Further dimensions, which depend on degrees alone."""
EPOCHS = 100
HIDDEN_SHARE = 0.12
FEWEST_HIDDEN = 8
NEGATIVES = 3
GATE_RATE, CONTENT_RATE, POSITION_RATE = 0.05, 0.005, 0.01
POSITION_BESIDE_FEATURES = 0.2
"""Free positions learn the training edges by heart, so features are given the larger part."""


class LinkEncoder(nn.Module):
    """Spreads each node's position and features over `HOPS` hops, weighted by its degrees."""

    def __init__(self, n: int, feature_size: int, generator: torch.Generator) -> None:
        super().__init__()
        width = max(WIDTH, feature_size)
        self.position_scale = width**-0.5 * (POSITION_BESIDE_FEATURES if feature_size else 1)
        self.position = nn.Parameter(torch.randn(n, width, generator=generator))
        self.projection = nn.Parameter(torch.eye(feature_size, width))
        self.convolution = LGConv(normalize=False)
        self.gates = nn.Sequential(
            linear(4, 32, generator), nn.SiLU(), linear(32, HOPS + 2 + POPULARITY, generator)
        )
        self.offset = nn.Parameter(torch.tensor(-3.0))

    def forward(self, graph: Graph, embedded_features: Tensor) -> Tensor:
        adjacency, degrees = graph.adjacency(), graph.degrees
        around = np.log1p(adjacency @ degrees / np.maximum(degrees, 1))
        profile = np.stack([np.log1p(degrees) - 1, around - 2, degrees == 0, degrees == 1], axis=1)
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
    """Scores are inner products of node embeddings."""

    limits: Limits = (-np.inf, None)

    def __init__(self, graph: Graph, arrays: dict[str, np.ndarray]) -> None:
        """`arrays` is what `train_embedding` returned for this graph."""
        self.graph, self.vectors = graph, arrays["vectors"]

    def score(self, pairs: np.ndarray) -> np.ndarray:
        return pair_products(self.vectors, self.vectors, *np.ascontiguousarray(pairs.T))

    def hints(self) -> np.ndarray:
        return alike_pairs(normalize(self.vectors))

    def rough_scores(self, nodes: np.ndarray, partners: np.ndarray) -> np.ndarray:
        return self.vectors[nodes] @ self.vectors[partners].T


@torch.enable_grad()
def train_embedding(
    graph: Graph, embedded_features: np.ndarray, seed: int, device_name: str
) -> dict[str, np.ndarray]:
    """Embed the nodes. `embedded_features` has a row for each, perhaps of no columns."""
    device, rng = choose_device(device_name), np.random.default_rng(seed)
    inputs = torch.tensor(embedded_features, device=device)
    count = min(max(round(HIDDEN_SHARE * graph.m), FEWEST_HIDDEN), (graph.m + 1) // 2)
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
        others = rng.integers(graph.n, size=(NEGATIVES * count, 2))
        if graph.is_bipartite:
            others = rng.integers([0, graph.first_side], [graph.first_side, graph.n], others.shape)
        pairs = np.concatenate([graph.edges[hidden], others])
        logits = inner_products(encoder(visible, inputs), pairs) + encoder.offset
        optimiser.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(logits, is_edge).backward()
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        return {"vectors": encoder(graph, inputs).cpu().numpy()}
