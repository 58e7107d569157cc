"""A batch of labellings, and the screening of models under it."""

import logging
import threading
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from plinkmdr.base.errors import CardError
from plinkmdr.engine import gpu, limits
from plinkmdr.engine.judge import Candidates, Judge
from plinkmdr.engine.lanes import Sources
from plinkmdr.engine.record import Scan
from plinkmdr.engine.screen import screen_models
from plinkmdr.engine.settings import SearchSettings
from plinkmdr.engine.space import WHOLE, Share, Space
from plinkmdr.engine.workers import Workers

logger = logging.getLogger(__name__)


class Batch:
    """A range of labellings, drawn once for all orders."""

    def __init__(self, space: Space, settings: SearchSettings, labellings: range) -> None:
        self.space, self.settings = space, settings
        self.judge = Judge(space.design, labellings, Workers(settings.n_threads))
        self._sources = Sources(self.judge, space)
        self._card_lock = threading.Lock()  # a Dask worker's threads share a batch, and one card

    @cached_property
    def _gpu_seconds(self) -> dict[int, float] | None:
        return limits.gpu_seconds(self.space, self.settings)

    def model_seconds(self, order: int) -> float:
        """Of one model under all these labellings, on the device that will screen it, for a single thread."""
        count = len(self.judge.labels)
        if self._gpu_seconds:
            return count * self._gpu_seconds[order] * self.settings.n_threads
        return count * limits.model_seconds(self.space, order, count)

    @cached_property
    def _card(self) -> Any:
        return gpu.open_screen(self.judge, self.space, self.settings.top)

    def screen(
        self, order: int, share: Share = WHOLE, done: Callable[[int], None] = lambda _: None
    ) -> Candidates:
        """The candidates among a share of the models. `done` gets counts of models screened."""
        space, labellings = self.space, np.array(self.judge.labellings)
        if space.n_free(order) == 0:
            labellings = labellings[: len(labellings) * (share[0] == 0)]
            return Candidates(labellings, np.tile(np.sort(space.design.forced), (len(labellings), 1)))
        if self._gpu_seconds:
            try:
                with self._card_lock:
                    return self._card.screen(order, share, done)
            except CardError as error:
                if self.settings.device == "cuda":
                    raise
                logger.warning("%s The CPU carries on.", error)
                self._gpu_seconds = None
        memory = limits.margin_bytes(self.settings)
        return screen_models(self._sources, order, self.settings.top, share, memory, done)

    def conclude(self, order: int, candidates: Candidates) -> Scan:
        return self.judge.conclude(candidates, self.settings.top, self.space.n_models(order))
