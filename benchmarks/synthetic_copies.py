"""What samples keep besides their edges: `python -m benchmarks.synthetic_copies`.

That is directions, weights, times, attributes, components and long paths. It also measures what
anonymous samples reveal.
"""

import numpy as np
import scipy.sparse as sp
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

import graphopt
from benchmarks.cells import run_cells
from benchmarks.commands import command
from benchmarks.formation_runs import compare, fit, generate
from graphopt.graph_data.attributes import as_number, attributes_of
from graphopt.graph_data.io.reading import read_graph

FLAGS = {
    "email_eu": ["--directed"],
    "collegemsg": ["--time", "time", "--weight", "count"],
    "openflights": ["--directed"],
    "twitch_pt": [],
    "usair_weighted": [],
    "random-tree": [],
    "grid": [],
    "euroroad": [],
    "ca-GrQc": [],
    "wiki_vote": ["--directed"],
}
CLASSES = {"email_eu": "department", "twitch_pt": "mature", "openflights": "country"}
AUDITED = ("email_eu", "collegemsg")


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


def mean_accuracy(samples, real, name):
    return np.mean([accuracy(read_graph(sample["file"]), real, name) for sample in samples])


def measure(graph):
    run = fit(graph, *FLAGS[graph])
    samples = generate(run)
    result = compare(graph, samples, *FLAGS[graph])
    if name := CLASSES.get(graph):
        real = graphopt.load(run).graph
        result["accuracy"] = mean_accuracy(samples, real, name)
        result["accuracy_with_ids"] = mean_accuracy(generate(run, "--keep-ids"), real, name)
        result["real_accuracy"] = accuracy(real, real, name)
    if graph in AUDITED:
        result["audit"] = command("audit", run)
    return result


if __name__ == "__main__":
    results = run_cells("synthetic-copies", measure, [{"graph": graph} for graph in FLAGS])
    for _, row in results.iterrows():
        cells = (
            f"{k} {v:.3g}" if isinstance(v, float) else f"{v}" for k, v in row.dropna().items()
        )
        print(*cells, sep=", ")
