"""MDR-PDT's statistic, sum(D) / sqrt(sum(D^2)), of Martin et al. (2006).

D is a family's affected less its unaffected pair members in high-risk cells. The exact rank is the square.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from plinkmdr.base.jit import inline, inner
from plinkmdr.design.record import Design
from plinkmdr.engine.exact import Scoring, Sheet
from plinkmdr.engine.grid import Grid, aligned
from plinkmdr.engine.kernels.layout import LANES, Factors, Lanes, Place, Scratch, Shape
from plinkmdr.engine.kernels.simd import Pointer, Vector, larger, load, store, where_less, zeros
from plinkmdr.engine.statistics.base import Statistic

if TYPE_CHECKING:
    from plinkmdr.engine.lanes import Sources
    from plinkmdr.engine.screen import Screen

PDT_SCALE = 256  # lane units in one unit of the statistic


class Pdt(Statistic):
    column, cost = "PDT", 16
    off_the_gpu = "--pdt ranks models by sums within pedigrees, which the GPU does not count"

    def words(self, results: Mapping[str, Any]) -> str:
        return "the MDR-PDT statistic"

    def grid(self, sources: "Sources", roundings: float, left_out: int) -> Grid:
        return Grid(PDT_SCALE, 2**30, 0, scale=(2,), centre=(1,), slack=2)

    def rule(self, screen: "Screen") -> "Quadratics":
        units, cells = screen.judge.scoring.ranking, screen.cells * screen.strata
        terms = int((np.minimum(np.diff(units.unit_edges), cells) ** 2).sum())
        return Quadratics(
            cells=aligned(screen.lanes.tiles * cells * screen.table, screen.grid.dtype),
            row_weight=2 * screen.judge.labels[0] - 1,
            unit_edges=units.unit_edges,
            fold_units=units.fold_units,
            cell_sum=np.zeros(2 * cells, np.int64),
            touched=np.zeros(cells + 1, np.int64),
            form=np.zeros(2 * cells * cells, np.int32),
            terms=np.empty(3 * (2 * terms + 1), np.int32),
            term_edges=np.zeros(screen.lanes.folds + 2, np.int64),
            squares=aligned(LANES, screen.grid.dtype),
        )

    def rule_tables(self, width: int) -> int:
        return width

    def screened_folds(self, scoring: Scoring) -> int:
        """Leaving out a few rows can move a ratio far."""
        return scoring.folds

    def ranking(self, design: Design, fold_edges: np.ndarray) -> "Units":
        assert design.row_unit is not None
        unit_edges = np.r_[0, np.flatnonzero(np.diff(design.row_unit)) + 1, len(design.row_unit)]
        return Units(unit_edges, np.searchsorted(unit_edges, fold_edges))

    def fitness(self, accuracy: np.ndarray, rank: np.ndarray) -> np.ndarray:
        return np.sqrt(rank)

    def rank_of(self, score: np.ndarray) -> np.ndarray:
        return score * np.abs(score)

    def score_of(self, rank: np.ndarray) -> np.ndarray:
        return np.sqrt(rank)


class Units(NamedTuple):
    """For the exact scorer."""

    unit_edges: Any  # int64[unit + 1]
    fold_units: Any  # int64[max(folds, 1) + 1]

    @inline
    def prepare(self, scoring: Scoring, sheet: Sheet, labels: Pointer) -> tuple[int, int]:
        return unit_sums(self, sheet, labels, np.int64(0), max(scoring.folds, 1))

    @inline
    def rank(
        self, scoring: Scoring, sheet: Sheet, labels: Pointer, f: int, changed: bool, whole: Any
    ) -> None:
        kept = unit_sums(self, sheet, labels, np.int64(0), max(scoring.folds, 1)) if changed else whole
        out = unit_sums(self, sheet, labels, f, f + (f < scoring.folds))
        sheet.rank[2 * f], sheet.rank[2 * f + 1] = (kept[0] - out[0]) ** 2, max(kept[1] - out[1], 1)


@inner
def unit_sums(units: Units, sheet: Sheet, labels: Pointer, first: int, stop: int) -> tuple[int, int]:
    """sum(D) and sum(D^2) over these folds' units."""
    total = squares = 0
    for unit in range(units.fold_units[first], units.fold_units[stop]):
        difference = 0
        for r in range(units.unit_edges[unit], units.unit_edges[unit + 1]):
            difference += (2 * labels[r] - 1) * (sheet.cell_class[sheet.row_cell[r] + 1] == 1)
        total, squares = total + difference, squares + difference * difference
    return total, squares


class Quadratics(NamedTuple):
    """For the kernels."""

    cells: Any  # lane[tile, stratum, cell, table]
    row_weight: Any  # int16[row]: the observed weight
    unit_edges: Any
    fold_units: Any
    cell_sum: Any  # int64[cell, 2], all 0: a sum, and whether it is in use
    touched: Any  # int64[cell]
    form: Any  # int32[cell, cell, 2], likewise
    terms: Any  # int32[term, 3]: cell, cell, coefficient
    term_edges: Any  # int64[fold + 2]
    squares: Any  # lane[LANES]

    @inline
    def begin(
        self, factors: Factors, lanes: Lanes, own: Scratch, at: Place, shape: Shape, core: Pointer
    ) -> Any:
        pair, stratum, strata, n_cells = at
        if stratum == 0:
            list_terms(factors, self, own.row_stratum, lanes.folds, pair[0], pair[1], strata * n_cells)

    @inline
    def place(self, lanes: Lanes, at: Place, tile: int) -> Pointer:
        _, stratum, strata, n_cells = at
        return self.cells + (tile * strata + stratum) * n_cells * (lanes.folds + 1) * LANES

    @inline
    def finish(self, lanes: Lanes, at: Place, tile: int, bounds: Pointer) -> None:
        _, stratum, strata, n_cells = at
        if stratum == strata - 1:
            cells = self.cells + tile * strata * n_cells * (lanes.folds + 1) * LANES
            score_pdt(self, cells, strata * n_cells, lanes.folds, bounds)


@inner
def list_terms(
    factors: Factors, rule: Quadratics, row_stratum: Pointer, folds: int, i: int, j: int, n_cells: int
) -> None:
    """Write sum(D^2) as a quadratic form in the high-risk cells: for each fold's units, then for all."""
    left, right = factors.calls + i * factors.n_rows, factors.calls + j * factors.n_rows
    left_scored, right_scored, end = factors.scored[i], factors.scored[j], 0
    for f in range(folds + 1):
        first, stop = (f, f + 1) if f < folds else (0, max(folds, 1))
        for unit in range(rule.fold_units[first], rule.fold_units[stop]):
            touched = 0
            for r in range(rule.unit_edges[unit], rule.unit_edges[unit + 1]):
                if row_stratum[r] >= 0 and left[r] < left_scored and right[r] < right_scored:
                    c = (row_stratum[r] * left_scored + left[r]) * right_scored + right[r]
                    rule.touched[touched] = c
                    touched += rule.cell_sum[2 * c + 1] == 0
                    rule.cell_sum[2 * c] += rule.row_weight[r]
                    rule.cell_sum[2 * c + 1] = 1
            for a in range(touched):
                c = rule.touched[a]
                for b in range(a, touched):
                    d = rule.touched[b]
                    entry = rule.form + 2 * (min(c, d) * n_cells + max(c, d))
                    rule.terms[3 * end], rule.terms[3 * end + 1] = min(c, d), max(c, d)
                    end += entry[1] == 0
                    entry[0] += rule.cell_sum[2 * c] * rule.cell_sum[2 * d] * (1 + (a != b))
                    entry[1] = 1
                rule.cell_sum[2 * c] = rule.cell_sum[2 * c + 1] = 0
        for term in range(rule.term_edges[f], end):
            entry = rule.form + 2 * (rule.terms[3 * term] * n_cells + rule.terms[3 * term + 1])
            rule.terms[3 * term + 2], entry[0], entry[1] = entry[0], 0, 0
        rule.term_edges[f + 1] = end


@inline
def quadratic(rule: Quadratics, cells: Pointer, size: int, f: int) -> Vector:
    total = zeros(cells, LANES)
    for term in range(rule.term_edges[f], rule.term_edges[f + 1]):
        entry = rule.terms + 3 * term
        either = load(cells + entry[0] * size, LANES) | load(cells + entry[1] * size, LANES)
        total = where_less(either, 0, total, total + entry[2])
    return total


@inner
def score_pdt(rule: Quadratics, cells: Pointer, n_cells: int, folds: int, bound: Pointer) -> None:
    """Write the statistic, in units of 1 / PDT_SCALE and rounded down."""
    size = (folds + 1) * LANES
    for f in range(folds + 1):
        total, out = zeros(cells, LANES), bound + f * LANES
        for c in range(n_cells):
            total += larger(load(cells + c * size + f * LANES, LANES), zeros(cells, LANES))
        squares = quadratic(rule, cells + f * LANES, size, folds)
        if f < folds:
            squares -= quadratic(rule, cells + f * LANES, size, f)
        store(out, total)
        store(rule.squares, squares)
        for x in range(LANES):
            out[x] = np.float32(out[x] * PDT_SCALE) / np.sqrt(np.float32(max(rule.squares[x], 1)))
