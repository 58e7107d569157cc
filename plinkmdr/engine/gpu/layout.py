"""A design's bits as the GPU's kernels read them, and the integers that they weigh rows by.

Rows come in *chunks* of 256 bits, and each fold has the same number of chunks to itself. Where that leaves
much of them blank, a copy of all rows without gaps comes first, for counting the totals. At least three blank
chunks make up a multiple of four, as the kernels take two or four at a time and fetch ahead.
"""

import math
from fractions import Fraction

import numpy as np

from plinkmdr.engine.exact import Scoring
from plinkmdr.engine.space import Space
from plinkmdr.engine.statistics import STATISTICS

WORDS = 8  # in a chunk
GROUP = 8  # factors side by side
SLAB = 3  # levels, or cells, counted together
TILE = 31  # labellings in a warp, beside the one that counts rows
FOLDS = 10  # that a warp has room for
WARPS = 4  # in a block
ROWS = 32 * WORDS  # in a chunk
BLOCK_CALLS = 2**20  # packed at once, which stay in the cache
# Of a left's cells: where they start, how many are heavy, how many have rows, and a fold's most light rows.
CELL_COLUMNS = START, HEAVY, FILLED, LIGHT_ROWS = range(4)
REACH = 2.4  # how far a warp's best score may be above its mean, in standard deviations of all rows' weight


class PackedRows:
    """Where the rows lie among the chunks. The first `whole` chunks, an even number, hold each row once."""

    def __init__(self, scoring: Scoring) -> None:
        n, self.folds = scoring.n_rows, STATISTICS["accuracy"].screened_folds(scoring)
        edges = scoring.fold_edges[: self.folds + 1].tolist()
        self.fold_chunks = -(-int(np.diff(edges).max(initial=1)) // ROWS)
        dense, spread = (2 * -(-rows // (2 * ROWS)) for rows in (n, self.folds * self.fold_chunks * ROWS))
        self.whole = spread if self.folds and spread < 1.05 * dense else dense
        self.first_fold = 0 if self.whole == spread else dense
        self.chunks = (self.first_fold + self.folds * self.fold_chunks + 6) // 4 * 4
        self.layout = self.chunks, self.whole, self.first_fold, self.folds, self.fold_chunks
        self.runs = [(0, 0, n)] if self.first_fold else []  # (first chunk, first row, row after the last)
        for fold in range(self.folds):
            self.runs.append((self.first_fold + fold * self.fold_chunks, edges[fold], edges[fold + 1]))

    def pack(self, flags: np.ndarray) -> np.ndarray:
        """From flags[..., row] to int32[..., chunk, WORDS]."""
        packed = np.zeros((*flags.shape[:-1], self.chunks * WORDS * 4), np.uint8)
        for chunk, first, stop in self.runs:
            run = np.packbits(flags[..., first:stop], axis=-1)
            packed[..., chunk * WORDS * 4 :][..., : run.shape[-1]] = run
        return packed.view(np.int32).reshape(*flags.shape[:-1], self.chunks, WORDS)


def label_bits(rows: PackedRows, labels: np.ndarray) -> np.ndarray:
    """int32[tile, chunk, half, lane, 4], as `mma` takes them. Lane 4g + t has labellings 4g to 4g + 3."""

    def tile(first: int) -> np.ndarray:
        cases = labels.take(range(first, first + TILE + 1), axis=0, mode="clip") != 0
        cases[TILE] = True
        return np.einsum("ghrctw->chgtwr", rows.pack(cases).reshape(8, 2, 2, rows.chunks, 4, 2))

    return np.array([tile(first) for first in range(0, len(labels), TILE)], order="C")


def factor_levels(space: Space) -> np.ndarray:
    """int64[factor], as the space numbers them."""
    return np.append(space.scoring.levels, 1)[space.original]


def level_bits(rows: PackedRows, space: Space) -> tuple[np.ndarray, np.ndarray]:
    """int32[slab, chunk, SLAB, GROUP, WORDS] of the rows at each level, and each group's first slab.

    A missing call is at no level.
    """
    levels = factor_levels(space)
    members = np.minimum(np.arange(-(-len(levels) // GROUP) * GROUP), len(levels) - 1).reshape(-1, GROUP)
    slabs = -(-levels[members].max(axis=1) // SLAB)
    group_slabs, step = np.r_[0, slabs.cumsum()], -(-BLOCK_CALLS // (GROUP * space.scoring.n_rows))
    planes = np.empty((group_slabs[-1], rows.chunks, SLAB, GROUP, WORDS), np.int32)
    for first in range(0, len(slabs), step):
        groups = np.arange(first, min(first + step, len(slabs)))
        calls = space.design.calls[space.original[members[groups]]]
        calls[members[groups] == 0] = 0
        for level in range(slabs[groups].max() * SLAB):
            (slab, at), bits = divmod(level, SLAB), rows.pack(calls == level).swapaxes(1, 2)
            planes[group_slabs[groups][slab < slabs[groups]] + slab, :, at] = bits[slab < slabs[groups]]
    return planes, group_slabs


def choose_grid(scoring: Scoring, cases: int) -> tuple[int, int, int, int]:
    """(scale, centre, drift, error): a row weighs scale * status - centre, and all sums fit 32 bits.

    With D the weight of a model's called rows, its exact score is within drift * |D| + error of the kernel's.
    """
    n, (low, high) = scoring.n_rows, scoring.class_weight.tolist()
    left_out = (
        int(np.diff(scoring.fold_edges).max())
        if STATISTICS["accuracy"].screened_folds(scoring) < scoring.folds
        else 0
    )
    share = Fraction(cases, n) if scoring.recentre else Fraction(-low, high - low)
    limit = (2**31 - 4 - 2 * n) // (n + left_out)
    centre, scale = share.limit_denominator(limit).as_integer_ratio()
    rounding = 0 if scoring.recentre else -(-n * abs(scale * share - centre) // 1)
    return scale, centre, int(scoring.recentre), rounding + left_out * scale


def light_room(
    n_rows: int, folds: int, grid: tuple[int, int, int, int], bar: float
) -> tuple[float, float, float]:
    """(spare, cost, most): a left's light cells may have spare - cost * sum(sqrt(size)) rows, up to `most`.

    That leaves its bounds under a typical bar, if there is no effect. A cell's mean |weight| is 0.8 standard
    deviations, and j's levels multiply the sum by about 1.65. `most` keeps the bounds within 32 bits.
    """
    scale, centre = grid[:2]
    deviation, rows = math.sqrt(centre * (scale - centre)), folds / max(centre, scale - centre)
    return (bar - REACH * deviation * math.sqrt(n_rows)) * rows, 0.8 * 1.65 * deviation * rows, 0.45 * n_rows
