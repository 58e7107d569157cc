"""P_INT against statsmodels, with every lower term written out."""

import warnings
from itertools import combinations

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import linalg, stats
from statsmodels.discrete.conditional_models import ConditionalLogit
from threadpoolctl import threadpool_limits

from plinkmdr.design.record import Design
from plinkmdr.fitting.top_term import HIGH_PRODUCT_SHARE, PRODUCT_SHARE, InteractionTest
from plinkmdr.inference import interaction
from plinkmdr.outcomes.status import Status
from plinkmdr.outcomes.trait import Trait


@pytest.fixture(autouse=True)
def small_fits_are_faster_on_one_thread():
    with threadpool_limits(1):
        yield


def p_int(calls, outcome, *, as_given=True, **known):
    """`as_given` leaves out the products with covariates, and a trait's ranks."""
    n = len(outcome)
    design = Design(
        name="",
        kind=Trait() if (outcome % 1).any() else Status(),
        calls=calls.astype(np.int8),
        factor_levels=[tuple("0123"[: max(3, factor.max() + 1)]) for factor in calls],
        row_sample=np.arange(n),
        row_outcome=outcome.astype(float),
        row_fold=np.zeros(n, int),
        n_folds=0,
        labellings=None,
        **known,
    )
    interactions = interaction.Interactions(design)
    if as_given:
        interactions.scales, interactions.covariates._products = interactions.scales[:1], lambda *_: []
    return interactions.test([tuple(range(len(calls)))])[0]


def regressors(calls, covariates):
    """Independent columns for the lower terms, and for the whole model with the lower terms first."""

    def cells(factors):
        cell = np.unique(calls[list(factors)], axis=1, return_inverse=True)[1].ravel()
        return np.eye(cell.max() + 1)[cell]

    order = len(calls)
    lower = linalg.orth(np.hstack([covariates, *map(cells, combinations(range(order), order - 1))]), 1e-9)
    whole = cells(range(order))
    added, length, _ = linalg.svd(whole - lower @ (lower.T @ whole), full_matrices=False)
    scale = np.sqrt(len(lower))
    return lower * scale, np.hstack([lower, added[:, length > 1e-7]]) * scale


def sample(seed, n, order, n_covariates, maf=(0.1, 0.5), missing=0.03):
    rng = np.random.default_rng(seed)
    calls = rng.binomial(2, rng.uniform(*maf, (order, 1)), (order, n))
    covariates = rng.normal(size=(n, n_covariates))
    effect = 0.4 * calls[0] + 0.4 * (calls > 0).all(axis=0) + 0.5 * covariates.sum(axis=1) - 0.5
    calls[rng.random(calls.shape) < missing] = -1
    return rng, calls, covariates, effect


def blended(ratio, score):
    return min(ratio, (2 * ratio + score) / 3)


def check_binary(calls, status, covariates):
    test = p_int(calls, status, terms=covariates if covariates.size else None)
    called = (calls >= 0).all(axis=0)
    lower, whole = regressors(calls[:, called], covariates[called])
    df = whole.shape[1] - lower.shape[1]
    assert test.df == df
    if not df:
        assert np.isnan(test.p_raw)
        return
    with warnings.catch_warnings(action="ignore"):  # of separation
        null, full = (
            sm.GLM(status[called] * 1.0, x, family=sm.families.Binomial()).fit() for x in (lower, whole)
        )
        score = null.score_test(exog_extra=whole[:, -df:])[0].item()
    if np.isnan(score):  # statsmodels cannot invert the information of a separated fit
        weighted = whole * np.sqrt(null.mu * (1 - null.mu))[:, None]
        score = np.sum((weighted @ linalg.lstsq(weighted, null.resid_pearson, cond=1e-6)[0]) ** 2)
    deflation = 1 / (1 + lower.shape[1] / np.sum(2 * null.mu * (1 - null.mu)))
    expected = np.array([null.deviance - full.deviance, score]) * (deflation if covariates.size else 1)
    assert test.chi_squares == pytest.approx(expected, abs=1e-5)
    assert test.p_raw == pytest.approx(
        stats.chi2.sf(
            max((blended if whole.shape[1] - covariates.shape[1] <= 9 else min)(*test.chi_squares), 0), df
        ),
        rel=1e-10,
    )
    product = calls[:, called].prod(axis=0)
    with warnings.catch_warnings(action="ignore"):
        one_more = sm.GLM(status[called] * 1.0, np.c_[lower, product], family=sm.families.Binomial()).fit()
        score = null.score_test(exog_extra=product[:, None])[0].item()
    if len(calls) == 2:  # statsmodels' score test fails on the separated fits of larger tables
        assert stats.chi2.isf(test.p_product, 1) == pytest.approx(
            deflation * blended(null.deviance - one_more.deviance, score), abs=1e-4
        )


@pytest.mark.parametrize("n_covariates", [0, 3])
@pytest.mark.parametrize("order", [2, 3, 4])
@pytest.mark.parametrize("seed", range(3))
def test_binary_parts(seed, order, n_covariates):
    rng, calls, covariates, effect = sample(seed, 500, order, n_covariates)
    check_binary(calls, effect + rng.logistic(size=500) > 0, covariates)


def test_covariates_that_repeat_each_other_or_the_models_terms():
    rng, calls, covariates, effect = sample(1, 600, 2, 2, maf=(0.4, 0.5), missing=0)
    status = effect + rng.logistic(size=600) > 0
    both = (calls == 1).all(axis=0)
    covariates = np.c_[covariates, covariates @ [2, 1], np.ones(600), calls[0], both + covariates[:, 0]]
    check_binary(calls, status, covariates)
    assert p_int(calls, status, terms=covariates).df == 3


def test_a_covariate_level_with_one_class():
    rng, calls, covariates, effect = sample(2, 600, 2, 1)
    status = effect + rng.logistic(size=600) > 0
    check_binary(calls, status, np.c_[covariates, status & (np.arange(600) < 80)])


def test_no_test_at_order_one_or_without_a_contrast():
    calls = np.array([[0, 0, 1, 1, 0, 0], [0, 0, 0, 0, 1, 1]])
    status = np.array([0, 1, 0, 1, 0, 1])
    for model in (calls[:1], calls, calls[[0, 0]], np.full((2, 6), -1)):
        test = p_int(model, status)
        assert (test.df, np.isnan(test.p_raw)) == (0, True)


def test_order_seven_has_128_contrasts_and_ignores_the_thread_count():
    rng = np.random.default_rng(1)
    calls, status = rng.integers(3, size=(7, 60_000)), rng.random(60_000) < 0.5
    tests = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            tests.append(p_int(calls, status))
    assert tests[0] == tests[1]
    assert tests[0].df == 128
    # A covariate that is balanced within every cell and class changes nothing.
    twice = p_int(np.tile(calls, 2), np.tile(status, 2), terms=np.repeat([[0.0], [1.0]], 60_000, axis=0))
    assert twice.chi_squares == pytest.approx(
        2 * np.array(tests[0].chi_squares) / (1 + 2060 / 60_000), rel=3e-3
    )


@pytest.mark.parametrize("n_covariates", [0, 2])
@pytest.mark.parametrize("order", [2, 3])
def test_quantitative_parts_on_cells_of_twenty(order, n_covariates):
    rng, calls, covariates, effect = sample(order, 1500, order, n_covariates, maf=(0.25, 0.3))
    trait = 100 + effect + rng.normal(size=1500)
    test = p_int(calls, trait, terms=covariates if n_covariates else None)
    _, cell, size = np.unique(calls, axis=1, return_inverse=True, return_counts=True)
    used = (calls >= 0).all(axis=0) & (size[cell.ravel()] >= 20)
    lower, whole = regressors(calls[:, used], covariates[used])
    null, full = (sm.OLS(trait[used], x).fit() for x in (lower, whole))
    f, p, df = full.compare_f_test(null)
    # Wooldridge's form of the robust score test: regress ones on the added terms times the residuals.
    ones = sm.OLS(np.ones(used.sum()), whole[:, lower.shape[1] :] * null.resid[:, None]).fit()
    robust = (used.sum() - ones.ssr) * null.df_resid / used.sum()
    assert test.chi_squares == pytest.approx((f * df, robust), rel=1e-7)
    assert (test.p_raw, test.df) == (pytest.approx(max(p, stats.chi2.sf(robust, df)), rel=1e-7), df)
    product = sm.OLS(calls[:, used].prod(axis=0), lower).fit().resid
    p = sm.OLS(trait[used], np.c_[lower, product]).fit().compare_f_test(null)[1]
    robust = (product @ null.resid) ** 2 / np.sum((product * null.resid) ** 2) * null.df_resid / used.sum()
    assert test.p_product == pytest.approx(max(p, stats.chi2.sf(robust, 1)), rel=1e-6)


def test_a_trait_must_interact_on_its_ranks_too():
    rng, calls, _, effect = sample(1, 3000, 2, 0, maf=(0.3, 0.4))
    trait = np.exp(effect + rng.normal(size=3000))
    each = [p_int(calls, values) for values in (trait, stats.norm.ppf((stats.rankdata(trait) - 0.5) / 3000))]
    both = p_int(calls, trait, as_given=False)
    assert each[0].p_raw != each[1].p_raw
    assert (both.p_raw, both.p_product) == pytest.approx(
        np.max([(t.p_raw, t.p_product) for t in each], axis=0)
    )


def test_two_covariates_enter_times_each_allele_count():
    rng, calls, covariates, effect = sample(1, 900, 2, 2, maf=(0.3, 0.4))
    status, products = effect + rng.logistic(size=900) > 0, [covariates * factor[:, None] for factor in calls]
    written_out = p_int(calls, status, terms=np.hstack([covariates, *products]))
    assert p_int(calls, status, terms=covariates, as_given=False).chi_squares == pytest.approx(
        written_out.chi_squares, rel=0.02
    )


def test_fitted_values_stand_in_for_many_terms(monkeypatch):
    rng, calls, covariates, effect = sample(1, 900, 2, 60, maf=(0.45, 0.5), missing=0)
    trait = effect + rng.normal(size=900)
    compressed = p_int(calls, trait, terms=covariates)
    monkeypatch.setattr("plinkmdr.fitting.covariates.MANY", 100)
    assert compressed.chi_squares == pytest.approx(p_int(calls, trait, terms=covariates).chi_squares)


@pytest.mark.parametrize("n_covariates", [0, 2])
def test_multiclass_parts(n_covariates):
    rng, calls, covariates, effect = sample(4, 900, 2, n_covariates, maf=(0.4, 0.5), missing=0)
    label = np.digitize(effect + rng.logistic(size=900), [-0.7, 0.7])
    test = p_int(calls, label, terms=covariates if n_covariates else None, class_weight=(1, 1, 1))
    lower, whole = regressors(calls, covariates)
    null, full = (sm.MNLogit(label, x).fit(disp=0) for x in (lower, whole))
    at_null = np.vstack([null.params, np.zeros((4, 2))]).ravel(order="F")
    gradient = full.model.score(at_null)
    score = -gradient @ np.linalg.solve(full.model.hessian(at_null), gradient)
    assert test.df == 8
    deflation = 1 / (
        1 + bool(n_covariates) * 2 * lower.shape[1] / np.sum(null.predict() * (1 - null.predict()))
    )
    assert test.chi_squares == pytest.approx(deflation * np.array([2 * (full.llf - null.llf), score]))


@pytest.mark.parametrize(("set_size", "sets_in_unit"), [(2, 1), (2, 3), (4, 1)])
def test_conditional_score_with_variance_summed_by_unit(set_size, sets_in_unit):
    n = 240 * set_size
    rng, calls, none, effect = sample(5, n, 2, 0, maf=(0.4, 0.5), missing=0)
    chosen = (effect + rng.gumbel(size=n)).reshape(-1, set_size).argmax(axis=1)
    status = (np.arange(set_size) == chosen[:, None]).ravel() * 1
    stratum = np.arange(n) // set_size
    test = p_int(calls, status, row_stratum=stratum, row_unit=stratum // sets_in_unit)

    main = np.array([factor == level for factor in calls for level in (1, 2)], float).T
    model = ConditionalLogit(status, np.c_[main, regressors(calls, none)[1][:, -4:]], groups=stratum)
    null = ConditionalLogit(status, main, groups=stratum).fit(method="newton", disp=0)
    at_null = np.r_[null.params, np.zeros(4)]
    scores = np.array([model.score_grp(s, at_null) for s in range(240)]).reshape(-1, sets_in_unit, 8).sum(1)
    information = -model.hessian(at_null)
    efficient = scores[:, 4:] - scores[:, :4] @ np.linalg.solve(information[:4, :4], information[:4, 4:])
    total = efficient.sum(axis=0)
    robust = total @ np.linalg.solve(efficient.T @ efficient, total)
    plain = total @ np.linalg.inv(information)[4:, 4:] @ total
    assert test.df == 4
    assert test.chi_squares == pytest.approx((robust,) if set_size == 2 else (robust, plain), rel=1e-5)
    along = efficient @ np.linalg.lstsq(np.c_[np.ones(n), model.exog], calls.prod(axis=0), rcond=None)[0][5:]
    if set_size == 2:
        assert test.p_product == pytest.approx(stats.chi2.sf(along.sum() ** 2 / (along @ along), 1), rel=1e-4)


def test_a_rare_cell_of_controls_in_large_sets_is_no_interaction():
    # Fifteen controls share a cell. In sets of one case and nine controls, one such cell in five has no case.
    rng = np.random.default_rng(1)
    calls = np.array([[0, 0], [0, 1], [1, 0]])[rng.integers(3, size=3000)].T
    status, stratum = np.arange(3000) % 10 == 0, np.arange(3000) // 10
    calls[:, 1:151:10] = 1
    test = p_int(calls, status, row_stratum=stratum, row_unit=stratum)
    assert test.chi_squares[0] > 10
    assert test.p_raw > 0.05


def test_a_term_for_each_pair_does_not_double_the_statistic():
    _, calls, _, _ = sample(6, 300, 2, 0, maf=(0.4, 0.5), missing=0)
    status, pair = np.arange(300) % 2, np.arange(300) // 2
    main = np.array([factor == level for factor in calls for level in (1, 2)], float).T
    products = (main[:, :2, None] * main[:, None, 2:]).reshape(300, 4)
    null, full = (sm.Logit(np.ones(150), x[1::2] - x[::2]).fit(disp=0) for x in (main, np.c_[main, products]))
    test = p_int(calls, status, terms=np.eye(150)[pair, 1:])
    assert test.chi_squares[0] == pytest.approx(2 * (full.llf - null.llf), rel=0.05)


@pytest.mark.parametrize("df", [2, 4, 8, 128])
@pytest.mark.parametrize("level", [0.05, 1e-3, 1e-7])
@pytest.mark.parametrize("share", [PRODUCT_SHARE, HIGH_PRODUCT_SHARE])
def test_both_tests_together_use_all_of_their_level_and_no_more(df, level, share):
    """The product's chi-square is z^2, and the whole term's adds df - 1 independent ones to it."""
    step = 0.01
    z = np.arange(step / 2, 8, step)
    low, high = np.zeros(len(z)), np.full(len(z), 400.0)  # of what it must add, for a rejection
    for _ in range(22):
        middle = (low + high) / 2
        both = zip(stats.chi2.sf(z**2 + middle, df), stats.chi2.sf(z**2, 1), strict=True)
        rejected = np.array(
            [
                InteractionTest(whole, df, (), product, product_share=share).p <= level
                for whole, product in both
            ]
        )
        low, high = np.where(rejected, low, middle), np.where(rejected, middle, high)
    size = 2 * step * stats.norm.pdf(z) @ stats.chi2.sf(low, df - 1)
    assert 0.94 * level < size < 1.003 * level


@pytest.mark.parametrize("kind", ["status", "trait", "pairs"])
def test_the_product_is_of_the_dosages(kind):
    rng, calls, covariates, effect = sample(3, 1200, 2, 0, maf=(0.4, 0.5), missing=0)
    dosages = (calls + rng.uniform(-0.45, 0.45, calls.shape)).clip(0, 2).astype(np.float32)
    outcome, known = effect + 0.2 * dosages.prod(axis=0) + rng.logistic(size=1200), {}
    if kind == "pairs":
        outcome, known = outcome > outcome[np.arange(1200) ^ 1], {"row_stratum": np.arange(1200) // 2}
    outcome = outcome > 0 if kind == "status" else outcome
    test, hard = (p_int(calls, outcome, dosages=given, **known) for given in (dosages, None))
    lower, product = np.c_[regressors(calls, covariates)[0], dosages.T], dosages.prod(axis=0, dtype=float)
    if kind == "pairs":
        main = np.array([factor == level for factor in calls for level in (1, 2)], float).T
        x = np.c_[main, dosages.T, product] * (2 * outcome[:, None] - 1)
        lower, product, outcome = (x := x[::2] + x[1::2])[:, :-1], x[:, -1], np.ones(600)
    family = sm.families.Gaussian() if kind == "trait" else sm.families.Binomial()
    with warnings.catch_warnings(action="ignore"):
        wald = sm.GLM(outcome * 1.0, np.c_[lower, product], family=family).fit().tvalues[-1] ** 2
    assert test.p_raw == hard.p_raw
    assert stats.chi2.isf(test.p_product, 1) == pytest.approx(wald, rel=0.08)
    assert stats.chi2.isf(hard.p_product, 1) != pytest.approx(wald, rel=0.08)
