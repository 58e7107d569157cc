"""The innermost loops: the sum of some lanes over one list of rows."""

from typing import Any

import numpy as np

from plinkmdr.base.jit import inline, inner
from plinkmdr.engine.kernels.layout import BLOCK_LANES, GROUP, LANES, LIGHT_ROWS, ROUND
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
    pair_products,
    prefetch,
    store,
    unknown_one,
    view,
    weave,
    zeros,
)

SHORT = 5 * GROUP  # rows, up to which a list is counted a group at a time

Planes = tuple[Vector, Vector, Vector, Vector]  # the bits of a count for each lane, from the lowest


@inline
def add_three(a: Vector, b: Vector, c: Vector) -> tuple[Vector, Vector]:
    """A full adder on every bit: the sum and the carry."""
    return bitwise(a, b, c, ODD), bitwise(a, b, c, MAJORITY)


@inline
def bits_of(bits: Pointer, row: int) -> Vector:
    return view(load(bits + row * 64, 64), np.uint32)


@inline
def add_rows(bits: Pointer, rows: Pointer) -> tuple[Vector, Vector]:
    return add_three(bits_of(bits, rows[0]), bits_of(bits, rows[1]), bits_of(bits, rows[2]))


@inline
def interleave(a: Vector, b: Vector, shift: int, mask: int) -> tuple[Vector, Vector]:
    """One step of a bit transposition: the low fields of a and b side by side, then their high fields."""
    return bitwise(a, b << shift, mask, CHOICE), bitwise(a >> shift, b, mask, CHOICE)


@inline
def to_bytes(nibbles: Vector, mask: int) -> Vector:
    return view(join(nibbles, nibbles >> 4), np.uint8) & mask


@inline
def to_nibbles(planes: Planes) -> tuple[Vector, Vector, Vector, Vector]:
    """Each tile's counts."""
    low_even, low_odd = interleave(planes[0], planes[1], 1, 0x55555555)
    high_even, high_odd = interleave(planes[2], planes[3], 1, 0x55555555)
    tile_0, tile_2 = interleave(low_even, high_even, 2, 0x33333333)
    tile_1, tile_3 = interleave(low_odd, high_odd, 2, 0x33333333)
    return tile_0, tile_1, tile_2, tile_3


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
    tile_0, tile_1, tile_2, tile_3 = to_nibbles((ones, twos, fours, eights))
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
def add_four(ones: Vector, twos: Vector, bits: Pointer, rows: Pointer) -> tuple[Vector, Vector, Vector]:
    """Add four rows to two planes, which then carry."""
    ones, one = add_three(ones, bits_of(bits, rows[0]), bits_of(bits, rows[1]))
    ones, other = add_three(ones, bits_of(bits, rows[2]), bits_of(bits, rows[3]))
    twos, carry = add_three(twos, one, other)
    return ones, twos, carry


@inline
def add_sixteen(planes: Planes, bits: Pointer, rows: Pointer) -> tuple[Planes, Vector]:
    ones, twos, fours, eights = planes
    ones, twos, a = add_four(ones, twos, bits, rows)
    ones, twos, b = add_four(ones, twos, bits, rows + 4)
    fours, one = add_three(fours, a, b)
    ones, twos, a = add_four(ones, twos, bits, rows + 8)
    ones, twos, b = add_four(ones, twos, bits, rows + 12)
    fours, other = add_three(fours, a, b)
    eights, carry = add_three(eights, one, other)
    return (ones, twos, fours, eights), carry


@inline
def add_tile(held: Pointer, low: Vector, high: Vector) -> None:
    first, second = interleave(low, high, 4, 0x0F0F0F0F)
    store(held, load(held, LANES) + convert(view(join(first, second), np.uint8), held))


@inner
def count_long(bits: Pointer, rows: Pointer, size: int, held: Pointer, far: bool) -> None:
    """Harley and Seal's method, in which a ROUND of rows shares one turning of planes into bytes."""
    none, step = zeros(rows, 16), 16 * unknown_one()
    for ahead in range(64 if far else 0):
        prefetch(bits + rows[ahead] * 64)
    for first in range(0, size, ROUND):
        low = a, b, c, d = none, none, none, none
        at = first
        while at < min(first + ROUND, size):
            if far:
                prefetch(rows + at + 256)
                later = rows + min(at + 64, size - 16)
                for ahead in range(16):
                    prefetch(bits + later[ahead] * 64)
            low, carry = add_sixteen(low, bits, rows + at)
            a, b, c, d, at = a ^ carry, b ^ a & carry, c ^ a & carry & b, d ^ a & carry & b & c, at + step
        lows, highs = to_nibbles(low), to_nibbles((a, b, c, d))
        add_tile(held, lows[0], highs[0])
        add_tile(held + LANES, lows[1], highs[1])
        add_tile(held + 2 * LANES, lows[2], highs[2])
        add_tile(held + 3 * LANES, lows[3], highs[3])


@inline
def count_list(
    bits: Pointer, rows: Pointer, size: int, held: Pointer, fresh: bool, far: bool = False
) -> None:
    """Count one block's bits over some rows, into `held` or, unless `fresh`, on top of it.

    Rows are taken 16 at a time, or a GROUP if the list is SHORT. Blank ones must fill any last step.
    `far` bits are beyond the second-level cache, so they are asked for ahead.
    """
    if size > SHORT:
        if fresh:
            store(held, zeros(held, BLOCK_LANES))
        count_long(bits, rows, size, held, np.bool_(far))
        return
    counts, at = count_few(bits, rows) if size <= 3 else count_group(bits, rows), GROUP
    while at < size:
        counts += count_group(bits, rows + at)
        at += GROUP
    if fresh:
        store(held, convert(counts, held))
    else:
        store(held, load(held, BLOCK_LANES) + convert(counts, held))


@inline
def add_weights(weights: Pointer, rows: Pointer, at: int, stop: int, kind: Pointer) -> Vector:
    total, step = zeros(kind, LANES), unknown_one()
    while at < stop:
        total, at = total + convert(load(weights + rows[at] * LANES, LANES), kind), at + step
    return total


@inline
def add_list(weights: Pointer, light: bool, rows: Pointer, size: int, held: Pointer, fresh: bool) -> None:
    """The same for one tile's weights. Widening costs more than adding, so `light` ones are added first."""
    if not light:
        total = add_weights(weights, rows, np.int64(0), size, held)
        store(held, total if fresh else total + load(held, LANES))
        return
    if fresh:
        store(held, zeros(held, LANES))
    for at in range(0, size, LIGHT_ROWS):
        some = add_weights(weights, rows, at, min(at + LIGHT_ROWS, size), weights)
        store(held, load(held, LANES) + convert(some, held))


@inline
def add_flagged(totals: Any, flags: Vector, weights: int) -> Any:
    """Each lane's halves are of two rows, as are `weights`. Four of its bits are one tile's."""
    return (
        totals[0] + pair_products(flags & 0x10001, weights),
        totals[1] + pair_products(flags >> 4 & 0x10001, weights),
        totals[2] + pair_products(flags >> 8 & 0x10001, weights),
        totals[3] + pair_products(flags >> 12 & 0x10001, weights),
    )


@inline
def weigh_list(
    bits: Pointer, weights: Pointer, bit: int, rows: Pointer, size: int, held: Pointer, fresh: bool
) -> None:
    """The same for the weights of the rows that have a tile's bit, two at a time. A blank row may be last."""
    none, at, step = view(zeros(rows, 16), np.int32), 0, 2 * unknown_one()
    low = high = none, none, none, none
    while at < size:
        a, b, at = rows[at], rows[at + 1], at + step
        lows, highs = interleave(bits_of(bits, a), bits_of(bits, b), 16, 0xFFFF)
        both = np.uint16(weights[a]) | np.uint32(np.uint16(weights[b])) << 16
        low, high = add_flagged(low, lows >> bit, both), add_flagged(high, highs >> bit, both)
    first = weave(weave(low[0], high[0]), weave(low[2], high[2]))
    total = convert(join(first, weave(weave(low[1], high[1]), weave(low[3], high[3]))), held)
    store(held, total if fresh else total + load(held, LANES))
