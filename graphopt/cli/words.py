"""Read a command line before it runs, to move its files elsewhere."""

import re
from pathlib import Path
from typing import Any, get_type_hints

import typer

from graphopt.common.errors import InputError
from graphopt.common.uri_names import is_uri, public
from graphopt.jobs.command import Command

TRAINING = ("fit", "pretrain", "evaluate", "lds", "sweep")
WRITING_IN_INPUT = ("report",)
NO_FILES = {"start_from": ("builtin", "none")}
"""Words that an option takes in place of a path."""
FILES = (Path, Path | None, list[Path], list[Path] | None)


def split_output(words: list[str]) -> tuple[list[str], str | None]:
    """The words without the output option, and its value as typed: a path would mangle a URI."""
    for i, word in enumerate(words):
        if word in ("-o", "--output") and i + 1 < len(words):
            return words[:i] + words[i + 2 :], words[i + 1]
        if found := re.fullmatch(r"(?:--output=|-o)(.+)", word):
            return words[:i] + words[i + 1 :], found[1]
    return words, None


def input_uris(app: typer.Typer, words: list[str]) -> tuple[list[str], set[str]]:
    """The words, and those URIs among them that stand for files. An address or an id does not.

    A URI that no parameter takes loses its secrets, since the usage error will quote it.
    """
    command, _, rest = _subcommand(app, words)
    context = command.context_class(command, resilient_parsing=True)
    typed, extra, _ = command.make_parser(context).parse_args(rest)
    hints = get_type_hints(command.callback) if command.callback else {}
    values = [typed.get(name) for name, hint in hints.items() if hint in FILES]
    given = (v for value in values for v in (value if isinstance(value, list | tuple) else [value]))
    return [public(w) if w in extra and is_uri(w) else w for w in words], set(filter(is_uri, given))


def _subcommand(app: typer.Typer, words: list[str]) -> tuple[Any, list[str], list[str]]:
    """The command that the first words name, those words, and the others."""
    command: Any = typer.main.get_command(app)
    depth = 0
    while depth < len(words) and words[depth] in getattr(command, "commands", ()):
        command, depth = command.commands[words[depth]], depth + 1
    return command, words[:depth], words[depth:]


def parse_training(app: typer.Typer, words: list[str]) -> Command:
    """Check a command as running it would, and spell it out again."""
    rest, output = split_output(words[1:] if words[:1] == ["graphopt"] else words)
    if not rest or rest[0] not in TRAINING:
        raise InputError(f"After --, give one of these commands: {', '.join(TRAINING)}.")
    if output is None:
        raise InputError("Give the command an output, with -o.")
    rest, inputs = input_uris(app, rest)
    command, names, rest = _subcommand(app, rest)
    if hasattr(command, "commands"):
        raise InputError(f"After {names[-1]}, give one of: {', '.join(command.commands)}.")
    spelled: list[str | Path] = [*names]
    uris = {Path(uri): uri for uri in inputs}
    values = command.make_context(" ".join(names), [*rest, "-o", output]).params
    for parameter in command.params:
        name, flag = parameter.name, parameter.opts[0]
        value = values[name]
        if name == "output" or value is None or value == parameter.default:
            continue
        if isinstance(value, bool):
            spelled.append(flag if value else parameter.secondary_opts[0])
            continue
        for one in value if isinstance(value, list | tuple) else [value]:
            is_file = isinstance(one, Path) and str(one).lower() not in NO_FILES.get(name, ())
            word = uris.get(one, one) if is_file else str(one)
            spelled += [flag] * flag.startswith("-") + [word]
    return Command(spelled, output, values)
