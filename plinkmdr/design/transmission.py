"""What parents did not pass to their children, and what they cannot have."""

import logging

import numpy as np

from plinkmdr.base.errors import InputError
from plinkmdr.base.records import MISSING
from plinkmdr.base.wording import counted
from plinkmdr.cohort.record import Cohort
from plinkmdr.design.pedigree import Pedigree

logger = logging.getLogger(__name__)


def transmissions(cohort: Cohort, pedigree: Pedigree) -> tuple[np.ndarray, np.ndarray]:
    """Two of int8[factor, sample]: people's own calls, and their pseudo-controls'.

    A Mendel error blanks both for the whole sibship. A pseudo-control has its child's exposures, and
    a variant's call only if the child and both parents have one.
    """
    n_variants = len(cohort.variants)
    children = np.flatnonzero((pedigree.father >= 0) & (pedigree.mother >= 0))
    child, father, mother = _trio_calls(cohort, pedigree, children)

    # A parent must pass on a copy of a1 if they have two, and cannot if they have none.
    fewest = (father == 2).astype(np.int8) + (mother == 2)
    most = (father != 0).astype(np.int8) + (mother != 0)
    variant, wrong = np.nonzero((child != MISSING) & ((child < fewest) | (child > most)))
    sibship = pedigree.sibship[children]
    spoilt = np.zeros((n_variants, pedigree.sibship.max() + 1), bool)
    spoilt[variant, sibship[wrong]] = True
    logger.info(f"{counted(len(wrong), 'Mendel error')}. Each blanks its variant for the whole sibship.")
    child[spoilt[:, sibship]] = MISSING

    own, pseudo = cohort.calls.copy(), cohort.calls.copy()
    own[:n_variants, children] = np.where(spoilt[:, sibship], MISSING, own[:n_variants, children])
    complete = (child != MISSING) & (father != MISSING) & (mother != MISSING)
    pseudo[:n_variants] = MISSING
    pseudo[:n_variants, children] = np.where(complete, father + mother - child, MISSING)
    return own, pseudo


def _trio_calls(cohort: Cohort, pedigree: Pedigree, children: np.ndarray) -> tuple[np.ndarray, ...]:
    """Three of int8[variant, child], recoded so that the autosomes' rules hold on X, Y and MT too.

    A haploid call counts as homozygous, so one parent stands for both where only that one transmits.
    """
    calls, chrom = cohort.calls[: len(cohort.variants)], cohort.variants.chrom[:, None]
    child, father, mother = (calls[:, who] for who in (children, *_parents(cohort, pedigree, children)))
    x, y, mt = chrom == "X", chrom == "Y", chrom == "MT"
    if not (x | y | mt).any():
        return child, father, mother
    sex = cohort.samples.sex[children]
    haploid = (x & (sex == 1)) | y | mt
    child[(haploid & (child == 1)) | (x & (sex == 0)) | (y & (sex != 1))] = MISSING
    father[(x | y) & (father == 1)] = MISSING
    mother[mt & (mother == 1)] = MISSING
    return child, np.where(haploid & ~y & (father != MISSING), mother, father), np.where(y, father, mother)


def _parents(cohort: Cohort, pedigree: Pedigree, children: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The children's fathers and mothers. Which is which matters only off the autosomes."""
    father, mother, samples = pedigree.father[children], pedigree.mother[children], cohort.samples
    mistaken = children[(samples.sex[father] == 2) | (samples.sex[mother] == 1)]
    if len(mistaken) and {"X", "Y", "MT"} & set(cohort.variants.chrom):
        raise InputError(
            f"{samples.fid[mistaken[0]]} {samples.iid[mistaken[0]]} has a female father or a male mother, so "
            "X, Y and MT cannot be followed. Correct the fam or psam file, or leave them out of --chr."
        )
    return father, mother
