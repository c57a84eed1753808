"""`submit`, and the commands of `job`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from graphopt.cli import options
from graphopt.cluster.jobs import Jobs
from graphopt.common.errors import InputError
from graphopt.common.uri_names import is_uri, public
from graphopt.printing import note, print_json

Server = Annotated[
    str, Option("--address", metavar="URL", help="The cluster's Jobs server: http://HOST:8265.")
]
JobId = Annotated[str, Argument(metavar="ID", help="As `submit` printed it.")]


def submit(
    context: typer.Context,
    words: Annotated[
        list[str], Argument(metavar="-- COMMAND...", help="fit, pretrain, evaluate, lds or sweep.")
    ],
    address: Server,
    wait: Annotated[bool, Option(help="Follow the log, and fetch the output at the end.")] = True,
    driver_gpus: Annotated[
        float, Option(min=0, help="GPUs for the command itself, as for LDS. With 0, it uses none.")
    ] = 0,
) -> None:
    """Run a training command as a job on a Ray cluster."""
    from graphopt import jobs as client
    from graphopt.cli.words import parse_training

    command, jobs = parse_training(context.obj, words), Jobs(address)
    name = client.submit(jobs, command, driver_gpus)
    if not wait:
        print(name)
        return
    note(f"Submitted {name}")
    try:
        status = jobs.follow(name)
    except KeyboardInterrupt:
        note(f"The job goes on. To end it: graphopt job stop {name} --address {public(address)}")
        raise
    replaces = bool(command.values["overwrite"] or command.values.get("resume"))
    if not is_uri(command.output) and client.fetch(jobs, name, Path(command.output), replaces):
        note(f"Fetched the output to {command.output}")
    raise typer.Exit(status)


def status(name: JobId, address: Server, as_json: options.Json = False) -> None:
    """Print a job's status."""
    info = Jobs(address).info(name)
    if as_json:
        print_json({"id": name, "status": info.status.value, "exit_code": info.driver_exit_code})
    else:
        print(info.status.value)


def logs(
    name: JobId,
    address: Server,
    follow: Annotated[bool, Option("--follow", "-f", help="Go on until the job ends.")] = False,
) -> None:
    """Print a job's log."""
    if follow:
        raise typer.Exit(Jobs(address).follow(name))
    print(Jobs(address).logs(name), end="")


def stop(name: JobId, address: Server) -> None:
    """Stop a job. Fetch its output, and the same command with --resume goes on."""
    print(Jobs(address).stop(name).status.value)


def fetch(
    name: JobId,
    address: Server,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Default: the submitted command's.")
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Bring a job's output to this machine."""
    from graphopt import jobs as client

    jobs = Jobs(address)
    submitted = (jobs.info(name).metadata or {}).get("output")
    if submitted is None or is_uri(submitted):
        where = f"writes to {submitted}" if submitted else "was not sent by `graphopt submit`"
        raise InputError(f"{name} {where}, so there is nothing to fetch.")
    output = output or Path(submitted)
    if not client.fetch(jobs, name, output, overwrite):
        raise InputError(f"{name} has written nothing. See `graphopt job logs`.")
    note(f"Fetched the output to {output}")
