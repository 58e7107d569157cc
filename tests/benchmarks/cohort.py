"""Time and memory of loading a cohort: python -m tests.benchmarks.cohort"""

import multiprocessing
import resource
import tempfile
import time
from pathlib import Path

import numpy as np

from plinkmdr.jobs.options import Options
from tests.planned import load_cohort
from tests.small_study import markers, people, write_study

FILTERS = {"mind": 0.1, "geno": 0.1, "hwe": 1e-6, "maf": 0.01}


def write_inputs(folder):
    rng = np.random.default_rng(1)
    for name, m, n in (("tall", 200, 500_000), ("wide", 100_000, 2_000)):
        calls = np.empty((m, n), np.int8)
        for row, maf in zip(calls, rng.uniform(0.05, 0.5, m), strict=True):
            row[:] = (rng.random((2, n), np.float32) < maf).sum(0)
            row[rng.integers(0, n, n // 100)] = -1
        chrom = np.sort(rng.integers(1, 23, m)).tolist()
        study = write_study(folder / name, people(rng.permutation(n) + 1), markers(m, chrom), calls)
        study.table("covar", **{f"PC{i}": rng.normal(size=n).round(5) for i in range(1, 11)})
    with open(folder / "gwas", "w") as file:
        file.write("CHROM GENPOS ID ALLELE0 ALLELE1 A1FREQ N TEST BETA SE CHISQ LOG10P EXTRA\n")
        for i, strength in enumerate(rng.exponential(0.434, 1_000_000)):
            file.write(f"1 {1000 * i + 1000} rs{i} G A 0.2 2000 ADD 0.1 0.1 1 {strength:.6g} NA\n")


def measure(title, options):
    start = time.process_time()
    cohort = load_cohort(Options(**options))
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{title}: {seconds:.1f} s of CPU, peak {peak:.0f} MB, calls {cohort.calls.shape}", flush=True)


def in_new_process(function, *arguments):
    process = multiprocessing.get_context("spawn").Process(target=function, args=arguments)
    process.start()
    process.join()


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        in_new_process(write_inputs, folder)
        tall, wide = ({"bfile": folder / shape / "study"} for shape in ("tall", "wide"))
        for title, options in {
            "500,000 people, 200 variants": tall,
            "The same, four filters and 10 covariates": tall | FILTERS | {"covar": folder / "tall/covar"},
            "2,000 people, 100,000 variants, four filters": wide | FILTERS,
            "The same, narrowed by --maf 0.495": wide | FILTERS | {"maf": 0.495},
            "The top 200 of 1,000,000 GWAS results": wide | {"gwas": folder / "gwas", "gwas_top": 200},
        }.items():
            in_new_process(measure, title, options)


if __name__ == "__main__":
    main()
