"""The narrowest integers in which the kernels can bracket every score."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from plinkmdr.engine.exact import Scoring
from plinkmdr.engine.kernels.layout import FRACTION

LOOSE = 0.15  # the slack that 16-bit lanes may cost, in standard deviations of the whole sample's weight

TwoValued = tuple[np.ndarray, int]  # int16[row] and a step


@dataclass(frozen=True)
class Grid:
    """How weights become lane values. The fields are those of layout.Lanes."""

    unit: float  # lane units in one unit of exact's score
    highest: float  # of any score plus its slack
    row_step: float  # the most that one re-centred row adds to a score
    scale: tuple[int, ...] = (1,)
    centre: tuple[float, ...] = (0,)
    row_centre: np.ndarray | None = None
    shift: int = 0
    slack: float = 0
    drift: int = 0

    def leaving_out(self, rows: int, *, counted: bool = False) -> Self:
        """With slack for so many rows of a fold that is not screened, and room for it unless `counted`."""
        moved = rows * self.row_step
        return replace(self, slack=self.slack + moved, highest=self.highest + moved * (not counted))

    @property
    def dtype(self) -> type[np.signedinteger]:
        return _holding(self.highest)

    @property
    def sum_dtype(self) -> type[np.signedinteger]:
        return _holding(self.highest * 2**self.shift)


def _holding(highest: float) -> type[np.signedinteger]:
    return np.int16 if highest < 2**15 - 2 else np.int32 if highest < 2**31 - 2 else np.int64


def aligned(count: int, dtype: type[np.generic]) -> np.ndarray:
    """Zeros that start on a cache line."""
    size = count * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    return raw[-raw.ctypes.data % 64 :][:size].view(dtype)


def two_classes(scoring: Scoring, cases: int, roundings: float, left_out: int, room: int = 1) -> Grid:
    """A row weighs scale * status - centre. A centre that is not whole costs a score up to `roundings`."""
    n, (low, high) = scoring.n_rows, scoring.class_weight.tolist()
    share = cases / n if scoring.recentre else -low / (high - low)

    def best_within(limit: int) -> Grid | None:
        widest = int(limit / max(cases * (1 - share) + (n - cases) * share, 1))
        scale = np.tile(np.unique(np.linspace(1, max(widest, 1), 200).astype(np.int64)), 2)
        whole = np.arange(len(scale)) < len(scale) // 2
        centre = np.where(whole, np.round(scale * share), np.round(scale * share * 2**FRACTION) / 2**FRACTION)
        error, rounding = n * np.abs(scale * share - centre), np.where(whole, 0, roundings)
        highest = cases * (scale - centre) + (n - cases) * centre + error + 2 * rounding + left_out * scale
        looseness = np.where(highest < limit, (error + rounding) / scale, np.inf)
        at = np.argmin(looseness)
        if limit < 2**15 and looseness[at] > LOOSE * math.sqrt(n * share * (1 - share)):
            return None
        return Grid(
            unit=scale[at] / (high - low),
            highest=highest[at],
            row_step=scale[at],
            scale=(int(scale[at]),),
            centre=(centre[at],),
            slack=rounding[at] + (0 if scoring.recentre else error[at]),
            drift=int(scoring.recentre),
        )

    grid = best_within((2**15 - 4) // room) or best_within(2**29)
    assert grid is not None
    return grid


def free_weights(judge: Any, two_valued: TwoValued | None, roundings: float, left_out: int) -> Grid:
    """Weights are summed exactly, and each table is then rounded into 16 bits if that costs little slack."""
    labels, drift = judge.labels, int(judge.scoring.recentre)
    highest = int((judge.total_weight + np.abs(labels.sum(axis=1, dtype=np.int64))).max())
    row_step = 2 * max(int(labels.max()), -int(labels.min()))
    largest = max(2**15 - 8 - 2 * roundings, 0) / max(highest + left_out * row_step, 1)  # unit in 16 bits
    smallest = roundings / max(LOOSE * np.sqrt(np.square(labels[0], dtype=float).sum()), 1)

    def grid(unit: float, slack: float, **fields: Any) -> Grid:
        return Grid(unit, highest * unit + 2 * slack, row_step * unit, slack=slack, drift=drift, **fields)

    if two_valued:
        base, step = two_valued
        scale = min(int(largest * step), 2**12)
        scale = scale if scale >= smallest * step else max(1, min(2**29 * step // highest, 2**12))
        row_centre = np.round(base * (-scale / step * 2**FRACTION)).astype(np.int64)
        return grid(scale / step, roundings + 1, scale=(scale,), row_centre=row_centre)
    if largest >= 1 or largest <= 0 or 2.0 ** math.floor(math.log2(largest)) < smallest:
        return grid(1, 0)
    shift = -math.floor(math.log2(largest))
    return grid(2.0**-shift, roundings, shift=shift)
