"""Who a model classifies how: the counts behind the report tables."""

from itertools import product
from typing import Any

import numpy as np

from plinkmdr.cohort.record import Cohort
from plinkmdr.design.record import Design
from plinkmdr.engine.record import UNCLASSIFIED, Fit
from plinkmdr.wording import joined

Row = dict[str, Any]


def ratio(numerator: float, denominator: float) -> float | None:
    return float(numerator / denominator) if denominator else None


class RowCounter:
    """Counts a design's rows by the observed outcome. A resampled row counts once for each copy."""

    def __init__(self, cohort: Cohort, design: Design) -> None:
        self.cohort, self.design = cohort, design
        self.copies = np.ones(len(design.row_outcome), np.int64)
        if design.copies:
            self.copies = np.abs(design.labellings.draw(0, 1)[0].astype(np.int64))

    def rows_used(self, fit: Fit) -> int:
        return int(np.count_nonzero(self.copies[fit.row_cell >= 0]))

    def confusion(self, fit: Fit) -> Row:
        """The whole-data classification."""
        return self._confusion(np.where(fit.row_cell >= 0, fit.cell_class[fit.row_cell], UNCLASSIFIED))

    def held_out(self, row_predicted: np.ndarray) -> Row:
        tp, fn, tn, fp = self._confusion(row_predicted).values()
        if tp is None:
            return dict.fromkeys(("SENS", "SPEC", "TEST_OR"))
        return {"SENS": ratio(tp, tp + fn), "SPEC": ratio(tn, tn + fp), "TEST_OR": ratio(tp * tn, fp * fn)}

    def cells(self, fit: Fit) -> list[Row]:
        """A row for each cell, the empty ones too, in the order of Fit.cell_class."""
        outcome, called = self.design.row_outcome, fit.row_cell >= 0

        def total(values: np.ndarray) -> list[Any]:
            sums = np.bincount(fit.row_cell[called], (values * self.copies)[called], len(fit.cell_class))
            return (sums.astype(np.int64) if values.dtype == bool else sums).tolist()

        undefined = [None] * len(fit.cell_class)
        columns: dict[str, list[Any]] = {
            "GENO": [joined(cell) for cell in product(*(self.design.factor_levels[f] for f in fit.model))],
            "CASES": undefined,
            "CONTROLS": undefined,
            "RISK": [{0: "L", 1: "H"}.get(label) for label in fit.cell_class.tolist()],
        }
        if self.cohort.kind == "binary":
            columns |= {"CASES": total(outcome == 1), "CONTROLS": total(outcome == 0)}
        elif self.cohort.kind == "quantitative":
            columns |= {"N": total(called), "MEAN": list(map(ratio, total(outcome), total(called)))}
        else:
            names = dict(enumerate(self.cohort.class_names))
            columns |= {"RISK": undefined, "CLASS": [names.get(label) for label in fit.cell_class.tolist()]}
            columns |= {f"N_{name}": total(outcome == number) for number, name in names.items()}
        return [dict(zip(columns, cell, strict=True)) for cell in zip(*columns.values(), strict=True)]

    def _confusion(self, row_class: np.ndarray) -> Row:
        if self.cohort.kind != "binary":
            return dict.fromkeys(("TP", "FN", "TN", "FP"))
        kind = 3 * (self.design.row_outcome == 1) + row_class - UNCLASSIFIED
        _, tn, fp, _, fn, tp = np.bincount(kind, self.copies, 6).astype(np.int64).tolist()
        return {"TP": tp, "FN": fn, "TN": tn, "FP": fp}
