"""Variant tables: bim and map files."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np

from plinkmdr.base.errors import InputError, NoVariantsError
from plinkmdr.base.records import Variants
from plinkmdr.readers import text
from plinkmdr.readers.selection import VariantFilter, Wanted
from plinkmdr.readers.source import MAX_POSITION, NO_ALLELE, make_variants

_ZEROS = int.from_bytes(b"00000000")
_HIGH_NIBBLES = np.uint64(0xF0F0F0F0F0F0F0F0)


class _Sieve:
    """Finds the few lines that may hold a wanted variant without making a string of any field.

    A field is known by its last eight bytes, as one integer in which the digits become 0 to 9.
    """

    def __init__(self, wanted: Wanted) -> None:
        self._ids = self._table(wanted.ids)
        self._positions = self._table(map(str, wanted.positions)) if wanted.positions else None

    @classmethod
    def _table(cls, words: Iterable[str]) -> np.ndarray:
        tails = (word.encode()[-8:] for word in words)
        keys = [int.from_bytes(tail, "little") ^ _ZEROS >> 8 * (8 - len(tail)) for tail in tails]
        table = np.zeros(1 << 18, bool)
        table[cls._slot(np.array(keys, np.uint64))] = True
        return table

    @staticmethod
    def _slot(keys: np.ndarray) -> np.ndarray:
        return (keys * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(46)).view(np.int64)

    def lines(self, data: bytes, ends: np.ndarray, position_column: int) -> np.ndarray:
        before = np.ndarray(len(data) + 1, "<u8", bytes(8) + data, strides=1)  # the 8 bytes before an offset

        def keys(column: int) -> np.ndarray:
            spare = np.maximum(9 - (ends[:, column] - ends[:, column - 1]), 0)
            return (before[ends[:, column]] ^ np.uint64(_ZEROS)) >> (8 * spare).view(np.uint64)

        possible = self._ids[self._slot(keys(1))]
        if self._positions is not None:
            position = keys(position_column)
            possible |= self._positions[self._slot(position)] | (position & _HIGH_NIBBLES != 0)
        # The first line of each chromosome passes too, since together they show the species.
        length = ends[:, 0] - np.append(0, ends[:-1, -1] + 1)
        chrom = before[ends[:, 0]] >> (8 * np.maximum(8 - length, 0)).view(np.uint64)
        return np.flatnonzero(possible | np.append(True, chrom[1:] != chrom[:-1]))


def _field_ends(chunk: str, data: bytes, width: int) -> np.ndarray | None:
    """int[line, field], if the text is as PLINK writes it: `width` fields a line, one blank after each."""
    if not chunk.isascii() or '"' in chunk or "#" in chunk:
        return None
    byte = np.frombuffer(data, np.uint8)
    blank = byte <= ord(" ")
    ends = np.flatnonzero(blank)
    n_lines, n_spaces, n_tabs = (np.count_nonzero(byte == ord(c)) for c in "\n \t")
    if not len(ends) == n_lines * width == n_lines + n_spaces + n_tabs:
        return None
    if blank[0] or (blank[1:] & blank[:-1]).any() or (byte[ends[width - 1 :: width]] != ord("\n")).any():
        return None
    return ends.reshape(n_lines, width)


class VariantTable:
    """A bim file, or with `alleles=False` a map file. Either may lack the column of genetic distances."""

    def __init__(self, path: str, *, alleles: bool = True) -> None:
        self.path = path
        self.n_variants = 0  # all of them, once `chosen` is exhausted
        self._alleles = alleles
        first = next((row for row in text.rows(path) if not row[1][0].startswith("#")), None)
        if first is None:
            raise NoVariantsError(f"{path} has no variants; give a file that has some.")
        self._first_line, self._width = first[0], len(first[1])
        self._position = self._width - 1 - 2 * alleles
        if self._position not in (2, 3):
            columns = (
                "6 (chromosome, ID, cM, position, A1, A2)" if alleles else "4 (chromosome, ID, cM, position)"
            )
            raise text.wrong_width(path, first, columns)

    def chosen(self, selection: VariantFilter) -> Iterator[tuple[np.ndarray, Variants]]:
        """The selected variants with their indices in the file, a run of lines at a time."""
        sieve = _Sieve(selection.wanted) if selection.wanted else None
        line = 1
        for chunk in text.chunks(self.path):
            data = chunk.encode()
            ends = _field_ends(chunk, data, self._width)
            if ends is None:
                fields = self._untidy_fields(chunk, line)
                index = np.arange(n_variants := len(fields) // self._width)
            elif sieve is None:
                fields = chunk.split()
                index = np.arange(n_variants := len(ends))
            else:
                index, n_variants = sieve.lines(data, ends, self._position), len(ends)
                starts = np.where(index > 0, ends[index - 1, -1], 0)
                fields = " ".join(chunk[a:b] for a, b in zip(starts, ends[index, -1], strict=True)).split()
            variants = self._variants(fields)
            passed = selection.choose(variants, n_variants - len(index))
            yield self.n_variants + index[passed], variants[passed]
            self.n_variants += n_variants
            line += chunk.count("\n") if ends is None else len(ends)

    def _untidy_fields(self, chunk: str, first_line: int) -> list[str]:
        fields = []
        for number, row in enumerate(map(text.split, chunk.split("\n")), first_line):
            if row and not row[0].startswith("#"):
                if len(row) != self._width:
                    expected = f"{self._width}, as on line {self._first_line},"
                    raise text.wrong_width(self.path, (number, row), expected)
                fields += row
        return fields

    def _variants(self, fields: list[str]) -> Variants:
        column = [fields[i :: self._width] for i in range(self._width)]
        a1, a2 = column[-2:] if self._alleles else [[NO_ALLELE] * len(column[0])] * 2
        return make_variants(column[0], column[1], self._positions(column[self._position], column[1]), a1, a2)

    def _positions(self, written: list[str], ids: list[str]) -> np.ndarray:
        with suppress(ValueError, OverflowError):
            positions = np.fromiter(map(int, written), np.int64, len(written))
            if (positions <= MAX_POSITION).all():
                return positions
        values = [text.position(word) for word in written]
        if None in values:
            i = values.index(None)
            raise InputError(
                f"{self.path} gives variant {ids[i]} the position '{written[i]}'; write plain digits up to "
                f"{MAX_POSITION}, or 0 if it is unknown, and no header line."
            )
        return np.array(values, np.int64)
