"""The process's starting tastes: the likelihood of the real graph, then calibration."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from envs.process import rollout
from envs.typed.candidates import Kinds
from envs.typed.features import BUDGET, FEATURE_COUNT, INVERSE, PATHS
from envs.typed.likelihood import Choices, fit_tastes
from envs.typed.paths import Rules
from envs.typed.process import TypedProcess
from graphopt_common.settings import Settings

EXPERTS = 3
CHOICES = 20_000  # recorded in each expert trajectory, at most
CALIBRATION_TRIPLES = 40_000  # a small graph is formed several times a round, to average out noise
FORMATION_RULES = (8, 10, 4)  # paths of each length that a role follows while the graph forms


class TypedFormationSettings(Settings):
    """The formation of synthetic knowledge graphs."""

    steps: int = Field(32, ge=1, le=1024)
    communities: int = Field(64, ge=1, le=1024, description="at most")
    smallest_community: int = Field(12, ge=1, description="smaller ones are pooled")
    calibration_rounds: int = Field(6, ge=0, description="Rounds of matching pattern rates.")


def fit_process(
    triples: np.ndarray,
    rules: Rules,
    kinds: Kinds,
    settings: TypedFormationSettings,
    rng: np.random.Generator,
) -> TypedProcess:
    """Fit a taste to each role and step."""
    role_count = len(kinds.affinity)
    prior = np.zeros(FEATURE_COUNT)
    prior[BUDGET] = 1
    role_tastes = np.tile(prior, (role_count, 1))
    step_tastes = np.zeros((settings.steps, FEATURE_COUNT))
    process = TypedProcess(triples, rules, kinds, role_tastes, step_tastes, np.empty(0))
    experts, recorded = _expert_trajectories(process, rng)
    if recorded:
        steps, roles, tables = zip(*recorded, strict=True)
        rows = np.concatenate(tables)
        first = np.cumsum([0, *map(len, tables)])
        choices = Choices(first, np.ascontiguousarray(rows[:, :-1]), np.log(rows[:, -1]))
        groupings = [(np.array(roles), role_count), (np.array(steps), settings.steps)]
        role_tastes, step_tastes = fit_tastes(choices, prior, groupings, ridge=2.0)
    process = replace(process, role_tastes=role_tastes, step_tastes=step_tastes, experts=experts)
    return _calibrate(process, settings.calibration_rounds, rng)


def _expert_trajectories(
    process: TypedProcess, rng: np.random.Generator
) -> tuple[np.ndarray, list[tuple[int, int, np.ndarray]]]:
    """Rebuild the real graph a few times. Rare relations get more than their share of records."""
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


def _calibrate(process: TypedProcess, rounds: int, rng: np.random.Generator) -> TypedProcess:
    """Move each relation's taste for a pattern until rollouts show it as often as the real graph.

    Likelihood fits choices made in the real graph; a rollout has to live with its own mistakes.
    """
    repeats = int(np.clip(CALIBRATION_TRIPLES // len(process.triples), 1, 4))
    for done in range(rounds):
        rates = [process.rates(rollout(process, None, rng).finished) for _ in range(repeats)]
        gap = _log_odds(process.real_rates) - _log_odds(np.mean(rates, axis=0))
        step = 1.5 / (1 + done / rounds)
        tastes = process.role_tastes.copy()
        tastes[:, INVERSE:PATHS] += step * np.repeat(gap.clip(-2, 2), 2, axis=0)
        process = replace(process, role_tastes=tastes)
    return process


def _log_odds(rates: np.ndarray) -> np.ndarray:
    return np.log((rates + 0.03) / (1.03 - rates))
