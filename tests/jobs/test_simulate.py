"""`plinkmdr simulate`, its penetrance files, and the example study that it made."""

import gzip
import runpy
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from plinkmdr.base.errors import InputError
from plinkmdr.cli import main
from plinkmdr.jobs.options import Options
from plinkmdr.simulation.model_file import read_model
from plinkmdr.simulation.penetrance import hardy_weinberg, random_model
from plinkmdr.simulation.study import simulate
from tests.planned import load_cohort

TESTDATA = Path(__file__).parents[2] / "testdata"
TABLE = "A B penetrance\n" + "".join(f"{a} {b} 0.{3 * a + b + 1}\n" for a in range(3) for b in range(3))
ONE_VARIANT = "A freq penetrance\n0 0.5 0.1\n1 0.4 0.2\n2 0.1 0.3\n"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(flags):
    return main(["simulate", *flags.split()])


def test_both_formats_hold_the_librarys_study():
    flags = "--order 3 --maf 0.3 --heritability 0.1 --variants 12 --cases 70 --controls 91 --seed 4"
    noise = "--missing 0.02 --genotyping-error 0.03 --phenocopies 0.1 --heterogeneity 0.4"
    assert run(f"{flags} {noise} --other-maf 0.2 0.3 --out bed") == 0
    assert run(f"{flags} {noise} --other-maf 0.2 0.3 --out vcf --format vcf") == 0
    rates = {"missing": 0.02, "genotyping_error": 0.03, "phenocopies": 0.1, "heterogeneity": 0.4}
    model = random_model(3, 0.3, 0.1, seed=4)
    expected, causal = simulate(model, cases=70, controls=91, variants=12, maf=(0.2, 0.3), seed=4, **rates)
    for options in (Options(bfile="bed"), Options(vcf="vcf.vcf.gz", fam="vcf.fam")):
        cohort = load_cohort(options)
        assert np.array_equal(cohort.calls, expected.calls)
        assert np.array_equal(cohort.outcome, expected.outcome)
    assert Path("bed.truth").read_text().split("\n") == [*expected.variants.id[np.ravel(causal)], ""]


def test_the_written_model_gives_the_same_study_and_is_not_overwritten():
    assert run("--order 3 --prevalence 0.3 --out a") == 0
    first = Path("a.bed").read_bytes()
    table = "# my note\n" + Path("a.penetrance").read_text()
    Path("a.penetrance").write_text(table)
    assert run("--penetrance a.penetrance --out a") == 0
    assert Path("a.bed").read_bytes() == first
    assert Path("a.penetrance").read_text() == table


@pytest.mark.skipif(not shutil.which("plink1.9"), reason="needs plink1.9")
@pytest.mark.parametrize(("error", "mendel_errors"), [(0, False), (0.05, True)])
def test_plink_reads_the_families(error, mendel_errors):
    assert run(f"--sibships 100 --sibs 3 --genotyping-error {error} --out s") == 0
    subprocess.run(["plink1.9", "--bfile", "s", "--mendel", "--silent", "--out", "p"], check=True)
    assert "200 founders and 300 nonfounders" in Path("p.log").read_text()
    assert (len(Path("p.mendel").read_text().splitlines()) > 1) == mendel_errors


def test_the_example_is_what_its_script_makes(tmp_path):
    assert runpy.run_path(str(TESTDATA / "make_example.py"))["make"](tmp_path / "example") == 0
    for suffix in ("bed", "bim", "fam", "truth"):
        assert Path(f"example.{suffix}").read_bytes() == (TESTDATA / f"example.{suffix}").read_bytes()
    made, kept = (
        gzip.decompress((folder / "example.vcf.gz").read_bytes()) for folder in (tmp_path, TESTDATA)
    )
    assert made == kept


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeff" + TABLE.replace(" ", ",").replace("\n", "\r\n").replace("penetrance", '"Penetrance"'),
        TABLE.replace(" ", ";").replace(".", ","),
        "# The penetrance table\n\n" + TABLE.replace(" ", "\t").strip(),
        "penetrance A B\n" + "".join(f"0.{3 * a + b + 1} {a} {b}\n" for b in (2, 0, 1) for a in range(3)),
        "".join(f'"{i}" {line}\n' if i else f"{line}\n" for i, line in enumerate(TABLE.splitlines())),
    ],
    ids=["spaces", "spreadsheet", "decimal commas", "title", "any order", "R's row names"],
)
def test_a_table_reads_the_same_however_it_was_saved(text):
    Path("t").write_bytes(text.encode())
    model = read_model("t", 0.3)
    assert model.penetrance.tolist() == [[0.1, 0.2, 0.3], [0.4, 0.5, 0.6], [0.7, 0.8, 0.9]]
    assert np.array_equal(model.frequency, hardy_weinberg([0.3, 0.3]))


def test_a_freq_column_outranks_maf_and_says_so(capsys):
    Path("t").write_text(ONE_VARIANT)
    assert read_model("t", 0.2).frequency == pytest.approx([0.5, 0.4, 0.1])
    assert run("--penetrance t --maf 0.2") == 0
    assert "freq column sets the causal variants' MAF" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a header"),
        (TABLE.replace("penetrance", "risk"), "needs a header"),
        (TABLE.replace("1 2 0.6\n", ""), "no row for the genotypes 1 2"),
        (TABLE + "1 2 0.6\n", "line 11: the genotypes 1 2 have a row already"),
        (TABLE.replace("2 2 0.9", "2 aa 0.9"), "line 10: B is 'aa'"),
        (TABLE.replace("0.9", "90"), "line 10: penetrance is '90'"),
        (TABLE.replace("0.9", "NA"), "line 10: penetrance is 'NA'"),
        (ONE_VARIANT.replace("0.5", "0.9"), "freq sums to 1.4"),
        ("A penetrance\n0 0\n1 0\n2 0\n", "nobody is affected"),
        ("A freq penetrance\n0 0.5 1\n1 0.5 1\n2 0 0\n", "nobody is unaffected"),
    ],
)
def test_a_broken_table_is_refused(text, message):
    Path("t").write_text(text)
    with pytest.raises(InputError, match=message):
        read_model("t", 0.2)


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        ("--heritability 0.4 --prevalence 0.01", 5, "The highest found is about 0.02"),
        ("--order 3 --maf 0.0001 --prevalence 0.5", 5, "The highest found is about 8e-12"),
        ("--heritability 5", 5, "at most 1, not 5"),
        ("--order 1", 5, "cannot be epistatic"),
        ("--order 8", 5, "from 2 to 7"),
        ("--maf 0.8", 5, "to 0.5, not 0.8"),
        ("--prevalence 1", 5, "between 0 and 1"),
        ("--missing nan", 5, "--missing is a share"),
        ("--variants 3 --heterogeneity 0.5", 5, "at least 4"),
        ("--trios 10 --cases 10", 5, "one kind of sample"),
        ("--trios 10 --sibs 3", 5, "--sibs needs --sibships"),
        ("--cases 0", 5, "--cases"),
        ("--penetrance t --heritability 0", 5, "cannot be used with --penetrance"),
        ("--penetrance absent", 2, "Cannot open absent"),
        ("--out absent/x", 6, "Cannot write"),
    ],
)
def test_a_study_that_cannot_exist_gets_one_line_and_no_data(flags, code, message, capsys, tmp_path):
    assert run(flags) == code
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert [path.name for path in tmp_path.iterdir() if path.suffix != ".log"] == []
