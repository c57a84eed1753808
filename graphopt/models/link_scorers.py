"""Build the scorer of each link prediction method, for a model's own graph or another."""

from collections.abc import Callable
from functools import partial

import numpy as np
import psutil

from graphopt.common.arrays import Arrays
from graphopt.common.errors import InputError, notice
from graphopt.graph_data.features import check_finite, feature_embedding
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.io.text_rows import column_key
from graphopt.graph_data.signs import positive_part
from graphopt.link_models.pairs.scorer import Scorer, on_positive_part
from graphopt.models.base import Model
from graphopt.processes.settings import FitSettings

LINK_FEATURES, FINE_FEATURES, FINE_NODES = 128, 512, 50_000
"""How many components of the node features are kept. The ranker keeps more on small graphs,
because hard negatives differ from true links only in rare features."""
LINK_BYTES_PER_NODE = 10_000
FOR_NEWCOMERS = "ranker for newcomers"


def new_scorer(model: Model[Graph, FitSettings], method: str, other: Graph | None = None) -> Scorer:
    """Build a method's scorer. Its weights are trained once, on the model's own graph."""
    graph = other or model.graph
    if method == "policy":
        return on_positive_part(
            graph,
            lambda part: model.process.pair_scorer(
                model.policy, None if part is model.graph else part
            ),
        )
    needed, memory = LINK_BYTES_PER_NODE * graph.n, psutil.virtual_memory().total
    if needed > memory:
        raise InputError(
            f"The method {method} takes about {needed / 1e9:.0f} GB for {graph.n:,} "
            f"nodes, and this machine has {memory / 1e9:.0f}. Use the method policy."
        )
    # Imported by method, since each takes seconds to load.
    if method == "embed":
        from graphopt.link_models.pairs.embedding import Embedding, train_embedding

        if other:
            raise InputError(
                "The method embed can score only the fitted graph. With --graph, use ranker or "
                "policy."
            )
        arrays = _train_once(
            model,
            "link_embedding",
            lambda own, features, seed: train_embedding(
                positive_part(own), features, seed, model.settings.device
            ),
        )
        return on_positive_part(graph, partial(Embedding, arrays=arrays))
    from graphopt.link_models.pairs.ranker import Ranker, train_ranker, with_features

    def train(own: Graph, features: np.ndarray, seed: int) -> Arrays:
        return train_ranker(own, _with_attributes(model, own, features), seed)

    arrays = _train_once(model, "link_ranker", train)
    if method == FOR_NEWCOMERS:
        notice(
            "This run's stored ranker is from an earlier release and takes no history, so another "
            "is trained for this process. Fit again to avoid that."
        )
        arrays = train(model.graph, link_features(model, model.graph), model.seed)
    if other:
        features = _other_features(model, other)
        features = _with_attributes(model, other, features) if "regresses" in arrays else features
        if arrays["content"].size and not features.size:
            names = ", ".join(model.graph.node_columns())
            raise InputError(
                f"The run was fitted with node attributes ({names}), and the graph has none of "
                "them. Give a data folder whose nodes.tsv has them."
            )
        arrays = with_features(arrays, features if arrays["content"].size else features[:, :0])
    return Ranker(graph, arrays, model.process.pair_evidence(model.policy))


def _with_attributes(
    model: Model[Graph, FitSettings], graph: Graph, features: np.ndarray
) -> np.ndarray:
    from graphopt.link_models.pairs.node_content import with_attributes

    columns = graph.node_columns()
    fitted = [*map(column_key, model.graph.node_columns())]
    columns = columns[[name for name in columns if column_key(name) in fitted]]
    if columns.empty or not model.settings.use_attributes:
        return features
    return with_attributes(
        features, columns, FINE_FEATURES if graph.n <= FINE_NODES else LINK_FEATURES
    )


def link_features(
    model: Model[Graph, FitSettings], graph: Graph, is_fine: bool = True
) -> np.ndarray:
    """Return the low-dimensional node features that link scorers read, with a row per node."""
    is_used = model.settings.use_features and model.graph.features is not None
    size = FINE_FEATURES if is_fine and graph.n <= FINE_NODES else LINK_FEATURES
    return feature_embedding(graph.features if is_used else None, graph.n, size, model.seed)


def _other_features(model: Model[Graph, FitSettings], other: Graph) -> np.ndarray:
    if model.settings.use_features and model.graph.features is not None:
        if other.features is None:
            raise InputError(
                "The run was fitted with node features, and the graph has none. Add them, or fit "
                "with --set use_features=false."
            )
        check_finite(other)
    return link_features(model, other)


def _train_once(
    model: Model[Graph, FitSettings], name: str, train: Callable[..., Arrays]
) -> Arrays:
    def arrays() -> Arrays:
        features = link_features(model, model.graph, is_fine=name == "link_ranker")
        return train(model.graph, features, model.seed)

    return model.train_once(name, arrays)
