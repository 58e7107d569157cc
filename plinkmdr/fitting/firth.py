"""Firth's estimates, which maximise the likelihood times the root of its information's determinant.

They are finite where a cell has no case or no control (Firth 1993; Heinze and Schemper 2002).
"""

import numpy as np

from plinkmdr.fitting.likelihoods.base import Estimates, Likelihood, Point
from plinkmdr.fitting.likelihoods.logistic import Logistic
from plinkmdr.fitting.regression import COLLINEAR, UNEXPLAINED, information, maximise

NUDGE = 1e-3  # standard errors, for a second difference
# In any row's predictor. A longer step can take a tiny cell's information to zero, and the fit never returns.
LONGEST_STEP = 3.0


def firth(likelihood: Likelihood, x: np.ndarray, family: np.ndarray) -> Estimates:
    """As `likelihood.estimates`, with Wald's covariance."""
    start = likelihood.fit(np.ones((1, len(likelihood))))
    size = np.sqrt(np.mean(x**2, axis=1))
    size[size == 0] = 1
    values, vectors = np.linalg.eigh(start.information(x / size[:, None]))
    kept = values > max(UNEXPLAINED, COLLINEAR * len(likelihood))
    known = np.sum(vectors[:, ~kept] ** 2, axis=1) < 1e-6
    basis = vectors[:, kept] / np.sqrt(values[kept]) / size[:, None]
    terms = basis.T @ x

    def evaluate(predictor: np.ndarray) -> tuple[float, tuple[Point, np.ndarray]]:
        point = likelihood.at(predictor)
        sign, logarithm = np.linalg.slogdet(gram := point.information(terms))
        return point.likelihood + logarithm / 2 if sign > 0 else -np.inf, (point, gram)

    def newton(fitted: tuple[Point, np.ndarray]) -> tuple[np.ndarray, float]:
        point, gram = fitted
        whitened = np.linalg.inv(np.linalg.cholesky(gram)).dot(terms)
        centred = point.centred(whitened)
        leverage = point.variance * np.sum(centred**2, axis=0)
        gradient = whitened @ (point.residual + _pull(likelihood, point, whitened, leverage))
        # The penalty curves about as much as `leverage` more rows would, without which steps overshoot. That
        # can at most double the information, but a row that fills its Cox risk set would seem to do far more.
        curvature, axes = np.linalg.eigh(information(centred, point.variance * leverage))
        step = axes @ (gradient @ axes / (1 + np.minimum(curvature, 1)))
        move, gain = step @ whitened, 1e3 * step @ gradient  # it converges linearly, so must go on for longer
        return move / max(1, np.abs(move).max() / LONGEST_STEP), gain

    point, gram = maximise(start.predictor, evaluate, newton)[1]
    shared, directions = np.linalg.eigh(likelihood.shared(point, terms, family))
    bread = basis @ np.linalg.inv(gram)
    covariance = bread @ (gram + directions * shared.clip(0) @ directions.T) @ bread.T
    coefficient = np.linalg.lstsq(x @ x.T, x @ point.predictor, rcond=COLLINEAR)[0]
    blank = np.where(known, 1, np.nan)
    return Estimates(coefficient * blank, covariance * np.outer(blank, blank))


def _pull(likelihood: Likelihood, point: Point, whitened: np.ndarray, leverage: np.ndarray) -> np.ndarray:
    """float64[row]: the penalty's derivative in each row's predictor.

    It is minus half the residuals' second derivatives, summed over directions of unit information.
    """
    if isinstance(likelihood, Logistic):  # where that has a closed form
        return leverage * (0.5 - likelihood.status + point.residual)
    moved = (likelihood.at(point.predictor + step * along) for along in whitened for step in (-NUDGE, NUDGE))
    return np.asarray(sum(point.residual - other.residual for other in moved)) / (2 * NUDGE**2)
