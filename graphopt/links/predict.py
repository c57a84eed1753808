"""Score pairs, or list the likeliest missing links, in the user's own ids."""

from collections.abc import Callable, Hashable
from numbers import Integral
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
import psutil

from graph_data.errors import InputError
from graph_data.features import content_vectors
from graph_data.graph import Features, Graph
from graph_data.split_files import named_pairs
from graphopt.links.methods import check_method
from irl_service.weights import Arrays
from rllib_models.links.scorer import Scorer, score_pairs
from rllib_models.links.search import top_links, top_partners

if TYPE_CHECKING:
    from graphopt.model import GraphModel

CONTENT_SIZE = 128
MOST_RESULTS = 1_000_000
BYTES_PER_NODE = 10_000

_scorers: "WeakKeyDictionary[GraphModel, dict[str, Scorer]]" = WeakKeyDictionary()


def predict(
    model: "GraphModel",
    pairs: Any = None,
    *,
    top: int | None = None,
    node: Hashable | None = None,
    method: str = "ranker",
) -> pd.DataFrame:
    """A table of `source`, `target` and `score`.

    Give `pairs` (a table's path, a data frame or rows of two ids) to score them in that order.
    Or give `top` for that many missing links, best first: in the whole graph, or of one `node`.
    """
    graph, method = model.graph, check_method(method)
    if (pairs is None) == (top is None):
        raise InputError("Give either the pairs to score (--pairs) or how many to list (--top).")
    if top is None:
        if node is not None:
            raise InputError("--node goes with --top: it lists one node's likeliest partners.")
        numbers = named_pairs(pairs).numbers(graph, "Check its spelling, or fit with that node.")
        scores = score_pairs(scorer_for(model, method), numbers)
    elif node is None:
        count = check_top(top)
        numbers, scores = top_links(scorer_for(model, method), count)
    else:
        count, (number,) = check_top(top), graph.index_of([node])
        numbers, scores = top_partners(scorer_for(model, method), number, count)
    frame = pd.DataFrame(graph.ids[numbers], columns=["source", "target"])
    return frame.infer_objects().assign(score=scores)


def check_top(top: int) -> int:
    if not isinstance(top, Integral) or not 1 <= top <= MOST_RESULTS:
        raise InputError(f"--top must be a whole number from 1 to {MOST_RESULTS:,}, not {top!r}.")
    return int(top)


def scorer_for(model: "GraphModel", method: str) -> Scorer:
    """The method's scorer. What it has to train is trained once, and kept in the run."""
    ready = _scorers.setdefault(model, {})
    if method not in ready:
        ready[method] = _build(model, method)
    return ready[method]


def _build(model: "GraphModel", method: str) -> Scorer:
    needed, memory = BYTES_PER_NODE * model.graph.n, psutil.virtual_memory().total
    if method != "policy" and needed > memory:
        raise InputError(
            f"The method {method} takes about {needed / 1e9:.0f} GB for {model.graph.n:,} nodes, "
            f"and this machine has {memory / 1e9:.0f}. Use the method policy."
        )
    # Imported by method, since PyG and the formation's kernel each take seconds to load.
    if method == "policy":
        from rllib_models.links.policy import PolicyScorer

        return PolicyScorer(model.graph, model.formation, model.tastes(), model.seed)
    if method == "embed":
        from rllib_models.links.embedding import Embedding, train_embedding

        return Embedding(model.graph, _trained(model, "link_embedding", train_embedding))
    from rllib_models.links.ranker import Ranker, train_ranker

    return Ranker(model.graph, _trained(model, "link_ranker", train_ranker))


def _trained(
    model: "GraphModel", name: str, train: Callable[[Graph, np.ndarray, int], Arrays]
) -> Arrays:
    if name not in model.extras:
        graph = model.graph
        features = graph.features if model.settings.use_features else None
        model.keep(name, train(graph, link_content(features, graph.n, model.seed), model.seed))
    return model.extras[name]


def link_content(features: Features | None, n: int, seed: int) -> np.ndarray:
    """Node features as the ranker and the link encoder take them."""
    if features is None:
        return np.zeros((n, 0), np.float32)
    return np.ascontiguousarray(content_vectors(features, CONTENT_SIZE, seed))
