"""Tables with text, lists and codes, through the commands."""

import json
import sys

import numpy as np
import pandas as pd
import pytest

import graphopt
from graphopt.graph_data import text_models

TOPICS = {
    "billing": ["invoice", "refund", "charged", "payment", "receipt", "overdraft"],
    "shipping": ["parcel", "courier", "delivery", "tracking", "warehouse", "delayed"],
    "account": ["password", "login", "username", "locked", "profile", "verify"],
}
FILLER = ["please", "help", "with", "my", "the", "today", "again", "thanks", "about"]
TRUTH = np.resize([*TOPICS], 240)


@pytest.fixture
def tickets():
    rng = np.random.default_rng(0)
    words = ([*rng.choice(TOPICS[kind], 3), *rng.choice(FILLER, 4)] for kind in TRUTH)
    return pd.DataFrame(
        {
            "message": [" ".join(rng.permutation(one)) for one in words],
            "tags": ["|".join(rng.choice(FILLER, 3)) for _ in TRUTH],
            "office": [f"o{row % 61}" for row in rng.permutation(240)],
            "age": np.where(rng.random(240) < 0.1, np.nan, rng.normal(40, 9, 240)),
            "label": np.where(np.arange(240) < 30, TRUTH, ""),
        }
    )


@pytest.fixture
def lds(cli, tickets, quick_words, tmp_path):
    tickets[:200].to_csv(tmp_path / "tickets.csv", index=False)
    tickets[200:].drop(columns="label").to_csv(tmp_path / "new.csv", index=False)
    return lambda *more: cli(
        "lds", tmp_path / "tickets.csv", "-o", tmp_path / "run", *quick_words, *more
    )


def accuracy_on_new_rows(cli, folder):
    assert cli("classify", folder / "run", folder / "new.csv", "-o", folder / "new.tsv").status == 0
    return np.mean(pd.read_csv(folder / "new.tsv", sep="\t")["label"] == TRUTH[200:])


@pytest.mark.parametrize("more", [(), ("--set", "teacher=false"), ("--set", "metric=cosine")])
def test_text_is_used_and_named_as_the_column_that_made_the_graph(cli, lds, tmp_path, more):
    outcome = lds(*more)
    assert "Read as text: message." in outcome.err and "Read as lists: tags." in outcome.err
    assert "distance between rows are: message" in outcome.out
    assert graphopt.load(tmp_path / "run").column_shares_["message"] > 0.7  # It starts at 0.57.
    assert accuracy_on_new_rows(cli, tmp_path) > 0.9


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_loaded_run_gives_the_same_answers_alone_or_in_a_batch(tickets, quick, tmp_path, preset):
    model = graphopt.LDSClassifier(preset, settings=quick).fit(tickets[:200], output=tmp_path)
    expected, loaded = model.predict_proba(tickets[200:]), graphopt.load(tmp_path)
    assert np.array_equal(loaded.predict_proba(tickets[200:]), expected)
    assert loaded.predict_proba(tickets[205:206])[0] == pytest.approx(expected[5], abs=1e-4)


def test_a_text_of_unknown_words_gets_no_confident_label(tickets, quick):
    model = graphopt.LDSClassifier(settings=quick).fit(tickets[["message", "label"]])
    labelled = model.classify(pd.DataFrame({"message": ["zzz qqq", "refund my invoice"]}))
    assert labelled["confidence"][0] < 0.4 and labelled["confidence"][1] > 0.7


def test_a_column_of_many_codes_is_used(quick):
    shops = np.random.default_rng(0).permutation(2400) % 600
    truth = shops % 2
    frame = pd.DataFrame({"shop": [f"s{shop}" for shop in shops]})
    model = graphopt.LDSClassifier(settings=quick).fit(frame, np.r_[truth[:1600], [-1] * 800])
    assert np.mean(model.transduction_[1600:] == truth[1600:]) > 0.9


def save_model(folder, seed):
    """Save a real sentence-transformers model that averages a random vector for each word."""
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding
    from tokenizers import Tokenizer, models, pre_tokenizers

    words = ["?", *FILLER, *(word for topic in TOPICS.values() for word in topic)]
    tokenizer = Tokenizer(models.WordLevel({word: at for at, word in enumerate(words)}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    vectors = np.random.default_rng(seed).normal(size=(len(words), 32)).astype(np.float32)
    SentenceTransformer(modules=[StaticEmbedding(tokenizer, vectors)]).save(str(folder))
    text_models._load.cache_clear()


def test_a_text_model_embeds_new_rows_too_unless_it_has_changed(cli, lds, tmp_path):
    save_model(tmp_path / "model", 0)
    assert lds("--text-model", tmp_path / "model").status == 0
    column = json.loads((tmp_path / "run/run.json").read_text())["columns"][0]
    assert column["model"]["width"] == 32 and accuracy_on_new_rows(cli, tmp_path) > 0.85
    save_model(tmp_path / "model", 1)
    outcome = cli("classify", tmp_path / "run", tmp_path / "new.csv", "-o", tmp_path / "again.tsv")
    assert outcome.status and "is not the one that this run was trained with" in outcome.err


def test_a_missing_model_or_extra_is_a_clear_error(lds, tmp_path, monkeypatch):
    (tmp_path / "empty").mkdir()
    assert "cannot be loaded" in lds("--text-model", tmp_path / "empty").err
    assert "nothing to embed" in lds("--text-model", "any", "--set", "categorical=[message]").err
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    assert "`text` extra" in lds("--text-model", "any").err
    assert not (tmp_path / "run").exists()
