"""Add a report and TensorBoard metrics to the output of a training command."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from graphopt.common.errors import GraphOptError
from graphopt.printing import note


@contextmanager
def reporting(output: Path, report: bool, tensorboard: bool = False) -> Iterator[None]:
    """Log to TensorBoard while the block trains, and write the report afterwards, if asked to."""
    with ExitStack() as stack:
        if tensorboard:
            from graphopt.reports.tensorboard import mirroring

            stack.enter_context(mirroring(output))
        yield
    if report:
        add_report(output)


def add_report(output: Path, model: Any = None) -> None:
    """Write the report, or say why that failed. Passing `model` reuses its cached samples."""
    from graphopt.reports.writing import write_report

    try:
        note(f"Report: {write_report(output, model)}")
    except (GraphOptError, OSError) as error:
        note(f"{output} was saved, but its report could not be written: {error}")
