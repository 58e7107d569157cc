"""Sums of the lanes over lists of rows, and the tables that they give."""

from typing import Any

from plinkmdr.base.jit import inline, inner
from plinkmdr.engine.kernels.adders import add_list, count_list, weigh_list
from plinkmdr.engine.kernels.layout import (
    BLOCK,
    BLOCK_LANES,
    FRACTION,
    LANES,
    STEP,
    Lanes,
    Scratch,
    Sums,
)
from plinkmdr.engine.kernels.simd import (
    Pointer,
    Vector,
    convert,
    load,
    store,
    unknown_one,
    zeros,
)


@inline
def sum_list(
    bits: Any,
    weights: Any,
    own: Scratch,
    n_rows: int,
    tile: int,
    rows: Pointer,
    size: int,
    held: Pointer,
    fresh: bool,
) -> None:
    if bits is not None:
        block = bits + tile // BLOCK * (n_rows + 1) * 64
        if weights is not None:
            weigh_list(block, weights, tile % BLOCK, rows, size, held, fresh)
        else:
            count_list(block, rows, size, held, fresh, own.far)
    elif weights is not None:
        add_list(weights + tile * n_rows * LANES, own.light, rows, size, held, fresh)


@inner
def sum_lists(
    bits: Any, weights: Any, own: Scratch, n_rows: int, tile: int, spans: Pointer, lists: int, folds: int
) -> None:
    """Sum over each fold of each list."""
    for c in range(lists):
        for f in range(folds):
            held = own.held + (f * own.lists + c) * held_lanes(weights)
            sum_list(bits, weights, own, n_rows, tile, own.rows + spans[0], spans[1], held, True)
            spans = spans + 2


@inline
def held_lanes(weights: Any) -> int:
    return BLOCK_LANES if weights is None else LANES


@inline
def sum_spans(
    lanes: Lanes, own: Scratch, n_rows: int, tile: int, fresh: bool, spans: Pointer, lists: int
) -> Pointer:
    """A tile's place in Scratch.held, filled. If not `fresh`, the tile before had the same lists."""
    folds, lane = max(lanes.folds, 1), tile * LANES % held_lanes(lanes.weights)
    if fresh or lane == 0:
        sum_lists(lanes.bits, lanes.weights, own, n_rows, tile, spans, lanes.sides * lists, folds)
    return own.held + lane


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
def total_up(
    lanes: Lanes, own: Scratch, held: Pointer, tile: int, fresh: bool, spans: Pointer, lists: int
) -> Sums:
    """From the sums of the spans to what `training` takes."""
    folds, width, step = max(lanes.folds, 1), held_lanes(lanes.weights), unknown_one()
    plane, c = tile % lanes.planes if lanes.planes > 1 else 0, 0
    while c < lanes.sides * lists:
        total, f = zeros(own.totals, LANES), 0
        while f < folds:
            total += convert(load(held + (f * own.lists + c) * width, LANES), own.totals)
            f += step
        store(own.totals + c * LANES, total)
        c += step
    if lanes.sides == 1 and width == BLOCK_LANES and (fresh or lanes.planes > 1):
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
