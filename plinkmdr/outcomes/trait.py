"""A quantitative trait."""

import logging
import math

import numpy as np

from plinkmdr.base.errors import InputError
from plinkmdr.base.records import Row, Table
from plinkmdr.fitting.likelihoods.base import Likelihood
from plinkmdr.fitting.likelihoods.linear import Linear
from plinkmdr.fitting.linear_term import trait_test
from plinkmdr.fitting.regression import (
    Fitted,
    pseudo_inverse,
    rank_normal,
)
from plinkmdr.fitting.related_trait import related_fit, related_trait_test
from plinkmdr.fitting.replicates import Residuals
from plinkmdr.fitting.residuals import NullModel, linear_residuals
from plinkmdr.fitting.top_term import InteractionTest, ModelTable
from plinkmdr.fitting.uneven import Gaps, following_trait
from plinkmdr.outcomes.base import Coding, Numbers, Outcome, Phenotype, Total
from plinkmdr.readers import cells
from plinkmdr.readers.tables import Column

logger = logging.getLogger(__name__)

MOST_SKEW, MOST_KURTOSIS = 0.5, 5  # of residuals that pass for normal
SMALLEST_SHARED_MEAN = 5  # the mean of fewer rows comes too close to one person's value


class Trait(Outcome):
    name, choice, effect_columns = "quantitative", "a quantitative trait", "BETA BETA_L95 BETA_U95"
    regressed = continuous = True
    smallest_cell = 20  # in smaller cells, one outlier of a skewed trait passes for an interaction
    wild_replicate = "giving the rank-normalised residuals random signs"
    people, regressed_replicate, summary = "people with a quantitative trait", "permuting residuals", "means"
    cells_note = (
        "Each cell gives its mean and its number of people; a bar runs from the overall mean to the cell's. "
        "To hide single people's values, a small cell's mean is rounded coarsely, or withheld."
    )
    scale = "on the trait as given and on its ranks"
    among_relatives = "generalised least squares, with an exchangeable correlation among relatives"
    entropy_note = "The trait is split at its median."

    @classmethod
    def read(cls, column: Column, numbers: Numbers, coding: Coding) -> Phenotype | None:
        if (values := numbers()) is None:
            return None
        cells.check_codes(column, values, coding.missing)
        return Phenotype(cls(), values)

    def as_text(self, values: np.ndarray) -> np.ndarray:
        found = cells.number_labels(values)
        return np.array([*found.names, "NA"], object)[found.code]

    def describe(self, known: np.ndarray) -> str:
        return f"{known.size} have a quantitative trait"

    def check_varies(self, known: np.ndarray) -> None:
        if len(np.unique(known)) == 1:
            raise InputError(
                f"The outcome has only one value: {self.describe(known)}. Check the phenotype column and the "
                "filters."
            )

    def group_sizes(self, values: np.ndarray) -> dict[str, int]:
        return {"people": len(values)}

    def residuals(self, values: np.ndarray, null: NullModel) -> Residuals:
        return linear_residuals(values, null)

    def normal_residuals(self, residuals: Residuals, null: NullModel) -> Residuals | None:
        """A few outliers would rule a sum of squares; and random signs need residuals with no skew."""
        if not null.has_replicates:
            return None
        standard = residuals.observed / residuals.observed.std()
        if null.main_effects is None:
            if abs(np.mean(standard**3)) < MOST_SKEW and np.mean(standard**4) < MOST_KURTOSIS:
                return None
            logger.info("The trait is skewed or has long tails, so P_ASSOC takes its ranks.")
        return linear_residuals(rank_normal(standard.round(9)), null, announce=False)

    def followed_by(self, gaps: Gaps) -> list[int]:
        return following_trait(gaps)

    def scales(self, values: np.ndarray, cluster: np.ndarray | None) -> list[np.ndarray]:
        """Additive effects on a skewed trait's logarithm are an interaction on the trait itself."""
        return [values, rank_normal(values)]

    def likelihood(self, values: np.ndarray, cluster: np.ndarray | None) -> Likelihood:
        return Linear(values)

    def fit(self, values: np.ndarray, x: np.ndarray) -> list[Fitted]:
        mean = x @ values @ pseudo_inverse(x @ x.T, len(values))[0] @ x
        return [Fitted(values, mean, np.full(len(values), max(np.var(values - mean), 1e-12)), mean)]

    def test_top_term(self, table: ModelTable, values: np.ndarray, terms: np.ndarray) -> InteractionTest:
        return trait_test(table, values, terms)

    def test_relatives(
        self, table: ModelTable, values: np.ndarray, terms: np.ndarray, family: np.ndarray
    ) -> InteractionTest:
        return related_trait_test(table, values, terms, family)

    def screen_relatives(self, fit: Fitted, family: np.ndarray, probes: np.ndarray) -> Fitted:
        return related_fit(fit, family, probes)

    def cell_columns(self, values: np.ndarray, total: Total, cell_class: list[int]) -> Table:
        sizes = total(np.ones(len(values), bool))
        return {"N": sizes, "MEAN": [s / n if n else None for s, n in zip(total(values), sizes, strict=True)]}

    def for_sharing(self, cells: list[Row], values: np.ndarray) -> list[Row]:
        """Rounded until a cell's sum is unsure by about an SD, or nested cells would give away a value."""
        spread = float(values.std())

        def shared(mean: float, n: int) -> float | None:
            return round(mean, round(math.log10(n / spread))) if n >= SMALLEST_SHARED_MEAN else None

        return [cell | {"MEAN": shared(cell["MEAN"], cell["N"])} for cell in cells]

    def in_classes(self, values: np.ndarray) -> np.ndarray:
        median = np.median(values)
        return (values > median if values.max() > median else values >= median).astype(int)

    def sample(self, study: Row) -> str:
        return f"{study['rows']:,} people"

    @property
    def bars(self) -> dict[str, str]:
        return {}

    @property
    def shades(self) -> tuple[str, ...]:
        return "low", "high"
