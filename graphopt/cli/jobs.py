"""The `submit` command and the `job` commands."""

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
    str,
    Option("--address", metavar="URL", help="The cluster's Ray Jobs server, as http://HOST:8265."),
]
JobId = Annotated[str, Argument(metavar="ID", help="The job id that `submit` printed.")]


def submit(
    context: typer.Context,
    words: Annotated[
        list[str],
        Argument(
            metavar="-- COMMAND...",
            help="The command to run, with its options: fit, pretrain, evaluate, lds or sweep.",
        ),
    ],
    address: Server,
    wait: Annotated[bool, Option(help="Stream the log, then download the output.")] = True,
    driver_gpus: Annotated[
        float,
        Option(
            min=0, help="GPUs for the command's own process, as LDS needs. With 0, it sees no GPU."
        ),
    ] = 0,
) -> None:
    """Run a training command as a job on a Ray cluster.

    This uploads graphopt's code and the command's local input files, up to 500 MiB.
    """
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
        note(
            f"The job is still running. To stop it: graphopt job stop {name} --address "
            f"{public(address)}"
        )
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
    follow: Annotated[
        bool, Option("--follow", "-f", help="Stream the log until the job ends.")
    ] = False,
) -> None:
    """Print a job's log."""
    if follow:
        raise typer.Exit(Jobs(address).follow(name))
    print(Jobs(address).logs(name), end="")


def stop(name: JobId, address: Server) -> None:
    """Stop a job. To continue it later, fetch its output and submit it again with --resume."""
    print(Jobs(address).stop(name).status.value)


def fetch(
    name: JobId,
    address: Server,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="The folder to write. Default: the submitted -o path."),
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Download a job's output to this machine."""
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
