"""The names of the link prediction methods."""

from graphopt.common.errors import InputError

METHODS = ("ranker", "policy", "embed")


def check_method(name: str) -> str:
    """Return the method's name in lower case, or raise `InputError` if it is unknown."""
    if str(name).lower() not in METHODS:
        raise InputError(f"Unknown method {name!r}. Choose from: {', '.join(METHODS)}.")
    return name.lower()
