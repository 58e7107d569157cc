"""The search: the one way through the stages."""

import logging
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from functools import cached_property, partial

from plinkmdr.base import files
from plinkmdr.base.machine import MAX_ORDER
from plinkmdr.base.records import Table
from plinkmdr.base.wording import counted
from plinkmdr.cohort.load import load_cohort
from plinkmdr.cohort.record import Cohort
from plinkmdr.design.record import Design
from plinkmdr.engine import costs, limits
from plinkmdr.engine.pieces import Runner
from plinkmdr.engine.record import Scan, first_labellings, join_scans
from plinkmdr.engine.running import Progress, Search
from plinkmdr.engine.space import Space
from plinkmdr.engine.work import Models
from plinkmdr.inference.association import AssociationTest
from plinkmdr.inference.details import make_details
from plinkmdr.inference.result import Result, make_result, permutation_tests
from plinkmdr.inference.sets import set_table
from plinkmdr.jobs.log import recording
from plinkmdr.jobs.options import Options
from plinkmdr.jobs.plan import Plan
from plinkmdr.jobs.prefix import Outputs
from plinkmdr.jobs.progress import phase, time_to_come
from plinkmdr.jobs.saving import Checkpoint, withdraw_piece
from plinkmdr.jobs.screening import (
    Advance,
    claim_with_progress,
    own_share,
    render_page,
    report_paths,
    screen,
    write_set,
)
from plinkmdr.jobs.sharing import Reports, check_min_count
from plinkmdr.reports.results_json import document, json_start
from plinkmdr.reports.schema import FORMAT, Results

logger = logging.getLogger(__name__)

REPORT_SECONDS, PERSON_SECONDS = 1.0, 1.5e-5  # to draw the page; and a person's part in effects and tables
FIRST_ADAPTIVE_BLOCK = 256  # labellings; each later block doubles the total
TABLES = {"mdr": ".mdr"} | {
    name: f".mdr.{name}"
    for name in ("top", "cells", "cv", "snps", "folds", "mperm", "hits", "effects", "sets")
}
FIGURES = ("error", "null", "graph", "dendrogram", *(f"cells{order + 1}" for order in range(MAX_ORDER)))
FIGURES += ("hit1", "hit2", "hit3", "curves")


@dataclass(repr=False, eq=False)
class Finished:
    result: Result
    plan: Plan
    log: list[str]  # the lines that say who and what was left out

    @property
    def tables(self) -> dict[str, Table]:
        """The search's own, which cost nothing more."""
        return self.result.tables

    @cached_property
    def reports(self) -> Reports:
        result, options = self.result, self.plan.options
        details = make_details(result, limits.fitting_threads(result.design, self.plan.search))
        results = document(result, details, asdict(options), self.log)
        return Reports.shared(result.tables | details.tables, results, options)

    @property
    def json(self) -> Results:
        return self.reports.json

    @cached_property
    def page(self) -> str:
        return render_page(self.json)


def run(plan: Plan) -> Finished | None:
    """Search, with a log, saved progress and reports. A piece of a job array has no result."""
    options, finished, start = plan.options, None, time.monotonic()
    with claim_search(plan):
        withdraw_piece(options)
        cohort, design, log = prepare(plan)
        scans = screen(
            plan, Models(design), Checkpoint(cohort, design, options), *_steps(design, plan, start)
        )
        if not options.parallel:
            write_reports(finished := finish(plan, cohort, design, scans, log))
        files.remove([options.progress_file])
    return finished


def analyse(plan: Plan, cohort: Cohort | None = None) -> Finished:
    """Search the plan's inputs, or a cohort in memory, and write nothing."""
    start = time.monotonic()
    cohort, design, log = prepare(plan, cohort)
    scans = screen(plan, Models(design), None, *_steps(design, plan, start))
    return finish(plan, cohort, design, scans, log)


def prepare(plan: Plan, cohort: Cohort | None = None) -> tuple[Cohort, Design, list[str]]:
    """The cohort, its design, and the lines logged in making them."""
    with recording() as log:
        with phase("Reading"):
            cohort = cohort or load_cohort(plan.loading)
        with phase("Weighing the rows"):
            design = plan.design(cohort)
    check_min_count(design, plan.options)
    return cohort, design, log


def finish(plan: Plan, cohort: Cohort, design: Design, scans: list[Scan], log: list[str]) -> Finished:
    with phase("Testing the listed models") as progress:
        threads = limits.fitting_threads(design, plan.search)
        result = make_result(
            cohort, design, scans, adaptive=plan.options.perm, threads=threads, progress=progress
        )
    with phase("Testing the pairs of sets") as progress:
        if sets := set_table(cohort, design, plan.search, len(result.association.maxt) - 1, progress):
            result.tables["sets"] = sets
    return Finished(result, plan, log)


def claim_search(plan: Plan) -> AbstractContextManager[None]:
    return claim_with_progress(plan, _outputs(plan.options))


def _outputs(options: Options) -> Outputs:
    """--folds OUT.mdr.folds asks for the last run's folds again, so that file then stays as it is."""
    paths = report_paths(options.out, TABLES.values(), FIGURES)
    if files.same_file(options.folds or "", folds := options.out + TABLES["folds"]):
        paths.remove(folds)
    return Outputs(
        "a search", paths, {paths[0]: b"ORDER\tSNPS", options.out + ".mdr.json": json_start(FORMAT)}
    )


def write_reports(finished: Finished) -> None:
    options = finished.plan.options
    with phase("Estimating the effects"):
        reports = finished.reports
    tables = {
        options.out + suffix: reports.tables[name]
        for name, suffix in TABLES.items()
        if name in reports.tables
    }
    write_set(options, _outputs(options), tables, lambda: reports.json, page=lambda _: finished.page)


def _steps(design: Design, plan: Plan, start: float) -> tuple[Callable[[Runner], None], Advance]:
    return partial(_announce, design, plan, start), partial(_scan, design, plan.options)


def _announce(design: Design, plan: Plan, start: float, runner: Runner) -> None:
    """Log what will be searched and how long that will take, or refuse a search beyond the limits."""
    options, settings = plan.options, plan.search
    seconds = limits.check_limits(design, settings, 1 + options.mperm, own_share(settings, runner))
    if not options.parallel:
        seconds += REPORT_SECONDS * (not options.no_html) + costs.slowness() * PERSON_SECONDS * len(
            design.row_fold
        )
        seconds += costs.set_seconds(Space(design), settings)
    orders = Space(design).orders(options.order)
    logger.info(
        "Searching %s with %s (seed %d); this should take %s.",
        f"orders {orders[0]} to {orders[-1]}" if len(orders) > 1 else f"order {orders[0]}",
        ("at most " if options.perm else "") + counted(options.mperm, "replicate", ","),
        options.seed,
        time_to_come(seconds, time.monotonic() - start, " at most" if options.perm else ""),
    )


def _scan(design: Design, options: Options, work: Search, progress: Progress) -> list[Scan]:
    """Scan every labelling or, with --perm, as many as settle the p-values."""
    total = 1 + options.mperm

    def scan(first: int, stop: int) -> list[Scan]:
        def report(done: float) -> None:
            progress((first + done * (stop - first)) / total)

        return work.run(range(first, stop), report)

    done = min(FIRST_ADAPTIVE_BLOCK, total) if options.perm else total
    scans = scan(0, done)
    for_mdr = None  # the labellings that settled MDR's own p-values, which more would shift
    while done < total:
        for_mdr = for_mdr or (done if permutation_tests(design, scans, adaptive=True).settled() else None)
        if for_mdr and AssociationTest(scans, adaptive=True).settled():
            break
        first, done = done, min(2 * done, total)
        scans = [join_scans(both) for both in zip(scans, scan(first, done), strict=True)]
    if options.perm:
        logger.info("--perm: stopped after %s.", counted(done - 1, "replicate", ","))
    return [first_labellings(scan, for_mdr or done) for scan in scans]
