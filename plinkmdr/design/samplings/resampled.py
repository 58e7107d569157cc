"""Unrelated cases and controls, drawn until the two classes are level."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from plinkmdr.base.draws import Shuffles, uniforms_for
from plinkmdr.base.errors import InputError
from plinkmdr.cohort.record import Cohort
from plinkmdr.design.folds import Folds
from plinkmdr.design.rows import Rows
from plinkmdr.design.samplings.unrelated import Unrelated
from plinkmdr.design.settings import DesignSettings
from plinkmdr.fitting.weights import MAX_WEIGHT, Fields
from plinkmdr.outcomes.base import Outcome

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Resampled(Unrelated):
    how: str  # over or under

    @classmethod
    def chosen(cls, flags: Mapping[str, Any]) -> Self | None:
        return cls(flags["resample"]) if flags["resample"] else None

    def weigh(self, cohort: Cohort, rows: Rows, folds: Folds, settings: DesignSettings, seed: int) -> Fields:
        group = self.shuffled_within(rows, folds, settings)
        by_person = rows.outcome[np.argsort(rows.sample)]  # so that who is drawn does not depend on the folds
        weights = _copies(by_person, self.how, settings.seed)[rows.sample]
        return {"labellings": Shuffles(weights, group, seed), "copies": True}

    def title(self, kind: Outcome, rows: Rows) -> str:
        return f"unrelated {kind.people}, {self.how}-sampled"


def _copies(status: np.ndarray, how: str, seed: int) -> np.ndarray:
    """int16[row]: each row's copies once the classes are drawn level, negative for a control."""
    smaller, larger = sorted((np.flatnonzero(status == 1), np.flatnonzero(status == 0)), key=len)
    gap = len(larger) - len(smaller)
    copies = np.ones(len(status), np.int64)
    if how == "over":
        drawn = uniforms_for("resample", gap, seed) * len(smaller)
        np.add.at(copies, smaller[drawn.astype(np.int64)], 1)
    else:
        copies[larger[np.argsort(uniforms_for("resample", len(larger), seed))[:gap]]] = 0
    if copies.max() > MAX_WEIGHT:
        raise InputError(f"--resample over would copy someone over {MAX_WEIGHT} times. Use --resample under.")
    changed = "copies added to the smaller" if how == "over" else "people left out of the larger"
    logger.info(f"--resample {how}: {gap} {changed} class, to give {copies.sum() // 2} in each.")
    return np.where(status == 1, copies, -copies).astype(np.int16)
