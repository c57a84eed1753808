import numpy as np
import pytest

from graphopt.envs.triples.paths import clear_evidence, gather_evidence, new_trail, walk
from graphopt.envs.triples.rules import mine_rules
from graphopt.graph_data.triple_index import index_triples

PARENT, GRANDPARENT = 0, 1


def ends(triples, anchor, body, limit=50):
    trail = new_trail(200, limit)
    padded = np.array(body + [-1] * (3 - len(body)), np.int32)
    length, count = walk(index_triples(np.array(triples), 200), anchor, padded, trail)
    return dict(zip(trail.frontier[length, :count], trail.mass[length, :count], strict=True))


def test_a_walk_follows_roles_and_splits_its_probability():
    triples = [(0, 0, 1), (0, 0, 2), (1, 1, 3), (2, 1, 3), (2, 1, 4), (5, 1, 1)]
    assert ends(triples, 0, [0, 2]) == {3: 0.75, 4: 0.25}
    assert ends(triples, 0, [0, 3]) == {5: 0.5}


def test_a_walk_never_turns_back():
    triples = [(0, 0, 1), (1, 1, 2), (3, 1, 2)]
    assert not ends(triples, 0, [0, 1])
    assert list(ends(triples, 0, [0, 2, 3])) == [3]


def test_a_hub_is_subsampled_to_the_limit():
    assert 5 <= len(ends([(0, 0, leaf) for leaf in range(1, 150)], 0, [0], limit=10)) <= 10


def test_a_mined_path_finds_a_missing_triple():
    parents = [(child, PARENT, child // 2) for child in range(2, 128)]
    grandparents = [(child, GRANDPARENT, child // 4) for child in range(4, 127)]
    triples = np.array(parents + grandparents)
    rules = mine_rules(triples, 128, 2, np.random.default_rng(0))

    mine = slice(rules.first[2 * GRANDPARENT], rules.first[2 * GRANDPARENT + 1])
    confidence = dict(zip(map(tuple, rules.body[mine]), rules.confidence[mine], strict=True))
    assert confidence[0, 0, -1] == pytest.approx(123 / (123 + 5))
    assert (2 * GRANDPARENT, -1, -1) not in confidence

    trail = new_trail(128, 50)
    count = gather_evidence(index_triples(triples, 128), rules, 127, 2 * GRANDPARENT, trail)
    assert trail.evidence.sum(axis=1).argmax() == 31
    clear_evidence(trail, count)
    assert not trail.evidence.any()
