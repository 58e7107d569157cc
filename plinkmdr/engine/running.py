"""The search: every model of every order, under a batch of labellings at a time, a piece at a time."""

import logging
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from plinkmdr.base.errors import PieceError
from plinkmdr.design.record import Design
from plinkmdr.engine.judge import Candidates, Judge
from plinkmdr.engine.pieces import Here, Pending, Piece, Runner, rebatch
from plinkmdr.engine.projection import Projection
from plinkmdr.engine.record import Fit, Model, Scan, join_scans
from plinkmdr.engine.settings import SearchSettings
from plinkmdr.engine.work import AnyBatch, Models, Work
from plinkmdr.engine.workers import Workers

logger = logging.getLogger(__name__)

FIRST_SECONDS = 4.0  # of the first piece, by the estimate; a search under twice as long is one piece
PIECE_SECONDS = 10.0  # to which pieces then grow, by the clock; a stopped run loses the piece in hand
SHORTEST_SECONDS = 1.0  # to which they shrink, to give every slot of a cluster some of the last models
JUDGING = 20  # a piece lasts at least this many times as long as the judging of its candidates


Progress = Callable[[float], None]


class Search:
    """Screens the share that --parallel names, or else all models, carrying on from any `saved` pieces."""

    def __init__(
        self,
        work: Work,
        settings: SearchSettings,
        saved: Sequence[Piece] = (),
        runner: Runner | None = None,
    ) -> None:
        self.work, self.settings, self.runner = work, settings, runner or Here(settings.n_threads)
        self.batch_size = work.batch_size(settings)
        # What has been screened, by first labelling. It is fit to be saved at any moment.
        self.pieces = {piece.labellings.start: piece for piece in rebatch(saved, self.batch_size)}
        self.after_piece: Callable[[], None] = lambda: None
        judging = min(self.batch_size, 1 + settings.mperm) * work.judging_seconds(settings)
        self._judging = judging / settings.n_threads  # the seconds that the last piece's took
        # The length of a piece, in estimated CPU seconds.
        self._step = max(FIRST_SECONDS * self.runner.threads, JUDGING * judging)

    def run(self, labellings: range, progress: Progress | None = None) -> list[Scan]:
        """A scan for each order that has models; with --parallel none, but `pieces` holds the winners.

        `progress` gets the fraction done, from any thread.
        """
        scans, first, (low, high) = [], labellings.start, self.settings.share

        def report(reached: float) -> None:
            if progress:
                part = min(1, (reached - low) / (high - low))
                progress((first - labellings.start + part * (stop - first)) / len(labellings))

        while first < labellings.stop:
            saved = self.pieces.get(first)
            stop = saved.labellings.stop if saved else min(first + self.batch_size, labellings.stop)
            batch = self.work.batch(self.settings, range(first, stop))
            piece = self._screen(batch, saved, report)
            if not self.settings.parallel:
                scans.append(piece.conclude(batch))
            first = stop
            del batch  # before the next is drawn
        return [join_scans(parts) for parts in zip(*scans, strict=True)]

    def _screen(self, batch: AnyBatch, held: Piece | None, report: Progress) -> Piece:
        """Add piece after piece to the one held, in order of share, until it has the whole of ours."""
        n_models, labellings, weights = self.work.n_models(self.settings), batch.labellings, batch.checksums()
        if held and not np.array_equal(held.weights, weights):
            logger.warning("Saved replicates are searched again, as this machine rounds them differently.")
            held = None
        cost = {order: batch.model_seconds(order) for order in n_models}
        empty = {order: Candidates.none(order) for order in n_models}
        seconds = sum(each * n_models[order] for order, each in cost.items())
        beginning, end = self.settings.share
        reached = sent = held.share[1] if held else beginning

        def done(order: int, models: float) -> None:
            nonlocal reached
            reached += models * cost[order] / seconds
            report(reached)

        running: deque[Pending] = deque()
        while held is None or held.share[1] < end:
            slots = self.runner.slots()
            while sent < end and len(running) < 3 * slots - 2:  # so that one slow piece idles no slot
                left = (end - sent) * seconds
                count = max(1, int(left / self._step), min(slots, int(left / SHORTEST_SECONDS)))
                share = sent, sent + (end - sent) / count if count > 1 else end
                running.append(self.runner.submit(batch, Piece(labellings, share, weights, empty, {}), done))
                sent = share[1]
            piece, took = running.popleft()()
            start, share = time.perf_counter(), piece.share
            held = Piece.join([held, piece]) if held else piece
            if share[1] < end or self.settings.parallel:  # else it is judged next
                held = held.pruned(batch)
            self._pace((share[1] - share[0]) * seconds / took, time.perf_counter() - start, slots)
            self.pieces[labellings.start] = held.cut(labellings)
            report(reached := max(reached, share[1]))
            self.after_piece()
        return held

    def _pace(self, speed: float, judging: float, slots: int) -> None:
        """Size the next pieces by the last: its estimated CPU seconds a second, and the time to judge it."""
        usual, self._judging = min(judging, self._judging), judging  # once it may have had to compile
        wanted = max(PIECE_SECONDS, usual * max(JUDGING, 2 * slots))  # this process judges for every slot
        self._step = max(speed * wanted, SHORTEST_SECONDS * self.runner.threads)


def search(
    design: Design, settings: SearchSettings, labellings: range, progress: Progress | None = None
) -> list[Scan]:
    return Search(Models(design), settings).run(labellings, progress)


def merge(work: Work, settings: SearchSettings, pieces: Sequence[Piece]) -> list[Scan]:
    """The scans of all labellings, from pieces that hold every model between them, in order of share."""
    scans = []
    for piece in rebatch(pieces, work.batch_size(settings)):
        batch = work.batch(settings, piece.labellings)
        if not np.array_equal(piece.weights, batch.checksums()):
            raise PieceError(
                "This machine rounds the regression's weights differently from those that ran the pieces. "
                "Merge on one like them, with the same numpy."
            )
        scans.append(piece.conclude(batch))
        del batch
    return [join_scans(parts) for parts in zip(*scans, strict=True)]


def fits(design: Design, models: list[Model]) -> list[Fit]:
    judge = Judge(design, range(1), Workers(1))
    found = [judge.fit(model) for model in models]
    if not design.interaction:
        return found
    projection = Projection(design)
    fitness = projection.fitness(projection.values(models)).tolist()
    return [replace(fit, statistic=own) for fit, own in zip(found, fitness, strict=True)]
