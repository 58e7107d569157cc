"""Counting for many pairs at once, where the lanes of all rows do not fit the cache.

A list's rows are spread evenly over its fold, so the same part of every list visits much the same rows.
"""

from typing import Any

from plinkmdr.base.jit import inline, inner
from plinkmdr.engine.kernels.adders import SHORT
from plinkmdr.engine.kernels.counting import held_lanes, sum_list, sum_spans, total_up
from plinkmdr.engine.kernels.layout import (
    BLOCK,
    LANES,
    ROUND,
    Factors,
    Lanes,
    Pair,
    Scratch,
    Sums,
)
from plinkmdr.engine.kernels.narrowing import list_narrowed, narrow
from plinkmdr.engine.kernels.simd import Pointer, touch


@inline
def add_waiting(own: Scratch, p: int, pair: Pair) -> None:
    own.pairs[4 * p], own.pairs[4 * p + 1], own.pairs[4 * p + 2], own.pairs[4 * p + 3] = pair


@inline
def waiting_pair(own: Scratch, p: int) -> Pair:
    return own.pairs[4 * p], own.pairs[4 * p + 1], own.pairs[4 * p + 2], own.pairs[4 * p + 3]


@inline
def spans_of(lanes: Lanes, own: Scratch, table: int) -> Pointer:
    """`table` is pair * strata + stratum."""
    return own.pair_spans + 2 * table * own.lists * lanes.spans


@inline
def held_of(lanes: Lanes, own: Scratch, table: int, tile: int) -> Pointer:
    width = held_lanes(lanes.weights)
    block, lane = divmod((table * own.pass_tiles + tile % own.pass_tiles) * LANES, width)
    return own.pair_held + block * (max(lanes.folds, 1) + 1) * own.lists * width + lane


@inner
def count_together(
    factors: Factors, lanes: Lanes, own: Scratch, n_pairs: int, strata: int, first: int, stop: int
) -> None:
    """Fill the waiting pairs' spans, and their sums under tiles `first` to `stop` - 1."""
    start, step = 3 * own.slot_rows, held_lanes(lanes.weights) // LANES
    for q in range(strata * lanes.spans):
        (s, f), start = divmod(q, lanes.spans), start if own.keeps_rows else 3 * own.slot_rows
        for p in range(n_pairs):
            pair, child = waiting_pair(own, p), spans_of(lanes, own, p * strata + s) + 2 * f
            if p == 0 or pair[2] != waiting_pair(own, p - 1)[2]:
                narrow(own, pair[2], q)
            start = list_narrowed(factors, lanes, own, pair, q, child, start)
        for tile in range(first - first % step, stop, step):
            count_span(factors, lanes, own, n_pairs, strata, q, tile)


@inline
def count_span(
    factors: Factors, lanes: Lanes, own: Scratch, n_pairs: int, strata: int, q: int, tile: int
) -> None:
    width, folds, n = held_lanes(lanes.weights), max(lanes.folds, 1), factors.n_rows
    (s, f), everyone, size = divmod(q, lanes.spans), own.rows + own.spans[2 * q], own.spans[2 * q + 1]
    place = (f % folds * own.lists + f // folds) * width  # a list's classes are side by side
    parts = size // own.cached_rows + 1
    for part in range(parts):
        low, high = (part << 16) // parts, (part + 1 << 16) // parts
        for at in range(cut(size, low, 1), cut(size, high, 1)):
            touch_row(lanes.bits, lanes.weights, n, tile, everyone[at])
        for p in range(n_pairs):
            i, j, i_slot, _ = waiting_pair(own, p)
            spans = spans_of(lanes, own, p * strata + s) + 2 * f
            held = held_of(lanes, own, p * strata + s, tile) + place
            for _ in range((factors.levels[i] - (i_slot > 0)) * (factors.levels[j] - 1)):
                # A part of a list must suit both adders if it may be SHORT.
                step = ROUND if width > LANES and spans[1] < (SHORT + 20) * parts else 16
                at, end = cut(spans[1], low, step), cut(spans[1], high, step)
                if at < end or part == spans[1] == 0:
                    rows = own.rows + spans[0] + at
                    sum_list(lanes.bits, lanes.weights, own, n, tile, rows, end - at, held, at == 0)
                spans, held = spans + 2 * lanes.spans, held + lanes.sides * width


@inline
def touch_row(bits: Any, weights: Any, n_rows: int, tile: int, row: int) -> None:
    if bits is not None:
        touch(bits + (tile // BLOCK * (n_rows + 1) + row) * 64)
    elif weights is not None:
        for lane in range(0, LANES, 32):
            touch(weights + (tile * n_rows + row) * LANES + lane)


@inline
def cut(size: int, share: int, step: int) -> int:
    """So many 65,536ths of a list's rows, to the nearest step; or all of them."""
    return size if share >> 16 else min(size, ((size * share >> 16) + step // 2) // step * step)


@inline
def count(
    lanes: Lanes, own: Scratch, n_rows: int, tile: int, fresh: bool, spans: Pointer, lists: int, table: int
) -> Sums:
    """Sum one tile over the lists, unless they are a waiting `table`'s, from 0, and so have been.

    If not `fresh`, the tile before had the same lists.
    """
    held = (
        sum_spans(lanes, own, n_rows, tile, fresh, spans, lists)
        if table < 0
        else held_of(lanes, own, table, tile)
    )
    return total_up(lanes, own, held, tile, fresh, spans, lists)
