"""Linkage disequilibrium between candidates."""

import numpy as np

from plinkmdr.base.records import MISSING

_PEOPLE_AT_ONCE = 8192  # sums of products this long are exact in float32, so no BLAS can change them
_VARIANTS_AT_ONCE = 1024


def r_squared(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """float64[left, right]: the squared correlation of two int8[variant, sample], on those called at both.

    It is nan for a pair of which one does not vary there.
    """
    sums = np.zeros((6, len(left), len(right)))
    for first in range(0, left.shape[1], _PEOPLE_AT_ONCE):
        a, b = (_powers(calls[:, first : first + _PEOPLE_AT_ONCE]) for calls in (left, right))
        for total, (i, j) in zip(sums, ((0, 0), (1, 0), (0, 1), (2, 0), (0, 2), (1, 1)), strict=True):
            total += a[i] @ b[j].T
    n, x, y, xx, yy, xy = sums
    with np.errstate(invalid="ignore"):
        return (n * xy - x * y) ** 2 / ((n * xx - x * x) * (n * yy - y * y))


def _powers(calls: np.ndarray) -> list[np.ndarray]:
    copies = np.maximum(calls, 0).astype(np.float32)
    return [(calls != MISSING).astype(np.float32), copies, copies * copies]


class Pruner:
    """Is offered variants, strongest first, and keeps those not in LD with one kept on their chromosome."""

    def __init__(self, highest_r2: float) -> None:
        self._highest = highest_r2
        self._kept: dict[str, list[np.ndarray]] = {}

    def offer(self, calls: np.ndarray, chrom: np.ndarray, forced: np.ndarray) -> np.ndarray:
        """bool[variant]: which are kept. A `forced` one always is."""
        keep = np.ones(len(calls), bool)
        for name in set(chrom) if self._highest < 1 else ():
            here, kept = np.flatnonzero(chrom == name), self._kept.setdefault(name, [])
            for first in range(0, len(kept), _VARIANTS_AT_ONCE):
                earlier = np.array(kept[first : first + _VARIANTS_AT_ONCE])
                keep[here] = forced[here] | ~(r_squared(calls[here], earlier) > self._highest).any(1)
                here = here[keep[here]]
            linked = r_squared(calls[here], calls[here]) > self._highest
            for at, variant in enumerate(here):
                keep[variant] = forced[variant] or not (linked[at, :at] & keep[here[:at]]).any()
            kept.extend(calls[here[keep[here]]])
        return keep
