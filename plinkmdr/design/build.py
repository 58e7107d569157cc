"""From a cohort to its design: the rows, their folds, their weights, and what a replicate exchanges."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from plinkmdr.cohort.record import Cohort
from plinkmdr.design.draws import Shuffles, Swaps, stream
from plinkmdr.design.folds import Folds, make_folds
from plinkmdr.design.missing import treat_missing
from plinkmdr.design.pairs import pair_rows
from plinkmdr.design.pedigree import refuse_relatives
from plinkmdr.design.record import Design
from plinkmdr.design.rows import Rows, indicators, matched_rows, mixed, number_groups, unrelated_rows
from plinkmdr.design.rules import check_design, removes_main_effects
from plinkmdr.design.weights import balanced_weights, centred_weights, resampled_weights, threshold_for
from plinkmdr.errors import InputError
from plinkmdr.options import Options

logger = logging.getLogger(__name__)

Fields = dict[str, Any]  # some of a Design's

FEW_PER_CLASS = 50
# A logistic regression with a term for each cluster overstates effects in small clusters, and is slow
# with many. Past these bounds P_INT conditions on the clusters, as it does on matched sets.
SMALL_CLUSTER, MANY_CLUSTERS = 20, 50


def build_design(cohort: Cohort, options: Options) -> Design:
    """The design that the options and the cohort's sets, clusters, covariates and outcome call for."""
    check_design(cohort, options)
    interaction = removes_main_effects(cohort, options)
    adjusted = interaction or bool(cohort.covariates) or cohort.kind == "quantitative"

    rows = _rows(cohort, options)
    calls, factor_levels = treat_missing(cohort, rows, options)
    by_status = not adjusted and rows.unit is None and rows.cluster is None
    folds = make_folds(cohort, rows, options, by_status=by_status)
    order = np.lexsort((rows.sample if rows.unit is None else rows.unit, folds.row_fold))
    rows, folds = replace(rows, calls=calls).take(order), replace(folds, row_fold=folds.row_fold[order])

    seed = stream(options.seed, "replicates")
    if adjusted:
        particular = _adjusted(cohort, rows, folds, interaction, seed, options.memory_bytes)
    elif rows.unit is not None:
        particular = _paired(rows, options, seed)
    else:
        particular = _unrelated(cohort, rows, folds, options, seed)
    if cohort.kind == "binary" and min(rows.outcome.sum(), (1 - rows.outcome).sum()) < FEW_PER_CLASS:
        logger.warning(
            f"With under {FEW_PER_CLASS} cases or {FEW_PER_CLASS} controls, prediction error is biased and "
            "unstable."
        )
    return Design(
        name=_name(cohort, rows, options),
        calls=rows.calls,
        factor_levels=factor_levels,
        row_sample=rows.sample,
        row_outcome=rows.outcome,
        row_fold=folds.row_fold,
        n_folds=folds.count,
        forced=cohort.forced,
        factor_set=cohort.factor_set,
        **particular,
    )


def _rows(cohort: Cohort, options: Options) -> Rows:
    if options.family_design:
        return pair_rows(cohort, options)
    rows = unrelated_rows(cohort) if cohort.matched_set is None else matched_rows(cohort, cohort.matched_set)
    refuse_relatives(cohort.samples[rows.sample])
    return rows


def _unrelated(cohort: Cohort, rows: Rows, folds: Folds, options: Options, seed: int) -> Fields:
    """Classes that replicates shuffle within clusters, and within folds that may have seen them."""
    keys = ([] if folds.blind else [folds.row_fold]) + ([] if rows.cluster is None else [rows.cluster])
    group = number_groups(*keys) if keys else np.zeros(len(rows), np.int64)
    if options.mperm and not mixed(rows.outcome, group).any():
        raise InputError(
            "Within each fold of --folds (and each cluster) everyone has the same outcome, so a replicate "
            "has nothing to shuffle. Mix the outcomes in the folds, or use --cv."
        )
    status = rows.outcome.astype(np.int16)
    if options.resample:
        by_person = np.argsort(rows.sample)  # so that who is drawn does not depend on the folds
        weights = resampled_weights(status[by_person], options)[rows.sample]
        return {"labellings": Shuffles(weights, group, seed), "copies": True}
    if rows.cluster is not None and cohort.kind == "binary":
        return _centred(status, rows.cluster, group, seed) | _cluster_terms(rows.cluster)
    plain_accuracy = options.fitness == "accuracy"
    class_weight = (-1, 1) if plain_accuracy else balanced_weights(np.bincount(status).tolist())
    return {
        "labellings": Shuffles(status, group, seed),
        "class_weight": class_weight,
        "threshold": threshold_for(options, class_weight),
        "recentre": not plain_accuracy and options.threshold is None,
        "terms": None if rows.cluster is None else indicators(rows.cluster),
    }


def _paired(rows: Rows, options: Options, seed: int) -> Fields:
    """Pairs whose sides replicates swap a family at a time, or matched sets that they shuffle."""
    assert rows.unit is not None and rows.stratum is not None
    status = rows.outcome.astype(np.int16)
    groups = {"row_unit": rows.unit, "row_stratum": rows.stratum}
    if options.family_design:
        return groups | {
            "labellings": Swaps(status, rows.unit, seed),
            "class_weight": (-1, 1),
            "pdt": options.pdt,
        }
    return groups | _centred(status, rows.stratum, rows.stratum, seed)


def _centred(status: np.ndarray, compared: np.ndarray, shuffled: np.ndarray, seed: int) -> Fields:
    """Status minus the mean of the group it is compared in; as two classes, the faster form, if it can be."""
    weights = centred_weights(status, compared)
    values = np.unique(weights).tolist()
    if len(values) == 2:
        return {"labellings": Shuffles(status, shuffled, seed), "class_weight": tuple(values)}
    return {"labellings": Shuffles(weights, shuffled, seed)}


def _adjusted(cohort: Cohort, rows: Rows, folds: Folds, interaction: bool, seed: int, memory: int) -> Fields:
    """Residuals of a regression on the covariates, the clusters and, if asked, the main effects."""
    from plinkmdr.design.adjusted import residual_labellings

    columns = [np.empty((len(rows), 0)), *(values[rows.sample] for values in cohort.covariates.values())]
    terms = np.column_stack(columns if rows.cluster is None else [*columns, indicators(rows.cluster)])
    regressors = terms
    if not folds.blind:
        logger.info("The folds of --folds may have been dealt by outcome, so they are a covariate too.")
        regressors = np.column_stack([terms, indicators(folds.row_fold)])
    main_effects = rows.calls if interaction else None
    labellings = residual_labellings(
        rows.outcome, cohort.kind, regressors, main_effects, seed, rows.cluster, memory, rows.calls
    )
    return {
        "labellings": labellings,
        "terms": terms if terms.size else None,
        "normalise": True,
        "interaction": interaction,
    }


def _cluster_terms(cluster: np.ndarray) -> Fields:
    """How P_INT is to allow for clusters."""
    if cluster.max() + 1 > min(len(cluster) / SMALL_CLUSTER, MANY_CLUSTERS):
        return {"row_stratum": cluster}
    return {"terms": indicators(cluster)}


def _name(cohort: Cohort, rows: Rows, options: Options) -> str:
    if options.pdt:
        return "pedigrees (MDR-PDT)"
    if options.sib_pairs:
        return "discordant sib pairs" + (", one from each family" if options.sib_pairs == "one" else "")
    if options.family_design:
        return "affected children and their pseudo-controls"
    if cohort.matched_set is not None:
        return "matched cases and controls"
    name = {
        "binary": "unrelated cases and controls",
        "quantitative": "unrelated people with a quantitative trait",
        "multiclass": "unrelated people in several classes",
    }[cohort.kind]
    if options.resample:
        return f"{name}, {options.resample}-sampled"
    return name if rows.cluster is None else f"{name}, within clusters"
