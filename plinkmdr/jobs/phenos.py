"""Several outcomes in one run: a search or a scan of each, and a summary that allows for their number."""

import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import closing, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

from plinkmdr.base import files
from plinkmdr.base.errors import InputError, PieceError, UsageError
from plinkmdr.base.records import ALPHA, Row, Table, rows_of
from plinkmdr.base.wording import counted, listed
from plinkmdr.cohort.people import outcome_columns
from plinkmdr.cohort.shared import Shared
from plinkmdr.inference.phenos import strongest, summary_table
from plinkmdr.jobs import saving, scan, search
from plinkmdr.jobs.log import quiet
from plinkmdr.jobs.plan import Plan
from plinkmdr.jobs.prefix import Outputs
from plinkmdr.jobs.screening import claim_with_progress
from plinkmdr.jobs.turns import Done, Turn, Turns, turns
from plinkmdr.readers.importing import read_genotypes
from plinkmdr.reports.tables import format_table

logger = logging.getLogger(__name__)


def run(
    plan: Plan,
    *,
    writes: bool = True,
    each: Callable[[str, Done], None] = lambda *_: None,
    how: Turns = turns,
) -> Table:
    """OUT.mdr.phenos. `each` is given every outcome's result in turn. A piece only notes that it ended."""
    options, path = plan.options, plan.options.out + ".mdr.phenos"
    outputs = Outputs("a run of several outcomes", [path], {path: b"PHENO\tN"})
    with claim_with_progress(plan, outputs) if writes else nullcontext(), _shared(plan) as shared:
        saving.withdraw_piece(options)
        loading = replace(plan.loading, shared=shared)
        plans = [
            replace(plan, options=replace(options, pheno_name=name, all_pheno=False, out=out), one_of=loading)
            for name, out in _prefixes(shared.names, options.out).items()
        ]
        with closing(how(plans, shared, partial(_row, len(plans)), writes)) as in_turn:
            table = summary_table(list(_rows(shared, in_turn, each)))
        if options.parallel:
            ended = saving.Saved(saving.outcomes_fingerprint(shared.names), options, os.getcwd(), [])
            saving.write(options.job_prefix, ended)
            files.remove([options.progress_file])
        elif all(n is None for n in table["N"]):
            raise InputError("No outcome could be analysed. The warnings above say why.")
        elif writes:
            outputs.replace({path: format_table(table)})
            logger.info("\n%s\nSummary written to %s.", _finding(rows_of(table)), path)
    return table


def _rows(shared: Shared, in_turn: Iterator[Turn], each: Callable[[str, Done], None]) -> Iterator[Row]:
    for number, (name, turn) in enumerate(zip(shared.names, in_turn, strict=True), 1):
        logger.info("\nOutcome %d of %d: %s.", number, len(shared.names), name)
        try:
            found = turn()
        except InputError as error:
            # The fault is not this outcome's, or costs nothing to mend first.
            if isinstance(error, PieceError) or not shared.stores:
                raise
            logger.warning("%s is left out. %s", name, error)
            found = None
        if found:
            each(name, found[0])
        yield {"PHENO": name} | (found[1] if found else {})


def _shared(plan: Plan) -> Shared:
    for path in filter(Path.is_fifo, map(Path, plan.options.input_files)):
        raise InputError(f"{path} is a pipe, which several outcomes cannot share. Give the file.")
    loading, named = plan.loading, plan.options.pheno_name
    with quiet(), read_genotypes(loading.reading, loading.narrowing) as source:
        columns = partial(outcome_columns, source.samples, loading, named if isinstance(named, tuple) else ())
        return Shared([column.name for column in columns()], columns)


def _prefixes(names: list[str], out: str) -> dict[str, str]:
    prefixes, seen = (
        {name: out + "." + re.sub(r"[^\w.+-]", "_", name)[:100] for name in names},
        dict[str, str](),
    )
    for name, prefix in prefixes.items():
        if (other := seen.setdefault(prefix.casefold(), name)) != name:
            raise UsageError(
                f"The outcomes {other} and {name} would both be written to {prefix}. Rename one."
            )
    return prefixes


def _row(n_outcomes: int, done: Done) -> Row:
    return strongest(_hits(done, n_outcomes), n_outcomes) | {"N": done.json["study"]["rows"]}


def _hits(done: Done, n_outcomes: int) -> list[Row]:
    """With more replicates where those of its own run were too few to survive the correction."""
    options, hits = done.plan.options, done.json["hits"]
    lowest = 1 / (1 + options.mperm)
    if (
        isinstance(done, scan.Scanned)
        or lowest * n_outcomes <= ALPHA
        or not any(hit["P_ASSOC"] == lowest for hit in hits)
    ):
        return hits
    more = replace(options, mperm=round(2 * n_outcomes / ALPHA), perm=False)
    logger.info("No replicate was as good, so the summary draws %s.", counted(more.mperm, "replicate", ","))
    try:
        with quiet():
            return rows_of(
                search.analyse(replace(done.plan, options=more), done.result.cohort).tables["hits"]
            )
    except UsageError:  # of a search beyond --max-hours or --memory
        logger.warning(
            f"That is beyond this run's limits, so P_ASSOC_ADJ of {options.pheno_name} may be too large. "
            f"Run again with --mperm {more.mperm}."
        )
        return hits


def _finding(rows: list[Row]) -> str:
    found = (
        (words, [row["PHENO"] for row in rows if row["EVIDENCE"] in kinds])
        for words, kinds in (("interaction", ["interaction"]), ("association", ["local", "association"]))
    )
    said = " and ".join(f"evidence of {words} for {listed(names)}" for words, names in found if names)
    said = said or "no evidence of association or interaction"
    return f"Allowing for {counted(len(rows), 'outcome')}, there is {said}."
