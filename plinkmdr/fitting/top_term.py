"""The test of a model's highest interaction, given all its lower terms and the covariates.

With its k-way term a model gives each occupied cell an effect of its own. Without it, the effects are
orthogonal to the table's k-way contrasts. Those are few (128 among the 2,187 cells of seven variants),
so each fit treats them as constraints on the cell effects, and never builds the lower terms.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache, partial, reduce
from typing import NamedTuple

import numpy as np

from plinkmdr.fitting.regression import COLLINEAR, RIDGE, maximise, span


@dataclass(frozen=True)
class InteractionTest:
    """Neither p-value is corrected for the number of tests."""

    p_raw: float = np.nan  # of the whole top term
    df: int = 0
    chi_squares: tuple[float, ...] = ()  # the parts; p_raw comes from the smallest
    p_product: float = np.nan  # of the product of allele counts alone

    def beside(self, product: "InteractionTest") -> "InteractionTest":
        return replace(self, p_product=product.p_raw)


class ModelTable(NamedTuple):
    """A model's occupied cells."""

    cell: np.ndarray  # int[row]
    contrasts: np.ndarray  # float64[cell, df]
    product: np.ndarray  # float64[cell]: of the allele counts; 0 if a factor has none
    absorbed: int = (
        0  # regression terms that fewer stand in for, and which still cost their degrees of freedom
    )


def unit_column(vector: np.ndarray) -> np.ndarray:
    """Of length 1; or no column, if it is next to nothing."""
    length = np.linalg.norm(vector)
    return vector[:, None] / length if length > 1e-6 else np.empty((len(vector), 0))


def _beside_product(contrasts: np.ndarray, product: np.ndarray) -> np.ndarray:
    """The contrasts that still constrain a model which has the product as a term."""
    along = unit_column(product @ contrasts)
    return contrasts @ np.linalg.qr(along, mode="complete")[0][:, 1:] if along.size else contrasts


def chi_square(statistics: tuple[float, ...], df: int) -> InteractionTest:
    if not df:
        return InteractionTest()
    # The tail is a finite sum, which spares most runs the import of scipy.special.
    half = max(min(statistics) / 2, 1e-300)
    powers = (df / 2 - i for i in range(1, df // 2 + 1))
    tail = sum(math.exp(power * math.log(half) - half - math.lgamma(power + 1)) for power in powers)
    return InteractionTest(min(tail + df % 2 * math.erfc(math.sqrt(half)), 1.0), df, statistics)


@lru_cache(maxsize=32)
def _full_contrasts(shape: tuple[int, ...]) -> np.ndarray:
    """float64[cell, contrast]: the orthonormal k-way contrasts of a table with no empty cell."""
    return reduce(np.kron, [span(np.eye(n) - 1 / n, 0.5) for n in shape])


def top_contrasts(occupied: np.ndarray) -> np.ndarray:
    """float64[occupied cell, df]: an orthonormal basis of the k-way contrasts that involve no empty cell."""
    if occupied.all():
        return _full_contrasts(occupied.shape)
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
    full = _full_contrasts(inside.shape)
    at_empty = full[~inside.ravel()]
    leak, directions = np.linalg.eigh(at_empty.T @ at_empty)
    directions = directions[:, leak < COLLINEAR]
    contrasts = np.zeros((np.count_nonzero(occupied), directions.shape[1]))
    contrasts[core[occupied]] = full[inside.ravel()] @ directions
    return contrasts


def class_test(model: ModelTable, label: np.ndarray, terms: np.ndarray) -> InteractionTest:
    """By logistic regression, of rows with a class and terms[row, term]."""
    label = (np.cumsum(np.bincount(label) > 0) - 1)[label]  # a class may have no called row
    n_classes = int(label.max()) + 1
    table = np.bincount(model.cell * n_classes + label, minlength=len(model.contrasts) * n_classes)
    table = table.reshape(-1, n_classes)
    if n_classes < 2:
        return InteractionTest()
    if not terms.size:
        return _table_test(table, model)
    return _logistic_test(_ByCell.of(model.cell, terms, model.contrasts), label, table, model)


def _table_test(table: np.ndarray, model: ModelTable) -> InteractionTest:
    """Without covariates the logistic model is a log-linear one for the counts of table[cell, class]."""
    of_classes = _full_contrasts(table.shape[1:])[:, None]
    whole, rest = (
        (of_cells[:, None, :, None] * of_classes).reshape(table.size, -1)
        for of_cells in (model.contrasts, _beside_product(model.contrasts, model.product))
    )
    counts = table.ravel().astype(float)
    log_counts = np.log(np.maximum(counts, 1))

    def evaluate(predictor: np.ndarray) -> tuple[float, np.ndarray]:
        expected = np.exp(predictor)
        return counts @ (predictor - log_counts) + (counts - expected).sum(), expected

    def newton(contrasts: np.ndarray, expected: np.ndarray) -> tuple[np.ndarray, float]:
        gradient, weight = _without(contrasts, counts - expected), expected + RIDGE
        scaled = contrasts.T / weight
        multipliers = np.linalg.solve(scaled @ contrasts, scaled @ gradient)
        step = _without(contrasts, gradient / weight - multipliers @ scaled)
        return step, step @ gradient

    independent = np.log(table.sum(1, keepdims=True) * (table.sum(0) / table.sum())).ravel()
    null, expected = maximise(independent, evaluate, partial(newton, whole))
    score = np.sum((counts - expected) ** 2 / (expected + RIDGE))
    with_product = maximise(independent, evaluate, partial(newton, rest))[0]
    cells = expected.reshape(table.shape)
    scale = _deflation(
        table.size - len(table) - whole.shape[1], np.sum(cells * (1 - cells / cells.sum(1, keepdims=True)))
    )
    statistics = 2 * (with_product - null) * scale, newton(rest, expected)[1] * scale
    product = chi_square(statistics, whole.shape[1] - rest.shape[1])
    return chi_square((-2 * null, score), whole.shape[1]).beside(product)


def _deflation(parameters: int, variance: float) -> float:
    """What undoes the inflation of logistic statistics by a null fit, from its variance in all classes.

    With a term for each pair of rows it is a half, which gives the conditional statistics.
    """
    return variance / (variance + parameters)


def _without(contrasts: np.ndarray, effects: np.ndarray) -> np.ndarray:
    """Project the contrasts out of cell effects, which stops rounding errors from gathering along them."""
    return effects - contrasts @ (effects.T @ contrasts).T


@dataclass(frozen=True)
class _ByCell:
    """A model's rows in order of cell, with the covariates that vary within cells."""

    order: np.ndarray  # int[row]: where each row came from
    size: np.ndarray  # int[cell]
    terms: np.ndarray  # float64[term, row], of full rank beside the cells
    contrasts: np.ndarray  # float64[cell, df]: those that no covariate stands in for

    @classmethod
    def of(cls, cell: np.ndarray, terms: np.ndarray, contrasts: np.ndarray) -> "_ByCell":
        order, size = (
            np.argsort(cell.astype(np.min_scalar_type(len(contrasts))), kind="stable"),
            np.bincount(cell),
        )
        terms = terms[order]
        sums = np.add.reduceat(terms, np.cumsum(size) - size)
        means = sums / size[:, None]
        spread, directions = np.linalg.eigh(terms.T @ terms - sums.T @ means)
        varies = spread > COLLINEAR * len(cell)
        taken = span(contrasts.T @ means @ directions[:, ~varies], COLLINEAR)
        if taken.size:
            contrasts = span(contrasts - contrasts @ taken @ taken.T, 0.5)
        return cls(order, size, directions[:, varies].T @ terms.T, contrasts)

    def cell_sums(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, np.cumsum(self.size) - self.size, axis=-1).T

    def within_cells(self, values: np.ndarray) -> np.ndarray:
        return values - np.repeat(self.cell_sums(values).T / self.size, self.size, axis=-1)

    def step(
        self, residual: np.ndarray, weight: np.ndarray, contrasts: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """Newton's step for residual[class, row] and weight[class, class, row], and its gain.

        Cell effects are eliminated, which leaves a system in the covariates and Lagrange's multipliers.
        """
        n_classes, n_terms, n_cells = len(residual), len(self.terms), len(self.size)
        width = n_terms + contrasts.shape[1]
        link = np.zeros((n_cells, n_classes, n_classes, width))
        system = np.zeros((n_classes, width, n_classes, width))
        for a, b in np.ndindex(n_classes, n_classes):
            weighted = self.terms * weight[a, b]
            link[:, a, b] = np.hstack([self.cell_sums(weighted), contrasts * (a == b)])
            system[a, :n_terms, b, :n_terms] = weighted @ self.terms.T + (a == b) * RIDGE * np.eye(n_terms)
        link = link.reshape(n_cells, n_classes, -1)
        inverse = np.linalg.inv(self.cell_sums(weight) + RIDGE * np.eye(n_classes))
        scaled = (inverse @ link).reshape(n_cells * n_classes, -1)
        cell_gradient = _without(contrasts, self.cell_sums(residual))
        gradient = np.zeros((n_classes, width))
        gradient[:, :n_terms] = residual @ self.terms.T
        solution = np.linalg.solve(
            system.reshape(gradient.size, gradient.size) - link.reshape(scaled.shape).T @ scaled,
            gradient.ravel() - cell_gradient.ravel() @ scaled,
        )
        effects = (inverse @ cell_gradient[..., None])[..., 0] - (scaled @ solution).reshape(n_cells, -1)
        step = np.repeat(_without(contrasts, effects).T, self.size, axis=1)
        step += solution.reshape(n_classes, width)[:, :n_terms] @ self.terms
        return step, float(np.vdot(step, residual))


def trait_test(model: ModelTable, trait: np.ndarray, covariates: np.ndarray) -> InteractionTest:
    """The larger p-value of F, and of the score test that takes each row's variance from its own residual.

    F alone is too small where the trait's spread differs among cells, as between smokers and others.
    """
    from scipy.special import fdtrc

    rows = _ByCell.of(model.cell, covariates, model.contrasts)
    df, residual_df = rows.contrasts.shape[1], len(trait) - len(rows.size) - len(rows.terms) - model.absorbed
    if not df or residual_df < 1:
        return InteractionTest()
    centred = trait[rows.order] - trait.mean()
    within, terms = rows.within_cells(centred), rows.within_cells(rows.terms)
    slopes = np.linalg.solve(terms @ terms.T, terms)
    # The contrasts of the adjusted cell means span what the k-way term adds to its lower terms.
    of_means = np.repeat(rows.contrasts / rows.size[:, None], rows.size, axis=0)
    added = np.linalg.qr(of_means - slopes.T @ (rows.terms @ of_means))[0]
    null = within - slopes @ within @ terms + added @ (centred @ added)
    if null @ null <= COLLINEAR * (centred @ centred):
        return InteractionTest()

    def test(columns: np.ndarray) -> InteractionTest:
        if not (width := columns.shape[1]):
            return InteractionTest()
        score, left = centred @ columns, residual_df + df - width
        pooled = score @ score / (np.sum((null - columns @ score) ** 2) / left)
        robust = np.sum(span(columns * null[:, None], COLLINEAR * (null @ null) / len(null)).sum(axis=0) ** 2)
        robust *= (residual_df + df) / len(trait)
        p = max(float(fdtrc(width, left, pooled / width)), chi_square((robust,), width).p_raw)
        return InteractionTest(p, width, (pooled, robust))

    return test(added).beside(test(added @ unit_column(np.repeat(model.product, rows.size) @ added)))


def _logistic_test(rows: _ByCell, label: np.ndarray, table: np.ndarray, model: ModelTable) -> InteractionTest:
    """Multinomial logistic regression, with class 0 as the reference."""
    n_logits = table.shape[1] - 1
    member = (label[rows.order] == np.arange(1, n_logits + 1)[:, None]).astype(float)

    def evaluate(predictor: np.ndarray) -> tuple[float, np.ndarray]:
        highest = predictor.max(axis=0, initial=0)
        odds = np.exp(predictor - highest)
        total = odds.sum(axis=0) + np.exp(-highest)
        return np.vdot(member, predictor) - np.sum(highest + np.log(total)), odds / total

    def newton(contrasts: np.ndarray, share: np.ndarray) -> tuple[np.ndarray, float]:
        return rows.step(member - share, share * (np.eye(n_logits)[..., None] - share[:, None]), contrasts)

    def fit(contrasts: np.ndarray) -> tuple[float, np.ndarray]:
        counts = np.broadcast_to(table.sum(0), table.shape) if contrasts.size else table + 1e-12
        start = np.repeat(np.log(counts[:, 1:] / counts[:, :1]).T, rows.size, axis=1)
        return maximise(start, evaluate, partial(newton, contrasts))

    null, share = fit(rows.contrasts)
    fitted = len(rows.size) - rows.contrasts.shape[1] + len(rows.terms) + model.absorbed
    scale = _deflation(fitted * n_logits, np.sum(1 - np.sum(share**2, axis=0) - (1 - share.sum(axis=0)) ** 2))

    def against(left: np.ndarray) -> InteractionTest:
        statistics = 2 * (fit(left)[0] - null) * scale, newton(left, share)[1] * scale
        return chi_square(statistics, (rows.contrasts.shape[1] - left.shape[1]) * n_logits)

    return against(rows.contrasts[:, :0]).beside(against(_beside_product(rows.contrasts, model.product)))
