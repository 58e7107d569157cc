"""The GPU engine's speed, and the whole command's time on each device. Needs a card.

    python -m tests.benchmarks.gpu [engine] [large] [command]

Null data with as many controls as cases, MAF from 0.05 to 0.5, ten folds and 1,000 permutations. A rate
counts each model under each labelling, over the median wall time of three calls of `running.search`. So it
includes drawing the labellings, the check on the CPU and the exact scorer, but not starting CUDA.
`large` times the command at 100,000 rows, and `command` at 2,000, where the CPU takes minutes.
"""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

from plinkmdr.engine.gpu import model_seconds
from plinkmdr.engine.space import Space
from plinkmdr.jobs.options import Options
from plinkmdr.simulation.study import simulate
from tests import planned
from tests.command import plinkmdr, table_bytes
from tests.planned import build_design

LABELLINGS = 1001
# rows, variants, order, share of calls missing, and the least rate in billions a second
ENGINE = [
    (2000, 10_000, 2, 0, 35),
    (2000, 500, 3, 0, 12),
    (2000, 120, 4, 0, 0),
    (2000, 10_000, 2, 0.01, 0),
    (2000, 500, 3, 0.01, 0),
    (10_000, 4000, 2, 0, 0),
    (100_000, 2000, 2, 0, 0),
]
COMMAND = [(2000, 500, 2), (2000, 10_000, 2), (2000, 500, 3)]
LARGE = [(100_000, 1000, 2)]


def seconds(job, *arguments, **keywords):
    start = time.perf_counter()
    job(*arguments, **keywords)
    return time.perf_counter() - start


def time_engine():
    passed = True
    print("   Rows Variants Order Missing  Seconds  Estimate  Billion/s  Target")
    for rows, variants, order, missing, target in ENGINE:
        options = Options(order=order, mperm=LABELLINGS - 1, device="cuda")
        cohort, _ = simulate(None, cases=rows // 2, controls=rows // 2, variants=variants, missing=missing)
        design = build_design(cohort, options)
        took = median(seconds(planned.scan, design, options, range(LABELLINGS)) for _ in range(3))
        work = LABELLINGS * Space(design).n_models(order)
        estimate, rate = work * model_seconds(Space(design), order, LABELLINGS), work / took / 1e9
        case = f"{rows:7} {variants:8} {order:5} {missing:7}"
        print(f"{case} {took:8.2f} {estimate:9.2f} {rate:10.1f} {target or '':7}")
        passed &= rate >= target
    return passed


def time_command(cases):
    passed = True
    print("   Rows Variants Order  cuda, s   cpu, s  Same tables")
    with tempfile.TemporaryDirectory() as folder:
        study = Path(folder, "study")
        for rows, variants, order in cases:
            flags = (
                f"--heritability 0 --other-maf 0.05 0.5 --cases {rows // 2} --variants {variants} --silent"
            )
            assert plinkmdr("simulate", flags, "--out", study) == 0
            took = {}
            for device in ("cuda", "cpu"):
                words = (
                    f"-m plinkmdr --order {order} --mperm {LABELLINGS - 1} --device {device} --silent".split()
                )
                command = [sys.executable, *words, "--bfile", study, "--out", Path(folder, device)]
                subprocess.run([*command, "--maf", "0.48"], check=True)  # compiles, and searches little
                took[device] = seconds(subprocess.run, command, check=True)
            same = table_bytes(Path(folder, "cuda")) == table_bytes(Path(folder, "cpu"))
            print(f"{rows:7} {variants:8} {order:5} {took['cuda']:8.1f} {took['cpu']:8.1f}  {same}")
            passed &= same
    return passed


if __name__ == "__main__":
    parts = {
        "engine": time_engine,
        "large": partial(time_command, LARGE),
        "command": partial(time_command, COMMAND),
    }
    sys.exit(not all([parts[name]() for name in sys.argv[1:] or parts]))
