"""Merge settings. Single overrides beat a YAML file, which beats the preset."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from graphopt.cluster.uri_arguments import takes_uris
from graphopt.common.errors import InputError
from graphopt.common.settings import Settings
from graphopt.runs.migrations import migrate_config

S = TypeVar("S", bound=Settings)
ONE_FIT = (
    "Epsilon applies only to one `graphopt fit`, as --epsilon. A sweep, an evaluation or "
    "pretraining reads the real graph again and again, which would break the guarantee."
)


@takes_uris("config")
def resolve(
    kind: type[S],
    preset: Mapping[str, Any] | None = None,
    config: Path | str | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> S:
    """Merge and validate settings.

    Args:
        kind: The settings class.
        preset: Values that replace its defaults.
        config: A YAML file that overrides the preset.
        overrides: Values that override both.

    Returns:
        An instance of `kind`.

    Raises:
        InputError: A setting is unknown or invalid. The message says where it came from.
    """
    from_file = migrate_config(_normalise_names(read_yaml(Path(config))), config) if config else {}
    direct = migrate_config(_normalise_names(overrides or {}))
    if "epsilon" in from_file.keys() | direct.keys():
        raise InputError(ONE_FIT)
    try:
        return kind(**{**(preset or {}), **from_file, **direct})
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0]) if problem["loc"] else ""
        place = f"{config}: " if name in from_file and name not in direct else ""
        if problem["type"] == "extra_forbidden":
            close = get_close_matches(name, kind.model_fields, 1)
            hint = f"Did you mean {close[0]!r}?" if close else f"Known: {_names(kind)}."
            raise InputError(f"{place}Unknown setting {name!r}. {hint}") from None
        subject = f"Setting {name} = {problem['input']!r}" if name else "Settings"
        raise InputError(f"{place}{subject}: {problem['msg']}.") from None


def choose_preset(presets: Mapping[str, Mapping[str, Any]], name: str) -> Mapping[str, Any]:
    """Return the values of the named preset, or raise `InputError`."""
    if name.lower() not in presets:
        raise InputError(f"Unknown preset {name!r}. Choose from: {', '.join(presets)}.")
    return presets[name.lower()]


def parse_assignments(assignments: Iterable[str] | None) -> dict[str, Any]:
    """Parse the `key=value` arguments of `--set`. Values are read as YAML."""
    values = {}
    for assignment in assignments or ():
        name, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {assignment}: write it as key=value.")
        try:
            values[name] = yaml.safe_load(text)
        except yaml.YAMLError:
            raise InputError(f"--set {assignment}: the value cannot be read as YAML.") from None
    return values


def read_yaml(path: Path) -> dict[str, Any]:
    """Read a file of `name: value` lines."""
    try:
        values = yaml.safe_load(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        raise InputError(f"{path}{line}: this is not YAML. Write lines of `name: value`.") from None
    if not isinstance(values, dict | None):
        raise InputError(f"{path} must hold lines of `name: value`, with a space after the colon.")
    return values or {}


def _normalise_names(values: Mapping[str, Any]) -> dict[str, Any]:
    return {str(name).strip().lower().replace("-", "_"): value for name, value in values.items()}


def _names(kind: type[Settings]) -> str:
    return ", ".join(sorted(kind.model_fields))
