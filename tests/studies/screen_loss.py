"""How many significant models the screen for P_INT loses, beside an exact fit of every model.

    python -m tests.studies.screen_loss [--data-sets 100] [SCENARIO ...]

Each data set has interactions of random shapes, sized to lie around the critical value, where losses happen.
"""

import sys
import zlib
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np

from plinkmdr.base.records import MISSING
from plinkmdr.engine.suspects import corrections
from plinkmdr.inference.interaction import Interactions, corrected_p
from plinkmdr.jobs.options import Options
from plinkmdr.outcomes.classes import Classes
from plinkmdr.outcomes.grades import Grades
from plinkmdr.outcomes.survival import Survival
from tests.planned import build_design, scan
from tests.studies.false_claims import study
from tests.studies.interaction import genotypes, status
from tests.studies.outcomes import follow_up, graded, sibships
from tests.studies.running import arguments_of

VARIANTS, HIGHEST = 12, 0.01


def planted(rng, calls, order, information, chi_squares=(15, 45), effect=0):
    for model in calls.reshape(-1, order, calls.shape[1]):
        levels = [
            [np.arange(3), np.arange(3) > 0, rng.normal(size=3)][rng.integers(3)][factor] for factor in model
        ]
        term = np.prod([level - level.mean() for level in levels], axis=0)
        effect = effect + term / term.std() * np.sqrt(rng.uniform(*chi_squares) / information)
    return effect


def draw(
    rng, order, kind="status", rows=3000, main=0.0, case_share=0.5, maf=(0.1, 0.5), covariate=0.0, missing=0.0
):
    known = rng.normal(size=rows)
    calls = genotypes(rng, VARIANTS, rows, maf)
    calls[0] = np.where(covariate * known > 1, 1, calls[0])
    information = rows * (0.6 if "trait" in kind else case_share * (1 - case_share))
    effect = main * calls[::2].sum(0) + covariate * known + planted(rng, calls, order, information)
    calls[rng.random(calls.shape) < missing] = MISSING
    fields = {"covariates": {"known": known}} if covariate else {}
    if "trait" in kind:
        noise = rng.normal(size=rows)
        return study(calls, effect + (np.exp(noise) if kind == "skewed trait" else noise), **fields)
    if kind == "survival":
        return replace(
            study(calls, effect, **fields),
            outcome=follow_up(rng, 0.75 * (effect - effect.mean())),
            kind=Survival(),
        )
    if kind == "grades":
        grade = 1.0 * graded(rng, effect, (0.7, 0.2, 0.1))
        return replace(study(calls, effect, **fields), outcome=grade, kind=Grades(labels=("a", "b", "c")))
    cohort = study(calls, status(rng, effect, case_share), **fields)
    if kind == "classes":
        return replace(
            cohort, outcome=cohort.outcome * rng.integers(1, 3, rows), kind=Classes(("a", "b", "c"))
        )
    return replace(cohort, matched_set=np.arange(rows) // 6) if kind == "matched" else cohort


def relatives(rng, order, sizes, twins=0.0):
    """A trait of which a family shares half. In a share of the families, all have the same genotypes."""
    calls, family, trait = sibships(rng, sizes, rng.uniform(0.15, 0.5, (VARIANTS, 1)))
    calls = np.where(family < twins * len(sizes), calls[:, np.searchsorted(family, family)], calls)
    trait = trait + 0.3 * calls[::2].sum(0) + planted(rng, calls, order, len(family))
    return replace(study(calls, trait), family=family)


SCENARIOS = {
    "plain": draw,
    "missing": partial(draw, missing=0.05),
    "strong-main-effects": partial(draw, main=1.0),
    "one-case-in-50": partial(draw, rows=10_000, case_share=0.02),
    "rare-and-strong": partial(draw, rows=10_000, case_share=0.02, main=0.7),
    "rare-alleles": partial(draw, maf=(0.03, 0.15)),
    "strong-covariate": partial(draw, covariate=1.5, main=0.3),
    "trait": partial(draw, kind="trait", main=0.5),
    "skewed-trait": partial(draw, kind="skewed trait", main=0.3),
    "classes": partial(draw, kind="classes", main=0.3),
    "matched": partial(draw, kind="matched", main=0.5),
    "survival": partial(draw, kind="survival", main=0.3, maf=(0.05, 0.5)),
    "grades": partial(draw, kind="grades", main=0.3, maf=(0.05, 0.5)),
    "sibships": partial(relatives, sizes=(1, 2, 4, 8) * 200),
    "twins": partial(relatives, sizes=(2,) * 1500, twins=0.5),
    "identical-twins": partial(relatives, sizes=(2,) * 1500, twins=1),
}


def lost(name, order, data_sets):
    """The models that the screen lost, and all that are significant."""
    totals, models = np.zeros(2, int), list(combinations(range(VARIANTS), order))
    for number in range(data_sets):
        cohort = SCENARIOS[name](np.random.default_rng([zlib.crc32(name.encode()), order, number]), order)
        options = Options(
            order=(order, order),
            mperm=0,
            cv=0,
            top=0,
            threads=1,
            kinship=cohort.family is not None,
            matched=None if cohort.matched_set is None else "sets",
        )
        design = build_design(cohort, options)
        n_tests = corrections({order: len(models)})[order]
        exact = [corrected_p(test, n_tests) for test in Interactions(design).test(models)]
        significant = {model for model, p in zip(models, exact, strict=True) if p is not None and p <= 0.05}
        totals += (
            len(significant - set(scan(design, options, range(1))[0].observed.suspects)),
            len(significant),
        )
    return totals


def main():
    arguments = arguments_of(__doc__, SCENARIOS, 100)
    misses = 0
    for name in arguments.scenarios:
        counts = [lost(name, order, arguments.data_sets) for order in (2, 3)]
        missed = any(some >= HIGHEST * every for some, every in counts)
        print(
            f"{name:22}", *(f"{some:3} of {every:4}" for some, every in counts), "MISS" * missed, flush=True
        )
        misses += missed
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
