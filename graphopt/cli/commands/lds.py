"""`graphopt lds` and `graphopt classify`."""

from pathlib import Path
from typing import Annotated

import typer

from graphopt.cli import options
from graphopt.cli.recording import recorded
from graphopt.printing import note, print_json

app = typer.Typer()

Preset = Annotated[str, typer.Option(help="default, or paper for the published algorithm.")]
Label = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="The label column. Its empty cells are the rows to label."),
]
Edges = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Edges between rows, by their ids.")
]
FillMissing = Annotated[
    bool,
    typer.Option("--fill-missing", help="Take infinite features, and NaN in a matrix, as blank."),
]


@app.command()
def lds(
    data: options.Data,
    output: options.Output,
    preset: Preset = "default",
    label: Label = None,
    sheet: options.Sheet = None,
    edges: Edges = None,
    fill_missing: FillMissing = False,
    resume: options.Resume = False,
    report: options.Report = True,
    tensorboard: options.TensorBoard = False,
    seed: options.Seed = 0,
    config: options.Config = None,
    assignments: options.Assignments = None,
    as_json: options.Json = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Label a table's rows from a few labels, and learn the graph between them."""
    from graphopt.models.lds.classifier import LDSClassifier
    from graphopt.models.lds.summary import print_report
    from graphopt.settings import parse_assignments

    model = LDSClassifier(
        preset,
        fill_missing=fill_missing or None,
        settings=parse_assignments(assignments),
        config=config,
        random_state=seed,
        verbose=True,
    )
    with recorded(output, report, tensorboard):
        model.fit(
            data,
            graph=edges,
            label=label,
            sheet=sheet,
            output=output,
            resume=resume,
            overwrite=overwrite,
        )
    (print_json if as_json else print_report)(model.report_)
    note(f"Wrote {output / 'predictions.tsv'}, and beside it edges.tsv, doubted.tsv and next.tsv.")


@app.command()
def classify(
    run: options.Run,
    data: options.Data,
    output: options.Output,
    sheet: options.Sheet = None,
    edges: Edges = None,
    fill_missing: FillMissing = False,
    as_json: options.Json = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Label rows that an LDS run has not seen, without retraining."""
    from graphopt.graph_data.io.tables import write_table
    from graphopt.models.lds.classifier import LDSClassifier
    from graphopt.runs.results import check_output_file

    check_output_file(output, overwrite, [run, data, edges])
    labelled = LDSClassifier.load(run).classify(data, edges, fill_missing=fill_missing, sheet=sheet)
    write_table(labelled, output)
    if as_json:
        counts = labelled["label"].astype(str).value_counts().sort_index().to_dict()
        print_json({"rows": len(labelled), "labels": counts, "output": output})
    else:
        print(f"Labelled {len(labelled):,} rows in {output}.")
