"""Several outcomes side by side, in processes of their own."""

import pickle
import signal
import subprocess
import sys
import time
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest
from loky.backend.reduction import dumps

import plinkmdr as api
from plinkmdr.jobs import processes, search, turns
from plinkmdr.jobs.options import Options
from plinkmdr.jobs.plan import Plan
from tests.command import plinkmdr, read_table


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """With two copies of each outcome."""
    prefix = tmp_path_factory.mktemp("turns") / "s"
    assert (
        plinkmdr("simulate --people 600 --relatives 0.3 --heritability 0.2 --variants 5 --out", prefix) == 0
    )
    rows = read_table(prefix, ".pheno")
    copied = {f"{name}{k}": name for name in ("STATUS", "TRAIT", "GRADE", "EVENT") for k in (1, 2)}
    columns = {"IID": "IID", "TIME": "TIME"} | copied
    lines = [list(columns), *([row[name] for name in columns.values()] for row in rows)]
    Path(f"{prefix}.many").write_text("\n".join(map("\t".join, lines)))
    return prefix


@pytest.fixture
def pickled(monkeypatch):
    """Tasks and answers travel as they would between processes. Gives the answers."""
    answers = []

    def in_order(tasks, count):
        for task in list(tasks):
            answers.append(future := Future())
            future.set_result(pickle.loads(dumps(pickle.loads(dumps(task))())))
            yield future

    monkeypatch.setattr(processes, "in_order", in_order)
    monkeypatch.setattr(turns, "process_count", lambda *_: 2)
    return answers


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("STATUS", "--matched {0}.covar --matched-name SET --interaction --no-html"),
        ("STATUS", "--perm --min-count 5 --env {0}.covar --env-name EXPOSURE --no-html"),
        ("TRAIT", "--kinship {0}.kin0 --no-html"),
        ("GRADE", "--ordinal --no-html"),
        ("GRADE", "--multiclass --no-html"),
        ("EVENT", "--survival TIME"),
    ],
)
def test_another_process_gives_the_files_and_log_of_this_one(study, tmp_path, pickled, name, flags):
    inputs = f"--bfile {study} --pheno {study}.many --covar {study}.covar --covar-name AGE --threads 2"
    flags = f"--pheno-name {name}1 {name}2 --order 2 --mperm 39 {flags.format(study)}"
    assert plinkmdr(inputs, flags, "--out", tmp_path / "a") == 0

    def written(own):
        texts = {p.name.replace(own, ""): p.read_text().replace(own, "") for p in tmp_path.glob(f"a.{own}.*")}
        log = [line for line in texts.pop("a..log").splitlines() if not ("time:" in line or "second" in line)]
        return {end: text for end, text in texts.items() if not end.endswith("html")}, set(texts), log

    assert len(pickled) == 1 and written(f"{name}1") == written(f"{name}2")
    first, second = read_table(tmp_path / "a", ".mdr.phenos")
    assert first | {"PHENO": ""} == second | {"PHENO": ""}


def test_a_result_from_another_process_can_be_written(tmp_path, pickled):
    study = api.simulate(people=400, variants=4)
    trait = study.tables["pheno"]["TRAIT"]
    _, each = api.search_outcomes(
        study.genotypes, pheno={"a": trait, "b": trait}, mperm=9, threads=2, no_html=True
    )
    for name, result in each.items():
        result.write(tmp_path / name)
    assert len(pickled) == 1 and read_table(tmp_path / "a.mdr.top") == read_table(tmp_path / "b.mdr.top")


@pytest.mark.parametrize(
    ("left", "people", "seconds", "used", "settings", "count"),
    [
        (99, 600, 1, 1.1, {}, 8),
        (5, 600, 1, 1.1, {}, 5),
        (2, 600, 1, 1.1, {}, 1),  # not worth starting
        (99, 600, 5, 40, {}, 1),  # the threads were busy already
        (99, 600, 100, 200, {}, 1),  # long enough to be saved
        (99, 500_000, 1, 1.1, {}, 1),  # a fuller outcome may be
        (99, 600, 1, 1.1, {"memory": 1500}, 3),
        (99, 600, 1, 1.1, {"memory": 500}, 1),
        (99, 600, 1, 1.1, {"threads": 1}, 1),
        (99, 600, 1, 1.1, {"scheduler": "cluster.json"}, 1),
    ],
)
def test_processes_are_started_only_where_they_gain(study, left, people, seconds, used, settings, count):
    options = Options(bfile=str(study), pheno=f"{study}.many", pheno_name="TRAIT1", mperm=0, order=(1, 1))
    done = search.analyse(Plan(options))
    done.plan = Plan(replace(options, **{"threads": 8, "memory": 64_000} | settings))
    assert turns.process_count(done, left, people, seconds, used) == count


SCRIPT = """
import sys
from plinkmdr.cli import main
from plinkmdr.jobs import turns
turns.process_count = lambda *_: 2
sys.exit(main(sys.argv[1:]))
"""


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("whom", "number", "code"),
    [
        ("all", signal.SIGINT, 130),
        ("run", signal.SIGTERM, 143),
        ("run", signal.SIGKILL, -9),
        ("worker", 9, 1),
    ],
)
def test_no_process_outlives_a_run_that_is_stopped(study, tmp_path, whom, number, code):
    """The script has no guard against being run again, as few users' have."""
    (tmp_path / "script.py").write_text(SCRIPT)
    people = [row["IID"] for row in read_table(study, ".pheno")]
    rows = np.c_[people, np.random.default_rng(1).normal(10, 1, (len(people), 200)).round(3)]
    np.savetxt(
        tmp_path / "many", rows, "%s", header="IID " + " ".join(f"Y{k}" for k in range(200)), comments=""
    )
    words = f"script.py --bfile {study} --pheno many --all-pheno --threads 2 --no-html --silent --out a"
    run = subprocess.Popen(
        [sys.executable, *words.split()],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not (tmp_path / "a.Y8.mdr").exists():
        assert run.poll() is None, run.stderr.read()
        time.sleep(0.05)
    family = [parent := psutil.Process(run.pid), *parent.children()]
    workers = [child for child in family if "LokyProcess" in " ".join(child.cmdline())]
    assert len(workers) == 2
    for process in {"all": [parent, *workers], "run": [parent], "worker": workers[:1]}[whom]:
        process.send_signal(number)
    assert run.wait(30) == code
    said = run.communicate(timeout=30)[1]  # which waits for all that share its stderr
    assert "Traceback" not in said and ("was killed" in said) == (whom == "worker")
    assert not (tmp_path / "a.mdr.phenos").exists()
