"""URIs as arguments. Commands and functions work on local copies, which stand for the URIs."""

import inspect
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar, cast

from graphopt.common.errors import InputError
from graphopt.common.uri_names import is_uri, public, with_uris
from graphopt.common.uris import download

F = TypeVar("F", bound=Callable[..., Any])


@contextmanager
def local_copies(inputs: Iterable[str], output: str | None) -> Iterator[dict[str, Path]]:
    """Yield a local path for each URI. What the block writes to the output's goes to that URI."""
    copies = {}
    for uri in set(inputs):
        if output and f"{public(uri).rstrip('/')}/".startswith(f"{public(output).rstrip('/')}/"):
            raise InputError(f"Writing {public(output)} would replace the input {public(uri)}.")
        copies[uri] = download(uri)
    with ExitStack() as stack:
        if output:
            from graphopt.cluster.storage import mirrored

            copies[output] = stack.enter_context(mirrored(output))
        yield copies


def takes_uris(*inputs: str, output: str | None = None) -> Callable[[F], F]:
    """Let a public function take a URI for each of these parameters."""

    names = {*inputs, output} if output else {*inputs}

    def decorate(function: F) -> F:
        signature = inspect.signature(function)
        if unknown := names - signature.parameters.keys():
            raise TypeError(f"{function.__qualname__} has no parameter {unknown}.")

        @wraps(function)
        def with_local_copies(*args: Any, **kwargs: Any) -> Any:
            call = signature.bind(*args, **kwargs)
            given = call.arguments
            uris = {name: given[name] for name in names if _is_whole_uri(given.get(name))}
            if not uris:
                return function(*args, **kwargs)
            read = (uri for name, uri in uris.items() if name != output)
            with local_copies(read, uris.get(output or "")) as copies:
                given.update({name: copies[uri] for name, uri in uris.items()})
                return _named_by_uris(function(*call.args, **call.kwargs))

        return cast(F, with_local_copies)

    return decorate


def _is_whole_uri(value: Any) -> bool:
    """Whether the value is a URI. One that has lost a slash, as in a `Path`, is refused."""
    if isinstance(value, str | os.PathLike) and not is_uri(value):
        scheme = re.match(r"(\w[\w+.-]+):[/\\]", os.fspath(value))
        if scheme and not Path(value).exists():
            raise InputError(f"Give a URI as a string that starts with {scheme[1]}://, not a Path.")
    return is_uri(value)


def _named_by_uris(result: Any) -> Any:
    """A returned path, or each in a list of records, as its URI."""
    if isinstance(result, list):
        return [_named_by_uris(one) for one in result]
    if isinstance(result, dict):
        return {name: _named_by_uris(one) for name, one in result.items()}
    is_copy = isinstance(result, str | Path) and with_uris(str(result)) != str(result)
    return with_uris(str(result)) if is_copy else result
