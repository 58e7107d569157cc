"""P_INT: the tests of a model's highest interaction, given all its lower terms and the covariates."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from itertools import combinations

import numpy as np

from plinkmdr.design.record import Design
from plinkmdr.engine.record import Model
from plinkmdr.engine.workers import Workers
from plinkmdr.fitting.by_cell import rows_by_cell
from plinkmdr.fitting.conditional import conditional_test
from plinkmdr.fitting.covariates import Cells, Covariates
from plinkmdr.fitting.groups import group_means
from plinkmdr.fitting.regression import one_thread, pseudo_inverse
from plinkmdr.fitting.top_term import InteractionTest, ModelTable, top_contrasts
from plinkmdr.outcomes.base import Response

MOST_CONDITIONED = 5
ENTERS = 6.635  # the chi-square with p = 0.01, from which a nearby variant is conditioned on


def corrected_p(test: InteractionTest, n_models: int) -> float | None:
    """P_INT, by Bonferroni's correction."""
    return None if np.isnan(test.p_raw) else min(1.0, test.p * n_models)


class Interactions:
    """Tests each model on its called rows. `nearby` lists the variants that it may be conditioned on."""

    def __init__(
        self,
        design: Design,
        nearby: Callable[[Model], Sequence[int] | np.ndarray] = lambda _: (),
        *,
        estimate: bool = False,
    ) -> None:
        self.design, self.nearby, self.estimate = design, nearby, estimate
        cluster = design.row_stratum if design.row_unit is None else None
        self.scales = design.scales
        with one_thread():
            self.covariates = Covariates(
                design.regressors[1:],
                cluster,
                lambda x: [fit for values in self.scales for fit in design.kind.fit(values, x)],
            )

    def test(
        self, models: Sequence[Model], threads: int = 1, done: Callable[[], None] = lambda: None
    ) -> list[InteractionTest]:
        """`done` is called after each, from any thread."""

        def test(model: Model) -> InteractionTest:
            found = replace(self._test(model), product_share=self.design.product_share)
            done()
            return found

        with one_thread():
            return Workers(threads).map(test, list(models))

    def _test(self, model: Model) -> InteractionTest:
        design = self.design
        if len(model) < 2:
            return InteractionTest()
        rows, cell, shape = design.cells(model)
        size = np.bincount(cell, minlength=np.prod(shape))
        used = size >= design.kind.smallest_cell
        contrasts = top_contrasts(used.reshape(shape))
        if not contrasts.size:
            return InteractionTest()
        cells = Cells(
            rows_by_cell(cell, rows, size * used), size[used], np.array(np.nonzero(used.reshape(shape)))
        )
        needed = self.covariates.count or any(map(design.has_dosages, model))
        amounts = [self._amounts(factor, cells.rows) if needed else np.empty(0) for factor in model]
        terms, absorbed, guess = self.covariates.for_model(cells, amounts)
        if measured := [own for f, own in zip(model, amounts, strict=True) if f in design.measures]:
            terms = np.vstack([terms, *measured])
        if len(nearby := self.nearby(model)):
            terms = np.vstack([terms, self._conditioned(cells, terms, nearby)])
        has_product = design.counts_alleles[list(model)].all()
        table = ModelTable(
            cells.size,
            contrasts,
            cells.levels.prod(axis=0) * has_product,
            absorbed,
            guess,
            estimate=self.estimate,
        )
        test = self._weakest(table, cells.rows, terms)
        if not (has_product and any(map(design.has_dosages, model))) or np.isnan(test.p_raw):
            return test
        *lower, highest = (
            reduce(np.multiply, some) for k in range(len(model)) for some in combinations(amounts, k + 1)
        )
        return test.beside(
            self._weakest(table._replace(column=highest[0]), cells.rows, np.vstack([terms, *lower]))
        )

    def _weakest(self, table: ModelTable, rows: np.ndarray, terms: np.ndarray) -> InteractionTest:
        """Each p-value on the scale on which it is largest."""
        design = self.design
        if design.row_stratum is not None:
            unit = None if design.row_unit is None else design.row_unit[rows]
            return conditional_test(
                table, design.row_outcome[rows] == 1, terms, design.row_stratum[rows], unit
            )
        tests = [self._on_scale(table, values[rows], rows, terms) for values in self.scales]
        weakest = tests[int(np.argmax([test.p_raw for test in tests]))]  # nan counts as the largest
        return replace(
            weakest,
            p_product=float(np.max([test.p_product for test in tests])),
            product_effect=tests[0].product_effect,
        )

    def _on_scale(
        self, table: ModelTable, values: Response, rows: np.ndarray, terms: np.ndarray
    ) -> InteractionTest:
        kind, family = self.design.kind, self.design.row_unit
        if family is None:
            return kind.test_top_term(table, values, terms)
        return kind.test_relatives(table, values, terms, family[rows])

    def _amounts(self, factor: int, rows: np.ndarray) -> np.ndarray:
        """float64[column, row]: allele counts or dosages or, for unordered levels, indicators; centred."""
        if self.design.counts_alleles[factor]:
            return self.design.centred_amounts(factor, rows)[None]
        calls = self.design.calls[factor, rows]
        indicators = calls == np.unique(calls)[1:, None]
        return indicators - indicators.mean(axis=1, keepdims=True)

    @cached_property
    def _responses(self) -> np.ndarray:
        """float64[class, row]"""
        values = self.scales[-1]
        return np.array([fit.response for fit in self.design.kind.fit(values, np.ones((1, len(values))))])

    def _conditioned(self, cells: Cells, terms: np.ndarray, nearby: Sequence[int] | np.ndarray) -> np.ndarray:
        """float64[variant, row]: allele counts, chosen forward by least squares beside the main effects."""
        design, rows, first = self.design, cells.rows, len(self._responses)
        copies = np.array([design.centred_amounts(variant, rows) for variant in nearby])
        levels = np.vstack([own == np.unique(own)[:, None] for own in cells.levels])
        columns = np.vstack([self._responses[:, rows], copies, terms, levels.repeat(cells.size, axis=1)])
        free, known = len(rows), first + len(copies)
        if design.row_stratum is not None:
            columns -= group_means(design.row_stratum[rows], columns.T).T
            free -= len(np.unique(design.row_stratum[rows]))
        gram, chosen = columns @ columns.T, []
        link = gram[:known, known:]
        gram = gram[:known, :known] - link @ pseudo_inverse(gram[known:, known:], len(rows))[0] @ link.T
        for _ in range(MOST_CONDITIONED):
            size = np.maximum(gram.diagonal(), 1e-3)
            strength = free * gram[:first, first:] ** 2 / np.outer(size[:first], size[first:])
            if strength.max(initial=0) < ENTERS:
                break
            chosen.append(best := int(strength.max(axis=0).argmax()))
            gram = gram - np.outer(gram[first + best], gram[first + best] / size[first + best])
        return copies[chosen]
