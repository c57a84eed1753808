"""`graphopt complete`."""

from pathlib import Path
from typing import Annotated

import typer

from graphopt.cli import options
from graphopt.printing import print_json

app = typer.Typer()

Queries = Annotated[
    Path,
    typer.Argument(metavar="QUERIES", help="Triples with ? for the unknown head or tail."),
]
MEANINGS = {
    "ranker": "the probability that this is the answer, if the query lacks exactly one",
    "policy": "the probability that the formation policy adds this answer next",
    "embed": "ComplEx's logit, comparable within one query only",
}


@app.command()
def complete(
    run: options.Run,
    queries: Queries,
    output: options.Output,
    top: Annotated[int, typer.Option(min=1, metavar="K", help="Answers for each query.")] = 10,
    method: Annotated[str, typer.Option(help="ranker, policy or embed.")] = "ranker",
    graph: options.OtherGraph = None,
    why: options.Why = False,
    skip_unknown: options.SkipUnknown = False,
    as_json: options.Json = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Rank the likely missing heads or tails in a knowledge graph."""
    from graphopt.graph_data.io.tables import write_table
    from graphopt.models.knowledge import KnowledgeModel
    from graphopt.runs.results import check_output_file

    check_output_file(output, overwrite, [run, queries, graph])
    answers = KnowledgeModel.load(run).complete(
        queries, top, method, skip_unknown=skip_unknown, graph=graph, why=why
    )
    write_table(answers, output)
    method = method.lower()
    if as_json:
        meaning = MEANINGS[method]
        print_json({"answers": len(answers), "method": method, "score": meaning, "output": output})
    else:
        print(f"Wrote {len(answers):,} answers to {output}.")
        print(f"Method {method}: a score is {MEANINGS[method]}.")
