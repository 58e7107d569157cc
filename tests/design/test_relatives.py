"""--kinship, and the other designs whose replicates are built on a regression."""

from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.stats import chi2

from plinkmdr.base.errors import InputError
from plinkmdr.design.pooling import pooled
from plinkmdr.engine.suspects import for_relatives, null_fit
from plinkmdr.fitting.related_trait import Families
from plinkmdr.inference.interaction import Interactions
from plinkmdr.jobs.options import Options
from tests.planned import build_design
from tests.small_study import people, random_calls, write_study
from tests.studies import outcomes

NAMES = [f"P{at:03}" for at in range(200)]
FORMS = {
    "king": "FID1\tID1\tFID2\tID2\tN_SNP\tKinship\n|{0}\t{0}\t{1}\t{1}\t9\t{2}\n",
    "plink2": "#IID1\tIID2\tNSNP\tKINSHIP\n|{0}\t{1}\t9\t{2}\n",
    "biobank": "ID1 ID2 HetHet IBS0 Kinship\n|{0} {1} 0.1 0 {2}\n",
    "genome": "  FID1  IID1  FID2  IID2 RT  PI_HAT\n|  {0}  {0}  {1}  {1} UN  {3}\n",
    "spreadsheet": "\ufeffID1,ID2,Kinship\r\n|{0},{1},{2}\r\n",
}
PAIRS = [("P000", "P001", 0.25), ("P001", "P005", 0.06), ("P002", "P003", 0.03), ("-1", "P004", 0.25)]


@pytest.fixture
def study(tmp_path):
    return write_study(tmp_path, people(NAMES), calls=random_calls(4, 200))


@pytest.mark.parametrize("form", FORMS)
def test_pair_lists_link_relatives_to_the_third_degree(study, form):
    header, line = FORMS[form].split("|")
    path = study.write("kin", header + "".join(line.format(*pair, 2 * pair[2]) for pair in PAIRS))
    assert study.load(kinship=path).family[:7].tolist() == [0, 0, 1, 2, 3, 0, 4]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ID1 ID2 Kinship\nX Y 0.25\n", "no ID in common"),
        ("ID1 ID2 Kinship\nP000 P001 sibs\n", "line 2: KINSHIP is 'sibs'"),
        ("0.5 0.1\n0.1 0.5\n", "no header with ID1 and ID2"),
    ],
)
def test_bad_pair_lists(study, text, message):
    with pytest.raises(InputError, match=message):
        study.load(kinship=study.write("kin", text))


def test_a_pedigree_links_cousins_through_a_parent_who_is_not_analysed(tmp_path):
    father = ["0", "P000", "P000", "P001", "P002", *["0"] * 195]
    samples = people(NAMES, ["F"] * 200, father=father, phenotype=[-9] * 3 + [1, 2] * 98 + [1])
    study = write_study(tmp_path, samples, calls=random_calls(4, 200))
    assert study.load(kinship=True).family[:3].tolist() == [0, 0, 1]


def test_relatives_need_the_flag_and_a_herd_is_refused(tmp_path):
    samples = people(NAMES, ["F"] * 200, father=["bull"] * 120 + ["0"] * 80)
    study = write_study(tmp_path, samples, calls=random_calls(4, 200))
    with pytest.raises(InputError, match="Allow for them with --kinship"):
        build_design(study.load(), Options())
    with pytest.raises(InputError, match="the largest family holds 120"):
        build_design(study.load(kinship=True), Options(kinship=True))


def test_a_family_shares_its_fold_and_its_sign():
    design = build_design(outcomes.relatives(np.random.default_rng(1), "trait"), Options(kinship=True))
    assert np.ptp(design.row_fold.reshape(-1, 5), axis=1).max() == 0
    ratio = (design.labellings.drawn(1, 3) / design.labellings.multiplied).reshape(-1, 5)
    assert np.ptp(ratio, axis=1).max() < 1e-9 and 0.4 < np.mean(ratio > 0) < 0.6


def test_identical_twins_count_once():
    rng, twice = np.random.default_rng(1), np.r_[:1500, :1500]
    calls = rng.binomial(2, 0.4, (2, 1500))
    status = rng.random(1500) < 0.3 + 0.05 * calls.prod(axis=0)
    once, both = (
        Interactions(build_design(cohort, Options(kinship=True))).test([(0, 1)])[0]
        for cohort in (
            outcomes.Cohort.from_arrays(calls, status, family=np.arange(1500)),
            outcomes.Cohort.from_arrays(calls[:, twice], status[twice], family=twice),
        )
    )
    assert np.log([both.p_raw, both.p_product]) == pytest.approx(
        np.log([once.p_raw, once.p_product]), rel=0.15
    )


def planted_in_sibships(seed, families=300):
    cohort = outcomes.relatives(np.random.default_rng(seed), "trait", sizes=(1, 2, 4, 9) * (families // 4))
    centred = cohort.calls[4:] - cohort.calls[4:].mean(axis=1, keepdims=True)
    trait = cohort.outcome + 0.2 * centred.prod(axis=0)
    return build_design(replace(cohort, outcome=trait), Options(kinship=True, order=2, mperm=0))


def test_a_trait_among_relatives_is_tested_as_by_generalised_estimating_equations():
    design = planted_in_sibships(1)
    (a, b), trait, family = design.calls[4:], design.row_outcome, design.row_unit
    x = np.column_stack([a >= 0, a == 1, a == 2, b == 1, b == 2, a * b]).astype(float)
    structure = sm.cov_struct.Exchangeable()
    fit = sm.GEE(trait, x, family, cov_struct=structure).fit()
    test = Interactions(design, estimate=True).test([(4, 5)])[0]
    correlation = Families.of(family, sm.OLS(trait, x[:, :-1]).fit().resid).correlation
    assert correlation == pytest.approx(structure.dep_params, abs=0.03)  # GEE's is given the product too
    shared = correlation * (family == family[:, None]) + (1 - correlation) * np.eye(len(family))
    exact = sm.GLS(trait, x, shared).fit()
    assert test.product_effect == pytest.approx((exact.params[-1], exact.bse[-1]), rel=1e-6)
    assert chi2.isf(test.p_product, 1) == pytest.approx(fit.tvalues[-1] ** 2, rel=0.25)


def test_the_screen_gains_from_relatives_as_the_test_does():
    design = planted_in_sibships(2, families=4000)
    (fit,), column = for_relatives(design, null_fit(design)), design.centred_amounts(0, np.arange(16_000))
    sums = np.bincount(design.row_unit, column * (fit.response - fit.mean))
    assert sums @ sums == pytest.approx(column**2 @ fit.variance, rel=0.15)
    term = np.prod([design.centred_amounts(variant, np.arange(16_000)) for variant in (4, 5)], axis=0)
    screened = (term @ (fit.response - fit.mean)) ** 2 / (term**2 @ fit.variance)
    exact = chi2.isf(Interactions(design).test([(4, 5)])[0].p_product, 1)
    assert exact < screened < 1.6 * exact


@pytest.mark.parametrize(
    ("name", "share"),
    [
        ("adjusted-classes", 0.25),
        *product(["survival", "even-grades", "sibships-of-20", "matched-covariates"], [0.75]),
    ],
)
def test_the_weight_of_the_product_follows_the_design(name, share):
    draw, options, _ = outcomes.SCENARIOS[name]
    test = Interactions(build_design(draw(np.random.default_rng(1)), Options(**options))).test([(4, 5)])[0]
    mean = 1 / ((1 - share) / test.p_raw + share / test.p_product)
    assert test.p == pytest.approx(min(mean * (1.01 + 0.35 * mean**0.5), 1)) and test.p < 1


def test_many_covariates_do_not_inflate_the_product_test_of_pairs():
    def chi_squares(seed):
        rng = np.random.default_rng(seed)
        cohort = outcomes.Cohort.from_arrays(
            rng.binomial(2, 0.4, (6, 200)),
            np.arange(200) < 100,
            matched_set=np.arange(200) % 100,
            covariates={name: rng.normal(size=200) for name in "abcde"},
        )
        tests = Interactions(build_design(cohort, Options(mperm=0))).test(list(combinations(range(6), 2)))
        return chi2.isf([test.p_product for test in tests], 1)

    found = np.mean([chi_squares(seed) for seed in range(40)])
    assert 0.8 < found < 1.1


def test_adjusted_classes_keep_their_sizes_and_their_tie_to_the_covariates():
    design = build_design(outcomes.classes(np.random.default_rng(1)), Options())
    labels, ancestry = design.labellings.draw(0, 200), design.terms[:, 0]
    assert (np.sort(labels) == np.sort(labels[0])).all() and np.mean(labels[1] == labels[2]) < 0.6
    tie = (labels == 1) @ (ancestry - ancestry.mean())
    assert tie[1:].mean() == pytest.approx(tie[0], rel=0.1)


@pytest.mark.parametrize("name", ["censoring-by-genotype", "sibships-trait", "matched-mixed-covariates"])
@pytest.mark.exhaustive
def test_null_data_are_seldom_significant(name):
    assert (outcomes.rejected(name, 60, order=(1, 1), mperm=39, cv=0)[:3] < 0.14).all()


def test_pooled_families_keep_the_variance_of_a_cell():
    cohort = outcomes.relatives(np.random.default_rng(1), "trait", sizes=(1, 1, 2, 6) * 2000)
    design = build_design(cohort, Options(kinship=True, order=2))

    def variance(own):
        centred = own.calls - own.calls.mean(axis=1, keepdims=True)
        return np.mean((own.labellings.drawn(1, 200) @ centred.T) ** 2)

    independent = np.mean(design.labellings.observed**2) * design.calls.var(axis=1).mean() * 20_000
    assert len(pooled(design).row_fold) < 15_000 and variance(design) > 1.5 * independent
    assert variance(pooled(design)) == pytest.approx(variance(design), rel=0.15)
