"""Options and groups of options that several commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

import graphopt

FLAGS = ("directed", "bipartite", "weight", "time", "node_table")
NOT_SETTINGS = {"data", "output", "preset", "seed", "config", "reward_from", "address", "resume"}
NOT_SETTINGS |= {"overwrite", "progress", "given", "start_from", "validate", "negatives", *FLAGS}
NOT_SETTINGS |= {"test", "hold_out", "methods", "baselines", "rollout", "top", "objective"}
NOT_SETTINGS |= {"schema"}


def _locate(data: Path) -> Path:
    from graphopt.graph_data.datasets.catalogue import locate

    return locate(data)


Data = Annotated[
    Path,
    Argument(
        metavar="DATA",
        help="A file, a data folder, a database, or a name from `graphopt datasets`.",
        callback=_locate,
    ),
]
Folder = Annotated[
    Path, Argument(metavar="FOLDER", help="A folder with one file or data folder per graph.")
]
Run = Annotated[Path, Argument(metavar="RUN", help="The folder that a training command wrote.")]
Output = Annotated[Path, Option("--output", "-o", help="The path to write the result to.")]
Sheet = Annotated[
    str | None, Option(metavar="NAME", help="The sheet to read, if DATA is an Excel workbook.")
]
Schema = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="A YAML file with the keys of linked tables. Default: as declared, or inferred.",
    ),
]
Given = Annotated[
    str | None,
    Option(
        help="What samples are conditioned on. `degrees` (default for one graph): each node's "
        "degree, clustering and community. `nothing`: graph statistics only, which allows "
        "`export`."
    ),
]
Validate = Annotated[
    Path | None,
    Option(metavar="FOLDER", help="Held-out graphs on which the best policy is selected."),
]
TensorBoard = Annotated[
    bool, Option("--tensorboard", help="Also log metrics to tensorboard/ in the output.")
]
Report = Annotated[bool, Option(help="Write report.html in the output folder.")]
Seed = Annotated[
    int, Option(min=0, max=2**31 - 1, help="The random seed. The same seed gives the same result.")
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the output if it exists.")]
Resume = Annotated[bool, Option("--resume", help="Continue from the output's last checkpoint.")]
Address = Annotated[
    str | None, Option(help="The Ray cluster to join, as HOST:6379. Default: a private local Ray.")
]


def refuse_epsilon(value: object) -> None:
    """Raise InputError with the reason, if a command other than `fit` is given an epsilon."""
    if value is not None:
        from graphopt.settings import ONE_FIT

        raise graphopt.InputError(ONE_FIT)


NoEpsilon = Annotated[
    str | None,
    Option("--epsilon", help="Only `fit` takes it.", hidden=True, callback=refuse_epsilon),
]


@dataclass(frozen=True)
class Source:
    """The options that name a graph and say how to read it."""

    data: Data
    directed: Annotated[
        bool | None,
        Option(
            "--directed/--undirected",
            help="Whether edges point from the first column to the second. Default: directed only "
            "if the file says so.",
            show_default=False,
        ),
    ] = None
    bipartite: Annotated[
        bool, Option("--bipartite", help="The two columns hold different kinds of node.")
    ] = False
    weight: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="The column of edge weights, or `count` to count repeated rows. Default: a "
            "column named `weight`.",
        ),
    ] = None
    unweighted: Annotated[bool, Option("--unweighted", help="Ignore the edge weights in DATA.")] = (
        False
    )
    time: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="The column of edge times, as numbers or dates. The table is then a log, and "
            "samples have as many rows, with drawn columns.",
        ),
    ] = None
    node_table: Annotated[
        Path | None, Option(metavar="FILE", help="A table of attributes, with a row per node.")
    ] = None
    columns: Annotated[
        str | None,
        Option(
            metavar="A,B[,C]",
            help="The columns to read, by name or number from 1: source,target or "
            "head,relation,tail.",
        ),
    ] = None
    sheet: Sheet = None

    def read(self) -> tuple[Any, dict[str, Any]]:
        """Return the API's `data` argument, and its keywords that say how to read the graph."""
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
    """The options of every training command."""

    output: Output
    seed: Seed = 0
    config: Annotated[
        Path | None,
        Option(metavar="FILE", help="A YAML file of settings. It overrides the preset."),
    ] = None
    assignments: Annotated[
        list[str] | None,
        Option(
            "--set", metavar="KEY=VALUE", help="Change a setting, overriding --config. Repeatable."
        ),
    ] = None
    report: Report = True
    as_json: Json = False
    overwrite: Overwrite = False

    def settings(self) -> dict[str, Any]:
        """Return the values of `--set`."""
        from graphopt.settings import parse_assignments

        values = parse_assignments(self.assignments)
        if "epsilon" in values:
            refuse_epsilon(values)
        for name in sorted(values.keys() & NOT_SETTINGS):
            raise BadParameter(
                f"{name} is not a setting. See this command's --help.", param_hint="--set"
            )
        return values


@dataclass(frozen=True)
class RayTraining(Training):
    """The options of `fit`, `pretrain` and `evaluate`."""

    address: Address = None
    runners: Annotated[
        int | None,
        Option(
            min=0,
            help="The number of Ray workers that sample episodes. Default: 0, which samples in "
            "this process.",
        ),
    ] = None
    learners: Annotated[
        int | None,
        Option(
            min=0,
            help="The number of Ray workers that train the policy. Default: 0, which trains in "
            "this process.",
        ),
    ] = None
    gpus: Annotated[float | None, Option(min=0, help="The number of GPUs per learner.")] = None

    def keywords(self) -> dict[str, Any]:
        """Return the API's keywords for these options, with the settings among them."""
        names = ("output", "seed", "config", "overwrite", "address", "runners", "learners", "gpus")
        given = {name: getattr(self, name) for name in names if getattr(self, name) is not None}
        return self.settings() | given | {"progress": True}
