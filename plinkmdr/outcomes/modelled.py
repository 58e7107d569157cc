"""What the outcomes share whose weights, tests and effects all come from one likelihood."""

from abc import abstractmethod
from dataclasses import replace

import numpy as np

from plinkmdr.fitting.likelihood_term import TopTerm
from plinkmdr.fitting.likelihoods.base import Likelihood, Point
from plinkmdr.fitting.projected import Redrawn
from plinkmdr.fitting.regression import Fitted
from plinkmdr.fitting.replicates import Residuals
from plinkmdr.fitting.residuals import NullModel
from plinkmdr.fitting.top_term import HIGH_PRODUCT_SHARE, InteractionTest, ModelTable
from plinkmdr.fitting.uneven import Gaps, even_out, following_classes
from plinkmdr.outcomes.base import Outcome


class Modelled(Outcome):
    regressed = continuous = True
    product_share = HIGH_PRODUCT_SHARE

    @abstractmethod
    def likelihood(self, values: np.ndarray, cluster: np.ndarray | None) -> Likelihood: ...

    @abstractmethod
    def redrawn(self, point: Point) -> tuple[np.ndarray, np.ndarray]:
        """The residuals[row, k] that a replicate may draw, and the chance of those up to k."""

    def residuals(self, values: np.ndarray, null: NullModel) -> Residuals:
        ((name, size),) = self.group_sizes(values).items()
        point, x = null.fitted(self.likelihood(values, null.cluster), size // 2, f"half the {name}")
        x = x if null.main_effects is not None else np.vstack([np.ones(len(values)), x])
        return Redrawn(point.residual, null.seed, x, point.weight, point.variance, *self.redrawn(point))

    def in_classes(self, values: np.ndarray) -> np.ndarray:
        """Whether the outcome is worse than expected."""
        return (self.likelihood(values, None).at(np.zeros(len(values))).residual > 0).astype(int)

    def _following(self, gaps: Gaps) -> tuple[list[int], np.ndarray]:
        return following_classes(replace(gaps, outcome=self.in_classes(gaps.outcome)), plain=False)

    def followed_by(self, gaps: Gaps) -> list[int]:
        return self._following(gaps)[0]

    def mend(self, gaps: Gaps, plain: bool) -> None:
        uneven, alike = self._following(gaps)
        if uneven:
            even_out(gaps.calls, uneven, self.in_classes(gaps.outcome), alike)

    def scales(self, values: np.ndarray, cluster: np.ndarray | None) -> list[Likelihood]:
        return [self.likelihood(values, cluster)]

    def likelihood_of(self, response: Likelihood) -> Likelihood:
        return response

    def fit(self, values: Likelihood, x: np.ndarray) -> list[Fitted]:
        point = values.fit(x)
        return [Fitted(point.residual, np.zeros(len(values)), point.variance, point.predictor)]

    def test_top_term(self, table: ModelTable, values: Likelihood, terms: np.ndarray) -> InteractionTest:
        return TopTerm(table, values, terms).test()
