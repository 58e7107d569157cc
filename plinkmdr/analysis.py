"""The one way through the stages. The command and the Python API are doors onto it."""

import logging
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext

from plinkmdr import engine, files
from plinkmdr.cohort import load_cohort, make_store
from plinkmdr.cohort.people import NOTHING_HELD, Held
from plinkmdr.cohort.record import Cohort
from plinkmdr.design import build_design, tucc_files
from plinkmdr.design.record import Design
from plinkmdr.engine.pieces import Here, Runner
from plinkmdr.engine.record import Scan
from plinkmdr.engine.running import Search, join_scans
from plinkmdr.errors import UsageError
from plinkmdr.inference.result import Result, make_result, permutation_tests
from plinkmdr.options import Options
from plinkmdr.reports.log import listening
from plinkmdr.reports.outputs import claim, outputs_of, write_reports
from plinkmdr.reports.progress import duration, progress_bar
from plinkmdr.reports.schema import read_results
from plinkmdr.saving import Checkpoint, withdraw_piece
from plinkmdr.wording import counted

logger = logging.getLogger(__name__)

FIRST_ADAPTIVE_BLOCK = 256  # labellings; each later block doubles the total


def run(options: Options, held: Held = NOTHING_HELD) -> Result | None:
    """Do the job that the options describe, with its log and files. Only a search has a Result."""
    with claim(options):
        if options.make_store:
            make_store(options, held)
        elif options.tucc:
            written = tucc_files(load_cohort(options, held=held), options)
            outputs_of(options).replace(written)
            logger.info("--tucc: %s written.", " + ".join(written))
        elif options.apply:
            from plinkmdr.apply import apply_models
            from plinkmdr.reports.replication import write_replication

            write_replication(options.out, apply_models(read_results(options.apply), options, held))
        else:
            return _search_job(options, held)
    return None


def _search_job(options: Options, held: Held) -> Result | None:
    withdraw_piece(options)
    cohort, design, log = prepare(options, held)
    checkpoint = Checkpoint(cohort, design, options)
    with _runner(design, options) as runner:
        announce(design, options, runner)
        work = Search(design, options, checkpoint.load(), runner)
        with checkpoint.saving(work), progress_bar("Searching", options.silent) as progress:
            scans = search(design, options, progress, work)
    if options.parallel:
        result = None
        checkpoint.write_piece(work)
    else:
        checkpoint.save(work)  # the reports may take long, or fill the disk
        result = make_result(cohort, design, options, scans, log)
        write_reports(result)
    files.remove([options.progress_file])
    return result


def prepare(options: Options, held: Held = NOTHING_HELD) -> tuple[Cohort, Design, list[str]]:
    """The cohort, its design, and the lines logged in making them."""
    log: list[str] = []
    with listening(lambda text, level: log.append(text)):
        cohort = load_cohort(options, held=held)
        return cohort, build_design(cohort, options), log


def analyse(cohort: Cohort, options: Options) -> Result:
    """Search a cohort in memory, and write nothing."""
    return analyse_design(cohort, build_design(cohort, options), options)


def analyse_design(cohort: Cohort, design: Design, options: Options, log: Sequence[str] = ()) -> Result:
    if options.parallel:
        raise UsageError("--parallel writes a piece to a file, so it cannot be used in memory.")
    with _runner(design, options) as runner:
        announce(design, options, runner)
        scans = search(design, options, work=Search(design, options, runner=runner))
    return make_result(cohort, design, options, scans, log)


def _runner(design: Design, options: Options) -> AbstractContextManager[Runner]:
    if not options.scheduler:
        return nullcontext(Here(options.n_threads))
    from plinkmdr.engine.cluster import connect

    return connect(design, options)


def announce(design: Design, options: Options, runner: Runner) -> None:
    """Log what will be searched and how long that will take, or refuse a search beyond the limits."""
    share = options.n_threads / (runner.threads * runner.slots() * options.n_pieces)
    seconds = engine.check_limits(design, options, 1 + options.mperm, share)
    if options.parallel:
        logger.info("This is piece %d of %d.", *options.parallel)
    orders = engine.orders(design, options)
    logger.info(
        "Searching %s with %s (seed %d); this should take %s.",
        f"orders {orders[0]} to {orders[-1]}" if len(orders) > 1 else f"order {orders[0]}",
        ("at most " if options.perm else "") + counted(options.mperm, "replicate", ","),
        options.seed,
        duration(seconds) + (" at most" if options.perm else ""),
    )


def search(
    design: Design,
    options: Options,
    progress: Callable[[float], None] | None = None,
    work: Search | None = None,
) -> list[Scan]:
    """Scan every labelling or, with --perm, as many as settle the p-values."""
    total, run = 1 + options.mperm, (work or Search(design, options)).run

    def scan(first: int, stop: int) -> list[Scan]:
        def report(done: float) -> None:
            if progress:
                progress((first + done * (stop - first)) / total)

        return run(range(first, stop), report)

    done = min(FIRST_ADAPTIVE_BLOCK, total) if options.perm else total
    scans = scan(0, done)
    while done < total and not permutation_tests(design, options, scans).settled():
        first, done = done, min(2 * done, total)
        scans = [join_scans(both) for both in zip(scans, scan(first, done), strict=True)]
    if options.perm:
        logger.info("--perm: stopped after %s.", counted(done - 1, "replicate", ","))
    return scans
