"""--apply: frozen models in another cohort."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats.contingency_tables import StratifiedTable, Table2x2

from tests.command import plinkmdr, read_table
from tests.small_study import markers, people, texts, write_study

N = 600
VARIANTS = replace(markers(4), a1=texts("AACA"), a2=texts("GTTC"))  # rs1 reads the same on both strands
OTHER_STRAND = {"a1": texts("TTGT"), "a2": texts("CAAG")}


def draw(folder, seed, maf=0.3, reverse=False):
    """Risk is high for carriers at just one of rs0 and rs1, and rises with age."""
    rng = np.random.default_rng(seed)
    calls, age = rng.binomial(2, [[0.3], [maf], [0.3], [0.3]], (4, N)), rng.normal(size=N)
    trait = 1.5 * ((calls[0] > 0) ^ (calls[1] > 0) ^ reverse) + age + rng.logistic(size=N)
    calls[rng.random(calls.shape) < 0.03] = -1
    samples = people([f"P{i:03}" for i in range(N)], phenotype=1 + (trait > np.median(trait)))
    study = write_study(folder, samples, VARIANTS, calls)
    study.table("age", age=age)
    study.table("trait", trait=trait, grade=np.array(list("abc"))[np.digitize(trait, [0, 1.5])])
    return study


def search(study, *flags):
    out = study.folder / "found"
    assert plinkmdr("--bfile", Path(study.prefix), "--mperm 19 --top 0 --no-html", *flags, "--out", out) == 0
    return out


def apply(found, study, *flags, code=0):
    out = study.folder / "applied"
    words = "--bfile", Path(study.prefix), "--apply", found.with_suffix(".mdr.json"), "--out", out
    assert plinkmdr(*words, "--no-html", *flags) == code
    return out.with_suffix(".mdr.apply")


def said(applied):
    return " ".join((applied.parent / "applied.log").read_text().split())


def numbers(row, columns):
    return pytest.approx([float(row[column]) for column in columns.split()], rel=2e-5)


def column(path, name):
    return np.array([row[name].replace("NA", "nan") for row in read_table(path)], float)


def risk_and_status(applied, study):
    risk = column(f"{applied}.risk", "RISK2")
    known = ~np.isnan(risk)
    return risk[known], (study.samples.phenotype[known] == "2") * 1, known


def high_risk(found, calls):
    """By the frozen labels of rs0 and rs1."""
    labels = [row["RISK"] == "H" for row in read_table(found, ".mdr.cells") if row["ORDER"] == "2"]
    return np.reshape(labels, (3, 3))[calls[0], calls[1]]


def assert_own_cells(found, applied):
    expected = read_table(found, ".mdr.cells")
    assert [{name: row[name] for name in expected[0]} for row in read_table(applied, ".cells")][
        : len(expected)
    ] == expected
    accuracy = column(f"{found}.mdr", "ACC")
    assert column(applied, "ACC")[: len(accuracy)] == pytest.approx(accuracy, abs=2e-6)


@pytest.fixture(scope="module")
def discovery(tmp_path_factory):
    study = draw(tmp_path_factory.mktemp("discovery"), 1)
    return study, search(study)


@pytest.mark.parametrize("flip", [False, True])
@pytest.mark.parametrize("swap", [False, True])
def test_its_own_cohort_gives_its_own_cells(discovery, tmp_path, swap, flip):
    study, found = discovery
    variants, calls = replace(VARIANTS, **OTHER_STRAND if flip else {}), study.calls
    if swap:
        variants = replace(variants, a1=variants.a2, a2=variants.a1, id=texts("wxyz"))
        calls = np.where(calls < 0, calls, 2 - calls)
    applied = apply(found, write_study(tmp_path, study.samples, variants[::-1], calls[::-1]))
    assert_own_cells(found, applied)
    assert {row["STATUS"].split("_")[0] for row in read_table(applied, ".snps")} == {
        "flipped" if flip else "same"
    }
    assert "This is no replication" in said(applied)


@pytest.mark.parametrize(
    "flags",
    [
        "--missing-geno level",
        "--threshold 1.5",
        "--covar age",
        "--pheno trait --covar age",
        "--pheno trait --pheno-name grade --multiclass",
        "--env trait --env-name grade",
    ],
)
def test_its_own_cells_with_any_outcome(tmp_path, monkeypatch, flags):
    study = draw(tmp_path, 1)
    monkeypatch.chdir(tmp_path)
    found = search(study, flags)
    assert_own_cells(found, apply(found, study, "--mperm 19", "" if "level" in flags else flags))


@pytest.mark.parametrize("flags", ["", "--pheno trait"])
def test_a_model_with_a_missing_level_skips_calls_that_follow_the_outcome(tmp_path, monkeypatch, flags):
    study = draw(tmp_path, 1)
    monkeypatch.chdir(tmp_path)
    found = search(study, "--order 1-2 --missing-geno level", flags)
    assert "follow the outcome" not in said(apply(found, study, "--mperm 19", flags))
    calls = study.calls.copy()
    calls[0, (study.samples.phenotype == "2") & (np.arange(N) % 3 == 0)] = -1
    uneven = write_study(tmp_path, study.samples, VARIANTS, calls)
    applied = apply(found, uneven, "--mperm 19", flags)
    assert "so their rows are skipped" in said(applied)
    assert column(applied, "NMISS")[1] == (calls[:2] >= 0).all(axis=0).sum()


def test_statistics_in_new_people(discovery, tmp_path):
    study = draw(tmp_path, 2)
    applied = apply(discovery[1], study)
    row = read_table(applied)[1]
    risk, status, _ = risk_and_status(applied, study)
    table = stats.contingency.crosstab(-status, -risk).count
    assert row["SNPS"] == "rs0|rs1"
    assert table.ravel() == numbers(row, "TP FN FP TN")
    assert [Table2x2(table).oddsratio, *Table2x2(table).oddsratio_confint()] == numbers(row, "OR L95 U95")
    assert float(row["P"]) == pytest.approx(stats.fisher_exact(table, "greater").pvalue, rel=1e-5, abs=0)
    assert float(row["P_INT"]) < 1e-4
    cell = next(cell for cell in read_table(applied, ".cells") if cell["GENO"] == "A/G|T/T")
    inside = (study.calls[:2].T == [1, 0]).all(axis=1)[(study.calls[:2] >= 0).all(axis=0)]
    against_rest = Table2x2(stats.contingency.crosstab(status, inside).count)
    assert [against_rest.oddsratio, *against_rest.oddsratio_confint()] == numbers(cell, "OR L95 U95")
    # The two studies' IDs are alike, and the variants are neighbours.
    assert "it replicates as a local effect" in said(applied)


@pytest.mark.parametrize("shared", [0, 200])
def test_people_whom_the_search_had_are_pointed_out(discovery, tmp_path, shared):
    old, new = discovery[0], draw(tmp_path / "new", 2)
    names = [*old.samples.iid[:shared], *(f"new{i}" for i in range(N - shared))]
    samples = people(
        names, phenotype=np.append(old.samples.phenotype[:shared], new.samples.phenotype[shared:])
    )
    study = write_study(
        tmp_path, samples, VARIANTS, np.hstack([old.calls[:, :shared], new.calls[:, shared:]])
    )
    text = said(apply(discovery[1], study))
    assert ("The search had the IDs of 200 of these people" in text) == bool(shared)
    assert ("It replicates" in text) != bool(shared)
    assert "It replicates" in said(
        apply(discovery[1], study, "--remove", discovery[1].with_suffix(".mdr.folds"))
    )


@pytest.mark.parametrize("adjusted", [False, True])
def test_the_opposite_pattern_does_not_replicate(discovery, tmp_path, adjusted):
    flags = ["--covar", tmp_path / "age", "--mperm 99"] * adjusted
    applied = apply(discovery[1], draw(tmp_path, 2, reverse=True), "--order 2", *flags)
    assert column(applied, "P") > [0.99]
    assert "It does not replicate" in said(applied)


def test_adjusted_effects(discovery, tmp_path):
    study = draw(tmp_path, 2)
    applied = apply(discovery[1], study, "--order 2 --mperm 99 --covar", tmp_path / "age")
    risk, status, known = risk_and_status(applied, study)
    x = sm.add_constant(np.c_[risk, column(tmp_path / "age", "age")[known]])
    fit, (row,) = sm.Logit(status, x).fit(disp=0), read_table(applied)
    assert np.exp([fit.params[1], *fit.conf_int()[1]]) == numbers(row, "ADJ_OR ADJ_L95 ADJ_U95")
    assert row["P"] == "0.01"

    apply(
        discovery[1], study, "--order 2 --mperm 99 --covar", tmp_path / "age", "--pheno", tmp_path / "trait"
    )
    fit = sm.OLS(column(tmp_path / "trait", "trait")[known], x).fit(use_t=False)
    assert [fit.params[1], *fit.conf_int()[1]] == numbers(read_table(applied)[0], "BETA BETA_L95 BETA_U95")


def test_mantel_haenszel_in_small_clusters(discovery, tmp_path):
    study, cluster = draw(tmp_path, 2), np.arange(N) // 6
    within = Path(study.table("within", CLUSTER=[f"c{number}" for number in cluster]))
    applied = apply(discovery[1], study, "--order 2 --mperm 99 --within", within)
    risk, status, known = risk_and_status(applied, study)
    tables = StratifiedTable(stats.contingency.crosstab(risk, status, cluster[known]).count)
    expected = [tables.oddsratio_pooled, *tables.oddsratio_pooled_confint()]
    assert expected == numbers(read_table(applied)[0], "ADJ_OR ADJ_L95 ADJ_U95")


def test_main_effects_alone_do_not_replicate_an_interaction(tmp_path):
    found = search(draw(tmp_path / "old", 1), "--interaction --order 2")
    rng = np.random.default_rng(4)
    calls = rng.binomial(2, 0.12, (4, N))  # few carry both, so the frozen labels follow the main effects
    status = 1.5 * (calls[:2] > 0).sum(axis=0) + rng.logistic(size=N) > 1
    study = write_study(tmp_path / "new", people(range(N), phenotype=1 + status), VARIANTS, calls)
    assert column(apply(found, study, "--no-interaction"), "P") < [1e-4]
    assert column(apply(found, study, "--mperm 99"), "P") > [0.05]


def test_trios(discovery, tmp_path):
    rng, n = np.random.default_rng(4), 400
    alleles = rng.random((4, n, 2, 2)) < 0.3  # [variant, family, parent, passed on or not]
    child = alleles[..., 0].sum(axis=2)
    affected = rng.random(n) < np.where((child[0] > 0) ^ (child[1] > 0), 0.9, 0.3)
    samples = people(
        ["dad", "mum", "kid"] * n,
        np.repeat(range(n), 3),
        phenotype=np.c_[np.zeros((n, 2), int), 1 + affected].ravel(),
        sex=[1, 2, 1] * n,
        father=["0", "0", "dad"] * n,
        mother=["0", "0", "mum"] * n,
    )
    calls = np.dstack([alleles.sum(axis=3), child]).reshape(4, -1)
    applied = apply(discovery[1], write_study(tmp_path, samples, VARIANTS, calls), "--trios --order 2")
    pseudo = alleles[..., 1].sum(axis=2)
    kid, twin = (high_risk(discovery[1], side)[affected] for side in (child, pseudo))
    b, c = np.sum(kid & ~twin), np.sum(twin & ~kid)
    limit = b / c * np.exp(-stats.norm.isf(0.025) * np.sqrt(1 / b + 1 / c))
    assert [b / c, limit, 1 / 1001] == numbers(read_table(applied)[0], "ADJ_OR ADJ_L95 P")


def test_plink_takes_the_risk_file_which_holds_people_without_an_outcome(discovery, tmp_path):
    study = draw(tmp_path, 2)
    hidden = study.table("hidden", status=np.where(np.arange(N) < 50, "NA", study.samples.phenotype))
    applied = apply(discovery[1], study, "--pheno", Path(hidden))
    risk, status, known = risk_and_status(applied, study)
    assert np.array_equal(risk, high_risk(discovery[1], study.calls)[known])
    assert np.array_equal(known, (study.calls[:2] >= 0).all(axis=0))

    called = study.calls[3, known] >= 0
    fit = sm.Logit(status[called], sm.add_constant(np.c_[risk, study.calls[3, known]][called])).fit(disp=0)
    flags = "--covar", f"{applied}.risk", "--covar-name", "RISK2", "--snp", "rs3"
    for program, test, suffix in (
        ("plink2", "--glm", ".PHENO1.glm.logistic.hybrid"),
        ("plink1.9", "--logistic", ".assoc.logistic"),
    ):
        lines = Path(study.run(program, test, *flags) + suffix).read_text().splitlines()
        row = dict(zip(lines[0].split(), lines[-1].split(), strict=True))
        assert (row["TEST"], float(row["OR"])) == ("RISK2", pytest.approx(np.exp(fit.params[1]), rel=1e-3))


def test_a_palindrome_near_one_half_needs_same_strand(tmp_path):
    study = draw(tmp_path / "old", 1, maf=0.47)
    found = search(study, "--order 2")
    assert "--same-strand" in said(apply(found, study, code=3))
    assert_own_cells(found, apply(found, study, "--same-strand"))
    flipped = write_study(tmp_path / "new", study.samples, replace(VARIANTS, **OTHER_STRAND), study.calls)
    assert "rs0 is on the other strand" in said(apply(found, flipped, "--same-strand", code=3))


def test_a_model_that_lacks_a_variant(discovery, tmp_path):
    study, found = discovery
    pair = apply(found, write_study(tmp_path, study.samples, VARIANTS[:2], study.calls[:2]))
    assert [row["ORDER"] for row in read_table(pair)] == ["2"]
    assert "absent" in {row["STATUS"] for row in read_table(pair, ".snps")}
    assert "Warning: Cannot apply rs3: rs3 is not among the variants" in said(pair)

    other = write_study(tmp_path, study.samples, replace(VARIANTS, a2=texts("CTTC")), study.calls)
    assert "Cannot apply rs0|rs1: rs0 has other alleles" in said(apply(found, other, code=3))
    assert "are an earlier run's" in said(pair)


def test_a_variant_that_is_monomorphic_here(discovery, tmp_path):
    study, found = discovery
    variants, calls = replace(VARIANTS, a1=texts("0ACA")), study.calls * [[0], [1], [1], [1]]
    applied = apply(found, write_study(tmp_path, study.samples, variants, calls), "--order 2")
    filled = [row["GENO"] for row in read_table(applied, ".cells") if row["CASES"] != "0"]
    assert filled == ["G/G|T/T", "G/G|A/T", "G/G|A/A"]
    assert read_table(applied)[0]["P_INT"] == "NA"


def test_an_outcome_or_order_that_does_not_fit(discovery, tmp_path):
    study = draw(tmp_path, 2)
    flags = "--pheno", tmp_path / "trait", "--pheno-name grade --multiclass"
    assert "has no classes, but this one has the classes a, b, c" in said(
        apply(discovery[1], study, *flags, code=3)
    )
    assert "Its orders are 1, 2, 3" in said(apply(discovery[1], study, "--order 5", code=5))


def test_exposure_levels_match_by_name(tmp_path):
    study = draw(tmp_path, 1)
    smoke = np.where(study.calls[1] > 0, "yes", "no")
    found = search(study, "--order 1-2 --snps rs0 --env", Path(study.table("old", smoke=smoke)))
    former = np.arange(N) < 30  # a new level, which sorts before the others
    applied = apply(found, study, "--env", Path(study.table("new", smoke=np.where(former, "ex", smoke))))
    risk = column(f"{applied}.risk", "RISK2")
    labels = {row["GENO"]: row["RISK"] == "H" for row in read_table(found, ".mdr.cells")}
    known = ~former & (study.calls[0] >= 0)
    cells = zip(np.array(["G/G", "A/G", "A/A"])[study.calls[0, known]], smoke[known], strict=True)
    assert np.array_equal(~np.isnan(risk), known)
    assert risk[known].tolist() == [labels["|".join(cell)] for cell in cells]
    assert "the model has no level ex of smoke" in said(applied)
    assert "smoke is not a column of --env" in said(apply(found, study, "--order 2", code=3))


@pytest.mark.parametrize(
    ("flags", "instead", "lacking"),
    [
        ("--covar both", "", "age and site,"),
        ("--covar both", "--covar age", "for site,"),
        ("--condition rs3", "--covar age", "rs3 (--condition)"),
        ("--within both --within-name site", "--covar age", "clusters (--within)"),
    ],
)
def test_the_searchs_adjustments_are_required(tmp_path, monkeypatch, flags, instead, lacking):
    study = draw(tmp_path, 1)
    monkeypatch.chdir(tmp_path)
    study.table("both", age=np.arange(N) / 7, site=np.arange(N) % 3)
    study.table("sets", SET=np.arange(N) // 4)
    found = search(study, "--order 2", flags)
    assert lacking in said(apply(found, study, instead, code=5))
    assert "is not adjusted for" in said(apply(found, study, instead, "--unadjusted --mperm 19"))
    for enough in flags, "--matched sets":
        assert "not adjusted" not in said(apply(found, study, enough, "--mperm 19"))


def test_only_the_orders_asked_for_are_applied(tmp_path, capsys):
    study = draw(tmp_path, 1)
    found = search(study, "--order 3-4")
    assert column(apply(found, study), "ORDER").tolist()[:2] == [3, 4]
    assert set(column(apply(found, study, "--order 1-3"), "ORDER")) == {3}
    apply(found, study, "--top 100", code=5)
    assert "--top cannot be used with --apply" in capsys.readouterr().err


def test_a_model_that_nobody_has_all_the_calls_of_is_not_replicated(tmp_path):
    (tmp_path / "other").mkdir()
    found = search(draw(tmp_path, 1), "--order 2 --interaction")
    calls = np.random.default_rng(2).binomial(2, 0.3, (4, N))
    calls[0, : N // 2] = calls[1, N // 2 :] = -1
    samples = people([f"P{i:03}" for i in range(N)], phenotype=1 + np.arange(N) % 2)
    row = read_table(
        apply(found, write_study(tmp_path / "other", samples, VARIANTS, calls), "--same-strand")
    )[0]
    assert (row["SNPS"], row["NMISS"], row["P"]) == ("rs0|rs1", "0", "NA")
