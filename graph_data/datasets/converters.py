"""Convert each publisher's files to a data folder. `datasets.json` names the converter to use.

A converter takes the dataset's name, its checksum-verified files, and the folder to write.
"""

import pickle
import tarfile
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse as sp
from sklearn import datasets
from sklearn.feature_extraction.text import TfidfVectorizer

from graphopt.graph_data.graph import Graph, id_array
from graphopt.graph_data.io.folders import write_nodes
from graphopt.graph_data.io.tables import write_table

Files = dict[str, Path]
PLANETOID_VALIDATION = 500
NEWSGROUPS = (
    "alt.atheism comp.sys.ibm.pc.hardware misc.forsale rec.autos rec.sport.hockey sci.crypt "
    "sci.electronics sci.med sci.space talk.politics.guns"
)


def _write(folder: Path, n: int, pairs: Any = (), labels: Any = None, **columns: Any) -> None:
    graph = Graph.numbered(n, np.asarray(pairs, np.int64).reshape(-1, 2))
    text = None if labels is None else id_array(map(str, labels))
    write_nodes(replace(graph, labels=text, **columns), folder)
    if graph.m:
        write_table(graph.frame(), folder / "edges.tsv")


def planetoid(name: str, files: Files, folder: Path) -> None:
    """Convert Planetoid files. Unpickling them is safe only because of the checksums."""
    with warnings.catch_warnings(action="ignore"):  # They name modules that SciPy has moved.
        y, allx, ally, tx, ty, lists = (
            pickle.loads(files[f"ind.{name}.{part}"].read_bytes(), encoding="latin1")
            for part in ("y", "allx", "ally", "tx", "ty", "graph")
        )
    test = np.loadtxt(files[f"ind.{name}.test.index"], np.int64)
    n, rows = len(lists), np.concatenate([np.arange(len(ally)), test])
    placing = sp.csr_array(
        (np.ones(len(rows), np.float32), (rows, range(len(rows)))), (n, len(rows))
    )
    labels, split = np.full(n, "", object), np.full(n, "", object)
    labels[rows] = np.vstack([ally, ty]).argmax(axis=1)
    split[: len(y) + PLANETOID_VALIDATION] = "val"
    split[: len(y)], split[test] = "train", "test"
    pairs = [(u, v) for u, neighbours in lists.items() for v in neighbours]
    _write(folder, n, pairs, labels, split=split, features=placing @ sp.vstack([allx, tx]))


def attributed_npz(name: str, files: Files, folder: Path) -> None:
    """Convert an npz file of adjacency, attribute and label arrays, leaving out isolated nodes."""
    with np.load(files[f"{name}.npz"]) as stored:

        def matrix(prefix: str) -> sp.csr_array:
            *parts, shape = (
                stored[f"{prefix}_{p}"] for p in ("data", "indices", "indptr", "shape")
            )
            return sp.csr_array(tuple(parts), tuple(shape), np.float32)

        pairs = np.stack(matrix("adj").nonzero(), axis=1)
        linked, numbers = np.unique(pairs[pairs[:, 0] != pairs[:, 1]], return_inverse=True)
        features = matrix("attr")[linked] if "attr_data" in stored else None
        _write(folder, len(linked), numbers, stored["labels"][linked], features=features)


def matlab(name: str, files: Files, folder: Path) -> None:
    """Convert a MATLAB file whose variable `net` is the adjacency matrix."""
    (path,) = files.values()
    adjacency = scipy.io.loadmat(path)["net"]
    _write(folder, adjacency.shape[0], np.stack(adjacency.nonzero(), axis=1))


def karate_club(name: str, files: Files, folder: Path) -> None:
    """Convert the `edges.csv` and `target.csv` of a dataset from the Karate Club library."""
    labels = pd.read_csv(files["target.csv"])["target"]
    _write(folder, len(labels), pd.read_csv(files["edges.csv"]).to_numpy(), labels)


def triples_archive(name: str, files: Files, folder: Path) -> None:
    """Extract the training, validation and test triples from a tar archive."""
    (path,) = files.values()
    with tarfile.open(path) as archive:
        for member in archive:
            part, content = Path(member.name), archive.extractfile(member)
            if content and part.name in ("train.txt", "valid.txt", "test.txt"):
                (folder / f"{part.stem}.tsv").write_bytes(content.read())


def scikit_learn(name: str, files: Files, folder: Path) -> None:
    """Convert one of the tables that come with scikit-learn."""
    loaders = {"wine": "load_wine", "cancer": "load_breast_cancer", "digits": "load_digits"}
    features, labels = getattr(datasets, loaders[name])(return_X_y=True)
    _write(folder, len(labels), labels=labels, features=features.astype(np.float32))


def newsgroups(name: str, files: Files, folder: Path) -> None:
    """Convert ten of the 20 Newsgroups to TF-IDF. scikit-learn downloads and checks them."""
    posts = datasets.fetch_20newsgroups(subset="all", categories=NEWSGROUPS.split())
    words = TfidfVectorizer(stop_words="english", min_df=0.05, smooth_idf=False, dtype=np.float32)
    _write(folder, len(posts.data), labels=posts.target, features=words.fit_transform(posts.data))
