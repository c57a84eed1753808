import re

import pandas as pd
import pytest

import graphopt


def renamed(triples):
    return triples.assign(head="new " + triples["head"], tail="new " + triples["tail"])


def hits(model, held, graph):
    answers = model.complete(held.assign(tail="?"), top=1, graph=graph)
    return (answers["tail"].to_numpy() == held["tail"].to_numpy()).mean()


def test_unseen_entities_are_completed_by_paths(model, town, cli, tmp_path):
    other = renamed(town).drop_duplicates()
    held = other[other["relation"] == "citizen_of"][:30]
    assert hits(model, held, other.drop(held.index)) > 0.9
    model.save(tmp_path / "run")
    other.drop(held.index).to_csv(tmp_path / "other.csv", index=False)
    held.assign(tail="?").to_csv(tmp_path / "queries.csv", index=False)
    words = [tmp_path / "run", tmp_path / "queries.csv", "--graph", tmp_path / "other.csv", "--why"]
    assert cli("complete", *words, "--top", 1, "-o", tmp_path / "out").status == 0
    assert pd.read_csv(tmp_path / "out", sep="\t")["why"].str.contains("-born_in->").all()


def test_a_newer_graph_has_old_and_new_answers(model, town):
    more = [("ann", "born_in", "city 3"), ("ann", "married_to", "bo"), ("ann", "likes", "p1")]
    newer = pd.concat([town[100:], pd.DataFrame(more, columns=[*town])])
    queries = [("ann", "citizen_of", "?"), ("bo", "married_to", "?"), ("?", "in", "003")]
    with pytest.warns(graphopt.GraphOptWarning, match="1 triples .* such as 'likes'"):
        answers = model.complete(queries, top=1, graph=newer)
    assert answers["tail"].tolist() == ["003", "ann", "003"]


def test_the_fitted_graph_gives_the_usual_answers_and_true_reasons(model, town):
    queries = town[:20].assign(tail="?")
    usual = model.complete(queries, top=1, why=True)
    again = model.complete(queries, top=1, graph=town[100:])
    assert again["score"].tolist() == pytest.approx(usual["score"].tolist(), abs=0.02)
    known, steps = set(town[100:].itertuples(False, None)), 0
    for path in usual["why"].str.split("; ").explode():
        parts = re.split(r" (<?-\w+->?) ", path)
        for start, arrow, end in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
            triple, steps = (start, arrow.strip("<->"), end), steps + 1
            assert (triple[::-1] if arrow[0] == "<" else triple) in known
    assert steps > 15
