import numpy as np
import pytest
import torch

from graphopt.graph_data.triple_index import both_ways
from graphopt.link_models.triples.embedding import batches, train_embedding
from graphopt.link_models.triples.settings import EmbeddingSettings
from graphopt.link_models.triples.trainer import EPSILON, LEARNING_RATE, Trainer

# Each of 8 teams of 6 reports to the next team, and never the reverse.
REPORTS = np.array([(a, 0, b) for a in range(48) for b in range(48) if (a // 6 + 1) % 8 == b // 6])


def losses(entities, relations, batch):
    """The cross-entropy of a batch's answers, and the sum that N3 penalises."""
    anchors, roles, rows, answers, negatives, weights = map(torch.tensor, batch)
    entities, relations = (torch.complex(*table.chunk(2, 1)) for table in (entities, relations))
    factors = torch.stack([entities[anchors[rows]], relations[roles[rows]], entities[answers]])
    scores = ((factors[0] * factors[1]) @ entities.conj().T).real
    barred = (negatives == anchors[rows, None]) | (negatives == answers[:, None])
    rivals = (scores[:, negatives] + weights.log()).masked_fill(barred, -torch.inf)
    logits = torch.hstack([scores.gather(1, answers[:, None]), rivals])
    return -logits.log_softmax(dim=1)[:, 0].sum(), factors.abs().pow(3).sum()


@pytest.mark.parametrize("device", ["cpu", *["cuda"] * torch.cuda.is_available()])
def test_explicit_gradients_take_the_same_steps_as_autograd(device):
    rng = np.random.default_rng(0)
    tables = [rng.normal(0, 0.5, (rows, 8)).astype(np.float32) for rows in (48, 2)]
    automatic = [torch.tensor(table, requires_grad=True) for table in tables]
    optimiser = torch.optim.Adagrad(automatic, LEARNING_RATE, eps=EPSILON)
    explicit = Trainer(*tables, 0.05, torch.device(device))
    for batch in batches(both_ways(REPORTS), rng.uniform(0.2, 1, 48), 20, rng):
        entropy, cubes = losses(*automatic, batch)
        optimiser.zero_grad()
        (entropy + 0.05 * cubes).backward()
        optimiser.step()
        assert explicit.step(batch) == pytest.approx(entropy.item(), rel=1e-4)
    for ours, theirs in zip(explicit.tables(), automatic, strict=True):
        np.testing.assert_allclose(ours, theirs.detach(), atol=1e-3)


def test_it_learns_held_out_triples_and_repeats_with_a_seed(monkeypatch):
    monkeypatch.setattr("graphopt.link_models.triples.settings.FEWEST_NEGATIVES", 20)
    triples = np.random.default_rng(0).permutation(REPORTS)
    settings = EmbeddingSettings(embedding_size=16, device="cpu")
    first, again = (train_embedding(both_ways(triples[30:]), 48, 2, settings, 1) for _ in range(2))
    np.testing.assert_array_equal(first.entities, again.entities)

    heads, _, tails = triples[:30].T
    reverse = np.stack([first.reverse_scores(head, 0, np.arange(48)) for head in heads])
    for scores in (first.scores(heads, 0 * heads), reverse):
        right = scores[np.arange(30), tails]
        scores[np.arange(48) // 6 == tails[:, None] // 6] = -np.inf
        assert (right > scores.max(axis=1)).mean() > 0.9
