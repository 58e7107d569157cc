"""Runs the CPU's kernels over a share of one order's models."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from plinkmdr.engine.association import Association, leads_of
from plinkmdr.engine.costs import slowness
from plinkmdr.engine.grid import aligned
from plinkmdr.engine.judge import Candidates
from plinkmdr.engine.kernels import layout
from plinkmdr.engine.kernels.labellings import scan_labellings
from plinkmdr.engine.kernels.layout import BLOCK, BLOCK_LANES, GROUP, LANES, PART, STEP
from plinkmdr.engine.kernels.variants import scan_variants
from plinkmdr.engine.lanes import Sources, make_lanes
from plinkmdr.engine.leads import Leads
from plinkmdr.engine.shortlist import Shortlist
from plinkmdr.engine.space import NARROW, Share

CACHE_BYTES = 450_000  # of margins that stay in the second-level cache while the others stream past
MARGIN_BYTES = 4_000_000  # of those others, which should stay in the third
WIDER = 8  # without AVX-512 that cache is too small to pay for counting bits in parts, so the third serves
TOGETHER = 128  # pairs that share the fetching of a large sample's lanes
I_EDGE, J_EDGE = 128, 1024  # of a task
CHUNK_WORK = 4e10  # models x lanes x (rows and strata) in one call of a kernel: about 50 ms

Chunks = Iterator[tuple[np.ndarray, int]]


class Screen:
    """One order's kernel, with what its lanes hold. Threads share it."""

    def __init__(
        self,
        sources: Sources,
        order: int,
        variants: bool,
        top: int | None,
        memory: int,
        association: Association | None,
    ) -> None:
        """With no `top` it leaves MDR out, and with no `association`, P_ASSOC."""
        self.sources, self.association, self.for_mdr = sources, association, top is not None
        self.judge, self.space = judge, space = sources.judge, sources.space
        self.order, self.variants, self.top, self.memory = (
            order,
            variants,
            top or 0,
            memory // judge.workers.count,
        )
        self.strata, self.width = space.max_strata(order), max(space.width, variants * judge.scoring.classes)
        # Each counted table may round by a half, and enters up to four cells and the called rows' weight.
        tables = 2 * NARROW * (self.width + 1) if variants else (2 * self.width - 1) ** 2 + 4
        roundings = math.inf if variants and judge.scoring.classes else self.strata * tables / 2
        left_out = int(np.diff(judge.scoring.fold_edges).max()) if space.folds < judge.scoring.folds else 0
        self.grid = space.statistic.grid(sources, roundings, left_out)
        self.cells = int(space.scored[space.first_free :].max()) ** 2  # that a stratum can have
        self.lanes = make_lanes(sources, self.grid, variants)
        self.table = (self.lanes.folds + 1) * LANES

    def run(self, chunks: Chunks, done: Callable[[int], None]) -> tuple[list[Candidates], list[Leads]]:
        def work(taken: Chunks) -> Scanner | None:
            scanner = None
            for tasks, models in taken:
                scanner = scanner or Scanner(self)
                scanner.scan(tasks)
                done(models)
            return scanner

        scanners = [found for found in self.judge.workers.share(work, chunks) if found]
        shortlists = [scanner.shortlist for scanner in scanners]
        for other in shortlists[1:]:
            shortlists[0].merge(other)
        leads = [leads_of(scanner.parts, len(self.judge.labels)) for scanner in scanners if scanner.parts]
        return [first.candidates() for first in shortlists[:1]], leads

    @cached_property
    def _sum_dtype(self) -> type[np.integer]:
        longest = np.bincount(self.lanes.row_span).max() if self.lanes.weights is None else np.inf
        wide = self._total_dtype != np.int16
        return np.uint8 if longest <= PART else np.uint16 if wide and longest < 2**16 else self._total_dtype

    @cached_property
    def _total_dtype(self) -> type[np.integer]:
        """MDR's scores are right even if a count of bits wraps round, but P_ASSOC takes the count itself."""
        dtype, counted = self.grid.sum_dtype, self.association and self.lanes.weights is None
        wraps = counted and dtype == np.int16 and self.sources.most_bits > np.iinfo(dtype).max
        return np.int32 if wraps else dtype

    @property
    def _cached_rows(self) -> int:
        return CACHE_BYTES // (BLOCK_LANES // 8 if self.lanes.bits is not None else 2 * LANES)

    def _together(self, pair_bytes: int) -> int:
        """Scratch.together. It pays once each span's sums are small beside the lanes that they are of."""
        if self.judge.scoring.n_rows < self._cached_rows * max(2, self.strata * self.lanes.spans / 4):
            return 0
        affordable = min(TOGETHER, self.memory // 2 // pair_bytes)
        return affordable if affordable > 8 else 0

    def scratch(self) -> layout.Scratch:
        lanes, width, dtype = self.lanes, self.width, self.grid.dtype
        n, labellings = self.judge.scoring.n_rows, len(self.judge.labels)
        spans = max(self.strata, width) * width * lanes.spans
        slot_rows, slot_margins = n + 16 * (spans + 1), self.strata * lanes.tiles * width * self.table
        margin_bytes = slot_margins * np.dtype(dtype).itemsize
        margin_bytes += 4 * slot_margins // (lanes.folds + 1) * bool(self.association)
        # Wide lanes and many strata take more passes, so that their rows and margins stay in the cache.
        narrow = lanes.bits is not None and lanes.planes == 1 and self.strata < 27
        pass_tiles = min(lanes.tiles, BLOCK * (2 if narrow else lanes.planes))
        j_slots = min(max(1, CACHE_BYTES * lanes.tiles // pass_tiles // margin_bytes), 8)
        depth, lists = (
            max(lanes.folds, 1) + 1,
            (width - 1) * (max(lanes.sides, 2) if self.variants else width - 1),
        )
        pair_rows = slot_rows + GROUP * self.strata * lists * lanes.spans
        held_tiles = (
            -(-min(lanes.tiles, J_EDGE // STEP + 2 * BLOCK if self.variants else lanes.tiles) // BLOCK)
            * BLOCK
        )
        pair_held = self.strata * depth * lists * held_tiles * LANES
        together = self._together(4 * (pair_rows + pair_held))
        j_slots, pass_tiles = (min(32, together // 2), held_tiles) if together else (j_slots, pass_tiles)
        affordable = self.memory // 2 // (margin_bytes + slot_rows) - 1
        j_slots = max(1, min(j_slots, affordable // 2))
        i_slots = I_EDGE if together else min(max(24, MARGIN_BYTES // margin_bytes), I_EDGE)
        i_slots = max(1, min(affordable - j_slots, i_slots, len(self.space.original)))
        i_slots, j_slots = (max(together, 1), 0) if self.variants else (i_slots, j_slots)
        slots, capacity = 1 + i_slots + j_slots, 32 * (lanes.folds + 1) * labellings + 100_000
        far = bool(together) and lanes.weights is None and slowness() > 1
        bar = aligned(-(-labellings // LANES) * self.table, dtype)
        bar[:] = np.iinfo(dtype).min
        bar[-self.table :].reshape(-1, LANES)[:, (labellings - 1) % LANES + 1 :] = np.iinfo(dtype).max
        return layout.Scratch(
            row_stratum=np.empty(n, np.int32),
            renumber=np.empty(self.strata * int(self.space.scored.max()), np.int64),
            rows=np.empty(3 * slot_rows + max(together, 1) * pair_rows, np.uint32),
            slot_calls=np.ones(slots * slot_rows, np.uint8),
            picks=np.empty(3 * slot_rows * bool(together), np.uint8),
            spans=np.empty((slots + 2) * 2 * spans, np.int64),
            margins=aligned((1 if self.variants else slots) * slot_margins, dtype),
            held=aligned(depth * lists * BLOCK_LANES, self._sum_dtype),
            totals=aligned(lists * LANES, self._total_dtype),
            offsets=aligned(depth * lists * STEP, dtype),
            centres=np.empty(lanes.spans + 1, np.int64),
            spare=aligned(LANES, dtype),
            bound=aligned(lanes.tiles * (self.table + 2 * LANES), dtype),
            bar=bar,
            log=np.empty((capacity, len(layout.LOG_COLUMNS)), np.int64),
            logged=np.zeros(2, np.int64),
            capacity=capacity,
            slot_rows=slot_rows,
            slot_spans=2 * spans,
            slot_margins=slot_margins,
            width=width,
            lists=lists,
            i_slots=i_slots,
            j_slots=j_slots,
            pass_tiles=pass_tiles,
            together=together,
            cached_rows=self._cached_rows * (WIDER if far else 1),
            far=far,
            light=self.sources.light,
            keeps_rows=lanes.own_centres or bool(self.association and self.association.weighted(self)),
            pairs=np.empty(4 * max(together, j_slots, 1), np.int64),
            pair_spans=np.empty(together * self.strata * lists * lanes.spans * 2, np.int64),
            pair_held=aligned(together * pair_held, self._sum_dtype),
        )


class Scanner:
    """One thread's part of a screen."""

    def __init__(self, screen: Screen) -> None:
        self.screen, self.own, self.rule = screen, screen.scratch(), screen.space.statistic.rule(screen)
        self.parts = screen.association and screen.association.scratch(screen, self.own)
        bar = self.own.bar.reshape(-1, screen.lanes.folds + 1, LANES)
        self.shortlist = Shortlist(
            screen.judge, screen.space, screen.order, screen.top, bar, screen.grid.unit
        )

    def scan(self, tasks: np.ndarray) -> None:
        factors, lanes, own = self.screen.space.factors, self.screen.lanes, self.own
        own.logged[:] = 0
        if self.screen.variants:
            scan_variants(factors, lanes, own, self.rule, tasks)
        else:
            scan_labellings(factors, lanes, own, self.rule, self.parts, tasks)
        length, overflowed = own.logged
        if not overflowed:
            self.shortlist.add(tasks, own.log[:length])
        else:  # again, with the bars as high as they got and a longer log
            self.shortlist.raise_top(own.log[:length])
            log = np.empty_like(own.log, shape=(2 * own.capacity, own.log.shape[1]))
            self.own = own._replace(log=log, capacity=len(log))
            self.scan(tasks)


def screen_models(
    sources: Sources,
    order: int,
    top: int | None,
    association: Association | None,
    share: Share,
    memory: int,
    done: Callable[[int], None],
) -> tuple[Candidates, Leads]:
    """What a share of an order's models gives: see `Screen`. `done` gets counts of models."""
    judge, space = sources.judge, sources.space
    m, n_models = len(space.original), int(space.n_models(order) * (share[1] - share[0]))
    by_variant, threads = not association and space.variants_in_lanes(len(judge.labels)), judge.workers.count
    share_each = n_models if threads == 1 else n_models // (8 * threads)  # so that threads end together
    i_edge = I_EDGE if threads == 1 else min(I_EDGE, max(16, math.isqrt(share_each)))
    j_edge = min(J_EDGE, max(LANES if by_variant else STEP, share_each // i_edge // STEP * STEP))
    lanes = 2 if by_variant else max(len(judge.labels), 2 * LANES)
    work = lanes * (judge.scoring.n_rows + 1500 * space.max_strata(order))
    size = max(1, min(int(CHUNK_WORK / work), share_each))

    def chunks(low: int, high: int) -> Chunks:
        for tasks, models in space.chunks(order, i_edge, j_edge, size, share):
            tasks[:, -2:] = tasks[:, -2:].clip(low, high)
            if len(tasks := tasks[tasks[:, -2] < tasks[:, -1]]):
                yield tasks, models * (high == m)

    none = np.empty((0, order), np.int64)
    found = [Candidates(none[:, 0], none, np.empty((0, judge.scoring.folds + 1)))]
    leads = [Leads.none(len(judge.labels), order)]
    cut = space.first_narrow if by_variant else m  # a wide exposure does not fit a variant's four lanes
    for variants, low, high in (False, 0, cut), (True, cut, m):
        if high > max(low, space.first_free + space.n_free(order) - 1):
            more = Screen(sources, order, variants, top, memory, association).run(chunks(low, high), done)
            found, leads = found + more[0], leads + more[1]
    return Candidates.union(found), Leads.union(leads)
