"""A trait's interactions among relatives, by generalised least squares.

What a family shares is noise, and taking it out gains power. One correlation stands for every kind of
relative. That decides only the weights: the variance comes from scores summed by family.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from plinkmdr.fitting.groups import group_sums
from plinkmdr.fitting.likelihood_term import TopTerm
from plinkmdr.fitting.likelihoods.linear import Linear
from plinkmdr.fitting.linear_term import Unexplained
from plinkmdr.fitting.regression import COLLINEAR, Fitted, span
from plinkmdr.fitting.top_term import InteractionTest, ModelTable, unit_column

HIGHEST_CORRELATION = 0.8


@dataclass(frozen=True)
class Families:
    family: np.ndarray  # int[row]
    correlation: float

    @classmethod
    def of(cls, family: np.ndarray, residuals: np.ndarray) -> Self:
        size, total, squares = np.bincount(family), np.bincount(family, residuals), residuals @ residuals
        shared = (total @ total - squares) / max(size @ (size - 1), 1)
        return cls(
            family, float(np.clip(shared * len(family) / max(squares, 1e-300), 0, HIGHEST_CORRELATION))
        )

    def whitened(self, x: np.ndarray) -> np.ndarray:
        """x[..., row], by the symmetric root of the inverse of the correlation matrix."""
        size = np.maximum(np.bincount(self.family), 1)
        within, between = (1 - self.correlation) ** -0.5, (1 + (size - 1) * self.correlation) ** -0.5
        return within * x + (group_sums(self.family, x) * (between - within) / size)[..., self.family]


def related_fit(fit: Fitted, family: np.ndarray, probes: np.ndarray) -> Fitted:
    """A fit whose sums by cell give about the test's scores.

    Their variance depends on how alike relatives are in a term, which is judged from probes[variant, row].
    Relatives are less alike in a product than in its variants, so the screen errs towards passing a model.
    """
    families = Families.of(family, fit.response - fit.mean)
    white = families.whitened(fit.response - fit.mean)
    spread = np.sum(families.whitened(probes) ** 2) / np.sum(probes**2) if probes.any() else 1.0
    variance = np.full(len(white), max(np.mean(white**2) * spread, 1e-12))
    return fit._replace(response=fit.mean + families.whitened(white), variance=variance)


def related_trait_test(
    model: ModelTable, trait: np.ndarray, terms: np.ndarray, family: np.ndarray
) -> InteractionTest:
    centred = trait - trait.mean()
    top = TopTerm(model, Linear(centred), terms)
    null_df = len(trait) - np.linalg.matrix_rank(top.lower @ top.lower.T, hermitian=True) - model.absorbed
    if not 0 < len(top.whole) < null_df or -2 * top.null.likelihood <= COLLINEAR * (centred @ centred):
        return InteractionTest()
    families = Families.of(family, top.null.residual)
    lower = span(families.whitened(top.lower).T, COLLINEAR * len(trait))

    def left(x: np.ndarray) -> np.ndarray:
        return (x := families.whitened(x)) - x @ lower @ lower.T

    null = left(top.null.residual)

    def test(columns: np.ndarray, length: float = 0) -> InteractionTest:
        """Of orthonormal columns[row, term]."""
        scores = group_sums(family, columns.T * null)
        return Unexplained(null @ null, len(null), null_df).test(null @ columns, scores @ scores.T, length)

    product = left(top.along @ top.whole)
    alone = test(unit_column(product), float(np.linalg.norm(product)) * model.estimate)
    return alone if model.column is not None else test(span(left(top.whole).T, COLLINEAR)).beside(alone)
