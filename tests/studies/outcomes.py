"""The size of the tests for survival, grades, relatives, adjusted sets and measured exposures.

    python -m tests.studies.outcomes [--data-sets 1000] [SCENARIO ...]

A null data set has 6 variants, and is searched at orders 1 to 3 with 199 replicates; a pooled one, at orders
1 and 2 with 99. Where a scenario's main effects or spreads stay in, only P_INT is judged. The exit
status is 1 if a share is above 6.5%.
"""

import sys
import zlib
from functools import partial

import numpy as np

from plinkmdr.base.records import MISSING
from plinkmdr.cohort.record import Cohort
from plinkmdr.jobs.options import Options
from plinkmdr.outcomes.classes import Classes
from plinkmdr.outcomes.grades import Grades
from plinkmdr.outcomes.survival import Survival
from plinkmdr.outcomes.trait import Trait
from tests.planned import analyse
from tests.studies.designs import ALPHA, MEASURES, smallest
from tests.studies.running import arguments_of

MAFS = np.array([0.1, 0.2, 0.3, 0.3, 0.4, 0.5])[:, None]
HIGHEST = 0.065


def people(rng, n, main=0.0):
    """Calls, covariates and a predictor. Ancestry moves both the frequencies and the outcome."""
    ancestry, age = 1.0 * (rng.random(n) < 0.4), rng.normal(size=n)
    calls = rng.binomial(2, MAFS + 0.2 * ancestry * (np.arange(6) % 2)[:, None])
    predictor = 0.8 * ancestry + 0.5 * age + main * (calls[2] + (calls[3] > 0))
    return calls, {"ancestry": ancestry, "age": age}, predictor - predictor.mean()


def follow_up(rng, predictor, censoring=1.0, visits=0):
    event, censored = rng.exponential(np.exp(-predictor)), rng.exponential(1 / censoring, len(predictor))
    if visits:
        event, censored = np.ceil(event * visits / 2), np.minimum(np.ceil(censored * visits / 2), visits)
    return np.where(event <= censored, event, -censored)


def survival(rng, n=600, censoring=1.0, by_genotype=0.0, visits=0, main=0.0, strata=False, lost=0.0):
    calls, covariates, predictor = people(rng, n, main)
    outcome = follow_up(rng, predictor, censoring * np.exp(by_genotype * (calls[2] * calls[4] - 1)), visits)
    calls[:2][(rng.random((2, n)) < lost) & (outcome > 0) & (outcome < 0.4)] = MISSING
    known = {"cluster": covariates.pop("ancestry").astype(int)} if strata else {}
    return Cohort.from_arrays(calls, outcome, kind=Survival(), covariates=covariates, **known)


def graded(rng, predictor, shares):
    liability = predictor + rng.logistic(size=len(predictor))
    return np.digitize(liability, np.quantile(liability, np.cumsum(shares)[:-1]))


def grades(rng, n=600, shares=(0.85, 0.1, 0.04, 0.01), main=0.0):
    calls, covariates, predictor = people(rng, n, main)
    kind = Grades(labels=tuple(map(str, range(len(shares)))))
    return Cohort.from_arrays(calls, graded(rng, predictor, shares), kind=kind, covariates=covariates)


def classes(rng):
    calls, covariates, predictor = people(rng, 600)
    scores = np.array([0 * predictor, 1.5 * predictor, -covariates["ancestry"]]) + rng.gumbel(size=(3, 600))
    return Cohort.from_arrays(
        calls, scores.argmax(axis=0), kind=Classes(("a", "b", "c")), covariates=covariates
    )


def sibships(rng, sizes, mafs=MAFS):
    """Calls, families, and a liability of unit variance, of which sibs share half."""
    family = np.repeat(np.arange(len(sizes)), sizes)
    parents = rng.random((2, 2, len(mafs), len(sizes))) < mafs
    calls = np.where(rng.random((2, len(mafs), len(family))) < 0.5, *parents[..., family]).sum(axis=0)
    return calls, family, (rng.normal(size=len(sizes))[family] + rng.normal(size=len(family))) / 2**0.5


def relatives(rng, outcome, sizes=(5,) * 120, main=0.0):
    calls, family, liability = sibships(rng, sizes)
    liability = liability + main * (calls[2] + (calls[3] > 0))
    values, kind = {
        "trait": (liability, {"kind": Trait()}),
        "skewed": (np.exp(liability), {"kind": Trait()}),
        "common": (liability > 0.5, {}),
        "rare": (liability > 1.88, {}),
        "survival": (follow_up(rng, 1.5 * liability), {"kind": Survival()}),
    }[outcome]
    return Cohort.from_arrays(calls, values, family=family, **kind)


def unlike_relatives(rng, sizes=(2, 2, 3, 6, 12) * 40):
    """No one correlation fits: twins have one genotype and nearly one trait, and big families share none.

    Two variants change the trait's spread.
    """
    calls, family, _ = sibships(rng, sizes)
    twin = np.where(np.array(sizes)[family] <= 3, np.searchsorted(family, family), np.arange(len(family)))
    calls, noise = calls[:, twin], rng.normal(size=(2, len(family)))
    trait = (noise[0, twin] + 0.3 * noise[1]) * (1 + 0.4 * calls[3] * calls[4])
    return Cohort.from_arrays(calls, trait, family=family, kind=Trait())


def matched(rng, shapes=((1, 1),), n_sets=300, main=0.0):
    """Sets share a frequency of their own. Ancestry and age are not matched."""
    pool = 8 * max(map(sum, shapes))
    calls, covariates, predictor = people(rng, n_sets * pool, main)
    calls[0] = rng.binomial(2, rng.uniform(0.05, 0.7, n_sets).repeat(pool))
    chosen, status, group = [], [], []
    for number, case in enumerate((predictor + rng.logistic(size=len(predictor)) > 0).reshape(n_sets, pool)):
        for side, count in zip((True, False), shapes[number % len(shapes)], strict=True):
            members = (number * pool + np.flatnonzero(case == side)[:count]).tolist()
            chosen, status, group = (
                chosen + members,
                status + [side] * len(members),
                group + [number] * len(members),
            )
    known = {name: values[chosen] for name, values in covariates.items()}
    return Cohort.from_arrays(calls[:, chosen], status, matched_set=np.array(group), covariates=known)


def measured_exposure(rng, n=1500, trait=False):
    """A skewed exposure, which one variant raises, and whose effect is strong."""
    calls = rng.binomial(2, MAFS, (6, n))
    dose = np.exp(0.4 * rng.normal(size=n) + 0.15 * calls[2])
    predictor = 1.5 * (dose - dose.mean()) + 0.3 * calls[3] + rng.logistic(size=n)
    calls[5] = np.searchsorted(np.quantile(dose, [1 / 3, 2 / 3]), dose)
    known = {"exposures": {"dose": ("a", "b", "c")}, "measures": {"dose": dose / dose.std()}}
    return Cohort.from_arrays(
        calls, predictor if trait else predictor > 0.5, **known, **{"kind": Trait()} if trait else {}
    )


BIOBANK = (1,) * 1400 + (2,) * 200 + (4,) * 50
MIXED = ((1, 1), (1, 2), (1, 4), (2, 3), (2, 1))
KIN, BEYOND = {"kinship": True}, {"interaction": True}
POOLED = {"order": (1, 2), "mperm": 99}
SCENARIOS = {  # how to draw it, its options, and whether it has main effects that stay in
    "survival": (survival, {}, False),
    "censoring-by-genotype": (partial(survival, by_genotype=0.8), {}, False),
    "heavy-ties": (partial(survival, visits=3, by_genotype=0.4), {}, False),
    "few-events": (partial(survival, n=2000, censoring=40), {}, False),
    "no-censoring": (partial(survival, n=300, censoring=1e-3), {}, False),
    "strata-and-lost-calls": (partial(survival, strata=True, lost=0.2), {}, False),
    "survival-interaction": (partial(survival, by_genotype=0.4, main=0.7), BEYOND, False),
    "skewed-grades": (grades, {}, False),
    "even-grades": (partial(grades, shares=(0.2,) * 5), {}, False),
    "grades-interaction": (partial(grades, main=0.8), BEYOND, False),
    "adjusted-classes": (classes, {}, False),
    "sibships-trait": (partial(relatives, outcome="trait"), KIN, False),
    "sibships-skewed": (partial(relatives, outcome="skewed"), KIN, False),
    "sibships-of-20": (partial(relatives, outcome="common", sizes=(20,) * 50), KIN, False),
    "sibships-rare-disease": (partial(relatives, outcome="rare", sizes=(5,) * 400), KIN, False),
    "some-relatives-rare": (partial(relatives, outcome="rare", sizes=BIOBANK), KIN, False),
    "sibships-survival": (partial(relatives, outcome="survival"), KIN, False),
    "sibships-interaction": (partial(relatives, outcome="trait", main=0.5), KIN | BEYOND, False),
    "matched-covariates": (matched, {}, False),
    "matched-mixed-covariates": (partial(matched, shapes=MIXED, n_sets=200), {}, False),
    "matched-one-in-15": (partial(matched, shapes=((1, 14),), n_sets=60), {}, False),
    "matched-interaction": (partial(matched, shapes=MIXED, n_sets=200, main=0.7), BEYOND, False),
    "pooled-sibships": (partial(relatives, outcome="common", sizes=(1, 1, 2, 6) * 2000), KIN | POOLED, False),
    "pooled-matched": (partial(matched, shapes=MIXED, n_sets=6000), POOLED, False),
    "pooled-survival": (partial(survival, n=20_000, by_genotype=0.8), POOLED, False),
    "twins-and-spread": (unlike_relatives, KIN | {"mperm": 0}, True),
    "skewed-sibships-of-20": (partial(relatives, outcome="skewed", sizes=(20,) * 50), KIN, False),
    "measured-exposure": (measured_exposure, {"mperm": 0}, True),
    "measured-exposure-trait": (partial(measured_exposure, trait=True), {"mperm": 0}, True),
}


def p_values(name, data_set, **overrides):
    draw, options, main_effects = SCENARIOS[name]
    cohort = draw(np.random.default_rng([zlib.crc32(name.encode()), data_set]))
    settings = {"order": (1, 3), "mperm": 199, "top": 1, "threads": 1, "seed": data_set + 1}
    tables = analyse(cohort, Options(**settings | options | overrides)).tables
    best, hits = tables["mdr"], tables["hits"]
    if main_effects:
        return np.nan, np.nan, np.nan, smallest(hits["P_INT"])
    return (
        best["P"][best["FINAL"].index(1)],
        min(tables["top"]["P_MAXT"]),
        min(hits["P_ASSOC"]),
        smallest(hits["P_INT"]),
    )


def rejected(name, data_sets, **overrides):
    found = np.array([p_values(name, number, **overrides) for number in range(data_sets)])
    return np.where(np.isnan(found[0]), np.nan, (found <= ALPHA).mean(axis=0))


def main():
    arguments, misses = arguments_of(__doc__, SCENARIOS), 0
    print(f"{'Scenario':28}", *(f"{measure:>8}" for measure in MEASURES))
    for name in arguments.scenarios:
        shares = rejected(name, arguments.data_sets)
        missed = any(shares > HIGHEST)
        print(f"{name:28}", *(f"{share:8.1%}" for share in shares), "MISS" * int(missed), flush=True)
        misses += missed
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
