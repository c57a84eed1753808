"""The command line: a thin layer on the Python API."""

import pkgutil
import signal
import sys
from contextlib import ExitStack
from importlib import import_module
from typing import Annotated

import typer

import graphopt
from graphopt.cli import commands
from graphopt.cli.words import input_uris, split_output
from graphopt.common.errors import GraphOptError, InputError
from graphopt.common.uris import download, is_uri, with_uris
from graphopt.printing import printed_notices, printed_uris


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
        print(f"Error: {with_uris(str(error))}", file=sys.stderr)
        sys.exit(1)


def _run(words: list[str]) -> None:
    """Commands see local paths alone, so each URI is swapped for a copy."""
    app = build_app()
    with ExitStack() as stack:
        if any("://" in word for word in words) and words[0] != "submit":
            rest, output = split_output(words)
            for uri in input_uris(app, rest):
                if output and f"{uri.rstrip('/')}/".startswith(f"{output.rstrip('/')}/"):
                    raise InputError(f"Writing {output} would replace the input {uri}.")
                copy = str(download(uri))
                rest = [
                    w.replace(uri, copy) if uri in (w, w.partition("=")[2]) else w for w in rest
                ]
            if output and is_uri(output):
                from graphopt.cluster.storage import mirrored

                output = str(stack.enter_context(mirrored(output)))
            words = [*rest, "--output", output] if output else rest
            stack.enter_context(printed_uris())
        app(words, prog_name="graphopt")
