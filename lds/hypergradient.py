"""The truncated reverse-mode hypergradient of the outer loss with respect to the graph.

As in the paper, the gradient passes through sampled edges by the straight-through estimator. Unlike
the paper's, it is evaluated on the candidate pairs only, so no n x n matrix is formed.

With `edge_model="metric"` there are more departures. The outer loss is computed on the
expected graph instead of a sample, and its logits are normalised to a fixed length. Above
`BLOCK_ROWS` rows, each step uses only the pairs of one random block of rows. The columns' weights
have an outer loss of their own.
"""

import math

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, nll_loss, normalize

from graphopt.lds.edges import Hypergradient
from graphopt.lds.gcn import Propagation
from graphopt.lds.inner import Diverged, InnerProblem
from graphopt.lds.sparse import Tape

LOGIT_NORM = 4.0
BLOCK_ROWS = 2**15


def outer_losses(
    inner: InnerProblem, graph: Propagation, rows: Tensor, targets: Tensor
) -> list[Tensor]:
    """Return the cross-entropy on the outer rows, and then any loss for the columns' weights.

    That loss is the negative margin, on the training rows as well as the outer ones. With few
    labels, cross-entropy follows a handful of mistakes, and its weights are worse than none.
    """
    logits = inner.gcn.logits(inner.layers(), graph)
    if inner.settings.edge_model == "free":
        return [cross_entropy(logits[rows], targets)]
    outer, trained = (logits[r] - logits[r].mean(1, keepdim=True) for r in (rows, inner.rows))
    # The graph could otherwise lower the loss by scaling all logits, which changes no label.
    losses = [cross_entropy(LOGIT_NORM * normalize(outer, eps=1e-6), targets)]
    if inner.edges.input_weights is not None:
        losses.append(nll_loss(outer, targets) + nll_loss(trained, inner.targets))
    return losses


def hypergradients(inner: InnerProblem, rows: Tensor, targets: Tensor) -> list[Hypergradient]:
    """Take tau inner steps, and backpropagate each of the `outer_losses` through them.

    With tau = 0, one step is taken and only a loss's direct dependence on the graph counts.

    Args:
        inner: The GCN in training, which is advanced in place.
        rows: The indices of the outer rows.
        targets: Their class indices.

    Raises:
        Diverged: A loss or a gradient is not finite.
    """
    edges, noise, tape = inner.edges, inner.noise, Tape.on(inner.noise.device)
    leaves = [tape.anchor]
    if edges.input_weights is not None:
        leaves.append(edges.input_weights.requires_grad_())
    if inner.settings.tau == 0:
        inner.step(edges.sample(noise))
    for _ in range(inner.settings.tau):
        inner.step(edges.sample(noise, tape), unroll=True)
        if inner.finished():
            break
    # Predictions average over samples. On a single sample, the metric would only learn to reduce
    # the variance.
    graph = edges.sample(noise, tape) if inner.settings.edge_model == "free" else edges.mean(tape)
    losses, block, results = outer_losses(inner, graph, rows, targets), _block(inner), []
    for loss in losses:
        of_loop, *of_inputs = torch.autograd.grad(loss, leaves, retain_graph=loss is not losses[-1])
        of_edges = edges.candidates.gradient(tape, block)
        if not of_edges.sum().isfinite():
            raise Diverged
        results.append(Hypergradient(of_edges, of_loop, next(iter(of_inputs), None), loss.item()))
    inner.adam = inner.adam.detached()
    return results


def _block(inner: InnerProblem) -> range | None:
    """Return the block of rows whose pairs this step uses, or None for all rows."""
    n = inner.gcn.n
    if inner.settings.edge_model == "free" or n <= BLOCK_ROWS:
        return None
    count = math.ceil(n / BLOCK_ROWS)
    number = int(inner.noise.numpy.integers(count))
    return range(number * n // count, (number + 1) * n // count)
