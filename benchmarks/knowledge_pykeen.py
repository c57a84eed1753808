"""graphopt beside PyKEEN: the same ranking metrics, and the time to an MRR of .30 on FB15k-237.

python -m benchmarks.knowledge_pykeen [metrics|speed]
"""

import contextlib
import sys
import time
from functools import partial

import numpy as np
import torch
from pykeen.evaluation import RankBasedEvaluator
from pykeen.models import ComplEx
from pykeen.training import LCWATrainingLoop, SLCWATrainingLoop, TrainingCallback
from pykeen.triples import CoreTriplesFactory

from benchmarks.cells import DATA, Cell, run_cells
from graphopt.graph_data.io.reading import read_input
from graphopt.graph_data.io.triple_tables import named_triples
from graphopt.graph_data.metrics.ranking import filtered_ranks, rank_metrics
from graphopt.graph_data.splits.triples import split_for_test
from graphopt.graph_data.triple_index import both_ways, index_triples
from graphopt.link_models.triples.embedding import train_embedding
from graphopt.link_models.triples.settings import EmbeddingSettings

GOAL, FACTOR = 0.30, 5
JUDGED = 1500  # validation triples, ranked from both ends


class Ranking:
    """A data set, and filtered ranks of some of its triples under any scorer of arcs."""

    def __init__(self, name):
        source = read_input(DATA / name)
        self.graph, held = split_for_test(
            source.graph, named_triples(source.test), 0, 0, np.random.default_rng(0)
        )
        self.test = held.triples[(held.triples >= 0).all(axis=1)]
        self.counts = len(self.graph.entities), len(self.graph.relations)
        self.true = index_triples(np.concatenate([self.graph.known, self.test]), self.counts[0])

    def ranks(self, score, triples):
        arcs = both_ways(triples)
        ranks = [
            filtered_ranks(scores, arc[2:], np.append(self.true.answers(*arc[:2]), arc[2]))
            for chunk in np.array_split(arcs, len(arcs) // 200)
            for arc, scores in zip(chunk, score(chunk[:, 0], chunk[:, 1]), strict=True)
        ]
        return np.concatenate(ranks).reshape(2, -1)

    def validation_mrr(self, score):
        judged = np.random.default_rng(0).permutation(self.graph.valid)[:JUDGED]
        return rank_metrics(self.ranks(score, judged))["mrr"]


def compare_metrics(graph: str) -> Cell:
    """Give both evaluators the same scores, rounded so that many tie."""
    data = Ranking(graph)
    entities, relations = data.counts
    settings = EmbeddingSettings(embedding_epochs=3)
    embedding = train_embedding(both_ways(data.graph.train), entities, 2 * relations, settings, 0)
    anchors, roles = np.divmod(np.arange(entities * 2 * relations), 2 * relations)
    table = embedding.scores(anchors, roles).round().reshape(entities, 2 * relations, entities)

    class Rounded(ComplEx):
        def score_t(self, hr_batch, **_):
            return torch.tensor(table)[hr_batch[:, 0], 2 * hr_batch[:, 1]]

        def score_h(self, rt_batch, **_):
            return torch.tensor(table)[rt_batch[:, 1], 2 * rt_batch[:, 0] + 1]

    known = torch.tensor(data.graph.known)
    model = Rounded(triples_factory=CoreTriplesFactory(known, *data.counts), random_seed=0)
    theirs = RankBasedEvaluator().evaluate(
        model, torch.tensor(data.test), 256, additional_filter_triples=known, use_tqdm=False
    )
    ranks = data.ranks(lambda anchors, roles: table[anchors, roles], data.test)
    gaps = [
        abs(value - theirs.get_metric(f"{side}.realistic.{name}"))
        for side, part in {"both": ranks, "tail": ranks[0]}.items()
        for name, value in rank_metrics(part).items()
    ]
    return {"mrr": rank_metrics(ranks)["mrr"], "largest_difference": max(gaps)}


class Settled(Exception):
    """Ends a training run."""


def our_seconds(data: Ranking) -> float:
    """Training time until the end of the first epoch that reaches the goal."""
    entities, relations = data.counts
    spent, began = 0.0, time.perf_counter()

    def on_epoch(epoch, loss, embedding):
        nonlocal spent, began
        spent += time.perf_counter() - began
        if data.validation_mrr(embedding.scores) >= GOAL:
            raise Settled
        began = time.perf_counter()

    try:
        arcs = both_ways(data.graph.train)
        train_embedding(arcs, entities, 2 * relations, EmbeddingSettings(), 0, on_epoch)
    except Settled:
        return spent
    raise RuntimeError("graphopt did not reach the goal")


def pykeen_mrr(data: Ranking, recipe: str, seconds: float) -> float:
    """Train PyKEEN's ComplEx for so long, at the same size, and return its MRR."""
    tuned = recipe == "tuned"
    factory = CoreTriplesFactory(torch.tensor(data.graph.train), *data.counts, tuned)
    small = partial(torch.nn.init.normal_, std=1e-3)
    options = {"loss": "crossentropy", "regularizer": None}
    options = (
        options | {"entity_initializer": small, "relation_initializer": small} if tuned else {}
    )
    model = ComplEx(triples_factory=factory, embedding_dim=128, random_seed=0, **options)
    if tuned:  # reciprocal relations, all entities as negatives, Adagrad from a small start
        optimizer = torch.optim.Adagrad(model.parameters(), 0.1)
        loop = LCWATrainingLoop(model=model, triples_factory=factory, optimizer=optimizer)
    else:
        loop = SLCWATrainingLoop(model=model, triples_factory=factory)

    class Deadline(TrainingCallback):
        end = None

        def on_batch(self, *_, **__):
            self.end = self.end or time.perf_counter() + seconds
            if time.perf_counter() > self.end:
                raise Settled

    with contextlib.suppress(Settled):
        loop.train(factory, 10**6, batch_size=1000, callbacks=Deadline(), use_tqdm=False)

    @torch.no_grad()
    def score(anchors, roles):
        batch, rows = torch.tensor(np.stack([anchors, roles // 2], 1)), roles % 2 == 1
        scores = np.empty((len(anchors), data.counts[0]), np.float32)
        if rows.any():
            scores[rows] = model.predict_h(batch[rows].flip(1))
        if not rows.all():
            scores[~rows] = model.predict_t(batch[~rows])
        return scores

    return data.validation_mrr(score)


def race(recipe: str) -> Cell:
    """PyKEEN gets five times our time. If it is short of the goal then, the ratio is over five."""
    data = Ranking("fb15k237")
    ours = our_seconds(data)
    reached = pykeen_mrr(data, recipe, FACTOR * ours)
    return {"graphopt_seconds": ours, "pykeen_seconds": FACTOR * ours, "pykeen_mrr": reached}


def main() -> None:
    parts = sys.argv[1:] or ["metrics", "speed"]
    if "metrics" in parts:
        cells = [{"graph": "kinship"}, {"graph": "umls"}]
        print(run_cells("knowledge_metrics", compare_metrics, cells))
    if "speed" in parts:
        print(run_cells("knowledge_speed", race, [{"recipe": "default"}, {"recipe": "tuned"}]))


if __name__ == "__main__":
    main()
