"""The bilevel loop: Algorithm 1 of Franceschi et al. (2019), on sparse candidate edges.

Each episode trains a new GCN while hypergradient steps update the edge distribution. The best
episode is selected on the early-stop rows.

Both presets depart from the paper in that only nearest neighbours and given edges can become edges,
instead of all pairs. The default preset departs in four more ways:

  - Edge probabilities come from a learned metric, instead of one parameter per pair, and the
    neighbours are searched again after each episode.
  - Each episode draws a new split of its labels into training and outer rows.
  - A distribution is evaluated with a GCN refitted on the training and outer rows together.
  - The initial graph is kept if every episode is clearly worse.
"""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from dataclasses import asdict, dataclass

import numpy as np
import torch
from torch import Tensor

from graphopt.common.devices import choose_device
from graphopt.graph_data.splits.labels import hold_out
from graphopt.lds.edges import FreeEdges, State
from graphopt.lds.fitted import FIT, PREDICT, TrainedModel
from graphopt.lds.gcn import GCN
from graphopt.lds.hypergradient import hypergradients
from graphopt.lds.inner import InnerProblem
from graphopt.lds.metric import Views
from graphopt.lds.metric_edges import MetricEdges
from graphopt.lds.noise import RandomStream
from graphopt.lds.pairs import Pairs
from graphopt.lds.problem import Problem
from graphopt.lds.settings import LDSSettings

EPISODE = 2  # The id of a random stream, like FIT and PREDICT.
OUTER_SHARE = 0.4
# This is added to the teacher's probabilities, so that the GCN can overrule the teacher.
TEACHER_SMOOTHING = 0.01


@dataclass(frozen=True)
class Episode:
    """The scores at the end of an episode. Episode 0 is the initial graph, before any update."""

    epoch: int
    stop_accuracy: float
    stop_loss: float
    mean_degree: float
    self_loop: float
    outer_steps: int = 0
    """The total over this episode and all earlier ones."""
    outer_loss: float | None = None
    start: str = ""
    """The kind of initial graph: `given`, `knn` or `soft` (kNN with edge probabilities)."""

    def row(self) -> dict[str, float | str | None]:
        """Return the fields as a row of the run's history."""
        return asdict(self)


def stop_scores(probabilities: np.ndarray, targets: np.ndarray) -> tuple[float, float]:
    """Return the accuracy and cross-entropy of class probabilities against class indices."""
    accuracy = np.mean(probabilities.argmax(axis=1) == targets)
    return float(accuracy), float(
        -np.log(probabilities[np.arange(len(targets)), targets] + 1e-12).mean()
    )


class Bilevel:
    """One run of LDS. Each episode has its own random stream, so resuming changes no result."""

    def __init__(self, problem: Problem, settings: LDSSettings, seed: int) -> None:
        self.settings, self.seed, self.labels = settings, seed, problem.labels
        self.device = choose_device(settings.device)
        self.initial = problem.geometry(settings)
        """The rows and their neighbours before any learning."""
        self.gcn = GCN(self.initial.points.parts, settings, self.device)
        given = problem.given_edges(settings)
        self.edges: FreeEdges | MetricEdges
        if settings.edge_model == "free":
            self.edges = FreeEdges(self.initial, given, settings.k, self.device)
        else:
            views = Views.of(self.initial.points, problem.columns)
            self.edges = MetricEdges(self.initial, views, given, settings, self.device)
        self.history: list[Episode] = []
        self._best_edges: State = {}
        self._best_weights: list[Tensor] = []

    @property
    def pairs(self) -> Pairs:
        """The current candidate pairs."""
        return self.edges.pairs

    @property
    def best(self) -> Episode:
        """The episode with the highest early-stop accuracy. Ties go to the lowest loss."""
        start, *learned = self.history
        if self.settings.keep_start:
            # A few early-stop rows cannot show a gain of a point or two, so an episode qualifies
            # unless it is more than one standard error below the start.
            accuracy, count = start.stop_accuracy, len(self.labels.stop)
            share = (accuracy * count + 1) / (count + 2)
            threshold = accuracy - (share * (1 - share) / count) ** 0.5
            learned = [e for e in learned if e.stop_accuracy >= threshold]
        return max(learned, key=lambda e: (e.stop_accuracy, -e.stop_loss), default=start)

    def episodes(self) -> Iterator[Episode]:
        """Yield each episode, up to `episodes` or until `outer_patience` bring no improvement."""
        if not self.history:
            yield self._start()
        settings = self.settings
        while (number := len(self.history)) <= settings.episodes:
            if number > self.best.epoch + settings.outer_patience:
                return
            yield self._learn(number)

    def _start(self) -> Episode:
        """Record the best initial graph as episode 0. Learning always begins from the first."""
        tried = []
        for name in self._starts:
            if isinstance(self.edges, MetricEdges):
                self.edges.begin(name)
            weights = self.fit(self.labels.fitting if self.settings.refits else self.labels.train)
            tried.append((self._evaluate(weights, name), weights, self.edges.state()))
        episode, weights, state = max(tried, key=lambda start: start[0].stop_accuracy)
        self.edges.restore(tried[0][2])
        return self._record(episode, weights, state)

    @property
    def _starts(self) -> list[str]:
        given = ["given"] if self.pairs.given.any() else []
        if self.settings.edge_model == "free":
            return given or ["knn"]
        return [*given, "soft"]  # A given graph may be worse than none.

    def _learn(self, number: int) -> Episode:
        labels, before = self.labels, self.history[-1].outer_steps
        inner, steps, loss = self._run_episode(labels.fitting, number, before)
        weights = self.fit(labels.fitting) if self.settings.refits else inner.weights
        episode = self._evaluate(weights, self._starts[0], steps, loss)
        return self._record(episode, weights, self.edges.state())

    def _run_episode(
        self, labelled: np.ndarray, number: int, steps: int, speed: float = 1
    ) -> tuple[InnerProblem, int, float]:
        """Train a GCN while updating the graph. Return it, the count of updates, and the loss."""
        settings, labels = self.settings, self.labels
        noise = RandomStream(self.device, self.seed, EPISODE, number)
        train, outer = labels.train, labels.outer
        if settings.edge_model == "metric":
            train, outer = hold_out(labelled, labels.targets, OUTER_SHARE, noise.numpy)
        rows, targets = torch.tensor(np.stack([outer, labels.targets[outer]]), device=self.device)
        inner = InnerProblem(self.gcn, self.edges, labels, train, noise)
        while not inner.finished():
            gradients = hypergradients(inner, rows, targets)
            rate = settings.outer_rate / (1 + settings.outer_decay * steps)
            self.edges.step(gradients, speed * rate)
            steps += 1
        if isinstance(self.edges, MetricEdges):
            self.edges.search()
        return inner, steps, gradients[0].loss

    def for_fold(self, kept: np.ndarray) -> Bilevel:
        """Return a run whose column weights are learned again, from the labels of `kept` alone.

        A table can have more columns than labels, so weights that had seen a fold would flatter it.
        One episode, with steps as much larger, stands in for all the episodes.
        """
        if self.edges.input_weights is None or not self.best.epoch or len(kept) < 2:
            return self
        assert isinstance(self.edges, MetricEdges)
        run = copy(self)
        run.edges = self.edges.without_columns(self.initial)
        run._run_episode(kept, 0, 0, speed=self.best.epoch)
        return run

    def fit(
        self, rows: np.ndarray, number: int = 0, teacher_probabilities: np.ndarray | None = None
    ) -> list[Tensor]:
        """Train a GCN on the current edge distribution, and return its weights.

        Args:
            rows: The rows whose labels it is trained on.
            number: Selects the random stream. Calls with the same number use the same draws.
            teacher_probabilities: Soft targets for distillation, shape (rows, classes).
        """
        noise, log_teacher = RandomStream(self.device, self.seed, FIT, number), None
        if teacher_probabilities is not None:
            log_teacher = (
                torch.tensor(teacher_probabilities + TEACHER_SMOOTHING, dtype=torch.float32)
                .log()
                .to(self.device)
            )
        return InnerProblem(self.gcn, self.edges, self.labels, rows, noise, log_teacher).solve()

    def class_probabilities(self, weights: list[Tensor]) -> np.ndarray:
        """Return a GCN's class probabilities, averaged over graphs from the distribution."""
        graphs = self.edges.samples(
            self.settings.samples, RandomStream(self.device, self.seed, PREDICT)
        )
        return self.gcn.probabilities([weights], graphs).cpu().numpy()

    def _evaluate(
        self, weights: list[Tensor], start: str, steps: int = 0, loss: float | None = None
    ) -> Episode:
        stop = self.labels.stop
        accuracy, stop_loss = stop_scores(
            self.class_probabilities(weights)[stop], self.labels.targets[stop]
        )
        return Episode(
            epoch=len(self.history),
            stop_accuracy=accuracy,
            stop_loss=stop_loss,
            mean_degree=2 * self.edges.probabilities.sum().item() / self.gcn.n,
            self_loop=self.edges.self_loop.item(),
            outer_steps=steps,
            outer_loss=loss,
            start=start,
        )

    def _record(self, episode: Episode, weights: list[Tensor], state: State) -> Episode:
        self.history.append(episode)
        if self.best is episode:
            self._best_edges, self._best_weights = state, weights
        return episode

    def restore_best(self) -> list[Tensor]:
        """Restore the best episode's edge distribution, and return its GCN weights."""
        self.edges.restore(self._best_edges)
        return self._best_weights

    def to_model(self, networks: list[list[Tensor]]) -> TrainedModel:
        """Bundle the GCN weights in `networks` with the current edge distribution."""
        metric = self.edges if isinstance(self.edges, MetricEdges) else None
        return TrainedModel(
            settings=self.settings,
            seed=self.seed,
            points=self.edges.geometry.points,
            pairs=self.pairs.ends,
            probabilities=self.edges.probabilities.cpu().numpy(),
            self_loop=self.edges.self_loop.item(),
            networks=[[weight.cpu().numpy() for weight in weights] for weights in networks],
            pair_features=metric.pair_features if metric else None,
            pair_weights=metric.weights.cpu().numpy() if metric else None,
            given=self.pairs.given,
        )

    def checkpoint(self) -> dict[str, np.ndarray]:
        """Return the arrays that `resume` needs in addition to `history`."""
        tensors = {f"edges.{name}": value for name, value in self.edges.state().items()}
        tensors |= {f"best.{name}": value for name, value in self._best_edges.items()}
        tensors |= {f"weights.{i}": weight for i, weight in enumerate(self._best_weights)}
        return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}

    def resume(self, checkpoint: dict[str, np.ndarray], history: list[Episode]) -> None:
        """Restore the state from a checkpoint and its history."""

        def tensor(name: str) -> Tensor:
            return torch.tensor(checkpoint[name], device=self.device)

        names = self.edges.state()
        self.edges.restore({name: tensor(f"edges.{name}") for name in names})
        self._best_edges = {name: tensor(f"best.{name}") for name in names}
        self._best_weights = [tensor("weights.0"), tensor("weights.1")]
        self.history = list(history)
