"""The kernel that finds the rows in each cell of a left, which is all of a model's factors but the last.

A left's smallest cells are *light*. They have so few rows in any one fold that the scan need not count them
fold by fold to rule most models out. The rest are *heavy*. Which are light changes the time, and no result.
"""

from typing import Any

from plinkmdr.engine.gpu.layout import FILLED, GROUP, HEAVY, LIGHT_ROWS, SLAB, START, WORDS
from plinkmdr.engine.gpu.machine import cuda, device, int32, kernel

SIZE_BITS = 21  # enough for any count of rows


@device
def warp_sum(value: int) -> int:
    for step in range(5):
        value = value + cuda.shfl_sync(-1, value, cuda.threadIdx.x ^ 1 << step)
    return cuda.shfl_sync(-1, value, 0)


@device
def cell_word(factors: Any, cell: int, at: int) -> int:
    """Word `at` of a cell's mask, counting through the chunks. Cells beyond the left's last are empty."""
    planes, group_slabs, levels, left, chunks = factors
    rows = -1
    for factor in left:
        level, cell = cell % levels[factor], cell // levels[factor]
        row = ((group_slabs[factor // GROUP] + level // SLAB) * chunks + at // WORDS) * SLAB + level % SLAB
        rows &= planes[(row * GROUP + factor % GROUP) * WORDS + at % WORDS]
    return rows * (cell == 0)


@device
def mask_index(place: int, at: int, chunks: int) -> int:
    return ((place // SLAB * chunks + at // WORDS) * SLAB + place % SLAB) * WORDS + at % WORDS


@device
def largest_light(sizes: Any, room: tuple[float, float, float]) -> int:
    """The size up to which cells are light. `room` is layout.light_room's."""
    spare, cost, most = room
    for size in sizes:
        spare -= cost * size**0.5
    limit = 0
    for bit in range(SIZE_BITS - 1, -1, -1):
        rows = 0
        for size in sizes:
            rows += size * (size <= limit + (1 << bit))
        limit += int(rows <= min(spare, most)) << bit
    return limit


@kernel
def mask_cells(
    planes: Any,
    group_slabs: Any,
    levels: Any,
    lefts: Any,
    cells: Any,
    masks: Any,
    all_sizes: Any,
    layout: tuple[int, int, int, int, int],
    room: tuple[float, float, float],
) -> None:
    """Write masks[slab, chunk, SLAB, WORDS] for one left, by one warp, and fill in cells[left].

    From cells[left, START] come its heavy cells, its light ones, and empty ones to the end of the slab.
    """
    chunks, whole, first_fold, folds, fold_chunks = layout
    left, lane, start = cuda.blockIdx.x, cuda.threadIdx.x, cells[cuda.blockIdx.x, START]
    factors = planes, group_slabs, levels, lefts[left, :-3], chunks
    sizes = all_sizes[start : cells[left + 1, START]]
    for cell in range(len(sizes)):
        rows = 0
        for at in range(0, whole * WORDS, 32):
            rows += cuda.popc(int32(cell_word(factors, cell, at + lane))) * (at + lane < whole * WORDS)
        sizes[cell] = warp_sum(rows)

    limit, place, heavy, filled = largest_light(sizes, room), start, 0, 0
    for kind in range(3):
        for cell in range(len(sizes)):
            wanted = kind < 2 or place % SLAB != 0 or place == start
            if wanted and kind == int(sizes[cell] <= limit) + int(sizes[cell] == 0):
                for at in range(0, chunks * WORDS, 32):
                    masks[mask_index(place, at + lane, chunks)] = cell_word(factors, cell, at + lane)
                place, heavy, filled = place + 1, heavy + (kind == 0), filled + (kind < 2)

    cuda.syncwarp()
    heavy, filled, most = max(heavy, 1), max(filled, 1), 0
    for fold in range(folds):
        rows, first = 0, (first_fold + fold * fold_chunks) * WORDS
        for place in range(start + heavy, start + filled):
            for at in range(0, fold_chunks * WORDS, 32):
                word = masks[mask_index(place, first + at + lane, chunks)]
                rows += cuda.popc(word) * (at + lane < fold_chunks * WORDS)
        most = max(most, warp_sum(rows))
    cells[left, HEAVY], cells[left, FILLED], cells[left, LIGHT_ROWS] = heavy, filled, most
