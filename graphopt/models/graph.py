"""A fitted model of a graph without relation types."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from graphopt.cluster.uri_arguments import takes_uris
from graphopt.common.arrays import part
from graphopt.common.errors import InputError, notice
from graphopt.common.outputs import writing
from graphopt.envs.annotation.annotator import Annotator
from graphopt.envs.effects.terms import default_terms, read_terms
from graphopt.envs.revision.objective import Score
from graphopt.graph_data.features import check_finite
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.io.flags import PLAIN, Flags
from graphopt.graph_data.io.formats import FORMATS
from graphopt.graph_data.io.reading import graph_name, read_with_notices
from graphopt.graph_data.limits import check_limits, check_size
from graphopt.models.auditing import audit, audit_private
from graphopt.models.base import FIRST_USE, Model
from graphopt.models.link_methods import check_method
from graphopt.models.link_scorers import FOR_NEWCOMERS, new_scorer
from graphopt.models.pretrained import builtin, builtin_reward
from graphopt.processes.base import Sampler
from graphopt.processes.explanation import ExplainRequest, Explanation
from graphopt.processes.settings import FitSettings
from graphopt.processes.typicality import Corpus
from graphopt.runs.migrations import migrate_annotator
from graphopt.runs.results import RUN, input_files, refuse_other_files

if TYPE_CHECKING:
    from graphopt.link_models.pairs.scorer import Scorer


class GraphModel(Model[Graph, FitSettings]):
    """A model of how a graph formed. `fit` and `load` return one.

    Examples:
        >>> import graphopt, networkx
        >>> graphopt.fit(networkx.karate_club_graph(), preset="quick")
        GraphModel(nodes=34, edges=78, epochs=0)
    """

    KIND, SETTINGS, SAMPLE_FORMATS = "graph", FitSettings, FORMATS

    def __repr__(self) -> str:
        if privacy := self.process.privacy:
            return f"GraphModel(nodes={self.graph.n}, epsilon={privacy['epsilon']:g})"
        return f"GraphModel(nodes={self.graph.n}, edges={self.graph.m}, epochs={len(self.metrics)})"

    @classmethod
    def prepare(cls, graph: Graph, name: str, settings: FitSettings, seed: int) -> Graph:
        check_size(name, graph.n, graph.m)
        if settings.use_features:
            check_finite(graph)
        return graph

    @takes_uris("pairs", "candidates", "graph", "history")
    def predict(
        self,
        pairs: Any = None,
        *,
        top: int | None = None,
        node: Hashable | Iterable[Hashable] | None = None,
        method: str = "ranker",
        skip_unknown: bool = False,
        per_node: bool = False,
        candidates: Any = None,
        repeats: bool = False,
        graph: Any = None,
        why: bool = False,
        history: Any = None,
    ) -> pd.DataFrame:
        """List the likeliest missing links (`top`), or score given pairs of nodes (`pairs`).

        Args:
            pairs: The pairs to score, as a file, a data frame or a list of pairs of ids.
            top: The number of missing links to list.
            node: A node or a list of nodes. Each gets its own `top` links.
            method: `ranker` gives the probability that a pair is a missing link. `policy` gives the
                log probability that the policy adds it next. `embed` gives the inner product of
                node embeddings. `ranker` and `embed` are trained on first use.
            skip_unknown: Skip ids that the graph lacks, with a warning.
            per_node: List `top` links for every node, or for each `node`, with a column `rank`.
            candidates: A file or list of the only partners to consider.
            repeats: List known pairs too. The model must have been fitted with `time`.
            graph: A newer or different graph to score on, without refitting.
            why: Add a column `why` with paths that support each pair.
            history: The edges of nodes that came after the fit, as a file, a data frame or a list
                of pairs, with the new node first. Each gets `top` links, as with `per_node`.

        Returns:
            A table of `source`, `target` and `score`, in the order of `pairs` or best first.

        Raises:
            InputError: Both or neither of `pairs` and `top` are given, an id is unknown, or the
                model does not support the method or an option.

        Examples:
            >>> import graphopt, networkx
            >>> model = graphopt.fit(networkx.karate_club_graph(), preset="quick")
            >>> links = model.predict(top=3, node=0, method="policy")
            >>> links.columns.tolist(), len(links)
            (['source', 'target', 'score'], 3)
        """
        from graphopt.models.prediction import PredictRequest, predict

        method = check_method(method)
        self.refuse_if_private("predict")
        if not self.graph.m or self.graph.member is not None:
            raise InputError("predict needs the run of one graph, not an export or a collection.")
        options = node, per_node, candidates, repeats, skip_unknown, why, history
        asked = PredictRequest(pairs, top, *options)
        if history is not None:
            if method != "ranker":
                raise InputError("Only the method ranker takes --history. Leave out --method.")
            is_old = self.extras.get("link_ranker", {}).get("has_formation")
            method = FOR_NEWCOMERS if is_old else method
        if graph is None:
            return predict(self.graph, lambda: self.scorer(method), asked)
        source = read_with_notices(graph, flags=Flags.of_samples(self.graph))
        other = source.single
        if self.graph.is_weighted and not other.is_weighted:
            notice(f"{source.name} has no weights, so each edge was given 1.")
            rows = other.rows or other.links
            other = other.with_rows(replace(rows, weight=np.ones(len(rows))))
        if Flags.from_graph(other).edge_flags != Flags.from_graph(self.graph).edge_flags:
            raise InputError(
                "The graph differs from the run's in its directions, sides, weights or times. "
                "Read it with the same options."
            )
        if not other.m:
            raise InputError(
                f"{source.name} has no edge between two nodes, so no link can be scored."
            )
        check_limits(source.name, other.n, other.m)
        return predict(other, lambda: new_scorer(self, method, other), asked)

    def explain(
        self, *graphs: Any, term: str | Iterable[str] | None = None, effort: float = 1.0
    ) -> Explanation:
        """Say why the graph's ties form, and what the learned reward favours.

        Args:
            *graphs: Other graphs to score with the reward.
            term: The terms to fit jointly, from `shared_partners`, `four_cycles`, `degree_mixing`,
                `reciprocity`, `same(COLUMN)` and `difference(COLUMN)`. The default is
                `shared_partners`, `reciprocity` if directed, and one for each attribute.
            effort: Scales the most time that fitting the terms may take. Raise it if the chain has
                not mixed.

        Returns:
            Each term's effect, the textbook model that fits, and the reward's responses.

        Raises:
            InputError: The model was not given degrees, has no reward to score `graphs` with, or a
                term is unknown.

        Examples:
            >>> import graphopt, networkx
            >>> graph = networkx.connected_watts_strogatz_graph(100, 6, 0.05, seed=0)
            >>> "closes triangles" in graphopt.fit(graph, preset="quick").explain().traits
            True
        """
        self.refuse_if_private("explain")
        if graphs and self.reward is None:
            raise InputError(
                "This run has no reward to score graphs with. Fit it with the default preset."
            )
        others = {
            graph_name(data, i): read_with_notices(data, flags=PLAIN).single
            for i, data in enumerate(graphs)
        }
        for name, graph in others.items():
            check_size(name, graph.n, graph.m)
        if not 0 < effort < np.inf:
            raise InputError(f"--effort must be a positive number, not {effort}.")
        names = [term] if isinstance(term, str) else list(term or ())
        terms = read_terms(
            self.graph, names or default_terms(self.graph, self.settings.use_attributes)
        )
        known = builtin()
        corpus = Corpus(known.graphs, known.arrays["statistics"])
        found = self.process.explain(
            self.policy, self.reward, ExplainRequest(others, corpus, terms, effort)
        )
        if self.graph.is_bipartite:
            notice("The textbook models ignore that this graph is bipartite.")
        if self.has_own_reward:
            return found
        if self.reward is None:
            return replace(found, note="This run has no learned reward.")
        parts = "reward was" if self.settings.epochs else "policy and reward were"
        note = (
            f"This run's {parts} pretrained on other graphs and not trained on this one, so what "
            "the reward favours is not reported. The default preset learns a reward for this "
            "graph."
        )
        return replace(found, reward=[], scores=found.scores if others else {}, note=note)

    @property
    def has_own_reward(self) -> bool:
        """Whether inverse RL trained the reward on this graph."""
        if self.reward is None or not any("reward_loss" in row for row in self.metrics):
            return False
        return not np.array_equal(self.reward.get("last", []), builtin_reward()["last"])

    @takes_uris("canary")
    def audit(
        self,
        count: int = 10,
        *,
        anonymous: bool = True,
        seed: int = 0,
        objective: Score | str | None = None,
        canary: Any = None,
    ) -> pd.DataFrame:
        """Measure what an attacker could learn from samples. This is no formal privacy guarantee.

        The attacker knows each real node's degrees, attributes, weights and times, but not its
        edges. They match sample nodes to real nodes, and then guess the real edges.

        Args:
            count: The number of samples that the attacker gets.
            anonymous: As in `generate`.
            seed: The random seed of the samples.
            objective: As in `generate`.
            canary: For a private model, the real data, which it does not hold. The guarantee is
                then tested too, with a planted edge. The result is not private.

        Returns:
            The % of real nodes re-identified and of real edges (ties) recovered. The columns are
            the best attack on the `samples`, the attack by `degrees_alone` (if `anonymous`), and
            the best attack on a `configuration_model` as a baseline. With `canary`,
            `attrs["epsilon_lower_bound"]` is a lower bound on epsilon, at 95% confidence.

        Raises:
            InputError: The model is an export or of a collection, `count` is too large, or
                `canary` is missing for a private model or is given for another.

        Examples:
            >>> import graphopt, networkx
            >>> model = graphopt.fit(networkx.karate_club_graph(), preset="quick")
            >>> model.audit(2, anonymous=False).at["nodes_reidentified", "samples"].item()
            100.0
        """
        model = self.with_objective(objective)
        if canary is not None or self.process.privacy:
            return audit_private(model, canary, count, anonymous, seed)
        return audit(model, self.graph, self.annotator, count, anonymous, seed)

    def annotator(self, draws_nodes: bool) -> Annotator:
        """Return what adds directions, weights, times and, if `draws_nodes`, node attributes."""
        if draws_nodes in self._annotators:
            return self._annotators[draws_nodes]
        if "annotator" in self.extras:
            found = Annotator(migrate_annotator(self.extras["annotator"]))
        else:
            has_columns = self.settings.use_attributes and self.graph.member is None
            found = Annotator.fit(self.graph, draws_nodes, has_columns)
        return self._annotators.setdefault(draws_nodes, found)

    @cached_property
    def _annotators(self) -> dict[bool, Annotator]:
        return {}

    def _annotating_sampler(self, sample: Sampler[Graph], anonymous: bool) -> Sampler[Graph]:
        annotate = self.annotator(anonymous or not self.process.needs_graph)
        return lambda rng: annotate(sample(rng), rng)

    def _events_per_edge(self, anonymous: bool) -> float:
        arrays = self.annotator(anonymous or not self.process.needs_graph).arrays
        events, _, edges = arrays.get("log/sizes", (0, 0, 1))
        return float(events / edges)

    def _announce_columns(self, anonymous: bool) -> None:
        annotator = self.annotator(anonymous or not self.process.needs_graph)
        real, drawn = self.graph, annotator.log_columns
        left = [] if real.written.details is None else [*real.written.details]
        remedy = ""
        if not self.settings.use_attributes:
            return
        if annotator.traits is None:
            drawn = drawn + [column for column in annotator.columns if "place" in column]
            left += [
                *real.node_columns(),
                *["the features"] * (anonymous and real.features is not None),
            ]
            remedy = " To keep those of nodes, add --keep-ids." * self.process.needs_graph
        if left := [name for name in left if name not in {column["name"] for column in drawn}]:
            notice(
                "Left out of the samples, because they could identify a node: "
                f"{', '.join(left)}.{remedy}"
            )
        if real.m and (renamed := [column["name"] for column in drawn if column.get("renamed")]):
            notice(f"Values that could identify someone were replaced in: {', '.join(renamed)}.")

    def _node_files(
        self, count: int, extension: str, nodes: int | None, anonymous: bool
    ) -> list[str]:
        process = self.process
        annotator = self.annotator(anonymous or not process.needs_graph)
        is_timed = part(annotator.arrays, "times") or part(annotator.arrays, "log")
        if is_timed and extension.startswith(("mtx", "npz")):
            raise InputError(f"The {extension} format holds no times. Choose another --format.")
        have_own = (
            any("place" in column for column in annotator.columns) or "sides" in process.arrays
        )
        if have_own or (nodes is None and process.has_many_sizes):
            return [f"nodes-{number}.tsv" for number in range(count)]
        return ["nodes.tsv", "features.npz"]

    @takes_uris(output="path")
    def export(self, path: Path | str, *, overwrite: bool = False) -> None:
        """Save the model without its graph, ids or features. The export can still `generate`.

        Args:
            path: The folder or its URI.
            overwrite: Replace an earlier run there.

        Raises:
            InputError: The model was not fitted with `given="nothing"`, or the folder is in use.

        Examples:
            >>> import graphopt, networkx, tempfile
            >>> graph = networkx.karate_club_graph()
            >>> model = graphopt.fit(graph, preset="quick", given="nothing", cloning_updates=20)
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     model.export(folder)
            ...     graphopt.load(folder).generate()[0].number_of_nodes()
            34
        """
        if self.process.needs_graph:
            raise InputError(
                "This model needs each node's degree, so it cannot be exported without its graph. "
                "Fit it with --given nothing."
            )
        if self.process.privacy and overwrite:
            refuse_other_files(Path(path))
        process = replace(self.process, graph=Graph.numbered(0, self.graph.edges[:0]))
        bare = GraphModel(
            process, self.policy, self.reward, self.returns, start_from=self.start_from
        )
        bare.objective = self.objective
        self._announce_columns(anonymous=True)
        bare.extras["annotator"], inputs = self.annotator(True).arrays, input_files(self)
        with writing(Path(path), RUN, bare.files(), overwrite=overwrite, inputs=inputs) as folder:
            bare.write(folder)

    def scorer(self, method: str) -> "Scorer":
        """Return a link method's scorer. Anything that it trains is cached in the run."""
        if method not in self._scorers:
            with FIRST_USE:
                self._scorers[method] = self._scorers.get(method) or new_scorer(self, method)
        return self._scorers[method]

    @cached_property
    def _scorers(self) -> dict[str, "Scorer"]:
        return {}
