"""The top term's test for any likelihood, and any test's allowance for relatives."""

from dataclasses import replace

import numpy as np

from plinkmdr.fitting.by_cell import cell_sums
from plinkmdr.fitting.likelihoods.base import Likelihood, Point
from plinkmdr.fitting.top_term import TINY, InteractionTest, ModelTable, chi_square, unit_column, with_effect

UNINFORMATIVE = 1e-5  # what separation leaves of a contrast's information is below this
SMALLEST_WEIGHT = 0.5  # of a cell, in the correction for small ones
LEAST_VARIANCE = 0.5  # of a score, in units of what it would be without relatives


class TopTerm:
    """A model's fit without its top term, and that term's columns with the lower ones taken out."""

    def __init__(self, model: ModelTable, likelihood: Likelihood, terms: np.ndarray) -> None:
        self.model, self.likelihood, cell = model, likelihood, model.cell
        lower = np.linalg.qr(model.contrasts, mode="complete")[0][:, model.contrasts.shape[1] :]
        tested = model.contrasts.T.take(cell, axis=1) if model.column is None else model.column[None]
        x, width = np.vstack([lower.T.take(cell, axis=1), terms, tested]), lower.shape[1] + len(terms)
        self.lower = x[:width]
        self.null = likelihood.fit(self.lower, None if model.guess is None else likelihood.at(model.guess))
        gram = self.null.information(x)
        efficient = np.vstack(
            [-self.null.solve(gram[:width, :width], gram[:width, width:]), np.eye(len(tested))]
        )
        variance, directions = np.linalg.eigh(efficient.T @ gram @ efficient)
        directions, scale = (
            directions[:, variance > UNINFORMATIVE],
            np.sqrt(variance[variance > UNINFORMATIVE]),
        )
        self.whole = (efficient @ directions / scale).T @ x  # of unit information
        self.along = (
            (model.product @ model.contrasts if model.column is None else np.ones(1)) @ directions * scale
        )
        self.product = unit_column(self.along).T @ self.whole

    def _inflation(self, columns: np.ndarray) -> float:
        """Of a statistic's mean: by a fit of many terms, and, as in Williams' correction, by small cells."""
        weight, size = self.null.weight, self.model.size
        leverage = cell_sums(weight * np.sum(self.null.centred(columns) ** 2, axis=0), size)
        small = leverage @ (1 / np.maximum(cell_sums(weight, size), SMALLEST_WEIGHT)) / leverage.sum()
        return 1 + (len(self.lower) + self.model.absorbed) / (2 * weight.sum()) + small / 6

    def _against(self, columns: np.ndarray) -> tuple[InteractionTest, Point]:
        """The likelihood ratio runs high where a small cell has no event, and the score is then too low."""
        if not len(columns):
            return InteractionTest(), self.null
        best = self.likelihood.fit(np.vstack([self.lower, columns * np.sqrt(columns.shape[1])]), self.null)
        ratio, score = (
            2 * (best.likelihood - self.null.likelihood),
            np.sum((columns @ self.null.residual) ** 2),
        )
        lowered = (2 * ratio + score) / 3 if len(self.model.size) <= 9 else score
        inflation = self._inflation(columns)
        test = chi_square((ratio / inflation, lowered / inflation), len(columns))
        return replace(test, chi_squares=(ratio, score)), best

    def test(self) -> InteractionTest:
        product, best = self._against(self.product)
        if self.model.estimate and product.df:
            x = np.vstack([self.lower, self.product * np.linalg.norm(self.along)])
            gram, slopes = best.information(x), np.linalg.lstsq(x @ x.T, x @ best.predictor, rcond=None)[0]
            precision = gram[-1, -1] - gram[-1, :-1] @ best.solve(gram[:-1, :-1], gram[:-1, -1])
            product = with_effect(product, slopes[-1] * precision, precision)
        return product if self.model.column is not None else self._against(self.whole)[0].beside(product)

    def among_relatives(self, test: InteractionTest, family: np.ndarray) -> InteractionTest:
        """Its chi-squares fall as far as the score's does when scores are summed by family. None rises."""
        from scipy.special import chdtri

        if not len(self.whole):
            return InteractionTest()

        def allowed(p: float, df: int, columns: np.ndarray) -> tuple[float, float]:
            if np.isnan(p) or not len(columns):
                return np.nan, 1.0
            shared = self.likelihood.shared(self.null, columns, family)
            excess, axes = np.linalg.eigh(shared / self.likelihood.dispersion(self.null, len(self.lower)))
            squares = (columns @ self.null.residual @ axes) ** 2 + TINY
            share = min(np.sum(squares / np.maximum(1 + excess, LEAST_VARIANCE)) / squares.sum(), 1)
            return max(p, chi_square((chdtri(df, max(p, TINY)) * share,), df).p_raw), share

        p_raw, share = allowed(test.p_raw, test.df, self.whole)
        p_product, of_product = allowed(test.p_product, 1, self.product)
        effect, error = test.product_effect
        error /= np.sqrt(of_product if self.model.column is None else share)
        return replace(test, p_raw=p_raw, p_product=p_product, product_effect=(effect, error))
