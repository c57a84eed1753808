"""Read the subgraphs in a batch of observations with one pass of a GNN."""

import numpy as np
import torch
from torch import Tensor, nn

from graphopt.envs.view import View
from graphopt.rllib_models.encoder import GraphEncoder


class ViewReader(nn.Module):
    """Outputs the state, followed by the mean embedding of the observed subgraph's nodes."""

    def __init__(self, state_size: int, view: View) -> None:
        super().__init__()
        self.state_size, self.view = state_size, view
        self.graph = GraphEncoder(view.inputs, view.width)

    def forward(self, observations: Tensor) -> Tensor:
        view, batch, device = self.view, len(observations), observations.device
        state, nodes, edges, inputs, ends = observations.split(
            [self.state_size, 1, 1, view.nodes * view.inputs, 2 * view.edges], dim=1
        )
        offset = view.nodes * torch.arange(batch, device=device).view(-1, 1, 1)
        pairs = ends.long().view(batch, view.edges, 2) + offset
        pairs = pairs[torch.arange(view.edges, device=device) < edges]
        hidden = self.graph(inputs.reshape(-1, view.inputs), pairs).view(batch, view.nodes, -1)
        shown = (torch.arange(view.nodes, device=device) < nodes).unsqueeze(-1)
        return torch.cat([state, (hidden * shown).sum(dim=1) / nodes.clamp(min=1)], dim=1)

    @torch.no_grad()
    def embed_nodes(self, inputs: np.ndarray, edges: np.ndarray) -> np.ndarray:
        """Return each node's embedding in one whole graph."""
        return self.graph(torch.tensor(inputs), torch.tensor(edges)).numpy()
