"""The lists of many pairs that share their i, for which its rows at level 0 are left out once and for all."""

import numpy as np

from plinkmdr.base.jit import inline, inner
from plinkmdr.engine.kernels.layout import ROW_BITS, Factors, Lanes, Pair, Scratch
from plinkmdr.engine.kernels.lists import sort_cells, sorting_spans
from plinkmdr.engine.kernels.simd import (
    Pointer,
    append,
    at_least,
    convert,
    load,
    local,
    pick,
    store,
    unknown_one,
    zeros,
)


@inline
def calls_of(own: Scratch, slot: int, q: int) -> Pointer:
    return own.slot_calls + slot * own.slot_rows + own.spans[2 * q]


@inner
def narrow(own: Scratch, slot: int, q: int) -> None:
    """Keep span q's rows that are above a slot's level 0, and note which they are of every 16."""
    rows, calls, kept = own.rows + own.spans[2 * q], calls_of(own, slot, q), own.rows + own.slot_rows
    places, counts = local(rows, 32), own.picks + own.slot_rows
    for place in range(16):
        places[16 + place] = place
    for at in range(0, own.spans[2 * q + 1], 16):
        levels = load(calls + at, 16)
        kept = kept + append(
            kept, load(rows + at, 16) | convert(levels, rows) << ROW_BITS + 5, at_least(levels, 1)
        )
        counts[at // 16] = append(places, load(places + 16, 16), at_least(levels, 1))
        store(own.picks + at, convert(load(places, 16), own.picks) & 15)


@inner
def list_narrowed(
    factors: Factors, lanes: Lanes, own: Scratch, pair: Pair, q: int, child: Pointer, start: int
) -> int:
    """As `list_core`, for the one span that has been narrowed to the pair's i."""
    calls, picks, counts = calls_of(own, pair[3], q), own.picks, own.picks + own.slot_rows
    picked, size = counts + own.slot_rows, 0
    for step in range((own.spans[2 * q + 1] + 15) // 16):
        store(picked + size, pick(load(calls + 16 * step, 16), load(picks + 16 * step, 16)))
        size += counts[step]
    store(picked + size, zeros(picked, 16))
    rows, kept, at, end, stride = own.rows, own.rows + own.slot_rows, 0, 2 * own.slot_rows, 16 * unknown_one()
    while at < size:
        levels = load(picked + at, 16)
        end += append(
            rows + end, load(kept + at, 16) | convert(levels, rows) << ROW_BITS, at_least(levels, 1)
        )
        at += stride
    store(rows + end, zeros(rows, 16))
    sorting = sorting_spans(own)
    sorting[0], sorting[1] = 2 * own.slot_rows, end
    return sort_cells(factors, lanes, own, pair, np.int64(1), child, start)
