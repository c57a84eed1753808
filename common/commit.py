"""Swap a staged result into its folder, on any of pyarrow's filesystems.

The swap is planned in one file once the new result is whole. Without a plan the old result
stands. With one, whoever opens the folder next carries it out, however far it had come.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import PurePosixPath

from pyarrow import fs

from graphopt.common.files import HIDDEN
from graphopt.common.manifest import is_inside

PLAN = f"{HIDDEN}-plan.json"


def commit(system: fs.FileSystem, staging: str, new: Iterable[str], old: Iterable[str]) -> None:
    """Put the `new` files of `staging` into the folder above it, in place of the `old` ones."""
    # run.json says that a run is whole, so a reader that knows no plans should see it last.
    moved = sorted(new, key=lambda name: (name.endswith("run.json"), name))
    plan = {"remove": sorted(set(old).difference(moved)), "move": moved}
    with system.open_output_stream(f"{staging}/{PLAN}.part") as file:
        file.write(json.dumps(plan).encode())
    system.move(f"{staging}/{PLAN}.part", f"{staging}/{PLAN}")
    _carry_out(system, staging)


def interrupted_commits(system: fs.FileSystem, folder: str) -> list[str]:
    """The folder's staging folders that have a plan."""
    entries = system.get_file_info(fs.FileSelector(folder, allow_not_found=True))
    hidden = (e.path for e in entries if e.base_name.startswith(HIDDEN) and not e.is_file)
    return [staging for staging in hidden if system.get_file_info(f"{staging}/{PLAN}").is_file]


def finish_commits(system: fs.FileSystem, folder: str) -> None:
    for staging in interrupted_commits(system, folder):
        _carry_out(system, staging)


def make_folder(system: fs.FileSystem, path: PurePosixPath) -> None:
    """An object store needs no folders, and denies them to a user with rights to a prefix alone.

    Where the folder was needed, the write that follows fails.
    """
    with suppress(OSError):
        system.create_dir(str(path))


def _carry_out(system: fs.FileSystem, staging: str) -> None:
    folder = PurePosixPath(staging).parent
    with system.open_input_stream(f"{staging}/{PLAN}") as file:
        plan = json.loads(file.read())
    for name in filter(is_inside, plan["remove"]):
        if system.get_file_info(str(folder / name)).is_file:
            system.delete_file(str(folder / name))
    for name in filter(is_inside, plan["move"]):
        if system.get_file_info(f"{staging}/{name}").is_file:
            make_folder(system, (folder / name).parent)
            system.move(f"{staging}/{name}", str(folder / name))
    system.delete_dir(staging)
