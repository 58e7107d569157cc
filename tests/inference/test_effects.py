"""Effects and the single-variant columns, against statsmodels, R and PLINK. r_answers.R has R's commands."""

from pathlib import Path

import numpy as np
import pandas
import pytest
import statsmodels.api as sm
from scipy.optimize import minimize
from statsmodels.discrete.conditional_models import ConditionalLogit

import plinkmdr as api
from plinkmdr.fitting.firth import firth
from plinkmdr.fitting.likelihoods.conditional import Conditional
from plinkmdr.fitting.likelihoods.cox import Cox
from plinkmdr.fitting.likelihoods.logistic import Logistic
from plinkmdr.fitting.likelihoods.proportional_odds import ProportionalOdds
from plinkmdr.fitting.pooled import pool
from tests.small_study import run_plink

R = pandas.read_csv(Path(__file__).with_name("r_answers.tsv"), sep="\t", comment="#")
LIMITS = ["ESTIMATE", "L95", "U95"]
FOUR_DIGITS = {"rel": 5e-5, "abs": 1e-6}


def test_asthma_estimates_equal_snpassoc_logistf_and_epir(public_data):
    asthma = public_data / "asthma" / "asthma"
    covariates = {"covar": f"{asthma}.cov", "covar_name": "sex,age,bmi,smoke"}
    ours = api.describe(bfile=asthma, named=["rs184448", "rs1422993"], **covariates).to_frame("effects")
    for column in ("TERM", "REF"):  # the file has the two variants the other way round
        ours[column] = ours[column].str.split("|").str[::-1].str.join("|")
    both = R[R.SOURCE != "metafor"].merge(ours, on=["KIND", "TERM", "REF"], suffixes=("_R", ""))
    assert len(both) == 23
    compared = both[(both.METHOD == "firth") == (both.SOURCE == "logistf")]
    assert len(compared) == 19  # four more have the cell of three cases, where SNPassoc has no penalty
    for row in compared.to_dict("records"):
        for column in LIMITS[: 1 if row["SOURCE"] == "logistf" else 3]:
            assert row[column] == pytest.approx(row[f"{column}_R"], **FOUR_DIGITS), row


def test_pooling_equals_metafor():
    for (estimate, se), rows in R[R.SOURCE == "metafor"].groupby(["TERM", "REF"]):
        found = pool(np.array(estimate.split(), float), np.array(se.split(), float))
        ours = [wald.columns(False)[column] for wald in found[:2] for column in LIMITS]
        assert [*ours, *found[2:]] == pytest.approx(rows[LIMITS].to_numpy().ravel(), **FOUR_DIGITS)


def sample(n=900, seed=1):
    rng = np.random.default_rng(seed)
    calls, age = rng.binomial(2, 0.4, (n, 2)), rng.normal(size=n)
    return calls, age, 0.3 * calls.prod(axis=1) + 0.5 * age + rng.logistic(size=n)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("design", ["status", "trait", "matched"])
def test_every_kind_of_estimate_equals_statsmodels(design):
    calls, age, liability = sample()
    (a, b), sets = calls.T, np.arange(900) // 3
    if design == "matched":
        y, given = 1 * (liability == liability.reshape(-1, 3).max(axis=1)[sets]), {"matched": sets + 1}
    else:
        y, given = liability if design == "trait" else 1 * (liability > 0.5), {"covar": {"age": age}}
    found = api.describe(calls, y, named=["SNP1", "SNP2"], **given)
    effects, high = found.to_frame("effects"), np.array(found.tables["cells"]["RISK"])[3 * a + b] == "H"

    def check(kinds, *terms):
        x = np.column_stack(terms) * 1.0
        if design == "matched":
            fit = ConditionalLogit(y, x, groups=sets).fit(method="newton", disp=0)
        else:
            model = (sm.OLS if design == "trait" else sm.Logit)(y, np.c_[x, age, np.ones(900)])
            fit = model.fit(disp=0) if design == "status" else model.fit()
        theirs = np.c_[fit.params, fit.conf_int()][: len(terms)]
        ours = effects[effects.KIND.isin(kinds) & (effects.TERM != effects.REF)]
        assert ours[LIMITS].to_numpy() == pytest.approx(
            theirs if design == "trait" else np.exp(theirs), **FOUR_DIGITS
        )
        if kinds == ["high_risk"]:  # whose labels these data chose
            assert ours.P.isna().all()
        else:
            assert ours.P.to_numpy() == pytest.approx(fit.pvalues[: len(terms)], rel=1e-3)

    check(["cell"], *(3 * a + b == cell for cell in range(1, 9)))
    check(["main", "product"], a, b, a * b)
    check(["high_risk"], high)
    assert ("reri" in set(effects.KIND)) == (design != "trait")


@pytest.mark.filterwarnings("ignore:With under 50")
def test_a_cell_with_no_case_gains_one_half_in_each_count_and_an_empty_reference_gives_way():
    # Firth's estimate of a saturated model, with 0 cases and 9 controls against 30 and 40. Nobody is B/B.
    calls = np.repeat([1, 0], [9, 70])
    case = np.repeat([0, 1, 0], [9, 30, 40])
    rows = api.describe(calls[:, None], case, named="SNP1").to_frame("effects")
    assert (rows.METHOD[1], rows.ESTIMATE[1]) == ("firth", pytest.approx(0.5 / 9.5 / (30.5 / 40.5), rel=1e-5))
    assert rows.N[2] == 0 and np.isnan(rows.ESTIMATE[2])
    calls, _, liability = sample()
    kept = calls.any(axis=1)
    rows = api.describe(calls[kept], liability[kept] > 0, named="SNP1|SNP2").to_frame("effects")[:9]
    assert set(rows.REF) == {rows.TERM[rows.N.idxmax()]} and rows.L95.notna().sum() == 7


def penalised_maximum(likelihood, x):
    def loss(coefficient):
        point = likelihood.at(coefficient @ x)
        return -point.likelihood - np.linalg.slogdet(point.information(x))[1] / 2

    return minimize(loss, [0, 0], method="Nelder-Mead", options={"xatol": 1e-6, "fatol": 1e-12}).x


@pytest.mark.parametrize("kind", ["conditional", "cox", "grades"])
def test_firths_estimates_maximise_the_penalised_likelihood(kind):
    rng = np.random.default_rng(2)
    rare, amount = np.isin(np.arange(60), [1, 4, 7]), rng.normal(size=60)
    likelihood = {
        "conditional": Conditional(np.arange(60) % 3 == 0, np.arange(60) // 3),
        "cox": Cox(rng.exponential(size=60), (rng.random(60) < 0.7) & ~rare, np.zeros(60, int)),
        "grades": ProportionalOdds(rng.integers(3, size=60) * ~rare),
    }[kind]
    x = np.array([rare, amount])
    ours = firth(likelihood, np.vstack([x, np.ones(60)]), likelihood.pieces).coefficient[:2]
    assert ours == pytest.approx(penalised_maximum(likelihood, x), abs=1e-4) and -4 < ours[0] < -0.5


def test_firths_estimates_add_a_half_to_each_cell_however_small_and_extreme():
    for seed in range(150):
        rng = np.random.default_rng(seed)
        size = np.r_[1000, np.exp(rng.uniform(0, 6, 8)).astype(int)]
        cell = np.repeat(np.arange(9), size)
        status = 1.0 * (rng.logistic(size=len(cell)) < np.r_[-5, rng.normal(-2, 3, 8)][cell])
        cases, x = np.bincount(cell, status), 1.0 * (cell == np.arange(9)[:, None])
        ours = firth(Logistic(status), x, np.arange(len(cell))).coefficient
        assert ours == pytest.approx(np.log((cases + 0.5) / (size - cases + 0.5)), abs=1e-3), seed


def test_firths_cox_fit_converges_where_one_person_fills_a_risk_set():
    rng = np.random.default_rng(1)
    x = np.array([np.arange(500) < 3, np.r_[rng.normal(size=499), 15]])
    time = rng.exponential(np.exp(3 - 2 * x[1]))
    likelihood = Cox(time.clip(0, 1), time < 1, np.zeros(500, int))
    ours = firth(likelihood, np.vstack([x, np.ones(500)]), likelihood.pieces).coefficient[:2]
    assert ours == pytest.approx(penalised_maximum(likelihood, x), abs=1e-3)


def test_single_variants_equal_plink(example, tmp_path):
    ours = api.search(bfile=example, order=1, mperm=0, cv=0, top=0).to_frame("snps").set_index("SNP")
    out = run_plink("plink1.9", example, tmp_path / "plink", "--model", "--hardy")
    model, hardy = (pandas.read_csv(f"{out}.{end}", sep=r"\s+", index_col="SNP") for end in ("model", "hwe"))
    assert ours.P_HWE.to_numpy() == pytest.approx(hardy.P[hardy.TEST == "UNAFF"].to_numpy(), rel=1e-3)
    for theirs, name in (("AFF", "CASES"), ("UNAFF", "CONTROLS")):
        counts = ours[[f"{name}_{copies}" for copies in (2, 1, 0)]].astype(str).agg("/".join, axis=1)
        assert list(counts) == list(model[theirs][model.TEST == "GENO"])
    trend, tolerance = model.CHISQ[model.TEST == "TREND"], 2e-3 if not ours.F_MISS.any() else 2e-2
    assert (ours.Z_SNP**2).to_numpy() == pytest.approx(trend.to_numpy(), rel=tolerance)


def test_the_single_variant_test_is_adjusted():
    calls, age, liability = sample()
    age, y = age + calls[:, 0], 1 * (liability > 0.5)
    ours = api.describe(calls, y, named="SNP1", covar={"age": age}).tables["snps"]["P_SNP"][0]
    null = sm.GLM(y, sm.add_constant(age), sm.families.Binomial()).fit()
    assert ours == pytest.approx(float(np.ravel(null.score_test(exog_extra=calls[:, :1])[1])[0]), rel=1e-4)
