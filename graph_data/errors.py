"""Errors whose message is written for the user."""


class GraphOptError(Exception):
    """A failure that the user can act on. The command line prints it without a traceback."""


class InputError(GraphOptError, ValueError):
    """A file, value or setting that cannot be used."""
