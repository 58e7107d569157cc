"""The innermost loops, beside numpy's sums."""

import numba
import numpy as np
import pytest

from plinkmdr.engine.kernels.adders import add_list, count_list, weigh_list
from plinkmdr.engine.kernels.layout import BLOCK, BLOCK_LANES, GROUP, LANES
from plinkmdr.engine.kernels.records import pointers
from plinkmdr.engine.lanes import pack_bits
from plinkmdr.fitting.weights import LIGHT_WEIGHT, MAX_WEIGHT

ROWS = 800
SIZES = [0, 1, 3, 4, 15, 16, 17, 75, 76, 239, 240, 241, 481, ROWS]
RNG = np.random.default_rng(1)
FLAGS = RNG.random((BLOCK_LANES, ROWS)) < np.linspace(0, 1, BLOCK_LANES)[:, None]
BITS = pack_bits(np.split(FLAGS, BLOCK), BLOCK, ROWS)


def check(add, values):
    """`add(rows, size, held, fresh)` must sum values[lane, row]."""
    for size in SIZES:
        rows = np.r_[np.sort(RNG.permutation(ROWS)[:size]), np.full(GROUP, ROWS)].astype(np.uint32)
        for fresh in (True, False):
            add(rows, size, held := np.full(len(values), 7, np.int32), fresh)
            assert (held == values[:, rows[:size]].sum(axis=1) + 7 * (not fresh)).all(), size


def test_bits_are_counted():
    @numba.njit
    def add(bits, rows, size, held, fresh):
        count_list(pointers(bits), pointers(rows), size, pointers(held), fresh)

    check(lambda *rest: add(BITS, *rest), FLAGS)


def test_bits_switch_weights_on():
    @numba.njit
    def add(bits, weights, tile, rows, size, held, fresh):
        weigh_list(pointers(bits), pointers(weights), tile, pointers(rows), size, pointers(held), fresh)

    weights = np.r_[RNG.integers(-MAX_WEIGHT, MAX_WEIGHT + 1, ROWS), 0].astype(np.int16)
    for tile, flags in enumerate(np.split(FLAGS, BLOCK)):
        check(lambda *rest, tile=tile: add(BITS, weights, tile, *rest), flags * weights[:-1])


@numba.njit
def add_weights(weights, light, rows, size, held, fresh):
    add_list(pointers(weights), light, pointers(rows), size, pointers(held), fresh)


@pytest.mark.parametrize("largest", [LIGHT_WEIGHT, MAX_WEIGHT])
def test_the_largest_weights_do_not_overflow(largest):
    weights = np.where(FLAGS[:: BLOCK_LANES // LANES], largest, -largest).astype(np.int16)
    check(lambda *rest: add_weights(weights.T.copy(), largest == LIGHT_WEIGHT, *rest), weights)
