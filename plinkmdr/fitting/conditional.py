"""The conditional-logistic score test of an interaction, for pairs, matched sets and small clusters.

Each case is conditioned on itself and the controls of its stratum. With one case to a stratum that is the
exact conditional likelihood. With more it is a composite one, weighted as by Mantel and Haenszel, so that
without main effects its score and information are still the exact ones.
"""

import numpy as np

from plinkmdr.fitting.regression import RIDGE, maximise

LARGE_CLUSTER = 20  # from this size, the rows of a cluster of unrelated people are units of their own
UNINFORMATIVE = 1e-5  # what separation leaves of a contrast's information is below this


def conditional_score(
    cell: np.ndarray, is_case: np.ndarray, stratum: np.ndarray, unit: np.ndarray | None, contrasts: np.ndarray
) -> tuple[tuple[float, ...], int]:
    """Chi-square statistics, of which the smallest is to be used, and their degrees of freedom.

    The first takes its variance from scores summed by unit (without `unit`, by cluster). Where a stratum is
    larger than a pair, scores are skewed, and a rare cell with no case would inflate that statistic; so a
    second takes its variance from the information.
    """
    n_cases, n_controls = np.bincount(stratum, is_case), np.bincount(stratum, ~is_case)
    mixed = (n_cases > 0) & (n_controls > 0)
    if not mixed.any():
        return (), 0
    size = n_cases + n_controls
    if unit is None:
        unit = np.where(size[stratum] < LARGE_CLUSTER, stratum, len(size) + np.arange(len(stratum)))
    keep = mixed[stratum]
    cell, is_case, unit = cell[keep], is_case[keep], unit[keep]
    stratum = (np.cumsum(mixed) - 1)[stratum[keep]]
    n_strata, (n_cells, n_contrasts) = np.count_nonzero(mixed), contrasts.shape
    case_weight = ((n_controls[mixed] + 1) / size[mixed])[stratum] * is_case
    lower = np.linalg.qr(contrasts, mode="complete")[0][:, n_contrasts:]

    def stratum_sum(values: np.ndarray) -> np.ndarray:
        return np.bincount(stratum, values)[stratum]

    def tabulate(values: np.ndarray) -> np.ndarray:
        return np.bincount(stratum * n_cells + cell, values, n_strata * n_cells).reshape(n_strata, n_cells)

    def evaluate(effects: np.ndarray) -> tuple[float, np.ndarray]:
        """Fitted: each case's chance of being the case, and each control's share among the controls."""
        odds = np.exp(effects)[cell]
        share = odds / (stratum_sum(odds * ~is_case) + odds * is_case)
        return np.sum(case_weight * np.log(share)), share

    def derivatives(share: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's residual, and the information on the cell effects."""
        missed, control_share = case_weight * (1 - share), share * ~is_case
        partner = missed * share + stratum_sum(missed * (1 - share)) * control_share / 2
        rivalry = tabulate(partner).T @ tabulate(control_share)
        rivalry = rivalry + rivalry.T
        return missed - stratum_sum(missed) * control_share, np.diag(rivalry.sum(axis=0)) - rivalry

    def solve_lower(information: np.ndarray, right: np.ndarray) -> np.ndarray:
        system = lower.T @ information @ lower + RIDGE * np.eye(lower.shape[1])
        return lower @ np.linalg.solve(system, lower.T @ right)

    def newton(share: np.ndarray) -> tuple[np.ndarray, float]:
        residual, information = derivatives(share)
        gradient = np.bincount(cell, residual, n_cells)
        step = solve_lower(information, gradient)
        return step, step @ gradient

    _, share = maximise(np.zeros(n_cells), evaluate, newton)
    residual, information = derivatives(share)
    efficient = contrasts - solve_lower(information, information @ contrasts)
    variance, directions = np.linalg.eigh(efficient.T @ information @ efficient)
    informative = variance > UNINFORMATIVE
    efficient = efficient @ directions[:, informative] / np.sqrt(variance[informative])
    row_score = residual[:, None] * (efficient[cell] - (tabulate(share * ~is_case) @ efficient)[stratum])
    unit_score = np.zeros((unit.max() + 1, efficient.shape[1]))
    np.add.at(unit_score, unit, row_score)
    score = unit_score.sum(axis=0)
    spread, directions = np.linalg.eigh(unit_score.T @ unit_score)
    seen = spread > UNINFORMATIVE
    robust = float(np.sum((score @ directions[:, seen]) ** 2 / spread[seen]))
    return (robust,) if size[mixed].max() == 2 else (robust, float(score @ score)), len(score)
