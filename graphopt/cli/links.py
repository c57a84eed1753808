"""The `predict`, `complete` and `evaluate` commands."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import graphopt
from graphopt.cli import options
from graphopt.cli.recording import reporting
from graphopt.printing import note, print_json

Method = Annotated[
    str,
    Option(
        help="How to score: `ranker` (a trained network), `policy` (the formation policy) or "
        "`embed` (embeddings)."
    ),
]
SkipUnknown = Annotated[
    bool, Option("--skip-unknown", help="Skip rows with an unknown name instead of failing.")
]
OtherGraph = Annotated[
    Path | None,
    Option("--graph", metavar="DATA", help="Score on this graph instead, without refitting."),
]
Why = Annotated[bool, Option("--why", help="Add a column of paths that support each row.")]

PAIR_SCORES = {
    "ranker": "the probability that the pair is a missing link, if about a tenth of all links are "
    "missing",
    "policy": "the log probability that the policy adds this edge next",
    "embed": "the inner product of the two nodes' embeddings",
}
WITH_TIME = "the expected share of future edge rows that join this pair"
ANSWER_SCORES = {
    "ranker": "the probability that this is the answer, if exactly one answer is missing",
    "policy": "the probability that the formation policy adds this answer next",
    "embed": "ComplEx's logit, comparable within one query only",
}


def predict(
    run: options.Run,
    output: options.Output,
    pairs: Annotated[
        Path | None, Option(metavar="FILE", help="Score the node pairs in this table.")
    ] = None,
    top: Annotated[
        int | None, Option(metavar="K", help="List the K likeliest missing links.")
    ] = None,
    node: Annotated[
        list[str] | None,
        Option(metavar="ID", help="With --top, list this node's links. Repeatable."),
    ] = None,
    per_node: Annotated[
        bool, Option("--per-node", help="With --top, list K links for every node.")
    ] = False,
    candidates: Annotated[
        Path | None, Option(metavar="FILE", help="With --top, list only the partners in this file.")
    ] = None,
    history: Annotated[
        Path | None,
        Option(metavar="FILE", help="With --top, list links for the new nodes in this edge table."),
    ] = None,
    relation: Annotated[
        str | None,
        Option(metavar="TABLE", help="For a database, the many-to-many table whose links to rank."),
    ] = None,
    repeats: Annotated[
        bool, Option("--repeats", help="With --top, list known pairs too. Needs a run with --time.")
    ] = False,
    graph: OtherGraph = None,
    why: Why = False,
    method: Method = "ranker",
    skip_unknown: SkipUnknown = False,
    as_json: options.Json = False,
    overwrite: options.Overwrite = False,
) -> None:
    """List the likeliest missing links (--top), or score given pairs of nodes (--pairs)."""
    from graphopt.graph_data.io.tables import write_table
    from graphopt.models.link_methods import check_method
    from graphopt.runs.results import check_output_file
    from graphopt.runs.store import read_run

    method = check_method(method)
    check_output_file(output, overwrite, [run, pairs, candidates, graph, history])
    if (kind := read_run(run)["kind"]) not in ("knowledge", "database"):
        read_run(run, "graph")  # A knowledge graph's model raises its own, clearer error.
    if relation is not None:
        read_run(run, "database")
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
        history=history,
        **({"relation": relation} if kind == "database" else {}),
    )
    write_table(links, output)
    is_timed = kind == "graph" and model.graph.is_timed
    meaning = WITH_TIME if method == "ranker" and is_timed else PAIR_SCORES[method]
    if as_json:
        print_json({"output": output, "rows": len(links), "method": method, "score": meaning})
    if top is not None and len(links) < top:
        note(f"There are only {len(links):,} pairs without an edge to list.")
    note(f"Wrote {len(links):,} pairs to {output}. Each {method} score is {meaning}.")


def complete(
    run: options.Run,
    queries: Annotated[
        Path, Argument(metavar="QUERIES", help="A table of triples with ? as the head or the tail.")
    ],
    output: options.Output,
    top: Annotated[int, Option(min=1, metavar="K", help="The number of answers per query.")] = 10,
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
        print(f"Each {method} score is {ANSWER_SCORES[method]}.")


def evaluate(
    source: options.Source,
    training: options.RayTraining,
    epsilon: options.NoEpsilon = None,
    test: Annotated[
        Path | None,
        Option(metavar="FILE", help="Test on these links, and train on all of DATA."),
    ] = None,
    hold_out: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            help="The share of links to test on. Default: 0.1, or the last 0.15 with --time.",
        ),
    ] = None,
    method: Annotated[
        list[str] | None,
        Option(help="Test only `ranker`, `policy` or `embed`. Repeatable. Default: all."),
    ] = None,
    baselines: Annotated[bool, Option(help="Score the baselines too.")] = True,
    rollout: Annotated[
        bool,
        Option(
            "--rollout",
            help="Also let the policy add edges, and count the held-out ones among them.",
        ),
    ] = False,
    top: Annotated[
        int | None,
        Option(
            metavar="K",
            help="Measure a list of the K best links. If lists per node are measured, K is their "
            "length (default 20).",
        ),
    ] = None,
    negatives: Annotated[
        str,
        Option(
            help="The non-edges to rank against: `random`, or `hard` for likely ones that share a "
            "node with the test edge."
        ),
    ] = "random",
    preset: Annotated[
        str | None,
        Option(
            help="The preset of `fit`. Default: `default`, or `quick` if the policy is not tested."
        ),
    ] = None,
) -> None:
    """Measure link prediction on held-out links, beside standard baselines."""
    keywords = training.keywords()
    data, flags = source.read()
    with reporting(training.output, training.report):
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
