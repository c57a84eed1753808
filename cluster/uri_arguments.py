"""Let commands and functions accept URIs as paths, by working on local copies."""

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
    """Yield a local path for each URI. Whatever is written to the output's path is uploaded."""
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
    """Decorate a function to accept a URI for the parameters named in `inputs` and `output`."""

    names = {*inputs, output} if output else {*inputs}

    def decorate(function: F) -> F:
        signature = inspect.signature(function)
        if unknown := names - signature.parameters.keys():
            raise TypeError(f"{function.__qualname__} has no parameter {unknown}.")

        @wraps(function)
        def with_local_copies(*args: Any, **kwargs: Any) -> Any:
            call = signature.bind(*args, **kwargs)
            given = call.arguments
            uris = {name: given[name] for name in names if _is_valid_uri(given.get(name))}
            if not uris:
                return function(*args, **kwargs)
            read = (uri for name, uri in uris.items() if name != output)
            with local_copies(read, uris.get(output or "")) as copies:
                given.update({name: copies[uri] for name, uri in uris.items()})
                return _restore_uris(function(*call.args, **call.kwargs))

        return cast(F, with_local_copies)

    return decorate


def _is_valid_uri(value: Any) -> bool:
    """Return whether the value is a URI. Refuse one that has lost a slash, as `Path` causes."""
    if isinstance(value, str | os.PathLike) and not is_uri(value):
        scheme = re.match(r"(\w[\w+.-]+):[/\\]", os.fspath(value))
        if scheme and not Path(value).exists():
            raise InputError(f"Give a URI as a string that starts with {scheme[1]}://, not a Path.")
    return is_uri(value)


def _restore_uris(result: Any) -> Any:
    """Replace the paths of local copies with their URIs, throughout a function's result."""
    if isinstance(result, list):
        return [_restore_uris(one) for one in result]
    if isinstance(result, dict):
        return {name: _restore_uris(one) for name, one in result.items()}
    is_copy = isinstance(result, str | Path) and with_uris(str(result)) != str(result)
    return with_uris(str(result)) if is_copy else result
