"""What the kernels' lanes hold for a range of labellings."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from plinkmdr.engine.exact import Scoring
from plinkmdr.engine.grid import Grid, TwoValued, aligned
from plinkmdr.engine.judge import Judge
from plinkmdr.engine.kernels.layout import BLOCK, FRACTION, LANES, STEP, Lanes
from plinkmdr.engine.space import Space
from plinkmdr.fitting.weights import LIGHT_WEIGHT


def pack_bits(tiles: Iterable[np.ndarray], count: int, n_rows: int) -> np.ndarray:
    """Lanes.bits from `count` tiles of bool[LANES, row]."""
    bits = aligned(-(-count // BLOCK) * (n_rows + 1) * 64, np.uint8).reshape(-1, n_rows + 1, 64)
    block = np.zeros((64, n_rows), np.uint8)
    for t, tile in enumerate(tiles):
        low, high = tile.view(np.uint8).reshape(2, 64, n_rows)
        block += (high * np.uint8(16) + low) * np.uint8(1 << t % BLOCK)
        if t % BLOCK == BLOCK - 1 or t == count - 1:
            for first in range(0, n_rows, 512):  # transposed in pieces that fit the cache
                bits[t // BLOCK, :n_rows][first : first + 512] = block[:, first : first + 512].T
            block[:] = 0
    return bits.ravel()


def _label_tiles(labels: np.ndarray) -> Iterator[np.ndarray]:
    """int16[LANES, row]; the last is filled up with copies, so that its spare lanes cannot overflow."""
    for first in range(0, len(labels), LANES):
        tile = labels[first : first + LANES]
        yield tile if len(tile) == LANES else tile[np.minimum(np.arange(LANES), len(tile) - 1)]


def _plane_classes(scoring: Scoring) -> range | tuple[int, ...]:
    """The label that sets each plane's bit."""
    return range(scoring.classes) if scoring.classes > 2 else (1,)


class Sources:
    """The contents of the lanes, as (Lanes.bits, Lanes.weights), made on first use for all orders."""

    def __init__(self, judge: Judge, space: Space) -> None:
        self.judge, self.space = judge, space
        # j runs from some factor to the last, so among few factors it pays to fill the last block.
        self.lead = -len(space.original) % LANES * (len(space.original) < 8 * LANES)

    @cached_property
    def two_valued(self) -> TwoValued | None:
        """Free weights, such as status less a cluster's mean, that are a row's base plus 0 or one step."""
        labels = self.judge.labels
        base = labels.min(axis=0)
        step = int((labels.max(axis=0).astype(int) - base).max())
        raised = base.astype(np.int32) + step
        if step and all(((labelling == base) | (labelling == raised)).all() for labelling in labels):
            return base, step
        return None

    @cached_property
    def light(self) -> bool:
        labels = self.judge.labels
        return not self.judge.scoring.classes and max(int(labels.max()), -int(labels.min())) <= LIGHT_WEIGHT

    @cached_property
    def most_bits(self) -> int:
        """That any lane of labellings has set."""
        labels, scoring = self.judge.labels, self.judge.scoring
        if scoring.classes:
            return int(np.bincount(labels[0])[scoring.classes == 2 :].max())
        return max(int((each != self.two_valued[0]).sum()) for each in labels) if self.two_valued else 0

    @cached_property
    def labellings(self) -> tuple[np.ndarray | None, np.ndarray | None]:
        scoring, labels = self.judge.scoring, self.judge.labels
        n, count = scoring.n_rows, -(-len(labels) // LANES)
        if scoring.classes:
            planes = (tile == label for tile in _label_tiles(labels) for label in _plane_classes(scoring))
            return pack_bits(planes, count * len(_plane_classes(scoring)), n), None
        if self.two_valued:
            return pack_bits((tile != self.two_valued[0] for tile in _label_tiles(labels)), count, n), None
        weights = aligned(count * n * LANES, np.int16)
        for out, tile in zip(weights.reshape(count, n, LANES), _label_tiles(labels), strict=True):
            for first in range(0, n, 128):
                out[first : first + 128] = tile[:, first : first + 128].T
        return None, weights

    @cached_property
    def variants(self) -> tuple[np.ndarray, np.ndarray | None]:
        factors, level = self.space.factors, np.arange(LANES // STEP, dtype=np.uint8)[:, None, None]

        def tile(first: int) -> np.ndarray:
            members = np.arange(first, first + STEP).clip(0, factors.n_factors - 1)
            wanted = np.where(level < factors.scored[members, None], level, np.uint8(255))
            return factors.calls[members] == wanted

        starts = range(-self.lead, factors.n_factors, STEP)
        bits = pack_bits(map(tile, starts), len(starts), factors.n_rows)
        return bits, None if self.judge.scoring.classes else np.pad(self.judge.labels[0], (0, 1))


def make_lanes(sources: Sources, grid: Grid, variants: bool) -> Lanes:
    judge, space = sources.judge, sources.space
    bits, weights = sources.variants if variants else sources.labellings
    folds, sides = space.folds, max(variants * judge.scoring.classes, 1)
    if sides > 2:  # the lanes count, and the statistic's rule weighs
        grid = replace(grid, scale=(1,), centre=(0,))
    planes = len(grid.scale)
    row_span = judge.design.row_fold * bool(folds)
    return Lanes(
        row_centre=np.zeros(0, np.int64) if grid.row_centre is None else grid.row_centre,
        own_centres=grid.row_centre is not None,
        bits=bits,
        weights=weights,
        sides=sides,
        sided=True if sides == 2 else None,
        row_span=np.array(row_span + max(folds, 1) * judge.labels[0].astype(int) * (sides > 1), np.int32),
        scale=np.array(grid.scale, np.int64),
        centre=np.array([round(centre * 2**FRACTION) for centre in grid.centre], np.int64),
        shift=grid.shift,
        planes=planes,
        lead=sources.lead,
        tiles=-(-(sources.lead + len(space.original)) // STEP)
        if variants
        else -(-len(judge.labels) // LANES) * planes,
        variant_levels=int(space.scored[space.first_narrow :].max(initial=0)),
        folds=folds,
        spans=max(folds, 1) * sides,
        slack=math.ceil(grid.slack),
        drift=grid.drift,
        top=judge.labellings.start == 0,
    )
