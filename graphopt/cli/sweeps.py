"""The commands of `sweep`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from graphopt.cli import options
from graphopt.cli.lds import Table
from graphopt.cli.recording import recorded
from graphopt.printing import note, print_json, print_table

if TYPE_CHECKING:
    from graphopt.sweeps.search import Search, SweepRequest


@dataclass(frozen=True)
class Sweep(options.Training):
    """What every sweep takes."""

    space: Annotated[Path | None, Option(metavar="FILE", help="The values to try, as YAML.")] = None
    trials: Annotated[int, Option(min=1, help="How many trials in all.")] = 12
    resume: options.Resume = False
    address: options.Address = None

    @contextmanager
    def request(self) -> Iterator["SweepRequest"]:
        """Wrap the sweep, and then write the reports on it and on its best run."""
        from graphopt.sweeps.search import SweepRequest

        output = self.output
        with recorded(output, self.report), recorded(output / "best", self.report):
            yield SweepRequest(
                output, self.space, self.trials, self.resume, self.overwrite, self.address
            )


def fit(
    source: options.Source,
    sweep: Sweep,
    score: Annotated[
        str, Option(help="rollouts: the error of fresh graphs. links: the policy's AUC.")
    ] = "rollouts",
    preset: Annotated[str, Option(help="As for fit.")] = "default",
) -> None:
    """Try settings of `fit` on a plain graph, and keep the best run."""
    from graphopt.graph_data.io.flags import Flags
    from graphopt.models.fitting import FitRequest
    from graphopt.sweeps.formation import sweep_fit

    settings = sweep.settings()
    data, flags = source.read()
    fitting = FitRequest(None, preset, sweep.seed, sweep.config, settings, flags=Flags(**flags))
    with sweep.request() as request:
        search = sweep_fit(request, data, fitting, score)
    _print_search(search, sweep)


def pretrain(
    folder: options.Folder,
    sweep: Sweep,
    given: options.Given = None,
    validate: options.Validate = None,
) -> None:
    """Try settings of `pretrain`, and keep the best run."""
    from graphopt.models.fitting import FitRequest
    from graphopt.models.pretraining import read_corpora
    from graphopt.sweeps.formation import sweep_pretrain

    fitting = FitRequest(None, "default", sweep.seed, sweep.config, sweep.settings(), given=given)
    with sweep.request() as request:
        search = sweep_pretrain(request, read_corpora(folder, validate), fitting)
    _print_search(search, sweep)


def lds(
    table: Table,
    sweep: Sweep,
    gpus: Annotated[
        float | None, Option(min=0, help="GPUs for each trial, perhaps a fraction. One, if any.")
    ] = None,
) -> None:
    """Try hypergradient settings of LDS, and keep the best run."""
    from graphopt.sweeps.lds import sweep_lds

    base = table.classifier(sweep)
    with sweep.request() as request:
        search, model = sweep_lds(
            request, base, table.data, table.label, table.edges, table.sheet, gpus
        )
    _print_search(search, sweep, model.report_)


def _print_search(search: "Search", sweep: Sweep, lds_report: dict[str, Any] | None = None) -> None:
    """Print the trials, why any of them failed, and for LDS the report on the best run."""
    from graphopt.models.lds.summary import print_report

    def cell(value: Any) -> str:
        return f"{value:.4g}".replace("nan", "-") if isinstance(value, float) else str(value)

    trials, output = search.log.trials, sweep.output
    if sweep.as_json:
        more = {"report": lds_report} if lds_report else {}
        print_json({"trials": [*map(asdict, trials)], "best": asdict(search.best), **more})
    else:
        frame = search.log.frame().drop(columns="error")
        print_table([*frame], [[*map(cell, row)] for row in frame.itertuples(index=False)])
        for trial in trials:
            if trial.error:
                print(f"Trial {trial.number} failed. {trial.error}")
        print(f"\nTrial {search.best.number} is the best." + " Its run:" * bool(lds_report))
        if lds_report:
            print_report(lds_report)
    note(f"Wrote {output / 'trials.tsv'}, {output / 'best.yaml'} and the run {output / 'best'}.")
