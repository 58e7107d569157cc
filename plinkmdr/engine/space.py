"""The models to search, and how they are cut into tasks."""

import bisect
import itertools
import math
from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property

import numpy as np

from plinkmdr.design.pooling import pooled
from plinkmdr.design.record import Design
from plinkmdr.engine.association import association_design
from plinkmdr.engine.judge import read_design
from plinkmdr.engine.kernels.layout import Factors
from plinkmdr.engine.statistics import STATISTICS

MOST_SET_PAIRS = math.comb(1000, 2)
NARROW = 4  # the most levels that a variant has

# Some of each order's models, from one fraction of them to another. Shares (a, b) and (b, c) hold exactly the
# models of (a, c), however they are cut into tasks. These numbers define which, for saved pieces too.
Share = tuple[float, float]
WHOLE: Share = (0, 1)
BAND, MOST_ROUNDS = 128, 32
ROUND_PAIRS = 2**18  # in a round; with fewer, a share's part of it would be too thin to fill the lanes


def _stretches(factors: int, order: int, share: Share) -> list[tuple[int, int]]:
    """A share takes its part of each round, there and back, so that it gets its part of the slow models."""
    (low, high), total = map(Fraction, share), math.comb(factors, order)
    least = ROUND_PAIRS if order <= 2 else 2 * math.comb(factors, 2)
    rounds = min(2 + total // (2 * least + 1) * 2, MOST_ROUNDS)
    ends = ((r + 1 - high, r + 1 - low) if r % 2 else (r + low, r + high) for r in range(rounds))
    return [(first * total // rounds, stop * total // rounds) for first, stop in ends]


def _column(i_first: int, i_stop: int, m: int, pairs: int) -> int:
    """The first j, up to m, before which a band of i has so many pairs."""

    def before(j: int) -> int:
        return math.comb(j - i_first, 2) - math.comb(max(j - i_stop, 0), 2)

    return m if pairs >= before(m) else bisect.bisect_left(range(m), pairs, i_first + 1, key=before)


class Space:
    """Numbers the factors as the kernels want them.

    First a stand-in with one level, then the forced factors, then the free ones. Of those, wide exposures
    and then factors with missing calls lead, so that they are in the prefix whenever they can be.
    """

    def __init__(self, design: Design) -> None:
        self.design, self.scoring, self.statistic = design, read_design(design), STATISTICS[design.statistic]
        self.folds = self.statistic.screened_folds(self.scoring)
        scored = self.scoring.levels
        usual = NARROW if (scored == NARROW).mean() > 0.5 else 3
        scored = np.maximum(scored, usual)  # fewer shapes to unroll
        missing = design.calls.min(axis=1) < 0
        free = ~np.isin(np.arange(len(scored)), design.forced)
        order = np.lexsort((~missing, -scored, free))
        sets = np.arange(len(scored)) if design.factor_set is None else design.factor_set
        self.original = np.r_[-1, order]  # int[factor]: its number in the design
        self.scored, self.levels = np.r_[1, scored[order]], np.r_[1, (scored + missing)[order]]
        self.factor_set = np.r_[-1, np.unique(sets, return_inverse=True)[1][order]]
        self.first_free = 1 + len(design.forced)
        self.first_narrow = self.first_free + int((scored[free] > NARROW).sum())
        self.width = int(self.levels[self.first_free :].max(initial=1))  # the most levels of a free factor

    @cached_property
    def sparsity(self) -> tuple[float, float]:
        """The share of calls outside a commonest level, in a sample; and a factor's other levels."""
        calls = self.design.calls
        calls = calls[:: max(1, len(calls) // 200), :: max(1, calls.shape[1] // 1000)]
        commonest = np.max([(calls == level).mean(axis=1) for level in range(3)], axis=0)
        return 1 - float(commonest.mean()), float(self.levels[1:].mean()) - 1

    @cached_property
    def factors(self) -> Factors:
        """With level 0 and each factor's commonest level swapped."""
        n = self.design.calls.shape[1]
        calls = np.zeros((len(self.original), n), np.uint8)
        step, swapped = max(1, 2**20 // n), np.zeros(len(calls), np.int64)
        for first in range(1, len(calls), step):
            part = slice(first, first + step)
            block, scored = self.design.calls[self.original[part]].astype(np.int8), self.scored[part]
            sizes = [(block == level).sum(axis=1, dtype=np.int32) for level in range(scored.max())]
            commonest = np.argmax(sizes, axis=0).astype(np.int8)[:, None]
            swapped[part] = commonest[:, 0]
            block ^= commonest * ((block == 0) | (block == commonest))
            calls[part] = np.minimum(block.view(np.uint8), scored.astype(np.uint8)[:, None])
        called = np.r_[1, self.design.called_levels[self.original[1:]]]
        return Factors(calls, self.scored, self.levels, self.factor_set, swapped, called, len(calls), n)

    def parts(self, labellings: range, replicated: bool) -> list[tuple["Space", range, bool]]:
        """On which rows these labellings are searched, and whether the kernels find P_ASSOC's maxima."""
        if not (self.design.interaction or self.design.pools):
            return [(self, labellings, replicated)]
        replicates = range(max(labellings.start, 1), labellings.stop)
        observed = (
            [(self, range(1), replicated and not self.design.interaction)] if labellings.start == 0 else []
        )
        return observed + ([(self._for_replicates, replicates, True)] if replicates else [])

    @cached_property
    def _for_replicates(self) -> "Space":
        design = association_design(self.design) if self.design.interaction else self.design
        return Space(pooled(design) if design.pools else design)

    def variants_in_lanes(self, labellings: int) -> bool:
        return labellings == 1 and self.statistic.variant_lanes

    def n_free(self, order: int) -> int:
        return order - len(self.design.forced)

    def n_models(self, order: int) -> int:
        forced, free = self.factor_set[1 : self.first_free], self.factor_set[self.first_free :]
        if self.n_free(order) < 0:
            return 0
        sizes = np.bincount(free[~np.isin(free, forced)])
        ways = [1] + [0] * self.n_free(order)  # to take one factor from each of so many sets
        for size, sets in enumerate(np.bincount(sizes).tolist()):
            if size and sets:
                new = [math.comb(sets, k) * size**k for k in range(len(ways))]
                ways = [sum(ways[k - taken] * new[taken] for taken in range(k + 1)) for k in range(len(ways))]
        return ways[-1]

    def orders(self, wanted: tuple[int, int]) -> list[int]:
        """From the lowest to the highest wanted, those that have models."""
        lowest = max(wanted[0], 2 if self.design.interaction else 1)
        return [order for order in range(lowest, wanted[1] + 1) if self.n_models(order)]

    def set_pairs(self, orders: tuple[int, int], replicates: int) -> int:
        """How many pairs of sets get a test of their own: none without replicates, or past the limit."""
        if (
            self.design.factor_set is None
            or not replicates
            or len(self.design.forced) + 2 not in self.orders(orders)
        ):
            return 0
        count = math.comb(int(self.factor_set.max()) + 1 - len(self.design.forced), 2)
        return count * (count <= MOST_SET_PAIRS)

    def max_strata(self, order: int) -> int:
        """The most that a prefix of this order can have."""
        free = self.scored[self.first_free :][: max(self.n_free(order) - 2, 0)]
        return min(
            math.prod([*self.scored[: self.first_free].tolist(), *free.tolist()]), len(self.design.row_fold)
        )

    def _blocks(self, order: int, first: int, stop: int, band: int) -> Iterator[tuple[int, ...]]:
        """Yield (*prefix, i_first, i_stop, j_first, j_stop) for the models from `first` to `stop`, roughly.

        Models are counted by prefix, then by band of i, then by j, sets aside.
        """
        m, sets = len(self.original), self.factor_set

        def walk(prefix: tuple[int, ...], lowest: int, at: int) -> Iterator[tuple[int, ...]]:
            left = order - len(prefix)
            if left == 1:
                yield *prefix, 0, 1, lowest + first, lowest + stop
                return
            step, end = band if left == 2 else 1, m - left + 1
            for low in range(lowest, end, step):
                if at >= stop:
                    return
                high = min(low + step, end)
                size = math.comb(m - low, left) - math.comb(m - high, left)
                if at + size > first and left == 2:
                    ends = (_column(low, high, m, cut - at) for cut in (first, stop))
                    yield *prefix, low, high, *ends
                elif at + size > first and all(sets[low] != sets[f] for f in prefix):
                    yield from walk((*prefix, low), high, at)
                at += size

        return walk(tuple(range(1, self.first_free)), self.first_free, 0)

    def tasks(
        self, order: int, i_edge: int, j_edge: int, share: Share = WHOLE
    ) -> Iterator[tuple[tuple[int, ...], int]]:
        """Yield ((*prefix, i_first, i_stop, j_first, j_stop), its number of pairs i < j), sets aside.

        Ranges of j end at multiples of `j_edge`, or where the share does. The order must have a free factor.
        """
        size = len(self.original) - self.first_free, self.n_free(order)
        stretches = [(0, math.comb(*size))] if share == WHOLE else _stretches(*size, share)
        band = i_edge if share == WHOLE else BAND
        blocks = (block for ends in stretches for block in self._blocks(order, *ends, band))
        for *prefix, i_first, i_stop, j_first, j_stop in blocks:
            for i_low in range(i_first, i_stop, i_edge):
                j_low = max(j_first, i_low + 1)
                cuts = [j_low, *range(j_low // j_edge * j_edge + j_edge, j_stop, j_edge), j_stop]
                for low, high in itertools.pairwise(cuts if j_low < j_stop else []):
                    stop = min(i_low + i_edge, i_stop, high - 1)
                    full = max(0, min(stop, low) - i_low)  # the i that pair with every j
                    pairs = (
                        full * (high - low)
                        + (stop - i_low - full) * (2 * high - stop - i_low - full - 1) // 2
                    )
                    yield (*prefix, i_low, stop, low, high), pairs

    def chunks(
        self, order: int, i_edge: int, j_edge: int, size: int, share: Share = WHOLE
    ) -> Iterator[tuple[np.ndarray, int]]:
        """A share's tasks, as int64[task, column] of about `size` models, with their number of models."""
        chunk: list[tuple[int, ...]] = []
        load = 0
        for task, pairs in self.tasks(order, i_edge, j_edge, share):
            chunk.append(task)
            load += pairs
            if load >= size:
                yield np.array(chunk, np.int64), load
                chunk, load = [], 0
        if chunk:
            yield np.array(chunk, np.int64), load

    def models(self, prefix: np.ndarray, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        """In the design's numbers, as int64[model, order]."""
        columns = np.column_stack([prefix, i, j] if i.any() else [prefix, j])
        return np.sort(self.original[columns], axis=1)
