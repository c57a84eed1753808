import json

import numpy as np
import pandas as pd
import pytest

import graphopt
from graphopt import InputError

TRIPLE = ["head", "relation", "tail"]


@pytest.mark.parametrize("side", ["head", "tail"])
@pytest.mark.parametrize(("method", "least"), [("ranker", 0.8), ("policy", 0.8), ("embed", 0.5)])
def test_each_method_finds_missing_triples(model, town, method, least, side):
    missing = town[:100].query("relation != 'born_in' and relation != 'in'")
    answers = model.complete(missing.assign(**{side: "?"}), top=5, method=method)
    assert len(missing.merge(answers[TRIPLE].drop_duplicates())) >= least * len(missing)
    assert answers.merge(town[100:]).empty


def test_answers_come_in_the_order_asked_and_best_first(model):
    answers = model.complete([("p7", "works_at", "?"), ("?", "citizen_of", "003")], top=3)
    assert list(answers) == [*TRIPLE, "score", "rank"]
    assert answers["rank"].tolist() == [1, 2, 3] * 2
    assert (answers["head"][:3] == "p7").all() and (answers["tail"][3:] == "003").all()
    assert answers["score"][:3].is_monotonic_decreasing


def test_ranker_scores_are_a_distribution_over_new_answers(model):
    assert "ranker/first" in model.process.arrays
    answers = model.complete(("p7", "born_in", "?"), top=10_000)
    assert answers["score"].sum() == pytest.approx(1, abs=1e-4)
    assert "p7" not in set(answers["tail"])


@pytest.mark.parametrize(
    ("query", "message"),
    [
        (("nobody", "in", "?"), "entity 'nobody'"),
        (("?", "likes", "p1"), "relation 'likes'"),
        (("?", "in", "?"), "not a query"),
        (("p1", "?", "p0"), "not a query"),
    ],
)
def test_a_bad_query_is_named(model, query, message):
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        model.complete([("p1", "works_at", "?"), query])


def test_a_fit_repeats_with_its_seed_and_survives_saving(model, town, small, tmp_path):
    before = np.random.get_state()[1].copy()
    graphopt.fit(town[100:], preset="quick", valid_share=0.15, **small).save(tmp_path / "run")
    assert (np.random.get_state()[1] == before).all()
    again, query = graphopt.load(tmp_path / "run"), ("?", "born_in", "city 3")
    pd.testing.assert_frame_equal(again.complete(query), model.complete(query))
    pd.testing.assert_frame_equal(again.generate()[0], model.generate()[0])


@pytest.mark.parametrize("rows", [[("a", "r", "b")], [("a", "r", "b"), ("b", "r", "a")]])
def test_the_smallest_graphs_work(rows):
    tiny = graphopt.fit(rows, preset="quick", embedding_epochs=2)
    assert tiny.complete(("a", "r", "?")).empty
    assert len(tiny.generate()[0]) == len(rows)


def test_the_commands_from_a_file_to_answers(cli, town, tmp_path):
    data, run, queries, out = (tmp_path / name for name in ("kg.csv", "run", "q.tsv", "out.tsv"))
    town.to_csv(data, index=False, header=False)
    queries.write_text("city 3\tin\t?\n")
    assert (
        cli("fit", data, "-o", run, "--preset", "quick", "--set", "embedding_epochs=3").status == 0
    )
    epochs = [
        json.loads(line)["epoch"] for line in (run / "metrics.jsonl").read_text().splitlines()
    ]
    assert epochs == [1, 2, 3]

    done = cli("complete", run, queries, "--top", 2, "-o", out)
    assert "probability" in done.out
    assert pd.read_csv(out, sep="\t")["head"].tolist() == ["city 3"] * 2
    assert "--overwrite" in cli("complete", run, queries, "-o", out).err
    assert "complete" in cli("predict", run, "--top", 2, "-o", tmp_path / "links.tsv").err

    assert "overlap" in cli("generate", run, "-o", tmp_path / "made").out
    compared = json.loads(cli("compare", data, tmp_path / "made" / "graph-0.tsv", "--json").out)
    assert compared["mean"]["triples"] == len(town)
    assert "--nodes" in cli("generate", run, "-o", tmp_path / "more", "--nodes", 50).err
