"""Tables 1 to 5 of Motsinger-Reif (2008), BMC Research Notes 1:139: omnibus against n-locus tests.

We do not have its penetrance tables or its sample size. Ours are random tables with no single-variant effect,
at the prevalence of the case series' model, for 200 cases, 200 controls and 10 variants.
"""

from functools import cache
from itertools import product

import numpy as np

from plinkmdr.jobs.options import Options
from plinkmdr.simulation.penetrance import random_model
from plinkmdr.simulation.study import simulate
from tests.planned import analyse
from tests.studies.published.results import ALPHA, beside, best_models, final, markdown, percent

PREVALENCE = 0.0425
LOCI = (2, 3, 4, 5)
MODELS = list(product(LOCI, (0.2, 0.4), (0.03, 0.02, 0.015, 0.01, 0.005)))  # loci, MAF, heritability
NULL = len(MODELS)
TESTS = {"P_NLOCUS": "n-locus", "P": "omnibus", "P_MAXT": "max(T)"}

# The paper's figures, for orders 1 to 5 and then omnibus. Table 2 is averaged over its 40 models, and
# Tables 3 and 4 over the 10 with each number of loci. Table 5 follows MODELS; we lack its first row.
TABLE_1 = (0, 2, 3, 4, 2, 0)
TABLE_2 = (43.33, 43.40, 44.05, 44.24, 44.14, 41.54)
TABLE_3 = {
    2: (4.3, 0.6, 65.0, 59.0, 47.5),
    3: (4.3, 26.8, 8.0, 54.1, 44.2),
    4: (3.9, 16.2, 30.7, 7.2, 35.4),
    5: (4.1, 7.0, 14.4, 20.5, 10.1),
}
TABLE_4 = {
    2: (0, 74.3, 82.7, 78.3, 73.0),
    3: (0, 0, 49.6, 59.3, 54.3),
    4: (0, 0, 0, 34.3, 5.4),
    5: (0, 0, 0, 0, 16.1),
}
TABLE_5 = [
    *((None, None, None), (90, 88, 0), (94, 91, 1), (70, 56, 6), (18, 14, 4)),
    *((93, 93, 2), (93, 92, 5), (95, 91, 1), (85, 71, 6), (25, 11, 0)),
    *((69, 69, 2), (85, 85, 2), (20, 18, 5), (6, 2, 6), (6, 2, 4)),
    *((89, 89, 1), (55, 54, 3), (40, 34, 2), (6, 4, 2), (3, 0, 1)),
    *((68, 68, 4), (59, 57, 8), (11, 10, 4), (10, 9, 2), (1, 0, 1)),
    *((60, 52, 1), (36, 25, 5), (4, 4, 7), (3, 2, 6), (0, 0, 3)),
    *((35, 35, 3), (3, 3, 3), (1, 0, 2), (20, 11, 4), (0, 0, 1)),
    *((15, 10, 0), (3, 2, 6), (0, 0, 9), (0, 0, 0), (0, 0, 5)),
]


@cache
def disease_model(index):
    # Not strict: the paper's Table 3 shows that parts of its larger models have effects of their own.
    return random_model(*MODELS[index], prevalence=PREVALENCE, strict=False, seed=index)


def tasks(datasets, mperm):
    return [(index, dataset, mperm) for index in range(NULL + 1) for dataset in range(datasets)]


def run(task):
    index, dataset, mperm = task
    model, maf = (None, (0.2, 0.4)) if index == NULL else (disease_model(index), MODELS[index][1])
    cohort, causal = simulate(model, cases=200, controls=200, variants=10, maf=maf, seed=(2, index, dataset))
    result = analyse(cohort, Options(order=(1, 5), top=0, mperm=mperm, threads=1, seed=dataset))
    replicates = np.vstack([result.tests.test_acc, result.tests.final_test_acc])[:, 1:]
    return {"model": index, "best": best_models(result, causal), "cut_off": cut_off(replicates).tolist()}


def cut_off(test_acc):
    """The prediction error (%) below which P <= ALPHA, for each row of replicates' testing accuracies."""
    return 100 - 100 * np.sort(test_acc)[:, -int(ALPHA * (test_acc.shape[1] + 1))]


def report(records):
    searches = [[r["best"] for r in records if r["model"] == index] for index in range(NULL + 1)]
    cut_offs = np.array([np.mean([r["cut_off"] for r in records if r["model"] == i], 0) for i in range(NULL)])

    def rates(counts):
        """For each test, [disease model, order]: the % of best models that are significant and count."""
        return {
            test: 100
            * np.mean([[[m[test] <= ALPHA and counts(m) for m in s] for s in d] for d in searches], 1)
            for test in TESTS
        }

    false, power = rates(lambda model: not model["right"]), rates(lambda model: model["holds"])
    null_final = {test: percent(final(best)[test] <= ALPHA for best in searches[NULL]) for test in TESTS}
    table_1 = [
        [label, *map(beside, [*false[test][NULL], null_final[test]], published)]
        for (test, label), published in zip(
            TESTS.items(), ([*TABLE_1[:5], None], [None] * 5 + [TABLE_1[5]], [None] * 6), strict=True
        )
    ]
    final_rates = np.array([_final_rates(datasets) for datasets in searches[:NULL]])
    tables = [
        markdown(
            f"Table 1: % of {len(searches[NULL])} null data sets significant",
            ["Test", *"12345", "Final model"],
            table_1,
        ),
        markdown(
            "Table 2: mean cut-off in prediction error (%)",
            [*"12345", "Omnibus"],
            [[beside(*pair, 2) for pair in zip(cut_offs.mean(0), TABLE_2, strict=True)]],
        ),
        _by_loci("Table 3: % of best models significant and not the causal set", false, TABLE_3),
        _by_loci("Table 4: % of best models significant and holding the causal set", power, TABLE_4),
        _table_5(final_rates),
        _false_finals([final(best) for datasets in searches[:NULL] for best in datasets]),
        _by_model("Table 2 in full", [*"12345", "Omnibus"], np.char.mod("%.1f", cut_offs)),
        *(
            _by_model(f"Table {number} in full, {label}", "12345", by_test[test][:NULL])
            for number, by_test in ((3, false), (4, power))
            for test, label in TESTS.items()
        ),
    ]
    above = np.array([np.arange(1, 6) > loci for loci, _, _ in MODELS])
    liberal, omnibus = (false[test][:NULL][above].mean() for test in ("P_NLOCUS", "P"))
    gap = np.abs(cut_offs.mean(0) - TABLE_2).max()
    marks = {
        f"Mean cut-offs are within 1.5 points of the paper's (the largest gap is {gap:.2f})": gap <= 1.5,
        "The omnibus cut-off is the lowest for every model": (cut_offs.argmin(1) == 5).all(),
        "Above the true order, n-locus tests pass over 25% of models, and more than omnibus does": (
            liberal > max(25, omnibus)
        ),
        "On null data, P and P_MAXT pass at most 11% of final models": (
            max(null_final["P"], null_final["P_MAXT"]) <= 11
        ),
    }
    return tables, marks


def _final_rates(datasets):
    """% of final models: right; right and significant by each test; wrong and significant by each."""
    finals = [final(best) for best in datasets]
    return [percent(model["right"] for model in finals)] + [
        percent(model["right"] == right and model[test] <= ALPHA for model in finals)
        for right in (True, False)
        for test in TESTS
    ]


def _table_5(rates):
    def row(ours, published):
        untested, power, false = published
        return list(map(beside, ours, [untested, None, power, None, None, false, None]))

    header = ["Right", *(f"{what}, {label}" for what in ("Power", "False") for label in TESTS.values())]
    table = _by_model("Table 5: % of final models", header, map(row, rates, TABLE_5))
    mean = row(rates[1:].mean(0), np.mean(TABLE_5[1:], 0))
    return table + f"| Mean of the last 39 | | | {' | '.join(mean)} |\n"


def _false_finals(finals):
    def kind(model):
        return 0 if model["within"] else 1 if model["holds"] else 2 if model["n_causal"] else 3

    false = [kind(model) for model in finals if model["P"] <= ALPHA and not model["right"]]
    return markdown(
        "Table 5's false omnibus findings, as % of all data sets",
        ["Part of the causal set", "All of it and more", "Part of it and more", "No causal variant"],
        [[f"{100 * false.count(index) / len(finals):.1f}" for index in range(4)]],
    )


def _by_model(title, header, rows):
    labelled = ([k, str(maf), f"{100 * h2:g}%", *row] for (k, maf, h2), row in zip(MODELS, rows, strict=True))
    return markdown(title, ["Loci", "MAF", "Heritability", *header], labelled)


def _by_loci(title, by_test, published):
    rows = [
        [loci, label, *map(beside, means, published[loci] if test == "P_NLOCUS" else [None] * 5)]
        for test, label in TESTS.items()
        for loci, means in zip(LOCI, by_test[test][:NULL].reshape(len(LOCI), -1, 5).mean(1), strict=True)
    ]
    return markdown(title, ["Loci", "Test", *"12345"], rows)
