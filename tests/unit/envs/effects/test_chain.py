"""On graphs small enough to list every state, the sampler's frequencies are the exact ones."""

from collections import Counter
from itertools import combinations, permutations, product

import numpy as np
import pandas as pd
import pytest

from graphopt.envs.effects.chain import TermChain
from graphopt.envs.effects.terms import STRUCTURAL, read_terms
from graphopt.graph_data.edge_rows import EdgeRows
from graphopt.graph_data.graph import NO_EDGES, Graph, id_array

NAMES = [*STRUCTURAL, "same(team)", "difference(age)"]
COEFFICIENTS = np.array([0.4, -0.3, 0.8, 0.1, 0.6, -0.2])
TEAM, AGE = np.array([0, 0, 1, 1, 0, 1]), np.array([1.0, 4, 2, 2.5, 7, 3])
CASES = {
    "undirected": ([(0, 1), (0, 2), (0, 3), (0, 4), (1, 2), (1, 5), (3, 4), (2, 5)], False, 0),
    "directed": ([(0, 1), (0, 2), (1, 2), (2, 0), (3, 0), (1, 4), (4, 3)], True, 0),
    "mutual": ([(0, 1), (1, 0), (2, 3), (3, 2), (4, 0), (1, 2), (3, 4)], True, 0),
    "3-cycle": ([(0, 1), (1, 2), (2, 0), (0, 3), (1, 3), (2, 3)], True, 0),
    "bipartite": ([(0, 3), (0, 4), (1, 3), (1, 5), (2, 4)], False, 3),
}


def statistics(pairs, directed):
    """The terms' definitions, computed from the adjacency matrix."""
    a = np.zeros((6, 6))
    a[tuple(pairs.T)] = 1
    both, (u, v) = a + a.T, pairs.T
    shared = (a @ a if directed else both @ both)[u, v]
    cycles = sum(
        both[w, x] * both[x, y] * both[y, z] * both[z, w]
        for w, x, y, z in permutations(range(6), 4)
    )
    degrees = both.sum(axis=1)
    return np.array(
        [
            np.exp(0.5) * (1 - (1 - np.exp(-0.5)) ** shared).sum(),
            cycles / 8,
            (a * a.T).sum() / 2,
            degrees[u] @ degrees[v],
            (TEAM[u] == TEAM[v]).sum(),
            np.abs(AGE[u] - AGE[v]).sum(),
        ]
    )


def all_states(pairs, directed, first_side):
    def degrees(rows):
        ends = zip(*rows, strict=True) if directed else [sum(rows, ())]
        return [sorted(end) for end in ends]

    n = np.max(pairs) + 1
    possible = permutations(range(n), 2) if directed else combinations(range(n), 2)
    possible = product(range(first_side), range(first_side, n)) if first_side else possible
    return [rows for rows in combinations(possible, len(pairs)) if degrees(rows) == degrees(pairs)]


@pytest.mark.parametrize("case", CASES)
def test_frequencies_and_sums_are_exact(case):
    pairs, directed, first_side = CASES[case]
    attributes = pd.DataFrame({"team": TEAM, "age": AGE}, dtype=object)
    graph = Graph(id_array(range(6)), NO_EDGES, attributes=attributes, first_side=first_side)
    graph = graph.with_rows(EdgeRows(np.array(pairs), directed))
    states = all_states(pairs, directed, first_side)
    sums = np.array([statistics(np.array(rows), directed) for rows in states])
    sums -= statistics(np.array(pairs), directed)
    exact = np.exp(sums @ COEFFICIENTS) / np.exp(sums @ COEFFICIENTS).sum()

    chain = TermChain(graph, read_terms(graph, NAMES), np.random.default_rng(0))
    seen, draws = Counter(), 5000
    for _ in range(draws):
        (record,) = chain.run(COEFFICIENTS, 1, 1000)
        state = states.index(tuple(map(tuple, chain.sample().links.pairs.tolist())))
        assert np.allclose(record, sums[state], atol=1e-6)
        seen[state] += 1
    counts = np.array([seen[state] for state in range(len(states))])
    chi_square = np.sum((counts - draws * exact) ** 2 / (draws * exact))
    assert len(states) > 1 and chi_square < len(states) + 5 * np.sqrt(2 * len(states))
