"""From an edge file and a node file to a checked stand-in that can be handed over.

Run it as `python stand_in.py EDGES NODES FOLDER`, or with no files to make up a small firm's mail.
"""

import sys
import tempfile
from pathlib import Path

import networkx as nx
import pandas as pd

import graphopt


def make_stand_in(edges: Path, nodes: Path, folder: Path) -> None:
    # Leave the preset out for closer samples.
    model = graphopt.fit(edges, directed=True, node_table=nodes, preset="quick")
    print(model.verdict(), end="\n\n")

    files = [row["file"] for row in model.write_samples(folder, 3)]
    table = graphopt.compare(edges, files, directed=True, node_table=nodes)
    print(table[["real", "mean", "error"]].round(2), end="\n\n")

    audit = model.audit(3)
    print(audit.round(1), audit.attrs["note"], sep="\n")


def made_up_files(folder: Path) -> tuple[Path, Path]:
    mail = nx.random_partition_graph([40, 30, 30], 0.2, 0.02, seed=0, directed=True)
    staff = pd.DataFrame(mail.nodes(data="block"), columns=["node", "department"])
    staff["department"] = staff["department"].map({0: "sales", 1: "legal", 2: "research"})
    staff.to_csv(folder / "staff.csv", index=False)
    nx.to_pandas_edgelist(mail).to_csv(folder / "mail.csv", index=False)
    return folder / "mail.csv", folder / "staff.csv"


if __name__ == "__main__" and len(sys.argv) == 4:
    make_stand_in(*map(Path, sys.argv[1:]))
else:
    with tempfile.TemporaryDirectory() as scratch:
        make_stand_in(*made_up_files(Path(scratch)), Path(scratch, "stand-in"))
