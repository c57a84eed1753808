"""The steps of every sweep: read the space, open the log, run the trials and keep the best."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import yaml

from graphopt.cluster.session import ray_session
from graphopt.cluster.sweep_log import RECORD, Goal, SweepLog, Trial
from graphopt.cluster.sweep_space import Space, parse_space
from graphopt.common.errors import InputError
from graphopt.common.files import write_text
from graphopt.common.outputs import writing
from graphopt.common.settings import Settings
from graphopt.progress import progress_bar
from graphopt.runs.checkpoints import check_same_job
from graphopt.runs.migrations import migrate_config, migrate_process_name
from graphopt.runs.results import SWEEP, SWEEP_FILES, input_files, run_files
from graphopt.settings import read_yaml, resolve

GOALS = {
    "rollouts": Goal("mean_error", "min"),
    "pretraining": Goal("final_distance", "min"),
    "links": Goal("auc", "max"),
    "lds": Goal("early_stop_accuracy", "max", tie_break="early_stop_loss"),
}


@dataclass(frozen=True)
class SweepRequest:
    """The options that every sweep has."""

    output: Path
    space: Path | None = None
    trials: int = 12
    resume: bool = False
    overwrite: bool = False
    address: str | None = None

    def resumed(self) -> dict[str, Any] | None:
        """Return the identity of the sweep that is to be resumed, if there is one."""
        latest = SWEEP.latest(self.output)
        has_begun = self.resume and RECORD in SWEEP.owned(latest)
        return SweepLog.read(latest).identity if has_begun else None

    def read_space(
        self, default: Mapping[str, Any], base: Settings, forbidden: Mapping[str, str]
    ) -> Space:
        """Return the user's space or the default. `forbidden` says why a setting cannot vary."""

        def validate(name: str, value: Any) -> Any:
            if name in forbidden:
                raise InputError(f"{name} {forbidden[name]}")
            return getattr(resolve(type(base), base.model_dump(), None, {name: value}), name)

        if self.space is None:
            return parse_space(default, validate)
        entries = migrate_config(read_yaml(self.space), self.space)
        try:
            return parse_space(entries, validate)
        except InputError as error:
            raise InputError(f"{self.space}: {error}") from None


@dataclass
class Search:
    """A search of `space` around the `base` settings."""

    request: SweepRequest
    space: Space
    base: Settings
    seed: int
    goal: Goal

    @contextmanager
    def open_output(self, job: dict[str, Any], kind: str, inputs: Iterable[Path]) -> Iterator[Path]:
        """Start Ray, and yield the folder in which the block is to leave the best run.

        An earlier sweep stays until the block has succeeded.

        Args:
            job: What must be unchanged for the sweep to be resumed, besides the space.
            kind: The kind of the best run.
            inputs: The files that the output must not replace.
        """
        request, output = self.request, self.request.output
        job = job | {"space": {name: asdict(values) for name, values in self.space.items()}}
        if resumed := request.resumed():
            check_same_job(output, resumed, job)
        elif not request.overwrite and RECORD in SWEEP.owned(SWEEP.latest(output)):
            raise InputError(f"{output} already holds a sweep. Add --resume or --overwrite.")
        with writing(
            output,
            SWEEP,
            [*SWEEP_FILES, *(f"best/{name}" for name in run_files(kind))],
            overwrite=request.overwrite,
            inputs=[*inputs, *input_files(request.space)],
            resumable=True,
            resume=resumed is not None,
        ) as folder:
            folder = folder.resolve()  # Trials run elsewhere.
            self.log = SweepLog(folder, job) if resumed is None else SweepLog.read(folder)
            for trial in self.log.trials:
                trial.settings.update(migrate_process_name(trial.settings))
            self.log.write()
            with ray_session(request.address, folder / "ray.log"):
                yield folder / "best"
            write_text(folder / "best.yaml", yaml.safe_dump(self.best_settings, sort_keys=False))

    def run(self, trial: Any, shared: Any, progress: bool = True, **options: Any) -> None:
        """Run the trials that the log lacks. `trial` and `options` are passed to `Sweep`."""
        from graphopt.cluster.sweep import Sweep, run_sweep

        count, first = self.request.trials, self.base.model_dump()
        sweep = Sweep(trial, self.space, self.goal, count, self.seed, first, **options)
        if (left := count - len(self.log.trials)) > 0:
            with progress_bar(left, progress, "trial") as advance:
                run_sweep(sweep, shared, self.log, lambda ended: advance(self._status(ended)))

    @property
    def best(self) -> Trial:
        """The finished trial with the best score."""
        return self.log.best(self.goal)

    @property
    def best_settings(self) -> dict[str, Any]:
        """Every setting of the best trial, swept or not."""
        values = self.base.model_dump() | self.best.settings
        return type(self.base)(**values).model_dump(mode="json")

    def _status(self, trial: Trial) -> str:
        if trial.status == "failed":
            return f"failed: {trial.error}"
        metric = self.goal.metric
        return f"{trial.status} at {metric.replace('_', ' ')} {trial.metrics[metric]:.3g}"
