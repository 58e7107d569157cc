"""Small analyses that run as many pieces. As a script, the command, which gets a signal part of the way."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from plinkmdr.engine import costs, limits, running
from plinkmdr.engine.pieces import Here
from plinkmdr.fitting import replicates as adjusted
from plinkmdr.jobs import saving
from tests.command import plinkmdr, table_bytes
from tests.local_dask import stay_on_loopback

ANALYSES = {
    "plain": "--bfile people --order 1-3",
    "trios": "--bfile trios --trios --order 1-3",
    "pdt": "--bfile trios --pdt --order 1-2",
    "interaction": "--bfile people --covar people.cov --interaction --order 2-3",
    "one labelling": "--bfile people --order 1-3 --mperm 0",
    "forced": "--bfile people --order 1-3 --force-snps snp03 --cv 0",
    "adaptive": "--bfile people --order 2 --perm --mperm 600",
}


def command(analysis: str) -> str:
    flags = ANALYSES[analysis]
    return f"{flags} {'' if '--mperm' in flags else '--mperm 149'} --top 7 --no-html --threads 1"


PLAIN = command("plain")


def write_studies() -> None:
    """Into the working directory."""
    model = "--variants 16 --maf 0.4 --heritability 0.2 --missing 0.01 --silent"
    assert plinkmdr("simulate --cases 130 --controls 110 --out people", model) == 0
    assert plinkmdr("simulate --trios 90 --out trios", model) == 0
    people = [" ".join(line.split()[:2]) for line in Path("people.fam").read_text().splitlines()]
    ages = np.random.default_rng(1).normal(50, 10, len(people))
    lines = [f"{person} {age:.1f}\n" for person, age in zip(people, ages, strict=True)]
    Path("people.cov").write_text("FID IID AGE\n" + "".join(lines))


_WHOLE: dict[str, dict[str, bytes]] = {}


def whole(analysis: str) -> dict[str, bytes]:
    """The tables of a run in one piece."""
    if analysis not in _WHOLE:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(running, "FIRST_SECONDS", 1e9)
            patch.setattr(limits, "batch_size", lambda *_: 1024)
            assert plinkmdr(command(analysis), "--out whole --silent") == 0
        _WHOLE[analysis] = table_bytes("whole")
    return _WHOLE[analysis]


def cut_small(patch: pytest.MonkeyPatch, batch: int = 128) -> None:
    """Each order seems to take 12 s a batch, which gives about three pieces for each."""
    patch.setattr(costs, "model_seconds", lambda space, order, *_: 12 / space.n_models(order))
    patch.setattr(limits, "batch_size", lambda *_: batch)
    patch.setattr(running.Search, "_pace", lambda *_: None)


def watch(patch: pytest.MonkeyPatch, stop=lambda piece: False, number=signal.SIGINT, runner=Here) -> list:
    """The pieces that this process starts. It gets the signal at the first for which `stop` is true."""
    started, submit = [], runner.submit

    def watched(self, batch, piece, done):
        if stop(piece):
            os.kill(os.getpid(), number)
        started.append(piece)
        return submit(self, batch, piece, done)

    patch.setattr(runner, "submit", watched)
    return started


def in_second_batch(piece) -> bool:
    return piece.labellings.start > 0 and piece.share[0] > 0


def work(pieces) -> float:
    """In searches of one labelling."""
    return sum(len(piece.labellings) * (piece.share[1] - piece.share[0]) for piece in pieces)


def run_pieces(flags, total, numbers=None):
    for number in numbers or range(1, total + 1):
        assert plinkmdr(flags, f"--parallel {number} {total} --out run --silent") == 0


def refusal(capsys, code=3):
    capsys.readouterr()
    assert plinkmdr("merge --out run") == code
    assert not Path("run.mdr").exists()
    (line,) = capsys.readouterr().err.splitlines()
    return line


def round_differently(patch):
    on_grid = adjusted._on_grid
    patch.setattr(adjusted, "_on_grid", lambda *given: np.trunc(0.999 * on_grid(*given)))


def signalled(how, *words):
    """The exit code of a process that gets a signal, and saves progress every so many seconds."""
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1]), "TMPDIR": os.getcwd()}
    script = [sys.executable, "-m", "tests.small_pieces", *how.split(), *words, "--silent"]
    return subprocess.run(script, env=environment).returncode


if __name__ == "__main__":
    name, seconds, *words = sys.argv[1:]
    saving.SAVE_SECONDS = float(seconds)
    cut_small(pytest.MonkeyPatch())
    runner = Here
    if "--scheduler" in " ".join(words):
        stay_on_loopback()
        from plinkmdr.engine.cluster import Cluster as runner
    watch(pytest.MonkeyPatch(), in_second_batch, signal.Signals[name], runner)
    sys.exit(plinkmdr(*words))
