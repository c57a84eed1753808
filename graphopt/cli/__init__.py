"""The command line: a thin layer on the Python API."""

import pkgutil
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

import graphopt
from graphopt.cli import commands
from graphopt.common.errors import GraphOptError
from graphopt.printing import printed_notices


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
    # Being terminated, as a stopped job is, tidies up in the same way as Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with printed_notices():
            _run(sys.argv[1:] if arguments is None else arguments)
    except (GraphOptError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)


def _run(words: list[str]) -> None:
    from graphopt.cli.words import is_uri, split_output

    rest, output = split_output(words)
    if output is None or not is_uri(output) or words[0] == "submit":
        build_app()(words, prog_name="graphopt")
        return
    from graphopt.cluster.storage import mirrored

    with mirrored(output) as local:
        build_app()([*rest, "--output", str(local)], prog_name="graphopt")
