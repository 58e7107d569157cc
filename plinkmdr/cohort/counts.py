"""Genotype counts over groups of people, and the frequencies that PLINK takes from them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from plinkmdr.base.jit import inline, jit
from plinkmdr.base.packing import pack
from plinkmdr.base.records import MISSING, Block
from plinkmdr.readers.chromosomes import ON_REQUEST
from plinkmdr.store import Store, expected_copies


@dataclass(frozen=True)
class Counts:
    """Males are haploid on X and Y, where a heterozygous call has no alleles; only males have a Y."""

    diploid: np.ndarray  # int[variant, copies of a1]
    haploid: np.ndarray  # int[variant, (a2, a1)]
    missing_rate: np.ndarray

    @property
    def a1(self) -> np.ndarray:
        return self.diploid[:, 1] + 2 * self.diploid[:, 2] + self.haploid[:, 1]

    @property
    def a2(self) -> np.ndarray:
        return self.diploid[:, 1] + 2 * self.diploid[:, 0] + self.haploid[:, 0]

    @property
    def maf(self) -> np.ndarray:
        """nan where nobody is called."""
        a1, a2 = self.a1, self.a2
        return np.minimum(a1, a2) / np.where(a1 + a2, a1 + a2, np.nan)

    @property
    def varies(self) -> np.ndarray:
        homozygous = self.diploid[:, ::2] + self.haploid
        return np.count_nonzero(homozygous, axis=1) + (self.diploid[:, 1] > 0) > 1


def count_genotypes(store: Store, groups: Sequence[np.ndarray]) -> list[Counts]:
    """Counts for each bool[sample] of `groups`, in one pass over the store."""
    male, on_y = store.samples.sex == 1, store.variants.chrom == "Y"
    on_x_or_y = on_y | (store.variants.chrom == "X")
    masks = {mask.tobytes(): mask for group in groups for mask in (group, group & male & on_x_or_y.any())}
    tallies = dict(zip(masks, _tally(store, list(masks.values())), strict=True))
    counts = {}
    for name, group in {group.tobytes(): group for group in groups}.items():
        males = tallies[(group & male & on_x_or_y.any()).tobytes()] * on_x_or_y[:, None]
        others = (tallies[name] - males) * ~on_y[:, None]
        expected = np.where(on_y, (group & male).sum(), group.sum())
        called = (males + others).sum(1)
        counts[name] = Counts(
            others, males[:, ::2], (np.maximum(expected, 1) - called) / np.maximum(expected, 1)
        )
    return [counts[group.tobytes()] for group in groups]


def _tally(store: Store, masks: list[np.ndarray]) -> np.ndarray:
    """int32[mask, variant, call]"""
    tallies = np.zeros((len(masks), len(store.variants), 3), np.int32)
    used = [(tally, pack(mask[None])[0]) for tally, mask in zip(tallies, masks, strict=True) if mask.any()]
    for index in store.in_parts(np.arange(len(store.variants))):
        packed = store.packed(index)
        for tally, inside in used:
            _count(packed, inside, tally[index[0] :])
    return tallies


@inline
def _ones(byte: int) -> np.uint8:
    """Of its even bits."""
    pairs = np.uint8((byte & 0x11) + (byte >> 2 & 0x11))
    return np.uint8((pairs & 15) + (pairs >> 4))


@jit
def _count(packed: np.ndarray, inside: np.ndarray, tally: np.ndarray) -> None:
    """`inside` is packed too, with 1 for those who count."""
    everyone = sum([np.int64(_ones(byte)) for byte in inside])
    for variant in range(len(packed)):
        low = high = both = 0
        for first in range(0, len(inside), 8192):  # whose counts fit 16 bits
            own, mask = packed[variant, first : first + 8192], inside[first : first + 8192]
            a = b = c = np.uint16(0)
            for at in range(len(own)):
                x, y = own[at] & mask[at], own[at] >> 1 & mask[at]
                a, b, c = np.uint16(a + _ones(x)), np.uint16(b + _ones(y)), np.uint16(c + _ones(x & y))
            low, high, both = low + int(a), high + int(b), both + int(c)
        tally[variant, 0], tally[variant, 1], tally[variant, 2] = (
            everyone - low - high + both,
            low - both,
            high - both,
        )


def mach_r2(store: Store, group: np.ndarray, counts: Counts) -> np.ndarray:
    """float64[variant]: the variance of a group's dosages, over that of true genotypes of their frequency.

    This is MaCH's imputation quality. It is nan where only one allele is seen, and on X, Y and MT.
    """
    people, total, squares = (counts.diploid @ np.arange(3.0) ** power for power in range(3))
    for index in store.in_parts(store.imputed):
        for variant, row in zip(index, store.dosages(index), strict=True):
            known = row[group & ~np.isnan(row)].astype(float)  # multiples of 2**-14, so the sums are exact
            people[variant], total[variant], squares[variant] = len(known), known.sum(), known @ known
    with np.errstate(invalid="ignore"):
        r2 = 2 * (people * squares - total * total) / (total * (2 * people - total))
    return np.where(np.isin(store.variants.chrom, ON_REQUEST), np.nan, r2)


def blank_impossible_calls(calls: np.ndarray, chrom: np.ndarray, sex: np.ndarray) -> None:
    """Make missing, in place, the calls that Counts leaves out."""
    male = sex == 1
    for variant in np.flatnonzero((chrom == "X") | (chrom == "Y")):
        calls[variant, np.where(male, calls[variant] == 1, chrom[variant] == "Y")] = MISSING


@jit
def swap_alleles(calls: np.ndarray, swapped: np.ndarray) -> None:
    """Count the other allele, in place, at the variants that bool[variant] marks."""
    for variant in np.flatnonzero(swapped):
        own = calls[variant]
        for sample in range(len(own)):
            own[sample] ^= (~own[sample] & 1) << 1  # 0 and 2 change places; 1 and MISSING are odd


def dosages_like(block: Block, swapped: np.ndarray) -> np.ndarray:
    """float32[variant, sample], for a block whose calls have been blanked and `swapped` already."""
    dosages = expected_copies(block)
    if block.dosages is not None:
        dosages[swapped] = 2 - dosages[swapped]
        dosages[block.calls == MISSING] = np.nan
    return dosages
