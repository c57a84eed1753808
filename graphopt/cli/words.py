"""Read a command line before it runs, to move its files elsewhere."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import typer

from graphopt.common.errors import InputError

TRAINING = ("fit", "evaluate", "lds", "sweep")


def is_uri(text: str) -> bool:
    return re.match(r"\w[\w+.-]+://", text) is not None


def split_output(words: list[str]) -> tuple[list[str], str | None]:
    """The words without the output option, and its value as typed: a path would mangle a URI."""
    for i, word in enumerate(words):
        if word in ("-o", "--output") and i + 1 < len(words):
            return words[:i] + words[i + 2 :], words[i + 1]
        if found := re.fullmatch(r"(?:--output=|-o)(.+)", word):
            return words[:i] + words[i + 1 :], found[1]
    return words, None


@dataclass(frozen=True)
class Command:
    """A training command, with its input files told apart from its other words."""

    words: list[str | Path]
    output: str
    values: dict[str, Any]


def parse_training(app: typer.Typer, words: list[str]) -> Command:
    """Check a command as running it would, and spell it out again."""
    rest, output = split_output(words[1:] if words[:1] == ["graphopt"] else words)
    if not rest or rest[0] not in TRAINING:
        raise InputError(f"After --, give one of these commands: {', '.join(TRAINING)}.")
    if output is None:
        raise InputError("Give the command an output, with -o.")
    command: Any = typer.main.get_command(app)
    spelled: list[str | Path] = []
    while hasattr(command, "commands"):
        if not rest or rest[0] not in command.commands:
            raise InputError(f"After {spelled[-1]}, give one of: {', '.join(command.commands)}.")
        spelled.append(rest[0])
        command = command.commands[rest.pop(0)]
    values = command.make_context(" ".join(map(str, spelled)), [*rest, "-o", output]).params
    for parameter in command.params:
        value, flag = values[parameter.name], parameter.opts[0]
        if parameter.name == "output" or value is None or value == parameter.default:
            continue
        if isinstance(value, bool):
            spelled.append(flag if value else parameter.secondary_opts[0])
            continue
        for one in value if isinstance(value, list | tuple) else [value]:
            spelled += [flag] * flag.startswith("-") + [one if isinstance(one, Path) else str(one)]
    return Command(spelled, output, values)
