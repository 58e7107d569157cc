"""What a scan loses beside an exact fit of every pair, and how often it claims an interaction in null data.

    python -m tests.studies.scan [--data-sets 1000] [--panel PREFIX] [SCENARIO ...]

A null scan has 300 variants, and a loss study 20 in a tenth as many data sets. --panel names the PLINK
files of snpStats' for.exercise, or any dense real genotypes. The exit status is 1 if a share misses its mark.
"""

import sys
import warnings
import zlib
from functools import partial
from itertools import combinations
from unittest.mock import patch

import numpy as np

from plinkmdr.api.arguments import read_arguments
from plinkmdr.engine.pairs import genome
from plinkmdr.inference import pairs
from plinkmdr.inference.interaction import Interactions
from plinkmdr.inference.locality import Locality
from plinkmdr.jobs import scan
from tests.studies import screen_loss
from tests.studies.false_claims import real_genotypes
from tests.studies.interaction import status
from tests.studies.outcomes import follow_up, graded, sibships
from tests.studies.running import arguments_of

HIGHEST_SIZE, HIGHEST_LOSS, LOSS_LEVEL = 0.065, 0.01, 1e-5
STRENGTHS = (30, 70)  # the planted pairs' chi-squares


def draw(rng, m, planted, *, rows=2000, outcome=0.4, main=0.1, ancestry=0.0, panel=None):
    """The arguments of a scan. With `planted`, many pairs interact about as strongly as LOSS_LEVEL asks."""
    group, known = rng.integers(2, size=rows), {}
    if panel:
        cohort = real_genotypes(panel)
        runs = rng.choice(len(cohort.calls) // 50 - 1, m // 50, replace=False)
        own = np.sort((50 * runs[:, None] + np.arange(50)).ravel())
        calls, rows = cohort.calls[own], len(cohort.outcome)
        known["variants"] = {
            "CHR": cohort.variants.chrom[own],
            "SNP": cohort.variants.id[own],
            "BP": cohort.variants.position[own],
        }
    else:
        frequency = rng.uniform(0.05, 0.4, (m, 1)) * np.exp(ancestry * rng.normal(0, 0.3, (m, 1)) * group)
        calls = (rng.random((2, m, rows), np.float32) < frequency).sum(axis=0, dtype=np.int8)
    copies = calls.clip(0)
    effect = main * copies[:: m // 6].sum(axis=0)
    if ancestry:
        effect, known["covar"] = effect + ancestry * group, np.c_[group, rng.normal(size=rows)]
    information = rows * (0.4 if outcome == "skewed" else outcome * (1 - outcome))
    effect = screen_loss.planted(rng, copies, 2, information, STRENGTHS, effect) if planted else effect
    if not panel:
        calls[rng.random(calls.shape, np.float32) < 0.01] = -1
    return (
        calls.T,
        effect + rng.lognormal(size=rows) if outcome == "skewed" else status(rng, effect, outcome),
        known,
    )


def modelled(rng, m, planted, *, outcome, sizes=(1,) * 2000):
    """Of survival, grades or sibships. Censoring depends on two variants, and times are tied."""
    calls, family, liability = sibships(rng, sizes, rng.uniform(0.05, 0.4, (m, 1)))
    age, rows = rng.normal(size=len(family)), len(family)
    effect = 0.25 * calls[:: m // 6].sum(axis=0) + 0.5 * age
    share = {"survival": 0.35, "grades": 0.2, "trait": 1, "status": 0.07}[outcome]
    effect = screen_loss.planted(rng, calls, 2, share * rows, STRENGTHS, effect) if planted else effect
    known, effect = {"covar": age}, effect - effect.mean()
    if len(sizes) < rows:
        names = np.arange(rows).astype(str)
        known |= {"samples": {"FID": family, "IID": names, "PAT": ["father"] * rows}, "kinship": True}
    if outcome == "survival":
        time = follow_up(rng, effect, np.exp(0.3 * calls[1] * calls[2]), visits=8)
        values, known["survival"] = time > 0, abs(time)
    elif outcome == "grades":
        values, known["ordinal"] = 1 + graded(rng, effect, (0.8, 0.13, 0.05, 0.02)), True
    else:
        values = (
            10 + effect + liability if outcome == "trait" else status(rng, effect + 1.5 * liability, 0.08)
        )
    calls[rng.random(calls.shape, np.float32) < 0.01] = -1
    return calls.T, values, known


KINDS = {
    "strong-main-effects": partial(draw, main=0.9),
    "stratified": partial(draw, ancestry=1.0),
    "one-case-in-50": partial(draw, rows=10_000, outcome=0.02, main=0.4),
    "skewed-trait": partial(draw, outcome="skewed", main=0.3),
    "survival": partial(modelled, outcome="survival"),
    "grades": partial(modelled, outcome="grades"),
    "sibships-trait": partial(modelled, outcome="trait", sizes=(1, 2, 4, 8) * 135),
    "sibships-status": partial(modelled, outcome="status", sizes=(1, 2, 4, 8) * 270),
}
SCENARIOS = [*(f"{study}-{name}" for study in ("loss", "null") for name in KINDS), "null-real-ld"]


def plan_of(name, number, m, planted, panel=None, **options):
    rng = np.random.default_rng([zlib.crc32(name.encode()), number, planted])
    calls, outcome, known = (KINDS[name] if name in KINDS else partial(draw, main=0.6, panel=panel))(
        rng, m, planted
    )
    return read_arguments(calls, outcome, known | options | {"scan": True, "threads": 1})


def lost(name, number, m=20):
    """The pairs within LOSS_LEVEL that the scan does not list, and all of them."""
    plan = plan_of(name, number, m, True, epi1=LOSS_LEVEL)
    with scan.prepare(plan) as prepared:
        models = list(combinations(range(len(prepared.cohort.variants)), 2))
        tests = Interactions(prepared.design, Locality(prepared.cohort).nearby).test(models)
    passing = {model for model, test in zip(models, tests, strict=True) if test.p <= LOSS_LEVEL}
    with patch.object(genome, "PARTNERS", 1e-9):  # or a third of so few pairs would skip the first look
        return len(passing - set(scan.analyse(plan).result.models)), len(passing)


def claims(name, number, panel):
    """Whether the verdict claims an interaction, and whether a local effect."""
    evidence = scan.analyse(plan_of(name, number, 300, False, panel, epi1=1e-6)).tables["pairs"]["EVIDENCE"]
    return "interaction" in evidence, "local" in evidence


def main():
    arguments, misses = arguments_of(__doc__, SCENARIOS, panel={}), 0
    warnings.simplefilter("ignore")
    pairs.SAMPLED = 0  # the QQ plot's fits would take most of the time
    for scenario in (name for name in arguments.scenarios if arguments.panel or "real" not in name):
        study, _, name = scenario.partition("-")
        if study == "loss":
            some, every = np.sum([lost(name, k) for k in range(max(1, arguments.data_sets // 10))], axis=0)
            line, missed = f"{some} of {every}", some >= HIGHEST_LOSS * every
        else:
            claimed, local = np.mean(
                [claims(name, k, arguments.panel) for k in range(arguments.data_sets)], axis=0
            )
            line, missed = f"{claimed:.1%} claimed, {local:.1%} local", claimed > HIGHEST_SIZE
        print(f"{scenario:28} {line}", "MISS" * int(missed), flush=True)
        misses += missed
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
