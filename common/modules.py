"""Find the files of a user's `MODULE:FUNCTION`, without importing it."""

import sys
import sysconfig
from pathlib import Path

from graphopt.common.errors import InputError


def split_name(name: object) -> list[str]:
    """Check that an objective's name is `MODULE:FUNCTION`, and return the module's parts."""
    module, _, function = name.partition(":") if isinstance(name, str) else ("", "", "")
    if not all(word.isidentifier() for word in f"{module}.{function}".split(".")):
        raise InputError(
            f"Give the objective as MODULE:FUNCTION, such as scores:robustness for a function in "
            f"scores.py, not {name!r}."
        )
    return module.split(".")


def is_installed(file: Path | str | None) -> bool:
    """Return whether a module's file is part of Python or of an installed package."""
    if file is None or {"site-packages", "dist-packages"} & {*Path(file).parts}:
        return True
    return Path(file).is_relative_to(sysconfig.get_path("stdlib"))


def own_files(name: str) -> dict[str, Path]:
    """Return the module's file and its packages' `__init__.py`, unless it is installed."""
    parts = split_name(name)
    inits = [f"{'/'.join(parts[: count + 1])}/__init__.py" for count in range(len(parts))]
    names = [*inits, f"{'/'.join(parts)}.py"]
    for folder in (Path.cwd(), *map(Path, sys.path)):
        if not is_installed(folder) and any((folder / one).is_file() for one in names[-2:]):
            return {one: folder / one for one in names if (folder / one).is_file()}
    return {}
