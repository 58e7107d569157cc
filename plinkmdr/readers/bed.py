"""PLINK 1's binary fileset."""

import os
from collections.abc import Iterator, Sequence
from io import BufferedReader

import numpy as np

from plinkmdr.base.errors import InputError
from plinkmdr.base.jit import jit
from plinkmdr.base.packing import unpack
from plinkmdr.base.records import Block, Variants
from plinkmdr.readers import dataarray
from plinkmdr.readers.bim import VariantTable
from plinkmdr.readers.fam import read_fam
from plinkmdr.readers.selection import VariantFilter
from plinkmdr.readers.settings import Reading
from plinkmdr.readers.source import Packed, Source, read_in_blocks
from plinkmdr.readers.text import reading

MAGIC = b"\x6c\x1b\x01"
GAP_BYTES = 2048  # so few between two variants are quicker to read than to skip


def open_bed(paths: Sequence[str], settings: Reading, selection: VariantFilter) -> Source:
    bed, bim, fam = paths
    with reading(bed), open(bed, "rb") as file:
        magic, opened = file.read(3), os.fstat(file.fileno())
    if magic == MAGIC[:2] + b"\0":
        raise InputError(f"{bed} is a sample-major bed; rewrite it with plink --make-bed.")
    if magic != MAGIC:
        cure = "read a pgen with --pfile" if magic[:2] == MAGIC[:2] else "make one with plink --make-bed"
        raise InputError(f"{bed} does not start with the magic number of a PLINK 1 bed; {cure}.")
    samples, table = read_fam(fam), VariantTable(bim)

    def chosen() -> tuple[np.ndarray, Variants]:
        indices, parts = zip(*table.chosen(selection), strict=True)
        expected = len(MAGIC) + table.n_variants * -(-len(samples) // 4)
        if opened.st_size != expected:
            raise InputError(
                f"{bed} has {opened.st_size} bytes, but the {table.n_variants} variants of {bim} and the "
                f"{len(samples)} people of {fam} need {expected}; use the three files that PLINK wrote "
                "together, whole."
            )
        return np.concatenate(indices), Variants.concatenate(parts)

    def read(index: np.ndarray) -> np.ndarray:
        with reading(bed), open(bed, "rb") as file:
            packed, now = _packed(file, len(samples), index), os.fstat(file.fileno())
        if (now.st_size, now.st_mtime_ns) != (opened.st_size, opened.st_mtime_ns):
            raise InputError(f"{bed} was changed while it was being read; run again.")
        return packed

    def blocks() -> Iterator[Block]:
        listed, n = chosen(), len(samples)
        if settings.bed_reader == "pandas-plink":
            yield from read_in_blocks([listed], n, dataarray.bed_reader(bed, table.n_variants, n))
        else:
            yield from read_in_blocks([listed], n, lambda index: unpack(read(index), n))

    return Source(
        samples, blocks(), packed=None if settings.bed_reader == "pandas-plink" else Packed(chosen, read)
    )


def _packed(file: BufferedReader, n_samples: int, index: np.ndarray) -> np.ndarray:
    width = -(-n_samples // 4)
    steps = np.diff(index, prepend=index[0] - 1)
    jumps = (steps - 1) * width > GAP_BYTES
    rows = np.where(jumps, 1, steps).cumsum() - 1  # of these variants, among those that are read
    packed = np.empty((rows[-1] + 1, width), np.uint8)
    jumps[0] = True
    starts, room = (rows[jumps] * width).tolist(), packed.ravel().data
    for first, start, stop in zip(index[jumps].tolist(), starts, [*starts[1:], packed.size], strict=True):
        file.seek(len(MAGIC) + first * width)
        if file.readinto(room[start:stop]) != stop - start:
            raise EOFError("it shrank while it was read")
    packed = packed[rows] if len(rows) < len(packed) else packed
    _recode(packed.ravel())
    packed[:, -1] &= 0xFF >> -n_samples % 4 * 2
    return packed


@jit
def _recode(packed: np.ndarray) -> None:
    """As copies of the allele in column 5 of the bim, the bits 00, 01, 10 and 11 are 2, missing, 1 and 0."""
    for at in range(len(packed)):
        packed[at] ^= packed[at] >> 1 & 0x55 | 0xAA
