"""Testing frozen models, whose cells were classified in other people. Nothing is searched or refitted."""

import math
from functools import partial

import numpy as np

from plinkmdr.base.records import Row
from plinkmdr.design.record import Design
from plinkmdr.engine.record import UNCLASSIFIED, Fit, Model
from plinkmdr.fitting.regression import (
    UNDEFINED,
    Interval,
    information,
    interval,
    one_thread,
    pseudo_inverse,
    regressors,
)
from plinkmdr.fitting.replicates import Residuals
from plinkmdr.inference.counts import RowCounter
from plinkmdr.inference.interaction import Interactions, corrected_p

BLOCK = 64  # labellings drawn at once
TIE = 1e-9  # sums of the same terms in another order differ by less


def row_cells(calls: np.ndarray, shape: list[int]) -> np.ndarray:
    """Fit.row_cell, from calls[factor, row]. A level that the model does not know counts as missing."""
    known = ((calls >= 0) & (calls < np.array(shape)[:, None])).all(axis=0)
    return np.where(known, np.ravel_multi_index(tuple(calls), shape, mode="clip"), -1)


def row_classes(row_cell: np.ndarray, cell_class: np.ndarray) -> np.ndarray:
    return np.append(cell_class, UNCLASSIFIED)[row_cell]


def frozen_fit(design: Design, model: Model, cell_class: np.ndarray) -> Fit:
    """Not yet scored."""
    shape = [len(design.factor_levels[factor]) for factor in model]
    return Fit(model, row_cells(design.calls[list(model)], shape), cell_class, math.nan, math.nan)


def replicate(
    design: Design, frozen: dict[Model, np.ndarray], n_replicates: int
) -> tuple[list[Row], list[list[Row]]]:
    """Each model's statistics, and its cells. `frozen` gives each model's Fit.cell_class."""
    models = list(frozen)
    cells = [frozen_fit(design, *both).row_cell for both in frozen.items()]
    predicted = list(map(row_classes, cells, frozen.values()))
    adjusted, plain = _is_adjusted(design), tests_exactly(design)
    counter, rows, tables = RowCounter(design), [], []
    with one_thread():
        accuracy, statistic = _score(design, models, predicted, 1 if plain else 1 + n_replicates)
        interactions = Interactions(design).test(models)
        for at, (model, row_class) in enumerate(zip(models, predicted, strict=True)):
            fit = Fit(model, cells[at], frozen[model], accuracy[at], statistic[at, 0])
            counts, rates = counter.confusion(fit), counter.held_out(row_class)
            one_class = len(np.unique(row_class[row_class != UNCLASSIFIED])) < 2
            p = None
            if not one_class and plain:
                p = _fisher(*counts.values())
            elif not one_class and n_replicates and not (design.interaction and len(model) == 1):
                p = float(np.mean(statistic[at] >= fit.statistic - TIE))
            row: Row = {
                "NMISS": counter.rows_used(fit),
                "ACC": fit.accuracy,
                "SENS": rates["SENS"],
                "SPEC": rates["SPEC"],
                **counts,
                **_columns("OR L95 U95", _odds_ratio(*counts.values())),
                **_columns("ADJ_OR ADJ_L95 ADJ_U95", UNDEFINED),
                "P": p,
                "P_INT": corrected_p(interactions[at], 1),
                "INT_DF": interactions[at].df if len(model) > 1 else None,
            }
            if adjusted and design.kind.effect_columns:
                row |= _columns(design.kind.effect_columns, _adjusted_effect(design, row_class))
            rows.append(row)
            tables.append(_with_odds_ratios(counter.cells(fit)))
    return rows, tables


def _is_adjusted(design: Design) -> bool:
    return design.normalise or design.terms is not None or design.row_stratum is not None


def tests_exactly(design: Design) -> bool:
    """Whether P is Fisher's, which needs no replicates."""
    return design.kind.has_exact_test and not _is_adjusted(design)


def _columns(names: str, limits: Interval) -> Row:
    return dict(zip(names.split(), limits, strict=True))


def _score(
    design: Design, models: list[Model], predicted: list[np.ndarray], n_labellings: int
) -> tuple[list[float], np.ndarray]:
    """Each model's accuracy as the search defines it, and statistics[model, labelling] that rise with it."""
    n_classes = len(design.class_weight or (0, 1))
    credit = []  # [class, row]: what a unit of weight earns beyond a guess
    for row_class in predicted:
        right, classified = row_class == np.arange(n_classes)[:, None], row_class != UNCLASSIFIED
        guess = right.sum(1, keepdims=True) / max(classified.sum(), 1) if design.recentre else 1 / n_classes
        credit.append((right - guess) * classified)
    tested = (
        list(map(partial(_beyond_main_effects, design), models, credit)) if design.interaction else credit
    )
    statistics: list[np.ndarray] = []
    rows = np.arange(len(design.row_outcome))
    for first in range(0, n_labellings, BLOCK):
        for labels in design.labellings.draw(first, min(first + BLOCK, n_labellings)).astype(np.intp):
            weight = np.abs(labels if design.class_weight is None else np.take(design.class_weight, labels))
            row_class = (labels > 0) * 1 if design.class_weight is None else labels
            if not statistics:
                accuracy = [
                    1 / n_classes + float(earned[row_class, rows] @ weight / weight.sum())
                    for earned in credit
                ]
            score = np.array([earned[row_class, rows] @ weight for earned in tested])
            statistics.append(score / max(np.linalg.norm(weight), 1))
    return accuracy, np.transpose(statistics)


def _beyond_main_effects(design: Design, model: Model, credit: np.ndarray) -> np.ndarray:
    """credit[class, row], less its fit on the covariates and the model's main effects."""
    assert isinstance(design.labellings, Residuals)
    if not len(called := design.cells(model)[0]):
        return np.zeros_like(credit)
    x = regressors(
        len(called),
        None if design.terms is None else design.terms[called],
        design.calls[list(model)][:, called],
    )
    variance, left = design.labellings.variance[called], np.zeros_like(credit)
    fitted = (
        credit[:, called] * variance @ x.T @ pseudo_inverse(information(x, variance), variance.sum())[0] @ x
    )
    left[:, called] = credit[:, called] - fitted
    return left


def _fisher(tp: int, fn: int, tn: int, fp: int) -> float:
    """Fisher's exact test, one-sided: as many cases as this at high risk, or more."""
    from scipy.special import gammaln

    shift = np.arange(-min(tp, tn), min(fn, fp) + 1)
    logs = -sum(gammaln(count + 1) for count in (tp + shift, fn - shift, tn + shift, fp - shift))
    chance = np.exp(logs - np.max(logs))
    return float(chance[shift >= 0].sum() / chance.sum())


def _odds_ratio(tp: int | None, fn: int, tn: int, fp: int) -> Interval:
    """Woolf's interval. If a count is zero, each gains one half."""
    if tp is None or 0 in (tp + fn, tn + fp, tp + fp, tn + fn):
        return UNDEFINED
    counts = np.array([tp, fn, tn, fp]) + (0 in (tp, fn, tn, fp)) / 2
    return interval(np.log(counts) @ [1, -1, 1, -1], np.sum(1 / counts), math.exp)


def _with_odds_ratios(cells: list[Row]) -> list[Row]:
    """Each cell against all the other cells."""
    cases, controls = (sum(cell[column] or 0 for cell in cells) for column in ("CASES", "CONTROLS"))

    def against_rest(a: int | None, u: int) -> Interval:
        return UNDEFINED if a is None else _odds_ratio(a, cases - a, controls - u, u)

    return [cell | _columns("OR L95 U95", against_rest(cell["CASES"], cell["CONTROLS"])) for cell in cells]


def _adjusted_effect(design: Design, row_class: np.ndarray) -> Interval:
    stratum, case = design.row_stratum, design.row_outcome == 1
    if stratum is None or design.terms is not None:
        return _regressed_effect(design, row_class)
    tp, fn, fp, tn = (np.bincount(stratum, side & (row_class == k)) for side in (case, ~case) for k in (1, 0))
    size = np.maximum(tp + fn + tn + fp, 1)
    above, below = tp * tn / size, fn * fp / size
    if not above.any() or not below.any():
        return UNDEFINED
    # Mantel and Haenszel's ratio. Robins, Breslow and Greenland's variance takes the strata as independent,
    # so it gives way where the sums of a family's pairs vary more.
    above_share, below_share = above / above.sum(), below / below.sum()
    variance = (above_share + below_share) @ (((tp + tn) / above.sum() + (fn + fp) / below.sum()) / size) / 2
    if design.row_unit is not None:
        unit = np.zeros(len(size), int)
        unit[stratum] = design.row_unit
        variance = max(variance, np.sum(np.bincount(unit, above_share - below_share) ** 2))
    return interval(math.log(above.sum() / below.sum()), variance, math.exp)


def _regressed_effect(design: Design, row_class: np.ndarray) -> Interval:
    """Of high risk, given the covariates and any removed main effects."""
    used, likelihood = np.flatnonzero(row_class != UNCLASSIFIED), design.likelihood
    if likelihood is None or len(np.unique(design.row_outcome[used])) < 2:
        return UNDEFINED
    x = regressors(len(row_class), design.terms, design.calls if design.interaction else None)
    coefficient, covariance = likelihood[used].estimates(
        np.vstack([row_class, x])[:, used], design.row_family[used]
    )
    if np.isnan(coefficient[0]):
        return UNDEFINED
    return interval(coefficient[0], covariance[0, 0], math.exp if likelihood.ratio else float)
