"""Behaviour cloning: fit the encoder and the logit weights to predict the expert's next edge."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from graphopt.common import conditional_logit
from graphopt.common.arrays import Arrays
from graphopt.common.torch_state import arrays_of, seeded
from graphopt.envs.annotation.traits import attributes_to_mix
from graphopt.envs.degrees.expert import Choices, expert_choices, expert_statistics
from graphopt.envs.degrees.process import DegreeProcess
from graphopt.envs.degrees.schedule import step_cuts
from graphopt.envs.degrees.settings import DegreeSettings
from graphopt.envs.degrees.shape import (
    PATH_LENGTH_TOLERANCE,
    finer_conditionings,
    path_length_error,
)
from graphopt.envs.kernel.conditioning import Conditioning
from graphopt.envs.kernel.features import Feature
from graphopt.envs.kernel.partial_graph import Embed
from graphopt.envs.process import Act
from graphopt.graph_data.attributes import encode_attributes
from graphopt.graph_data.features import feature_embedding
from graphopt.graph_data.graph import Graph
from graphopt.rllib_models.descent import descend, log_likelihood
from graphopt.rllib_models.encoder import ENCODER_RATE, FormationEncoder, frozen
from graphopt.rllib_models.settings import CloningSettings

RECORDED_CHOICES = 12_000
MAX_ORDERINGS = 8
EXPERT_TRAJECTORIES = 8
EMBEDDED_FEATURES = 12
"""More components would identify single pairs, raising edge overlap but not homophily."""


class EncoderBatch(NamedTuple):
    """One training batch for the encoder: a partial graph and the expert's choices in it."""

    inputs: np.ndarray
    edges: np.ndarray
    chooser: np.ndarray
    nodes: np.ndarray
    base_logits: np.ndarray
    """The candidates' logits without the encoder's term."""


def fit_degree_process(
    graph: Graph,
    process: DegreeSettings,
    settings: CloningSettings,
    seed: int,
    embed: Embed | None = None,
    act: Act | None = None,
) -> DegreeProcess:
    """Fit the process given degrees by behaviour cloning, which precedes SAC.

    If samples have the wrong path length, tighter conditioning on the nodes' positions is tried.

    Args:
        graph: The observed graph.
        process: The settings of the process.
        settings: The settings of behaviour cloning.
        seed: The random seed.
        embed: An encoder to use unchanged. By default, a new one is trained.
        act: The policy under which path lengths are checked.
    """
    rng = np.random.default_rng(seed)
    guides = attributes_to_mix(graph, settings.use_attributes)
    conditioning = replace(
        Conditioning.of(graph, rng),
        keeps_components=process.keep_shape,
        encoded_attributes=encode_attributes(guides, graph.degrees) if guides else None,
        categories=sum(one.is_category for one in guides),
    )
    if process.max_overlap is not None:  # A bipartite constraint could leave too few new edges.
        conditioning = replace(conditioning, colour=None)
    features = embed_features(graph, settings, seed)

    def clone(given: Conditioning, embed: Embed | None) -> DegreeProcess:
        return _clone_expert(graph, features, process, settings, seed, given, embed, rng)

    formation = clone(conditioning, embed)
    error = path_length_error(formation, graph, act, rng) if process.keep_shape else 0
    for other in finer_conditionings(graph, conditioning) if error > PATH_LENGTH_TOLERANCE else ():
        trial = clone(other, formation.embed)
        if (trial_error := path_length_error(trial, graph, act, rng)) < error:
            formation, error = trial, trial_error
        if error <= PATH_LENGTH_TOLERANCE:
            break
    return formation


def _clone_expert(
    graph: Graph,
    embedded_features: np.ndarray,
    process: DegreeSettings,
    settings: CloningSettings,
    seed: int,
    conditioning: Conditioning,
    embed: Embed | None,
    rng: np.random.Generator,
) -> DegreeProcess:
    edges = graph.edges_in_order()
    with seeded(seed):
        spans, orderings, logit_weights = _without_encoder(
            graph, conditioning, embedded_features, rng
        )
        if embed is None:
            embed = frozen(
                train_encoder(_encoder_batches(spans, logit_weights), settings.encoder_updates)
            )
        for span in spans:
            query, key, _ = embed(span.inputs, span.edges)
            span.features[..., Feature.ENCODER] = _pair_term(query, key, span)
        logit_weights = _refit(spans, orderings, logit_weights)
        experts = expert_statistics(edges, conditioning, embed, rng, EXPERT_TRAJECTORIES)
    parts = logit_weights.numpy(), embed, embedded_features, experts
    return DegreeProcess(conditioning, process, *parts)


def _without_encoder(
    graph: Graph,
    conditioning: Conditioning,
    embedded_features: np.ndarray,
    rng: np.random.Generator,
) -> tuple[list[Choices], int, Tensor]:
    """Return the expert's choices, the number of node orderings, and the fitted logit weights."""
    orderings = int(np.clip(RECORDED_CHOICES // graph.m, 1, MAX_ORDERINGS))
    share = min(1.0, RECORDED_CHOICES / graph.m)
    spans = [
        span
        for _ in range(orderings)
        for span in expert_choices(graph.edges_in_order(), conditioning, share, rng)
    ]
    for span in spans:
        similarity = _pair_term(embedded_features, embedded_features, span)
        span.features[..., Feature.FEATURE_SIMILARITY] = similarity
    start = torch.zeros(len(step_cuts(graph.m)) - 1, spans[0].features.shape[2])
    return spans, orderings, _refit(spans, orderings, start)


def encoder_batches(graph: Graph, seed: int) -> list[EncoderBatch]:
    """Return one graph's training batches for an encoder that is pretrained on many graphs."""
    rng = np.random.default_rng(seed)
    conditioning, featureless = Conditioning.of(graph, rng), np.zeros((graph.n, 0), np.float32)
    with seeded(seed):
        spans, _, logit_weights = _without_encoder(graph, conditioning, featureless, rng)
        return _encoder_batches(spans, logit_weights)


def embed_features(graph: Graph, settings: CloningSettings, seed: int) -> np.ndarray:
    """Return low-dimensional node features, with no columns if there are none to use."""
    features = graph.features if settings.use_features else None
    return feature_embedding(features, graph.n, EMBEDDED_FEATURES, seed)


def _pair_term(left: np.ndarray, right: np.ndarray, span: Choices) -> np.ndarray:
    return np.einsum("cd,ckd->ck", left[span.chooser], right[span.nodes])


def _refit(spans: list[Choices], orderings: int, start: Tensor) -> Tensor:
    step = np.concatenate([span.step for span in spans])
    described = np.concatenate([span.features[span.mass > 0] for span in spans])
    mass = np.concatenate([span.mass for span in spans])
    first = np.append(0, (mass > 0).sum(axis=1).cumsum())
    choices = conditional_logit.Choices(first, described, np.log(mass[mass > 0]))
    weights = conditional_logit.fit_drifting_weights(choices, step, 1 / orderings, start.numpy())
    return torch.from_numpy(weights).float()


def _encoder_batches(spans: list[Choices], logit_weights: Tensor) -> list[EncoderBatch]:
    def base_logits(span: Choices) -> Tensor:
        described, mass = torch.from_numpy(span.features), torch.from_numpy(span.mass)
        return torch.einsum("ckf,cf->ck", described, logit_weights[span.step]) + mass.log()

    return [
        EncoderBatch(span.inputs, span.edges, span.chooser, span.nodes, base_logits(span).numpy())
        for span in spans
        if len(span.step)
    ]


def train_encoder(batches: Sequence[EncoderBatch], updates: int) -> Arrays:
    """Train the encoder on what the other features leave unexplained, and return its weights."""
    if updates == 0:
        return {}
    encoder = FormationEncoder()

    def loss(batch: EncoderBatch) -> Tensor:
        inputs, edges, chooser, nodes, base_logits = map(torch.tensor, batch)
        query, key = encoder(inputs, edges)
        keys = key.index_select(0, nodes.ravel()).view(*base_logits.shape, -1)
        queries = query.index_select(0, chooser)
        return -log_likelihood(base_logits + (keys * queries.unsqueeze(1)).sum(dim=-1)).mean()

    descend(encoder, map(loss, cycle(batches)), updates, ENCODER_RATE)
    return arrays_of(encoder)
