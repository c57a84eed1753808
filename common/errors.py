"""Errors and notices whose message is written for the user."""

import warnings
from pathlib import Path

from graphopt.common.uri_names import with_uris


class GraphOptError(Exception):
    """A failure that the user can act on. The command line prints it without a traceback.

    Args:
        message: What went wrong and what to do. Credentials of URIs in use are removed from it.

    Examples:
        >>> print(GraphOptError("Cannot download cora."))
        Cannot download cora.
    """

    def __init__(self, message: str = "") -> None:
        super().__init__(with_uris(message))


class InputError(GraphOptError, ValueError):
    """A file, value or setting that cannot be used. The message says where, and what to do.

    Examples:
        >>> issubclass(InputError, GraphOptError), issubclass(InputError, ValueError)
        (True, True)
    """


class ObjectiveError(GraphOptError):
    """A user's objective raised an exception, or returned something other than a finite number."""


class GraphOptWarning(UserWarning):
    """A notice that graphopt dropped or skipped part of the input, or had to assume something.

    The command line prints these. In Python, control them with the `warnings` module.

    Examples:
        >>> with warnings.catch_warnings(action="ignore", category=GraphOptWarning):
        ...     warnings.warn("This notice is not shown.", GraphOptWarning)
    """


def notice(message: str) -> None:
    """Issue `message` as a `GraphOptWarning`."""
    warnings.warn(with_uris(message), GraphOptWarning, stacklevel=2)


def damaged_error(*paths: Path) -> InputError:
    """Return the error to raise when one of these files of a run cannot be read."""
    return InputError(
        f"{' or '.join(map(str, paths))} is missing or damaged, or belongs to another run. Copy "
        "the whole run folder again, or train again."
    )
