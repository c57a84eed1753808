"""The paper's protocol: the policy goes on from the observed graph, and its edges are the guess."""

from typing import TYPE_CHECKING, Any

import numpy as np

from envs.single_edge import SingleEdgeEpisode, SingleEdgeProcess
from graph_data.graph import simple_edges
from graph_data.link_metrics import link_metrics
from graph_data.splits import LinkSplit, among, count_non_edges
from irl_service.weights import one_thread
from rllib_models.links.policy import roll_out

if TYPE_CHECKING:
    from graphopt.model import GraphModel


class _Continued(SingleEdgeEpisode):
    """An episode of the published process whose first state is the observed graph."""

    def __init__(self, process: SingleEdgeProcess) -> None:
        super().__init__(process)
        self.chosen.update(map(tuple, process.graph.edges.tolist()))
        self._encode()


def created_edges(model: "GraphModel", count: int) -> np.ndarray:
    """The next `count` edges. The published process may run out of steps before that."""
    process, graph, policy = model.process, model.graph, model.acting
    if policy is None or not isinstance(process, SingleEdgeProcess):
        return roll_out(graph, model.formation, model.tastes(), count, model.seed)
    rng, episode = np.random.default_rng(model.seed), _Continued(process)
    with one_thread():
        while episode.step < process.steps and len(episode.edges) < graph.m + count:
            episode.advance(policy(episode.observe(), rng))
    return episode.edges[graph.m :]


def measure_rollout(model: "GraphModel", split: LinkSplit) -> dict[str, Any]:
    """Create as many edges as were held out. A test pair scores 1 if it is one of them, else 0."""
    graph = split.train
    created = simple_edges(created_edges(model, len(split.held_out)), graph.n)
    labels = among(split.pairs, created, graph.n)
    metrics = link_metrics(labels.astype(float), split.truth)
    return {
        "created": len(created),
        "held_out_created": int(labels[split.truth].sum()),
        "by_chance": len(created) * len(split.held_out) / count_non_edges(graph),
        "auc": metrics["auc"],
        "ap": metrics["ap"],
    }
