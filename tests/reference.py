"""The method, written to be obvious: every model, fold and labelling, in exact fractions.

It shares nothing with the engine but the Design that it reads.
"""

import itertools
import math
from collections import Counter, defaultdict
from fractions import Fraction
from types import SimpleNamespace

import numpy as np


def all_models(design, order):
    for model in itertools.combinations(range(len(design.calls)), order):
        sets = model if design.factor_set is None else [design.factor_set[factor] for factor in model]
        if set(design.forced) <= set(model) and len(set(sets)) == order:
            yield model


def class_weights(design, label):
    """What a row adds to each class. With two classes, its signed weight counts for the second."""
    if design.class_weight is None:
        return 0, label
    if len(design.class_weight) == 2:
        return 0, design.class_weight[label]
    return tuple(weight * (k == label) for k, weight in enumerate(design.class_weight))


def evaluate(design, labels, model):
    """One model under one labelling. The last entry of each list is for the whole data."""
    classes = max(2, len(design.class_weight or ()))
    unit = design.row_unit if (design.statistic == "pdt") else np.zeros(len(labels), int)
    columns = np.column_stack([design.row_fold, unit, labels, *design.calls[list(model)]])
    kinds, counts = np.unique(columns, axis=0, return_counts=True)  # rows that are alike are handled together
    rows = [
        SimpleNamespace(fold=fold, unit=unit, label=label, cell=tuple(cell), count=count)
        for (fold, unit, label, *cell), count in zip(kinds.tolist(), counts.tolist(), strict=True)
    ]
    for row in rows:
        row.weights = [weight * row.count for weight in class_weights(design, row.label)]
        row.size = sum(map(abs, row.weights))
        row.copies = row.size if design.copies else row.count
    called = [row for row in rows if min(row.cell) >= 0 and row.copies]
    if design.recentre:
        for k in range(classes):
            mean = Fraction(sum(row.weights[k] for row in called), sum(row.copies for row in called) or 1)
            for row in called:
                row.weights[k] -= mean * row.copies

    def classify(training):
        sums, people = defaultdict(lambda: [0] * classes), Counter()
        for row in training:
            sums[row.cell] = [a + b for a, b in zip(sums[row.cell], row.weights, strict=True)]
            people[row.cell, row.label] += row.count
        if design.threshold is not None:
            return {cell: int(people[cell, 1] >= design.threshold * people[cell, 0]) for cell in sums}
        if classes == 2:
            return {cell: int(total[1] >= 0) for cell, total in sums.items()}
        return {cell: total.index(max(total)) for cell, total in sums.items()}

    def above_chance(some, risk):
        return sum(
            row.weights[risk[row.cell]] - Fraction(sum(row.weights), classes)
            for row in some
            if row.cell in risk
        )

    def accuracy(gain, weight):
        return Fraction(1, classes) + (gain / Fraction(weight) if weight else 0)

    def pdt_squared(training, risk):
        differences = Counter()
        for row in training:
            differences[row.unit] += (2 * row.label - 1) * row.count * risk[row.cell]
        return Fraction(sum(differences.values()) ** 2, sum(d * d for d in differences.values()) or 1)

    result = SimpleNamespace(
        rank=[], train_acc=[], test_gain=[], test_acc=[], risk=[], chance=Fraction(1, classes)
    )
    for fold in [*range(design.n_folds), None]:
        training = [row for row in called if row.fold != fold]
        risk = classify(training)
        gain, held = above_chance(training, risk), sum(row.size for row in rows if row.fold == fold)
        result.rank.append(pdt_squared(training, risk) if (design.statistic == "pdt") else gain)
        result.train_acc.append(accuracy(gain, sum(row.size for row in rows if row.fold != fold)))
        result.test_gain.append(above_chance([row for row in called if row.fold == fold], risk))
        result.test_acc.append(accuracy(result.test_gain[-1], held) if held else math.nan)
        result.risk.append(risk)
    result.weight = sum(row.size for row in rows)
    result.statistic = result.train_acc[-1]
    if design.statistic == "pdt":
        result.statistic = math.sqrt(result.rank[-1])
    elif design.normalise:
        result.statistic = 2 * result.rank[-1] / math.sqrt(sum(row.size**2 // row.count for row in rows))
    return result


def search(design, order, labelling=0):
    """One order under one labelling. `max` and `sorted` keep the first of equals, which is file order."""
    labels = design.labellings.draw(labelling, labelling + 1)[0]
    scores = {model: evaluate(design, labels, model) for model in all_models(design, order)}
    winners = [
        max(scores, key=lambda model, fold=fold: scores[model].rank[fold]) for fold in range(design.n_folds)
    ]
    top = sorted(scores, key=lambda model: -scores[model].rank[-1])
    best, fittest = max(top, key=winners.count), scores[top[0]]
    gain = sum(scores[winner].test_gain[fold] for fold, winner in enumerate(winners))
    cells = [
        tuple(design.calls[list(winners[fold]), row]) for row, fold in enumerate(design.row_fold) if winners
    ]
    return SimpleNamespace(
        scores=scores,
        best=best,
        top=top,
        fold_winner=winners,
        cvc=winners.count(best),
        fold_train_acc=[scores[winner].train_acc[fold] for fold, winner in enumerate(winners)],
        fold_test_acc=[scores[winner].test_acc[fold] for fold, winner in enumerate(winners)],
        row_predicted=[
            scores[winners[fold]].risk[fold].get(cell, -1)
            for fold, cell in zip(design.row_fold, cells, strict=False)
        ],
        test_acc=fittest.chance + gain / Fraction(fittest.weight) if winners else math.nan,
        max_acc=fittest.train_acc[-1],
        max_statistic=fittest.statistic,
    )


def assert_agrees(design, scan, top, labellings=(0,)):
    """The engine's scan, which starts at labelling 0, is what the method gives for these labellings."""
    for labelling in labellings:
        slow = search(design, scan.order, labelling)
        assert scan.n_models == len(slow.scores)
        assert scan.cvc[labelling] == slow.cvc
        np.testing.assert_equal(scan.test_acc[labelling], float(slow.test_acc))
        assert scan.max_acc[labelling] == float(slow.max_acc)
        assert math.isclose(scan.max_statistic[labelling], slow.max_statistic, rel_tol=1e-12)
        if labelling == 0:
            fast = scan.observed
            assert (fast.best, fast.fold_winner, fast.top) == (slow.best, slow.fold_winner, slow.top[:top])
            np.testing.assert_array_equal(fast.fold_train_acc, np.array(slow.fold_train_acc, float))
            np.testing.assert_array_equal(fast.fold_test_acc, np.array(slow.fold_test_acc, float))
            if design.n_folds:
                np.testing.assert_array_equal(fast.row_predicted, slow.row_predicted)
