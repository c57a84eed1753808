"""The `policy` method: how likely the formation is to add a pair next, from the observed graph."""

import math
from dataclasses import replace

import numpy as np
from numba import njit

from envs.formation import Formation
from envs.kernel import layout as at
from envs.kernel.bookkeeping import begin_turn
from envs.kernel.candidates import Slate, enter, logit, nominate
from envs.kernel.features import PARTNER_SCAN
from envs.kernel.layout import NO_ORIGINAL, Original, Site, Taste, empty_site
from envs.settings import even_cuts
from graph_data.graph import Graph
from rllib_models.links.reopening import reopen
from rllib_models.links.scorer import Limits, alike_pairs

SMOOTHING = 5
"""Added to each degree in the prior, so that a node without edges can gain one."""
TEMPERING = 0.5
"""Tastes are learned on partial graphs, and at full strength are too sure of a finished one."""
MOST_LOOKS = 8
ALL_DRAWS, FEWEST_DRAWS, MOST_DRAWS = 300_000, 32, 512
"""Candidates that stand in for a chooser's possible partners: more where nodes are few."""


def turn_steps(graph: Graph, turns: np.ndarray, steps: int) -> np.ndarray:
    """The step of the formation in which each node would be half way through its turn."""
    position = np.argsort(turns)
    made = np.bincount(position[graph.edges].min(axis=1), minlength=graph.n)
    progress = (np.cumsum(made) - made / 2) / graph.m
    return np.minimum(progress * steps, steps - 1).astype(np.int64)[position]


class PolicyScorer:
    """Scores are log(p(u) p(v | u) + p(v) p(u | v)). Each node chooses by the taste of its turn."""

    limits: Limits = (-np.inf, 0.0)

    def __init__(self, graph: Graph, formation: Formation, tastes: np.ndarray, seed: int) -> None:
        self.graph, self.formation, self.seed = graph, formation, seed
        self.tastes = (TEMPERING * tastes).astype(np.float32)
        self.ends = graph.degrees + SMOOTHING
        rng = np.random.default_rng(seed)
        self.steps = turn_steps(graph, formation.plan.turns(rng), len(tastes))
        draws = min(max(ALL_DRAWS // graph.n, FEWEST_DRAWS), MOST_DRAWS)
        self.building = reopen(formation, graph, self.ends, draws, rng)
        # The open ends are only a prior. To the features, each node lacks just one more edge.
        nearly_done = empty_site(replace(formation.plan, degree=graph.degrees + 1), rng)
        self.building.site.trait[:] = nearly_done.trait
        self.building.site.node[:, at.BUDGET] = graph.degrees + 1
        self.building.refresh(formation.embed)

    def score(self, pairs: np.ndarray) -> np.ndarray:
        choosers, partners = np.concatenate([pairs, pairs[:, ::-1]]).T
        order, given_chooser = np.argsort(choosers), np.empty(len(choosers))
        site, slate, taste = self.building.site, self.building.slate, self.building.taste
        given_chooser[order] = _log_choices(
            site, taste(self.tastes[0]), slate, NO_ORIGINAL, self.tastes, self.steps, self.seed,
            choosers[order], partners[order],
        )  # fmt: skip
        one_way = np.log(self.ends[choosers] / self.ends.sum()) + given_chooser
        return np.logaddexp(*np.split(one_way, 2))

    def hints(self) -> np.ndarray:
        return alike_pairs(self.formation.content)


def roll_out(
    graph: Graph, formation: Formation, tastes: np.ndarray, count: int, seed: int
) -> np.ndarray:
    """Let the formation go on from the observed graph, and return its next `count` edges."""
    rng, prior = np.random.default_rng(seed), graph.degrees + SMOOTHING
    extra = rng.multinomial(2 * count, prior / prior.sum())
    building = reopen(formation, graph, extra, formation.settings.draws_for(graph.n), rng)
    building.refresh(formation.embed)
    cuts = graph.m + even_cuts(count, len(tastes))
    for taste, until in zip(tastes, cuts[1:], strict=True):
        building.grow(taste, until)
    return building.edges[graph.m :].astype(np.int64)


@njit(cache=True)
def _log_choices(
    site: Site,
    taste: Taste,
    slate: Slate,
    original: Original,
    tastes: np.ndarray,
    steps: np.ndarray,
    seed: int,
    choosers: np.ndarray,
    partners: np.ndarray,
) -> np.ndarray:
    """log p(partner | chooser), for pairs that are grouped by chooser.

    The sum over all partners is estimated from the kernel's slate.
    """
    result = np.empty(len(choosers))
    active, total = -1, 0.0
    for pair in range(len(choosers)):
        weights = tastes[steps[choosers[pair]]]
        if choosers[pair] != active:
            active, total = choosers[pair], 0.0
            # Draws are seeded by the nodes, so a score is the same whatever else is asked.
            site.random[0] = seed * len(steps) + active
            begin_turn(site, active, original)
            for k in range(nominate(site, taste, slate, -1)):
                total += slate.mass[k] * math.exp(logit(slate, k, weights))
        site.random[0] = active * len(steps) + partners[pair]
        # The kernel looks at a sample of a large partner's neighbours, so several are averaged.
        looks = min(1 + site.node[partners[pair], at.DEGREE] // PARTNER_SCAN, MOST_LOOKS)
        own = 0.0
        for _ in range(looks):
            enter(site, taste, slate, 0, partners[pair])
            own += (math.log(slate.mass[0]) + logit(slate, 0, weights)) / looks
        result[pair] = own - max(math.log(total + 1e-300), own)
    return result
