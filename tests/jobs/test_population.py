"""A simulated population sample, through each outcome and design to its page."""

import json
from pathlib import Path

import numpy as np
import pytest
from statsmodels.duration.survfunc import SurvfuncRight

import plinkmdr as api
from plinkmdr.outcomes.survival import Survival
from tests.command import plinkmdr, read_table


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("population") / "s"
    assert (
        plinkmdr("simulate --people 1500 --relatives 0.3 --heritability 0.1 --variants 8 --out", prefix) == 0
    )
    return prefix


def search(study, out, flags):
    inputs = f"--bfile {study} --pheno {study}.pheno --covar {study}.covar --covar-name AGE"
    assert plinkmdr(inputs, f"--order 2 --mperm 39 {flags.format(study)} --out", out) == 0
    return json.loads(Path(f"{out}.mdr.json").read_text())


@pytest.mark.parametrize(
    "flags",
    [
        "--pheno-name TRAIT --kinship {0}.kin0",
        "--pheno-name GRADE --ordinal --kinship {0}.kin0 --interaction",
        "--pheno-name STATUS --matched {0}.covar --matched-name SET --interaction",
        "--pheno-name GRADE --multiclass",
    ],
)
def test_the_planted_pair_is_found(study, tmp_path, flags):
    hit = search(study, tmp_path / "a", flags + " --no-html")["hits"][0]
    assert (hit["SNPS"].split("|"), hit["EVIDENCE"]) == (
        Path(f"{study}.truth").read_text().split(),
        "interaction",
    )


def test_a_survival_page_has_curves_a_flow_and_sets(study, tmp_path):
    rows = read_table(study, ".pheno")
    lines = [
        f"{row['IID']} {'north' if row['EVENT'] == '1' and at < 40 else 'south'}"
        for at, row in enumerate(rows)
    ]
    (tmp_path / "sites").write_text("\n".join(["IID site", *lines[5:]]))
    (tmp_path / "sets").write_text("".join(f"G{k}\nsnp{2 * k + 1}\nsnp{2 * k + 2}\nEND\n" for k in range(4)))
    flags = f"--pheno-name EVENT --survival TIME --within {tmp_path}/sites --set {tmp_path}/sets"
    results = search(study, tmp_path / "a", flags)
    events = sum(row["EVENT"] == "2" for row in rows[:5])
    assert results["study"]["flow"][1] == {
        "step": "Left out, as they lack a cluster",
        "people": 5,
        "of whom events": events,
        "of whom censored": 5 - events,
    }
    assert results["study"]["uniform_clusters"] == ["north"]
    assert (
        read_table(tmp_path / "a", ".mdr.sets")[0]["BEST"]
        == results["hits"][0]["SNPS"]
        == results["curves"]["SNPS"]
    )
    assert plinkmdr("report", tmp_path / "a.mdr.json") == 0
    page = (tmp_path / "a.mdr.html").read_text()
    assert all(words in page for words in ('id="curves"', "Pairs of sets", "lack a cluster", "north"))
    masked = search(study, tmp_path / "b", flags + " --min-count 20 --no-html")
    assert "curves" not in masked and masked["study"]["flow"][1]["people"] == "<20"


def test_the_curves_are_kaplan_and_meiers():
    rng = np.random.default_rng(1)
    time, event, high = rng.exponential(size=400).round(1), rng.random(400) < 0.7, rng.integers(2, size=400)
    curves = Survival().curves(np.copysign(time, event - 0.5), high)
    theirs, ours = SurvfuncRight(time[high == 1], event[high == 1]), curves["event_free"][1]
    at = theirs.surv_times.searchsorted(np.linspace(0, curves["last"], 51)[: len(ours)], side="right")
    assert ours == pytest.approx(np.r_[1, theirs.surv_prob][at], abs=6e-4)


def test_python_takes_times_exposures_and_several_outcomes():
    study = api.simulate(people=1500, exposure=True, heritability=0.1, variants=4)
    pheno, exposure = study.tables["pheno"], {"dose": study.tables["covar"]["EXPOSURE"]}
    given = {"env": exposure, "order": 2, "mperm": 19}
    found = api.search(study.genotypes, np.equal(pheno["EVENT"], 2), survival=pheno["TIME"], **given)
    assert found.tables["hits"]["SNPS"][0].endswith("|dose") and "EVENTS" in found.tables["cells"]
    columns = {name: pheno[name] for name in ("STATUS", "TRAIT")}
    summary, each = api.search_outcomes(study.genotypes, pheno=columns, **given)
    assert summary.tables["phenos"]["EVIDENCE"] == ["interaction"] * 2
    assert each["TRAIT"].tables == api.search(study.genotypes, pheno["TRAIT"], **given).tables


def test_a_scan_among_relatives_agrees_with_the_search_and_names_its_method(study, tmp_path):
    flags = f"--pheno-name TRAIT --kinship {study}.kin0"
    hit = search(study, tmp_path / "a", flags + " --no-html")["hits"][0]
    inputs = f"--bfile {study} --pheno {study}.pheno --covar {study}.covar --covar-name AGE"
    assert plinkmdr(inputs, flags, "--scan --out", tmp_path / "b") == 0
    assert float(read_table(tmp_path / "b.mdr.pairs")[0]["P_INT"]) == pytest.approx(
        hit["P_INT"], rel=0.01, abs=0
    )
    assert "generalised least squares" in (tmp_path / "b.mdr.html").read_text()
