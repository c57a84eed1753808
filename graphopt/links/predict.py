"""Score pairs, or list the likeliest missing links, in the user's own ids."""

from collections.abc import Callable, Hashable, Iterable
from numbers import Integral
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
import psutil

from graph_data.features import content_vectors
from graph_data.graph import Features, Graph, id_array
from graph_data.notices import announce_skipped
from graph_data.split_files import named_pairs
from graphopt.links.methods import check_method
from graphopt_common.errors import InputError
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
    node: Any = None,
    method: str = "ranker",
    skip_unknown: bool = False,
) -> pd.DataFrame:
    """A table of `source`, `target` and `score`.

    Give `pairs` (a table's path, a data frame or rows of two ids) to score them in that order.
    Or give `top` for that many missing links, best first: in the whole graph, or of each `node`.
    """
    graph, method = model.graph, check_method(method)
    if (pairs is None) == (top is None):
        raise InputError("Give either the pairs to score (--pairs) or how many to list (--top).")
    if top is None:
        if node is not None:
            raise InputError("--node goes with --top: it lists one node's likeliest partners.")
        given = named_pairs(pairs)
        remedy = "Check its spelling, fit with that node, or add --skip-unknown."
        numbers = given.known(graph) if skip_unknown else given.numbers(graph, remedy)
        scores = score_pairs(scorer_for(model, method), numbers)
    elif node is None:
        count = check_top(top)
        numbers, scores = top_links(scorer_for(model, method), count)
    else:
        count, asked = check_top(top), _asked_nodes(graph, node, skip_unknown)
        lists = [top_partners(scorer_for(model, method), number, count) for number in asked]
        numbers, scores = (np.concatenate(part) for part in zip(*lists, strict=True))
    frame = pd.DataFrame(graph.ids[numbers], columns=["source", "target"])
    return frame.infer_objects().assign(score=scores)


def _asked_nodes(graph: Graph, node: Any, skip_unknown: bool) -> np.ndarray:
    """The numbers of one node or several. A tuple is one, if the graph has such a node."""
    is_one = isinstance(node, str) or not isinstance(node, Iterable)
    ids = id_array([node] if is_one or _is_node(graph, node) else node)
    if not len(ids):
        raise InputError("The list of nodes is empty. Name at least one.")
    if skip_unknown:
        is_unknown = graph.find(ids) < 0
        announce_skipped(ids[is_unknown], is_unknown, "nodes")
        ids = ids[~is_unknown]
    return pd.unique(graph.index_of(ids))


def _is_node(graph: Graph, name: Any) -> bool:
    return isinstance(name, Hashable) and bool(graph.find([name])[0] >= 0)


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
