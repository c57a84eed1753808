"""The figures of each method and baseline on one split of a plain graph."""

import numpy as np

from graph_data.graph import Graph, simple_edges
from graph_data.link_baselines import BASELINES, neighbour_baselines
from graph_data.link_metrics import link_metrics
from graph_data.splits import LinkSplit, among
from rllib_models.links.scorer import Limits, Scorer, score_pairs
from rllib_models.links.search import top_links


class NeighbourScorer:
    """One of the shared-neighbour baselines as a `Scorer`."""

    limits: Limits = (0.0, None)

    def __init__(self, graph: Graph, name: str) -> None:
        self.graph, self.name = graph, name

    def score(self, pairs: np.ndarray) -> np.ndarray:
        return neighbour_baselines(self.graph, pairs)[self.name]

    def hints(self) -> np.ndarray:
        return np.empty((0, 2), np.int64)


def baseline_scorers(graph: Graph, seed: int) -> dict[str, Scorer]:
    from rllib_models.links.vgae import train_vgae

    scorers: dict[str, Scorer] = {name: NeighbourScorer(graph, name) for name in BASELINES}
    return scorers | {"VGAE": train_vgae(graph, seed)}


def measure(
    scorer: Scorer, split: LinkSplit, top: int | None = None
) -> tuple[np.ndarray, dict[str, float]]:
    """The scores of the split's pairs, and their metrics in percent.

    With `top`, also the share of held-out edges in a list of that many from the whole graph.
    """
    scores = score_pairs(scorer, split.pairs)
    metrics = link_metrics(scores, split.truth)
    if top is not None:
        listed, _ = top_links(scorer, top)
        n = split.train.n
        found = among(listed, simple_edges(split.held_out, n), n)
        metrics[f"precision@{top}"] = 100 * float(found.mean())
    return scores, metrics
