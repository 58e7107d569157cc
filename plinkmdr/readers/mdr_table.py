"""Java MDR's table: a header, then a line for each person, with genotypes 0, 1 and 2 and a class."""

import csv
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from plinkmdr.errors import InputError
from plinkmdr.options import Options
from plinkmdr.readers import text
from plinkmdr.readers.fam import make_samples
from plinkmdr.readers.rows import OUTCOME_NAME, key
from plinkmdr.readers.selection import Selection
from plinkmdr.readers.source import Source, make_variants, read_in_blocks
from plinkmdr.records import MISSING

_BLANKS = ("", "NA", "na", "N/A", "NaN", "nan", ".", "?", "-9")
_CALLS = {
    **{spelling: call for call in range(3) for spelling in (f"{call}", f"{call}.0")},
    **dict.fromkeys((*_BLANKS, "-1"), MISSING % 256),
}


def _rows(path: str) -> Iterator[text.Row]:
    delimiter = None
    for number, line in text.lines(path):
        if line.strip(" \t\n,;") and not line.startswith("# "):
            delimiter = delimiter or next((mark for mark in "\t;," if mark in line.strip()), " ")
            try:
                cells = (
                    text.split(line) if delimiter == " " else next(csv.reader([line], delimiter=delimiter))
                )
            except csv.Error as error:
                raise InputError(f"Line {number} of {path} is malformed ({error}); mend it.") from error
            yield number, [cell.strip() for cell in cells]


def open_mdr_table(path: str, options: Options, selection: Selection) -> Source:
    rows = _rows(path)
    header_line, header = next(rows, (1, []))
    while header and not header[-1]:
        header.pop()
    if len(header) < 2 or not all(header) or set(header[:-1]) <= _CALLS.keys():
        raise InputError(
            f"Line {header_line} of {path} is not the header of an MDR table; "
            "start with a name for each variant and for the class, and give no row names."
        )
    status = _class_column(header, path)
    names = ["_".join(name.split()) for name in header[:status] + header[status + 1 :]]
    n = len(names)
    variants = make_variants(["0"] * n, names, [0] * n, ["B"] * n, ["A"] * n)
    index = selection.choose(variants)
    text.check_table_size(path, len(index) / n)
    columns, calls = index.tolist(), bytearray()

    def people() -> Iterator[list[str]]:
        for i, (number, cells) in enumerate(rows, 1):
            if len(cells) < len(header) or any(cells[len(header) :]):
                raise InputError(
                    f"Line {number} of {path} has {len(cells)} fields, and the header on line {header_line} "
                    f"has {len(header)}; give every line a value for each column."
                )
            cells.insert(n, cells.pop(status))
            for column in (c for c in columns if cells[c] not in _CALLS):
                raise InputError(
                    f"Line {number} of {path} has '{cells[column]}' for {names[column]}; code genotypes 0, 1 "
                    "and 2, with NA for missing, and leave other columns out with --exclude."
                )
            calls.extend([_CALLS[cells[c]] for c in columns])
            yield [f"P{i:07}", f"P{i:07}", "0", "0", "0", "_".join(cells[n].split()) or "NA"]

    samples = make_samples(people(), path)
    if not (options.one or options.case or options.multiclass or options.pheno):
        samples = replace(samples, phenotype=_plink_status(samples.phenotype, path))
    by_variant = np.frombuffer(calls, np.int8).reshape(len(samples), len(index)).T
    chosen = [(np.arange(len(index)), variants[index])]
    return Source(samples, read_in_blocks(chosen, len(samples), by_variant.__getitem__))


def _class_column(header: list[str], path: str) -> int:
    """The last, as in Java MDR, unless only another is named as the class."""
    named = [at for at, name in enumerate(header) if OUTCOME_NAME.fullmatch(key(name))]
    if len(named) > 1 and named[-1] != len(header) - 1:
        raise InputError(f"{path} has both {header[named[0]]} and {header[named[1]]}; put the class last.")
    return named[-1] if named else len(header) - 1


def _plink_status(classes: np.ndarray, path: str) -> np.ndarray:
    """Recode classes 0 and 1 as PLINK's 1 and 2. Any other outcome stays as it is written."""
    codes = {_CALLS.get(value) for value in set(classes).difference(_BLANKS)}
    if codes == {0, 1}:
        return np.array(["NA" if value in _BLANKS else str(_CALLS[value] + 1) for value in classes], object)
    if codes >= {0, 2} and codes <= {0, 1, 2}:
        raise InputError(
            f"{path} has both 0 and 2 among its classes; code controls and cases 0/1 or 1/2, with NA for "
            "unknown, or add --multiclass."
        )
    return classes
