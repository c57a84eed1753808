"""Write the report that suits a folder."""

from importlib import import_module
from pathlib import Path

from cluster.sweep_log import RECORD
from graph_data.outputs import atomic_file
from graphopt.reports.page import Page
from graphopt.runs import read_run


def report(path: Path | str) -> Path:
    """Write `report.html` in the folder of a run, an evaluation or a sweep, and return its path.

    >>> import graphopt, networkx, tempfile
    >>> with tempfile.TemporaryDirectory() as run:
    ...     _ = graphopt.fit(networkx.karate_club_graph(), run, preset="quick")
    ...     graphopt.report(run).name
    'report.html'
    """
    folder = Path(path)
    html = page_of(folder).html()
    with atomic_file(folder / "report.html") as draft:
        draft.write_text(html, "utf-8")
    return folder / "report.html"


def page_of(folder: Path) -> Page:
    if (folder / RECORD).is_file():
        kind = "sweep"
    elif (folder / "metrics.json").is_file():
        kind = "evaluation"
    else:
        kind = read_run(folder)["kind"]
    page: Page = import_module(f"graphopt.reports.{kind}").page(folder)
    return page
