"""The covariates of one model's regression: as they are, and times each of its allele counts.

An effect that differs by sex or ancestry passes for an interaction with any variant whose frequency does too.
Only the covariates that a model's other factors depend on can do that, so a few combinations stand for all.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from plinkmdr.fitting.groups import group_means, number_groups
from plinkmdr.fitting.regression import COLLINEAR, Fitted, standard_terms

MANY = 40  # terms, beyond which their fitted values stand in for them
MOST_PRODUCTS = 8  # combinations of covariates that multiply one allele count
ROWS_PER_PRODUCT = 50


class Covariates:
    """Regression terms or, where a test is conditioned on them instead, clusters."""

    def __init__(
        self, terms: np.ndarray, cluster: np.ndarray | None, fit: Callable[[np.ndarray], list[Fitted]]
    ) -> None:
        self.terms = standard_terms(terms) if terms.size else terms
        self.cluster, self._fit = cluster, fit
        self.count = self.terms.shape[1] if cluster is None else len(np.unique(cluster)) - 1

    def for_model(self, rows: np.ndarray, cell: np.ndarray) -> tuple[np.ndarray, int]:
        """float64[row, term] for these rows and their cells, and how many terms have been left out.

        By Frisch and Waugh's theorem, the outcome's and the cells' fitted values give a linear regression the
        cell effects and residuals that all the terms would. For a logistic one that is nearly so.
        """
        if self.terms.shape[1] <= max(MANY, cell.max() + 4):
            return self.terms[rows], 0
        predictors, basis, weighted = self._null
        fitted = basis @ (weighted[rows].T @ _indicators(cell))
        terms = standard_terms(np.column_stack([predictors, fitted])[rows])
        return terms, self.count - terms.shape[1]

    @cached_property
    def _null(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The outcome's fitted predictors, and the two sides of that fit's weighted projection."""
        x = np.column_stack([np.ones(len(self.terms)), self.terms])
        fits = self._fit(x.T)
        weighted = x * (fits[0].variance / fits[0].variance.mean() + 1e-6)[:, None]
        return np.column_stack([fit.predictor for fit in fits]), x @ np.linalg.inv(x.T @ weighted), weighted

    def products(self, rows: np.ndarray, calls: np.ndarray, amounts: Sequence[np.ndarray]) -> np.ndarray:
        """float64[row, term], from these rows' calls[factor, row] and each factor's amounts[row, column]."""
        products = [np.empty((len(rows), 0))]
        most = int(np.clip(len(rows) // (ROWS_PER_PRODUCT * len(calls)), 2, MOST_PRODUCTS))
        for at, own in enumerate(amounts):
            others = _indicators(number_groups(*np.delete(calls, at, axis=0)))
            fitted = self._fitted(rows, (others - others.mean(axis=0)) / np.sqrt(others.mean(axis=0)))
            dependence, directions = np.linalg.eigh(fitted.T @ fitted)  # by chance, chi-squares of `count` df
            chance = self.count + 2 * np.sqrt(2 * self.count) if self.count > MANY else COLLINEAR * len(rows)
            for k in np.flatnonzero(dependence > chance)[-most:]:
                products.append(own * (fitted @ directions[:, [k]]) * np.sqrt(len(rows) / dependence[k]))
        return np.hstack(products)

    def _fitted(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        if self.cluster is None:
            terms = self.terms if len(rows) == len(self.terms) else self.terms[rows]
            return terms @ (terms.T @ columns) / len(self.terms)
        return group_means(self.cluster[rows], columns)


def _indicators(group: np.ndarray) -> np.ndarray:
    return np.eye(group.max() + 1)[group]
