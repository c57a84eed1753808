from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import torch

from graphopt.common.torch_state import seeded
from graphopt.envs.degrees.expert import expert_choices
from graphopt.envs.degrees.settings import DegreeSettings
from graphopt.envs.kernel.features import Feature
from graphopt.envs.kernel.partial_graph import POOLED, no_encoder
from graphopt.envs.process import rollout
from graphopt.graph_data.io.reading import read_graph
from graphopt.graph_data.metrics.statistics import statistics
from graphopt.rllib_models import encoder
from graphopt.rllib_models.behaviour_cloning import (
    fit_degree_process,
    log_likelihood,
)
from graphopt.rllib_models.settings import CloningSettings

GRAPH = read_graph(nx.powerlaw_cluster_graph(400, 3, 0.6, seed=0))


@pytest.fixture(autouse=True)
def few_draws(monkeypatch):
    monkeypatch.setattr("graphopt.envs.degrees.schedule.MOST_DRAWS", 8)


def fit(graph=GRAPH, seed=0, **settings):
    return fit_degree_process(graph, DegreeSettings(), CloningSettings(**settings), seed)


def test_cloned_weights_close_triangles_that_zero_weights_miss():
    def triangles(formation):
        edges = rollout(formation, None, np.random.default_rng(0)).edges
        return statistics(GRAPH.with_edges(edges))["triangles"]

    real = statistics(GRAPH)["triangles"]
    cloned = fit(encoder_updates=0)
    zeroed = replace(cloned, logit_weights=np.zeros_like(cloned.logit_weights))
    start, none = triangles(cloned), triangles(zeroed)
    assert abs(start - real) < 0.5 * abs(none - real)


def test_the_encoder_raises_the_likelihood_of_a_fresh_ordering():
    def likelihood(formation):
        rng, values = np.random.default_rng(99), []
        for span in expert_choices(GRAPH.edges, formation.conditioning, 1.0, rng):
            query, key, _ = formation.embed(span.inputs, span.edges)
            span.features[..., Feature.ENCODER] = np.einsum(
                "cd,ckd->ck", query[span.chooser], key[span.nodes]
            )
            logits = np.einsum("ckf,cf->ck", span.features, formation.logit_weights[span.step])
            values.append(log_likelihood(torch.tensor(logits) + torch.tensor(span.mass).log()))
        return torch.cat(values).mean()

    assert likelihood(fit()) > likelihood(fit(encoder_updates=0)) + 0.005


def test_the_encoder_is_used_in_the_choices_and_in_the_state():
    formation = fit()
    blind = replace(formation, embed=no_encoder)
    seeing, unseeing = (rollout(f, None, np.random.default_rng(0)) for f in (formation, blind))
    assert not np.array_equal(seeing.edges, unseeing.edges)
    assert np.abs(formation.experts[:, -1] - formation.experts[:, 0])[:, -POOLED:].max() > 0.01


def test_the_compiled_aggregation_equals_torchs_in_value_and_gradient(monkeypatch):
    with seeded(0):
        network, inputs = encoder.GraphEncoder(3, 8), torch.randn(GRAPH.n + 1, 3)
    edges = torch.tensor(GRAPH.edges)

    def value_and_gradients():
        hidden = network(inputs, edges)
        return hidden, *torch.autograd.grad(hidden.square().mean(), list(network.parameters()))

    compiled = value_and_gradients()
    monkeypatch.setattr(encoder, "BLOCK_ROWS", 7)
    with torch.no_grad():
        torch.testing.assert_close(network(inputs, edges), compiled[0])
    monkeypatch.setattr(encoder, "neighbours_max", encoder.scattered_max)
    torch.testing.assert_close(value_and_gradients(), compiled)


def test_node_features_guide_the_choice():
    points = nx.random_geometric_graph(300, 0.09, seed=0)
    graph = read_graph(points)
    graph = replace(graph, features=np.array([points.nodes[v]["pos"] for v in graph.ids]))
    assert fit(graph, encoder_updates=0).logit_weights[:, Feature.FEATURE_SIMILARITY].mean() > 0.5
    assert fit(graph, encoder_updates=0, use_features=False).embedded_features.shape[1] == 0


def test_the_same_seed_gives_the_same_fit():
    first, again, other = (fit(seed=seed, encoder_updates=8) for seed in (1, 1, 2))
    np.testing.assert_equal(first.embed.arrays, again.embed.arrays)
    assert np.array_equal(first.logit_weights, again.logit_weights)
    assert not np.array_equal(first.logit_weights, other.logit_weights)
