"""`fit` and `compare` for linked tables."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from graphopt.common.errors import notice
from graphopt.envs.database.lookups import with_lookups
from graphopt.graph_data.database.reading import read_database, read_like
from graphopt.graph_data.database.schema import schema_text
from graphopt.graph_data.database.tables import Database
from graphopt.graph_data.io.reading import graph_name
from graphopt.graph_data.metrics.databases import compare_databases
from graphopt.models.database import DatabaseModel
from graphopt.models.fitting import FitRequest
from graphopt.runs import checkpoints
from graphopt.runs.databases import database_digest
from graphopt.runs.results import input_files, run_files
from graphopt.settings import read_yaml

ONLY_GRAPHS = "a single graph, and these are linked tables"


def read_tables(data: Any, schema: Mapping[str, Any] | Path | str | None) -> Database:
    """Read linked tables, decide their lookup tables, and announce any keys that were inferred."""
    is_file = isinstance(schema, Path | str)
    keys = read_yaml(Path(str(schema))) if isinstance(schema, Path | str) else schema
    database = with_lookups(read_database(data, keys, str(schema) if is_file else "The schema"))
    if database.is_inferred:
        notice(
            "# These keys were inferred. To change them, save this and give it with --schema.\n"
            + schema_text(database)
        )
    return database


def fit_database(data: Any, request: FitRequest, schema: Any) -> DatabaseModel:
    """Fit a model to linked tables, and write its run if there is an output."""
    request.flags.refuse(ONLY_GRAPHS)
    settings = request.settings_without_training("Linked tables cannot be fitted with {}.")
    settings = settings.model_copy(update={"keep_shape": False, "use_attributes": True})
    database, output = read_tables(data, schema), request.output
    job = {"data": database_digest(database), "seed": request.seed, **settings.model_dump()}
    if output and request.resume and checkpoints.has_finished(output, job):
        return DatabaseModel.load(output)
    names, inputs = (
        run_files(DatabaseModel.KIND),
        [*database.files, *input_files(request.config, schema)],
    )
    with checkpoints.training_run(
        output, job, names, request.overwrite, request.resume, inputs
    ) as folder:
        model = DatabaseModel(database, settings, request.seed)
        if folder:
            model.write(folder)
            model.path = output
    return model


def compare_tables(data: Any, samples: Sequence[Any], schema: Any) -> pd.DataFrame:
    """Return the table of `compare` for linked tables."""
    real = read_tables(data, schema)
    return compare_databases(
        real, {graph_name(one, at): read_like(one, real) for at, one in enumerate(samples)}
    )
