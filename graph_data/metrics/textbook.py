"""Textbook random graph models.

Each function fits a model to a graph's profile, and returns a function that samples from it. It
returns None if the graph's degrees rule the model out.
"""

from collections.abc import Callable

import networkx as nx
import numpy as np
from scipy.spatial import KDTree

from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.generators import rewire
from graphopt.graph_data.metrics.profile import Profile

Rng = np.random.Generator
Draw = Callable[[Rng], Graph]
Fit = Callable[[Profile, Rng], Draw | None]
HUB_DISPERSION = 3.0
"""In a model without hubs, the variance of the degrees is under this many times their mean."""
MAX_LOW_DEGREE_SHARE = 0.2
"""The largest share of nodes with fewer edges than a new node brings. Holme-Kim has some."""
CLOSURE_TRIAL, CLOSURE_ROUNDS = 0.5, 2


def path(real: Profile, rng: Rng) -> Draw | None:
    """Fit a path."""
    n = real.graph.n
    is_one = real.degrees.max() <= 2 and real.graph.m == n - 1
    return (lambda rng: _from_nx(nx.path_graph(n))) if is_one else None


def grid(real: Profile, rng: Rng) -> Draw | None:
    """Fit a square lattice, whose side lengths multiply to n and add up to 2n - m."""
    n, sides = real.graph.n, 2 * real.graph.n - real.graph.m
    short = round((sides - np.sqrt(max(sides**2 - 4 * n, 0))) / 2)
    if real.degrees.max() > 4 or short < 2:
        return None
    return lambda rng: _from_nx(nx.grid_2d_graph(short, max(round(n / short), 2)))


def random_tree(real: Profile, rng: Rng) -> Draw | None:
    """Fit a uniformly random tree."""
    n = real.graph.n
    is_one = real.graph.m == n - 1 and _has_no_hubs(real)
    return (lambda rng: _from_nx(nx.random_labeled_tree(n, seed=_seed(rng)))) if is_one else None


def erdos_renyi(real: Profile, rng: Rng) -> Draw | None:
    """Fit an Erdos-Renyi graph with the same number of edges."""
    padded = Graph.numbered(_node_count_with_isolated(real), real.graph.edges)
    one_block = np.zeros(padded.n, np.int64)
    return (lambda rng: rewire(padded, one_block, False, rng)) if _has_no_hubs(real) else None


def barabasi_albert(real: Profile, rng: Rng) -> Draw | None:
    """Fit preferential attachment."""
    n, each = real.graph.n, _edges_per_new_node(real)
    return (lambda rng: _from_nx(nx.barabasi_albert_graph(n, each, _seed(rng)))) if each else None


def holme_kim(real: Profile, rng: Rng) -> Draw | None:
    """Fit Holme-Kim, whose clustering is about proportional to its triangle-closing probability."""
    n, each, closure = real.graph.n, _edges_per_new_node(real), CLOSURE_TRIAL
    if each < 2:
        return None

    def draw(rng: Rng) -> Graph:
        return _from_nx(nx.powerlaw_cluster_graph(n, each, closure, _seed(rng)))

    unclustered = _from_nx(nx.barabasi_albert_graph(n, each, _seed(rng)))
    floor = Profile(unclustered, rng).value("clustering")
    wanted = max(real.value("clustering") - floor, 0)
    for damping in np.linspace(0.85, 0.7, CLOSURE_ROUNDS):
        reached = max(Profile(draw(rng), rng).value("clustering") - floor, 0.01)
        closure = min(closure * (wanted / reached) ** damping, 1.0)
    return draw


def watts_strogatz(real: Profile, rng: Rng) -> Draw | None:
    """Fit Watts-Strogatz. A triangle of the ring survives if none of its edges is rewired."""
    n, k = real.graph.n, 2 * round(real.graph.m / real.graph.n)
    if not (_has_no_hubs(real) and 4 <= k < n):
        return None
    ring, chance = 0.75 * (k - 2) / (k - 1), k / n
    lasting = np.clip((real.value("clustering") - chance) / max(ring - chance, 0.01), 0, 1)
    rewiring = 1 - np.cbrt(lasting)
    return lambda rng: _from_nx(nx.watts_strogatz_graph(n, k, rewiring, _seed(rng)))


def geometric(real: Profile, rng: Rng) -> Draw | None:
    """Fit a geometric graph, which joins the m nearest pairs of random points in a square."""
    n, m = _node_count_with_isolated(real), real.graph.m

    def draw(rng: Rng) -> Graph:
        points = rng.random((n, 2))
        pairs = KDTree(points).query_pairs(1.5 * np.sqrt(m) / n, output_type="ndarray")
        lengths = np.square(np.diff(points[pairs], axis=1)).sum(axis=(1, 2))
        return Graph.numbered(n, pairs[np.argsort(lengths)[:m]])

    return draw if _has_no_hubs(real) else None


def block_model(real: Profile, rng: Rng) -> Draw:
    """Fit a block model on the Louvain communities."""
    return lambda rng: rewire(real.graph, real.community, False, rng)


def given_degrees(real: Profile, rng: Rng) -> Draw:
    """Fit a random graph with the same degrees."""
    return lambda rng: rewire(real.graph, np.zeros(real.graph.n, np.int64), True, rng)


def degree_corrected(real: Profile, rng: Rng) -> Draw:
    """Fit a degree-corrected block model on the Louvain communities."""
    return lambda rng: rewire(real.graph, real.community, True, rng)


MODELS: dict[str, Fit] = {
    "a path": path,
    "a square grid (lattice)": grid,
    "a random tree": random_tree,
    "random edges (Erdos-Renyi)": erdos_renyi,
    "preferential attachment (Barabasi-Albert)": barabasi_albert,
    "preferential attachment with triadic closure (Holme-Kim)": holme_kim,
    "local neighbourhoods with shortcuts (Watts-Strogatz)": watts_strogatz,
    "nearness in a plane (a geometric graph)": geometric,
    "a block model": block_model,
    "random edges between nodes of given degrees (Chung-Lu)": given_degrees,
    "a degree-corrected block model": degree_corrected,
}
"""The models by name. Those with the fewest fitted parameters come first."""


def _has_no_hubs(real: Profile) -> bool:
    return real.value("degree_dispersion") < HUB_DISPERSION


def _edges_per_new_node(real: Profile) -> int:
    """Return the number of edges that each new node brings, or 0 if too many nodes have fewer."""
    n, m = real.graph.n, real.graph.m
    each = max(round((n - np.sqrt(max(n * n - 4 * m, 0))) / 2), 1)
    return each * bool(np.mean(real.degrees < each) < MAX_LOW_DEGREE_SHARE)


def _node_count_with_isolated(real: Profile) -> int:
    """Estimate the number of nodes including isolated ones, assuming Poisson degrees."""
    n = float(real.graph.n)
    for _ in range(8):
        n = real.graph.n / -np.expm1(-2 * real.graph.m / n)
    return round(n)


def _seed(rng: Rng) -> int:
    return int(rng.integers(2**31))


def _from_nx(graph: nx.Graph) -> Graph:
    number = {node: i for i, node in enumerate(graph)}
    return Graph.numbered(len(graph), np.array([(number[u], number[v]) for u, v in graph.edges]))
