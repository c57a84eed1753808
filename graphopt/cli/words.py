"""Parse the command that `submit` is given, so that it can run on another machine."""

from pathlib import Path
from typing import Any

import typer

from graphopt.cli.command import each
from graphopt.common.errors import InputError
from graphopt.jobs import Submission

TRAINING = ("fit", "pretrain", "evaluate", "lds", "sweep")
NO_FILES = {"start_from": ("builtin", "none")}
"""Keywords that an option accepts in place of a path."""


def parse_training(app: typer.Typer, words: list[str]) -> Submission:
    """Validate a training command, and return its arguments with local files as `Path`s."""
    rest = words[1:] if words[:1] == ["graphopt"] else words
    if not rest or rest[0] not in TRAINING:
        raise InputError(f"After --, give one of these commands: {', '.join(TRAINING)}.")
    if not any(word.startswith(("-o", "--output")) for word in rest):
        raise InputError("Give the command an output, with -o.")
    command: Any = typer.main.get_command(app)
    names: list[str] = []
    while choices := getattr(command, "commands", None):
        if rest[0] not in choices:
            raise InputError(f"After {names[-1]}, give one of: {', '.join(choices)}.")
        command, names, rest = choices[rest[0]], [*names, rest[0]], rest[1:]
    arguments: list[str | Path] = [*names]
    values = command.make_context(" ".join(names), rest).params
    for parameter in command.params:
        name, flag = parameter.name, parameter.opts[0]
        value = values[name]
        if name == "output" or value is None or value == parameter.default:
            continue
        if isinstance(value, bool):
            arguments.append(flag if value else parameter.secondary_opts[0])
            continue
        for one in each(value):
            is_file = isinstance(one, Path) and str(one).lower() not in NO_FILES.get(name, ())
            word = command.uris.get(one, one) if is_file else str(one)
            arguments += [flag] * flag.startswith("-") + [word]
    return Submission(arguments, command.uris.get(values["output"], str(values["output"])), values)
