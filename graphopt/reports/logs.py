"""The part of a report that sets a sample's distributions beside the real ones, as for a log."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.events import LogStatistics
from graphopt.reports.page import GENERATED, REAL, Section, panels

MOST_PANELS, MOST_BARS = 18, 40
SHARES = np.linspace(0, 1, 201)[1:-1]

Distribution: TypeAlias = np.ndarray | pd.Series


def log_section(real: Graph, sample: Graph) -> Section:
    """Plot the events for each pair, the gaps, the motifs, the rhythm and each column."""
    measure = LogStatistics(real)
    numbers, counts = measure.distributions(sample)
    sentence = (
        "Numbers are shown as cumulative shares. Categories are shown as shares, without their "
        f"names. A motif is a sequence of events on up to three nodes within {measure.window:,.6g} "
        "seconds, or units of the log's time."
    )
    figure = distributions({**measure.numbers, **measure.shares}, {**numbers, **counts})
    return Section("Events", [sentence], figure=figure)


def distributions(real: Mapping[str, Distribution], ours: Mapping[str, Distribution]) -> Figure:
    """Draw a panel for each name: lists of numbers as curves, and series of counts as steps."""
    names = [name for name in real if type(ours.get(name)) is type(real[name])][:MOST_PANELS]
    figure, axes = panels(max(len(names), 1), height=2.2)
    for one, name in zip(axes, names, strict=False):
        theirs = real[name]
        for values, label, colour, style in (
            (theirs, "real", REAL, "-"),
            (ours[name], "generated", GENERATED, "--"),
        ):
            if isinstance(values, pd.Series) and isinstance(theirs, pd.Series):
                shown = (
                    theirs.index if len(theirs) <= MOST_BARS else theirs.nlargest(MOST_BARS).index
                )
                shares = values.reindex(shown, fill_value=0) / max(values.sum(), 1)
                one.stairs(shares, color=colour, linestyle=style, label=label)
            elif len(values):
                points = np.quantile(values, SHARES, method="lower")
                one.step(points, SHARES, style, color=colour, label=label)
        if isinstance(theirs, np.ndarray) and theirs.max() > 30 * max(np.median(theirs), 1):
            one.set_xscale("symlog")
        one.set_title(name.replace("_", " "), parse_math=False, fontsize="medium")
    axes[0].legend(frameon=False)
    return figure
