"""How long a job will take: in words beforehand, and as a bar on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60), ("seconds", 1)):
        if seconds >= 1.5 * length:
            return f"about {seconds / length:,.0f} {unit}"
    return "a second or so"


@contextmanager
def progress_bar(text: str, silent: bool) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the fraction done. Off a terminal it does nothing."""
    if silent or not sys.stderr.isatty():
        yield lambda done: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

    columns = (text, BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), "left")
    # Pieces of a long search can end minutes apart, so the speed is taken over the last hour.
    with Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        speed_estimate_period=3600,
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        task = bar.add_task(text, total=1)
        yield lambda done: bar.update(task, completed=done)
