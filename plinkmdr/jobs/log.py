"""OUT.log, in PLINK's layout. It grows as the job runs, and only a job that ended says "End time"."""

import logging
import os
import platform
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass

from plinkmdr import __version__
from plinkmdr.base.errors import PlinkMdrError, WriteError
from plinkmdr.base.files import remove, writing
from plinkmdr.jobs.progress import PROGRESS

WARNING = "Warning: "

Write = Callable[[str, int], None]


class _Listeners(logging.Handler):
    """The package's handler while anyone listens. Jobs on different threads hear only their own lines."""

    def __init__(self) -> None:
        super().__init__()
        self.logger = logging.getLogger("plinkmdr")
        self.writers: list[tuple[int, Write]] = []  # with the thread of each
        self.changing = threading.Lock()

    def add(self, writer: tuple[int, Write]) -> None:
        with self.changing:
            if not self.writers:
                self.before = self.logger.level, self.logger.propagate
                self.wanted = self.logger.getEffectiveLevel()
                self.logger.setLevel(min(self.wanted or logging.INFO, logging.INFO))
                self.logger.propagate = False
                self.logger.addHandler(self)
            self.writers.append(writer)

    def remove(self, writer: tuple[int, Write]) -> None:
        with self.changing:
            self.writers.remove(writer)
            if not self.writers:
                self.logger.removeHandler(self)
                level, self.logger.propagate = self.before
                self.logger.setLevel(level)

    def emit(self, record: logging.LogRecord) -> None:
        writers = self.writers.copy()
        own = [write for thread, write in writers if thread == record.thread]
        holds = [
            at for at, write in enumerate(own) if isinstance(write, _Hold) and record.levelno != PROGRESS
        ]
        if holds:
            own = own[holds[-1] :]
        elif self.before[1] and record.levelno >= self.wanted and logging.root.handlers:
            logging.root.callHandlers(record)  # a program's own get the lines that it asked for, and no more
        if record.levelno < logging.INFO:
            return
        prefix = WARNING if record.levelno >= logging.WARNING else ""
        for write in own or [write for _, write in writers]:  # a worker thread has none of its own
            write(prefix + record.getMessage(), record.levelno)


class _Hold:
    """A writer that keeps its thread's lines, but for those of progress, from all who listened before it."""

    def __init__(self) -> None:
        self.lines: list[tuple[int, str]] = []

    def __call__(self, text: str, level: int) -> None:
        if level != PROGRESS:
            self.lines.append((level, text.removeprefix(WARNING)))


_LISTENERS = _Listeners()


@contextmanager
def listening(write: Write) -> Iterator[None]:
    """Pass the text and level of each line that the package logs to `write`."""
    writer = threading.get_ident(), write
    _LISTENERS.add(writer)
    try:
        yield
    finally:
        _LISTENERS.remove(writer)


@contextmanager
def recording() -> Iterator[list[str]]:
    """Gather the lines that are logged, but for those of progress."""
    lines: list[str] = []
    with listening(lambda text, level: None if level == PROGRESS else lines.append(text)):
        yield lines


def quiet() -> AbstractContextManager[None]:
    """Keep this thread's lines, such as those of thousands of analyses, out of every log."""
    return listening(_Hold())


@dataclass(frozen=True)
class Held[Value]:
    """What some work logged, and what it returned or the user's mistake that stopped it."""

    lines: list[tuple[int, str]]
    value: Value | PlinkMdrError

    def release(self) -> Value:
        """As if the work were done now, and here."""
        for level, text in self.lines:
            logging.getLogger(__name__).log(level, "%s", text)
        if isinstance(self.value, PlinkMdrError):
            raise self.value
        return self.value


def held[Value](work: Callable[[], Value]) -> Held[Value]:
    with listening(hold := _Hold()):
        try:
            return Held(hold.lines, work())
        except PlinkMdrError as error:
            return Held(hold.lines, error)


@contextmanager
def log_to(path: str, flags: list[str], older: str | None = None) -> Iterator[None]:
    """Copy the package's log to `path`, under the `flags` in effect, and end it with the error if any.

    `older` is the main output of an earlier run, which stays until this one has its own.
    """

    def write(text: str, level: int = logging.INFO) -> None:
        with writing(path), open(path, "a", encoding="utf-8", errors="backslashreplace") as file:
            print(text, file=file)

    opening = "\n".join(["Options in effect:", *(f"  {flag}" for flag in flags), ""]) if flags else None
    remove([path])
    before = os.path.getmtime(older) if older else None
    write(f"plinkmdr v{__version__}")
    try:
        with listening(write):
            logging.getLogger(__name__).info(opening or "")
            write(f"Hostname: {platform.node()}\nWorking directory: {os.getcwd()}")
            write(f"Start time: {time.ctime()}\n")
            if older:  # said first, as a run that is killed says nothing at its end
                write(f"{older} and its companions are older than this run, until it has written its own.\n")
            yield
    except BaseException as error:
        with suppress(WriteError, OSError):
            if older and os.path.getmtime(older) == before:
                write(f"This run did not finish, so {older} and its companions are an earlier run's.")
        with suppress(WriteError):
            write(f"Error: {error}" if isinstance(error, PlinkMdrError) else f"Stopped by {error!r}.")
        raise
    write(f"\nEnd time: {time.ctime()}")
