"""Family designs: pedigrees, pseudo-controls and pairs."""

import logging
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from plinkmdr.base.errors import InputError
from plinkmdr.base.records import MISSING, Samples
from plinkmdr.cohort.record import Cohort
from plinkmdr.jobs.options import Options
from tests.planned import build_design
from tests.populations import THREE_GENERATIONS, nuclear, population, subset

DESIGNS = [{"trios": True}, {"sib_pairs": "all"}, {"pdt": True}]


def from_ped(text, chrom="1"):
    """Lines of FID, IID, father, mother, sex, status (1, 0 or nan) and calls (-1 if missing)."""
    table = np.array([line.split() for line in text.strip().splitlines()], object).T
    samples = Samples(*table[:4], table[4].astype(np.int8), table[5])
    cohort = Cohort.from_arrays(table[6:].astype(int), table[5].astype(float), samples=samples)
    return replace(cohort, variants=replace(cohort.variants, chrom=np.full(len(table) - 6, chrom, object)))


def build(cohort, **options):
    return build_design(cohort, Options(**{"cv": 0} | options))


def pairs_of(design):
    """Each pair as (affected person, other person, the calls of one, the calls of the other), sorted."""
    pairs = []
    for stratum in set(design.row_stratum):
        rows = sorted(np.flatnonzero(design.row_stratum == stratum), key=lambda row: -design.row_outcome[row])
        assert design.row_outcome[rows].tolist() == [1, 0]
        pairs.append((*design.row_sample[rows].tolist(), *design.calls[:, rows].T.tolist()))
    return sorted(pairs)


def slow_pairs(cohort, trios=False, sib_pairs=None, pdt=False):
    """The same, by listing the alleles that each parent could have passed on."""
    people, on_x = cohort.samples, cohort.variants.chrom[0] == "X"
    index = {(fid, iid): i for i, (fid, iid) in enumerate(zip(people.fid, people.iid, strict=True))}
    couple = list(zip(people.fid, people.father, people.mother, strict=True))
    parents = [(index.get((fid, father)), index.get((fid, mother))) for fid, father, mother in couple]
    everyone = range(len(people))

    def untransmitted(calls, child):
        """The calls that the child's pseudo-control could have; none after a Mendel error."""
        alleles = {0: [(0, 0)], 1: [(0, 1), (1, 0)], 2: [(1, 1)], MISSING: list(product((0, 1), repeat=2))}
        father, mother = (alleles[calls[parent]] for parent in parents[child])
        if on_x and people.sex[child] == 1:
            return {2 * kept for passed, kept in mother if calls[child] in (2 * passed, MISSING)}
        return {f[1] + m[1] for f, m in product(father, mother) if calls[child] in (f[0] + m[0], MISSING)}

    def pair_calls(calls, case, other):
        sibs = [sib for sib in everyone if couple[sib] == couple[case]]
        if None not in parents[case] and not all(untransmitted(calls, sib) for sib in sibs):
            return MISSING, MISSING
        if MISSING in [calls[who] for who in (case, *(parents[case] if other == case else [other]))]:
            return MISSING, MISSING
        return calls[case], untransmitted(calls, case).pop() if other == case else calls[other]

    pairs = []
    for case, other in product(np.flatnonzero(cohort.outcome == 1).tolist(), everyone):
        trio = other == case and None not in parents[case]
        sibs = cohort.outcome[other] == 0 and couple[other] == couple[case] and "0" not in couple[case][1:]
        sibs = sibs and not (on_x and people.sex[case] != people.sex[other])
        if (trio and (trios or pdt)) or (sibs and (sib_pairs or pdt)):
            sides = zip(*(pair_calls(calls, case, other) for calls in cohort.calls.tolist()), strict=True)
            pairs.append((case, other, *map(list, sides)))
    return pairs


def untidy_families(seed, chrom="1"):
    """Three generations with half-sibs, absent people, unknown status and genotyping errors."""
    rng = np.random.default_rng(seed)
    cohort = population(rng, THREE_GENERATIONS, 12, chrom=chrom, ancestries=1)[0]
    wrong = rng.random(cohort.calls.shape) < 0.05
    cohort.calls[wrong] = 2 * rng.integers(2, size=wrong.sum())
    cohort.outcome[rng.random(len(cohort.outcome)) < 0.1] = np.nan
    return subset(
        cohort, np.flatnonzero((rng.random(len(cohort.outcome)) > 0.15) | (cohort.samples.iid == "03"))
    )


@pytest.mark.parametrize("options", DESIGNS, ids=str)
@pytest.mark.parametrize("chrom", ["1", "X"])
@pytest.mark.parametrize("seed", range(4))
def test_pairs_equal_the_slow_version(seed, chrom, options):
    cohort = untidy_families(seed, chrom)
    assert pairs_of(build(cohort, seed=seed, cv=3, **options)) == slow_pairs(cohort, **options)


def test_one_sib_pair_is_drawn_from_each_family():
    cohort = untidy_families(0)
    possible, drawn = slow_pairs(cohort, sib_pairs="all"), []
    for seed in range(80):
        pairs = pairs_of(build(cohort, sib_pairs="one", seed=seed))
        assert [cohort.samples.fid[p[0]] for p in pairs] == sorted(
            {cohort.samples.fid[p[0]] for p in possible}
        )
        drawn += [pair for pair in pairs if pair not in drawn]
    assert sorted(drawn) == possible


@pytest.mark.parametrize("options", DESIGNS, ids=str)
@pytest.mark.parametrize("cv", [4, "loo"])
def test_a_family_stays_in_one_fold_and_is_swapped_whole(cv, options):
    cohort = untidy_families(1)
    design = build(cohort, cv=cv, **options)
    fid = cohort.samples.fid[design.row_sample]
    swapped = design.labellings.draw(0, 50) != design.row_outcome
    assert not swapped[0].any()
    fates = set(zip(fid, design.row_unit, design.row_fold, map(bytes, swapped.T), strict=True))
    assert len(fates) == len(set(fid)) == len({fate[3] for fate in fates})
    assert design.n_folds == (len(fates) if cv == "loo" else 4)
    assert (design.class_weight, (design.statistic == "pdt")) == ((-1, 1), "pdt" in options)
    assert np.array_equal(np.lexsort((design.row_unit, design.row_fold)), np.arange(len(fid)))


def test_folds_are_balanced_on_pairs():
    cohort = population(np.random.default_rng(0), nuclear(6), 150)[0]
    assert np.ptp(np.bincount(build(cohort, trios=True, cv=10).row_fold)) <= 2


def test_given_folds_may_omit_parents_but_not_split_a_family():
    cohort = population(np.random.default_rng(0), nuclear(4), 30)[0]
    given = np.where(cohort.samples.father == "0", -1, np.arange(180) // 60)
    assert build(replace(cohort, given_fold=given), cv=10, pdt=True).n_folds == 3
    with pytest.raises(InputError, match="--folds splits the family of F000"):
        build(replace(cohort, given_fold=np.arange(180) % 2), cv=10, pdt=True)


@pytest.mark.parametrize(
    ("chrom", "father", "mother", "child", "sex", "pair"),
    [
        ("1", 1, 1, 2, 1, (2, 0)),
        ("1", 2, 1, 0, 1, (-1, -1)),  # the father must have passed on a copy
        ("1", -1, 1, 1, 1, (-1, -1)),
        ("XY", 1, 0, 1, 1, (1, 0)),
        ("X", 0, 1, 2, 1, (2, 0)),  # a son's has the mother's other allele
        ("X", 2, 0, 0, 1, (0, 0)),
        ("X", -1, 1, 2, 1, (-1, -1)),  # as in PLINK, though the father passes nothing on
        ("X", 2, 1, 1, 2, (1, 2)),  # a daughter's keeps the father's
        ("X", 2, 0, 0, 2, (-1, -1)),
        ("X", 1, 1, 1, 2, (-1, -1)),
        ("Y", 2, -1, 2, 1, (2, 2)),
        ("Y", 2, -1, -1, 2, (-1, -1)),
        ("MT", 0, 2, 2, 2, (2, 2)),
    ],
)
def test_pseudo_controls_by_hand(chrom, father, mother, child, sex, pair):
    cohort = from_ped(f"A c f m {sex} 1 {child}\nA f 0 0 1 0 {father}\nA m 0 0 2 0 {mother}", chrom)
    assert tuple(build(cohort, trios=True).calls[0]) == pair


def test_a_child_of_unknown_sex_has_no_pair_on_x():
    cohort = from_ped("A c f m 0 1 0\nA d f m 1 1 2\nA f 0 0 1 0 0\nA m 0 0 2 0 1", "X")
    assert build(cohort, trios=True).calls[0].tolist() == [-1, -1, 2, 0]


def test_a_pseudo_control_has_its_childs_exposures():
    cohort = from_ped("A c f m 1 1 1 2\nA f 0 0 1 0 1 0\nA m 0 0 2 0 0 -1")
    cohort = replace(cohort, variants=cohort.variants[:1], exposures={"diet": ("a", "b", "c")})
    assert build(cohort, trios=True).calls.tolist() == [[1, 0], [2, 2]]


def test_the_log_accounts_for_everyone(caplog):
    cohort = from_ped(
        """
        0 a1 0  0  1 nan  0  1  1
        0 a2 0  0  2 0    0  1 -1
        0 a3 a1 a2 1 1    0  2  1
        0 a4 a1 a2 2 0    2  0  1
        0 b3 b1 b2 1 1    0  1  1
        0 b4 b1 b2 1 0    1  1  1
        0 b5 b1 b9 1 0    1  1  1
        0 c1 0  0  1 1    1  1  1
        0 d1 0  0  1 nan  1  1  1
        """
    )
    with caplog.at_level(logging.INFO):
        design = build(cohort, pdt=True)
    assert pairs_of(design) == [
        (2, 2, [-1, 2, -1], [-1, 0, -1]),
        (2, 3, [-1, 2, 1], [-1, 0, 1]),
        (4, 5, [0, 1, 1], [1, 1, 1]),
    ]
    for line in (
        "3 pairs built from 2 of 4 families: 1 with a pseudo-control, and 2 of sibs.",
        "1 family gave no pair, as nobody in them is affected.",
        "1 family gave no pair, as nobody affected has both parents in the data or an unaffected full sib",
        "4 people are in pairs, 2 more give pseudo-controls as parents, and 3 are unused (1 affected, 1 un",
        "1 Mendel error",
        "no pseudo-control for 1 call.",
    ):
        assert line in caplog.text


@pytest.mark.parametrize(
    ("ped", "message"),
    [
        ("A 1 0 0 1 0 1\nA 2 1 0 1 1 1", "A 2 is a child of A 1"),
        ("A 1 8 9 1 0 1\nA 2 8 9 1 1 1", "A 2 is a sib of A 1"),
        ("A 1 7 9 1 0 1\nA 2 8 9 1 1 1", "A 2 is a sib of A 1"),
    ],
)
def test_relatives_need_a_family_design(ped, message):
    for known in ({}, {"cluster": np.zeros(2, int)}, {"matched_set": np.zeros(2, int)}):
        with pytest.raises(InputError, match=f"{message}.*--trios, --sib-pairs or --pdt.*--filter-founders"):
            build(replace(from_ped(ped), **known))


def test_a_shared_fid_or_a_parents_name_in_another_family_makes_no_relatives():
    assert len(build(from_ped("A 1 0 0 1 0 1\nA 2 8 9 1 1 1\nB 2 1 9 1 1 1")).row_sample) == 3


@pytest.mark.parametrize(
    ("ped", "message"),
    [
        ("A 1 1 2 1 1 1\nA 2 0 0 2 0 1", "A 1 their own ancestor"),
        ("A 1 3 9 1 1 1\nA 2 1 0 1 0 1\nA 3 2 8 1 0 1", "A . their own ancestor"),
        ("A 1 2 2 1 1 1\nA 2 0 0 1 0 1", "2, as both father and mother of A 1"),
        ("A 1 0 0 1 1 1\nA 2 0 0 1 0 1", "yields no pair"),
        ("A 1 2 3 1 0 1\nA 2 0 0 1 1 1\nA 3 0 0 2 1 1", "yields no pair"),
        ("A 1 3 2 2 1 1\nA 2 0 0 1 0 0\nA 3 0 0 2 0 1", "A 1 has a female father or a male mother"),
        ("A 1 2 3 2 1 1\nA 2 0 0 1 0 0\nA 3 0 0 2 0 1", r"fewer usable families \(1\) than folds"),
    ],
)
def test_broken_pedigrees(ped, message):
    with pytest.raises(InputError, match=message):
        build(from_ped(ped, "X"), pdt=True, cv=10)
