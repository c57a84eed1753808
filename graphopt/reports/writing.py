"""Write the report for a run, an evaluation or a sweep."""

from importlib import import_module
from pathlib import Path
from typing import Any

from graphopt.cluster.uri_arguments import takes_uris
from graphopt.common.errors import InputError
from graphopt.common.files import write_text
from graphopt.common.manifest import ResultKind
from graphopt.common.outputs import adding, finish_interrupted_write
from graphopt.reports.page import Page
from graphopt.runs.results import EVALUATION, RUN, SWEEP
from graphopt.runs.store import read_run


@takes_uris(output="path")
def report(path: Path | str, *, anonymous: bool = False) -> Path | str:
    """Write `report.html` in the folder of a run, an evaluation or a sweep.

    Args:
        path: The folder or its URI.
        anonymous: Leave out node ids and drawings of the real graph. Only for a `GraphModel`.

    Returns:
        The report's path, or its URI if `path` is one.

    Raises:
        InputError: The folder holds no result or an export, or `anonymous` does not apply to it.

    Examples:
        >>> import graphopt, networkx, tempfile
        >>> with tempfile.TemporaryDirectory() as run:
        ...     _ = graphopt.fit(networkx.karate_club_graph(), run, preset="quick")
        ...     graphopt.report(run).name
        'report.html'
    """
    return write_report(Path(path), anonymous=anonymous)


def write_report(folder: Path, model: Any = None, anonymous: bool = False) -> Path:
    """Write the folder's report and return its path. Passing `model` saves loading it."""
    html = page_of(folder, model, anonymous).html()
    with adding(folder, _kind_in(folder), ["report.html"]):
        write_text(folder / "report.html", html)
    return folder / "report.html"


def page_of(folder: Path, model: Any = None, anonymous: bool = False) -> Page:
    """Build the report with the module that is named after the folder's kind."""
    kind = _kind_in(folder)
    name = read_run(folder)["kind"] if kind is RUN else kind.name
    if anonymous and name != "graph":
        raise InputError(
            f"--anonymous needs a run of `fit` on a graph (not on triples), and {folder} is not "
            "one. Leave it out."
        )
    known = {"model": model, "anonymous": anonymous}
    given = {key: value for key, value in known.items() if value}
    page: Page = import_module(f"graphopt.reports.{name}").page(folder, **given)
    return page


def _kind_in(folder: Path) -> ResultKind:
    finish_interrupted_write(folder)
    return next((kind for kind in (SWEEP, EVALUATION) if kind.owned(folder)), RUN)
