"""What the studies keep of an analysis, and how they lay out their tables."""

import numpy as np

from plinkmdr.base.records import rows_of

ALPHA = 0.05
KEPT = ("TRAIN_ACC", "TEST_ACC", "CVC", "P", "P_NLOCUS", "P_MAXT", "FINAL")


def best_models(result, causal):
    """Each order's best model: its statistics, and how it compares with the causal set."""
    truth = set().union(*causal)
    return [
        {name: row[name] for name in KEPT}
        | {"right": fit.model in causal, "n_causal": len(truth & set(fit.model))}
        | {"holds": truth <= set(fit.model), "within": truth >= set(fit.model)}
        for row, fit in zip(rows_of(result.tables["mdr"]), result.fits, strict=True)
    ]


def final(models):
    return next(model for model in models if model["FINAL"])


def percent(flags):
    return 100 * float(np.mean(list(flags)))


def beside(ours, published, digits=0):
    """Our figure, with the published one in brackets."""
    return f"{ours:.{digits}f}" + ("" if published is None else f" ({published:.{digits}f})")


def markdown(title, header, rows):
    lines = [header, ["---"] * len(header), *rows]
    cells = ([f"{cell:.0f}" if isinstance(cell, float) else str(cell) for cell in line] for line in lines)
    return f"{title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in cells)
