"""The functions of the Python API."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from cluster.session import ONE_AT_A_TIME
from graph_data.graph import Graph
from graph_data.notices import announce
from graph_data.reading import read_columns, read_input
from graphopt.runs import read_run
from graphopt_common.errors import InputError


def fit(
    data: Any,
    output: Path | str | None = None,
    *,
    preset: str = "default",
    seed: int = 0,
    config: Path | str | None = None,
    reward_from: Any = None,
    address: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = False,
    **settings: Any,
) -> Any:
    """Learn how a graph formed. Return a `GraphModel`, or a `KnowledgeModel` for triples.

    Args:
        data: A file, a folder, a data set's name,
            a NetworkX graph, a PyG `Data`, a SciPy matrix or a data frame.
        output: A run folder to write as training goes.
        preset: `default`, `quick` (no SAC, no reward, no Ray) or `paper`.
        config: A YAML file of settings.
        reward_from: A model or run whose reward is used as it is.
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
    if resume and output is None:
        raise InputError("To resume, name the run's folder as the output.")
    if not 0 <= seed < 2**31:
        raise InputError(f"The seed must be from 0 to {2**31 - 1}, not {seed}.")
    options: dict[str, Any] = {
        "preset": preset,
        "seed": seed,
        "output": None if output is None else Path(output),
        "config": config,
        "overrides": settings,
        "overwrite": overwrite,
        "resume": resume,
        "address": address,
        "progress": progress,
    }
    with ONE_AT_A_TIME:
        source = read_input(data)
        announce(source.graph)
        if isinstance(source.graph, Graph):
            from graphopt.fitting import fit_graph

            return fit_graph(source, reward_from=reward_from, **options)
        if reward_from is not None:
            raise InputError("--reward-from works on plain graphs, and these are triples.")
        from graphopt.knowledge.fitting import fit_knowledge

        return fit_knowledge(source.graph, source.files, **options)


def read(path: Path | str, columns: Sequence[str | int] = (), sheet: str | None = None) -> Any:
    """Read a table by naming its columns or its sheet. Give the result to `fit` and the others.

    Two columns are source and target; three are head, relation and tail. Each is a name in the
    header, or a number from 1.

    >>> import graphopt, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "calls.csv")
    ...     _ = path.write_text("day,caller,called\\nMon,Ann,Bob\\nTue,Bob,Cy\\n")
    ...     graph = graphopt.read(path, ["caller", "called"])
    >>> graphopt.compare(graph, graph).loc["edges", "real"].item()
    2.0
    """
    return read_columns(Path(path), [str(name).strip() for name in columns], sheet)


def load(path: Path | str) -> Any:
    """Open a run folder of any kind. That starts no Ray and unpickles nothing.

    >>> import graphopt, networkx, tempfile
    >>> with tempfile.TemporaryDirectory() as run:
    ...     graphopt.fit(networkx.karate_club_graph(), preset="quick").save(run)
    ...     graphopt.load(run)
    GraphModel(nodes=34, edges=78, epochs=0)
    """
    import graphopt

    classes = {"graph": "GraphModel", "knowledge": "KnowledgeModel", "lds": "LDSClassifier"}
    return getattr(graphopt, classes[read_run(Path(path))["kind"]]).load(Path(path))


def compare(data: Any, graphs: Any) -> pd.DataFrame:
    """Measure one graph, or a list of them, against the real one.

    There is a row for each statistic and for the two measures of copying. The columns are `real`,
    the graphs' `mean`, their mean `error`, and then each graph. An error is in % of the real
    value, or for assortativity the plain difference.

    >>> import graphopt, networkx
    >>> table = graphopt.compare(networkx.wheel_graph(6), networkx.star_graph(5))
    >>> table.loc["overlap", "mean"].item(), table.loc["triangles", "error"].item()
    (50.0, 100.0)
    """
    graphs = list(graphs) if isinstance(graphs, list | tuple) else [graphs]
    if not graphs:
        raise InputError("Give at least one graph to compare with the real one.")
    real = read_input(data)
    announce(real.graph)
    if not isinstance(real.graph, Graph):
        from graphopt.knowledge.compare import compare_knowledge

        return compare_knowledge(real.graph, graphs)
    from graphopt.comparison import compare_graphs

    return compare_graphs(real, graphs)
