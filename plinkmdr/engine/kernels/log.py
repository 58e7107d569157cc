"""The bars that models must reach, and the log of those that may."""

import numpy as np

from plinkmdr.base.jit import inline, inner
from plinkmdr.engine.kernels.layout import (
    CODE,
    ENTRY,
    FOLD,
    LABELLING,
    LANES,
    LOWER,
    STEP,
    UPPER,
    Lanes,
    Scratch,
)
from plinkmdr.engine.kernels.simd import Pointer, at_least, load, lowest_bit, magnitude, store


@inline
def bar_of(lanes: Lanes, own: Scratch, labelling: int, fold: int) -> Pointer:
    return own.bar + (labelling // LANES * (lanes.folds + 1) + fold) * LANES + labelling % LANES


@inner
def tidy_log(lanes: Lanes, own: Scratch) -> None:
    """Drop the entries that the bars have passed. If that frees little, the log has overflowed."""
    kept = 0
    for at in range(own.capacity):
        entry = own.log + at * ENTRY
        for column in range(ENTRY):
            own.log[kept * ENTRY + column] = entry[column]
        kept += entry[UPPER] >= bar_of(lanes, own, entry[LABELLING], entry[FOLD])[0]
    own.logged[0], own.logged[1] = kept, kept > own.capacity * 3 // 4


@inner
def note(lanes: Lanes, own: Scratch, labelling: int, fold: int, score: int, slack: int, code: int) -> None:
    """Log a model whose score may reach the bar, and raise the bar."""
    if not (lanes.top and labelling == 0 and fold == lanes.folds):
        bar = bar_of(lanes, own, labelling, fold)
        bar[0] = max(bar[0], score - slack)
    if not own.logged[1]:
        entry = own.log + own.logged[0] * ENTRY
        entry[LABELLING], entry[FOLD], entry[CODE] = labelling, fold, code
        entry[UPPER], entry[LOWER] = score + slack, score - slack
        own.logged[0] += 1
        if own.logged[0] == own.capacity:
            tidy_log(lanes, own)


@inner
def check_tile(lanes: Lanes, own: Scratch, tile: int, bounds: Pointer, code: int) -> None:
    """Log the labellings and folds, of one tile of labellings, in which this model may be the best so far."""
    size = (lanes.folds + 1) * LANES
    bar, slacks = own.bar + tile * size, own.spare
    for x in range(0, LANES, STEP):
        slack = load(bounds + size + LANES + x, STEP) + lanes.slack
        for plane in range(lanes.planes):
            slack += magnitude(load(bounds + plane * (size + 2 * LANES) + size + x, STEP)) * lanes.drift
        hits = 0
        for at in range(x, size, LANES):
            hits |= at_least(load(bounds + at, STEP) + slack, load(bar + at, STEP))
        for f in range(lanes.folds + 1 if hits else 0):
            hits = at_least(load(bounds + f * LANES + x, STEP) + slack, load(bar + f * LANES + x, STEP))
            while hits:
                store(slacks + x, slack)
                lane = x + lowest_bit(hits)
                hits &= hits - 1
                score = np.int64(bounds[f * LANES + lane])
                note(lanes, own, tile * LANES + lane, f, score, np.int64(slacks[lane]), code)
