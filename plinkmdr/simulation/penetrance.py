"""Disease models: a penetrance for each combination of genotypes at the causal variants."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from plinkmdr.base.errors import UsageError
from plinkmdr.base.machine import MAX_ORDER

PREVALENCES = np.arange(10, 0, -1) / 20  # tried in turn when none is given; 1 - K allows what K allows
STEPS = 300
LOWEST_MAF = 0.0001


@dataclass(frozen=True)
class DiseaseModel:
    """Both arrays are float64[3, 3, ...], with an axis for each variant, indexed by minor-allele count."""

    penetrance: np.ndarray
    frequency: np.ndarray

    @classmethod
    def from_table(cls, penetrance: np.ndarray | list, maf: float) -> "DiseaseModel":
        """The model on independent variants of one MAF."""
        table = np.asarray(penetrance, float)
        return cls(table, hardy_weinberg([maf] * table.ndim))

    @property
    def order(self) -> int:
        return self.penetrance.ndim

    @property
    def prevalence(self) -> float:
        return float((self.frequency * self.penetrance).sum())

    @property
    def heritability(self) -> float:
        """The share of the variance of status that the genotypes explain."""
        mean = self.prevalence
        return float((self.frequency * (self.penetrance - mean) ** 2).sum() / (mean * (1 - mean)))

    @property
    def mafs(self) -> list[float]:
        return [float((self.frequency * copies).sum() / 2) for copies in np.indices(self.frequency.shape)]


def hardy_weinberg(mafs: list[float]) -> np.ndarray:
    """The joint genotype frequencies of independent variants under random mating."""
    check_maf(*mafs)
    return reduce(np.multiply.outer, (np.array([(1 - q) ** 2, 2 * q * (1 - q), q**2]) for q in mafs))


def check_maf(*mafs: float) -> None:
    for maf in mafs:
        if not LOWEST_MAF <= maf <= 0.5:
            raise UsageError(f"A minor allele frequency must be from {LOWEST_MAF} to 0.5, not {maf:g}.")


def random_model(
    order: int,
    maf: float,
    heritability: float,
    *,
    prevalence: float | None = None,
    strict: bool = True,
    seed: int = 1,
) -> DiseaseModel:
    """Draw a table in which no variant alone changes risk; if `strict`, nor does any smaller set of them.

    Without `prevalence`, it is the first of 0.5, 0.45, ... that allows the heritability.
    """
    if order == 1:
        raise UsageError("One variant cannot be epistatic. Give --order 2 or more, or a --penetrance table.")
    if not 2 <= order <= MAX_ORDER:
        raise UsageError(f"--order must be from 2 to {MAX_ORDER}, not {order}.")
    if not 0 < heritability <= 1:
        raise UsageError(f"--heritability must be above 0 and at most 1, not {heritability:g}.")
    if prevalence is not None and not 0 < prevalence < 1:
        raise UsageError(f"--prevalence must be between 0 and 1, not {prevalence:g}.")
    search = _Search(order, maf, PREVALENCES if prevalence is None else np.array([prevalence]), strict, seed)
    table = search.find(heritability)
    if table is None:
        at = "any prevalence" if prevalence is None else f"prevalence {prevalence:g}"
        raise UsageError(
            f"Heritability {heritability:g} is out of reach for a purely epistatic model of order {order} at "
            f"MAF {maf:g} and {at}: it needs penetrances outside 0 to 1. The highest found is about "
            f"{search.highest(heritability):.2g}; a MAF and prevalence nearer 0.5 allow more."
        )
    return DiseaseModel.from_table(table, maf)


class _Search:
    """Looks for a table in two sets at once: the pure ones of a given variance, and those within 0 to 1.

    Each set is easy to project on, so Douglas-Rachford steps lead from a random table to one in both.
    Many starts run side by side: arrays are [prevalence, start, genotype, genotype, ...].
    """

    def __init__(self, order: int, maf: float, prevalences: np.ndarray, strict: bool, seed: int) -> None:
        self.strict = strict
        self.axes = tuple(range(-order, 0))
        self.genotype_frequency = hardy_weinberg([maf])
        self.frequency = hardy_weinberg([maf] * order)
        self.mean = prevalences.reshape(-1, 1, *[1] * order)
        n_starts = min(32, max(2, 2000 // 3**order))
        self.starts = np.random.default_rng(seed).random((n_starts, *[3] * order))

    def find(self, heritability: float) -> np.ndarray | None:
        spread = np.sqrt(heritability * self.mean * (1 - self.mean))
        point = spread * self._pure(self.starts)
        best, n_open = None, len(self.mean)
        for _ in range(STEPS):
            # Once a prevalence has a table, only those preferred to it stay open.
            mean, point = self.mean[:n_open], point[:n_open]
            effect = spread[:n_open] * self._pure(point)
            table = mean + effect
            found = np.argwhere((np.abs(table - 0.5) <= 0.5 + 1e-12).all(self.axes))
            if len(found):
                best, n_open = table[tuple(found[0])].clip(0, 1), found[0, 0]
                if n_open == 0:
                    break
            point = point + np.clip(2 * effect - point, -mean, 1 - mean) - effect
        return best

    def highest(self, too_high: float) -> float:
        """Bisect, on a log scale, for the highest heritability that `find` reaches."""
        low, high = min(too_high, 1e-40), too_high
        while high > 1.03 * low:
            middle = (low * high) ** 0.5
            low, high = (low, middle) if self.find(middle) is None else (middle, high)
        return low

    def _pure(self, tables: np.ndarray) -> np.ndarray:
        """Remove each table's mean and marginal effects, and scale it to unit variance."""
        for axis in self.axes:
            weight = self.genotype_frequency.reshape(3, *[1] * (-1 - axis))
            if self.strict:
                margin = (weight * tables).sum(axis, keepdims=True)
            else:
                others = tuple(other for other in self.axes if other != axis)
                margin = (self.frequency * tables).sum(others, keepdims=True) / weight
            tables = tables - margin
        return tables / np.sqrt((self.frequency * tables**2).sum(self.axes, keepdims=True))
