"""`graphopt sweep`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from graphopt.cli import options
from graphopt.cli.commands.lds import Edges, FillMissing, Label, Preset
from graphopt.cli.commands.pretraining import Folder, Validate
from graphopt.cli.recording import recorded
from graphopt.printing import note, print_json, print_table

app = typer.Typer()
sweep = typer.Typer(no_args_is_help=True, help="Search for good settings with Ray Tune.")
app.add_typer(sweep, name="sweep")

SpaceFile = Annotated[
    Path | None, typer.Option("--space", metavar="FILE", help="The values to try, as YAML.")
]
Trials = Annotated[int, typer.Option(min=1, help="How many trials in all.")]
TrialGpus = Annotated[
    float | None,
    typer.Option("--gpus", min=0, help="GPUs for each trial, perhaps a fraction. One, if any."),
]


@sweep.command("fit")
def sweep_fit_command(
    data: options.Data,
    output: options.Output,
    space: SpaceFile = None,
    trials: Trials = 12,
    score: Annotated[
        str, typer.Option(help="rollouts: the error of fresh graphs. links: the policy's AUC.")
    ] = "rollouts",
    preset: Annotated[str, typer.Option(help="As for fit.")] = "default",
    directed: options.Directed = None,
    bipartite: options.Bipartite = False,
    weight: options.Weight = None,
    unweighted: options.Unweighted = False,
    time: options.Time = None,
    node_table: options.NodeTable = None,
    columns: options.Columns = None,
    sheet: options.Sheet = None,
    resume: options.Resume = False,
    address: options.Address = None,
    report: options.Report = True,
    seed: options.Seed = 0,
    config: options.Config = None,
    assignments: options.Assignments = None,
    as_json: options.Json = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Try settings of `fit` on a plain graph, and keep the best run."""
    from graphopt.graph_data.io.flags import Flags
    from graphopt.sweeps.fit import FitSweep, sweep_fit

    request = FitSweep(
        output=output,
        score=score,
        trials=trials,
        space=space,
        preset=preset,
        seed=seed,
        config=config,
        overrides=options.settings(assignments),
        address=address,
        resume=resume,
        overwrite=overwrite,
    )
    source, flags = options.source(
        data, columns, sheet, unweighted, directed, bipartite, weight, time, node_table
    )
    with recorded(output, report), recorded(output / "best", report):
        log, best = sweep_fit(source, request, Flags(**flags))
    _print_best(log, best, output, as_json)


@sweep.command("pretrain")
def sweep_pretrain_command(
    folder: Folder,
    output: options.Output,
    space: SpaceFile = None,
    trials: Trials = 12,
    given: options.Given = None,
    validate: Validate = None,
    resume: options.Resume = False,
    address: options.Address = None,
    report: options.Report = True,
    seed: options.Seed = 0,
    config: options.Config = None,
    assignments: options.Assignments = None,
    as_json: options.Json = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Try settings of `pretrain`, and keep the best run."""
    from graphopt.models.pretraining import read_corpora
    from graphopt.sweeps.fit import FitSweep
    from graphopt.sweeps.pretraining import SCORE, sweep_pretrain

    overrides = options.settings(assignments)
    request = FitSweep(
        output, SCORE, trials, space, "default", seed, config, overrides, address, resume, overwrite
    )
    with recorded(output, report), recorded(output / "best", report):
        log, best = sweep_pretrain(read_corpora(folder, validate), given, request)
    _print_best(log, best, output, as_json)


def _print_best(log: Any, best: Any, output: Path, as_json: bool) -> None:
    if as_json:
        print_json({"trials": [asdict(trial) for trial in log.trials], "best": asdict(best)})
    else:
        print_trials(log)
        print(f"\nTrial {best.number} is the best.")
    _announce(output)


@sweep.command("lds")
def sweep_lds_command(
    data: options.Data,
    output: options.Output,
    space: SpaceFile = None,
    trials: Trials = 12,
    preset: Preset = "default",
    label: Label = None,
    sheet: options.Sheet = None,
    edges: Edges = None,
    fill_missing: FillMissing = False,
    resume: options.Resume = False,
    address: options.Address = None,
    gpus: TrialGpus = None,
    report: options.Report = True,
    seed: options.Seed = 0,
    config: options.Config = None,
    assignments: options.Assignments = None,
    as_json: options.Json = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Try hypergradient settings of LDS, and keep the best run."""
    from graphopt.models.lds.classifier import LDSClassifier
    from graphopt.models.lds.summary import print_report
    from graphopt.settings import parse_assignments
    from graphopt.sweeps.lds import GOAL, SweepRequest, sweep_lds

    model = LDSClassifier(
        preset,
        fill_missing=fill_missing or None,
        settings=parse_assignments(assignments),
        config=config,
        random_state=seed,
        verbose=True,
    )
    request = SweepRequest(model, output, space, trials, resume, overwrite, address, gpus)
    with recorded(output, report), recorded(output / "best", report):
        result = sweep_lds(request, data, label, edges, sheet)
    best, outcome = result.best, result.model.report_
    if as_json:
        ended = [asdict(trial) for trial in result.log.trials]
        print_json({"trials": ended, "best": asdict(best), "report": outcome})
    else:
        print_trials(result.log)
        print(f"\nTrial {best.number} is the best. Its run:")
        print_report(outcome)
    if outcome["methods"]["LDS"][GOAL.metric] != best.metrics[GOAL.metric]:
        note("The run's score differs from its trial's, as it may on other hardware.")
    _announce(output)


def _announce(output: Path) -> None:
    note(f"Wrote {output / 'trials.tsv'}, {output / 'best.yaml'} and the run {output / 'best'}.")


def print_trials(log: Any) -> None:
    """Print a `SweepLog` as a table, and under it why any trial failed."""

    def cell(value: Any) -> str:
        return f"{value:.4g}".replace("nan", "-") if isinstance(value, float) else str(value)

    frame = log.frame().drop(columns="error")
    print_table(list(frame.columns), [[*map(cell, row)] for row in frame.itertuples(index=False)])
    for trial in log.trials:
        if trial.error:
            print(f"Trial {trial.number} failed. {trial.error}")
