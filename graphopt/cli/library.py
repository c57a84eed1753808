"""The `report` and `datasets` commands."""

from typing import Annotated, Any

import typer

import graphopt
from graphopt.cli import options
from graphopt.printing import note, print_json, print_table


def report(
    run: options.Run,
    anonymous: Annotated[
        bool, typer.Option("--anonymous", help="Leave out node ids and drawings of the real graph.")
    ] = False,
) -> None:
    """Write RUN/report.html for a run, an evaluation or a sweep."""
    print(graphopt.report(run, anonymous=anonymous))


def datasets(as_json: options.Json = False) -> None:
    """List the datasets that you can give by name as DATA."""
    from graphopt.graph_data.datasets.catalogue import cache_folder, catalogue, stored

    rows: list[dict[str, Any]] = [
        {"name": name, **{key: entry[key] for key in ("kind", "holds", "credit")}}
        | {"folder": stored(name)}
        for name, entry in catalogue().items()
    ]
    if as_json:
        print_json(rows)
        return
    cells = ([r["name"], r["kind"], "yes" if r["folder"] else "no", r["holds"]] for r in rows)
    print_table(["name", "kind", "here", "holds"], cells)
    note(
        f"A dataset is downloaded on first use, to {cache_folder()}. Add --json to see the credits."
    )
