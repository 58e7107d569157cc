"""Null data sets built to break a design.

No typed variant affects risk. But variants are in LD, 10% of calls are missing, two ancestries differ in
allele frequencies and in prevalence, men are at higher risk, and an untyped disease locus is completely
linked to the variants without being associated with them.
"""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from plinkmdr.base.records import MISSING, Samples
from plinkmdr.cohort.record import Cohort

# A pedigree lists each member's father and mother, parents before their children.
FOUNDER = (-1, -1)
SINGLETON = [FOUNDER]
# Grandparents 0 and 1; their children 2 (a son), 3 and 4; 2 has three children by 5 and two by 6.
THREE_GENERATIONS = [FOUNDER] * 2 + [(0, 1)] * 3 + [FOUNDER] * 2 + [(2, 5)] * 3 + [(2, 6)] * 2
PENETRANCE = np.array([0.1, 0.35, 0.6])  # by the untyped locus, for a man of the ancestry at higher risk
NEIGHBOUR_CORRELATION = 0.8


def nuclear(children):
    return [FOUNDER] * 2 + [(0, 1)] * children


def population(rng, pedigree, families, *, variants=6, ancestries=2, chrom="1", missing=0.1):
    """A cohort of `families` copies of one pedigree, and each person's ancestry."""
    ancestry = rng.integers(ancestries, size=families)
    frequency = np.column_stack([rng.uniform(0.1, 0.6, (ancestries, variants)), [0.3] * ancestries])
    fathers, mothers = np.array(pedigree).T
    male = rng.random((families, len(pedigree))) < 0.5
    male[:, fathers[fathers >= 0]], male[:, mothers[mothers >= 0]] = True, False

    haplotypes = np.empty((families, len(pedigree), 2, variants + 1), np.int8)  # the untyped locus last
    for member, parents in enumerate(pedigree):
        for side, parent in enumerate(parents):
            if parent < 0:
                haplotypes[:, member, side] = _founder_haplotypes(rng, frequency[ancestry])
            else:
                passed = rng.integers(2, size=families)
                haplotypes[:, member, side] = haplotypes[np.arange(families), parent, passed]
        if chrom == "X":
            haplotypes[male[:, member], member, 0] = haplotypes[male[:, member], member, 1]
    genotypes = haplotypes.sum(axis=2).reshape(-1, variants + 1).T

    ancestry, male = np.repeat(ancestry, len(pedigree)), male.ravel()
    risk = PENETRANCE[genotypes[-1]] * np.where(ancestry == 0, 1.5, 0.6) * np.where(male, 1, 0.6)
    calls = np.where(rng.random(genotypes[:-1].shape) < missing, MISSING, genotypes[:-1])
    cohort = Cohort.from_arrays(calls, rng.random(len(risk)) < risk, samples=_samples(pedigree, male))
    return replace(
        cohort, variants=replace(cohort.variants, chrom=np.full(variants, chrom, object))
    ), ancestry


def subset(cohort, people):
    people = np.sort(people)
    return replace(
        cohort, samples=cohort.samples[people], calls=cohort.calls[:, people], outcome=cohort.outcome[people]
    )


def _founder_haplotypes(rng, frequency):
    latent = rng.standard_normal(frequency.shape)
    for variant in range(1, frequency.shape[1] - 1):
        latent[:, variant] *= np.sqrt(1 - NEIGHBOUR_CORRELATION**2)
        latent[:, variant] += NEIGHBOUR_CORRELATION * latent[:, variant - 1]
    return latent < ndtri(frequency)


def _samples(pedigree, male):
    families = len(male) // len(pedigree)
    names = np.array([f"{member + 1:02}" for member in range(len(pedigree))] + ["0"], object)
    fid = np.repeat(np.array([f"F{family:05}" for family in range(families)], object), len(pedigree))
    iid, father, mother = (np.tile(column, families) for column in (names[:-1], *names[np.array(pedigree).T]))
    return Samples(fid, iid, father, mother, (2 - male).astype(np.int8), np.full(len(male), "NA", object))
