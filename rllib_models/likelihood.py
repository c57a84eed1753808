"""The likelihood start: the encoder and the starting taste, fitted to the expert's next edge."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from envs.blueprint import Blueprint
from envs.construction import Embed, no_encoder
from envs.expert import Choices, expert_choices, expert_statistics
from envs.formation import Formation
from envs.kernel import features
from envs.settings import FormationSettings
from graph_data.features import content_vectors
from graph_data.graph import Graph
from irl_service import weights
from rllib_models.encoder import FormationEncoder, FrozenEncoder
from rllib_models.settings import LikelihoodSettings
from rllib_models.taste import fit_taste, log_likelihood

RECORDED_CHOICES = 12_000
MOST_ORDERINGS = 8
EXPERT_TRAJECTORIES = 8
CONTENT_SIZE = 12
"""More components tell single pairs apart, and raise the overlap without more homophily."""
ENCODER_RATE = 0.01
ENCODER, CONTENT = features.NAMES.index("encoder"), features.NAMES.index("content")


def fit_formation(
    graph: Graph,
    process: FormationSettings,
    settings: LikelihoodSettings,
    seed: int,
    embed: Embed | None = None,
) -> Formation:
    """Fit all that comes before SAC. An encoder that is given stays as it is."""
    rng = np.random.default_rng(seed)
    plan = Blueprint.of(graph, rng)
    content = np.zeros((graph.n, 0), np.float32)
    if settings.use_features and graph.features is not None:
        content = np.ascontiguousarray(content_vectors(graph.features, CONTENT_SIZE, seed))

    orderings = int(np.clip(RECORDED_CHOICES // graph.m, 1, MOST_ORDERINGS))
    share = min(1.0, RECORDED_CHOICES / graph.m)
    spans = [
        span
        for _ in range(orderings)
        for span in expert_choices(graph.edges, plan, process, share, rng)
    ]
    with weights.seeded(seed):
        tastes = torch.zeros(len(process.cuts(graph.m)) - 1, features.COUNT)
        for span in spans:
            span.features[..., CONTENT] = _pair_term(content, content, span)
        tastes = _refit(spans, orderings, tastes)
        if embed is None:
            embed = _train_encoder(spans, tastes, settings.encoder_updates)
        for span in spans:
            query, key, _ = embed(span.inputs, span.edges)
            span.features[..., ENCODER] = _pair_term(query, key, span)
        tastes = _refit(spans, orderings, tastes)
        experts = [
            expert_statistics(graph.edges, plan, process, embed, rng)
            for _ in range(EXPERT_TRAJECTORIES)
        ]
    formation = Formation(plan, process, tastes.numpy(), embed, content, np.array(experts))
    if not settings.likelihood_start:
        return replace(formation, tastes=np.zeros_like(formation.tastes))
    return formation


def _pair_term(left: np.ndarray, right: np.ndarray, span: Choices) -> np.ndarray:
    return np.einsum("cd,ckd->ck", left[span.chooser], right[span.nodes])


def _refit(spans: list[Choices], orderings: int, start: Tensor) -> Tensor:
    step = np.concatenate([span.step for span in spans])
    described = torch.from_numpy(np.concatenate([span.features for span in spans]))
    log_mass = torch.from_numpy(np.concatenate([span.mass for span in spans])).log()
    slates = [(described[step == t], log_mass[step == t]) for t in range(len(start))]
    return fit_taste(slates, 1 / orderings, start)


def _train_encoder(spans: list[Choices], tastes: Tensor, updates: int) -> Embed:
    """Train the encoder's term to explain what the taste leaves unexplained."""
    if updates == 0:
        return no_encoder
    spans = [span for span in spans if len(span.step)]
    known = [
        torch.einsum("ckf,cf->ck", torch.from_numpy(span.features), tastes[span.step])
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
    return FrozenEncoder(weights.arrays_of(encoder))
