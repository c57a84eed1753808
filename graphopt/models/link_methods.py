"""The names of the link methods."""

from graphopt.common.errors import InputError

METHODS = ("ranker", "policy", "embed")


def check_method(name: str) -> str:
    if str(name).lower() not in METHODS:
        raise InputError(f"Unknown method {name!r}. Choose from: {', '.join(METHODS)}.")
    return name.lower()
