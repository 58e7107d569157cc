"""OUT.mdr.effects: a model's estimates, by the regression that suits the design, with its covariates."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property, reduce
from itertools import combinations, product

import numpy as np

from plinkmdr.base.records import Row, Table, rows_of
from plinkmdr.base.wording import joined
from plinkmdr.design.record import Design
from plinkmdr.engine.record import Fit, Model
from plinkmdr.fitting.firth import firth
from plinkmdr.fitting.likelihoods.base import Estimates, Likelihood
from plinkmdr.fitting.regression import one_thread, regressors
from plinkmdr.fitting.wald import Wald
from plinkmdr.inference.counts import class_members

# Pipelines read these: add, never rename or reorder. Any other counts of the outcome's follow them.
COLUMNS = "SNPS KIND TERM N CASES CONTROLS ESTIMATE L95 U95 P REF BETA SE METHOD"
SPARSE = 5  # a group with fewer cases or controls than this gets Firth's estimate
MOST_TERMS = 81  # of one regression, beside the covariates


class _Regression:
    """Of some rows, on x[term, row] and the covariates. Firth's fit is made only if it is asked for."""

    def __init__(self, effects: "Effects", rows: np.ndarray, x: np.ndarray, group: np.ndarray | None) -> None:
        """`group` is int[row], if that alone decides a row's x."""
        self.effects, self.rows, self.own, self.likelihood = effects, rows, x, effects.likelihood[rows]
        self.group = None if effects.related or len(effects.covariates) > 1 else group

    def _terms(self, kept: np.ndarray | slice) -> np.ndarray:
        return np.vstack([self.own[:, kept], self.effects.covariates.take(self.rows[kept], axis=1)])

    @cached_property
    def x(self) -> np.ndarray:
        return self._terms(slice(None))

    @cached_property
    def family(self) -> np.ndarray:
        return self.effects.design.row_family[self.rows]

    @cached_property
    def plain(self) -> Estimates:
        guess = self.effects.design.null_point.predictor
        if self.group is None:
            return self.likelihood.estimates(
                self.x, self.family if self.effects.related else None, guess[self.rows]
            )
        likelihood, kept = self.likelihood.merged(self.group)
        x = self.x if likelihood is self.likelihood else self._terms(kept)
        return likelihood.estimates(x, guess=guess[self.rows[kept]])

    @cached_property
    def penalised(self) -> Estimates:
        return firth(self.likelihood, self.x, self.family)

    @cached_property
    def df(self) -> int | None:
        if self.likelihood.ratio:
            return None
        return len(self.likelihood) - int(np.linalg.matrix_rank(self.x @ self.x.T, hermitian=True))

    def estimates(self, terms: list[int], sparse: bool) -> tuple[np.ndarray, np.ndarray, str]:
        """These terms' coefficients and covariance, and the method that gave them."""
        penalise = self.likelihood.ratio and (sparse or np.isnan(self.plain.coefficient[terms]).any())
        coefficient, covariance = self.penalised if penalise else self.plain
        return coefficient[terms], covariance[np.ix_(terms, terms)], "firth" if penalise else "ml"

    def contrast(self, weights: dict[int, int], sparse: bool = False) -> Row:
        coefficient, covariance, method = self.estimates(list(weights), sparse)
        along = np.array(list(weights.values()))
        return _row(along @ coefficient, along @ covariance @ along, method, self.likelihood.ratio, self.df)


def _row(estimate: float, variance: float, method: str, ratio: bool, df: int | None = None) -> Row:
    if not variance > 0 or not math.isfinite(estimate) or df == 0:
        return {}
    wald = Wald(float(estimate), math.sqrt(variance), df)
    return wald.columns(ratio) | {"BETA": wald.estimate, "SE": wald.se, "METHOD": method}


class _Groups:
    """Some rows in named groups, with a term for each group but the reference.

    That is the first group or, if it is empty, the largest.
    """

    def __init__(
        self,
        effects: "Effects",
        rows: np.ndarray,
        group: np.ndarray,
        names: list[str],
        given: Sequence[np.ndarray] = (),
    ) -> None:
        self.names, self.counts = names, effects.counts(rows, group, len(names))
        self.size = np.bincount(group, minlength=len(names))
        above = np.bincount(group, effects.above[rows], len(names))
        self.sparse = np.minimum(above, self.size - above) < SPARSE
        self.reference = 0 if self.size[0] else int(self.size.argmax())
        others = [number for number in np.flatnonzero(self.size).tolist() if number != self.reference]
        self.term = {number: term for term, number in enumerate(others)}
        x = np.vstack([group == np.c_[others], *given])
        self.regression = _Regression(effects, rows, x, None if len(given) else group)

    def row(self, kind: str, number: int, against: int | None = None) -> Row:
        against = self.reference if against is None else against
        row = {"KIND": kind, "TERM": self.names[number], "REF": self.names[against], **self.counts[number]}
        if number == against:
            return row | {"ESTIMATE": float(self.regression.likelihood.ratio)}
        if not self.size[[number, against]].all():
            return row
        weights = {self.term[g]: sign for g, sign in ((number, 1), (against, -1)) if g in self.term}
        return row | self.regression.contrast(weights, bool(self.sparse[[number, against]].any()))


class Effects:
    """Resampling's copies play no part: each row counts once."""

    def __init__(self, design: Design, likelihood: Likelihood, factor_names: list[str]) -> None:
        self.design, self.likelihood, self.factor_names = design, likelihood, factor_names
        self.covariates = design.regressors
        self.related = likelihood.has_relatives(design.row_family)
        self.above = likelihood.at(np.zeros(len(likelihood))).residual > 0  # a case, or an early event
        self.members = {"N": np.ones(len(likelihood), bool)} | class_members(design)
        self.columns = list(dict.fromkeys([*COLUMNS.split()[1:], *self.members]))

    def cost(self, model: Model) -> int:
        """In products of two terms on a row, for one step of its largest fit."""
        cells = min(math.prod(self.design.called_levels[list(model)].tolist()), MOST_TERMS)
        return len(self.likelihood) * (len(self.covariates) + cells) ** 2

    def counts(self, rows: np.ndarray, group: np.ndarray, n_groups: int) -> list[Row]:
        inside = {name: group[member[rows]] for name, member in self.members.items()}
        return rows_of({name: np.bincount(own, minlength=n_groups).tolist() for name, own in inside.items()})

    def of(self, fit: Fit, *, frozen: bool = False) -> list[Row]:
        """`frozen`: other people gave the cells their labels, so high against low risk can be tested."""
        rows, cell, shape = self.design.cells(fit.model)
        if not len(rows):
            return []
        levels = np.array(np.unravel_index(cell, shape))
        names = [self.design.factor_levels[f][:size] for f, size in zip(fit.model, shape, strict=True)]
        cells, found = None, list[Row]()
        with one_thread():
            if np.count_nonzero(np.bincount(cell)) <= MOST_TERMS:
                cells = _Groups(self, rows, cell, list(map(joined, product(*names))))
                found += [cells.row("cell", number) for number in range(len(cells.names))]
            found += self._high_risk(fit, frozen)
            found += self._terms(fit.model, rows, levels, cell)
            if len(shape) == 2:
                found += _within(cells, shape) if cells else []
                found += self._additive(fit.model, rows, levels) if self.likelihood.ratio else []
        return [{column: row.get(column) for column in self.columns} for row in found]

    def _high_risk(self, fit: Fit, frozen: bool) -> Iterator[Row]:
        row_class = np.append(fit.cell_class, -1)[fit.row_cell]
        rows = np.flatnonzero(row_class >= 0)
        if len(np.unique(row_class[rows])) < 2:
            return
        calls = self.design.calls[list(fit.model)][:, rows]
        given = list(regressors(len(rows), None, calls)[1:]) if self.design.interaction else []
        groups = _Groups(self, rows, row_class[rows].astype(int), ["L", "H"], given)
        yield groups.row("high_risk", 0)
        yield groups.row("high_risk", 1) | ({} if frozen else {"P": None})

    def _amounts(self, factor: int, rows: np.ndarray, levels: np.ndarray) -> dict[str, np.ndarray]:
        """A variant's copies of A1, a measurement's SDs from its mean, or an exposure's later levels."""
        design, name = self.design, self.factor_names[factor]
        if factor in design.measures:
            return {f"{name}/SD": design.centred_amounts(factor, rows)}
        if factor >= len(design.calls) - design.n_exposures:
            names = design.factor_levels[factor][: design.called_levels[factor]]
            return {f"{name}={level}": 1.0 * (levels == at) for at, level in enumerate(names) if at}
        if design.dosages is None:
            return {name: 1.0 * levels}
        dosages = design.dosages[factor].take(design.row_sample[rows]).astype(float)
        return {name: np.where(np.isnan(dosages), levels, dosages)}

    def _terms(self, model: Model, rows: np.ndarray, levels: np.ndarray, cell: np.ndarray) -> Iterator[Row]:
        """One regression on the factors' amounts and all their products."""
        amounts = [self._amounts(factor, rows, own) for factor, own in zip(model, levels, strict=True)]
        if not 1 < math.prod(1 + len(own) for own in amounts) <= MOST_TERMS:
            return
        terms = [
            term
            for order in range(len(model))
            for some in combinations(amounts, order + 1)
            for term in product(*(own.items() for own in some))
        ]
        x = np.array([reduce(np.multiply, (values for _, values in term)) for term in terms])
        group = None if any(map(self.design.has_dosages, model)) else cell
        regression, (counts,) = _Regression(self, rows, x, group), self.counts(rows, 0 * rows, 1)
        for at, term in enumerate(terms):
            row = {"KIND": "main" if len(term) == 1 else "product", "TERM": joined(name for name, _ in term)}
            yield row | counts | regression.contrast({at: 1})

    def _additive(self, model: Model, rows: np.ndarray, levels: np.ndarray) -> Iterator[Row]:
        """With a variant's carriers as one level. Intervals are Hosmer and Lemeshow's (1992)."""
        design, names, levels = self.design, [], levels.copy()
        for at, factor in enumerate(model):
            own = design.factor_levels[factor][: design.called_levels[factor]]
            if factor < len(design.calls) - design.n_exposures:
                own, levels[at] = (own[0], own[2][: len(own[2]) // 2] + "/*"), levels[at] > 0
            names.append(own)
        width, group_names = len(names[1]), list(map(joined, product(*names)))
        if len(group_names) > MOST_TERMS:
            return
        groups = _Groups(self, rows, levels[0] * width + levels[1], group_names)
        yield from (groups.row("carrier", number) for number in range(len(group_names)))
        found: dict[str, list[Row]] = {"reri": [], "ap": []}
        for first, second in product(range(width, len(group_names), width), range(1, width)):
            four = [0, first, second, first + second]
            if not groups.size[four].all():
                continue
            terms = [groups.term[number] for number in four[1:]]
            coefficient, covariance, method = groups.regression.estimates(
                terms, bool(groups.sparse[four].any())
            )
            one, other, both = np.exp(coefficient)
            reri = both - one - other + 1
            for kind, value, slope in (
                ("reri", reri, np.array([-one, -other, both])),
                ("ap", reri / both, np.array([-one, -other, one + other - 1]) / both),
            ):
                row = {"KIND": kind, "TERM": group_names[four[3]], "REF": group_names[0]}
                row |= groups.counts[four[3]] | _row(value, slope @ covariance @ slope, method, ratio=False)
                found[kind].append(row)
        yield from found["reri"] + found["ap"]


def _within(cells: _Groups, shape: tuple[int, ...]) -> Iterator[Row]:
    """Each level of one factor against its first, at each level of the other."""
    numbers = np.arange(math.prod(shape)).reshape(shape)
    for first, *others in (*numbers.T.tolist(), *numbers.tolist()):
        yield from (cells.row("within", number, first) for number in others)


def effects_for(design: Design, factor_names: list[str]) -> Effects | None:
    """None where no one regression describes the outcome, as for unordered classes."""
    return None if design.likelihood is None else Effects(design, design.likelihood, factor_names)


def effects_table(models: list[tuple[str, list[Row]]]) -> Table:
    """From each model's name and its rows."""
    rows = [{"SNPS": name} | row for name, effects in models for row in effects]
    return {column: [row[column] for row in rows] for column in (rows[0] if rows else COLUMNS.split())}
