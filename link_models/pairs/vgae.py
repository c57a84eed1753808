"""PyG's variational graph auto-encoder as a baseline, with Kipf and Welling's sizes."""

import numpy as np
import scipy.sparse as sp
import torch
from sklearn.preprocessing import maxabs_scale
from torch import Tensor, nn
from torch_geometric.nn import VGAE, GCNConv

from graphopt.common.devices import Adam, choose_device
from graphopt.graph_data.graph import Graph
from graphopt.link_models.pairs.diffusion import walk_matrix
from graphopt.link_models.pairs.embedding import Embedding
from graphopt.link_models.pairs.tensors import sparse_tensor

HIDDEN, LATENT = 32, 16
EPOCHS = 200
LEARNING_RATE = 0.01
EDGES_PER_EPOCH = 50_000


class _Encoder(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.shared = GCNConv(inputs, HIDDEN, normalize=False)
        self.heads = GCNConv(HIDDEN, 2 * LATENT, normalize=False)

    def forward(self, features: Tensor, walk: Tensor) -> tuple[Tensor, ...]:
        """Return the mean and log standard deviation of each node's latent vector."""
        return self.heads(self.shared(features, walk).relu(), walk).chunk(2, dim=1)


def train_vgae(graph: Graph, seed: int, device_name: str) -> Embedding:
    """Train on the graph's node features, or else one-hot ids, and return a scorer of logits."""
    device, rng = choose_device(device_name), np.random.default_rng(seed)
    identity = sp.eye_array(graph.n, dtype=np.float32, format="csr")
    given = identity if graph.features is None else maxabs_scale(sp.csr_array(graph.features))
    features = sparse_tensor(sp.csr_array(given), device)
    walk = sparse_tensor(walk_matrix(graph.adjacency() + identity), device)
    # PyG's layers draw from torch's global generators, so those in use are seeded and restored.
    gpus = [device] if device.type == "cuda" else []
    with torch.random.fork_rng(gpus), torch.enable_grad():
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            torch.cuda.set_rng_state(torch.Generator(gpu).manual_seed(seed).get_state(), gpu)
        model = VGAE(_Encoder(features.shape[1])).to(device)
        optimiser = Adam(model.parameters(), LEARNING_RATE, fused=True)
        for _ in range(EPOCHS):
            edges = graph.edges[rng.choice(graph.m, min(graph.m, EDGES_PER_EPOCH), replace=False)]
            others = rng.integers(graph.n, size=edges.shape)
            positive, negative = (torch.as_tensor(p.T, device=device) for p in (edges, others))
            loss = model.recon_loss(model.encode(features, walk), positive, negative)
            optimiser.zero_grad()
            (loss + model.kl_loss() / graph.n).backward()
            optimiser.step()
    with torch.no_grad():
        codes = model.eval().encode(features, walk).contiguous()
    return Embedding(graph, {"vectors": codes.cpu().numpy()})
