"""A fitted model of linked tables."""

import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property, partial
from numbers import Real
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from graphopt.cluster.uri_arguments import takes_uris
from graphopt.common.arrays import part
from graphopt.common.errors import InputError, notice
from graphopt.common.outputs import writing
from graphopt.envs.database.columns import Columns
from graphopt.envs.database.distinct import Turn
from graphopt.envs.database.relations import Relation, fit_relations
from graphopt.envs.database.surroundings import relation_graph
from graphopt.envs.database.wiring import PairSampler, rewired, thinned, with_loops_closed
from graphopt.graph_data.database.hetero import to_hetero
from graphopt.graph_data.database.schema import schema_text
from graphopt.graph_data.database.tables import Database, with_parents
from graphopt.graph_data.database.writing import (
    FORMATS,
    Rows,
    sample_files,
    sample_writer,
    typed_frame,
)
from graphopt.graph_data.io.formats import check_format
from graphopt.graph_data.io.text_rows import column_key
from graphopt.graph_data.limits import check_size
from graphopt.graph_data.metrics.databases import compare_databases
from graphopt.models.base import MOST_SAMPLES
from graphopt.models.graph import GraphModel
from graphopt.models.pretrained import builtin, builtin_reward
from graphopt.models.sampling import make_samples, numbered_sample
from graphopt.models.verdict import Verdict, judged
from graphopt.processes.base import FitOptions
from graphopt.processes.degrees import Degrees
from graphopt.processes.settings import FitSettings
from graphopt.runs import store
from graphopt.runs.checkpoints import digest
from graphopt.runs.databases import load_database, store_database
from graphopt.runs.results import RUN, SAMPLES, input_files, run_files

MOST_ROWS, BYTES_PER_ROW = 2_000_000_000, 1500
Piece = tuple[dict[str, Rows], float]
"""Each table's drawn rows, and the % of the real links that they have."""


@dataclass(eq=False, repr=False)
class DatabaseModel:
    """A model of linked tables. `fit` and `load` return one.

    Attributes:
        settings: The settings of the fit, as attributes.
        seed: The random seed of the fit.
        path: The run folder that the model was last saved to or loaded from, if any.

    Examples:
        >>> import graphopt, pandas, tempfile
        >>> teams = pandas.DataFrame({"id": range(4), "sport": ["golf", "polo", "judo", "darts"]})
        >>> players = pandas.DataFrame({"id": range(40), "team_id": [0, 1, 2, 3] * 10})
        >>> model = graphopt.fit({"teams": teams, "players": players})
        >>> [len(table) for table in model.generate(scale=3)[0].values()]
        [4, 120]
        >>> model.summary()["lookup_tables"], model.verdict().lost
        (['teams'], {})
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     model.save(f"{folder}/run")
        ...     again = graphopt.DatabaseModel.load(f"{folder}/run")
        ...     again.write_samples(f"{folder}/out")[0]["rows"]
        44
    """

    KIND = "database"

    database: Database
    settings: FitSettings
    seed: int
    path: Path | None = None

    def __repr__(self) -> str:
        return "DatabaseModel(tables={tables}, rows={rows})".format(**self.database.sizes())

    @cached_property
    def columns(self) -> Columns:
        """The model of every column. Like the relations, it is quick to fit and is not stored."""
        return Columns(self.database)

    @cached_property
    def relations(self) -> dict[str, Relation]:
        """The model of each many-to-many table that is large enough to have one."""
        return fit_relations(self.database, self.columns.kinds, builtin_reward(), self.seed)

    @property
    def schema(self) -> str:
        """The keys and the lookup tables, as the text of a schema file."""
        return schema_text(self.database)

    def summary(self) -> dict[str, Any]:
        """Summarise the fit.

        Returns:
            The numbers of `tables` and `rows`, the names of the `many_to_many` and the
            `lookup_tables`, and what samples are `given`.
        """
        tables = self.database.tables
        return self.database.sizes() | {
            "many_to_many": [n for n, one in tables.items() if self.database.is_many_to_many(one)],
            "lookup_tables": [name for name, one in tables.items() if one.lookup],
            "given": "each row's communities, its kinds (rows in lookup tables, and at most one "
            "category), and its degrees by its partners' kinds",
        }

    def generate(
        self, count: int = 1, *, scale: float = 1, seed: int = 0, address: str | None = None
    ) -> list[Any]:
        """Generate look-alikes of the tables, in memory.

        Args:
            count: The number of samples.
            scale: Give each table this many times its rows, except the lookup tables.
            seed: The random seed.
            address: A Ray cluster to generate the same samples on.

        Returns:
            For each sample, a dictionary of data frames, or a `HeteroData` if one was fitted.

        Raises:
            InputError: The count or the scale cannot be used.
        """
        samples = []
        for pieces in self._samples(count, scale, seed, address):
            frames = {name: typed_frame(cells) for name, cells in self._joined(pieces)[0].items()}
            is_pyg = self.database.origin == "pyg"
            samples.append(to_hetero(self.database, frames) if is_pyg else frames)
        return samples

    @takes_uris(output="folder")
    def write_samples(
        self,
        folder: Path | str,
        count: int = 1,
        *,
        scale: float = 1,
        seed: int = 0,
        format: str | None = None,
        overwrite: bool = False,
        address: str | None = None,
    ) -> list[dict[str, Any]]:
        """Generate samples piece by piece, as `graph-0.sqlite` or the folder `graph-0`, and so on.

        Args:
            folder: The output folder or its URI.
            count: The number of samples.
            scale: As in `generate`.
            seed: The random seed.
            format: `sqlite`, `neo4j`, or a table format for a folder. The default is the input's.
            overwrite: Replace earlier samples in `folder`.
            address: As in `generate`.

        Returns:
            For each sample, its `file`, its `rows`, and the `overlap` in % of its first piece's
            links with the real ones. Links to lookup tables are not counted.

        Raises:
            InputError: As in `generate`, or the folder or the format cannot be used.
        """
        real, samples = self.database, self._samples(count, scale, seed, address)
        kind = (
            check_format(format, FORMATS)
            if format
            else "sqlite"
            if real.origin == "sqlite"
            else None
        )
        names = [f"graph-{number}" for number in range(count)]
        files = [file for name in names for file in sample_files(real, name, kind)]
        records, inputs = [], [*input_files(self), *real.files]
        with writing(Path(folder), SAMPLES, files, overwrite=overwrite, inputs=inputs) as draft:
            for name, pieces in zip(names, samples, strict=True):
                name, rows, overlaps = name + ".sqlite" * (kind == "sqlite"), 0, []
                with sample_writer(real, draft / name, kind) as append, closing(pieces):
                    for piece, overlap in pieces:
                        overlaps.append(overlap)
                        for table, drawn in piece.items():
                            append(real.tables[table], drawn)
                            rows += len(drawn.cells) * (not real.tables[table].is_implied)
                records.append(
                    {"file": str(Path(folder, name)), "rows": rows, "overlap": overlaps[0]}
                )
        return records

    def _samples(self, count: int, scale: float, seed: int, address: str | None) -> Iterator[Any]:
        """Check the request. Return, for each sample, a generator of pieces of the real size."""
        rows = self.database.sizes()["rows"]
        if not 1 <= count <= MOST_SAMPLES:
            raise InputError(f"Ask for 1 to {MOST_SAMPLES:,} samples, not {count}.")
        if not (isinstance(scale, Real) and 0 < scale * rows <= MOST_ROWS):
            raise InputError(
                f"Give a --scale above 0, for at most {MOST_ROWS:,} rows, not {scale}."
            )
        if scale != 1 and (fixed := self.summary()["lookup_tables"]):
            notice(f"These lookup tables keep their size: {', '.join(fixed)}.")
        pieces = math.ceil(scale)
        # The pieces share the revision of one, as the edges of a large graph do.
        sweeps = -(-self.settings.sweeps // pieces)
        samplers = {name: partial(one.sample, sweeps) for name, one in self.relations.items()}
        secret = int(digest(*(rows for _, _, rows in self.database.links())), 16)

        def sample(number: int) -> Iterator[Piece]:
            make = partial(_piece, self.columns, samplers, scale, [secret, self.seed, seed, number])
            return make_samples(make, pieces, BYTES_PER_ROW * rows, address)

        return map(sample, range(count))

    def _joined(self, pieces: Iterator[Piece]) -> tuple[dict[str, pd.DataFrame], float]:
        drawn, tables = [*pieces], self.database.tables
        return {
            name: pd.concat(
                [rows[name].cells for rows, _ in drawn if name in rows], ignore_index=True
            )
            for name in tables
            if not tables[name].is_implied
        }, drawn[0][1]

    @cached_property
    def verdict_sample(self) -> tuple[Database, pd.DataFrame, float]:
        """One sample, its `compare` table and its overlap."""
        frames, overlap = self._joined(next(self._samples(1, 1, 0, None)))
        tables = {name: replace(self.database.tables[name], cells=frames[name]) for name in frames}
        sample = with_parents(replace(self.database, tables=tables))
        return sample, compare_databases(self.database, {"graph-0": sample}), overlap

    def verdict(self) -> Verdict:
        """Compare one sample with the real tables.

        Returns:
            Which statistics the sample keeps, and which it loses.
        """
        _, table, overlap = self.verdict_sample
        return Verdict(*judged(table), overlap, [])

    def predict(
        self, pairs: Any = None, *, relation: str | None = None, **options: Any
    ) -> pd.DataFrame:
        """List the likeliest missing links of a many-to-many table, or score given pairs.

        Args:
            pairs: As in `GraphModel.predict`.
            relation: The table's name. It may be left out if there is only one.
            **options: As in `GraphModel.predict`, such as `top`.

        Returns:
            A table of `source`, `target` and `score`. The first two are the table's foreign keys.

        Raises:
            InputError: No such table is named, or as in `GraphModel.predict`.

        Examples:
            >>> model = graphopt.fit("shop.sqlite")  # doctest: +SKIP
            >>> model.predict(relation="playlist_track", top=10)  # doctest: +SKIP
        """
        names = self.summary()["many_to_many"]
        found = [
            name for name in names if relation is None or column_key(name) == column_key(relation)
        ]
        if len(found) != 1:
            choices = ", ".join(names) or "this database has none"
            raise InputError(f"Name a many-to-many table with --relation: {choices}.")
        if found[0] not in self._link_models:
            graph = relation_graph(
                self.database, self.database.tables[found[0]], self.columns.kinds
            )
            check_size(f"The table {found[0]!r}", graph.n, graph.m)
            start = FitOptions(self.seed, encoder=part(builtin().arrays, "encoder"))
            arrays = Degrees.fit(graph, self.settings, start)
            self._link_models[found[0]] = GraphModel(
                Degrees(graph, self.settings, self.seed, arrays)
            )
        return self._link_models[found[0]].predict(pairs, **options)

    @cached_property
    def _link_models(self) -> dict[str, GraphModel]:
        return {}

    @takes_uris(output="path")
    def save(self, path: Path | str, *, overwrite: bool = False) -> None:
        """Write the model to a run folder. The folder contains the real tables.

        Args:
            path: The folder or its URI.
            overwrite: Replace an earlier run there.

        Raises:
            InputError: The folder is not empty, and `overwrite` is not set.
        """
        with writing(Path(path), RUN, run_files(self.KIND), overwrite=overwrite) as folder:
            self.write(folder)
        self.path = Path(path)

    def write(self, folder: Path) -> None:
        """Write the run's files into a folder that the caller has locked."""
        store_database(folder, self.database)
        manifest = {"settings": self.settings.model_dump(), "seed": self.seed}
        store.write_run(folder, self.KIND, manifest | self.database.sizes(), {})

    @classmethod
    @takes_uris("path")
    def load(cls, path: Path | str) -> Self:
        """Load a model of linked tables. This starts no Ray and unpickles nothing.

        Args:
            path: The run folder or its URI.

        Returns:
            The model.

        Raises:
            InputError: The folder holds no finished run of this kind, or the run is damaged.
        """
        folder = Path(path)
        manifest = store.open_run(folder, cls.KIND)
        with store.reading(folder / "run.json"):
            settings, seed = FitSettings(**manifest["settings"]), manifest["seed"]
        return cls(load_database(folder), settings, seed, folder)


def _piece(
    columns: Columns, samplers: dict[str, PairSampler], scale: float, seeds: list[int], number: int
) -> Piece:
    """Draw one piece of a sample. Only the first has the lookup tables."""
    real = columns.real
    whole = numbered_sample(partial(rewired, real, columns.kinds, samplers), tuple(seeds), number)
    rng = np.random.default_rng([*seeds, number, 1])
    piece, rows = thinned(whole, columns.kinds, min(scale - number, 1), rng)
    piece = with_loops_closed(real, piece, rng)
    drawn = columns.draw(piece, rows, Turn(number, math.ceil(scale)), seeds)
    kept = {name: one for name, one in drawn.items() if not (number and real.tables[name].lookup)}
    return kept, 0.0 if number else _overlap(real, whole)


def _overlap(real: Database, whole: Database) -> float:
    shared = []
    for name, table in real.tables.items():
        ours = whole.tables[name].parents
        if real.is_many_to_many(table):
            shared.append(
                pd.MultiIndex.from_arrays(table.parents).isin(pd.MultiIndex.from_arrays(ours))
            )
            continue
        for link, theirs, rows in zip(table.links, table.parents, ours, strict=True):
            shared += [] if real.tables[link.table].lookup else [(theirs == rows)[theirs >= 0]]
    links = np.concatenate([np.empty(0, bool), *shared])
    return float(100 * links.mean()) if len(links) else 0.0
