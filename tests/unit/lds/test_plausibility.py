import networkx as nx
import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import normalize

from graphopt.graph_data.graph import simple_edges
from graphopt.lds.plausibility import Plausibility

RNG = np.random.default_rng(0)
TRUE = simple_edges(np.array(nx.watts_strogatz_graph(500, 6, 0, seed=0).edges), 500)
FALSE = simple_edges(RNG.integers(500, size=(1500, 2)), 500)
NOISE = normalize(RNG.normal(size=(500, 8))).astype(np.float32)


def test_structure_alone_finds_false_edges():
    plausibility = Plausibility.fit(simple_edges(np.r_[TRUE, FALSE], 500), NOISE)
    scores = plausibility(np.r_[TRUE, FALSE], NOISE)
    assert roc_auc_score(np.arange(len(scores)) < len(TRUE), scores) > 0.95
    assert 0.4 < plausibility.trust.mean() < 0.6


def test_an_edge_is_no_evidence_for_itself():
    whole = Plausibility.fit(TRUE, NOISE)
    without = Plausibility(TRUE[1:], whole.trust[1:], whole.weights)
    assert np.allclose(whole(TRUE[:1], NOISE), without(TRUE[:1], NOISE), atol=1e-3)
