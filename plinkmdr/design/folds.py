"""Dealing rows into folds."""

import heapq
import logging
from dataclasses import dataclass

import numpy as np

from plinkmdr.base.draws import shuffled, stream, uniforms_for
from plinkmdr.base.errors import InputError
from plinkmdr.cohort.record import Cohort
from plinkmdr.design.rows import Rows
from plinkmdr.design.settings import DesignSettings
from plinkmdr.fitting.groups import mixed, number_groups

logger = logging.getLogger(__name__)

MAX_FOLDS = 2**15  # fold numbers are shuffled as int16, like labels


@dataclass(frozen=True)
class Folds:
    row_fold: np.ndarray  # int[row] from 0
    count: int  # 0 without cross-validation
    blind: bool  # dealt without sight of the outcome, so that replicates may ignore them


def make_folds(
    cohort: Cohort, rows: Rows, settings: DesignSettings, names: tuple[str, str], by_status: bool
) -> Folds:
    """The folds of --folds or --cv. `by_status` spreads each class of unrelated rows evenly over them.

    `names` are the words for one of the rows' units, and for several.
    """
    if cohort.given_fold is not None:
        return _given(cohort, rows, cohort.given_fold[rows.sample], settings.seed, by_status, names[0])
    if settings.cv == 0:
        return Folds(np.zeros(len(rows), np.int64), 0, blind=True)
    _check_enough(cohort, rows, 2 if settings.cv == "loo" else settings.cv, names[1])
    if settings.cv == "loo":
        unit = np.arange(len(rows)) if rows.unit is None else rows.unit
        return Folds(unit, int(unit.max()) + 1, blind=True)
    return Folds(_deal(rows, settings.cv, settings.seed, by_status), settings.cv, blind=not by_status)


def _deal(rows: Rows, count: int, seed: int, by_status: bool) -> np.ndarray:
    if rows.unit is not None:
        return _deal_units(np.bincount(rows.unit), count, seed)[rows.unit]
    group = np.zeros(len(rows), np.int64) if rows.cluster is None else rows.cluster
    if by_status:
        group = rows.outcome.astype(np.int64)
    # Each group's deal starts where the last one's stopped, so that the folds' sizes are even too.
    fold = np.empty(len(rows), np.int16)
    fold[np.argsort(group, kind="stable")] = np.arange(len(rows)) % count
    return shuffled(fold, group, stream(seed, "folds"), 1, 2)[0].astype(np.int64)


def _deal_units(size: np.ndarray, count: int, seed: int) -> np.ndarray:
    """int[unit]: the largest units first, equals in random order, each to the fold with the fewest rows."""
    unit_fold = np.empty(len(size), np.int64)
    loads = [(0, fold) for fold in range(count)]
    for unit in np.lexsort((uniforms_for("folds", len(size), seed), -size)):
        load, fold = loads[0]
        unit_fold[unit] = fold
        heapq.heapreplace(loads, (load + int(size[unit]), fold))
    return unit_fold


def _check_enough(cohort: Cohort, rows: Rows, count: int, units: str) -> None:
    sizes = cohort.kind.group_sizes(rows.outcome) if rows.unit is None else {units: rows.unit.max() + 1}
    what, size = min(sizes.items(), key=lambda item: item[1])
    if size < count:
        raise InputError(
            f"There are fewer {what} ({size}) than folds ({count}). Lower --cv, or use --cv 0 to search "
            "without cross-validation."
        )
    if count > MAX_FOLDS:
        raise InputError(f"--cv takes at most {MAX_FOLDS} folds. Use --cv loo for a fold for each person.")


def _given(cohort: Cohort, rows: Rows, given: np.ndarray, seed: int, by_status: bool, what: str) -> Folds:
    def person(where: np.ndarray) -> str:
        sample = rows.sample[np.argmax(where)]
        return f"{cohort.samples.fid[sample]} {cohort.samples.iid[sample]}"

    if (given < 0).any():
        raise InputError(
            f"--folds gives no fold to {person(given < 0)}, who is analysed. List everyone, or leave "
            "people out with --remove."
        )
    fold = number_groups(given)
    count = int(fold.max()) + 1
    if count < 2:
        raise InputError("--folds puts everyone in one fold. Use --cv 0 for no cross-validation.")
    if rows.unit is not None and (split := mixed(fold, rows.unit)).any():
        raise InputError(
            f"--folds splits the {what} of {person(split[rows.unit])} between folds, so testing would not "
            f"be independent of training. Give each {what} one fold."
        )
    logger.info(f"--folds: {count} folds.")
    # Folds from a file may have been dealt by outcome, unless they are the very ones dealt blind here.
    blind = count == len(rows) or (not by_status and np.array_equal(fold, _deal(rows, count, seed, False)))
    return Folds(fold, count, blind)
