"""The rows of a design, before they are dealt into folds and weighed."""

import logging
from dataclasses import dataclass, fields

import numpy as np

from plinkmdr.cohort.record import Cohort
from plinkmdr.errors import InputError
from plinkmdr.wording import counted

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


def number_groups(*keys: np.ndarray) -> np.ndarray:
    """int[row]: number from 0 the combinations of these non-negative keys that occur, in sorted order."""
    combined = np.ravel_multi_index(keys, [int(key.max()) + 1 for key in keys])
    return np.unique(combined, return_inverse=True)[1]


def indicators(group: np.ndarray) -> np.ndarray:
    """float64[row, term]: a term for each group but the first."""
    return (group[:, None] == np.arange(1, group.max() + 1)).astype(float)


def mixed(outcome: np.ndarray, group: np.ndarray) -> np.ndarray:
    """bool[group]: whether a group's rows differ in outcome."""
    some = np.zeros(group.max() + 1)
    some[group] = outcome
    return np.bincount(group, outcome != some[group]) > 0


def sex_linked(cohort: Cohort) -> bool:
    return bool({"X", "Y"} & set(cohort.variants.chrom))


def compared_sex(cohort: Cohort) -> np.ndarray:
    """int[sample]: only people who agree in this may be compared. It is their sex if X or Y is searched."""
    sex = cohort.samples.sex
    if not sex_linked(cohort):
        return np.zeros_like(sex)
    logger.info("X or Y is searched, so the sexes are compared separately.")
    return sex


def unrelated_rows(cohort: Cohort) -> Rows:
    """A row for each person."""
    sex = compared_sex(cohort)
    cluster = None
    if cohort.cluster is not None or sex.min() < sex.max():
        cluster = number_groups(sex) if cohort.cluster is None else number_groups(cohort.cluster, sex)
        informative = mixed(cohort.outcome, cluster)
        if not informative.any():
            raise InputError(
                "Within each cluster (of --within, and of sex with X or Y) everyone has the same outcome, "
                "so there is nobody to compare. Use broader clusters."
            )
        logger.info(f"Outcomes are compared within {counted(len(informative), 'cluster')}.")
        if not informative.all():
            clusters = counted(np.sum(~informative), "cluster")
            people = counted(np.sum(~informative[cluster]), "person")
            logger.info(f"{clusters} ({people}) with one outcome only can give no evidence.")
    return Rows(sample=np.arange(len(sex)), outcome=cohort.outcome, calls=cohort.calls, cluster=cluster)


def matched_rows(cohort: Cohort, matched_set: np.ndarray) -> Rows:
    """A row for each person whose set holds both a case and a control."""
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
            f"--matched: {counted(left_out, 'person')} left out for want of a case or a control to compare "
            f"with ({counted(len(np.unique(matched_set)) - n_sets, 'whole set')})."
        )
    return rows
