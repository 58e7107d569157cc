"""What a search will cost in time and memory, and the refusal of one that costs too much."""

import math
from functools import cache

import numpy as np
from numba.core.registry import cpu_target

from plinkmdr.base.errors import UsageError
from plinkmdr.cohort.size import COPIES
from plinkmdr.design.record import Design
from plinkmdr.engine.gpu import gpu_model_seconds
from plinkmdr.engine.kernels.layout import BLOCK, LANES, PART, STEP
from plinkmdr.engine.settings import SearchSettings
from plinkmdr.engine.space import Space

MAX_ROWS = 2_000_000  # the exact scorer's products fit 64 bits
MAX_CELLS = 100_000
MAX_BATCH = 8 * LANES
BASE_BYTES = 250 * 2**20  # the interpreter, its libraries and the compiler
NARROWER = "Lower --order, or narrow the variants with --extract, --gwas-top or --ld-r2"


@cache
def _slowness() -> float:
    """Of the processor that the kernels are compiled for, beside one with AVX-512."""
    features = cpu_target.target_context.codegen().magic_tuple()[2]
    return 1 if "+avx512bw" in features else 2 if "+avx2" in features else 3.5


def model_seconds(space: Space, order: int, labellings: int) -> float:
    """One thread's time for one model under one labelling, in a batch of so many.

    The coefficients are nanoseconds, fitted to tests/benchmarks/search.py.
    """
    design, scoring, n = space.design, space.scoring, space.scoring.n_rows
    visited, lists = space.sparsity
    strata = min(space.max_strata(order), (1 + 5 * visited) ** max(order - 2, 0))
    tables = strata * (space.folds + 1)
    sparseness = space.n_free(order) / len(space.original)
    if space.variants_in_lanes(labellings):
        counting = visited * n * (0.006 if scoring.classes else 0.07)
        return _slowness() * (1 + STEP * sparseness) * (counting + 0.4 * lists * tables) * 1e-9
    planes = scoring.classes if scoring.classes > 2 else 1
    tiles, core = -(-labellings // LANES) * planes, visited * n * (visited if space.n_free(order) > 1 else 4)
    if design.normalise or design.copies:  # weights that are not counted as bits
        counting = tiles * (2.2 * core + lists**2 * tables) + 0.8 * visited * n
    else:
        counting = -(-tiles // BLOCK) * (0.7 * core + 1.5 * lists**2 * tables) + 0.8 * visited * n
    completing = tiles * tables * lists**2 * 6 * space.statistic.cost * (1.3 if n > 10 * PART else 1)
    return _slowness() * (counting + completing) * (1 + 3 * sparseness) / labellings * 1e-9


def association_seconds(space: Space, order: int, labellings: int, *, on_card: bool = False) -> float:
    """What P_ASSOC adds to `model_seconds`; more where the CPU must count the cells for it alone."""
    alone = on_card or space.design.normal_labellings is not None
    share = (0.35 if order < 3 else 0.7) + 0.6 * alone
    return share * model_seconds(space, order, labellings) if labellings > 1 else 0.0


def judging_seconds(space: Space, settings: SearchSettings) -> float:
    """One thread's time to score one labelling's candidates exactly."""
    return 1e-8 * space.scoring.n_rows * len(space.orders(settings.order))


def _cpu_seconds(
    space: Space, settings: SearchSettings, labellings: int, each: dict[int, float] | None = None
) -> float:
    """Of the whole job on this machine's threads; `each` gives the seconds of a model on another device."""
    orders, batch = space.orders(settings.order), min(labellings, batch_size(space, settings))
    added = {k: association_seconds(space, k, batch, on_card=bool(each)) / settings.n_threads for k in orders}
    each = each or {order: model_seconds(space, order, batch) / settings.n_threads for order in orders}
    design, n = space.design, space.scoring.n_rows
    covariates = 0 if design.terms is None else design.terms.shape[1]
    terms = covariates + 2 * len(design.calls) * design.interaction
    drawing = n * (4e-9 + design.normalise * (1.5e-8 + 8e-10 * terms))  # with any refit
    describing = n * settings.top * len(orders) * (1e-8 + 5e-8 * covariates)  # the top lists, with P_INT
    besides = labellings * (drawing + judging_seconds(space, settings)) + describing
    return besides / settings.n_threads + labellings * sum(
        space.n_models(k) * (each[k] + added[k]) for k in orders
    )


def gpu_seconds(space: Space, settings: SearchSettings) -> dict[int, float] | None:
    """For each order, the GPU's time for one model under one labelling; None if the job stays on the CPU."""
    share = settings.share[1] - settings.share[0]
    labellings, free = 1 + settings.mperm, dict.fromkeys(space.orders(settings.order), 0.0)
    spared = _cpu_seconds(space, settings, labellings) - _cpu_seconds(space, settings, labellings, free)
    return gpu_model_seconds(space, settings, share * spared)


def _bytes_needed(space: Space, settings: SearchSettings, batch: int) -> int:
    """The least that a search with batches of this size can do with."""
    scoring, order = space.scoring, max(space.orders(settings.order), default=1)
    tables = space.max_strata(order) * space.width * (space.folds + 1) * max(scoring.classes - 1, 1)
    margins = 4 * batch * tables * (3 + space.statistic.rule_tables(space.width))
    margins += margins * 2 // (space.folds + 1)  # P_ASSOC's
    log = 2000 * batch * (space.folds + 1)
    labels = batch * scoring.n_rows * (3 if scoring.classes else 5)
    results = 200 * (1 + settings.mperm) * order
    calls = COPIES * space.design.calls.size
    return BASE_BYTES + calls + labels + settings.n_threads * (margins + log) + results


def batch_size(space: Space, settings: SearchSettings) -> int:
    """Labellings held at once: as many as help, and as --memory allows beside room for the margins."""
    spare = settings.memory_bytes - margin_bytes(settings)
    sizes = MAX_BATCH, *range(BLOCK * LANES, LANES, -LANES)
    return next((size for size in sizes if _bytes_needed(space, settings, size) <= spare), LANES)


def margin_bytes(settings: SearchSettings) -> int:
    """What all threads together may spend on keeping margins."""
    return max(0, settings.memory_bytes - BASE_BYTES) // 5


def check_limits(design: Design, settings: SearchSettings, n_labellings: int, share: float = 1.0) -> float:
    """The seconds that a share of the search should take. Refuses one beyond the limits."""
    space, n = Space(design), len(design.row_fold)
    orders = space.orders(settings.order)
    if not orders:
        raise UsageError(
            f"There is no model of order {settings.order[0]} to {settings.order[1]} among "
            f"{len(design.calls)} factors, given any --set, --force-snps or --interaction. Change --order."
        )
    if n > MAX_ROWS:
        raise UsageError(f"There are {n:,} rows to analyse, and the limit is {MAX_ROWS:,}. Use --keep.")
    cells = math.prod(np.sort(space.scoring.levels)[::-1][: orders[-1]].tolist())
    if cells > MAX_CELLS:
        raise UsageError(
            f"A model of order {orders[-1]} can have {cells:,} cells, and the limit is {MAX_CELLS:,}. "
            "Lower --order, or merge levels of the exposures."
        )
    models = f"{sum(map(space.n_models, orders)):,} models"
    seconds = share * _cpu_seconds(space, settings, n_labellings, gpu_seconds(space, settings))
    if seconds > 3600 * settings.max_hours:
        hours = float(f"{seconds / 3600:.2g}")
        raise UsageError(
            f"Searching {models} with {n_labellings - 1:,} replicates would take about {hours:,g} "
            f"hours, and --max-hours is {settings.max_hours:g}. {NARROWER}; lower --mperm; split the job "
            "with --parallel or --scheduler; or raise --max-hours."
        )
    needed = _bytes_needed(space, settings, min(n_labellings, LANES))
    if needed > settings.memory_bytes:
        raise UsageError(
            f"Searching {models} on {n:,} rows needs about {needed >> 20:,} MB, and --memory is "
            f"{settings.memory_bytes >> 20:,}. {NARROWER}; lower --threads; or raise --memory."
        )
    return seconds
