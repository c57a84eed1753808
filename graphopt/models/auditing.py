"""`audit`: one attack, on a model's samples and on a configuration model."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from graphopt.common.errors import InputError
from graphopt.envs.annotation.annotator import Annotator
from graphopt.envs.annotation.times import formed
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.attack import BUSIEST, attack
from graphopt.graph_data.metrics.generators import rewired
from graphopt.models.base import Model
from graphopt.models.sampling import with_fresh_ids
from graphopt.processes.settings import FitSettings

MOST_SAMPLES, MOST_EDGES = 1000, 100_000_000
"""The second is for all the samples together."""
NO_GUARANTEE = (
    "This is one attack, and no formal guarantee of privacy. Someone who knows more, such as a few "
    "real ties, may learn more."
)


def audit(
    model: Model[Graph, FitSettings],
    annotator: Callable[[bool], Annotator],
    count: int,
    anonymous: bool,
    seed: int,
) -> pd.DataFrame:
    real, has_real_nodes = model.graph, model.process.needs_graph
    if not real.m or real.member is not None:
        raise InputError("audit needs the run of one graph, not an export or a collection.")
    if not 1 <= count <= (most := min(MOST_SAMPLES, MOST_EDGES // real.m)):
        raise InputError(f"Audit 1 to {most:,} samples of this graph, not {count}.")
    has_ids, rng = has_real_nodes and not anonymous, np.random.default_rng(seed)

    def traced(graph: Graph) -> Graph:
        return replace(graph, origin=np.arange(real.n))

    def sample(graph: Graph, number: int) -> Graph:
        graph = traced(graph) if has_real_nodes else graph
        return model.without_ids(graph, seed, number) if anonymous else graph

    def control() -> Graph:
        edges = rng.permutation(rewired(real, real.side, True, rng).edges)
        graph = traced(annotator(False)(formed(real, edges, real.is_timed), rng))
        return graph if has_ids else with_fresh_ids(graph, rng)

    samples = map(sample, model.samples(count, seed, anonymous=anonymous), range(count))
    ours, chance = (
        attack(real, samples, has_ids),
        attack(real, (control() for _ in range(count)), has_ids),
    )
    table = pd.DataFrame(
        {"samples": ours.max(), "degrees_alone": ours.iloc[0], "configuration_model": chance.max()}
    )
    if has_ids:
        table = table.drop(columns="degrees_alone")
    table.attrs["note"] = " ".join(_sentences(table, count, has_ids, has_real_nodes))
    return table


def _sentences(table: pd.DataFrame, count: int, has_ids: bool, has_real_nodes: bool) -> list[str]:
    ours, control = table.loc["ties_recovered", ["samples", "configuration_model"]]
    sentences = [
        f"In %. From {count} samples, someone who knows each node's degrees, attributes, weights "
        f"and times names as many pairs as there are real ties, and recovers {ours:.1f}% of them. "
        f"From as many random graphs with the real degrees and attributes, they recover "
        f"{control:.1f}%. The busiest nodes are the {BUSIEST} of highest degree."
    ]
    if has_ids:
        sentences.append("The samples have the real ids, because of --keep-ids.")
    if not has_real_nodes:
        sentences.append(
            "No node of these samples stands for a real one, so none is re-identified."
        )
    return [*sentences, NO_GUARANTEE]
