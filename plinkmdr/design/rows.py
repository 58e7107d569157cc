"""The rows of a design, before they are dealt into folds and weighed."""

import logging
from dataclasses import dataclass, fields

import numpy as np

from plinkmdr.cohort.record import Cohort

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Rows:
    """Every array's last axis is the row. Groups are numbered from 0."""

    sample: np.ndarray  # the cohort's person; a pseudo-control's child
    outcome: np.ndarray
    calls: np.ndarray  # int8[factor, row]
    unit: np.ndarray | None = None  # the family or matched set, which stays in one fold
    stratum: np.ndarray | None = None  # the pair or matched set, whose rows are compared with each other
    cluster: np.ndarray | None = None  # of unrelated rows: by --within, and by sex with X or Y

    def __len__(self) -> int:
        return len(self.sample)

    def take(self, index: np.ndarray) -> "Rows":
        columns = {field.name: getattr(self, field.name) for field in fields(self)}
        return Rows(**{name: a.take(index, axis=-1) for name, a in columns.items() if a is not None})


def sex_linked(cohort: Cohort) -> bool:
    return bool({"X", "Y"} & set(cohort.variants.chrom))


def compared_sex(cohort: Cohort) -> np.ndarray:
    """int[sample]: only people who agree in this may be compared. It is their sex if X or Y is searched."""
    sex = cohort.samples.sex
    if not sex_linked(cohort):
        return np.zeros_like(sex)
    logger.info("X or Y is searched, so the sexes are compared separately.")
    return sex
