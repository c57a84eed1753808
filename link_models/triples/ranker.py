"""A network that reorders the policy's shortlist, trained on held-out triples.

A graph neural network passes messages along the subgraph that joins the anchor to the shortlist,
and a readout turns each listed entity's state and inputs into a change of its logit. With few
examples, and in runs of formats 1 to 3, the readout works alone.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import log_softmax, logsumexp
from torch import Tensor

from graphopt.common.devices import AdamW
from graphopt.envs.triples.features import FEATURE_COUNT
from graphopt.link_models.triples.kinds import OTHER_KIND
from graphopt.link_models.triples.scorer import (
    KIND,
    Fold,
    Observed,
    Query,
    Subgraph,
    held_out_queries,
    shortlist,
)

Weights = dict[str, np.ndarray]
POLICY_INPUT = FEATURE_COUNT  # The index of the input that holds the policy's log-probability.
ROLE_WEIGHTS = "role_weights"  # The key under which runs store the per-role weights.
MIN_EXAMPLES, MAX_QUERIES = 200, 40_000
MIN_MISTAKES, MISTAKES_PER_ROLE = 1000, 20
"""Messages overfit unless the policy ranks this many examples wrongly, in all and for each role."""
WIDTH, BATCH, LAYERS, STATE_WIDTH = 48, 64, 3, 32
READOUT_SCHEDULE, MESSAGE_SCHEDULE, TUNING_SCHEDULE = (8, 0.01), (4, 0.01), (2, 0.003)
"""Epochs and learning rate for the readout alone, the whole network, and after pretraining."""
EASY = -0.1  # An example is easy if the policy gives a right answer this log-probability.
ROLE_PENALTY = 10.0  # Shrinks each role's own weights towards zero.
FOCUS = 0.2  # How strongly the loss favours the top of the list.


class Example(NamedTuple):
    """A held-out query whose shortlist has both right and wrong answers."""

    subgraph: Subgraph
    role: int
    is_right: np.ndarray  # for each listed entity


def rerank(
    weights: Weights, observed: Observed, query: Query, logit_weights: np.ndarray, size: int
) -> np.ndarray:
    """Return all entities' log-probabilities, with the shortlist's share redistributed."""
    before = query.log_probabilities(logit_weights)
    listed = _best_first(before, size)
    if not weights or not len(listed):
        return before
    net = {name: torch.from_numpy(value) for name, value in weights.items()}
    subgraph, after = observed.subgraph(query, listed, before), before.copy()
    change = _logit_changes(net, [subgraph], [query.role], len(listed))[0].numpy()
    after[listed] = log_softmax(before[listed] + change) + logsumexp(before[listed])
    unsuited = query.features[:, KIND] < OTHER_KIND
    if len(logit_weights) > KIND and len(suited := listed[~unsuited[listed]]):
        # The loss ignores the order of unlikely answers, so it would let another kind overtake.
        ceiling = before[unsuited] + (after[suited] - before[suited]).min()
        after[unsuited] = np.minimum(after[unsuited], ceiling)
        after -= np.log(np.exp(np.maximum(after, -60)).sum())
    return after


def _best_first(scores: np.ndarray, size: int) -> np.ndarray:
    listed = shortlist(scores, size)
    return listed[np.lexsort((listed, -scores[listed]))]


def _padded(rows: Sequence[np.ndarray], dtype: type) -> Tensor:
    """Stack arrays of different lengths, with zeros after the shorter ones."""
    table: np.ndarray = np.zeros((len(rows), max(map(len, rows)), *rows[0].shape[1:]), dtype)
    for target, row in zip(table, rows, strict=True):
        target[: len(row)] = row
    return torch.from_numpy(table)


def _logit_changes(
    net: Mapping[str, Tensor], subgraphs: Sequence[Subgraph], asked: Sequence[int], size: int
) -> Tensor:
    """Return what the network adds to the logits of each subgraph's first `size` entities."""
    roles = torch.tensor(asked)
    inputs = _padded([one.inputs for one in subgraphs], subgraphs[0].inputs.dtype.type).float()
    inputs = (inputs[..., : len(net["mean"])] - net["mean"]) / net["scale"]
    listed = inputs[:, :size]
    hidden = listed @ net["first"] + net["role_bias"][roles, None]
    if "embed" in net:
        from graphopt.link_models.triples.messages import pass_messages

        shift = inputs.shape[1] * np.array([1, 0, 1])
        arcs = np.concatenate([one.arcs + at * shift for at, one in enumerate(subgraphs)])
        states = pass_messages(net, inputs, roles, torch.from_numpy(arcs))
        hidden = hidden + states[:, :size] @ net["read"]
    hidden = (hidden.relu() @ net["second"] + net["bias"]).relu()
    return hidden @ net["last"] + (listed @ net[ROLE_WEIGHTS][roles, :, None])[..., 0]


def collect_examples(
    folds: list[Fold],
    logit_weights: np.ndarray,
    size: int,
    rng: np.random.Generator,
    easy_share: float = 1.0,
) -> list[Example]:
    """Return the folds' examples for shortlists of `size`, with `easy_share` of the easy ones."""
    examples = []
    for observed, query, truths in held_out_queries(folds, MAX_QUERIES, rng):
        log_probabilities = query.log_probabilities(logit_weights[query.role])
        if log_probabilities[truths].max() > EASY and rng.random() > easy_share:
            continue
        listed = _best_first(log_probabilities, size)
        is_right = np.isin(listed, truths)
        if is_right.any() and not is_right.all():
            inputs, arcs = observed.subgraph(query, listed, log_probabilities)
            subgraph = Subgraph(inputs.astype(np.float16), arcs)
            examples.append(Example(subgraph, query.role, is_right))
    return examples


def train_ranker(
    examples: list[Example], role_count: int, rng: np.random.Generator, start: Weights | None = None
) -> Weights:
    """Minimise each right answer's cross-entropy against the wrong ones on its shortlist.

    Training continues from the weights `start`, if there are any. With too few examples it returns
    those, or else no weights.
    """
    if sum(one.is_right.sum() for one in examples) < MIN_EXAMPLES:
        return start or {}
    if start:
        return _optimise(start, examples, *TUNING_SCHEDULE, rng)
    sample = np.concatenate([one.subgraph.inputs for one in examples[::7]], dtype=np.float32)
    scaling = {"mean": sample.mean(axis=0), "scale": sample.std(axis=0) + 0.1}
    mistakes = sum(not one.is_right[0] for one in examples)
    passes_messages = mistakes >= max(MIN_MISTAKES, MISTAKES_PER_ROLE * role_count)
    initial = _initial_weights(sample.shape[1], role_count, passes_messages, rng)
    schedule = MESSAGE_SCHEDULE if passes_messages else READOUT_SCHEDULE
    return _optimise(initial | scaling, examples, *schedule, rng)


def _initial_weights(
    inputs: int, roles: int, passes_messages: bool, rng: np.random.Generator
) -> Weights:
    """Return weights with which the network changes nothing."""

    def dense(*shape: int) -> np.ndarray:
        return rng.normal(0, shape[-2] ** -0.5, shape)

    readout = {
        "first": dense(inputs, WIDTH),
        "role_bias": np.zeros((roles, WIDTH)),
        "second": dense(WIDTH, WIDTH // 2),
        "bias": np.zeros(WIDTH // 2),
        "last": np.zeros(WIDTH // 2),
        ROLE_WEIGHTS: np.zeros((roles, inputs)),
    }
    if not passes_messages:
        return readout
    return readout | {
        "embed": dense(inputs, STATE_WIDTH),
        "query": np.zeros((LAYERS + 1, roles, STATE_WIDTH)),
        "arc": rng.normal(0, 0.5, (LAYERS, roles, STATE_WIDTH)),
        "asked_arc": rng.normal(0, 0.5, (LAYERS, 3, STATE_WIDTH)),
        "heard": dense(LAYERS, STATE_WIDTH, STATE_WIDTH) / 2,
        "own": dense(LAYERS, STATE_WIDTH, STATE_WIDTH) / 2,
        "read": dense(STATE_WIDTH, WIDTH) / 2,
    }


def _optimise(
    start: Weights, examples: list[Example], epochs: int, rate: float, rng: np.random.Generator
) -> Weights:
    net = {name: torch.tensor(value).float() for name, value in start.items()}
    learned = [net[name].requires_grad_() for name in net if name not in ("mean", "scale")]
    optimizer = AdamW(learned, rate, weight_decay=0.05)
    batch_count = max(1, len(examples) // BATCH)
    steps = epochs * batch_count
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: 1 - step / steps)
    for _ in range(epochs):
        for rows in np.array_split(rng.permutation(len(examples)), batch_count):
            loss = _loss(net, [examples[row] for row in rows])
            biases = sum(net[name].square().sum() for name in ("role_bias", "query") if name in net)
            role_norm = net[ROLE_WEIGHTS].square().sum() + 0.1 * biases
            optimizer.zero_grad()
            (loss + ROLE_PENALTY * role_norm / len(examples)).backward()
            optimizer.step()
            schedule.step()
    return {name: value.detach().numpy() for name, value in net.items()}


def _loss(net: Mapping[str, Tensor], batch: list[Example]) -> Tensor:
    subgraphs, roles, marks = zip(*batch, strict=True)
    is_right, is_wrong = _padded(marks, bool), _padded([~one for one in marks], bool)
    size = is_right.shape[1]
    logits = _padded([one.inputs[:size, POLICY_INPUT] for one in subgraphs], np.float32)
    logits = logits + _logit_changes(net, subgraphs, roles, size)
    wrong_total = logits.masked_fill(~is_wrong, -torch.inf).logsumexp(1, keepdim=True)
    losses = torch.nn.functional.softplus(wrong_total - logits)
    # Bounding each term stops hopeless answers from outweighing those near the top.
    return (1 - torch.exp(-FOCUS * losses))[is_right].sum() / FOCUS / len(batch)
