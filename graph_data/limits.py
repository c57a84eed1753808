"""Limits on the size of graphs that can be fitted and generated."""

import psutil

from graphopt.common.errors import InputError

FEWEST_NODES, FEWEST_EDGES = 10, 20
MOST_NODES, MOST_EDGES = 10_000_000, 50_000_000
MOST_FEATURES, MOST_ATTRIBUTES = 1_000_000, 1_000
MOST_EVENTS = 200_000_000
BYTES_PER_NODE, BYTES_PER_EDGE, BYTES_PER_EVENT = 900, 500, 250


def check_size(subject: str, nodes: int, edges: int) -> None:
    """Apply `check_limits`, and also raise InputError if the graph is too small to learn from."""
    size = f"{subject} has {nodes:,} nodes and {edges:,} edges"
    if nodes < FEWEST_NODES or edges < FEWEST_EDGES:
        raise InputError(
            f"{size}, which is too small. At least {FEWEST_NODES} nodes and {FEWEST_EDGES} edges "
            "are needed."
        )
    check_limits(subject, nodes, edges)


def check_limits(subject: str, nodes: int, edges: int, events: int = 0) -> None:
    """Raise InputError, calling the graph `subject`, if it exceeds the limits or the memory."""
    size = f"{subject} has {nodes:,} nodes" + f" and {edges:,} edges" * (edges > 0)
    if nodes > MOST_NODES or edges > MOST_EDGES:
        raise InputError(f"{size}. The limits are {MOST_NODES:,} nodes and {MOST_EDGES:,} edges.")
    if events > MOST_EVENTS:
        raise InputError(f"{subject} has {events:,} events. The limit is {MOST_EVENTS:,}.")
    size += f", with {events:,} events" * (events > 0)
    needed, memory = graph_bytes(nodes, edges, events), psutil.virtual_memory().total
    if needed > memory:
        raise InputError(
            f"{size}, which needs about {needed / 1e9:.0f} GB of memory. This machine has "
            f"{memory / 1e9:.0f} GB. Use a smaller graph or a larger machine."
        )


def graph_bytes(nodes: int, edges: int, events: int = 0) -> int:
    """Estimate the bytes of memory needed to generate a graph of this size."""
    return BYTES_PER_NODE * nodes + BYTES_PER_EDGE * edges + BYTES_PER_EVENT * events
