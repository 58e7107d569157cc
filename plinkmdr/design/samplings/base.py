"""What a design asks of a sampling."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

from plinkmdr.base.records import Row
from plinkmdr.cohort.record import Cohort
from plinkmdr.design.folds import Folds
from plinkmdr.design.rows import Rows
from plinkmdr.design.settings import DesignSettings
from plinkmdr.fitting.residuals import NullModel
from plinkmdr.fitting.weights import Fields
from plinkmdr.outcomes.base import Outcome


class Sampling(ABC):
    unit: ClassVar[str] = "person"  # what stays in one fold
    units: ClassVar[str] = "people"
    unused: ClassVar[str] = "are not needed"  # completes "They ...", of people who have no row
    self_adjusting: ClassVar[bool] = False  # it compares like with like, so needs no covariates or clusters
    regressed: ClassVar[bool] = False  # its weights are residuals even without covariates
    regressed_replicate: ClassVar[str] = ""  # completes "made by ...", if not the outcome's words
    product_share: ClassVar[float | None] = None  # in P_INT, if not the outcome's
    real_people: ClassVar[bool] = True  # each row has its person's own genotypes, and so their dosages

    @classmethod
    @abstractmethod
    def chosen(cls, flags: Mapping[str, Any]) -> Self | None:
        """None unless these options choose it."""

    @abstractmethod
    def rows(self, cohort: Cohort, seed: int) -> Rows: ...

    @abstractmethod
    def weigh(self, cohort: Cohort, rows: Rows, folds: Folds, settings: DesignSettings, seed: int) -> Fields:
        """The design's labellings and what goes with them, unless the weights are residuals."""

    def adjusted(self, kind: Outcome, rows: Rows, null: NullModel) -> Fields:
        """The same, where a regression is allowed for."""
        return kind.adjusted(rows.outcome, null)

    def statistic(self, kind: Outcome) -> str:
        return kind.statistic

    @abstractmethod
    def title(self, kind: Outcome, rows: Rows) -> str:
        """Design.name."""

    @abstractmethod
    def replicate(self, options: Row) -> str:
        """Completes "null replicates, made by ...", given the JSON's options."""

    def bars(self, kind: Outcome) -> dict[str, str]:
        """Outcome.bars, in this design's words."""
        return kind.bars

    def sample(self, kind: Outcome, study: Row) -> str:
        """Who was analysed, from the JSON's study."""
        return kind.sample(study)
