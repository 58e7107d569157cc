"""What a regression must offer to be fitted and tested, and the fit that serves them all."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np

from plinkmdr.fitting.groups import group_sums
from plinkmdr.fitting.regression import COLLINEAR, RIDGE, UNEXPLAINED, information, maximise


@dataclass(frozen=True)
class Point:
    """A likelihood at one predictor, with its own parameters, such as a baseline hazard, at their best."""

    predictor: np.ndarray  # float64[row]
    likelihood: float  # its logarithm
    residual: np.ndarray  # the derivative in each row's predictor
    weight: np.ndarray  # the curvature there, if the likelihood's own parameters were known

    @property
    def variance(self) -> np.ndarray:
        """Of each row's residual."""
        return self.weight

    def information(self, x: np.ndarray) -> np.ndarray:
        """float64[term, term], of x[term, row]."""
        return information(x, self.weight)

    def centred(self, x: np.ndarray) -> np.ndarray:
        """x[term, row], less what the likelihood's own parameters stand in for."""
        return x

    def solve(self, gram: np.ndarray, right: np.ndarray) -> np.ndarray:
        """With an information that may be singular, of terms of about unit variance."""
        ridge = max(RIDGE, 1e-3 * COLLINEAR * self.weight.sum())
        return np.linalg.solve(gram + ridge * np.eye(len(gram)), right)


class Estimates(NamedTuple):
    """A term that the others explain, or that separates the outcome, has nan in both."""

    coefficient: np.ndarray  # float64[term]
    covariance: np.ndarray  # float64[term, term]


class Likelihood(ABC):
    """Of some rows' outcomes. Terms are x[term, row], and include an intercept, even where it cancels."""

    name: ClassVar[str]  # completes "the residuals of ..."
    effect: ClassVar[str]  # what a coefficient is, after `exp` if it is a ratio
    ratio: ClassVar[bool] = True

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __getitem__(self, rows: np.ndarray) -> Self:
        """Of these rows, by their numbers."""

    @abstractmethod
    def at(self, predictor: np.ndarray) -> Point: ...

    def dispersion(self, point: Point, rank: int) -> float:
        """What the information is to be divided by."""
        return 1.0

    @property
    def pieces(self) -> np.ndarray:
        """int[row]: the likelihood takes rows for independent unless they agree in this."""
        return np.arange(len(self))

    def merged(self, group: np.ndarray) -> tuple["Likelihood", np.ndarray | slice]:
        """Its equal, for terms that depend on int[row] alone; and the rows that stand for the rest."""
        return self, slice(None)

    def has_relatives(self, family: np.ndarray) -> bool:
        """Whether int[row] joins any rows that it takes for independent."""
        return bool(np.count_nonzero(np.bincount(family)) < np.count_nonzero(np.bincount(self.pieces)))

    def fit(self, x: np.ndarray, start: Point | None = None) -> Point:
        """The terms have about unit variance. `start` is at a combination of them."""
        start = start or self.at(np.zeros(len(self)))

        def evaluate(predictor: np.ndarray) -> tuple[float, Point]:
            point = start if predictor is start.predictor else self.at(predictor)
            return point.likelihood, point

        def newton(point: Point) -> tuple[np.ndarray, float]:
            step = point.solve(point.information(x), gradient := x @ point.residual)
            return step @ x, step @ gradient

        return maximise(start.predictor, evaluate, newton, foresee=True)[1]

    def shared(self, point: Point, x: np.ndarray, family: np.ndarray) -> np.ndarray:
        """float64[term, term]: what relatives add to the variance of the terms' scores."""
        scores = point.centred(x) * point.residual
        together, apart = (group_sums(group, scores) for group in (family, self.pieces))
        return together @ together.T - apart @ apart.T

    def estimates(
        self, x: np.ndarray, family: np.ndarray | None = None, guess: np.ndarray | None = None
    ) -> Estimates:
        """By maximum likelihood. With int[row] for `family`, the covariance allows for relatives.

        `guess` is a combination of the terms, from which the fit starts.
        """
        size = np.sqrt(np.mean(x**2, axis=1))
        x = x / np.where(size > 0, size, 1)[:, None]
        point = self.fit(x, self.fit(x, None if guess is None else self.at(guess)))
        values, vectors = np.linalg.eigh(gram := point.information(x))
        kept = values > max(UNEXPLAINED, COLLINEAR * len(self))
        inverse = vectors[:, kept] / values[kept] @ vectors[:, kept].T
        gram = gram * self.dispersion(point, int(kept.sum()))
        covariance = inverse @ (gram if family is None else gram + self.shared(point, x, family)) @ inverse
        known = (np.sum(vectors[:, ~kept] ** 2, axis=1) < 1e-6) & (covariance.diagonal() > 0)
        scale = np.where(known, 1 / np.where(size > 0, size, 1), np.nan)
        coefficient = np.linalg.lstsq(x @ x.T, x @ point.predictor, rcond=COLLINEAR)[0]
        return Estimates(coefficient * scale, covariance * np.outer(scale, scale))
