"""The `lds` and `classify` commands."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import graphopt
from graphopt.cli import options
from graphopt.cli.recording import reporting
from graphopt.printing import note, print_json

Edges = Annotated[
    Path | None, Option(metavar="FILE", help="Known edges between rows, as pairs of row ids.")
]
FillMissing = Annotated[
    bool,
    Option(
        "--fill-missing", help="Treat infinite features, and NaN in a matrix, as missing values."
    ),
]


@dataclass(frozen=True)
class Table:
    """The options that name the table, say how to read it, and choose the preset."""

    data: options.Data
    preset: Annotated[str, Option(help="`default`, or `paper` for the published algorithm.")] = (
        "default"
    )
    label: Annotated[
        str | None,
        Option(metavar="COLUMN", help="The label column. Rows where it is empty get a prediction."),
    ] = None
    sheet: options.Sheet = None
    edges: Edges = None
    fill_missing: FillMissing = False
    text_model: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Embed text with this sentence-transformers model, in place of TF-IDF.",
        ),
    ] = None

    def classifier(self, training: options.Training) -> Any:
        """Return an unfitted `LDSClassifier` with these options."""
        return graphopt.LDSClassifier(
            self.preset,
            fill_missing=self.fill_missing or None,
            text_model=self.text_model,
            settings=training.settings(),
            config=training.config,
            random_state=training.seed,
            verbose=True,
        )


def lds(
    table: Table,
    training: options.Training,
    resume: options.Resume = False,
    tensorboard: options.TensorBoard = False,
) -> None:
    """Label a table's rows from a few known labels, by learning a graph between the rows.

    LDS (Learning Discrete Structures) trains a graph convolutional network together with its graph.
    """
    from graphopt.models.lds.summary import print_report

    model, output = table.classifier(training), training.output
    with reporting(output, training.report, tensorboard):
        model.fit(
            table.data,
            graph=table.edges,
            label=table.label,
            sheet=table.sheet,
            output=output,
            resume=resume,
            overwrite=training.overwrite,
        )
    (print_json if training.as_json else print_report)(model.report_)
    note(
        f"Wrote {output / 'predictions.tsv'}. The same folder has the learned graph (edges.tsv), "
        "labels that may be wrong (doubted.tsv) and rows to label next (next.tsv)."
    )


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
    """Label new rows with a run of `lds`, without retraining."""
    from graphopt.graph_data.io.tables import write_table
    from graphopt.runs.results import check_output_file

    check_output_file(output, overwrite, [run, data, edges])
    model = graphopt.LDSClassifier.load(run)
    labelled = model.classify(data, edges, fill_missing=fill_missing, sheet=sheet)
    write_table(labelled, output)
    if as_json:
        counts = labelled["label"].astype(str).value_counts().sort_index().to_dict()
        print_json({"rows": len(labelled), "labels": counts, "output": output})
    else:
        print(f"Labelled {len(labelled):,} rows and wrote them to {output}.")
