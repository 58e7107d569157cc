"""Integer weights for classes and rows."""

import math
from typing import Any

import numpy as np

from plinkmdr.base.draws import Shuffles

MAX_WEIGHT = 32767
LIGHT_WEIGHT = 2047  # up to which the kernels add weights faster
MAX_TOTAL_WEIGHT = 2**31 - 1

Fields = dict[str, Any]  # some of a Design's


def balanced_weights(size: list[int]) -> tuple[int, ...]:
    """Design.class_weight under which classes of these sizes count alike: exactly, if the limits allow."""
    total = math.lcm(*size)
    if len(size) == 2:
        return -total // size[0], total // size[1]
    total = min(total, MAX_WEIGHT * min(size), (MAX_TOTAL_WEIGHT - sum(size)) // len(size))
    return tuple(round(total / n) for n in size)


def centred_weights(status: np.ndarray, group: np.ndarray) -> np.ndarray:
    """int16[row]: status minus its group's mean, scaled to whole numbers: exactly, if the limits allow."""
    size, cases = np.bincount(group), np.bincount(group, status).astype(np.int64)
    exact = math.lcm(*np.unique(size // np.gcd(size, cases)).tolist())
    scale = min(exact, MAX_WEIGHT, MAX_TOTAL_WEIGHT // len(group))
    return (status * scale - np.rint(scale * cases / size)[group]).astype(np.int16)


def centred(status: np.ndarray, compared: np.ndarray, shuffled: np.ndarray, seed: int) -> Fields:
    """Status minus the mean of the group it is compared in; as two classes, the faster form, if it can be."""
    weights = centred_weights(status, compared)
    values = np.unique(weights).tolist()
    if len(values) == 2:
        return {"labellings": Shuffles(status, shuffled, seed), "class_weight": tuple(values)}
    return {"labellings": Shuffles(weights, shuffled, seed)}
