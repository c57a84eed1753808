import numpy as np
import pytest

from graphopt.graph_data.triple_index import both_ways
from graphopt.link_models.triples.complex_cpu import CpuTrainer, Rates
from graphopt.link_models.triples.complex_torch import TorchTrainer
from graphopt.link_models.triples.embedding import batches, train_embedding
from graphopt.link_models.triples.settings import EmbeddingSettings

# Each of 8 teams of 6 reports to the next team, and never the reverse.
REPORTS = np.array([(a, 0, b) for a in range(48) for b in range(48) if (a // 6 + 1) % 8 == b // 6])


def test_explicit_gradients_take_the_same_steps_as_autograd():
    rng = np.random.default_rng(0)
    tables = [rng.normal(0, 0.5, (rows, 8)).astype(np.float32) for rows in (48, 2)]
    rates = Rates(0.1, 0.05)
    automatic = TorchTrainer(*tables, rates, "cpu")
    explicit = CpuTrainer(*tables, rates)
    for batch in batches(both_ways(REPORTS), rng.uniform(0.2, 1, 48), 20, rng):
        assert explicit.step(batch) == pytest.approx(automatic.step(batch), rel=1e-4)
    for ours, theirs in zip(explicit.tables(), automatic.tables(), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-3)


def test_it_learns_held_out_triples_and_repeats_with_a_seed(monkeypatch):
    monkeypatch.setattr("graphopt.link_models.triples.settings.FEWEST_NEGATIVES", 20)
    triples = np.random.default_rng(0).permutation(REPORTS)
    settings = EmbeddingSettings(embedding_size=16, device="cpu")
    first, again = (train_embedding(both_ways(triples[30:]), 48, 2, settings, 1) for _ in range(2))
    np.testing.assert_array_equal(first.entities, again.entities)

    heads, _, tails = triples[:30].T
    for scores in (first.scores(heads, 0 * heads), first.reverse_scores(heads, 0 * heads)):
        right = scores[np.arange(30), tails]
        scores[np.arange(48) // 6 == tails[:, None] // 6] = -np.inf
        assert (right > scores.max(axis=1)).mean() > 0.9
