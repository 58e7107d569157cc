"""The screen of a biobank, as whole commands on one thread.

    python -m tests.benchmarks.biobank [--folder DIR] [--baseline CHECKOUT] [CASE ...]

Every study has 10 covariates and 2% missing calls, and is searched with 1,000 replicates. A case's name may
end in "-trait" or "-skewed" for a quantitative outcome. --folder keeps the inputs, which take 400 MB, for the
next run. --baseline times another checkout's code too. To time the code for AVX2 alone, set both
NUMBA_CPU_NAME=haswell and NUMBA_CPU_FEATURES=+avx2. The targets are of a Zen 5 core, and three times as long
without AVX-512. Where a case has a ratio to commit bfd6f17, a baseline is taken for that commit, and the
ratio decides.
"""

import argparse
import math
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from plinkmdr.engine.costs import slowness
from tests.benchmarks.cohort import in_new_process
from tests.small_study import markers, people
from tests.writing import write_bed

UNITS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400}
SCREEN = "--covar {}.covar --interaction"


@dataclass(frozen=True)
class Study:
    people: int
    variants: int
    case_share: float = 0.06
    highest_maf: float = 0.5

    def __str__(self):
        return f"{self.people}x{self.variants}"


CASES = {  # the study, its flags, and the most seconds that it may take on a Zen 5 core
    "rare": (Study(50_000, 300, 0.02, 0.15), f"--order 2 {SCREEN}", 10),
    "screen": (Study(100_000, 300), f"--order 2 {SCREEN}", 15),
    "large": (Study(500_000, 1000), f"--order 2 {SCREEN} --memory 4096", 90),
    "covar": (Study(100_000, 300), "--order 2 --covar {}.covar", 25),
    "plain": (Study(500_000, 300), "--order 2", 350),  # in `pair_nanoseconds`
    "triples": (Study(100_000, 100), f"--order 3 {SCREEN}", 30),
}
RATIOS = {"screen": 11.6, "covar": 5, "plain": 2.94}
FEW = 100


def write_inputs(prefix, study):
    rng, n = np.random.default_rng(1), study.people
    calls, covariates = np.empty((study.variants, n), np.int8), rng.normal(size=(n, 10))
    effect = covariates[:, :3] @ [0.5, 0.3, 0.2]
    for row, maf in zip(calls, rng.uniform(0.05, study.highest_maf, study.variants), strict=True):
        row[:] = (rng.random((2, n), np.float32) < maf).sum(0)
        effect += rng.normal(0, 0.04) * row
        row[rng.random(n, np.float32) < 0.02] = -1
    liability, samples = effect + rng.logistic(size=n), people(range(1, n + 1))
    status = 1 + (liability > np.quantile(liability, 1 - study.case_share))
    write_bed(
        prefix,
        samples,
        markers(study.variants, (np.arange(study.variants) * 22 // study.variants + 1).tolist()),
        calls,
    )
    trait = effect + rng.normal(size=n)
    write_tables(prefix, samples, {"status": status, "trait": trait, "skewed": np.exp(trait / 2)}, covariates)


def write_tables(prefix, samples, outcomes, covariates):
    tables = {
        "pheno": (" ".join(outcomes), np.column_stack(list(outcomes.values()))),
        "covar": (" ".join(f"PC{k + 1}" for k in range(10)), covariates),
    }
    for suffix, (names, values) in tables.items():
        rows = np.column_stack([samples.fid, samples.iid, values])
        np.savetxt(
            f"{prefix}.{suffix}",
            rows,
            "%s %s" + " %.6g" * values.shape[1],
            header=f"FID IID {names}",
            comments="",
        )


def command(checkout, flags, out, threads=1):
    """Its seconds by the clock, its peak memory in MB, and the seconds that it said it would take."""
    words = [
        sys.executable,
        "-m",
        "plinkmdr",
        *flags.split(),
        "--threads",
        str(threads),
        "--silent",
        "--out",
        str(out),
    ]
    start = time.perf_counter()
    process = subprocess.Popen(words, cwd=checkout, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        sys.exit(f"{' '.join(words)} failed.")
    said = re.search(r"should take.* (?:([\d,]+)|a) (second|minute|hour|day)", Path(f"{out}.log").read_text())
    return seconds, usage.ru_maxrss / 1024, int((said[1] or "1").replace(",", "")) * UNITS[said[2]]


def pair_nanoseconds(checkout, flags, out, seconds, variants):
    """For each pair and labelling: what a command took beyond the same command on FEW variants."""
    less = command(checkout, f"{flags} --snps rs0-rs{FEW - 1}", out)[0]
    return 1e9 * (seconds - less) / (math.comb(variants, 2) - math.comb(FEW, 2)) / 1001


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    traits = [f"{name}-trait" for name in CASES if name != "plain"]
    parser.add_argument("cases", nargs="*", default=[*CASES, *traits])
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--baseline", type=Path)
    parser.add_argument("--flags", default="", help="more flags for every command")
    arguments, misses = parser.parse_args(), 0
    with tempfile.TemporaryDirectory() as scratch:
        folder, out = (arguments.folder or Path(scratch)).resolve(), Path(scratch) / "out"
        print("| Case | Checkout | Seconds | Estimate | Peak MB | Figure | Target |")
        for case in arguments.cases:
            name, _, outcome = case.partition("-")
            study, flags, target = CASES[name]
            prefix, target = folder / str(study), target * (1 if slowness() == 1 else 3)
            if not prefix.with_suffix(".covar").exists():
                in_new_process(write_inputs, prefix, study)
            inputs = f"--bfile {prefix} --pheno {prefix}.pheno --pheno-name {outcome or 'status'}"
            flags = f"{inputs} {flags.format(prefix)} {arguments.flags}"
            for checkout in filter(None, [arguments.baseline, Path.cwd()]):
                seconds, peak, said = command(checkout, flags, out)
                figure = seconds
                if name == "plain":
                    figure = pair_nanoseconds(checkout, flags, out, seconds, study.variants)
                if checkout == arguments.baseline and case in RATIOS:
                    target = figure / RATIOS[case]
                measured = f"{seconds:.1f} | {said} | {peak:,.0f} | {figure:,.1f} | {target:,.0f}"
                print(f"| {case} | {checkout.name} | {measured} |", flush=True)
            misses += figure > target or not 0.5 <= said / seconds <= 2
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
