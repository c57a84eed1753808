"""The source keeps to Ray's public names, which are the ones that outlast an upgrade."""

import inspect
import re
from importlib import import_module

from graphopt.common.source import source_files

SOURCES = {
    name.removesuffix(".py").replace("/", "."): path.read_text()
    for name, path in source_files().items()
    if path.suffix == ".py"
}
PRIVATE = r"\b_[a-zA-Z]\w*"
DOCUMENTED_HOOKS = {"_forward_exploration", "_forward_inference", "_forward_train"}


def using_ray():
    imports = re.compile(r"^\s*(from|import) ray\b", re.MULTILINE)
    return {name: text for name, text in SOURCES.items() if imports.search(text)}


def test_no_private_path_is_named():
    path = re.compile(rf"\bray(?:\.\w+)*(?:\.| import (?:\([^)]*?|[^\n]*?)){PRIVATE}")
    found = [(name, one) for name, text in SOURCES.items() for one in path.findall(text)]
    assert found == []


def test_no_private_attribute_of_another_object_is_used():
    for name, text in using_ray().items():
        assert re.findall(rf"(?<!\bself)\.{PRIVATE}", text) == [], name


def test_no_subclass_uses_or_overrides_a_private_name_of_its_base():
    def private_names(kind):
        return set(re.findall(rf"(?:self\.|def )({PRIVATE})", inspect.getsource(kind)))

    checked = set()
    for name, text in using_ray().items():
        if "\nclass " not in text:
            continue
        module = import_module(name)
        for _, kind in inspect.getmembers(module, inspect.isclass):
            bases = [base for base in kind.__mro__ if base.__module__.startswith("ray.")]
            if kind.__module__ == module.__name__ and bases:
                checked.add(kind.__name__)
                theirs = set().union(*map(private_names, bases))
                assert private_names(kind) & theirs <= DOCUMENTED_HOOKS, kind
    assert {"GraphOpt", "FormationLearner", "FormationModule"} <= checked
