"""The flat arrays in which the revision kernel holds a graph and its reward."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np


class Input(IntEnum):
    """The reward's inputs, which describe one neighbourhood. Stored weights depend on the order."""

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


class GraphSum(IntEnum):
    """The first entries of `Objective.sums`, each of which is a sum over the whole graph.

    They are followed by the triangles that close in each period, the clustering at the end of each
    period but the last, the similarity of the edges' ends in each attribute, and the sums of the
    node features.
    """

    TRIANGLES = 0
    CLUSTERING = 1
    FOUR_CYCLES = 2
    DEGREE_PRODUCT = 3
    WITHIN_GROUPS = 4
    COPIES = 5
    GROUP_ERROR = 6  # The absolute `Adjacency.excess`, summed over the pairs of cells.


INPUTS, GRAPH_SUMS = len(Input), len(GraphSum)
HIDDEN = 48
"""The width of the reward's hidden layer. As a constant, it makes the kernel twice as fast."""
FEATURES = INPUTS + HIDDEN


class Adjacency(NamedTuple):
    """Mutable adjacency lists, in which each end of an edge has a position called a slot."""

    start: np.ndarray  # Where each node's slots begin. A dummy node n fills emptied slots.
    owner: np.ndarray  # The node that each slot belongs to.
    neighbour: np.ndarray  # The node at the edge's other end.
    twin: np.ndarray  # The slot of the edge's other end.
    edge: np.ndarray  # The edge's position in the order of formation.
    period: np.ndarray  # The period of each such position, from 1.
    cell: np.ndarray  # Each node's group, or its side if the groups are not kept.
    excess: np.ndarray  # For each pair of cells, the edges between them minus the given count.
    ranked: np.ndarray  # The linked nodes by cell, then by degree (row 0) or by an attribute.
    rank: np.ndarray  # Each node's position in each row of `ranked`.
    cell_start: np.ndarray  # Where each cell begins in those rows.


class Nodes(NamedTuple):
    """Arrays with a row for each node."""

    degree: np.ndarray
    log_degree: np.ndarray
    group: np.ndarray
    type: np.ndarray  # The two sides of a bipartite graph are the simplest types.
    component: np.ndarray  # All are -1 if swaps may split and join components.
    attributes: np.ndarray
    categories: int  # How many of the attributes are categorical. They come first.
    early_gain: np.ndarray
    """What a triangle at the node adds to the clustering at the end of each period but the last."""
    cycles: np.ndarray  # The numbers of triangles and of 4-cycles through the node.
    features: np.ndarray  # The reward's inputs, followed by its hidden layer.


class Objective(NamedTuple):
    """The reward as a quadratic: a change x in `sums` gains `slope @ x - x @ curvature @ x / 2`."""

    weights: np.ndarray  # The reward's first layer, flattened: a row for each input, then the bias.
    slope: np.ndarray
    curvature: np.ndarray
    sums: np.ndarray
    limits: np.ndarray  # No swap may raise a `GraphSum` above its limit.


class Scratch(NamedTuple):
    """Working space for one swap."""

    mark: np.ndarray
    touched: np.ndarray  # The nodes whose neighbourhood the swap changes, its four ends first.
    place: np.ndarray  # Each node's position in `touched`, from 1, or 0 if it is not there.
    cycles: np.ndarray  # Each touched node's change in cycles.
    features: np.ndarray  # Each touched node's new features.
    change: np.ndarray  # The change in the sums.
    slope_drop: np.ndarray  # `curvature @ change`, by which the slope falls if the swap is kept.
    queue: np.ndarray
    search: np.ndarray  # For each of the two queues: its head, its length and the edges scanned.
    counts: np.ndarray
    random: np.ndarray


TOUCHED, WORK, PROPOSED, ACCEPTED = range(4)
"""The entries of `Scratch.counts`. One unit of work is one visit to a neighbour."""
