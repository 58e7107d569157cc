"""Several outcomes in one run."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import plinkmdr as api
from plinkmdr.base.errors import InputError, PlinkMdrWarning
from plinkmdr.cohort import selection
from plinkmdr.engine import limits
from plinkmdr.jobs import turns
from tests.command import plinkmdr, read_table, table_bytes
from tests.small_study import markers, random_calls, write_study

RNG, CALLS = np.random.default_rng(3), random_calls(6, 500)
PAIR = (CALLS[0] + CALLS[4]) % 2
OUTCOMES = {
    "ill": np.where(RNG.random(500) < 0.1, "NA", 1 + (RNG.random(500) < 0.2 + 0.5 * PAIR)),
    "height/cm": 170 + 9 * np.random.default_rng(4).normal(size=500),
    "town": RNG.choice(["Ayr", "Ely"], 500),
    "sex": 1 + np.arange(500) % 2,
}


@pytest.fixture
def inputs(tmp_path):
    study = write_study(tmp_path, variants=markers(6, list("123456")), calls=CALLS)
    return f"--bfile {study.prefix} --pheno {study.table('p', **OUTCOMES)} --no-html"


@pytest.mark.parametrize("processes", [1, 2])
def test_each_outcome_has_the_files_of_its_own_run(inputs, tmp_path, monkeypatch, capsys, processes):
    monkeypatch.setattr(turns, "process_count", lambda *_: processes)
    ages = np.random.default_rng(5).integers(20, 80, 500).astype(str)
    people = [line.split()[1] for line in Path(f"{inputs.split()[1]}.fam").read_text().splitlines()]
    (tmp_path / "ages").write_text(
        "\n".join(["IID age", *map(" ".join, zip(people[3:], ages, strict=False))])
    )
    inputs += f" --covar {tmp_path}/ages"
    written, write = [], selection.write_store
    monkeypatch.setattr(selection, "write_store", lambda *given: written.append(write(*given)))
    out = tmp_path / "all"
    assert plinkmdr(inputs, "--all-pheno --order 2 --mperm 19 --out", out) == 0
    assert len(written) == 1 and "town is left out" in capsys.readouterr().err
    for name, prefix in (("ill", f"{out}.ill"), ("height/cm", f"{out}.height_cm")):
        together = table_bytes(prefix), json.loads(Path(f"{prefix}.mdr.json").read_text())
        assert plinkmdr(inputs, f"--pheno-name {name} --order 2 --mperm 19 --out {prefix}") == 0
        assert (table_bytes(prefix), json.loads(Path(f"{prefix}.mdr.json").read_text())) == together
    ill, height, town = read_table(out, ".mdr.phenos")
    assert (ill["SNPS"], ill["EVIDENCE"], height["EVIDENCE"], town["N"]) == (
        "rs0|rs4",
        "interaction",
        "none",
        "NA",
    )
    assert float(ill["P_INT_ADJ"]) == pytest.approx(3 * float(ill["P_INT"]), rel=1e-5)
    assert float(ill["P_ASSOC_ADJ"]) == pytest.approx(3 / 121, rel=1e-5)  # 19 replicates could give only 0.15


def test_named_outcomes_are_scanned_or_cut_into_pieces(inputs, tmp_path):
    inputs, out = f"{inputs} --pheno-name ill,height/cm", tmp_path / "out"
    assert plinkmdr(inputs, "--scan --out", out) == 0
    assert [row["EVIDENCE"] for row in read_table(out, ".mdr.phenos")] == ["interaction", "none"]
    for piece in (1, 2):
        assert plinkmdr(inputs, f"--mperm 19 --parallel {piece} 2 --out {out}2") == 0
    assert plinkmdr(f"merge --out {out}2.ill") == 0
    assert read_table(out, "2.ill.mdr.hits")[0]["SNPS"] == "rs0|rs4"


@pytest.mark.parametrize("flags", ["--scan", "--order 2 --mperm 19"])
def test_pieces_merge_into_the_files_of_one_run(inputs, tmp_path, flags):
    inputs, whole, cut = f"{inputs} --all-pheno {flags}", tmp_path / "whole", tmp_path / "cut"
    assert plinkmdr(inputs, "--out", whole) == 0
    assert [row["EVIDENCE"] for row in read_table(whole, ".mdr.phenos")] == ["interaction", "none", "NA"]
    for piece in (1, 2):
        assert plinkmdr(inputs, f"--parallel {piece} 2 --out", cut) == 0
    assert plinkmdr("merge --out", cut) == 0
    assert tables(cut) == tables(whole)


def tables(out):
    found = {path.name.removeprefix(out.name): path for path in out.parent.glob(f"{out.name}.*mdr*")}
    return {end: path.read_bytes() for end, path in found.items() if path.suffix != ".json"}


def test_no_outcome_is_dropped_from_a_merge_for_want_of_its_pieces(inputs, tmp_path):
    words, out = inputs.split(), tmp_path / "out"
    given = {"bfile": words[1], "pheno": words[3], "all_pheno": True, "mperm": 0, "no_html": True, "out": out}

    def run(piece):
        with pytest.warns(PlinkMdrWarning, match="town is left out"):
            api.search_piece(piece, 2, **given)

    run(1)
    with pytest.raises(InputError, match="piece 2 is missing"):
        api.merge(out)
    run(2)
    with pytest.warns(PlinkMdrWarning):
        assert api.merge(out).tables["phenos"]["EVIDENCE"] == ["interaction", "none", None]
    Path(f"{out}.height_cm.piece2").unlink()
    with pytest.raises(InputError, match="height_cm: piece 2 is missing"):
        api.merge(out)
    Path(words[3]).write_text(Path(words[3]).read_text().replace("height/cm", "father", 1))
    with pytest.raises(InputError, match="have changed"):
        api.merge(out)


def test_a_summary_that_cannot_afford_more_replicates_says_so(inputs, tmp_path, monkeypatch, capsys):
    check = limits.check_limits

    def strict(design, settings, *rest):
        return check(design, replace(settings, max_hours=1e-9 if settings.mperm > 19 else 1), *rest)

    monkeypatch.setattr(limits, "check_limits", strict)
    assert plinkmdr(inputs, "--pheno-name ill,height/cm --order 2 --mperm 19 --out", tmp_path / "a") == 0
    assert "Run again with --mperm 80." in capsys.readouterr().err
    assert read_table(tmp_path / "a", ".mdr.phenos")[0]["P_ASSOC_ADJ"] == "0.1"
