"""A MkDocs hook that fills the pages in docs/reference/ from the code.

It imports only the command line. Settings and docstrings are read from the source with Griffe,
because importing their modules would load PyTorch and Numba.
"""

import re
import shutil
import tempfile
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import griffe
import typer
from mkdocs.plugins import event_priority
from pydantic import Field
from pydantic.fields import FieldInfo

import graphopt
from graphopt.cli import build_app
from graphopt.common.source import source_files

SOURCE = tempfile.TemporaryDirectory(prefix="graphopt-docs-")
CLASSES = {
    "graphs": "processes.settings.FitSettings",
    "training": "rllib_models.settings.TrainingSettings",
    "knowledge": "processes.settings.KnowledgeSettings",
    "lds": "lds.settings.LDSSettings",
}
CHANGED_DEFAULTS = ["FINE_TUNING", "LARGE_GRAPH_SCHEDULE", "GROWTH", "FEWER_EPISODES"]
CHANGED_DEFAULTS += ["PRETRAINING", "PRETRAINING_GROWTH"]


@event_priority(100)  # It must run before mkdocstrings reads its own settings.
def on_config(config: Any) -> None:
    """Point mkdocstrings at a copy of the source."""
    config.plugins["mkdocstrings"].config.handlers["python"]["paths"] = [str(copy_source())]


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    """Replace each `<!-- generated: NAME -->` on a page with that text."""
    builders = {"reference/commands.md": command_parts, "reference/settings.md": setting_parts}
    if page.file.src_uri not in builders:
        return markdown
    parts = builders[page.file.src_uri]()
    return re.sub(r"<!-- generated: (.+?) -->", lambda found: parts[found[1]], markdown)


def copy_source() -> Path:
    """Lay the source out as in a wheel, with the API's lazy imports written as plain ones."""
    root = Path(SOURCE.name)
    for name, path in source_files().items():
        if path.suffix == ".py":
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, root / name)
    imports = (f"from {module} import {name}\n" for name, module in graphopt._HOMES.items())
    (root / "graphopt" / "__init__.py").write_text("".join(imports))
    return root


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a Markdown table."""
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def commands(group: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each command with its full name, such as `job status`."""
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command


def command_parts() -> dict[str, str]:
    """Return a table of all the commands, and a section on each."""
    rows, sections = [], []
    for name, command in commands(typer.main.get_command(build_app())):
        rows.append([f"[`{name}`](#{name.replace(' ', '-')})", prose(command.help.split("\n")[0])])
        arguments = [one.metavar for one in command.params if one.param_type_name == "argument"]
        required = [option_name(one) for one in command.params if one.required]
        options = [word for word in required if word not in arguments]
        usage = " ".join(["graphopt", name, *options, "[OPTIONS]", *arguments])
        shown = (one for one in command.params if not one.hidden)
        parameters = table(["Argument or option", "Meaning"], map(option_row, shown))
        sections += [f"## {name}", prose(command.help), f"```text\n{usage}\n```", parameters]
    return {"index": table(["Command", "Purpose"], rows), "commands": "\n\n".join(sections)}


def option_name(parameter: Any) -> str:
    """Return an argument or option as it is typed, with a placeholder for its value."""
    if parameter.param_type_name == "argument":
        return str(parameter.metavar)
    if parameter.is_flag:
        return " / ".join([*parameter.opts, *parameter.secondary_opts])
    return f"{parameter.opts[0]} {parameter.metavar or parameter.opts[0][2:].upper()}"


def option_row(parameter: Any) -> list[str]:
    """Return the names of an argument or option, and its help with its default."""
    names, default = f"`{option_name(parameter)}`", parameter.default
    if not getattr(parameter, "is_flag", True):
        names += "".join(f", `{short}`" for short in parameter.opts[1:])
    if isinstance(default, bool):
        pair = parameter.secondary_opts
        default = (parameter.opts if default else pair)[0] if pair else None
    return [names, prose(parameter.help) + f" Default: `{default}`." * (default is not None)]


def prose(text: str) -> str:
    """Set the options that a help text mentions as code."""
    return re.sub(r"`[^`]*`|(?<![\w-])--?[a-z][\w-]*", lambda m: f"`{m[0].strip('`')}`", text)


class Constants(dict[str, Any]):
    """The constants of a module, each evaluated from its source when it is looked up."""

    def __init__(self, module: Any) -> None:
        super().__init__(Field=Field)
        self.module = module

    def __missing__(self, name: str) -> Any:
        return value_of(self.module.members[name])


def value_of(attribute: Any) -> Any:
    """Evaluate an assignment that is made of literals, constants and `Field`."""
    return eval(str(attribute.value), {}, Constants(attribute.module))


def fields_of(settings: Any) -> dict[str, FieldInfo]:
    """Return the fields of a settings class, including the inherited ones."""
    return {
        name: value_of(member)
        for name, member in sorted(settings.all_members.items())
        if member.is_attribute and str(member.value).startswith("Field(")
    }


def shown(value: object) -> str:
    """Return a setting's value as it is written in YAML."""
    return "unset" if value in (None, ()) else f"`{str(value).lower()}`"


def settings_table(
    settings: Any, presets: Mapping[str, Mapping[str, Any]], without: Container[str] = ()
) -> str:
    """Return a row for each setting, with its default and each preset's different value."""
    rows = []
    for name, field in fields_of(settings).items():
        changes = (
            f"<br>{preset}: {shown(values[name])}"
            for preset, values in presets.items()
            if values.get(name, field.default) != field.default
        )
        if name not in without:
            rows.append([f"`{name}`", shown(field.default) + "".join(changes), field.description])
    return table(["Setting", "Default", "Meaning"], rows)


def load_source() -> Any:
    """Parse the package without importing it."""
    return griffe.load(copy_source() / "graphopt", allow_inspection=False)


def setting_parts() -> dict[str, str]:
    """Return the tables of settings, and each group of changed defaults in `graphopt.presets`."""
    package = load_source()
    constants, training = Constants(package["presets"]), package[CLASSES["training"]]
    presets, shared = constants["PRESETS"], fields_of(training)
    lds_presets = value_of(package["lds.settings.PRESETS"])
    return {
        "graphs": settings_table(package[CLASSES["graphs"]], presets, shared),
        "training": settings_table(training, presets),
        "knowledge": settings_table(package[CLASSES["knowledge"]], {}, shared),
        "lds": settings_table(package[CLASSES["lds"]], lds_presets),
    } | {
        group: ", ".join(f"`{name}={value}`".lower() for name, value in constants[group].items())
        for group in CHANGED_DEFAULTS
    }
