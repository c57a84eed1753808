"""Store linked tables in a run: their cells and keys as JSON, and their parents as arrays."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from graphopt.common.files import read_json, write_json
from graphopt.graph_data.database.tables import Database, Link, LinkedTable
from graphopt.runs import store
from graphopt.runs.checkpoints import digest

FIELDS = ("name", "key", "links", "unique", "required", "file", "is_implied", "lookup")


def _record(database: Database) -> dict[str, Any]:
    tables = [
        {name: getattr(table, name) for name in FIELDS}
        | {"cells": {name: store.pack_ids(cells.to_numpy()) for name, cells in table.cells.items()}}
        for table in database.tables.values()
    ]
    return {"origin": database.origin, "layout": database.layout, "tables": tables}


def database_digest(database: Database) -> str:
    """Return a hash of the tables and their keys."""
    return digest(np.frombuffer(json.dumps(_record(database)).encode(), np.uint8))


def store_database(folder: Path, database: Database) -> None:
    """Write `nodes.json` and `graph.safetensors`."""
    write_json(folder / "nodes.json", _record(database))
    store.store_arrays(
        folder, "graph", {str(at): one[2] for at, one in enumerate(database.links())}
    )


def load_database(folder: Path) -> Database:
    """Read what `store_database` wrote."""
    record, arrays = read_json(folder / "nodes.json"), store.load_arrays(folder, "graph")
    with store.reading(folder / "nodes.json", folder / "graph.safetensors"):
        parents, tables = (arrays[str(at)] for at in range(len(arrays))), {}
        for entry in record["tables"]:
            fields = dict(
                zip(FIELDS, store.unpack_ids([entry[name] for name in FIELDS]), strict=True)
            )
            fields["links"] = tuple(Link(*link) for link in fields["links"])
            cells = pd.DataFrame(entry["cells"], dtype=object)
            own = tuple(next(parents) for _ in fields["links"])
            tables[entry["name"]] = LinkedTable(cells=cells, parents=own, **fields)
        return Database(tables, record["origin"], record["layout"])
