"""The three treatments of missing calls."""

import logging

import numpy as np

from plinkmdr.cohort.record import Cohort
from plinkmdr.design.draws import uniforms_for
from plinkmdr.design.rows import Rows, sex_linked
from plinkmdr.design.uneven import incomplete_factors, mend_uneven
from plinkmdr.errors import InputError
from plinkmdr.options import Options
from plinkmdr.records import MISSING
from plinkmdr.wording import counted

logger = logging.getLogger(__name__)

MISSING_GENOTYPE = "0/0"  # the name of the level that --missing-geno level adds, as PLINK writes it
MISSING_EXPOSURE = "NA"


def treat_missing(cohort: Cohort, rows: Rows, options: Options) -> tuple[np.ndarray, list[tuple[str, ...]]]:
    """Design.calls and Design.factor_levels under --missing-geno."""
    calls, levels, names = rows.calls.copy(), cohort.factor_levels, cohort.factor_names
    if sex_linked(cohort):
        _blank_unknown_sex(calls, cohort, rows)
    if rows.stratum is not None:
        _blank_strata(calls, rows.stratum)
    incomplete = incomplete_factors(calls)
    cluster = np.zeros(len(rows), np.int64) if rows.cluster is None else rows.cluster
    if rows.stratum is None:
        mend_uneven(calls, cohort, cluster, options)
    if options.missing_geno == "level":
        for factor in incomplete:
            calls[factor, calls[factor] == MISSING] = len(levels[factor])
            levels[factor] += (MISSING_GENOTYPE if factor < len(cohort.variants) else MISSING_EXPOSURE,)
    elif options.missing_geno == "impute":
        for factor in incomplete:
            draws = uniforms_for(f"impute {names[factor]}", len(rows), options.seed)
            for pool in (cluster, np.zeros_like(cluster)):  # a cluster with no call draws on everyone
                _impute(calls[factor], draws if rows.stratum is None else draws[rows.stratum], pool)
    return calls, levels


def _blank_unknown_sex(calls: np.ndarray, cohort: Cohort, rows: Rows) -> None:
    """Genotypes on X and Y reveal sex, so among such people any sex difference would pass for association."""
    unknown = cohort.samples.sex[rows.sample] == 0
    if unknown.all():
        raise InputError(
            "X and Y need people's sexes, and none is known. Give them in the fam or psam file (--fam gives "
            "a VCF its own), or leave X and Y out of --chr."
        )
    if unknown.any():
        calls[np.ix_(np.isin(cohort.variants.chrom, ("X", "Y")), unknown)] = MISSING
        people = len(np.unique(rows.sample[unknown]))
        logger.warning(f"Calls on X and Y are left out for {counted(people, 'person')} of unknown sex.")


def _blank_strata(calls: np.ndarray, stratum: np.ndarray) -> None:
    """Make a call that one row lacks missing for its whole pair or set."""
    factor, row = np.nonzero(calls == MISSING)
    blank = np.zeros((len(calls), stratum.max() + 1), bool)
    blank[factor, stratum[row]] = True
    calls[blank[:, stratum]] = MISSING
    if lost := np.count_nonzero(calls == MISSING) - len(row):
        logger.info(
            f"{counted(lost, 'call')} ({lost / calls.size:.2%}) blanked because the pair or set lacks one."
        )


def _impute(calls: np.ndarray, draws: np.ndarray, group: np.ndarray) -> None:
    """Fill one factor's missing calls from the called rows of their group, where it has any."""
    called = np.flatnonzero(calls != MISSING)
    pool = calls[called[np.lexsort((calls[called], group[called]))]]
    size = np.bincount(group[called], minlength=group.max() + 1)
    fill = np.flatnonzero((calls == MISSING) & (size[group] > 0))
    start = np.cumsum(size) - size
    calls[fill] = pool[start[group[fill]] + (draws[fill] * size[group[fill]]).astype(np.int64)]
