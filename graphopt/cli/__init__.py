"""The command line: a thin layer on the Python API."""

import pkgutil
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

import graphopt
from graphopt.cli import commands
from graphopt.cli.words import WRITING_IN_INPUT, input_uris, split_output
from graphopt.cluster.uri_arguments import local_copies
from graphopt.common.errors import GraphOptError
from graphopt.common.uri_names import is_uri, with_uris
from graphopt.printing import printed_notices, printed_uris


def _print_version(asked: bool) -> None:
    if asked:
        print(f"graphopt {graphopt.__version__}")
        raise typer.Exit


def build_app() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

    @app.callback()
    def root(
        context: typer.Context,
        version: Annotated[
            bool, typer.Option("--version", help="Print the version.", callback=_print_version)
        ] = False,
    ) -> None:
        """Learn how a graph formed, or learn the graph that a table needs."""
        context.obj = app  # For `submit`, which checks the command that it is given.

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
        print(f"Error: {with_uris(str(error))}", file=sys.stderr)
        sys.exit(1)


def _run(words: list[str]) -> None:
    """Commands see local paths alone, so each URI is swapped for a copy."""
    app = build_app()
    if not any("://" in word for word in words) or words[0] == "submit":
        app(words, prog_name="graphopt")
        return
    rest, output = split_output(words)
    rest, inputs = input_uris(app, rest)
    written = output if is_uri(output) else None
    if words[0] in WRITING_IN_INPUT and inputs:
        written = inputs.pop()
    with local_copies(inputs, written) as copies, printed_uris():
        rest += ["--output", output] if output else []
        for uri, copy in copies.items():
            rest = [
                w.replace(uri, str(copy)) if uri in (w, w.partition("=")[2]) else w for w in rest
            ]
        app(rest, prog_name="graphopt")
