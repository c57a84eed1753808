"""Build and revise samples from noisy measurements. Nothing here sees the real graph."""

import numpy as np

from graphopt.common.arrays import Arrays
from graphopt.envs.degrees.resizing import whole_degrees
from graphopt.envs.degrees.schedule import draws_for
from graphopt.envs.kernel.conditioning import Conditioning
from graphopt.envs.kernel.features import COUNT, Feature
from graphopt.envs.kernel.layout import NO_ORIGINAL
from graphopt.envs.kernel.partial_graph import PartialGraph
from graphopt.envs.revision.goal import Goal
from graphopt.envs.revision.layout import INPUTS
from graphopt.envs.revision.revising import revise_graph
from graphopt.envs.revision.reward import Reward, untrained_reward

DEGREE_RATIO, EM_ROUNDS, SCALING_ROUNDS = 1.03, 100, 30
CLOSURE = {
    Feature.SHARED_MINOR_NEIGHBOURS: 2.0,
    Feature.OVERLAP_OF_NEIGHBOURS: 2.0,
    Feature.DEGREE_RATIO: 0.3,
}
"""The logit weights of the build, for each unit of the one number that is fitted."""
CLOSURES, BISECTIONS = (-1.0, 7.0), 6


def _edge_estimate(measured: Arrays) -> tuple[float, float]:
    """Estimate the edges and their standard error, from the degrees and from the links."""
    degrees, links, spent = measured["degrees"], measured["links"], measured["spent"]
    weights = spent[0] ** 2 / len(degrees), spent[2] ** 2 / (len(links) * (len(links) + 1) / 2)
    estimate = np.average([degrees.sum(dtype=float) / 2, links.sum(dtype=float)], weights=weights)
    return float(estimate), np.sqrt(2 / sum(weights))


def has_clear_edges(measured: Arrays) -> bool:
    """Whether the number of edges stands out from the noise."""
    estimate, error = _edge_estimate(measured)
    return bool(estimate > 2 * error)


def edge_count(measured: Arrays) -> int:
    """Return the estimated edges, or those of a sparse graph if the noise hides them."""
    (estimate, error), n = _edge_estimate(measured), len(measured["degrees"])
    count = estimate if has_clear_edges(measured) else min(2 * n, 2 * error)
    return int(np.clip(round(count), 2, n * (n - 1) // 2))


def conditioning_of(measured: Arrays, rng: np.random.Generator) -> Conditioning:
    """Draw degrees that could have given the measurements, and scale the links to them."""
    used, group = np.unique(measured["groups"], return_inverse=True)
    n = len(group)
    degree = _likely_degrees(measured["degrees"], 2 / measured["spent"][0], rng)
    degree = whole_degrees(degree, 2 * edge_count(measured), n - 1, rng)
    links = measured["links"][np.ix_(used, used)].clip(0) + 0.5
    links, stubs = links + links.T, np.bincount(group, degree, len(links))
    for _ in range(SCALING_ROUNDS):
        factor = np.sqrt(stubs / links.sum(axis=1).clip(1e-9))
        links *= np.outer(factor, factor)
    return Conditioning(degree, np.zeros(n), np.full(n, n), group, links)


def fit_closure(given: Conditioning, triangles: float, rng: np.random.Generator) -> float:
    """Find by bisection the closure at which a build has these triangles for each edge."""
    low, high = CLOSURES
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        is_short = _build(given, middle, rng).statistics()[0] < triangles
        low, high = (middle, high) if is_short else (low, middle)
    return (low + high) / 2


def sample_edges(
    given: Conditioning, closure: float, triangles: float, sweeps: int, rng: np.random.Generator
) -> np.ndarray:
    """Build a graph, and revise it towards these triangles for each edge."""
    edges, inputs = _build(given, closure, rng).edges, np.zeros((1, INPUTS))
    if not (sweeps and len(edges)):
        return edges
    goal = Goal({"triangles": triangles}, np.zeros(1), np.zeros(0), inputs, NO_ORIGINAL, False)
    return revise_graph(
        edges, given, goal, Reward.of(untrained_reward(), inputs), sweeps, rng
    ).edges


def _build(given: Conditioning, closure: float, rng: np.random.Generator) -> PartialGraph:
    weights, partial = np.zeros(COUNT), PartialGraph(given, rng, draws_for(given.n))
    weights[[*CLOSURE]] = closure * np.array([*CLOSURE.values()])
    partial.grow(weights, given.m)
    return partial


def _likely_degrees(noisy: np.ndarray, scale: float, rng: np.random.Generator) -> np.ndarray:
    """Estimate the distribution of the degrees by EM, and assign its quantiles by noisy rank."""
    most = int(np.clip(noisy.max(), 2, len(noisy) - 1))
    values, counts = np.unique(noisy.clip(0, most), return_counts=True)
    steps = int(np.log(most) / np.log(DEGREE_RATIO)) + 2
    support = np.unique([0, *np.geomspace(1, most, steps).round()])
    distance = abs(values[:, None] - support)
    likelihood = np.exp((distance.min(axis=1, keepdims=True) - distance) / scale)
    prior = np.gradient(support) / support.clip(1) ** 2
    for _ in range(EM_ROUNDS):
        prior *= counts / (likelihood @ prior) @ likelihood / len(noisy)
    levels = (np.lexsort((rng.random(len(noisy)), noisy)).argsort() + 0.5) / len(noisy)
    return support[np.searchsorted(prior.cumsum(), levels).clip(max=len(support) - 1)]
