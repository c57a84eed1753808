"""How the revision kernel holds a graph and its reward: a few flat arrays."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np


class Input(IntEnum):
    """What the reward sees of one node's surroundings. Stored weights depend on these numbers."""

    CLUSTERING = 0
    LOG_TRIANGLES = 1
    LOG_FOUR_CYCLES = 2
    LOG_DEGREE = 3
    NEIGHBOURS_LOG_DEGREE = 4
    SPREAD_OF_NEIGHBOURS_DEGREES = 5
    LOG_SUM_OF_NEIGHBOURS_DEGREES = 6
    LARGEST_NEIGHBOUR = 7
    NEIGHBOURS_INVERSE_DEGREE = 8
    SHARE_OF_LEAVES = 9
    SHARE_OF_SAME_DEGREE = 10
    SHARE_IN_OWN_GROUP = 11


class Total(IntEnum):
    """The first sums over the whole graph.

    After them come the triangles that close in each period, the clustering at the end of each
    period but the last, the likeness of the ends in each attribute, and then the nodes' features.
    """

    TRIANGLES = 0
    CLUSTERING = 1
    FOUR_CYCLES = 2
    DEGREE_PRODUCT = 3
    WITHIN_GROUPS = 4
    COPIES = 5
    STRAY_EDGES = 6
    """The absolute `Wiring.excess`, summed over the pairs of cells."""


INPUTS, TOTALS = len(Input), len(Total)
HIDDEN = 48
"""The width of the reward's hidden layer. As a constant, it makes the kernel twice as fast."""
FEATURES = INPUTS + HIDDEN


class Wiring(NamedTuple):
    """The edges, as neighbour lists in which each end of an edge has a slot."""

    start: np.ndarray
    """Where each node's slots begin. Node n has none, and stands in an emptied slot."""
    owner: np.ndarray
    neighbour: np.ndarray
    twin: np.ndarray
    """The slot of the edge's other end."""
    edge: np.ndarray
    """The edge's place in the order of formation."""
    period: np.ndarray
    """For each such place, its period, from 1."""
    cell: np.ndarray
    """Each node's group, or its side if the groups are not kept."""
    excess: np.ndarray
    """For each pair of cells, the edges between them less those that are given."""
    ranked: np.ndarray
    """The linked nodes by cell and then degree. Each attribute has a further row, by it."""
    rank: np.ndarray
    """Where each node stands in each row of `ranked`."""
    cell_start: np.ndarray
    """Where each cell begins in those rows."""


class Nodes(NamedTuple):
    """A row for each node."""

    degree: np.ndarray
    log_degree: np.ndarray
    group: np.ndarray
    side: np.ndarray
    component: np.ndarray
    attributes: np.ndarray
    categories: int
    """How many of the attributes are categories. They come first."""
    early_rise: np.ndarray
    """What one of its triangles adds to the clustering at the end of each period but the last."""
    cycles: np.ndarray
    """The triangles and the 4-cycles through it."""
    features: np.ndarray
    """Its inputs, and then the reward's hidden layer."""


class Objective(NamedTuple):
    """A change `x` in the sums gains `slope @ x - x @ curvature @ x / 2`."""

    weights: np.ndarray
    """The reward's first layer, flat: a row for each input, and then the bias."""
    slope: np.ndarray
    curvature: np.ndarray
    sums: np.ndarray
    limits: np.ndarray
    """No swap may raise one of the first totals above its limit."""


class Scratch(NamedTuple):
    """Working space for one swap."""

    mark: np.ndarray
    touched: np.ndarray
    """The nodes whose surroundings the swap changes. The first four are its ends."""
    place: np.ndarray
    """Where each node stands in `touched`, from 1; 0 if it is not there."""
    cycles: np.ndarray
    features: np.ndarray
    """These two have a row for each touched node: its change in cycles, and its new features."""
    change: np.ndarray
    pull: np.ndarray
    queue: np.ndarray
    search: np.ndarray
    """For each of the two queues of a search: its head, its length, and the edges looked at."""
    counts: np.ndarray
    random: np.ndarray


TOUCHED, WORK, PROPOSED, ACCEPTED = range(4)
"""Entries of `Scratch.counts`. Work is counted in looks at a neighbour."""
