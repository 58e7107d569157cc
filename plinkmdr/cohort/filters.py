"""PLINK's quality filters, in its order: --mind, --geno, --hwe, --maf, --mach-r2-filter."""

import logging

import numpy as np

from plinkmdr.base.errors import InputError, NoSamplesError, NoVariantsError
from plinkmdr.base.records import MISSING
from plinkmdr.base.wording import counted
from plinkmdr.cohort.counts import Counts, count_genotypes, mach_r2
from plinkmdr.cohort.people import is_founder
from plinkmdr.cohort.settings import Filters
from plinkmdr.outcomes.base import Phenotype
from plinkmdr.store import Store

log = logging.getLogger(__name__)

_SLACK = 2.0**-44  # PLINK's, which keeps a value equal to its threshold whichever way it was rounded


def filter_people(store: Store, filters: Filters) -> np.ndarray:
    """bool[sample]: who passes --mind."""
    male, on_y = store.samples.sex == 1, store.variants.chrom == "Y"
    if filters.mind is None:
        return np.ones(len(male), bool)
    missing = np.zeros(len(male), np.int32)
    for first, calls in store.blocks():
        absent = calls == MISSING
        absent[on_y[first : first + len(calls)]] &= male
        missing += absent.sum(0, dtype=np.int32)
    passed = missing <= filters.mind * np.where(male, len(on_y), (~on_y).sum()) * (1 + _SLACK)
    if not passed.any():
        raise NoSamplesError(
            f"All people removed due to missing genotype data. Raise --mind {filters.mind:g}."
        )
    log.info("%s removed due to missing genotype data (--mind).", counted((~passed).sum(), "person"))
    return passed


class Fates:
    """For each candidate, "used" or the first reason why it is not."""

    def __init__(self, candidates: np.ndarray) -> None:
        self.reason = np.full(len(candidates), "used", object)
        self.used = candidates.copy()

    def drop(self, failed: np.ndarray, reason: str, why: str, *, always_log: bool = True) -> None:
        failed = failed & self.used
        self.reason[failed], self.used[failed] = reason, False
        if failed.any() and not self.used.any():
            raise NoVariantsError(f"No variant is left: the last {failed.sum()} were removed {why}.")
        if always_log or failed.any():
            log.info("%s removed %s.", counted(failed.sum(), "variant"), why)


def filter_variants(
    store: Store, filters: Filters, passed: np.ndarray, phenotype: Phenotype | None, status: Fates
) -> None:
    """Apply the filters of variants, judged on the people who `passed` --mind."""
    if filters.geno is None and filters.hwe is None and filters.maf is None and not filters.mach_r2_filter:
        return
    founders = passed & (is_founder(store.samples) | filters.nonfounders)
    controls = founders
    if phenotype is not None and (unaffected := founders & phenotype.kind.is_control(phenotype.values)).any():
        controls = unaffected
    if not founders.any() and (filters.hwe or filters.maf or filters.mach_r2_filter):
        flags = "--maf and --hwe count" if filters.hwe or filters.maf else "--mach-r2-filter counts"
        raise InputError(f"{flags} founders, and there are none. Add --nonfounders.")
    of_all, of_founders, of_controls = count_genotypes(store, [passed, founders, controls])
    if filters.geno is not None:
        failed = 1 - of_all.missing_rate < (1 - filters.geno) * (1 - _SLACK)
        status.drop(failed, "geno", "due to missing genotype data (--geno)")
    if filters.hwe is not None:
        tested = status.used & (store.variants.chrom != "MT")
        failed = _hardy_weinberg(of_controls, tested) < filters.hwe * (1 - _SLACK)
        status.drop(failed, "hwe", "due to the Hardy-Weinberg exact test (--hwe)")
    if filters.maf is not None:
        failed = of_founders.maf < filters.maf * (1 - _SLACK)
        status.drop(failed, "maf", "due to the minor allele threshold (--maf)")
    if filters.mach_r2_filter:
        (lowest, highest), r2 = filters.mach_r2_filter, mach_r2(store, founders, of_founders)
        failed = (r2 < lowest * (1 - _SLACK)) | (r2 > highest * (1 + _SLACK))
        status.drop(failed, "mach_r2", "due to imputation quality (--mach-r2-filter)")


def _hardy_weinberg(counts: Counts, tested: np.ndarray) -> np.ndarray:
    """float64[variant]. Variants with the same allele counts share one null distribution."""
    p = np.ones(len(tested))
    heterozygotes = counts.diploid[:, 1]
    people = counts.diploid.sum(1, dtype=np.int64)
    rare = heterozygotes + 2 * counts.diploid[:, ::2].min(1)
    order = np.flatnonzero(tested)[np.lexsort((rare[tested], people[tested]))]
    changes = np.flatnonzero(np.diff(rare[order]) | np.diff(people[order])) + 1
    for same in np.split(order, changes) if order.size else ():
        p[same] = hardy_weinberg_p(int(people[same[0]]), int(rare[same[0]]), heterozygotes[same])
    return p


def hardy_weinberg_p(people: int, rare: int, heterozygotes: np.ndarray) -> np.ndarray:
    """The exact test of Wigginton, Cutler and Abecasis (2005), given `rare` copies of the minor allele."""
    h = np.arange(rare % 2, rare - 1, 2.0)
    step = (rare - h) * (2 * people - rare - h) / ((h + 1) * (h + 2))  # P(h + 2) / P(h)
    logs = np.append(0, np.log(step).cumsum())
    logs -= logs.max()
    rising = np.sort(np.append(0, np.exp(logs[logs > -750])))  # the rest would round to 0
    no_likelier = rising.searchsorted(np.exp(logs[heterozygotes // 2]) * (1 + 1e-9), side="right")
    totals = rising.cumsum()
    return totals[no_likelier - 1] / totals[-1]
