"""Link prediction with a tenth of the edges held out, as the mean of five seeds.

python -m benchmarks.links [ranker] [formation] [cost]
"""

import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import pandas as pd

from benchmarks.cells import DATA, Cell, run_cells

SEEDS = range(5)
TOP, TOP_SEEDS = 100, 2
"""The length of the list whose precision is measured, and on how many of the seeds."""
PLAIN = ("polblogs", "ecoli", "usair", "yeast", "power")
WITH_FEATURES = ("cora_ml", "cora", "citeseer", "pubmed")
IN_THE_PAPER = ("cora_ml", "polblogs", "ecoli")


def ranker(graph: str, features: bool, seed: int) -> Cell:
    """What `evaluate --method ranker --top 100` gives, less the fit, which it does not use."""
    from graphopt.evaluation.pairs import NeighbourScorer, measure
    from graphopt.graph_data.features import feature_embedding
    from graphopt.graph_data.io.reading import read_graph
    from graphopt.graph_data.splits.edges import split_edges
    from graphopt.link_models.pairs.ranker import Ranker, train_ranker
    from graphopt.models.link_scorers import FINE_FEATURES

    whole = read_graph(DATA / graph)
    split = split_edges(whole if features else replace(whole, features=None), 0.1, seed)
    train, start = split.train, time.process_time()
    scorer = Ranker(
        train,
        train_ranker(train, feature_embedding(train.features, train.n, FINE_FEATURES, seed), seed),
    )
    seconds = time.process_time() - start
    top = TOP if seed < TOP_SEEDS else None
    _, ours = measure(scorer, split, top)
    _, classic = measure(NeighbourScorer(train, "resource allocation"), split, top)
    return ours | {f"RA {name}": value for name, value in classic.items()} | {"seconds": seconds}


def formation(graph: str, seed: int) -> Cell:
    """`evaluate --rollout` of `policy` and `embed`, and `policy` again without SAC."""
    import graphopt
    from graphopt.evaluation.pairs import measure
    from graphopt.graph_data.io.reading import read_graph
    from graphopt.graph_data.splits.edges import split_edges

    result = graphopt.evaluate(DATA / graph, methods=["policy", "embed"], rollout=True, seed=seed)
    metrics = result.metrics[["auc", "ap"]]
    cloned = result.model.process.pair_scorer(None)
    _, without_sac = measure(cloned, split_edges(read_graph(DATA / graph), 0.1, seed))
    metrics.loc["policy, cloning alone"] = [without_sac["auc"], without_sac["ap"]]
    figures = {f"{row} {name}": metrics.at[row, name] for row in metrics.index for name in metrics}
    counts = ("created", "held_out_created", "by_chance")
    return figures | {name: result.details["rollout"][name] for name in counts}


def cost(graph: str) -> Cell:
    """Wall seconds of the commands, start-up included."""
    with tempfile.TemporaryDirectory() as folder:
        run, links = Path(folder, "run"), Path(folder, "links.tsv")
        commands = {
            "quick fit": ["fit", DATA / graph, "-o", run, "--preset", "quick"],
            "first predict": ["predict", run, "--top", "1000", "-o", links],
            "next predict": ["predict", run, "--top", "1000", "-o", links, "--overwrite"],
        }
        seconds = {}
        for name, words in commands.items():
            start = time.monotonic()
            subprocess.run([sys.executable, "-m", "graphopt", *words], check=True)
            seconds[name] = time.monotonic() - start
    return seconds


def show(results: pd.DataFrame, by: list[str]) -> None:
    if len(results):
        groups = results.drop(columns="seed").groupby(by, sort=False)
        print(groups.mean().assign(seeds=groups.size()).round(2).T.to_string(), end="\n\n")


def main(parts: list[str]) -> None:
    if "ranker" in parts:
        graphs = [(name, True) for name in WITH_FEATURES]
        graphs += [(name, False) for name in (*PLAIN, *WITH_FEATURES[1:])]
        cells = [{"graph": g, "features": f, "seed": seed} for seed in SEEDS for g, f in graphs]
        show(run_cells("links-ranker", ranker, cells), ["graph", "features"])
    if "formation" in parts:
        cells = [{"graph": name, "seed": seed} for seed in SEEDS for name in IN_THE_PAPER]
        show(run_cells("links-formation", formation, cells), ["graph"])
    if "cost" in parts:
        cells = [{"graph": "pubmed"}]
        print(run_cells("links-cost", cost, cells, workers=1).round(1).to_string(index=False))


if __name__ == "__main__":
    main(sys.argv[1:] or ["ranker", "formation", "cost"])
