"""Fit named terms to the observed graph, and check what the fitted model leaves out."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphopt.common.arrays import Arrays
from graphopt.envs.effects.estimation import Estimate
from graphopt.envs.effects.terms import Term
from graphopt.envs.kernel.conditioning import Conditioning
from graphopt.envs.revision.layout import Input
from graphopt.envs.revision.reward import Reward
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.profile import Profile
from graphopt.processes.typicality import neighbourhood_inputs

Rows = list[dict[str, Any]]

CHECKED = (
    "clustering",
    "four_cycles_per_edge",
    "assortativity",
    "mean_core",
    "path_length",
    "largest_component",
    "modularity",
)
PREDICTION_MARGIN = 2.37
"""Another draw lies within this many standard deviations of ten draws' mean, 95% of the time."""
MISSED_SHOWN, MISSED_DEVIATIONS = 5, 4.0


def effect_rows(terms: Sequence[Term], fit: Estimate) -> Rows:
    """Return each term's coefficient, interval and meaning, with None for what is unknown."""
    rows = []
    for term, value, margin, problem in zip(
        terms, fit.coefficients, fit.margins, fit.problems, strict=True
    ):
        figures = {"coefficient": value, "low": value - margin, "high": value + margin}
        known = {name: None if np.isnan(one) else float(one) for name, one in figures.items()}
        rows.append({"term": term.name, **known, "meaning": problem or term.meaning(**figures)})
    return rows


def goodness_of_fit(real: Profile, samples: Sequence[Graph], rng: np.random.Generator) -> Rows:
    """Compare statistics of the observed graph with their range in the fitted model's graphs."""
    drawn, rows = [Profile(sample, rng) for sample in samples], []
    for name in CHECKED if drawn else ():
        observed, values = real.value(name), np.array([one.value(name) for one in drawn])
        mean, margin = float(values.mean()), PREDICTION_MARGIN * float(values.std(ddof=1))
        row = {"observed": observed, "low": mean - margin, "high": mean + margin}
        rows.append({"statistic": name, **row, "fits": abs(observed - mean) <= margin + 1e-9})
    return rows


def missed_by_terms(
    observed: Graph, samples: Sequence[Graph], given: Conditioning, reward: Arrays | None
) -> Rows:
    """Return the node statistics in which the reward most objects to the fitted model's graphs.

    Each of the reward's inputs in turn takes its values in such a graph, node by node, while the
    others keep their observed ones. `reward_lost` is the fall in the graph's score, beyond the fall
    that the model's own graphs cause in one another.
    """
    if reward is None or not samples:
        return []
    real = neighbourhood_inputs(observed, given)
    drawn = [neighbourhood_inputs(sample, given) for sample in samples]

    def losses(base: np.ndarray, others: list[np.ndarray]) -> np.ndarray:
        network, donors, bases = (
            Reward.of(reward, base),
            np.vstack(others),
            np.tile(base, (len(others), 1)),
        )
        masks = np.eye(len(Input), dtype=bool)
        return -np.array([network.of_graph(np.where(one, donors, bases), base) for one in masks])

    by_chance = np.array(
        [losses(one, drawn[:at] + drawn[at + 1 :]) for at, one in enumerate(drawn)]
    )
    lost = losses(real, drawn) - by_chance.mean(axis=0)
    is_clear = lost > MISSED_DEVIATIONS * by_chance.std(axis=0) + 1e-4
    # The groups were fitted to the observed edges, so any other graph has fewer edges within them.
    is_clear[Input.SHARE_IN_OWN_GROUP] = False
    return [
        {
            "statistic": Input(at).name.lower(),
            "observed": float(real[:, at].mean()),
            "model": float(np.mean([one[:, at].mean() for one in drawn])),
            "reward_lost": float(lost[at]),
        }
        for at in np.argsort(-lost)
        if is_clear[at]
    ][:MISSED_SHOWN]
