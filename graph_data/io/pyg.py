"""Convert graphs from and to PyTorch Geometric objects."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from graphopt.common.errors import InputError, notice
from graphopt.graph_data.graph import NO_EDGES, Graph, id_array
from graphopt.graph_data.io.flags import PLAIN, Flags
from graphopt.graph_data.io.networks import as_numbers, from_entries
from graphopt.graph_data.limits import check_limits

MASKS = {"train": "train_mask", "val": "val_mask", "test": "test_mask"}
"""The test mask is last, so that a node in two masks is not trained on."""
WEIGHTS = ("edge_weight", "weight", "edge_attr")


def from_pyg(data: Any, flags: Flags) -> Graph:
    """Convert a `Data` or `TemporalData` to a graph, or a `Batch` or `Dataset` to a collection."""
    from torch_geometric.data import Batch, Dataset, HeteroData, TemporalData

    if isinstance(data, Batch | Dataset):
        members = data.to_data_list() if isinstance(data, Batch) else list(data)
        flags = flags if len(members) == 1 else PLAIN
        return Graph.collection([from_pyg(member, flags) for member in members])
    if isinstance(data, HeteroData):
        raise InputError(
            "A HeteroData has several types of node or edge, which only fit and compare take. Give "
            "`data.to_homogeneous()`, whose edge types become relations, or a data frame of the "
            "edges of one type."
        )
    if flags.bipartite:
        raise InputError(
            "A PyG Data has only one kind of node. For a bipartite graph, give a data frame of "
            "edges."
        )
    if "adj_t" in data and "edge_index" not in data:
        raise InputError(
            "This Data stores its edges in `adj_t`, but graphopt needs `edge_index`. Set it."
        )
    n, index = data.num_nodes or 0, data.edge_index
    check_limits("The Data", n, 0)
    pairs = NO_EDGES if index is None else index.cpu().numpy().T.astype(np.int64)
    if pairs.shape[1:] != (2,) or ((pairs < 0) | (pairs >= n)).any():
        raise InputError(f"`edge_index` needs two rows of node numbers from 0 to {n - 1}.")
    if isinstance(data, TemporalData):
        flags = replace(flags, time="t") if flags.time in (None, "time") and "t" in data else flags
        return _edges(data, n, pairs, flags, [*{*data.keys()} - {"src", "dst", "edge_index"}])
    graph = _edges(data, n, pairs, flags, [name for name in WEIGHTS if name in data])
    if data.x is not None:
        features = data.x.detach().cpu().to_dense().float().numpy().reshape(n, -1)
        graph = replace(graph, features=features)
    if data.y is not None and data.y.numel() == n and not data.y.is_floating_point():
        labels = id_array(str(y) if y >= 0 else "" for y in data.y.ravel().tolist())
        graph = replace(graph, labels=labels)
    return replace(graph, split=_split(data, n))


def _edges(data: Any, n: int, pairs: np.ndarray, flags: Flags, attributes: list[str]) -> Graph:
    """Build the graph. Edge `attributes` that are neither weights nor times count as dropped."""
    usable = [name for name in WEIGHTS if name in data and data[name].numel() == len(pairs)]
    stored = {name: name for name in flags.column_names if name in data}
    if usable and flags.flagged.get("weight", "weight") == "weight":
        stored.setdefault("weight", usable[0])
    for name in (name for name in stored.values() if data[name].numel() != len(pairs)):
        raise InputError(f"`{name}` needs one number for each column of edge_index.")
    columns = {k: as_numbers(data[v].detach().cpu().numpy().ravel()) for k, v in stored.items()}
    unused = len({*attributes} - {*stored.values()})
    return from_entries(n, pairs, columns, flags).with_dropped({"edge attributes": unused})


def _split(data: Any, n: int) -> np.ndarray | None:
    masks = {name: data[mask].cpu().numpy() for name, mask in MASKS.items() if mask in data}
    if (count := max((mask[:1].size for mask in masks.values()), default=1)) > 1:
        notice(f"The masks hold {count} splits, one in each column. The first is used.")
    split = np.full(n, "", dtype=object)
    for name, mask in masks.items():
        first = mask[:, 0] if mask.ndim == 2 else mask
        split[first.astype(bool) if len(first) == n else first] = name
    return split if any(split) else None


def to_pyg(graph: Graph) -> Any:
    """Convert `graph` to a `Data`, in which an undirected edge is listed in both directions."""
    import torch
    from torch_geometric.data import Data

    rows = graph.written.both_ways(not graph.is_directed)
    rows = rows.take(np.lexsort(rows.pairs.T[::-1]))
    data = Data(edge_index=torch.tensor(rows.pairs.T.copy()), num_nodes=graph.n)
    if rows.weight is not None:
        data.edge_weight = torch.tensor(rows.weight, dtype=torch.float32)
    if rows.time is not None:
        data.time = torch.tensor(rows.time)
    if rows.details is not None:
        data.edge_columns = {k: v.tolist() for k, v in rows.columns().items() if k in rows.details}
    if graph.features is not None:
        data.x = torch.tensor(sp.csr_array(graph.features).toarray())
    if graph.labels is not None:
        numbers = pd.to_numeric(pd.Series(graph.labels).replace("", "-1"), errors="coerce")
        classes = pd.factorize(graph.labels, sort=True)[0] if numbers.isna().any() else numbers
        data.y = torch.tensor(np.where(graph.labels == "", -1, classes), dtype=torch.long)
    if graph.split is not None:
        for name, mask in MASKS.items():
            data[mask] = torch.from_numpy(graph.split == name)
    if graph.attributes is not None:
        data.attributes = graph.attributes.to_dict("list")
    return data
