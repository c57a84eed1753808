"""`graphopt predict` and `graphopt evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

import graphopt
from graphopt.cli import options
from graphopt.cli.recording import recorded
from graphopt.printing import note, print_json

app = typer.Typer()

OWN_OPTIONS = {"test", "hold_out", "methods", "baselines", "rollout", "top"}


@app.command()
def predict(
    run: options.Run,
    output: options.Output,
    pairs: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table of source and target to score.")
    ] = None,
    top: Annotated[
        int | None, typer.Option(metavar="K", help="List the K likeliest missing links.")
    ] = None,
    node: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="With --top: this node's links. Repeat for more."),
    ] = None,
    per_node: Annotated[
        bool, typer.Option("--per-node", help="With --top: a ranked list for every node.")
    ] = False,
    candidates: Annotated[
        Path | None, typer.Option(metavar="FILE", help="With --top: the only partners to list.")
    ] = None,
    repeats: Annotated[
        bool, typer.Option("--repeats", help="With --top and time: list known pairs too.")
    ] = False,
    graph: options.OtherGraph = None,
    why: options.Why = False,
    method: Annotated[str, typer.Option(help="ranker, policy or embed.")] = "ranker",
    skip_unknown: options.SkipUnknown = False,
    as_json: options.Json = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Score pairs of nodes, or list the likeliest missing links."""
    from graphopt.api import load
    from graphopt.graph_data.io.tables import write_table
    from graphopt.models.link_methods import MEANINGS, WITH_TIME, check_method
    from graphopt.runs.results import check_output_file
    from graphopt.runs.store import read_run

    method = check_method(method)
    check_output_file(output, overwrite, [run, pairs, candidates, graph])
    if read_run(run)["kind"] != "knowledge":  # Such a model says itself which command to use.
        read_run(run, "graph")
    model = load(run)
    links = model.predict(
        pairs,
        top=top,
        node=node or None,
        method=method,
        skip_unknown=skip_unknown,
        per_node=per_node,
        candidates=candidates,
        repeats=repeats,
        graph=graph,
        why=why,
    )
    write_table(links, output)
    meaning = WITH_TIME if method == "ranker" and model.graph.is_timed else MEANINGS[method]
    if as_json:
        print_json({"output": output, "rows": len(links), "method": method, "score": meaning})
    if top is not None and len(links) < top:
        note(f"There are only {len(links):,} pairs without an edge to list.")
    note(f"Wrote {len(links):,} pairs to {output}. A {method} score is {meaning}.")


@app.command()
def evaluate(
    data: options.Data,
    output: options.Output,
    test: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Your own test links; DATA is then training."),
    ] = None,
    hold_out: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="The share to hold out. Default: 0.1, or by time 0.15."),
    ] = None,
    method: Annotated[
        list[str] | None, typer.Option(help="ranker, policy or embed; repeatable. Default: all.")
    ] = None,
    baselines: Annotated[bool, typer.Option(help="Score the baselines too.")] = True,
    rollout: Annotated[
        bool,
        typer.Option("--rollout", help="Also count the held-out links that a rollout creates."),
    ] = False,
    top: Annotated[
        int | None,
        typer.Option(metavar="K", help="Also measure the precision of a top-K list, or set K."),
    ] = None,
    negatives: Annotated[
        str, typer.Option(help="random, or hard: likely non-edges at each edge's own ends.")
    ] = "random",
    preset: Annotated[
        str | None, typer.Option(help="As for fit. Default: default, or quick without policy.")
    ] = None,
    directed: options.Directed = None,
    bipartite: options.Bipartite = False,
    weight: options.Weight = None,
    unweighted: options.Unweighted = False,
    time: options.Time = None,
    node_table: options.NodeTable = None,
    columns: options.Columns = None,
    sheet: options.Sheet = None,
    report: options.Report = True,
    seed: options.Seed = 0,
    config: options.Config = None,
    assignments: options.Assignments = None,
    address: options.Address = None,
    runners: options.Runners = None,
    learners: options.Learners = None,
    gpus: options.Gpus = None,
    as_json: options.Json = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Hold links out, fit on the rest, and score each method beside baselines."""
    settings = options.settings(assignments, runners=runners, learners=learners, gpus=gpus)
    for name in sorted(settings.keys() & OWN_OPTIONS):
        raise typer.BadParameter(f"{name} is an option, not a setting.", param_hint="--set")
    source, flags = options.source(
        data, columns, sheet, unweighted, directed, bipartite, weight, time, node_table
    )
    with recorded(output, report):
        result = graphopt.evaluate(
            source,
            output,
            test=test,
            hold_out=hold_out,
            methods=method,
            baselines=baselines,
            rollout=rollout,
            negatives=negatives,
            top=top,
            preset=preset,
            seed=seed,
            config=config,
            overwrite=overwrite,
            address=address,
            progress=True,
            **flags,
            **settings,
        )
    if as_json:
        print_json(result.to_dict())
    else:
        print(result)
    note(f"Wrote {output}.")
