"""What a search is asked to do."""

from dataclasses import dataclass

from plinkmdr.base import machine


@dataclass(frozen=True, kw_only=True)
class SearchSettings:
    """The fields have their flags' names. Threads and memory are resolved where the work runs."""

    order: tuple[int, int]
    top: int
    mperm: int
    threads: int | None
    memory: int | None
    device: str
    parallel: tuple[int, int] | None
    scheduler: str | None
    max_hours: float

    @property
    def n_threads(self) -> int:
        return machine.thread_count(self.threads)

    @property
    def memory_bytes(self) -> int:
        return machine.memory_bytes(self.memory)

    @property
    def share(self) -> tuple[float, float]:
        """From which fraction of the models to which this run searches."""
        piece, pieces = self.parallel or (1, 1)
        return (piece - 1) / pieces, piece / pieces
