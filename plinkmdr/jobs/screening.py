"""What a search and a scan share: running their work in pieces, and writing their reports."""

import logging
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext

from plinkmdr.base.records import Table
from plinkmdr.engine.pieces import Here, Runner
from plinkmdr.engine.record import Scan
from plinkmdr.engine.running import Progress, Search
from plinkmdr.engine.settings import SearchSettings
from plinkmdr.engine.work import Work
from plinkmdr.jobs.options import Options
from plinkmdr.jobs.plan import Plan
from plinkmdr.jobs.prefix import Outputs
from plinkmdr.jobs.progress import phase
from plinkmdr.jobs.saving import Checkpoint
from plinkmdr.jobs.subcommands import MetaOptions
from plinkmdr.reports.formats import format_of
from plinkmdr.reports.results_json import format_results
from plinkmdr.reports.schema import Results
from plinkmdr.reports.tables import format_table

logger = logging.getLogger(__name__)

ZIP = b"PK"

Advance = Callable[[Search, Progress], list[Scan]]  # runs the labellings that the job wants


def claim_with_progress(plan: Plan, outputs: Outputs) -> AbstractContextManager[None]:
    """Hold the prefix for these reports or, with --parallel, for a piece."""
    options, progress = plan.options, plan.options.progress_file
    if options.parallel:
        outputs = Outputs("--parallel", [options.job_prefix], {options.job_prefix: ZIP})
    return plan.claim(Outputs(outputs.job, [*outputs.paths, progress], {**outputs.starts, progress: ZIP}))


def report_paths(out: str, tables: Iterable[str], figures: Iterable[str], stem: str = ".mdr") -> list[str]:
    """A job's tables, by the ends of their names, its JSON and page, and what `plinkmdr report` makes."""
    exports = (f"{figure}.{kind}" for figure in figures for kind in ("svg", "pdf", "png"))
    return [*(out + end for end in tables), *(f"{out}{stem}.{end}" for end in ("json", "html", *exports))]


def own_share(settings: SearchSettings, runner: Runner) -> float:
    """Of the time that all the work would take on this machine's threads."""
    return (settings.share[1] - settings.share[0]) * settings.n_threads / (runner.threads * runner.slots())


def screen(
    plan: Plan,
    work: Work,
    checkpoint: Checkpoint | None,
    announce: Callable[[Runner], None],
    advance: Advance,
) -> list[Scan]:
    """Run the work here or on a cluster. With a `checkpoint` it resumes, and is saved."""
    options = plan.options
    with _runner(work, plan.search) as runner:
        announce(runner)
        if options.parallel:
            logger.info("This is piece %d of %d.", *options.parallel)
        search = Search(work, plan.search, checkpoint.load() if checkpoint else (), runner)
        saving = checkpoint.saving(search) if checkpoint else nullcontext()
        with saving, phase("Searching", bar=bool(checkpoint) and not options.silent) as progress:
            scans = advance(search, progress)
    if checkpoint and options.parallel:
        checkpoint.write_piece(search)
    elif checkpoint:
        checkpoint.save(search)  # the reports may take long, or fill the disk
    return scans


def _runner(work: Work, settings: SearchSettings) -> AbstractContextManager[Runner]:
    if not settings.scheduler:
        return nullcontext(Here(settings.n_threads))
    from plinkmdr.engine.cluster import connect

    return connect(work, settings)


def render_page(results: Results) -> str:
    from plinkmdr.reports import page  # which loads matplotlib

    return page.render(results)


@phase("Writing the reports")
def write_set(
    options: Options | MetaOptions,
    outputs: Outputs,
    tables: dict[str, Table],
    document: Callable[[], Results],
    stem: str = ".mdr",
    page: Callable[[Results], str] = render_page,
) -> None:
    """Write the tables, by their paths, the JSON and the page, all or none; and log the finding."""
    texts = {path: format_table(table) for path, table in tables.items() if path in outputs.paths}
    try:
        texts[f"{options.out}{stem}.json"] = format_results(results := document())
        if not options.no_html:
            texts[f"{options.out}{stem}.html"] = page(results)
    except Exception:
        outputs.replace(texts)  # a bug in describing it must not cost the search
        raise
    outputs.replace(texts)
    logger.info("%s", format_of(results).summary(results))
    first, *others = texts
    logger.info(
        "Reports written to %s + %s.",
        first,
        " + ".join(path.removeprefix(options.out + stem) for path in others),
    )
