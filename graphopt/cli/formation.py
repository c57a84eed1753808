"""The commands that learn how graphs form, and that generate and measure look-alikes."""

import textwrap
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import graphopt
from graphopt.cli import options
from graphopt.cli.recording import add_report, reporting
from graphopt.common.errors import ObjectiveError
from graphopt.printing import note, print_json, print_summary, print_table, readable

SHOWN_GRAPHS = 5
Anonymous = Annotated[
    bool,
    Option(
        "--anonymous/--keep-ids",
        help="Give samples new node ids and synthetic attributes, or keep the real ones.",
    ),
]
ObjectiveAgain = Annotated[
    str | None,
    Option(metavar="MODULE:FUNCTION", help="The objective that the run was fitted with, if any."),
]


def fit(
    source: options.Source,
    training: options.RayTraining,
    preset: Annotated[
        str,
        Option(
            help="`default`: train on this graph with SAC and inverse RL. `quick`: skip that, and "
            "start no Ray. `published`: the paper's algorithm, which does not learn in our "
            "benchmarks. `paper`: a variant of it that does."
        ),
    ] = "default",
    given: options.Given = None,
    start_from: Annotated[
        Path | None,
        Option(
            metavar="RUN|builtin|none",
            help="The pretrained model to start from. Default: builtin, when given degrees.",
        ),
    ] = None,
    reward_from: Annotated[
        Path | None, Option(metavar="RUN", help="Reuse that run's reward, without training it.")
    ] = None,
    objective: Annotated[
        str | None,
        Option(
            metavar="MODULE:FUNCTION",
            help="Add your own score of a NetworkX graph to the reward. Higher is better.",
        ),
    ] = None,
    epsilon: Annotated[
        float | None,
        Option(
            metavar="E",
            help="Fit with differential privacy for each edge, so that the run can be handed "
            "over. A smaller E is more private, and 1 is usual.",
        ),
    ] = None,
    schema: options.Schema = None,
    resume: options.Resume = False,
    tensorboard: options.TensorBoard = False,
) -> None:
    """Learn how a graph, a knowledge graph or a database formed.

    This writes a run folder for `generate`, `predict`, `complete` and `explain`. It ends with a
    verdict on which statistics the model's samples keep.
    """
    output, as_json, keywords = training.output, training.as_json, training.keywords()
    data, flags = source.read()
    with reporting(output, report=False, tensorboard=tensorboard):
        model = graphopt.fit(
            data,
            preset=preset,
            given=given,
            start_from=start_from,
            reward_from=reward_from,
            objective=objective,
            epsilon=epsilon,
            schema=schema,
            resume=resume,
            **flags,
            **keywords,
        )
    if epsilon is not None:
        _finish_private_fit(model, model.process.privacy, training)
        return
    try:
        verdict = model.verdict()
    except ObjectiveError:
        note(f"{output} was saved, but its samples could not be made.")
        raise
    except graphopt.GraphOptError as error:
        verdict = None
        note(f"{output} was saved, but its samples could not be checked: {error}")
    if training.report:
        add_report(output, model)
    more = {"verdict": verdict and verdict.to_dict()} if as_json else {}
    print_summary(model.summary() | more, output, as_json)
    if verdict and not as_json:
        print(f"\n{verdict}")


def _finish_private_fit(model: Any, privacy: dict[str, Any], training: options.Training) -> None:
    from graphopt.reports.private import GUARANTEE, spending

    if training.report:
        add_report(training.output, model)
    summary = {k: v for k, v in model.summary().items() if training.as_json or k != "spent"}
    print_summary(summary, training.output, training.as_json)
    if not training.as_json:
        print()
        _print_rows([{"spent on": name, **row} for name, row in spending(privacy).iterrows()])
        print(f"\n{textwrap.fill(GUARANTEE.format(**privacy), 100)}")


def pretrain(
    folder: options.Folder,
    training: options.RayTraining,
    given: options.Given = None,
    validate: options.Validate = None,
    epsilon: options.NoEpsilon = None,
    resume: options.Resume = False,
    tensorboard: options.TensorBoard = False,
) -> None:
    """Train one model on many graphs, as a starting point for `fit --start-from`."""
    keywords = training.keywords()
    with reporting(training.output, training.report, tensorboard):
        model = graphopt.pretrain(folder, given=given, validate=validate, resume=resume, **keywords)
    print_summary(model.summary(), training.output, training.as_json)


def generate(
    run: options.Run,
    output: options.Output,
    count: Annotated[int, Option("--count", "-n", min=1, help="The number of samples.")] = 1,
    nodes: Annotated[
        int | None, Option(help="Give each sample this many nodes, at the observed mean degree.")
    ] = None,
    scale: Annotated[
        float | None,
        Option(
            metavar="FACTOR",
            help="Give each sample this many times a database's rows, or a graph's nodes.",
        ),
    ] = None,
    like: Annotated[
        Path | None,
        Option(metavar="DATA", help="Give each sample that graph's nodes and edge count."),
    ] = None,
    target: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=VALUE|xFACTOR",
            help="Aim for another clustering, triangles, assortativity, path_length or "
            "mean_degree, as in clustering=0.3 or mean_degree=x2. Repeatable.",
        ),
    ] = None,
    objective: ObjectiveAgain = None,
    anonymous: Anonymous = True,
    file_format: Annotated[
        str | None,
        Option(
            "--format",
            help="The file format: tsv (the default for a graph), csv, txt, parquet, xlsx, neo4j, "
            "graphml, gml, gexf, mtx or npz. A database takes the first six or sqlite, and by "
            "default keeps its own.",
        ),
    ] = None,
    seed: options.Seed = 0,
    address: Annotated[
        str | None, Option(help="Generate the same samples on this Ray cluster.")
    ] = None,
    as_json: options.Json = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Generate look-alikes (samples) of the graph that a run was fitted to.

    This writes graph-0.tsv and so on to the output folder. It prints each sample's size, its
    value of any objective, and its edge overlap, the percentage of the observed edges that it has.
    """
    model = _formation_model(run)
    asked: dict[str, Any] = {"nodes": nodes, "like": like, "target": target, "objective": objective}
    if isinstance(model, graphopt.DatabaseModel):
        for name in (
            n for n, one in (asked | {"keep-ids": not anonymous or None}).items() if one is not None
        ):
            raise graphopt.InputError(f"--{name} does not apply to linked tables. Leave it out.")
        asked = {}
    else:
        asked["anonymous"] = anonymous
    asked |= {
        name: one
        for name, one in {"scale": scale, "format": file_format}.items()
        if one is not None
    }
    records = model.write_samples(
        output, count, seed=seed, overwrite=overwrite, address=address, **asked
    )
    (print_json if as_json else _print_rows)(records)


def audit(
    run: options.Run,
    count: Annotated[
        int, Option("--count", "-n", min=1, help="The number of samples that the attacker gets.")
    ] = 10,
    canary: Annotated[
        Path | None,
        Option(
            metavar="DATA",
            help="The real graph of a run with --epsilon. Its guarantee is then tested with a "
            "planted edge. The output is not private.",
        ),
    ] = None,
    objective: ObjectiveAgain = None,
    anonymous: Anonymous = True,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Measure how much an attacker could learn about the real graph from samples.

    The attacker knows each real node's degrees and attributes, and the weights and times of its
    edges, but not its neighbours. The result is no formal guarantee of privacy.
    """
    model = graphopt.GraphModel.load(run)
    table = model.audit(count, anonymous=anonymous, seed=seed, objective=objective, canary=canary)
    if as_json:
        print_json(table.to_dict() | table.attrs)
        return
    _print_rows([{"": name.replace("_", " "), **row} for name, row in table.iterrows()])
    print(f"\n{textwrap.fill(table.attrs['note'], 100)}")


def export(run: options.Run, output: options.Output, overwrite: options.Overwrite = False) -> None:
    """Save a model without its graph, for sharing. It needs a run fitted with --given nothing."""
    graphopt.GraphModel.load(run).export(output, overwrite=overwrite)
    note(f"Wrote {output}. Pass it to `graphopt generate` like any run.")


def compare(
    source: options.Source,
    graphs: Annotated[
        list[Path], Argument(metavar="GRAPH...", help="The graphs to compare with DATA.")
    ],
    collections: Annotated[
        bool, Option("--collections", help="Compare sets of graphs, split by a `graph` column.")
    ] = False,
    schema: options.Schema = None,
    as_json: options.Json = False,
) -> None:
    """Compare the statistics of graphs with those of a real graph, and measure edge overlap."""
    data, flags = source.read()
    table = graphopt.compare(data, graphs, collections=collections, schema=schema, **flags)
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
        list[Path] | None,
        Argument(metavar="[GRAPH...]", help="Other graphs to score with the reward."),
    ] = None,
    term: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="A term to fit: shared_partners, four_cycles, degree_mixing, reciprocity, "
            "same(COLUMN) or difference(COLUMN). Repeatable. Default: shared_partners, reciprocity "
            "if directed, and one for each attribute.",
        ),
    ] = None,
    effort: Annotated[
        float,
        Option(help="Scales the time limit for fitting the terms. Raise it for a large graph."),
    ] = 1.0,
    as_json: options.Json = False,
) -> None:
    """Say why a graph's ties form, and what the learned reward favours."""
    result = graphopt.GraphModel.load(run).explain(*(graphs or []), term=term, effort=effort)
    if as_json:
        print_json(result.to_dict())
        return
    _print_effects(result)
    print(f"\n{result.verdict()}")
    for trait, evidence in result.traits.items():
        print(f"  It {trait}: {evidence}.")
    if result.ruled_out:
        print("\nModels that do not fit:")
        print(*(f"  {model}: {why}" for model, why in result.ruled_out.items()), sep="\n")
    print(f"\nMost similar of the built-in model's training graphs: {', '.join(result.alike)}.")
    print("\nHow each phase of building a sample differs from chance:")
    for phase, patterns in result.phases.items():
        print(f"  {phase}: {', '.join(patterns) or 'no marked preference'}")
    if result.note:
        print(f"\n{textwrap.fill(result.note, 100)}")
    if result.reward:
        print("\nMean change in a node's reward when one of its statistics is lowered or raised:")
        _print_rows(result.reward)
    if result.scores:
        print()
        print_table(["graph", "reward"], ([k, f"{v:.2f}"] for k, v in result.scores.items()))


def _print_effects(result: Any) -> None:
    print("Effects on the log-odds of a tie, given the degrees (low to high is a 95% interval):")
    header = ["term", "coefficient", "low", "high"]
    cells = ([row[name] for name in header] for row in result.effects)
    print_table(header, (["-" if one is None else readable(one) for one in row] for row in cells))
    for row in result.effects:
        print(textwrap.fill(f"{row['term']}: {row['meaning']}", 100, subsequent_indent="  "))
    if result.goodness_of_fit:
        checks = (
            f"The chain has mixed: it is worth {result.effective_draws:,.0f} independent draws."
        )
        print(f"\n{textwrap.fill(f'{checks} {result.fit_sentence()}', 100)}")
        _print_rows(
            [row | {"fits": "yes" if row["fits"] else "no"} for row in result.goodness_of_fit]
        )
    if result.missed:
        print("\nNode statistics that the reward sees and the terms miss:")
        _print_rows(result.missed)


def _print_rows(rows: list[dict[str, Any]]) -> None:
    header = [name.replace("_", " ").replace("overlap", "overlap %") for name in rows[0]]
    print_table(header, ([readable(value) for value in row.values()] for row in rows))


def _formation_model(run: Path) -> Any:
    model = graphopt.load(run)
    if not hasattr(model, "write_samples"):
        kind = "a pretrained" if isinstance(model, graphopt.PretrainedModel) else "an LDS"
        raise graphopt.InputError(f"{run} is {kind} run. This needs one from `graphopt fit`.")
    return model
