"""plinkmdr merge: the reports of an analysis, from the pieces that --parallel wrote."""

import contextlib
import glob
import itertools
import logging
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from plinkmdr.base.errors import InputError, OpenError, PieceError
from plinkmdr.base.records import Row, Table
from plinkmdr.base.wording import counted
from plinkmdr.cohort.shared import Shared
from plinkmdr.engine import running
from plinkmdr.engine.record import Scan
from plinkmdr.engine.work import Models, Work
from plinkmdr.jobs import phenos, saving, scan, search
from plinkmdr.jobs.plan import Plan
from plinkmdr.jobs.saving import Checkpoint, Saved
from plinkmdr.jobs.subcommands import MergeOptions
from plinkmdr.jobs.turns import Done, Summarise, Turn

logger = logging.getLogger(__name__)

CHANGED = "The input files have changed since the pieces ran: restore them, or run again."

Merged = Callable[[Work, Checkpoint], list[Scan]]


def run(given: MergeOptions) -> Done | Table:
    """Read the inputs that the pieces name, and write the reports. Several outcomes give their summary."""
    saved = read_pieces(out := given.out)
    directory = _inputs_directory(saved[0])
    if not os.path.samefile(directory, os.curdir):
        out = os.path.join(os.getcwd(), out)
    running_options: dict[str, Any] = {name: value for name, value in vars(given).items() if value} | {
        "out": out
    }
    alone: dict[str, Any] = {
        "parallel": None,
        "scheduler": None,
        "threads": None,
        "device": "cpu",
        "silent": False,
    }
    plan = Plan(replace(saved[0].options, **alone | running_options))
    with contextlib.chdir(directory):
        try:
            if plan.options.several_outcomes:
                return phenos.run(plan, how=partial(_turns, saved[0]))
            return _merge(plan, saved)
        except OpenError as error:
            raise OpenError(
                f"{error} If the inputs have moved, run piece 1 again with the new names: it keeps its work."
            ) from error


def _turns(
    saved: Saved, plans: Sequence[Plan], shared: Shared, summarise: Summarise, writes: bool
) -> Generator[Turn]:
    if saving.outcomes_fingerprint(shared.names) != saved.fingerprint:
        raise PieceError(CHANGED)

    def turn(plan: Plan) -> tuple[Done, Row]:
        return (done := _merge(plan)), summarise(done)

    return (partial(turn, plan) for plan in plans)


def _merge(plan: Plan, known: list[Saved] | None = None) -> Done:
    """Pieces that are not `known` are read after the inputs, as an outcome that is left out has none."""

    def merged(work: Work, checkpoint: Checkpoint) -> list[Scan]:
        saved = known or read_pieces(plan.options.out)
        logger.info("Merging %s.", counted(len(saved), "piece"))
        if checkpoint.fingerprint != saved[0].fingerprint:
            raise PieceError(CHANGED)
        return running.merge(work, plan.search, [piece for file in saved for piece in file.pieces])

    with (scan.claim_scan if plan.options.scan else search.claim_search)(plan):
        return _merge_scan(plan, merged) if plan.options.scan else _merge_search(plan, merged)


def _merge_search(plan: Plan, merged: Merged) -> search.Finished:
    cohort, design, log = search.prepare(plan)
    scans = merged(Models(design), Checkpoint(cohort, design, plan.options))
    search.write_reports(finished := search.finish(plan, cohort, design, scans, log))
    return finished


def _merge_scan(plan: Plan, merged: Merged) -> scan.Scanned:
    with scan.prepare(plan) as prepared:
        scanned = scan.finish(plan, prepared, merged(prepared.genome, prepared.checkpoint(plan.options)))
    scan.write_reports(scanned)
    return scanned


def read_pieces(out: str) -> list[Saved]:
    """Pieces 1 to N of one analysis, or else a PieceError that names each that is wrong."""
    saved: dict[int, Saved] = {}
    faults: dict[int, str] = {}
    name = re.compile(re.escape(os.path.basename(out)) + r"\.piece([1-9][0-9]*)")
    for path in glob.glob(f"{glob.escape(out)}.piece*"):
        if match := name.fullmatch(os.path.basename(path)):
            try:
                if (file := saving.read(path)).done < 1:
                    raise InputError("unfinished")
                saved[int(match[1])] = file
            except InputError as error:
                faults[int(match[1])] = str(error)
    if not saved and not faults:
        raise PieceError(f"There are no pieces named {out}.pieceK: give the --out of the --parallel runs.")
    if saved:
        faults = _misfits(dict(sorted(saved.items()))) | faults
    if faults:
        numbers = defaultdict(list)
        for number, fault in sorted(faults.items()):
            numbers[fault].append(number)
        listed = "; ".join(f"{_named(which)} {fault}" for fault, which in numbers.items())
        raise PieceError(f"Cannot merge {out}: {listed}. Run again, or remove, each such {out}.pieceK.")
    return [saved[number] for number in sorted(saved)]


def _misfits(saved: dict[int, Saved]) -> dict[int, str]:
    """What is wrong with each piece, by the analysis that has the largest part of its pieces there."""
    kinds = {
        number: (
            (file.options.parallel or (1, 1))[1],
            file.fingerprint,
            b"".join(p.weights.tobytes() for p in file.pieces),
        )
        for number, file in saved.items()
    }
    counts = Counter(kinds.values())
    total, fingerprint, weights = max(counts, key=lambda kind: counts[kind] / kind[0])
    faults = {number: f"missing (of {total})" for number in range(1, total + 1) if number not in saved}
    for number, kind in kinds.items():
        if kind[:2] != (total, fingerprint):
            faults[number] = "from another analysis"
        elif kind[2] != weights:
            faults[number] = "from a machine that rounds the regression's weights differently"
        elif saved[number].options.parallel != (number, total):
            faults[number] = "a copy of another"
    return faults


def _named(numbers: list[int]) -> str:
    """With the numbers as sbatch --array takes them."""
    runs = ([n for _, n in run] for _, run in itertools.groupby(enumerate(numbers), lambda at: at[1] - at[0]))
    listed = ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"pieces {listed} are" if len(numbers) > 1 else f"piece {listed} is"


def _inputs_directory(saved: Saved) -> str:
    """Where the pieces ran, unless the study has since been moved here."""

    def inputs_in(directory: str) -> int:
        return sum(os.path.exists(os.path.join(directory, path)) for path in saved.options.input_files)

    return max(filter(os.path.isdir, [saved.directory, os.curdir]), key=inputs_in)
