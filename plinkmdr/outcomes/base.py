"""What every stage asks of an outcome. Its values are float64, with nan for unknown."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from plinkmdr.base.records import Row, Table
from plinkmdr.fitting.groups import mixed
from plinkmdr.fitting.likelihood_term import TopTerm
from plinkmdr.fitting.likelihoods.base import Likelihood
from plinkmdr.fitting.regression import Fitted
from plinkmdr.fitting.replicates import Residuals
from plinkmdr.fitting.residuals import NullModel, as_weights
from plinkmdr.fitting.top_term import PRODUCT_SHARE, InteractionTest, ModelTable
from plinkmdr.fitting.uneven import Gaps
from plinkmdr.fitting.weights import Fields
from plinkmdr.readers.cells import MissingCode
from plinkmdr.readers.tables import Column

Numbers = Callable[[], np.ndarray | None]  # gives a column's numbers, or None if it holds labels
Response = Any  # what `scales` gives; `response[rows]` is that of some rows
Total = Callable[[np.ndarray], list[Any]]  # sums a value of each row by cell


@dataclass(frozen=True, kw_only=True)
class Coding:
    """What the flags say of the outcome's column."""

    missing: MissingCode
    one: bool
    case: str | None
    multiclass: bool
    ordinal: bool
    time: Column | None = None  # of --survival
    in_families: bool  # where parents often have no status


@dataclass(frozen=True)
class Phenotype:
    kind: "Outcome"
    values: np.ndarray

    def __getitem__(self, index: np.ndarray) -> "Phenotype":
        return self.kind.of(self.values[index])

    @property
    def known(self) -> np.ndarray:
        return self.values[~np.isnan(self.values)]


@dataclass(frozen=True)
class Outcome(ABC):
    class_names: tuple[str, ...] = ()  # by class number, where the user named them
    labels: tuple[str, ...] = field(default=(), compare=False)  # a table's own words for controls and cases

    name: ClassVar[str]  # in the JSON
    choice: ClassVar[str | None] = None  # in the table of what combines, unless it goes with everything
    among_relatives: ClassVar[str] = ""  # how `test_relatives` fits, if it has a way of its own
    product_share: ClassVar[float] = PRODUCT_SHARE
    regressed: ClassVar[bool] = False  # its weights are residuals even without covariates
    continuous: ClassVar[bool] = False  # its values are not class numbers
    statistic: ClassVar[str] = "accuracy"
    smallest_cell: ClassVar[int] = 1  # that P_INT uses
    has_exact_test: ClassVar[bool] = False  # Fisher's, of a frozen model with nothing adjusted
    effect_columns: ClassVar[str] = ""  # of high against low risk, in OUT.mdr.apply

    # Its words
    people: ClassVar[str]  # completes "unrelated ..."
    regressed_replicate: ClassVar[str] = "a parametric bootstrap of the regression"  # completes "made by ..."
    wild_replicate: ClassVar[str] = "drawing status from the fitted risks"  # the same, under --interaction
    scale: ClassVar[str] = "on the scale of log odds"  # of an interaction
    summary: ClassVar[str] = "counts"  # of a cell
    cells_note: ClassVar[str]  # above the page's figures of cells
    entropy_note: ClassVar[str] = ""

    # Reading

    @classmethod
    @abstractmethod
    def read(cls, column: Column, numbers: Numbers, coding: Coding) -> Phenotype | None:
        """None if the column is of another kind."""

    def of(self, values: np.ndarray) -> Phenotype:
        """Some people's values."""
        return Phenotype(self, values)

    @abstractmethod
    def as_text(self, values: np.ndarray) -> np.ndarray:
        """The last column of a fam file."""

    @abstractmethod
    def describe(self, known: np.ndarray) -> str:
        """Completes "Among them, ..."."""

    @abstractmethod
    def check_varies(self, known: np.ndarray) -> None: ...

    def tally(self, values: np.ndarray) -> dict[str, int]:
        """The people of each class, by its name in the plural."""
        return {name: int(np.sum(values == k)) for k, name in enumerate(self.class_names or self.labels)}

    def informative(self, values: np.ndarray, cluster: np.ndarray) -> np.ndarray:
        """bool[cluster]: whether there is anything to compare in it."""
        return mixed(values, cluster)

    def is_control(self, values: np.ndarray) -> np.ndarray:
        return np.zeros(len(values), bool)

    # Weights and replicates

    @abstractmethod
    def group_sizes(self, values: np.ndarray) -> dict[str, int]:
        """Of each group that every fold must have someone of, by its name."""

    def warn_if_small(self, values: np.ndarray) -> None:
        return None

    def residuals(self, values: np.ndarray, null: NullModel) -> Residuals:
        raise NotImplementedError(f"The weights of {self.name} are not residuals.")

    def adjusted(self, values: np.ndarray, null: NullModel) -> Fields:
        """The design's labellings, given the regression, and what goes with them."""
        residuals = self.residuals(values, null)
        return as_weights(residuals, self.normal_residuals(residuals, null))

    def normal_residuals(self, residuals: Residuals, null: NullModel) -> Residuals | None:
        """Those that P_ASSOC should use in their place, if any."""
        return None

    def cluster_weights(
        self, labels: np.ndarray, cluster: np.ndarray, group: np.ndarray, seed: int
    ) -> Fields:
        """Its own weights within clusters, if it has any. Replicates shuffle within `group`."""
        return {}

    @abstractmethod
    def followed_by(self, gaps: Gaps) -> list[int]:
        """The factors whose missing calls follow the outcome."""

    def mend(self, gaps: Gaps, plain: bool) -> None:
        """Blank calls, in place, where skipping missing ones is not enough. `plain`: nothing is adjusted."""
        return None

    # Tests and summaries

    def scales(self, values: np.ndarray, cluster: np.ndarray | None) -> list[Response]:
        """The outcome on each scale on which factors must interact. The screen uses the last."""
        return [values]

    def likelihood(self, values: np.ndarray, cluster: np.ndarray | None) -> Likelihood | None:
        """Its regression, if it has one predictor. The clusters are among the terms too."""
        return None

    @abstractmethod
    def fit(self, values: Response, x: np.ndarray) -> list[Fitted]:
        """Its regression on x[term, row], which spans an intercept; one for each class, of three or more."""

    @abstractmethod
    def test_top_term(self, table: ModelTable, values: Response, terms: np.ndarray) -> InteractionTest: ...

    def test_relatives(
        self, table: ModelTable, values: Response, terms: np.ndarray, family: np.ndarray
    ) -> InteractionTest:
        """The same, where rows that agree in int[row] are related."""
        test, likelihood = self.test_top_term(table, values, terms), self.likelihood_of(values)
        assert likelihood is not None
        return (
            test if np.isnan(test.p_raw) else TopTerm(table, likelihood, terms).among_relatives(test, family)
        )

    def screen_relatives(self, fit: Fitted, family: np.ndarray, probes: np.ndarray) -> Fitted:
        """What the screen needs, if that test can be stronger than the one without relatives."""
        return fit

    def likelihood_of(self, response: Response) -> Likelihood | None:
        """On one of its scales."""
        return self.likelihood(response, None)

    @abstractmethod
    def cell_columns(self, values: np.ndarray, total: Total, cell_class: list[int]) -> Table:
        """Of OUT.mdr.cells. They replace or follow CASES, CONTROLS and RISK."""

    def confusion(self, values: np.ndarray, row_class: np.ndarray, copies: np.ndarray) -> Row:
        return dict.fromkeys(("TP", "FN", "TN", "FP"))

    def curves(self, values: np.ndarray, row_class: np.ndarray) -> Row | None:
        """For the page: the course of the outcome over time, at low and at high risk."""
        return None

    def class_rows(self, values: np.ndarray) -> list[int] | None:
        return None

    def for_sharing(self, cells: list[Row], values: np.ndarray) -> list[Row]:
        """The cells, such that they give away no person's value."""
        return cells

    @abstractmethod
    def in_classes(self, values: np.ndarray) -> np.ndarray:
        """int[row], for the entropy graph."""

    # The page

    @abstractmethod
    def sample(self, study: Row) -> str:
        """Who was analysed, from the JSON's study."""

    @property
    @abstractmethod
    def bars(self) -> dict[str, str]:
        """The cells' columns that are drawn as bars, with their labels. With none, MEAN is drawn."""

    @property
    def shades(self) -> tuple[str, ...]:
        """The names of a low and a high cell. With none, a cell has the tint of its class's bar."""
        return ()
