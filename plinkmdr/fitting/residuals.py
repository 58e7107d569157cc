"""Weights that are residuals of a regression (GMDR)."""

import logging
from dataclasses import dataclass

import numpy as np

from plinkmdr.base.errors import InputError, UsageError
from plinkmdr.base.wording import counted
from plinkmdr.fitting.groups import number_groups
from plinkmdr.fitting.likelihoods.base import Likelihood, Point
from plinkmdr.fitting.main_effects import MainEffects
from plinkmdr.fitting.regression import (
    COLLINEAR,
    fit_logistic,
    flat_log_odds,
    information,
    logistic,
    one_thread,
    pseudo_inverse,
    regressors,
    span,
)
from plinkmdr.fitting.replicates import Bootstrap, Permuted, Residuals, Signs, Wild
from plinkmdr.fitting.uneven import call_rate_groups, uneven_terms
from plinkmdr.fitting.weights import Fields

logger = logging.getLogger(__name__)

CERTAIN = 1e-7  # a row whose fitted risk is this close to its status has been separated
# Where the fitted variances sum to less than this for each term, replicates come close to separation, and P
# rejects 8% of null data sets.
VARIANCE_PER_TERM = 0.4
LEAST_SPREAD = 0.25  # of the mean; a straight line through the sizes of residuals can reach zero

_FEWER_CANDIDATES = (
    "Use fewer candidates (--gwas-top, --extract) or covariates, or --no-interaction; "
    "--scan tests the pairs of any number."
)
COPIES_OF_TERMS = 6  # that the regressions hold at once
_FEWER_COVARIATES = (
    "Use fewer covariates (--covar-name), levels (--covar-numeric) or clusters; "
    "for small clusters, use --matched."
)


@dataclass(frozen=True)
class NullModel:
    """What an outcome is regressed on, for its weights."""

    terms: np.ndarray | None  # float64[row, term]: covariates and clusters
    main_effects: MainEffects | None
    seed: int
    cluster: np.ndarray | None = None  # which must be among the terms too; a trait is permuted within it
    searched: np.ndarray | None = None  # int8[factor, row], whose missing calls a trait's fit allows for
    has_replicates: bool = True

    @property
    def cure(self) -> str:
        return _FEWER_COVARIATES if self.main_effects is None else _FEWER_CANDIDATES

    def regressors(self, n_rows: int, limit: int, limit_name: str) -> np.ndarray:
        """float64[term, row], of the covariates; unless there are more terms than `limit` in all."""
        n_terms = 1 + (0 if self.terms is None else self.terms.shape[1])
        if n_terms + self.n_main_effects > limit:
            raise InputError(
                f"The regression has {n_terms + self.n_main_effects} terms, but this sample can bear at most "
                f"{limit} ({limit_name}). {self.cure}"
            )
        x = regressors(n_rows, self.terms, None)
        if len(x) < n_terms:
            logger.info("%d covariate term(s) left out as collinear with the others.", n_terms - len(x))
        return x

    @property
    def n_main_effects(self) -> int:
        return 0 if self.main_effects is None else len(self.main_effects)

    def least_squares(self, values: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
        """The fitted values, the inverse information of x[term, row], and the number of terms."""
        inverse, rank = pseudo_inverse(x @ x.T, len(values))
        fitted = x @ values @ inverse @ x
        if self.main_effects is not None:
            standard, ones = values / values.std(), np.ones(len(values))

            def evaluate(mean: np.ndarray) -> tuple[float, tuple[np.ndarray, np.ndarray]]:
                return -np.sum((standard - mean) ** 2) / 2, (standard - mean, ones)

            fitted = values - values.std() * self.main_effects.fit(x, fitted / values.std(), evaluate)[1]
        return fitted, inverse, rank + self.n_main_effects

    def risks(self, status: np.ndarray, x: np.ndarray) -> np.ndarray:
        if self.main_effects is None:
            return fit_logistic(status, x)

        def evaluate(predictor: np.ndarray) -> tuple[float, tuple[np.ndarray, np.ndarray]]:
            likelihood, risk = logistic(status, predictor)
            return likelihood, (status - risk, risk * (1 - risk))

        return status - self.main_effects.fit(x, flat_log_odds(status), evaluate)[1]

    @one_thread()
    def fitted(self, likelihood: Likelihood, limit: int, limit_name: str) -> tuple[Point, np.ndarray]:
        """The fit, and the x[term, row] that replicates are to be refitted on."""
        x = self.regressors(len(likelihood), limit, limit_name)
        point = likelihood.fit(x)
        # Nothing may be left of a term that the likelihood's own parameters stand in for.
        x = span(point.centred(x).T, COLLINEAR * len(likelihood)).T * np.sqrt(len(likelihood))
        if self.main_effects is not None:

            def evaluate(predictor: np.ndarray) -> tuple[float, tuple[np.ndarray, np.ndarray]]:
                at = likelihood.at(predictor)
                return at.likelihood, (at.residual, at.weight)

            start = np.vstack([np.ones(len(likelihood)), x])
            point = likelihood.at(self.main_effects.fit(start, point.predictor, evaluate)[0])
        n_terms = len(x) + self.n_main_effects
        if point.variance.sum() <= VARIANCE_PER_TERM * n_terms + 1e-3:
            raise InputError(
                f"The regression's {n_terms} terms predict the outcome almost exactly, which leaves too "
                f"little to test. {self.cure} Check too that no covariate stands for the outcome."
            )
        logger.info("Weights are the residuals of %s with %s.", likelihood.name, counted(n_terms, "term"))
        return point, x[: 0 if self.main_effects is not None else None]


def as_weights(residuals: Residuals, normal: Residuals | None = None) -> Fields:
    """`normal` are those that P_ASSOC is to use in their place."""
    variance = (normal or residuals).variance
    return {"labellings": residuals, "normal_labellings": normal, "row_variance": variance, "normalise": True}


def check_room(n_rows: int, n_terms: int, memory: int) -> None:
    """Refuse, before they are built, so many covariates and clusters that they would not fit these bytes."""
    if (needed := 8 * n_terms * (COPIES_OF_TERMS * n_rows + 4 * n_terms)) > memory:
        raise UsageError(
            f"A regression of {n_rows} people on {n_terms} terms needs {needed // 2**20} MB, and "
            f"{max(memory, 0) // 2**20} MB are left (--memory). {_FEWER_COVARIATES}"
        )


@one_thread()
def linear_residuals(trait: np.ndarray, null: NullModel, *, announce: bool = True) -> Residuals:
    x = null.regressors(len(trait), len(trait) // 2, "half the people")
    terms, searched = null.terms, null.searched
    group = np.zeros(len(trait), int) if null.cluster is None else null.cluster
    centred = trait - trait.mean()
    fitted, inverse, rank = null.least_squares(centred, x)
    if np.sum((centred - fitted) ** 2) <= COLLINEAR * (centred @ centred):
        raise InputError(
            "The covariates predict the trait exactly, which leaves nothing to analyse. "
            "If the trait is among them, leave it out with --covar-name."
        )
    if searched is not None and null.main_effects is None:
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
        fitted, inverse, rank = null.least_squares(centred, x)
    if rank > 1 and announce:
        logger.info("Weights are the residuals of a linear regression with %d terms.", rank)
    size = np.abs(centred - fitted)
    if null.main_effects is not None:
        return Signs(centred - fitted, null.seed)
    spread = np.maximum(known @ size @ known / len(trait), LEAST_SPREAD * size.mean())
    return Permuted(centred - fitted, null.seed, x, inverse, group, spread)


@one_thread()
def logistic_residuals(status: np.ndarray, null: NullModel) -> Residuals:
    fewer = int(min(status.sum(), len(status) - status.sum()))
    x = null.regressors(len(status), fewer, "the fewer of cases and controls")
    risk, n_terms = null.risks(status, x), len(x) + null.n_main_effects
    certain = np.abs(status - risk) < CERTAIN
    risk[certain] = status[certain]
    if risk @ (1 - risk) < VARIANCE_PER_TERM * n_terms:
        how = "exactly" if certain.all() else "almost exactly"
        raise InputError(
            f"The regression's {n_terms} terms predict case status {how}, which leaves too little to test. "
            f"{null.cure} Check too that no covariate stands for status."
        )
    logger.info("Weights are the residuals of a logistic regression with %d terms.", n_terms)
    if certain.any():
        logger.info(
            "No weight goes to %s whose status the regression predicts exactly, as it does in a level "
            "with only cases or only controls.",
            counted(certain.sum(), "person"),
        )
    if null.main_effects is not None:
        return Wild(status - risk, null.seed, risk)
    inverse, rank = pseudo_inverse(information(x, risk * (1 - risk)), risk @ (1 - risk))
    return Bootstrap(status - risk, null.seed, risk, x, inverse, rank)
