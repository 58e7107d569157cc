"""Matched sets of cases and controls, which replicates shuffle within."""

import logging
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from plinkmdr.base.errors import InputError
from plinkmdr.base.records import Row
from plinkmdr.base.wording import counted
from plinkmdr.cohort.record import Cohort
from plinkmdr.design.folds import Folds
from plinkmdr.design.pedigree import refuse_relatives
from plinkmdr.design.rows import Rows, compared_sex
from plinkmdr.design.samplings.base import Sampling
from plinkmdr.design.settings import DesignSettings
from plinkmdr.fitting.groups import mixed, number_groups
from plinkmdr.fitting.likelihoods.conditional import Conditional
from plinkmdr.fitting.projected import WithinSets
from plinkmdr.fitting.residuals import NullModel, as_weights
from plinkmdr.fitting.top_term import HIGH_PRODUCT_SHARE
from plinkmdr.fitting.weights import Fields, centred
from plinkmdr.outcomes.base import Outcome

logger = logging.getLogger(__name__)


class Matched(Sampling):
    unit, units, self_adjusting = "matched set", "matched sets", True
    unused = "are in a set without both a case and a control"
    product_share = HIGH_PRODUCT_SHARE
    regressed_replicate = "drawing each set's cases from the fitted conditional logistic model"

    @classmethod
    def chosen(cls, flags: Mapping[str, Any]) -> Self | None:
        return cls() if flags["matched"] else None

    def rows(self, cohort: Cohort, seed: int) -> Rows:
        """A row for each person whose set holds both a case and a control."""
        matched_set = cohort.matched_set
        assert matched_set is not None
        stratum = number_groups(matched_set, compared_sex(cohort))
        used = np.flatnonzero(mixed(cohort.outcome, stratum)[stratum])
        if not len(used):
            raise InputError("No set of --matched holds both a case and a control. Check its third column.")
        rows = Rows(
            sample=used,
            outcome=cohort.outcome[used],
            calls=cohort.calls[:, used],
            unit=number_groups(matched_set[used]),
            stratum=number_groups(stratum[used]),
        )
        n_sets, n_cases = len(np.unique(matched_set[used])), int(rows.outcome.sum())
        logger.info(f"--matched: {n_sets} sets, of {n_cases} cases and {len(used) - n_cases} controls.")
        if left_out := len(stratum) - len(used):
            logger.info(
                f"--matched: {counted(left_out, 'person')} left out for want of a case or a control to "
                f"compare with ({counted(len(np.unique(matched_set)) - n_sets, 'whole set')})."
            )
        refuse_relatives(cohort.samples[used])
        return rows

    def weigh(self, cohort: Cohort, rows: Rows, folds: Folds, settings: DesignSettings, seed: int) -> Fields:
        assert rows.stratum is not None
        return centred(rows.outcome.astype(np.int16), rows.stratum, rows.stratum, seed)

    def adjusted(self, kind: Outcome, rows: Rows, null: NullModel) -> Fields:
        assert rows.stratum is not None and rows.unit is not None
        point, x = null.fitted(
            Conditional(rows.outcome == 1, rows.stratum), int(rows.unit.max() + 1) // 2, "half the sets"
        )
        return as_weights(
            WithinSets(point.residual, null.seed, x, point.weight, point.variance, rows.stratum)
        )

    def title(self, kind: Outcome, rows: Rows) -> str:
        return "matched cases and controls"

    def replicate(self, options: Row) -> str:
        return "shuffling the outcome within sets"
