"""Score pairs, or list the likeliest missing links, in the user's own ids."""

from collections.abc import Callable, Hashable, Iterable
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from graphopt.common.errors import InputError
from graphopt.graph_data.graph import Graph, id_array
from graphopt.graph_data.io.notices import announce_skipped
from graphopt.graph_data.io.pairs import named_pairs
from graphopt.link_models.pairs.scorer import Scorer, score_pairs
from graphopt.link_models.pairs.search import top_links, top_partners

MOST_RESULTS = 1_000_000


def predict(
    graph: Graph,
    scorer: Callable[[], Scorer],
    pairs: Any,
    top: int | None,
    node: Any,
    skip_unknown: bool,
) -> pd.DataFrame:
    """See `GraphModel.predict`. A scorer is slow to build, so the request is checked first."""
    if (pairs is None) == (top is None):
        raise InputError("Give either the pairs to score (--pairs) or how many to list (--top).")
    if top is None:
        if node is not None:
            raise InputError("--node goes with --top: it lists one node's likeliest partners.")
        given = named_pairs(pairs)
        remedy = "Check its spelling, fit with that node, or add --skip-unknown."
        numbers = given.known(graph) if skip_unknown else given.numbers(graph, remedy)
        scores = score_pairs(scorer(), numbers)
    elif node is None:
        count = check_top(top)
        numbers, scores = top_links(scorer(), count)
    else:
        count, asked = check_top(top), _asked_nodes(graph, node, skip_unknown)
        lists = [top_partners(scorer(), number, count) for number in asked]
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
