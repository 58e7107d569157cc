"""Penetrance tables on disk: minor-allele counts at each variant, `freq` if wanted, and `penetrance`."""

import math
from string import ascii_uppercase

import numpy as np

from plinkmdr.base.errors import InputError
from plinkmdr.base.machine import MAX_ORDER
from plinkmdr.readers.rows import key, read_rows
from plinkmdr.reports.tables import format_table
from plinkmdr.simulation.penetrance import DiseaseModel

FREQ_ROUNDING = 0.02  # how far from 1 a column of rounded frequencies may sum


def read_model(path: str, maf: float) -> DiseaseModel:
    """`maf` gives the genotype frequencies if the table has none."""
    rows = read_rows(path, [lambda keys: "PENETRANCE" in keys and len(keys) > 1])
    keys = [key(name) for name in rows.header or ()]
    loci = [at for at, name in enumerate(keys) if name not in ("", "FREQ", "PENETRANCE")]
    if not 1 <= len(loci) <= MAX_ORDER or keys.count("PENETRANCE") > 1 or keys.count("FREQ") > 1:
        raise InputError(
            f"{path} needs a header such as 'A B freq penetrance', for 1 to {MAX_ORDER} variants, and a row "
            "for each combination of their minor-allele counts. The freq column is optional."
        )
    columns = {name: np.full([3] * len(loci), np.nan) for name in ("PENETRANCE", "FREQ") if name in keys}
    for number, cells in rows.rectangular():
        place = f"{path}, line {number}"
        values = [_number(cell, rows.separator) for cell in cells]
        for at in loci:
            if values[at] not in (0, 1, 2):
                raise InputError(f"{place}: {keys[at]} is {cells[at]!r}, not 0, 1 or 2 minor alleles.")
        cell = tuple(int(values[at]) for at in loci)
        for name, column in columns.items():
            at = keys.index(name)
            if not np.isnan(column[cell]):
                raise InputError(f"{place}: the genotypes {_show(cell)} have a row already. Keep one.")
            if not 0 <= values[at] <= 1:
                raise InputError(f"{place}: {name.lower()} is {cells[at]!r}, not a probability from 0 to 1.")
            column[cell] = values[at]

    table, frequency = columns["PENETRANCE"], columns.get("FREQ")
    for absent in np.argwhere(np.isnan(table))[:1]:
        raise InputError(f"{path} has no row for the genotypes {_show(absent)}. It needs all {table.size}.")
    if frequency is None:
        model = DiseaseModel.from_table(table, maf)
    elif abs(frequency.sum() - 1) <= FREQ_ROUNDING:
        model = DiseaseModel(table, frequency / frequency.sum())
    else:
        raise InputError(f"{path}: freq sums to {frequency.sum():.4g}, not 1. Mend it, or remove the column.")
    for status, chance in (("affected", table), ("unaffected", 1 - table)):
        if not (model.frequency * chance).any():
            raise InputError(f"{path}: under this model nobody is {status}, so no study can be drawn.")
    return model


def format_model(model: DiseaseModel) -> str:
    """Numbers are written in full, so that the file gives the same data again."""
    copies = np.indices(model.penetrance.shape).reshape(model.order, -1).tolist()
    numbers = {"freq": model.frequency, "penetrance": model.penetrance}
    return format_table(
        dict(zip(ascii_uppercase, copies, strict=False))
        | {name: list(map(repr, column.ravel().tolist())) for name, column in numbers.items()}
    )


def _number(cell: str, separator: str) -> float:
    try:
        return float(cell if separator == "," else cell.replace(",", "."))
    except ValueError:
        return math.nan


def _show(cell: tuple[int, ...] | np.ndarray) -> str:
    return " ".join(map(str, cell))
