"""The GPU's kernels. Like the CPU's they bracket each score, and log whatever might win.

The cases in a cell are the bits that a labelling and the cell's mask share, which one-bit tensor cores count.
A model is a *left*, all its factors but the last, and a j. A warp scores a left with a group of j under a
tile of labellings, a slab of the left's cells by a slab of j's levels at a time. It first counts all rows. It
then counts each fold again, starting from minus that total, which leaves minus the training counts. So its
registers do not depend on the number of rows, folds or levels. layout.py arranges the bits.

A lane's eight *slots* are its four labellings by its two j. The last labelling of a tile is all cases, so it
counts rows; a cell then weighs scale * cases - centre * rows, and a score is the sum of |cell|.
"""

from typing import Any

from plinkmdr.engine.gpu.layout import FOLDS, GROUP, SLAB, TILE, WARPS, WORDS
from plinkmdr.engine.gpu.machine import (
    cuda,
    device,
    int32,
    kernel,
    larger,
    load2,
    load4,
    mma,
    per_lane,
    pointer,
    sad,
    store4,
)
from plinkmdr.engine.kernels.layout import CODE, FOLD, LABELLING, LOWER, UPPER

CELLS, SLOTS = SLAB * SLAB, 8
COUNTS = CELLS * SLOTS
LEFT, RIGHT, OPERANDS = SLOTS, SLOTS + 2 * SLAB, SLOTS + 4 * SLAB  # a chunk's registers start with labellings
COUNTER = 28  # the first of the lanes whose last labelling counts rows
HALF = 4 * 32  # words in half a warp's slots, or in half a chunk of its labellings
CALLED = FOLDS + 1  # in a warp's sheet, the counts of called rows follow the folds' and whole data's scores
SHEET = (CALLED + 1) * 2 * HALF
SHARED = WARPS * SHEET


@kernel
def mask_cells(
    planes: Any, group_slabs: Any, levels: Any, lefts: Any, left_slabs: Any, masks: Any, chunks: int
) -> None:
    """Write masks[slab, chunk, SLAB, WORDS] for those cells of one left that have rows, by one warp.

    left_slabs[left] has its first slab, and gets the one after its last, which empty cells fill up.
    """
    left, lane, cells = cuda.blockIdx.x, cuda.threadIdx.x, 1
    for column in range(lefts.shape[1] - 3):
        cells *= levels[lefts[left, column]]
    cell = kept = 0
    while cell < cells or kept % SLAB or not kept:
        slab, filled = left_slabs[left, 0] + kept // SLAB, 0
        for first in range(0, chunks, 32 // WORDS):
            chunk, word, rest, rows = (first + lane // WORDS) % chunks, lane % WORDS, cell, -int(cell < cells)
            for column in range(lefts.shape[1] - 3):
                factor = lefts[left, column]
                level, rest = rest % levels[factor], rest // levels[factor]
                row = ((group_slabs[factor // GROUP] + level // SLAB) * chunks + chunk) * SLAB + level % SLAB
                rows &= planes[(row * GROUP + factor % GROUP) * WORDS + word]
            masks[((slab * chunks + chunk) * SLAB + kept % SLAB) * WORDS + word] = rows
            filled |= rows
        kept += cuda.any_sync(-1, filled != 0) or cell >= cells
        cell += 1
    left_slabs[left, 1] = left_slabs[left, 0] + kept // SLAB


@device
def four(words: Any, at: int) -> tuple[int, int, int, int]:
    return words[at], words[at + 1], words[at + 2], words[at + 3]


@device
def set_four(words: Any, at: int, values: tuple[int, int, int, int]) -> None:
    words[at], words[at + 1], words[at + 2], words[at + 3] = values


@device
def fetch(bits: Any, chunk: int, operands: Any) -> None:
    """Load a chunk of the labellings, of the left's cells and of j's levels."""
    labels, masks, planes = bits
    for a in range(SLAB):
        row = int32(chunk) * SLAB + a
        operands[LEFT + 2 * a], operands[LEFT + 2 * a + 1] = load2(masks, row * WORDS)
        operands[RIGHT + 2 * a], operands[RIGHT + 2 * a + 1] = load2(planes, row * GROUP * WORDS)
    for half in range(2):
        set_four(operands, 4 * half, load4(labels, (int32(chunk) * 2 + half) * HALF))


@device
def count(operands: Any, before: Any, after: Any) -> None:
    """Add the chunk's cases to every cell and slot."""
    for cell in range(CELLS):
        a, b = LEFT + cell // SLAB * 2, RIGHT + cell % SLAB * 2
        mask = int32(operands[a] & operands[b]), int32(operands[a + 1] & operands[b + 1])
        for half in range(2):
            at = cell * SLOTS + 4 * half
            set_four(after, at, mma(four(operands, 4 * half), mask, four(before, at)))


@device
def weigh(counts: Any, cell: int, scales: tuple[int, int], score: Any) -> None:
    """Add the cell's |weight| to each slot's score. scales[1] is the last labelling's, or else the centre."""
    for j in range(2):
        last = int32(counts[cell * SLOTS + SLOTS - 2 + j] * scales[1])
        expected = cuda.shfl_sync(-1, last, COUNTER + cuda.threadIdx.x % 4)
        score[SLOTS - 2 + j] = sad(last, expected, score[SLOTS - 2 + j])
        for e in range(j, SLOTS - 2, 2):
            score[e] = sad(int32(counts[cell * SLOTS + e] * scales[0]), expected, score[e])


@device
def read_table(sheet: Any, table: int, fresh: bool, slots: Any) -> None:
    zeros = int32(0), int32(0), int32(0), int32(0)
    for half in range(2):
        set_four(slots, 4 * half, zeros if fresh else load4(sheet, (2 * table + half) * HALF))


@device
def write_table(sheet: Any, table: int, slots: Any) -> None:
    for half in range(2):
        store4(sheet, (2 * table + half) * HALF, four(slots, 4 * half))


@device
def add_table(counts: Any, desk: Any, table: int, fresh: bool, lead: int) -> int:
    """Add nine cells to a table's scores. Returns the most by which any score so far is above its bar."""
    sheet, bars, scales = desk
    score, bar = cuda.local.array(SLOTS, int32), load4(bars, table * 32)
    read_table(sheet, table, fresh, score)
    for cell in range(CELLS):
        weigh(counts, cell, scales, score)
    write_table(sheet, table, score)
    for e in range(SLOTS):
        lead = larger(lead, int32(score[e] - bar[e // 2]))
    return lead


@device
def score_slabs(bits: Any, rows: Any, more: int | None, desk: Any, fresh: bool, lead: int) -> int:
    """Add nine cells to the sheet. Each chunk is fetched a step early, while the one before is worked on."""
    (whole, chunk, folds), sheet = rows, desk[0]
    operands, following = cuda.local.array(OPERANDS, int32), cuda.local.array(OPERANDS, int32)
    total, training = cuda.local.array(COUNTS, int32), cuda.local.array(COUNTS, int32)
    called = cuda.local.array(SLOTS, int32)
    for at in range(COUNTS):
        total[at] = 0
    at = int32(0)
    fetch(bits, at, operands)
    while True:
        fetch(bits, at + 1, following)
        count(operands, total, total)
        at = int32(at + 2)
        fetch(bits, at, operands)
        count(following, total, total)
        if at >= whole:
            break

    fetch(bits, chunk, operands)
    lead = add_table(total, desk, folds, fresh, lead)
    read_table(sheet, CALLED, fresh, called)
    minus = -min(whole, 1)  # hidden from the assembler, which would repeat a plain negation for every fold
    for at in range(COUNTS):
        called[at % SLOTS] += total[at]
        total[at] *= minus
    write_table(sheet, CALLED, called)

    fold = int32(0)
    while fold < folds:
        count(operands, total, training)
        chunk = int32(chunk + 1)
        fetch(bits, chunk, operands)
        if more is not None:
            stop = int32(chunk + more)
            while chunk < stop:
                count(operands, training, training)
                chunk = int32(chunk + 1)
                fetch(bits, chunk, operands)
        lead = add_table(training, desk, fold, fresh, lead)
        fold = int32(fold + 1)
    return lead


@per_lane
def note(books: Any, left: int, j: int, tile: int, place: int, table: int, score: int, slack: int) -> None:
    """If a score may reach its bar, and its model is one to search, log it and raise the bar."""
    lefts, factor_set, bars, log, logged, top = books
    upper, width, m = score + slack, lefts.shape[1] - 3, len(factor_set)
    if upper < bars[tile, table, place] or not lefts[left, width + 1] <= j < lefts[left, width + 2]:
        return
    for column in range(width):
        if factor_set[lefts[left, column]] == factor_set[j]:
            return
    labelling = tile * TILE + place
    lower = 0 if top and labelling == 0 and table == bars.shape[1] - 1 else score - slack
    if upper >= cuda.atomic.max(bars, (tile, table, place), int32(lower)):
        entry = cuda.atomic.add(logged, 0, 1)
        if entry < len(log):
            log[entry, LABELLING], log[entry, FOLD] = labelling, table
            log[entry, UPPER], log[entry, LOWER] = upper, score - slack
            log[entry, CODE] = (left * m + lefts[left, width - 1]) * m + j


def scan(
    labels: Any,
    planes: Any,
    group_slabs: Any,
    factor_set: Any,
    lefts: Any,
    left_slabs: Any,
    masks: Any,
    bars: Any,
    log: Any,
    logged: Any,
    layout: tuple[int, int, int, int],
    more: int | None,
    grid: tuple[int, int, int, int],
    top: bool,
) -> None:
    """Screen lefts[left] = (*prefix, i, i + 1, j_first, j_stop), with a warp for each left and tile.

    A block's warps have neighbouring lefts, and the blocks that run together have the same tile, so they
    share their labellings and most j in the cache. blockIdx.z chooses which FOLDS of the folds.

    `bars` is int32[tile, table, 32], and the log is a Shortlist's; logged[0] exceeds its length if it
    overflowed. `layout` is of Rows, and a fold has `more` chunks after its first. `grid` is choose_grid's.
    With `top`, the whole-data bar of labelling 0 is the caller's to raise.
    """
    lane, warp = cuda.threadIdx.x % 32, cuda.shfl_sync(-1, cuda.threadIdx.x // 32, 0)  # known to be uniform
    sheet = pointer(cuda.shared.array(SHARED, int32, alignment=16), warp * SHEET + lane * 4)
    score, slack = cuda.local.array(SLOTS, int32), cuda.local.array(SLOTS, int32)
    left, tile, first = cuda.blockIdx.x * WARPS + warp, cuda.blockIdx.y, cuda.blockIdx.z * FOLDS
    if left >= len(lefts):
        return
    chunks, whole, first_fold, fold_chunks = layout
    folds = min(FOLDS, bars.shape[1] - 1 - first)
    tables = folds + (first + folds == bars.shape[1] - 1)
    rows = int32(whole), int32(first_fold + first * fold_chunks), int32(folds)
    scale, centre, drift, error = grid
    scales = int32(scale), int32(scale + (centre - scale) * (lane >= COUNTER))
    my_labels = pointer(labels, tile * chunks * 2 * HALF + lane * 4)
    my_bars = pointer(bars, (tile * bars.shape[1] + first) * 32 + lane // 4 * 4)
    books, slab_words = (lefts, factor_set, bars, log, logged, top), chunks * SLAB * WORDS
    a_first, a_stop = left_slabs[left, 0], left_slabs[left, 1]

    for group in range(lefts[left, -2] // GROUP, (lefts[left, -1] + GROUP - 1) // GROUP):
        fresh, lead, b_edges = True, int32(-(2**31)), pointer(group_slabs, group)
        for b in range(b_edges[0], b_edges[1]):
            for a in range(a_first, a_stop):
                my_masks = pointer(masks, a * slab_words + lane % 4 * 2)
                bits = my_labels, my_masks, pointer(planes, b * slab_words * GROUP + lane * 2)
                lead = score_slabs(bits, rows, more, (sheet, my_bars, scales), fresh, lead)
                fresh = False

        read_table(sheet, CALLED, False, score)
        read_table(sheet, CALLED, True, slack)
        weigh(score, 0, scales, slack)
        most = int32(0)
        for e in range(SLOTS):
            slack[e] = slack[e] * drift + error
            most = larger(most, slack[e])
        if cuda.any_sync(-1, lead >= int32(-most)):
            for t in range(tables):
                read_table(sheet, t, False, score)
                for e in range(SLOTS):
                    j, place = group * GROUP + lane % 4 * 2 + e % 2, lane // 4 * 4 + e // 2
                    note(books, left, j, tile, place, first + t, score[e], slack[e])


scan_long_folds = kernel(scan)
# With `more` as None, a cell is weighed as soon as it is counted. The registers saved fit a third block.
scan_short_folds = kernel(scan, registers=168)
