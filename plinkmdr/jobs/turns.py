"""Where each of several outcomes is analysed: here on all threads, or beside others in a process of its own.

Most of a short search's time goes on fits and reports that use one thread. Such processes only work out
results. This one reads every input and writes every file, in the outcomes' order.
"""

import math
import time
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import closing, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

from plinkmdr.base import files
from plinkmdr.base.errors import PlinkMdrError
from plinkmdr.base.machine import BASE_BYTES
from plinkmdr.base.records import Row
from plinkmdr.cohort.load import load_cohort
from plinkmdr.cohort.record import Cohort
from plinkmdr.cohort.shared import Shared
from plinkmdr.engine import costs, limits
from plinkmdr.engine.settings import SearchSettings
from plinkmdr.engine.space import Space
from plinkmdr.jobs import processes, scan, search
from plinkmdr.jobs.log import Held, held, recording
from plinkmdr.jobs.plan import Plan
from plinkmdr.jobs.progress import phase

LONGEST_SECONDS = 120.0  # of processor time, for a search that neither saves nor shows its progress
MEMORY_MARGIN = 5  # for an outcome of a costlier kind, and for the cohorts and results that wait

Done = search.Finished | scan.Scanned
Summarise = Callable[[Done], Row]
Turn = Callable[[], tuple[Done, Row] | None]  # a piece of a job array has no result
Turns = Callable[[Sequence[Plan], Shared, Summarise, bool], Generator[Turn]]
Answer = tuple[search.Finished, Held[Row]]  # of another process


def turns(plans: Sequence[Plan], shared: Shared, summarise: Summarise, writes: bool) -> Generator[Turn]:
    """For each plan, a function that completes its job. They must be called in order."""
    count = 1

    def here(plan: Plan, left: int) -> tuple[Done, Row] | None:
        nonlocal count
        job, start, used = scan if plan.options.scan else search, time.monotonic(), time.process_time()
        done = (job.run if writes else job.analyse)(plan)
        if isinstance(done, search.Finished) and left:
            seconds = time.monotonic() - start, time.process_time() - used
            count = process_count(done, left, shared.most_people, *seconds)
        return done and (done, summarise(done))

    for at, plan in enumerate(plans):
        if count > 1:
            yield from _side_by_side(plans[at:], count, summarise, writes)
            return
        yield partial(here, plan, len(plans) - at - 1)


def process_count(last: search.Finished, left: int, people: int, seconds: float, used: float) -> int:
    """For the outcomes that are left, if the last took these seconds and used these of processor time."""
    settings, space = last.plan.search, Space(last.result.design)
    larger = people / len(last.result.cohort.outcome)  # that an outcome with nobody missing would be
    if used * larger > LONGEST_SECONDS or settings.scheduler or not processes.can_start():
        return 1
    if costs.gpu_seconds(space, settings, limits.MAX_BATCH):
        return 1
    each = BASE_BYTES + MEMORY_MARGIN * larger * limits.study_bytes(space, replace(settings, threads=1))
    count = max(1, min(left, settings.n_threads, int((settings.memory_bytes - BASE_BYTES) // each)))
    rounds = math.ceil(left / count) * max(seconds, used / (settings.n_threads // count))
    return count if processes.START_SECONDS + rounds < left * seconds else 1


def _side_by_side(plans: Sequence[Plan], count: int, summarise: Summarise, writes: bool) -> Generator[Turn]:
    share = _share(plans[0].search, count)

    def task(plan: Plan) -> Callable[[], Held[Answer]]:
        with phase("Reading"):
            loaded = held(partial(load_cohort, plan.loading))
        return partial(held, partial(_analyse, Plan(plan.options, allowed=share), loaded, summarise, writes))

    with closing(processes.in_order(map(task, plans), count)) as answers:
        for plan in plans:
            yield partial(_complete, plan, answers, writes)


def _share(settings: SearchSettings, count: int) -> dict[str, Any]:
    memory = ((settings.memory_bytes - BASE_BYTES) >> 20) // count
    return {
        "threads": settings.n_threads // count,
        "memory": memory,
        "device": "cpu",
        "max_hours": settings.max_hours * count,
    }


def _analyse(plan: Plan, loaded: Held[Cohort], summarise: Summarise, writes: bool) -> Answer:
    with recording() as log:
        cohort = loaded.release()
    done = search.analyse(plan, cohort)
    done.log[:0] = log
    if writes and not plan.options.no_html:
        _ = done.page  # which is kept
    return done, held(partial(summarise, done))


def _complete(plan: Plan, answers: Generator[Future[Held[Answer]]], writes: bool) -> tuple[Done, Row]:
    with search.claim_search(plan) if writes else nullcontext():
        try:
            future = next(answers)
            with phase("Searching"):
                answer = future.result()
        except BrokenExecutor as error:
            raise PlinkMdrError(
                "A process of this run was killed, perhaps for want of memory. Lower --memory or --threads."
            ) from error
        done, row = answer.release()
        done.plan = plan
        if writes:
            search.write_reports(done)
            files.remove([plan.options.progress_file])
    return done, row.release()
