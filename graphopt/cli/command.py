"""Extend Typer's commands with shared groups of options, and with URIs in place of paths."""

import inspect
import re
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import typer
from typer.core import TyperCommand

from graphopt.cluster.uri_arguments import local_copies
from graphopt.common.uri_names import is_uri, public
from graphopt.printing import printed_uris


def add_commands(app: typer.Typer, *functions: Callable[..., None]) -> None:
    """Make each function a command. A parameter that is a dataclass is a group of options."""
    for function in functions:
        app.command(function.__name__, cls=Command, help=help_text(function))(
            _flatten_groups(function)
        )


def help_text(function: Callable[..., None]) -> str:
    """Return the docstring with each paragraph on one line, for the terminal to wrap."""
    return re.sub(r"(?<=\S)\n(?=\S)", " ", inspect.getdoc(function) or "")


def _flatten_groups(function: Callable[..., None]) -> Callable[..., None]:
    """Wrap the function so that Typer sees each field of a group as a parameter."""
    groups: dict[str, Any] = {}
    options: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(function).parameters.items():
        if is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            options += inspect.signature(groups[name]).parameters.values()
        else:
            options.append(parameter)

    def run(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(*(values.pop(field.name) for field in fields(group)))
        function(**values)

    flat = [option.replace(kind=option.KEYWORD_ONLY) for option in options]
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    return run


class Command(TyperCommand):
    """A command that replaces each URI with a local copy before it calls its function."""

    uris: dict[Path, str]
    """The URIs as typed, keyed by the paths that parsing turns them into."""

    def parse_args(self, context: Any, words: list[str]) -> list[str]:
        values = (re.sub(r"^(--[\w-]+=|-o)", "", word) for word in words)
        self.uris = {Path(uri): uri for uri in filter(is_uri, values)}
        try:
            return super().parse_args(context, words)
        except typer.TyperException as error:  # It may quote a URI that contains a secret.
            for uri in self.uris.values():
                error.message = error.message.replace(uri, public(uri))
            raise

    def invoke(self, context: Any) -> Any:
        if not self.uris:
            return super().invoke(context)
        others = dict(context.params)
        output = others.pop("run" if self.name == "report" else "output", None)
        inputs = [self.uris[v] for value in others.values() for v in each(value) if v in self.uris]
        with local_copies(inputs, self.uris.get(output)) as copies, printed_uris():
            local = {Path(uri): copy for uri, copy in copies.items()}
            for name, value in context.params.items():
                paths = [local.get(one, one) for one in each(value)]
                context.params[name] = paths if isinstance(value, list | tuple) else paths[0]
            return super().invoke(context)


def each(value: Any) -> list[Any]:
    """Return a parameter's values as a list, whether or not it can be repeated."""
    return list(value) if isinstance(value, list | tuple) else [value]
