"""The progress display of a training run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

PLAIN_LINES = 10


@contextmanager
def progress_bar(
    total: int, show: bool, unit: str = "epoch", done: int = 0
) -> Iterator[Callable[[str], None]]:
    """Show progress on standard error: a live bar in a terminal, or about ten lines in a log.

    Args:
        total: The number of units of work.
        show: Whether to show anything.
        unit: The name of one unit.
        done: The units that are already finished.

    Yields:
        A function to call with a status line after each unit.
    """
    console = Console(stderr=True, markup=False, highlight=False)
    display = Progress(
        TextColumn(unit + " {task.completed}/{task.total}"),
        BarColumn(bar_width=12),
        TimeRemainingColumn(compact=True),
        TextColumn("left  {task.description}", markup=False),
        console=console,
        disable=not (show and (console.is_terminal or console.is_jupyter)),
        speed_estimate_period=600,
    )
    task_id = display.add_task("starting", total=total, completed=done)

    def advance(status: str) -> None:
        display.update(task_id, advance=1, description=status)
        task = display.tasks[0]
        count = int(task.completed)
        if show and display.disable and count % max(1, total // PLAIN_LINES) == 0:
            left = "" if task.time_remaining is None else f", {task.time_remaining:.0f} s left"
            console.print(f"{unit} {count}/{total}{left}: {status}", soft_wrap=True)

    with display:
        yield advance
