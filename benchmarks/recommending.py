"""Lists, hard negatives, time and new entities: `python -m benchmarks.recommending [PART...]`.

Parts: heart, hard, time, lists, inductive. Each cell has one seed and the preset `quick`.
"""

import resource
import sys
import time
from dataclasses import replace

import numpy as np
import pandas as pd

import graphopt
from benchmarks.cells import DATA, run_cells
from benchmarks.links import PLAIN, WITH_FEATURES
from graphopt.evaluation.pairs import measure
from graphopt.evaluation.ranking import mrr
from graphopt.graph_data.io.pairs import named_pairs
from graphopt.graph_data.io.reading import read_graph
from graphopt.graph_data.splits.edges import split_edges
from graphopt.graph_data.splits.hard_negatives import Rivals, hard_negatives
from graphopt.link_models.pairs.baselines import NeighbourScorer, Popularity
from graphopt.link_models.pairs.ranker import Ranker, train_ranker
from graphopt.models.link_scorers import link_features


def table(path, **how):
    return pd.read_csv(path, sep="\t", dtype=str, **how)


def heart(part):
    folder, began = DATA / "citeseer_heart", time.monotonic()
    nodes = read_graph(DATA / "citeseer")
    graph = nodes.with_edges(named_pairs(folder / "edges.tsv").known(nodes))
    model = graphopt.fit(graph, preset="quick", use_attributes=False)
    negatives = np.load(folder / "negatives.npz")[part].astype(np.int64)
    edges = named_pairs(folder / f"{part}.tsv").known(graph)
    rivals = Rivals(edges, negatives.reshape(-1, 2), np.arange(len(edges)).repeat(500))
    return {"mrr": mrr(model.scorer("ranker"), rivals), "seconds": time.monotonic() - began}


def hard(graph):
    """The ranker, and the same without what the fit gives it."""
    split = split_edges(replace(read_graph(DATA / graph), labels=None), 0.1, 0)
    model = graphopt.fit(split.train, preset="quick")
    features = link_features(model, split.train)
    rivals = hard_negatives(split, features, np.random.default_rng(0))
    scorers = {
        "ranker": model.scorer("ranker"),
        "without": Ranker(split.train, train_ranker(split.train, features, 0)),
        "RA": NeighbourScorer(split.train, "resource allocation"),
        "popularity": Popularity(split.train),
    }
    result = {name: mrr(scorer, rivals) for name, scorer in scorers.items()}
    return result | {
        f"{k} auc": measure(scorers[k], split)[1]["auc"] for k in ("ranker", "without")
    }


def in_time(graph):
    began = time.monotonic()
    result = graphopt.evaluate(DATA / graph, directed=True, time="time", methods="ranker")
    figures = result.metrics[["ap", "mrr", "recall@20", "ndcg@20"]].round(2).to_dict("index")
    return figures | {"seconds": time.monotonic() - began}


def lists(graph):
    began = time.monotonic()
    model = graphopt.fit(DATA / graph, bipartite=True, preset="quick")
    model.scorer("ranker")
    trained = time.monotonic()
    listed = graphopt.GraphModel(model.process, extras=model.extras).predict(top=20, per_node=True)
    seconds = time.monotonic() - trained
    test = table(DATA / graph / "test.tsv.gz", header=0, names=["source", "target"])
    recall = test.merge(listed, "left")["rank"].notna().groupby(test["source"]).mean().mean()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return {"recall@20": recall, "training": trained - began, "listing": seconds, "gb": peak}


def inductive(graph, part):
    """Filtered MRR from both sides, among all the entities of the new graph."""
    began, new = time.monotonic(), DATA / f"{graph}_new"
    model = graphopt.fit(DATA / graph, preset="quick")
    names = ["head", "relation", "tail"]
    parts = {name: table(new / f"{name}.tsv", names=names) for name in ("train", "valid", "test")}
    true, reciprocals = set(pd.concat(parts.values()).itertuples(False, None)), []
    for side in ("head", "tail"):
        queries = parts[part].assign(**{side: "?"})
        found = model.complete(queries, 10**6, graph=new / "train.tsv")
        found["is_true"] = [row in true for row in found[names].itertuples(False, None)]
        groups = found.groupby(found["rank"].eq(1).cumsum())
        for answer, (_, one) in zip(parts[part][side], groups, strict=True):
            own, wrong = one["score"][one[side] == answer].item(), one["score"][~one["is_true"]]
            reciprocals.append(1 / (1 + (wrong > own).sum() + (wrong == own).sum() / 2))
    return {"mrr": np.mean(reciprocals), "seconds": time.monotonic() - began}


PARTS = {
    "heart": (heart, [{"part": "test"}]),
    "hard": (hard, [{"graph": name} for name in (*PLAIN, *WITH_FEATURES)]),
    "time": (in_time, [{"graph": "collegemsg"}]),
    "lists": (lists, [{"graph": "gowalla"}]),
    "inductive": (inductive, [{"graph": g, "part": "test"} for g in ("fb237_v1", "wn18rr_v1")]),
}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        print(run_cells(f"recommending-{name}", *PARTS[name], workers=1).round(3).to_string())
