"""--scan, against an exact fit of every pair and against statsmodels."""

import json
import os
import warnings
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm

import plinkmdr as api
from plinkmdr.api.arguments import read_arguments
from plinkmdr.base.errors import InputError
from plinkmdr.base.records import rows_of
from plinkmdr.cohort.load import open_cohort
from plinkmdr.engine import running
from plinkmdr.engine.pairs import genome, left, tiles
from plinkmdr.inference import pairs
from plinkmdr.inference.interaction import Interactions
from plinkmdr.inference.locality import Locality
from plinkmdr.jobs import scan
from plinkmdr.jobs.options import Options
from plinkmdr.jobs.plan import Plan
from plinkmdr.store import UncopiedStore
from tests.command import plinkmdr, read_table
from tests.local_dask import local_dask
from tests.small_pieces import watch
from tests.small_study import markers, people
from tests.studies import scan as study
from tests.writing import write_bed

TABLES = (".mdr.pairs", ".mdr.pairs.summary", ".mdr.snps")
COMMAND = "--bfile genome --scan --epi1 2e-5 --silent --no-html"


@pytest.fixture(autouse=True)
def small_sample_for_the_plot(monkeypatch):
    monkeypatch.setattr(pairs, "SAMPLED", 10)


def write_genome(prefix, seed, n=1200, m=1100):
    """rs3 and rs700 interact with no main effects. rs4 tags rs3, and rs900 and rs901 mark one haplotype."""
    rng = np.random.default_rng(seed)
    calls = rng.binomial(2, np.random.default_rng(0).uniform(0.05, 0.5, (m, 1)), (m, n)).astype(np.int8)
    calls[[3, 700]], alleles = rng.binomial(2, 0.5, (2, n)), rng.random((2, 2, n)) < 0.5
    calls[4], calls[[900, 901]] = np.where(rng.random(n) < 0.9, calls[3], calls[4]), alleles.sum(axis=1)
    effect = 1.5 * ((calls[3] + calls[700]) % 2) + 2.5 * (calls[900] * calls[901] == 4)
    calls[:600][rng.random((600, n)) < 0.01] = -1
    samples = people(range(seed * n, seed * n + n), phenotype=1 + (effect + rng.logistic(size=n) > 1))
    write_bed(prefix, samples, markers(m, (np.arange(m) // 100 + 1).tolist()), calls)


@pytest.fixture
def whole(tmp_path, monkeypatch):
    """The tables of one scan of `genome`, which is in the working directory."""
    monkeypatch.chdir(tmp_path)
    write_genome("genome", 1)
    assert plinkmdr(COMMAND, "--threads 1 --out whole") == 0
    return table_bytes("whole")


def opened(**options):
    return open_cohort(Plan(Options(scan=True, **options)).loading)


def table_bytes(prefix):
    return [Path(prefix + suffix).read_bytes() for suffix in TABLES]


def test_the_pair_comes_first_in_one_clump_and_a_haplotype_is_local(whole):
    found = {(row["SNP1"], row["SNP2"]): row for row in read_table("whole", ".mdr.pairs")}
    real, tag, local = found["rs3", "rs700"], found["rs4", "rs700"], found["rs900", "rs901"]
    assert (real["CLUMP"], real["EVIDENCE"], real["CHR2"], real["BP2"]) == ("1", "interaction", "8", "701000")
    assert (tag["CLUMP"], local["EVIDENCE"], local["LOCAL"]) == ("1", "local", "1")
    assert sum(row["EVIDENCE"] != "none" for row in found.values()) == 3
    summary = read_table("whole", ".mdr.pairs.summary")
    assert (summary[700]["BEST_SNP"], summary[700]["N_TOT"]) == ("rs3", "1099")
    assert sum(int(row["N_SIG"]) for row in summary) == 2 * len(found)
    assert sum(row["BEST_SNP"] == "NA" for row in summary) < 5
    assert "Evidence of interaction: rs3 x rs700" in Path("whole.log").read_text()


def test_threads_pieces_and_a_stopped_run_give_the_same_bytes(whole, monkeypatch):
    assert plinkmdr(COMMAND, "--threads 3 --out threads") == 0
    for piece in (1, 2, 3):
        assert plinkmdr(COMMAND, f"--parallel {piece} 3 --out pieces") == 0
    assert plinkmdr("merge --silent --out pieces") == 0
    monkeypatch.setattr(genome.PairBatch, "model_seconds", lambda *_: 3e-5)
    monkeypatch.setattr(running.Search, "_pace", lambda *_: None)
    with monkeypatch.context() as patch:
        watch(patch, lambda piece: piece.share[0] > 0.4)
        assert plinkmdr(COMMAND, "--threads 1 --out stopped") == 130
    started = watch(monkeypatch)
    assert plinkmdr(COMMAND, "--threads 1 --out stopped") == 0
    assert started[0].share[0] > 0.4
    assert table_bytes("threads") == table_bytes("pieces") == table_bytes("stopped") == whole


def test_a_bed_in_place_gives_the_bytes_of_its_store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, n, m = np.random.default_rng(3), 1103, 600
    calls = rng.binomial(2, rng.uniform(0.1, 0.9, (m, 1)), (m, n)).astype(np.int8)
    calls[rng.random((m, n)) < 0.02] = -1
    samples = people(rng.permutation(n).tolist(), phenotype=rng.choice([1, 2, -9], n, p=[0.5, 0.4, 0.1]))
    samples.sex[:] = rng.integers(3, size=n)
    write_bed("genome", samples, markers(m, [1] * (m - 40) + ["X"] * 40), calls)
    assert plinkmdr("--bfile genome --make-store --silent --out kept") == 0
    flags = "--scan --chr 1,X --snps rs0-rs4,rs9-rs599 --epi1 1e-4 --silent --no-html --out"
    assert plinkmdr("--bfile genome", flags, "bed") == plinkmdr("--store kept.h5", flags, "store") == 0
    assert table_bytes("bed") == table_bytes("store")
    with opened(bfile="genome") as direct, opened(store="kept.h5") as copied:
        assert isinstance(direct.stored.store, UncopiedStore)
        assert np.array_equal(direct.stored.store.checksums(), copied.stored.store.checksums())
        os.utime("genome.bed", (0, 0))
        with pytest.raises(InputError, match=r"genome\.bed was changed while it was being read"):
            direct.calls[0]


def test_dask_gives_the_same_bytes(whole, tmp_path):
    pytest.importorskip("distributed")
    (tmp_path / "dask").mkdir()
    with local_dask(tmp_path / "dask", 1) as started:
        assert plinkmdr(COMMAND, f"--scheduler {started.address} --out cluster") == 0
    assert table_bytes("cluster") == whole


def test_the_page_is_redrawn_and_the_hits_replicate(whole):
    assert plinkmdr("report whole.mdr.json --figures svg") == 0
    page = Path("whole.mdr.html").read_text()
    assert all(f'<figure id="{name}"' in page for name in ("hit1", "map", "manhattan", "qq"))
    assert "<h1>Evidence of interaction: rs3 x rs700" in page and Path("whole.mdr.qq.svg").exists()
    write_genome("others", 2)
    assert plinkmdr("--bfile others --apply whole.mdr.json --silent --out again") == 0
    first, second, *_ = read_table("again", ".mdr.apply")
    assert (first["SNPS"], first["HIT"], second["LOCAL"]) == ("rs3|rs700", "1", "1") and float(
        first["P_INT"]
    ) < 1e-10
    damaged = json.loads(Path("whole.mdr.json").read_text())
    damaged["hit_models"][0]["cells"].pop()
    Path("damaged.json").write_text(json.dumps(damaged))
    assert plinkmdr("report damaged.json") == 3


def test_one_locus_gives_its_own_pairs_and_a_search_keeps_off_the_prefix(whole, capsys):
    Path("locus").write_text("rs700\nrs3\nrs_absent\n")
    assert plinkmdr("--bfile genome --scan locus --epi1 2e-5 --no-html --out locus") == 0
    assert "Scanning 2,197 pairs" in (printed := capsys.readouterr()).out and "'rs_absent'" in printed.err
    expected = [
        row["P_PAIR"]
        for row in read_table("whole", ".mdr.pairs")
        if {"rs3", "rs700"} & {row["SNP1"], row["SNP2"]}
    ]
    assert [row["P_PAIR"] for row in read_table("locus", ".mdr.pairs")] == expected
    assert all(row["BEST_STAT"] != "NA" for row in read_table("locus", ".mdr.pairs.summary"))
    assert plinkmdr("--bfile genome --order 1 --mperm 0 --out whole") == 5
    assert table_bytes("whole") == whole


def small(kind, seed=1, n=7000, m=14):
    rng = np.random.default_rng(seed)
    calls, age = rng.binomial(2, rng.uniform(0.2, 0.8, m), (n, m)), rng.normal(size=n)
    effect = 0.5 * age + 0.2 * calls[:, 0] * calls[:, 1] + rng.logistic(size=n)
    calls[rng.random(calls.shape) < 0.02] = -1
    env = {"diet": rng.choice(["a", "b", "c", "d", None], n), "smoker": rng.choice(["no", "yes"], n)}
    known = (
        {"covar": age}
        if kind in ("covar", "trait")
        else {"within": np.arange(n) // 10}
        if kind == "clusters"
        else {}
    )
    return calls, effect if kind == "trait" else effect > 0, known | {"env": env}


@pytest.mark.parametrize("kind", ["plain", "covar", "trait", "clusters"])
def test_every_pair_is_looked_at_once_whatever_the_cuts_of_the_rows(kind, monkeypatch):
    calls, outcome, known = small(kind)
    monkeypatch.setattr(left, "LARGEST_CLASS", 1500)
    plan = read_arguments(calls, outcome, known | {"scan": True, "threads": 2, "epi1": 0.2})
    with scan.prepare(plan) as prepared:
        models = [model for model in combinations(range(16), 2) if model != (14, 15)]
        tests = Interactions(prepared.design, Locality(prepared.cohort).nearby).test(models)
    result = scan.analyse(plan).result
    assert result.n_pairs == len(models)
    assert set(result.models) == {model for model, test in zip(models, tests, strict=True) if test.p <= 0.2}
    if kind == "plain":  # the table is then all that there is to know
        ratio, score = tests[models.index((0, 1))].chi_squares
        assert result.tables["summary"]["BEST_STAT"][0] == pytest.approx(
            min(ratio, (2 * ratio + score) / 3), rel=0.01
        )


@pytest.mark.parametrize("kind", ["plain", "covar", "trait"])
def test_the_products_effect_is_that_of_statsmodels(kind):
    calls, outcome, known = small(kind, m=2)
    (row,) = rows_of(api.scan(calls, outcome, covar=known.get("covar")).tables["pairs"])
    called = (calls >= 0).all(axis=1)
    a, b = (own if own.mean() < 1 else 2 - own for own in calls[called].T)
    x = [a * b, np.ones(len(a)), a == 1, a == 2, b == 1, b == 2]
    x += [known["covar"][called] * each for each in (1, a, b)] if "covar" in known else []
    fit = sm.GLM(
        outcome[called] * 1.0,
        np.transpose(x),
        (sm.families.Gaussian if kind == "trait" else sm.families.Binomial)(),
    ).fit()
    assert (row["BETA_PROD"], row["SE_PROD"]) == pytest.approx((fit.params[0], fit.bse[0]), rel=1e-4)


def test_sets_are_scanned_against_each_other(tmp_path):
    calls, outcome, _ = small("plain", m=6)
    (tmp_path / "sets").write_text("A\nSNP1\nSNP3\nEND\nB\nSNP2\nSNP4\nSNP5\nEND\n")
    tables = api.scan(calls, outcome, set=tmp_path / "sets").tables
    assert len(tables["pairs"]["SNP1"]) == 6 and tables["summary"]["N_TOT"] == [3, 2, 3, 2, 2]
    assert api.scan(calls, outcome, listed=["SNP2"]).tables["summary"]["N_TOT"] == [1, 5, 1, 1, 1, 1]


@pytest.mark.parametrize("name", study.KINDS)
def test_the_screen_loses_no_pair_near_the_level(name):
    with warnings.catch_warnings(action="ignore"):
        some, every = study.lost(name, 0)
    assert some == 0 and every > 2


def test_a_flood_from_two_regions_in_ld_does_not_hide_a_weaker_pair(monkeypatch):
    rng, n = np.random.default_rng(1), 1500
    calls = rng.binomial(2, 0.4, (1000, n))
    for first in (0, 500):
        calls[first : first + 60] = np.where(
            rng.random((60, n)) < 0.95, calls[first], calls[first : first + 60]
        )
    effect = 2.5 * ((calls[0] + calls[500]) % 2) + 1.3 * ((calls[300] + calls[800]) % 2)
    with pytest.warns(api.PlinkMdrWarning, match="were not fitted"):
        found = api.scan(calls.T, effect + rng.logistic(size=n) > 2, epi1=1e-6)
    assert [hit["SNPS"] for hit in found.json["hits"]][1] == "SNP301|SNP801"
    assert len(found.tables["pairs"]["SNP1"]) < 50 and found.json["pairs"]["unfitted"] > 3000


def test_tiles_of_several_windows_hold_each_variant_once(monkeypatch):
    monkeypatch.setattr(tiles, "WINDOW", 1024)
    maf = np.random.default_rng(1).uniform(0.01, 0.5, 2500)
    groups = tiles.group_variants(maf, by_frequency=True)
    assert (
        sorted(np.concatenate(groups)) == list(range(2500)) and maf[groups[0]].mean() < maf[groups[-1]].mean()
    )


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--scan --mperm 100", "--mperm cannot be used with --scan"),
        ("--scan --order 3", "--order cannot be used with --scan"),
        ("--scan --trios", "no family or matched design"),
        ("--epi1 0.01", "--epi1 needs --scan"),
        ("--scan --epi1 0.5", "By chance alone"),
        ("--scan --snps rs1", "no pair to scan"),
        ("--scan genome.fam", "Nothing in genome.fam"),
        ("--scan --max-hours 1e-9", "--max-hours"),
        ("--interaction --order 2", "--scan"),
    ],
)
def test_refusals(flags, words, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_genome("genome", 1, n=200)
    assert plinkmdr("--bfile genome --silent", flags) in (3, 5)
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line


def test_a_scan_in_which_no_pair_passes_has_its_reports(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    calls = np.random.default_rng(1).integers(3, size=(300, 30))
    api.scan(calls, np.arange(300) % 2, epi1=1e-9).write("none")
    assert not read_table("none", ".mdr.pairs") and len(read_table("none", ".mdr.pairs.summary")) == 30
    assert "No evidence of interaction among 435 pairs" in Path("none.mdr.html").read_text()
    assert plinkmdr("--bfile absent --apply none.mdr.json --out again") == 3
    assert "no pair of that scan passed" in capsys.readouterr().err
