"""A design is data: rows, integer weights, folds, and a way to draw replicate b."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property

import numpy as np

from plinkmdr.base.draws import Labellings
from plinkmdr.base.jit import jit
from plinkmdr.fitting.likelihoods.base import Likelihood, Point
from plinkmdr.fitting.likelihoods.conditional import Conditional
from plinkmdr.fitting.regression import one_thread, regressors
from plinkmdr.fitting.top_term import PRODUCT_SHARE
from plinkmdr.outcomes.base import Outcome, Response
from plinkmdr.outcomes.status import Status


@dataclass(frozen=True, kw_only=True)
class Design:
    """Rows are in order of fold and, within a fold, of unit.

    With `class_weight`, a label is a class, whose sizes no replicate changes. Two classes (0 control,
    1 case) have signed weights such as (-A, U); three or more have positive ones, at most MAX_WEIGHT.
    Without it, a label is the row's signed weight. Either of the last two kinds must keep a labelling's
    sum of |w| within MAX_TOTAL_WEIGHT.
    """

    name: str  # in words, for reports: "unrelated cases and controls"
    kind: Outcome = field(default_factory=Status)
    calls: np.ndarray  # int8[factor, row]: a level, or MISSING where the row is to be skipped
    factor_levels: list[tuple[str, ...]]  # the name of each level of each factor
    row_sample: np.ndarray  # int[row]: the cohort's person behind the row; a pseudo-control's child
    row_outcome: np.ndarray  # float64[row]: as Cohort.outcome; 0 for a pseudo-control
    row_fold: np.ndarray  # int[row] from 0; all 0 without cross-validation
    n_folds: int  # 0 for none
    labellings: Labellings
    class_weight: tuple[int, ...] | None = None
    row_unit: np.ndarray | None = None  # int[row]: the family or matched set
    row_stratum: np.ndarray | None = None  # int[row]: the pair or matched set, whose weights sum to 0
    row_cluster: np.ndarray | None = None  # int[row]: of --within, and of sex with X or Y
    terms: np.ndarray | None = None  # float64[row, term]: covariates and clusters, without an intercept
    threshold: Fraction | None = None  # two classes: a cell is high risk if cases >= threshold * controls
    recentre: bool = True  # subtract the mean weight of a model's called rows from each
    copies: bool = False  # a row stands for |w| copies of itself, and with none is absent
    normalise: bool = False  # divide whole-data scores by sqrt(sum of w^2) to compare labellings
    statistic: str = "accuracy"  # what ranks the models, by its name in engine/statistics
    product_share: float = PRODUCT_SHARE
    interaction: bool = False  # main effects are regressed out, so order 1 is not searched
    forced: tuple[int, ...] = ()  # as in Cohort
    factor_set: np.ndarray | None = None
    n_exposures: int = 0  # the last factors
    missing_level: np.ndarray | None = None  # bool[factor]: its last level stands for a missing call
    row_variance: np.ndarray | None = None  # float64[row]: of its weight over replicates, if rows differ
    normal_labellings: Labellings | None = None  # P_ASSOC's own, where the weights are far from normal
    dosages: np.ndarray | None = None  # as in Cohort, by `row_sample`
    measures: dict[int, np.ndarray] = field(default_factory=dict)  # as in Cohort, by factor
    pools: int | None = None  # about so many stand for the rows in replicates: see pooling.py
    pooled_from: "Design | None" = None  # if the rows are its pools

    @property
    def n_terms(self) -> int:
        return 0 if self.terms is None else self.terms.shape[1]

    @cached_property
    def likelihood(self) -> Likelihood | None:
        """The regression that suits these rows; None for unordered classes.

        Effects are `likelihood[rows].estimates(x, row_family[rows])`, where x holds an intercept and `terms`.
        """
        if self.row_stratum is not None:
            return Conditional(self.row_outcome == 1, self.row_stratum)
        return self.kind.likelihood(self.row_outcome, self.row_cluster)

    @cached_property
    def row_family(self) -> np.ndarray:
        """int[row]: rows are independent unless they agree in this."""
        groups = (self.row_unit, self.row_stratum, np.arange(len(self.row_fold)))
        return next(group for group in groups if group is not None)

    @cached_property
    def called_levels(self) -> np.ndarray:
        """int64[factor]: P_ASSOC and P_INT skip a missing call, even where MDR makes it a level."""
        levels = np.array([len(levels) for levels in self.factor_levels])
        return levels if self.missing_level is None else levels - self.missing_level

    @cached_property
    def counts_alleles(self) -> np.ndarray:
        """bool[factor]: whether its levels are amounts, as a variant's are, and so have a product."""
        factors = np.arange(len(self.calls))
        ordered = (factors < len(factors) - self.n_exposures) | np.isin(factors, list(self.measures))
        return ordered | (self.called_levels == 2)

    @cached_property
    def scales(self) -> list[Response]:
        return self.kind.scales(self.row_outcome, self.row_cluster)

    @cached_property
    def regressors(self) -> np.ndarray:
        """float64[term, row]: an intercept and the standardised covariates."""
        with one_thread():
            return regressors(len(self.row_fold), self.terms, None)

    @cached_property
    def null_point(self) -> Point:
        """The likelihood's fit on the covariates."""
        assert self.likelihood is not None
        with one_thread():
            return self.likelihood.fit(self.regressors)

    def cells(self, model: Sequence[int], width: int = 0) -> tuple[np.ndarray, np.ndarray, tuple[int, ...]]:
        """A model's called rows, their cells, and the table's shape, in which no axis is under `width`."""
        called = self.called_levels[list(model)]
        shape = np.maximum(called, width)
        rows, cell = _called_cells(np.ascontiguousarray(self.calls[list(model)]), called, shape)
        return rows, cell, tuple(shape.tolist())

    def has_dosages(self, factor: int) -> bool:
        """Or measured values, which are finer than its levels in the same way."""
        return factor in self.measures or (self.dosages is not None and factor < len(self.dosages))

    def centred_amounts(self, factor: int, rows: np.ndarray) -> np.ndarray:
        """float64[row]: dosages, or else allele counts, less their mean; 0 for a missing call."""
        amounts = self.calls[factor].take(rows)
        called = amounts.view(np.uint8) < int(self.called_levels[factor])
        if self.has_dosages(factor):
            dosages = (self.measures if factor in self.measures or self.dosages is None else self.dosages)[
                factor
            ].take(self.row_sample[rows])
            amounts = np.where(np.isnan(dosages), amounts, dosages)
        return (amounts - np.sum(amounts * called, dtype=float) / max(np.count_nonzero(called), 1)) * called


@jit
def _called_cells(calls: np.ndarray, called: np.ndarray, shape: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    cell, rows, count = np.zeros(calls.shape[1], np.int32), np.empty(calls.shape[1], np.int64), 0
    for factor in range(len(calls)):
        levels, stop, size = calls[factor], np.int32(called[factor]), np.int32(shape[factor])
        for r in range(len(cell)):
            cell[r] = (
                cell[r] * size + levels[r] if (cell[r] >= 0) & (levels[r] >= 0) & (levels[r] < stop) else -1
            )
    for r in range(len(cell)):
        rows[count], cell[count] = r, cell[r]
        count += cell[count] >= 0
    return rows[:count], cell[:count]


def data_digest(factor_names: list[str], design: Design, calls: bytes | None = None) -> str:
    """SHA-256 of what is analysed, whatever file it came from. `calls` stands for calls that are not held."""
    digest = hashlib.sha256(json.dumps([factor_names, design.factor_levels]).encode())
    digest.update(calls or np.ascontiguousarray(design.calls).data)
    for values in design.measures.values():
        digest.update(values.tobytes())
    for numbers in (design.row_outcome, design.row_fold, design.row_unit, design.row_stratum, design.terms):
        digest.update(b"" if numbers is None else np.asarray(numbers, "<f8").tobytes())
    return digest.hexdigest()
