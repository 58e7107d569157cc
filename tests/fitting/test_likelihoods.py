"""Each regression's estimates against statsmodels'."""

import numpy as np
import pytest
import statsmodels.api as sm
from statsmodels.discrete.conditional_models import ConditionalLogit
from statsmodels.miscmodels.ordinal_model import OrderedModel

from plinkmdr.fitting import by_cell
from plinkmdr.fitting.likelihoods.conditional import Conditional
from plinkmdr.fitting.likelihoods.cox import Cox
from plinkmdr.fitting.likelihoods.linear import Linear
from plinkmdr.fitting.likelihoods.logistic import Logistic
from plinkmdr.fitting.likelihoods.proportional_odds import ProportionalOdds
from plinkmdr.fitting.logistic_term import _multinomial
from plinkmdr.fitting.top_term import ModelTable, full_contrasts
from plinkmdr.outcomes.status import Status

N = 400
RNG = np.random.default_rng(20)
TERMS = np.array([RNG.binomial(2, 0.3, N), 60 + 9 * RNG.normal(size=N), RNG.random(N) < 0.2])
X = np.vstack([np.ones(N), TERMS])
LIABILITY = np.array([0.5, 0.05, -0.7]) @ TERMS - 3 + RNG.logistic(size=N)
EVENT, STRATUM, SET = RNG.random(N) < 0.7, RNG.integers(3, size=N), np.arange(N) // 4


def assert_agrees(likelihood, theirs, which):
    ours = likelihood.estimates(X)
    np.testing.assert_allclose(ours.coefficient[1:], np.asarray(theirs.params)[which], rtol=2e-5)
    np.testing.assert_allclose(
        ours.covariance.diagonal()[1:] ** 0.5, np.asarray(theirs.bse)[which], rtol=5e-5
    )


def test_logistic_and_linear():
    status = 1.0 * (LIABILITY > 0)
    assert_agrees(Logistic(status), sm.Logit(status, X.T).fit(disp=0), np.s_[1:])
    assert_agrees(Linear(LIABILITY), sm.OLS(LIABILITY, X.T).fit(), np.s_[1:])


@pytest.mark.parametrize("digits", [9, 0])
def test_cox_with_strata_and_ties(digits):
    time = np.exp(-LIABILITY / 3).round(digits) + 1
    theirs = sm.PHReg(time, TERMS.T, EVENT, strata=STRATUM, ties="efron").fit()
    assert_agrees(Cox(time, EVENT, STRATUM), theirs, np.s_[:])
    assert np.isnan(Cox(time, EVENT, STRATUM).estimates(X).coefficient[0])


def test_proportional_odds():
    grade = np.digitize(LIABILITY, [0, 1, 3])
    theirs = OrderedModel(grade, TERMS.T - TERMS.mean(axis=1), distr="logit").fit(method="newton", disp=0)
    assert_agrees(ProportionalOdds(3.0 * grade), theirs, np.s_[:3])


def test_conditional():
    case = LIABILITY.reshape(-1, 4).max(axis=1)[SET] == LIABILITY
    theirs = ConditionalLogit(1 * case, TERMS.T, groups=SET).fit(method="newton", disp=0)
    assert_agrees(Conditional(case, SET), theirs, np.s_[:])


def test_a_copy_of_each_person_in_their_family_adds_no_information():
    twice = np.r_[:N, :N]
    once, copied = Linear(LIABILITY).estimates(X), Linear(LIABILITY[twice]).estimates(X[:, twice], twice)
    np.testing.assert_allclose(copied.covariance.diagonal(), once.covariance.diagonal(), rtol=0.15)


def test_a_term_that_separates_or_repeats_has_no_estimate():
    status = 1.0 * (LIABILITY > 0)
    x = np.vstack([X, X[3], status * (np.arange(N) < 20)])
    assert np.isnan(Logistic(status).estimates(x).coefficient).tolist() == [False] * 3 + [True] * 3


def test_a_top_term_that_separation_hides_among_relatives_has_no_degrees_of_freedom():
    table = ModelTable(np.full(4, 20), full_contrasts((2, 2)), np.array([0.0, 0, 0, 1]))
    status = 1.0 * (np.arange(80) % 2 * (np.arange(80) < 40))
    test = Status().test_relatives(table, status, np.empty((0, 80)), np.arange(80) // 2)
    assert np.isnan(test.p_raw) and test.df == 0


def test_classes_with_vast_odds_have_a_finite_likelihood():
    likelihood, share = _multinomial(np.eye(2), np.array([[900.0, 0], [899, 0]]))
    assert likelihood == pytest.approx(-np.log1p(np.exp(-1)) - np.log(3))
    assert share[:, 1] == pytest.approx(1 / 3)


def test_sums_by_cell_round_alike_wherever_their_arrays_lie():
    """Compiled loops that write go one row at a time if what they read lies close by."""

    def total(values, gap):
        memory, sums, n = np.r_[values, np.zeros(2000)], np.zeros((1, 1)), len(values)
        room = memory[n + gap :][: 2 * by_cell.CHUNK].reshape(2, -1)
        by_cell._add_moments(memory[:n][None], np.ones(n), np.array([n]), room, sums, np.zeros((4, 4)))
        return sums.item()

    for seed in range(200):
        values = np.random.default_rng(seed).normal(size=4 + seed % 60)
        assert total(values, 0) == total(values, 1000)
