"""Evaluate knowledge graph completion by ranking each test triple among all entities."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from graphopt.common.errors import InputError
from graphopt.envs.triples.features import BUDGET
from graphopt.evaluation.result import Evaluation, Protocol
from graphopt.graph_data.io.reading import Input
from graphopt.graph_data.metrics.ranking import filtered_ranks, rank_metrics
from graphopt.graph_data.splits.triples import TestTriples, split_for_test
from graphopt.graph_data.triple_index import both_ways, index_triples
from graphopt.graph_data.triples import COLUMNS, KnowledgeGraph, NamedTriples, among
from graphopt.link_models.triples.completer import Completer
from graphopt.link_models.triples.scorer import distinct_queries
from graphopt.models.knowledge import KnowledgeModel
from graphopt.processes.settings import KnowledgeSettings

BASELINE = "relation frequency"


class TripleBenchmark:
    """Split the triples, then score a model that was fitted to the training part."""

    def __init__(
        self,
        source: Input,
        test: NamedTriples | None,
        protocol: Protocol,
        settings: KnowledgeSettings,
    ) -> None:
        if protocol.top is not None or protocol.negatives != "random":
            flag = "--negatives" if protocol.top is None else "--top"
            raise InputError(
                f"{flag} does not apply to triples, which are ranked among all entities. Leave it "
                "out."
            )
        assert isinstance(source.graph, KnowledgeGraph)
        self.protocol, self.rng = protocol, np.random.default_rng(protocol.seed)
        self.train, self.held = split_for_test(
            source.graph, test, protocol.share, settings.valid_share, self.rng
        )

    def score(self, model: KnowledgeModel) -> Evaluation:
        """Measure each method and the baseline on the test triples."""
        protocol, graph, held = self.protocol, model.graph, self.held
        scorers = [*protocol.methods, BASELINE] if protocol.baselines else protocol.methods
        ranks = rank_test(graph, model.completer, held.triples, scorers)
        details = protocol.details() | _details(graph, held)
        if protocol.rollout:
            created = model.process.next_edges(model.policy, len(held.triples), self.rng)
            found = int(among(created, held.triples).sum())
            details["rollout"] = {"created": len(created), "held_out_created": found}
        test = pd.DataFrame(held.names, columns=COLUMNS, dtype=object)
        columns = {
            f"{name} {side} rank": both[row]
            for name, both in ranks.items()
            for row, side in enumerate(("tail", "head"))
        }
        tables = {"scores": test.assign(**columns), "split/test": test}
        parts = {"split/train": graph.train, "split/valid": graph.valid}
        tables |= {name: graph.frame(triples) for name, triples in parts.items() if len(triples)}
        return Evaluation(metrics_table(ranks), details, _notes(details), model, tables, decimals=3)


def rank_test(
    graph: KnowledgeGraph, completer: Completer, test: np.ndarray, scorers: Sequence[str]
) -> dict[str, np.ndarray]:
    """Return each scorer's filtered ranks, with shape (2, test triples): tails, then heads.

    Only training triples are used as evidence. A triple with a name that they lack gets the
    expected rank of a random guess.
    """
    count = len(graph.entities)
    named = (test >= 0).all(axis=1)
    true = index_triples(np.concatenate([graph.known, test[named]]), count)
    seen = np.flatnonzero(np.tile(~_unseen(graph, test), 2))
    arcs = both_ways(test)
    anchors, roles, members = distinct_queries(np.column_stack([arcs[seen, :2], seen]))
    ranks = {name: np.full(len(arcs), (count + 1) / 2) for name in scorers}
    observed = completer.observe(graph.train)
    for query, rows in zip(observed.read(anchors, roles), members, strict=True):
        right = true.answers(query.anchor, query.role)
        for name in scorers:
            if name == BASELINE:
                scores = query.with_loop(query.feature(BUDGET))
            else:
                scores = completer.scores(name, observed, query)
            ranks[name][rows] = filtered_ranks(scores, arcs[rows, 2], right)
    return {name: both.reshape(2, -1) for name, both in ranks.items()}


def metrics_table(ranks: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Return a row per scorer, with the metrics over heads and tails, then over tails alone."""
    rows = [
        rank_metrics(both) | {f"tail_{key}": value for key, value in rank_metrics(both[0]).items()}
        for both in ranks.values()
    ]
    return pd.DataFrame(rows, pd.Index(list(ranks), name="method"))


def _unseen(graph: KnowledgeGraph, test: np.ndarray) -> np.ndarray:
    """Return a mask of the test triples with an entity or relation that training lacks."""
    entities = np.isin(test[:, ::2], graph.train[:, ::2]).all(axis=1)
    return ~(entities & np.isin(test[:, 1], graph.train[:, 1]))


def _details(graph: KnowledgeGraph, held: TestTriples) -> dict[str, Any]:
    test, ends = held.triples, graph.train[:, ::2]
    return {
        "entities": len(graph.entities),
        "relations": len(graph.relations),
        "training_triples": len(graph.train),
        "validation_triples": len(graph.valid),
        "test_triples": len(test),
        "unseen_test_triples": int(_unseen(graph, test).sum()),
        "test_self_loops": int((held.names[:, 0] == held.names[:, 2]).sum()),
        "test_pairs_in_training": int(among(np.sort(test[:, ::2]), np.sort(ends)).sum()),
        "dropped": graph.dropped,
    }


def _notes(details: dict[str, Any]) -> list[str]:
    notes = [
        "Metrics use the filtered ranks of {test_triples:,} test triples among {entities:,} "
        "entities ({split} split, seed {seed}). Ties get their mean rank. Columns that start "
        "with tail_ rank tails only, and the others rank heads and tails.",
        "The model was fitted to {training_triples:,} training and {validation_triples:,} "
        "validation triples with preset {preset}.",
        "Test triples with a name not seen in training, ranked at chance: {unseen_test_triples:,}.",
    ]
    if details["test_pairs_in_training"]:
        notes.append(
            "Test triples whose two entities are already linked in training: "
            "{test_pairs_in_training:,}."
        )
    notes = [note.format(**details) for note in notes]
    if "rollout" in details:
        notes.append(
            "The policy's rollout created {created:,} triples, {held_out_created:,} of them "
            "held out.".format(**details["rollout"])
        )
    return notes
