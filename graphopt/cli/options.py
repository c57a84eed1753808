"""Options that mean the same in every command, and the groups that they come in."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

import graphopt

FLAGS = ("directed", "bipartite", "weight", "time", "node_table")
NOT_SETTINGS = {"data", "output", "preset", "seed", "config", "reward_from", "address", "resume"}
NOT_SETTINGS |= {"overwrite", "progress", "given", "start_from", "validate", "negatives", *FLAGS}
NOT_SETTINGS |= {"test", "hold_out", "methods", "baselines", "rollout", "top"}


def _located(data: Path) -> Path:
    from graphopt.graph_data.datasets.catalogue import locate

    return locate(data)


Data = Annotated[
    Path,
    Argument(metavar="DATA", help="A file, a data folder or a data set's name.", callback=_located),
]
Folder = Annotated[
    Path, Argument(metavar="FOLDER", help="With a file, or a data folder, for each graph.")
]
Run = Annotated[Path, Argument(metavar="RUN", help="A folder that training wrote.")]
Output = Annotated[Path, Option("--output", "-o", help="Where to write.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="DATA's sheet, in an Excel workbook.")]
Given = Annotated[
    str | None,
    Option(help="What samples are told: each node's `degrees` (the default), or `nothing`."),
]
Validate = Annotated[
    Path | None, Option(metavar="FOLDER", help="Other graphs, on which the policy is chosen.")
]
TensorBoard = Annotated[
    bool, Option("--tensorboard", help="Also write the metrics to the output's tensorboard/.")
]
Report = Annotated[bool, Option(help="Write report.html in the output.")]
Seed = Annotated[int, Option(min=0, max=2**31 - 1, help="The same seed gives the same result.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an output that exists.")]
Resume = Annotated[bool, Option("--resume", help="Go on from where an earlier call stopped.")]
Address = Annotated[
    str | None, Option(help="A Ray cluster to join. Without it, a private local Ray starts.")
]


@dataclass(frozen=True)
class Source:
    """A graph, and how to read it."""

    data: Data
    directed: Annotated[
        bool | None,
        Option(
            "--directed/--undirected",
            help="Whether edges go from the first column to the second. Default: as DATA declares.",
            show_default=False,
        ),
    ] = None
    bipartite: Annotated[
        bool, Option("--bipartite", help="The two columns are two kinds of node.")
    ] = False
    weight: Annotated[
        str | None,
        Option(
            metavar="COLUMN", help="Edge weights, or `count`. Default: a column named `weight`."
        ),
    ] = None
    unweighted: Annotated[
        bool, Option("--unweighted", help="Drop the weights that DATA declares.")
    ] = False
    time: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Numbers or dates. An edge forms at its first row."),
    ] = None
    node_table: Annotated[
        Path | None, Option(metavar="FILE", help="A row for each node, with its attributes.")
    ] = None
    columns: Annotated[
        str | None,
        Option(metavar="A,B[,C]", help="DATA's source and target, or head, relation and tail."),
    ] = None
    sheet: Sheet = None

    def read(self) -> tuple[Any, dict[str, Any]]:
        """Return DATA as the API should get it, and the API's keywords for the flags."""
        flags = {name: getattr(self, name) for name in FLAGS}
        if self.unweighted and self.weight is not None:
            raise BadParameter("Give either --weight or --unweighted.")
        if self.unweighted:
            flags["weight"] = False
        if self.columns is None and self.sheet is None:
            return self.data, flags
        columns = self.columns.split(",") if self.columns else ()
        return graphopt.read(self.data, columns, self.sheet, **flags), {"directed": self.directed}


@dataclass(frozen=True)
class Training:
    """What every command that trains takes."""

    output: Output
    seed: Seed = 0
    config: Annotated[Path | None, Option(metavar="FILE", help="Settings, as YAML.")] = None
    assignments: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="One setting. Repeat for more.")
    ] = None
    report: Report = True
    as_json: Json = False
    overwrite: Overwrite = False

    def settings(self) -> dict[str, Any]:
        """Return the values of `--set`."""
        from graphopt.settings import parse_assignments

        values = parse_assignments(self.assignments)
        for name in sorted(values.keys() & NOT_SETTINGS):
            raise BadParameter(
                f"{name} is not a setting. See this command's --help.", param_hint="--set"
            )
        return values


@dataclass(frozen=True)
class RayTraining(Training):
    """What `fit`, `pretrain` and `evaluate` take."""

    address: Address = None
    runners: Annotated[
        int | None, Option(min=0, help="Remote env runners. With 0, this process samples.")
    ] = None
    learners: Annotated[
        int | None, Option(min=0, help="Remote learners. With 0, this process learns.")
    ] = None
    gpus: Annotated[float | None, Option(min=0, help="GPUs for each learner.")] = None

    def keywords(self) -> dict[str, Any]:
        """Return the API's keywords for these options, with the settings among them."""
        names = ("output", "seed", "config", "overwrite", "address", "runners", "learners", "gpus")
        given = {name: getattr(self, name) for name in names if getattr(self, name) is not None}
        return self.settings() | given | {"progress": True}
