"""The post-GWAS screen from end to end."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from plinkmdr.cli import main
from tests.command import plinkmdr, read_table
from tests.studies import interaction as study


@pytest.mark.skipif(not shutil.which("plink2"), reason="plink2 is not installed")
def test_the_manuals_walk_through(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "screen.md").read_text(encoding="utf-8")
    script = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)).replace("\\\n", "")
    monkeypatch.chdir(tmp_path)
    for part in re.split(r"^(plinkmdr .*)\n", script, flags=re.MULTILINE):
        if part.startswith("plinkmdr"):
            assert main(shlex.split(part)[1:] + ["--no-html"] * ("--gwas" in part)) == 0
        else:
            subprocess.run(["sh", "-ec", part], check=True, capture_output=True)

    truth = "|".join(Path("cohort.truth").read_text().split())
    assert [row["STATUS"] for row in read_table("screen.mdr.snps")].count("used") == 30
    (found, triple), (replicated, *_) = read_table("screen.mdr"), read_table("replication.mdr.apply")
    for row in (found, replicated):
        assert row["SNPS"] == truth
        assert max(float(row["P"]), float(row["P_INT"])) < 0.05
    assert float(triple["P_INT"]) > 0.05
    assert replicated["NMISS"] == "600"
    assert "Evidence of association and of interaction" in Path("screen.log").read_text()
    assert "replicates, with evidence of interaction" in " ".join(Path("replication.log").read_text().split())
    assert {row["TEST"] for row in read_table("rest.PHENO1.glm.logistic.hybrid")} == {"ADD", "RISK2"}


def test_asthma_with_its_covariates(public_data, tmp_path):
    asthma, out = public_data / "asthma" / "asthma", tmp_path / "out"
    flags = "--interaction --order 2 --mperm 99 --top 1 --no-html --out"
    assert plinkmdr("--bfile", asthma, "--covar", asthma.with_suffix(".cov"), flags, out) == 0
    log = out.with_suffix(".log").read_text()
    assert "logistic regression with 116 terms" in log  # 1 + 4 covariates + 9 countries + 2 x 51 variants
    assert "No weight goes to 17 people" in log  # Belgium and Estonia have no controls
    assert float(read_table(out, ".mdr")[0]["P"]) > 0.05


def test_main_effects_alone_fool_plain_mdr_but_not_the_screen():
    (p, *_), _ = study.rejected("additive-plain", 20)
    assert p >= 0.75
    names = ("additive", "opposing-in-ld", "confounder", "missing-in-cases", "trait-skewed")
    results = [study.rejected(name, 20) for name in names]
    assert all(analysed == 20 for _, analysed in results)
    assert (sum(shares for shares, _ in results) / len(names) <= 0.1).all()


def test_a_real_pair_beats_stronger_main_effects():
    _, by_interaction, by_plain_mdr = study.power("power-either-carrier", 15)
    assert by_interaction >= 0.85
    assert by_plain_mdr <= 0.2
