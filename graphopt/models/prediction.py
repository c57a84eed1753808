"""Score pairs, or list the likeliest missing links, in the user's own ids."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from graphopt.common.errors import InputError
from graphopt.graph_data.graph import Graph, id_array
from graphopt.graph_data.io.notices import announce_skipped
from graphopt.graph_data.io.pairs import named_pairs, read_partners
from graphopt.link_models.pairs.lists import ranks, top_partners
from graphopt.link_models.pairs.reasons import reasons
from graphopt.link_models.pairs.scorer import Scorer, score_pairs
from graphopt.link_models.pairs.search import top_links

MOST_RESULTS, MOST_LISTED = 1_000_000, 20_000_000
"""For `--top`, and for all the nodes' lists together."""


@dataclass(frozen=True, eq=False)
class Question:
    """The arguments of `GraphModel.predict`."""

    pairs: Any
    top: int | None
    node: Any
    per_node: bool
    candidates: Any
    repeats: bool
    skip_unknown: bool
    why: bool

    def check(self, graph: Graph) -> None:
        if (self.pairs is None) == (self.top is None):
            raise InputError(
                "Give either the pairs to score (--pairs) or how many to list (--top)."
            )
        asked = {"node": self.node is not None, "per-node": self.per_node}
        asked |= {"candidates": self.candidates is not None, "repeats": self.repeats}
        for name in (name for name, is_asked in asked.items() if is_asked and self.top is None):
            raise InputError(f"--{name} goes with --top, which lists the likeliest partners.")
        if self.repeats and not graph.is_timed:
            raise InputError("--repeats needs a run that was fitted with --time.")


def predict(graph: Graph, scorer: Callable[[], Scorer], asked: Question) -> pd.DataFrame:
    """A scorer is slow to build, so the question is checked first."""
    asked.check(graph)
    if asked.top is None:
        given = named_pairs(asked.pairs)
        remedy = "Check its spelling, give a --graph that has it, or add --skip-unknown."
        numbers = given.known(graph) if asked.skip_unknown else given.numbers(graph, remedy)
        scores = score_pairs(scorer(), numbers)
    else:
        numbers, scores = _lists(graph, scorer, check_top(asked.top), asked)
    frame = pd.DataFrame(graph.ids[numbers], columns=["source", "target"])
    frame = frame.infer_objects().assign(score=scores)
    if asked.per_node:
        frame["rank"] = ranks(numbers[:, 0])
    return frame.assign(why=reasons(graph, numbers)) if asked.why else frame


def _lists(
    graph: Graph, scorer: Callable[[], Scorer], count: int, asked: Question
) -> tuple[np.ndarray, np.ndarray]:
    is_global = asked.node is None and not asked.per_node
    partners = None
    if asked.candidates is not None:
        partners = read_partners(asked.candidates, graph, asked.skip_unknown)
    if is_global:
        return top_links(scorer(), count, partners=partners, repeats=asked.repeats)
    nodes = np.arange(graph.first_side or graph.n)
    if asked.node is not None:
        nodes = _asked_nodes(graph, asked.node, asked.skip_unknown)
    if len(nodes) * min(count, graph.n if partners is None else len(partners)) > MOST_LISTED:
        raise InputError(
            f"Lists of {count:,} for {len(nodes):,} nodes are past the limit of {MOST_LISTED:,} "
            "rows. Lower --top, or name some nodes with --node."
        )
    return top_partners(scorer(), nodes, count, partners, asked.repeats, not asked.per_node)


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
