"""`audit`: run a re-identification attack on a model's samples and on a configuration model."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from graphopt.common.errors import InputError
from graphopt.envs.annotation.annotator import Annotator
from graphopt.envs.annotation.times import make_sample
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.io.flags import PLAIN
from graphopt.graph_data.io.reading import read_with_notices
from graphopt.graph_data.metrics.attack import BUSIEST, attack
from graphopt.graph_data.metrics.generators import rewire
from graphopt.models.base import Model
from graphopt.models.sampling import with_fresh_ids
from graphopt.processes.settings import FitSettings

MOST_SAMPLES, MOST_EDGES = 1000, 100_000_000
"""The edge limit applies to all the samples together."""
NO_GUARANTEE = (
    "This is one attack, and no formal guarantee of privacy. An attacker who knows more, such as "
    "a few real edges, may learn more."
)


def audit(
    model: Model[Graph, FitSettings],
    real: Graph,
    annotator: Callable[[bool], Annotator],
    count: int,
    anonymous: bool,
    seed: int,
) -> pd.DataFrame:
    """Return the table that `GraphModel.audit` describes. `real` has the model's nodes."""
    has_real_nodes = model.process.needs_graph or bool(model.process.privacy)
    if not real.m or real.member is not None:
        raise InputError("audit needs the run of one graph, not an export or a collection.")
    if not 1 <= count <= (most := min(MOST_SAMPLES, max(MOST_EDGES // len(real.written), 1))):
        raise InputError(f"For this graph, audit takes 1 to {most:,} samples, not {count}.")
    has_ids, rng = has_real_nodes and not anonymous, np.random.default_rng(seed)

    def with_origin(graph: Graph) -> Graph:
        return replace(graph, origin=np.arange(real.n))

    def sample(graph: Graph, number: int) -> Graph:
        graph = with_origin(graph) if has_real_nodes else graph
        return model.without_ids(graph, seed, number) if anonymous else graph

    def control() -> Graph:
        edges = rng.permutation(rewire(real, real.side, True, rng).edges)
        graph = with_origin(annotator(False)(make_sample(real, edges, real.is_timed), rng))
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


def audit_private(
    model: Model[Graph, FitSettings], data: Any, count: int, anonymous: bool, seed: int
) -> pd.DataFrame:
    """Attack a private model's samples of the real `data`, and bound its epsilon from below."""
    from graphopt.envs.private.canary import FITS, HIGHEST_BOUND, epsilon_bound

    if not (privacy := model.process.privacy):
        raise InputError("--canary tests a run that was fitted with --epsilon. Leave it out.")
    if data is None:
        raise InputError("A private run holds no real graph. Give it to audit with --canary DATA.")
    if not model.graph.n:
        raise InputError("An export has no ids to match with the real graph. Audit its run.")
    source = read_with_notices(data, flags=PLAIN)
    if (nodes := model.graph.find(source.single.ids)).min() < 0:
        raise InputError(
            f"{source.name} has the node {source.single.ids[nodes.argmin()]!r}, and the run does "
            "not. Give the data that the run was fitted to."
        )
    real = model.graph.with_edges(nodes[source.single.edges])
    table = audit(model, real, lambda _: Annotator.fit(real, False, False), count, anonymous, seed)
    bound, claimed = epsilon_bound(real, privacy["epsilon"]), privacy["epsilon"]
    finding = (
        "This is within" if bound <= claimed else "The guarantee is broken, since this exceeds"
    )
    table.attrs["note"] = table.attrs["note"].removesuffix(NO_GUARANTEE) + (
        f"In {FITS:,} fits of a part of the graph, with and without a planted edge, epsilon is at "
        f"least {bound:.2f}, at 95% confidence. {finding} the run's {claimed:g}. That "
        f"many fits cannot show more than {HIGHEST_BOUND:.1f}. This output is "
        "not private, because it reads the real graph. Do not hand it over."
    )
    table.attrs |= {"epsilon": claimed, "epsilon_lower_bound": bound}
    return table


def _sentences(table: pd.DataFrame, count: int, has_ids: bool, has_real_nodes: bool) -> list[str]:
    ours, control = table.loc["ties_recovered", ["samples", "configuration_model"]]
    sentences = [
        "Figures are in %. The attacker knows each node's degrees, attributes, weights and times, "
        f"and guesses as many edges (ties) as the real graph has. From {count} samples, they "
        f"recover {ours:.1f}% of the real edges. From {count} random graphs with the real degrees "
        f"and attributes (the configuration model), they recover {control:.1f}%. The busiest "
        f"nodes are the {BUSIEST} of highest degree."
    ]
    if has_ids:
        sentences.append("The samples have the real ids, because of --keep-ids.")
    if not has_real_nodes:
        sentences.append(
            "No node in these samples corresponds to a real node, so none can be re-identified."
        )
    return [*sentences, NO_GUARANTEE]
