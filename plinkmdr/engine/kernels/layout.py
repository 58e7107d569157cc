"""The sizes and records that the kernels work with."""

from typing import Any, NamedTuple

from plinkmdr.engine.kernels.simd import Pointer
from plinkmdr.fitting.weights import LIGHT_WEIGHT, MAX_WEIGHT

LANES = 128
STEP = 32  # lanes scored at a time
BLOCK = 4  # tiles in a row's 64 bytes of bits: lane x of tile t is bit t + 4 * (x // 64) of byte x % 64
BLOCK_LANES = BLOCK * LANES
COLUMN_LANES = 18 * STEP  # an exposure's 16 levels, and 2 for missing calls
GROUP = 15  # rows that a nibble can count; so many blank rows follow each span
PART = 255  # rows that a byte can count
ROUND = 16 * GROUP  # rows of a long list that are counted into bytes at once
LIGHT_ROWS = MAX_WEIGHT // LIGHT_WEIGHT  # whose weights' sum fits 16 bits, if they are light
ROW_BITS = 21  # that a row's number fits
FRACTION = 24  # bits of `centre` after the binary point
LOG_COLUMNS = LABELLING, FOLD, UPPER, LOWER, CODE = range(5)
ENTRY = len(LOG_COLUMNS)

Pair = tuple[int, int, int, int]  # i, j and their slots
# The levels of i and j, their scored levels, and the lists to count: any after them are empty.
Shape = tuple[int, int, int, int, int]
Place = tuple[Pair, int, int, int]  # a pair, a stratum, the number of strata, and the scored cells of each
Sums = tuple[Pointer, Pointer, int, int]  # a tile and fold in Scratch.held and .offsets; its scale and centre


class Factors(NamedTuple):
    """The data that every labelling shares. Factor 0 has one level, and stands in for i at order 1."""

    calls: Any  # uint8[factor, row]; a missing call is `scored`
    scored: Any  # int64[factor]: levels
    levels: Any  # int64[factor]: the same, plus 1 if it has a missing call
    factor_set: Any  # int64[factor]
    commonest: Any  # int64[factor]: the design's level that has changed places with level 0
    called: Any  # int64[factor]: the design's levels, less any that stands for a missing call
    n_factors: int
    n_rows: int


class Lanes(NamedTuple):
    """What the lanes hold. With bits alone a row weighs scale * bit - centre, by its tile's plane."""

    bits: Any  # uint8[block, row + 1, 64] or None
    weights: Any  # int16[tile, row, LANES]; beside bits int16[row + 1], which they switch on and off; or None
    sides: int  # spans in a fold: with variants in the lanes, one for each class
    sided: Any  # not None if those are controls and cases, weighed together; else each side is its own table
    row_span: Any  # int32[row]: the row's span in a list
    scale: Any  # int64[plane]
    centre: Any  # int64[plane], fixed-point; each table rounds its own multiple
    row_centre: Any  # int64[row], likewise: what each row adds to the centre, if they have `own_centres`
    own_centres: bool
    shift: int  # bits dropped from a sum of weights, to fit a table's lanes
    planes: int  # tiles that one tile of labellings takes
    tiles: int
    lead: int  # places before factor 0 in the tiles of variants
    variant_levels: int  # of the four in a tile of variants, those in use
    folds: int  # 0 if only the whole data are screened
    spans: int  # in a list
    slack: int  # how far a score can be from the lanes', re-centring aside
    drift: int  # how far re-centring can move it, for each unit of weight on the model's called rows
    top: bool  # the whole-data bar of labelling 0 is the caller's to raise


class Scratch(NamedTuple):
    """One thread's memory. A slot holds a factor's lists and margins: first the strata's own, as factor 0."""

    row_stratum: Any  # int32[row]
    renumber: Any  # int64[stratum, level]
    rows: Any  # uint32[3 + max(together, 1), slot_rows]: the strata's lists, a factor's, room to sort, pairs'
    slot_calls: Any  # uint8[slot, slot_rows]: the level at each place in the strata's lists; 1 in slot 0
    picks: Any  # uint8[3, slot_rows], if `together`: the places kept of each 16, their number, and j's levels
    spans: Any  # int64[slot + 2, slot_spans]; the last two are for a pair's lists and for sorting
    margins: Any  # lane[slot, stratum, tile, folds + 1, width, LANES]
    held: Any  # [max(folds, 1) + 1, list, BLOCK_LANES or LANES]: each span's sum, then 0; bytes if they fit
    totals: Any  # [list, LANES]: each list's sum
    offsets: Any  # lane[folds + 1, list, STEP]: centre times the training rows
    centres: Any  # int64[span + 1]
    spare: Any  # lane[LANES]
    bound: Any  # lane[tile, table + 2 * LANES]: scores, the called rows' weight, and more slack
    bar: Any  # lane[tile, table]: the highest lower bound so far
    log: Any  # int64[entry, LOG_COLUMNS]
    logged: Any  # int64[2]: the log's length, and whether it has overflowed
    capacity: int
    slot_rows: int
    slot_spans: int
    slot_margins: int
    width: int  # the most levels of a factor
    lists: int  # the most that are counted together
    i_slots: int
    j_slots: int
    pass_tiles: int  # tiles screened in one pass over a task's models
    together: int  # pairs that are counted before any is scored; 0 if each is counted as it is scored
    cached_rows: int  # whose lanes those pairs share, before the next are fetched
    far: bool  # those rows are too many for the second-level cache
    light: bool  # no labelling has a weight beyond LIGHT_WEIGHT
    keeps_rows: bool  # their lists' rows are wanted after the counting, to total their centres or variances
    pairs: Any  # int64[pair, 4]: those that wait, as Pair
    pair_spans: Any  # int64[pair, stratum, list, span, 2]
    pair_held: Any  # [pair, stratum, tile or block, ...]: each as `held`
