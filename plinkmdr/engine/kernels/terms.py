"""The screen for P_INT: every model's top term and product under the observed outcome, roughly.

Rows are sorted into classes of equal weights, so a cell's sums are popcounts, for WIDE last factors at once.
Taking each line's mean out of a table, axis by axis, converges on what no lower term explains, from above.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from plinkmdr.base.jit import inline, inner, jit
from plinkmdr.engine.kernels.adders import add_three
from plinkmdr.engine.kernels.layout import Factors
from plinkmdr.engine.kernels.lists import allowed
from plinkmdr.engine.kernels.records import pointers
from plinkmdr.engine.kernels.simd import (
    Pointer,
    Vector,
    at_least,
    convert,
    larger,
    load,
    local,
    lowest_bit,
    popcount,
    store,
    where_less,
    zeros,
)

WIDE = 16
# A cell's vectors: its rows, responses, fitted means and variances; then room for the statistics' working.
ROWS, RESPONSE, MEAN, VARIANCE, RESIDUAL, PRODUCT, ODDS, FILLED = range(0, 8 * WIDE, WIDE)
CELL = 8 * WIDE
LOOSER = np.float32(0.55)  # of a cut, for the first look, which takes the variances from the null fit
TINY = np.float32(1e-9)


class Observations(NamedTuple):
    bits: Any  # uint32: for each block of WIDE factors, [level, word, WIDE]
    block_start: Any  # int64[block]
    block_levels: Any  # int64[block]
    copies: Any  # float32[level, factor]: allele counts, less their mean; 0 for a factor that has none
    padded: int  # factors in `copies`
    words: int
    class_edges: Any  # int64[class + 1], in words
    class_values: Any  # float32[plane, class, 3]: response, fitted mean and variance
    classes: int
    plane_weight: Any  # float32[plane]
    planes: int
    smallest: float  # of the cells that count, in rows
    binomial: bool
    cuts: Any  # float32[df]: the statistic from which a model is a suspect; cuts[0] is the product's
    most_df: int


class Working(NamedTuple):
    """One thread's memory."""

    masks: Any  # uint32[cell of the other factors, word]
    mask_copies: Any  # float32[the same]: the product of their allele counts
    shape: Any  # int64[order]
    cells: Any  # float32[plane, cell, CELL]
    plane_size: int
    found: Any  # float64[suspect, 2 + order]: its list's number, its statistic over its cut, and its model


@inline
def column(cells: Pointer, c: int, name: int) -> Vector:
    return load(cells + c * CELL + name, WIDE)


@inline
def list_masks(seen: Observations, factors: Factors, own: Working, model: Pointer, length: int) -> int:
    """Split the rows by the model's first factors, the last fastest. Returns the number of cells."""
    n_cells, words = 1, seen.words
    own.mask_copies[0] = 1
    for w in range(words):
        own.masks[w] = 0xFFFFFFFF
    for p in range(length):
        factor = np.int64(model[p])
        own.shape[p] = levels = factors.called[factor]
        bits = seen.bits + seen.block_start[factor // WIDE] + factor % WIDE
        for c in range(n_cells * levels - 1, -1, -1):
            parent, level = divmod(c, levels)
            own.mask_copies[c] = own.mask_copies[parent] * seen.copies[level * seen.padded + factor]
            for w in range(words):
                own.masks[c * words + w] = own.masks[parent * words + w] & bits[(level * words + w) * WIDE]
        n_cells *= levels
    return n_cells


@inline
def masked(bits: Pointer, mask: Pointer, w: int) -> Vector:
    return load(bits + w * WIDE, WIDE) & mask[w]


@inline
def count_words(bits: Pointer, mask: Pointer, w: int, stop: int) -> Vector:
    """Most processors have no popcount for vectors, so a long run first goes through carry-save adders."""
    counts = ones = twos = zeros(bits, WIDE)
    if stop - w >= 8:
        while w + 4 <= stop:
            ones, low = add_three(ones, masked(bits, mask, w), masked(bits, mask, w + 1))
            ones, high = add_three(ones, masked(bits, mask, w + 2), masked(bits, mask, w + 3))
            twos, fours = add_three(twos, low, high)
            counts, w = counts + popcount(fours), w + 4
        counts = (counts << 2) + (popcount(twos) << 1) + popcount(ones)
    for last in range(w, stop):
        counts += popcount(masked(bits, mask, last))
    return counts


@inner
def count_block(seen: Observations, own: Working, n_masks: int, block: int, plane: int) -> None:
    levels, cells = seen.block_levels[block], own.cells + plane * own.plane_size
    for a in range(n_masks):
        mask = own.masks + a * seen.words
        for b in range(levels):
            bits = seen.bits + seen.block_start[block] + b * seen.words * WIDE
            rows = response = mean = variance = zeros(cells, WIDE)
            for k in range(seen.classes):
                values = seen.class_values + 3 * (plane * seen.classes + k)
                size = convert(count_words(bits, mask, seen.class_edges[k], seen.class_edges[k + 1]), cells)
                rows, response = rows + size, response + size * values[0]
                mean, variance = mean + size * values[1], variance + size * values[2]
            out = cells + (a * levels + b) * CELL
            store(out + ROWS, rows)
            store(out + RESPONSE, response)
            store(out + MEAN, mean)
            store(out + VARIANCE, variance)
            set_cell(seen, out, load(seen.copies + b * seen.padded + block * WIDE, WIDE) * own.mask_copies[a])


@inner
def sweep(cells: Pointer, shape: Pointer, order: int, n_cells: int) -> None:
    """Take the means of every line out of the residuals and the products."""
    stride = n_cells
    for axis in range(order):
        span, stride = stride, stride // shape[axis]
        for outer in range(0, n_cells, span):
            for first in range(outer, outer + stride):
                residual = product = variance = zeros(cells, WIDE)
                for level in range(shape[axis]):
                    c = first + level * stride
                    residual, product = (
                        residual + column(cells, c, RESIDUAL),
                        product + column(cells, c, PRODUCT),
                    )
                    variance += column(cells, c, VARIANCE)
                residual, product = residual / (variance + TINY), product / (variance + TINY)
                for level in range(shape[axis]):
                    c = first + level * stride
                    at, variance = cells + c * CELL, column(cells, c, VARIANCE)
                    store(at + RESIDUAL, column(cells, c, RESIDUAL) - variance * residual)
                    store(at + PRODUCT, column(cells, c, PRODUCT) - variance * product)


@inline
def statistics(cells: Pointer, n_cells: int) -> tuple[Vector, Vector]:
    """Pearson's for the top term, and the product's score statistic."""
    top = score = information = zeros(cells, WIDE)
    for c in range(n_cells):
        residual, product = column(cells, c, RESIDUAL), column(cells, c, PRODUCT)
        inverse = (zeros(cells, WIDE) + 1) / (column(cells, c, VARIANCE) + TINY)
        top, score = top + residual * residual * inverse, score + product * residual * inverse
        information += product * product * inverse
    return top, score * score / (information + np.float32(1e-6))


@inner
def write_cuts(
    seen: Observations, cells: Pointer, shape: Pointer, order: int, n_cells: int, cuts: Pointer
) -> None:
    """By a lower bound on the contrasts: one for each cell whose corners towards level 0 are filled."""
    none, stride = zeros(cells, WIDE), n_cells
    for c in range(n_cells):
        store(cells + c * CELL + FILLED, where_less(column(cells, c, ROWS), seen.smallest, none, none + 1))
    for axis in range(order):
        span, stride = stride, stride // shape[axis]
        for outer in range(0, n_cells, span):
            for first in range(outer, outer + stride):
                for level in range(1, shape[axis]):
                    c = first + level * stride
                    store(cells + c * CELL + FILLED, column(cells, c, FILLED) * column(cells, first, FILLED))
                store(cells + first * CELL + FILLED, none)
    df = none
    for c in range(n_cells):
        df += column(cells, c, FILLED)
    store(cuts, df)
    for x in range(WIDE):
        cuts[x] = seen.cuts[min(max(int(cuts[x]), 1), seen.most_df)]


@inner
def refit(cells: Pointer, shape: Pointer, order: int, n_cells: int) -> None:
    """Fit the lower terms to a binomial table, with the null fit as an offset, and renew its residuals."""
    none = zeros(cells, WIDE)
    own = pooled = none
    for c in range(n_cells):
        rows, mean = column(cells, c, ROWS), column(cells, c, MEAN)
        store(cells + c * CELL + ODDS, (mean + TINY) / (larger(rows - mean, 0) + TINY))
        own, pooled = own + column(cells, c, VARIANCE), pooled + mean * (rows - mean) / (rows + TINY)
    for _ in range(6):
        stride = n_cells
        for axis in range(order):
            span, stride = stride, stride // shape[axis]
            for outer in range(0, n_cells, span):
                for first in range(outer, outer + stride):
                    excess = variance = none
                    for level in range(shape[axis]):
                        c = first + level * stride
                        odds = column(cells, c, ODDS)
                        rest = (none + 1) / (odds + 1)
                        expected = column(cells, c, ROWS) * odds * rest
                        excess, variance = (
                            excess + column(cells, c, RESPONSE) - expected,
                            variance + expected * rest,
                        )
                    step = excess / (larger(variance, larger(excess, none - excess)) + TINY)  # at most 1
                    factor = (none + 2 + step) / (none + 2 - step)  # nearly its exponential
                    for level in range(shape[axis]):
                        at = cells + (first + level * stride) * CELL + ODDS
                        store(at, load(at, WIDE) * factor)
    for c in range(n_cells):
        at, odds = cells + c * CELL, column(cells, c, ODDS)
        expected = column(cells, c, ROWS) * odds / (odds + 1)
        variance = expected / (odds + 1) * own / (pooled + TINY)
        store(at + PRODUCT, column(cells, c, PRODUCT) / (column(cells, c, VARIANCE) + TINY) * variance)
        store(at + MEAN, expected)
        store(at + VARIANCE, variance)
        store(at + RESIDUAL, column(cells, c, RESPONSE) - expected)
        store(at + ODDS, own / (pooled + TINY))


@inner
def deviance(cell: Pointer, n_cells: int) -> float:
    """Of one lane of a refitted table, over the share of the binomial variance that the covariates leave."""
    total, dispersion = 0.0, cell[ODDS]
    for _ in range(n_cells):
        cases, controls = cell[RESPONSE], cell[ROWS] - cell[RESPONSE]
        if cases > 0:
            total += cases * np.log(cases / np.float64(cell[MEAN] + TINY))
        if controls > 0:
            total += controls * np.log(controls / (max(np.float64(cell[ROWS]) - cell[MEAN], 0) + TINY))
        cell = cell + CELL
    return 2 * total / (dispersion + TINY)


@inline
def look(seen: Observations, own: Working, order: int, n_cells: int, sweeps: int) -> tuple[Vector, Vector]:
    top = product = zeros(own.cells, WIDE)
    for plane in range(seen.planes):
        cells = own.cells + plane * own.plane_size
        for _ in range(sweeps):
            sweep(cells, own.shape, order, n_cells)
        more = statistics(cells, n_cells)
        top, product = top + more[0] * seen.plane_weight[plane], product + more[1] * seen.plane_weight[plane]
    return top, product


@inner
def refine(
    seen: Observations, own: Working, order: int, n_cells: int, wanted: int, tops: Pointer, products: Pointer
) -> None:
    """Write the two statistics of the `wanted` lanes, as nearly as their tables can give the exact ones."""
    for plane in range(seen.planes if seen.binomial else 0):
        refit(own.cells + plane * own.plane_size, own.shape, order, n_cells)
    top, product = look(seen, own, order, n_cells, 4)
    store(tops, top)
    store(products, product)
    for x in range(WIDE if seen.binomial else 0):
        if wanted >> x & 1:
            ratio = 0.0
            for plane in range(seen.planes):
                ratio += seen.plane_weight[plane] * deviance(own.cells + plane * own.plane_size + x, n_cells)
            tops[x], products[x] = min(ratio, (2 * ratio + tops[x]) / 3), min(products[x], ratio)


@inline
def set_cell(seen: Observations, cell: Pointer, copies: Vector) -> None:
    """Complete a cell that has its rows, responses, means and variances."""
    rows, none = load(cell + ROWS, WIDE), zeros(cell, WIDE)
    variance = where_less(rows, seen.smallest, none, load(cell + VARIANCE, WIDE))
    residual = load(cell + RESPONSE, WIDE) - load(cell + MEAN, WIDE)
    store(cell + VARIANCE, variance)
    store(cell + RESIDUAL, where_less(rows, seen.smallest, none, residual))
    store(cell + PRODUCT, variance * copies)


@inner
def screen_block(
    seen: Observations, own: Working, order: int, n_masks: int, block: int, wanted: int, out: Pointer
) -> int:
    """Of the lanes in the mask `wanted`, the suspects. Their statistics over their cuts go to out[WIDE]."""
    own.shape[order - 1] = seen.block_levels[block]
    n_cells, cuts, products = n_masks * own.shape[order - 1], local(out, WIDE), local(out, WIDE)
    for plane in range(seen.planes):
        count_block(seen, own, n_masks, block, plane)
    top, product = look(seen, own, order, n_cells, 1)
    wanted = wanted & at_least(top, LOOSER * seen.cuts[0])
    if not wanted:
        return 0
    write_cuts(seen, own.cells, own.shape, order, n_cells, cuts)
    top, product = look(seen, own, order, n_cells, 2)
    wanted &= at_least(top, load(cuts, WIDE) * LOOSER) | at_least(product, LOOSER * seen.cuts[0])
    if not wanted:
        return 0
    refine(seen, own, order, n_cells, wanted, out, products)
    store(out, larger(load(out, WIDE) / load(cuts, WIDE), load(products, WIDE) / seen.cuts[0]))
    return wanted & at_least(load(out, WIDE), 1)


@partial(jit, _nrt=False)
def scan_terms(seen: Observations, factors: Factors, own: Working, tasks: np.ndarray) -> int:
    """Screen the models of these tasks, as `scan_labellings` takes them. Returns how many it has found."""
    seen, factors, own, width = pointers(seen), pointers(factors), pointers(own), own.found.shape[1]
    length, order, found, ratios = tasks.shape[1] - 4, width - 2, 0, local(own.cells, WIDE)
    for t in range(len(tasks)):
        task = pointers(tasks) + t * (length + 4)
        for i in range(task[length], task[length + 1]):
            entry = own.found + found * width  # which the next suspect takes
            for p in range(order - 1):
                entry[2 + p] = task[p] if p < length else i
            n_masks, first = (
                list_masks(seen, factors, own, entry + 2, order - 1),
                max(i + 1, task[length + 2]),
            )
            for block in range(first // WIDE, (task[length + 3] + WIDE - 1) // WIDE):
                low, high = max(first - block * WIDE, 0), min(task[length + 3] - block * WIDE, WIDE)
                hits = screen_block(seen, own, order, n_masks, block, (1 << high) - 1 >> low << low, ratios)
                while hits:
                    j, ratio = block * WIDE + lowest_bit(hits), ratios[lowest_bit(hits)]
                    hits &= hits - 1
                    if allowed(factors, task, length, i, j):
                        for p in range(width):
                            entry[width + p] = entry[p]
                        entry[1], entry[width - 1], entry, found = ratio, j, entry + width, found + 1
    return found
