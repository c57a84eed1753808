import numpy as np
import pandas as pd

from graphopt.graph_data.io.flags import Flags
from graphopt.graph_data.io.reading import read_graph
from graphopt.link_models.pairs.history import History


def test_no_column_sees_a_row_of_its_own_moment_or_later():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.integers(9, size=(200, 3)), columns=["source", "target", "day"])
    graph = read_graph(rows, Flags(directed=True, time="day"))
    past = graph.with_rows(graph.rows.take(np.flatnonzero(graph.rows.time < 5)))
    pairs, now = rng.integers(9, size=(50, 2)), np.full(50, 5.0)
    whole, early = (one.columns(pairs, one.at(now)) for one in map(History, (graph, past)))
    assert all(np.allclose(whole[name], early[name]) for name in whole)
    counts = [(past.rows.pairs == pair).all(axis=1).sum() for pair in pairs]
    assert np.allclose(whole["pair_rows"], np.log1p(counts))
