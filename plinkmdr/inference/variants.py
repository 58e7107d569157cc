"""What OUT.mdr.snps says of each analysed variant alone: its genotypes by class, and two tests."""

import math

import numpy as np

from plinkmdr.base.records import Table
from plinkmdr.cohort.filters import hardy_weinberg_p
from plinkmdr.cohort.people import is_founder
from plinkmdr.cohort.record import Cohort
from plinkmdr.design.record import Design
from plinkmdr.fitting.regression import UNEXPLAINED, one_thread
from plinkmdr.fitting.top_term import TINY
from plinkmdr.inference.counts import class_members

AT_ONCE = 16  # variants


def variant_table(cohort: Cohort, design: Design) -> Table:
    """The cohort's table, with these columns at its right. They are NA for a variant that was not used."""
    n_variants = len(cohort.variants)
    with one_thread():
        z = _scores(design, n_variants)
    p = [None if value is None else max(math.erfc(abs(value) / math.sqrt(2)), TINY) for value in z]
    added = {"P_HWE": _hardy_weinberg(cohort), "Z_SNP": z, "P_SNP": p} | _counts(design, n_variants)
    number = {name: at for at, name in enumerate(cohort.variants.id)}
    places = [number.get(name) for name in cohort.snps.get("SNP", [])]
    return cohort.snps | {
        column: [None if at is None else values[at] for at in places] for column, values in added.items()
    }


def _genotypes(calls: np.ndarray, member: np.ndarray) -> list[int]:
    return [int(np.count_nonzero((calls == copies) & member)) for copies in range(3)]


def _counts(design: Design, n_variants: int) -> Table:
    """Each count of the outcome's, with a column for 0, 1 and 2 copies of A1."""
    table: Table = {}
    for name, member in class_members(design).items():
        counts = [_genotypes(calls, member) for calls in design.calls[:n_variants]]
        table |= {f"{name}_{copies}": [own[copies] for own in counts] for copies in range(3)}
    return table


def _hardy_weinberg(cohort: Cohort) -> list[float | None]:
    """Among the founders who are controls, if any are, as --hwe has it; on X, among all but males."""
    founders = is_founder(cohort.samples)
    controls = founders & cohort.kind.is_control(cohort.outcome)
    people, found = controls if controls.any() else founders, list[float | None]()
    for chrom, calls in zip(cohort.variants.chrom, cohort.calls, strict=False):
        major, both, minor = _genotypes(calls, people & (cohort.samples.sex != 1) if chrom == "X" else people)
        tested = chrom not in ("Y", "MT") and (size := major + both + minor)
        found.append(
            float(hardy_weinberg_p(size, both + 2 * min(major, minor), np.array(both))) if tested else None
        )
    return found


def _scores(design: Design, n_variants: int) -> list[float | None]:
    """The score test of the allele count, given the covariates. A missing call takes the mean count."""
    if (likelihood := design.likelihood) is None:
        return [None] * n_variants
    covariates, rows = design.regressors, np.arange(len(likelihood))
    point, width, found = design.null_point, len(covariates), list[float | None]()
    related = likelihood.has_relatives(design.row_family)
    for first in range(0, n_variants, AT_ONCE):
        variants = range(first, min(first + AT_ONCE, n_variants))
        x = np.vstack([covariates, *(design.centred_amounts(variant, rows) for variant in variants)])
        gram = point.information(x)
        left = np.hstack([-point.solve(gram[:width, :width], gram[:width, width:]).T, np.eye(len(variants))])
        information = np.sum(left @ gram * left, axis=1)
        variance = information * likelihood.dispersion(point, width)
        if related:
            variance += likelihood.shared(point, left @ x, design.row_family).diagonal()
        found += [
            float(score / math.sqrt(spread)) if known > UNEXPLAINED and spread > 0 else None
            for score, spread, known in zip(left @ (x @ point.residual), variance, information, strict=True)
        ]
    return found
