"""Behaviour cloning: the encoder and the logit weights, fitted to the expert's next edge."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from graphopt.common.conditional_logit import minimise
from graphopt.common.torch_state import (
    arrays_of,
    seeded,
)
from graphopt.envs.degrees.expert import Choices, expert_choices, expert_statistics
from graphopt.envs.degrees.process import DegreeProcess
from graphopt.envs.degrees.settings import DegreeSettings
from graphopt.envs.kernel import features
from graphopt.envs.kernel.conditioning import Conditioning
from graphopt.envs.kernel.features import Feature
from graphopt.envs.kernel.partial_graph import Embed, no_encoder
from graphopt.graph_data.features import feature_embedding
from graphopt.graph_data.graph import Graph
from graphopt.rllib_models.encoder import FormationEncoder, FrozenEncoder
from graphopt.rllib_models.settings import CloningSettings

RECORDED_CHOICES = 12_000
MOST_ORDERINGS = 8
EXPERT_TRAJECTORIES = 8
EMBEDDED_FEATURES = 12
"""More components tell single pairs apart, and raise the overlap without more homophily."""
ENCODER_RATE = 0.01
RIDGE, SMOOTHNESS = 0.3, 30.0


def fit_degree_process(
    graph: Graph,
    process: DegreeSettings,
    settings: CloningSettings,
    seed: int,
    embed: Embed | None = None,
) -> DegreeProcess:
    """Fit all that comes before SAC. An encoder that is given stays as it is."""
    rng = np.random.default_rng(seed)
    conditioning = Conditioning.of(graph, rng)
    embedded_features = embed_features(graph, settings, seed)
    orderings = int(np.clip(RECORDED_CHOICES // graph.m, 1, MOST_ORDERINGS))
    share = min(1.0, RECORDED_CHOICES / graph.m)
    spans = [
        span
        for _ in range(orderings)
        for span in expert_choices(graph.edges, conditioning, process, share, rng)
    ]
    with seeded(seed):
        logit_weights = torch.zeros(len(process.cuts(graph.m)) - 1, features.COUNT)
        for span in spans:
            span.features[..., Feature.FEATURE_SIMILARITY] = _pair_term(
                embedded_features, embedded_features, span
            )
        logit_weights = _refit(spans, orderings, logit_weights)
        if embed is None:
            embed = _train_encoder(spans, logit_weights, settings.encoder_updates)
        for span in spans:
            query, key, _ = embed(span.inputs, span.edges)
            span.features[..., Feature.ENCODER] = _pair_term(query, key, span)
        logit_weights = _refit(spans, orderings, logit_weights)
        experts = [
            expert_statistics(graph.edges, conditioning, process, embed, rng)
            for _ in range(EXPERT_TRAJECTORIES)
        ]
    formation = DegreeProcess(
        conditioning, process, logit_weights.numpy(), embed, embedded_features, np.array(experts)
    )
    if not settings.likelihood_start:
        return replace(formation, logit_weights=np.zeros_like(formation.logit_weights))
    return formation


def embed_features(graph: Graph, settings: CloningSettings, seed: int) -> np.ndarray:
    features = graph.features if settings.use_features else None
    return feature_embedding(features, graph.n, EMBEDDED_FEATURES, seed)


def log_likelihood(logits: Tensor) -> Tensor:
    """Of each row's first candidate, which is the expert's choice."""
    return logits[:, 0] - logits.logsumexp(dim=1)


def fit_drifting_weights(
    choices: list[tuple[Tensor, Tensor]], worth: float, start: Tensor
) -> Tensor:
    """A conditional logit whose weights drift slowly from step to step.

    `choices` holds each step's features (choices, candidates, features) and log masses. `worth`
    is what one recorded choice counts for against the priors.
    """
    steps, size = start.shape
    drift = torch.eye(steps, dtype=torch.float64).diff(dim=0)
    in_time = SMOOTHNESS * drift.T @ drift + RIDGE / steps * torch.eye(steps)
    prior = torch.kron(in_time, torch.eye(size, dtype=torch.float64))

    def logits(weights: Tensor) -> list[Tensor]:
        return [x @ w.float() + log_mass for (x, log_mass), w in zip(choices, weights, strict=True)]

    def loss_at(weights: Tensor) -> float:
        fit = sum(log_likelihood(z).double().sum() for z in logits(weights))
        return float(weights.ravel() @ prior @ weights.ravel() / 2 - worth * fit)

    def step_at(weights: Tensor, gain: float) -> Tensor | None:
        slopes, curvatures = [], []
        for (x, _), z in zip(choices, logits(weights), strict=True):
            p = z.softmax(dim=1).unsqueeze(2)
            centred = x - (p * x).sum(dim=1, keepdim=True)
            spread = (centred * p.sqrt()).reshape(-1, size)
            slopes.append(centred[:, 0].sum(dim=0))
            curvatures.append(spread.T @ spread)
        slope = worth * torch.cat(slopes).double() - prior @ weights.ravel()
        step = torch.linalg.solve(worth * torch.block_diag(*curvatures).double() + prior, slope)
        return None if slope @ step < 0.1 else step.reshape(steps, size)

    return minimise(loss_at, step_at, start.double(), evaluations=60, shrink=2).float()


def _pair_term(left: np.ndarray, right: np.ndarray, span: Choices) -> np.ndarray:
    return np.einsum("cd,ckd->ck", left[span.chooser], right[span.nodes])


def _refit(spans: list[Choices], orderings: int, start: Tensor) -> Tensor:
    step = np.concatenate([span.step for span in spans])
    described = torch.from_numpy(np.concatenate([span.features for span in spans]))
    log_mass = torch.from_numpy(np.concatenate([span.mass for span in spans])).log()
    candidate_sets = [(described[step == t], log_mass[step == t]) for t in range(len(start))]
    return fit_drifting_weights(candidate_sets, 1 / orderings, start)


def _train_encoder(spans: list[Choices], logit_weights: Tensor, updates: int) -> Embed:
    """Train the encoder's term to explain what the other features leave unexplained."""
    if updates == 0:
        return no_encoder
    spans = [span for span in spans if len(span.step)]
    known = [
        torch.einsum("ckf,cf->ck", torch.from_numpy(span.features), logit_weights[span.step])
        + torch.from_numpy(span.mass).log()
        for span in spans
    ]
    encoder = FormationEncoder()
    optimiser = torch.optim.Adam(encoder.parameters(), ENCODER_RATE, fused=True)
    for update in range(updates):
        optimiser.param_groups[0]["lr"] = ENCODER_RATE * min(1.0, 2 - 2 * update / updates)
        span, offset = spans[update % len(spans)], known[update % len(spans)]
        query, key = encoder(torch.from_numpy(span.inputs), torch.from_numpy(span.edges))
        keys = key.index_select(0, torch.from_numpy(span.nodes.ravel())).view(*offset.shape, -1)
        queries = query.index_select(0, torch.from_numpy(span.chooser))
        loss = -log_likelihood(offset + (keys * queries.unsqueeze(1)).sum(dim=-1)).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return FrozenEncoder(arrays_of(encoder))
