"""Whether greedy edge swaps, which keep the degrees, can bring a statistic to a target."""

import random

from graphopt.graph_data.metrics.statistics import measure
from graphopt.processes.targets import target_errors

PROPOSALS_PER_EDGE, FEWEST_PROPOSALS = 40, 100_000


def is_reachable(graph, name, wanted):
    rng, degree = random.Random(0), graph.degrees.tolist()
    near = [set() for _ in degree]
    for u, v in graph.edges.tolist():
        near[u].add(v)
        near[v].add(u)
    stubs, linked = graph.edges.ravel().tolist(), graph.degrees.nonzero()[0].tolist()
    worth = [2 / max(d * (d - 1), 1) / graph.n for d in degree]
    scale = 1 / max(graph.m * graph.degrees[graph.edges].var(), 1e-9)

    def toggle(u, v):
        """Add or remove an edge, and return the change in the statistic."""
        sign = -1 if v in near[u] else 1
        near[u] ^= {v}
        near[v] ^= {u}
        if name == "assortativity":
            return sign * scale * degree[u] * degree[v]
        return sign * sum(worth[u] + worth[v] + worth[w] for w in near[u] & near[v])

    def neighbour(u):
        return rng.choice(tuple(near[u]))

    gap = wanted - measure(graph, name)
    allowed = abs(gap / target_errors({name: wanted}, [{name: wanted - gap}])[name]) if gap else 1
    for _ in range(max(PROPOSALS_PER_EDGE * graph.m, FEWEST_PROPOSALS)):
        if abs(gap) <= allowed:
            return True
        u, v = rng.choice(stubs), rng.choice(stubs)
        if name == "clustering" and gap > 0:
            between = rng.choice(linked)
            u, v = neighbour(between), neighbour(between)
        a, b = neighbour(u), neighbour(v)
        if len({u, v, a, b}) < 4 or v in near[u] or b in near[a]:
            continue
        swap = (u, a), (v, b), (u, v), (a, b)
        change = sum(toggle(*pair) for pair in swap)
        if abs(gap - change) <= abs(gap):
            gap -= change
        else:
            for pair in swap:
                toggle(*pair)
    return False
