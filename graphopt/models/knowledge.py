"""A fitted model of a knowledge graph."""

from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import psutil

from graphopt.cluster.uri_arguments import takes_uris
from graphopt.common.errors import InputError
from graphopt.common.torch_state import one_thread
from graphopt.graph_data.io.formats import TABLE_FORMATS
from graphopt.graph_data.io.reading import read_with_notices
from graphopt.graph_data.splits.triples import with_validation
from graphopt.graph_data.triples import KnowledgeGraph
from graphopt.link_models.triples.completer import Completer
from graphopt.link_models.triples.inductive import inductive_completer, train_inductive
from graphopt.models.base import Model
from graphopt.models.completion import complete
from graphopt.models.other_triples import answerer_on, in_relations_of
from graphopt.processes.settings import KnowledgeSettings
from graphopt.processes.triples import Triples

BYTES_PER_TRIPLE = 600


class KnowledgeModel(Model[KnowledgeGraph, KnowledgeSettings]):
    """A model of how a knowledge graph formed. `fit` returns one for triples.

    Examples:
        >>> import graphopt
        >>> facts = [(f"p{i}", "married_to", f"p{i ^ 1}") for i in range(200)]
        >>> model = graphopt.fit(facts, preset="quick", embedding_size=8)
        >>> model.generate()[0].columns.tolist()
        ['head', 'relation', 'tail']
    """

    KIND, SETTINGS, SAMPLE_FORMATS = "knowledge", KnowledgeSettings, TABLE_FORMATS
    process: Triples

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name}={count}" for name, count in self.graph.sizes().items())
        return f"KnowledgeModel({sizes})"

    @classmethod
    def prepare(
        cls, graph: KnowledgeGraph, name: str, settings: KnowledgeSettings, seed: int
    ) -> KnowledgeGraph:
        size = settings.plan(graph.m, graph.n).size
        # The embedding and Adagrad's accumulators, at 8 bytes per complex number.
        needed = 2 * 8 * size * (graph.n + 2 * len(graph.relations)) + BYTES_PER_TRIPLE * graph.m
        if needed > (total := psutil.virtual_memory().total):
            raise InputError(
                f"{graph.n:,} entities and {graph.m:,} triples need about {needed / 1e9:.0f} GB, "
                f"and this machine has {total / 1e9:.0f}. Lower embedding_size from {size}."
            )
        return with_validation(graph, settings.valid_share, np.random.default_rng(seed))

    @cached_property
    def completer(self) -> Completer:
        """The scorers that answer queries on the model's own graph."""
        return self.process.completer(self.policy)

    @takes_uris("queries", "graph")
    def complete(
        self,
        queries: Any,
        top: int = 10,
        method: str = "ranker",
        *,
        skip_unknown: bool = False,
        graph: Any = None,
        why: bool = False,
    ) -> pd.DataFrame:
        """Rank the likely missing heads or tails of triples. Known triples are left out.

        Args:
            queries: Triples with `?` as the head or the tail: a file, a data frame, a list or one
                tuple.
            top: The number of answers per query.
            method: `ranker` and `policy` give the probability that an entity is the one missing
                answer. `embed` gives a ComplEx logit.
            skip_unknown: Skip queries with a name that the graph lacks, with a warning.
            graph: A newer or different graph to answer on. It may have new entities.
            why: Add a column `why` with paths that support each answer.

        Returns:
            A table of `head`, `relation`, `tail`, `score` and `rank`, best first for each query.

        Raises:
            InputError: A query is malformed or has an unknown name, or an option is invalid.

        Examples:
            >>> import graphopt
            >>> facts = [(f"p{i}", "married_to", f"p{i ^ 1}") for i in range(1, 200)]
            >>> model = graphopt.fit(facts, preset="quick", embedding_size=8)
            >>> model.complete(("p0", "married_to", "?"), top=1)[["head", "tail", "rank"]]
              head tail  rank
            0   p0   p1     1
        """
        if graph is None:
            return complete(self.graph, self.completer, queries, top, method, skip_unknown, why)
        other = in_relations_of(self.graph, read_with_notices(graph, expect_triples=True))
        answerer = answerer_on(other, self.graph, self.completer, lambda: self._inductive(other))
        return complete(other, answerer, queries, top, method, skip_unknown, why)

    def _inductive(self, other: KnowledgeGraph) -> Completer:
        """Return a completer for unseen entities. It is trained once, on the model's own graph."""
        shortlist = self.settings.shortlist
        train = one_thread()(lambda: train_inductive(self.graph, shortlist, self.seed))
        return inductive_completer(self.train_once("inductive", train), other, self.completer)

    def predict(self, *_: Any, **__: Any) -> NoReturn:
        """Raise an error that points to `complete`, since a pair has no relation to score."""
        raise InputError("This run is of a knowledge graph. Use complete, with queries, instead.")
