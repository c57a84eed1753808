"""The user API and the commands are fully documented, and the reference matches the code."""

import ast
import inspect
import re
import runpy
import textwrap
from pathlib import Path
from pkgutil import resolve_name

import pytest
import typer

import graphopt
from graphopt.cli import build_app

ROOT = Path(__file__).parents[2]
HOOK = runpy.run_path(str(ROOT / "scripts" / "reference.py"))
PAGE = (ROOT / "docs" / "reference" / "python.md").read_text()
MEMBERS = {
    name: re.findall(r"\w+", members)
    for name, members in re.findall(r"^::: graphopt\.(\w+)(?:\n.*\n +members:(.*))?", PAGE, re.M)
}
"""The promised members of each public name."""
NAMES = [*MEMBERS, *(f"{name}.{member}" for name in MEMBERS for member in MEMBERS[name])]
COMMANDS = dict(HOOK["commands"](typer.main.get_command(build_app())))
CONSTRUCTED_BY_USERS = {"LDSClassifier"}


@pytest.fixture(scope="module")
def source():
    return HOOK["load_source"]()


def section(docstring, title):
    found = re.search(rf"^{title}:\n((?: +.*\n|\n)+)", f"{docstring}\n", re.M)
    return found[1] if found else ""


def entries(docstring, title):
    return set(re.findall(r"^ {4}\**(\w+)(?: \(.+?\))?: \S", section(docstring, title), re.M))


def omissions(documented, is_called=True, class_example=""):
    """Return what the docstring of a function or class lacks.

    Any argument can be wrong, so a function that takes one needs `Raises:`. That section must also
    name each error that the function's own body raises. The example of a method may be part
    of its class's example.
    """
    docstring, is_class = inspect.cleandoc(documented.__doc__ or ""), inspect.isclass(documented)
    lacks = {
        "a summary": not docstring.partition("\n")[0].endswith("."),
        "an example": ">>> " not in section(docstring, "Examples")
        and f".{documented.__name__}(" not in class_example,
    }
    if is_called:
        signature = inspect.signature(documented)
        names = signature.parameters.keys() - {"self"}
        lacks |= {f"Args: {name}": True for name in sorted(names ^ entries(docstring, "Args"))}
    if not is_class:
        has_result = signature.return_annotation not in (None, "None")
        lacks["Returns"] = has_result and not section(docstring, "Returns")
        errors = entries(docstring, "Raises")
        lacks["Raises"] = bool(names) and not errors
        for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(documented)))):
            if isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call):
                error = ast.unparse(node.exc.func)
                lacks[f"Raises: {error}"] = error.endswith("Error") and error not in errors
    return [what for what, is_lacking in lacks.items() if is_lacking]


def test_the_reference_lists_every_public_name():
    assert sorted(MEMBERS) == sorted(graphopt.__all__)


@pytest.mark.parametrize("name", NAMES)
def test_the_api_is_documented(name, source):
    owner, _, member = name.partition(".")
    documented = getattr(graphopt, owner)
    if member and not inspect.isroutine(getattr(documented, member, None)):
        in_class = entries(inspect.getdoc(documented), "Attributes")
        assert member in in_class or source[name].docstring
    elif member:
        example = section(inspect.getdoc(documented), "Examples")
        assert omissions(getattr(documented, member), class_example=example) == []
    else:
        is_called = inspect.isroutine(documented) or name in CONSTRUCTED_BY_USERS
        assert omissions(documented, is_called) == []


def test_each_omission_is_found():
    def halve(number, rounding) -> int:
        """Halve a number

        Args:
            number: Any number.
            mode: This is not a parameter.
        """
        raise ValueError(number)

    expected = ["a summary", "an example", "Args: mode", "Args: rounding", "Returns", "Raises"]
    assert omissions(halve) == [*expected, "Raises: ValueError"]


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_and_its_options_have_help(name):
    command = COMMANDS[name]
    assert command.help
    assert [parameter.name for parameter in command.params if not parameter.help] == []


@pytest.mark.parametrize("path", HOOK["CLASSES"].values())
def test_the_reference_reads_each_setting_as_pydantic_does(path, source):
    def described(fields):
        return {name: (field.default, field.description) for name, field in fields.items()}

    real = resolve_name(f"graphopt.{path}").model_fields
    assert described(HOOK["fields_of"](source[path])) == described(real)
    assert all(field.description for field in real.values())
