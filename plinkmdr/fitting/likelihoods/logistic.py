"""Logistic regression."""

from dataclasses import dataclass

import numpy as np

from plinkmdr.fitting.likelihoods.base import Likelihood, Point
from plinkmdr.fitting.regression import expit, logistic


@dataclass(frozen=True)
class Logistic(Likelihood):
    status: np.ndarray  # float64[row]: 1 or 0
    name, effect = "a logistic regression", "odds ratio"

    def __len__(self) -> int:
        return len(self.status)

    def __getitem__(self, rows: np.ndarray) -> "Logistic":
        return Logistic(self.status[rows])

    def at(self, predictor: np.ndarray) -> Point:
        likelihood, risk = logistic(self.status, predictor)
        return Point(predictor, likelihood, self.status - risk, risk * (1 - risk))

    def merged(self, group: np.ndarray) -> tuple[Likelihood, np.ndarray]:
        size, some = np.bincount(group), np.zeros(group.max() + 1, np.intp)
        some[group] = np.arange(len(group))
        cases = np.bincount(group, self.status)
        return Binomial(cases[size > 0], size[size > 0]), some[size > 0]


@dataclass(frozen=True)
class Binomial(Likelihood):
    """The same, where a row stands for several people."""

    cases: np.ndarray  # float64[row]
    size: np.ndarray  # int[row]
    name, effect = Logistic.name, Logistic.effect

    def __len__(self) -> int:
        return len(self.size)

    def __getitem__(self, rows: np.ndarray) -> "Binomial":
        return Binomial(self.cases[rows], self.size[rows])

    def at(self, predictor: np.ndarray) -> Point:
        risk = expit(predictor)
        likelihood = self.cases @ predictor - self.size @ np.logaddexp(0, predictor)
        return Point(predictor, likelihood, self.cases - self.size * risk, self.size * risk * (1 - risk))
