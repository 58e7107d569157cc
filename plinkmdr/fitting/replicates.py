"""Null replicates of a regression's residuals."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from plinkmdr.base import draws
from plinkmdr.fitting.regression import RIDGE, expit, fit_logistic, information, one_thread, pseudo_inverse
from plinkmdr.fitting.weights import LIGHT_WEIGHT, MAX_TOTAL_WEIGHT, MAX_WEIGHT

MAX_REFIT_STEPS = 30
REFIT_TOLERANCE = 1e-4  # of the mean squared score of a term, which is 1 before the refit


@dataclass(frozen=True)
class Residuals:
    """Labellings whose weights are a regression's residuals."""

    observed: np.ndarray  # float64[row]: the residuals
    seed: int
    lifelike: ClassVar[bool] = True  # a replicate's weights have the observed ones' shape, not just sums
    largest: ClassVar[int] = MAX_WEIGHT

    @property
    def variance(self) -> np.ndarray:
        """float64[row]: in proportion to what the regression takes that of its weight to be."""
        raise NotImplementedError

    @property
    def drawn_variance(self) -> np.ndarray:
        """The same over the replicates."""
        return self.variance

    def draw(self, first: int, stop: int) -> np.ndarray:
        # BLAS rounds a row by its place in the matrix, so a replicate is always refitted in the same block.
        n_rows = len(self.observed)
        size = 64 if n_rows <= 50_000 else 16
        weights = np.empty((stop - first, n_rows), np.int16)
        with one_thread():
            for start in range(first - first % size, stop, size):
                block = self._replicates(start, start + size) if stop > 1 else np.empty((1, n_rows))
                if start == 0:
                    block[0] = self.observed
                low, high = max(start, first), min(start + size, stop)
                weights[low - first : high - first] = _on_grid(
                    block[low - start : high - start], self.largest
                )
        return weights

    @property
    def likeness(self) -> np.ndarray:
        """[row]: rows of one variance have the same distribution of weights if they agree in this too."""
        raise NotImplementedError

    @property
    def refitted_terms(self) -> tuple[np.ndarray, np.ndarray]:
        """The x[term, row] that a replicate is regressed on, and each row's weight in that regression."""
        return np.empty((0, len(self.observed))), np.ones(len(self.observed))

    def drawn(self, first: int, stop: int) -> np.ndarray:
        """float64[replicate, row]: the residuals of replicates first to stop - 1, before any refit."""
        raise NotImplementedError

    def _replicates(self, first: int, stop: int) -> np.ndarray:
        return self.drawn(first, stop)


def fitting(x: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """float64[term, row]: what takes the scores of x[term, row] to the fitted values of one Newton step."""
    return pseudo_inverse(information(x, weight), weight.sum())[0] @ x * weight


def _on_grid(residuals: np.ndarray, largest: int) -> np.ndarray:
    """Round each labelling to the finest grid that the engine allows. No score depends on the scale."""
    size = np.abs(residuals)
    unit = np.maximum(size.max(axis=1) / largest, size.sum(axis=1) / (MAX_TOTAL_WEIGHT - size.shape[1]))
    return np.rint(residuals / np.where(unit > 0, unit, 1)[:, None])


@dataclass(frozen=True)
class Permuted(Residuals):
    """Freedman and Lane's replicates: permute the residuals, and regress them again.

    Each takes on the spread of the row that it goes to, since a trait may vary more in one centre or sex.
    """

    x: np.ndarray  # float64[term, row]
    inverse: np.ndarray  # float64[term, term]: of the information at the observed fit
    group: np.ndarray  # int[row]
    spread: np.ndarray  # float64[row]: the size of residual that the row's covariates predict

    @property
    def variance(self) -> np.ndarray:
        return self.spread**2

    @property
    def likeness(self) -> np.ndarray:
        return self.group

    @property
    def refitted_terms(self) -> tuple[np.ndarray, np.ndarray]:
        return self.x, np.ones(len(self.observed))

    @cached_property
    def _standardised(self) -> draws.Shuffles:
        return draws.Shuffles(self.observed / self.spread, self.group, self.seed)

    def drawn(self, first: int, stop: int) -> np.ndarray:
        return self._standardised.draw(first, stop) * self.spread

    def _replicates(self, first: int, stop: int) -> np.ndarray:
        permuted = self.drawn(first, stop)
        return permuted - permuted @ self.x.T @ self.inverse @ self.x


@dataclass(frozen=True)
class Wild(Residuals):
    """Status from the fitted risk, less that risk. With no refit, a test takes out what it must itself."""

    risk: np.ndarray  # float64[row]
    lifelike = False

    @property
    def variance(self) -> np.ndarray:
        return self.risk * (1 - self.risk)

    @property
    def likeness(self) -> np.ndarray:
        return self.risk > 0.5

    def drawn(self, first: int, stop: int) -> np.ndarray:
        return draws.either(-self.risk, 1 - self.risk, self.risk, self.seed, first, stop)


@dataclass(frozen=True)
class Bootstrap(Wild):
    """Draw status from the fitted risks, and fit the logistic regression again.

    All replicates descend together from the observed fit by conjugate gradients, with its information as
    the preconditioner. A step then costs two matrix products, where Newton's needs an information matrix
    for every replicate. Newton's method finishes the few that are still far off, under extreme effects.
    """

    x: np.ndarray  # float64[term, row]
    inverse: np.ndarray  # float64[term, term]: of the information at the observed fit
    rank: int
    lifelike = True

    @property
    def refitted_terms(self) -> tuple[np.ndarray, np.ndarray]:
        return self.x, self.variance

    def _replicates(self, first: int, stop: int) -> np.ndarray:
        status = draws.uniforms(len(self.risk), self.seed, first, stop) < self.risk
        with np.errstate(divide="ignore"):
            predictor = np.tile(np.log(self.risk) - np.log1p(-self.risk), (len(status), 1))
        risk = np.broadcast_to(self.risk, status.shape)
        direction = last_gradient = np.zeros((len(status), len(self.x)))
        last_gain = np.full(len(status), np.inf)
        for _ in range(MAX_REFIT_STEPS):
            gradient = (status - risk) @ self.x.T
            step = gradient @ self.inverse
            gain = np.einsum("bt,bt->b", step, gradient)
            if gain.max() < REFIT_TOLERANCE * self.rank:
                break
            momentum = np.maximum(gain - np.einsum("bt,bt->b", step, last_gradient), 0) / (last_gain + RIDGE)
            direction, last_gradient, last_gain = step + momentum[:, None] * direction, gradient, gain
            change = direction @ self.x
            curvature = np.einsum("br,br,br->b", risk * (1 - risk), change, change)
            length = np.einsum("bt,bt->b", direction, gradient) / (curvature + RIDGE)
            # Curvature changes by at most e^|change|, so a step shortened like this always gains likelihood.
            reach = np.abs(length) * np.maximum(change.max(axis=1), -change.min(axis=1)) + RIDGE
            change *= (length * np.minimum(1, np.log1p(2 * reach) / reach))[:, None]
            predictor += change
            risk = expit(predictor)
        residuals = status - risk
        for slow in np.flatnonzero(gain > 100 * REFIT_TOLERANCE * self.rank):
            residuals[slow] = status[slow] - fit_logistic(1.0 * status[slow], self.x)
        return residuals


@dataclass(frozen=True)
class Signs(Residuals):
    """A trait's residuals with random signs, and no refit.

    A test must take main effects out of them as least squares took them out of the trait: with equal weights.
    """

    lifelike = False

    @property
    def variance(self) -> np.ndarray:
        return np.ones(len(self.observed))

    @property
    def drawn_variance(self) -> np.ndarray:
        return self.observed**2

    @property
    def likeness(self) -> np.ndarray:
        return np.zeros(len(self.observed), int)

    def drawn(self, first: int, stop: int) -> np.ndarray:
        size = np.abs(self.observed)
        return draws.either(-size, size, np.full(len(size), 0.5), self.seed, first, stop)


@dataclass(frozen=True)
class Pooled(Residuals):
    """Another's replicates, summed over pools of like rows. One of a pool's rows stands for it in a refit."""

    whole: Residuals
    pool: np.ndarray  # int[row of the whole]
    x: np.ndarray  # float64[term, pool]
    fitting: np.ndarray  # float64[term, pool]: what takes the terms' scores to the fitted values
    lifelike = False
    largest = LIGHT_WEIGHT  # a pool's sum is near normal, so this grid is still fine

    @classmethod
    @one_thread()
    def of(cls, whole: Residuals, pool: np.ndarray, rows: np.ndarray) -> Self:
        x, weight = whole.refitted_terms
        x, weight = x[:, rows], np.bincount(pool, weight)
        return cls(np.bincount(pool, whole.observed), whole.seed, whole, pool, x, fitting(x, weight))

    @property
    def variance(self) -> np.ndarray:
        return np.bincount(self.pool, self.whole.variance)

    def drawn(self, first: int, stop: int) -> np.ndarray:
        few = (self.whole.drawn(b, min(b + 4, stop)) for b in range(first, stop, 4))
        return np.array([np.bincount(self.pool, each) for drawn in few for each in drawn])

    def _replicates(self, first: int, stop: int) -> np.ndarray:
        drawn = self.drawn(first, stop)
        return drawn - drawn @ self.x.T @ self.fitting
