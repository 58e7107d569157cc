"""Regression terms beside an effect for each cell of a model, for rows that are in order of cell."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from plinkmdr.base.jit import jit
from plinkmdr.fitting.regression import COLLINEAR, span

CHUNK = 256  # rows whose terms stay in the first-level cache

_summing = partial(jit, fastmath={"reassoc", "contract"})


def cell_sums(values: np.ndarray, size: np.ndarray) -> np.ndarray:
    """[cell, ...] from values[..., row], with the other axes reversed."""
    return np.add.reduceat(values, np.cumsum(size) - size, axis=-1).T


@jit
def rows_by_cell(cell: np.ndarray, rows: np.ndarray, size: np.ndarray) -> np.ndarray:
    """The rows in order of cell, and as they were within each. Only the cells with a `size` are kept."""
    place, out = np.cumsum(size) - size, np.empty(size.sum(), rows.dtype)
    for at in range(len(rows)):
        if size[cell[at]]:
            out[place[cell[at]]] = rows[at]
            place[cell[at]] += 1
    return out


def moments(terms: np.ndarray, weight: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weighted sums[cell, term] of terms[term, row], and of their products, [term, term]."""
    sums, gram = np.zeros((len(size), len(terms))), np.zeros((len(terms) + 3,) * 2)
    room = np.zeros((2, CHUNK))
    _add_moments(np.ascontiguousarray(terms), np.ascontiguousarray(weight), size, room, sums, gram)
    lower = np.tril(gram[:-3, :-3])
    return sums, lower + np.tril(lower, -1).T


@_summing
def _add_moments(
    terms: np.ndarray,
    weight: np.ndarray,
    size: np.ndarray,
    room: np.ndarray,
    sums: np.ndarray,
    gram: np.ndarray,
) -> None:
    """Fill `sums` and the lower triangle of `gram`, two lines of four entries at a time."""
    stop, top = 0, len(terms) - 1
    for cell in range(len(size)):
        start, stop = stop, stop + size[cell]
        for first in range(start, stop, CHUNK):
            last = min(first + CHUNK, stop)
            weights, u, v = weight[first:last], room[0], room[1]
            for a in range(0, len(terms), 2):
                for line in range(min(2, len(terms) - a)):
                    own, out, total = terms[a + line, first:last], room[line], 0.0
                    for r in range(len(own)):
                        out[r] = own[r] * weights[r]
                    for r in range(len(own)):  # in one loop, the order of the sum would depend on addresses
                        total += out[r]
                    sums[cell, a + line] += total
                for b in range(0, a + 2, 4):
                    x0, x1 = terms[b, first:last], terms[min(b + 1, top), first:last]
                    x2, x3 = terms[min(b + 2, top), first:last], terms[min(b + 3, top), first:last]
                    s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = 0.0
                    for r in range(len(weights)):
                        s0, t0 = s0 + u[r] * x0[r], t0 + v[r] * x0[r]
                        s1, t1 = s1 + u[r] * x1[r], t1 + v[r] * x1[r]
                        s2, t2 = s2 + u[r] * x2[r], t2 + v[r] * x2[r]
                        s3, t3 = s3 + u[r] * x3[r], t3 + v[r] * x3[r]
                    for k, total in enumerate((s0, s1, s2, s3, t0, t1, t2, t3)):
                        gram[a + k // 4, b + k % 4] += total


@dataclass(frozen=True)
class ByCell:
    size: np.ndarray  # int[cell]
    terms: np.ndarray  # float64[term, row], of full rank beside the cells
    means: np.ndarray  # float64[cell, term]
    within: np.ndarray  # float64[term, term]: the terms' products about their cells' means
    contrasts: np.ndarray  # float64[cell, df]: those that no term stands in for

    @classmethod
    def of(cls, size: np.ndarray, terms: np.ndarray, contrasts: np.ndarray) -> Self:
        """With only the combinations of terms that vary within cells."""
        sums, gram = moments(terms, np.ones(terms.shape[1]), size)
        means = sums / size[:, None]
        spread, directions = np.linalg.eigh(within := gram - sums.T @ means)
        varies = spread > COLLINEAR * terms.shape[1]
        if varies.all():
            return cls(size, terms, means, within, contrasts)
        taken, kept = span(contrasts.T @ means @ directions[:, ~varies], COLLINEAR), directions[:, varies]
        if taken.size:
            contrasts = span(contrasts - contrasts @ taken @ taken.T, 0.5)
        return cls(size, kept.T @ terms, means @ kept, np.diag(spread[varies]), contrasts)

    def parameters(self, contrasts: np.ndarray) -> int:
        """Of the regression in which these contrasts are 0."""
        return len(self.size) - contrasts.shape[1] + len(self.terms)

    def predict(self, effects: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """[..., row], from effects[..., cell] and slopes[..., term]."""
        return np.repeat(effects, self.size, axis=-1) + slopes @ self.terms
