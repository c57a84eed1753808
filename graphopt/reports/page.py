"""The parts of a report, and their HTML. All text is escaped, and all images are inline."""

import base64
import io
from dataclasses import dataclass, field
from typing import Any

import jinja2
import pandas as pd
from matplotlib.figure import Figure

import graphopt
from graphopt.printing import readable

REAL, GENERATED = "#1f4e79", "#d9661f"
MOST_COLUMNS = 3


@dataclass(frozen=True)
class Section:
    """A heading with paragraphs, and optionally a table and a figure."""

    title: str
    sentences: list[str] = field(default_factory=list)
    table: pd.DataFrame | None = None
    figure: Figure | None = None


@dataclass(frozen=True)
class Page:
    """A report. Sections that are None are left out."""

    title: str
    result: Section
    """The first section, which sums up the outcome beside the baselines."""
    sections: list[Section | None]

    def html(self) -> str:
        """Render the report."""
        pages = jinja2.Environment(
            loader=jinja2.PackageLoader("graphopt", "reports"), autoescape=True
        )
        pages.filters |= {"readable": readable, "picture": _data_uri}
        sections = [self.result, *filter(None, self.sections)]
        template = pages.get_template("page.html")
        return template.render(title=self.title, sections=sections, version=graphopt.__version__)


def panels(count: int, height: float = 3.0) -> tuple[Figure, list[Any]]:
    """Return a figure and `count` axes. It avoids pyplot, so the caller's plots are unaffected."""
    columns = min(count, MOST_COLUMNS)
    rows = -(-count // columns)
    figure = Figure(figsize=(min(9.6, 4.8 * columns), height * rows), layout="constrained")
    axes = [figure.add_subplot(rows, columns, i + 1) for i in range(count)]
    for one in axes:
        one.spines[["top", "right"]].set_visible(False)
    return figure, axes


def learning_curves(metrics: list[dict[str, Any]], sentences: list[str]) -> Section | None:
    """Plot the errors in one panel, and each loss or accuracy in a panel of its own."""
    if len(metrics) < 2:
        return None
    frame = pd.json_normalize(metrics).set_index("epoch").select_dtypes("number")
    groups = {"error, %": frame.filter(regex=r"^errors\.(?!assortativity)")} | {
        name.replace("_", " "): frame[[name]]
        for name in frame.filter(regex="(reward|critic|stop)_loss$|^loss$|accuracy$|mrr$")
    }
    groups = {title: columns for title, columns in groups.items() if columns.size}
    if not groups:
        return None
    figure, axes = panels(len(groups))
    for one, (title, columns) in zip(axes, groups.items(), strict=True):
        for name, values in columns.items():
            one.plot(values.dropna(), label=name.removeprefix("errors.").replace("_", " "))
        one.set(xlabel="epoch", title=title)
        one.xaxis.get_major_locator().set_params(integer=True)
        if columns.shape[1] > 1:
            one.legend(frameon=False, fontsize="x-small")
    return Section("Learning curves", sentences, figure=figure)


def _data_uri(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=130)
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()
