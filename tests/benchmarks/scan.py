"""The scan of a genome's pairs beside PLINK's BOOST, as whole commands on one thread.

    python -m tests.benchmarks.scan [--folder DIR] [--threads N] [CASE ...]

Variants have MAF from 0.05 to 0.5, 40% of people are cases, and one pair interacts with no main effects.
BOOST's time is in proportion to the pairs, so it is timed on the first variants and scaled up. A case's name
may end in "-covar", "-trait" or "-missing". The exit status is 1 if a ratio misses its mark, the pair is
not first, or one locus takes a quarter longer than --make-store.
"""

import argparse
import math
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from tests.benchmarks.biobank import command, write_tables
from tests.benchmarks.cohort import in_new_process
from tests.command import read_table
from tests.small_study import markers, people
from tests.writing import write_bed

CASES = {  # people, variants, and the variants that BOOST gets
    "small": (2000, 100_000, 12_000),
    "large": (100_000, 40_000, 2500),
    "array": (5000, 300_000, 0),
    "locus": (100_000, 500_000, 0),  # which needs 25 GB of disk, half of it for --make-store
}
FLAGS = {"covar": "--covar {0}.covar", "trait": "--pheno {0}.pheno --pheno-name trait"}


def write_inputs(prefix, n, m, missing):
    rng, variants = np.random.default_rng(1), markers(m, (np.arange(m) * 22 // m + 1).tolist())
    pair, covariates = rng.binomial(2, 0.5, (2, n)), rng.normal(size=(n, 10))
    effect = covariates[:, :3] @ [0.5, 0.3, 0.2] + 60 / n**0.5 * (pair.sum(axis=0) % 2)
    liability = effect + rng.logistic(size=n)
    samples = people(range(1, n + 1), phenotype=1 + (liability > np.quantile(liability, 0.6)))
    variants, planted = (
        replace(variants, position=1 + np.arange(m) % 50_000 * 20_000),
        {m // 7: pair[0], m // 2: pair[1]},
    )
    write_bed(prefix, samples, variants, np.zeros((1, n), np.int8)[:0])
    with open(f"{prefix}.bed", "wb") as bed:
        bed.write(b"\x6c\x1b\x01")
        for variant, maf in enumerate(rng.uniform(0.05, 0.5, m)):
            uniform = np.frombuffer(rng.bytes(2 * n), np.uint16)
            calls = planted.get(
                variant, (uniform < 2**16 * maf**2).view(np.int8) + (uniform < 2**16 * (1 - (1 - maf) ** 2))
            )
            codes = np.array([3, 2, 0], np.uint8)[calls]
            codes[rng.integers(n, size=int(missing * n))] = 1
            bed.write((codes.view("<u4") * np.uint32(0x01041040) >> 24).astype(np.uint8).data)
    Path(f"{prefix}.locus").write_text(f"rs{m // 7}\n")
    write_tables(prefix, samples, {"trait": effect + 1.8 * rng.normal(size=n)}, covariates)


def boost_seconds(prefix, some, m, out):
    def seconds(*flags):
        start = time.perf_counter()
        words = [
            "plink1.9",
            "--bfile",
            prefix,
            "--snps",
            f"rs0-rs{some - 1}",
            "--threads",
            "1",
            "--memory",
            "2000",
            "--out",
            out,
        ]
        subprocess.run([*words, *flags], check=True, capture_output=True)
        return time.perf_counter() - start

    return (seconds("--fast-epistasis", "boost") - seconds("--freq")) * math.comb(m, 2) / math.comb(some, 2)


def import_seconds(prefix, out):
    start = time.perf_counter()
    words = ["-m", "plinkmdr", "--bfile", prefix, "--make-store", "--silent", "--out", f"{out}-store"]
    subprocess.run([sys.executable, *words], check=True)
    seconds = time.perf_counter() - start
    Path(f"{out}-store.h5").unlink()
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    usual = [size + kind for size in ("small", "large") for kind in ("", "-covar", "-trait", "-missing")]
    parser.add_argument("cases", nargs="*", default=[*usual, "array", "locus"])
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    arguments, misses, boost = parser.parse_args(), 0, {}
    with tempfile.TemporaryDirectory() as scratch:
        folder, out = (arguments.folder or Path(scratch)).resolve(), Path(scratch) / "out"
        print("| Case | Seconds | Estimate | Peak MB | BOOST's seconds | Ratio | First pair |")
        for case in arguments.cases:
            name, _, kind = case.partition("-")
            n, m, some = CASES[name]
            prefix = folder / f"{n}x{m}{'-missing' * (kind == 'missing')}"
            if not prefix.with_suffix(".covar").exists():
                in_new_process(write_inputs, prefix, n, m, 0.01 * (kind == "missing"))
            if some and name not in boost:
                boost[name] = boost_seconds(prefix, some, m, Path(scratch) / "boost")
            flags = f"--bfile {{0}} --scan {'{0}.locus' * (name == 'locus')} {FLAGS.get(kind, '')}".format(
                prefix
            )
            if name == "locus":
                reading = import_seconds(prefix, out)
                print(f"--make-store takes {reading:.1f} seconds.")
            seconds, peak, said = command(Path.cwd(), flags, out, arguments.threads)
            first, ratio = read_table(out, ".mdr.pairs")[0], boost.get(name, math.nan) / seconds
            print(
                f"| {case} | {seconds:.1f} | {said} | {peak:,.0f} | {ratio * seconds:,.0f} | {ratio:.1f} | "
                f"{first['SNP1']} {first['SNP2']} |",
                flush=True,
            )
            misses += name == "locus" and seconds > 1.25 * reading
            misses += ratio < (15 if kind else 30) or (first["SNP1"], first["SNP2"]) != (
                f"rs{m // 7}",
                f"rs{m // 2}",
            )
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
