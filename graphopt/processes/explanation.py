"""A fitted model in plain words: how its policy behaves, and what its reward values."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from graphopt.common.arrays import Arrays
from graphopt.common.torch_state import one_thread
from graphopt.envs.degrees.process import DegreeProcess
from graphopt.envs.degrees.resizing import by_chance
from graphopt.envs.kernel.conditioning import Conditioning
from graphopt.envs.kernel.partial_graph import STATISTICS
from graphopt.envs.process import Act, even_cuts
from graphopt.envs.revision.layout import Input
from graphopt.envs.revision.reward import Reward
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.model_check import NONE, check_models, strengths
from graphopt.graph_data.metrics.profile import Profile
from graphopt.processes.typicality import Corpus, most_alike, surroundings

PHASES = ("early (cliques and hubs)", "middle", "late (small nodes)")
EPISODES, EPISODE_EDGES = 4, 200_000
"""Fewer episodes are watched where they would have more edges than this in all."""
MARKED = 1.5
"""A rate must be this many times that of chance, or as far below it, to be named."""
HUB_DISPERSION = 2.5
"""Variance over mean of the degrees. It is 1 when edges fall at random."""
COMMUNITY_MODULARITY = 0.2
MIXING = 0.03
TRIANGLES, CLUSTERING, CYCLES, ASSORTATIVITY = map(
    STATISTICS.index, ("triangles", "clustering", "four_cycles", "assortativity")
)


@dataclass(frozen=True)
class Explanation:
    """What `GraphModel.explain` found."""

    mechanism: str
    """The simplest textbook model whose graphs are like the observed one, or "none of these"."""
    traits: dict[str, str]
    """Each habit of the formation, with its evidence."""
    phases: dict[str, list[str]]
    """What a sample does beyond chance, in each third of the episode that forms it."""
    reward: list[dict[str, Any]]
    """For each statistic of a node, the change in its reward when that is lower or higher.

    It is empty unless the reward was learned on this graph.
    """
    scores: dict[str, float]
    """The reward of the observed graph, and of each graph asked about."""
    ruled_out: dict[str, str] = field(default_factory=dict)
    """The models that were tried before `mechanism`, and why each does not fit."""
    strengths: list[dict[str, Any]] = field(default_factory=list)
    """For each `mechanism`, a `strength` that is 0 by chance, from `low` to `high` at 95%."""
    alike: dict[str, float] = field(default_factory=dict)
    """The graphs of the built-in model's corpus whose statistics are nearest to this one's."""
    note: str = ""
    """Which parts of the model were not trained on this graph, if any."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def verdict(self) -> str:
        if self.mechanism == NONE:
            return f"Of {len(self.ruled_out)} textbook models, the graph is like {NONE}."
        return f"The formation is most like {self.mechanism}."


def explain(
    formation: DegreeProcess,
    observed: Graph,
    policy: Act | None,
    reward: Arrays | None,
    others: Mapping[str, Graph],
    corpus: Corpus,
    seed: int,
) -> Explanation:
    rng = np.random.default_rng(seed)
    with one_thread():
        episodes = int(np.clip(EPISODE_EDGES // formation.conditioning.m, 1, EPISODES))
        ours = np.mean([_course(formation, policy, rng) for _ in range(episodes)], axis=0)
        chance = by_chance(formation, formation.conditioning, rng).mean(axis=0)
        marks = even_cuts(formation.steps, len(PHASES))
        spans = zip(
            PHASES, np.diff(ours[marks], axis=0), np.diff(chance[marks], axis=0), strict=True
        )
        phases = {
            name: list(_habits(gain, usual, formation.conditioning.m))
            for name, gain, usual in spans
        }
        traits = _habits(ours[-1], chance[-1], formation.conditioning.m) | _given_traits(
            formation.conditioning
        )
        responses, scores = [], {}
        if reward is not None:
            inputs = {
                name: surroundings(graph, Conditioning.of(graph, np.random.default_rng(seed)))
                for name, graph in {"observed": observed, **others}.items()
            }
            network = Reward.of(reward, inputs["observed"])
            responses = _responses(network, inputs["observed"])
            scores = {
                name: network.of_graph(rows, inputs["observed"]) for name, rows in inputs.items()
            }
    real = Profile(observed, rng)
    mechanism, ruled_out = check_models(real, rng)
    found = ruled_out, strengths(real, rng), most_alike(formation, corpus)
    return Explanation(mechanism, traits, phases, responses, scores, *found)


def _course(formation: DegreeProcess, act: Act | None, rng: np.random.Generator) -> np.ndarray:
    """The statistics after each step of one episode."""
    episode = formation.episode(rng)
    rows = [episode.statistics()]
    for _ in range(formation.steps):
        episode.advance(act(episode.observe()) if act else np.zeros(formation.action_size))
        rows.append(episode.statistics())
    return np.array(rows)


def _habits(ours: np.ndarray, chance: np.ndarray, edges: int) -> dict[str, str]:
    """What the policy does beyond chance, which has the same degrees and groups."""
    habits, few = {}, 5 / edges
    lifts = (ours[: CYCLES + 1] + few) / (chance[: CYCLES + 1] + few)
    # Hubs close many triangles by chance. Clustering shows closure among the other nodes.
    closure = max(lifts[[TRIANGLES, CLUSTERING]], key=lambda lift: abs(np.log(lift)))
    for name, lift in ("triangles", closure), ("4-cycles", lifts[CYCLES]):
        if not 1 / MARKED < lift < MARKED:
            verb = "closes" if lift > 1 else "avoids"
            habits[f"{verb} {name}"] = f"{lift:.1f} times as often as by chance"
    mixing = ours[ASSORTATIVITY] - chance[ASSORTATIVITY]
    if abs(mixing) > MIXING:
        habit = "joins nodes of like degree" if mixing > 0 else "joins hubs to small nodes"
        habits[habit] = f"assortativity {mixing:+.2f} in samples, against chance within groups"
    return habits


def _given_traits(conditioning: Conditioning) -> dict[str, str]:
    """Habits that come with the budgets and groups, and that the policy did not have to learn."""
    traits, linked = {}, conditioning.degree[conditioning.degree > 0]
    dispersion = linked.var() / linked.mean()
    if dispersion > HUB_DISPERSION:
        traits["prefers hubs"] = f"degrees vary {dispersion:.0f} times as much as by chance (given)"
    share = conditioning.links / conditioning.links.sum()
    if share.trace() - np.square(share.sum(axis=0)).sum() > COMMUNITY_MODULARITY:
        traits["keeps within communities"] = (
            f"{share.trace():.0%} of the edges lie within {len(share)} groups (given)"
        )
    return traits


def _responses(network: Reward, observed: np.ndarray) -> list[dict[str, Any]]:
    """The mean change in a node's reward when one input moves by its spread, largest first."""
    rows = []
    for column, shift in zip(Input, np.diag(network.spread), strict=True):
        lower, higher = (
            float(network.of_nodes(observed + sign * shift).mean()) for sign in (-1, 1)
        )
        prefers = "as observed" if max(lower, higher) <= 0 else "less" if lower > higher else "more"
        moved = {"statistic": column.name.lower(), "shift": float(shift[column])}
        rows.append(moved | {"if_lower": lower, "if_higher": higher, "prefers": prefers})
    return sorted(rows, key=lambda row: -max(abs(row["if_lower"]), abs(row["if_higher"])))
