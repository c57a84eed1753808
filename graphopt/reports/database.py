"""The report on linked tables."""

from pathlib import Path

from graphopt.graph_data.metrics.databases import distributions as distributions_of
from graphopt.models.database import DatabaseModel
from graphopt.reports.logs import distributions
from graphopt.reports.page import Page, Section


def page(folder: Path, model: DatabaseModel | None = None) -> Page:
    """Build the report on `folder`."""
    model = model or DatabaseModel.load(folder)
    (sample, table, _), real, summary = model.verdict_sample, model.database, model.summary()
    sentences = [
        "The database has {tables} tables and {rows:,} rows. Samples are given {given}.".format(
            **summary
        ),
        f"Lookup tables, which keep their size: {', '.join(summary['lookup_tables']) or 'none'}.",
        *model.verdict().sentences()[1:],
        table.attrs["note"],
    ]
    theirs, ours = distributions_of(real, real), distributions_of(sample, real)
    sections: list[Section | None] = []
    for title, rows in {
        "Tables": "rows",
        "Relations": "ks_degrees",
        "Two-step paths": "(paths|pairs)",
        "Columns": "(ks|tv)_column",
    }.items():
        own = table[["real", "mean", "error"]].filter(regex=f"^{rows} ", axis=0)
        drawn = [name for name in own.index if name in theirs]
        shown = ({name.split(" ", 1)[1]: one[name] for name in drawn} for one in (theirs, ours))
        sections.append(
            Section(title, [], own, distributions(*shown) if drawn else None) if len(own) else None
        )
    return Page(f"Look-alikes from {folder.resolve().name}", Section("Result", sentences), sections)
