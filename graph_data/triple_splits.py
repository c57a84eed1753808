"""Validation and test triples that can be trusted."""

from dataclasses import replace
from typing import Any

import numpy as np

from graph_data.errors import InputError
from graph_data.graph import pair_keys
from graph_data.triple_tables import triple_cells
from graph_data.triples import KnowledgeGraph, among, as_knowledge_graph, folder_table

MOST_VALID = 20_000


def hold_out(
    triples: np.ndarray, count: int, by_pair: bool, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Split into the triples kept and about `count` held out, or as many as can be spared.

    Every entity and relation keeps a triple. With `by_pair`, all the triples between two
    entities, in either direction, stay together.
    """
    keys = pair_keys(triples[:, ::2], triples.max() + 1) if by_pair else np.arange(len(triples))
    distinct, unit = np.unique(keys, return_inverse=True)
    unit = rng.permutation(len(distinct))[unit]  # units are held out in this random order
    sizes = np.bincount(unit)
    for names in (triples[:, ::2], triples[:, 1:2]):
        last_unit = np.full(names.max() + 1, -1)
        np.maximum.at(last_unit, names, np.broadcast_to(unit[:, None], names.shape))
        sizes[last_unit[last_unit >= 0]] = 0
    is_held = ((sizes > 0) & (np.cumsum(sizes) - sizes < count))[unit]
    return triples[~is_held], triples[is_held]


def with_validation(
    graph: KnowledgeGraph, share: float, rng: np.random.Generator, by_pair: bool = False
) -> KnowledgeGraph:
    """Set some training triples aside for validation, unless the graph has its own."""
    if len(graph.valid):
        return graph
    count = min(round(share * len(graph.train)), MOST_VALID)
    train, valid = hold_out(graph.train, count, by_pair, rng)
    return replace(graph, train=train, valid=valid)


def split_for_test(
    data: Any, share: float, valid_share: float, rng: np.random.Generator
) -> tuple[KnowledgeGraph, np.ndarray]:
    """A graph to fit, and test triples in its numbering, with -1 for a name that it lacks.

    They are a folder's `test.tsv`, checked for overlap, or else a `share` of the entity pairs.
    """
    graph, table = as_knowledge_graph(data), folder_table(data, "test")
    if table is None:
        kept, test = hold_out(graph.known, round(share * len(graph.known)), True, rng)
        if not len(test):
            raise InputError("Too few triples to hold any out. Add more, or give a test.tsv.")
        graph = replace(graph, train=kept, valid=kept[:0])
        return with_validation(graph, valid_share, rng, by_pair=True), test
    names = triple_cells(table)
    test = graph.numbers(names)
    leaked = np.flatnonzero(among(test, graph.known))
    if len(leaked):
        raise table.error(
            leaked[0],
            f"({', '.join(names[leaked[0]])}) is also a training or validation triple, as are "
            f"{len(leaked) - 1:,} more. Remove the overlap, or the scores would mean nothing.",
        )
    return with_validation(graph, valid_share, rng), test
