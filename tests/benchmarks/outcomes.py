"""Whole commands for each kind of outcome, beside that of a quantitative trait.

    python -m tests.benchmarks.outcomes [PEOPLE VARIANTS]

All pairs are searched on one thread, with two covariates and 1,000 replicates. Each time is the least of
two runs. The exit status is 1 if a kind takes over 1.3 times as long as the trait.
"""

import subprocess
import sys
import tempfile
import time

HIGHEST_RATIO = 1.3
KINDS = {
    "A trait": "--pheno-name TRAIT",
    "`--survival`": "--pheno-name EVENT --survival TIME",
    "`--ordinal`": "--pheno-name GRADE --ordinal",
    "`--kinship`, a trait": "--pheno-name TRAIT --kinship s.kin0",
    "`--kinship`, status": "--pheno-name STATUS --kinship s.kin0",
    "`--matched`": "--pheno-name STATUS --matched s.covar --matched-name SET",
}


def seconds(words, folder, runs=2):
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "plinkmdr", *words.split(), "--silent"], cwd=folder, check=True)
        times.append(time.perf_counter() - start)
    return min(times)


def main():
    people, variants = map(int, sys.argv[1:] or (2000, 1000))
    search = "--bfile s --order 2 --threads 1 --covar s.covar --covar-name AGE EXPOSURE --out a"
    with tempfile.TemporaryDirectory() as folder:
        seconds(f"simulate --people {people} --variants {variants} --relatives 0.3 --out s", folder, 1)
        times = {kind: seconds(f"{search} --pheno s.pheno {flags}", folder) for kind, flags in KINDS.items()}
        for kind, own in times.items():
            print(f"| {kind} | {own:.1f} | {own / times['A trait']:.2f} |", flush=True)
    return int(max(times.values()) > HIGHEST_RATIO * times["A trait"])


if __name__ == "__main__":
    sys.exit(main())
