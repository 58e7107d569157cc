"""What the runs of several outcomes read only once: the genotypes, the outcomes and the predictors."""

import logging
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache, partial

import numpy as np

from plinkmdr.base.records import Samples
from plinkmdr.readers.importing import Keep
from plinkmdr.readers.tables import Column
from plinkmdr.store import Store

Steps = list[logging.LogRecord | Samples]  # what was logged, and where the people were chosen


class Shared(ExitStack):
    """Its stores stay open until its block ends. A run logs the same lines as if it had read them itself."""

    def __init__(self, names: list[str], outcomes: Callable[[], Iterator[Column]]) -> None:
        super().__init__()
        self.names, self._outcomes = names, cache(outcomes)
        self.stores: dict[Hashable, tuple[Store, Steps]] = {}
        self._opening: Steps = []
        self._predictors: dict[str, tuple[list[Callable[[], Column]], Steps]] = {}

    @property
    def most_people(self) -> int:
        """That any outcome can have."""
        return max(len(store.samples) for store, _ in self.stores.values())

    def outcome(self, name: str) -> Column:
        """They must be asked for in the table's order."""
        self._replay(self._opening)
        with _noting(self._opening):
            return next(column for column in self._outcomes() if column.name == name)

    def predictors(self, option: str, read: Callable[[], Iterator[Column]]) -> Iterator[Column]:
        columns = self._once(self._predictors, option, lambda _: [column.put_away() for column in read()])
        return (again() for again in columns)

    def store(
        self, key: Hashable, imported: Callable[[Keep], AbstractContextManager[Store]], keep: Keep
    ) -> Store:
        def noted_keep(steps: Steps, samples: Samples) -> np.ndarray:
            before, kept = len(steps), keep(samples)
            steps[before:] = [samples]
            return kept

        def read(steps: Steps) -> Store:
            return self.enter_context(imported(partial(noted_keep, steps)))

        return self._once(self.stores, key, read, keep)

    def _once[Key, Value](
        self,
        known: dict[Key, tuple[Value, Steps]],
        key: Key,
        read: Callable[[Steps], Value],
        keep: Callable[[Samples], object] = len,
    ) -> Value:
        """Read it the first time, and afterwards only replay the steps of that reading."""
        if key in known:
            self._replay(known[key][1], keep)
        else:
            steps: Steps = []
            with _noting(steps):
                known[key] = read(steps), steps
        return known[key][0]

    def _replay(self, steps: Steps, keep: Callable[[Samples], object] = len) -> None:
        for step in steps:
            if isinstance(step, Samples):
                keep(step)
            else:
                logging.getLogger(step.name).handle(step)


@contextmanager
def _noting(steps: Steps) -> Iterator[None]:
    class Noting(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            steps.append(record)

    logger = logging.getLogger("plinkmdr")
    logger.addHandler(handler := Noting())
    try:
        yield
    finally:
        logger.removeHandler(handler)
