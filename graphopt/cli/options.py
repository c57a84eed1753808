"""Options that mean the same in every command."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option


def _located(data: Path) -> Path:
    from graphopt.graph_data.datasets.catalogue import locate

    return locate(data)


Data = Annotated[
    Path,
    Argument(metavar="DATA", help="A file, a data folder or a data set's name.", callback=_located),
]
Columns = Annotated[
    str | None,
    Option(metavar="A,B[,C]", help="DATA's source and target, or head, relation and tail."),
]
Sheet = Annotated[str | None, Option(metavar="NAME", help="DATA's sheet, in an Excel workbook.")]
Directed = Annotated[
    bool | None,
    Option(
        "--directed/--undirected",
        help="Whether edges go from the first column to the second. Default: as DATA declares.",
        show_default=False,
    ),
]
Bipartite = Annotated[bool, Option("--bipartite", help="The two columns are two kinds of node.")]
Weight = Annotated[
    str | None,
    Option(metavar="COLUMN", help="Edge weights, or `count`. Default: a column named `weight`."),
]
Unweighted = Annotated[bool, Option("--unweighted", help="Drop the weights that DATA declares.")]
Time = Annotated[
    str | None, Option(metavar="COLUMN", help="Numbers or dates. An edge forms at its first row.")
]
NodeTable = Annotated[
    Path | None, Option(metavar="FILE", help="A row for each node, with its attributes.")
]
Anonymous = Annotated[
    bool,
    Option(
        "--anonymous/--keep-ids",
        help="Give each sample new ids and drawn attributes, or keep the real ids and attributes.",
    ),
]
Given = Annotated[
    str | None,
    Option(help="What samples are told: each node's `degrees` (the default), or `nothing`."),
]
TensorBoard = Annotated[
    bool, Option("--tensorboard", help="Also write the metrics to the output's tensorboard/.")
]
Report = Annotated[bool, Option(help="Write report.html in the output.")]
Run = Annotated[Path, Argument(metavar="RUN", help="A folder that training wrote.")]
Output = Annotated[Path, Option("--output", "-o", help="Where to write.")]
Seed = Annotated[int, Option(min=0, max=2**31 - 1, help="The same seed gives the same result.")]
Config = Annotated[Path | None, Option(metavar="FILE", help="Settings, as YAML.")]
Assignments = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="One setting. Repeat for more.")
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an output that exists.")]
Address = Annotated[
    str | None, Option(help="A Ray cluster to join. Without it, a private local Ray starts.")
]
Runners = Annotated[
    int | None, Option(min=0, help="Remote env runners. With 0, this process samples.")
]
Learners = Annotated[
    int | None, Option(min=0, help="Remote learners. With 0, this process learns.")
]
Gpus = Annotated[float | None, Option(min=0, help="GPUs for each learner.")]
SkipUnknown = Annotated[
    bool, Option("--skip-unknown", help="Leave out and count the rows with an unknown name.")
]
OtherGraph = Annotated[
    Path | None,
    Option("--graph", metavar="DATA", help="A newer or another graph to score on, with no refit."),
]
Why = Annotated[bool, Option("--why", help="Add the paths behind each row.")]
Resume = Annotated[bool, Option("--resume", help="Go on from where an earlier call stopped.")]


def source(
    data: Path, columns: str | None, sheet: str | None, unweighted: bool, *flags: Any
) -> tuple[Any, dict[str, Any]]:
    """DATA as the API should get it, and its keywords for the `flags`, which come as in FLAGS."""
    import graphopt

    keywords = dict(zip(FLAGS, flags, strict=True))
    if unweighted and keywords["weight"] is not None:
        raise BadParameter("Give either --weight or --unweighted.")
    if unweighted:
        keywords["weight"] = False
    if columns is None and sheet is None:
        return data, keywords
    read = graphopt.read(data, columns.split(",") if columns else (), sheet, **keywords)
    return read, {"directed": keywords["directed"]}


def settings(assignments: list[str] | None, **flags: Any) -> dict[str, Any]:
    """The `--set` values, and those flags that were given and are settings too."""
    from graphopt.settings import parse_assignments

    given = {name: value for name, value in flags.items() if value is not None}
    values = parse_assignments(assignments) | given
    for name in sorted(values.keys() & _OPTIONS):
        raise BadParameter(
            f"{name} is not a setting. See this command's --help.", param_hint="--set"
        )
    return values


FLAGS = ("directed", "bipartite", "weight", "time", "node_table")
_OPTIONS = {"data", "output", "preset", "seed", "config", "reward_from", "address", "resume"}
_OPTIONS |= {"overwrite", "progress", "given", "start_from", "validate", "negatives", *FLAGS}
