"""Samples of linked tables: `python -m benchmarks.databases [joins] [scale]`."""

import sqlite3
import sys
from contextlib import closing
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

import graphopt
from benchmarks.cells import DATA, WORK, run_cells
from benchmarks.commands import command, timed_command
from graphopt.graph_data.database.reading import read_like
from graphopt.graph_data.database.writing import typed_frame

FOLDER = WORK / "databases"
SOURCES = {"chinook": DATA / "chinook/chinook.sqlite", "dblp": DATA / "dblp"}
SOLD = "InvoiceLine JOIN Track USING (TrackId)"
LISTED = "PlaylistTrack JOIN Track USING (TrackId)"
WROTE = "paper_author JOIN papers USING (paper) JOIN authors USING (author)"
JOINS = {
    "chinook": [
        f"SELECT 1 FROM {SOLD} JOIN PlaylistTrack USING (TrackId)",
        f"SELECT DISTINCT CustomerId, GenreId FROM {SOLD} JOIN Invoice USING (InvoiceId)",
        f"SELECT DISTINCT InvoiceId, ArtistId FROM {SOLD} JOIN Album USING (AlbumId)",
        f"SELECT DISTINCT PlaylistId, ArtistId FROM {LISTED} JOIN Album USING (AlbumId)",
        "SELECT DISTINCT ArtistId, GenreId FROM Track JOIN Album USING (AlbumId) "
        "JOIN Artist USING (ArtistId)",
    ],
    "dblp": [
        f"SELECT DISTINCT author, venue FROM {WROTE}",
        f"SELECT 1 FROM {WROTE} JOIN paper_term USING (paper)",
        f"SELECT DISTINCT author, term FROM {WROTE} JOIN paper_term USING (paper)",
        "SELECT DISTINCT a.author, b.author, venue FROM paper_author a "
        "JOIN paper_author b USING (paper) JOIN papers USING (paper)",
        "SELECT 1 FROM paper_author a JOIN paper_author b USING (paper) "
        "JOIN authors x ON x.author = a.author JOIN authors y ON y.author = b.author "
        "WHERE x.area = y.area AND a.author != b.author",
    ],
}
"""These ten were fixed before any of them was measured."""
PERSONAL = ("Name", "FirstName", "LastName", "Address", "BillingAddress", "Email", "Phone")


def frames(database):
    return {name: typed_frame(table.cells) for name, table in database.tables.items()}


def join_counts(tables, name):
    with closing(sqlite3.connect(":memory:")) as database:
        for title, frame in tables.items():
            frame.to_sql(title, database, index=False)
        return [database.execute(f"SELECT count(*) FROM ({q})").fetchone()[0] for q in JOINS[name]]


def wired_alone(real):
    """The control: each foreign key's column is shuffled, which keeps every degree."""
    rng = np.random.default_rng(0)
    return real.with_tables(
        *(
            replace(t, cells=t.cells.assign(**{c: rng.permutation(t.cells[c]) for c in t.linked}))
            for t in real.tables.values()
        )
    )


def area_accuracy(tables):
    rows = tables["paper_author"].merge(tables["papers"]).merge(tables["authors"].dropna())
    venues = pd.crosstab(rows["author"], rows["venue"], normalize="index")
    areas = rows.groupby("author")["area"].first().astype(int)
    return 100 * cross_val_score(LogisticRegression(), venues, areas).mean()


def faults(real, sample, path):
    """Count what SQLite finds broken, and the real names and addresses outside lookup tables."""
    broken = 0
    if path.endswith(".sqlite"):
        with closing(sqlite3.connect(path)) as database:
            broken = len(database.execute("PRAGMA foreign_key_check").fetchall())
            broken += len(database.execute("PRAGMA integrity_check").fetchall()) - 1
    copied = sum(
        sample.tables[name].cells[column].isin(set(table.cells[column]) - {""}).sum()
        for name, table in real.tables.items()
        for column in table.cells.columns.intersection(PERSONAL)
        if not table.lookup
    )
    return {"broken": broken, "real_names": copied}


def distances(name, path):
    errors = pd.Series(command("compare", SOURCES[name], path)["error"])
    return {"distances": errors.filter(like="ks_").round(3).to_dict()}


def joins(name):
    command("fit", SOURCES[name], "-o", FOLDER / name, "--overwrite", "--no-report")
    (record,) = command("generate", FOLDER / name, "-o", FOLDER / "one", "--overwrite")
    real = graphopt.load(FOLDER / name).database
    sample = read_like(record["file"], real)
    tables = {"real": frames(real), "sample": frames(sample), "control": frames(wired_alone(real))}
    result = {kind: join_counts(one, name) for kind, one in tables.items()}
    if name == "dblp":
        result["area"] = {kind: area_accuracy(one) for kind, one in tables.items()}
    result |= faults(real, sample, record["file"]) | distances(name, record["file"])
    return result | {"overlap": record["overlap"]}


def scale(name):
    """Generate fifty times the rows from the run that `joins` made."""
    cost = timed_command(
        "generate", FOLDER / name, "--scale", 50, "-o", FOLDER / "large", "--overwrite"
    )
    real, path = (
        graphopt.load(FOLDER / name).database,
        str(next((FOLDER / "large").glob("graph-0*"))),
    )
    return cost | faults(real, read_like(path, real), path) | distances(name, path)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("joins", "scale"):
        cells = [{"name": name} for name in SOURCES]
        results = run_cells(f"databases-{part}", globals()[part], cells, workers=1)
        print(results.to_json(orient="records"))
