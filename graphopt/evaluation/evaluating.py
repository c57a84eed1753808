"""`evaluate`: hold links out, fit on the rest, and score each method beside the baselines."""

from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from graphopt.cluster.uri_arguments import takes_uris
from graphopt.common.outputs import writing
from graphopt.evaluation.pairs import PairBenchmark
from graphopt.evaluation.result import Evaluation, Protocol, evaluation_files
from graphopt.evaluation.triples import TripleBenchmark
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.io.flags import Flags
from graphopt.graph_data.io.pairs import named_pairs
from graphopt.graph_data.io.reading import Input, read_announced
from graphopt.graph_data.io.triple_tables import named_triples
from graphopt.models.fitting import FitRequest, fit_model, model_class, usable_part
from graphopt.models.link_methods import METHODS, check_method
from graphopt.models.prediction import check_top
from graphopt.processes.settings import FitSettings
from graphopt.runs.results import EVALUATION, input_files, run_files


@takes_uris("data", "test", "node_table", "config", output="output")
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
    negatives: str = "random",
    directed: bool | None = None,
    bipartite: bool = False,
    weight: str | int | None = None,
    time: str | int | None = None,
    node_table: Any = None,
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

    With `time`, the last 15% of the rows are held out. With that, any other flag, or
    `negatives="hard"`, it also measures a list of `top` partners for each node, 20 by default.

    >>> import graphopt, networkx
    >>> graph = networkx.les_miserables_graph()
    >>> result = graphopt.evaluate(graph, methods="ranker", baselines=False)
    >>> result.details["held_out_edges"], result.metrics.at["ranker", "auc"].item() > 80
    (25, True)
    """
    asked = [methods] if isinstance(methods, str) else list(methods or METHODS)
    chosen = list(dict.fromkeys(map(check_method, asked)))
    preset = preset or ("default" if rollout or "policy" in chosen else "quick")
    flags = Flags(directed, bipartite, weight, time, node_table)
    source = read_announced(data, flags=flags)
    if isinstance(source.graph, Graph):  # Published figures for links are without labels.
        settings = {"use_attributes": False} | settings
    request = FitRequest(None, preset, seed, config, settings, address=address, progress=progress)
    test, top = source.test if test is None else test, None if top is None else check_top(top)
    protocol = Protocol(
        test is not None,
        hold_out,
        chosen,
        bool(methods),
        baselines,
        rollout,
        top,
        preset,
        seed,
        str(negatives).lower(),
        getattr(source.graph, "is_timed", False),
    )
    is_plain, (fitted, start) = isinstance(source.graph, Graph), request.plan(source.graph)
    benchmark: PairBenchmark | TripleBenchmark
    if isinstance(fitted, FitSettings):
        source = replace(source, graph=usable_part(source.single, flags, fitted))
        pairs = None if test is None else named_pairs(test)
        benchmark = PairBenchmark(source, pairs, protocol, fitted)
    else:
        triples = None if test is None else named_triples(test)
        benchmark = TripleBenchmark(source, triples, protocol, fitted)

    kind = model_class(source.graph).KIND
    names = evaluation_files(run_files(kind, fitted.epochs or start), is_plain)
    inputs = [*source.files, *input_files(test, config)]
    with (
        writing(Path(output), EVALUATION, names, overwrite=overwrite, inputs=inputs)
        if output is not None
        else nullcontext()
    ) as folder:
        result = benchmark.score(fit_model(Input(benchmark.train), request))
        if folder:
            result.write(folder)
    if output is not None:
        result.model.path = Path(output) / "run"
    return result
