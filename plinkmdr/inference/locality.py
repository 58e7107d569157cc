"""Local models: those whose variants lie so close that one haplotype could pass for their interaction."""

import math
from functools import cache
from itertools import combinations

import numpy as np

from plinkmdr.cohort.linkage import r_squared
from plinkmdr.cohort.record import Cohort
from plinkmdr.engine.record import Model

NEAR = 1_000_000  # base pairs
BEYOND_CHANCE = 10.83  # the chi-square of a correlation with p = 0.001
MOST_NEARBY = 200
MOST_CALLS = 20_000_000  # of all the nearby variants together


class Locality:
    def __init__(self, cohort: Cohort) -> None:
        self.cohort, self.variants = cohort, cohort.variants
        self._unmapped = self.variants.chrom == "0"
        self._placed = ~self._unmapped & (self.variants.position > 0)
        self._not_cases = np.flatnonzero(cohort.outcome != 1)
        self._r_squared = cache(self._pair_r_squared)

    def highest_r_squared(self, model: Model) -> float | None:
        pairs = (self._r_squared(*pair) for pair in self._pairs(model))
        return max((r2 for r2 in pairs if not math.isnan(r2)), default=None)

    def is_local(self, model: Model) -> bool:
        return any(self._neighbours(one, np.array([other]))[0] for one, other in self._pairs(model))

    def nearby(self, model: Model) -> np.ndarray:
        """The other candidates around a model's variants, the nearest first; none if it is not local."""
        if not self.is_local(model):
            return np.empty(0, int)
        own = [factor for factor in model if factor < len(self.variants)]
        others = np.setdiff1d(np.arange(len(self.variants)), own)
        place = np.where(self._placed.all(), self.variants.position, np.arange(len(self.variants))).astype(
            float
        )
        distance = np.min(
            [np.where(self._on_chromosome(v, others), abs(place[others] - place[v]), np.inf) for v in own],
            axis=0,
        )
        most = int(np.clip(MOST_CALLS // len(self.cohort.outcome), 20, MOST_NEARBY))
        others = others[np.argsort(distance, kind="stable")[:most]]
        return others[np.any([self._neighbours(variant, others) for variant in own], axis=0)]

    def _pairs(self, model: Model) -> list[tuple[int, int]]:
        return list(combinations([factor for factor in model if factor < len(self.variants)], 2))

    def _pair_r_squared(self, one: int, other: int) -> float:
        return float(r_squared(self.cohort.calls[[one]], self.cohort.calls[[other]])[0, 0])

    def _on_chromosome(self, variant: int, others: np.ndarray) -> np.ndarray:
        """bool[other]. A variant of unknown chromosome may be on any."""
        chrom = self.variants.chrom
        return (chrom[others] == chrom[variant]) | self._unmapped[others] | self._unmapped[variant]

    def _neighbours(self, variant: int, others: np.ndarray) -> np.ndarray:
        """bool[other]: within NEAR of it, or in LD with it beyond chance on one chromosome."""
        together, position = self._on_chromosome(variant, others), self.variants.position
        near = together & self._placed[others] & self._placed[variant]
        near &= np.abs(position[others].astype(np.int64) - position[variant]) <= NEAR
        unsure = np.flatnonzero(together & ~near)
        # A real interaction correlates its variants among cases, so the rest must show the LD too.
        for people in (slice(None), self._not_cases):
            if len(unsure):
                own, theirs = (
                    self.cohort.calls[[variant]][:, people],
                    self.cohort.calls[others[unsure]][:, people],
                )
                called = ((own >= 0) & (theirs >= 0)).sum(axis=1)
                unsure = unsure[called * r_squared(own, theirs)[0] > BEYOND_CHANCE]
        near[unsure] = True
        return near
