"""The simulator against its model. The draws are seeded; each statistical test passes at p > 0.001."""

from itertools import product

import numpy as np
import pytest
from scipy.special import chdtrc

from plinkmdr.base.errors import UsageError
from plinkmdr.base.records import MISSING
from plinkmdr.simulation.penetrance import DiseaseModel, hardy_weinberg, random_model
from plinkmdr.simulation.study import simulate

# Lopsided, with main effects and unequal MAFs, so that a swapped axis or allele shows.
LOPSIDED = DiseaseModel(
    np.array([[0.05, 0.10, 0.60], [0.30, 0.00, 0.20], [0.70, 0.40, 0.90]]), hardy_weinberg([0.2, 0.4])
)
# MENDEL[father, mother, child]: the chance of the child's genotype.
MENDEL = np.array([[np.convolve([1 - f / 2, f / 2], [1 - m / 2, m / 2]) for m in range(3)] for f in range(3)])


def counts(*calls):
    shape = (3,) * len(calls)
    return np.bincount(np.ravel_multi_index(calls, shape), minlength=3 ** len(calls)).reshape(shape)


def fits(observed, weight):
    """Pearson's test of counts against chances in proportion to `weight`. Impossible cells must be empty."""
    observed, weight = np.ravel(observed), np.ravel(weight)
    expected = observed.sum() * weight / weight.sum()
    if observed[expected == 0].any():
        return False
    observed, expected = observed[expected > 0], expected[expected > 0]
    return chdtrc(len(expected) - 1, ((observed - expected) ** 2 / expected).sum()) > 0.001


def test_a_model_worked_by_hand():
    # Half of all people are heterozygous at exactly one of two variants, and have risk 0.2: the
    # prevalence is 0.1, every cell lies 0.1 from it, and the heritability is 0.01 / (0.1 * 0.9).
    model = DiseaseModel.from_table([[0, 0.2, 0], [0.2, 0, 0.2], [0, 0.2, 0]], 0.5)
    assert (model.prevalence, model.heritability) == pytest.approx((0.1, 1 / 9))
    assert LOPSIDED.mafs == pytest.approx([0.2, 0.4])


@pytest.mark.parametrize("strict", [True, False])
@pytest.mark.parametrize(
    ("order", "maf", "heritability", "prevalence"),
    [(2, 0.2, 0.4, None), (2, 0.5, 1, None), (2, 0.2, 0.02, 0.02), (3, 0.3, 0.1, 0.3), (5, 0.4, 0.03, 0.05)],
)
def test_random_models_are_as_asked_and_have_no_marginal_effects(
    order, maf, heritability, prevalence, strict
):
    for seed in range(3):
        model = random_model(order, maf, heritability, prevalence=prevalence, strict=strict, seed=seed)
        assert model.heritability == pytest.approx(heritability)
        assert prevalence is None or model.prevalence == pytest.approx(prevalence)
        assert model.mafs == pytest.approx([maf] * order)
        assert 0 <= model.penetrance.min() < model.penetrance.max() <= 1

        def largest_effect(summed, model=model):
            risk = (model.frequency * model.penetrance).sum(summed) / model.frequency.sum(summed)
            return np.abs(risk - model.prevalence).max()

        for axis in range(order):
            assert largest_effect(tuple(set(range(order)) - {axis})) < 1e-9
            assert (largest_effect(axis) < 1e-9) == (strict or order == 2)


def test_seeds_give_different_tables():
    tables = {random_model(2, 0.3, 0.05, seed=seed).penetrance.tobytes() for seed in (1, 1, 2, 3)}
    assert len(tables) == 3


def test_the_limit_on_heritability_is_the_true_one():
    # At MAF 0.2 and prevalence 0.5, carriers (36%) against others give the extreme table: double carriers
    # lie 0.5 from the mean, and the heritability is (0.36 / 0.64)^2 = 0.316.
    assert random_model(2, 0.2, 0.31, prevalence=0.5).heritability == pytest.approx(0.31)
    with pytest.raises(UsageError, match=r"outside 0 to 1. The highest found is about 0\.31"):
        random_model(2, 0.2, 0.32, prevalence=0.5)


def test_cases_and_controls_match_the_model():
    cohort, (causal,) = simulate(LOPSIDED, cases=40_000, controls=60_000, variants=3, maf=0.1)
    cases, controls = (counts(*cohort.calls[list(causal)][:, cohort.outcome == status]) for status in (1, 0))
    assert (cases.sum(), controls.sum()) == (40_000, 60_000)
    assert fits(cases, LOPSIDED.frequency * LOPSIDED.penetrance)
    assert fits(controls, LOPSIDED.frequency * (1 - LOPSIDED.penetrance))
    assert not fits(cases, LOPSIDED.frequency)

    # The population is the one mix of cases and controls that has the model's genotype frequencies.
    gap, target = (
        (cases / 40_000 - controls / 60_000).ravel(),
        (LOPSIDED.frequency - controls / 60_000).ravel(),
    )
    prevalence = gap @ target / (gap @ gap)
    frequency = controls / 60_000 + prevalence * gap.reshape(3, 3)
    estimate = DiseaseModel(prevalence * cases / 40_000 / frequency, frequency)
    assert prevalence == pytest.approx(LOPSIDED.prevalence, abs=0.01)
    assert estimate.heritability == pytest.approx(LOPSIDED.heritability, rel=0.05)

    (other,) = {0, 1, 2} - set(causal)
    joint = counts(*cohort.calls[[*causal, other]][:, cohort.outcome == 1])
    assert fits(joint, np.multiply.outer(LOPSIDED.frequency * LOPSIDED.penetrance, hardy_weinberg([0.1])))


def test_phenocopies_and_heterogeneity_take_their_shares_of_cases():
    cohort, causal = simulate(
        LOPSIDED, cases=50_000, controls=50_000, variants=4, phenocopies=0.2, heterogeneity=0.25
    )
    table = LOPSIDED.penetrance
    risk = np.add.outer(0.6 * table, 0.2 * table) + 0.2 * LOPSIDED.prevalence
    frequency = np.multiply.outer(LOPSIDED.frequency, LOPSIDED.frequency)
    calls = cohort.calls[[*causal[0], *causal[1]]]
    assert fits(counts(*calls[:, cohort.outcome == 1]), frequency * risk)
    assert fits(counts(*calls[:, cohort.outcome == 0]), frequency * (1 - risk))


def test_trios_match_random_mating_and_an_affected_child():
    cohort, (causal,) = simulate(LOPSIDED, trios=30_000, variants=3, maf=0.3)
    calls = cohort.calls.reshape(3, -1, 3).transpose(0, 2, 1)  # variant, member, family

    def trio(maf):
        return hardy_weinberg([maf, maf])[..., None] * MENDEL

    expected = np.einsum("abc,def,cf->abcdef", trio(0.2), trio(0.4), LOPSIDED.penetrance)
    assert fits(counts(*calls[causal[0]], *calls[causal[1]]), expected)
    assert not fits(counts(*calls[causal[0]]), trio(0.2))
    (other,) = {0, 1, 2} - set(causal)
    assert fits(counts(*calls[other]), trio(0.3))


def test_sibships_match_their_ascertainment():
    risk = np.array([0.2, 0.5, 0.8])
    cohort, _ = simulate(DiseaseModel.from_table(risk, 0.4), sibships=30_000, sibs=3, variants=1)
    calls, status = cohort.calls.reshape(-1, 5).T, cohort.outcome.reshape(-1, 5).T
    assert np.isnan(status[:2]).all()
    assert (status[2] == 1).all()
    expected, given = np.zeros((3,) * 7), [1 - risk, risk]
    for second, third in product((0, 1), repeat=2):
        children = (MENDEL * chance for chance in (risk, given[second], given[third]))
        expected[..., second, third] = np.einsum(
            "fm,fma,fmb,fmc->fmabc", hardy_weinberg([0.4] * 2), *children
        )
    expected[..., 1, 1] = 0
    assert fits(counts(*calls, *status[3:].astype(int)), expected)


def test_the_pedigree_names_each_childs_parents_in_cohort_order():
    samples = simulate(None, sibships=12, sibs=9).cohort.samples
    keys = list(zip(samples.fid, samples.iid, strict=True))
    assert keys == sorted(set(keys))
    family = samples[11:22]
    assert list(family.father) == ["0", "0", *[family.iid[0]] * 9]
    assert list(family.mother) == ["0", "0", *[family.iid[1]] * 9]
    assert list(family.sex[:2]) == [1, 2]
    assert list(family.phenotype[:3]) == ["-9", "-9", "2"]


def test_noise_comes_at_its_rates_and_changes_nothing_else():
    sizes = {"cases": 5000, "controls": 5000, "variants": 10}
    clean = simulate(LOPSIDED, **sizes).cohort.calls.ravel()
    noisy = simulate(LOPSIDED, **sizes, genotyping_error=0.1, missing=0.05).cohort.calls.ravel()
    called = noisy != MISSING
    assert fits(np.bincount(called), np.array([0.05, 0.95]))
    read_as = np.array([[0.9, 0.1, 0], [0.05, 0.9, 0.05], [0, 0.1, 0.9]])
    assert fits(counts(clean[called], noisy[called]), counts(clean[called])[:, None] * read_as)


def test_null_data_have_no_causal_variant_and_mafs_in_their_range():
    cohort, causal = simulate(None, cases=2000, controls=2000, variants=200, maf=(0.2, 0.3))
    assert causal == []
    mafs = cohort.calls.mean(1) / 2
    assert 0.18 < mafs.min() < 0.21 < 0.29 < mafs.max() < 0.32
    gap = (cohort.calls[:, :2000].mean(1) - cohort.calls[:, 2000:].mean(1)) / 2
    assert 0.001 < chdtrc(200, (gap**2 / (mafs * (1 - mafs) / 2000)).sum()) < 0.999


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (DiseaseModel(np.array([0.1, 0.2, 0.3]), np.array([0.5, 0.1, 0.4])), "Hardy-Weinberg"),
        (DiseaseModel.from_table([1, 1, 0.999], 0.1), "needs an unaffected child"),
    ],
)
def test_families_that_cannot_be_drawn_are_refused(model, message):
    with pytest.raises(UsageError, match=message):
        simulate(model, sibships=5)
