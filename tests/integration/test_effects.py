"""`explain` fits terms jointly, and gives an interval only where it can stand by one."""

import json
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import graphopt
from graphopt.envs.effects import estimation
from graphopt.envs.effects.chain import TermChain
from graphopt.envs.effects.terms import default_terms, read_terms
from graphopt.graph_data.io.reading import read_graph

NODES = np.arange(150)
ATTRIBUTES = pd.DataFrame(
    {
        "team": [f"team {node % 4}" for node in NODES],
        "age": np.random.default_rng(0).uniform(20, 60, 150).round(1),
        "floor": [f"<b>{node % 4}" for node in NODES],
        "planet": "Earth",
    },
    dtype=object,
)
NAMES = ["shared_partners", "same(team)", "difference(age)"]
TRUTH = np.array([0.6, 1.2, 0.0])


def planted(seed, directed=False, names=NAMES, truth=TRUTH):
    graph = replace(
        read_graph(nx.gnm_random_graph(150, 450, seed, directed)), attributes=ATTRIBUTES
    )
    chain = TermChain(graph, read_terms(graph, names), np.random.default_rng(seed))
    chain.run(truth, 1, 300_000)
    return chain.sample()


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return graphopt.fit(planted(0), tmp_path_factory.mktemp("effects") / "run", preset="quick")


def test_intervals_cover_the_truth_and_are_no_wider_than_the_estimates_vary():
    graphs = [planted(seed) for seed in range(8)]
    fits = [estimation.estimate(graph, read_terms(graph, NAMES), 0) for graph in graphs]
    errors = np.array([(fit.coefficients - TRUTH) / fit.margins for fit in fits])
    assert np.mean(np.abs(errors) < 1) > 0.85 and 0.3 < errors.std() < 0.75


def test_closure_gets_no_credit_for_the_triangles_that_teams_make():
    graph = planted(0, truth=np.array([0, 4.0, 0]))
    alone, joint = (estimation.estimate(graph, read_terms(graph, NAMES[:n]), 0) for n in (1, 2))
    assert (
        alone.coefficients[0] > alone.margins[0] and abs(joint.coefficients[0]) < joint.margins[0]
    )


def test_a_directed_graph_gets_reciprocity_by_default():
    graph = planted(0, True, ["reciprocity"], np.array([2.5]))
    names = default_terms(graph, True)
    assert names[:3] == ["shared_partners", "reciprocity", "same(team)"] and NAMES[2] in names
    fit = estimation.estimate(graph, read_terms(graph, names[:2]), 0)
    assert (np.abs(fit.coefficients - [0, 2.5]) < 1.5 * fit.margins).all()


def test_the_command_gives_effects_and_checks_and_repeats(cli, model):
    words = "explain", model.path, "--term", "Shared_Partners", "--term", "same( Team )"
    found = json.loads(cli(*words, "--json").out)
    assert [row["term"] for row in found["effects"]] == NAMES[:2]
    assert all(0 < row["low"] < row["coefficient"] < row["high"] for row in found["effects"])
    assert sum(row["fits"] for row in found["goodness_of_fit"]) >= 5
    assert model.explain(term=NAMES[:2]).effects == found["effects"]
    assert "same team multiplies the odds by" in cli(*words).out


def test_a_model_without_the_planted_term_fails_its_checks(model):
    found = model.explain(term="difference(age)")
    assert "differ from the observed one in: clustering" in found.fit_sentence()
    assert found.missed[0]["statistic"] in ("clustering", "log_triangles")
    assert found.missed[0]["reward_lost"] > 0.5


def test_the_reward_finds_next_to_nothing_missing_from_the_true_model(model):
    assert sum(row["reward_lost"] for row in model.explain(term=NAMES[:2], effort=0.2).missed) < 0.2


@pytest.mark.parametrize(("unit", "origin"), [(1e200, 0), (1e-200, 0), (1, 1.7e12)])
def test_a_columns_unit_changes_only_the_unit_of_its_coefficient(model, unit, origin):
    ages = (ATTRIBUTES["age"] * unit + origin).astype(object)
    graphs = model.graph, replace(model.graph, attributes=ATTRIBUTES.assign(age=ages))
    plain, other = (estimation.estimate(g, read_terms(g, NAMES[2:]), 0) for g in graphs)
    assert abs(other.coefficients * unit - plain.coefficients) < plain.margins / 2


def test_constant_and_collinear_terms_get_a_reason_and_no_interval(model):
    rows = {row["term"]: row for row in model.explain().effects}
    assert "collinear with same(floor)" in rows["same(team)"]["meaning"]
    assert "constant" in rows["same(planet)"]["meaning"]
    assert [name for name, row in rows.items() if row["low"] is not None] == NAMES[::2]
    page = graphopt.report(model.path).read_text()
    assert all(title in page for title in ("Why ties form", "Goodness of fit", "the terms miss"))


def test_a_chain_that_has_not_mixed_gives_no_interval():
    cliques = read_graph(nx.ring_of_cliques(12, 6))
    fit = estimation.estimate(cliques, read_terms(cliques, ["four_cycles"]), 0, effort=0.02)
    assert "not mixed" in fit.problems[0] and np.isnan(fit.margins[0]) and not fit.samples


def test_a_term_at_its_extreme_gets_no_interval():
    apart = planted(0, truth=np.array([0, 30.0, 0]))
    apart = apart.with_edges(apart.edges[np.ptp(apart.edges % 4, axis=1) == 0])
    fit = estimation.estimate(apart, read_terms(apart, NAMES[:2]), 0, effort=0.2)
    assert "has the most" in fit.problems[1] and np.isfinite(fit.margins).tolist() == [True, False]


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("triangles", "Choose from"),
        ("same(tem)", "It has: team"),
        ("difference(team)", "needs numbers"),
    ],
)
def test_a_bad_term_is_a_clear_error(model, term, message):
    with pytest.raises(graphopt.InputError, match=message):
        model.explain(term=term)
