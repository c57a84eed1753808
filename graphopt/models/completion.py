"""Answer queries such as (alice, works_at, ?), with the user's own names."""

from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from graphopt.common.errors import InputError
from graphopt.graph_data.io.notices import announce_skipped
from graphopt.graph_data.io.triple_tables import COLUMNS, triple_cells, triple_table
from graphopt.graph_data.triple_index import index_triples
from graphopt.graph_data.triples import KnowledgeGraph, without_loops
from graphopt.link_models.triples.completer import Answerer
from graphopt.link_models.triples.reasons import Reasons
from graphopt.link_models.triples.scorer import shortlist
from graphopt.models.link_methods import check_method

UNKNOWN = "?"


def complete(
    graph: KnowledgeGraph,
    answerer: Answerer,
    queries: Any,
    top: int,
    method: str,
    skip_unknown: bool,
    why: bool,
) -> pd.DataFrame:
    """Return the `top` answers to each query, best first, leaving out known triples."""
    method = check_method(method)
    if top < 1:
        raise InputError(f"top is {top}. Ask for at least one answer.")
    anchors, roles = read_queries(queries, graph, skip_unknown)
    order = np.argsort(roles, kind="stable")
    scored = answerer.answers(method, graph.known, anchors[order], roles[order])
    found = {}
    for position, scores in zip(order, scored, strict=True):
        best = np.sort(shortlist(scores, top))
        best = best[np.argsort(-scores[best], kind="stable")]
        found[position] = best, scores[best].astype(np.float64)

    answers, scores_found = zip(*(found[position] for position in range(len(order))), strict=True)
    counts, more = list(map(len, answers)), {}
    if why:
        reasons = Reasons(graph, index_triples(without_loops(graph.known), graph.n), answerer.rules)
        more["why"] = [*chain.from_iterable(map(reasons, anchors, roles, answers))]
    anchors, roles = np.repeat(anchors, counts), np.repeat(roles, counts)
    triples = np.stack([anchors, roles // 2, np.concatenate(answers)], axis=1)
    triples[roles % 2 == 1] = triples[roles % 2 == 1, ::-1]
    score = np.concatenate(scores_found)
    return graph.frame(triples).assign(
        score=score if method == "embed" else np.exp(score),
        rank=np.concatenate([np.arange(1, count + 1) for count in counts]),
        **more,
    )


def read_queries(
    queries: Any, graph: KnowledgeGraph, skip_unknown: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return each query's known entity and its role: 2 * relation, plus 1 if it asks for a head."""
    table = triple_table([queries] if isinstance(queries, tuple) else queries)
    names = triple_cells(table)
    asked = names == UNKNOWN
    malformed = np.flatnonzero((asked[:, 0] == asked[:, 2]) | asked[:, 1])
    if len(malformed):
        raise table.error(
            malformed[0],
            f"({', '.join(map(str, names[malformed[0]]))}) is not a query. Put ? for either the "
            "head or the tail. A header must read head, relation, tail.",
        )
    numbers = graph.numbers(names)
    unknown = (numbers < 0) & ~asked
    if skip_unknown:
        is_known = ~unknown.any(axis=1)
        announce_skipped(names[unknown], ~is_known, "queries")
        numbers, asked, unknown = numbers[is_known], asked[is_known], unknown[is_known]
    for row, column in np.argwhere(unknown)[:1]:
        kind = "relation" if COLUMNS[column] == "relation" else "entity"
        remedy = "fit again on data" if kind == "relation" else "give a --graph"
        raise table.error(
            row,
            f"the model has not seen the {kind} {names[row, column]!r}. "
            f"Check its spelling, {remedy} that has it, or add --skip-unknown.",
        )
    asks_head = asked[:, 0]
    return np.where(asks_head, numbers[:, 2], numbers[:, 0]), 2 * numbers[:, 1] + asks_head
