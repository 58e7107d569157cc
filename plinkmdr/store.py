"""The genotype store: one HDF5 file, two bits a call and 16 a dosage. docs/store.md gives the layout."""

import hashlib
import logging
import os
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from itertools import starmap
from pathlib import Path
from typing import Self

import h5py
import numpy as np

from plinkmdr.base.errors import InputError, OpenError
from plinkmdr.base.files import atomic
from plinkmdr.base.packing import pack, unpack
from plinkmdr.base.records import (
    DOSAGE_UNIT,
    NO_DOSAGE,
    Block,
    Samples,
    Variants,
    block_length,
    certain_dosages,
)
from plinkmdr.base.wording import counted

log = logging.getLogger(__name__)

FORMAT = b"plinkmdr store"
VERSION = 2  # a store without dosages is written as format 1
CHUNK_BYTES = 1 << 16

_SAMPLE_COLUMNS = [f"samples/{field.name}" for field in fields(Samples)]
_VARIANT_COLUMNS = [f"variants/{field.name}" for field in fields(Variants)]
_COLUMNS = [*_SAMPLE_COLUMNS, *_VARIANT_COLUMNS, "calls_crc32"]
_DOSAGE_COLUMNS = ["dosages_variant", "dosages_crc32"]
_NUMBERS = {  # the others are text
    "samples/sex": "i1",
    "variants/position": "<i8",
    "calls_crc32": "<u4",
    "dosages_variant": "<i8",
    "dosages_crc32": "<u4",
}


def _checksums(packed: np.ndarray) -> np.ndarray:
    return np.fromiter(map(zlib.crc32, packed), np.uint32, len(packed))


def _encode(name: str, values: np.ndarray) -> np.ndarray:
    if name in _NUMBERS:
        return values.astype(_NUMBERS[name])
    text = "\n".join(values.tolist()).encode()
    if text.count(b"\n") != len(values) - 1:
        raise InputError(f"A value of {name} holds a line break; remove it.")
    return np.frombuffer(text, np.uint8)


def _decode(name: str, stored: np.ndarray) -> np.ndarray:
    return stored if name in _NUMBERS else np.array(stored.tobytes().decode().split("\n"), object)


def _digest(columns: Iterable[np.ndarray]) -> bytes:
    return hashlib.sha256(b"".join(hashlib.sha256(c.data).digest() for c in columns)).hexdigest().encode()


def _uniquely_named(variants: Variants) -> Variants:
    """Name chr:pos:ref:alt whatever has no ID of its own, and number any that still coincide."""
    ids = variants.id.tolist()
    taken = set(ids)
    if len(taken) == len(ids) and "." not in taken:
        return variants
    unusable = {name for name, count in Counter(ids).items() if count > 1} | {"."}
    taken -= unusable
    nameless = [i for i, name in enumerate(ids) if name in unusable]
    copies: Counter[str] = Counter()
    for i in nameless:
        name = site = variants.site_name(i)
        while name in taken:
            copies[site] += 1
            name = f"{site}:{copies[site] + 1}"
        taken.add(name)
        ids[i] = name
    log.info(f"{counted(len(nameless), 'variant')} with a missing or repeated ID named chr:pos:ref:alt.")
    return replace(variants, id=np.array(ids, object))


@contextmanager
def _created(path: Path) -> Iterator[h5py.File]:
    try:
        # Format 1.10 checksums HDF5's own structures. With no chunk cache, a full disk shows at the write.
        with h5py.File(path, "w", libver=("v110", "v110"), locking=False, rdcc_nbytes=0) as file:
            yield file
    except (OSError, RuntimeError) as error:  # HDF5 buries the system's reason in a long message
        if found := re.search(r"errno = (\d+)", str(error)):
            raise OSError(int(found[1]), os.strerror(int(found[1]))) from error
        raise


def _append(file: h5py.File, name: str, rows: np.ndarray) -> np.ndarray:
    """Add rows to a dataset, and return their checksums."""
    width = rows.shape[1]
    if name not in file:
        chunk = (max(1, CHUNK_BYTES // (width * rows.itemsize)), width)
        file.create_dataset(name, (0, width), rows.dtype, maxshape=(None, width), chunks=chunk)
    dataset = file[name]
    dataset.resize((first := len(dataset)) + len(rows), axis=0)
    dataset[first:] = rows
    return _checksums(rows)


def write_store(path: str | Path, samples: Samples, blocks: Iterable[tuple]) -> None:
    """Write blocks, each with the fields of a Block: at least one variant in all."""
    with atomic(path) as partial, _created(partial) as file:
        parts, checksums, imputed, dosage_checksums, first = [], [], [], [], 0
        for variants, calls, dosages in starmap(Block, blocks):
            parts.append(variants)
            checksums.append(_append(file, "calls", pack(calls)))
            if dosages is not None and (differ := (dosages != certain_dosages(calls)).any(axis=1)).any():
                imputed.append(first + np.flatnonzero(differ))
                dosage_checksums.append(_append(file, "dosages", dosages[differ].astype("<u2", copy=False)))
            first += len(variants)
        variants = _uniquely_named(Variants.concatenate(parts))
        values = [*samples.columns, *variants.columns, np.concatenate(checksums)]
        values += map(np.concatenate, (imputed, dosage_checksums) if imputed else ())
        named = zip(_COLUMNS + _DOSAGE_COLUMNS, values, strict=False)
        columns = {name: _encode(name, column) for name, column in named}
        for name, column in columns.items():
            # A contiguous dataset is buffered until it is closed, where h5py cannot raise a failed write.
            chunks = (min(len(column) + 1, CHUNK_BYTES),)
            file.create_dataset(name, data=column, chunks=chunks, maxshape=(None,))
        file.attrs["format"] = np.bytes_(FORMAT)
        file.attrs["version"] = VERSION if imputed else 1
        file.attrs["sha256"] = np.bytes_(_digest(columns.values()))


def expected_copies(block: Block) -> np.ndarray:
    """float32[variant, sample] from 0 to 2, with nan for missing."""
    units = certain_dosages(block.calls) if block.dosages is None else block.dosages
    copies = units * np.float32(1 / DOSAGE_UNIT)
    copies[units == NO_DOSAGE] = np.nan
    return copies


class Store:
    """An open store. Samples and variants are checked on opening, and calls as they are read."""

    imputed = np.arange(0)  # the indices of the variants whose dosages differ from their calls

    def __init__(self, path: str | Path) -> None:
        self.path = path
        try:
            with open(path, "rb") as raw:
                signature = raw.read(4)
        except OSError as error:
            raise OpenError(f"Cannot open {path}: {error.strerror}.") from error
        if signature != b"\x89HDF":
            raise InputError(f"{path} is not a plinkmdr store; --make-store writes one.")
        with self._checked():
            self._file = h5py.File(os.fspath(path), "r", locking=False)
            try:
                self._load()
            except BaseException:
                self.close()
                raise

    def _load(self) -> None:
        attributes = self._file.attrs
        if "format" not in attributes or attributes["format"] != FORMAT:
            raise InputError(f"{self.path} is not a plinkmdr store; --make-store writes one.")
        if attributes["version"] > VERSION:
            raise InputError(
                f"{self.path} is a store of format {attributes['version']}, and this plinkmdr reads "
                f"format {VERSION}; upgrade plinkmdr."
            )
        has_dosages = attributes["version"] > 1
        stored = {name: self._file[name][:] for name in _COLUMNS + _DOSAGE_COLUMNS * int(has_dosages)}
        if _digest(stored.values()) != attributes["sha256"]:
            raise ValueError("its samples or variants fail their checksum")
        self.samples = Samples(*(_decode(name, stored[name]) for name in _SAMPLE_COLUMNS))
        self.variants = Variants(*(_decode(name, stored[name]) for name in _VARIANT_COLUMNS))
        self._checksums = {name: stored.get(f"{name}_crc32", []) for name in ("calls", "dosages")}
        if self._file["calls"].shape != (len(self.variants), -(-len(self.samples) // 4)):
            raise ValueError("its calls do not fit its samples and variants")
        self._datasets = {name: self._file[name] for name in ("calls", "dosages")[: 1 + int(has_dosages)]}
        if has_dosages:
            self.imputed = stored["dosages_variant"]
            if self._file["dosages"].shape != (len(self.imputed), len(self.samples)):
                raise ValueError("its dosages do not fit its samples and variants")

    @contextmanager
    def _checked(self) -> Iterator[None]:
        try:
            yield
        except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:  # h5py raises all five
            cause = " ".join(str(error).split())
            raise InputError(f"{self.path} is cut short or altered ({cause}); make it again.") from error

    def _indices(self, variant_index: np.ndarray | slice) -> np.ndarray:
        if isinstance(variant_index, slice):
            return np.arange(*variant_index.indices(len(self.variants)))
        return np.asarray(variant_index, np.int64)

    def _rows(self, name: str, index: np.ndarray, variant_index: np.ndarray) -> np.ndarray:
        """Some rows of the calls or the dosages, which are of these variants."""
        dataset, expected = self._datasets[name], self._checksums[name][index]
        rows = np.empty((len(index), dataset.shape[1]), dataset.dtype)
        starts = np.flatnonzero(np.diff(index // block_length(len(self.samples)), prepend=-1))
        with self._checked():
            for start, stop in zip(starts, [*starts[1:], len(index)], strict=False):
                near = index[start:stop]
                rows[start:stop] = dataset[near[0] : near[-1] + 1][near - near[0]]
            for altered in variant_index[_checksums(rows) != expected]:
                raise ValueError(f"the {name} of {self.variants.id[altered]} fail their checksum")
        return rows

    def packed(self, index: np.ndarray) -> np.ndarray:
        """uint8[variant, byte] for a rising array of variant indices."""
        return self._rows("calls", index, index)

    def calls(self, variant_index: np.ndarray | slice) -> np.ndarray:
        """int8[variant, sample] for a slice or such an array."""
        return unpack(self.packed(self._indices(variant_index)), len(self.samples))

    def checksums(self) -> np.ndarray:
        """uint32[variant]: of its calls."""
        return np.asarray(self._checksums["calls"])

    def dosages(self, variant_index: np.ndarray | slice) -> np.ndarray:
        """float32[variant, sample]: the expected copies of a1, or nan. A hard call is its own dosage."""
        return expected_copies(self.block(self._indices(variant_index)))

    def block(self, index: np.ndarray) -> Block:
        """The variants at a rising array of indices."""
        calls, imputed, dosages = self.calls(index), np.isin(index, self.imputed), None
        if imputed.any():
            dosages = certain_dosages(calls)
            dosages[imputed] = self._rows(
                "dosages", self.imputed.searchsorted(index[imputed]), index[imputed]
            )
        return Block(self.variants[index], calls, dosages)

    def in_parts(self, index: np.ndarray) -> Iterator[np.ndarray]:
        """These variant indices, as many at a time as make a few megabytes."""
        step = block_length(len(self.samples))
        return (index[first : first + step] for first in range(0, len(index), step))

    def blocks(self) -> Iterator[tuple[int, np.ndarray]]:
        """Every variant's calls, a few megabytes at a time, each block with its first variant's index."""
        step = block_length(len(self.samples))
        for first in range(0, len(self.variants), step):
            yield first, self.calls(slice(first, first + step))

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class MemoryStore(Store):
    """What `write_store` would write, for hard calls that were in memory already."""

    def __init__(self, samples: Samples, blocks: Iterable[Block]) -> None:
        variants, calls, _ = zip(*blocks, strict=True)
        self.samples, self.variants = samples, _uniquely_named(Variants.concatenate(variants))
        self._calls = np.concatenate(calls)

    def calls(self, variant_index: np.ndarray | slice) -> np.ndarray:
        return self._calls[variant_index].copy()

    def packed(self, index: np.ndarray) -> np.ndarray:
        return pack(self._calls[index])

    def checksums(self) -> np.ndarray:
        return _checksums(pack(self._calls))

    def close(self) -> None:
        pass


class UncopiedStore(Store):
    """Likewise, for calls that stay in their own file. `read` gives the packed ones of some variants."""

    def __init__(
        self, samples: Samples, variants: Variants, read: Callable[[np.ndarray], np.ndarray]
    ) -> None:
        self.samples, self.variants, self._read = samples, _uniquely_named(variants), read
        self._known = np.full(len(variants), -1)  # checksums, noted as the calls are first read

    def packed(self, index: np.ndarray) -> np.ndarray:
        if not len(index):
            return np.empty((0, -(-len(self.samples) // 4)), np.uint8)
        rows = self._read(index)
        if self._known[index].min() < 0:
            self._known[index] = _checksums(rows)
        return rows

    def checksums(self) -> np.ndarray:
        for index in self.in_parts(np.flatnonzero(self._known < 0)):
            self.packed(index)
        return self._known.astype(np.uint32)

    def close(self) -> None:
        pass
