"""Knowledge graphs side by side with the real one, and with its tails shuffled."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from graph_data.graph import Graph
from graph_data.reading import read_input
from graph_data.statistics import structural_copying
from graph_data.triple_patterns import PATTERNS, pattern_rates, rate_errors, shuffle_tails
from graph_data.triples import KnowledgeGraph, among, are_loops, without_loops
from graphopt.comparison import graph_name
from graphopt_common.errors import InputError

SHUFFLES = 3
NOTE = (
    "All but triples are in %. A pattern's rate is a mean over relations, and its error the mean "
    "difference for a relation, in points. The control shuffles the tails within each relation."
)


def compare_knowledge(real: KnowledgeGraph, graphs: Sequence[Any]) -> pd.DataFrame:
    """See `graphopt.compare`. The columns `control` and `control_error` are for shuffled tails."""
    names = [graph_name(source, number) for number, source in enumerate(graphs)]
    rng = np.random.default_rng(0)
    truth = _Truth(real)
    each, errors = truth.measure([_read(*pair, real) for pair in zip(graphs, names, strict=True)])
    links, loops = without_loops(real.known), real.known[are_loops(real.known)]
    control, control_errors = truth.measure(
        [np.concatenate([shuffle_tails(links, rng), loops]) for _ in range(SHUFFLES)]
    )
    summary = {
        "real": truth.measure([real.known])[0].iloc[0].drop(["overlap", "structural_copying"]),
        "mean": each.mean(),
        "error": errors.mean(),
        "control": control.mean(),
        "control_error": control_errors.mean(),
    }
    table = pd.concat([pd.DataFrame(summary, each.columns), each.set_axis(names).T], axis=1)
    table.attrs["note"] = NOTE
    return table


def overlap(real: KnowledgeGraph, triples: np.ndarray) -> float:
    """The % of the known triples that are among these."""
    return float(100 * among(real.known, triples).mean())


def _read(source: Any, name: str, real: KnowledgeGraph) -> np.ndarray:
    """Another graph's triples in the real one's numbering, which goes on for names it lacks."""
    other = read_input(source, expect_triples=True).graph
    if not isinstance(other, KnowledgeGraph):
        raise InputError(f"{name} holds no triples, so it cannot be compared with triples.")
    triples = real.numbers(other.frame(other.known).to_numpy())
    firsts_free = np.array([len(real.entities), len(real.relations), len(real.entities)])
    return np.where(triples < 0, firsts_free + other.known, triples)


class _Truth:
    """The real graph, ready to be measured against."""

    def __init__(self, real: KnowledgeGraph) -> None:
        self.real, self.relations = real, len(real.relations)
        self.rates = pattern_rates(without_loops(real.known), len(real.entities), self.relations)
        self.untyped = Graph.numbered(len(real.entities), real.known[:, ::2])

    def measure(self, graphs: list[np.ndarray]) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Statistics and errors, with a row for each graph."""
        values, errors = zip(*map(self._one, graphs), strict=True)
        return pd.DataFrame(values), pd.DataFrame(errors)

    def _one(self, triples: np.ndarray) -> tuple[dict[str, float], dict[str, float]]:
        known = self.real.known
        entities, relations = (int(triples[:, c].max(initial=0)) + 1 for c in ([0, 2], 1))
        relations = max(relations, self.relations)
        rates = pattern_rates(without_loops(triples), entities, relations)[: self.relations]
        counts = [np.bincount(part[:, 1], minlength=relations) for part in (triples, known)]
        shares_kept = 100 * np.minimum(*(count / max(count.sum(), 1) for count in counts)).sum()
        usual_ends = among(triples[:, :2], known[:, :2]) & among(triples[:, 1:], known[:, 1:])
        untyped = Graph.numbered(entities, triples[:, ::2])
        values = {
            "triples": len(triples),
            "relation_frequencies_kept": shares_kept,
            "entity_kinds_kept": 100 * usual_ends.sum() / max(len(triples), 1),
            **dict(zip(PATTERNS, 100 * rates.mean(axis=0), strict=True)),
            "overlap": overlap(self.real, triples),
            "structural_copying": structural_copying(self.untyped, untyped),
        }
        errors = {"triples": 100 * abs(len(triples) / len(known) - 1)}
        errors |= {name: 100 - value for name, value in values.items() if name.endswith("_kept")}
        return values, errors | rate_errors(rates, self.rates)
