"""P_INT: the test of a model's highest interaction, given all its lower terms and the covariates."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from plinkmdr.base.records import MISSING
from plinkmdr.design.record import Design
from plinkmdr.engine.record import Model
from plinkmdr.fitting.conditional import conditional_score
from plinkmdr.fitting.regression import one_thread, standard_terms
from plinkmdr.fitting.top_term import InteractionTest, chi_square, top_contrasts

THREADED_ROWS = 20_000  # with fewer, the time goes in the interpreter


def test_interactions(design: Design, models: list[Model], threads: int = 1) -> list[InteractionTest]:
    """Test each model on the rows called at all its factors."""
    n_rows = len(design.row_outcome)
    with one_thread():
        terms = np.empty((n_rows, 0)) if design.terms is None else standard_terms(design.terms)
        test = partial(_test, design, terms)
        if n_rows < THREADED_ROWS:
            return list(map(test, models))
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(test, models))


def _test(design: Design, terms: np.ndarray, model: Model) -> InteractionTest:
    if len(model) < 2:
        return InteractionTest()
    shape = tuple(len(design.factor_levels[factor]) for factor in model)
    calls = design.calls[list(model)]
    rows = np.flatnonzero(calls.min(axis=0) != MISSING)
    cell = np.ravel_multi_index(tuple(calls), shape, mode="clip")[rows]
    used = np.bincount(cell, minlength=np.prod(shape)) >= design.kind.smallest_cell
    contrasts = top_contrasts(used.reshape(shape))
    if not contrasts.size:
        return InteractionTest()
    rows, cell = rows[used[cell]], (np.cumsum(used) - 1)[cell[used[cell]]]
    outcome = design.row_outcome[rows]
    if design.row_stratum is not None:
        unit = None if design.row_unit is None else design.row_unit[rows]
        return chi_square(*conditional_score(cell, outcome == 1, design.row_stratum[rows], unit, contrasts))
    return design.kind.test_top_term(cell, outcome, terms[rows], contrasts)
