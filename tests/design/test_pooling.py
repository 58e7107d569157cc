"""Replicates that are summed over pools of rows."""

import numpy as np
import pytest

from plinkmdr.cohort.record import Cohort
from plinkmdr.design import pooling
from plinkmdr.jobs.options import Options
from plinkmdr.outcomes.trait import Trait
from tests import planned
from tests.small_pieces import cut_small

ROWS = 6000


@pytest.fixture(autouse=True)
def few_pools(monkeypatch):
    monkeypatch.setattr(pooling, "POOLS_PER_CELL", 150)


def cohort(trait):
    """Ancestry, which is a covariate, raises the outcome, its spread, and the first variant's frequency."""
    rng = np.random.default_rng(1)
    ancestry = rng.integers(2, size=ROWS)
    calls = rng.binomial(2, [0.1 + 0.5 * ancestry, *np.full((7, ROWS), 0.3)])
    calls[rng.random(calls.shape) < 0.02] = -1
    known = {"covariates": {"ancestry": 1.0 * ancestry}}
    if trait:
        return Cohort.from_arrays(calls, ancestry + rng.gamma(2, 1 + ancestry), kind=Trait(), **known)
    return Cohort.from_arrays(calls, rng.random(ROWS) < 0.03 + 0.1 * ancestry, **known)


@pytest.mark.parametrize("trait", [False, True])
def test_pools_keep_to_folds_and_their_weights_to_the_regression(trait):
    design = planned.build_design(cohort(trait), Options(order=2))
    pools = pooling.pooled(design)
    assert 1200 < len(pools.row_fold) < 1400
    assert np.array_equal(pools.row_fold[pools.labellings.pool], design.row_fold)
    weights, ancestry = pools.labellings.draw(1, 5), cohort(trait).covariates["ancestry"][pools.row_sample]
    rounding = (0.005 if trait else 0.02) * np.linalg.norm(weights, axis=1)[:, None]
    assert (np.abs(weights @ np.c_[ancestry, 1 - ancestry]) < rounding).all()


@pytest.mark.parametrize("interaction", [False, True])
@pytest.mark.parametrize("trait", [False, True])
@pytest.mark.exhaustive
def test_replicates_reach_as_high_on_pools_as_on_all_rows(trait, interaction, monkeypatch):
    def scan():
        design = planned.build_design(
            cohort(trait), options := Options(order=2, interaction=interaction, threads=1)
        )
        return design.pools, planned.scan(design, options, range(1000))[0]

    (pools, pooled), _ = scan(), monkeypatch.setattr(pooling, "POOLS_PER_CELL", ROWS)
    none, whole = scan()
    assert pools and not none
    assert (pooled.observed.top, pooled.max_acc[0]) == (whole.observed.top, whole.max_acc[0])
    for name in ("max_statistic", "max_acc", "highest", *(() if interaction else ("test_acc",))):
        ours, theirs = (getattr(each, name)[1:] for each in (pooled, whole))
        gap = np.quantile(ours, 0.9, axis=0) - np.quantile(theirs, 0.9, axis=0)
        assert (np.abs(gap) < 0.3 * theirs.std(axis=0)).all(), name


@pytest.mark.parametrize("interaction", [False, True])
@pytest.mark.exhaustive
def test_threads_batches_and_pieces_change_nothing(interaction, monkeypatch):
    def tables(threads):
        options = Options(order=(1, 2), interaction=interaction, mperm=199, top=5, threads=threads)
        return planned.analyse(cohort(True), options).tables

    whole = tables(1)
    cut_small(monkeypatch)
    assert tables(3) == whole
