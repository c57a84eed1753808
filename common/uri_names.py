"""What messages call a URI and its local copy. No credential in a URI is ever shown."""

import re

_NAMES: dict[str, str] = {}
"""What to show in place of a URI as it was typed, or of the path of its local copy."""


def is_uri(text: object) -> bool:
    return isinstance(text, str) and re.match(r"\w[\w+.-]+://", text) is not None


def public(uri: str) -> str:
    """The URI without `KEY:SECRET@` and without its query, which may hold a token."""
    # Users paste secrets unescaped, and AWS's may hold a slash. Elsewhere that may follow a port.
    secret = "(?:[^/]*@|[^@]*@)"
    secret = secret if uri.startswith("s3") else rf"(?!\d+/){secret}"
    return re.sub(f"(?<=://)[^/:@]*:{secret}", "", uri, count=1).partition("?")[0]


def show_as(text: str, uri: str) -> None:
    """From here on, messages give the URI's public form in place of `text`."""
    _NAMES[text] = public(uri).rstrip("/")


def with_uris(message: str) -> str:
    """The message with each URI in use, and the path of each local copy, in its public form."""
    for text in sorted(_NAMES, key=len, reverse=True):
        message = message.replace(text, _NAMES[text])
    return message
