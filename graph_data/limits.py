"""Limits on the size of graphs that can be fitted and generated."""

import psutil

from graphopt.common.errors import InputError

FEWEST_NODES, FEWEST_EDGES = 10, 20
MOST_NODES, MOST_EDGES = 10_000_000, 50_000_000
MOST_FEATURES, MOST_ATTRIBUTES = 1_000_000, 1_000
BYTES_PER_NODE, BYTES_PER_EDGE = 900, 500


def check_size(subject: str, nodes: int, edges: int) -> None:
    """Apply `check_limits`, and also raise InputError if the graph is too small to learn from."""
    size = f"{subject} has {nodes:,} nodes and {edges:,} edges"
    if nodes < FEWEST_NODES or edges < FEWEST_EDGES:
        raise InputError(
            f"{size}, which is too small. At least {FEWEST_NODES} nodes and {FEWEST_EDGES} edges "
            "are needed."
        )
    check_limits(subject, nodes, edges)


def check_limits(subject: str, nodes: int, edges: int) -> None:
    """Raise InputError, calling the graph `subject`, if it exceeds the limits or the memory."""
    size = f"{subject} has {nodes:,} nodes" + f" and {edges:,} edges" * (edges > 0)
    if nodes > MOST_NODES or edges > MOST_EDGES:
        raise InputError(f"{size}. The limits are {MOST_NODES:,} nodes and {MOST_EDGES:,} edges.")
    needed, memory = graph_bytes(nodes, edges), psutil.virtual_memory().total
    if needed > memory:
        raise InputError(
            f"{size}, which needs about {needed / 1e9:.0f} GB of memory. This machine has "
            f"{memory / 1e9:.0f} GB. Use a smaller graph or a larger machine."
        )


def graph_bytes(nodes: int, edges: int) -> int:
    """Estimate the bytes of memory needed to generate a graph with these `nodes` and `edges`."""
    return BYTES_PER_NODE * nodes + BYTES_PER_EDGE * edges
