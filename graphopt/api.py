"""The functions of the Python API."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from graphopt.cluster.session import TRAINING_LOCK
from graphopt.cluster.uri_arguments import takes_uris
from graphopt.common.errors import InputError, notice
from graphopt.envs.revision.objective import Score, UserObjective
from graphopt.graph_data.database.reading import is_database
from graphopt.graph_data.datasets.catalogue import locate
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.io.flags import PLAIN, Flags
from graphopt.graph_data.io.reading import graph_name, read_columns, read_with_notices
from graphopt.runs.store import read_run

if TYPE_CHECKING:
    import gymnasium


@takes_uris("data", "config", "start_from", "reward_from", "node_table", "schema", output="output")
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
    objective: Score | str | None = None,
    epsilon: float | None = None,
    schema: Any = None,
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
    """Learn how a graph, a knowledge graph or a database formed.

    Args:
        data: A file, a data folder, a URI, a dataset's name, a NetworkX graph, a PyG `Data` or
            `TemporalData`, a SciPy matrix, a data frame or a list of triples. A list of graphs or a
            PyG `Batch` is fitted as a collection. Linked tables are an SQLite file, a folder of
            tables, a dictionary of data frames or a `HeteroData`.
        output: A run folder for the model and its checkpoints. By default nothing is written.
        preset: `default` trains on this graph with SAC and inverse RL, on Ray. `quick` skips that
            step. `published` is the paper's algorithm, which does not learn in our benchmarks, and
            `paper` is a variant that does.
        seed: The random seed.
        config: A YAML file of settings, which overrides the preset.
        given: What samples are conditioned on. `degrees`, the default for one graph, is each node's
            degree, clustering and community. `nothing` is graph statistics only, so the model can
            be exported. A collection needs `nothing`.
        start_from: A `PretrainedModel` or its folder, `builtin` (the default, given degrees) or
            `none`. With `epochs=0` it is used without further training.
        reward_from: A model or run folder whose reward is reused without training.
        objective: Your own score of a graph, which samples then raise: a function from a NetworkX
            graph to a number, or its name as `MODULE:FUNCTION`. The run stores only the name.
        epsilon: Fit an undirected graph with differential privacy for each edge, at this budget.
            The model then holds only noisy measurements, and can only generate.
        schema: The keys of linked tables, as a YAML file or a dictionary. By default they are those
            that the database declares, or are inferred.
        directed: Whether edges point from the first column to the second. By default they do only
            if the input declares it, as a `DiGraph` does.
        bipartite: Whether the two columns hold different kinds of node. NetworkX marks the sides
            with the attribute `bipartite`. In a matrix they are the rows and the columns.
        weight: The column or edge attribute of weights, `count` to count repeated rows, or False
            for none. Repeated rows are summed. By default, one named `weight` is used.
        time: The column or edge attribute with each edge's time, as a number or a date. The
            data is then a log, and samples have as many rows, with its further columns.
        node_table: A file or data frame of node attributes, or `data` itself to keep its own.
        address: A Ray cluster to join. By default, your running Ray or a private one is used.
        resume: Continue from the last checkpoint in `output`.
        overwrite: Replace the run in `output`.
        progress: Show progress on standard error.
        **settings: Individual settings, such as `epochs=8`. They override `config`.

    Returns:
        A `GraphModel`, a `KnowledgeModel` for triples, or a `DatabaseModel` for linked tables.

    Raises:
        InputError: The data, a setting or the output cannot be used.
        GraphOptError: Training diverged, the objective fails, or Ray's workers keep dying.

    Examples:
        >>> import graphopt, networkx
        >>> graphopt.fit(networkx.karate_club_graph(), preset="quick")
        GraphModel(nodes=34, edges=78, epochs=0)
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
        objective=None if objective is None else UserObjective.of(objective),
    )
    with TRAINING_LOCK:  # Training silences warnings, which would hide this thread's notices.
        if _are_linked_tables(data, schema):
            from graphopt.models.database_fitting import fit_database

            if epsilon is not None:
                raise InputError("The guarantee of --epsilon covers one graph, not linked tables.")
            return fit_database(data, request, schema)
        if epsilon is not None:
            from graphopt.models.private_fitting import fit_private

            return fit_private(data, request, epsilon)
        source = read_with_notices(data, split=str(given).lower() == "nothing", flags=request.flags)
        return fit_model(source, request)


def _are_linked_tables(data: Any, schema: Any) -> bool:
    if not (found := is_database(data)) and schema is not None:
        raise InputError("--schema needs an SQLite database or a folder of tables. Leave it out.")
    return found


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
    """Train one policy, reward and encoder on many graphs, as a starting point for `fit`.

    Args:
        data: A list of graphs, or a folder with one file or data folder per graph.
        output: As in `fit`.
        given: As in `fit`.
        validate: Held-out graphs on which the best policy is selected. The default is `data`.
        seed: The random seed.
        config: As in `fit`.
        address: As in `fit`.
        resume: As in `fit`.
        overwrite: As in `fit`.
        progress: As in `fit`.
        **settings: As in `fit`.

    Returns:
        A `PretrainedModel`, to pass to `fit` as `start_from`.

    Raises:
        InputError: The graphs, a setting or the output cannot be used.
        GraphOptError: Training diverged, or Ray's workers keep dying.

    Examples:
        >>> import graphopt, networkx
        >>> graphs = [networkx.barabasi_albert_graph(200, 3, seed) for seed in range(8)]
        >>> base = graphopt.pretrain(graphs, epochs=10)  # doctest: +SKIP
        >>> model = graphopt.fit(graphs[0], start_from=base)  # doctest: +SKIP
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
    with TRAINING_LOCK:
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
    r"""Read a graph from chosen columns of a table, or from one sheet of a workbook.

    Give the keywords that describe the graph here, and not to `fit`.

    Args:
        path: A table file or its URI.
        columns: Source and target, or head, relation and tail. Each is a header name or a number
            from 1. By default the columns are detected.
        sheet: The sheet of an Excel workbook.
        directed: As in `fit`.
        bipartite: As in `fit`.
        weight: As in `fit`.
        time: As in `fit`.
        node_table: As in `fit`.

    Returns:
        A graph, or a data frame of triples, to pass to `fit`, `evaluate` or `compare`.

    Raises:
        InputError: The file cannot be read, or lacks a column or the sheet.

    Examples:
        >>> import graphopt, pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "calls.csv")
        ...     _ = path.write_text("day,caller,called\nMon,Ann,Bob\nTue,Bob,Cy\n")
        ...     graph = graphopt.read(path, ["caller", "called"])
        >>> graphopt.compare(graph, graph).loc["edges", "real"].item()
        2.0
    """
    flags = Flags(directed, bipartite, weight, time, node_table)
    return read_columns(Path(locate(path)), [str(name).strip() for name in columns], sheet, flags)


@takes_uris("path")
def load(path: Path | str) -> Any:
    """Load the model in a run folder of any kind. This starts no Ray and unpickles nothing.

    Args:
        path: The run folder or its URI.

    Returns:
        A `GraphModel`, `KnowledgeModel`, `DatabaseModel`, `PretrainedModel` or `LDSClassifier`.

    Raises:
        InputError: The folder holds no finished run, or the run is damaged.

    Examples:
        >>> import graphopt, networkx, tempfile
        >>> with tempfile.TemporaryDirectory() as run:
        ...     _ = graphopt.fit(networkx.karate_club_graph(), run, preset="quick")
        ...     graphopt.load(run)
        GraphModel(nodes=34, edges=78, epochs=0)
    """
    import graphopt

    classes = {"graph": "GraphModel", "knowledge": "KnowledgeModel", "lds": "LDSClassifier"}
    classes |= {"pretrained": "PretrainedModel", "database": "DatabaseModel"}
    folder = Path(path)
    return getattr(graphopt, classes[read_run(folder)["kind"]]).load(folder)


def make_env(run: Any, *, objective: Score | str | None = None) -> "gymnasium.Env":
    """Return a run's formation process as a Gymnasium env, to train your own agent on.

    An episode builds one graph, and an action corrects the cloned behaviour for one step. A step's
    reward is the one that SAC trains on. The last step's info has the graph's `errors`.

    Args:
        run: A model from `fit`, or its run folder or URI.
        objective: As in `GraphModel.generate`. Its value is added to the last step's reward.

    Returns:
        The env. Making and stepping it starts no Ray.

    Raises:
        InputError: The run is an export or is not from `fit`, or it lacks its objective.

    Examples:
        >>> import graphopt, networkx
        >>> env = graphopt.make_env(graphopt.fit(networkx.karate_club_graph(), preset="quick"))
        >>> observation, info = env.reset(seed=0)
        >>> env.action_space.shape
        (11,)
    """
    from graphopt.envs.gym_env import FormationEnv
    from graphopt.models.base import Model

    model = load(run) if isinstance(run, Path | str) else run
    if isinstance(model, Model):
        model.refuse_if_private("make_env")
    if not (isinstance(model, Model) and model.graph.m):
        raise InputError("make_env needs a model or a run from `fit`, and not an export.")
    own = model.with_objective(objective).objective
    task = model.process.with_objective(own).task()
    process = model.policy.adapt(task.process) if model.policy else task.process
    env = FormationEnv(process, task.beyond_state, task.step_rewards(model.reward), own)
    env.reward = model.reward
    return env


@takes_uris("data", "node_table", "schema")
def compare(
    data: Any,
    graphs: Any,
    *,
    collections: bool = False,
    schema: Any = None,
    directed: bool | None = None,
    bipartite: bool = False,
    weight: str | int | None = None,
    time: str | int | None = None,
    node_table: Any = None,
) -> pd.DataFrame:
    """Compare the statistics of one or more graphs with those of a real graph.

    Directions, weights, times and node attributes each add their own statistics.

    Args:
        data: The real graph, in any form that `fit` accepts.
        graphs: A graph or a list of graphs, such as samples.
        collections: Read a table's `graph` column as splitting it into many graphs.
        schema: As in `fit`.
        directed: As in `fit`.
        bipartite: As in `fit`.
        weight: As in `fit`.
        time: As in `fit`.
        node_table: As in `fit`.

    Returns:
        A table with a row per statistic, and rows for edge overlap, structural copying and the
        tell-apart AUC. Its columns are `real`, the graphs' `mean`, their mean `error`, and one per
        graph. Errors are in % of the real value, but are absolute differences for correlations,
        reciprocity and KS distances. If `data` is a collection, the graphs form a second one, and
        the rows are maximum mean discrepancies (MMDs). For linked tables, the rows cover each
        table, foreign key, column and two-step path.

    Raises:
        InputError: `graphs` is empty, or a graph cannot be read or has no edges.

    Examples:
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
    if _are_linked_tables(data, schema):
        from graphopt.models.database_fitting import ONLY_GRAPHS, compare_tables

        flags.refuse(ONLY_GRAPHS)
        return compare_tables(data, graphs, schema)
    real = read_with_notices(data, split=collections, flags=flags)
    if real.split_by_graph:
        notice("To split the table into many graphs by its column `graph`, add --collections.")
    elif collections or real.collection:
        samples = [read_with_notices(one, split=True, flags=PLAIN).plain for one in graphs]
        return compare_collections(real.plain, samples)
    are_triples = not isinstance(real.graph, Graph)
    sample_flags = None if are_triples else Flags.of_samples(real.plain)
    others = [
        (graph_name(one, i), read_with_notices(one, are_triples, flags=sample_flags))
        for i, one in enumerate(graphs)
    ]
    for name, other in others if sample_flags and real.plain.is_weighted else ():
        if not other.plain.is_weighted:
            notice(f"{name} has no weights, so it is compared without them.")
    return compare_inputs(real, others, examine=True)
