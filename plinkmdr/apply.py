"""The --apply job: walk the stages with the frozen models of an earlier search."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from plinkmdr.cohort.harmonise import (
    PROBLEMS,
    Factor,
    Match,
    harmonise,
    load_factors,
    match_factors,
    match_table,
)
from plinkmdr.cohort.people import Held
from plinkmdr.cohort.record import Cohort
from plinkmdr.design import build_design
from plinkmdr.design.missing import MISSING_EXPOSURE, MISSING_GENOTYPE
from plinkmdr.design.rules import check_design
from plinkmdr.design.uneven import following_outcome
from plinkmdr.errors import InputError, OpenError, UsageError
from plinkmdr.inference.replication import replicate, row_cells, row_classes
from plinkmdr.options import Options
from plinkmdr.readers.rows import key
from plinkmdr.readers.tables import read_ids
from plinkmdr.records import MISSING, Samples
from plinkmdr.reports.finding import listed
from plinkmdr.reports.replication import Replication, make_replication, risk_table
from plinkmdr.reports.schema import Results
from plinkmdr.wording import joined

logger = logging.getLogger(__name__)

Frozen = dict[str, Any]  # a model, as OUT.mdr.json has it


def apply_models(results: Results, options: Options, held: Held) -> Replication:
    """Test the best model of each order in `results`, and write nothing."""
    models = _chosen(results, options)
    cohort, everyone = load_factors(_factors(models), options, held)
    _check_outcome(results, cohort, options)
    lacking = _lacking_adjustments(results, cohort, options)
    matches = match_factors(_factors(models), cohort, options.same_strand)
    match_of = {factor["name"]: match for factor, match in zip(_factors(models), matches, strict=True)}
    snps = match_table(_factors(models), matches, cohort)
    models = _applicable(models, match_of, options)
    factors = _factors(models)
    matches = [match_of[factor["name"]] for factor in factors]
    cohort, everyone = harmonise(cohort, factors, matches), harmonise(everyone, factors, matches)

    missing = _missing_geno(results, cohort, options)
    design = build_design(cohort, _design_options(results, cohort, options, missing))
    levels = [tuple(factor["levels"]) for factor in factors]
    if missing == "level":
        design = replace(design, calls=_missing_as_level(design.calls, factors))
        everyone = replace(everyone, calls=_missing_as_level(everyone.calls, factors))
    design = replace(design, factor_levels=levels)
    frozen = {
        tuple(cohort.factor_names.index(factor["name"]) for factor in model["factors"]): np.array(
            model["cell_class"], np.int8
        )
        for model in models
    }
    rows, cells = replicate(cohort, design, frozen, options.mperm)

    table, cell_table = [], []
    for model, row, its_cells in zip(models, rows, cells, strict=True):
        title = {"ORDER": model["order"], "SNPS": _name(model)}
        table.append(title | row | {"FINAL": int(model["final"])})
        cell_table += [title | cell for cell in its_cells]
    classes = {
        len(model): row_classes(
            row_cells(everyone.calls[list(model)], [len(levels[f]) for f in model]), cell_class
        )
        for model, cell_class in frozen.items()
    }
    fresh = not all(map(_same_counts, models, cells))
    shared = _searched_ids(cohort.samples[np.unique(design.row_sample)], options)
    return make_replication(
        design, table, cell_table, snps, risk_table(everyone, classes), fresh, shared, lacking
    )


def _searched_ids(samples: Samples, options: Options) -> int:
    """How many of these people's IDs the search lists in its OUT.mdr.folds, if that is beside the JSON."""
    try:
        return int(read_ids(str(options.apply).removesuffix(".json") + ".folds", "--apply", samples).sum())
    except (OpenError, InputError):  # it is absent, or lists none of them
        return 0


def _same_counts(model: Frozen, cells: list[dict[str, Any]]) -> bool:
    """Whether every cell holds what it held in the search, as it does if these are the same people."""
    return all(
        cell.get(column) == count
        for cell, searched in zip(cells, model["cells"], strict=True)
        for column, count in searched.items()
        if column != "MEAN"
    )


def _name(model: Frozen) -> str:
    return joined(factor["name"] for factor in model["factors"])


def _factors(models: list[Frozen]) -> list[Factor]:
    """Each once, variants first."""
    by_name = {factor["name"]: factor for model in models for factor in model["factors"]}
    return sorted(by_name.values(), key=lambda factor: "a1" not in factor)


def _chosen(results: Results, options: Options) -> list[Frozen]:
    lowest, highest = options.order
    models = [model for model in results["models"] if lowest <= model["order"] <= highest]
    if not models:
        orders = ", ".join(str(model["order"]) for model in results["models"])
        raise UsageError(f"{options.apply} has no model of that --order. Its orders are {orders}.")
    if not any("a1" in factor for factor in _factors(models)):
        raise UsageError(
            f"The models chosen from {options.apply} hold only exposures. --apply needs a variant."
        )
    return models


def _check_outcome(results: Results, cohort: Cohort, options: Options) -> None:
    """High and low risk suit a status or a trait alike; classes suit only the same classes."""
    if results["class_names"] != list(cohort.class_names):
        theirs, ours = (
            f"the classes {', '.join(names)}" if names else "no classes"
            for names in (results["class_names"], cohort.class_names)
        )
        raise InputError(
            f"The outcome of {options.apply} has {theirs}, but this one has {ours}. Give the same kind of "
            "outcome, with --multiclass in both runs or in neither."
        )


def _lacking_adjustments(results: Results, cohort: Cohort, options: Options) -> list[str]:
    """What the search allowed for and this test does not. Without --unadjusted, any is refused."""
    if options.family_design or cohort.matched_set is not None:
        return []
    given = [key(name) for name in (*cohort.adjusted_for, options.within_name) if name]
    terms = (term for term in results["study"]["covariates"] if key(term) not in given)
    lacking = [t.partition("=")[0] for t in terms if not any(key(t).startswith(f"{name}=") for name in given)]
    clusters = results["options"]["within_name"]
    if results["options"]["within"] and cohort.cluster is None and key(clusters or "") not in given:
        lacking.append("clusters (--within)")
    lacking = list(dict.fromkeys(lacking))
    if lacking and not options.unadjusted:
        raise UsageError(
            f"The models were found with adjustment for {listed(lacking)}, without which null data can "
            "replicate. Give them under the same names (--covar, --condition, --within), or add --unadjusted."
        )
    return lacking


def _missing_geno(results: Results, cohort: Cohort, options: Options) -> str:
    """The search's treatment of missing calls, unless they follow the outcome here."""
    treatment = "impute" if options.missing_geno == "impute" else results["options"]["missing_geno"]
    if treatment == "skip" or options.family_design or cohort.matched_set is not None:
        return treatment  # the sides of a pair or set lack the same calls
    cluster = np.zeros(len(cohort.outcome), np.int64) if cohort.cluster is None else cohort.cluster
    if following_outcome(cohort.calls, cohort, cluster):
        logger.info("Missing calls follow the outcome here, so their rows are skipped.")
        return "skip"
    return treatment


def _applicable(models: list[Frozen], match_of: dict[str, Match], options: Options) -> list[Frozen]:
    """Leave out the models that lack a factor; but the final one is what the user came for."""
    usable = []
    for model in models:
        lacking = [f["name"] for f in model["factors"] if match_of[f["name"]].status in PROBLEMS]
        if not lacking:
            usable.append(model)
            continue
        problem = f"Cannot apply {_name(model)}: {lacking[0]} {PROBLEMS[match_of[lacking[0]].status]}."
        if model["final"] or (model is models[-1] and not usable):
            raise InputError(f"{problem} Mend that, or choose another model of {options.apply} with --order.")
        logger.warning(problem)
    return usable


def _design_options(results: Results, cohort: Cohort, options: Options, missing: str) -> Options:
    """No folds or resampling. Models found beyond the main effects are tested so too, if they can be."""
    options = replace(options, cv=0, missing_geno="impute" if missing == "impute" else "skip")
    if options.interaction is None and results["options"]["interaction"]:
        try:
            check_design(cohort, replace(options, interaction=True))
            return replace(options, interaction=True)
        except UsageError:
            logger.info("This design cannot remove main effects, so P tests association alone.")
    return replace(options, interaction=bool(options.interaction))


def _missing_as_level(calls: np.ndarray, factors: list[Factor]) -> np.ndarray:
    """Give missing calls the level that --missing-geno level added to a factor, if it added one."""
    last = [
        len(f["levels"]) - 1 if f["levels"][-1] in (MISSING_GENOTYPE, MISSING_EXPOSURE) else MISSING
        for f in factors
    ]
    return np.where(calls == MISSING, np.array(last, np.int8)[:, None], calls)
