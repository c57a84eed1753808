"""The report on a fitted plain graph."""

from pathlib import Path

import numpy as np
import pandas as pd

from graphopt.common.errors import InputError
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.comparison import COPYING, compare_samples
from graphopt.graph_data.metrics.counting import triangles_per_node
from graphopt.graph_data.metrics.generators import BASELINES
from graphopt.graph_data.metrics.statistics import local_clustering
from graphopt.graph_data.metrics.tell_apart import tell_apart
from graphopt.models.graph import GraphModel
from graphopt.printing import readable
from graphopt.processes.degrees import Degrees
from graphopt.processes.typicality import neighbourhood_rewards
from graphopt.reports.drawings import neighbourhoods, side_by_side
from graphopt.reports.page import GENERATED, REAL, Page, Section, learning_curves, panels

SCORED = ["triangles", "clustering", "largest_component", "max_degree", "four_cycles"]
SCORED += ["path_length", "spectral_radius", "mean_core"]
CURVES = "The errors are those of the exploring policy, whose actions are noisy on purpose."


def page(folder: Path, model: GraphModel | None = None, anonymous: bool = False) -> Page:
    model = model or GraphModel.load(folder)
    if not model.graph.m:
        raise InputError(f"{folder} is an export, and has no graph to report on. Name its run.")
    real, rng, (graphs, table) = model.graph, np.random.default_rng(model.seed), model.trial
    title, curves = (
        f"Look-alikes from {folder.resolve().name}",
        learning_curves(model.metrics, [CURVES]),
    )
    if table is None:
        return Page(title, Section("Result", ["The policy formed no edge."]), [curves])
    verdict = Section("Verdict", model.verdict().sentences())
    if real.member is not None:
        largest = (max(some[:8], key=lambda g: g.m) for some in (real.members(), graphs))
        sections = [verdict, None if anonymous else side_by_side(*largest), curves]
        return Page(title, _collection_result(model, table), sections)
    ours = table.copy()
    ours.loc["tell_apart_auc", "mean"] = np.mean(tell_apart(real, graphs))
    others = {
        name: compare_samples(real.with_edges(real.edges), [make(real, rng)])
        for name, make in BASELINES.items()
    }
    sections = [
        verdict,
        _distributions(real, graphs[0]),
        None if anonymous else side_by_side(real, graphs[0]),
        curves,
        *_explanation(model, anonymous),
    ]
    return Page(title, _result(model, len(graphs), ours, others), sections)


def _collection_result(model: GraphModel, table: pd.DataFrame) -> Section:
    given = "The model was given: {given}. It had {epochs} epochs of SAC.".format(**model.summary())
    return Section("Result", [given, table.attrs["note"]], table)


def _result(
    model: GraphModel, count: int, ours: pd.DataFrame, others: dict[str, pd.DataFrame]
) -> Section:
    def errors(table: pd.DataFrame) -> pd.Series:
        return table["error"].fillna(table["mean"][list(COPYING)])

    table = pd.DataFrame({"real": ours["real"], "generated": ours["mean"], "error": errors(ours)})
    for name, baseline in others.items():
        table[f"{name} error"] = errors(baseline)
    mean = table.loc[SCORED].filter(like="error").mean()
    rival, summary = mean.drop("error").idxmin(), model.summary()
    sentences = [
        f"The graph has {model.graph.n:,} nodes and {model.graph.m:,} edges. Its look-alikes "
        f"differ by {mean['error']:.1f}% on average over eight statistics; the best classical "
        f"generator here, {rival.removesuffix(' error')}, differs by {mean[rival]:.1f}%.",
        model.verdict().overlap_sentence(),
        f"{ours['mean']['structural_copying']:.1f}% of the samples' nodes of degree 3 or more look "
        "like a real node. Low figures are no formal guarantee of privacy.",
        f"A classifier tells their nodes from the real ones with AUC "
        f"{readable(ours['mean']['tell_apart_auc'])}, where 0.5 is chance.",
        f"The model was given: {summary['given']}. It had {summary['epochs']} epochs of SAC"
        + (" after pretraining." if model.start_from else "."),
        f"Graphs measured: {count} of ours, and one of each baseline. Errors are in % of the real "
        "value; plain for correlations and the like. Overlap and copying are shares, in %.",
    ]
    if dropped := ", ".join(f"{what} ({n:,})" for what, n in summary["dropped"].items()):
        sentences.append(f"Dropped from the input: {dropped}.")
    return Section("Result", sentences, table.rename(lambda name: name.replace("_", " ")))


def _distributions(real: Graph, generated: Graph) -> Section:
    figure, (degrees, clustering) = panels(2)
    for graph, label, colour, style in (
        (real, "real", REAL, "-"),
        (generated, "generated", GENERATED, "--"),
    ):
        values, counts = np.unique(graph.degrees[graph.degrees > 0], return_counts=True)
        at_least = counts[::-1].cumsum()[::-1] / graph.n
        degrees.loglog(values, at_least, style, color=colour, label=label)
        adjacency = graph.adjacency()
        local = local_clustering(
            graph.degrees, triangles_per_node(adjacency.indptr, adjacency.indices)
        )
        clustering.hist(
            local, bins=20, range=(0, 1), histtype="step", color=colour, linestyle=style, log=True
        )
    degrees.set(xlabel="degree", ylabel="share of nodes with at least that")
    clustering.set(xlabel="local clustering", ylabel="nodes")
    degrees.legend(frameon=False)
    return Section("Degrees and clustering", figure=figure)


def _explanation(model: GraphModel, anonymous: bool) -> list[Section | None]:
    if not isinstance(model.process, Degrees):
        return []
    found = model.explain()
    sentences = [found.verdict()]
    sentences += [f"It {trait}: {evidence}." for trait, evidence in found.traits.items()]
    sentences += [
        f"{phase.capitalize()}: {', '.join(habits) or 'no marked preference'}."
        for phase, habits in found.phases.items()
    ]
    sentences += [
        f"The most alike in the built-in model's corpus: {', '.join(found.alike)}.",
        "A mechanism's strength is 0 by chance, and its 95% interval runs from low to high.",
        *filter(None, [found.note]),
    ]
    strengths = pd.DataFrame(found.strengths).set_index("mechanism")
    sections: list[Section | None] = [Section("How the graph forms", sentences, strengths)]
    if model.reward and model.has_own_reward:
        rewards = neighbourhood_rewards(model.process.env, model.graph, model.reward)
        sections.append(None if anonymous else neighbourhoods(model.graph, rewards))
        changes = pd.DataFrame(found.reward[::-1]).set_index("statistic")
        figure, (axes,) = panels(1, height=3.4)
        rows = np.arange(len(changes))
        axes.barh(rows + 0.2, changes["if_lower"], 0.4, color=REAL, label="if lower")
        axes.barh(rows - 0.2, changes["if_higher"], 0.4, color=GENERATED, label="if higher")
        axes.set_yticks(rows, changes.index.str.replace("_", " "))
        axes.set_xlabel("change in reward")
        axes.legend(frameon=False)
        sentence = "How a node's reward changes, on average, when one of its inputs is shifted."
        sections.append(Section("What the reward values", [sentence], figure=figure))
    return sections
