"""A small network that reorders the policy's shortlist, trained on held-out triples."""

from typing import Any

import numpy as np
from scipy.special import log_softmax, logsumexp

from graphopt.common.devices import AdamW
from graphopt.envs.triples.features import FEATURE_COUNT
from graphopt.link_models.triples.scorer import (
    DETAIL_COUNT,
    Fold,
    Observed,
    Query,
    held_out_queries,
    shortlist,
)

Weights = dict[str, np.ndarray]
POLICY_INPUT = FEATURE_COUNT  # The index of the input that holds the policy's log-probability.
ROLE_WEIGHTS = "role_weights"  # The key under which runs store the per-role weights.
MIN_EXAMPLES, MAX_QUERIES = 200, 40_000
WIDTH, EPOCHS, BATCH, LEARNING_RATE = 48, 8, 64, 0.01
ROLE_PENALTY = 10.0  # Shrinks each role's own weights towards zero.
FOCUS = 0.2  # How strongly the loss favours the top of the list.


def rerank(
    weights: Weights, observed: Observed, query: Query, logit_weights: np.ndarray, size: int
) -> np.ndarray:
    """Return all entities' log-probabilities. The shortlist's total probability is unchanged."""
    log_probabilities = query.log_probabilities(logit_weights)
    listed = shortlist(log_probabilities, size)
    if weights and len(listed):
        details = observed.details(query, listed, log_probabilities)
        inputs = (details - weights["mean"]) / weights["scale"]
        change = _logit_correction(weights, inputs[None], [query.role])[0]
        before = log_probabilities[listed]
        log_probabilities[listed] = log_softmax(before + change) + logsumexp(before)
    return log_probabilities


def _logit_correction(net: dict[str, Any], inputs: Any, roles: Any) -> Any:
    """Return what the network adds to the logits of several shortlists, in NumPy or torch."""
    hidden = (inputs @ net["first"] + net["role_bias"][roles, None]).clip(min=0)
    hidden = (hidden @ net["second"] + net["bias"]).clip(min=0)
    return hidden @ net["last"] + (inputs @ net[ROLE_WEIGHTS][roles, :, None])[..., 0]


def train_ranker(
    folds: list[Fold], logit_weights: np.ndarray, size: int, rng: np.random.Generator
) -> Weights:
    """Train on shortlists with both right and wrong answers. Return {} if there are too few."""
    limit = min(MAX_QUERIES, sum(len(arcs) for _, arcs in folds))
    details = np.zeros((limit, size, DETAIL_COUNT), np.float32)
    right, wrong = np.zeros((2, limit, size), bool)
    roles: list[int] = []
    for observed, query, truths in held_out_queries(folds, MAX_QUERIES, rng):
        log_probabilities = query.log_probabilities(logit_weights[query.role])
        listed = shortlist(log_probabilities, size)
        is_answer, row = np.isin(listed, truths), len(roles)
        if is_answer.any() and not is_answer.all():
            details[row, : len(listed)] = observed.details(query, listed, log_probabilities)
            right[row, : len(listed)], wrong[row, : len(listed)] = is_answer, ~is_answer
            roles.append(query.role)
    if right.sum() < MIN_EXAMPLES:
        return {}
    details, right, wrong = (table[: len(roles)] for table in (details, right, wrong))
    return fit_network(details, right, wrong, np.array(roles), len(logit_weights), rng)


def fit_network(
    details: np.ndarray,
    right: np.ndarray,
    wrong: np.ndarray,
    roles: np.ndarray,
    role_count: int,
    rng: np.random.Generator,
) -> Weights:
    """Minimise each right answer's cross-entropy against the wrong ones on its shortlist."""
    import torch

    sample = details[right | wrong][::7]
    mean, scale = sample.mean(axis=0), sample.std(axis=0) + np.float32(0.1)
    start = torch.tensor(details[:, :, POLICY_INPUT])
    inputs = torch.from_numpy((details - mean) / scale)
    is_right, is_wrong, role_of = map(torch.from_numpy, (right, wrong, roles))
    initial = {
        "first": rng.normal(0, DETAIL_COUNT**-0.5, (DETAIL_COUNT, WIDTH)),
        "role_bias": np.zeros((role_count, WIDTH)),
        "second": rng.normal(0, WIDTH**-0.5, (WIDTH, WIDTH // 2)),
        "bias": np.zeros(WIDTH // 2),
        "last": np.zeros(WIDTH // 2),
        ROLE_WEIGHTS: np.zeros((role_count, DETAIL_COUNT)),
    }
    net = {name: torch.tensor(value).float().requires_grad_() for name, value in initial.items()}
    optimizer = AdamW(net.values(), LEARNING_RATE, weight_decay=0.05)
    batch_count = max(1, len(roles) // BATCH)
    steps = EPOCHS * batch_count
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: 1 - step / steps)
    for _ in range(EPOCHS):
        for rows in np.array_split(rng.permutation(len(roles)), batch_count):
            logits = start[rows] + _logit_correction(net, inputs[rows], role_of[rows])
            wrong_total = logits.masked_fill(~is_wrong[rows], -torch.inf).logsumexp(1, keepdim=True)
            losses = torch.nn.functional.softplus(wrong_total - logits)
            # Bounding each term stops hopeless answers from outweighing those near the top.
            loss = (1 - torch.exp(-FOCUS * losses))[is_right[rows]].sum() / FOCUS
            role_norm = net[ROLE_WEIGHTS].square().sum() + 0.1 * net["role_bias"].square().sum()
            optimizer.zero_grad()
            (loss / len(rows) + ROLE_PENALTY * role_norm / len(roles)).backward()
            optimizer.step()
            schedule.step()
    return {"mean": mean, "scale": scale} | {k: v.detach().numpy() for k, v in net.items()}
