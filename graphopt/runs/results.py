"""The kinds of result that graphopt writes, their files, and checks on output paths.

A result folder lists its files in a hidden manifest. If that is missing or damaged, the result is
recognised by its contents, using the private functions here.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import safetensors

from graphopt.common.commit import PLAN
from graphopt.common.errors import InputError
from graphopt.common.files import DRAFT, read_json
from graphopt.common.manifest import ResultKind
from graphopt.common.outputs import LOCK, check_place
from graphopt.graph_data.io.folders import data_files, find_file
from graphopt.graph_data.io.formats import TABLE_FORMATS, format_of
from graphopt.graph_data.io.tables import read_table

CACHES = ("link_ranker", "link_embedding", "inductive", "annotator")
"""Models that are fitted on first use and kept as `extra-NAME.safetensors`.

Only an export stores the annotator.
"""
SWEEP_FILES = ("sweep.json", "trials.tsv", "best.yaml", "ray.log")
EVALUATION_FILES = (
    "metrics.json",
    "metrics.tsv",
    "scores.tsv",
    "split/train.tsv",
    "split/test.tsv",
)
_MODEL_FILES = {
    "graph": ("graph.safetensors", "formation.safetensors"),
    "database": ("graph.safetensors",),
    "knowledge": ("graph.safetensors", "start.safetensors"),
    "lds": ("model.safetensors", "checkpoint.safetensors", "predictions.tsv", "edges.tsv"),
    "pretrained": ("pretrained.safetensors",),
}
_REVIEW_FILES = ("next.tsv", "doubted.tsv")
"""If an LDS run's report counts no doubted labels, files of these names are the user's own."""
_DOUBTED_EDGES = "doubted-edges.tsv"
CLONED = "checkpoint/cloned"
"""The checkpoint in which pretraining keeps each graph's cloned process."""
_SAC_FILES = ("policy.safetensors", "reward.safetensors", "checkpoint/state.safetensors", "ray.log")


def run_files(kind: str, has_policy: object = False) -> list[str]:
    """List the files that training may write for a run of this `kind`, with or without a policy."""
    common = ("run.json", "job.json", "nodes.json", "metrics.jsonl")
    more = (*_REVIEW_FILES, _DOUBTED_EDGES) if kind == "lds" else _SAC_FILES if has_policy else ()
    return [*common, *_MODEL_FILES[kind], *more]


def input_files(*sources: Any) -> list[Path]:
    """List the files behind a command's arguments, skipping any that is no path or stored model."""
    paths = (getattr(source, "path", source) for source in sources)
    return [f for p in paths if isinstance(p, str | os.PathLike) for f in data_files(Path(p))]


def check_output_file(path: Path, overwrite: bool, inputs: Iterable[Any] = ()) -> None:
    """Check, before any work is done, that a single output file may be written.

    Args:
        path: The file to write.
        overwrite: Whether an existing file may be replaced.
        inputs: The command's inputs, as for `input_files`.

    Raises:
        InputError: The path is an input, is part of a result, or exists without `overwrite`.
    """
    check_place(path, input_files(*inputs))
    if not path.exists():
        return
    if not path.is_file():
        raise InputError(f"{path} exists, and is not a plain file. Choose another output.")
    target = path.resolve()
    for folder in target.parents[:2]:
        for kind in KINDS:
            if target.relative_to(folder).as_posix() in {kind.manifest, *kind.owned(folder)}:
                raise InputError(
                    f"{path} is part of the {kind.name} in {folder}. Choose another output."
                )
    if not overwrite:
        raise InputError(f"{path} exists. Choose another output, or add --overwrite.")


def refuse_other_files(folder: Path) -> None:
    """Raise InputError if anything that is no part of a run would stay beside a private one."""
    owned = RUN.owned(folder) | {RUN.manifest, LOCK, PLAN}
    for path in sorted(folder.rglob("*")):
        is_own = path.relative_to(folder).as_posix() in owned or path.name.startswith(DRAFT)
        if not (is_own or RUN.staging(folder) in path.parents) and (
            path.is_symlink() or path.is_file()
        ):
            raise InputError(
                f"{path} would stay beside a private run, whose whole folder must be safe to hand "
                "over. Move it away, or choose another output."
            )


def _record(path: Path, *keys: str) -> dict[str, Any]:
    """Read a JSON object that has all these keys. Return an empty one for any other file."""
    with suppress(InputError):
        if isinstance(record := read_json(path), dict) and record.keys() >= set(keys):
            return record
    return {}


def _header(path: Path) -> list[str]:
    with suppress(InputError):
        return read_table(path, ("source", "target", "head", "tail", "node")).header or []
    return []


def _report(folder: Path) -> Iterator[str]:
    with suppress(OSError):
        if b"<footer>Written by graphopt" in (folder / "report.html").read_bytes():
            yield "report.html"


def _run(folder: Path) -> Iterator[str]:
    run = _record(folder / "run.json", "format", "kind", "settings", "libraries")
    job = _record(folder / "job.json", "data", "seed", "epochs", "reward_form")
    if run.get("kind") in _MODEL_FILES:
        names = run_files(run["kind"], run["settings"].get("epochs") or run.get("start_from"))
        report = run.get("report", {})
        others: tuple[str, ...] = () if "doubted" in report else _REVIEW_FILES
        others += () if report.get("doubted_edges") else (_DOUBTED_EDGES,)
        yield from (name for name in names if name not in others)
        yield from (*_report(folder), *(f"extra-{name}.safetensors" for name in CACHES))
    elif job:
        yield from run_files("knowledge" if "valid_share" in job else "graph", job["epochs"])
    else:
        with suppress(OSError, safetensors.SafetensorError):
            with safetensors.safe_open(folder / "checkpoint.safetensors", "np") as file:
                is_lds = {"notes", "weights.0"} <= set(file.keys())
            yield from ("checkpoint.safetensors", "metrics.jsonl") if is_lds else ()


def _samples(folder: Path) -> Iterator[str]:
    """Yield graph files that are numbered from 0 and have graphopt's header, and their node files.

    In a folder that also holds input data, the node files are the user's.
    """
    for first in folder.glob("graph-0.*"):
        header = _header(first) if format_of(first) in TABLE_FORMATS else ["source", "target"]
        nodes = _header(folder / "nodes.tsv")
        is_plain = header == ["source", "target"] and nodes[:1] == ["node"]
        if is_plain or header == ["head", "relation", "tail"]:
            names = (first.name.replace("0", str(number), 1) for number in count())
            yield from takewhile(lambda name: (folder / name).is_file(), names)
        is_data = find_file(folder, "edges") or find_file(folder, "train")
        if is_plain and not is_data and set(nodes) <= {"node", "label", "split"}:
            yield from ("nodes.tsv", "features.npz")


def _evaluation(folder: Path) -> Iterator[str]:
    if record := _record(folder / "metrics.json", "metrics", "notes", "split", "seed"):
        more = ("valid.tsv",) if "entities" in record else ("nodes.tsv", "features.npz")
        yield from (*EVALUATION_FILES, *_report(folder), *(f"split/{name}" for name in more))


def _sweep(folder: Path) -> Iterator[str]:
    if _record(folder / "sweep.json", "format", "identity", "trials"):
        yield from (*SWEEP_FILES, *_report(folder))


RUN = ResultKind("run", "run.json", _run)
SAMPLES = ResultKind("samples", "", _samples)
EVALUATION = ResultKind("evaluation", "metrics.json", _evaluation, {"run": RUN})
SWEEP = ResultKind("sweep", "best/run.json", _sweep, {"best": RUN})
KINDS = (SWEEP, EVALUATION, RUN, SAMPLES)
