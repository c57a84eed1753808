"""The poster's three figures: python -m benchmarks.lds_figures SEEDS"""

import sys

import matplotlib.pyplot as plt
import pandas as pd

from benchmarks.cells import HERE, Cell, run_cells
from benchmarks.lds_accuracy import summary, swept_settings
from benchmarks.lds_data import fit, load, scores, test_accuracy
from graphopt.lds.baselines import fixed_gcn, knn_edges

SHARES = (0.25, 0.5, 0.75, 1.0)
TAUS = (0, 1, 5, 20)
TAU_SHARE = 0.5
FIGURES = HERE.parent / "docs" / "figures"
LINES = {
    ("default", "LDS"): "LDS, default, all labels",
    ("default", "GCN on the given graph"): "GCN, all labels",
    ("paper", "LDS"): "LDS, paper",
    ("paper", "GCN on the given graph"): "GCN, training + outer labels",
    ("paper", "GCN on training labels"): "GCN, training labels",
}


def measure(name: str, preset: str, kept: float, tau: int, seed: int) -> Cell:
    dataset, problem = load(name, seed, kept)
    model = fit(dataset, problem, preset, seed, tau=tau)
    fewer = fixed_gcn(problem, problem.edges, problem.labels.train, seed)
    return scores(model) | {"GCN on training labels": test_accuracy(dataset, problem, fewer)}


def one_node(name: str, seed: int) -> Cell:
    """The edges of the first test node that kNN-GCN gets wrong and LDS gets right."""
    dataset, problem = load(name, seed)
    model = fit(dataset, problem, "paper", seed, **swept_settings().get(name, {}))
    labels, truth, fitted = problem.labels, dataset.graph.labels, model.run_.outcome.fitted
    start = knn_edges(problem, model.settings_)
    before = labels.classes[fixed_gcn(problem, start, labels.train, seed)]
    mended = (dataset.graph.split == "test") & (before != truth) & (model.transduction_ == truth)
    node = int(mended.argmax())
    touching = (fitted.pairs == node).any(axis=1)
    return {
        "node": node,
        "class": truth[node],
        "classes": truth[fitted.pairs[touching].sum(axis=1) - node].tolist(),
        "probabilities": fitted.probabilities[touching].round(3).tolist(),
        "at_start": truth[start[(start == node).any(axis=1)].sum(axis=1) - node].tolist(),
    }


def cells(seeds: int) -> list[Cell]:
    runs = [
        (name, preset, kept, tau)
        for preset, tau in (("default", 5), ("paper", 20))
        for name in ("cora", "citeseer")
        for kept in SHARES
    ]
    runs += [("citeseer", "paper", TAU_SHARE, tau) for tau in TAUS[:-1]]
    names = "name", "preset", "kept", "tau"
    return [dict(zip(names, run, strict=True), seed=seed) for seed in range(seeds) for run in runs]


def band(axes: plt.Axes, rows: pd.DataFrame, x: str, y: str, label: str, style: str = "o-") -> None:
    grouped = rows.groupby(x)[y]
    mean, deviation = grouped.mean(), grouped.std(ddof=0)
    axes.plot(mean.index, mean, style, label=label)
    axes.fill_between(mean.index, mean - deviation, mean + deviation, alpha=0.2)


def draw_edges_and_tau(results: pd.DataFrame) -> None:
    figure, (*panels, last) = plt.subplots(1, 3, figsize=(12, 3.6), layout="constrained")
    shares = results.assign(percent=100 * results["kept"])
    usual = shares[(shares["preset"] == "default") | (shares["tau"] == TAUS[-1])]
    for axes, name in zip(panels, ("cora", "citeseer"), strict=True):
        for (preset, method), label in LINES.items():
            rows = usual[(usual["name"] == name) & (usual["preset"] == preset)]
            band(axes, rows, "percent", method, label)
        axes.set(title=name.title(), xlabel="edges kept, %", ylabel="test accuracy, %")
        axes.set_xticks([100 * share for share in SHARES])
    panels[0].legend()
    rows = shares.query("name == 'citeseer' and preset == 'paper' and kept == @TAU_SHARE")
    band(last, rows, "tau", "LDS", "test")
    band(last, rows, "tau", "early_stop", "early stop", "o--")
    last.set(
        title="Citeseer, half the edges, paper", xlabel="tau", ylabel="accuracy, %", xticks=TAUS
    )
    last.legend()
    figure.savefig(FIGURES / "lds-edges.png", dpi=90)


def draw_node(node: pd.Series) -> None:
    figure, axes = plt.subplots(figsize=(6, 3.2), layout="constrained")
    learned = pd.Series(node["probabilities"]).groupby(node["classes"]).sum()
    table = pd.DataFrame(
        {"kNN start": pd.Series(node["at_start"]).value_counts(), "learned": learned}
    )
    table.rename(index={"": "none"}).sort_index().plot.bar(ax=axes, rot=0)
    title = f"Citeseer node {node['node']}, of class {node['class']}"
    axes.set(title=title, xlabel="class of the other end", ylabel="sum of edge probabilities")
    figure.savefig(FIGURES / "lds-node.png", dpi=90)


if __name__ == "__main__":
    FIGURES.mkdir(exist_ok=True)
    results = run_cells("lds_edges", measure, cells(int(sys.argv[1])))
    print(summary(results, "name", "preset", "kept", "tau").to_string())
    draw_edges_and_tau(results)
    for _, row in run_cells("lds_node", one_node, [{"name": "citeseer", "seed": 0}]).iterrows():
        draw_node(row)
