"""A design is data: rows, integer weights, folds, and a way to draw replicate b."""

import hashlib
import json
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np

from plinkmdr.base.draws import Labellings
from plinkmdr.outcomes.base import Outcome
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
    terms: np.ndarray | None = None  # float64[row, term]: covariates and clusters, without an intercept
    threshold: Fraction | None = None  # two classes: a cell is high risk if cases >= threshold * controls
    recentre: bool = True  # subtract the mean weight of a model's called rows from each
    copies: bool = False  # a row stands for |w| copies of itself, and with none is absent
    normalise: bool = False  # divide whole-data scores by sqrt(sum of w^2) to compare labellings
    statistic: str = "accuracy"  # what ranks the models, by its name in engine/statistics
    interaction: bool = False  # main effects are regressed out, so order 1 is not searched
    forced: tuple[int, ...] = ()  # as in Cohort
    factor_set: np.ndarray | None = None


def data_digest(factor_names: list[str], design: Design) -> str:
    """SHA-256 of what is analysed, whatever file it came from."""
    digest = hashlib.sha256(json.dumps([factor_names, design.factor_levels]).encode())
    digest.update(np.ascontiguousarray(design.calls).data)
    for numbers in (design.row_outcome, design.row_fold, design.row_unit, design.row_stratum, design.terms):
        digest.update(b"" if numbers is None else np.asarray(numbers, "<f8").tobytes())
    return digest.hexdigest()
