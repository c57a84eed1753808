"""The report on a sweep."""

from pathlib import Path

import pandas as pd

from graphopt.cluster.sweep_log import SweepLog
from graphopt.printing import readable
from graphopt.reports.page import GENERATED, REAL, Page, Section, panels
from graphopt.reports.writing import page_of
from graphopt.sweeps.search import GOALS


def page(folder: Path) -> Page:
    """Build the report on `folder`."""
    log = SweepLog.read(folder)
    frame = log.frame().set_index("trial")
    goal = next((goal for goal in GOALS.values() if goal.metric in frame), GOALS["rollouts"])
    best, metric = log.best(goal), goal.metric.replace("_", " ")
    counts = ", ".join(f"{n} {status}" for status, n in frame["status"].value_counts().items())
    chosen = ", ".join(f"{name} = {readable(value)}" for name, value in best.settings.items())
    sentences = [
        f"Trials: {counts}. Trial {best.number} is the best, with {metric} "
        f"{readable(best.metrics[goal.metric])}. The median is "
        f"{readable(frame[goal.metric].median())}. The best of many scores is an optimistic "
        "estimate.",
        f"Its tuned settings are {chosen}. The file best.yaml holds all its settings.",
    ]
    result = Section("Result", sentences)
    if (folder / "best" / "run.json").is_file():  # An interrupted sweep has not trained it yet.
        run = page_of(folder / "best").result
        result = Section("Result", [*sentences, *run.sentences], run.table)
    figure, axes = panels(len(best.settings), height=2.6)
    for one, name in zip(axes, best.settings, strict=True):
        values = frame[name]
        if not pd.api.types.is_numeric_dtype(values) or pd.api.types.is_bool_dtype(values):
            values = values.map(str)
        elif 0 < 10 * values.min() < values.max():
            one.set_xscale("log")
        for status, marker in ("finished", "o"), ("stopped", "x"):
            rows = frame["status"] == status
            one.plot(values[rows], frame[goal.metric][rows], marker, color=REAL, label=status)
        one.plot(
            [values[best.number]], [best.metrics[goal.metric]], "o", color=GENERATED, label="best"
        )
        one.set(xlabel=name, ylabel=metric)
    axes[0].legend(fontsize="x-small")
    sections: list[Section | None] = [
        Section("Scores against settings", figure=figure),
        Section("All trials", table=frame),
    ]
    return Page(f"Sweep {folder.resolve().name}", result, sections)
