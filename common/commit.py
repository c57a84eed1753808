"""Replace a folder's result with a staged one, on any pyarrow filesystem, surviving a crash.

Once the staged result is complete, a plan file lists the files to remove and to move. Until the
plan exists, the old result is valid. After that, whoever opens the folder next finishes the plan.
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
    """Move the `new` files from `staging` into its parent folder, and remove the `old` ones."""
    # run.json marks a run as complete, so it moves last for readers that ignore the plan.
    moved = sorted(new, key=lambda name: (name.endswith("run.json"), name))
    plan = {"remove": sorted(set(old).difference(moved)), "move": moved}
    with system.open_output_stream(f"{staging}/{PLAN}.part") as file:
        file.write(json.dumps(plan).encode())
    system.move(f"{staging}/{PLAN}.part", f"{staging}/{PLAN}")
    _apply_plan(system, staging)


def interrupted_commits(system: fs.FileSystem, folder: str) -> list[str]:
    """Return the staging folders in `folder` whose plan has not been finished."""
    entries = system.get_file_info(fs.FileSelector(folder, allow_not_found=True))
    hidden = (e.path for e in entries if e.base_name.startswith(HIDDEN) and not e.is_file)
    return [staging for staging in hidden if system.get_file_info(f"{staging}/{PLAN}").is_file]


def finish_commits(system: fs.FileSystem, folder: str) -> None:
    """Finish every interrupted commit in `folder`."""
    for staging in interrupted_commits(system, folder):
        _apply_plan(system, staging)


def make_folder(system: fs.FileSystem, path: PurePosixPath) -> None:
    """Create a folder, ignoring failure. If the folder was needed, the next write fails.

    Object stores need no folders, and refuse to create one for a user with rights to a prefix only.
    """
    with suppress(OSError):
        system.create_dir(str(path))


def _apply_plan(system: fs.FileSystem, staging: str) -> None:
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
