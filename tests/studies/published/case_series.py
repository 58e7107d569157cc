"""The case series of Motsinger and Ritchie (2006), Human Genomics 2:318-328, on many data sets."""

from dataclasses import replace

import numpy as np

from plinkmdr.jobs.options import Options
from plinkmdr.simulation.penetrance import DiseaseModel
from plinkmdr.simulation.study import simulate
from tests.planned import analyse
from tests.studies.published.results import ALPHA, beside, best_models, final, markdown, percent

# The paper's Table 1, as printed: rows are AA, Aa, aa; columns are BB, Bb, bb within CC, Cc, cc.
TABLE_1 = [
    [0.07, 0.02, 0.01, 0.00, 0.08, 0.07, 0.04, 0.02, 0.00],
    [0.00, 0.07, 0.06, 0.09, 0.03, 0.08, 0.06, 0.07, 0.01],
    [0.05, 0.01, 0.08, 0.06, 0.01, 0.10, 0.10, 0.02, 0.05],
]
MODEL = DiseaseModel.from_table(np.reshape(TABLE_1, (3, 3, 3)).transpose(0, 2, 1), 0.2)

# The paper's Table 2: the error (%) of each order's best model, and the order of the final one.
TABLE_2 = {
    "A": ((20.00, 21.28, 22.90, 26.60, 29.66), 1),
    "B": ((40.80, 30.53, 31.74, 36.60, 40.00), 2),
    "C": ((49.50, 45.75, 29.97, 33.69, 41.86), 3),
    "D": ((46.25, 46.75, 25.84, 29.83, 25.88), 3),
    "E": ((60.00, 32.56, 28.00, 32.53, 39.95), 3),
    "F": ((20.00, 18.79, 18.00, 16.80, 15.60), 5),
}
TREATMENTS = {
    "A": {"fitness": "accuracy"},
    "B": {"fitness": "accuracy", "threshold": 0.25},
    "C": {},
    "D": {"resample": "over"},
    "E": {"resample": "under"},
}


def tasks(datasets, mperm):
    return [(dataset, mperm) for dataset in range(datasets)]


def run(task):
    dataset, mperm = task
    options = Options(order=(1, 5), top=0, mperm=mperm, threads=1, seed=dataset)
    plain = replace(options, **TREATMENTS["A"])
    study = {"cases": 50, "controls": 200, "variants": 10, "maf": 0.2}
    cohort, causal = simulate(MODEL, **study, seed=(1, 1, dataset))
    record = {
        name: best_models(analyse(cohort, replace(options, **flags)), causal)
        for name, flags in TREATMENTS.items()
    }
    # F is A's search with the final model chosen by training error. It has no test.
    chosen = max(record["A"], key=lambda model: model["TRAIN_ACC"])
    record["F"] = [model | {"FINAL": model is chosen, "P": None} for model in record["A"]]

    null = simulate(None, **study, seed=(1, 0, dataset)).cohort
    record["null"] = best_models(analyse(null, plain), [])
    for name, data in (("A", cohort), ("null", null)):
        # The wrong test: replicates with 125 cases and 125 controls, for data with 50 and 200.
        balanced = replace(data, outcome=np.arange(250) % 2.0)
        replicates = analyse(balanced, plain).tests.final_test_acc[1:]
        for model in record[name]:
            model["P_BALANCED"] = (1 + int((replicates >= model["TEST_ACC"]).sum())) / (1 + mperm)
    return record


def report(records):
    found, choices, errors = {}, [], []
    for name, (published_errors, published_order) in TABLE_2.items():
        searches = [record[name] for record in records]
        finals = [final(models) for models in searches]
        found[name] = percent(model["right"] for model in finals)
        usual_order = 1 + np.bincount([models.index(final(models)) for models in searches]).argmax()
        tested = "-" if name == "F" else percent(model["right"] and model["P"] <= ALPHA for model in finals)
        triple = percent(models[2]["right"] for models in searches)
        choices.append([name, triple, found[name], tested, beside(usual_order, published_order)])
        column = "TRAIN_ACC" if name == "F" else "TEST_ACC"
        error = 100 - 100 * np.mean([[model[column] for model in models] for models in searches], 0)
        errors.append([name, *(beside(*pair, 1) for pair in zip(error, published_errors, strict=True))])

    significant = {
        (name, p): percent(final(record[name])[p] <= ALPHA for record in records)
        for name in ("A", "null")
        for p in ("P", "P_BALANCED")
    }
    all_five = {
        name: percent(all(model["P_BALANCED"] <= ALPHA for model in record[name]) for record in records)
        for name in ("A", "null")
    }
    tables = [
        markdown(
            f"Treatments A to F, as % of {len(records)} data sets:",
            ["Treatment", "Best triple right", "Final model right", "And significant", "Usual final order"],
            choices,
        ),
        markdown(
            "Mean prediction error (%) by order; for F, training error:", ["Treatment", *"12345"], errors
        ),
        markdown(
            "Treatment A's final model called significant, as % of data sets:",
            ["Data", "Replicates of 50 and 200", "Of 125 and 125", "All five orders, by 125 and 125"],
            [
                [label, significant[name, "P"], significant[name, "P_BALANCED"], all_five[name]]
                for name, label in (("A", "Three-locus model"), ("null", "No effect"))
            ],
        ),
    ]
    marks = {
        "C finds the model at least twice as often as A, B or F, and 30 points more": all(
            found["C"] >= max(2 * found[name], found[name] + 30) for name in "ABF"
        ),
        "Replicates that ignore the imbalance call 90% or more of null data significant": (
            significant["null", "P_BALANCED"] >= 90
        ),
        "Replicates that keep it call at most 11%": significant["null", "P"] <= 11,
    }
    return tables, marks
