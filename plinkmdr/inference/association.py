"""P_ASSOC: a max(T) test over every model, order and part. Labelling 0 is the observed one."""

import numpy as np

from plinkmdr.engine.record import Scan
from plinkmdr.inference.permutation import p_value, settled

TIE = 1e-5  # of a statistic: one table summed in two orders differs by less


class AssociationTest:
    def __init__(self, scans: list[Scan], adaptive: bool) -> None:
        highest = np.array([scan.highest for scan in scans], float)  # [order, labelling, part]
        self.adaptive, self._index = adaptive, {scan.order: index for index, scan in enumerate(scans)}
        self._mean = highest.mean(axis=1)
        varies = np.ptp(highest, axis=1) > TIE * np.maximum(self._mean, 1)
        self._per_sd = varies / np.where(varies, highest.std(axis=1), 1)
        standard = np.where(varies[:, None], (highest - self._mean[:, None]) * self._per_sd[:, None], -np.inf)
        self.maxt = standard.max(axis=(0, 2))
        self._observed = max(self.standardise(scan.order, scan.highest[0]) for scan in scans)

    def standardise(self, order: int, parts: np.ndarray) -> float:
        """A model's statistic, a little low, so that a replicate that ties with it counts against it."""
        mean, per_sd = self._mean[self._index[order]], self._per_sd[self._index[order]]
        return float(((parts * (1 - TIE) - mean) * per_sd)[per_sd > 0].max(initial=-np.inf))

    def p(self, statistic: float) -> float | None:
        return p_value(statistic, self.maxt, self.adaptive)

    def settled(self) -> bool:
        return settled(self._observed, self.maxt)
