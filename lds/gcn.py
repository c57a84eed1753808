"""The two-layer GCN of Kipf and Welling (2017), with a weighted self-loop."""

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import add

import numpy as np
import torch
from torch import Tensor

from graphopt.graph_data.graph import Features
from graphopt.lds.noise import RandomStream
from graphopt.lds.settings import LDSSettings
from graphopt.lds.sparse import SparseFeatures, SparseMatrix

# The default input dropout grows with the number of columns. A narrow table needs every column,
# while a large vocabulary makes it easy to memorise a few labels.
DROPOUT_BY_WIDTH = {6: 0.05, 14: 0.5}
COLUMNS_KEPT = 250
MAX_DROPOUT = 0.9
HIDDEN_UNITS = (64, 256)


class Propagation:
    """Multiplies by D^-1/2 (A + sI) D^-1/2, where s is the self-loop weight."""

    def __init__(self, adjacency: SparseMatrix | Tensor, n: int, self_loop: Tensor) -> None:
        self.adjacency, self.self_loop = adjacency, self_loop
        # Degrees are computed as a product, so that the tape records the normalisation too.
        self.scale = (adjacency @ self_loop.new_ones(n, 1) + self_loop).rsqrt()

    def __call__(self, values: Tensor) -> Tensor:
        return self.scale * self.sums(values)

    def sums(self, values: Tensor) -> Tensor:
        """Return the product without the leading D^-1/2, which is `scale`."""
        scaled = self.scale * values
        return torch.addcmul(self.adjacency @ scaled, self.self_loop, scaled)


class GCN:
    """The network on fixed features. Weights and graph are arguments, so it can be unrolled."""

    def __init__(
        self, parts: Sequence[Features], settings: LDSSettings, device: torch.device
    ) -> None:
        """Take the features as blocks of columns. Each block has its own dropout rate."""
        self.n, self.settings = parts[0].shape[0], settings
        self._widths = [part.shape[1] for part in parts]
        self.width = sum(self._widths)
        self._parts = [
            torch.tensor(part, device=device).contiguous()
            if isinstance(part, np.ndarray)
            else SparseFeatures(part, device)
            for part in parts
        ]
        rate = settings.input_dropout
        self.input_dropouts = [_dropout_for(part) if rate is None else rate for part in parts]

    def new_weights(self, classes: int, noise: RandomStream) -> list[Tensor]:
        """Return both layers' weights with Glorot uniform initialisation."""
        hidden = self.settings.hidden or int(np.clip(2 * classes, *HIDDEN_UNITS))
        shapes = (self.width, hidden), (hidden, classes)
        return [(2 * noise.uniform(*shape) - 1) * (6 / sum(shape)) ** 0.5 for shape in shapes]

    def logits(
        self, weights: Sequence[Tensor], graph: Propagation, noise: RandomStream | None = None
    ) -> Tensor:
        """Return logits of shape (nodes, classes), with dropout if `noise` is given."""
        (first, second), inputs = weights, self._parts[0]
        if isinstance(inputs, Tensor) and self._widths[0] == self.width <= 2 * first.shape[1]:
            # With few columns, propagate first, so that the weights' gradient needs no sparse
            # product.
            dropped = noise.dropout(inputs, self.input_dropouts[0]) if noise else inputs
            sums = graph.sums(dropped) @ first
        else:
            sums = graph.sums(self._first_layer(first, noise))
        return self._from_sums(sums, second, graph, noise)

    @torch.no_grad()
    def probabilities(
        self, networks: Sequence[Sequence[Tensor]], graphs: Iterable[Propagation]
    ) -> Tensor:
        """Return class probabilities, averaged over every network on every graph."""
        first_layers = [self._first_layer(weights[0], None) for weights in networks]
        total = first_layers[0].new_zeros(networks[0][1].shape[1], self.n)
        for graph in graphs:
            for first, (_, second) in zip(first_layers, networks, strict=True):
                logits = self._from_sums(graph.sums(first), second, graph, None)
                total += by_class(logits).softmax(0)
        return (total / total.sum(0)).T

    def _first_layer(self, weights: Tensor, noise: RandomStream | None) -> Tensor:
        blocks = self._parts, weights.split(self._widths), self.input_dropouts
        return reduce(add, (_product(*block, noise) for block in zip(*blocks, strict=True)))

    def _from_sums(
        self, sums: Tensor, second: Tensor, graph: Propagation, noise: RandomStream | None
    ) -> Tensor:
        hidden = sums.relu()
        if noise:
            hidden = noise.dropout(hidden, self.settings.dropout)
        # The transposed form has a much faster gradient when there are many rows.
        if second.requires_grad:
            scores = (second.T.contiguous() @ hidden.T).T.contiguous()
        else:  # In this form, a row's rounding errors do not depend on its position.
            scores = hidden @ second
        # The positive scale commutes with ReLU, and is cheaper to apply to the few logits.
        return graph(graph.scale * scores)


def _product(
    inputs: Tensor | SparseFeatures, weights: Tensor, rate: float, noise: RandomStream | None
) -> Tensor:
    if isinstance(inputs, Tensor):
        return (noise.dropout(inputs, rate) if noise else inputs) @ weights
    if noise is None:
        return inputs.whole @ weights
    return inputs.subset(noise.kept(inputs.count, rate)) @ (weights / (1 - rate))


def _dropout_for(inputs: Features) -> float:
    width = inputs.shape[1]
    least = np.interp(width, [*DROPOUT_BY_WIDTH], [*DROPOUT_BY_WIDTH.values()])
    return float(np.clip(1 - COLUMNS_KEPT / width, least, MAX_DROPOUT))


def by_class(scores: Tensor) -> Tensor:
    """Transpose to (classes, nodes). A softmax over a short last axis is several times slower."""
    return scores.T.contiguous()
