"""How long each phase of a search takes, for one thread.

The coefficients are nanoseconds on a Zen 5 core, fitted to tests/benchmarks/search.py and biobank.py.
"""

import math
from dataclasses import replace
from functools import cache

from numba.core.registry import cpu_target

from plinkmdr.design.record import Design
from plinkmdr.engine.gpu import gpu_model_seconds
from plinkmdr.engine.kernels.layout import BLOCK, LANES, PART, STEP
from plinkmdr.engine.settings import SearchSettings
from plinkmdr.engine.space import Space
from plinkmdr.fitting.covariates import MANY, MOST_PRODUCTS
from plinkmdr.fitting.likelihoods.base import Likelihood

SUSPECTS = 15  # of each order, that null data send to an exact fit beside the top list


@cache
def slowness() -> float:
    """Of the processor that the kernels are compiled for, beside one with AVX-512."""
    features = cpu_target.target_context.codegen().magic_tuple()[2]
    return 1 if "+avx512bw" in features else 2 if "+avx2" in features else 3.5


def _pass_seconds(space: Space, order: int, labellings: int, variants: bool, folds: int) -> float:
    """Of one model in a kernel's pass, under all these labellings."""
    design, scoring, n = space.design, space.scoring, space.scoring.n_rows
    visited, lists = space.sparsity
    tables = min(space.max_strata(order), (1 + 5 * visited) ** max(order - 2, 0)) * (folds + 1)
    sparseness = space.n_free(order) / len(space.original)
    if variants:
        counting = visited * n * (0.006 if scoring.classes else 0.07)
        return (
            slowness()
            * (1 + STEP * sparseness)
            * (counting + 0.4 * lists * tables * space.statistic.cost)
            * 1e-9
        )
    planes = scoring.classes if scoring.classes > 2 else 1
    tiles, core = -(-labellings // LANES) * planes, visited * n * (visited if space.n_free(order) > 1 else 4)
    if design.normalise or design.copies:  # weights that are not counted as bits
        counting = tiles * ((4.3 if n > 3000 else 2.2) * core + lists**2 * tables) + core
    else:
        counting = -(-tiles // BLOCK) * ((1.1 if n > 10_000 else 0.7) * core + 1.5 * lists**2 * tables)
    listing = (0.55 * visited + space.statistic.row_cost) * n
    completing = tiles * tables * lists**2 * 6 * space.statistic.cost * (1.3 if n > 10 * PART else 1)
    return slowness() * (counting + listing + completing) * (1 + 3 * sparseness) * 1e-9


def model_seconds(
    space: Space, order: int, labellings: range, replicated: bool, on_card: bool = False
) -> float:
    """The CPU's time for one model in a Batch: MDR, P_ASSOC if `replicated`, and P_INT's screen."""
    count, design, n = len(labellings), space.design, space.scoring.n_rows
    if design.interaction and labellings.start:
        return _pass_seconds(space, order, count, False, 1) + slowness() * count * 3**order * 0.5e-9
    variants = not replicated and space.variants_in_lanes(count)
    seconds = 0.0 if on_card else _pass_seconds(space, order, count, variants, space.folds)
    if replicated:
        alone = on_card or design.normal_labellings is not None
        seconds += alone * _pass_seconds(space, order, count, False, 0)
        seconds += slowness() * -(-count // LANES) * (90 if order < 3 else 40 * 3**order) * 1e-9
    if labellings.start == 0 and order > 1:
        classes = max(space.scoring.classes * (space.scoring.classes > 2), 1)
        cell = (1 + 1.5 * design.normalise) * slowness() * (1 + slowness() * n * 0.001)
        seconds += classes * 3**order * cell * 1e-9
    return seconds


def labelling_seconds(space: Space, settings: SearchSettings) -> float:
    """To draw one replicate, and score its candidates exactly."""
    design, n = space.design, space.scoring.n_rows
    if design.interaction or design.pools:
        drawing = 9 if design.kind.continuous and not design.interaction else 4
    else:
        drawing = (6 if n > 100_000 else 4) + design.normalise * (20 + design.n_terms)
    drawing *= 2 if design.normal_labellings and not design.interaction else 1
    return slowness() * n * drawing * 1e-9 + judging_seconds(space, settings)


def judging_seconds(space: Space, settings: SearchSettings) -> float:
    """To score one replicate's candidates exactly."""
    rows = 0 if space.design.interaction else space.design.pools or space.scoring.n_rows
    return slowness() * 1e-8 * rows * len(space.orders(settings.order))


def fit_terms(design: Design, order: int) -> int:
    """The most that P_INT's regression has beside the cells."""
    products = order * min(design.n_terms, MOST_PRODUCTS, 3 ** (order - 1) - 1)
    return (design.n_terms if design.n_terms <= MANY else min(design.n_terms, 3**order + 2)) + products


def fit_seconds(design: Design, order: int) -> float:
    """Of one model's P_INT."""
    terms = fit_terms(design, order)
    row = (
        100 + 6 * terms + 0.3 * terms**2 + 6 * design.n_terms * (design.n_terms > MANY)
        if terms or design.kind.continuous
        else 10
    )
    if design.row_unit is not None or isinstance(design.scales[0], Likelihood):
        row *= 4
    if design.row_stratum is not None:
        row = 300 + 30 * min(3**order, 100)
    return slowness() * (order > 1) * (1e-3 + len(design.row_fold) * row * 1e-9)


def listing_seconds(space: Space, settings: SearchSettings) -> float:
    """To fit and describe the listed models."""
    describing = slowness() * (4e-4 + space.scoring.n_rows * 3e-8)
    return sum(
        (describing + fit_seconds(space.design, order)) * min(settings.top + SUSPECTS, space.n_models(order))
        for order in space.orders(settings.order)
    )


def search_seconds(
    space: Space, settings: SearchSettings, batch: int, on_card: dict[int, float] | None = None
) -> float:
    """Of all the models on this machine's threads. `on_card` has a GPU's for a model under one labelling."""
    total, seconds = 1 + settings.mperm, 0.0
    full, rest = divmod(total, batch)
    batches = [
        (range(min(batch, total)), 1),
        (range(batch, 2 * batch), full - 1),
        (range(total - rest, total), min(full, rest, 1)),
    ]
    for order in space.orders(settings.order):
        each = sum(
            times * model_seconds(part, order, own, replicated, bool(on_card))
            for labellings, times in batches
            if times > 0
            for part, own, replicated in space.parts(labellings, bool(settings.mperm))
        )
        seconds += space.n_models(order) * (
            each / settings.n_threads + (on_card[order] * total if on_card else 0)
        )
    return seconds


def set_seconds(space: Space, settings: SearchSettings) -> float:
    """Of the pass that tests each pair of sets."""
    if not (pairs := space.set_pairs(settings.order, settings.mperm)):
        return 0
    order = len(space.design.forced) + 2
    again = search_seconds(space, replace(settings, order=(order, order)), 1024)
    return 2 * again + pairs * 5e-4 * math.ceil(settings.mperm / 1024)


def gpu_seconds(space: Space, settings: SearchSettings, batch: int) -> dict[int, float] | None:
    """For each order, the GPU's time for one model under one labelling; None if the job stays on the CPU."""
    free = dict.fromkeys(space.orders(settings.order), 0.0)
    spared = search_seconds(space, settings, batch) - search_seconds(space, settings, batch, free)
    return gpu_model_seconds(space, settings, (settings.share[1] - settings.share[0]) * spared)
