"""Lists of the rows in each stratum, level and cell, by fold."""

import numpy as np

from plinkmdr.base.jit import inline, inner
from plinkmdr.engine.kernels.layout import GROUP, Factors, Lanes, Pair, Scratch
from plinkmdr.engine.kernels.simd import Pointer, store, unknown_one, zeros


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
    strata, spare = max(strata, 1), own.i_slots + own.j_slots + 2
    spans, start = own.spans + spare * own.slot_spans, spare * own.slot_rows
    for q in range(strata * lanes.spans):
        spans[2 * q + 1] = 0
    for r in range(n):
        if stratum[r] >= 0:
            spans[2 * (stratum[r] * lanes.spans + lanes.row_span[r]) + 1] += 1
    for q in range(strata * lanes.spans):
        spans[2 * q], start, spans[2 * q + 1] = start, start + spans[2 * q + 1], 0
    for r in range(n):
        if stratum[r] >= 0:
            span = spans + 2 * (stratum[r] * lanes.spans + lanes.row_span[r])
            own.rows[span[0] + span[1]] = r
            span[1] += 1
    split(own.rows, spans, strata * lanes.spans, factors.calls, np.int64(0), n, own.spans, np.int64(0))
    return strata


@inner
def split(
    rows: Pointer,
    parent: Pointer,
    spans: int,
    calls: Pointer,
    level: int,
    blank: int,
    child: Pointer,
    start: int,
) -> int:
    """Keep each span's rows that have this level, at rows[start]. Returns where free space then starts."""
    step, wanted = unknown_one(), np.uint8(level)
    for q in range(spans):
        at, stop, end = parent[2 * q], parent[2 * q] + parent[2 * q + 1], start
        while at < stop:
            rows[end] = row = rows[at]
            end += calls[row] == wanted
            at += step
        store(rows + end, zeros(rows, 16) + blank)
        child[2 * q], child[2 * q + 1] = start, end - start
        start = end + GROUP
    return start


@inline
def slot_list(lanes: Lanes, own: Scratch, slot: int, levels: int, stratum: int, level: int) -> Pointer:
    """The spans of one level, from 1 up, of a slot's factor."""
    return own.spans + slot * own.slot_spans + 2 * (stratum * (levels - 1) + level - 1) * lanes.spans


@inner
def list_levels(factors: Factors, lanes: Lanes, own: Scratch, strata: int, factor: int, slot: int) -> None:
    n, levels, start = factors.n_rows, factors.levels[factor], slot * own.slot_rows
    for s in range(strata):
        for a in range(1, levels):
            parent, child = own.spans + 2 * s * lanes.spans, slot_list(lanes, own, slot, levels, s, a)
            start = split(own.rows, parent, lanes.spans, factors.calls + factor * n, a, n, child, start)


@inline
def list_size(lanes: Lanes, spans: Pointer) -> int:
    last = spans + 2 * (lanes.spans - 1)
    return last[0] + last[1] - spans[0] - GROUP * (lanes.spans - 1)


@inline
def list_core(factors: Factors, lanes: Lanes, own: Scratch, pair: Pair, stratum: int, slot: int) -> None:
    """List each cell that has no level 0, from the shorter of its two levels' lists."""
    n, (i, j, i_slot, j_slot) = factors.n_rows, pair
    child, start = own.spans + slot * own.slot_spans, slot * own.slot_rows
    for a in range(1, factors.levels[i]):
        left = slot_list(lanes, own, i_slot, factors.levels[i], stratum, a)
        for b in range(1, factors.levels[j]):
            right = slot_list(lanes, own, j_slot, factors.levels[j], stratum, b)
            shorter = list_size(lanes, left) < list_size(lanes, right)
            parent, other, level = (left, j, b) if shorter else (right, i, a)
            start = split(own.rows, parent, lanes.spans, factors.calls + other * n, level, n, child, start)
            child = child + 2 * lanes.spans


@inline
def allowed(factors: Factors, prefix: Pointer, length: int, i: int, j: int) -> bool:
    """No two of the model's factors share a set."""
    sets = factors.factor_set
    clash = sets[i] == sets[j]
    for p in range(length):
        clash |= (sets[prefix[p]] == sets[i]) | (sets[prefix[p]] == sets[j])
    return not clash
