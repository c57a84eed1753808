"""Hold links out, fit on the rest, and score each method beside the baselines."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cluster.session import ONE_AT_A_TIME
from graph_data.graph import Graph
from graph_data.objects import edge_frame
from graph_data.reading import Input, read_input
from graph_data.split_files import own_split
from graph_data.splits import LinkSplit, split_edges
from graphopt.api import fit
from graphopt.links.evaluation import Evaluation, evaluation_files
from graphopt.links.measure import baseline_scorers, measure
from graphopt.links.methods import METHODS, check_method
from graphopt.links.predict import check_top, scorer_for
from graphopt.links.rollout import measure_rollout
from graphopt.model import GraphModel
from graphopt.presets import PRESETS, FitSettings
from graphopt.results import EVALUATION, input_files, run_files
from graphopt.settings import choose_preset, resolve
from graphopt_common.errors import InputError
from graphopt_common.outputs import writing

HOLD_OUT = 0.1
NAMED_NODES = 5


def evaluate(
    data: Any,
    output: Path | str | None = None,
    *,
    test: Any = None,
    hold_out: float | None = None,
    methods: Iterable[str] | str | None = None,
    baselines: bool = True,
    rollout: bool = False,
    top: int | None = None,
    preset: str | None = None,
    seed: int = 0,
    config: Path | str | None = None,
    overwrite: bool = False,
    address: str | None = None,
    progress: bool = False,
    **settings: Any,
) -> Evaluation:
    """Measure link prediction on a graph or a knowledge graph.

    A share `hold_out` of the edges (a tenth by default) is hidden, unless `test` gives pairs of
    your own or `data` is a folder with train.tsv and test.tsv. `rollout` adds the paper's
    protocol for the policy, and `top` the precision of a list of that many links. SAC changes
    `policy` alone, so the preset defaults to `quick` when that is not asked for. The other
    arguments are those of `fit`.

    >>> import graphopt, networkx
    >>> graph = networkx.les_miserables_graph()
    >>> result = graphopt.evaluate(graph, methods="ranker", baselines=False)
    >>> result.details["held_out_edges"], result.metrics.at["ranker", "auc"].item() > 80
    (25, True)
    """
    asked = [methods] if isinstance(methods, str) else list(methods or METHODS)
    chosen = list(dict.fromkeys(map(check_method, asked)))
    if top is not None:
        check_top(top)
    source = read_input(data)
    test = source.test if test is None else test
    preset = preset or ("default" if rollout or "policy" in chosen else "quick")
    fitting: dict[str, Any] = {"preset": preset, "seed": seed, "config": config, "address": address}
    fitting |= {"progress": progress, **settings}

    def run() -> Evaluation:
        if not isinstance(source.graph, Graph):
            from graphopt.knowledge.evaluate import evaluate_knowledge

            if top is not None:
                raise InputError(
                    "--top is for plain graphs. Triples are ranked among all entities."
                )
            graph = source.graph
            return evaluate_knowledge(graph, test, hold_out, chosen, baselines, rollout, fitting)
        scored, rolled = chosen, rollout
        if not _scores_pairs(preset, config, settings) and "policy" in chosen:
            if methods:
                raise InputError("The paper's policy gives no scores. Measure it with --rollout.")
            scored, rolled = [name for name in chosen if name != "policy"], True
        split, protocol = _split(source, test, hold_out, seed)
        model = fit(split.train, **fitting)
        return _score(model, split, protocol | {"preset": preset}, scored, baselines, rolled, top)

    with ONE_AT_A_TIME:
        if output is None:
            return run()
        is_plain = isinstance(source.graph, Graph)
        names = evaluation_files(run_files("graph" if is_plain else "knowledge"), is_plain)
        inputs = [*source.files, *input_files(test, config)]
        with writing(Path(output), EVALUATION, names, overwrite=overwrite, inputs=inputs) as folder:
            result = run()
            result.write(folder)
    result.model.path = Path(output) / "run"
    return result


def _scores_pairs(preset: str, config: Path | str | None, settings: dict[str, Any]) -> bool:
    """Whether the policy will have probabilities. The published one picks by an argmax."""
    return resolve(FitSettings, choose_preset(PRESETS, preset), config, settings).process == "taste"


def _split(source: Input, test: Any, share: float | None, seed: int) -> tuple[LinkSplit, dict]:
    graph = source.plain
    if test is None:
        split = split_edges(graph, HOLD_OUT if share is None else share, seed)
        split = replace(split, train=split.train.noting(graph.dropped))
    elif share is None:
        split = own_split(graph, test, seed, source.has_node_table)
    else:
        raise InputError("The test pairs are given, so none are held out. Leave out --hold-out.")
    return split, {
        "split": "random" if test is None else "given",
        "seed": seed,
        "nodes": split.train.n,
        "training_edges": split.train.m,
        "held_out_edges": len(split.held_out),
        "non_edges": len(split.non_edges),
        "nodes_only_in_test": [str(name) for name in split.train.ids[graph.n :]],
        "dropped": split.train.dropped,
    }


def _score(
    model: GraphModel,
    split: LinkSplit,
    details: dict[str, Any],
    methods: list[str],
    baselines: bool,
    rollout: bool,
    top: int | None,
) -> Evaluation:
    graph = split.train
    if not model.settings.use_features:
        graph = replace(graph, features=None)
    scorers = {method: scorer_for(model, method) for method in methods}
    if baselines:
        scorers |= baseline_scorers(graph, model.seed)
    measured = {name: measure(scorer, split, top) for name, scorer in scorers.items()}
    rows = {name: metrics for name, (_, metrics) in measured.items()}
    details = details | {"node_features": graph.features is not None}
    if rollout:
        outcome = details["rollout"] = measure_rollout(model, split)
        rows["policy rollout"] = {"auc": outcome["auc"], "ap": outcome["ap"]}

    test = pd.DataFrame(graph.ids[split.pairs], columns=["source", "target"], dtype=object)
    test["label"] = split.truth.astype(np.int64)
    scores = test.assign(**{name: scores for name, (scores, _) in measured.items()})
    tables = {"scores": scores, "split/train": edge_frame(graph), "split/test": test}
    metrics = pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="method"))
    return Evaluation(metrics, details, _notes(details), model, tables)


def _notes(details: dict[str, Any]) -> list[str]:
    notes = [
        "In %, on {held_out_edges:,} held-out edges and {non_edges:,} non-edges ({split} split, "
        "seed {seed}).".format(**details),
        "Fitted to {training_edges:,} edges among {nodes:,} nodes with preset {preset}, {how} "
        "node features.".format(**details, how="with" if details["node_features"] else "without"),
    ]
    if new := details["nodes_only_in_test"]:
        names = ", ".join(map(repr, new[:NAMED_NODES])) + ", ..." * (len(new) > NAMED_NODES)
        notes.append(
            f"Nodes only in the test pairs, scored as having no edge: {len(new):,} ({names})."
        )
    if "rollout" in details:
        notes.append(
            "The policy's rollout created {created:,} edges, {held_out_created:,} of them held out "
            "({by_chance:.1f} expected by chance).".format(**details["rollout"])
        )
    return notes
