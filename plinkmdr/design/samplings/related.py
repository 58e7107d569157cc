"""People who are compared as if unrelated, while folds and replicates keep relatives together."""

import logging
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from plinkmdr.base.errors import InputError
from plinkmdr.base.wording import counted
from plinkmdr.cohort.record import Cohort
from plinkmdr.design.rows import Rows
from plinkmdr.design.samplings.unrelated import Unrelated
from plinkmdr.fitting.by_family import by_family
from plinkmdr.fitting.residuals import NullModel, as_weights
from plinkmdr.fitting.top_term import HIGH_PRODUCT_SHARE
from plinkmdr.fitting.weights import Fields
from plinkmdr.outcomes.base import Outcome

logger = logging.getLogger(__name__)

FEWEST_FAMILIES = 50  # of equal size, or as much information in unequal ones


class Related(Unrelated):
    unit, units, regressed = "family", "families", True
    product_share = HIGH_PRODUCT_SHARE
    regressed_replicate = "redrawing the residuals in a way that keeps those of relatives correlated"

    @classmethod
    def chosen(cls, flags: Mapping[str, Any]) -> Self | None:
        return cls() if flags.get("kinship") else None

    def families(self, cohort: Cohort) -> np.ndarray:
        assert cohort.family is not None
        size = np.bincount(cohort.family)
        if size.sum() ** 2 < FEWEST_FAMILIES * size @ size:
            raise InputError(
                f"--kinship needs the worth of {FEWEST_FAMILIES} independent families, but these "
                f"{size.sum()} people have that of {size.sum() ** 2 // (size @ size)}: the largest family "
                f"holds {size.max()}. Remove the people who link many others, or use a mixed model."
            )
        logger.info(
            f"--kinship: {counted(size[size > 1].sum(), 'person')} in {counted(np.sum(size > 1), 'family')} "
            f"of up to {size.max()}, and {np.sum(size == 1)} with no relative."
        )
        return cohort.family

    def adjusted(self, kind: Outcome, rows: Rows, null: NullModel) -> Fields:
        assert rows.unit is not None
        alone = kind.residuals(rows.outcome, null)
        normal = kind.normal_residuals(alone, null)
        return as_weights(by_family(alone, rows.unit, null), normal and by_family(normal, rows.unit, null))

    def title(self, kind: Outcome, rows: Rows) -> str:
        return f"{kind.people}, relatives included" + ", within clusters" * (rows.cluster is not None)
