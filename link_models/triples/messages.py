"""The ranker's graph neural network. Importing PyG takes seconds, so import this module late."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch_geometric.nn import MessagePassing


class _DistMult(MessagePassing):
    """Sums each neighbour's state times a vector for the arc. It holds no weights and no state."""

    def forward(self, x: Tensor, edge_index: Tensor, vectors: Tensor) -> Tensor:
        return self.propagate(edge_index, x=x, vectors=vectors)

    def message(self, x_j: Tensor, vectors: Tensor) -> Tensor:
        return x_j * vectors


_DISTMULT = _DistMult(aggr="sum")


def pass_messages(net: Mapping[str, Tensor], inputs: Tensor, roles: Tensor, arcs: Tensor) -> Tensor:
    """Return the entities' states after messages have passed along each query's subgraph.

    Args:
        net: The ranker's weights.
        inputs: The entities' standardised inputs, shape (queries, entities, inputs).
        roles: The role of each query.
        arcs: Rows of (source, role, target), with entities numbered across the queries.
    """
    queries, size, _ = inputs.shape
    sources, arc_roles, targets = arcs.T.contiguous()
    ends, asked = torch.stack([sources, targets]), roles[targets // size]
    # An arc in the asked role, or in its reciprocal, adds a vector that all roles share.
    types = 3 * arc_roles + (arc_roles == asked) + 2 * (arc_roles == asked ^ 1)
    damping = targets.bincount(minlength=queries * size).clamp(min=1).rsqrt().view(queries, size, 1)
    conditions = net["query"][:, roles, None]
    states = (inputs @ net["embed"] + conditions[0]).relu()
    for layer, condition in enumerate(conditions[1:]):
        table = (net["arc"][layer, :, None] + net["asked_arc"][layer]).flatten(0, 1)
        sums = _DISTMULT(states.flatten(0, 1), ends, table.index_select(0, types))
        heard = (sums.view_as(states) * damping) @ net["heard"][layer]
        states = states + (heard + states @ net["own"][layer] + condition).relu()
    return states
