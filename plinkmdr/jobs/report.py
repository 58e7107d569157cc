"""plinkmdr report: the page and the figures, from OUT.mdr.json alone."""

import logging

from plinkmdr.base import files
from plinkmdr.jobs.sharing import without_folders
from plinkmdr.jobs.subcommands import ReportOptions
from plinkmdr.reports import figures, page
from plinkmdr.reports.schema import read_results

logger = logging.getLogger(__name__)


def run(options: ReportOptions) -> None:
    results = without_folders(read_results(options.results))
    prefix = options.out or options.results.removesuffix(".json").removesuffix(".mdr")
    contents: dict[str, str | bytes] = {f"{prefix}.mdr.html": page.render(results)}
    for kind in options.figures:
        contents |= {
            f"{prefix}.mdr.{name}.{kind}": file for name, file in figures.draw(results, kind).items()
        }
    files.protect([options.results], list(contents))
    files.write_texts(contents)
    logger.info("Written: %s.", " + ".join(contents))
