"""From a cohort to its design: the rows, their folds, their weights, and what a replicate exchanges."""

import logging
from dataclasses import replace
from functools import partial

import numpy as np

from plinkmdr.base.draws import stream
from plinkmdr.base.machine import held_bytes, memory_bytes
from plinkmdr.cohort.record import Cohort
from plinkmdr.design.folds import Folds, make_folds
from plinkmdr.design.missing import treat_missing, unknown_sex
from plinkmdr.design.pooling import pool_count
from plinkmdr.design.record import Design
from plinkmdr.design.rows import Rows, sex_linked
from plinkmdr.design.samplings.base import Sampling
from plinkmdr.design.settings import DesignSettings
from plinkmdr.fitting.groups import indicators
from plinkmdr.fitting.main_effects import MainEffects
from plinkmdr.fitting.residuals import NullModel, check_room
from plinkmdr.fitting.weights import Fields

logger = logging.getLogger(__name__)


def build_design(cohort: Cohort, sampling: Sampling, settings: DesignSettings) -> Design:
    adjusted = settings.interaction or bool(cohort.covariates) or cohort.kind.regressed or sampling.regressed
    rows = sampling.rows(cohort, settings.seed)
    calls, factor_levels = rows.calls, cohort.factor_levels
    if not cohort.stored:
        calls, factor_levels = treat_missing(cohort, rows, settings)
    elif sex_linked(cohort):
        unknown_sex(cohort, rows)
    by_status = not adjusted and rows.unit is None and rows.cluster is None
    folds = make_folds(cohort, rows, settings, (sampling.unit, sampling.units), by_status)
    if not cohort.stored:  # whose rows, of unrelated people in no folds, are in order
        order = np.lexsort((rows.sample if rows.unit is None else rows.unit, folds.row_fold))
        rows, folds = replace(rows, calls=calls).take(order), replace(folds, row_fold=folds.row_fold[order])

    weigh = partial(_residuals, sampling) if adjusted else sampling.weigh
    fields: Fields = {
        "row_unit": rows.unit,
        "row_stratum": rows.stratum,
        "row_cluster": rows.cluster,
        "product_share": sampling.product_share or cohort.kind.product_share,
        "statistic": sampling.statistic(cohort.kind),
    }
    fields |= weigh(cohort, rows, folds, settings, stream(settings.seed, "replicates"))
    cohort.kind.warn_if_small(rows.outcome)
    design = Design(
        name=sampling.title(cohort.kind, rows),
        kind=cohort.kind,
        calls=rows.calls,
        factor_levels=factor_levels,
        row_sample=rows.sample,
        row_outcome=rows.outcome,
        row_fold=folds.row_fold,
        n_folds=folds.count,
        forced=cohort.forced,
        factor_set=cohort.factor_set,
        dosages=cohort.dosages if sampling.real_people else None,
        measures={cohort.factor_names.index(name): values for name, values in cohort.measures.items()},
        n_exposures=len(cohort.exposures),
        missing_level=np.array(
            [len(a) > len(b) for a, b in zip(factor_levels, cohort.factor_levels, strict=True)]
        ),
        **fields,
    )
    return replace(design, pools=pool_count(design, settings.order[1]) if settings.mperm else None)


def _residuals(
    sampling: Sampling, cohort: Cohort, rows: Rows, folds: Folds, settings: DesignSettings, seed: int
) -> Fields:
    """Of a regression on the covariates, the clusters and, if asked, the main effects."""
    n_terms = 1 + len(cohort.covariates) + (0 if rows.cluster is None else int(rows.cluster.max()))
    check_room(
        len(rows),
        n_terms,
        memory_bytes(settings.memory) - held_bytes(0 if cohort.stored else len(rows.calls), len(rows)),
    )
    columns = [np.empty((len(rows), 0)), *(values[rows.sample] for values in cohort.covariates.values())]
    terms = regressors = np.column_stack(
        columns if rows.cluster is None else [*columns, indicators(rows.cluster)]
    )
    if not folds.blind and rows.stratum is None:
        logger.info("The folds of --folds may have been dealt by outcome, so they are a covariate too.")
        regressors = np.column_stack([terms, indicators(folds.row_fold)])
    main_effects = MainEffects(rows.calls) if settings.interaction else None
    searched = None if cohort.stored else rows.calls
    null = NullModel(regressors, main_effects, seed, rows.cluster, searched, bool(settings.mperm))
    fields = sampling.adjusted(cohort.kind, rows, null)
    return fields | {"terms": terms if terms.size else None, "interaction": settings.interaction}
