import pytest
import torch
from torch import Tensor

from graphopt.lds.bilevel import Bilevel
from graphopt.lds.edges import Hypergradient
from graphopt.lds.gcn import Propagation
from graphopt.lds.hypergradient import hypergradients, outer_losses
from graphopt.lds.inner import InnerProblem
from graphopt.lds.noise import RandomStream
from graphopt.lds.settings import PRESETS, LDSSettings


def dense_hypergradients(inner: InnerProblem, rows: Tensor, targets: Tensor):
    """What `hypergradients` returns, from the same random numbers, with dense matrices."""
    edges, noise, tau = inner.edges, inner.noise, inner.settings.tau
    n, (first, second) = edges.candidates.n, torch.tensor(edges.candidates.pairs.T)

    def matrix(values: Tensor) -> Tensor:
        upper = values.new_zeros(n, n).index_put((first, second), values)
        return upper + upper.T

    probabilities = matrix(edges.probabilities).requires_grad_()
    self_loop = edges.self_loop.clone().requires_grad_()
    weights = [] if edges.input_weights is None else [edges.input_weights.requires_grad_()]
    straight_through = probabilities - probabilities.detach()

    def sample() -> Propagation:
        drawn = matrix(noise.bernoulli(edges.probabilities).float())
        return Propagation(drawn + straight_through, n, self_loop)

    for _ in range(max(tau, 1)):
        inner.step(sample(), unroll=tau > 0)
    is_free = inner.settings.edge_model == "free"
    graph = sample() if is_free else Propagation(probabilities, n, self_loop)
    for loss in outer_losses(inner, graph, rows, targets):
        leaves = [probabilities, self_loop, *weights]
        gradient, of_loop, *of_inputs = torch.autograd.grad(loss, leaves, retain_graph=True)
        both_ways = gradient[first, second] + gradient[second, first]
        yield Hypergradient(both_ways, of_loop, next(iter(of_inputs), None), loss.item())


def gradient_of(method, problem, settings, warm_up=25):
    run, labels = Bilevel(problem, settings, 0), problem.labels
    run.edges.probabilities = run.edges.probabilities.clamp(0.1, 0.9)
    noise = RandomStream(run.device, 1)
    inner = InnerProblem(run.gcn, run.edges, labels, labels.train, noise)
    for _ in range(warm_up):
        inner.step(run.edges.sample(noise))
    return method(inner, torch.tensor(labels.outer), torch.tensor(labels.targets[labels.outer]))


@pytest.mark.parametrize("tau", [0, 1, 7])
@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("preset", PRESETS)
def test_equals_dense_autograd(make_problem, preset, sparse, tau):
    problem, _ = make_problem(n=120, sparse=sparse, true_edges=40)
    settings = LDSSettings(**PRESETS[preset] | {"tau": tau, "device": "cpu"})
    both = (gradient_of(one, problem, settings) for one in (hypergradients, dense_hypergradients))
    for ours, dense in zip(*both, strict=True):
        assert dense.edges.norm() > 1e-4
        assert (ours.edges - dense.edges).norm() < 1e-3 * dense.edges.norm()
        assert ours.self_loop.item() == pytest.approx(dense.self_loop.item(), rel=1e-2, abs=1e-6)
        assert ours.loss == pytest.approx(dense.loss, rel=1e-4)
        if preset == "default" and not sparse:
            assert (ours.inputs - dense.inputs).norm() < 1e-3 * dense.inputs.norm()


def test_unrolling_adds_to_the_direct_gradient(make_problem):
    """Both take the same one step, so any difference is the path through the optimiser."""
    problem, _ = make_problem()
    direct, unrolled = (
        gradient_of(hypergradients, problem, LDSSettings(tau=tau, device="cpu"), 2)[0]
        for tau in (0, 1)
    )
    assert direct.loss == pytest.approx(unrolled.loss)
    assert (direct.edges - unrolled.edges).norm() > 0.01 * direct.edges.norm()


def test_the_blocks_of_rows_add_up_to_the_whole(make_problem, monkeypatch):
    problem, settings = make_problem()[0], LDSSettings(device="cpu")
    whole = gradient_of(hypergradients, problem, settings)[0].edges
    parts = []
    for block in (range(100), range(100, 240)):
        monkeypatch.setattr("graphopt.lds.hypergradient._block", lambda _, block=block: block)
        parts.append(gradient_of(hypergradients, problem, settings)[0].edges)
    assert all((part == 0).any() for part in parts)
    assert (sum(parts) - whole).norm() < 1e-4 * whole.norm()
