"""The top term's test for a quantitative trait."""

from typing import NamedTuple

import numpy as np

from plinkmdr.fitting.by_cell import ByCell, cell_sums, moments
from plinkmdr.fitting.regression import COLLINEAR
from plinkmdr.fitting.top_term import InteractionTest, ModelTable, chi_square, unit_column


class Unexplained(NamedTuple):
    """What a model's lower terms leave of a trait."""

    squares: float
    n: int
    df: int

    def test(self, score: np.ndarray, variance: np.ndarray, length: float = 0) -> InteractionTest:
        """The larger p-value of F and of the score test with this variance, for orthonormal columns.

        `length` is that of a single column's residual, if its effect is wanted.
        """
        from scipy.special import fdtrc

        if not (width := len(score)):
            return InteractionTest()
        scatter = max(self.squares - score @ score, COLLINEAR * self.squares) / (self.df - width)
        pooled = score @ score / scatter
        spread, axes = np.linalg.eigh(variance)
        varies = spread > COLLINEAR * self.squares / self.n
        robust = np.sum((score @ axes[:, varies]) ** 2 / spread[varies]) * self.df / self.n
        p = max(float(fdtrc(width, self.df - width, pooled / width)), chi_square((robust,), width).p_raw)
        effect = (float(score[0] / length), float(np.sqrt(scatter) / length)) if length else (np.nan, np.nan)
        return InteractionTest(p, width, (pooled, robust), product_effect=effect)


def trait_test(model: ModelTable, trait: np.ndarray, terms: np.ndarray) -> InteractionTest:
    """Beside F, a score test takes each row's variance from its own residual.

    F alone is too small where the trait's spread differs among cells, as between smokers and others.
    """
    rows, n = ByCell.of(model.size, terms, model.contrasts), len(trait)
    df, null_df = rows.contrasts.shape[1], n - rows.parameters(rows.contrasts) - model.absorbed
    if not df or null_df <= df:
        return InteractionTest()
    # The contrasts of the adjusted cell means span what the k-way term adds to its lower terms.
    slopes = np.linalg.solve(rows.within, rows.means.T @ rows.contrasts)
    effects = rows.contrasts / model.size[:, None] + rows.means @ slopes
    whiten = np.linalg.inv(np.linalg.cholesky(rows.contrasts.T @ effects))
    added = rows.predict(whiten @ effects.T, -whiten @ slopes.T)  # orthonormal

    def null_residual(values: np.ndarray) -> np.ndarray:
        sums = cell_sums(values, model.size)
        own = np.linalg.solve(rows.within, rows.terms @ values - sums @ rows.means)
        return values - rows.predict(sums / model.size - rows.means @ own, own) + added @ values @ added

    null = null_residual(centred := trait - trait.mean())
    if (squares := null @ null) <= COLLINEAR * (centred @ centred):
        return InteractionTest()
    test = Unexplained(squares, n, null_df).test
    if model.column is not None:
        tested = unit_column(left := null_residual(model.column)).T
        return test(
            tested @ null,
            moments(tested, null**2, model.size)[1],
            float(np.linalg.norm(left)) * model.estimate,
        )
    score, variance = added @ null, moments(added, null**2, model.size)[1]
    product = unit_column(left := whiten @ (model.product @ rows.contrasts))
    return test(score, variance).beside(
        test(score @ product, product.T @ variance @ product, float(np.linalg.norm(left)) * model.estimate)
    )
