"""Errors and notices whose message is written for the user."""

import warnings
from pathlib import Path

from graphopt.common.uri_names import with_uris


class GraphOptError(Exception):
    """A failure that the user can act on. The command line prints it without a traceback."""

    def __init__(self, message: str = "") -> None:
        super().__init__(with_uris(message))


class InputError(GraphOptError, ValueError):
    """A file, value or setting that cannot be used."""


class GraphOptWarning(UserWarning):
    """Something was dropped, skipped or decided for the user. The command line prints it."""


def notice(message: str) -> None:
    warnings.warn(with_uris(message), GraphOptWarning, stacklevel=2)


def damaged(*paths: Path) -> InputError:
    return InputError(
        f"{' or '.join(map(str, paths))} is missing or damaged, or belongs to another run. Copy "
        "the whole run folder again, or train again."
    )
