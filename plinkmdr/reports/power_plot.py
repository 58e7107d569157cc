"""The plot of OUT.power."""

import io

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure

from plinkmdr.base.records import Table
from plinkmdr.reports.figures import DRAWING, STYLE
from plinkmdr.reports.grid import INK, PALETTE

SIZES = ("cases", "controls", "trios", "sibships")
RATES = {
    "FOUND": "Right model named",
    "POWER": "Right model, significant",
    "WRONG": "Other model, significant",
    "FALSE_POS": "Null data, significant",
    "ASSOC": "Association found",
    "INTERACTION": "Right interaction found",
    "FALSE_ASSOC": "Null data, association",
    "FALSE_INT": "Null data, interaction",
}
LINES = {  # each rate's panel, and its look
    "FOUND": (0, "s--", PALETTE[1]),
    "POWER": (0, "o-", PALETTE[0]),
    "WRONG": (1, "s--", PALETTE[2]),
    "FALSE_POS": (1, "o-", PALETTE[5]),
    "ASSOC": (0, "^-", PALETTE[3]),
    "INTERACTION": (0, "D-", INK),
    "FALSE_ASSOC": (1, "^-", PALETTE[3]),
    "FALSE_INT": (1, "D-", INK),
}
USUAL_POWER = 0.8


def plot_power(table: Table, alpha: float, title: str) -> bytes:
    """A PNG of each rate and its 95% interval against the sample size."""
    units = [name for name in SIZES if table[name.upper()][0] is not None]
    counts = np.array([table[name.upper()] for name in units])
    rows = counts.sum(0).argsort()
    size = counts.sum(0)[rows]
    with DRAWING, matplotlib.style.context(["default", STYLE]):
        figure = Figure((9, 4), layout="constrained")
        figure.suptitle(title, size="medium")
        panels = figure.subplots(1, 2)
        for name, (panel, line, colour) in LINES.items():
            rate, low, high = (100 * np.array(table[name + end])[rows] for end in ("", "_L95", "_U95"))
            look = {"fmt": line, "color": colour, "capsize": 3, "clip_on": False, "label": RATES[name]}
            nudge = size[-1] * (-0.005 if "--" in line else 0.005)  # so that no interval hides another
            panels[panel].errorbar(size + nudge, rate, np.abs([rate - low, high - rate]), **look)
        panels[0].set_ylim(0, 100)
        for axes, guide in zip(panels, (USUAL_POWER, alpha), strict=True):
            axes.axhline(100 * guide, color=INK, linewidth=0.6, linestyle=":")
            axes.set(xlabel=" + ".join(units).capitalize(), ylabel="Data sets (%), with 95% interval")
            axes.set(xlim=(0, 1.05 * size[-1]), ylim=(0, None))
            axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1.01), ncols=2, fontsize="small")
        figure.savefig(file := io.BytesIO(), format="png")
    return file.getvalue()
