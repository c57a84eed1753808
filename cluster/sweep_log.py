"""A sweep's record of its trials. It is plain JSON, and all that resuming needs."""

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
    """Which of a trial's metrics to optimise. Among equals, the least `tie_break` wins."""

    metric: str
    mode: Literal["max", "min"] = "max"
    tie_break: str | None = None

    def rank(self, metrics: Metrics) -> tuple[float, float]:
        """Lower is better."""
        sign = -1 if self.mode == "max" else 1
        return sign * metrics[self.metric], metrics.get(self.tie_break or "", 0.0)


@dataclass(frozen=True)
class Trial:
    number: int
    status: Literal["finished", "stopped", "failed"]
    """`stopped` means stopped early by the scheduler."""
    settings: dict[str, Any]
    metrics: Metrics
    seconds: float
    error: str = ""


@dataclass
class SweepLog:
    """The trials that have ended. `identity` is whatever must not change between sittings."""

    folder: Path
    identity: dict[str, Any]
    trials: list[Trial] = field(default_factory=list)

    @classmethod
    def read(cls, folder: Path) -> SweepLog:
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
        self.trials.append(trial)
        self.write()
        checkpoint_written()

    def write(self) -> None:
        trials = [asdict(trial) for trial in self.trials]
        record = {"format": FORMAT, "identity": self.identity, "trials": trials}
        write_json(self.folder / RECORD, record, indent=2)
        write_table(self.frame(), self.folder / TABLE)

    def frame(self) -> pd.DataFrame:
        """A row for each trial."""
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
        """The best trial that ran to its end: only such a score can be had again."""
        finished = [trial for trial in self.trials if trial.status == "finished"]
        if not finished:
            first = next((trial.error for trial in self.trials if trial.error), "none")
            raise GraphOptError(
                f"No trial finished; {self.folder / TABLE} lists them. The first error: {first}"
            )
        return min(finished, key=lambda trial: goal.rank(trial.metrics))
