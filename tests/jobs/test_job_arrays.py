"""The pieces of a job array merge to the bytes of a single run."""

import contextlib
import itertools
import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

from plinkmdr.base.errors import InputError
from plinkmdr.cohort.record import Cohort
from plinkmdr.engine.space import Space
from plinkmdr.jobs import saving
from plinkmdr.jobs.options import Options
from tests.command import plinkmdr, table_bytes
from tests.planned import build_design
from tests.small_pieces import (
    ANALYSES,
    PLAIN,
    command,
    cut_small,
    refusal,
    round_differently,
    run_pieces,
    watch,
    whole,
)

pytestmark = pytest.mark.usefixtures("among_small_studies")


def space_of(variants, **known):
    calls = np.random.default_rng(1).integers(0, 3, (variants, 60))
    return Space(build_design(Cohort.from_arrays(calls, np.arange(60) % 2, **known), Options()))


# Shares


@pytest.mark.parametrize(
    ("variants", "order", "forced"), [(300, 1, ()), (300, 2, ()), (140, 3, (5,)), (30, 3, ()), (12, 5, (1,))]
)
def test_shares_hold_each_model_once_whatever_the_tasks(variants, order, forced):
    space, rng = space_of(variants, forced=forced), np.random.default_rng(order)

    def models(share):
        found = []
        for (*prefix, i_low, i_high, j_low, j_high), count in space.tasks(
            order, *rng.integers(1, 200, 2), share
        ):
            pairs = [(*prefix, i, j) for i in range(i_low, i_high) for j in range(max(i + 1, j_low), j_high)]
            assert len(pairs) == count
            found += pairs
        return sorted(found)

    cuts = [0, *sorted(rng.random(4).tolist()), 1]
    parts = [models(share) for share in itertools.pairwise(cuts)]
    assert sorted(itertools.chain(*parts)) == models((0, 1))
    assert len(set(models((0, 1)))) == space.n_models(order)
    assert sorted(parts[1] + parts[2]) == models((cuts[1], cuts[3]))


@pytest.mark.parametrize(("variants", "order"), [(3000, 2), (300, 3), (60, 4)])
def test_shares_are_equal_in_models_and_in_slow_models(variants, order):
    space, sizes, slow = space_of(variants), [], []
    for k in range(8):
        tasks = list(space.tasks(order, 128, 1024, (k / 8, (k + 1) / 8)))
        sizes.append(sum(count for _, count in tasks))
        slow.append(sum(count for task, count in tasks if task[0] < variants / 4))  # missing calls lead
    assert np.ptp(sizes) < 0.01 * np.mean(sizes) and np.ptp(slow) < 0.05 * np.mean(sizes)


def test_a_small_share_of_pairs_fills_a_tile_of_variants():
    tasks = list(space_of(1000).tasks(2, 128, 1024, (0.3, 0.35)))
    assert sum(count for _, count in tasks) / len(tasks) > 128 * 32


def test_a_share_of_a_vast_search_is_found_without_walking_the_rest():
    tasks = space_of(1000).tasks(5, 128, 1024, (0.5, 0.5 + 1e-8))
    assert sum(count for _, count in tasks) == pytest.approx(8.25e4, rel=0.25)


# Job arrays


@pytest.mark.parametrize("analysis", [name for name in ANALYSES if name != "adaptive"])
def test_pieces_from_nodes_with_different_batches_merge_to_the_whole(analysis, monkeypatch):
    for number, batch in enumerate([128, 1024, 64], 1):
        cut_small(monkeypatch, batch)
        run_pieces(command(analysis).replace("threads 1", f"threads {number}"), 3, [number])
    cut_small(monkeypatch, 100)
    assert plinkmdr("merge --out run") == 0
    assert table_bytes("run") == whole(analysis)


def test_more_pieces_than_models():
    flags = "--bfile people --snps snp01-snp03 --order 1-3 --mperm 9 --no-html"
    run_pieces(flags, 11)
    assert plinkmdr("merge --out run") == plinkmdr(flags, "--out one") == 0
    assert table_bytes("run") == table_bytes("one")
    merged, single = (json.loads(Path(f"{out}.mdr.json").read_text()) for out in ("run", "one"))
    assert merged | {"options": 0} == single | {"options": 0}


def test_perm_with_parallel_is_refused(capsys):
    assert plinkmdr("--bfile people --perm --parallel 1 2") == 5
    assert "--perm cannot be used with --parallel" in capsys.readouterr().err


def test_pieces_leave_reports_and_each_other_alone():
    others = ["run.piece12", "run.piece2.log", "run.piece12.progress", ".run.piece12.7.partial", "run.log"]
    others += "run.mdr", "run.mdr.html"
    for name in others:
        Path(name).write_text("earlier")
    run_pieces(PLAIN, 12, [1])
    assert {path.name for path in Path().glob("*run.*")} == {*others, "run.piece1", "run.piece1.log"}
    assert {Path(name).read_text() for name in others} == {"earlier"}


def test_merge_names_every_piece_that_is_wrong(capsys):
    assert "no pieces named run.pieceK" in refusal(capsys)
    run_pieces(PLAIN, 10, [1, 2, 3, 4])
    run_pieces(PLAIN + " --seed 2", 10, [6])
    Path("run.piece3").write_bytes(Path("run.piece3").read_bytes()[:-100])
    shutil.copy("run.piece1", "run.piece7")
    assert (
        "piece 3 is damaged; pieces 5,8-10 are missing (of 10); piece 6 is from another analysis; "
        "piece 7 is a copy of another." in refusal(capsys)
    )


@pytest.mark.parametrize("change", ["--remove people.out", "--top 8", "--cv 5", "--force-snps snp02"])
def test_merge_refuses_a_piece_of_other_data_or_options(change, capsys):
    Path("people.out").write_text(Path("people.fam").read_text().splitlines()[0])
    flags = "--bfile people --order 2 --mperm 9"
    run_pieces(flags, 3, [2, 3])
    run_pieces(f"{flags} {change}", 3, [1])
    assert "run: piece 1 is from another analysis." in refusal(capsys)


def test_merge_names_the_pieces_left_from_a_larger_array(capsys):
    run_pieces(PLAIN, 5)
    run_pieces(PLAIN, 2)
    assert "run: pieces 3-5 are from another analysis." in refusal(capsys)


def test_a_piece_that_fails_leaves_no_earlier_one_to_be_merged(capsys, monkeypatch):
    run_pieces(PLAIN, 2)
    assert plinkmdr("--bfile mistyped --parallel 2 2 --out run") == 2
    assert "piece 2 is missing" in refusal(capsys)
    started = watch(monkeypatch)
    run_pieces(PLAIN, 2)
    assert not started and plinkmdr("merge --out run") == 0
    assert table_bytes("run") == whole("plain")


def test_weights_that_were_rounded_differently_are_never_merged(capsys, monkeypatch):
    flags = command("interaction")
    run_pieces(flags, 3, [1, 3])
    with monkeypatch.context() as patch:
        round_differently(patch)
        run_pieces(flags, 3, [2])
    assert "piece 2 is from a machine that rounds" in refusal(capsys)
    run_pieces(flags, 3, [2])
    with monkeypatch.context() as patch:
        round_differently(patch)
        assert "This machine rounds" in refusal(capsys)
    assert plinkmdr("merge --out run") == 0
    assert table_bytes("run") == whole("interaction")


def test_merge_refuses_inputs_that_have_changed(capsys):
    run_pieces(PLAIN, 2)
    bed = bytearray(Path("people.bed").read_bytes())
    bed[10] ^= 3
    Path("people.bed").write_bytes(bed)
    assert "input files have changed" in refusal(capsys)


def test_merge_runs_from_another_folder_and_after_a_move(tmp_path, monkeypatch):
    expected = whole("plain")
    run_pieces(PLAIN, 2)
    monkeypatch.chdir(tmp_path)
    assert plinkmdr("merge --out study/run") == 0
    assert table_bytes("study/run") == expected and Path.cwd() == tmp_path
    monkeypatch.chdir(shutil.move("study", "moved"))
    assert plinkmdr("merge --out run") == 0
    assert table_bytes("run") == expected


def test_piece_1_can_be_told_where_the_inputs_are_now(capsys, monkeypatch):
    expected = whole("plain")
    run_pieces(PLAIN, 2)
    for suffix in (".bed", ".bim", ".fam"):
        Path("people" + suffix).rename("moved" + suffix)
    assert "run piece 1 again with the new names" in refusal(capsys, 2)
    started = watch(monkeypatch)
    run_pieces(PLAIN.replace("people", "moved"), 2, [1])
    assert not started and plinkmdr("merge --out run") == 0
    assert table_bytes("run") == expected


def test_any_damage_to_a_piece_is_noticed_or_harmless():
    run_pieces("--bfile people --order 1-2 --mperm 2 --top 1 --cv 2", 1)
    sound, rng = Path("run.piece1").read_bytes(), np.random.default_rng(1)
    for trial in range(300):
        content, at = bytearray(sound), rng.integers(len(sound))
        content[at] ^= 1 << rng.integers(8)
        Path("damaged").write_bytes(content if trial % 6 else sound[:at])
        with contextlib.suppress(InputError):
            saving.write("again", saving.read("damaged"))
            assert contents("again") == contents("run.piece1")


def contents(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [("FORMAT_VERSION", 1, "is in format version 1, not 3"), ("__version__", "0.0", "is from plinkmdr 0.0")],
)
def test_merge_refuses_other_versions(name, value, message, capsys, monkeypatch):
    run_pieces(PLAIN, 2, [1])
    with monkeypatch.context() as patch:
        patch.setattr(saving, name, value)
        run_pieces(PLAIN, 2, [2])
    assert f"piece 2 {message}" in refusal(capsys)


def test_max_hours_applies_to_the_share(monkeypatch):
    cut_small(monkeypatch, 1024)  # 36 s
    assert plinkmdr(PLAIN, "--max-hours 0.002") == 5
    assert plinkmdr(PLAIN, "--max-hours 0.002 --parallel 1 2") == 5
    assert plinkmdr(PLAIN, "--max-hours 0.002 --parallel 1 8") == 0
