"""The conditional-logistic score test of an interaction, for pairs, matched sets and small clusters."""

import numpy as np

from plinkmdr.fitting.groups import group_sums
from plinkmdr.fitting.likelihood_term import UNINFORMATIVE, TopTerm
from plinkmdr.fitting.likelihoods.conditional import Conditional, Within
from plinkmdr.fitting.top_term import InteractionTest, ModelTable, chi_square, unit_column, with_effect

LARGE_CLUSTER = 20  # from this size, the rows of a cluster of unrelated people are units of their own
MOST_CELLS = 81  # of a larger table, only those in a contrast are fitted, as each other has a term of its own


def conditional_test(
    model: ModelTable, is_case: np.ndarray, terms: np.ndarray, stratum: np.ndarray, unit: np.ndarray | None
) -> InteractionTest:
    """Given the lower terms and terms[term, row], by the smaller of up to two chi-squares.

    The first takes its variance from scores summed by unit (without `unit`, by cluster). Where a stratum is
    larger than a pair, scores are skewed, and a rare cell with no case would inflate that statistic; so a
    second takes its variance from the information.
    """
    fitted = (np.abs(model.contrasts).sum(axis=1) > 1e-9) | (len(model.contrasts) <= MOST_CELLS)
    contrasts, inside = model.contrasts[fitted], fitted[cell := model.cell]
    n_cases, n_controls = np.bincount(stratum, is_case & inside), np.bincount(stratum, ~is_case & inside)
    mixed, size = (n_cases > 0) & (n_controls > 0), n_cases + n_controls
    if not mixed.any():
        return InteractionTest()
    if unit is None:
        unit = np.where(size[stratum] < LARGE_CLUSTER, stratum, len(size) + np.arange(len(stratum)))
    rows = np.flatnonzero(mixed[stratum] & inside)
    cell, size = (np.cumsum(fitted) - 1)[cell[rows]], size[mixed]
    own = ModelTable(
        np.bincount(cell, minlength=len(contrasts)),
        contrasts,
        model.product[fitted],
        column=None if model.column is None else model.column[rows],
    )
    top = TopTerm(own, Conditional(is_case[rows], stratum[rows]), terms[:, rows])
    assert isinstance(top.null, Within)
    unit_score = group_sums(unit[rows], top.null.from_controls(top.whole) * top.null.residual).T
    # Fitting covariates shrinks the residuals, and pairs have no second statistic to make up for that.
    inflation = 1 + bool(len(terms)) * (len(top.lower) + model.absorbed) / (2 * top.null.variance.sum() + 1)

    def test(scores: np.ndarray) -> InteractionTest:
        score = scores.sum(axis=0)
        spread, axes = np.linalg.eigh(scores.T @ scores)
        robust = float(
            np.sum((score @ axes[:, spread > UNINFORMATIVE]) ** 2 / spread[spread > UNINFORMATIVE])
        )
        statistics = (robust / inflation,) if size.max() == 2 else (robust, float(score @ score))
        return chi_square(statistics, len(score))

    # The product, in units of the whitened scores. Its effect is one Newton step from none.
    along = top.along
    product = test(unit_score @ unit_column(along))
    if model.estimate:
        product = with_effect(product, unit_score.sum(axis=0) @ along, along @ along)
    return test(unit_score).beside(product) if model.column is None else product
