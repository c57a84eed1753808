"""The result of `evaluate`, for plain graphs and knowledge graphs alike."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from graph_data.folders import write_nodes
from graph_data.graph import Graph
from graph_data.tables import write_table
from graphopt.results import EVALUATION, EVALUATION_FILES
from graphopt_common.files import write_json
from graphopt_common.outputs import writing


def evaluation_files(run_files: list[str], is_plain: bool) -> list[str]:
    more = ("nodes.tsv", "features.npz") if is_plain else ("valid.tsv",)
    inner = [f"split/{name}" for name in more] + [f"run/{name}" for name in run_files]
    return [*EVALUATION_FILES, *inner]


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Each method's figures on held-out links, and all that is needed to read them."""

    metrics: pd.DataFrame
    """A row for each method and baseline, indexed by its name."""
    details: dict[str, Any]
    """The protocol and its counts, as JSON values."""
    notes: list[str]
    """The same in sentences, to print below the table."""
    model: Any
    """The model that was fitted to the training part."""
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    """Further tables, by the file name that each is saved under, less `.tsv`."""
    decimals: int = 2

    def to_dict(self) -> dict[str, Any]:
        rows = {name: row.dropna().to_dict() for name, row in self.metrics.iterrows()}
        return {"metrics": rows, **self.details, "notes": self.notes}

    def save(self, path: Path | str, *, overwrite: bool = False) -> None:
        """Write `metrics.json`, `metrics.tsv`, the tables, and the model as `run/`."""
        names = evaluation_files(self.model.files(), isinstance(self.model.graph, Graph))
        with writing(Path(path), EVALUATION, names, overwrite=overwrite) as folder:
            self.write(folder)
        self.model.path = Path(path) / "run"

    def write(self, folder: Path) -> None:
        self.model.save(folder / "run")
        for name, table in ({"metrics": self.metrics.reset_index()} | self.tables).items():
            write_table(table, folder / f"{name}.tsv")
        if isinstance(self.model.graph, Graph):
            write_nodes(self.model.graph, folder / "split")
        write_json(folder / "metrics.json", self.to_dict(), indent=2)

    def __str__(self) -> str:
        table = self.metrics.rename_axis(None).to_string(
            float_format=f"{{:.{self.decimals}f}}".format, na_rep="-"
        )
        return "\n".join([table, "", *self.notes])

    __repr__ = __str__
