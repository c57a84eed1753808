"""Lists for each node, with sides, directions and time, on other graphs, and with reasons."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import graphopt
from graphopt.link_models.pairs import lists, ranker

CAST = nx.les_miserables_graph()


@pytest.fixture(scope="module", autouse=True)
def brief_training():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ranker, "MOST_FOLDS", 8)
        yield


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return graphopt.fit(CAST, tmp_path_factory.mktemp("cast"), preset="quick")


@pytest.fixture(scope="module")
def chat():
    """People answer the last message to them, or else write to one of a few friends."""
    rng, rows = np.random.default_rng(0), [(0, 1)]
    for writer in rng.integers(80, size=1500):
        rows.append(
            rows[-1][::-1] if rng.random() < 0.4 else (writer, (writer + rng.integers(1, 6)) % 80)
        )
    return pd.DataFrame(rows, columns=["source", "target"]).assign(sent=range(len(rows)))


def test_each_node_gets_its_own_best_partners(model, monkeypatch):
    listed = model.predict(top=3, per_node=True)
    assert [*listed] == ["source", "target", "score", "rank"]
    assert listed["rank"].tolist() == [1, 2, 3] * len(CAST)
    exact = model.predict(top=3, node=list(CAST))
    pd.testing.assert_frame_equal(listed.drop(columns="rank"), exact)
    monkeypatch.setattr(lists, "ALL_PAIRS", 1)
    monkeypatch.setattr(lists, "FEWEST_LISTED", 12)
    shortlisted = model.predict(top=3, per_node=True)
    assert len(shortlisted) == len(exact)
    assert len(shortlisted.merge(exact, on=["source", "target"])) > 0.8 * len(exact)


def test_candidates_limit_the_partners(model, cli, tmp_path):
    (tmp_path / "few.csv").write_text("Node\nJavert\n\nCosette\n")
    words = ["predict", model.path, "--top", 5, "--candidates", tmp_path / "few.csv", "-o"]
    for name, more in {"each": ["--per-node", "--why"], "all": []}.items():
        assert cli(*words, tmp_path / name, *more).status == 0
        assert set(pd.read_csv(tmp_path / name, sep="\t")["target"]) <= {"Javert", "Cosette"}
    (tmp_path / "few.csv").write_text("Javert\nJarvet\n")
    assert "line 2: the graph has no node 'Jarvet'" in cli(*words, tmp_path / "bad").err


def test_reasons_are_paths_of_the_graph(model):
    for source, target, _, why in model.predict(top=100, why=True).itertuples(index=False):
        if nx.shortest_path_length(CAST, source, target) > 3:
            assert why.startswith("no path")
            continue
        paths = [path.split(" - ") for path in why.split("; ")]
        assert all(nx.is_path(CAST, p) and (p[0], p[-1]) == (source, target) for p in paths)
        assert len(paths[0]) == 1 + nx.shortest_path_length(CAST, source, target)


@pytest.mark.parametrize("method", ["ranker", "policy"])
def test_a_newcomer_is_scored_with_no_refit(model, method, monkeypatch):
    model.scorer(method)
    monkeypatch.setattr(ranker, "train_ranker", None)
    friends = ["Bahorel", "Bossuet", "Combeferre", "Courfeyrac", "Enjolras", "Feuilly"]
    newer = nx.compose(CAST, nx.star_graph(["Newcomer", *friends]))
    listed = model.predict(top=3, node="Newcomer", graph=newer, method=method)
    assert {"Joly", "Grantaire", "Gavroche"} & set(listed["target"])
    with pytest.raises(graphopt.InputError, match="use ranker or policy"):
        model.predict(top=3, graph=newer, method="embed")


def test_users_get_items_from_their_own_taste():
    rng = np.random.default_rng(0)
    users = rng.integers(120, size=1200)
    bought = pd.DataFrame({"user": users, "item": users % 4 * 30 + rng.integers(30, size=1200)})
    result = graphopt.evaluate(bought, bipartite=True, weight="count", methods="ranker", top=10)
    recall = result.metrics["recall@10"]
    assert [*recall.index] == ["ranker", "popularity", "EASE"]
    assert min(recall["ranker"], recall["EASE"]) > 3 * recall["popularity"]
    listed = result.model.predict(top=5, per_node=True)
    assert len(listed) == 600 and (listed["source"] % 4 == listed["target"] // 30).mean() > 0.95


def test_direction_counts_and_hard_negatives_are_harder():
    ladder = nx.DiGraph((u, u + step) for u in range(150) for step in (1, 2, 3, 4))
    result = graphopt.evaluate(ladder, directed=True, negatives="hard", methods="ranker")
    mrr = result.metrics["mrr"]
    assert mrr["ranker"] > 80 > mrr["resource allocation"] > mrr["popularity"]
    assert result.metrics["auc"]["resource allocation"] > 95
    held = result.tables["split/test"].query("label == 1")[["source", "target"]].to_numpy()
    forward, back = (result.model.predict(pairs)["score"] for pairs in (held, held[:, ::-1]))
    assert (forward > back).mean() > 0.95


def test_the_future_is_predicted_from_the_past(chat, tmp_path):
    result = graphopt.evaluate(chat, tmp_path, directed=True, time="sent", methods="ranker")
    assert result.tables["split/train"]["time"].max() == 1275
    assert result.metrics["ap"]["ranker"] > 95 > 60 > result.metrics["ap"]["popularity"]
    assert {"recency", "EASE"} < {*result.metrics.index}
    # Some baselines score a node with itself as -inf, which the report's curves must take.
    assert (result.tables["scores"]["EASE"] == float("-inf")).any()
    assert "ROC" in graphopt.report(tmp_path).read_text()
    model = graphopt.load(tmp_path / "run")
    known = set(chat[:1276][["source", "target"]].itertuples(False, None))
    new, again = (model.predict(top=2, per_node=True, repeats=r, why=True) for r in (False, True))
    assert known.isdisjoint(new[["source", "target"]].itertuples(False, None))
    assert again["why"].str.contains("so far, the last at").mean() > 0.8
    assert len(model.predict(top=1, per_node=True, graph=chat)) == 80


def test_rows_in_a_random_order_of_partners_cannot_be_predicted(chat):
    noise = chat.assign(target=np.random.default_rng(0).integers(80, size=len(chat)))
    result = graphopt.evaluate(
        noise.assign(sent=noise["sent"] // 20), time="sent", methods="ranker"
    )
    assert result.metrics["auc"].max() < 60
    assert any(note.startswith("No method beats") for note in result.notes)
