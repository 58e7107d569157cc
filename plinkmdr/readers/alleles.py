"""From a person's alleles or dosage to a call, and whether two files' alleles are the same."""

from functools import cache

import numpy as np

from plinkmdr.base.records import MISSING, Variants
from plinkmdr.readers.source import HALF_CALL, NO_ALLELE, POLYPLOID, UNCERTAIN, Block

# Besides an allele's index, a slot of a genotype may be UNCALLED, or ABSENT beyond the person's ploidy.
ABSENT, UNCALLED = -2, -1
COMPLEMENT = dict(zip("ACGT", "TGCA", strict=True))

Allele = tuple[str, str, np.ndarray]  # a1, a2, and int8[sample] copies of a1

DOSAGE_UNIT = 16384  # plink2 holds a dosage as a multiple of 1/16384


def _call(first: int, second: int, half_call: str) -> int:
    """The call of two slots, in which 0 is a2 and 1 is a1."""
    called = [slot for slot in (first, second) if slot >= 0]
    if not called:
        return MISSING
    if UNCALLED in (first, second):
        if half_call not in ("haploid", "reference"):
            return HALF_CALL
        called += called if half_call == "haploid" else [0]
    return called[0] + called[-1]


@cache
def _calls_of_pairs(half_call: str) -> bytes:
    """A translation table from the low byte of 5 * first + second."""
    table = bytearray(256)
    for first in range(ABSENT, 2):
        for second in range(ABSENT, 2):
            table[(5 * first + second) % 256] = _call(first, second, half_call) % 256
    return bytes(table)


def count_alleles(slots: np.ndarray, alleles: list[str], half_call: str = "missing") -> list[Allele]:
    """The variants of one site, from int[sample, slot] indices into `alleles`.

    The first allele that anyone carries is a2. Each other that is carried is counted against all the rest.
    """
    if len(alleles) <= 2:
        return [(alleles[1] if len(alleles) > 1 else NO_ALLELE, alleles[0], _calls(slots, half_call))]
    if half_call == "reference":
        slots = np.where((slots == UNCALLED) & (slots >= 0).any(axis=1, keepdims=True), 0, slots)
    carried = np.bincount(slots[slots >= 0], minlength=len(alleles)) > 0
    a2, *others = np.sort(np.argsort(~carried, kind="stable")[: max(2, carried.sum())])
    return [
        (alleles[a1], alleles[a2], _calls(np.where(slots < 0, slots, slots == a1), half_call))
        for a1 in others
    ]


def split_sites(sites: Variants, counted: list[list[Allele]], n_samples: int) -> Block:
    """A variant for each counted allele. A site's commonest keeps its ID, and the rest are named by place."""
    variants = sites[np.repeat(np.arange(len(sites)), list(map(len, counted)))]
    calls, row = np.empty((len(variants), n_samples), np.int8), 0
    for alleles in counted:
        commonest = np.argmax([copies.clip(0).sum() for *_, copies in alleles]) if len(alleles) > 1 else 0
        for at, allele in enumerate(alleles):
            variants.a1[row], variants.a2[row], calls[row] = allele
            if at != commonest:
                variants.id[row] = variants.site_name(row)
            row += 1
    return variants, calls


def site_ids(variants: Variants) -> np.ndarray:
    """object[variant]: the ID that each had in its file, before `split_sites`."""
    ids = variants.id.copy()
    same = np.diff(variants.position) == 0
    for column in variants.chrom, variants.a2:
        same[same] = column[1:][same] == column[:-1][same]
    for first, last in np.flatnonzero(np.diff(same, prepend=False, append=False)).reshape(-1, 2).tolist():
        named = [ids[i] for i in range(first, last + 1) if ids[i] != variants.site_name(i)]
        if len(named) == 1:
            ids[first : last + 1] = named[0]
    return ids


def _calls(slots: np.ndarray, half_call: str) -> np.ndarray:
    pairs = slots[:, 0] * 5
    pairs += slots[:, 1] if slots.shape[1] > 1 else ABSENT
    calls = np.frombuffer(pairs.astype(np.uint8).tobytes().translate(_calls_of_pairs(half_call)), np.int8)
    if slots.shape[1] > 2:
        calls = np.where((slots[:, 2] != ABSENT) & (slots >= 0).any(axis=1), np.int8(POLYPLOID), calls)
    return calls


def round_dosages(dosage: np.ndarray, threshold: float) -> np.ndarray:
    """Hard calls of dosages from 0 to 2, in plink2's fixed-point arithmetic."""
    units = np.floor(dosage.astype(np.float64) * DOSAGE_UNIT + 0.5)
    nearest = np.rint(units / DOSAGE_UNIT)
    certain = np.abs(units - nearest * DOSAGE_UNIT) <= int(threshold * (1 + 2**-44) * DOSAGE_UNIT)
    return np.where(certain, nearest, UNCERTAIN).astype(np.int8)


def fitting(variants: Variants, indices: list[int], alleles: list[str]) -> tuple[list[int], list[str]]:
    """Those of some variants that have these alleles, and the alleles as they have them.

    Only if none does as written is the other strand tried. An unknown allele fits any.
    """
    strands = [[allele.upper() for allele in alleles]]
    if set(strands[0]) <= COMPLEMENT.keys():
        strands.append([COMPLEMENT[allele] for allele in strands[0]])
    for theirs in strands:
        ours = ({variants.a1[i].upper(), variants.a2[i].upper()} - {NO_ALLELE} for i in indices)
        if found := [i for i, own in zip(indices, ours, strict=True) if own <= {*theirs} or {*theirs} <= own]:
            return found, theirs
    return [], alleles
