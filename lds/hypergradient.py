"""The truncated reverse-mode hypergradient of the outer loss with respect to the graph.

As in the paper, the gradient passes through sampled edges by the straight-through estimator. Unlike
the paper's, it is evaluated on the candidate pairs only, so no n x n matrix is formed.

With `edge_model="metric"` there are three more departures. The outer loss is computed on the
expected graph instead of a sample, and its logits are normalised to a fixed length. Above
`BLOCK_ROWS` rows, each step uses only the pairs of one random block of rows.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from graphopt.lds.gcn import Propagation
from graphopt.lds.inner import Diverged, InnerProblem
from graphopt.lds.sparse import Tape

LOGIT_NORM = 4.0
BLOCK_ROWS = 2**15


@dataclass(frozen=True)
class Hypergradient:
    """The outer loss, and its gradients for the edge probabilities and the self-loop weight."""

    edges: Tensor
    self_loop: Tensor
    loss: float


def outer_loss(inner: InnerProblem, graph: Propagation, rows: Tensor, targets: Tensor) -> Tensor:
    """Return the cross-entropy on the outer rows."""
    logits = inner.gcn.logits(inner.adam.weights, graph).index_select(0, rows)
    if inner.settings.edge_model == "metric":
        # The metric could otherwise lower the loss by scaling all logits, which changes no label.
        logits = LOGIT_NORM * normalize(logits - logits.mean(1, keepdim=True), eps=1e-6)
    return cross_entropy(logits, targets)


def hypergradient(inner: InnerProblem, rows: Tensor, targets: Tensor) -> Hypergradient:
    """Take tau inner steps, and backpropagate the outer loss through them.

    With tau = 0, one step is taken and only the loss's direct dependence on the graph counts.

    Args:
        inner: The GCN in training, which is advanced in place.
        rows: The indices of the outer rows.
        targets: Their class indices.

    Raises:
        Diverged: The loss or the gradient is not finite.
    """
    edges, noise, tape = inner.edges, inner.noise, Tape.on(inner.noise.device)
    if inner.settings.tau == 0:
        inner.step(edges.sample(noise))
    for _ in range(inner.settings.tau):
        inner.step(edges.sample(noise, tape), unroll=True)
        if inner.finished():
            break
    # Predictions average over samples. On a single sample, the metric would only learn to reduce
    # the variance.
    graph = edges.sample(noise, tape) if inner.settings.edge_model == "free" else edges.mean(tape)
    loss = outer_loss(inner, graph, rows, targets)
    (loop_gradient,) = torch.autograd.grad(loss, tape.anchor)
    inner.adam = inner.adam.detached()
    gradient = edges.candidates.gradient(tape, _block(inner))
    if not gradient.sum().isfinite():
        raise Diverged
    return Hypergradient(gradient, loop_gradient, loss.item())


def _block(inner: InnerProblem) -> range | None:
    """Return the block of rows whose pairs this step uses, or None for all rows."""
    n = inner.gcn.n
    if inner.settings.edge_model == "free" or n <= BLOCK_ROWS:
        return None
    count = math.ceil(n / BLOCK_ROWS)
    number = int(inner.noise.numpy.integers(count))
    return range(number * n // count, (number + 1) * n // count)
