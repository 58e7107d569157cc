"""P_INT: the tests of a model's highest interaction, given all its lower terms and the covariates."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from plinkmdr.design.record import Design
from plinkmdr.engine.record import Model
from plinkmdr.fitting.conditional import conditional_test
from plinkmdr.fitting.covariates import Covariates
from plinkmdr.fitting.groups import group_means
from plinkmdr.fitting.regression import COLLINEAR, one_thread, span
from plinkmdr.fitting.top_term import InteractionTest, ModelTable, top_contrasts

THREADED_ROWS = 20_000  # with fewer, the time goes in the interpreter
MOST_CONDITIONED = 5
ENTERS = 6.635  # the chi-square with p = 0.01, from which a nearby variant is conditioned on


def smaller_p(test: InteractionTest, n_tests: int) -> float | None:
    """P_INT, by Bonferroni's correction."""
    return None if np.isnan(test.p_raw) else min(1.0, float(np.fmin(test.p_raw, test.p_product)) * n_tests)


class Interactions:
    """Tests each model on its called rows. `nearby` lists the variants that it may be conditioned on."""

    def __init__(
        self, design: Design, nearby: Callable[[Model], Sequence[int] | np.ndarray] = lambda _: ()
    ) -> None:
        self.design, self.nearby = design, nearby
        terms = np.empty((len(design.row_outcome), 0)) if design.terms is None else design.terms
        cluster = design.row_stratum if design.row_unit is None else None
        self.scales = design.kind.scales(design.row_outcome)
        with one_thread():
            self.covariates = Covariates(
                terms,
                cluster,
                lambda x: [fit for values in self.scales for fit in design.kind.fit(values, x)],
            )

    def test(self, models: Sequence[Model], threads: int = 1) -> list[InteractionTest]:
        with one_thread():
            if len(self.design.row_outcome) < THREADED_ROWS:
                return list(map(self._test, models))
            with ThreadPoolExecutor(threads) as pool:
                return list(pool.map(self._test, models))

    def _test(self, model: Model) -> InteractionTest:
        design = self.design
        if len(model) < 2:
            return InteractionTest()
        rows, cell, shape = design.cells(model)
        used = np.bincount(cell, minlength=np.prod(shape)) >= design.kind.smallest_cell
        contrasts = top_contrasts(used.reshape(shape))
        if not contrasts.size:
            return InteractionTest()
        rows, cell = rows[used[cell]], (np.cumsum(used) - 1)[cell[used[cell]]]
        product = reduce(
            np.kron, [np.arange(n) * design.counts_alleles[f] for f, n in zip(model, shape, strict=True)]
        )
        terms, absorbed = self.covariates.for_model(rows, cell)
        if self.covariates.count:
            calls = design.calls[list(model)][:, rows]
            amounts = [self._amounts(factor, own) for factor, own in zip(model, calls, strict=True)]
            terms = np.hstack([terms, self.covariates.products(rows, calls, amounts)])
        if len(nearby := self.nearby(model)):
            terms = np.hstack([terms, self._conditioned(model, rows, terms, np.asarray(nearby))])
        table = ModelTable(cell, contrasts, product[used], absorbed)
        if design.row_stratum is not None:
            unit = None if design.row_unit is None else design.row_unit[rows]
            return conditional_test(
                table, design.row_outcome[rows] == 1, terms, design.row_stratum[rows], unit
            )
        tests = [design.kind.test_top_term(table, values[rows], terms) for values in self.scales]
        weakest = tests[int(np.argmax([test.p_raw for test in tests]))]  # nan counts as the largest
        return replace(weakest, p_product=float(np.max([test.p_product for test in tests])))

    def _amounts(self, factor: int, calls: np.ndarray) -> np.ndarray:
        """float64[row, column]: allele counts or, for unordered levels, indicators; centred."""
        amounts = (
            calls[:, None] if self.design.counts_alleles[factor] else calls[:, None] == np.unique(calls)[1:]
        )
        return amounts - amounts.mean(axis=0)

    def _conditioned(
        self, model: Model, rows: np.ndarray, terms: np.ndarray, nearby: np.ndarray
    ) -> np.ndarray:
        """float64[row, variant]: allele counts, chosen forward by least squares beside the main effects."""
        design = self.design
        calls = design.calls[nearby][:, rows].T
        called = (calls >= 0) & (calls < design.called_levels[nearby])
        copies = (calls - (calls * called).sum(axis=0) / np.maximum(called.sum(axis=0), 1)) * called
        levels = [
            design.calls[factor, rows, None] == np.arange(design.called_levels[factor]) for factor in model
        ]
        values = self.scales[-1][rows]
        responses = np.column_stack(
            [fit.response for fit in design.kind.fit(values, np.ones((1, len(rows))))]
        )
        known, columns = np.hstack([terms, *levels]), np.hstack([responses, copies])
        if design.row_stratum is not None:
            within = partial(group_means, design.row_stratum[rows])
            known, columns = known - within(known), columns - within(columns)
        basis = span(known, COLLINEAR * len(rows))
        columns = columns - basis @ (basis.T @ columns)
        free = len(rows) - (0 if design.row_stratum is None else len(np.unique(design.row_stratum[rows])))
        chosen, first = [], responses.shape[1]
        for _ in range(MOST_CONDITIONED):
            size = np.maximum((columns**2).sum(axis=0), 1e-3)
            strength = (
                free * (columns[:, :first].T @ columns[:, first:]) ** 2 / np.outer(size[:first], size[first:])
            )
            if strength.max(initial=0) < ENTERS:
                break
            chosen.append(best := int(strength.max(axis=0).argmax()))
            columns = columns - np.outer(
                columns[:, first + best], columns[:, first + best] @ columns / size[first + best]
            )
        return copies[:, chosen]
