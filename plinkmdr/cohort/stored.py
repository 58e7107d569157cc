"""Calls that stay in the store, for a scan of more variants than memory holds."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from plinkmdr.base.packing import pack, swap_packed
from plinkmdr.base.records import MISSING, Variants
from plinkmdr.cohort.counts import blank_impossible_calls, dosages_like, swap_alleles
from plinkmdr.store import Store

CACHE_BYTES = 2**26  # of the rows last asked for


class LazyRows:
    """Answers as an array [factor, sample] does to one factor or a list of them, and reads only those."""

    def __init__(
        self, shape: tuple[int, int], fetch: Callable[[int], np.ndarray], item_bytes: int = 1
    ) -> None:
        self.shape, self._fetch = shape, lru_cache(CACHE_BYTES // (shape[1] * item_bytes + 200) + 2)(fetch)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> np.ndarray:
        factors, samples = index if isinstance(index, tuple) else (index, slice(None))
        if np.ndim(factors):
            return np.array([self._fetch(int(factor)) for factor in factors])[:, samples]
        return self._fetch(int(factors))[samples]


@dataclass(frozen=True)
class Stored:
    """A cohort's variants in an open store."""

    store: Store
    variants: Variants  # all of the store's, with a1 the minor allele
    swapped: np.ndarray  # bool[variant of the store]
    used: np.ndarray  # int[variant of the cohort]: its index in the store
    people: np.ndarray  # int[person of the cohort]: likewise
    maf: np.ndarray  # float64[variant of the cohort]

    def calls(self, variants: np.ndarray) -> np.ndarray:
        """int8[variant, sample of the store], for rising variants of the cohort."""
        index, sex = self.used[variants], self.store.samples.sex
        calls, chrom = self.store.calls(index), self.variants.chrom[index]
        blank_impossible_calls(calls, chrom, sex)
        swap_alleles(calls, self.swapped[index])
        if (sex_linked := (chrom == "X") | (chrom == "Y")).any():
            calls[np.ix_(sex_linked, sex == 0)] = MISSING
        return calls

    def packed(self, variants: np.ndarray) -> np.ndarray:
        """The same, at two bits each."""
        index = self.used[variants]
        if np.isin(self.variants.chrom[index], ["X", "Y"]).any():
            return pack(self.calls(variants))
        swap_packed(packed := self.store.packed(index), self.swapped[index])
        return packed

    def checksum(self, rows: np.ndarray) -> int:
        """Of all that `calls` gives these people of the cohort."""
        chrom = self.variants.chrom[self.used]
        parts = self.store.checksums()[self.used], self.swapped[self.used], chrom == "X", chrom == "Y"
        return zlib.crc32(
            b"".join(part.tobytes() for part in (*parts, self.people[rows], self.store.samples.sex))
        )

    def lazy_calls(self, exposures: list[np.ndarray]) -> Any:
        """Cohort.calls."""

        def fetch(factor: int) -> np.ndarray:
            if factor >= len(self.used):
                return exposures[factor - len(self.used)].astype(np.int8)
            return self.calls(np.array([factor]))[0].take(self.people)

        return LazyRows((len(self.used) + len(exposures), len(self.people)), fetch)

    def lazy_dosages(self) -> Any:
        """Cohort.dosages."""

        def fetch(variant: int) -> np.ndarray:
            block = self.store.block(index := self.used[[variant]]).of_people(self.people)
            blank_impossible_calls(
                block.calls, self.variants.chrom[index], self.store.samples.sex[self.people]
            )
            swap_alleles(block.calls, self.swapped[index])
            return dosages_like(block, self.swapped[index])[0]

        imputed = np.isin(self.used, self.store.imputed).any()
        return LazyRows((len(self.used), len(self.people)), fetch, 4) if imputed else None
