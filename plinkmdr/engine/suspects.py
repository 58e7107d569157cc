"""The screen for P_INT: which of all the models are worth an exact fit."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from plinkmdr.base.records import ALPHA
from plinkmdr.design.record import Design
from plinkmdr.engine.grid import aligned
from plinkmdr.engine.kernels.terms import CELL, WIDE, Observations, Working, scan_terms
from plinkmdr.engine.leads import INTERACTION, Leads
from plinkmdr.engine.space import Share, Space
from plinkmdr.engine.workers import Workers
from plinkmdr.fitting.groups import group_means, number_groups
from plinkmdr.fitting.likelihoods.conditional import Conditional
from plinkmdr.fitting.regression import Fitted, one_thread, regressors

SLACK = 0.7  # of a critical value's lead over its mean, from which a model is fitted exactly
WIDE_SLACK = 0.5  # for rows in strata, which the screen takes for independent; and dosages, for calls
BEST_FEW = 5  # models of each order that pass by chance, at least
STRONG, MOST_STRONG = 20, 20  # the chi-square from which a factor is in the null fit, and the most that are
GRADES = 32  # of each fitted mean, or of a continuous residual
PROBES = 16  # variants, that show how alike relatives are
CHUNK_MODELS = 100_000


def corrections(n_models: dict[int, int]) -> dict[int, int]:
    """For each order above 1, how many models P_INT allows for. The orders share its level equally."""
    tested = [order for order in n_models if order > 1]
    return {order: len(tested) * n_models[order] for order in tested}


def screen_slack(design: Design) -> float:
    return (
        SLACK if design.row_stratum is None and design.dosages is None and not design.measures else WIDE_SLACK
    )


def null_fit(design: Design) -> list[Fitted]:
    """On the covariates; or, with strata, each row's chance of being a case in its own."""
    values = design.scales[-1]
    if (stratum := design.row_stratum) is not None:
        share = (
            Conditional(values == 1, stratum).fit(design.regressors).weight.clip(0, 1)
            if design.n_terms
            else group_means(stratum, values[:, None])[:, 0]
        )
        return [Fitted(values, share, share * (1 - share), share)]
    return design.kind.fit(values, design.regressors)


def _with_strong_factors(design: Design, fits: list[Fitted]) -> list[Fitted]:
    values, n = design.scales[-1], len(design.row_outcome)
    scores = [(fit.response - fit.mean) * (fit.weight / fit.variance.mean()) ** 0.5 for fit in fits]
    weights = np.array([[np.ones(n), own] for own in scores])
    weights, strength = weights.reshape(-1, n).T.astype(np.float32), np.zeros(len(design.calls))
    for first in range(0, len(strength), step := max(1, 2**22 // n)):
        for level in range(design.called_levels[first : first + step].max()):
            sums = (design.calls[first : first + step] == level).astype(np.float32) @ weights
            strength[first : first + step] += (sums[:, 1::2] ** 2 / (sums[:, ::2] + 20)).sum(axis=1)
    by_chance = chi_square_quantile(ALPHA / len(strength), np.array(2 * max(len(fits) - 1, 1)))
    strong = np.argsort(-strength, kind="stable")[: min(MOST_STRONG, n // 200)]
    strong = strong[strength[strong] > np.maximum(STRONG, by_chance)]
    return design.kind.fit(values, regressors(n, design.terms, design.calls[strong])) if len(strong) else fits


def for_relatives(design: Design, fits: list[Fitted]) -> list[Fitted]:
    if design.row_unit is None or design.row_stratum is not None:
        return fits
    rows, factors = (
        np.arange(len(design.row_unit)),
        range(0, len(design.calls), len(design.calls) // PROBES + 1),
    )
    probes = np.array([design.centred_amounts(factor, rows) for factor in factors])
    return [design.kind.screen_relatives(fit, design.row_unit, probes) for fit in fits]


def _tempered(fit: Fitted) -> Fitted:
    """With a third of each variance from the row's own residual, or one early event would pass for a term."""
    own = (fit.response - fit.mean) ** 2
    return fit._replace(variance=(2 * fit.variance + own * fit.variance.mean() / max(own.mean(), 1e-12)) / 3)


def _graded(values: np.ndarray, grades: int) -> np.ndarray:
    """In equal steps, but for the outer thousandths, which would leave few for the rest."""
    low, high = np.quantile(values, [0.001, 0.999] if grades > 8 else [0.02, 0.98])
    return np.rint((values.clip(low, high) - low) / max(high - low, 1e-6) * (grades - 1)).astype(np.int64)


def weight_classes(design: Design, fits: list[Fitted], grades: int = GRADES) -> np.ndarray:
    """int[row]: classes of rows with nearly the same response and fit."""
    if design.kind.continuous:
        return number_groups(*(_graded(fit.response - fit.mean, grades) for fit in fits))
    means = (
        _graded(np.sqrt(fit.mean), max(grades // 4, 1) if at else grades) for at, fit in enumerate(fits[:3])
    )
    return number_groups(design.row_outcome.astype(np.int64), *means)


def class_values(fits: list[Fitted], row_class: np.ndarray) -> np.ndarray:
    """float32[plane, class, 3]: the mean response, fitted mean and variance."""
    size = np.bincount(row_class)
    means = [[np.bincount(row_class, values) / size for values in fit[:3]] for fit in fits]
    return np.array(means, np.float32).transpose(0, 2, 1).copy()


class TermScreen:
    """The observed outcome, as the kernel reads it. Threads share it."""

    def __init__(self, space: Space, orders: Iterable[int]) -> None:
        self.space, self.corrections = space, corrections({order: space.n_models(order) for order in orders})
        design, factors = space.design, space.factors
        with one_thread():
            fits = null_fit(design)
            fits = for_relatives(
                design, _with_strong_factors(design, fits) if design.row_stratum is None else fits
            )
        fits = list(map(_tempered, fits)) if design.kind.continuous else fits
        row_class = weight_classes(design, fits)
        size = np.bincount(row_class)
        edges, rows = np.r_[0, np.cumsum(-(-size // 32))], np.argsort(row_class, kind="stable")
        bit = np.arange(len(rows)) + (32 * edges[:-1] - (np.cumsum(size) - size))[row_class[rows]]
        row_of_bit = np.full(32 * edges[-1], len(rows))
        row_of_bit[bit] = rows
        padded = -(-factors.n_factors // WIDE) * WIDE
        blocks = [self._block(first, row_of_bit) for first in range(0, padded, WIDE)]
        self.seen = Observations(
            bits=np.concatenate([block.ravel() for block in blocks]),
            block_start=np.cumsum([0, *(block.size for block in blocks)]),
            block_levels=np.array([len(block) for block in blocks]),
            copies=self._copies(padded),
            padded=padded,
            words=int(edges[-1]),
            class_edges=edges,
            class_values=class_values(fits, row_class).ravel(),
            classes=len(size),
            plane_weight=np.array([fit.weight for fit in fits], np.float32),
            planes=len(fits),
            smallest=design.kind.smallest_cell - 0.5,
            binomial=not design.kind.continuous,
            cuts=np.zeros(0, np.float32),
            most_df=0,
        )

    def _block(self, first: int, row_of_bit: np.ndarray) -> np.ndarray:
        """uint32[level, word, WIDE]. A level that stands for a missing call has no rows."""
        factors, part = self.space.factors, slice(first, first + WIDE)
        called, commonest = factors.called[part, None], factors.commonest[part, None]
        calls = np.full((WIDE, factors.n_rows + 1), 255, np.uint8)
        calls[: len(called), :-1] = factors.calls[part]
        for at in np.flatnonzero(commonest >= called):  # missing calls are the commonest level
            calls[at] = np.where(calls[at] == commonest[at], 0, np.where(calls[at] == 0, 255, calls[at]))
        calls[: len(called)][calls[: len(called)] >= called] = 255
        calls = calls.take(row_of_bit, axis=1)
        planes = [np.packbits(calls == level, axis=1).view(np.uint32).T for level in range(called.max())]
        return np.array(planes, order="C")

    def _copies(self, padded: int) -> np.ndarray:
        factors = self.space.factors
        level, commonest = (
            np.arange(factors.called.max())[:, None],
            factors.commonest * (factors.commonest < factors.called),
        )
        own = np.where(level == 0, commonest, np.where(level == commonest, 0, level))
        copies = np.zeros((len(level), padded), np.float32)
        copies[:, : factors.n_factors] = (own - commonest) * self.space.design.counts_alleles[
            self.space.original
        ]
        return copies.ravel()

    def _cuts(self, order: int, most_df: int) -> np.ndarray:
        """Observations.cuts. The classes of an outcome multiply the degrees of freedom."""
        slack = screen_slack(self.space.design)
        df = np.maximum(np.arange(most_df + 1), 1) * max(self.seen.planes - 1, 1)
        critical = chi_square_quantile(ALPHA / self.corrections[order], df)
        by_chance = chi_square_quantile(min(0.5, BEST_FEW / 2 / self.space.n_models(order)), df)
        return np.minimum(df + slack * (critical - df), by_chance).astype(np.float32)

    def screen(self, order: int, share: Share, workers: Workers, labellings: int) -> Leads:
        """The suspects among a share of an order's models."""
        levels = np.sort(self.space.factors.called)[::-1][:order]
        n_cells, most_df = int(levels[0] * levels[:-1].prod()), int(np.maximum(levels - 1, 1).prod())
        seen, none = (
            self.seen._replace(cuts=self._cuts(order, most_df), most_df=most_df),
            Leads.none(labellings, order),
        )
        size = max(1, min(CHUNK_MODELS, int(3e9 / n_cells / seen.words)))

        def work(chunks: Iterator[tuple[np.ndarray, int]]) -> Leads:
            leads, n_masks = none, int(levels[:-1].prod())
            masks, cells = (
                np.empty(n_masks * seen.words, np.uint32),
                aligned(seen.planes * n_cells * CELL, np.float32),
            )
            own = Working(
                masks, np.empty(n_masks, np.float32), np.empty(order, np.int64), cells, n_cells * CELL, None
            )
            for tasks, models in chunks:
                found = np.empty((models + 1, 2 + order))
                found[0, 0] = INTERACTION
                count = scan_terms(seen, self.space.factors, own._replace(found=found), tasks)
                leads = Leads.union([leads, replace(none, ranked=found[:count])])
            return leads

        return Leads.union(workers.share(work, self.space.chunks(order, 64, 1024, size, share)))


def chi_square_quantile(p: float, df: np.ndarray) -> np.ndarray:
    """Wilson and Hilferty's, lowered where few degrees of freedom make it too high; for one, it is exact."""
    z, spread = -NormalDist().inv_cdf(p), 2 / (9 * df)
    return np.where(
        df == 1,
        NormalDist().inv_cdf(p / 2) ** 2,
        df * (1 - spread + z * np.sqrt(spread)) ** 3 * (1 - spread / 2),
    )
