"""Describe a fitted model: why ties form, how its policy behaves, and what its reward values."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from graphopt.common.arrays import Arrays
from graphopt.common.torch_state import one_thread
from graphopt.envs.degrees.process import DegreeProcess
from graphopt.envs.degrees.resizing import null_model_statistics
from graphopt.envs.effects.estimation import estimate
from graphopt.envs.effects.terms import Term
from graphopt.envs.kernel.conditioning import Conditioning
from graphopt.envs.kernel.partial_graph import STATISTICS
from graphopt.envs.process import Act, even_cuts
from graphopt.envs.revision.layout import Input
from graphopt.envs.revision.reward import Reward
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.model_check import NONE, check_models
from graphopt.graph_data.metrics.profile import Profile
from graphopt.processes.effects import effect_rows, goodness_of_fit, missed_by_terms
from graphopt.processes.typicality import Corpus, most_alike, neighbourhood_inputs

GIVEN = "(given to the model, not learned)"
PHASES = ("early (cliques and hubs)", "middle", "late (small nodes)")
EPISODES, EPISODE_EDGES = 4, 200_000
"""Fewer episodes are sampled if together they would have more edges than this."""
NOTABLE_RATIO = 1.5
"""A rate is reported only if it is above or below chance by at least this factor."""
HUB_DISPERSION = 2.5
"""The variance over the mean of the degrees that indicates hubs. A random graph has 1."""
COMMUNITY_MODULARITY = 0.2
MIXING = 0.03  # The smallest difference in assortativity that is reported.
TRIANGLES, CLUSTERING, CYCLES, ASSORTATIVITY = map(
    STATISTICS.index, ("triangles", "clustering", "four_cycles", "assortativity")
)


@dataclass(frozen=True)
class Explanation:
    """How a graph formed and what its reward values, as `GraphModel.explain` returns it.

    In `traits` and `phases`, chance means a random graph with the same degrees and communities.

    Attributes:
        mechanism: The simplest textbook model that fits the observed graph, such as a block model,
            or "none of these". A fit does not prove a cause.
        traits: Each regularity that was found, such as "closes triangles", with its evidence.
        phases: For each third of an episode, the regularities that the samples show in it.
        reward: A row for each input of the node reward, the most influential first. `if_lower` and
            `if_higher` are the mean change in reward when that `statistic` moves by `shift`, and
            `prefers` is "less", "more" or "as observed". It is empty unless the reward was learned
            on this graph.
        scores: The reward of the observed graph, which is 0, and of each graph that was passed to
            `explain`. A higher score means a more similar graph.
        ruled_out: The models that were tried before `mechanism`, and why each does not fit.
        effects: A row for each fitted `term`, with its `coefficient` in log-odds, a 95% interval
            from `low` to `high`, and its `meaning`. If there is no interval, those two are None,
            and `meaning` says why. So is a coefficient that cannot be estimated.
        effective_draws: How many independent graphs the chains behind `effects` are worth.
        goodness_of_fit: A row for each `statistic` that checks those terms: its `observed` value,
            its 95% range from `low` to `high` in the fitted model, and whether it `fits`.
        missed: The node statistics in which the reward most objects to that model's graphs, with
            their `observed` and `model` means and the `reward_lost`.
        alike: The most similar graphs that the built-in model was trained on, each with minus its
            distance in standardised statistics.
        note: Which parts of the model were not trained on this graph, if any.

    Examples:
        >>> import graphopt, networkx
        >>> graph = networkx.connected_watts_strogatz_graph(200, 6, 0.05, seed=0)
        >>> "closes triangles" in graphopt.fit(graph, preset="quick").explain().traits
        True
    """

    mechanism: str
    traits: dict[str, str]
    phases: dict[str, list[str]]
    reward: list[dict[str, Any]]
    scores: dict[str, float]
    ruled_out: dict[str, str] = field(default_factory=dict)
    alike: dict[str, float] = field(default_factory=dict)
    note: str = ""
    effects: list[dict[str, Any]] = field(default_factory=list)
    effective_draws: float = 0.0
    goodness_of_fit: list[dict[str, Any]] = field(default_factory=list)
    missed: list[dict[str, Any]] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        """Convert the explanation to plain data, as `graphopt explain --json` prints it.

        Returns:
            A dictionary with one entry for each attribute.

        Examples:
            >>> Explanation("none of these", {}, {}, [], {}).to_dict()["mechanism"]
            'none of these'
        """
        return asdict(self)

    def verdict(self) -> str:
        """Say which textbook model fits the graph.

        Returns:
            One sentence.

        Examples:
            >>> Explanation("a grid", {}, {}, [], {}).verdict()
            'The simplest textbook model that fits the graph is a grid.'
        """
        if self.mechanism == NONE:
            return f"None of the {len(self.ruled_out)} textbook models fits the graph."
        return f"The simplest textbook model that fits the graph is {self.mechanism}."

    def fit_sentence(self) -> str:
        """Say whether the fitted terms reproduce the graph's other statistics.

        Returns:
            One or two sentences.

        Examples:
            >>> Explanation("a grid", {}, {}, [], {}).fit_sentence()
            'The fit of the terms could not be checked.'
        """
        if not self.goodness_of_fit:
            return "The fit of the terms could not be checked."
        off = [r["statistic"].replace("_", " ") for r in self.goodness_of_fit if not r["fits"]]
        if not off:
            return (
                "Graphs drawn from these terms match the observed one in every statistic checked."
            )
        return (
            f"Graphs drawn from these terms differ from the observed one in: {', '.join(off)}. "
            "The intervals assume that no term is missing."
        )


@dataclass(frozen=True)
class ExplainRequest:
    """What to explain, besides the model."""

    others: Mapping[str, Graph]
    """Graphs for the reward to score, by name."""
    corpus: Corpus
    """The graphs among which to find similar ones."""
    terms: Sequence[Term]
    effort: float = 1.0
    """The share of its usual budget that fitting the terms may spend."""


def explain(
    process: DegreeProcess,
    observed: Graph,
    policy: Act | None,
    reward: Arrays | None,
    request: ExplainRequest,
    seed: int,
) -> Explanation:
    """Compare a policy's episodes with chance, and probe the reward. See `ProcessModel.explain`."""
    rng, others = np.random.default_rng(seed), request.others
    with one_thread():
        episodes = int(np.clip(EPISODE_EDGES // process.conditioning.m, 1, EPISODES))
        ours = np.mean([_episode_statistics(process, policy, rng) for _ in range(episodes)], axis=0)
        chance = null_model_statistics(process, process.conditioning, rng).mean(axis=0)
        marks = even_cuts(process.steps, len(PHASES))
        spans = zip(
            PHASES, np.diff(ours[marks], axis=0), np.diff(chance[marks], axis=0), strict=True
        )
        phases = {
            name: list(_regularities(gain, usual, process.conditioning.m))
            for name, gain, usual in spans
        }
        traits = _regularities(ours[-1], chance[-1], process.conditioning.m) | _given_traits(
            process.conditioning
        )
        responses, scores = [], {}
        if reward is not None:
            inputs = {
                name: neighbourhood_inputs(
                    graph, Conditioning.of(graph, np.random.default_rng(seed))
                )
                for name, graph in {"observed": observed, **others}.items()
            }
            network = Reward.of(reward, inputs["observed"])
            responses = _responses(network, inputs["observed"])
            scores = {
                name: network.of_graph(rows, inputs["observed"]) for name, rows in inputs.items()
            }
    real = Profile(observed, rng)
    mechanism, ruled_out = check_models(real, rng)
    fit = estimate(observed, request.terms, seed, request.effort)
    return Explanation(
        mechanism,
        traits,
        phases,
        responses,
        scores,
        ruled_out,
        most_alike(process, request.corpus),
        effects=effect_rows(request.terms, fit),
        effective_draws=fit.draws,
        goodness_of_fit=goodness_of_fit(real, fit.samples, rng),
        missed=missed_by_terms(observed, fit.samples, process.conditioning, reward),
    )


def _episode_statistics(
    process: DegreeProcess, act: Act | None, rng: np.random.Generator
) -> np.ndarray:
    """Run one episode, and return the statistics at its start and after each step."""
    episode = process.episode(rng)
    rows = [episode.statistics()]
    for _ in range(process.steps):
        episode.advance(act(episode.observe()) if act else np.zeros(process.action_size))
        rows.append(episode.statistics())
    return np.array(rows)


def _regularities(ours: np.ndarray, chance: np.ndarray, edges: int) -> dict[str, str]:
    """Name the ways in which samples differ from random graphs of the same degrees and groups."""
    found_traits, few = {}, 5 / edges
    lifts = (ours[: CYCLES + 1] + few) / (chance[: CYCLES + 1] + few)
    # Hubs close many triangles by chance, so clustering may show the closure better.
    closure = max(lifts[[TRIANGLES, CLUSTERING]], key=lambda lift: abs(np.log(lift)))
    for name, lift in ("triangles", closure), ("4-cycles", lifts[CYCLES]):
        if not 1 / NOTABLE_RATIO < lift < NOTABLE_RATIO:
            verb = "closes" if lift > 1 else "avoids"
            found_traits[f"{verb} {name}"] = f"{lift:.1f} times as often as by chance"
    mixing = ours[ASSORTATIVITY] - chance[ASSORTATIVITY]
    if abs(mixing) > MIXING:
        trait = "joins nodes of like degree" if mixing > 0 else "joins hubs to small nodes"
        found_traits[trait] = f"the samples' assortativity differs from chance by {mixing:+.2f}"
    return found_traits


def _given_traits(conditioning: Conditioning) -> dict[str, str]:
    """Name the regularities that follow from the given degrees and groups, and are not learned."""
    traits, linked = {}, conditioning.degree[conditioning.degree > 0]
    dispersion = linked.var() / linked.mean()
    if dispersion > HUB_DISPERSION:
        traits["prefers hubs"] = (
            f"the variance of the degrees is {dispersion:.0f} times that of a random graph {GIVEN}"
        )
    share = conditioning.links / conditioning.links.sum()
    if share.trace() - np.square(share.sum(axis=0)).sum() > COMMUNITY_MODULARITY:
        traits["keeps within communities"] = (
            f"{share.trace():.0%} of the edges lie within one of {len(share)} groups {GIVEN}"
        )
    return traits


def _responses(network: Reward, observed: np.ndarray) -> list[dict[str, Any]]:
    """Shift each input by its spread, and list the mean changes in reward, the largest first."""
    rows = []
    for column, shift in zip(Input, np.diag(network.spread), strict=True):
        lower, higher = (
            float(network.of_nodes(observed + sign * shift).mean()) for sign in (-1, 1)
        )
        prefers = "as observed" if max(lower, higher) <= 0 else "less" if lower > higher else "more"
        moved = {"statistic": column.name.lower(), "shift": float(shift[column])}
        rows.append(moved | {"if_lower": lower, "if_higher": higher, "prefers": prefers})
    return sorted(rows, key=lambda row: -max(abs(row["if_lower"]), abs(row["if_higher"])))
