"""`predict`, `complete` and `evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import graphopt
from graphopt.cli import options
from graphopt.cli.recording import recorded
from graphopt.printing import note, print_json

Method = Annotated[str, Option(help="ranker, policy or embed.")]
SkipUnknown = Annotated[
    bool, Option("--skip-unknown", help="Leave out and count the rows with an unknown name.")
]
OtherGraph = Annotated[
    Path | None,
    Option("--graph", metavar="DATA", help="A newer or another graph to score on, with no refit."),
]
Why = Annotated[bool, Option("--why", help="Add the paths behind each row.")]

PAIR_SCORES = {
    "ranker": "the chance that the pair is a missing link, if about a tenth of all are missing",
    "policy": "the log probability that the formation adds the pair next",
    "embed": "the inner product of the two nodes' embeddings",
}
WITH_TIME = "the share of the coming rows that the pair is expected to have"
ANSWER_SCORES = {
    "ranker": "the probability that this is the answer, if the query lacks exactly one",
    "policy": "the probability that the formation policy adds this answer next",
    "embed": "ComplEx's logit, comparable within one query only",
}


def predict(
    run: options.Run,
    output: options.Output,
    pairs: Annotated[
        Path | None, Option(metavar="FILE", help="A table of source and target to score.")
    ] = None,
    top: Annotated[
        int | None, Option(metavar="K", help="List the K likeliest missing links.")
    ] = None,
    node: Annotated[
        list[str] | None,
        Option(metavar="ID", help="With --top: this node's links. Repeat for more."),
    ] = None,
    per_node: Annotated[
        bool, Option("--per-node", help="With --top: a ranked list for every node.")
    ] = False,
    candidates: Annotated[
        Path | None, Option(metavar="FILE", help="With --top: the only partners to list.")
    ] = None,
    repeats: Annotated[
        bool, Option("--repeats", help="With --top and time: list known pairs too.")
    ] = False,
    graph: OtherGraph = None,
    why: Why = False,
    method: Method = "ranker",
    skip_unknown: SkipUnknown = False,
    as_json: options.Json = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Score pairs of nodes, or list the likeliest missing links."""
    from graphopt.graph_data.io.tables import write_table
    from graphopt.models.link_methods import check_method
    from graphopt.runs.results import check_output_file
    from graphopt.runs.store import read_run

    method = check_method(method)
    check_output_file(output, overwrite, [run, pairs, candidates, graph])
    if read_run(run)["kind"] != "knowledge":  # Such a model says itself which command to use.
        read_run(run, "graph")
    model = graphopt.load(run)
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
    meaning = WITH_TIME if method == "ranker" and model.graph.is_timed else PAIR_SCORES[method]
    if as_json:
        print_json({"output": output, "rows": len(links), "method": method, "score": meaning})
    if top is not None and len(links) < top:
        note(f"There are only {len(links):,} pairs without an edge to list.")
    note(f"Wrote {len(links):,} pairs to {output}. A {method} score is {meaning}.")


def complete(
    run: options.Run,
    queries: Annotated[
        Path, Argument(metavar="QUERIES", help="Triples with ? for the unknown head or tail.")
    ],
    output: options.Output,
    top: Annotated[int, Option(min=1, metavar="K", help="Answers for each query.")] = 10,
    method: Method = "ranker",
    graph: OtherGraph = None,
    why: Why = False,
    skip_unknown: SkipUnknown = False,
    as_json: options.Json = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Rank the likely missing heads or tails in a knowledge graph."""
    from graphopt.graph_data.io.tables import write_table
    from graphopt.runs.results import check_output_file

    check_output_file(output, overwrite, [run, queries, graph])
    answers = graphopt.KnowledgeModel.load(run).complete(
        queries, top, method, skip_unknown=skip_unknown, graph=graph, why=why
    )
    write_table(answers, output)
    method = method.lower()
    if as_json:
        meaning = ANSWER_SCORES[method]
        print_json({"answers": len(answers), "method": method, "score": meaning, "output": output})
    else:
        print(f"Wrote {len(answers):,} answers to {output}.")
        print(f"Method {method}: a score is {ANSWER_SCORES[method]}.")


def evaluate(
    source: options.Source,
    training: options.RayTraining,
    test: Annotated[
        Path | None,
        Option(metavar="FILE", help="Your own test links; DATA is then training."),
    ] = None,
    hold_out: Annotated[
        float | None,
        Option(metavar="SHARE", help="The share to hold out. Default: 0.1, or by time 0.15."),
    ] = None,
    method: Annotated[
        list[str] | None, Option(help="ranker, policy or embed; repeatable. Default: all.")
    ] = None,
    baselines: Annotated[bool, Option(help="Score the baselines too.")] = True,
    rollout: Annotated[
        bool,
        Option("--rollout", help="Also count the held-out links that a rollout creates."),
    ] = False,
    top: Annotated[
        int | None,
        Option(metavar="K", help="Also measure the precision of a top-K list, or set K."),
    ] = None,
    negatives: Annotated[
        str, Option(help="random, or hard: likely non-edges at each edge's own ends.")
    ] = "random",
    preset: Annotated[
        str | None, Option(help="As for fit. Default: default, or quick without policy.")
    ] = None,
) -> None:
    """Hold links out, fit on the rest, and score each method beside baselines."""
    keywords = training.keywords()
    data, flags = source.read()
    with recorded(training.output, training.report):
        result = graphopt.evaluate(
            data,
            test=test,
            hold_out=hold_out,
            methods=method,
            baselines=baselines,
            rollout=rollout,
            negatives=negatives,
            top=top,
            preset=preset,
            **flags,
            **keywords,
        )
    if training.as_json:
        print_json(result.to_dict())
    else:
        print(result)
    note(f"Wrote {training.output}.")
