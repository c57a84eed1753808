"""Recommend partners: `python -m benchmarks.recommending [PART...]`.

`lists` uses LightGCN's split of the Gowalla check-ins. `history` leaves a tenth of its users out of
the fit, and also times one list. `time` predicts the last 15% of the rows of two logs. `new` hides
every edge of a tenth of the nodes. Figures are in percent, and times in milliseconds.
"""

import sys
import time

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import normalize, scale

import graphopt
from benchmarks.cells import DATA, WORK, Cell, run_cells
from benchmarks.commands import command
from benchmarks.links import evaluate
from graphopt.graph_data.io.reading import read_graph
from graphopt.graph_data.splits.edges import LinkSplit, sample_non_edges, without_edges

OPTIONS = {
    "gowalla": ("--bipartite", "--test", DATA / "gowalla" / "test.tsv.gz"),
    "collegemsg": ("--directed", "--time", "time"),
    "wiki_edits": ("--bipartite", "--time", "time"),
}
FOLDER = WORK / "recommending"
TIMED_USERS = 200


def measure(graph: str) -> Cell:
    """Return the metrics of the ranker and of each baseline."""
    return evaluate(DATA / graph, *OPTIONS[graph], "--method", "ranker")


def recall(run: object, test: pd.DataFrame, *options: object) -> float:
    """Return the mean recall of the 20 best, over the users of `test`."""
    command("predict", run, "--top", 20, *options, "-o", FOLDER / "lists.tsv", "--overwrite")
    lists = pd.read_csv(FOLDER / "lists.tsv", sep="\t")
    found = test.merge(lists, how="left")["rank"].notna()
    return 100 * found.groupby(test["source"].to_numpy()).mean().mean()


def history(graph: str) -> Cell:
    """Compare the same users' recall from `--history` and from a fit that includes them."""
    train, test = (
        pd.read_csv(DATA / graph / f"{name}.tsv.gz", sep="\t").set_axis(
            ["source", "target"], axis=1
        )
        for name in ("edges", "test")
    )
    users = np.random.default_rng(0).permutation(train["source"].unique())
    new, known = np.split(users, [len(users) // 10])
    is_new, test = train["source"].isin(new), test[test["source"].isin(new)]
    for name, rows in {"all": train, "others": train[~is_new], "new": train[is_new]}.items():
        rows.to_csv(FOLDER / f"{name}.csv", index=False)
        if name != "new":
            words = "--bipartite", "--preset", "quick", "--set", "sweeps=0", "--no-report"
            command("fit", FOLDER / f"{name}.csv", *words, "-o", FOLDER / name, "--overwrite")
    result = {
        "in the fit": recall(FOLDER / "all", test, "--per-node", *(f"--node={u}" for u in new)),
        "from history": recall(FOLDER / "others", test, "--history", FOLDER / "new.csv"),
    }
    model, histories = graphopt.load(FOLDER / "others"), train[is_new].groupby("source")
    requests = {
        "known, ms": [{"node": user} for user in known[:TIMED_USERS]],
        "history, ms": [{"history": histories.get_group(user)} for user in new[:TIMED_USERS]],
    }
    for name, asked in requests.items():
        marks = [(model.predict(top=20, **one), time.perf_counter())[1] for one in asked]
        result[name] = 1000 * np.median(np.diff(marks))
    return {"ranker": result}


def new_nodes(graph: str, seed: int) -> Cell:
    """Score the edges of nodes that have none in training, beside two controls."""
    whole, rng = read_graph(DATA / graph), np.random.default_rng(seed)
    is_hidden = (rng.random(whole.n) < 0.1)[whole.edges].any(axis=1)
    train = whole.with_edges(whole.edges[~is_hidden])
    test = whole.frame(whole.edges[is_hidden])
    result = graphopt.evaluate(train, test=test, methods="ranker", baselines=False, seed=seed)
    # These are the pairs that `evaluate` has scored.
    split = LinkSplit(train, whole.edges[is_hidden], train.edges[:0])
    split = without_edges(split, np.random.default_rng(seed))

    rows = whole.features
    if rows is None:
        numbers = whole.attributes.replace({"True": 1, "False": 0}).astype(float)
        rows = scale(np.log1p(numbers.to_numpy()))
    else:
        rows = normalize(rows.multiply(np.log(whole.n / (1 + (rows > 0).sum(axis=0)))))
    rows = sp.csr_array(rows)

    def of_pairs(pairs: np.ndarray) -> sp.csr_array:
        first, second = rows[pairs[:, 0]], rows[pairs[:, 1]]
        product = first * second
        return sp.hstack([product, abs(first - second), first + second, product.sum(1)[:, None]])

    others = sample_non_edges(train, 3 * train.m, rng)
    examples = np.vstack([train.edges, others[(train.degrees[others] > 0).all(axis=1)]])
    models = [
        LogisticRegression(C=c, max_iter=300).fit(
            of_pairs(examples), np.arange(len(examples)) < train.m
        )
        for c in (0.1, 1, 10)
    ]
    unit, pairs = sp.csr_array(normalize(rows)), split.pairs
    scores = {
        "logistic": [model.decision_function(of_pairs(pairs)) for model in models],
        "cosine": [(unit[pairs[:, 0]] * unit[pairs[:, 1]]).sum(axis=1)],
    }
    # The logistic regression gets its best penalty on the test pairs.
    controls = {k: 100 * max(roc_auc_score(split.truth, s) for s in v) for k, v in scores.items()}
    return {"auc": {"ranker": result.metrics.at["ranker", "auc_no_edges"], **controls}}


PARTS = {
    "lists": (measure, [{"graph": "gowalla"}]),
    "history": (history, [{"graph": "gowalla"}]),
    "time": (measure, [{"graph": "collegemsg"}, {"graph": "wiki_edits"}]),
    "new": (new_nodes, [{"graph": g, "seed": s} for s in range(2) for g in ("cora", "twitch_pt")]),
}

if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    for part in sys.argv[1:] or PARTS:
        results = run_cells(f"recommending-{part}", *PARTS[part], workers=1)
        for row in results.drop(columns="seed", errors="ignore").to_dict("records"):
            print(row.pop("graph"), pd.DataFrame(row).T.round(1).to_string(), sep="\n")
