"""A trained LDS model, which labels its stored rows and new rows without retraining."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp
import torch
from scipy.special import expit
from sklearn.utils.extmath import row_norms

from graphopt.common.devices import choose_device
from graphopt.graph_data.graph import Features
from graphopt.lds.blend import Blend
from graphopt.lds.candidates import Candidates
from graphopt.lds.edges import EdgeDistribution
from graphopt.lds.gcn import GCN, Propagation
from graphopt.lds.geometry import Points
from graphopt.lds.learners import ClassicClassifiers
from graphopt.lds.neighbours import nearest
from graphopt.lds.noise import RandomStream
from graphopt.lds.pair_features import PairFeatures
from graphopt.lds.pairs import Pairs
from graphopt.lds.settings import LDSSettings
from graphopt.lds.sparse import CsrMatrix, SparseMatrix

# The ids of random streams.
FIT, PREDICT = 0, 1


@dataclass(frozen=True, eq=False)
class Teacher:
    """A blend of the classic classifiers, which is distilled into the GCN."""

    learners: ClassicClassifiers
    blend: Blend

    @cached_property
    def stored_probabilities(self) -> np.ndarray:
        """The class probabilities of the stored rows."""
        return self.blend(self.learners.predict_stored())


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """The learned graph and the GCNs trained on it, as NumPy arrays."""

    settings: LDSSettings
    seed: int
    points: Points
    pairs: np.ndarray
    probabilities: np.ndarray
    self_loop: float
    networks: list[list[np.ndarray]]
    pair_features: PairFeatures | None
    pair_weights: np.ndarray | None
    given: np.ndarray | None = None
    """A mask of the given edges. Runs of format 1 lack this, `teacher` and `blend`."""
    teacher: Teacher | None = None
    blend: Blend | None = None
    """Calibrates the GCN, and combines it with the teacher if there is one."""

    @property
    def n(self) -> int:
        return self.points.n

    def class_probabilities(self) -> np.ndarray:
        """Predict the stored rows, averaging over the networks and over sampled graphs."""
        from_gcn = self._average(self.points.parts, self._samples())
        from_teacher = self.teacher.stored_probabilities if self.teacher else None
        probabilities = self._apply_blend(from_gcn, from_teacher)
        is_blank = self._is_blank(self.points)
        if not is_blank.all():
            probabilities[is_blank] = probabilities[~is_blank].mean(axis=0)
        return probabilities

    def _is_blank(self, points: Points) -> np.ndarray:
        """Mark the rows without a known token, whose neighbours are arbitrary.

        They get the classes' shares as their probabilities, unless a given graph may place them.
        """
        is_used = points.weights is not None and self.given is not None and not self.given.any()
        return (row_norms(points.inputs) == 0) & is_used

    def classify(self, features: Features, edges: np.ndarray) -> np.ndarray:
        """Return the class probabilities of new rows, which `edges` numbers from `n` upwards.

        A new row receives messages from its neighbours among the stored rows, weighted by edge
        probability, and sends none back. Its prediction therefore does not depend on the other new
        rows, unless given edges join them.
        """
        new = self.points.of(features)
        inputs = [
            (sp.vstack if sp.issparse(part) else np.vstack)([stored, part])
            for stored, part in zip(self.points.parts, new.parts, strict=True)
        ]
        count = max(self.settings.candidates, self.settings.k)
        neighbours = nearest(self.points.search_vectors(), count, new.search_vectors())
        links = self._links(new, Pairs.from_new_rows(neighbours, edges, self.n))
        graphs = _with_new_rows(self._samples(), CsrMatrix.of(links, self._device))
        teacher = self.teacher
        from_teacher = teacher.blend(teacher.learners(new, neighbours)) if teacher else None
        probabilities = self._apply_blend(self._average(inputs, graphs)[self.n :], from_teacher)
        if (is_blank := self._is_blank(new)).any():
            probabilities[is_blank] = self.class_probabilities().mean(axis=0)
        return probabilities

    def _apply_blend(self, from_gcn: np.ndarray, from_teacher: np.ndarray | None) -> np.ndarray:
        members = (
            {"GCN": from_gcn}
            if from_teacher is None
            else {"GCN": from_gcn, "teacher": from_teacher}
        )
        return self.blend(members).astype(np.float32) if self.blend else from_gcn

    def _links(self, new: Points, pairs: Pairs) -> sp.csr_array:
        """Return the new rows' edge probabilities, by the learned metric or the initial rule."""
        settings = self.settings
        rows, columns = pairs.ends[:, 0] - self.n, pairs.ends[:, 1]
        if self.pair_features is None:
            has_edges = np.isin(rows, rows[pairs.given])
            probabilities = np.where(has_edges, pairs.given, pairs.rank <= settings.k)
        else:
            coordinates = np.vstack([one.unweighted_coordinates() for one in (self.points, new)])
            features = self.pair_features(pairs, coordinates, settings.k, pairs.ends[pairs.given])
            probabilities = expit(features @ self.pair_weights)
        shape = new.n, self.n + new.n
        return sp.csr_array((probabilities.astype(np.float32), (rows, columns)), shape)

    @property
    def _device(self) -> torch.device:
        return choose_device(self.settings.device)

    def _samples(self) -> Iterator[Propagation]:
        device = self._device
        edges = EdgeDistribution(
            Candidates(self.pairs, self.n, device),
            torch.tensor(self.probabilities, device=device),
            torch.tensor(self.self_loop, device=device),
        )
        return edges.samples(self.settings.samples, RandomStream(device, self.seed, PREDICT))

    def _average(self, inputs: list[Features], graphs: Iterable[Propagation]) -> np.ndarray:
        device = self._device
        networks = [[torch.tensor(w, device=device) for w in weights] for weights in self.networks]
        return GCN(inputs, self.settings, device).probabilities(networks, graphs).cpu().numpy()


def _with_new_rows(graphs: Iterable[Propagation], links: CsrMatrix) -> Iterator[Propagation]:
    """Append `links` as extra rows to the adjacency matrix of each graph."""
    assert links.values is not None
    for graph in graphs:
        assert isinstance(graph.adjacency, SparseMatrix)
        stored = graph.adjacency.rows
        rows = CsrMatrix(
            torch.cat([stored.starts[:-1], links.starts + len(stored.columns)]),
            torch.cat([stored.columns, links.columns]),
            torch.cat([links.values.new_ones(len(stored.columns)), links.values]),
        )
        # Prediction takes no gradient, so it never asks for the transpose.
        yield Propagation(SparseMatrix(rows, rows), len(rows.starts) - 1, graph.self_loop)
