"""The `policy` method: the probability that the formation model adds a pair next."""

import math
from dataclasses import replace

import numpy as np
from numba import njit

from graphopt.envs.degrees.process import DegreeProcess
from graphopt.envs.degrees.schedule import draws_for
from graphopt.envs.kernel import layout as at
from graphopt.envs.kernel.bookkeeping import begin_turn
from graphopt.envs.kernel.candidates import (
    Candidates,
    describe_candidate,
    draw_candidates,
    weigh_groups,
)
from graphopt.envs.kernel.choice import logit
from graphopt.envs.kernel.conditioning import Conditioning
from graphopt.envs.kernel.features import COUNT, PARTNER_SCAN
from graphopt.envs.kernel.layout import NO_ORIGINAL, GraphArrays, Original, Scoring, empty_graph
from graphopt.envs.process import even_cuts
from graphopt.graph_data.graph import Graph
from graphopt.link_models.pairs.diffusion import lengths
from graphopt.link_models.pairs.history import Columns
from graphopt.link_models.pairs.reopening import reopen
from graphopt.link_models.pairs.scorer import Limits, Scorer, similar_pairs

SMOOTHING = 5
"""Added to each degree in the prior, so that a node without edges can gain one."""
TEMPERING = 0.5
"""Scales the logit weights, which are fitted on partial graphs and overconfident on a whole one."""
MAX_REPEATS = 8
TOTAL_DRAWS, MIN_DRAWS, MAX_DRAWS = 300_000, 32, 512
"""Partners sampled to estimate the softmax denominators: in total, and the bounds per node."""


def turn_steps(graph: Graph, turns: np.ndarray, steps: int) -> np.ndarray:
    """Return the formation step at which each node would be halfway through its turn."""
    position = np.argsort(turns)
    made = np.bincount(position[graph.edges].min(axis=1), minlength=graph.n)
    progress = (np.cumsum(made) - made / 2) / graph.m
    return np.minimum(progress * steps, steps - 1).astype(np.int64)[position]


class PolicyScorer(Scorer):
    """Scores are log(p(u) p(v | u) + p(v) p(u | v)), with the weights of each node's turn."""

    limits: Limits = (-np.inf, 0.0)

    def __init__(
        self,
        graph: Graph,
        formation: DegreeProcess,
        logit_weights: np.ndarray,
        seed: int,
        is_normalised: bool = True,
    ) -> None:
        """With `is_normalised` off, scoring is faster: it omits the softmax denominator, and in
        an ordered pair only the source chooses."""
        self.is_normalised = is_normalised
        self.graph, self.formation, self.seed = graph, formation, seed
        self.logit_weights = (TEMPERING * logit_weights).astype(np.float32)
        self.stubs = graph.degrees + SMOOTHING
        rng = np.random.default_rng(seed)
        self.steps = turn_steps(graph, formation.conditioning.turns(rng), len(logit_weights))
        draws = min(max(TOTAL_DRAWS // graph.n, MIN_DRAWS), MAX_DRAWS)
        self.partial = reopen(formation, graph, self.stubs, draws, rng)
        # The stubs are only a prior. The features treat each node as lacking exactly one edge.
        nearly_done = empty_graph(replace(self.partial.conditioning, degree=graph.degrees + 1), rng)
        self.partial.arrays.trait[:] = nearly_done.trait
        self.partial.arrays.node[:, at.BUDGET] = graph.degrees + 1
        self.partial.refresh(formation.embed)

    def score(self, pairs: np.ndarray) -> np.ndarray:
        is_one_way = self.graph.is_ordered and not self.is_normalised
        choosers, partners = np.concatenate([pairs] if is_one_way else [pairs, pairs[:, ::-1]]).T
        order, given_chooser = np.argsort(choosers), np.empty(len(choosers))
        partial = self.partial
        arrays, candidates, scoring = partial.arrays, partial.candidates, partial.scoring
        given_chooser[order] = _log_choices(
            arrays, scoring(self.logit_weights[0]), candidates, NO_ORIGINAL, self.logit_weights,
            self.steps, self.seed, self.is_normalised, choosers[order], partners[order],
        )  # fmt: skip
        one_way = np.log(self.stubs[choosers] / self.stubs.sum()) + given_chooser
        return one_way if is_one_way else np.logaddexp(*np.split(one_way, 2))

    def hints(self) -> np.ndarray:
        return similar_pairs(self.formation.embedded_features)


class FormationEvidence:
    """Features from the formation model, which the rankers of formats 1 to 3 were trained with."""

    def __init__(
        self, formation: DegreeProcess, logit_weights: np.ndarray, seed: int, graph: Graph
    ) -> None:
        featureless = on_graph(formation, graph, np.zeros((graph.n, 0), np.float32), seed)
        self.policy = PolicyScorer(graph, featureless, logit_weights[:, :COUNT], seed, False)

    def columns(self, pairs: np.ndarray) -> Columns:
        source, target = np.ascontiguousarray(pairs.T)
        query, key, _ = self.policy.partial.embedding
        columns = {"policy": self.policy.score(pairs)}
        for name, (left, right) in {"ours": (query, key), "theirs": (key, query)}.items():
            columns[f"encoder_{name}"] = np.einsum("ij,ij->i", left[source], right[target])
        columns["encoder_distance"] = np.log(lengths(key[source] - key[target]) + 0.01)
        return columns


def on_graph(
    formation: DegreeProcess, graph: Graph, embedded_features: np.ndarray, seed: int
) -> DegreeProcess:
    """Return the process conditioned on another graph's degrees and groups, without attributes."""
    given = Conditioning.of(graph.with_edges(graph.edges), np.random.default_rng(seed))
    return replace(formation, conditioning=given, embedded_features=embedded_features)


def roll_out(
    graph: Graph,
    formation: DegreeProcess,
    logit_weights: np.ndarray,
    count: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Continue the formation from the observed graph, and return its next `count` edges."""
    prior = graph.degrees + SMOOTHING
    extra = rng.multinomial(2 * count, prior / prior.sum())
    partial = reopen(formation, graph, extra, draws_for(graph.n), rng)
    partial.refresh(formation.embed)
    cuts = graph.m + even_cuts(count, len(logit_weights))
    for weights, until in zip(logit_weights, cuts[1:], strict=True):
        partial.grow(weights, until)
    return partial.edges[graph.m :].astype(np.int64)


@njit(cache=True)
def _log_choices(
    arrays: GraphArrays,
    scoring: Scoring,
    candidates: Candidates,
    original: Original,
    logit_weights: np.ndarray,
    steps: np.ndarray,
    seed: int,
    is_normalised: bool,
    choosers: np.ndarray,
    partners: np.ndarray,
) -> np.ndarray:
    """Return log p(partner | chooser) for pairs that are grouped by chooser.

    The sum over all partners is estimated from the kernel's sampled candidates.
    """
    result = np.empty(len(choosers))
    active, total = -1, 0.0
    for pair in range(len(choosers)):
        weights = logit_weights[steps[choosers[pair]]]
        if choosers[pair] != active:
            active, total = choosers[pair], 0.0
            # The nodes seed the draws, so a score does not depend on the other pairs.
            arrays.random[0] = seed * len(steps) + active
            begin_turn(arrays, active, original)
            weigh_groups(arrays, candidates)
            for k in range(
                draw_candidates(arrays, scoring, candidates, -1) if is_normalised else 0
            ):
                total += candidates.mass[k] * math.exp(logit(candidates.features, k, weights))
        arrays.random[0] = active * len(steps) + partners[pair]
        # The kernel samples the neighbours of a high-degree partner, so average several samples.
        repeats = min(1 + arrays.node[partners[pair], at.DEGREE] // PARTNER_SCAN, MAX_REPEATS)
        own = 0.0
        for _ in range(repeats):
            describe_candidate(arrays, scoring, candidates, 0, partners[pair])
            own += (math.log(candidates.mass[0]) + logit(candidates.features, 0, weights)) / repeats
        result[pair] = own - max(math.log(total + 1e-300), own) * is_normalised
    return result
