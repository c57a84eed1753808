"""A learned graph with its networks. It labels its own rows, and new ones without retraining."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.sparse as sp
import torch
from scipy.special import expit

from graphopt.common.devices import choose_device
from graphopt.graph_data.graph import Features
from graphopt.lds.blend import Blend
from graphopt.lds.candidates import Candidates
from graphopt.lds.edges import EdgeDistribution
from graphopt.lds.gcn import GCN, Propagation
from graphopt.lds.geometry import Points
from graphopt.lds.learners import Learners
from graphopt.lds.metric import PairFeatures
from graphopt.lds.neighbours import nearest
from graphopt.lds.noise import Noise
from graphopt.lds.pairs import Pairs
from graphopt.lds.settings import LDSSettings
from graphopt.lds.sparse import Rows, SparseMatrix

# Names of random streams.
FIT, PREDICT = 0, 1


@dataclass(frozen=True, eq=False)
class Teacher:
    """A blend of the classic classifiers."""

    learners: Learners
    blend: Blend

    @cached_property
    def of_stored(self) -> np.ndarray:
        return self.blend(self.learners.of_stored())


@dataclass(frozen=True, eq=False)
class Fitted:
    """The result of LDS, as plain arrays."""

    settings: LDSSettings
    seed: int
    points: Points
    pairs: np.ndarray
    probabilities: np.ndarray
    self_loop: float
    networks: list[list[np.ndarray]]
    pair_features: PairFeatures | None
    metric_weights: np.ndarray | None
    given: np.ndarray | None = None
    """Which pairs are given edges. A run of format 1 has none of these last three."""
    teacher: Teacher | None = None
    blend: Blend | None = None
    """Of the GCN and any teacher."""

    @property
    def n(self) -> int:
        return int(self.points.inputs.shape[0])

    def class_probabilities(self) -> np.ndarray:
        """For the training table's rows, averaged over the networks and over sampled graphs."""
        own = self._average(self.points.inputs, self._samples())
        return self._blended(own, self.teacher.of_stored if self.teacher else None)

    def classify(self, features: Features, edges: np.ndarray) -> np.ndarray:
        """Class probabilities of new rows, which `edges` numbers from `n` upwards.

        A new row listens to its neighbours among the stored rows, each weighted by its edge
        probability, and changes nothing for them. So without given edges between new rows, its
        label does not depend on which others come with it.
        """
        new = replace(self.points, inputs=self.points.scaler(features))
        stack = sp.vstack if sp.issparse(new.inputs) else np.vstack
        inputs = stack([self.points.inputs, new.inputs])
        count = max(self.settings.candidates, self.settings.k)
        neighbours = nearest(self.points.placed(), count, new.placed())
        links = self._links(new, Pairs.from_new_rows(neighbours, edges, self.n))
        graphs = _with_new_rows(self._samples(), Rows.of(links, self._device))
        teacher = self.teacher
        taught = teacher.blend(teacher.learners(new.inputs, neighbours)) if teacher else None
        return self._blended(self._average(inputs, graphs)[self.n :], taught)

    def _blended(self, own: np.ndarray, taught: np.ndarray | None) -> np.ndarray:
        members = {"GCN": own} if taught is None else {"GCN": own, "teacher": taught}
        return self.blend(members).astype(np.float32) if self.blend else own

    def _links(self, new: Points, pairs: Pairs) -> sp.csr_array:
        """Edge probabilities from each new row, by the learned metric or the paper's start."""
        settings = self.settings
        rows, columns = pairs.ends[:, 0] - self.n, pairs.ends[:, 1]
        if self.pair_features is None:
            has_edges = np.isin(rows, rows[pairs.given])
            chances = np.where(has_edges, pairs.given, pairs.rank <= settings.k)
        else:
            coordinates = np.vstack([self.points.coordinates, new.coordinates])
            features = self.pair_features(pairs, coordinates, settings.k, pairs.ends[pairs.given])
            chances = expit(features @ self.metric_weights)
        shape = new.inputs.shape[0], self.n + new.inputs.shape[0]
        return sp.csr_array((chances.astype(np.float32), (rows, columns)), shape)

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
        return edges.samples(self.settings.samples, Noise(device, self.seed, PREDICT))

    def _average(self, inputs: Features, graphs: Iterable[Propagation]) -> np.ndarray:
        device = self._device
        networks = [[torch.tensor(w, device=device) for w in weights] for weights in self.networks]
        return GCN(inputs, self.settings, device).probabilities(networks, graphs).cpu().numpy()


def _with_new_rows(graphs: Iterable[Propagation], links: Rows) -> Iterator[Propagation]:
    """Each graph with `links` as further rows of its matrix."""
    assert links.values is not None
    for graph in graphs:
        assert isinstance(graph.adjacency, SparseMatrix)
        stored = graph.adjacency.rows
        rows = Rows(
            torch.cat([stored.starts[:-1], links.starts + len(stored.columns)]),
            torch.cat([stored.columns, links.columns]),
            torch.cat([links.values.new_ones(len(stored.columns)), links.values]),
        )
        # Prediction takes no gradient, so it never asks for the transpose.
        yield Propagation(SparseMatrix(rows, rows), len(rows.starts) - 1, graph.self_loop)
