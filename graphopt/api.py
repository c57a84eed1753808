"""The functions of the Python API."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from graphopt.cluster.session import ONE_AT_A_TIME
from graphopt.cluster.uri_arguments import takes_uris
from graphopt.common.errors import InputError, notice
from graphopt.graph_data.datasets.catalogue import locate
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.io.flags import PLAIN, Flags
from graphopt.graph_data.io.reading import graph_name, read_announced, read_columns
from graphopt.runs.store import read_run


@takes_uris("data", "config", "start_from", "reward_from", "node_table", output="output")
def fit(
    data: Any,
    output: Path | str | None = None,
    *,
    preset: str = "default",
    seed: int = 0,
    config: Path | str | None = None,
    given: str | None = None,
    start_from: Any = None,
    reward_from: Any = None,
    directed: bool | None = None,
    bipartite: bool = False,
    weight: str | int | None = None,
    time: str | int | None = None,
    node_table: Any = None,
    address: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = False,
    **settings: Any,
) -> Any:
    """Learn how a graph formed. Return a `GraphModel`, or a `KnowledgeModel` for triples.

    Args:
        data: A file, a folder, the URI of either, a data set's name,
            a NetworkX graph, a PyG `Data` or `TemporalData`, a SciPy matrix or a data frame.
            A list of graphs or a PyG `Batch` is a collection.
        output: A run folder to write as training goes.
        preset: `default`, `quick` (no SAC and no Ray), `paper` or `published`.
        config: A YAML file of settings.
        given: `degrees`, the default for one graph, or `nothing`: samples then owe nothing to
            any single node, and the model can be exported. Many graphs take `nothing`.
        start_from: A pretrained model or its run, `builtin`, or `none`. With `epochs=0` it is
            used as it is. Given degrees, the default is `builtin`.
        reward_from: A model or run whose reward is used as it is.
        directed: True: edges go from the first column to the second. False: they have no
            direction. By default they have one if the input declares it, as a `DiGraph` does.
        bipartite: The two columns are two kinds of node. A NetworkX graph marks them with the
            attribute `bipartite`; a matrix has them as its rows and columns.
        weight: The column or edge attribute of weights, or `count`. Repeated rows add up.
            By default it is the one named `weight`, if there is one. False drops weights.
        time: The column or edge attribute of numbers or dates at which edges form.
        node_table: A file or data frame of node attributes, or `data` itself to keep its own.
        address: A Ray cluster to join. Without one, the caller's Ray or a private one is used.
        resume: Go on from the last checkpoint in `output`.
        overwrite: Replace the run in `output`.
        progress: Show progress on standard error.
        **settings: Single settings, which outrank the preset and the file.

    Raises:
        InputError: The data, a setting or the output cannot be used.

    >>> import graphopt, networkx
    >>> graphopt.fit(networkx.les_miserables_graph(), preset="quick", seed=1)
    GraphModel(nodes=77, edges=254, epochs=0)
    """
    from graphopt.models.fitting import FitRequest, fit_model

    folder = None if output is None else Path(output)
    request = FitRequest(
        folder,
        preset,
        seed,
        config,
        settings,
        reward_from,
        address,
        resume,
        overwrite,
        progress,
        given,
        start_from=start_from,
        flags=Flags(directed, bipartite, weight, time, node_table),
    )
    with ONE_AT_A_TIME:  # Training silences warnings, which would swallow this one's notices.
        source = read_announced(data, split=str(given).lower() == "nothing", flags=request.flags)
        return fit_model(source, request)


@takes_uris("data", "validate", "config", output="output")
def pretrain(
    data: Any,
    output: Path | str | None = None,
    *,
    given: str | None = None,
    validate: Any = None,
    seed: int = 0,
    config: Path | str | None = None,
    address: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = False,
    **settings: Any,
) -> Any:
    """Train one policy, reward and encoder on many graphs. Return a `PretrainedModel`.

    `data` is a folder with a file or a data folder for each graph, or a list of graphs. The policy
    that is kept is the best on the graphs in `validate`, or else on those in `data`. The other
    arguments are those of `fit`.
    """
    from graphopt.models.fitting import FitRequest
    from graphopt.models.pretraining import pretrain_model, read_corpora

    request = FitRequest(
        None if output is None else Path(output),
        seed=seed,
        config=config,
        overrides=settings,
        address=address,
        resume=resume,
        overwrite=overwrite,
        progress=progress,
        given=given,
    )
    with ONE_AT_A_TIME:
        return pretrain_model(read_corpora(data, validate), request)


@takes_uris("path", "node_table")
def read(
    path: Path | str,
    columns: Sequence[str | int] = (),
    sheet: str | None = None,
    *,
    directed: bool | None = None,
    bipartite: bool = False,
    weight: str | int | None = None,
    time: str | int | None = None,
    node_table: Any = None,
) -> Any:
    """Read a table by naming its columns or its sheet. Give the result to `fit` and the others.

    Two columns are source and target; three are head, relation and tail. Each is a name in the
    header, or a number from 1. The keywords are those of `fit`, and must be given here.

    >>> import graphopt, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "calls.csv")
    ...     _ = path.write_text("day,caller,called\\nMon,Ann,Bob\\nTue,Bob,Cy\\n")
    ...     graph = graphopt.read(path, ["caller", "called"])
    >>> graphopt.compare(graph, graph).loc["edges", "real"].item()
    2.0
    """
    flags = Flags(directed, bipartite, weight, time, node_table)
    return read_columns(Path(locate(path)), [str(name).strip() for name in columns], sheet, flags)


@takes_uris("path")
def load(path: Path | str) -> Any:
    """Open a run folder of any kind, or its URI. That starts no Ray and unpickles nothing.

    >>> import graphopt, networkx, tempfile
    >>> with tempfile.TemporaryDirectory() as run:
    ...     graphopt.fit(networkx.karate_club_graph(), preset="quick").save(run)
    ...     graphopt.load(run)
    GraphModel(nodes=34, edges=78, epochs=0)
    """
    import graphopt

    classes = {"graph": "GraphModel", "knowledge": "KnowledgeModel", "lds": "LDSClassifier"}
    classes["pretrained"] = "PretrainedModel"
    folder = Path(path)
    return getattr(graphopt, classes[read_run(folder)["kind"]]).load(folder)


@takes_uris("data", "node_table")
def compare(
    data: Any,
    graphs: Any,
    *,
    collections: bool = False,
    directed: bool | None = None,
    bipartite: bool = False,
    weight: str | int | None = None,
    time: str | int | None = None,
    node_table: Any = None,
) -> pd.DataFrame:
    """Measure one graph, or a list of them, against the real one.

    There is a row for each statistic, the two measures of copying, and the tell-apart AUC. The
    columns are `real`, the graphs' `mean`, their mean `error`, and then each graph. An error is in
    % of the real value, or for assortativity the plain difference. If the real data is a
    collection, the graphs are another, and the rows are MMDs. A table with a `graph` column is one
    only with `collections`. The other keywords are those of `fit`, and add their own rows.

    >>> import graphopt, networkx
    >>> table = graphopt.compare(networkx.wheel_graph(6), networkx.star_graph(5))
    >>> table.loc["overlap", "mean"].item(), table.loc["triangles", "error"].item()
    (50.0, 100.0)
    """
    from graphopt.graph_data.metrics.comparison import compare_collections, compare_inputs

    graphs = list(graphs) if isinstance(graphs, list | tuple) else [graphs]
    if not graphs:
        raise InputError("Give at least one graph to compare with the real one.")
    flags = Flags(directed, bipartite, weight, time, node_table)
    real = read_announced(data, split=collections, flags=flags)
    if real.split_by_graph:
        notice("To read the column `graph` as naming many graphs, add --collections.")
    elif collections or real.collection:
        samples = [read_announced(one, split=True, flags=PLAIN).plain for one in graphs]
        return compare_collections(real.plain, samples)
    are_triples = not isinstance(real.graph, Graph)
    alike = None if are_triples else Flags.of_samples(real.plain)
    others = [
        (graph_name(one, i), read_announced(one, are_triples, flags=alike))
        for i, one in enumerate(graphs)
    ]
    for name, other in others if alike and real.plain.is_weighted else ():
        if not other.plain.is_weighted:
            notice(f"{name} has no weights, so it is compared without them.")
    return compare_inputs(real, others, examine=True)
