"""The commands that learn how graphs form, and that make and measure look-alikes."""

import textwrap
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import graphopt
from graphopt.cli import options
from graphopt.cli.recording import add_report, recorded
from graphopt.printing import note, print_json, print_summary, print_table, readable

SHOWN_GRAPHS = 5
Anonymous = Annotated[
    bool,
    Option(
        "--anonymous/--keep-ids",
        help="Give each sample new ids and drawn attributes, or keep the real ids and attributes.",
    ),
]


def fit(
    source: options.Source,
    training: options.RayTraining,
    preset: Annotated[
        str, Option(help="default; quick (no SAC, no Ray); paper (one edge a step); published.")
    ] = "default",
    given: options.Given = None,
    start_from: Annotated[
        Path | None,
        Option(
            metavar="RUN|builtin|none",
            help="A pretrained model to go on from. Given degrees, the default is builtin.",
        ),
    ] = None,
    reward_from: Annotated[
        Path | None, Option(metavar="RUN", help="Use that run's reward as it is.")
    ] = None,
    resume: options.Resume = False,
    tensorboard: options.TensorBoard = False,
) -> None:
    """Learn how a graph or a knowledge graph formed."""
    output, as_json, keywords = training.output, training.as_json, training.keywords()
    data, flags = source.read()
    with recorded(output, report=False, tensorboard=tensorboard):
        model = graphopt.fit(
            data,
            preset=preset,
            given=given,
            start_from=start_from,
            reward_from=reward_from,
            resume=resume,
            **flags,
            **keywords,
        )
    if training.report:
        add_report(output, model)
    try:
        verdict = model.verdict()
    except graphopt.GraphOptError as error:
        verdict = None
        note(f"{output} is whole, but has no verdict: {error}")
    more = {"verdict": verdict and verdict.to_dict()} if as_json else {}
    print_summary(model.summary() | more, output, as_json)
    if verdict and not as_json:
        print(f"\n{verdict}")


def pretrain(
    folder: options.Folder,
    training: options.RayTraining,
    given: options.Given = None,
    validate: options.Validate = None,
    resume: options.Resume = False,
    tensorboard: options.TensorBoard = False,
) -> None:
    """Train one policy, reward and encoder on many graphs, for `fit --start-from`."""
    keywords = training.keywords()
    with recorded(training.output, training.report, tensorboard):
        model = graphopt.pretrain(folder, given=given, validate=validate, resume=resume, **keywords)
    print_summary(model.summary(), training.output, training.as_json)


def generate(
    run: options.Run,
    output: options.Output,
    count: Annotated[int, Option("--count", "-n", min=1, help="How many graphs.")] = 1,
    nodes: Annotated[
        int | None, Option(help="This many new nodes, at the source's mean degree.")
    ] = None,
    like: Annotated[
        Path | None, Option(metavar="DATA", help="That graph's nodes and edge count.")
    ] = None,
    target: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=VALUE|xFACTOR",
            help="What-if: clustering, triangles, assortativity, path_length or mean_degree.",
        ),
    ] = None,
    anonymous: Anonymous = True,
    file_format: Annotated[
        str,
        Option("--format", help="tsv, csv, txt, parquet, xlsx, graphml, gml, gexf, mtx or npz."),
    ] = "tsv",
    seed: options.Seed = 0,
    address: Annotated[
        str | None, Option(help="A Ray cluster to spread the graphs over. They stay the same.")
    ] = None,
    as_json: options.Json = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Write look-alikes of the fitted graph."""
    records = _formation_model(run).write_samples(
        output,
        count,
        nodes=nodes,
        like=like,
        target=target,
        anonymous=anonymous,
        seed=seed,
        format=file_format,
        overwrite=overwrite,
        address=address,
    )
    (print_json if as_json else _print_rows)(records)


def audit(
    run: options.Run,
    count: Annotated[int, Option("--count", "-n", min=1, help="How many are handed over.")] = 10,
    anonymous: Anonymous = True,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Measure what samples reveal to someone who knows each real node but not its ties."""
    table = graphopt.GraphModel.load(run).audit(count, anonymous=anonymous, seed=seed)
    if as_json:
        print_json(table.to_dict() | table.attrs)
        return
    _print_rows([{"": name.replace("_", " "), **row} for name, row in table.iterrows()])
    print(f"\n{textwrap.fill(table.attrs['note'], 100)}")


def export(run: options.Run, output: options.Output, overwrite: options.Overwrite = False) -> None:
    """Write a model that was given nothing, without its graph."""
    graphopt.GraphModel.load(run).export(output, overwrite=overwrite)
    note(f"Wrote {output}. It opens as a run, for generate.")


def compare(
    source: options.Source,
    graphs: Annotated[list[Path], Argument(metavar="GRAPH...", help="Graphs to measure.")],
    collections: Annotated[
        bool, Option("--collections", help="Read a table's `graph` column as naming many graphs.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Show statistics side by side, with edge overlap."""
    data, flags = source.read()
    table = graphopt.compare(data, graphs, collections=collections, **flags)
    footnote, overlaps = table.attrs["note"], table.filter(["overlap"], axis=0)
    unknown = [
        name
        for name in ("mean", *map(str, graphs))
        if name in table and overlaps[name].isna().any()
    ]
    if as_json:
        known = {name: column.dropna().to_dict() for name, column in table.items()}
        print_json(
            {name: known[name] | dict.fromkeys(["overlap"] * (name in unknown)) for name in table}
        )
        if unknown:
            note(footnote)
        return
    if unknown:
        table = table.astype(object)
        table.loc["overlap", unknown] = "unknown"
    if not 1 < len(graphs) <= SHOWN_GRAPHS:
        table = table.drop(columns=list(map(str, graphs)), errors="ignore")
    header = ["", *(Path(name).name.split(".")[0] for name in table.columns)]
    print_table(header, ([name, *map(readable, row)] for name, row in table.iterrows()))
    note(footnote)


def explain(
    run: options.Run,
    graphs: Annotated[
        list[Path] | None, Argument(metavar="[GRAPH...]", help="Graphs for the reward to score.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Say what drives the formation and what the reward values, and score other graphs."""
    result = graphopt.GraphModel.load(run).explain(*(graphs or []))
    if as_json:
        print_json(result.to_dict())
        return
    print(result.verdict())
    for trait, evidence in result.traits.items():
        print(f"  It {trait}: {evidence}.")
    if result.ruled_out:
        print("\nRuled out:")
        print(*(f"  {model}: {why}" for model, why in result.ruled_out.items()), sep="\n")
    print("\nEach mechanism's strength, which is 0 by chance, with a 95% interval:")
    _print_rows(result.strengths)
    print(f"\nThe most alike in the built-in model's corpus: {', '.join(result.alike)}.")
    print("\nHow a sample forms, against chance:")
    for phase, habits in result.phases.items():
        print(f"  {phase}: {', '.join(habits) or 'no marked preference'}")
    if result.note:
        print(f"\n{textwrap.fill(result.note, 100)}")
    if result.reward:
        print("\nThe mean change in a node's reward when one of its inputs is shifted:")
        _print_rows(result.reward)
    if result.scores:
        print()
        print_table(["graph", "reward"], ([k, f"{v:.2f}"] for k, v in result.scores.items()))


def _print_rows(rows: list[dict[str, Any]]) -> None:
    header = [name.replace("_", " ").replace("overlap", "overlap %") for name in rows[0]]
    print_table(header, ([readable(value) for value in row.values()] for row in rows))


def _formation_model(run: Path) -> Any:
    model = graphopt.load(run)
    if not hasattr(model, "write_samples"):
        kind = "a pretrained" if isinstance(model, graphopt.PretrainedModel) else "an LDS"
        raise graphopt.InputError(f"{run} is {kind} run. This needs one from `graphopt fit`.")
    return model
