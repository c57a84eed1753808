"""The hypergradient by plain autograd on an n x n matrix: the reference for the sparse one."""

import torch
from torch import Tensor

from graphopt.lds.gcn import Propagation
from graphopt.lds.hypergradient import Hypergradient, outer_loss
from graphopt.lds.inner import InnerProblem


def dense_hypergradient(inner: InnerProblem, rows: Tensor, targets: Tensor) -> Hypergradient:
    """What `hypergradient` returns, from the same random numbers, in quadratic time and memory."""
    edges, noise, tau = inner.edges, inner.noise, inner.settings.tau
    n, (first, second) = edges.candidates.n, torch.tensor(edges.candidates.pairs.T)

    def matrix(values: Tensor) -> Tensor:
        upper = values.new_zeros(n, n).index_put((first, second), values)
        return upper + upper.T

    probabilities = matrix(edges.probabilities).requires_grad_()
    self_loop = edges.self_loop.clone().requires_grad_()
    straight_through = probabilities - probabilities.detach()

    def sample() -> Propagation:
        drawn = matrix(noise.bernoulli(edges.probabilities).float())
        return Propagation(drawn + straight_through, n, self_loop)

    for _ in range(max(tau, 1)):
        inner.step(sample(), unroll=tau > 0)
    is_free = inner.settings.edge_model == "free"
    graph = sample() if is_free else Propagation(probabilities, n, self_loop)
    loss = outer_loss(inner, graph, rows, targets)
    gradient, loop_gradient = torch.autograd.grad(loss, [probabilities, self_loop])
    inner.adam = inner.adam.detached()
    both_ways = gradient[first, second] + gradient[second, first]
    return Hypergradient(both_ways, loop_gradient, loss.item())
