"""How a search keeps within its memory, and the refusal of one that costs too much."""

import math

import numpy as np

from plinkmdr.base.errors import UsageError
from plinkmdr.base.machine import BASE_BYTES, held_bytes
from plinkmdr.design.record import Design
from plinkmdr.engine import costs
from plinkmdr.engine.kernels.layout import BLOCK, LANES
from plinkmdr.engine.settings import SearchSettings
from plinkmdr.engine.space import Space

MAX_ROWS = 2_000_000  # the exact scorer's products fit 64 bits
MAX_CELLS = 100_000
MAX_BATCH = 8 * LANES
THREAD_ROW_BYTES = 100  # a thread's lists and its sheet for exact scores
THREADED_ROWS = 20_000  # with fewer, the time of an exact fit goes in the interpreter
PREPARING_SECONDS = 6e-9  # to lay out one call for the kernels
NARROWER = "Lower --order, narrow the variants (--extract, --gwas-top, --ld-r2), or use --scan for pairs"


def _held_bytes(space: Space, settings: SearchSettings) -> int:
    """What the process holds from the search to its end."""
    design, order = space.design, max(space.orders(settings.order), default=1)
    held = held_bytes(len(design.calls), len(design.row_fold), design.n_terms, design.dosages is not None)
    return held + 200 * (1 + settings.mperm) * order


def _bytes_needed(space: Space, settings: SearchSettings, batch: int) -> int:
    """The least that a search with batches of this size can do with."""
    scoring, design, order = space.scoring, space.design, max(space.orders(settings.order), default=1)
    tables = space.max_strata(order) * space.width * (space.folds + 1) * max(scoring.classes - 1, 1)
    margins = 4 * batch * tables * (3 + space.statistic.rule_tables(space.width))
    margins += margins * 2 // (space.folds + 1)  # P_ASSOC's
    log = 2000 * batch * (space.folds + 1)
    weights = (3 if scoring.classes else 5) * (2 if design.normal_labellings else 1)
    labels = weights * batch * (design.pools or scoring.n_rows)
    if design.pools and not design.interaction:  # the observed labelling has a tile of lanes to itself
        labels += weights * LANES * scoring.n_rows
    drawing = (
        scoring.n_rows
        * min(batch, 64 if scoring.n_rows <= 50_000 else 4 if design.pools else 16)
        * 56
        * design.normalise
    )
    searching = labels + settings.n_threads * (margins + log + drawing + THREAD_ROW_BYTES * scoring.n_rows)
    return _held_bytes(space, settings) + max(searching, fit_bytes(design, order))


def study_bytes(space: Space, settings: SearchSettings) -> int:
    """The least that a search can do with, beyond what any process needs."""
    return _bytes_needed(space, settings, LANES) - BASE_BYTES


def fit_bytes(design: Design, order: int) -> int:
    """Of one thread's exact fits."""
    return (
        8 * len(design.row_fold) * (2 * design.n_terms + 3 * costs.fit_terms(design, order) + 2**order + 60)
    )


def threads_within(design: Design, order: int, settings: SearchSettings, held: int) -> int:
    """As many as have room for their exact fits beside these bytes, and would gain."""
    room = (settings.memory_bytes - held) // fit_bytes(design, order)
    return max(1, min(settings.n_threads, room)) if len(design.row_fold) >= THREADED_ROWS else 1


def fitting_threads(design: Design, settings: SearchSettings) -> int:
    return threads_within(design, settings.order[1], settings, _held_bytes(Space(design), settings))


def batch_size(space: Space, settings: SearchSettings) -> int:
    """Labellings held at once: as many as help, and as --memory allows beside room for the margins."""
    spare = settings.memory_bytes - margin_bytes(space, settings)
    sizes = MAX_BATCH, *range(BLOCK * LANES, LANES, -LANES)
    return next((size for size in sizes if _bytes_needed(space, settings, size) <= spare), LANES)


def margin_bytes(space: Space, settings: SearchSettings) -> int:
    """What all threads together may spend on keeping margins and waiting pairs."""
    whole = space if space.design.pooled_from is None else Space(space.design.pooled_from)
    return max(0, settings.memory_bytes - _bytes_needed(whole, settings, LANES)) // 4


def check_limits(design: Design, settings: SearchSettings, n_labellings: int, share: float = 1.0) -> float:
    """The seconds that a share of the search, and its results, should take. Refuses one beyond the limits."""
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
    batch = batch_size(space, settings)
    seconds = share * costs.search_seconds(
        space, settings, batch, costs.gpu_seconds(space, settings, MAX_BATCH)
    )
    seconds += n_labellings * costs.labelling_seconds(space, settings) / settings.n_threads
    if not settings.parallel:
        seconds += costs.listing_seconds(space, settings) / fitting_threads(design, settings)
    seconds += design.calls.size * PREPARING_SECONDS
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
