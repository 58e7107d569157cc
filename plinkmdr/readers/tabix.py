"""Jumping to regions of a BCF or a bgzipped VCF by its tbi or csi index.

cyvcf2's own queries end in silence at a corrupt block and can crash on a malformed line. The index only
has to say where to start reading, after which records are checked like any others.
"""

import gzip
import io
import logging
import os
import struct
from collections.abc import Callable, Iterator

from plinkmdr.base.errors import InputError
from plinkmdr.readers.selection import VariantFilter
from plinkmdr.readers.text import reading

log = logging.getLogger(__name__)

Bins = list[tuple[int, int]]  # a bin's last position, and the virtual offset of its first record
Record = tuple[bytes, int | None, bytes]  # its contig, its position if that is legible, and all of it


def unzipped(raw: io.BufferedReader) -> io.BufferedReader:
    return io.BufferedReader(gzip.GzipFile(fileobj=raw), 1 << 17)


def find_index(path: str) -> str | None:
    """The file's index, unless it is older than the file and so may not describe it."""
    for index in f"{path}.csi", f"{path}.tbi":
        if os.path.exists(index):
            if os.path.getmtime(index) >= os.path.getmtime(path):
                log.info(f"Reading only the selected regions, by {os.path.basename(index)}.")
                return index
            log.info(f"{os.path.basename(index)} is older than the file it indexes, and is not used.")
    return None


def _read_index(path: str) -> dict[bytes, Bins]:
    """The bins of each contig that has any. A BCF's index has no names, so its contigs go by number."""
    with reading(path), gzip.open(path) as file:
        data = io.BytesIO(file.read())

    def take(layout: str) -> tuple[int, ...]:
        return struct.unpack(layout, data.read(struct.calcsize(layout)))

    magic = data.read(4)
    if magic not in (b"TBI\1", b"CSI\1"):
        raise ValueError("unknown magic number")
    csi = magic == b"CSI\1"
    shift, depth, has_names = take("<3I") if csi else (14, 5, take("<I"))
    if shift + 3 * depth > 63:
        raise ValueError("impossible depth")
    names = data.read(take("<7I")[6]).split(b"\0")[:-1] if has_names else []
    contigs: dict[bytes, Bins] = {}
    for i in range(take("<I")[0] if csi else len(names)):
        bins = contigs[names[i] if has_names else b"%d" % i] = []
        for _ in range(take("<I")[0]):
            number, *_, n_chunks = take("<IQI" if csi else "<II")
            offset = min(take(f"<{2 * n_chunks}Q"))
            level = ((7 * number + 1).bit_length() - 1) // 3  # level l starts at bin (8**l - 1) / 7
            if level <= depth and number < (8 ** (depth + 1) - 1) // 7:  # the last bin holds statistics
                bins.append(((number - (8**level - 1) // 7 + 1) << (shift + 3 * (depth - level)), offset))
        if not csi:
            data.seek(8 * take("<I")[0], io.SEEK_CUR)
    return {contig: bins for contig, bins in contigs.items() if bins}


def records(
    index: str,
    selection: VariantFilter,
    raw: io.BufferedReader,
    read: Callable[[io.BufferedReader], Record],
    name: Callable[[bytes], str] = bytes.decode,
) -> Iterator[bytes]:
    """The records of the file `raw` that start in the selected regions, in file order."""
    regions = selection.regions or {}
    unusable = InputError(f"{index} is corrupt or belongs to another file; index the file again.")
    try:
        contigs = [
            (min(at for _, at in bins), c, selection.chromosome(name(c)), bins)
            for c, bins in _read_index(index).items()
        ]
    except (ValueError, LookupError, struct.error) as error:
        raise unusable from error
    for beginning, wanted, chrom, bins in sorted(contigs):
        stream = None
        for first, last in regions[chrom].tolist() if chrom in regions else ():
            # The file is sorted, so all that precedes a bin which ends before the region is before it too.
            start = max((at for end, at in bins if end < first), default=beginning)
            if stream is None or start >> 16 > raw.tell():
                raw.seek(start >> 16)
                stream = unzipped(raw)
                stream.read(start & 0xFFFF)
                contig, position, record = read(stream)
                if contig != wanted:
                    raise unusable
            while contig == wanted and (position is None or position <= last):
                if position is None or position >= first:
                    yield record
                contig, position, record = read(stream)
