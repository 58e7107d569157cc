"""What a run may use."""

import os

MAX_ORDER = 7  # factors in a model


def thread_count(threads: int | None) -> int:
    """--threads, or else the cores that this process may use."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return threads or allowed or 1


def memory_bytes(megabytes: int | None) -> int:
    """--memory, or else half of what is installed."""
    return megabytes * 2**20 if megabytes else os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 2
