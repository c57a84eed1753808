"""Label tables that have text: `python -m benchmarks.lds_text [PART...]`.

The parts are `banking77` (raw text, five labels a class), `embedded` (the same with a text model),
`films` (text, lists and numbers, a tenth labelled) and `scaling`. Accuracies are in percent.
"""

import sys

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from benchmarks.cells import DATA, Cell, run_cells
from benchmarks.lds_data import accuracies, beside_frozen, lds, print_means, read_text, write_split
from graphopt.graph_data.text_models import TextModel

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
FEWEST_LABELS = 5
PENALTIES = (1, 10, 100, 1000)


def draw(name: str, share: float, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Return a table, and a mask of the labelled rows: a share of each class, at least five."""
    table = read_text(DATA / name / "rows.csv")
    classes = table.sample(frac=1, random_state=seed).groupby("label")["label"]
    wanted = (share * classes.transform("size")).round().clip(lower=FEWEST_LABELS)
    return table, (classes.cumcount() < wanted).sort_index().to_numpy()


def banking77(seed: int) -> Cell:
    """Label questions from their raw text."""
    return beside_frozen(write_split(*draw("banking77", 0, seed)), seed)


def embedded(seed: int) -> Cell:
    """Use a text model. The control is logistic regression at its best penalty on the test rows."""
    table, known = draw("banking77", 0, seed)
    result = accuracies(lds(write_split(table, known), seed, "--text-model", MODEL))
    rows, truth = TextModel.named(MODEL)(table["text"]), table["label"].to_numpy()
    models = (LogisticRegression(C=c).fit(rows[known], truth[known]) for c in PENALTIES)
    return result | {
        "on embeddings": 100 * max(m.score(rows[~known], truth[~known]) for m in models)
    }


def films(seed: int) -> Cell:
    """Predict age ratings, beside a forest and boosting on skrub's features."""
    from skrub import StringEncoder, TableVectorizer

    table, known = draw("films", 0.1, seed)
    report, truth = lds(write_split(table, known), seed), table["label"].to_numpy()
    encoder = TableVectorizer(high_cardinality=StringEncoder(random_state=seed))
    rows = encoder.fit_transform(pd.read_csv(DATA / "films/rows.csv").drop(columns="label"))
    models = {
        "skrub forest": RandomForestClassifier(300, random_state=seed),
        "skrub boosting": HistGradientBoostingClassifier(min_samples_leaf=5, random_state=seed),
    }
    controls = {
        name: 100 * model.fit(rows[known], truth[known]).score(rows[~known], truth[~known])
        for name, model in models.items()
    }
    return accuracies(report) | controls | {"seconds": report["seconds"]}


def scaling(seed: int) -> Cell:
    """Time a tenth of the questions and then all of them, with the same labels."""
    table, known = draw("banking77", 0, seed)
    few = np.argsort(np.random.default_rng(seed).random(len(table)) - known)[: len(table) // 10]
    small = lds(write_split(table.iloc[few], known[few]), seed)["seconds"]
    return {"seconds": small, "ratio": lds(write_split(table, known), seed)["seconds"] / small}


PARTS = {
    "banking77": (banking77, 5),
    "embedded": (embedded, 5),
    "films": (films, 5),
    "scaling": (scaling, 1),
}
"""Each part's measurement, and its number of seeds."""

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        measure, seeds = PARTS[part]
        results = run_cells(f"lds-{part}", measure, [{"seed": seed} for seed in range(seeds)])
        print_means(results.assign(part=part), "part")
