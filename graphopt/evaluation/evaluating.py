"""`evaluate`: hold links out, fit to the rest, and score each method beside the baselines."""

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
from graphopt.graph_data.io.reading import Input, read_with_notices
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
    """Measure link prediction on held-out links of a graph or a knowledge graph.

    A ranked list of partners per node is measured too if the graph has directions, sides, weights
    or times, or if `negatives` is `hard`.

    Args:
        data: As in `fit`. A folder with train.tsv and test.tsv brings its own split.
        output: A folder for the metrics, the scores, the split and the model.
        test: Your own test pairs or triples. All of `data` is then used for training.
        hold_out: The share of links to test on: by default 0.1, or the last 0.15 with `time`.
        methods: Any of `ranker`, `policy` and `embed`. The default is all three.
        baselines: Score the baselines too.
        rollout: Also use the paper's protocol: let the policy add edges, and count the held-out
            ones among them.
        top: Also measure the precision of a list of this many links. If lists per node are
            measured, this is their length (20 by default).
        negatives: `random` non-edges, or `hard` ones that are likely and share a node with the test
            edge.
        directed: As in `fit`.
        bipartite: As in `fit`.
        weight: As in `fit`.
        time: As in `fit`.
        node_table: As in `fit`.
        preset: As in `fit`. The default is `quick` if the policy is not tested.
        seed: The random seed of the split and of training.
        config: As in `fit`.
        overwrite: Replace the evaluation in `output`.
        address: As in `fit`.
        progress: As in `fit`.
        **settings: As in `fit`.

    Returns:
        The metrics of each method and baseline, with the fitted model.

    Raises:
        InputError: The data, the test links, an option or the output cannot be used.

    Examples:
        >>> import graphopt, networkx
        >>> graph = networkx.les_miserables_graph()
        >>> result = graphopt.evaluate(graph, methods="policy", preset="quick", baselines=False)
        >>> result.details["held_out_edges"], result.metrics.at["policy", "auc"].item() > 70
        (25, True)
    """
    asked = [methods] if isinstance(methods, str) else list(methods or METHODS)
    chosen = list(dict.fromkeys(map(check_method, asked)))
    preset = preset or ("default" if rollout or "policy" in chosen else "quick")
    flags = Flags(directed, bipartite, weight, time, node_table)
    source = read_with_notices(data, flags=flags)
    if isinstance(source.graph, Graph) and "use_attributes" not in settings:
        # Published link benchmarks do not use class labels. Other attributes are used.
        if source.graph.attributes is None:
            settings = {"use_attributes": False} | settings
        else:
            source = replace(source, graph=replace(source.graph, labels=None))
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
    is_plain, (fit_settings, start) = isinstance(source.graph, Graph), request.plan(source.graph)
    benchmark: PairBenchmark | TripleBenchmark
    if isinstance(fit_settings, FitSettings):
        source = replace(source, graph=usable_part(source.single, flags, fit_settings))
        pairs = None if test is None else named_pairs(test)
        benchmark = PairBenchmark(source, pairs, protocol, fit_settings)
    else:
        triples = None if test is None else named_triples(test)
        benchmark = TripleBenchmark(source, triples, protocol, fit_settings)

    kind = model_class(source.graph).KIND
    names = evaluation_files(run_files(kind, fit_settings.epochs or start), is_plain)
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
