"""The report's sections on the fitted terms: coefficients, goodness of fit, and what they miss."""

import numpy as np
import pandas as pd

from graphopt.processes.explanation import Explanation
from graphopt.reports.page import GENERATED, REAL, Section, panels


def effect_sections(found: Explanation, has_reward: bool) -> list[Section | None]:
    """Return a section for each part that the explanation has."""
    return [_coefficients(found), _goodness_of_fit(found), _missed(found) if has_reward else None]


def _coefficients(found: Explanation) -> Section:
    table = pd.DataFrame(found.effects).set_index("term")
    sentences = [f"{term}: {meaning}" for term, meaning in table.pop("meaning").items()]
    table, figure = table.astype(float), None
    if len(known := table.dropna()[::-1]):
        figure, (axes,) = panels(1, height=1 + 0.4 * len(known))
        rows, margins = np.arange(len(known)), known["high"] - known["coefficient"]
        axes.errorbar(known["coefficient"], rows, xerr=margins, fmt="o", color=REAL, capsize=3)
        axes.axvline(0, color="grey", linewidth=0.8)
        axes.set_yticks(rows, known.index, parse_math=False)
        axes.set(xlabel="coefficient, with its 95% interval", ylim=(-0.5, len(known) - 0.5))
    if len(known) < len(table):
        sentences.append(
            "`graphopt explain` runs a longer chain than this report, and takes --term."
        )
    return Section("Why ties form", sentences, table, figure)


def _goodness_of_fit(found: Explanation) -> Section | None:
    if not found.goodness_of_fit:
        return None
    table = pd.DataFrame(found.goodness_of_fit).set_index("statistic").drop(columns="fits")
    table.index = table.index.str.replace("_", " ")
    figure, axes = panels(len(table), height=1.0)
    for one, (name, row) in zip(axes, table.iterrows(), strict=True):
        one.plot([row["low"], row["high"]], [0, 0], "|-", color=GENERATED, linewidth=5)
        one.plot(row["observed"], 0, "o", color=REAL)
        one.set(title=name, yticks=[])
        one.locator_params("x", nbins=3)
    legend = "Each dot is the observed graph, and each bar is the model's 95% range."
    return Section("Goodness of fit", [found.fit_sentence(), legend], table, figure)


def _missed(found: Explanation) -> Section | None:
    title = "What the reward sees that the terms miss"
    if not found.missed:
        sentence = "The reward finds nothing that these terms miss."
        return Section(title, [sentence]) if found.goodness_of_fit else None
    table = pd.DataFrame(found.missed).set_index("statistic")
    table.index = table.index.str.replace("_", " ")
    figure, (axes,) = panels(1, height=1 + 0.35 * len(table))
    axes.barh(table.index[::-1], table["reward_lost"][::-1], color=GENERATED)
    axes.set_xlabel("reward lost")
    sentence = (
        "These are the node statistics in which the learned reward most objects to the graphs that "
        "the terms give, with their means over the nodes."
    )
    return Section(title, [sentence], table, figure)
