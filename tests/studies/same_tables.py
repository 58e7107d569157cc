"""Run commands of every design, outcome and job in this checkout and in another, and compare their files.

    python -m tests.studies.same_tables OTHER_CHECKOUT

For a change that should alter no result. Logs are not compared, nor the line breaks of pages.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

TRAIT, CLASSES = "--pheno t --pheno-name trait", "--pheno t --pheno-name grade --multiclass"
COVAR, WITHIN = "--covar t --covar-name age site", "--within t --within-name site"
ENV = "--env t --env-name smoke"
UNRELATED = [
    *("", "--cv 0", "--cv loo --order 1-2", "--perm", "--threshold 1.2", "--fitness accuracy"),
    *("--resample over", "--resample under", "--missing-geno level", "--missing-geno impute"),
    *(WITHIN, "--within t --within-name SET", "--matched t", ENV, COVAR, f"{COVAR} --interaction"),
    *(TRAIT, f"{TRAIT} {COVAR}", f"{TRAIT} {WITHIN} --interaction", CLASSES, f"{CLASSES} {WITHIN}"),
    *("--gwas hits --gwas-top 6", "--set sets", "--force-snps snp02 --condition snp03"),
    *("--maf 0.19 --geno --mind 0.2 --hwe 0.01 --ld-r2 0.01", "--folds t --order 2 --mperm 0"),
]
FAMILIES = ["--trios", "--sib-pairs all", "--sib-pairs one", "--pdt", "--pdt --cv loo --order 2"]
APPLIED = ["", COVAR, WITHIN, "--matched t", f"{TRAIT} {COVAR} --interaction"]
SEARCHES = [
    *(f"--bfile people {flags}" for flags in UNRELATED),
    *(f"--bfile families {flags}" for flags in FAMILIES),
    "--vcf people.vcf.gz --fam people.fam --extract range ranges",
    "--store made.h5",
]
COMMANDS = [
    "simulate --cases 250 --controls 350 --variants 12 --missing 0.02 --format both --out people",
    "simulate --sibships 120 --sibs 3 --variants 9 --missing 0.01 --out families",
    "power --cases 60 120 --variants 5 --datasets 3 --mperm 19 --out plan",
    "--bfile people --maf 0.1 --make-store --out made",
    "--bfile families --tucc --out made",
    *(f"{flags} --out s{at}" for at, flags in enumerate(SEARCHES)),
    *(f"--bfile people {flags} --apply s0.mdr.json --out a{at}" for at, flags in enumerate(APPLIED)),
    f"--bfile people {CLASSES} --apply s{UNRELATED.index(CLASSES)}.mdr.json --out classes",
    f"--bfile families --trios --apply s{len(UNRELATED)}.mdr.json --out trios",
    *(f"--bfile people {COVAR} --parallel {piece} 2 --out array" for piece in (1, 2)),
    "merge --out array",
    "report s0.mdr.json --figures svg --out redrawn",
]


def write_inputs(folder):
    rng, n = np.random.default_rng(1), 600
    columns = {
        **{name: [f"P{i:03}" for i in range(1, n + 1)] for name in ("FID", "IID")},
        "trait": rng.lognormal(size=n).round(3),
        "age": rng.normal(50, 9, n).round(1),
        **{name: rng.choice(list("abc"), n) for name in ("grade", "site", "smoke")},
        "SET": rng.permutation(n) // 4,
        "FOLD": rng.integers(1, 5, n),
    }
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    (folder / "t").write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))
    (folder / "hits").write_text("SNP P\n" + "".join(f"snp{i:02} {i / 20}\n" for i in range(1, 13)))
    (folder / "sets").write_text("A snp01 snp02 snp06 END B snp03 snp04 snp11 END C snp05 snp07 END\n")
    (folder / "ranges").write_text("".join(f"{chrom} 1 200000000\n" for chrom in range(1, 15)))


def files_of(checkout, folder):
    folder.mkdir()
    write_inputs(folder)
    commands = [command + " --silent" * ("report" not in command) for command in COMMANDS]
    run = "import sys, plinkmdr.cli as c; sys.exit(any([c.main(line.split()) for line in sys.argv[1:]]))"
    environment = os.environ | {"PYTHONPATH": str(Path(checkout).resolve())}
    subprocess.run([sys.executable, "-c", run, *commands], cwd=folder, env=environment, check=True)
    made = {path.name: path.read_bytes() for path in folder.iterdir() if path.suffix != ".log"}
    shutil.rmtree(folder)
    made |= {name: b" ".join(page.split()) for name, page in made.items() if name.endswith(".html")}
    return {name: content for name, content in made.items() if ".piece" not in name}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        theirs, ours = (files_of(at, Path(scratch, "run")) for at in (sys.argv[1], Path(__file__).parents[2]))
    differing = sorted(name for name in theirs.keys() | ours.keys() if theirs.get(name) != ours.get(name))
    print(f"{len(COMMANDS)} commands, {len(ours)} files, {len(differing)} differ:", *differing)
    sys.exit(bool(differing))
