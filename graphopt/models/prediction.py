"""Score pairs, or list the likeliest missing links, with the user's own ids."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from graphopt.common.errors import InputError
from graphopt.graph_data.graph import Graph, id_array
from graphopt.graph_data.io.histories import read_histories
from graphopt.graph_data.io.notices import announce_skipped
from graphopt.graph_data.io.pairs import named_pairs, read_partners
from graphopt.link_models.pairs.lists import ranks, top_partners
from graphopt.link_models.pairs.reasons import reasons
from graphopt.link_models.pairs.scorer import Scorer, score_pairs
from graphopt.link_models.pairs.search import top_links

MOST_RESULTS, MOST_LISTED = 1_000_000, 20_000_000
"""The limits on `--top`, and on the rows of all nodes' lists together."""


@dataclass(frozen=True, eq=False)
class PredictRequest:
    """The arguments of `GraphModel.predict`."""

    pairs: Any
    top: int | None
    node: Any
    per_node: bool
    candidates: Any
    repeats: bool
    skip_unknown: bool
    why: bool
    history: Any = None

    def check(self, graph: Graph) -> None:
        """Raise `InputError` if the arguments contradict each other or the graph."""
        if (self.pairs is None) == (self.top is None):
            raise InputError(
                "Give either the pairs to score (--pairs) or how many to list (--top)."
            )
        options = {"node": self.node is not None, "per-node": self.per_node}
        options |= {"candidates": self.candidates is not None, "repeats": self.repeats}
        options |= {"history": self.history is not None}
        for name in (name for name, is_asked in options.items() if is_asked and self.top is None):
            raise InputError(f"--{name} needs --top. Add --top K, or leave out --{name}.")
        if self.history is not None and (self.node is not None or self.why):
            raise InputError("--history names its own nodes, so it takes neither --node nor --why.")
        if self.repeats and not graph.is_timed:
            raise InputError("--repeats needs a run that was fitted with --time.")

    def partners(self, graph: Graph) -> np.ndarray | None:
        """Return the only nodes that may be listed, or None if all may."""
        if self.candidates is None:
            return None
        return read_partners(self.candidates, graph, self.skip_unknown)


def predict(graph: Graph, scorer: Callable[[], Scorer], request: PredictRequest) -> pd.DataFrame:
    """Answer the request. It is validated first, because a scorer is slow to build."""
    request.check(graph)
    if request.top is not None and request.history is not None:
        return _newcomer_lists(graph, scorer, check_top(request.top), request)
    if request.top is None:
        given = named_pairs(request.pairs)
        remedy = "Check its spelling, give a --graph that has it, or add --skip-unknown."
        numbers = given.known(graph) if request.skip_unknown else given.numbers(graph, remedy)
        scores = score_pairs(scorer(), numbers)
    else:
        numbers, scores = _lists(graph, scorer, check_top(request.top), request)
    frame = _frame(graph.ids[numbers[:, 0]], graph.ids[numbers[:, 1]], scores)
    if request.per_node:
        frame["rank"] = ranks(numbers[:, 0])
    return frame.assign(why=reasons(graph, numbers)) if request.why else frame


def _lists(
    graph: Graph, scorer: Callable[[], Scorer], count: int, request: PredictRequest
) -> tuple[np.ndarray, np.ndarray]:
    is_global = request.node is None and not request.per_node
    partners = request.partners(graph)
    if is_global:
        return top_links(scorer(), count, partners=partners, repeats=request.repeats)
    nodes = np.arange(graph.first_side or graph.n)
    if request.node is not None:
        nodes = _asked_nodes(graph, request.node, request.skip_unknown)
    _check_size(len(nodes), count, graph.n if partners is None else len(partners))
    return top_partners(scorer(), nodes, count, partners, request.repeats)


def _newcomer_lists(
    graph: Graph, scorer: Callable[[], Scorer], count: int, request: PredictRequest
) -> pd.DataFrame:
    """List partners for each node of the history. No list depends on another node's history."""
    from graphopt.link_models.pairs.ranker import NewcomerRanker, Ranker

    histories, partners = list(read_histories(request.history, graph)), request.partners(graph)
    partners = np.arange(graph.first_side, graph.n) if partners is None else partners
    _check_size(len(histories), count, len(partners))
    ranker, names, lists = scorer(), [], [(graph.edges[:0], np.empty(0))]
    assert isinstance(ranker, Ranker)
    for name, rows in histories:
        others = partners[partners != graph.find([name])[0]]
        newcomer = NewcomerRanker(ranker, rows)
        lists.append(top_partners(newcomer, np.array([graph.n]), count, others, request.repeats))
        names += [name] * len(lists[-1][1])
    pairs, scores = map(np.concatenate, zip(*lists, strict=True))
    places = np.concatenate([np.arange(1, len(own) + 1) for _, own in lists])
    return _frame(id_array(names), graph.ids[pairs[:, 1]], scores, rank=places)


def _frame(
    sources: np.ndarray, targets: np.ndarray, scores: np.ndarray, **more: np.ndarray
) -> pd.DataFrame:
    return pd.DataFrame(
        {"source": sources, "target": targets, "score": scores} | more
    ).infer_objects()


def _check_size(nodes: int, count: int, partners: int) -> None:
    if nodes * min(count, partners) > MOST_LISTED:
        raise InputError(
            f"Lists of {count:,} for {nodes:,} nodes exceed the limit of {MOST_LISTED:,} "
            "rows. Lower --top, or ask for fewer nodes, as with --node."
        )


def _asked_nodes(graph: Graph, node: Any, skip_unknown: bool) -> np.ndarray:
    """Return the indices of one node or several. A tuple that is a node's id counts as one."""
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
    """Return `top` as an int, or raise `InputError` if it is out of range."""
    if not isinstance(top, Integral) or not 1 <= top <= MOST_RESULTS:
        raise InputError(f"--top must be a whole number from 1 to {MOST_RESULTS:,}, not {top!r}.")
    return int(top)
