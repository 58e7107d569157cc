"""The one reader of tables about people: phenotypes, covariates, exposures, clusters, folds and ID lists."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from unicodedata import normalize

import numpy as np

from plinkmdr.base.errors import InputError
from plinkmdr.base.records import Samples
from plinkmdr.readers.ids import composed, match, nobody_in_common, person, rows_by_sample
from plinkmdr.readers.rows import TextTable, key, read_rows
from plinkmdr.readers.text import plain_numbers

log = logging.getLogger(__name__)

TableSource = str | Mapping[str, Iterable[Any]] | TextTable  # a path, or columns by name with IID among them

_FID_NAMES = ("FID", "ID_1", "FAMID", "FAMILY", "FAMILY_ID")
_IID_NAMES = ("IID", "ID_2", "ID", "EID", "SAMPLE", "SAMPLE_ID", "SAMPLEID", "INDIVIDUAL_ID")
_PEDIGREE_NAMES = ("SID", "PAT", "MAT")
_COMMA_NUMBER = re.compile(r"\d,\d")
_CELLS_AT_ONCE = 100_000


@dataclass(frozen=True)
class Column:
    """One value for each sample, as text."""

    source: str
    name: str
    text: np.ndarray  # object[sample]; "" for a person whom the table does not list
    iid: np.ndarray
    line: np.ndarray  # int[sample]; 0 where there is none to cite
    decimal_commas: bool = False  # the table has semicolons between cells and commas in numbers
    in_pedigree: bool = False  # it is a fam's, psam's or ped's own, in which a status of 0 is unknown

    @cached_property
    def plain(self) -> np.ndarray | None:
        """float64[sample], if the cells are `plain_numbers`."""
        return plain_numbers(self.text.tolist())

    def __getitem__(self, index: np.ndarray) -> "Column":
        if index.dtype == bool and index.all():
            return self
        part = replace(self, text=self.text[index], iid=self.iid[index], line=self.line[index])
        return part._knowing(self.plain, index)

    def _knowing(self, numbers: np.ndarray | None, index: np.ndarray) -> "Column":
        """Numbers are read fastest in the file's order, in which the cells lie side by side in memory."""
        if numbers is not None:
            vars(self)["plain"] = numbers[index]
        return self

    def put_away(self) -> Callable[[], "Column"]:
        """A function that gives it back, and meanwhile holds a small part of its cells' memory."""
        cells, numbers, rest = "\0".join(self.text), self.plain, replace(self, text=np.empty(0))

        def again() -> Column:
            text = np.array(cells.split("\0"), object)
            return replace(rest, text=text)._knowing(numbers, np.arange(len(text)))

        return again

    def cite(self, value: str) -> str:
        """The start of a message about the first cell that holds `value`."""
        sample = min(np.flatnonzero(self.text == value), key=self.line.__getitem__)
        place = f"line {self.line[sample]}" if self.line[sample] else f"person {self.iid[sample]}"
        return f"{self.source}, {place}: {self.name} is {value[:40]!r}"


def read_ids(source: TableSource, flag: str, samples: Samples, *, may_match_none: bool = False) -> np.ndarray:
    """bool[sample]: who is in a list of FID and IID, or of IID alone. Other columns are ignored."""
    rows = _open(source, flag)
    if rows.header:
        fid_at, iid_at = _id_columns(rows.header)
        pairs = [("" if fid_at is None else row[fid_at], row[iid_at]) for _, row in rows.rectangular()]
    else:
        pairs = [(row[0], row[1]) if "".join(row[1:2]).strip() else ("", row[0]) for _, row in rows.body]
    fid, iid = ([pair[side].strip() for pair in pairs] for side in (0, 1))
    row_sample = match(rows.source, fid, iid, samples)
    listed = np.zeros(len(samples), bool)
    listed[row_sample[row_sample >= 0]] = True
    if not listed.any():
        other_families = len(set(samples.iid)) == len(samples) and not set(iid).isdisjoint(samples.iid)
        if other_families or not may_match_none:
            raise nobody_in_common(rows.source, fid, iid, samples)
        if pairs:
            log.warning("%s: nobody in %s is in the genotype data.", flag, rows.source)
    return listed


def read_columns(
    source: TableSource, flag: str, samples: Samples, names: Sequence[str] = ()
) -> Iterator[Column]:
    """The columns that `names` and their a-b ranges select, or all, in the table's order."""

    def choose(table: str, found: list[str]) -> list[int]:
        if not names:
            return [at for at, name in enumerate(found) if key(name) not in _PEDIGREE_NAMES]
        return sorted({at for name in names for at in column_span(table, found, name)})

    return _read(source, flag, samples, choose)


def read_column(
    source: TableSource,
    flag: str,
    samples: Samples,
    which: str | int | None = None,
    *,
    usual: str | None = None,
) -> Column:
    """The column of that name, or that number from 1; else the one called `usual`, or else the first."""

    def choose(table: str, found: list[str]) -> list[int]:
        if isinstance(which, str):
            return [column_index(table, found, which)]
        keys = [key(name) for name in found]
        if which is None and usual in keys:
            return [keys.index(usual)]
        pedigree = [name in ("SEX", *_PEDIGREE_NAMES) and flag == "--pheno" for name in keys]
        counted = [at for at in range(len(keys)) if not (pedigree[at] and table.endswith(".psam"))]
        if (which or 1) > len(counted):
            raise InputError(f"{table} has no column {which or 1} of values, only {len(counted)}.")
        if which is None and pedigree[counted[0]] and len(keys) > 1:
            raise InputError(f"{table} starts with {found[0]}: choose the outcome with --pheno-name.")
        return [counted[(which or 1) - 1]]

    return next(_read(source, flag, samples, choose))


def open_table(path: str, sheet: str | None = None) -> TextTable:
    return read_rows(path, [lambda keys: "IID" in keys, _starts_with_ids], sheet)


def held_table(columns: Mapping[str, Iterable[Any]], source: str) -> TextTable:
    """Columns in memory, as if they had been read."""
    header, cells = [str(name) for name in columns], [list(map(_as_cell, columns[name])) for name in columns]
    if len(set(map(len, cells))) != 1:
        raise InputError(f"{source} needs columns of one length.")
    return TextTable(source, header, len(header), "\t", ((0, list(row)) for row in zip(*cells, strict=True)))


def _open(source: TableSource, flag: str) -> TextTable:
    if isinstance(source, str | TextTable):
        return open_table(source) if isinstance(source, str) else source
    if "IID" not in (key(str(name)) for name in source):
        raise InputError(f"The {flag} table needs columns of one length, IID among them.")
    return held_table(source, f"The {flag} table")


def _as_cell(value: Any) -> str:
    return "" if value is None else normalize("NFC", str(value)).replace("\0", "")


def _starts_with_ids(keys: list[str]) -> bool:
    return keys[len(keys) > 1 and keys[0] in ("", *_FID_NAMES)] in _IID_NAMES


def _id_columns(header: list[str]) -> tuple[int | None, int]:
    keys = [key(name) for name in header]
    fid_at, iid_at = (
        next((keys.index(n) for n in names if n in keys), None) for names in (_FID_NAMES, _IID_NAMES)
    )
    iid_at = iid_at or 0
    if fid_at is not None and fid_at > iid_at and keys[fid_at] != "FID":  # a covariate called "family"
        return None, iid_at
    return fid_at, iid_at


def _read(
    source: TableSource, flag: str, samples: Samples, choose: Callable[[str, list[str]], list[int]]
) -> Iterator[Column]:
    rows = _open(source, flag)
    table, header = rows.source, rows.header
    if header:
        fid_at, iid_at = _id_columns(header)
        names = {at: name for at, name in enumerate(header) if name and at not in (fid_at, iid_at)}
        chosen = _chosen(table, names, choose)
        lines, packed = _pack(rows, [at for at in (fid_at, iid_at, *chosen) if at is not None])
    else:
        lines, packed = _pack(rows, range(rows.width))
        fid_at, iid_at = _unnamed_id_columns(table, packed, samples)
        stem = {"--covar": "COV", "--within": "CLUSTER", "--matched": "SET"}.get(flag, flag[2:].upper())
        names = {at: f"{stem}{at - iid_at}" for at in range(iid_at + 1, rows.width)}
        chosen = _chosen(f"{table} (which has no header with IID in it)", names, choose)
    iid = _unpack(packed[iid_at])
    fid = [""] * len(iid) if fid_at is None else _unpack(packed[fid_at])
    sample_row = _row_of_each_sample(table, fid, iid, lines, samples)
    log.info("%s: %d of %d people are in %s.", flag, (sample_row >= 0).sum(), len(samples), table)
    commas = rows.separator == ";" and any(_COMMA_NUMBER.search("".join(packed[at])) for at in chosen)
    line = np.array([*lines, 0])[sample_row]
    for at in chosen:
        cells = [*_unpack(packed[at]), ""]
        column = Column(table, names[at], np.array(cells, object)[sample_row], samples.iid, line, commas)
        yield column._knowing(plain_numbers(cells), sample_row)


def _chosen(table: str, names: dict[int, str], choose: Callable[[str, list[str]], list[int]]) -> list[int]:
    found, places = list(names.values()), list(names)
    chosen = choose(table, found) if found else []
    if not chosen:
        raise InputError(f"{table} has no column after the IDs. It needs FID, IID and a value on each line.")
    counts = Counter(found)
    for at in chosen:
        if counts[found[at]] > 1:
            raise InputError(f"{table} has two columns called {found[at]!r}. Rename one.")
    return [places[at] for at in chosen]


def _pack(rows: TextTable, wanted: Sequence[int]) -> tuple[list[int], dict[int, list[str]]]:
    """Line numbers, and each wanted column as a few long strings: a tenth of the memory of its cells."""
    lines: list[int] = []
    packed: dict[int, list[str]] = {at: [] for at in wanted}
    for numbers, columns in rows.runs(_CELLS_AT_ONCE // (rows.width + 10) + 1):
        lines += numbers
        for at, pieces in packed.items():
            pieces.append("\0".join(columns[at]))
    if not lines:
        raise InputError(f"{rows.source} lists nobody.")
    return lines, packed


def _unpack(pieces: list[str]) -> list[str]:
    text = "\0".join(pieces)
    return text.split("\0") if text.split(None, 1) == [text] else list(map(str.strip, text.split("\0")))


def _unnamed_id_columns(table: str, packed: dict[int, list[str]], samples: Samples) -> tuple[int | None, int]:
    """PLINK's FID and IID, unless the first column alone finds far more people."""
    if len(packed) < 2:
        return None, 0
    first, second, known = _unpack(packed[0]), _unpack(packed[1]), set(composed(samples.iid))
    if len(packed) == 2:
        return (0, 1) if first == second or set(first) == {"0"} else (None, 0)
    if len(known) == len(samples) and len(known & set(first)) > 2 * len(known & set(second)):
        return None, 0
    return 0, 1


def column_index(table: str, found: list[str], name: str) -> int:
    if name in found:
        return found.index(name)
    keys = [key(other) for other in found]
    if keys.count(key(name)) != 1:
        shown = ", ".join(map(repr, found[:12])) + (" and more" if len(found) > 12 else "")
        raise InputError(f"{table} has no column {name!r}. Choose from {shown}.")
    return keys.index(key(name))


def column_span(table: str, found: list[str], name: str) -> range:
    keys = {key(other) for other in found}
    ends = [(name[:at], name[at + 1 :]) for at, letter in enumerate(name) if letter == "-"]
    ends = [pair for pair in ends if key(name) not in keys and keys.issuperset(map(key, pair))]
    first, last = (column_index(table, found, end) for end in (ends[0] if ends else (name, name)))
    if first > last:
        raise InputError(f"{table} has {found[last]} before {found[first]}, so {name} is not a range.")
    return range(first, last + 1)


def _row_of_each_sample(
    table: str, fid: list[str], iid: list[str], lines: list[int], samples: Samples
) -> np.ndarray:
    row_sample = match(table, fid, iid, samples)
    if (row_sample < 0).all():
        raise nobody_in_common(table, fid, iid, samples)
    sample_row = rows_by_sample(row_sample, samples)
    for row in np.flatnonzero((row_sample >= 0) & (sample_row[row_sample] < 0))[:1]:
        again = np.flatnonzero(row_sample == row_sample[row])[-1]
        place = f", on lines {lines[row]} and {lines[again]}" if lines[row] else ""
        raise InputError(f"{table} lists {person(fid[row], iid[row])} twice{place}. Keep one row.")
    return sample_row
