"""Tiny, sparse studies of every design, each searched and then applied: none may end in a traceback.

python -m tests.studies.sweep [STUDIES] [SEED]
"""

import contextlib
import io
import sys
import tempfile
import warnings
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from plinkmdr.simulation.study import simulate
from tests.command import plinkmdr
from tests.small_study import write_study

FAMILIES = ["--trios", "--sib-pairs all", "--sib-pairs one", "--pdt"]
UNRELATED = [
    *("", "--interaction", "--threshold 1.5", "--fitness accuracy", "--chr 1-22 X"),
    *("--within t --within-name group", "--matched t", "--covar t --covar-name age"),
    *("--covar t --covar-name group --interaction", "--pheno t --pheno-name age"),
    *("--pheno t --pheno-name age --covar t --covar-name group", "--pheno t --pheno-name group --multiclass"),
    *(f"--matched t --covar t --covar-name dose {flag}" for flag in ("", "--interaction")),
    "--pheno t --pheno-name group --multiclass --covar t --covar-name dose",
]
OUTCOMES = ["", "--pheno t --pheno-name age", "--pheno t --pheno-name grade --ordinal"]
OUTCOMES += ["--pheno t --pheno-name event --survival age"]
SAMPLES = ["", "--kinship kin", "--within t --within-name group", "--covar t --covar-name dose"]
SAMPLES += ["--kinship kin --covar t --covar-name dose", "--env t --env-name dose"]
SEARCHES = ["", "", "--cv 0", "--cv loo", "--cv 2", "--missing-geno level", "--missing-geno impute", "--perm"]


def write_tiny(rng, families):
    size = (
        {"sibships": rng.integers(3, 20)}
        if families
        else dict(zip(("cases", "controls"), rng.integers(3, rng.choice([30, 30, 200]), 2), strict=True))
    )
    noise = {"maf": (0.02, rng.choice([0.1, 0.5])), "missing": rng.choice([0, 0.1, 0.3, 0.6])}
    cohort = simulate(None, **size, **noise, variants=rng.integers(2, 6), seed=rng.integers(2**31)).cohort
    n, variants = len(cohort.samples), cohort.variants
    variants = replace(variants, chrom=np.array([*variants.chrom[:-1], "X"], object))
    study = write_study(Path(), cohort.samples, variants, cohort.calls)
    effect = rng.choice([0, 3]) * cohort.calls[0].clip(0) * cohort.calls[1].clip(0)
    study.table(
        "t",
        SET=rng.permutation(n) // 3,
        group=rng.choice(list("abc"), n),
        age=rng.lognormal(-effect).round(1),
        event=1 * (rng.logistic(effect) > rng.uniform(-2, 2)),
        grade=1 + np.digitize(rng.logistic(effect), [0.5, 2, 3]),
        dose=rng.lognormal(size=n).round(2),
    )
    pairs = np.c_[cohort.samples.fid, cohort.samples.iid][: n // 4 * 2].reshape(-1, 4)
    Path("kin").write_text(
        "".join(["#FID1 IID1 FID2 IID2 KINSHIP\n", *(" ".join(p) + " 0.25\n" for p in pairs)])
    )


def sweep(count, seed, pages=5):
    """Count the exit codes of each job. One search in `pages` draws its page."""
    codes = Counter()
    for number in range(count):
        rng = np.random.default_rng([seed, number])
        design = str(rng.choice(FAMILIES + UNRELATED))
        if combined := number % 3 == 1:  # so that some of these get a page, and some a second study
            design = f"{rng.choice(OUTCOMES)} {rng.choice(SAMPLES)}"
        write_tiny(rng, design in FAMILIES)
        shared = f"--bfile study {design} --threads 1 --silent"
        shared += " --env t --env-name group" * (rng.random() < 0.2 and "--env" not in design)
        if combined and rng.random() < 0.25:
            search = "--scan --epi1 0.5"
        else:
            shared += f" --mperm {rng.choice([0, 19, 19, 39])}"
            search = f"{rng.choice(SEARCHES)}" + " --interaction" * (combined and rng.random() < 0.3)
            search += " --cv 3" * ("--cv" not in search)
        search += " --no-html" * bool(number % pages)
        out = "scan" if "--scan" in search else "search"
        search += " --resample over" * (not design and rng.random() < 0.3)
        try:
            with contextlib.redirect_stderr(io.StringIO()), warnings.catch_warnings():
                warnings.simplefilter("error", RuntimeWarning)
                codes["search", code := plinkmdr(shared, search, "--out", out)] += 1
                if not code:
                    write_tiny(rng, design in FAMILIES) if number % 4 == 0 else None
                    apply = f"--apply {out}.mdr.json --same-strand" + " --no-html" * bool(number % pages)
                    codes["apply", plinkmdr(shared, apply)] += 1
        except Exception as error:
            error.add_note(f"Study {number}: {shared} {search}")
            raise
    return codes


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        print(sorted(sweep(*[*map(int, sys.argv[1:]), *(500, 1)[len(sys.argv) - 1 :]]).items()))
