"""All that samples keep besides edges: `python -m benchmarks.stand_ins [GIVEN]`.

Each row is the mean of 3 anonymous samples from one fit. Given degrees, a graph that has flags or
attributes gets the `quick` preset. All other fits have the default one.
"""

import sys
import time

import networkx as nx
import numpy as np
import scipy.sparse as sp
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

import graphopt
from benchmarks.cells import DATA, run_cells
from benchmarks.formation_runs import cliques, keep_ray
from graphopt.graph_data.attributes import as_number, attributes_of
from graphopt.graph_data.metrics.comparison import compare_samples

SAMPLES = 3
FLAGS = {
    "email_eu": {"directed": True},
    "twitch_pt": {},
    "openflights": {"directed": True, "weight": "weight"},
    "usair_weighted": {"weight": "weight"},
    "collegemsg": {"time": "time"},
    "bitcoin_otc": {"time": "time", "weight": False},
    "tree": {},
    "grid": {},
    "corpus/val/euroroad.tsv.gz": {},
    "corpus/val/exnet-water.tsv.gz": {},
    "corpus/val/ca-GrQc.tsv.gz": {},
    "corpus/train/as20000102.tsv.gz": {},
    "wiki_vote": {"directed": True},
    "cliques": {},
    "gowalla": {"bipartite": True},
}
SYNTHETIC = {
    "tree": lambda: nx.random_labeled_tree(1000, seed=1),
    "grid": lambda: nx.grid_2d_graph(40, 40),
    "cliques": cliques,
}
CLASSES = {"email_eu": "department", "twitch_pt": "mature", "openflights": "country"}


def examples(graph, real, name, is_shown):
    """Some nodes show their class. The others are described, to have theirs predicted."""
    columns = graph.node_columns()
    classes = columns[name].to_numpy(str)
    shown = (classes[:, None] == np.unique(real.node_columns()[name].to_numpy(str))) & is_shown[
        :, None
    ]
    numbers = [one.name for one in attributes_of(real.node_columns()) if not one.is_category]
    own = [np.log1p(graph.degrees), *(np.arcsinh(as_number(n, columns[n]).values) for n in numbers)]
    own = np.nan_to_num(scale(np.array(own).T))
    mean = sp.diags_array(1 / graph.degrees.clip(1)) @ graph.adjacency()
    return np.hstack([10 * mean @ shown, own, mean @ own])[~is_shown], classes[~is_shown]


def accuracy(graph, real, name):
    """On one half of the real graph, of a classifier that was trained on a half of `graph`."""
    ours, theirs = (np.random.default_rng(0).random(one.n) < 0.5 for one in (graph, real))
    classifier = LogisticRegression(max_iter=200).fit(*examples(graph, real, name, ours))
    return 100 * classifier.score(*examples(real, real, name, ~theirs))


def measure(graph, given):
    is_quick = given == "degrees" and (FLAGS[graph] or graph in CLASSES)
    if not is_quick:
        keep_ray()
    data, began = SYNTHETIC[graph]() if graph in SYNTHETIC else DATA / graph, time.monotonic()
    model = graphopt.fit(
        data, given=given, preset="quick" if is_quick else "default", **FLAGS[graph]
    )
    result = {"seconds": time.monotonic() - began}
    real, samples = model.graph, [*model.samples(SAMPLES, 0, anonymous=True)]
    table = compare_samples(real, samples)
    result |= table["error"].dropna().to_dict() | {"overlap": table["mean"]["overlap"]}
    if real.is_bipartite:
        result["within_a_side"] = sum(np.equal(*one.side[one.edges].T).sum() for one in samples)
    if name := CLASSES.get(graph):
        trained = np.mean([accuracy(one, real, name) for one in samples])
        result |= {"accuracy": trained, "real_accuracy": accuracy(real, real, name)}
        if given == "degrees":
            named = model.samples(SAMPLES, 0, anonymous=False)
            result["accuracy_with_ids"] = np.mean([accuracy(one, real, name) for one in named])
    if graph == "email_eu" or real.is_timed:
        result |= {"audit": model.audit(10).round(1).to_dict()}
    return result


if __name__ == "__main__":
    for given in sys.argv[1:] or ("degrees", "nothing"):
        results = run_cells("stand-ins", measure, [{"graph": g, "given": given} for g in FLAGS])
        for _, row in results.iterrows():
            cells = (
                f"{k} {v:.3g}" if isinstance(v, float) else f"{v}" for k, v in row.dropna().items()
            )
            print(*cells, sep=", ")
