"""Show URIs in messages without their credentials, and in place of their local copies."""

import re

_NAMES: dict[str, str] = {}
"""The text to show, keyed by a URI as it was typed or by the path of its local copy."""


def is_uri(text: object) -> bool:
    """Return whether `text` is a string that starts with a scheme, such as `s3://`."""
    return isinstance(text, str) and re.match(r"\w[\w+.-]+://", text) is not None


def public(uri: str) -> str:
    """Return `uri` without its `KEY:SECRET@` and without its query, which may hold a token."""
    # An unescaped AWS secret may contain a slash. In other schemes, `:123/` is a port.
    secret = "(?:[^/]*@|[^@]*@)"
    secret = secret if uri.startswith("s3") else rf"(?!\d+/){secret}"
    return re.sub(f"(?<=://)[^/:@]*:{secret}", "", uri, count=1).partition("?")[0]


def show_as(text: str, uri: str) -> None:
    """Make all later messages show `uri`, without its credentials, in place of `text`."""
    _NAMES[text] = public(uri).rstrip("/")


def with_uris(message: str) -> str:
    """Return `message` with every replacement that `show_as` registered."""
    for text in sorted(_NAMES, key=len, reverse=True):
        message = message.replace(text, _NAMES[text])
    return message
