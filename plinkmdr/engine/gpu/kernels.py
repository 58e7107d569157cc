"""The GPU's scan. Like the CPU's it brackets each score, and logs whatever might win.

The cases in a cell are the bits that a labelling and the cell's mask share, which one-bit tensor cores count.
A model is a *left*, all its factors but the last, and a j. A warp scores a left with a group of j under a
tile of labellings, a slab of the left's cells by a slab of j's levels at a time. It first counts all rows. It
then counts each fold again, starting from minus that total, which leaves minus the training counts. So its
registers do not depend on the number of rows, folds or levels. layout.py arranges the bits.

A lane's eight *slots* are its four labellings by its two j. The last labelling of a tile is all cases, so it
counts rows; a cell then weighs scale * cases - centre * rows, and a score is the sum of |cell|.

The folds of light cells (see masks.py) are not counted at first: their share of a training score is at most
their share of the whole data's, and the weight of their rows in the fold. If that bound reaches a bar, the
warp scores its models again with every cell heavy.
"""

from typing import Any

from plinkmdr.engine.gpu.layout import (
    FILLED,
    FOLDS,
    GROUP,
    HEAVY,
    LIGHT_ROWS,
    SLAB,
    START,
    TILE,
    WARPS,
    WORDS,
)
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
def count(operands: Any, cells: int, before: Any, after: Any) -> None:
    """Add the chunk's cases to every slot of the first cells."""
    for cell in range(cells):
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
def add_table(counts: Any, cells: int, desk: Any, table: int, fresh: bool) -> None:
    """Add the first cells to a table. `lead` keeps the most by which each slot has been above a bar."""
    sheet, scales, _, lead, bars = desk
    score, bar = cuda.local.array(SLOTS, int32), load4(bars, table * 32)
    read_table(sheet, table, fresh, score)
    for cell in range(cells):
        weigh(counts, cell, scales, score)
    write_table(sheet, table, score)
    for e in range(SLOTS):
        lead[e] = larger(lead[e], int32(score[e] - bar[e // 2]))


@device
def count_all(bits: Any, chunks: int, total: Any) -> None:
    """Each chunk is fetched a step early, so that it arrives while the one before is worked on."""
    operands, following = cuda.local.array(OPERANDS, int32), cuda.local.array(OPERANDS, int32)
    for at in range(COUNTS):
        total[at] = 0
    chunk = int32(0)
    fetch(bits, chunk, operands)
    while True:
        fetch(bits, chunk + 1, following)
        count(operands, CELLS, total, total)
        chunk = int32(chunk + 2)
        fetch(bits, chunk, operands)
        count(following, CELLS, total, total)
        if chunk >= chunks:
            break


@device
def score_cells(bits: Any, rows: Any, total: Any, heavy: int, desk: Any, fresh: bool) -> None:
    """Add the first `heavy` cells to every table, and the others to the slack.

    `rows` has the first fold's first chunk, the number of folds and, if they are long, the chunks in each.
    """
    (chunk, folds), (scales, slack) = rows[:2], desk[1:3]
    operands, training = cuda.local.array(OPERANDS, int32), cuda.local.array(COUNTS, int32)
    for cell in range(heavy, CELLS):
        weigh(total, cell, scales, slack)
    if heavy == 0:
        return
    fetch(bits, chunk, operands)
    add_table(total, heavy, desk, folds, fresh)
    minus = -min(folds, 1)  # hidden from the assembler, which would repeat a plain negation for every fold
    for at in range(heavy * SLOTS):
        total[at] *= minus
    fold = int32(0)
    while fold < folds:
        count(operands, heavy, total, training)
        chunk = int32(chunk + 1)
        fetch(bits, chunk, operands)
        if len(rows) > 2:  # which the compiler knows
            stop = int32(chunk + rows[-1] - 1)
            while chunk < stop:
                count(operands, heavy, training, training)
                chunk = int32(chunk + 1)
                fetch(bits, chunk, operands)
        add_table(training, heavy, desk, fold, fresh)
        fold = int32(fold + 1)


@device
def score_slabs(bits: Any, whole: int, rows: Any, heavy: int, desk: Any, fresh: bool) -> None:
    """Add nine cells to the sheet. The first `heavy` of the left's are heavy."""
    total, called = cuda.local.array(COUNTS, int32), cuda.local.array(SLOTS, int32)
    count_all(bits, whole, total)
    read_table(desk[0], CALLED, fresh, called)
    for at in range(COUNTS):
        called[at % SLOTS] += total[at]
    write_table(desk[0], CALLED, called)
    if heavy >= 3:  # each call is compiled for its own constant, which keeps the arrays in registers
        score_cells(bits, rows, total, 3 * SLAB, desk, fresh)
    elif heavy == 2:
        score_cells(bits, rows, total, 2 * SLAB, desk, fresh)
    elif heavy == 1:
        score_cells(bits, rows, total, SLAB, desk, fresh)
    else:
        score_cells(bits, rows, total, 0, desk, fresh)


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


@kernel
def scan(
    labels: Any,
    planes: Any,
    group_slabs: Any,
    factor_set: Any,
    lefts: Any,
    cells: Any,
    masks: Any,
    bars: Any,
    log: Any,
    logged: Any,
    layout: tuple[int, ...],
    grid: tuple[int, int, int, int],
    top: bool,
) -> None:
    """Screen lefts[left] = (*prefix, i, i + 1, j_first, j_stop), with a warp for each left and tile.

    A block's warps have neighbouring lefts, so they share their labellings and most j in the cache.
    blockIdx.y chooses which FOLDS of the folds. `bars` is int32[tile, table, 32], and the log is a
    Shortlist's; logged[0] exceeds its length if it overflowed. `grid` is choose_grid's. With `top`, the
    caller raises the whole-data bar of labelling 0. `layout` is the rows', less its last item if that is 1:
    the kernel is then compiled to weigh each cell as soon as it is counted.
    """
    lane, warp = cuda.threadIdx.x % 32, cuda.shfl_sync(-1, cuda.threadIdx.x // 32, 0)  # known to be uniform
    sheet = pointer(cuda.shared.array(SHARED, int32, alignment=16), warp * SHEET + lane * 4)
    score, slack = cuda.local.array(SLOTS, int32), cuda.local.array(SLOTS, int32)
    lead = cuda.local.array(SLOTS, int32)
    left, tile = cuda.blockIdx.x // len(bars) * WARPS + warp, cuda.blockIdx.x % len(bars)
    if left >= len(lefts):
        return
    (chunks, whole, first_fold, all_folds), first = layout[:4], cuda.blockIdx.y * FOLDS
    folds = min(FOLDS, all_folds - first)
    tables = int32(folds + (first + folds == all_folds))
    rows = int32(first_fold + first * (layout[-1] if len(layout) > 4 else 1)), int32(folds), *layout[4:]
    scale, centre, drift, error = grid
    scales = int32(scale), int32(scale + (centre - scale) * (lane >= COUNTER))
    my_labels = pointer(labels, tile * chunks * 2 * HALF + lane * 4)
    my_bars = pointer(bars, (tile * bars.shape[1] + first) * 32 + lane // 4 * 4)
    books, slab_words = (lefts, factor_set, bars, log, logged, top), chunks * SLAB * WORDS
    left_masks, filled = cells[left, START] * chunks * WORDS + lane % 4 * 2, int32(cells[left, FILLED])
    usual, light_fold = (
        int32(cells[left, HEAVY]),
        int32(cells[left, LIGHT_ROWS] * max(centre, scale - centre)),
    )

    desk = sheet, scales, slack, lead, my_bars

    group, heavy = int32(lefts[left, -2] // GROUP), usual
    last_group = int32((lefts[left, -1] - 1) // GROUP)
    while group <= last_group:
        for e in range(SLOTS):
            slack[e], lead[e] = error + light_fold * (heavy < filled), -(2**31)
        fresh, b_edges = True, pointer(group_slabs, group)
        for b in range(b_edges[0], b_edges[1]):
            for a in range((filled + SLAB - 1) // SLAB):
                my_masks = pointer(masks, left_masks + a * slab_words)
                bits = my_labels, my_masks, pointer(planes, b * slab_words * GROUP + lane * 2)
                score_slabs(bits, int32(whole), rows, int32(heavy - a * SLAB), desk, fresh)
                fresh = False
        if drift:
            read_table(sheet, CALLED, False, score)
            weigh(score, 0, scales, slack)

        reached = False
        for e in range(SLOTS):
            reached |= lead[e] >= int32(-slack[e])
        if cuda.any_sync(-1, reached):
            if heavy < filled:
                heavy = filled
                continue
            for t in range(tables):
                read_table(sheet, t, False, score)
                for e in range(SLOTS):
                    j, place = group * GROUP + lane % 4 * 2 + e % 2, lane // 4 * 4 + e // 2
                    note(books, left, j, tile, place, first + t, score[e], slack[e])
        group, heavy = int32(group + 1), usual
