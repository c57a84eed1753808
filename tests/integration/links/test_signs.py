"""A weight of zero or less is no vote for its pair."""

import numpy as np
import pandas as pd
import pytest

import graphopt
from graphopt.graph_data.splits.edges import is_link
from graphopt.link_models.pairs import embedding, lists, ranker, search, vgae

USERS, ITEMS, VOTES = 60, 80, 24


@pytest.fixture(scope="module", autouse=True)
def brief_training():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ranker, "MOST_FOLDS", 6)
        patch.setattr(embedding, "EPOCHS", 30)
        patch.setattr(vgae, "EPOCHS", 5)
        yield


def votes(dislike=-1, first_item=USERS):
    """Each user votes on random items, and likes those of the user's own parity."""
    rng = np.random.default_rng(0)
    users = np.arange(USERS).repeat(VOTES)
    items = np.concatenate([rng.choice(ITEMS, VOTES, replace=False) for _ in range(USERS)])
    rows = pd.DataFrame({"source": users, "target": first_item + items})
    rows["vote"] = np.where(is_liked(rows), 1, dislike)
    return rows[rows["source"] != rows["target"]]


def is_liked(pairs):
    return pairs["source"] % 2 == pairs["target"] % 2


@pytest.fixture(scope="module")
def model():
    """Users 0 and 1 have only dislikes."""
    rows = votes().query("source > 1 or vote < 0")
    return graphopt.fit(rows, bipartite=True, weight="vote", preset="quick")


@pytest.mark.parametrize("method", ["ranker", "policy", "embed"])
def test_users_get_the_kind_of_item_that_they_like(model, method):
    listed = model.predict(top=5, per_node=True, method=method)
    assert len(listed) == 5 * USERS and listed.merge(model.graph.frame()).empty
    assert is_liked(listed[listed["source"] > 1]).mean() > 0.98


def test_dislikes_alone_tell_the_ranker_what_a_user_likes(model):
    assert is_liked(model.predict(top=5, node=[0, 1])).all()


def test_shortlists_leave_out_disliked_items_and_stay_full(model, monkeypatch):
    for name, value in {"ALL_PAIRS": 0, "FEWEST_LISTED": 1}.items():
        monkeypatch.setattr(lists, name, value)
    for method in ("ranker", "policy"):
        listed = model.predict(top=5, per_node=True, method=method)
        assert len(listed) == 5 * USERS and listed.merge(model.graph.frame()).empty
    monkeypatch.setattr(search, "PAIRS_PER_NODE", 1)
    pairs, _ = search.top_links(model.scorer("ranker"), 20, budget=1)
    assert len(pairs) == 20 and not is_link(model.graph, pairs).any()


def test_a_dislike_scores_lowest_and_is_on_no_path(model):
    user, item = votes().query("source == 2 and vote < 0").iloc[0, :2]
    scored = model.predict([(user, item)], why=True).iloc[0]
    assert (scored["score"], scored["why"]) == (0, f"{user} - {item} (weight of 0 or less)")
    for row in model.predict(top=5, node=2, why=True).itertuples():
        nodes = row.why.replace(";", " -").split(" - ")
        assert {int(node) % 2 for node in nodes} == {0}


@pytest.mark.parametrize(
    ("dislike", "flags"),
    [(0, {}), (-5, {"directed": True}), (-1, {"directed": True, "time": "at"})],
)
def test_one_side_with_zeros_directions_and_times(dislike, flags):
    rows = votes(dislike, first_item=0).sample(frac=1, random_state=0)
    rows = rows.assign(at=range(len(rows))) if "time" in flags else rows
    model = graphopt.fit(rows, weight="vote", preset="quick", **flags)
    listed = model.predict(top=3, per_node=True, repeats="time" in flags)
    assert is_liked(listed[listed["source"] < USERS]).mean() > 0.98


@pytest.mark.parametrize("flags", [{"bipartite": True}, {"time": "at"}])
def test_evaluate_counts_only_liked_pairs_as_hits(flags):
    rows = votes().sample(frac=1, random_state=0)
    rows = rows.assign(at=range(len(rows))) if "time" in flags else rows
    result = graphopt.evaluate(rows, weight="vote", methods="ranker", **flags)
    hits = result.tables["scores"].query("label == 1")
    assert len(hits) > 50 and is_liked(hits).all()
    assert (result.metrics.loc[["ranker", "EASE"], "auc"] > 65).all()


def test_a_dislike_in_the_users_own_test_is_no_hit():
    rows = votes(-3)
    test = rows.sample(100, random_state=0)
    how = {"bipartite": True, "weight": "vote", "methods": "embed", "baselines": False}
    scores = graphopt.evaluate(rows.drop(test.index), test=test, **how).tables["scores"]
    hits = scores.query("label == 1")
    assert len(hits) == is_liked(test).sum() and is_liked(hits).all()


@pytest.mark.parametrize("method", ["ranker", "policy"])
def test_without_a_positive_weight_every_edge_is_a_link(method):
    likes = votes().query("vote > 0").assign(vote=-0.5)
    model = graphopt.fit(likes, bipartite=True, weight="vote", preset="quick")
    listed = model.predict(top=1, per_node=True, method=method)
    assert (listed["source"] % 2 == listed["target"] % 2).mean() > 0.8


def test_policy_does_not_list_an_item_that_has_only_dislikes():
    disliked = pd.DataFrame({"source": range(10), "target": 999, "vote": -1})
    rows = pd.concat([votes(), disliked], ignore_index=True)
    model = graphopt.fit(rows, bipartite=True, weight="vote", preset="quick")
    assert 999 not in set(model.predict(top=5, per_node=True, method="policy")["target"])
