"""The truncated reverse-mode hypergradient of the outer loss with respect to the graph."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from graphopt.lds.gcn import Propagation
from graphopt.lds.inner import Diverged, InnerProblem
from graphopt.lds.sparse import Tape

LOGIT_LENGTH = 4.0
BLOCK_ROWS = 2**15


@dataclass(frozen=True)
class Hypergradient:
    edges: Tensor
    """With respect to each candidate pair's probability."""
    self_loop: Tensor
    loss: float


def outer_loss(inner: InnerProblem, graph: Propagation, rows: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy on the outer rows."""
    logits = inner.gcn.logits(inner.adam.weights, graph).index_select(0, rows)
    if inner.settings.edge_model == "metric":
        # Shared weights could lower the loss by scaling all logits, which changes no label.
        logits = LOGIT_LENGTH * normalize(logits - logits.mean(1, keepdim=True), eps=1e-6)
    return cross_entropy(logits, targets)


def hypergradient(inner: InnerProblem, rows: Tensor, targets: Tensor) -> Hypergradient:
    """Take tau inner steps, and differentiate the outer loss back through them.

    With tau = 0, one step is taken and only the loss's direct dependence on the graph counts.
    """
    edges, noise, tape = inner.edges, inner.noise, Tape.on(inner.noise.device)
    if inner.settings.tau == 0:
        inner.step(edges.sample(noise))
    for _ in range(inner.settings.tau):
        inner.step(edges.sample(noise, tape), unroll=True)
        if inner.finished():
            break
    # Predictions average over draws. Judged on one, shared weights would only learn to vary less.
    graph = edges.sample(noise, tape) if inner.settings.edge_model == "free" else edges.mean(tape)
    loss = outer_loss(inner, graph, rows, targets)
    (loop_gradient,) = torch.autograd.grad(loss, tape.anchor)
    inner.adam = inner.adam.detached()
    gradient = edges.candidates.gradient(tape, _block(inner))
    if not gradient.sum().isfinite():
        raise Diverged
    return Hypergradient(gradient, loop_gradient, loss.item())


def _block(inner: InnerProblem) -> range | None:
    """The rows whose pairs this step learns from. For shared weights, a block of them is enough."""
    n = inner.gcn.n
    if inner.settings.edge_model == "free" or n <= BLOCK_ROWS:
        return None
    count = math.ceil(n / BLOCK_ROWS)
    number = int(inner.noise.numpy.integers(count))
    return range(number * n // count, (number + 1) * n // count)
