"""Entropies in bits, for the interaction graph (Jakulin and Bratko). They describe; they test nothing."""

from itertools import combinations
from typing import Any

import numpy as np

from plinkmdr.base.records import MISSING


def _entropy(*columns: np.ndarray) -> float:
    """The joint entropy of columns of small whole numbers."""
    if not len(columns[0]):
        return 0.0
    counts = np.bincount(np.ravel_multi_index(columns, [int(column.max()) + 1 for column in columns]))
    share = counts[counts > 0] / counts.sum()
    return float(-share @ np.log2(share))


def _gain(classes: np.ndarray, *factors: np.ndarray) -> float:
    """What the factors' cells tell of the class: their mutual information."""
    return _entropy(classes) + _entropy(*factors) - _entropy(classes, *factors)


def entropies(names: list[str], calls: np.ndarray, classes: np.ndarray) -> dict[str, Any]:
    """Of each factor and pair in int8[factor, row], on the rows called there, with the class int[row]."""
    factors, pairs = [], []
    for name, levels in zip(names, calls, strict=True):
        called = levels != MISSING
        whole, gain = _entropy(levels[called]), _gain(classes[called], levels[called])
        factors.append({"name": name, "entropy": whole, "given_class": whole - gain, "gain": gain})
    for pair in combinations(range(len(names)), 2):
        called = (calls[list(pair)] != MISSING).all(axis=0)
        known, (one, other) = classes[called], calls[list(pair)][:, called]
        synergy = _gain(known, one, other) - _gain(known, one) - _gain(known, other)
        pairs.append({"factors": list(pair), "interaction": synergy})
    return {"class_entropy": _entropy(classes), "factors": factors, "pairs": pairs}
