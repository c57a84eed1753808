"""Convert linked tables from and to PyG's `HeteroData`."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from graphopt.common.errors import InputError, notice
from graphopt.graph_data.database.tables import Database, Link, LinkedTable

MOST_WIDTH = 64
"""A wider tensor, such as a bag of words, is not drawn."""


def from_hetero(data: Any) -> Database:
    """Make a table of each node type and each edge type.

    A reversed type is only remembered, and so is the second direction of an undirected one.
    """
    from torch_geometric.utils import is_undirected

    tables, layout, skipped = {}, [], []

    def add(kind: Any, store: Any, ids: dict[str, np.ndarray], **keys: Any) -> None:
        name, count, tensors = "__".join(np.ravel(kind)), len(next(iter(ids.values()))), {}
        columns: dict[str, Any] = {}
        for field, value in store.items():
            if field in ("edge_index", "num_nodes"):
                continue
            shape = tuple(getattr(value, "shape", ()))
            if shape[:1] != (count,) or len(shape) > 2 or np.prod(shape[1:]) > MOST_WIDTH:
                skipped.append(f"{name}.{field}")
                continue
            matrix = value.detach().cpu().to_dense().numpy().reshape(count, -1)
            tensors[field] = [[*shape[1:]], str(matrix.dtype)]
            columns |= {f"{field} {at}": one.tolist() for at, one in enumerate(matrix.T)}
        tables[name] = LinkedTable(name, pd.DataFrame(ids | columns).astype(object), **keys)
        layout.append({"kind": kind, "table": name, "tensors": tensors})

    for kind in data.node_types:
        add(kind, data[kind], {"node": np.arange(data[kind].num_nodes or 0)}, key=("node",))
    for kind in data.edge_types:
        if "edge_index" not in data[kind] or not {kind[0], kind[2]} <= set(data.node_types):
            raise InputError(f"The edge type {kind} needs `edge_index`, and both its node types.")
        index = data[kind].edge_index
        mirrors = [
            one["table"]
            for one in layout
            if "tensors" in one
            and tuple(one["kind"][::-2]) == kind[::2]
            and index.flip(0).equal(data[tuple(one["kind"])].edge_index)
        ]
        if mirrors:
            layout.append({"kind": kind, "table": mirrors[0]})
            continue
        ends = dict(zip(("source", "target"), index.cpu().numpy(), strict=True))
        add(kind, data[kind], ends, links=(Link(("source",), kind[0]), Link(("target",), kind[2])))
        if kind[0] == kind[2] and index.numel() and is_undirected(index):
            table, layout[-1]["undirected"] = tables[layout[-1]["table"]], True
            cells = table.cells[ends["source"] <= ends["target"]].reset_index(drop=True)
            tables[table.name] = replace(table, cells=cells)
    if skipped:
        notice(f"Left out, since they are not one of {MOST_WIDTH} numbers for each row: {skipped}.")
    return Database(tables, "pyg", layout)


def to_hetero(database: Database, frames: dict[str, pd.DataFrame]) -> Any:
    """Return drawn tables as a `HeteroData` with the types of the one that was read."""
    import torch
    from torch_geometric.data import HeteroData

    data = HeteroData()
    for entry in database.layout:
        kind, frame = entry["kind"], frames[entry["table"]]
        if entry.get("undirected"):
            ends = np.sort(frame[["source", "target"]])
            frame = frame.assign(source=ends[:, 0], target=ends[:, 1])
            back = frame.assign(source=ends[:, 1], target=ends[:, 0])
            frame = pd.concat([frame, back]).drop_duplicates(["source", "target"])
        store = data[kind if isinstance(kind, str) else tuple(kind)]
        if isinstance(kind, str):
            store.num_nodes = len(frame)
        else:
            sides = zip(
                kind[::2] if "tensors" in entry else kind[::-2], ("source", "target"), strict=True
            )
            index = np.array([pd.Index(frames[n]["node"]).get_indexer(frame[c]) for n, c in sides])
            store.edge_index = torch.tensor(index if "tensors" in entry else index[::-1].copy())
        for field, (shape, dtype) in entry.get("tensors", {}).items():
            matrix = frame[[f"{field} {at}" for at in range(int(np.prod(shape)))]].to_numpy(dtype)
            store[field] = torch.tensor(matrix.reshape(len(frame), *shape))
    return data
