"""A genome's pairs, as work for the code that runs a search's pieces."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from plinkmdr.base.records import ALPHA
from plinkmdr.cohort.record import Cohort
from plinkmdr.design.record import Design
from plinkmdr.engine.costs import slowness
from plinkmdr.engine.grid import aligned
from plinkmdr.engine.judge import Candidates
from plinkmdr.engine.kernels.layout import BLOCK_LANES, GROUP
from plinkmdr.engine.kernels.terms import CELL, WIDE, Observations, Working
from plinkmdr.engine.leads import BEST, FAR, KEPT, NEAR, Leads
from plinkmdr.engine.pairs.kernel import PLANES, Left, Room, scan_tiles
from plinkmdr.engine.pairs.left import make_left, make_runs
from plinkmdr.engine.pairs.tiles import SavedTiles, Tiles, group_variants, visited_share
from plinkmdr.engine.record import Scan
from plinkmdr.engine.settings import SearchSettings
from plinkmdr.engine.space import Share
from plinkmdr.engine.suspects import (
    chi_square_quantile,
    class_values,
    for_relatives,
    null_fit,
    screen_slack,
    weight_classes,
)
from plinkmdr.engine.workers import Workers
from plinkmdr.fitting.regression import one_thread

CHANCE_PAIRS = 1000  # that the default of --epi1 lets through
FIRST_LOOK = 0.8  # of the screen's slack, as a score can fall that far below the refitted statistic
PARTNERS = 20  # of each variant, that pass the first look by chance, so that its best is known
NEARBY = 100  # variants in the file, within which a pair is on the list of near ones
LEFT_CALLS = 2**26  # listed at once
READ_BYTES = 2**23


def count_pairs(cohort: Cohort, anchors: np.ndarray | None) -> np.ndarray:
    """int[factor]: its partners. Two exposures are no pair, nor are two factors of one set."""
    n_variants, n_factors = len(cohort.variants), len(cohort.calls)
    sets = np.arange(n_factors) if cohort.factor_set is None else cohort.factor_set
    is_variant, is_anchor = (
        np.arange(n_factors) < n_variants,
        np.isin(np.arange(n_factors), anchors) if anchors is not None else np.ones(n_factors, bool),
    )

    def outside_own_set(chosen: np.ndarray) -> np.ndarray:
        return chosen.sum() - np.bincount(sets, chosen).astype(int)[sets]

    return (
        is_anchor * outside_own_set(is_variant)
        + is_variant * outside_own_set(is_anchor)
        - (is_anchor & is_variant) * outside_own_set(is_anchor & is_variant)
    )


def default_level(n_pairs: int) -> float:
    return min(CHANCE_PAIRS / max(n_pairs, 1), 1.0)


class Group(NamedTuple):
    """Left factors that are listed together."""

    factors: np.ndarray
    tile: int | None  # whose `lanes` they are; None for anchors and exposures
    lanes: range  # or their rows in Genome.anchor_calls


class Genome:
    """`anchors` are the factors that every pair has one of; None for all pairs. `level` is --epi1."""

    def __init__(
        self,
        cohort: Cohort,
        design: Design,
        anchors: np.ndarray | None,
        level: float,
        folder: Path,
        done: Callable[[float], None],
    ) -> None:
        assert cohort.stored
        n, n_variants, n_factors = len(design.row_outcome), len(cohort.variants), len(design.calls)
        self.partners = count_pairs(cohort, anchors)
        self.n_pairs, self.level = int(self.partners.sum()) // 2, level
        with one_thread():
            fits = for_relatives(design, null_fit(design))
        grades = int(np.clip(n**0.5 / 6, 12, 24)) // (1 if design.kind.continuous else 2)
        row_class = weight_classes(design, fits, grades)
        rows, values = np.argsort(row_class, kind="stable"), class_values(fits, row_class)[0]
        self.runs = make_runs(
            row_class[rows], values, float(values[:, 2].mean()) if design.kind.continuous else 1.0
        )
        packed = cohort.stored, group_variants(cohort.stored.maf, by_frequency=anchors is None), rows
        self.tiles = SavedTiles(*packed, folder / "tiles", done) if anchors is None else Tiles(*packed)

        listed = (
            np.arange(n_variants, n_factors) if anchors is None else anchors[::-1].copy()
        )  # exposures first
        self.levels = np.maximum(design.called_levels, 3 * (np.arange(n_factors) < n_variants))
        self.products, self.factor_set = (
            design.counts_alleles,
            np.arange(n_factors) if design.factor_set is None else design.factor_set,
        )
        self.anchor_calls = np.empty((len(listed), n), np.uint8)
        for out, factor in zip(self.anchor_calls, listed, strict=True):
            out[:] = np.minimum(design.calls[factor].view(np.uint8), self.levels[factor])[rows]
        self.variant = np.array(
            [np.pad(own, (0, BLOCK_LANES - len(own)), constant_values=-1) for own in self.tiles.members]
        )
        self.rank = np.zeros(n_factors + 1, np.int32)  # the last is of a lane with no variant
        self.rank[np.concatenate(self.tiles.members)] = 1 + len(listed) + np.arange(n_variants)
        self.rank[listed] = 1 + np.arange(len(listed))

        size = int(np.clip(LEFT_CALLS // n // 64 * 64, 64, BLOCK_LANES))
        sources = [(None, listed), *(enumerate(self.tiles.members) if anchors is None else ())]
        self.groups = [
            Group(own[at : at + size], tile, range(len(own))[at : at + size])
            for tile, own in sources
            for at in range(0, len(own), size)
        ]
        visited = np.r_[visited_share(cohort.stored.maf), np.full(n_factors - n_variants, 0.6)]
        each = [self._seconds(visited[group.factors], group.tile or 0) for group in self.groups]
        self.tile_seconds, self.group_edges = (
            np.array(each),
            np.cumsum(
                [
                    0,
                    *(
                        own * (len(self.variant) - (group.tile or 0))
                        for own, group in zip(each, self.groups, strict=True)
                    ),
                ]
            ),
        )

        level, slack = max(level, ALPHA / self.n_pairs), screen_slack(design)
        df = np.maximum(np.arange(2 * self.levels.max() - 1), 1)
        cuts = chi_square_quantile(min(level * (1 - design.product_share), 0.5), df)
        cuts[0] = chi_square_quantile(min(level * design.product_share, 0.5), df[:1])[0]
        known = float(
            chi_square_quantile(
                min(PARTNERS / np.median(self.partners[self.partners > 0]), 0.999), np.array(4)
            )
        )
        self.least = slack * (level < 0.5)
        self.cuts = np.array(
            [
                min(FIRST_LOOK * self.least * cuts[3], known) if known > 0.1 else -np.inf,
                FIRST_LOOK * self.least * cuts[0],
            ],
            np.float32,
        )
        nothing = {
            name: np.zeros(0, np.int64)
            for name in ("bits", "block_start", "block_levels", "copies", "class_edges", "class_values")
        }
        self.seen = Observations(
            **nothing,
            padded=0,
            words=0,
            classes=len(self.runs.values),
            plane_weight=np.ones(1, np.float32),
            planes=1,
            smallest=design.kind.smallest_cell - 0.5,
            binomial=not design.kind.continuous,
            cuts=cuts.astype(np.float32),
            most_df=len(df) - 1,
        )

    def _seconds(self, visited: np.ndarray, first_tile: int) -> float:
        """Of some left factors against one tile, on a Zen 5 core."""
        planes, n = self.tiles.planes[first_tile:].mean(), self.tiles.n_rows
        counting = planes * (0.8 * n * (visited.sum() + 1.3) + 60 * self.runs.size * len(visited))
        scoring = len(visited) * (600 + 35 * planes * len(self.runs.values))
        return 1e-9 * (counting + scoring) + n * self.tiles.row_seconds

    @property
    def seconds(self) -> float:
        """Of the whole screen, on one thread."""
        return float(self.group_edges[-1] * slowness())

    def n_models(self, settings: SearchSettings) -> dict[int, int]:
        return {2: self.n_pairs}

    def batch_size(self, settings: SearchSettings) -> int:
        return 1

    def judging_seconds(self, settings: SearchSettings) -> float:
        return 0.0

    def batch(self, settings: SearchSettings, labellings: range) -> "PairBatch":
        return PairBatch(self, Workers(settings.n_threads))

    def tasks(self, share: Share) -> Iterator[tuple[int, range]]:
        """A share's groups, each with a few tiles at a time. Shares that meet leave no pair out."""
        most, ends = (
            max(1, min(16, READ_BYTES // (64 * PLANES * self.tiles.n_rows))),
            np.multiply(share, self.group_edges[-1]),
        )
        for g, group in enumerate(self.groups):
            tiles = range(group.tile or 0, len(self.variant))
            first, stop = (
                len(tiles)
                if end >= self.group_edges[g + 1]
                else max(math.ceil((end - self.group_edges[g]) / self.tile_seconds[g]), 0)
                for end in ends
            )
            for at in range(first, stop, most):
                yield g, tiles[at : min(at + most, stop)]

    def left(self, g: int) -> Left:
        factors, tile, lanes = self.groups[g]
        calls = self.anchor_calls[lanes.start : lanes.stop] if tile is None else self.tiles.calls(tile, lanes)
        return make_left(
            self.runs, calls, self.levels[factors], self.products[factors], factors, self.rank[factors]
        )


class PairBatch:
    """The observed labelling, which is a scan's only one."""

    labellings = range(1)

    def __init__(self, genome: Genome, workers: Workers) -> None:
        self.genome, self.workers = genome, workers

    def model_seconds(self, order: int) -> float:
        return self.genome.seconds / self.genome.n_pairs

    def checksums(self) -> np.ndarray:
        return np.array([self.genome.tiles.checksum], np.uint32)

    def prune(self, candidates: Candidates) -> Candidates:
        return candidates

    def conclude(self, order: int, candidates: Candidates, leads: Leads) -> Scan:
        none = np.zeros(0)
        return Scan(order, self.genome.n_pairs, none, none, none, none, None, ranked=leads.ranked)

    def screen(self, order: int, share: Share, done: Callable[[float], None]) -> tuple[Candidates, Leads]:
        genome, none = self.genome, Leads.none(1, order)

        def work(tasks: Iterator[tuple[int, range]]) -> Leads:
            (own, room), found, listed, bits = self._room(), [none], None, None
            for g, tiles in tasks:
                if listed is None or listed[0] != g:
                    listed = None  # before the next is made
                    listed = g, genome.left(g)
                if bits is None:
                    bits = aligned(max(READ_BYTES, 64 * PLANES * genome.tiles.n_rows) + 4096, np.uint8)
                part, data = slice(tiles.start, tiles.stop), genome.tiles.read(tiles.start, tiles.stop, bits)
                variant = genome.variant[part]
                count = scan_tiles(
                    genome.seen,
                    genome.runs,
                    listed[1],
                    own,
                    room,
                    data,
                    genome.tiles.planes[part],
                    variant,
                    genome.rank[variant],
                )
                entries = own.found[:count].copy()
                entries[:, 0] = np.where(entries[:, 3] - entries[:, 2] <= NEARBY, NEAR, FAR)
                found.append(replace(none, ranked=entries))
                if sum(len(each.ranked) for each in found) > 2 * KEPT[FAR] or len(found) > 200:
                    found = [Leads.union(found)]
                done(len(tiles) * genome.tile_seconds[g] / genome.group_edges[-1] * genome.n_pairs)
            (factors,) = np.nonzero(room.partner >= 0)
            best = np.column_stack(
                [np.full(len(factors), BEST), room.best[factors], factors, room.partner[factors]]
            )
            return Leads.union([*found, replace(none, ranked=best)])

        return Candidates.none(order), Leads.union(self.workers.share(work, genome.tasks(share)))

    def _room(self) -> tuple[Working, Room]:
        genome, runs = self.genome, self.genome.runs
        most, classes, n = int(genome.levels.max()), len(runs.values), genome.tiles.n_rows
        lists = [
            np.r_[np.arange(*ends), np.full(GROUP, n)]
            for ends in zip(runs.edges[:-1], runs.edges[1:], strict=True)
        ]
        own = Working(
            masks=np.zeros(0, np.uint32),
            mask_copies=np.zeros(most * WIDE, np.float32),
            shape=np.full(2, 3),
            cells=aligned(3 * most * CELL, np.float32),
            plane_size=0,
            found=np.empty((16 * BLOCK_LANES * max(len(group.factors) for group in genome.groups), 4)),
        )
        return own, Room(
            counts=aligned(runs.at_once * classes * most * PLANES * BLOCK_LANES, np.int16),
            everyone=np.concatenate(lists).astype(np.uint32),
            margin_counts=aligned(classes * PLANES * BLOCK_LANES, np.int16),
            margins=aligned(2 * (PLANES + 1) * BLOCK_LANES, np.float32),
            boost=aligned(BLOCK_LANES, np.float32),
            waiting=np.zeros(2 * WIDE + 2, np.int64),
            best=np.full(len(genome.levels), -1, np.float32),
            partner=np.full(len(genome.levels), -1),
            factor_set=genome.factor_set,
            cuts=genome.cuts,
            least=float(genome.least),
        )
