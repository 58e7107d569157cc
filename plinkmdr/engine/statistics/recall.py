"""Mean recall over three or more classes, in which a cell predicts the class that weighs most in it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from plinkmdr.base.jit import inline, inner
from plinkmdr.engine.grid import Grid, aligned
from plinkmdr.engine.kernels.layout import LANES, Factors, Lanes, Place, Scratch, Shape
from plinkmdr.engine.kernels.simd import Pointer, larger, load, store
from plinkmdr.engine.statistics.base import Statistic

if TYPE_CHECKING:
    from plinkmdr.engine.lanes import Sources
    from plinkmdr.engine.screen import Screen


class MeanRecall(Statistic):
    cost = 4
    off_the_gpu = "the GPU counts two classes, and this outcome has more"

    def words(self, results: Mapping[str, Any]) -> str:
        return "mean recall over the classes"

    def grid(self, sources: "Sources", roundings: float, left_out: int) -> Grid:
        scoring = sources.judge.scoring
        sizes = np.bincount(sources.judge.labels[0], minlength=scoring.classes)
        others, weights = scoring.classes - 1, scoring.class_weight
        unit = 2**29 // (others * int(weights @ sizes)) or 2**29 / (others * int(weights @ sizes))
        scale = np.round(weights * unit).astype(np.int64)
        centre = np.round(scale * sizes / scoring.n_rows) * scoring.recentre
        slack = 2 * others * np.abs(scale - weights * unit) @ sizes
        return Grid(
            unit=unit,
            highest=others * (2 * scale @ sizes + scoring.n_rows * scoring.classes) + slack,
            row_step=others * scale.sum(),
            scale=tuple(scale.tolist()),
            centre=tuple(centre.tolist()),
            slack=slack,
            drift=others * scoring.recentre,
        ).leaving_out(left_out)

    def rule(self, screen: "Screen") -> "Planes":
        return Planes(aligned(screen.lanes.planes * screen.cells * screen.table, screen.grid.dtype))


class Planes(NamedTuple):
    cells: Any  # lane[plane, cell, table]: a plane for each class

    @inline
    def begin(
        self, factors: Factors, lanes: Lanes, own: Scratch, at: Place, shape: Shape, core: Pointer
    ) -> Any:
        pass

    @inline
    def place(self, lanes: Lanes, at: Place, tile: int) -> Pointer:
        return self.cells + tile % lanes.planes * at[3] * (lanes.folds + 1) * LANES

    @inline
    def finish(self, lanes: Lanes, at: Place, tile: int, bounds: Pointer) -> None:
        if tile % lanes.planes == lanes.planes - 1:
            score_classes(self, lanes.planes, at[3], (lanes.folds + 1) * LANES, bounds)


@inner
def score_classes(rule: Planes, planes: int, n_cells: int, size: int, bound: Pointer) -> None:
    """Add a stratum's score from a plane for each class: how far each cell's best class leads the others."""
    for x in range(0, size, LANES):
        score = load(bound + x, LANES)
        for c in range(n_cells):
            best = total = load(rule.cells + c * size + x, LANES)
            for plane in range(1, planes):
                share = load(rule.cells + (plane * n_cells + c) * size + x, LANES)
                best, total = larger(best, share), total + share
            score += best * planes - total
        store(bound + x, score)
