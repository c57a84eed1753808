"""The result of `evaluate`, for graphs and knowledge graphs."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from graphopt.cluster.uri_arguments import takes_uris
from graphopt.common.errors import InputError
from graphopt.common.files import write_json
from graphopt.common.outputs import writing
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.io.folders import write_nodes
from graphopt.graph_data.io.tables import write_table
from graphopt.models.graph import GraphModel
from graphopt.models.knowledge import KnowledgeModel
from graphopt.runs.results import EVALUATION, EVALUATION_FILES

HOLD_OUT, HOLD_OUT_BY_TIME = 0.1, 0.15
NEGATIVES = ("random", "hard")


@dataclass(frozen=True)
class Protocol:
    """What `evaluate` was asked to measure."""

    has_test: bool
    """Whether the user gave the test links."""
    hold_out: float | None
    methods: list[str]
    has_chosen_methods: bool
    baselines: bool
    rollout: bool
    top: int | None
    preset: str
    seed: int
    negatives: str = "random"
    is_timed: bool = False

    def __post_init__(self) -> None:
        if self.negatives not in NEGATIVES:
            raise InputError(f"Unknown --negatives {self.negatives!r}. Choose random or hard.")
        if self.has_test and self.hold_out is not None:
            raise InputError(
                "The test links are given, so none are held out. Leave out --hold-out."
            )

    @property
    def share(self) -> float:
        """The share of the links to hold out."""
        return (
            (HOLD_OUT_BY_TIME if self.is_timed else HOLD_OUT)
            if self.hold_out is None
            else self.hold_out
        )

    def details(self) -> dict[str, Any]:
        """Return the protocol's entries in `Evaluation.details`."""
        split = "given" if self.has_test else "time" if self.is_timed else "random"
        return {"split": split, "seed": self.seed, "preset": self.preset}


def evaluation_files(run_files: list[str], is_plain: bool) -> list[str]:
    """Return the names of the files that an evaluation may write."""
    more = ("nodes.tsv", "features.npz") if is_plain else ("valid.tsv",)
    inner = [f"split/{name}" for name in more] + [f"run/{name}" for name in run_files]
    return [*EVALUATION_FILES, *inner]


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The result of `evaluate`. Printing it shows the metrics and how they were measured.

    Examples:
        >>> import graphopt, networkx
        >>> graph = networkx.karate_club_graph()
        >>> result = graphopt.evaluate(graph, methods="policy", preset="quick", baselines=False)
        >>> result.metrics.index.tolist()
        ['policy']
    """

    metrics: pd.DataFrame
    """A row for each method and baseline, indexed by its name."""
    details: dict[str, Any]
    """The split, the seed, the preset and the counts of links, as JSON values."""
    notes: list[str]
    """Sentences that say how the metrics were measured."""
    model: GraphModel | KnowledgeModel
    """The model that was fitted to the training links."""
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    """The scores and the split, keyed by file name without `.tsv`."""
    decimals: int = 2

    def to_dict(self) -> dict[str, Any]:
        """Convert the result to plain values, as in `metrics.json`.

        Returns:
            `metrics` by method, `notes`, and the entries of `details`.

        Examples:
            >>> import graphopt, networkx
            >>> graph = networkx.karate_club_graph()
            >>> result = graphopt.evaluate(graph, methods="policy", preset="quick", baselines=False)
            >>> result.to_dict()["split"]
            'random'
        """
        rows = {name: row.dropna().to_dict() for name, row in self.metrics.iterrows()}
        return {"metrics": rows, **self.details, "notes": self.notes}

    @takes_uris(output="path")
    def save(self, path: Path | str, *, overwrite: bool = False) -> None:
        """Write the metrics, the scores, the split and the model (as `run/`) to a folder.

        Args:
            path: The folder or its URI.
            overwrite: Replace an earlier evaluation there.

        Raises:
            InputError: The folder is not empty, and `overwrite` is not set.

        Examples:
            >>> import graphopt, networkx, tempfile
            >>> graph = networkx.karate_club_graph()
            >>> result = graphopt.evaluate(graph, methods="policy", preset="quick", baselines=False)
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     result.save(folder)
        """
        names = evaluation_files(self.model.files(), isinstance(self.model.graph, Graph))
        with writing(Path(path), EVALUATION, names, overwrite=overwrite) as folder:
            self.write(folder)
        self.model.path = Path(path) / "run"

    def write(self, folder: Path) -> None:
        """Write the files into a folder that the caller has locked."""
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
