"""Runs the GPU's kernels over a share of one order's models, and checks a few of them on the CPU."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import numpy as np

from plinkmdr.base.errors import CardError, PlinkMdrError
from plinkmdr.engine.gpu import layout, model_seconds
from plinkmdr.engine.gpu.kernels import scan
from plinkmdr.engine.gpu.layout import FOLDS, SLAB, TILE, WARPS, WORDS
from plinkmdr.engine.gpu.machine import cuda, launch
from plinkmdr.engine.gpu.masks import mask_cells
from plinkmdr.engine.judge import Candidates, Judge
from plinkmdr.engine.kernels.layout import LOG_COLUMNS
from plinkmdr.engine.shortlist import Shortlist
from plinkmdr.engine.space import Share, Space

I_EDGE, J_EDGE = 128, 256  # of a task
LAUNCH_SECONDS = 0.25
FIRST_LAUNCH, GROWTH = 50_000, 16  # models; all that beat the top list's bar are logged until a launch ends
MASK_BYTES = 2**28  # in a launch
LOG_ENTRIES = 2**20
CHECKED_MODELS, CHECKED_LABELLINGS = 32, 16


def split_tasks(space: Space, tasks: np.ndarray) -> np.ndarray:
    """Into lefts, which are tasks of one i, less those that take two factors from a set."""
    sizes = tasks[:, -3] - tasks[:, -4]
    lefts = tasks.repeat(sizes, axis=0)
    lefts[:, -4] += np.arange(len(lefts)) - (sizes.cumsum() - sizes).repeat(sizes)
    lefts[:, -3] = lefts[:, -4] + 1
    lefts[:, -2] = np.maximum(lefts[:, -2], lefts[:, -3])
    sets = space.factor_set[lefts[:, :-3]]
    clash = np.zeros(len(lefts), bool)
    for column in range(space.first_free - 1, sets.shape[1]):
        clash |= (sets[:, :column] == sets[:, column, None]).any(axis=1)
    return lefts[~clash]


@contextmanager
def card_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the driver, the compiler and their bindings have no common base class
        raise CardError(f"The GPU failed ({' '.join(str(error).split())}).") from error


class GpuScreen:
    """Holds the genotypes and one batch of labellings on the card."""

    def __init__(self, judge: Judge, space: Space, top: int) -> None:
        self.judge, self.space, self.top = judge, space, top
        self.rows, self.levels = layout.PackedRows(judge.scoring), layout.factor_levels(space)
        self.grid = layout.choose_grid(judge.scoring, int(judge.labels[0].sum()))
        planes, group_slabs = layout.level_bits(self.rows, space)
        labels = layout.label_bits(self.rows, judge.labels)
        with card_errors():
            self.labels, self.planes, self.group_slabs, self.card_levels, self.factor_set = (
                cuda.to_device(array.ravel())
                for array in (labels, planes, group_slabs, self.levels, space.factor_set)
            )
        self.log_entries = LOG_ENTRIES
        self.checked: set[int] = set()

    def screen(self, order: int, share: Share, done: Callable[[int], None]) -> Candidates:
        """The candidates among a share of an order's models. `done` gets counts of models."""
        if order not in self.checked:
            self.check(order)
            self.checked.add(order)
        count = len(self.judge.labels)
        size = int(LAUNCH_SECONDS / (count * model_seconds(self.space, order, count)))

        def chunks() -> Iterator[np.ndarray]:
            for tasks, models in self.space.chunks(order, I_EDGE, J_EDGE, size, share):
                yield split_tasks(self.space, tasks)
                done(models)

        return self.scan(order, chunks())

    def scan(self, order: int, chunks: Iterable[np.ndarray]) -> Candidates:
        """The candidates among chunks of lefts."""
        count, (low, high) = len(self.judge.labels), self.judge.scoring.class_weight.tolist()
        tile, _, lane = np.indices((-(-count // TILE), self.rows.folds + 1, 32))
        bars = np.where((lane < TILE) & (tile * TILE + lane < count), 0, 2**31 - 1).astype(np.int32)
        unit, threads = self.grid[0] / (high - low), self.judge.workers.count
        shortlist = Shortlist(self.judge, self.space, order, self.top, bars[:, :, :TILE], unit, threads)
        most_models, most_slabs = FIRST_LAUNCH, MASK_BYTES // (self.rows.chunks * SLAB * WORDS * 4)
        for lefts in chunks:
            while len(lefts):
                models = np.cumsum(lefts[:, -1] - lefts[:, -2])
                slabs = np.cumsum(-(-self.levels[lefts[:, :-3]].prod(axis=1) // SLAB))
                take = max(1, int(np.count_nonzero((models <= most_models) & (slabs <= most_slabs))))
                log, logged = self.launch(lefts[:take], np.r_[0, slabs[:take]], bars)
                if logged == len(log):
                    shortlist.add(lefts[:take], log)
                    lefts, most_models = lefts[take:], max(most_models, GROWTH * models[take - 1])
                elif take > 1:  # ties overflowed the log
                    most_models = models[take - 1] // GROWTH
                else:
                    self.log_entries = logged
        return shortlist.candidates()

    @card_errors()
    def launch(self, lefts: np.ndarray, left_slabs: np.ndarray, bars: np.ndarray) -> tuple[np.ndarray, int]:
        """Scan the lefts, and raise the bars. Returns the log, and the length that it should have."""
        rows, short = self.rows, self.rows.fold_chunks == 1
        cells = np.zeros((len(left_slabs), len(layout.CELL_COLUMNS)), np.int64)
        cells[:, layout.START], n_cells = SLAB * left_slabs, SLAB * int(left_slabs[-1])
        masks = cuda.device_array(n_cells * rows.chunks * WORDS, np.int32)
        sizes = cuda.device_array(n_cells, np.int32)
        log = cuda.device_array((self.log_entries, len(LOG_COLUMNS)), np.int64)
        factors, work = (self.planes, self.group_slabs), (cuda.to_device(lefts), cuda.to_device(cells), masks)
        card_bars, counter = cuda.to_device(bars), cuda.to_device(np.zeros(1, np.int64))
        bar = float(np.median(bars[:, 0, :TILE].ravel()[: len(self.judge.labels)]))
        room = layout.light_room(self.judge.scoring.n_rows, rows.folds, self.grid, bar)
        launch(mask_cells, (len(lefts), 1), 32, *factors, self.card_levels, *work, sizes, rows.layout, room)
        launch(
            scan,
            (-(-len(lefts) // WARPS) * len(bars), -(-rows.folds // FOLDS) or 1),
            32 * WARPS,
            *(self.labels, *factors, self.factor_set, *work, card_bars, log, counter),
            rows.layout[:-1] if short else rows.layout,
            self.grid,
            self.judge.labellings.start == 0,
        )
        logged = int(counter.copy_to_host()[0])
        card_bars.copy_to_host(bars)
        return log[: max(logged, 1)].copy_to_host()[:logged], logged

    def check(self, order: int) -> None:
        """Stop unless the card finds the same winners in a small piece as scoring every model does."""
        judge, space, sets = self.judge, self.space, self.space.factor_set
        for tasks, _ in space.chunks(order, 1, len(sets), 1):
            left, j = split_tasks(space, tasks), np.arange(*tasks[0, -2:])
            j = j[~np.isin(sets[j], sets[tasks[0, :-3]])][:CHECKED_MODELS]
            if len(left) and len(j):
                break
        left[0, -1] = j[-1] + 1
        models = space.models(left[:, :-4].repeat(len(j), axis=0), left[:, -4].repeat(len(j)), j)
        labellings = np.array(judge.labellings[:: -(-len(judge.labels) // CHECKED_LABELLINGS)])
        found = self.scan(order, [left])
        every = Candidates(labellings.repeat(len(j)), np.tile(models, (len(labellings), 1)))
        pruned = (
            judge.prune(some, self.top) for some in (found[np.isin(found.labelling, labellings)], every)
        )
        gpu, cpu = (sorted(np.column_stack([won.labelling, won.model]).tolist()) for won in pruned)
        if gpu != cpu:
            raise PlinkMdrError(
                f"The GPU and the CPU disagree on a sample of the models of order {order}, so the search has "
                "stopped. Use --device cpu, and have the card and its driver checked."
            )
