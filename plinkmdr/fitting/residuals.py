"""Weights that are residuals of a regression (GMDR), and null replicates that repeat the regression."""

import logging
import sys
from dataclasses import dataclass

import numpy as np

from plinkmdr.base import draws
from plinkmdr.base.errors import InputError, UsageError
from plinkmdr.base.wording import counted
from plinkmdr.fitting.groups import number_groups
from plinkmdr.fitting.regression import (
    COLLINEAR,
    RIDGE,
    expit,
    fit_logistic,
    information,
    one_thread,
    pseudo_inverse,
    regressors,
    term_levels,
)
from plinkmdr.fitting.uneven import call_rate_groups, uneven_terms
from plinkmdr.fitting.weights import MAX_TOTAL_WEIGHT, MAX_WEIGHT

logger = logging.getLogger(__name__)

CERTAIN = 1e-7  # a row whose fitted risk is this close to its status has been separated
# Where the fitted variances sum to less than this for each term, replicates come close to separation, and P
# rejects 8% of null data sets.
VARIANCE_PER_TERM = 0.4
LEAST_SPREAD = 0.25  # of the mean; a straight line through the sizes of residuals can reach zero
MAX_REFIT_STEPS = 30
REFIT_TOLERANCE = 1e-4  # of the mean squared score of a term, which is 1 before the refit

_FEWER_CANDIDATES = "Use fewer candidates (--gwas-top, --extract) or covariates, or --no-interaction."
_FEWER_COVARIATES = (
    "Use fewer covariates (--covar-name), levels (--covar-numeric) or clusters; "
    "for small clusters, use --matched."
)


@dataclass(frozen=True)
class NullModel:
    """What an outcome is regressed on, for its weights."""

    terms: np.ndarray | None  # float64[row, term]: covariates and clusters
    main_effects: np.ndarray | None  # int8[factor, row]
    seed: int
    cluster: np.ndarray | None = None  # which must be among the terms too; a trait is permuted within it
    memory: int = sys.maxsize  # in bytes
    searched: np.ndarray | None = (
        None  # int8[factor, row], whose missing calls a trait's regression allows for
    )

    @property
    def cure(self) -> str:
        return _FEWER_COVARIATES if self.main_effects is None else _FEWER_CANDIDATES

    def regressors(self, n_rows: int, limit: int, limit_name: str) -> np.ndarray:
        """float64[term, row], unless there are more terms than `limit`."""
        calls = () if self.main_effects is None else self.main_effects
        n_terms = (
            1 + (0 if self.terms is None else self.terms.shape[1]) + sum(len(term_levels(f)) for f in calls)
        )
        if n_terms > limit:
            raise InputError(
                f"The regression has {n_terms} terms, but this sample can bear at most {limit} "
                f"({limit_name}). {self.cure}"
            )
        if (needed := 8 * n_terms * (n_rows + 4 * n_terms)) > self.memory:
            raise UsageError(
                f"A regression of {n_rows} people on {n_terms} terms needs {needed // 2**20} MB, and "
                f"{self.memory // 2**20} MB are allowed (--memory). {self.cure}"
            )
        x = regressors(n_rows, self.terms, self.main_effects)
        if len(x) < n_terms:
            logger.info("%d covariate term(s) left out as collinear with the others.", n_terms - len(x))
        return x


@one_thread()
def linear_residuals(trait: np.ndarray, null: NullModel, *, announce: bool = True) -> "Residuals":
    x = null.regressors(len(trait), len(trait) // 2, "half the people")
    terms, searched = null.terms, null.searched
    group = np.zeros(len(trait), int) if null.cluster is None else null.cluster
    centred = trait - trait.mean()
    inverse, rank = pseudo_inverse(x @ x.T, len(trait))
    fitted = x @ centred @ inverse @ x
    if np.sum((centred - fitted) ** 2) <= COLLINEAR * (centred @ centred):
        raise InputError(
            "The covariates predict the trait exactly, which leaves nothing to analyse. "
            "If the trait is among them, leave it out with --covar-name."
        )
    if searched is not None:
        group = number_groups(group, call_rate_groups(searched, centred - fitted))
    # Orthogonal terms for the covariates, and one for all the main effects together.
    known = regressors(len(trait), fitted[:, None] if terms is None else np.c_[terms, fitted], None)
    if rank > 1 and searched is not None and len(more := uneven_terms(searched, centred - fitted, known)):
        if rank + len(more) > len(trait) // 2:
            raise InputError(
                f"Missing calls follow the trait at {len(more)} factors, which is more than this sample can "
                "allow for. Leave out poor samples (--mind) or variants (--geno), or use fewer candidates."
            )
        x, known = np.vstack([x, more]), regressors(len(trait), np.vstack([known, more]).T, None)
        inverse, rank = pseudo_inverse(x @ x.T, len(trait))
        fitted = x @ centred @ inverse @ x
    if rank > 1 and announce:
        logger.info("Weights are the residuals of a linear regression with %d terms.", rank)
    size = np.abs(centred - fitted)
    spread = np.maximum(known @ size @ known / len(trait), LEAST_SPREAD * size.mean())
    return _PermutedResiduals(x, inverse, centred - fitted, null.seed, group, spread)


@one_thread()
def logistic_residuals(status: np.ndarray, null: NullModel) -> "Residuals":
    fewer = int(min(status.sum(), len(status) - status.sum()))
    x = null.regressors(len(status), fewer, "the fewer of cases and controls")
    risk = fit_logistic(status, x)
    certain = np.abs(status - risk) < CERTAIN
    risk[certain] = status[certain]
    if risk @ (1 - risk) < VARIANCE_PER_TERM * len(x):
        how = "exactly" if certain.all() else "almost exactly"
        raise InputError(
            f"The regression's {len(x)} terms predict case status {how}, which leaves too little to test. "
            f"{null.cure} Check too that no covariate stands for status."
        )
    logger.info("Weights are the residuals of a logistic regression with %d terms.", len(x))
    if certain.any():
        logger.info(
            "No weight goes to %s whose status the regression predicts exactly, as it does in a level "
            "with only cases or only controls.",
            counted(certain.sum(), "person"),
        )
    inverse, rank = pseudo_inverse(information(x, risk * (1 - risk)), risk @ (1 - risk))
    return _Bootstrap(x, inverse, status - risk, null.seed, risk, rank)


@dataclass(frozen=True)
class Residuals:
    x: np.ndarray  # float64[term, row]
    inverse: np.ndarray  # float64[term, term]: of the information at the observed fit
    observed: np.ndarray  # float64[row]: the residuals
    seed: int

    @property
    def variance(self) -> np.ndarray:
        """float64[row]: in proportion to that of its weight over the replicates."""
        raise NotImplementedError

    def draw(self, first: int, stop: int) -> np.ndarray:
        # BLAS rounds a row by its place in the matrix, so a replicate is always refitted in the same block.
        n_rows = len(self.observed)
        size = 64 if n_rows <= 50_000 else 16
        weights = np.empty((stop - first, n_rows), np.int16)
        with one_thread():
            for start in range(first - first % size, stop, size):
                block = self._refit(start, start + size) if stop > 1 else np.empty((1, n_rows))
                if start == 0:
                    block[0] = self.observed
                low, high = max(start, first), min(start + size, stop)
                weights[low - first : high - first] = _on_grid(block[low - start : high - start])
        return weights

    def _refit(self, first: int, stop: int) -> np.ndarray:
        """float64[replicate, row]: the residuals of replicates first to stop - 1."""
        raise NotImplementedError


def _on_grid(residuals: np.ndarray) -> np.ndarray:
    """Round each labelling to the finest grid that the engine allows. No score depends on the scale."""
    size = np.abs(residuals)
    unit = np.maximum(size.max(axis=1) / MAX_WEIGHT, size.sum(axis=1) / (MAX_TOTAL_WEIGHT - size.shape[1]))
    return np.rint(residuals / np.where(unit > 0, unit, 1)[:, None])


@dataclass(frozen=True)
class _PermutedResiduals(Residuals):
    """Freedman and Lane's replicates: permute the residuals, and regress them again.

    Each takes on the spread of the row that it goes to, since a trait may vary more in one centre or sex.
    """

    group: np.ndarray  # int[row]
    spread: np.ndarray  # float64[row]: the size of residual that the row's covariates predict

    @property
    def variance(self) -> np.ndarray:
        return self.spread**2

    def _refit(self, first: int, stop: int) -> np.ndarray:
        permuted = (self.observed / self.spread)[draws.permutations(self.group, self.seed, first, stop)]
        permuted *= self.spread
        return permuted - permuted @ self.x.T @ self.inverse @ self.x


@dataclass(frozen=True)
class _Bootstrap(Residuals):
    """Draw status from the fitted risks, and fit the logistic regression again.

    All replicates descend together from the observed fit by conjugate gradients, with its information as
    the preconditioner. A step then costs two matrix products, where Newton's needs an information matrix
    for every replicate. Newton's method finishes the few that are still far off, under extreme effects.
    """

    risk: np.ndarray  # float64[row]
    rank: int

    @property
    def variance(self) -> np.ndarray:
        return self.risk * (1 - self.risk)

    def _refit(self, first: int, stop: int) -> np.ndarray:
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
