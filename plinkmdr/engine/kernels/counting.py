"""Sums of the lanes over lists of rows, and the tables that they give."""

from typing import Any

import numpy as np

from plinkmdr.base.jit import inline, inner
from plinkmdr.engine.kernels.layout import (
    AHEAD,
    BLOCK,
    BLOCK_LANES,
    FRACTION,
    GROUP,
    LANES,
    PART,
    STEP,
    Factors,
    Lanes,
    Scratch,
    Sums,
)
from plinkmdr.engine.kernels.lists import stratify
from plinkmdr.engine.kernels.parts import keep_margin, place_strata
from plinkmdr.engine.kernels.simd import (
    CHOICE,
    MAJORITY,
    ODD,
    Pointer,
    Vector,
    bitwise,
    convert,
    join,
    load,
    prefetch,
    store,
    unknown_one,
    view,
    where_less,
    zeros,
)


@inline
def add_three(a: Vector, b: Vector, c: Vector) -> tuple[Vector, Vector]:
    """A full adder on every bit: the sum and the carry."""
    return bitwise(a, b, c, ODD), bitwise(a, b, c, MAJORITY)


@inline
def add_rows(bits: Pointer, rows: Pointer) -> tuple[Vector, Vector]:
    return add_three(
        view(load(bits + rows[0] * 64, 64), np.uint32),
        view(load(bits + rows[1] * 64, 64), np.uint32),
        view(load(bits + rows[2] * 64, 64), np.uint32),
    )


@inline
def interleave(a: Vector, b: Vector, shift: int, mask: int) -> tuple[Vector, Vector]:
    """One step of a bit transposition: the low fields of a and b side by side, then their high fields."""
    return bitwise(a, b << shift, mask, CHOICE), bitwise(a >> shift, b, mask, CHOICE)


@inline
def to_bytes(nibbles: Vector, mask: int) -> Vector:
    return view(join(nibbles, nibbles >> 4), np.uint8) & mask


@inline
def count_group(bits: Pointer, rows: Pointer) -> Vector:
    """The bits set among GROUP rows, as a byte for each lane of a block, by carry-save adders."""
    ones_a, twos_a = add_rows(bits, rows)
    ones_b, twos_b = add_rows(bits, rows + 3)
    ones_c, twos_c = add_rows(bits, rows + 6)
    ones_d, twos_d = add_rows(bits, rows + 9)
    ones_e, twos_e = add_rows(bits, rows + 12)
    ones, twos_f = add_three(ones_a, ones_b, ones_c)
    ones, twos_g = add_three(ones, ones_d, ones_e)
    twos, fours_a = add_three(twos_a, twos_b, twos_c)
    twos, fours_b = add_three(twos, twos_d, twos_e)
    twos, fours_c = add_three(twos, twos_f, twos_g)
    fours, eights = add_three(fours_a, fours_b, fours_c)
    low_even, low_odd = interleave(ones, twos, 1, 0x55555555)
    high_even, high_odd = interleave(fours, eights, 1, 0x55555555)
    tile_0, tile_2 = interleave(low_even, high_even, 2, 0x33333333)
    tile_1, tile_3 = interleave(low_odd, high_odd, 2, 0x33333333)
    return join(
        join(to_bytes(tile_0, 15), to_bytes(tile_1, 15)), join(to_bytes(tile_2, 15), to_bytes(tile_3, 15))
    )


@inline
def count_few(bits: Pointer, rows: Pointer) -> Vector:
    """The same for three rows."""
    ones, twos = add_rows(bits, rows)
    even, odd = interleave(ones, twos, 1, 0x55555555)
    return join(
        join(to_bytes(even, 3), to_bytes(odd, 3)), join(to_bytes(even >> 2, 3), to_bytes(odd >> 2, 3))
    )


@inline
def count_part(bits: Pointer, rows: Pointer, size: int) -> Vector:
    """The same for up to PART rows."""
    counts, at = count_few(bits, rows) if size <= 3 else count_group(bits, rows), GROUP
    while at < size:
        for ahead in range(at + AHEAD, at + AHEAD + GROUP):  # past the list's end lies the next slot
            prefetch(bits + rows[ahead] * 64)
        counts += count_group(bits, rows + at)
        at += GROUP
    return counts


@inner
def count_bits(bits: Pointer, own: Scratch, spans: Pointer, lists: int, folds: int) -> None:
    """Count one block's bits over each fold of each list."""
    for c in range(lists):
        for f in range(folds):
            at, stop, held = spans[0], spans[0] + spans[1], own.held + (f * own.lists + c) * BLOCK_LANES
            store(held, convert(count_part(bits, own.rows + at, min(stop - at, PART)), held))
            while (at := at + PART) < stop:
                more = count_part(bits, own.rows + at, min(stop - at, PART))
                store(held, load(held, BLOCK_LANES) + convert(more, held))
            spans = spans + 2


@inner
def add_weights(
    bits: Any, weights: Pointer, own: Scratch, n_rows: int, tile: int, spans: Pointer, lists: int, folds: int
) -> None:
    """Sum one tile's weights over each fold of each list."""
    step = unknown_one()
    for c in range(lists):
        for f in range(folds):
            total, at = zeros(own.held, LANES), spans[0]
            while at < spans[0] + spans[1]:
                row, at = own.rows[at], at + step
                if bits is None:
                    total += convert(load(weights + (tile * n_rows + row) * LANES, LANES), own.held)
                else:
                    block = view(load(bits + (tile // BLOCK * (n_rows + 1) + row) * 64, 64), np.int16)
                    flags = view(join(block << 7 - tile % BLOCK, block << 3 - tile % BLOCK), np.int8)
                    total = where_less(flags, 0, total + weights[row], total)
            store(own.held + (f * own.lists + c) * LANES, total)
            spans = spans + 2


@inline
def held_lanes(weights: Any) -> int:
    return BLOCK_LANES if weights is None else LANES


@inline
def sum_spans(
    bits: Any,
    weights: Any,
    own: Scratch,
    n_rows: int,
    tile: int,
    fresh: bool,
    spans: Pointer,
    lists: int,
    folds: int,
) -> Pointer:
    if weights is not None:
        add_weights(bits, weights, own, n_rows, tile, spans, lists, folds)
        return own.held
    if bits is not None and (fresh or tile % BLOCK == 0):
        count_bits(bits + tile // BLOCK * (n_rows + 1) * 64, own, spans, lists, folds)
    return own.held + tile % BLOCK * LANES


@inner
def set_offsets(lanes: Lanes, own: Scratch, spans: Pointer, lists: int, centre: int) -> None:
    """Total the centres of each list's training rows."""
    centres, step = own.centres, unknown_one()
    for c in range(lists):
        total = f = 0
        while f < lanes.spans:
            centres[f] = centre * spans[1]
            if lanes.own_centres:
                for at in range(spans[0], spans[0] + spans[1]):
                    centres[f] += lanes.row_centre[own.rows[at]]
            total, spans, f = total + centres[f], spans + 2, f + step
        centres[lanes.folds] = f = 0
        while f <= lanes.folds:
            offset = (total - centres[f] + (1 << FRACTION - 1)) >> FRACTION
            store(own.offsets + (f * own.lists + c) * STEP, zeros(own.offsets, STEP) + offset)
            f += step


@inline
def count(
    lanes: Lanes, own: Scratch, n_rows: int, tile: int, fresh: bool, spans: Pointer, lists: int
) -> Sums:
    """Sum one tile over the lists, for `training`. If not `fresh`, the tile before had the same lists."""
    folds, width, step = max(lanes.folds, 1), held_lanes(lanes.weights), unknown_one()
    plane, sides = (
        tile % lanes.planes if lanes.planes > 1 else 0,
        lists if lanes.spans == folds else 2 * lists,
    )
    held = sum_spans(lanes.bits, lanes.weights, own, n_rows, tile, fresh, spans, sides, folds)
    c = 0
    while c < sides:
        total, f = zeros(own.totals, LANES), 0
        while f < folds:
            total += convert(load(held + (f * own.lists + c) * width, LANES), own.totals)
            f += step
        store(own.totals + c * LANES, total)
        c += step
    if sides == lists and width == BLOCK_LANES and (fresh or lanes.planes > 1):
        set_offsets(lanes, own, spans, lists, lanes.centre[plane])
    return (
        held + (lanes.folds == 0) * own.lists * width,
        own.offsets,
        lanes.scale[plane],
        lanes.centre[plane] >> FRACTION,
    )


@inline
def next_fold(lanes: Lanes, own: Scratch, sums: Sums, folds: int) -> Sums:
    held, offsets, scale, centre = sums
    return (
        held + folds * own.lists * held_lanes(lanes.weights),
        offsets + folds * own.lists * STEP,
        scale,
        centre,
    )


@inline
def others(totals: Pointer, held: Pointer, width: int, c: int, x: int) -> Vector:
    return load(totals + c * LANES + x, STEP) - convert(load(held + c * width + x, STEP), totals)


@inline
def training_as(weights: Any, sided: Any, shift: int, totals: Pointer, sums: Sums, c: int, x: int) -> Vector:
    held, offsets, scale, centre = sums
    if weights is not None:
        return convert((others(totals, held, LANES, c, x) + (1 << shift >> 1)) >> shift, offsets)
    if sided is not None:
        cases = others(totals, held, BLOCK_LANES, 2 * c + 1, x) * (scale - centre)
        return convert(cases - others(totals, held, BLOCK_LANES, 2 * c, x) * centre, offsets)
    return convert(others(totals, held, BLOCK_LANES, c, x) * scale, offsets) - load(offsets + c * STEP, STEP)


@inline
def training(lanes: Lanes, own: Scratch, sums: Sums, c: int, x: int) -> Vector:
    """STEP lanes, from x, of the weight of list c outside the fold that `sums` is at."""
    return training_as(lanes.weights, lanes.sided, lanes.shift, own.totals, sums, c, x)


@inline
def margin(lanes: Lanes, own: Scratch, slot: int, stratum: int, tile: int) -> Pointer:
    place = (stratum * lanes.tiles + tile) * (lanes.folds + 1) * own.width * LANES
    return own.margins + slot * own.slot_margins + place


@inner
def fill_margins(
    lanes: Lanes,
    own: Scratch,
    parts: Any,
    n_rows: int,
    strata: int,
    levels: int,
    slot: int,
    first: int,
    stop: int,
) -> None:
    """Write a slot's table for every stratum and level, for tiles `first` to `stop` - 1."""
    lists, step = levels - 1 if slot else 1, unknown_one()
    for s in range(strata):
        spans = own.spans + slot * own.slot_spans + 2 * s * lists * lanes.spans
        for tile in range(first, stop):
            sums = count(lanes, own, n_rows, tile, tile == first, spans, lists)
            if parts is not None:
                keep_margin(parts, lanes, own, slot, s, tile, spans, lists, tile == first)
            out, everyone = margin(lanes, own, slot, s, tile), margin(lanes, own, 0, s, tile)
            for _ in range(lanes.folds + 1):
                for x in range(0, LANES, STEP):
                    rest, c = load(everyone + x, STEP), 0
                    while c < lists:
                        cell = training(lanes, own, sums, c, x)
                        store(out + (c + (slot > 0)) * LANES + x, cell)
                        rest, c = rest - cell, c + step
                    if slot:
                        store(out + x, rest)
                sums, out, everyone = (
                    next_fold(lanes, own, sums, 1),
                    out + own.width * LANES,
                    everyone + own.width * LANES,
                )


@inner
def start_task(
    factors: Factors,
    lanes: Lanes,
    own: Scratch,
    parts: Any,
    prefix: Pointer,
    length: int,
    first: int,
    stop: int,
) -> int:
    """Stratify by the prefix, and fill slot 0 for tiles `first` to `stop` - 1."""
    strata = stratify(factors, lanes, own, prefix, length)
    if parts is not None:
        place_strata(parts, factors, own, prefix, length, strata)
    fill_margins(lanes, own, parts, factors.n_rows, strata, np.int64(1), np.int64(0), first, stop)
    return strata
