"""Every pair of some *left* factors with the variants of some tiles.

Rows are sorted into classes of equal weight. A left factor's rows at each level but its commonest are listed,
and a tile's bits are counted over those lists. The first look at a pair is the score test of its table, in
closed form. The few pairs that pass are refitted on their tables, as in kernels/terms.py.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from plinkmdr.base.jit import inline, inner, jit
from plinkmdr.engine.kernels.adders import count_list
from plinkmdr.engine.kernels.layout import BLOCK_LANES, GROUP
from plinkmdr.engine.kernels.records import pointers
from plinkmdr.engine.kernels.simd import (
    Pointer,
    Vector,
    add_product,
    at_least,
    convert,
    filled,
    larger,
    load,
    local,
    lowest_bit,
    store,
    touch,
    zeros,
)
from plinkmdr.engine.kernels.terms import CELL, WIDE, Observations, Working, refine, set_cell, write_cuts

FLOOR = np.float32(0.25)  # of a cell's variance, so that one case in a tiny cell does not pass
TINY = np.float32(1e-4)
PLANES = 3
LOOK = 32  # lanes in a first look: two vectors, so that one's divisions hide the other's
TABLE = 17 * 4 * 4  # floats in a pair's sums: an exposure's levels, a variant's, and the four values


class Runs(NamedTuple):
    """The rows, cut where a class ends and where the cache is full."""

    edges: Any  # int64[run + 1]
    of_class: Any  # int64[run]
    size: int
    chunk_edges: Any  # int64[chunk + 1], in runs
    chunks: int
    at_once: int  # left factors that are counted over each chunk in turn
    values: Any  # float32[class, 4]: a row's count, response, fitted mean and variance
    scores: Any  # float32[class, 2]: its variance and residual, for residuals of unit dispersion


class Left(NamedTuple):
    rows: Any  # uint32: the lists, each followed by GROUP blank rows
    spans: Any  # int64[factor, run, list, 2]: level 1 up, and last the missing calls; start and size
    levels: Any  # int64[factor]: those scored
    lists: Any  # int64[factor]: one fewer, or as many if it has a missing call
    most_lists: int
    amounts: Any  # float32[factor, most_lists + 1]: each level's allele count; 0 if it has no product
    sums: Any  # float32[factor, most_lists + 1, 4]: of Runs.values, by level and list
    scores: Any  # float32[factor, most_lists + 1, 2]: likewise of Runs.scores
    boost: Any  # float32[factor]
    factor: Any  # int64[factor]: its number in the design
    rank: Any  # int32[factor]: it is paired with the variants of higher rank
    size: int


class Room(NamedTuple):
    """One thread's."""

    counts: Any  # int16[left factor, class, list, PLANES, BLOCK_LANES]
    everyone: Any  # uint32[row + GROUP * run]: all rows, as lists
    margin_counts: Any  # int16[class, PLANES, BLOCK_LANES]
    margins: Any  # float32[level, 2, BLOCK_LANES]: of the tile, as Left.scores
    boost: Any  # float32[BLOCK_LANES]
    waiting: Any  # int64[1 + WIDE, 2]: how many pairs wait in Working.cells, and are found; then each one
    best: Any  # float32[factor]: the highest statistic of the top term
    partner: Any  # int64[factor]
    factor_set: Any  # int64[factor]
    cuts: Any  # float32[2]: of the first look, for the top term and the product
    least: float  # the share of its critical value from which a pair is found


@inline
def opens_class(runs: Runs, run: int) -> bool:
    return run == 0 or runs.of_class[run - 1] != runs.of_class[run]


@inner
def count_lists(
    seen: Observations, runs: Runs, left: Left, room: Room, bits: Pointer, planes: int, low: int, high: int
) -> None:
    """Fill Room.counts for left factors `low` to `high` - 1, which share each chunk of the bits."""
    class_size = left.most_lists * PLANES * BLOCK_LANES
    plane_size = (runs.edges[runs.size] + 1) * 64
    for chunk in range(runs.chunks):
        for plane in range(planes if runs.chunks > 1 else 0):
            for row in range(runs.edges[runs.chunk_edges[chunk]], runs.edges[runs.chunk_edges[chunk + 1]]):
                touch(bits + plane * plane_size + 64 * row)
        for i in range(low, high):
            for run in range(runs.chunk_edges[chunk], runs.chunk_edges[chunk + 1]):
                span, fresh = left.spans + 2 * (i * runs.size + run) * left.most_lists, opens_class(runs, run)
                out = room.counts + ((i - low) * seen.classes + runs.of_class[run]) * class_size
                for _ in range(left.lists[i]):
                    for plane in range(planes):
                        count_list(
                            bits + plane * plane_size,
                            left.rows + span[0],
                            span[1],
                            out + plane * BLOCK_LANES,
                            fresh,
                        )
                    span, out = span + 2, out + PLANES * BLOCK_LANES


@inline
def weigh(runs: Runs, counts: Pointer, step: int, classes: int) -> tuple[Vector, Vector]:
    """The variance and residual of LOOK lanes, from their counts in each class, `step` apart."""
    variance = residual = zeros(runs.scores, LOOK)
    for k in range(classes):
        rows = convert(load(counts + k * step, LOOK), runs.scores)
        variance, residual = (
            add_product(variance, rows, runs.scores[2 * k]),
            add_product(residual, rows, runs.scores[2 * k + 1]),
        )
    return variance, residual


def main_effects(variance: Any, residual: Any) -> Any:
    """Roughly, the log odds ratio or the standardised difference that a level has beyond chance."""
    return np.maximum(np.abs(residual) - 3 * np.sqrt(np.abs(variance)), 0) / (variance + 1)


main_effect = inline(main_effects)


@inner
def fill_margins(seen: Observations, runs: Runs, room: Room, bits: Pointer, planes: int) -> None:
    n, none = runs.edges[runs.size], zeros(room.margins, LOOK)
    variance = residual = np.float32(0)
    for run in range(runs.size):
        k, size = runs.of_class[run], runs.edges[run + 1] - runs.edges[run]
        out, rows = (
            room.margin_counts + k * PLANES * BLOCK_LANES,
            room.everyone + runs.edges[run] + GROUP * run,
        )
        for plane in range(planes):
            count_list(
                bits + plane * (n + 1) * 64, rows, size, out + plane * BLOCK_LANES, opens_class(runs, run)
            )
        variance, residual = (
            variance + np.float32(size) * runs.scores[2 * k],
            residual + np.float32(size) * runs.scores[2 * k + 1],
        )
    for x in range(0, BLOCK_LANES, LOOK):
        rest_variance, rest_residual = none + variance, none + residual
        for plane in range(planes):
            v, s = weigh(
                runs, room.margin_counts + plane * BLOCK_LANES + x, PLANES * BLOCK_LANES, seen.classes
            )
            store(room.margins + (2 * plane + 2) * BLOCK_LANES + x, v)
            store(room.margins + (2 * plane + 3) * BLOCK_LANES + x, s)
            rest_variance, rest_residual = rest_variance - v, rest_residual - s
        store(room.margins + x, rest_variance)
        store(room.margins + BLOCK_LANES + x, rest_residual)
    for x in range(BLOCK_LANES):
        room.boost[x] = 1
        for at in range(x, 6 * BLOCK_LANES, 2 * BLOCK_LANES):
            room.boost[x] = max(
                room.boost[x], 1 + main_effect(room.margins[at], room.margins[at + BLOCK_LANES])
            )


@inline
def add_line(
    sums: Any, amount: Pointer, v0: Vector, s0: Vector, v1: Vector, s1: Vector, v2: Vector, s2: Vector
) -> Any:
    """Take one level of the left factor out of its three cells, and add what is left to the sums."""
    squares, t1, t2, c11, c22, c12, score, information, g1, g2 = sums
    v0, v1, v2 = larger(v0, 0) + FLOOR, larger(v1, 0) + FLOOR, larger(v2, 0) + FLOOR
    share, total = (zeros(amount, LOOK) + 1) / (v0 + v1 + v2), s0 + s1 + s2
    mean = total * share
    squares = (
        squares + (s0 * s0 * v1 * v2 + (s1 * s1 * v2 + s2 * s2 * v1) * v0) / (v0 * v1 * v2) - total * mean
    )
    u1, u2, both = s1 - v1 * mean, s2 - v2 * mean, v1 * v2 * share
    d11, d22, a = v1 * v0 * share + both, v2 * v0 * share + both, amount[0]
    h1, h2 = (d11 - both - both) * a, (d22 + d22 - both) * a
    return (
        squares,
        t1 + u1,
        t2 + u2,
        c11 + d11,
        c22 + d22,
        c12 + both,
        score + (u1 + u2 + u2) * a,
        information + (h1 + h2 + h2) * a,
        g1 + h1,
        g2 + h2,
    )


@inline
def first_look(
    seen: Observations, runs: Runs, left: Left, room: Room, i: int, counts: Pointer, planes: int, x: int
) -> int:
    """The lanes, of LOOK from x, whose top term or product may reach its cut."""
    margin, none, step = room.margins + x, zeros(room.margins, LOOK), left.most_lists * PLANES * BLOCK_LANES
    # What is left of the tile's margins becomes the line of the commonest level.
    v0, s0 = load(margin, LOOK), load(margin + BLOCK_LANES, LOOK)
    v1, s1 = load(margin + 2 * BLOCK_LANES, LOOK), load(margin + 3 * BLOCK_LANES, LOOK)
    v2, s2 = load(margin + 4 * BLOCK_LANES, LOOK), load(margin + 5 * BLOCK_LANES, LOOK)
    sums, first = (none, none, none, none, none, none, none, none, none, none), i * (left.most_lists + 1)
    for a in range(1, left.lists[i] + 1):
        own = counts + (a - 1) * PLANES * BLOCK_LANES + x
        w1, r1 = weigh(runs, own, step, seen.classes)
        w2, r2 = weigh(runs, own + BLOCK_LANES, step, seen.classes)
        w0, r0 = (
            filled(left.scores + 2 * (first + a), LOOK) - w1 - w2,
            filled(left.scores + 2 * (first + a) + 1, LOOK) - r1 - r2,
        )
        if planes == PLANES:
            lost = weigh(runs, own + 2 * BLOCK_LANES, step, seen.classes)
            w0, r0 = w0 - lost[0], r0 - lost[1]
        v0, s0, v1, s1, v2, s2 = v0 - w0, s0 - r0, v1 - w1, s1 - r1, v2 - w2, s2 - r2
        if a < left.levels[i]:
            sums = add_line(sums, left.amounts + first + a, w0, r0, w1, r1, w2, r2)
    squares, t1, t2, c11, c22, c12, score, information, g1, g2 = add_line(
        sums, left.amounts + first, v0, s0, v1, s1, v2, s2
    )
    inverse = (none + 1) / (c11 * c22 - c12 * c12)
    b1, b2 = (t1 * c22 + t2 * c12) * inverse, (t2 * c11 + t1 * c12) * inverse
    top, score = squares - t1 * b1 - t2 * b2, score - g1 * b1 - g2 * b2
    information -= (g1 * g1 * c22 + g2 * g2 * c11 + (g1 + g1) * g2 * c12) * inverse
    # Main effects change the cells' variances; and two of them do not add up on this scale.
    boost = load(room.boost + x, LOOK) * left.boost[i]
    passed = at_least(top * boost, room.cuts[0]) | at_least(
        score * score * boost, (information + TINY) * room.cuts[1]
    )
    return passed | at_least(load(room.boost + x, LOOK), 1 + TINY) * (left.boost[i] > 1)


@inner
def settle(seen: Observations, own: Working, room: Room) -> None:
    """Refit the waiting pairs, and note those that are found or are a factor's best."""
    tops, products, cuts = local(own.cells, WIDE), local(own.cells, WIDE), local(own.cells, WIDE)
    order, n_cells, waiting = np.int64(2), 3 * own.shape[0], room.waiting
    for c in range(n_cells):
        set_cell(seen, own.cells + c * CELL, load(own.mask_copies + c // 3 * WIDE, WIDE) * (c % 3))
    write_cuts(seen, own.cells, own.shape, order, n_cells, cuts)
    refine(seen, own, order, n_cells, (1 << waiting[0]) - 1, tops, products)
    for x in range(waiting[0]):
        i, j, share = (
            waiting[2 * x + 2],
            waiting[2 * x + 3],
            max(tops[x] / cuts[x], products[x] / seen.cuts[0]),
        )
        if share >= room.least:
            entry, waiting[1] = own.found + 4 * waiting[1], waiting[1] + 1
            entry[1], entry[2], entry[3] = share, min(i, j), max(i, j)
        for one, other in (i, j), (j, i):
            if tops[x] > room.best[one] or (tops[x] == room.best[one] and other < room.partner[one]):
                room.best[one], room.partner[one] = tops[x], other
    waiting[0] = 0


@inner
def add_waiting(
    seen: Observations,
    runs: Runs,
    left: Left,
    own: Working,
    room: Room,
    i: int,
    counts: Pointer,
    planes: int,
    lane: int,
    j: int,
) -> None:
    """Put a pair's table in the next free lane of Working.cells."""
    if room.waiting[0] and own.shape[0] != left.levels[i]:
        settle(seen, own, room)
    table, x, first = local(own.cells, TABLE), room.waiting[0], i * (left.most_lists + 1)  # [level, 4, 4]
    for a in range(left.lists[i] + 1):
        source, step = (
            (counts + (a - 1) * PLANES * BLOCK_LANES, left.most_lists) if a else (room.margin_counts, 1)
        )
        rest = load(left.sums + 4 * (first + a), 4)
        for b in range(1, planes + 1):
            cell = zeros(table, 4)
            for k in range(seen.classes):
                cell += (
                    load(runs.values + 4 * k, 4) * source[(k * step * PLANES + b - 1) * BLOCK_LANES + lane]
                )
            store(table + 16 * a + 4 * b, cell)
            rest -= cell
        store(table + 16 * a, rest)
        if a:  # the first line, which began as the tile's margins
            store(table + 4, load(table + 4, 8) - load(table + 16 * a + 4, 8))
            store(table, load(table, 4) + load(left.sums + 4 * (first + a), 4) - rest)
    for a in range(left.levels[i]):
        own.mask_copies[a * WIDE + x] = left.amounts[first + a]
        for at in range(12):
            own.cells[(3 * a + at // 4) * CELL + at % 4 * WIDE + x] = table[16 * a + at] * (
                table[16 * a + at // 4 * 4] > 0.5
            )
    own.shape[0], room.waiting[0] = left.levels[i], x + 1
    room.waiting[2 * x + 2], room.waiting[2 * x + 3] = left.factor[i], j
    if x == WIDE - 1:
        settle(seen, own, room)


@partial(jit, _nrt=False)
def scan_tiles(
    seen: Observations,
    runs: Runs,
    left: Left,
    own: Working,
    room: Room,
    tiles: np.ndarray,
    planes: np.ndarray,
    variant: np.ndarray,
    rank: np.ndarray,
) -> int:
    """Returns how many pairs it has put in Working.found. `variant` and `rank` are [tile, lane]."""
    seen, runs, left, own, room = (
        pointers(seen),
        pointers(runs),
        pointers(left),
        pointers(own),
        pointers(room),
    )
    bits, n, class_size = pointers(tiles), runs.edges[runs.size], left.most_lists * PLANES * BLOCK_LANES
    room.waiting[1] = 0
    for t in range(len(planes)):
        fill_margins(seen, runs, room, bits, planes[t])
        for low in range(0, left.size, runs.at_once):
            high = min(low + runs.at_once, left.size)
            count_lists(seen, runs, left, room, bits, planes[t], low, high)
            for i in range(low, high):
                counts = room.counts + (i - low) * seen.classes * class_size
                for x in range(0, BLOCK_LANES, LOOK):
                    passed = first_look(seen, runs, left, room, i, counts, planes[t], x)
                    passed &= at_least(load(pointers(rank) + t * BLOCK_LANES + x, LOOK), left.rank[i] + 1)
                    while passed:
                        lane, passed = x + lowest_bit(passed), passed & passed - 1
                        if room.factor_set[variant[t, lane]] != room.factor_set[left.factor[i]]:
                            add_waiting(
                                seen, runs, left, own, room, i, counts, planes[t], lane, variant[t, lane]
                            )
        bits = bits + planes[t] * (n + 1) * 64
    if room.waiting[0]:
        settle(seen, own, room)
    return room.waiting[1]
