"""Hold out validation and test triples, without leaks into training."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from graphopt.common.errors import InputError
from graphopt.graph_data.graph import pair_keys
from graphopt.graph_data.triples import (
    KnowledgeGraph,
    NamedTriples,
    among,
    are_loops,
    without_loops,
)

MOST_VALID = 20_000


class TestTriples(NamedTuple):
    """Test rows of (head, relation, tail), which training must never see."""

    names: np.ndarray
    triples: np.ndarray  # the graph's indices, with -1 for a name that it lacks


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
    """Hold out a `share` of the training triples for validation, unless `graph` has its own."""
    if len(graph.valid):
        return graph
    links, loops = without_loops(graph.train), graph.train[are_loops(graph.train)]
    train, valid = hold_out(links, min(round(share * len(links)), MOST_VALID), by_pair, rng)
    return replace(graph, train=np.concatenate([train, loops]), valid=valid)


def split_for_test(
    graph: KnowledgeGraph,
    test: NamedTriples | None,
    share: float,
    valid_share: float,
    rng: np.random.Generator,
) -> tuple[KnowledgeGraph, TestTriples]:
    """Prepare a knowledge graph for evaluation.

    Args:
        graph: The known triples.
        test: The user's test triples, or None to hold some out, grouped by entity pair.
        share: The fraction to hold out if `test` is None.
        valid_share: The fraction to hold out for validation.
        rng: The source of randomness.

    Returns:
        The graph to fit, and the triples to test it on.

    Raises:
        InputError: The test triples overlap the known ones, or none can be used.
    """
    if test is None:
        return _random_split(graph, share, valid_share, rng)
    names = test.names
    triples = graph.numbers(names)
    leaked = np.flatnonzero(among(triples, graph.known))
    if len(leaked):
        raise test.error(
            leaked[0],
            f"({', '.join(map(str, names[leaked[0]]))}) is also a training or validation triple. "
            f"Such test triples, {len(leaked):,} in all, would make the scores invalid. Remove "
            "them.",
        )
    if not (triples >= 0).all(axis=1).any():
        raise test.error(
            0,
            "every test triple has an entity or relation that is not in the training triples. "
            "Check that the columns are head, relation and tail.",
        )
    return with_validation(graph, valid_share, rng), TestTriples(names, triples)


def _random_split(
    graph: KnowledgeGraph, share: float, valid_share: float, rng: np.random.Generator
) -> tuple[KnowledgeGraph, TestTriples]:
    if not 0 < share < 1:
        raise InputError(f"The share to hold out must be between 0 and 1, not {share}.")
    kept, held = hold_out(graph.known, round(share * len(graph.known)), True, rng)
    if not len(held):
        raise InputError("Too few triples to hold any out. Add more, or give test triples.")
    rest = with_validation(replace(graph, train=kept, valid=kept[:0]), valid_share, rng, True)
    return rest, TestTriples(graph.frame(held).to_numpy(), held)
