"""A sweep's record of its trials, in plain JSON. Resuming needs nothing else."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from graphopt.common.backups import checkpoint_written
from graphopt.common.errors import GraphOptError, InputError
from graphopt.common.files import write_json
from graphopt.graph_data.io.tables import write_table

RECORD = "sweep.json"
TABLE = "trials.tsv"
FORMAT = 1

Metrics = dict[str, float]


@dataclass(frozen=True)
class Goal:
    """The metric to optimise. Ties go to the trial with the lowest `tie_break` metric."""

    metric: str
    mode: Literal["max", "min"] = "max"
    tie_break: str | None = None

    def rank(self, metrics: Metrics) -> tuple[float, float]:
        """Return a sort key for a trial's metrics. Lower is better."""
        sign = -1 if self.mode == "max" else 1
        return sign * metrics[self.metric], metrics.get(self.tie_break or "", 0.0)


@dataclass(frozen=True)
class Trial:
    """The settings and the result of one trial."""

    number: int
    status: Literal["finished", "stopped", "failed"]
    """`stopped` means stopped early by the scheduler."""
    settings: dict[str, Any]
    metrics: Metrics
    seconds: float
    error: str = ""


@dataclass
class SweepLog:
    """The trials that have ended. `identity` holds what must match for a sweep to be resumed."""

    folder: Path
    identity: dict[str, Any]
    trials: list[Trial] = field(default_factory=list)

    @classmethod
    def read(cls, folder: Path) -> SweepLog:
        """Read the log in `folder`, or raise `InputError` if it is damaged or too new."""
        try:
            record = json.loads((folder / RECORD).read_bytes())
            if record["format"] <= FORMAT:
                return cls(folder, record["identity"], [Trial(**row) for row in record["trials"]])
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{folder / RECORD} is damaged. Start again with --overwrite."
            ) from None
        raise InputError(f"{folder} was written by a newer graphopt. Upgrade to open it.")

    def add(self, trial: Trial) -> None:
        """Append a trial, and save the log as a checkpoint."""
        self.trials.append(trial)
        self.write()
        checkpoint_written()

    def write(self) -> None:
        """Write the JSON record and the table of trials."""
        trials = [asdict(trial) for trial in self.trials]
        record = {"format": FORMAT, "identity": self.identity, "trials": trials}
        write_json(self.folder / RECORD, record, indent=2)
        write_table(self.frame(), self.folder / TABLE)

    def frame(self) -> pd.DataFrame:
        """Return a table with one row per trial."""
        rows = [
            {"trial": t.number, "status": t.status, **t.metrics, **t.settings} for t in self.trials
        ]
        metrics = dict.fromkeys(name for trial in self.trials for name in trial.metrics)
        settings = dict.fromkeys(name for trial in self.trials for name in trial.settings)
        frame = pd.DataFrame(rows, columns=["trial", "status", *metrics, *settings])
        frame["seconds"] = [round(trial.seconds, 1) for trial in self.trials]
        frame["error"] = [trial.error for trial in self.trials]
        return frame

    def best(self, goal: Goal) -> Trial:
        """Return the best finished trial. The score of a stopped trial is not reproducible."""
        finished = [trial for trial in self.trials if trial.status == "finished"]
        if not finished:
            first = next((trial.error for trial in self.trials if trial.error), "none")
            raise GraphOptError(
                f"No trial finished; {self.folder / TABLE} lists them. The first error: {first}"
            )
        return min(finished, key=lambda trial: goal.rank(trial.metrics))
