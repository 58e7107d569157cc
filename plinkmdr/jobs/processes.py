"""Work in other processes, for what the interpreter would do on one thread at a time."""

import multiprocessing
import os
import signal
import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future
from contextlib import suppress

START_SECONDS = 2.0  # for a process to import the package and load its kernels
# A script in the working folder must not pass for a library. BLAS would start a thread on every core.
ENVIRONMENT = dict.fromkeys(("PYTHONSAFEPATH", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


def can_start() -> bool:
    """A worker of the user's own pool, or of Dask's, may have no children."""
    return not multiprocessing.current_process().daemon


def in_order[Answer](tasks: Iterable[Callable[[], Answer]], count: int) -> Generator[Future[Answer]]:
    """Run the tasks in so many processes, taking only a few more than those. Closing this ends them all."""
    from loky import ProcessPoolExecutor  # which, unlike multiprocessing, does not run a user's script again

    # loky takes a worker that a larger task has made grow for one that leaks.
    warnings.filterwarnings("ignore", "A worker was restarted", module="loky")
    pool = ProcessPoolExecutor(count, initializer=_serve, initargs=(os.getpid(),), env=ENVIRONMENT)
    waiting = deque[Future[Answer]]()
    try:
        for task in tasks:
            waiting.append(pool.submit(task))
            if len(waiting) == 2 * count:
                yield waiting.popleft()
        while waiting:
            yield waiting.popleft()
    finally:
        pool.shutdown(kill_workers=True)


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end if it is killed."""
    import psutil

    def follow() -> None:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(parent).wait()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow, daemon=True).start()
