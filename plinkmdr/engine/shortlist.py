"""From the logs of a screen's kernels, on any device, to candidates."""

from typing import Self

import numpy as np

from plinkmdr.engine.judge import Candidates, Judge
from plinkmdr.engine.kernels.layout import CODE, FOLD, LABELLING, LOWER, UPPER
from plinkmdr.engine.space import Space

MANY = 64  # candidates for each labelling at which they are judged, since their bounds are tied or loose


class Shortlist:
    """The candidates so far, and the bars that later ones must reach.

    A log is int64[entry, LOG_COLUMNS], and names a model by (task * factors + i) * factors + j.
    """

    def __init__(
        self, judge: Judge, space: Space, order: int, top: int, bar: np.ndarray, unit: float, threads: int = 1
    ) -> None:
        """`bar` is the kernel's, [tile, fold, lane]. `unit` of its units make one of exact's score."""
        self.judge, self.space, self.top, self.bar, self.unit = judge, space, max(top, 1), bar, unit
        self.threads = threads  # that judge
        self.top_lowers = np.empty(0, np.int64)  # the observed labelling's highest whole-data lower bounds
        self.many = MANY * (len(judge.labels) + self.top)
        none = np.empty((0, order), np.int64)
        self.parts = [Candidates(none[:, 0], none, np.empty((0, bar.shape[1])))]  # in the kernel's units

    def raise_top(self, log: np.ndarray) -> np.ndarray:
        """Raise the top list's bar by a log, even a cut one, of new models. Returns the best lower bounds."""
        return self._raise_top(log[(log[:, LABELLING] == 0) & (log[:, FOLD] == self.bar.shape[1] - 1), LOWER])

    def _raise_top(self, lowers: np.ndarray) -> np.ndarray:
        lowers = np.sort(np.r_[self.top_lowers, lowers])[-self.top :]
        if self.judge.labellings.start == 0 and len(lowers) == self.top:
            self.bar[0, -1, 0] = max(self.bar[0, -1, 0], lowers[0])
        return lowers

    def add(self, tasks: np.ndarray, log: np.ndarray) -> None:
        """Take the whole log of these tasks."""
        self.top_lowers = self.raise_top(log)
        tile, lane = np.divmod(log[:, LABELLING], self.bar.shape[2])
        log = log[log[:, UPPER] >= self.bar[tile, log[:, FOLD], lane]]
        if not len(log):
            return
        count, m = len(self.judge.labels), len(self.space.original)
        keys, candidate = np.unique(log[:, CODE] * count + log[:, LABELLING], return_inverse=True)
        upper = np.full((len(keys), self.bar.shape[1]), -np.inf)
        upper[candidate, log[:, FOLD]] = log[:, UPPER]
        task, i, j, labelling = np.unravel_index(keys, (len(tasks), m, m, count))
        models = self.space.models(tasks[task, :-4], i, j)
        self.parts.append(Candidates(labelling + self.judge.labellings.start, models, upper))
        if len(self.parts) > 100 or sum(map(len, self.parts)) > self.many:
            alive = self._alive()
            self.parts = [self._judged(alive) if len(alive) > self.many / 2 else alive]

    def _judged(self, found: Candidates) -> Candidates:
        """The winners among these. Their exact scores raise the bars above what lower bounds can."""
        won = self.judge.prune(self._exact(found), self.top, self.threads)
        if won.upper is None:
            return Candidates(won.labelling, won.model, np.full((len(won), self.bar.shape[1]), np.inf))
        score = self.judge.statistic.score_of(won.upper) * self.unit
        lower = np.floor(score - 0.01).astype(self.bar.dtype)
        lower[won.labelling == 0, -1] = self.bar[0, -1, 0]  # the top list's bar is not the best score
        tile, lane = np.divmod(won.labelling - self.judge.labellings.start, self.bar.shape[2])
        np.maximum.at(self.bar.transpose(0, 2, 1), (tile, lane), lower)
        return Candidates(won.labelling, won.model, np.ceil(score))

    def merge(self, other: Self) -> None:
        """Take in a shortlist of other models."""
        np.maximum(self.bar, other.bar, out=self.bar)
        self.top_lowers = self._raise_top(other.top_lowers)
        self.parts += other.parts

    def candidates(self) -> Candidates:
        return self._exact(self._alive())

    def _alive(self) -> Candidates:
        found = Candidates.union(self.parts)
        tile, lane = np.divmod(found.labelling - self.judge.labellings.start, self.bar.shape[2])
        return found[np.flatnonzero((found.upper >= self.bar[tile, :, lane]).any(axis=1))]

    def _exact(self, found: Candidates) -> Candidates:
        """With bounds on exact's ranks, if every fold was screened."""
        if found.upper is None or self.bar.shape[1] <= self.judge.scoring.folds:
            return Candidates(found.labelling, found.model)
        upper = (found.upper + 0.5) / self.unit
        return Candidates(found.labelling, found.model, self.judge.statistic.rank_of(upper))
