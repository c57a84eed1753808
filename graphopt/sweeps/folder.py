"""What every sweep does around its trials: read the space, open the record, keep the best."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import yaml

from graphopt.cluster.sweep_log import RECORD, SweepLog
from graphopt.cluster.sweep_space import Space, parse_space
from graphopt.common.errors import InputError
from graphopt.common.files import write_text
from graphopt.common.outputs import writing
from graphopt.common.settings import Settings
from graphopt.runs.checkpoints import check_same_job
from graphopt.runs.results import SWEEP, SWEEP_FILES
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


def begun_sweep(output: Path) -> SweepLog | None:
    """The record that `--resume` would go on with."""
    latest = SWEEP.latest(output)
    return SweepLog.read(latest) if RECORD in SWEEP.owned(latest) else None


@contextmanager
def open_log(
    output: Path,
    identity: dict[str, Any],
    space: Space,
    best_files: list[str],
    overwrite: bool,
    resume: bool,
    inputs: Collection[Path],
) -> Iterator[SweepLog]:
    """Yield the record so far, or a new one. An earlier sweep stays until this one has its best."""
    identity = identity | {"space": {name: asdict(values) for name, values in space.items()}}
    if not (resume or overwrite) and RECORD in SWEEP.owned(SWEEP.latest(output)):
        raise InputError(f"{output} holds a sweep. Add --resume, or --overwrite.")
    before, trials = begun_sweep(output) if resume else None, []
    resume = before is not None
    if before:
        check_same_job(output, before.identity, identity)
        identity, trials = before.identity, before.trials
    names = [*SWEEP_FILES, *(f"best/{name}" for name in best_files)]
    with writing(
        output, SWEEP, names, overwrite=overwrite, inputs=inputs, resumable=True, resume=resume
    ) as folder:
        # Trials run elsewhere, so the path is absolute.
        log = SweepLog(folder.resolve(), identity, trials)
        log.write()
        yield log


def write_settings(folder: Path, values: dict[str, Any]) -> None:
    write_text(folder / "best.yaml", yaml.safe_dump(values, sort_keys=False))
