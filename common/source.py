"""Find graphopt's own files, whether it is installed from a wheel or from a checkout."""

import tomllib
from pathlib import Path

import graphopt


def source_files() -> dict[str, Path]:
    """Return graphopt's files by their path in a wheel, such as `graphopt/envs/process.py`."""
    found = {
        f"{package.replace('.', '/')}/{path.relative_to(folder).as_posix()}": path
        for package, folder in _folders().items()
        for path in folder.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    return dict(sorted(found.items()))


def _folders() -> dict[str, Path]:
    """Return each package's folder: one in a wheel, or those of `package-dir` in a checkout."""
    package = Path(graphopt.__file__).parent
    if Path(__file__).is_relative_to(package):
        return {"graphopt": package}
    project = tomllib.loads((package.parent / "pyproject.toml").read_text(encoding="utf-8"))
    folders = project["tool"]["setuptools"]["package-dir"]
    return {name: package.parent / folder for name, folder in folders.items()}
