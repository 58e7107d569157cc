"""Balanced against plain accuracy on the models of Velez et al. (2007), Genet Epidemiol 31:306-315."""

import csv
from itertools import product

import numpy as np

from plinkmdr.jobs.options import Options
from plinkmdr.simulation.penetrance import DiseaseModel
from plinkmdr.simulation.study import simulate
from tests.planned import analyse
from tests.studies.published.results import markdown

PEOPLE, VARIANTS = 400, 20
RATIOS = (1, 2, 4)  # controls to a case
FITNESSES = ("balanced", "accuracy")


def tasks(path, datasets):
    """`path` is a TSV with a model a row: maf, h2_nominal_inferred, and the penetrances f00 to f22."""
    with open(path, newline="") as file:
        return [(index, row, datasets) for index, row in enumerate(csv.DictReader(file, delimiter="\t"))]


def run(task):
    index, row, datasets = task
    maf = float(row["maf"])
    model = DiseaseModel.from_table([[row[f"f{a}{b}"] for b in range(3)] for a in range(3)], maf)
    found = np.zeros((len(RATIOS), len(FITNESSES)))
    for (at, ratio), dataset in product(enumerate(RATIOS), range(datasets)):
        cases = round(PEOPLE / (1 + ratio))
        study = {"cases": cases, "controls": PEOPLE - cases, "variants": VARIANTS, "maf": maf}
        cohort, causal = simulate(model, **study, seed=(3, index, ratio, dataset))
        for column, fitness in enumerate(FITNESSES):
            options = Options(order=2, fitness=fitness, top=0, mperm=0, threads=1, seed=dataset)
            found[at, column] += analyse(cohort, options).fits[0].model in causal
    return {"heritability": float(row["h2_nominal_inferred"]), "power": (100 * found / datasets).tolist()}


def report(records):
    power = np.array([record["power"] for record in records])  # [model, ratio, fitness]
    heritability = np.array([record["heritability"] for record in records])
    groups = {f"{value:g}": heritability == value for value in np.unique(heritability)}
    groups["All"] = heritability > 0
    table = markdown(
        "% of data sets whose best pair is the causal one:",
        ["Heritability", "Models", *(f"1:{r} {name}" for r in RATIOS for name in ("balanced", "plain"))],
        [[label, rows.sum(), *power[rows].mean(0).ravel()] for label, rows in groups.items()],
    )
    gain = power[..., 0].mean(0) - power[..., 1].mean(0)
    marks = {
        "At 1:1 the two measures choose alike": (power[:, 0, 0] == power[:, 0, 1]).all(),
        "Balanced accuracy gains at 1:2, and 5 points or more at 1:4": gain[1] > 0 and gain[2] >= 5,
    }
    return [table], marks
