"""The `sweep` commands."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from graphopt.cli import options
from graphopt.cli.lds import Table
from graphopt.cli.recording import reporting
from graphopt.printing import note, print_json, print_table

if TYPE_CHECKING:
    from graphopt.sweeps.search import Search, SweepRequest


@dataclass(frozen=True)
class Sweep(options.Training):
    """The options of every sweep."""

    space: Annotated[
        Path | None, Option(metavar="FILE", help="A YAML file of the settings and values to try.")
    ] = None
    trials: Annotated[int, Option(min=1, help="The total number of trials.")] = 12
    resume: options.Resume = False
    address: options.Address = None
    epsilon: options.NoEpsilon = None

    @contextmanager
    def request(self) -> Iterator["SweepRequest"]:
        """Yield the sweep's request, then write the reports on the sweep and its best run."""
        from graphopt.sweeps.search import SweepRequest

        output = self.output
        with reporting(output, self.report), reporting(output / "best", self.report):
            yield SweepRequest(
                output, self.space, self.trials, self.resume, self.overwrite, self.address
            )


def fit(
    source: options.Source,
    sweep: Sweep,
    score: Annotated[
        str,
        Option(
            help="How trials are scored: `rollouts` (the mean error of samples) or `links` (the "
            "policy's AUC on held-out edges)."
        ),
    ] = "rollouts",
    preset: Annotated[str, Option(help="The preset of `fit` that trials start from.")] = "default",
) -> None:
    """Tune the settings of `fit` on a graph (not a knowledge graph), and keep the best run."""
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
    """Tune the settings of `pretrain`, and keep the best run."""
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
        float | None,
        Option(
            min=0, help="GPUs per trial, which may be a fraction. Default: 1 if there is a GPU."
        ),
    ] = None,
) -> None:
    """Tune the settings of `lds`, and keep the best run."""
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
        print(
            f"\nTrial {search.best.number} is the best." + " Results of its run:" * bool(lds_report)
        )
        if lds_report:
            print_report(lds_report)
    note(f"Wrote {output / 'trials.tsv'}, {output / 'best.yaml'} and the run {output / 'best'}.")
