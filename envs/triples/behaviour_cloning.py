"""Fit the starting logit weights by maximum likelihood, and then calibrate them on rollouts."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from graphopt.common.conditional_logit import Choices, fit_grouped_weights
from graphopt.common.settings import Settings
from graphopt.envs.process import MOST_STEPS, rollout
from graphopt.envs.triples.candidates import EntityCommunities
from graphopt.envs.triples.features import BUDGET, FEATURE_COUNT, INVERSE, PATHS
from graphopt.envs.triples.paths import Rules
from graphopt.envs.triples.process import TripleProcess

EXPERTS = 3
CHOICES = 20_000  # the most that are recorded in each expert trajectory
CALIBRATION_TRIPLES = 40_000  # a smaller graph is sampled several times a round, to reduce noise
FORMATION_RULES = (8, 10, 4)  # how many paths of each length a role uses during sampling


class TripleSettings(Settings):
    """The settings for sampling synthetic knowledge graphs."""

    communities: int = Field(
        64, ge=1, le=1024, description="The most communities of entities. Fewer lower the overlap."
    )
    calibration_rounds: int = Field(
        6,
        ge=0,
        description="Rounds of adjusting the weights so that samples have the observed rates of "
        "patterns, such as symmetric and inverse triples.",
    )


def fit_process(
    triples: np.ndarray,
    rules: Rules,
    communities: EntityCommunities,
    settings: TripleSettings,
    rng: np.random.Generator,
) -> TripleProcess:
    """Return a process for these triples, with logit weights fitted for each role and step."""
    role_count = len(communities.affinity)
    prior = np.zeros(FEATURE_COUNT)
    prior[BUDGET] = 1
    role_weights = np.tile(prior, (role_count, 1))
    step_weights = np.zeros((MOST_STEPS, FEATURE_COUNT))
    process = TripleProcess(triples, rules, communities, role_weights, step_weights, np.empty(0))
    experts, recorded = _expert_trajectories(process, rng)
    if recorded:
        steps, roles, tables = zip(*recorded, strict=True)
        rows = np.concatenate(tables)
        first = np.cumsum([0, *map(len, tables)])
        choices = Choices(first, np.ascontiguousarray(rows[:, :-1]), np.log(rows[:, -1]))
        groupings = [(np.array(roles), role_count), (np.array(steps), MOST_STEPS)]
        role_weights, step_weights = fit_grouped_weights(choices, prior, groupings, ridge=2.0)
    process = replace(
        process, role_weights=role_weights, step_weights=step_weights, experts=experts
    )
    return _calibrate(process, settings.calibration_rounds, rng)


def _expert_trajectories(
    process: TripleProcess, rng: np.random.Generator
) -> tuple[np.ndarray, list[tuple[int, int, np.ndarray]]]:
    """Replay the observed graph a few times, and record choices. Rare relations are oversampled."""
    sizes = np.maximum(np.bincount(process.triples[:, 1], minlength=len(process.real_rates)), 1)
    record = np.repeat(CHOICES / np.sqrt(sizes) / np.sqrt(sizes).sum(), 2)
    experts, recorded = [], []
    for _ in range(EXPERTS):
        episode = process.episode(rng)
        statistics = [episode.statistics()]
        for step in range(process.steps):
            recorded += [(step, role, table) for role, table in episode.replay(record)]
            statistics.append(episode.statistics())
        experts.append(statistics)
    return np.array(experts), recorded


def _calibrate(process: TripleProcess, rounds: int, rng: np.random.Generator) -> TripleProcess:
    """Adjust each relation's weight for each pattern until rollouts have the observed rate.

    Likelihood fits choices that are made in the observed graph, but errors compound in a rollout.
    """
    repeats = int(np.clip(CALIBRATION_TRIPLES // len(process.triples), 1, 4))
    for done in range(rounds):
        rates = [process.rates(rollout(process, None, rng).finished) for _ in range(repeats)]
        difference = _log_odds(process.real_rates) - _log_odds(np.mean(rates, axis=0))
        step = 1.5 / (1 + done / rounds)
        logit_weights = process.role_weights.copy()
        logit_weights[:, INVERSE:PATHS] += step * np.repeat(difference.clip(-2, 2), 2, axis=0)
        process = replace(process, role_weights=logit_weights)
    return process


def _log_odds(rates: np.ndarray) -> np.ndarray:
    return np.log((rates + 0.03) / (1.03 - rates))
