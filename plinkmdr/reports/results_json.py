"""OUT.mdr.json: all that the page and --apply need. It gets sent to others, so it holds nobody's data."""

import hashlib
import json
import math
import platform
import sys
from collections import Counter
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from plinkmdr import __version__
from plinkmdr.inference.entropy import entropies
from plinkmdr.reports.schema import FORMAT, FORMAT_VERSION, Results, without_folders

if TYPE_CHECKING:
    from plinkmdr.cohort.record import Cohort
    from plinkmdr.design.record import Design
    from plinkmdr.inference.result import Result

SMALLEST_SHARED_MEAN = 5  # the mean of fewer rows comes too close to one person's value
ENTROPY_FACTORS = 8  # as many as a graph can show
LISTED_VOTES = 5
NULL_BINS = 30


def document(result: "Result") -> Results:
    """The JSON's content."""
    from plinkmdr.inference.result import rows_of

    cells = rows_of(result.tables["cells"])
    if result.cohort.kind == "quantitative":
        spread = float(result.design.row_outcome.std())
        cells = [cell | {"MEAN": _shared_mean(cell["MEAN"], cell["N"], spread)} for cell in cells]
    libraries = [name for name in ("numpy", "numba", "scipy") if name in sys.modules]
    results = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "versions": {"plinkmdr": __version__, "python": platform.python_version()}
        | {name: sys.modules[name].__version__ for name in libraries},
        "options": asdict(result.options) | {"interaction": result.design.interaction},
        "data_digest": data_digest(result.cohort, result.design),
        "outcome": result.cohort.kind,
        "class_names": list(result.cohort.class_names),
        "study": _study(result),
        "models": [_model(result, index, cells) for index in range(len(result.fits))],
        "top": rows_of(result.tables["top"]),
        "null": _null_distributions(result),
        "entropy": _entropy(result),
        "log": result.log,
    }
    return without_folders(results)


def format_results(results: Results) -> str:
    return json.dumps(results, indent=1, allow_nan=False) + "\n"


def data_digest(cohort: "Cohort", design: "Design") -> str:
    """SHA-256 of what was analysed, whatever file it came from."""
    digest = hashlib.sha256(json.dumps([cohort.factor_names, design.factor_levels]).encode())
    digest.update(np.ascontiguousarray(design.calls).data)
    for numbers in (design.row_outcome, design.row_fold, design.row_unit, design.row_stratum, design.terms):
        digest.update(b"" if numbers is None else np.asarray(numbers, "<f8").tobytes())
    return digest.hexdigest()


def _shared_mean(mean: float, n: int, spread: float) -> float | None:
    """Rounded until the cell's sum is unsure by about an SD, or nested cells would give away a value."""
    return round(mean, round(math.log10(n / spread))) if n >= SMALLEST_SHARED_MEAN else None


def _study(result: "Result") -> dict[str, Any]:
    cohort, design = result.cohort, result.design
    classes = None if cohort.kind == "quantitative" else np.bincount(design.row_outcome.astype(int)).tolist()
    return {
        "design": design.name,
        "rows": len(design.row_outcome),
        "class_rows": classes,
        "variants": len(cohort.variants),
        "variant_status": dict(Counter(cohort.snps.get("STATUS", []))),
        "exposures": list(cohort.exposures),
        "covariates": list(cohort.covariates),
        "forced": [cohort.factor_names[factor] for factor in design.forced],
        "interaction": design.interaction,
        "folds": design.n_folds,
        "replicates": result.tests.n_replicates,
    }


def _model(result: "Result", index: int, cells: list[dict[str, Any]]) -> dict[str, Any]:
    fit, row, cv = result.fits[index], result.best[index], result.tables["cv"]
    order = len(fit.model)
    votes = Counter(name for k, name in zip(cv["ORDER"], cv["SNPS"], strict=True) if k == order)
    return {
        "order": order,
        "final": bool(row["FINAL"]),
        "searched": result.scans[index].n_models,
        "factors": [_factor(result, factor) for factor in fit.model],
        "cell_class": fit.cell_class.tolist(),
        "statistics": row,
        "votes": dict(votes.most_common(LISTED_VOTES)),
        "cells": [
            {column: value for column, value in cell.items() if column not in ("ORDER", "SNPS")}
            for cell in cells
            if cell["ORDER"] == order
        ],
    }


def _factor(result: "Result", factor: int) -> dict[str, Any]:
    cohort, variants = result.cohort, result.cohort.variants
    known = {"name": cohort.factor_names[factor], "levels": list(result.design.factor_levels[factor])}
    if factor >= len(variants):
        return known
    calls = cohort.calls[factor]
    return known | {
        "chrom": variants.chrom[factor],
        "position": int(variants.position[factor]),
        "a1": variants.a1[factor],
        "a2": variants.a2[factor],
        "maf": float(calls[calls >= 0].sum() / max(1, 2 * np.count_nonzero(calls >= 0))),
    }


def _null_distributions(result: "Result") -> dict[str, Any]:
    """Histograms of the replicates' statistics behind P and P_MAXT."""
    tests = result.tests
    if not tests.n_replicates:
        return {}

    def histogram(by_labelling: np.ndarray, observed: float) -> dict[str, Any]:
        counts, edges = np.histogram(by_labelling[1:], NULL_BINS)
        cutoff = float(np.quantile(by_labelling[1:], 0.95))
        return {"edges": edges.tolist(), "counts": counts.tolist(), "cutoff": cutoff, "observed": observed}

    if tests.by_maxt:
        final = result.tables["mdr"]["FINAL"].index(1)
        return {"P_MAXT": histogram(tests.maxt, tests.standardise(final, result.fits[final].statistic))}
    return {
        "P": histogram(tests.final_test_acc, float(tests.final_test_acc[0])),
        "P_MAXT": histogram(tests.maxt, float(tests.maxt[0])),
    }


def _entropy(result: "Result") -> dict[str, Any]:
    """Of the factors in the final model, then in the other best models, then in the top ones."""
    models = [fit.model for fit, row in zip(result.fits, result.best, strict=True) if row["FINAL"]]
    models += [fit.model for fit in result.fits]
    models += [model for scan in result.scans if scan.observed for model in scan.observed.top]
    factors = sorted(list(dict.fromkeys(factor for model in models for factor in model))[:ENTROPY_FACTORS])
    classes = result.design.row_outcome
    if result.cohort.kind == "quantitative":
        median = np.median(classes)
        classes = classes > median if classes.max() > median else classes >= median
    names = result.cohort.factor_names
    return entropies([names[factor] for factor in factors], result.design.calls[factors], classes.astype(int))
