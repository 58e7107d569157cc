"""What the regressions share: Newton's method, bases without collinear columns, and one BLAS thread."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from plinkmdr.base.jit import jit
from plinkmdr.base.records import MISSING

# Separation sends coefficients to infinity, and their information to zero. Adding RIDGE to the information
# keeps Newton's steps finite without moving the maximum.
RIDGE = 1e-8
# An eigenvalue of a Gram matrix is zero below this share of its columns' squared length.
COLLINEAR = 1e-10

Z95 = 1.959963984540054
UNEXPLAINED = 1e-3  # the information on an effect that is separated, or that other terms explain, is less

Interval = tuple[float | None, float | None, float | None]  # an estimate, and its 95% limits
UNDEFINED: Interval = (None, None, None)


_blas = cache(ThreadpoolController)
_limit = ExitStack()
_lock = threading.Lock()
_users = 0


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep BLAS to one thread, so that sums round alike. The last of our threads to leave lifts the limit."""
    global _users
    with _lock:
        if not _users:
            _limit.enter_context(_blas().limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()


def span(columns: np.ndarray, zero: float) -> np.ndarray:
    """Orthonormal columns with the same span, but for directions whose squared length is under `zero`."""
    basis, length, _ = np.linalg.svd(columns, full_matrices=False)
    return basis[:, length**2 > zero]


def standard_terms(terms: np.ndarray) -> np.ndarray:
    """Uncorrelated columns of mean 0 and variance 1 that, with an intercept, span what `terms` do."""
    varied = terms[:, np.ptp(terms, axis=0) > 0]
    centred = varied - varied.mean(axis=0)
    return span(centred / np.linalg.norm(centred, axis=0), COLLINEAR**1.5) * np.sqrt(len(terms))


def regressors(n_rows: int, terms: np.ndarray | None, calls: np.ndarray | None) -> np.ndarray:
    """float64[term, row]: an intercept, the covariates and the main effects, of at most unit variance."""
    covariates = () if terms is None else standard_terms(terms).T
    main_effects = () if calls is None else chain.from_iterable(map(_main_effects, calls))
    return np.fromiter(chain([np.ones(n_rows)], covariates, main_effects), (float, n_rows))


def term_levels(calls: np.ndarray) -> np.ndarray:
    """Those that get a term: all that occur, but the commonest."""
    count = np.bincount(calls[calls != MISSING], minlength=1)
    count[count.argmax()] = 0
    return np.flatnonzero(count)


def _main_effects(calls: np.ndarray) -> np.ndarray:
    """float64[term, row]: centred, so that a missing call, at 0, takes the called rows' mean."""
    called, at_level = calls != MISSING, calls == term_levels(calls)[:, None]
    return (at_level - at_level.sum(axis=1, keepdims=True) / max(called.sum(), 1)) * called


def pseudo_inverse(gram: np.ndarray, total: float) -> tuple[np.ndarray, int]:
    """The pseudo-inverse and rank of the Gram matrix of terms of at most unit variance over `total` rows."""
    values, vectors = np.linalg.eigh(gram)
    kept = values > COLLINEAR * total
    return vectors[:, kept] / values[kept] @ vectors[:, kept].T, int(kept.sum())


def information(x: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """float64[term, term], from x[term, row], of which it copies only a few thousand rows at a time."""
    total = np.zeros((len(x), len(x)))
    for first in range(0, len(weight), 4096):
        weighted = x[:, first : first + 4096] * np.sqrt(weight[first : first + 4096])
        total += weighted @ weighted.T
    return total


def expit(predictor: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-predictor))


def fit_logistic(status: np.ndarray, x: np.ndarray) -> np.ndarray:
    """float64[row]: the fitted risks. The terms of x[term, row] span an intercept, and may be collinear."""

    def newton(risk: np.ndarray) -> tuple[np.ndarray, float]:
        gradient = x @ (status - risk)
        step = np.linalg.solve(information(x, risk * (1 - risk)) + RIDGE * np.eye(len(x)), gradient)
        return step @ x, step @ gradient

    return maximise(flat_log_odds(status), partial(logistic, status), newton)[1]


def logistic(status: np.ndarray, predictor: np.ndarray) -> tuple[float, np.ndarray]:
    """The log likelihood, and the risks."""
    smaller = np.exp(-np.abs(predictor))  # of the odds for and against
    return _logistic(np.asarray(status, float), predictor, smaller), smaller


@jit
def _logistic(status: np.ndarray, predictor: np.ndarray, odds: np.ndarray) -> float:
    """The odds become risks. A logarithm costs more than all the rest, so 64 rows share one."""
    total = 0.0
    for first in range(0, len(odds), 64):
        product, wrong = 1.0, 0.0
        for r in range(first, min(first + 64, len(odds))):
            product *= 1 + odds[r]
            wrong += max(predictor[r], 0) - status[r] * predictor[r]
            odds[r] = (odds[r] if predictor[r] < 0 else 1) / (1 + odds[r])
        total -= wrong + np.log(product)
    return total


def flat_log_odds(status: np.ndarray) -> np.ndarray:
    return np.full(len(status), np.log((status.sum() + 0.5) / (len(status) - status.sum() + 0.5)))


def maximise[Fit](
    predictor: np.ndarray,
    evaluate: Callable[[np.ndarray], tuple[float, Fit]],
    newton: Callable[[Fit], tuple[np.ndarray, float]],
    *,
    foresee: bool = False,
) -> tuple[float, Fit]:
    """The highest log likelihood, and the fitted values there, by Newton's method with step halving.

    `evaluate(predictor)` gives the log likelihood and fitted values. `newton(fitted)` gives the step in the
    linear predictor, and its product with the gradient, which is twice the gain to expect.
    With `foresee` it stops a step sooner, where the last one was short enough to bound the next one's gain.
    """
    likelihood, fitted = evaluate(predictor)
    for _ in range(100):
        step, gain = newton(fitted)
        for _ in range(50):
            with np.errstate(all="ignore"):  # a step that overflows is halved like any other bad one
                new_likelihood, new_fitted = evaluate(moved := predictor + step)
            if new_likelihood >= likelihood - 1e-12 * abs(likelihood):
                break
            step = step / 2
        else:
            break
        predictor, likelihood, fitted = moved, new_likelihood, new_fitted
        if gain < 1e-7 or (foresee and gain * max(step.max(), -step.min()) ** 2 < 1e-7):
            break
    return likelihood, fitted


def interval(estimate: float, variance: float, scale: Callable[[float], float] = float) -> Interval:
    margin = Z95 * math.sqrt(variance)
    return scale(estimate), scale(estimate - margin), scale(estimate + margin)


def rank_normal(values: np.ndarray) -> np.ndarray:
    """The normal quantiles of their ranks. Equal values stay equal."""
    from scipy.special import ndtri

    _, value, ties = np.unique(values, return_inverse=True, return_counts=True)
    return ndtri((ties.cumsum() - ties / 2) / len(values))[value]


class Fitted(NamedTuple):
    """A response beside its regression's fit. Each is float64[row]."""

    response: np.ndarray
    mean: np.ndarray
    variance: np.ndarray
    predictor: np.ndarray
    weight: float = 1.0  # of its chi-square, in a sum over the classes
