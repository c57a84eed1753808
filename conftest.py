"""Set up the doctests in the source. The fixtures of all other tests are in tests/conftest.py."""

import importlib
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
PACKAGES = {folder: name for name, folder in PROJECT["tool"]["setuptools"]["package-dir"].items()}


def installed_name(path):
    """Return the name that a source file or folder is imported by, or None for any other path."""
    if path == ROOT or not path.is_relative_to(ROOT):
        return None
    folder, *rest = path.relative_to(ROOT).with_suffix("").parts
    if folder not in PACKAGES:
        return None
    return ".".join([PACKAGES[folder], *rest]).removesuffix(".__init__")


def pytest_ignore_collect(collection_path):
    """Skip source files that have no example, since some of them are slow to import."""
    if collection_path.suffix == ".py" and installed_name(collection_path):
        return b">>>" not in collection_path.read_bytes() or None
    return None


def pytest_collect_directory(path, parent):
    """Collect source folders as plain folders, or pytest would import `envs` as a package."""
    return pytest.Dir.from_parent(parent, path=path) if installed_name(path) else None


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    """Give pytest `graphopt.envs.process`, or it would import a second copy as `envs.process`."""
    if isinstance(collector, pytest.Module) and (name := installed_name(collector.path)):
        collector.obj = importlib.import_module(name)
    return (yield)


@pytest.fixture(autouse=True)
def doctest_folder(request):
    """Run each doctest in an empty folder, so that its files stay out of the checkout."""
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
