"""The top term's test for classes, by multinomial logistic regression with class 0 as the reference."""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from plinkmdr.fitting.by_cell import ByCell, cell_sums, moments
from plinkmdr.fitting.regression import RIDGE, logistic, maximise
from plinkmdr.fitting.top_term import (
    InteractionTest,
    ModelTable,
    beside_product,
    chi_square,
    full_contrasts,
    with_effect,
    without,
)


def class_test(model: ModelTable, label: np.ndarray, terms: np.ndarray) -> InteractionTest:
    """Of rows with a class and terms[term, row]."""
    member = label == np.arange(label.max() + 1)[:, None]
    member = member[member.any(axis=1)]  # a class may have no called row
    table = cell_sums(member := member.astype(float), model.size)
    if len(member) < 2:
        return InteractionTest()
    return _row_test(model, member, table, terms) if terms.size else _table_test(table, model)


def _ratio_and_score(table: np.ndarray, ratio: float, score: float, df: int) -> InteractionTest:
    """The likelihood ratio runs high where a small cell has one class, and the score is then too low.

    A pair's table has so few such cells that a third of the way to the score is enough.
    """
    lowered = (2 * ratio + score) / 3 if table.size <= 18 else score
    return replace(chi_square((ratio, lowered), df), chi_squares=(ratio, score))


def _table_test(table: np.ndarray, model: ModelTable) -> InteractionTest:
    """Without covariates the logistic model is a log-linear one for the counts of table[cell, class]."""
    of_classes = full_contrasts(table.shape[1:])[:, None]
    whole, rest = (
        (of_cells[:, None, :, None] * of_classes).reshape(table.size, -1)
        for of_cells in (model.contrasts, beside_product(model.contrasts, model.product))
    )
    counts = table.ravel().astype(float)
    log_counts = np.log(np.maximum(counts, 1))

    def evaluate(predictor: np.ndarray) -> tuple[float, np.ndarray]:
        expected = np.exp(predictor)
        return counts @ (predictor - log_counts) + (counts - expected).sum(), expected

    def newton(contrasts: np.ndarray, expected: np.ndarray) -> tuple[np.ndarray, float]:
        gradient, weight = without(contrasts, counts - expected), expected + RIDGE
        scaled = contrasts.T / weight
        multipliers = np.linalg.solve(scaled @ contrasts, scaled @ gradient)
        step = without(contrasts, gradient / weight - multipliers @ scaled)
        return step, step @ gradient

    independent = np.log(table.sum(1, keepdims=True) * (table.sum(0) / table.sum())).ravel()
    null, expected = maximise(independent, evaluate, partial(newton, whole))
    score = np.sum((counts - expected) ** 2 / (expected + RIDGE))
    with_product, fitted = maximise(independent, evaluate, partial(newton, rest))
    cells = expected.reshape(table.shape)
    scale = _deflation(
        table.size - len(table) - whole.shape[1], np.sum(cells * (1 - cells / cells.sum(1, keepdims=True)))
    )
    statistics = 2 * (with_product - null) * scale, newton(rest, expected)[1] * scale
    product = _ratio_and_score(table, *statistics, whole.shape[1] - rest.shape[1])
    if model.estimate and product.df == 1:
        controls, cases = fitted.reshape(table.shape).T + RIDGE
        weight, lower = (
            cases * controls / (cases + controls),
            np.linalg.qr(model.contrasts, mode="complete")[0][:, whole.shape[1] :],
        )
        left = model.product - lower @ np.linalg.solve(
            lower.T * weight @ lower, lower.T * weight @ model.product
        )
        product = with_effect(product, weight * left @ np.log(cases / controls), weight * left @ left)
    return _ratio_and_score(table, -2 * null, score, whole.shape[1]).beside(product)


def _deflation(parameters: int, variance: float) -> float:
    """What undoes the inflation of logistic statistics by a null fit, from its variance in all classes.

    With a term for each pair of rows it is a half, which gives the conditional statistics.
    """
    return variance / (variance + parameters)


def _multinomial(member: np.ndarray, predictor: np.ndarray) -> tuple[float, np.ndarray]:
    """The log likelihood, and the shares[class, row]."""
    if len(member) == 1:
        likelihood, risk = logistic(member[0], predictor[0])
        return likelihood, risk[None]
    odds = np.exp(predictor - (highest := predictor.max(axis=0, initial=0)))
    total = np.exp(-highest) + odds.sum(axis=0)
    return np.vdot(member, predictor) - (highest + np.log(total)).sum(), odds / total


class _Fit:
    """The likelihood and its derivatives at predictor[class, row], for member[class, row]."""

    def __init__(self, rows: ByCell, member: np.ndarray, predictor: np.ndarray) -> None:
        self.rows, self.member, self.predictor = rows, member, predictor
        self.likelihood, self.share = _multinomial(member, predictor)

    @cached_property
    def _derivatives(self) -> tuple[np.ndarray, ...]:
        """The gradient in cells and in terms; the information in cells, between the two, and in terms."""
        terms, size, n = self.rows.terms, self.rows.size, len(self.share)
        cells, between = np.empty((len(size), n, n)), np.empty((len(size), n, n, len(terms)))
        gram, residual = np.empty((n, len(terms), n, len(terms))), self.member - self.share
        for a, b in np.ndindex(n, n):
            weight = self.share[a] * ((a == b) - self.share[b])
            cells[:, a, b] = cell_sums(weight, size)
            between[:, a, b], gram[a, :, b] = moments(terms, weight, size)
        return cell_sums(residual, size), residual @ terms.T, cells, between, gram

    @property
    def variance(self) -> float:
        """Summed over all classes, the reference too."""
        cells = self._derivatives[2].sum(axis=0)
        return np.trace(cells) + cells.sum()

    def newton(
        self, contrasts: np.ndarray, residual: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """The step in effects[class, cell] and slopes[class, term], and its gain, here or for a `residual`.

        Cell effects are eliminated, which leaves a system in the slopes and Lagrange's multipliers.
        """
        cell_gradient, term_gradient, cells, between, gram = self._derivatives
        if residual is not None:
            cell_gradient, term_gradient = cell_sums(residual, self.rows.size), residual @ self.rows.terms.T
        n_cells, n, _, n_terms = between.shape
        width, cell_gradient = n_terms + contrasts.shape[1], without(contrasts, cell_gradient)
        link = np.concatenate([between, contrasts[:, None, None] * np.eye(n)[..., None]], axis=3).reshape(
            n_cells, n, -1
        )
        system, gradient = np.zeros((n, width, n, width)), np.zeros((n, width))
        system[:, :n_terms, :, :n_terms] = gram + RIDGE * np.eye(n * n_terms).reshape(gram.shape)
        gradient[:, :n_terms] = term_gradient
        inverse = np.linalg.inv(cells + RIDGE * np.eye(n))
        scaled = (inverse @ link).reshape(n_cells * n, -1)
        solution = np.linalg.solve(
            system.reshape(gradient.size, gradient.size) - link.reshape(scaled.shape).T @ scaled,
            gradient.ravel() - cell_gradient.ravel() @ scaled,
        )
        effects = (inverse @ cell_gradient[..., None])[..., 0] - (scaled @ solution).reshape(n_cells, -1)
        effects, slopes = without(contrasts, effects), solution.reshape(n, width)[:, :n_terms]
        return effects.T, slopes, float(np.vdot(effects, cell_gradient) + np.vdot(slopes, term_gradient))

    def maximised(self, contrasts: np.ndarray) -> "_Fit":
        """With these contrasts held as they are."""

        def evaluate(predictor: np.ndarray) -> tuple[float, _Fit]:
            fit = self if predictor is self.predictor else _Fit(self.rows, self.member, predictor)
            return fit.likelihood, fit

        def newton(fit: _Fit) -> tuple[np.ndarray, float]:
            effects, slopes, gain = fit.newton(contrasts)
            return self.rows.predict(effects, slopes), gain

        return maximise(self.predictor, evaluate, newton, foresee=True)[1]


def _row_test(model: ModelTable, member: np.ndarray, table: np.ndarray, terms: np.ndarray) -> InteractionTest:
    rows, member, n_logits = ByCell.of(model.size, terms, model.contrasts), member[1:], len(member) - 1
    flat = np.log(table.sum(0)[1:] / table.sum(0)[0]).repeat(member.shape[1]).reshape(member.shape)
    start = flat if model.guess is None or n_logits > 1 else model.guess[None]
    null, fitted = _Fit(rows, member, start).maximised(rows.contrasts), rows.parameters(rows.contrasts)
    scale = _deflation((fitted + model.absorbed) * n_logits, null.variance)

    def against(at_null: _Fit, contrasts: np.ndarray, start: _Fit | None = None) -> InteractionTest:
        if not (df := (at_null.rows.parameters(contrasts) - fitted) * n_logits):
            return InteractionTest()
        best = (start or at_null).maximised(contrasts)
        test = _ratio_and_score(
            table, 2 * (best.likelihood - null.likelihood) * scale, at_null.newton(contrasts)[2] * scale, df
        )
        if start or not model.estimate or df > 1:
            return test
        product = model.product.repeat(model.size) if model.column is None else model.column
        weight = best.share * (1 - best.share)
        left = product - rows.predict(
            *_Fit(rows, member, best.predictor).newton(rows.contrasts, weight * product)[:2]
        )
        return with_effect(test, np.vdot(weight * left, best.predictor), np.vdot(weight * left, left))

    if model.column is not None:
        more = ByCell.of(model.size, np.vstack([terms, model.column]), model.contrasts)
        return against(_Fit(more, member, null.predictor), more.contrasts)
    # Each cell starts with the odds that it has, which for one class alone would take Newton many steps.
    expected = cell_sums(null.share, model.size)
    excess = np.log((table + 1e-12) / (np.c_[model.size - expected.sum(axis=1), expected].clip(0) + 1e-12))
    moved = null.predictor + np.repeat((excess[:, 1:] - excess[:, :1]).T, model.size, axis=1)
    whole = against(null, rows.contrasts[:, :0], _Fit(rows, member, moved))
    return whole.beside(against(null, beside_product(rows.contrasts, model.product)))


def class_odds(label: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """float64[row, class]: the fitted odds against class 0, given terms[term, row]."""
    member, none = 1.0 * (label == np.arange(1, label.max() + 1)[:, None]), np.empty((1, 0))
    fit = _Fit(ByCell.of(np.array([len(label)]), terms, none), member, np.zeros(member.shape)).maximised(none)
    return np.exp(np.c_[np.zeros(len(label)), fit.predictor.T])
