"""The regression on every factor's main effect, without a matrix of terms by people.

A factor has a term for each level, centred so that a missing call takes the called rows' mean. Each of
Newton's steps is found by conjugate gradients, which read only the calls. Factors go in *bundles*,
whose joint level fits a byte, so that four variants cost one addition.
"""

from collections.abc import Callable

import numpy as np

from plinkmdr.base.jit import jit
from plinkmdr.fitting.regression import COLLINEAR, RIDGE, information, maximise

ROWS_AT_ONCE = 2048
CODES = 256
MOST_STEPS = 100  # towards one of Newton's
CLOSE_ENOUGH = 1e-4  # the share of its gain that a step may leave

# From a linear predictor: the log likelihood, and each row's residual and variance.
Evaluate = Callable[[np.ndarray], tuple[float, tuple[np.ndarray, np.ndarray]]]


class MainEffects:
    def __init__(self, calls: np.ndarray) -> None:
        self.calls = calls
        radix = calls.max(axis=1).astype(np.int64) + 2  # a missing call is the digit 0
        self._bundle, place = _bundles(radix)
        self._starts = np.unique(self._bundle, return_index=True)[1]
        self._codes = np.zeros((self._bundle[-1] + 1, calls.shape[1]), np.uint8)
        for own, bundle, value in zip(calls, self._bundle, place, strict=True):
            self._codes[bundle] += (own + 1).astype(np.uint8) * np.uint8(value)
        self._digit = np.arange(CODES) // place[:, None] % radix[:, None]  # [factor, code]
        self._digits = max(int(radix.max()), 2)
        count = self._level_sums(np.ones(calls.shape[1]))
        self.share = count / np.maximum(count.sum(axis=1, keepdims=True), 1)
        self.has_term = (count > 0) & (np.arange(count.shape[1]) != count.argmax(axis=1)[:, None])

    def __len__(self) -> int:
        """The terms: one for each level that occurs, but the commonest."""
        return int(self.has_term.sum())

    def fit(self, x: np.ndarray, start: np.ndarray, evaluate: Evaluate) -> tuple[np.ndarray, np.ndarray]:
        """The predictor and the residuals, given x[term, row] too. `start` is a combination of those."""

        def at(predictor: np.ndarray) -> tuple[float, tuple[np.ndarray, ...]]:
            likelihood, fitted = evaluate(predictor)
            return likelihood, (predictor, *fitted)

        predictor, residual, _ = maximise(start, at, lambda fitted: self._newton(x, *fitted[1:]))[1]
        return predictor, residual

    def _level_sums(self, weight: np.ndarray) -> np.ndarray:
        """float64[factor, level]"""
        of_codes, digits = np.zeros((len(self._codes), CODES)), np.zeros((len(self._bundle), self._digits))
        _sum_by_code(self._codes, weight, of_codes)
        np.add.at(digits, (np.arange(len(digits))[:, None], self._digit), of_codes[self._bundle])
        return digits[:, 1:]

    def _add_effects(self, effects: np.ndarray, predictor: np.ndarray) -> None:
        own = np.take_along_axis(np.pad(effects, ((0, 0), (1, 0))), self._digit, axis=1)
        _add_by_code(self._codes, np.add.reduceat(own, self._starts), predictor)

    def _newton(self, x: np.ndarray, residual: np.ndarray, variance: np.ndarray) -> tuple[np.ndarray, float]:
        """The step in the predictor, and its gain. Each factor's own information is the preconditioner."""
        weight, width = self._level_sums(variance), self.share.shape[1]
        centred = (np.eye(width) - self.share[:, None]) * self.has_term[:, None]  # [factor, level, term]
        own = centred.transpose(0, 2, 1) @ (weight[..., None] * centred)
        inverse = centred @ np.linalg.inv(own + RIDGE * np.eye(width)) @ centred.transpose(0, 2, 1)
        of_terms = np.linalg.inv(
            information(x, variance) + max(RIDGE, COLLINEAR * variance.sum()) * np.eye(len(x))
        )
        step, direction, gain, last = np.zeros(len(residual)), np.zeros(len(residual)), 0.0, np.inf
        for _ in range(MOST_STEPS):
            sums, scores = self._level_sums(residual), x @ residual
            effects, slopes = (inverse @ sums[..., None])[..., 0], of_terms @ scores
            if (left := np.vdot(effects, sums) + slopes @ scores) <= max(CLOSE_ENOUGH * gain, 1e-10):
                break
            direction, last = slopes @ x + left / last * direction, left
            self._add_effects(effects, direction)
            length = left / (variance * direction @ direction)
            step, residual, gain = (
                step + length * direction,
                residual - length * variance * direction,
                gain + length * left,
            )
        return step, gain


def _bundles(radix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each factor's bundle, and the value of its place in that bundle's code."""
    found, bundle, place = [], 0, 1
    for own in radix.tolist():
        if place * own > CODES or place == CODES:
            bundle, place = bundle + 1, 1
        found.append((bundle, place))
        place *= own
    bundles, places = np.array(found).T
    return bundles, places


@jit
def _sum_by_code(codes: np.ndarray, weight: np.ndarray, sums: np.ndarray) -> None:
    for first in range(0, len(weight), ROWS_AT_ONCE):
        part = weight[first : first + ROWS_AT_ONCE]
        for bundle in range(len(codes)):
            own, out = codes[bundle, first : first + ROWS_AT_ONCE], sums[bundle]
            for r in range(len(part)):
                out[own[r]] += part[r]


@jit
def _add_by_code(codes: np.ndarray, effects: np.ndarray, predictor: np.ndarray) -> None:
    for first in range(0, len(predictor), ROWS_AT_ONCE):
        part = predictor[first : first + ROWS_AT_ONCE]
        for bundle in range(len(codes)):
            own, effect = codes[bundle, first : first + ROWS_AT_ONCE], effects[bundle]
            for r in range(len(part)):
                part[r] += effect[own[r]]
