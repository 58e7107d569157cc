"""Many traits in one command, beside a command for each, and beside their kernels alone.

    python -m tests.benchmarks.phenos [PEOPLE VARIANTS OUTCOMES [FLAG...]]

There are two covariates and 1,000 replicates, and all cores are used. The flags are by default `--order 2`.
A kernel's time and that of the reading are the least of three, in this process.
"""

import contextlib
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np

from plinkmdr.engine.batch import Batch
from plinkmdr.jobs import search
from tests.benchmarks.outcomes import seconds
from tests.command import plinkmdr


def seconds_within(owner, name, words):
    """That a command spends in one function."""
    function, spent = getattr(owner, name), []

    def timed(*arguments):
        start = time.perf_counter()
        found = function(*arguments)
        spent[-1] += time.perf_counter() - start
        return found

    with patch.object(owner, name, timed):
        for _ in range(3):
            spent.append(0)
            assert plinkmdr(words, "--silent") == 0
    return min(spent)


def main():
    people, variants, outcomes = map(int, sys.argv[1:4] or (2000, 50, 100))
    flags = " ".join(sys.argv[4:]) or "--order 2"
    words = f"--bfile s --pheno many --covar s.covar --covar-name AGE EXPOSURE --out a {flags}"
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        seconds(f"simulate --people {people} --variants {variants} --out s", folder, 1)
        names = [line.split()[1] for line in Path("s.fam").read_text().splitlines()]
        rows = np.c_[names, np.random.default_rng(1).normal(10, 1, (people, outcomes)).round(4)]
        np.savetxt(
            "many", rows, "%s", header=" ".join(["IID", *map("Y{}".format, range(outcomes))]), comments=""
        )
        one = f"{words} --pheno-name Y0"
        kernel, reading = seconds_within(Batch, "screen", one), seconds_within(search, "load_cohort", one)
        print(f"The kernels of all, and one reading: {outcomes * kernel + reading:.1f} s", flush=True)
        print(f"A command for each, from one: {outcomes * seconds(one, folder):.1f} s", flush=True)
        print(f"One command for all: {seconds(f'{words} --all-pheno', folder, 1):.1f} s")


if __name__ == "__main__":
    main()
