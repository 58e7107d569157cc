"""The quality filters, against exact arithmetic and PLINK 1.9."""

from fractions import Fraction
from math import factorial
from pathlib import Path

import numpy as np
import pytest

from plinkmdr.base.errors import NoSamplesError, NoVariantsError
from plinkmdr.cohort.filters import hardy_weinberg_p
from plinkmdr.jobs.options import Options
from plinkmdr.store import Store
from tests.planned import make_store
from tests.small_study import markers, people, run_plink, write_study


def assert_keeps_what_plink_keeps(bfile, folder, **filters):
    flags = [word for name, value in filters.items() for word in (f"--{name.replace('_', '-')}", value)]
    flags = [word for word in flags if word is not True]
    out = run_plink("plink1.9", bfile, folder / "plink", *flags, "--write-snplist", "--make-just-fam")
    make_store(Options(bfile=bfile, out=folder / "ours", **filters))
    with Store(folder / "ours.h5") as store:
        assert store.variants.id.tolist() == Path(f"{out}.snplist").read_text().split()
        theirs = [tuple(line.split()[:2]) for line in Path(f"{out}.fam").read_text().splitlines()]
        assert list(zip(store.samples.fid, store.samples.iid, strict=True)) == theirs
        return len(store.variants)


@pytest.mark.parametrize("name", ["asthma", "for_exercise", "t1d_families", "crohn_trios"])
@pytest.mark.parametrize(
    "filters",
    [
        {"hwe": 0.3},
        {"mind": 0.012, "geno": 0.01, "hwe": 0.05, "maf": 0.2},
        {"hwe": 0.2, "maf": 0.25, "nonfounders": True},
        {"filter_founders": True, "geno": 0.05, "maf": 0.1},
    ],
)
def test_public_studies_filter_as_in_plink(public_data, tmp_path, name, filters):
    bfile = public_data / name / name
    n_kept = assert_keeps_what_plink_keeps(bfile, tmp_path, **filters)
    assert n_kept < len(Path(f"{bfile}.bim").read_text().splitlines())


@pytest.mark.parametrize("seed", range(8))
def test_sex_chromosomes_nonfounders_and_exact_thresholds_filter_as_in_plink(tmp_path, seed):
    """Few people and round thresholds make many values equal to a threshold."""
    rng = np.random.default_rng(seed)
    n, chrom = 40, np.repeat(["1", "X", "Y", "XY", "MT"], 20).tolist()
    outcomes = (["1", "2", "-9"], ["0.5", "7", "1", "3.1"], ["-9"], ["2", "-9"])[seed % 4]
    samples = people(
        range(1, n + 1),
        phenotype=rng.choice(outcomes, n),
        sex=rng.choice([0, 1, 1, 2, 2], n),
        father=rng.choice(["0", "0", "0", "dad"], n),
    )
    calls = rng.binomial(2, rng.uniform(0, 1, (100, 1)), (100, n))
    calls[::5] = rng.choice([0, 2], (20, n))
    calls[rng.random(calls.shape) < 0.1] = -1
    study = write_study(tmp_path, samples, markers(100, chrom), calls)
    remove = study.write("remove", "3 3\n4 4\n99 99\n")
    for filters in ({"geno": 0.1}, {"mind": 0.1, "maf": 0.25}, {"hwe": 0.15, "remove": remove}):
        assert assert_keeps_what_plink_keeps(study.prefix, tmp_path, **filters) < 100


@pytest.mark.parametrize(
    ("n", "rare"), [(0, 0), (1, 1), (5, 0), (6, 4), (7, 7), (20, 13), (100, 21), (400, 400)]
)
def test_hardy_weinberg_equals_exact_arithmetic(n, rare):
    possible = range(rare % 2, rare + 1, 2)
    ways = [
        Fraction(2**h, factorial(h) * factorial((rare - h) // 2) * factorial(n - (rare + h) // 2))
        for h in possible
    ]
    exact = [float(sum(other for other in ways if other <= own) / sum(ways)) for own in ways]
    assert hardy_weinberg_p(n, rare, np.array(possible)) == pytest.approx(exact, rel=1e-9, abs=0)


def test_each_variant_has_the_first_reason_in_plinks_order(tmp_path):
    calls = [
        [0] * 18 + [1, 1],  # a frequency of exactly 0.05
        [0] * 19 + [1],
        [-1] * 3 + [0] * 17,
        [0, 1, 2, 1] * 5,  # no control is heterozygous
        [0, 0, 1, 2, 1, 0, 2, 2, 0, 0] * 2,  # no case is
    ]
    cohort = write_study(tmp_path, calls=np.array(calls)).load(maf=0.05, geno=0.1, hwe=0.01)
    assert cohort.snps["STATUS"] == ["used", "maf", "geno", "hwe", "used"]
    assert cohort.snps["MAF"][:2] == [0.05, 0.025]
    assert cohort.snps["F_MISS"][2] == 0.15


def test_filters_that_leave_nothing(tmp_path):
    study = write_study(tmp_path, calls=np.array([[0, 1, -1, -1], [-1, -1, 1, 0]]))
    with pytest.raises(NoVariantsError, match="--geno"):
        study.load(geno=0.1)
    with pytest.raises(NoSamplesError, match="--mind"):
        study.load(mind=0.1)
    with pytest.raises(NoSamplesError, match="--remove"):
        study.load(remove=study.prefix + ".fam")
