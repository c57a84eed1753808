"""What a training command adds to its output: a report, and metrics for TensorBoard."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from graphopt.common.errors import GraphOptError
from graphopt.printing import note


@contextmanager
def recorded(output: Path, report: bool, tensorboard: bool = False) -> Iterator[None]:
    """Wrap the training that writes `output`."""
    with ExitStack() as stack:
        if tensorboard:
            from graphopt.reports.tensorboard import mirroring

            stack.enter_context(mirroring(output))
        yield
    if report:
        add_report(output)


def add_report(output: Path, model: Any = None) -> None:
    """A `model` that is still at hand has the samples that its verdict needs too."""
    from graphopt.reports.writing import write_report

    try:
        note(f"Report: {write_report(output, model)}")
    except (GraphOptError, OSError) as error:
        note(f"{output} is whole, but has no new report: {error}")
