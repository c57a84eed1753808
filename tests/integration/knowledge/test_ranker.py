import runpy
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import graphopt
from graphopt.link_models.triples import pretraining, ranker
from graphopt.processes import triples as process

TRIPLE = ["head", "relation", "tail"]
SMALL = {"preset": "quick", "embedding_size": 4, "embedding_epochs": 2, "calibration_rounds": 1}


def chains(count, prefix=""):
    """Each start has three chains of four arcs, and `ends_at` the end of the one that has a `b`.

    Mined paths have up to three steps, so none of them tells the chains' ends apart.
    """
    rng, rows = np.random.default_rng(count), []
    for start in range(count):
        name, chosen = f"{prefix}s{start}", rng.integers(3)
        for chain in range(3):
            steps = [name, *(f"{name}.{chain}.{step}" for step in range(4))]
            relations = ["a", "b" if chain == chosen else "c", "d", "e"]
            rows += zip(steps, relations, steps[1:], strict=False)
        rows.append((name, "ends_at", f"{name}.{chosen}.3"))
    return pd.DataFrame(rows, columns=TRIPLE)


def fit_with_messages(data):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ranker, "MIN_MISTAKES", 0)
        patch.setattr(ranker, "MISTAKES_PER_ROLE", 0)
        patch.setattr(process, "LEAST_TRIPLES", 0)
        patch.setattr(pretraining, "FOLDS", 2)
        model = graphopt.fit(data, shortlist=20, **SMALL)
        model.complete(("new s0", "a", "?"), graph=chains(2, "new "))
    return model


@pytest.fixture(scope="module")
def chained():
    return fit_with_messages(chains(150))


def test_messages_find_what_no_mined_path_shows_among_unseen_entities(chained):
    other = chains(40, "new ")
    held = other[other["relation"] == "ends_at"]

    def hits(method):
        found = chained.complete(held.assign(tail="?"), 1, method, graph=other.drop(held.index))
        return (found["tail"].to_numpy() == held["tail"].to_numpy()).mean()

    assert hits("policy") < 0.6 and hits("ranker") > 0.9


def test_messages_repeat_with_a_seed_and_survive_saving(tmp_path):
    data, query = chains(40), ("s1", "ends_at", "?")
    first, again = fit_with_messages(data), fit_with_messages(data)
    assert "ranker/embed" in first.process.arrays
    again.save(tmp_path / "run")
    again = graphopt.load(tmp_path / "run")
    for graph in (None, chains(50)):
        expected = first.complete(query, graph=graph)
        pd.testing.assert_frame_equal(
            again.complete(query, graph=graph), expected, check_exact=True
        )


@pytest.mark.parametrize(
    ("method", "size"), [("ranker", 0), ("policy", 0), ("embed", 0), ("ranker", 160)]
)
def test_scores_are_the_same_alone_in_a_batch_and_in_threads(chained, tmp_path, method, size):
    chained.save(tmp_path / "run")
    loaded = graphopt.load(tmp_path / "run")
    graph = pd.concat([chains(150), chains(size)[-20:]], ignore_index=True) if size else None
    queries = [(f"s{start}", relation, "?") for start in (1, 2) for relation in ("ends_at", "a")]
    queries += [("?", "ends_at", "s3.0.3"), ("s159" if size else "s9", "a", "?")]
    with ThreadPoolExecutor(4) as pool:
        alone = [*pool.map(lambda query: loaded.complete(query, 30, method, graph=graph), queries)]
    together = chained.complete(queries, 30, method, graph=graph)
    pd.testing.assert_frame_equal(pd.concat(alone, ignore_index=True), together, check_exact=True)


def test_an_old_ranker_reads_the_first_inputs_and_no_messages(model):
    completer, rng = model.completer, np.random.default_rng(0)
    old = {"mean": 24, "scale": 24, "first": (24, 4), "role_bias": (12, 4), "second": (4, 2)}
    old |= {"bias": 2, "last": 2, "role_weights": (12, 24)}
    old = {name: rng.uniform(0.5, 1, shape).astype(np.float32) for name, shape in old.items()}
    observed, weights = completer.observe(model.graph.known), completer.completion_weights[0, :10]
    for query in observed.read(np.array([0]), np.array([0])):
        before = query.log_probabilities(weights)
        listed = np.argsort(-before)[:5]
        inputs = (observed.subgraph(query, listed, before).inputs[:5, :24] - old["mean"]) / old[
            "scale"
        ]
        hidden = (inputs @ old["first"] + old["role_bias"][0]).clip(min=0)
        change = (hidden @ old["second"] + old["bias"]) @ old["last"] + inputs @ old[
            "role_weights"
        ][0]
        moved = ranker.rerank(old, observed, query, weights, 5)[listed] - before[listed]
        assert moved - moved[0] == pytest.approx(change - change[0], abs=1e-2)


@pytest.fixture(scope="module")
def facts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("facts")
    runpy.run_path(Path(__file__).parents[3] / "examples/make_data.py")["write_facts"](folder)
    table = pd.read_csv(folder / "facts.tsv", sep="\t")
    return table, graphopt.fit(table, preset="quick", embedding_size=16, calibration_rounds=1)


@pytest.mark.parametrize("prefix", ["", "new "])
def test_answers_are_of_the_kind_that_the_relation_joins(facts, prefix):
    table, model = facts
    table = table.assign(head=prefix + table["head"], tail=prefix + table["tail"])
    graph = table if prefix else None
    for relation, top in [("works_at", 7), ("lives_in", 7), ("citizen_of", 3)]:
        rows = table[table["relation"] == relation]
        answers = model.complete(rows[:10].assign(tail="?"), top, graph=graph)
        assert set(answers["tail"]) <= set(rows["tail"])
    # Bob has never been the head of lives_in, but he is a person.
    answers = model.complete(("?", "lives_in", prefix + "Lima"), 50, graph=graph)["head"]
    assert answers[0] == prefix + "Bob" and answers.str.contains("person|Ann|Bob").all()


def test_an_entity_with_no_known_role_is_not_taken_for_every_kind(facts):
    table, model = facts
    larger = table.reset_index(drop=True)
    larger.loc[len(larger)] = "Stranger", "likes", "Oslo"
    queries = table[table["relation"] == "works_at"][:20].assign(tail="?")
    assert "Stranger" not in set(model.complete(queries, 3, graph=larger)["tail"])
