"""The report on a fitted graph."""

from pathlib import Path

import numpy as np
import pandas as pd

from graphopt.common.errors import InputError, notice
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
from graphopt.reports.effects import effect_sections
from graphopt.reports.logs import log_section
from graphopt.reports.page import GENERATED, REAL, Page, Section, learning_curves, panels
from graphopt.reports.private import private_page

SCORED = ["triangles", "clustering", "largest_component", "max_degree", "four_cycles"]
SCORED += ["path_length", "spectral_radius", "mean_core"]
EFFORT = 0.1  # Every fit writes a report, so its terms get a few seconds at most.
CURVES = (
    "These errors are measured during training, when the policy adds noise to its actions in "
    "order to explore."
)


def page(folder: Path, model: GraphModel | None = None, anonymous: bool = False) -> Page:
    """Build the report on `folder`."""
    model = model or GraphModel.load(folder)
    title = f"Look-alikes from {folder.resolve().name}"
    if privacy := model.process.privacy:
        return private_page(title, model, privacy)
    if not model.graph.m:
        raise InputError(
            f"{folder} is an export, and has no graph to report on. Use the run that it came from."
        )
    curves = learning_curves(model.metrics, [CURVES])
    if model.objective and model.objective.function is None:
        skipped = (
            f"This report has no samples, because they need the objective {model.objective.name}, "
            "and a report imports no code. The report that fit writes has them."
        )
        notice(skipped)
        return Page(title, Section("Result", [skipped]), [curves, *_explanation(model, anonymous)])
    real, rng = model.graph, np.random.default_rng(model.seed)
    graphs, table = model.verdict_samples
    if table is None:
        return Page(title, Section("Result", ["The model's samples have no edges."]), [curves])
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
        log_section(real, graphs[0]) if real.is_log else None,
        None if anonymous else side_by_side(real, graphs[0]),
        curves,
        *_explanation(model, anonymous),
    ]
    return Page(title, _result(model, len(graphs), ours, others), sections)


def _collection_result(model: GraphModel, table: pd.DataFrame) -> Section:
    given = "The model was given {given}. It was trained for {epochs} epochs of SAC.".format(
        **model.summary()
    )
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
        f"The graph has {model.graph.n:,} nodes and {model.graph.m:,} edges. Over eight "
        f"statistics, its look-alikes (samples) have a mean error of {mean['error']:.1f}%. The "
        f"best classical generator in the table, {rival.removesuffix(' error')}, has "
        f"{mean[rival]:.1f}%.",
        model.verdict().overlap_sentence(),
        f"Structural copying: {ours['mean']['structural_copying']:.1f}% of the samples' nodes of "
        "degree 3 or more have the same neighbourhood structure as a real node. Low overlap and "
        "copying are no formal guarantee of privacy.",
        "Tell-apart AUC: a classifier separates sample nodes from real nodes with AUC "
        f"{readable(ours['mean']['tell_apart_auc'])}, where 0.5 is chance.",
        f"The model was given {summary['given']}. It was trained for {summary['epochs']} epochs of "
        "SAC" + (" after pretraining." if model.start_from else "."),
        f"The table measures {count} of the model's samples and one graph from each classical "
        "generator. Errors are in % of the real value, but are absolute differences for "
        "correlations, shares and distances (ks, tv). Overlap and structural copying are in %.",
    ]
    if objective := model.objective:
        graphs = model.graph, *model.verdict_samples[0]
        real, *values = (objective(graph.n, graph.edges) for graph in graphs)
        sentences.append(
            f"The objective {objective.name} has a mean of {readable(np.mean(values))} in the "
            f"samples, and is {readable(real)} in the observed graph."
        )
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
    degrees.set(xlabel="degree", ylabel="share of nodes with at least this degree")
    clustering.set(xlabel="local clustering", ylabel="nodes")
    degrees.legend(frameon=False)
    return Section("Degrees and clustering", figure=figure)


def _explanation(model: GraphModel, anonymous: bool) -> list[Section | None]:
    if not isinstance(model.process, Degrees):
        return []
    found = model.explain(effort=EFFORT)
    sentences = [found.verdict()]
    sentences += [f"It {trait}: {evidence}." for trait, evidence in found.traits.items()]
    sentences += [
        f"{phase.capitalize()}: {', '.join(patterns) or 'no marked preference'}."
        for phase, patterns in found.phases.items()
    ]
    sentences += [
        f"Most similar of the built-in model's training graphs: {', '.join(found.alike)}.",
        *filter(None, [found.note]),
    ]
    sections = [
        *effect_sections(found, model.reward is not None),
        Section("How the graph forms", sentences),
    ]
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
        sentence = (
            "The bars show the mean change in a node's reward when one of its statistics is "
            "lowered or raised."
        )
        sections.append(Section("What the reward favours", [sentence], figure=figure))
    return sections
