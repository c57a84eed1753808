"""Nodes that came after the fit, and nodes that have attributes but no edges."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import graphopt
from graphopt.link_models.pairs import lists, ranker
from graphopt.link_models.pairs.ranker import NewcomerRanker

GENRES = {
    "jazz": ["saxophone", "swing", "trumpet", "quartet", "bebop"],
    "folk": ["banjo", "ballad", "fiddle", "acoustic", "harvest"],
    "opera": ["soprano", "aria", "tenor", "overture", "libretto"],
}


@pytest.fixture(scope="module", autouse=True)
def few_folds():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ranker, "MOST_FOLDS", 8)
        yield


def purchases(users=120):
    """Each user buys 8 of a genre's first 30 albums. Albums 30 to 34 are unsold."""
    rng, genres = np.random.default_rng(0), list(GENRES)
    rows = [
        (f"user{user}", f"{genres[user % 3]}{album}", rng.integers(1, 6), rng.integers(1000))
        for user in range(users)
        for album in rng.choice(30, 8, replace=False)
    ]
    return pd.DataFrame(rows, columns=["user", "item", "stars", "day"])


def genre_of(names):
    return names.str.rstrip("0123456789")


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    rng, run = np.random.default_rng(0), tmp_path_factory.mktemp("shop") / "run"
    albums = [
        (f"{genre}{number}", " ".join(rng.choice(words, 4)), f"{rng.integers(5, 30)} EUR")
        for genre, words in GENRES.items()
        for number in range(35)
    ]
    table = pd.DataFrame(albums, columns=["item", "blurb", "price"])
    graphopt.fit(purchases().iloc[:, :2], run, bipartite=True, node_table=table, preset="quick")
    return graphopt.load(run)


def test_an_unsold_item_is_recommended_by_its_text(shop):
    unsold = [f"{genre}{number}" for genre in GENRES for number in range(30, 35)]
    listed = shop.predict(top=3, per_node=True, candidates=unsold)
    liked = np.array([*GENRES])[listed["source"].str[4:].astype(int) % 3]
    assert (genre_of(listed["target"]) == liked).mean() > 0.9
    assert shop.predict(top=30, node="user0")["target"].isin(unsold[:5]).sum() >= 3


@pytest.mark.parametrize("few_partners", [3000, 0])
def test_a_history_gives_a_list_without_its_own_items(
    cli, shop, tmp_path, monkeypatch, few_partners
):
    monkeypatch.setattr(lists, "FEW_PARTNERS", few_partners)
    rows = "User;Item\nann;folk1\nbo;jazz3\nann;folk2\nann;polka1\nbo;jazz4\ncy;polka2\n"
    (tmp_path / "new.csv").write_text(rows)
    words = "--top", 5, "--history", tmp_path / "new.csv", "-o", tmp_path / "lists.tsv"
    outcome = cli("predict", shop.path, *words)
    assert "Left out 2 of the history's 6 rows" in outcome.err and "'cy'" in outcome.err
    found = pd.read_csv(tmp_path / "lists.tsv", sep="\t")
    assert [*found] == ["source", "target", "score", "rank"]
    assert found["rank"].tolist() == [1, 2, 3, 4, 5] * 2
    assert genre_of(found["target"]).tolist() == ["folk"] * 5 + ["jazz"] * 5
    assert not found["target"].isin(["folk1", "folk2", "jazz3", "jazz4"]).any()
    alone = shop.predict(top=5, history=[("bo", "jazz3"), ("bo", "jazz4")])
    assert alone["score"].tolist() == pytest.approx(found["score"][5:].tolist())


def test_a_history_of_unsold_items_gives_their_genre(shop):
    for items in (["folk31", "folk32"], ["folk31", "folk1"]):
        listed = shop.predict(top=5, history=[("ann", item) for item in items])
        assert (genre_of(listed["target"]) == "folk").all()


def test_a_history_follows_the_fits_columns_and_needs_no_attributes(cli, tmp_path):
    rows = purchases(126).rename(columns={"user": "buyer", "item": "album"}).iloc[:, ::-1]
    rows[:960].to_csv(tmp_path / "old.csv", index=False)
    users = pd.DataFrame({"buyer": rows["buyer"].unique(), "likes": [*GENRES] * 42})
    users.assign(age=np.arange(126) % 50 + 20.5)[:120].to_csv(tmp_path / "users.csv", index=False)
    words = "--columns", "buyer,album", "--bipartite", "--node-table", tmp_path / "users.csv"
    cli(
        "fit",
        tmp_path / "old.csv",
        *words,
        "--preset",
        "quick",
        "--no-report",
        "-o",
        tmp_path / "run",
    )
    listed = graphopt.load(tmp_path / "run").predict(top=5, history=rows[960:])
    assert genre_of(listed["target"]).tolist() == np.repeat([*GENRES] * 2, 5).tolist()


def test_a_history_with_no_known_item_is_an_error(shop):
    with pytest.raises(graphopt.InputError, match=r"knows none .*'polka1'"):
        shop.predict(top=5, history=[("ann", "polka1")])
    with pytest.raises(graphopt.InputError, match="needs --top"):
        shop.predict([("user0", "folk1")], history=[("ann", "folk1")])


def test_a_known_user_in_a_history_keeps_their_earlier_edges(shop):
    with pytest.warns(graphopt.GraphOptWarning, match="already has 1"):
        listed = shop.predict(top=200, history=[("user0", "folk1")])
    assert len(listed) == 105 - 9


def test_threads_and_routes_give_the_same_scores(shop):
    def ask(user):
        new = shop.predict(top=5, history=[("new", f"jazz{user}")])
        return pd.concat([shop.predict(top=5, node=f"user{user}"), new])

    expected = [*map(ask, range(12))]
    with ThreadPoolExecutor(4) as pool:
        assert all(a.equals(b) for a, b in zip(pool.map(ask, range(12)), expected, strict=True))
    listed = expected[3][:5]
    assert shop.predict(listed[["source", "target"]])["score"].tolist() == listed["score"].tolist()
    everyone = shop.predict(top=5, per_node=True)
    assert everyone.query("source == 'user3'")["score"].tolist() == listed["score"].tolist()


@pytest.mark.parametrize(
    "flags",
    [
        {"bipartite": True, "weight": "stars"},
        {"bipartite": True, "weight": "liking"},
        {"bipartite": True, "time": "day"},
        {"directed": True},
        {"weight": "liking"},
        {"time": "day"},
    ],
    ids=str,
)
def test_a_history_is_read_with_the_runs_flags(flags):
    rows = purchases(123).assign(liking=lambda rows: rows["stars"] - 1.5)
    rows = rows.rename(columns={"user": "source", "item": "target"})
    model = graphopt.fit(rows[:960], preset="quick", **flags)
    listed = model.predict(top=5, history=rows[960:])
    assert genre_of(listed["target"]).tolist() == np.repeat([*GENRES], 5).tolist()
    assert listed.merge(rows[960:]).empty
    if not model.graph.is_ordered:
        mixed = rows[960:].copy()
        mixed.iloc[1::2, :2] = mixed.iloc[1::2, 1::-1].to_numpy()
        assert model.predict(top=5, history=mixed).equals(listed)


def test_a_newcomers_path_features_are_those_of_a_graph_that_has_it(shop):
    graph, scorer = shop.graph, shop.scorer("ranker")
    items = graph.first_side + np.array([0, 3, 40])
    rows = graph.links.take(np.arange(3)).with_pairs(np.c_[items, items])
    rows.pairs[:, 0] = graph.n
    pairs = np.c_[np.full(30, graph.n), graph.first_side + np.arange(4, 34)]
    estimated = NewcomerRanker(scorer, rows).evidence.columns(pairs)
    larger = type(graph).numbered(graph.n + 1, np.vstack([graph.edges, rows.pairs]))
    exact = type(scorer.evidence)(larger, np.empty((larger.n, 0)), np.random.default_rng(0))
    exact.is_ordered = True
    for name, values in exact.columns(pairs).items():
        if name.startswith(("three", "side", "far")):
            assert estimated[name] == pytest.approx(values, rel=1e-5), name


def test_evaluate_reports_nodes_without_edges_separately():
    rng = np.random.default_rng(0)
    team = np.arange(150) % 5
    pairs = np.unique(
        np.sort(5 * rng.integers(30, size=(700, 2)) + rng.integers(5, size=(700, 1))), axis=0
    )
    edges = pd.DataFrame(pairs[pairs[:, 0] < pairs[:, 1]], columns=["source", "target"])
    nodes = pd.DataFrame({"node": range(150), "team": [f"team {one}" for one in team]})
    is_new = edges["target"] >= 135
    options = {"test": edges[is_new], "node_table": nodes, "methods": "ranker", "baselines": False}
    result = graphopt.evaluate(edges[~is_new], **options)
    assert result.metrics.at["ranker", "auc_no_edges"] > 85
    assert "no training edge" in " ".join(result.notes)
    blind = graphopt.evaluate(edges[~is_new], use_attributes=False, **options)
    assert blind.metrics.at["ranker", "auc_no_edges"] < 65
