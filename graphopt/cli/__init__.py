"""The command line, which is a thin layer over the Python API."""

import signal
import sys
from typing import Annotated

import typer

import graphopt
from graphopt.cli import formation, jobs, lds, library, links, sweeps
from graphopt.cli.command import add_commands, help_text
from graphopt.common.errors import GraphOptError
from graphopt.common.uri_names import with_uris
from graphopt.printing import printed_notices


def _print_version(asked: bool) -> None:
    if asked:
        print(f"graphopt {graphopt.__version__}")
        raise typer.Exit


def build_app() -> typer.Typer:
    """Return the Typer application with all its commands."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

    def root(
        context: typer.Context,
        version: Annotated[
            bool, typer.Option("--version", help="Print the version.", callback=_print_version)
        ] = False,
    ) -> None:
        """Learn how a graph formed, to generate look-alikes and predict links (start with `fit`).

        Or label the rows of a table by learning a graph between them (start with `lds`). Any path
        may be a URI, such as s3://bucket/edges.csv.
        """
        context.obj = app  # For `submit`, which checks the command that it is given.

    app.callback(help=help_text(root))(root)
    add_commands(app, formation.fit, formation.generate, formation.compare, formation.explain)
    add_commands(app, formation.audit, formation.export, formation.pretrain)
    add_commands(app, links.predict, links.complete, links.evaluate, lds.lds, lds.classify)
    add_commands(app, library.report, library.datasets, jobs.submit)

    job = typer.Typer(
        no_args_is_help=True, help="Check, stop or fetch a job that `submit` started."
    )
    add_commands(job, jobs.status, jobs.logs, jobs.stop, jobs.fetch)
    app.add_typer(job, name="job")

    sweep = typer.Typer(no_args_is_help=True, help="Search for good settings with Ray Tune.")
    add_commands(sweep, sweeps.fit, sweeps.pretrain, sweeps.lds)
    app.add_typer(sweep, name="sweep")
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A user's mistake prints one message and exits with status 1."""
    # Stopping a job sends SIGTERM, which must clean up in the same way as Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with printed_notices():
            build_app()(arguments, prog_name="graphopt")
    except (GraphOptError, OSError) as error:
        print(f"Error: {with_uris(str(error))}", file=sys.stderr)
        sys.exit(1)
