"""The power of P_ASSOC and P_INT, beside MDR, MB-MDR's statistic, the 8-df chi-square and PLINK's BOOST.

    python -m tests.studies.power --models FILE [--data-sets 200] [association interaction triples null]

FILE holds the 70 penetrance tables of Velez et al. (2007), as tests.studies.papers takes it. Power is the
share of data sets in which the planted model is significant at 5% over the whole search of 20 variants.
"""

import argparse
import logging
import subprocess
import tempfile
import zlib
from dataclasses import dataclass, replace
from functools import reduce
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy import optimize, special
from threadpoolctl import threadpool_limits

from plinkmdr.base.records import rows_of
from plinkmdr.jobs.options import Options
from tests.planned import analyse
from tests.studies.false_claims import study
from tests.writing import write_bed

VARIANTS, REPLICATES, ROWS, ALPHA = 20, 199, 1500, 0.05
NONCENTRALITY = {"association": 25, "interaction": 20, "triples": 50}
A, B = np.indices((3, 3))
TRIPLE = np.indices((3, 3, 3))


@dataclass(frozen=True)
class Model:
    """A penetrance table, whose sample is sized; or log odds or a trait's means, which are scaled."""

    table: np.ndarray
    maf: float
    kind: str = "odds"  # or "penetrance", "normal" or "skewed"
    case_share: float = 0.5

    @property
    def frequency(self):
        return reduce(
            np.kron,
            [np.array([(1 - self.maf) ** 2, 2 * self.maf * (1 - self.maf), self.maf**2])] * self.table.ndim,
        )

    def sampled(self, size):
        """Each cell's share of the sample, and its mean outcome there."""
        if self.kind in ("normal", "skewed"):
            return self.frequency, size * self.table.ravel()
        risk = (
            self.table.ravel() if self.kind == "penetrance" else special.expit(size * self.table.ravel() - 4)
        )
        cases = self.case_share * self.frequency * risk / (self.frequency @ risk)
        share = cases + (1 - self.case_share) * self.frequency * (1 - risk) / (self.frequency @ (1 - risk))
        return share, cases / share

    def noncentrality(self, size, question):
        """For one row: of the whole table's test or, for interaction, of the top term's."""
        share, mean = self.sampled(size)
        x = np.ones((len(share), 1))
        if question == "interaction":
            x = np.column_stack([x, *(factor.ravel() == level for factor in (A, B) for level in (1, 2))])
        if self.kind in ("normal", "skewed"):
            root = np.sqrt(share)
            return np.linalg.lstsq(x * root[:, None], mean * root, rcond=None)[1][0]

        def deviance(effects):
            fitted = special.expit(x @ effects)
            return 2 * share @ (special.rel_entr(mean, fitted) + special.rel_entr(1 - mean, 1 - fitted))

        return optimize.minimize(deviance, np.zeros(x.shape[1]), tol=1e-9).fun

    def tuned(self, question):
        """The rows, and the size of effect, that give the question's noncentrality."""
        wanted = NONCENTRALITY[question]
        if self.kind == "penetrance":
            return int(wanted / self.noncentrality(1, question)), 1
        return ROWS, optimize.brentq(
            lambda size: ROWS * self.noncentrality(size, question) - wanted, 0.01, 3.5
        )

    def draw(self, rng, rows, size):
        share, mean = self.sampled(size)
        cell = rng.choice(len(share), rows, p=share)
        maf = np.linspace(0.05, 0.5, VARIANTS - self.table.ndim)[:, None]
        calls = np.vstack([np.unravel_index(cell, self.table.shape), rng.binomial(2, maf, (len(maf), rows))])
        if self.kind in ("normal", "skewed"):
            noise = rng.normal(size=rows)
            return study(calls, mean[cell] + (noise if self.kind == "normal" else np.exp(noise) / 2.161))
        return study(calls, rng.random(rows) < mean[cell])


def pair_models(path):
    velez = np.loadtxt(path, skiprows=1)
    tables = {
        k: Model(velez[k - 1, -9:].reshape(3, 3), velez[k - 1, 1], "penetrance")
        for k in (16, 51, 56, 59, 61, 66, 67, 69, 70)
    }
    carriers, product = (A > 0) & (B > 0), A * B
    return {f"Velez {k}": model for k, model in tables.items()} | {
        "Velez 69, 1 case in 5": Model(tables[69].table, tables[69].maf, "penetrance", 0.2),
        "Both carriers, MAF 0.3": Model(carriers, 0.3),
        "Both carriers, MAF 0.1": Model(carriers, 0.1),
        "Both homozygous, MAF 0.4": Model((A > 1) & (B > 1), 0.4),
        "Three alleles or more, MAF 0.4": Model(A + B >= 3, 0.4),
        "Product, MAF 0.3": Model(product, 0.3),
        "Product, MAF 0.1": Model(product, 0.1),
        "Product, 1 case in 5": Model(product, 0.3, case_share=0.2),
        "Trait: both carriers": Model(carriers, 0.3, "normal"),
        "Trait: Velez 52": Model(velez[51, -9:].reshape(3, 3) * 3, 0.2, "normal"),
        "Skewed trait: product": Model(product, 0.3, "skewed"),
    }


TRIPLES = {
    "Three carriers, MAF 0.3": Model((TRIPLE > 0).all(axis=0), 0.3),
    "Product, MAF 0.3": Model(TRIPLE.prod(axis=0), 0.3),
    "Centred product, MAF 0.3": Model((TRIPLE - 0.6).prod(axis=0), 0.3),
    "Odd sum of alleles, MAF 0.5": Model(TRIPLE.sum(axis=0) % 2, 0.5),
    "Exactly three alleles, MAF 0.4": Model(TRIPLE.sum(axis=0) == 3, 0.4),
}


def peers(rng, cohort):
    """Whether the first pair is significant by max(T) of MB-MDR's statistic, and of the 8-df chi-square."""
    rows, standard = len(cohort.outcome), (cohort.outcome - cohort.outcome.mean()) / cohort.outcome.std()
    weights = np.array([standard, *(rng.permutation(standard) for _ in range(REPLICATES))], np.float32)
    cell = np.array([3 * one + other for one, other in combinations(cohort.calls, 2)])
    member = (cell[:, None] == np.arange(9)[:, None]).astype(np.float32).reshape(-1, rows)
    sums, size = (weights @ member.T).reshape(len(weights), -1, 9), member.sum(axis=1).reshape(-1, 9)

    def against_the_rest(total, n):
        return total / np.sqrt(np.maximum(n * (1 - n / rows), 0.1))

    # MB-MDR pools the cells of 10 or more that differ from the rest at p < 0.1, on each side.
    z = against_the_rest(sums, size) * (size >= 10)
    pooled = [
        against_the_rest((sums * side).sum(2), (size * side).sum(2)) ** 2 for side in (z > 1.645, z < -1.645)
    ]
    statistics = np.maximum(*pooled), (sums**2 / np.maximum(size, 1)).sum(axis=2)
    return [np.mean(each.max(axis=1) >= each[0, 0]) <= ALPHA for each in statistics]


def boost(cohort):
    """The pairs that PLINK 1.9 finds significant, with Bonferroni's correction."""
    with tempfile.TemporaryDirectory() as folder:
        prefix = f"{folder}/data"
        samples = replace(cohort.samples, phenotype=np.where(cohort.outcome == 1, "2", "1").astype(object))
        write_bed(prefix, samples, cohort.variants, cohort.calls)
        flags = "--fast-epistasis boost --epi1 0.01 --allow-no-sex --threads 1 --memory 100"
        flags += f" --bfile {prefix} --out {prefix}"
        subprocess.run(["plink1.9", *flags.split()], check=True, capture_output=True)
        pairs = [line.split() for line in Path(f"{prefix}.epi.cc").read_text().splitlines()[1:]]
    tests = VARIANTS * (VARIANTS - 1) / 2
    return [f"{pair[1]}|{pair[3]}" for pair in pairs if float(pair[-1]) * tests <= ALPHA]


def sizes(rng, rows):
    """Whether P_INT, and BOOST, find any pair in null data."""
    cohort = Model(0 * A, 0.3).draw(rng, rows, 0)
    hits = analyse(cohort, Options(order=(2, 2), mperm=0, cv=0, top=0, threads=1)).tables["hits"]
    return "interaction" in hits["EVIDENCE"], bool(boost(cohort))


def found(rng, cohort, question, order):
    """By each test, whether it finds the planted model."""
    options = {"association": {"order": (2, 2)}, "interaction": {"order": (2, 2), "mperm": 0}, "triples": {}}
    settings = {"mperm": REPLICATES, "top": 10, "threads": 1, "seed": int(rng.integers(2**31))}
    tables = analyse(cohort, Options(**settings | options[question])).tables
    planted = "|".join(cohort.factor_names[:order])

    def by(column, *names):
        rows = [row for name in names for row in rows_of(tables[name]) if row.get("FINAL", 1)]
        return any(
            row["SNPS"] == planted and row[column] is not None and row[column] <= ALPHA for row in rows
        )

    if question == "interaction":
        return {
            "P_INT": by("P_INT", "hits"),
            "BOOST": np.nan if cohort.kind.continuous else planted in boost(cohort),
        }
    results = {"P_ASSOC": by("P_ASSOC", "hits", "top"), "P": by("P", "mdr"), "P_MAXT": by("P_MAXT", "top")}
    if question == "triples":
        return results | {
            "P_INT": by("P_INT", "hits"),
            "Any P_ASSOC": min(tables["hits"]["P_ASSOC"]) <= ALPHA,
        }
    return results | dict(zip(("MB-MDR", "Chi-square"), peers(rng, cohort), strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("questions", nargs="*", default=[*NONCENTRALITY, "null"])
    parser.add_argument("--models", required=True)
    parser.add_argument("--data-sets", type=int, default=200)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    threadpool_limits(1)
    for question in arguments.questions:
        if question == "null":
            for rows in (500, 1500):
                rates = np.mean(
                    [sizes(np.random.default_rng([rows, k]), rows) for k in range(arguments.data_sets)],
                    axis=0,
                )
                print(f"Null data, {rows} rows: P_INT {rates[0]:.1%}, BOOST {rates[1]:.1%}")
            continue
        table = []
        for name, model in (TRIPLES if question == "triples" else pair_models(arguments.models)).items():
            rng, size = (
                np.random.default_rng(zlib.crc32(f"{question} {name}".encode())),
                model.tuned(question),
            )
            runs = [
                found(rng, model.draw(rng, *size), question, model.table.ndim)
                for _ in range(arguments.data_sets)
            ]
            if not table:
                print(f"\n| {question} | Rows |", " | ".join(runs[0]), "|")
            table.append(100 * np.mean([list(run.values()) for run in runs], axis=0))
            print(
                f"| {name} | {size[0]:,} |",
                " | ".join(f"{power:.0f}" for power in table[-1]),
                "|",
                flush=True,
            )
        complete = np.array(table)[~np.isnan(table).any(axis=1)]
        print(
            f"| Mean of {len(complete)} | |", " | ".join(f"{mean:.1f}" for mean in complete.mean(axis=0)), "|"
        )


if __name__ == "__main__":
    main()
