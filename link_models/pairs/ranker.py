"""The `ranker` method: a small network that predicts missing edges from pair features.

It is trained by hiding a tenth of the known edges at a time. Hard negatives are far more common in
its examples than among all pairs, so each example's logit is offset by its log sampling rate. The
network therefore learns the odds among all pairs. One score then serves both to separate edges from
random pairs and to order the top of a list.
"""

import math
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import torch
from scipy.special import expit
from torch import nn

from graphopt.common.arrays import Arrays
from graphopt.common.devices import AdamW
from graphopt.common.torch_state import arrays_of, load_into, one_thread, seed_from
from graphopt.graph_data.edge_rows import EdgeRows
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.signs import is_positive, negative_part, negative_rows, positive_part
from graphopt.link_models.pairs.evidence import Evidence, Formation
from graphopt.link_models.pairs.examples import FOLDS, Examples, ExampleSource, hidden_folds
from graphopt.link_models.pairs.flag_evidence import SignEvidence
from graphopt.link_models.pairs.history import RECENT_ROWS, Columns, History, Moments
from graphopt.link_models.pairs.newcomer import Newcomer
from graphopt.link_models.pairs.next_rows import WINDOWS, temporal_examples
from graphopt.link_models.pairs.scorer import Limits, Scorer, similar_pairs
from graphopt.link_models.pairs.tensors import linear

HIDDEN_EDGES = 30_000
FEWEST_FOLDS, MOST_FOLDS = 2, 40
IDLE_SHARE = 0.1
WIDTH = 96
BATCH, SCORED_AT_ONCE = 512, 2048
EPOCHS = 8
FEWEST_STEPS = 100
LEARNING_RATE = 5e-3
WEIGHT_DECAY = 0.3
INPUT_LIMIT = 8.0
"""Features are clipped at this many standard deviations, to limit extrapolation."""


class Network(nn.Module):
    """Maps a pair's features to the log odds that it is a missing edge."""

    mean: torch.Tensor
    spread: torch.Tensor

    def __init__(self, features: int, generator: torch.Generator) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("spread", torch.ones(features))
        self.body = nn.Sequential(
            linear(features, WIDTH, generator),
            nn.SiLU(),
            linear(WIDTH, WIDTH, generator),
            nn.SiLU(),
        )
        self.head = linear(WIDTH, 1, generator)

    def forward(self, table: torch.Tensor) -> torch.Tensor:
        inputs = ((table - self.mean) / self.spread).clamp(-INPUT_LIMIT, INPUT_LIMIT)
        return self.head(self.body(inputs)).squeeze(1)


class Ranker(Scorer):
    """Scores the probability that a pair is a missing edge, if a tenth of all edges are.

    In a temporal graph, the score is the pair's expected share of future rows.
    """

    limits: Limits = (0.0, 1.0)

    def __init__(self, graph: Graph, arrays: Arrays, formation: Formation | None = None) -> None:
        """`arrays` comes from `train_ranker`, on this graph or one with the same flags.

        `formation` gives the features that the rankers of formats 1 to 3 took from the policy.
        """
        against = _non_positive_rows(graph) if arrays.get("has_signs") else None
        # A stored ranker without this key was trained with every edge as a link.
        if "has_signs" in arrays and (positive := positive_part(graph)) is not graph:
            graph, self.rejected = positive, negative_part(graph)
        self.graph, self.similar, self.history = graph, arrays["alike"], None
        if arrays.get("has_time"):
            self.history, self.limits = History(graph), (0.0, None)
        sources = [formation] if formation and arrays.get("has_formation") else []
        if against is not None:
            sources.append(partial(SignEvidence, against=against))
        rng = np.random.default_rng(arrays["seed"])
        self.evidence = Evidence(
            graph if self.history else _untimed(graph),
            arrays["content"],
            rng,
            sources,
            "regresses" in arrays,
        )
        self.adjacency = self.evidence.adjacency
        self.network = Network(len(arrays["mean"]), torch.Generator())
        load_into(self.network, {name: arrays[name] for name in self.network.state_dict()})
        self.network.double()

    def score(self, pairs: np.ndarray) -> np.ndarray:
        if self.history:
            ways = [pairs] if self.graph.is_ordered else [pairs, pairs[:, ::-1]]
            return np.minimum(sum(self._future_share(way, self.history) for way in ways), 1)
        # The truly missing edges were among the training negatives, and are about as many as the
        # hidden ones. The odds therefore estimate the probability itself. This formula leaves small
        # values almost unchanged and keeps large ones below 1.
        return np.sqrt(expit(2 * self._logits(self.evidence.columns(pairs))))

    def score_at(self, pairs: np.ndarray, history: History, moments: Moments) -> np.ndarray:
        """Return the probability that the source picks this partner, if it acts at that moment."""
        if not self.history:
            return super().score_at(pairs, history, moments)
        return np.exp(self._logits(self.evidence.columns(pairs) | history.columns(pairs, moments)))

    def _future_share(self, pairs: np.ndarray, history: History) -> np.ndarray:
        """Return expected shares, assuming sources stay as active as in the last tenth of rows."""
        rows = len(history.times)
        moments = history.after(rows, len(pairs))
        activity = history.recent(history.sent, pairs[:, 0], moments.cut, rows // WINDOWS + 1)
        activity = (1 - IDLE_SHARE) * activity + IDLE_SHARE / (self.graph.first_side or history.n)
        return activity * self.score_at(pairs, history, moments)

    def _logits(self, columns: Columns) -> np.ndarray:
        with torch.no_grad():
            # Rounding errors depend on the size of the batch, so the last digits are dropped.
            blocks = _table(columns).split(SCORED_AT_ONCE)
            return torch.cat([self.network(b.double()).float() for b in blocks]).double().numpy()

    def hints(self) -> np.ndarray:
        return self.similar

    def rough_scores(self, nodes: np.ndarray, partners: np.ndarray) -> list[np.ndarray]:
        regressed = self.evidence.vectors.regressed_scores(nodes)
        scores = [] if regressed is None else [regressed.take(partners, axis=1)]
        if self.history:
            cut = np.full(len(partners), len(self.history.times))
            shares = self.history.recent(self.history.received, partners, cut, RECENT_ROWS)
            scores.append(np.tile(shares, (len(nodes), 1)))
        elif factors := self.evidence.flags.factors:
            scores.append(factors.scores(nodes).take(partners - self.graph.first_side, axis=1))
        return scores


class NewcomerRanker(Ranker):
    """Scores the pairs from one node that the ranker's graph lacks, which has the number n."""

    def __init__(self, ranker: Ranker, rows: EdgeRows) -> None:
        """`rows` go from the newcomer to known nodes. The ranker is shared, and not changed."""
        graph = self.graph = ranker.graph
        # If no weight of the graph is positive, the sign means nothing.
        has_signs = rows.weight is not None and is_positive(graph.links).any()
        is_liked, pairs = is_positive(rows) | (not has_signs), rows.pairs.copy()
        # No path leads on from a partner without edges, so a similar node takes its place.
        pairs[is_liked, 1] = ranker.evidence.vectors.nearest_linked(pairs[is_liked, 1])
        self.newcomer = Newcomer.of(replace(rows, pairs=pairs), is_liked)
        self.known = np.union1d(rows.pairs[:, 1], self.newcomer.partners)
        self.network, self.limits, self.history = ranker.network, ranker.limits, None
        self.evidence = ranker.evidence.with_newcomer(self.newcomer)
        self.adjacency, self.by_popularity = self.evidence.adjacency, ranker.by_popularity
        self.similar = graph.edges[:0]
        if ranker.history and graph.rows:
            all_rows = graph.rows.followed_by(self.newcomer.rows).in_order()
            self.history = History(replace(graph, ids=np.append(graph.ids, ""), rows=all_rows))

    def is_rejected(self, pairs: np.ndarray) -> np.ndarray:
        return np.isin(pairs[:, 1], self.newcomer.disliked)

    def rejected_at(self, nodes: np.ndarray) -> np.ndarray:
        return np.full(len(nodes), len(self.newcomer.disliked))

    def can_list(self, pairs: np.ndarray, repeats: bool) -> np.ndarray:
        is_known = np.isin(pairs[:, 1], self.known)
        return (repeats | ~is_known) & ~self.is_rejected(pairs)


def train_ranker(graph: Graph, embedded_features: np.ndarray, seed: int) -> Arrays:
    """Train the ranker on folds of the graph's edges, and return the arrays for `Ranker`.

    `embedded_features` has shape (nodes, features), and may have zero columns.
    """
    rng, folds = np.random.default_rng(seed), []
    known = with_features({"seed": np.array([seed])}, embedded_features)
    against, graph = _non_positive_rows(graph), positive_part(graph)
    sources = [partial(_signs_so_far, against)] if len(against) else []
    if graph.is_timed:
        evidence_of = partial(
            Evidence, embedded_features=embedded_features, rng=rng, sources=sources
        )
        folds = temporal_examples(graph, HIDDEN_EDGES, evidence_of, rng)
    parts = {"has_time": folds, "has_signs": against, "regresses": [True]}
    known |= {name: np.array(bool(part)) for name, part in parts.items()}
    if not folds:
        source = ExampleSource(_untimed(graph), embedded_features, known["alike"], rng, sources)
        m = len(graph.links)
        count = min(max(math.ceil(HIDDEN_EDGES * FOLDS / m), FEWEST_FOLDS), MOST_FOLDS)
        folds = [source.fold(part, HIDDEN_EDGES) for part in islice(hidden_folds(m, rng), count)]
        # These nodes could be placed without their links, by their features or their dislikes.
        placed = np.unique(against.pairs[:, : 1 if graph.is_ordered else 2])
        placed = source.nodes if embedded_features.size else placed
        for _ in range(count // 2 if len(placed) else 0):
            cold_nodes = rng.permutation(placed)[: math.ceil(len(placed) / FOLDS)]
            folds += source.cold_start_fold(cold_nodes, HIDDEN_EDGES)
    with one_thread():
        return arrays_of(_fit(folds, torch.Generator().manual_seed(seed_from(seed)))) | known


def with_features(arrays: Arrays, embedded_features: np.ndarray) -> Arrays:
    """Return a ranker's arrays with its node features replaced, for use on another graph."""
    return arrays | {"content": embedded_features, "alike": similar_pairs(embedded_features)}


def _non_positive_rows(graph: Graph) -> EdgeRows:
    return negative_rows(graph, graph.rows or graph.links)


def _signs_so_far(against: EdgeRows, visible: Graph) -> SignEvidence:
    """Build sign features. A temporal fold may not see rows later than its own last row."""
    if visible.rows and visible.rows.time is not None and against.time is not None:
        against = against.take(np.flatnonzero(against.time <= visible.rows.time[-1]))
    return SignEvidence(visible, against)


def _untimed(graph: Graph) -> Graph:
    """Drop the timestamps, for a graph whose times vary too little to learn from."""
    return graph.with_rows(replace(graph.links, time=None)) if graph.is_timed else graph


def _table(columns: Columns) -> torch.Tensor:
    return torch.from_numpy(np.array(list(columns.values()), np.float32)).T


@torch.enable_grad()
def _fit(folds: list[Examples], generator: torch.Generator) -> Network:
    table = torch.cat([_table(fold.columns) for fold in folds]).contiguous()
    is_edge = torch.from_numpy(np.concatenate([fold.is_edge for fold in folds])).float()
    log_rate = torch.from_numpy(np.concatenate([fold.log_rate for fold in folds]))
    network = Network(table.shape[1], generator)
    network.mean, network.spread = table.mean(dim=0), table.std(dim=0, correction=0) + 0.01
    nn.init.constant_(network.head.bias, float(log_rate.mean() + is_edge.mean().logit(1e-3)))

    steps = max(EPOCHS * len(table) // BATCH, FEWEST_STEPS)
    matrices = [weights for weights in network.parameters() if weights.dim() > 1]
    biases = [weights for weights in network.parameters() if weights.dim() == 1]
    groups: list[dict] = [{"params": matrices}, {"params": biases, "weight_decay": 0.0}]
    optimiser = AdamW(groups, weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, LEARNING_RATE, steps, pct_start=0.1, cycle_momentum=False
    )
    for rows in torch.randint(len(table), (steps, BATCH), generator=generator):
        logits = network(table[rows]) - log_rate[rows]
        optimiser.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(logits, is_edge[rows]).backward()
        optimiser.step()
        schedule.step()
    return network
