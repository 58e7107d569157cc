"""The files under an --out prefix: which there are, what must not be lost, and writing a search's."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from plinkmdr import files
from plinkmdr.errors import InputError, OpenError
from plinkmdr.flags import command_line
from plinkmdr.jobs import prefix
from plinkmdr.options import Options
from plinkmdr.readers import genotype_files
from plinkmdr.reports.finding import summary
from plinkmdr.reports.results_json import document, format_results
from plinkmdr.reports.tables import format_table
from plinkmdr.store import Store
from plinkmdr.values import MAX_ORDER

if TYPE_CHECKING:
    from plinkmdr.inference.result import Result

logger = logging.getLogger(__name__)

TABLES = {"mdr": ".mdr"} | {name: f".mdr.{name}" for name in ("top", "cells", "cv", "snps", "folds", "mperm")}
APPLY_REPORTS = (".mdr.apply", ".mdr.apply.cells", ".mdr.apply.snps", ".mdr.apply.risk")
FIGURES = ("error", "null", "graph", "dendrogram", *(f"cells{order + 1}" for order in range(MAX_ORDER)))
EXPORTS = tuple(f".mdr.{figure}.{kind}" for figure in FIGURES for kind in ("svg", "pdf", "png"))
REPORTS = (*TABLES.values(), ".mdr.json", ".mdr.html", *EXPORTS)
ZIP = b"PK"


class _StoreFile(prefix.Outputs):
    def is_own(self, path: str) -> bool:
        with suppress(InputError), Store(path):
            return True
        return False


def outputs_of(options: Options) -> prefix.Outputs:
    out = options.out
    if options.make_store:
        return _StoreFile("--make-store", [out + ".h5"])
    if options.tucc:
        return prefix.Recorded("--tucc", [f"{out}.tucc.{end}" for end in ("bed", "bim", "fam")])
    if options.apply:
        return prefix.Outputs("--apply", [out + suffix for suffix in APPLY_REPORTS])
    if options.parallel:
        return prefix.Outputs("--parallel", [options.job_prefix], {options.job_prefix: ZIP})
    reports = [out + suffix for suffix in REPORTS if not _is_given_folds(options, suffix)]
    return prefix.Outputs("a search", reports, {out + ".mdr": b"ORDER\tSNPS"})


@contextmanager
def claim(options: Options) -> Iterator[None]:
    """Hold the prefix and start the log, unless an input or another program's file would be lost."""
    outputs = outputs_of(options)
    if not (options.make_store or options.tucc or options.apply):
        progress = options.progress_file
        outputs = prefix.Outputs(outputs.job, [*outputs.paths, progress], {**outputs.starts, progress: ZIP})
    part_of = options.out if options.parallel else None
    with prefix.claim(options.job_prefix, command_line(options), outputs, _inputs(options), part_of=part_of):
        yield


def write_reports(result: "Result") -> None:
    """Write every report of a search, all or none, and log the finding."""
    options = result.options
    texts = {
        options.out + suffix: format_table(result.tables[name])
        for name, suffix in TABLES.items()
        if not _is_given_folds(options, suffix)
    }
    try:
        results = document(result)
        texts[options.out + ".mdr.json"] = format_results(results)
        if not options.no_html:
            from plinkmdr.reports.page import render

            texts[options.out + ".mdr.html"] = render(results)
    except Exception:
        outputs_of(options).replace(texts)  # a bug in describing it must not cost the search
        raise
    outputs_of(options).replace(texts)
    logger.info(summary(results))
    first, *others = texts
    logger.info("Reports written to %s + %s.", first, " + ".join(path.removeprefix(first) for path in others))


def _inputs(options: Options) -> list[str]:
    paths = options.input_files
    if not options.merge_list or os.path.isfile(options.merge_list):  # a pipe can be read only once
        with suppress(OpenError, InputError):  # the reader will say so, in the log too
            paths += genotype_files(options)
    return paths


def _is_given_folds(options: Options, suffix: str) -> bool:
    """--folds OUT.mdr.folds asks for the last run's folds again. That file then stays as it is."""
    return suffix == TABLES["folds"] and files.same_file(options.folds or "", options.out + suffix)
