"""The GPU engine: whether a job runs on it, and what it costs there. Importing this loads no CUDA."""

import logging
import math
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING

from plinkmdr.base.errors import UsageError
from plinkmdr.design.record import Design
from plinkmdr.engine.gpu.layout import FOLDS, GROUP, SLAB, TILE, PackedRows, factor_levels
from plinkmdr.engine.judge import Judge
from plinkmdr.engine.settings import SearchSettings
from plinkmdr.engine.space import Space
from plinkmdr.engine.statistics import STATISTICS

if TYPE_CHECKING:
    from plinkmdr.engine.gpu.screen import GpuScreen

logger = logging.getLogger(__name__)

START_SECONDS = 5  # to load CUDA and the kernels, with a margin for the estimates
CHUNK_SECONDS, TABLE_SECONDS = 2.2e-10, 2.8e-10  # for a warp's nine cells, fitted to tests/benchmarks/gpu.py
HEAVY_SHARE = 0.75  # of cells, whose folds are counted
MIN_CAPABILITY = (8, 0)


def design_obstacle(design: Design) -> str | None:
    """Why the GPU engine does not cover this design."""
    if design.class_weight is None:
        return "the GPU counts cases and controls, and here rows have weights of their own"
    return STATISTICS[design.statistic].off_the_gpu


@cache
def card_obstacle() -> str | None:
    """Why no card can be used."""
    if not find_spec("numba_cuda"):
        return "numba-cuda is not installed (pip install 'plinkmdr[gpu]')"
    try:
        from plinkmdr.engine.gpu.machine import cuda

        capability = cuda.current_context().device.compute_capability
        compiler = cuda.cudadrv.nvvm.is_available()
    except Exception as error:  # the driver and its bindings have no common base class
        return f"CUDA did not start ({' '.join(str(error).split())})"
    if capability < MIN_CAPABILITY:
        return "the card's compute capability is {}.{}, and {}.{} is needed".format(
            *capability, *MIN_CAPABILITY
        )
    return None if compiler else "CUDA's compiler library, NVVM, was not found (see docs/gpu.md)"


def model_seconds(space: Space, order: int, labellings: int) -> float:
    """For one model under one labelling, in a batch of so many, on an H100."""
    rows, levels = PackedRows(space.scoring), factor_levels(space)
    free, n_free = levels[space.first_free :], space.n_free(order)
    if n_free == 0:
        return TABLE_SECONDS
    cells = math.prod(levels[: space.first_free].tolist()) * free.mean() ** (n_free - 1)
    slabs = math.ceil(cells / SLAB - 0.1) * (-(-free // SLAB)).mean()
    passes = math.ceil(rows.folds / FOLDS) or 1
    folds = HEAVY_SHARE * rows.folds
    tables, chunks = passes + folds, passes * rows.whole + folds * rows.fold_chunks
    spare = 1 + GROUP * n_free / (2 * len(free))  # a left's first and last groups are not full
    warp = slabs * (chunks * CHUNK_SECONDS + tables * TABLE_SECONDS)
    return warp * spare / GROUP * math.ceil(labellings / TILE) / labellings


def _refuse(obstacle: str | None) -> None:
    if obstacle:
        raise UsageError(f"--device cuda cannot be used: {obstacle}. Use --device cpu.")


def gpu_model_seconds(space: Space, settings: SearchSettings, cpu_seconds: float) -> dict[int, float] | None:
    """`model_seconds` for each order, or None if the run stays on the CPU. A card would spare it so long."""
    may_repay = cpu_seconds >= START_SECONDS and not settings.scheduler  # each worker chooses for itself
    if settings.device == "cpu" or (settings.device == "auto" and not may_repay):
        return None
    labellings, obstacle = 1 + settings.mperm, design_obstacle(space.design)
    seconds = {order: model_seconds(space, order, labellings) for order in space.orders(settings.order)}
    if settings.device == "cuda":
        _refuse(obstacle or (None if settings.scheduler else card_obstacle()))  # a cluster has its own cards
        return seconds
    whole = labellings * sum(space.n_models(order) * each for order, each in seconds.items())
    repays = START_SECONDS + whole * (settings.share[1] - settings.share[0]) < cpu_seconds
    return seconds if repays and not obstacle and not card_obstacle() else None


def open_screen(judge: Judge, space: Space, top: int) -> "GpuScreen":
    _refuse(design_obstacle(space.design) or card_obstacle())
    from plinkmdr.engine.gpu.screen import GpuScreen

    if judge.labellings.start == 0:
        logger.info("Screening on the GPU.")
    return GpuScreen(judge, space, top)
