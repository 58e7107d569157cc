"""Lists of the rows in each stratum, level and cell, by fold."""

import numpy as np

from plinkmdr.base.jit import inline, inner
from plinkmdr.engine.kernels.layout import GROUP, ROW_BITS, Factors, Lanes, Pair, Scratch
from plinkmdr.engine.kernels.simd import (
    Pointer,
    append,
    at_least,
    convert,
    equal,
    load,
    store,
    unknown_one,
    zeros,
)


@inner
def stratify(factors: Factors, lanes: Lanes, own: Scratch, prefix: Pointer, length: int) -> int:
    """List the rows of each stratum that has any, in slot 0. Returns their number, or 1 if it is 0."""
    n, stratum, strata = factors.n_rows, own.row_stratum, 1
    for r in range(n):
        stratum[r] = 0
    for p in range(length):
        calls, scored = factors.calls + prefix[p] * n, factors.scored[prefix[p]]
        for key in range(strata * scored):
            own.renumber[key] = -1
        strata = 0
        for r in range(n):
            if stratum[r] < 0 or calls[r] == scored:
                stratum[r] = -1
                continue
            key = stratum[r] * scored + calls[r]
            if own.renumber[key] < 0:
                own.renumber[key] = strata
                strata += 1
            stratum[r] = own.renumber[key]
    strata, spans, start = max(strata, 1), own.spans, 0
    for q in range(strata * lanes.spans):
        spans[2 * q + 1] = 0
    for r in range(n):
        if stratum[r] >= 0:
            spans[2 * (stratum[r] * lanes.spans + lanes.row_span[r]) + 1] += 1
    for q in range(strata * lanes.spans):
        stop = start + spans[2 * q + 1]
        store(own.rows + stop, zeros(own.rows, 16) + n)
        spans[2 * q], start, spans[2 * q + 1] = start, stop + GROUP, 0
    for r in range(n):
        if stratum[r] >= 0:
            span = spans + 2 * (stratum[r] * lanes.spans + lanes.row_span[r])
            own.rows[span[0] + span[1]] = r
            span[1] += 1
    return strata


@inline
def slot_list(lanes: Lanes, own: Scratch, slot: int, levels: int, stratum: int, level: int) -> Pointer:
    """The spans of one level, from 1 up, of a slot's factor."""
    return own.spans + slot * own.slot_spans + 2 * (stratum * (levels - 1) + level - 1) * lanes.spans


@inner
def list_levels(factors: Factors, lanes: Lanes, own: Scratch, strata: int, factor: int, slot: int) -> None:
    """Fill a slot's calls and spans. Its rows last until the next slot is filled."""
    calls, placed = factors.calls + factor * factors.n_rows, own.slot_calls + slot * own.slot_rows
    start = own.slot_rows
    for q in range(strata * lanes.spans):
        stop = own.spans[2 * q] + own.spans[2 * q + 1]
        for at in range(own.spans[2 * q], stop):
            placed[at] = calls[own.rows[at]]
        store(placed + stop, zeros(placed, 16))
    for s in range(strata):
        child = slot_list(lanes, own, slot, factors.levels[factor], s, np.int64(1))
        start = list_core(factors, lanes, own, (np.int64(0), factor, np.int64(0), slot), s, child, start)


@inline
def list_size(lanes: Lanes, spans: Pointer) -> int:
    size, q, step = 0, 0, unknown_one()
    while q < lanes.spans:
        size, q = size + spans[2 * q + 1], q + step
    return size


@inline
def sorting_spans(own: Scratch) -> Pointer:
    """Where each span's rows start and end that are yet to be sorted."""
    return own.spans + (own.i_slots + own.j_slots + 2) * own.slot_spans


@inner
def list_core(
    factors: Factors, lanes: Lanes, own: Scratch, pair: Pair, stratum: int, child: Pointer, start: int
) -> int:
    """List each of a stratum's cells that has no level 0, at rows[start]. Returns the lists' end.

    With slot 0 for i, the cells are the levels of j alone.
    """
    (_, _, i_slot, j_slot), rows, step = pair, own.rows, 16 * unknown_one()
    left, right = own.slot_calls + i_slot * own.slot_rows, own.slot_calls + j_slot * own.slot_rows
    parent, sorting, end = own.spans + 2 * stratum * lanes.spans, sorting_spans(own), 2 * own.slot_rows
    for q in range(lanes.spans):
        at, stop, sorting[2 * q] = parent[2 * q], parent[2 * q] + parent[2 * q + 1], end
        while at < stop:
            a, b = load(left + at, 16), load(right + at, 16)
            marked = load(rows + at, 16) | convert(a, rows) << ROW_BITS + 5 | convert(b, rows) << ROW_BITS
            end += append(rows + end, marked, at_least(a, 1) & at_least(b, 1))
            at += step
        store(rows + end, zeros(rows, 16))
        sorting[2 * q + 1], end = end, end + 16
    return sort_cells(factors, lanes, own, pair, lanes.spans, child, start)


@inline
def sort_cells(
    factors: Factors, lanes: Lanes, own: Scratch, pair: Pair, spans: int, child: Pointer, start: int
) -> int:
    """Deal rows that have their two levels in the high bits to the lists of their cells."""
    (i, j, i_slot, _), rows, sorting, step = pair, own.rows, sorting_spans(own), 16 * unknown_one()
    for row in range(1, factors.levels[i] + (i_slot == 0)):
        for cell in range(32 * row + 1, 32 * row + factors.levels[j]):
            for q in range(spans):
                at, stop, end, rest = sorting[2 * q], sorting[2 * q + 1], start, sorting[2 * q]
                while at < stop:  # the other cells' rows close up, so each pass is shorter
                    marked = load(rows + at, 16)
                    code = marked >> ROW_BITS
                    end += append(rows + end, marked - (cell << ROW_BITS), equal(code, cell))
                    rest += append(rows + rest, marked, at_least(code, cell + 1))
                    at += step
                store(rows + rest, zeros(rows, 16))
                store(rows + end, zeros(rows, 16) + factors.n_rows)
                sorting[2 * q + 1] = rest
                child[2 * q], child[2 * q + 1], start = start, end - start, end + GROUP
            child = child + 2 * lanes.spans
    return start


@inline
def allowed(factors: Factors, prefix: Pointer, length: int, i: int, j: int) -> bool:
    """No two of the model's factors share a set."""
    sets = factors.factor_set
    clash = sets[i] == sets[j]
    for p in range(length):
        clash |= (sets[prefix[p]] == sets[i]) | (sets[prefix[p]] == sets[j])
    return not clash
