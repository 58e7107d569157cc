"""Choosing candidates: --gwas, --ld-r2, --set and --force-snps."""

import os
from pathlib import Path

import numpy as np
import pytest

from plinkmdr.base.errors import InputError, NoVariantsError, UsageError
from plinkmdr.cohort import candidates
from plinkmdr.cohort.linkage import r_squared
from tests.small_study import markers, plain, random_calls, write_study


@pytest.fixture
def study(tmp_path):
    """rs2 is nearly rs1 with its alleles swapped, and rs5 is rare."""
    calls = random_calls(8, 60)
    calls[2, 2:], calls[5] = 2 - calls[1, 2:], np.arange(60) == 7
    return write_study(tmp_path, calls=calls)


def results(study, *strongest_first):
    return study.write(
        "gwas", "SNP LOG10P\n" + "".join(f"{s} {9999 - i}\n" for i, s in enumerate(strongest_first))
    )


def status(cohort):
    return dict(zip(cohort.snps["SNP"], cohort.snps["STATUS"], strict=True))


def test_top_counts_what_filters_and_ld_leave(study):
    gwas = results(study, "absent", "rs2", "rs5", "rs1", "rs7", "rs0", "rs3")
    cohort = study.load(gwas=gwas, gwas_top=3, maf=0.05)
    assert cohort.factor_names == ["rs0", "rs2", "rs7"]
    assert status(cohort) == {"rs0": "used", "rs1": "ld", "rs2": "used", "rs5": "maf", "rs7": "used"}
    assert study.load(gwas=gwas, gwas_top=3, ld_r2=1).factor_names == ["rs1", "rs2", "rs5"]
    assert study.load(gwas=gwas, gwas_top=99).factor_names == ["rs0", "rs2", "rs3", "rs5", "rs7"]


def test_a_forced_variant_needs_no_hit_and_outranks_those_in_ld(study):
    cohort = study.load(gwas=results(study, "rs2", "rs7", "rs0", "rs3"), gwas_top=2, force_snps="rs1")
    assert (cohort.factor_names, cohort.forced) == (["rs0", "rs1", "rs7"], (1,))


def test_without_a_gwas_the_earlier_of_two_in_ld_stays(study):
    assert status(study.load(ld_r2=0.5))["rs2"] == "ld"
    assert status(study.load())["rs2"] == "used"


@pytest.mark.parametrize("n_absent", [60, 1100])
def test_a_gwas_of_many_variants_that_were_not_genotyped(study, n_absent):
    gwas = results(study, "rs4", *(f"imputed{i}" for i in range(n_absent)), "rs6", "rs0")
    assert study.load(gwas=gwas, gwas_top=2).factor_names == ["rs4", "rs6"]


def test_mind_judges_people_on_all_variants_and_not_the_hits(tmp_path):
    calls = random_calls(10, 60)
    calls[0, 0] = calls[5:, 1] = -1
    study = write_study(tmp_path, calls=calls)
    cohort = study.load(gwas=results(study, "rs0", "rs1"), mind=0.2)
    assert (cohort.factor_names, cohort.samples.iid[:2].tolist()) == (["rs0", "rs1"], ["P00", "P02"])


def test_matching_by_position_needs_the_alleles_to_fit(study, caplog):
    rows = ["rs0 9 1 C T", "x chr1 2000 G A", "y 1 4000 T C", "z 1 5000 A C", "w 2 7000 A G", ". 1 8000 . ."]
    gwas = study.write("gwas", "SNP CHR BP A1 A2 P\n" + "".join(f"{row} 0.01\n" for row in rows))
    assert study.load(gwas=gwas).factor_names == ["rs0", "rs1", "rs3", "rs7"]
    assert "1 result matched a position, but not" in caplog.text


def test_a_gwas_that_gives_no_candidate(study):
    gwas = study.write("gwas", "SNP P\nrs1 0.01\nrs99 1e-9\n")
    with pytest.raises(NoVariantsError, match="--gwas-p"):
        study.load(gwas=gwas, gwas_p=1e-10)
    with pytest.raises(NoVariantsError, match=r"No variants remain after --gwas|matches a loaded variant"):
        study.load(gwas=gwas, gwas_p=1e-5)


def test_results_from_a_pipe_are_refused(study):
    os.mkfifo(study.folder / "pipe")
    with pytest.raises(InputError, match="is a pipe"):
        study.load(gwas=study.folder / "pipe")


def test_pruning_equals_the_obvious_loop(tmp_path):
    rng = np.random.default_rng(3)
    calls = random_calls(40, 80)[rng.integers(0, 40, 600)]
    calls = np.where(rng.random(calls.shape) < 0.2, rng.integers(-1, 3, calls.shape), calls).astype(np.int8)
    chrom, order = ["1"] * 450 + ["2"] * 150, rng.permutation(600)
    study = write_study(tmp_path, variants=markers(600, chrom), calls=calls)
    r2, kept = r_squared(calls, calls), []
    for variant in order:
        if all(r2[variant, other] <= 0.5 or chrom[variant] != chrom[other] for other in kept):
            kept.append(variant)
    gwas = results(study, *(f"rs{i}" for i in order))
    assert 200 < len(kept) < 500
    for top in (None, 200):
        assert study.load(gwas=gwas, gwas_top=top).factor_names == [f"rs{i}" for i in sorted(kept[:top])]


def test_r_squared_equals_plinks(tmp_path):
    calls = random_calls(6, 9000)
    calls[1, :6000], calls[0, ::7], calls[1, ::5] = calls[0, :6000], -1, -1
    out = write_study(tmp_path, calls=calls).run("plink1.9", "--r2", "square")
    assert r_squared(calls, calls) == pytest.approx(np.loadtxt(Path(f"{out}.ld")), rel=1e-5)


def test_too_many_candidates_to_prune(study, monkeypatch):
    monkeypatch.setattr(candidates, "MAX_PRUNED", 7)
    with pytest.raises(UsageError, match=r"8 candidates.*--gwas-top"):
        study.load(ld_r2=0.5)


def test_one_set_is_searched_within_and_several_across(study):
    within = study.load(set=study.write("s", "GENE\nrs3 rs1\nrs99\nEND\n"))
    assert (within.factor_names, within.factor_set) == (["rs1", "rs3"], None)
    sets = study.write("s", "A\r\nrs4\r\nrs0\r\nEND\r\n\r\nEMPTY END B rs1 rs4 rs6 end")
    across = study.load(set=sets, force_snps="rs7", env=study.table("e", smoke=[0, 0, 1] * 20))
    assert across.factor_names == ["rs0", "rs1", "rs4", "rs6", "rs7", "smoke"]
    assert plain(across.factor_set) == [0, 1, 0, 1, 2, 3]
    assert study.load(set=sets, gwas=results(study, "rs3", "rs6", "rs0", "rs1"), gwas_top=2).factor_names == [
        "rs0",
        "rs6",
    ]
    with pytest.raises(InputError, match="in one set"):
        study.load(set=sets, force_snps="rs0,rs4")


@pytest.mark.parametrize("text", ["rs1\nrs2\n", "", "A rs1 END B rs2", "A rs1 END END"])
def test_broken_set_files(study, text):
    with pytest.raises(InputError, match="END"):
        study.load(set=study.write("s", text))


def test_forced_variants_that_cannot_be_used(study):
    with pytest.raises(InputError, match="rs99 is no exposure, nor among the variants"):
        study.load(force_snps="rs99")
    with pytest.raises(InputError, match=r"rs5 cannot be used \(maf\)"):
        study.load(force_snps="rs5", maf=0.05)
    with pytest.raises(UsageError, match="--order must reach 3"):
        study.load(force_snps="rs0,rs1,rs3", order=2)
