"""Damaged tables, lists and GWAS results give a cohort or a one-line message."""

import os
import random

import numpy as np
import pytest

from plinkmdr.base.errors import PlinkMdrError
from tests.small_study import random_calls, write_study

ROUNDS = int(os.environ.get("PLINKMDR_FUZZ_ROUNDS", 40))
JUNK = [
    *'\t\n\r ,;"#.-0e\0\u00a0\u0663\ufeff',
    "NA",
    "inf",
    "1e999",
    "1e-999",
    "9" * 30,
    "IID",
    "END",
    "P01",
    "sNaN",
]


def table(header, *cycles):
    rows = ([f"P{i:02}"] * 2 + [cycle[i % len(cycle)] for cycle in cycles] for i in range(12))
    return "".join(" ".join(row) + "\n" for row in [f"FID IID {header}".split(), *rows])


SEEDS = [
    ("pheno", table("y", "12"), {}),
    ("pheno", table("y", ["case", "control"]), {}),
    ("pheno", table("y", ["1.5", "-2", "7"]), {}),
    ("pheno", table("y", "abc"), {"multiclass": True}),
    ("pheno", table("y", "34"), {"case": "4"}),
    ("covar", table("age land", ["1.5", "2", "3"], ["Peru", "Chad"]), {}),
    ("env", table("smoke diet", "012", "xy"), {}),
    ("within", table("site", "abc"), {}),
    ("matched", table("set", "112233"), {}),
    ("folds", table("FOLD", "112233"), {}),
    ("keep", table(""), {}),
    ("set", "A\nrs0\nrs1\nEND\nB\nrs2\nEND\n", {}),
    ("condition_list", "rs0\nrs1\n", {}),
    (
        "gwas",
        "CHR BP SNP A1 TEST OR SE P\n1 1000 x A ADD 2 .1 0\n1 2000 rs1 A ADD 1 1 1e-400\n",
        {"gwas_top": 2},
    ),
    ("gwas", "CHROM GENPOS ID CHISQ LOG10P\n1 1000 . 4 1.3\n1 2000 rs1 NA NA\n", {}),
]


def damaged(text, rng):
    text = text.replace(" ", rng.choice(" \t,;"))
    if rng.random() < 0.2:
        text = text.split("\n", 1)[1]
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(text) + 1)
        text = text[:at] + rng.choice(["", *JUNK]) + text[at + rng.choice([0, 0, 1, 1, 2, 5, 999]) :]
    return text


@pytest.mark.parametrize("seed", range(len(SEEDS)))
def test_damage_never_gives_a_traceback(tmp_path, seed):
    option, text, others = SEEDS[seed]
    study, rng, refused = write_study(tmp_path, calls=random_calls(3, 12)), random.Random(seed), 0
    for _ in range(ROUNDS):
        try:
            cohort = study.load(**{option: study.write("input", damaged(text, rng))}, **others)
        except PlinkMdrError as error:
            assert "\n" not in str(error)
            refused += 1
        else:
            assert np.isfinite([cohort.outcome, *cohort.covariates.values()]).all()
    assert 0 < refused < ROUNDS
