"""Make the model that comes with graphopt: `python -m benchmarks.builtin`.

It is pretrained on corpus/train and the synthetic graphs below, and chosen on corpus/val.
"""

import shutil
import subprocess
import sys

import networkx as nx

import graphopt
from benchmarks.cells import WORK
from benchmarks.formation_runs import CORPUS
from graphopt.models.pretrained import BUILTIN

SYNTHETIC = {
    "Erdos-Renyi": lambda n: nx.gnm_random_graph(n, 3 * n, seed=n),
    "Barabasi-Albert": lambda n: nx.barabasi_albert_graph(n, 3, seed=n),
    "Holme-Kim": lambda n: nx.powerlaw_cluster_graph(n, 3, 0.6, seed=n),
    "Watts-Strogatz": lambda n: nx.watts_strogatz_graph(n, 6, 0.1, seed=n),
    "block-model": lambda n: nx.planted_partition_graph(5, n // 5, 35 / n, 1.5 / n, seed=n),
    "geometric": lambda n: nx.random_geometric_graph(n, (2.2 / n) ** 0.5, seed=n),
}
SYNTHETIC_NODES = (300, 1500)
HELD_OUT = ("munin", "link-pedigree", "boards_gender", "columbia")
"""The hard graphs of `benchmarks.revision`, and others from the same sources."""


def gather(name, files, synthetic_nodes=()):
    """A folder to pretrain on."""
    folder = WORK / "pretraining" / name
    folder.mkdir(parents=True, exist_ok=True)
    for file in files:
        shutil.copy(file, folder)
    for family, make in SYNTHETIC.items():
        for n in synthetic_nodes:
            edges = nx.to_pandas_edgelist(make(n))
            edges.to_csv(folder / f"{family}-{n}.tsv", sep="\t", index=False)
    return folder


def pretrained(folder, validation, run, *words):
    """It goes on from what an earlier call left."""
    run = WORK / "pretraining" / run
    words = ["pretrain", folder, "-o", run, "--validate", validation, "--resume", *words]
    subprocess.run([sys.executable, "-m", "graphopt", *map(str, words)], check=True)
    return graphopt.load(run)


def degrees():
    files = [file for file in (CORPUS / "train").iterdir() if not file.name.startswith(HELD_OUT)]
    folder = gather("train-and-synthetic", files, SYNTHETIC_NODES)
    return pretrained(folder, CORPUS / "val", "degrees", "--runners", 2)


if __name__ == "__main__":
    degrees().save(BUILTIN, overwrite=True)
