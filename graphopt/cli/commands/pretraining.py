"""pretrain."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import graphopt
from graphopt.cli import options
from graphopt.cli.recording import recorded
from graphopt.printing import print_summary

app = typer.Typer()

Folder = Annotated[
    Path, Argument(metavar="FOLDER", help="With a file, or a data folder, for each graph.")
]
Validate = Annotated[
    Path | None, Option(metavar="FOLDER", help="Other graphs, on which the policy is chosen.")
]


@app.command()
def pretrain(
    folder: Folder,
    output: options.Output,
    given: options.Given = None,
    validate: Validate = None,
    resume: options.Resume = False,
    seed: options.Seed = 0,
    config: options.Config = None,
    assignments: options.Assignments = None,
    address: options.Address = None,
    runners: options.Runners = None,
    learners: options.Learners = None,
    gpus: options.Gpus = None,
    tensorboard: options.TensorBoard = False,
    report: options.Report = True,
    as_json: options.Json = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Train one policy, reward and encoder on many graphs, for `fit --start-from`."""
    settings = options.settings(assignments, runners=runners, learners=learners, gpus=gpus)
    with recorded(output, report, tensorboard):
        model = graphopt.pretrain(
            folder,
            output,
            given=given,
            validate=validate,
            seed=seed,
            config=config,
            address=address,
            resume=resume,
            overwrite=overwrite,
            progress=True,
            **settings,
        )
    print_summary(model.summary(), output, as_json)
