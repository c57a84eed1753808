"""Read and write run folders. They hold only JSON and safetensors, so loading one runs no code."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import safetensors.numpy
import scipy.sparse as sp

from graphopt import __version__
from graphopt.common.arrays import Arrays, join, part, read_arrays
from graphopt.common.errors import InputError, damaged_error
from graphopt.common.files import atomic_file, read_json, write_json, write_text
from graphopt.common.manifest import checksum
from graphopt.common.outputs import finish_interrupted_write
from graphopt.graph_data.edge_rows import EdgeRows
from graphopt.graph_data.graph import Features, Graph, id_array
from graphopt.graph_data.triples import KnowledgeGraph
from graphopt.runs.migrations import has_checksums, migrate_keys, migrate_manifest, migrate_rows
from graphopt.runs.results import CACHES, RUN

FORMAT = 4
LIBRARIES = ("numba", "numpy", "ray", "torch", "torch-geometric")
RUN_KINDS = {
    "graph": "predict",
    "database": "generate",
    "knowledge": "complete",
    "lds": "classify",
    "pretrained": "fit --start-from",
}
"""Each kind of run, and the command that uses it."""
IDENTIFYING = ("run.json", "nodes.json", "graph.safetensors")


def write_run(
    folder: Path, kind: str, manifest: Mapping[str, Any], arrays: Mapping[str, Arrays]
) -> None:
    """Write each group of arrays, and then `run.json`, which marks the run as finished."""
    for name, group in arrays.items():
        store_arrays(folder, name, group)
    libraries = {"graphopt": __version__} | {name: version(name) for name in LIBRARIES}
    head = {"format": FORMAT, "kind": kind, **manifest, "libraries": libraries}
    write_json(folder / "run.json", head, indent=2)


def read_run(folder: Path, kind: str | None = None) -> dict[str, Any]:
    """Read `run.json`, and check that this version of graphopt can use the run.

    Args:
        folder: The run folder.
        kind: The key of `RUN_KINDS` that the run must have, or None for any.

    Returns:
        The contents as stored. `open_run` also migrates them.

    Raises:
        InputError: The run is missing, unfinished, damaged, too new or of another kind.
    """
    finish_interrupted_write(folder)
    if not (folder / "run.json").is_file():
        cause = "has no run.json, so it is not a finished run" if folder.exists() else "is missing"
        raise InputError(f"{folder} {cause}. Name the folder that training wrote with -o.")
    manifest = read_json(folder / "run.json")
    if not isinstance(manifest, dict) or not isinstance(manifest.get("format"), int):
        raise InputError(f"{folder / 'run.json'} was not written by graphopt.")
    if manifest["format"] > FORMAT:
        raise InputError(f"{folder} was written by a newer graphopt. Upgrade to open it.")
    if manifest.get("kind") not in RUN_KINDS:
        raise damaged_error(folder / "run.json")
    if kind is not None and manifest["kind"] != kind:
        raise InputError(
            f"{folder} is a run of kind {manifest['kind']!r}, but {kind!r} is needed here."
        )
    return manifest


def open_run(folder: Path, kind: str) -> dict[str, Any]:
    """Like `read_run`, but also verify the checksums and migrate the result to this format."""
    manifest = read_run(folder, kind)
    if has_checksums(manifest) and (folder / RUN.manifest).exists():
        # Another process may be adding a cache, which it lists before writing. So find the files
        # before reading the list.
        caches = [f"extra-{name}.safetensors" for name in CACHES]
        caches = [name for name in caches if (folder / name).exists()]
        listed = RUN.listed(folder)
        for name in (*listed, *caches):
            is_read = name in (*IDENTIFYING, "metrics.jsonl") or Path(name).suffix == ".safetensors"
            path, expected = folder / name, listed.get(name, "unlisted")
            if is_read and "/" not in name and expected and path.is_file():
                require(checksum(path) == expected, path)
    with reading(folder / "run.json"):
        return migrate_manifest(manifest)


def fingerprint(folder: Path) -> list[str]:
    """Return checksums that tell the run in a folder from any run that replaces it."""
    return [checksum(folder / name) for name in IDENTIFYING]


def require(is_sound: Any, *paths: Path) -> None:
    """Raise an `InputError` that reports these paths as damaged, unless `is_sound` is true."""
    if not is_sound:
        raise damaged_error(*paths)


@contextmanager
def reading(*paths: Path) -> Iterator[None]:
    """Report these files as damaged if the block finds a part missing or of the wrong shape."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, RuntimeError):
        raise damaged_error(*paths) from None


def store_arrays(folder: Path, name: str, arrays: Arrays) -> None:
    """Write arrays atomically to `NAME.safetensors` in a folder."""
    contiguous = {key: np.asarray(array, order="C") for key, array in arrays.items()}
    with atomic_file(folder / f"{name}.safetensors") as draft:
        draft.write_bytes(safetensors.numpy.save(contiguous))


def load_arrays(folder: Path, name: str) -> Arrays:
    """Read `NAME.safetensors` from a folder, with any keys of earlier formats renamed."""
    return migrate_keys(name, read_arrays(folder / f"{name}.safetensors"))


def write_metrics(folder: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    """Replace a folder's `metrics.jsonl` with these rows."""
    write_text(folder / "metrics.jsonl", "".join(json.dumps(row) + "\n" for row in rows))


def append_metrics(folder: Path, row: Mapping[str, Any]) -> None:
    """Add one epoch's line to `metrics.jsonl`."""
    with (folder / "metrics.jsonl").open("a") as file:
        file.write(json.dumps(row) + "\n")


def read_metrics(folder: Path, count: int | None = None) -> list[dict[str, Any]]:
    """Return the first `count` rows of a folder's `metrics.jsonl`, or all of them."""
    path = folder / "metrics.jsonl"
    with reading(path):
        lines = path.read_text().splitlines() if path.exists() else []
        return [json.loads(line) for line in lines[:count]]


def store_graph(folder: Path, graph: Graph | KnowledgeGraph) -> None:
    """Write a graph as `graph.safetensors` and the id map `nodes.json`."""
    if isinstance(graph, Graph):
        arrays = {"edges": graph.edges} | pack_features(graph.features)
        arrays |= {} if graph.member is None else {"member": graph.member}
        arrays |= pack_rows(graph)
        columns = {"ids": graph.ids, "labels": graph.labels, "split": graph.split}
        columns |= attribute_columns(graph) | detail_cells(graph)
    else:
        arrays = {"train": graph.train, "valid": graph.valid}
        columns = {"ids": graph.entities, "relations": graph.relations}
    store_arrays(folder, "graph", arrays)
    names = {key: None if cells is None else pack_ids(cells) for key, cells in columns.items()}
    write_json(folder / "nodes.json", names)


def load_graph(folder: Path, manifest: Mapping[str, Any]) -> Graph | KnowledgeGraph:
    """Read the graph that `store_graph` wrote. `manifest` is the run's migrated `run.json`."""
    arrays, stored = load_arrays(folder, "graph"), read_json(folder / "nodes.json")
    with reading(folder / "run.json"):
        dropped = manifest["dropped"]
    with reading(folder / "nodes.json", folder / "graph.safetensors"):
        names: Any = {
            key: None if cells is None else unpack_ids(cells) for key, cells in stored.items()
        }
        if manifest["kind"] == "knowledge":
            triples = arrays["train"], arrays["valid"]
            return KnowledgeGraph(names["ids"], names["relations"], *triples, dropped)
        columns = unpack_features(arrays), names["labels"], names["split"]
        graph = Graph(names["ids"], arrays["edges"], *columns, dropped, arrays.get("member"))
        attributes, rows = part(names, "attributes"), part(arrays, "rows")
        held: Any = {name: value if value.ndim else value.item() for name, value in rows.items()}
        if cells := part(names, "details").items():
            held["details"] = pd.DataFrame(
                {
                    name: pd.Categorical.from_codes(codes, pd.Index(distinct, dtype=object))
                    for (name, distinct), codes in zip(cells, held["details"].T, strict=True)
                }
            )
        return replace(
            graph,
            attributes=pd.DataFrame(attributes, dtype=object) if attributes else None,
            rows=EdgeRows(**migrate_rows(held, manifest)) if rows else None,
            flagged=manifest["flagged"],
            first_side=int(arrays.get("first_side", 0)),
        )


def pack_rows(graph: Graph) -> Arrays:
    """Return a graph's directions, weights, times and sides as arrays, where it has them."""
    fields = vars(graph.rows) if graph.rows is not None else {}
    if (details := fields.get("details")) is not None:
        fields = fields | {"details": np.column_stack([details[n].cat.codes for n in details])}
    rows = join(
        rows={name: np.asarray(value) for name, value in fields.items() if value is not None}
    )
    return rows | ({"first_side": np.array(graph.first_side)} if graph.is_bipartite else {})


def attribute_columns(graph: Graph) -> Arrays:
    """Return a graph's node attributes, each under the key `attributes/NAME`."""
    columns = () if graph.attributes is None else graph.attributes.items()
    return join(attributes={name: cells.to_numpy() for name, cells in columns})


def detail_cells(graph: Graph) -> Arrays:
    """Return the distinct cells of a log's further columns, each under the key `details/NAME`."""
    columns = () if graph.rows is None or graph.rows.details is None else graph.rows.details.items()
    return join(details={name: cells.cat.categories.to_numpy() for name, cells in columns})


def pack_features(features: Features | None) -> Arrays:
    """Return dense or sparse node features as named arrays."""
    if features is None:
        return {}
    if isinstance(features, np.ndarray):
        return {"features": features}
    parts = ("data", "indices", "indptr", "shape")
    return {f"features.{name}": np.asarray(getattr(features, name)) for name in parts}


def unpack_features(arrays: Arrays) -> Features | None:
    """Undo `pack_features`."""
    if "features.data" not in arrays:
        return arrays.get("features")
    parts = tuple(arrays[f"features.{name}"] for name in ("data", "indices", "indptr"))
    return sp.csr_array(parts, tuple(arrays["features.shape"]))


def pack_ids(ids: np.ndarray) -> list[Any]:
    """Convert ids to JSON values. Text, numbers and tuples keep their type; others become text."""

    def plain(name: Any) -> Any:
        if isinstance(name, np.generic):
            name = name.item()
        if isinstance(name, tuple):
            return [plain(part) for part in name]
        return name if isinstance(name, str | int | float) else str(name)

    return [plain(name) for name in ids]


def unpack_ids(values: list[Any]) -> np.ndarray:
    """Undo `pack_ids`."""

    def hashable(value: Any) -> Any:
        return tuple(map(hashable, value)) if isinstance(value, list) else value

    return id_array(map(hashable, values))
