"""The command line: a thin layer on the Python API."""

import pkgutil
import sys
from importlib import import_module
from typing import Annotated

import typer

import graphopt
from graphopt.cli import commands
from graphopt.shadowing import check_packages


def _print_version(asked: bool) -> None:
    if asked:
        print(f"graphopt {graphopt.__version__}")
        raise typer.Exit


def build_app() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

    @app.callback()
    def root(
        version: Annotated[
            bool, typer.Option("--version", help="Print the version.", callback=_print_version)
        ] = False,
    ) -> None:
        """Learn how a graph formed, or learn the graph that a table needs."""

    for module in pkgutil.iter_modules(commands.__path__):
        app.add_typer(import_module(f"{commands.__name__}.{module.name}").app)
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A mistake that the user can mend ends in one message and status 1."""
    try:
        check_packages()
    except ImportError as error:
        sys.exit(f"Error: {error}")
    from graph_data.errors import GraphOptError

    try:
        build_app()(arguments, prog_name="graphopt")
    except (GraphOptError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
