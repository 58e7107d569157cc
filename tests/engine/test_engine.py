"""The engine against the slow reference, and its screening against scoring every model exactly."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction

import numba
import numpy as np
import pytest

from plinkmdr.design.record import Design
from plinkmdr.engine import exact, running, screen, shortlist
from plinkmdr.engine.batch import Batch
from plinkmdr.engine.judge import Candidates
from plinkmdr.engine.kernels.layout import CODE, FOLD, LABELLING, LOWER, UPPER
from plinkmdr.engine.kernels.records import pointers
from plinkmdr.engine.leads import Leads
from plinkmdr.engine.space import Space
from plinkmdr.jobs.options import Options
from plinkmdr.outcomes.status import Status
from plinkmdr.outcomes.trait import Trait
from tests import planned, reference

KINDS = ["balanced", "accuracy", "threshold", "weights", "within", "copies", "classes", "pdt"]


@dataclass
class Stored:
    labels: np.ndarray

    def draw(self, first, stop):
        return self.labels[first:stop]


def make_design(
    kind, seed, *, rows, variants, labellings, folds=5, missing=0.0, maf=(0.05, 0.5), exposures=(), effect=0.0
):
    rng = np.random.default_rng(seed)
    rows += rows % 2 * (kind == "pdt")
    calls = [rng.binomial(2, p, rows) for p in rng.uniform(*maf, variants)]
    calls = np.array([*calls, *(rng.integers(0, levels, rows) for levels in exposures)], np.int8)
    calls[1] = calls[0] if seed % 3 == 0 else calls[1]  # ties
    risk = rng.random(rows) * (1 - effect) + effect * ((calls[0] + calls[2]) % 2)
    lost = (rng.random(calls.shape) < missing) & (rng.random((len(calls), 1)) < 0.8)
    labels = risk > np.quantile(risk, rng.uniform(0.3, 0.8))
    cases, unit, fields = int(labels.sum()), np.arange(rows), {}
    if kind == "balanced":
        fields = {"class_weight": (-cases, rows - cases)}
    elif kind == "accuracy":
        fields = {"class_weight": (-1, 1), "recentre": False}
    elif kind == "threshold":
        threshold = Fraction(["1", "0.25", "0.73219876543210987"][seed % 3])
        fields = {
            "class_weight": (-cases, rows - cases),
            "recentre": False,
            "threshold": threshold,
            "statistic": "threshold",
        }
    elif kind == "weights":
        labels, fields = np.round((risk**3 - np.mean(risk**3)) * [30000, 9][seed % 2]), {"normalise": True}
    elif kind == "within":
        base = rng.choice([-7, -300, -650], rows)
    elif kind == "copies":
        labels, fields = np.where(labels, rng.poisson(1.5, rows), -1), {"copies": True}
    elif kind == "classes":
        labels = np.digitize(risk, np.quantile(risk, [0.2, 0.5, 0.7][: 2 + seed % 2]))
        sizes = np.bincount(labels)
        fields = {"class_weight": tuple((32767 * sizes.min() // sizes).tolist()), "statistic": "recall"}
    else:
        unit = np.repeat(np.cumsum(np.r_[0, rng.random(rows // 2 - 1) < 0.7]), 2)
        labels, lost = unit * 0 + np.arange(rows) % 2, np.repeat(lost[:, ::2], 2, axis=1)
        fields = {"class_weight": (-1, 1), "statistic": "pdt", "row_unit": unit}
    calls[lost] = -1
    if kind == "pdt":
        replicates = [labels ^ rng.integers(0, 2, rows)[unit] for _ in range(labellings - 1)]
    else:
        replicates = [rng.permutation(labels) for _ in range(labellings - 1)]
    if kind == "within":
        labels, *replicates = 1000 * np.array([labels, *replicates]) + base
    folds = unit[-1] + 1 if folds == "loo" else folds
    return Design(
        name=kind,
        calls=calls,
        factor_levels=[("",) * levels for levels in [3] * variants + list(exposures)],
        row_sample=np.arange(rows),
        kind=Trait() if kind in ("weights", "within", "copies") else Status(),
        row_outcome=labels.astype(float),
        row_fold=unit * folds // (unit[-1] + 1),
        n_folds=int(folds),
        labellings=Stored(np.array([labels, *replicates], np.int16)),
        **fields,
    )


def search(design, order, top=5, threads=1):
    labellings = range(len(design.labellings.labels))
    return planned.scan(design, Options(order=order, top=top, threads=threads), labellings)


def score_every_model(design, order, top=5):
    batch = Batch(Space(design), planned.settings(top=top, threads=1), range(len(design.labellings.labels)))
    models, labellings = np.array(list(reference.all_models(design, order))), np.array(batch.judge.labellings)
    candidates = Candidates(labellings.repeat(len(models)), np.tile(models, (len(labellings), 1)))
    return batch.conclude(order, candidates, Leads.none(len(labellings), order))


def assert_same(scan, other, beside=("highest", "leaders", "suspects")):
    """In MDR's results and, with nothing `beside` them, in the two tests' too."""
    ours, theirs = (
        vars(each) | vars(each.observed) | dict.fromkeys(["observed", *beside]) for each in (scan, other)
    )
    np.testing.assert_equal(ours, theirs)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("seed", "shape"),
    list(
        enumerate(
            [
                {"rows": 61, "folds": 3, "maf": (0.01, 0.2)},
                {"rows": 97, "folds": 4, "missing": 0.15, "exposures": (5,)},
                {"rows": 45, "folds": 0, "missing": 0.05, "exposures": (2,)},
                {"rows": 36, "folds": "loo", "missing": 0.1},
            ]
        )
    ),
)
def test_equals_the_slow_reference(kind, seed, shape):
    design = make_design(kind, seed, variants=4, labellings=3, **shape)
    for scan in search(design, (1, 3)):
        reference.assert_agrees(design, scan, 5, range(3))


def test_order_seven_equals_the_slow_reference():
    design = make_design("balanced", 1, rows=83, variants=8, labellings=2, folds=3, missing=0.02)
    for scan in search(design, (6, 7)):
        reference.assert_agrees(design, scan, 5, range(2))


@pytest.mark.parametrize("kind", ["balanced", "weights"])
@pytest.mark.parametrize("labellings", [1, 2])
@pytest.mark.exhaustive
def test_a_strong_effect_in_70000_rows(kind, labellings):
    design = make_design(
        kind, 1, rows=70_000, variants=4, labellings=labellings, folds=3, missing=0.01, effect=0.9
    )
    (scan,) = search(design, 2)
    assert scan.observed.best == (0, 2)
    reference.assert_agrees(design, scan, 5, range(labellings))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(12))
@pytest.mark.exhaustive
def test_screening_loses_no_winner(kind, seed):
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    order = 1 + seed % 4
    design = make_design(
        kind,
        seed,
        rows=int(rng.choice([31, 150, 701, 3001] if seed % 6 < 5 else [201])),
        variants=[40, 14, 9, 7][order - 1] * (1 + (seed >= 8)),
        labellings=1 if seed >= 8 else int(rng.choice([2, 129])),
        folds="loo" if seed % 6 == 5 else int(rng.choice([0, 2, 10])),
        missing=rng.choice([0, 0.01, 0.2]),
        maf=(0.01, rng.choice([0.1, 0.9])),
        exposures=[(), (4,), (16, 2, 7)][rng.integers(3)],
        effect=rng.choice([0, 0.5]),
    )
    assert_same(search(design, order, threads=1 + seed % 3)[0], score_every_model(design, order))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(8))
@pytest.mark.exhaustive
def test_every_logged_bracket_holds_the_exact_score(kind, seed, monkeypatch):
    """A bracket can be wrong and seldom lose a winner. With a full top list, every model is logged."""
    rng, checked = np.random.default_rng([seed, KINDS.index(kind)]), []
    design = make_design(
        kind,
        seed,
        rows=int(rng.choice([50, 400, 1999, 5003, 12_000])),
        variants=6,
        labellings=1 + 2 * (seed % 4 > 0),
        folds=int(rng.choice([0, 10])),
        missing=rng.choice([0, 0, 0.02, 0.3]),
        maf=(0.02, 0.9),
        exposures=[(), (4,), (9,)][rng.integers(3)],
        effect=rng.choice([0, 0.99]),
    )
    add = shortlist.Shortlist.add

    def check(self, tasks, log):
        m, judge = len(self.space.original), self.judge
        task, i, j = np.unravel_index(log[:, CODE], (len(tasks), m, m))
        for entry, model in zip(log, self.space.models(tasks[task, :-4], i, j), strict=True):
            sheet = exact.new_sheet(judge.scoring, judge.scoring.levels[model].prod())
            exact.score_model(judge.scoring, sheet, model, judge.labels[entry[LABELLING]], False)
            rank = np.divide(*sheet.rank[entry[FOLD]])
            score = self.unit * (math.sqrt(rank) if (design.statistic == "pdt") else rank)
            checked.append(entry[LOWER] - 1e-6 <= score <= entry[UPPER] + 1e-6)
        add(self, tasks, log)

    monkeypatch.setattr(shortlist.Shortlist, "add", check)
    scans = search(design, (1, 4), top=100)
    assert len(checked) >= sum(scan.n_models for scan in scans) and all(checked)


@pytest.mark.parametrize("labellings", [1, 1100])
@pytest.mark.parametrize("kind", ["balanced", "weights", "classes"])
@pytest.mark.exhaustive
def test_many_variants_or_many_labellings(kind, labellings):
    design = make_design(
        kind, 2, rows=120, variants=8 if labellings > 1 else 300, labellings=labellings, missing=0.01
    )
    assert_same(search(design, 2, top=50, threads=2)[0], score_every_model(design, 2, top=50))


@pytest.mark.parametrize("labellings", [1, 20])
@pytest.mark.parametrize("forced", [(), (4,), (1, 9)])
def test_sets_and_forced_factors(forced, labellings):
    design = make_design(
        "balanced", 4, rows=90, variants=9, labellings=labellings, missing=0.05, exposures=(6,)
    )
    design = replace(design, forced=forced, factor_set=np.array([0, 5, 1, 6, 6, 0, 2, 2, 3, 7]))
    scans = search(design, (1, 4))
    assert [scan.order for scan in scans] == list(range(max(len(forced), 1), 5))
    for scan in scans:
        assert scan.n_models == len(list(reference.all_models(design, scan.order)))
        assert_same(scan, score_every_model(design, scan.order))


@pytest.mark.parametrize("labellings", [1, 30])
@pytest.mark.parametrize("order", [1, 2, 3])
def test_parts_merge_to_the_whole(order, labellings):
    design = make_design(
        "balanced", 3, rows=100, variants=[150, 150, 25][order - 1], labellings=labellings, exposures=(5, 6)
    )
    batch, counts = Batch(Space(design), planned.settings(top=5, threads=1), range(labellings)), []
    parts, leads = zip(
        *(batch.screen(order, (k / 3, (k + 1) / 3), counts.append) for k in range(3)), strict=True
    )
    candidates = Candidates.union([batch.judge.prune(part, 5) for part in parts])
    merged, (whole,) = batch.conclude(order, candidates, Leads.union(leads)), search(design, order)
    assert_same(merged, whole, beside=())
    assert sum(counts) == math.comb(len(design.calls), order)


def test_ties_that_overflow_the_log_go_to_the_first_model(monkeypatch):
    monkeypatch.setattr(shortlist, "MANY", 4)
    design = make_design("balanced", 1, rows=40, variants=30, labellings=130)
    (scan,) = search(replace(design, calls=np.tile(design.calls[0], (30, 1))), 2, top=3)
    assert scan.observed.top == [(0, 1), (0, 2), (0, 3)]
    assert (scan.cvc == 5).all()


@pytest.mark.parametrize("labellings", [1, 3])
def test_a_factor_with_no_calls_scores_a_half(labellings):
    design = make_design("balanced", 1, rows=50, variants=4, labellings=labellings)
    design.calls[3] = -1
    for scan in search(design, (1, 4)):
        reference.assert_agrees(design, scan, 5, range(labellings))
    assert running.fits(design, [(0, 3)])[0].accuracy == 0.5


@pytest.mark.parametrize("kind", KINDS)
def test_fit_gives_the_cells_of_the_reference(kind):
    design = make_design(kind, 1, rows=70, variants=3, labellings=1, missing=0.1, exposures=(5,))
    fit, slow = (
        running.fits(design, [(0, 3)])[0],
        reference.evaluate(design, design.labellings.labels[0], (0, 3)),
    )
    assert fit.cell_class.tolist() == [slow.risk[-1].get((a, b), -1) for a in range(3) for b in range(5)]
    assert fit.row_cell.tolist() == [5 * a + b if min(a, b) >= 0 else -1 for a, b in design.calls[[0, 3]].T]
    assert (fit.accuracy, fit.statistic) == (float(slow.train_acc[-1]), pytest.approx(float(slow.statistic)))


@pytest.mark.parametrize("labellings", [1, 600])
@pytest.mark.parametrize("kind", ["balanced", "weights", "within", "classes", "threshold"])
@pytest.mark.exhaustive
def test_pairs_that_are_counted_together_give_the_same_results(kind, labellings, monkeypatch):
    design = make_design(
        kind, 1, rows=900, variants=12, labellings=labellings, folds=2, missing=0.05, exposures=(5,)
    )
    alone, together = search(design, (1, 3)), []
    monkeypatch.setattr(screen.Screen, "_cached_rows", 40)
    monkeypatch.setattr(screen, "WIDER", 1)
    monkeypatch.setattr(screen.Screen, "_together", lambda *_: together.append(10) or 10)
    for scan, expected in zip(search(design, (1, 3)), alone, strict=True):
        assert_same(scan, expected, beside=())
    assert together


@pytest.mark.parametrize("cached_rows", [150, 700])
def test_long_and_rare_lists_are_counted_rightly_in_parts(cached_rows, monkeypatch):
    design = make_design("balanced", 2, rows=6000, variants=8, labellings=20, folds=2, missing=0.02)
    alone = search(design, (2, 2))
    monkeypatch.setattr(screen.Screen, "_cached_rows", cached_rows)
    monkeypatch.setattr(screen, "WIDER", 1)
    monkeypatch.setattr(screen.Screen, "_together", lambda *_: 10)
    assert_same(search(design, (2, 2))[0], alone[0], beside=())


def test_a_kernel_refuses_an_array_that_is_not_contiguous():
    first = numba.njit(lambda array: pointers(array)[1])
    assert first(np.arange(3)) == 1
    with pytest.raises(Exception, match="as if it were contiguous"):
        first(np.arange(3)[::-1])
