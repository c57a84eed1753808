"""What every sweep does around its trials: read the space, open the record, keep the best."""

import shutil
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import yaml

from cluster.sweep_log import RECORD, SweepLog
from cluster.sweep_space import Space, parse_space
from graph_data.errors import InputError
from graph_data.outputs import atomic_file, check_output
from graph_data.settings import Settings
from graphopt.checkpoints import check_same_job
from graphopt.settings import read_yaml, resolve


def read_space(
    file: Path | None, default: Mapping[str, Any], base: Settings, barred: Mapping[str, str]
) -> Space:
    """The user's space or the default, checked against `base`. `barred` gives names with why."""

    def validate(name: str, value: Any) -> Any:
        if name in barred:
            raise InputError(f"{name} {barred[name]}")
        return getattr(resolve(type(base), base.model_dump(), None, {name: value}), name)

    if file is None:
        return parse_space(default, validate)
    entries = read_yaml(file)
    try:
        return parse_space(entries, validate)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def check_folder(output: Path, resume: bool, overwrite: bool, inputs: Iterable[Any]) -> bool:
    """Refuse an output that cannot take the sweep. Return whether one there is being resumed."""
    begun = (output / RECORD).is_file()
    if begun and not (resume or overwrite):
        raise InputError(f"{output} holds a sweep. Add --resume, or --overwrite.")
    check_output(output, overwrite or begun, inputs)
    return begun and resume


def open_log(output: Path, identity: dict[str, Any], space: Space, resuming: bool) -> SweepLog:
    """The record so far, or a new one. Trials run elsewhere, so its path is absolute."""
    folder = output.resolve()
    identity = identity | {"space": {name: asdict(values) for name, values in space.items()}}
    if resuming:
        log = SweepLog.read(folder)
        check_same_job(output, log.identity, identity)
        return log
    if (folder / RECORD).is_file():  # The best of an earlier sweep is not this one's.
        shutil.rmtree(folder / "best", ignore_errors=True)
        (folder / "best.yaml").unlink(missing_ok=True)
    log = SweepLog(folder, identity)
    log.write()
    return log


def write_best_settings(folder: Path, settings: Settings) -> dict[str, Any]:
    values = settings.model_dump(mode="json")
    with atomic_file(folder / "best.yaml") as draft:
        draft.write_text(yaml.safe_dump(values, sort_keys=False))
    return values
