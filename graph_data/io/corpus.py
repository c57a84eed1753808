"""Read a corpus, which is a set of named graphs, from a folder or a list."""

import os
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from graphopt.common.errors import InputError, notice
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.io.collections import tu_files
from graphopt.graph_data.io.flags import PLAIN
from graphopt.graph_data.io.folders import data_files
from graphopt.graph_data.io.notices import announce_dropped
from graphopt.graph_data.io.reading import graph_name, read_input
from graphopt.graph_data.limits import FEWEST_EDGES, FEWEST_NODES, check_limits

NO_GRAPH = re.compile(
    r"(\.|~\$|__macosx|readme|licen[cs]e|thumbs\.db|desktop\.ini|nodes[-.]|features\.).*|.*\.md",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Corpus:
    """Named graphs, and the files that they were read from."""

    name: str
    graphs: dict[str, Graph]
    """The graphs by name, with their edges only."""
    files: tuple[Path, ...]


def corpus_entries(folder: Path) -> list[Path]:
    """List the paths in `folder` that should each hold a graph, skipping notes and results."""
    return sorted(
        path
        for path in folder.iterdir()
        if not (NO_GRAPH.fullmatch(path.name) or any(path.glob(".graphopt-*")))
    )


def read_corpus(data: Any) -> Corpus:
    """Read `data`, a folder of graphs, a list of inputs that `fit` accepts, or one collection.

    Graphs that are too small are left out, with a notice. If none is left, raise InputError.
    """
    path = Path(data) if isinstance(data, str | os.PathLike) else None
    entries = list(data) if isinstance(data, list | tuple) else [data]
    if path and path.is_dir() and not tu_files(path):
        entries = corpus_entries(path)
    graphs: dict[str, Graph] = {}
    files, dropped, small = [*(data_files(path) if path else ())], Counter[str](), []
    for number, entry in enumerate(entries):
        source = read_input(entry, flags=PLAIN)
        file_name = Path(graph_name(entry, number)).name
        files += source.files
        dropped.update(source.plain.dropped)
        stem, members = Path(file_name.removesuffix(".gz")).stem, source.plain.members()
        for place, graph in enumerate(members):
            name = stem if len(members) == 1 else f"{stem} {place}"
            check_limits(source.name, graph.n, graph.m)
            if graph.n < FEWEST_NODES or graph.m < FEWEST_EDGES:
                small.append(name)
            else:
                name = f"{name} ({number})" if name in graphs else name
                graphs[name] = Graph.numbered(graph.n, graph.edges)
    least = f"{FEWEST_NODES} nodes and {FEWEST_EDGES} edges"
    if not graphs:
        raise InputError(f"{data if path else 'The list'} has no graph of at least {least}.")
    if small:
        notice(f"Left out {len(small):,} graphs that do not have {least}, such as {small[0]}.")
    announce_dropped(dropped)
    return Corpus(path.resolve().name if path else "GRAPHS", graphs, tuple(files))
