"""The test of a model's highest interaction, given all its lower terms and the covariates.

With its k-way term a model gives each occupied cell an effect of its own. Without it, the effects are
orthogonal to the table's k-way contrasts. Those are few (128 among the 2,187 cells of seven variants),
so each fit treats them as constraints on the cell effects, and never builds the lower terms.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np

from plinkmdr.fitting.regression import COLLINEAR, UNEXPLAINED, span

# Of P_INT's level; the whole term has the rest. The higher loses at most 5 points to a test of the product.
PRODUCT_SHARE, HIGH_PRODUCT_SHARE = 0.25, 0.75
TINY = 1e-300


@dataclass(frozen=True)
class InteractionTest:
    """Neither p-value is corrected for the number of tests."""

    p_raw: float = np.nan  # of the whole top term
    df: int = 0
    chi_squares: tuple[float, ...] = ()  # the parts that p_raw comes from
    p_product: float = np.nan  # of the product of allele counts alone
    product_effect: tuple[float, float] = (np.nan, np.nan)  # its coefficient and standard error, if asked for
    product_share: float = PRODUCT_SHARE

    def beside(self, product: "InteractionTest") -> "InteractionTest":
        return replace(self, p_product=product.p_raw, product_effect=product.product_effect)

    @property
    def p(self) -> float:
        """Of both tests together: their weighted harmonic mean, raised to cover its excess size."""
        if np.isnan(self.p_product):
            return self.p_raw
        share = self.product_share
        mean = 1 / ((1 - share) / max(self.p_raw, TINY) + share / max(self.p_product, TINY))
        return min(mean * (1.01 + 0.35 * math.sqrt(mean)), 1.0)


class ModelTable(NamedTuple):
    """A model's occupied cells. Its rows are in order of cell."""

    size: np.ndarray  # int[cell]
    contrasts: np.ndarray  # float64[cell, df]
    product: np.ndarray  # float64[cell]: of the allele counts; 0 if a factor has none
    absorbed: int = 0  # regression terms that fewer stand in for, which still cost their degrees of freedom
    guess: np.ndarray | None = None  # float64[row]: a combination of the terms, near the null fit's predictor
    column: np.ndarray | None = None  # float64[row]: a product of dosages, to test in place of the top term
    estimate: bool = False  # the product's effect is wanted

    @property
    def cell(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.size)), self.size)


def unit_column(vector: np.ndarray) -> np.ndarray:
    """Of length 1; or no column, if it is next to nothing."""
    length = np.linalg.norm(vector)
    return vector[:, None] / length if length > 1e-6 else np.empty((len(vector), 0))


def beside_product(contrasts: np.ndarray, product: np.ndarray) -> np.ndarray:
    """The contrasts that still constrain a model which has the product as a term."""
    along = unit_column(product @ contrasts)
    return contrasts @ np.linalg.qr(along, mode="complete")[0][:, 1:] if along.size else contrasts


def chi_square(statistics: tuple[float, ...], df: int) -> InteractionTest:
    if not df:
        return InteractionTest()
    # The tail is a finite sum, which spares most runs the import of scipy.special.
    half = max(min(statistics) / 2, TINY)
    powers = (df / 2 - i for i in range(1, df // 2 + 1))
    tail = sum(math.exp(power * math.log(half) - half - math.lgamma(power + 1)) for power in powers)
    return InteractionTest(min(tail + df % 2 * math.erfc(math.sqrt(half)), 1.0), df, statistics)


@lru_cache(maxsize=32)
def full_contrasts(shape: tuple[int, ...]) -> np.ndarray:
    """float64[cell, contrast]: the orthonormal k-way contrasts of a table with no empty cell."""
    return reduce(np.kron, [span(np.eye(n) - 1 / n, 0.5) for n in shape])


def top_contrasts(occupied: np.ndarray) -> np.ndarray:
    """float64[occupied cell, df]: an orthonormal basis of the k-way contrasts that involve no empty cell."""
    if occupied.all():
        return full_contrasts(occupied.shape)
    # A contrast sums to 0 along every line of the table, so it leaves out a cell that is alone in a line.
    core, before = occupied.copy(), np.zeros_like(occupied)
    while (core != before).any():
        before = core.copy()
        for axis in range(core.ndim):
            core &= core.sum(axis, keepdims=True) > 1
    if not core.any():
        return np.empty((0, 0))
    inside = core
    for axis, levels in enumerate(np.nonzero(core)):
        inside = inside.compress(np.bincount(levels) > 0, axis)
    full = full_contrasts(inside.shape)
    at_empty = full[~inside.ravel()]
    leak, directions = np.linalg.eigh(at_empty.T @ at_empty)
    directions = directions[:, leak < COLLINEAR]
    contrasts = np.zeros((np.count_nonzero(occupied), directions.shape[1]))
    contrasts[core[occupied]] = full[inside.ravel()] @ directions
    return contrasts


def without(contrasts: np.ndarray, effects: np.ndarray) -> np.ndarray:
    """Project the contrasts out of cell effects, which stops rounding errors from gathering along them."""
    return effects - contrasts @ (effects.T @ contrasts).T


def with_effect(test: InteractionTest, score: float, information: float) -> InteractionTest:
    """From the weighted sums of the product's residual times the predictor, and times itself."""
    return (
        replace(test, product_effect=(score / information, information**-0.5))
        if information > UNEXPLAINED
        else test
    )
