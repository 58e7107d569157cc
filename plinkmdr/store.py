"""The genotype store: one HDF5 file, two bits a call. docs/store.md gives the layout."""

import hashlib
import logging
import os
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import Self

import h5py
import numpy as np

from plinkmdr.base.errors import InputError, OpenError
from plinkmdr.base.files import atomic
from plinkmdr.base.records import MISSING, Samples, Variants, block_length
from plinkmdr.base.wording import counted

log = logging.getLogger(__name__)

FORMAT = b"plinkmdr store"
VERSION = 1
CHUNK_BYTES = 1 << 16

_SAMPLE_COLUMNS = [f"samples/{field.name}" for field in fields(Samples)]
_VARIANT_COLUMNS = [f"variants/{field.name}" for field in fields(Variants)]
_COLUMNS = [*_SAMPLE_COLUMNS, *_VARIANT_COLUMNS, "calls_crc32"]
_NUMBERS = {"samples/sex": "i1", "variants/position": "<i8", "calls_crc32": "<u4"}  # the others are text

_CALLS_OF_BYTE = np.array([0, 1, 2, MISSING], np.int8)[np.arange(256)[:, None] >> np.arange(0, 8, 2) & 3]


def pack(calls: np.ndarray) -> np.ndarray:
    """The two low bits of each int8, four samples to a byte, the first sample lowest."""
    n_variants, n_samples = calls.shape
    padded = np.zeros((n_variants, n_samples + -n_samples % 4), np.int8)
    np.bitwise_and(calls, 3, out=padded[:, :n_samples], casting="unsafe")
    words = padded.view("<u4")
    words *= 0x01041040  # shifts the four bytes by 24, 18, 12 and 6 bits, into the top one
    words >>= 24
    return words.astype(np.uint8)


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


def write_store(path: str | Path, samples: Samples, blocks: Iterable[tuple[Variants, np.ndarray]]) -> None:
    """Write blocks of variants, each with its int8[variant, sample] calls: at least one variant in all."""
    width = -(-len(samples) // 4)
    with atomic(path) as partial, _created(partial) as file:
        chunk = (max(1, CHUNK_BYTES // width), width)
        packed = file.create_dataset("calls", (0, width), np.uint8, maxshape=(None, width), chunks=chunk)
        parts, checksums = [], []
        for variants, calls in blocks:
            rows, first = pack(calls), len(packed)
            packed.resize(first + len(variants), axis=0)
            packed[first:] = rows
            parts.append(variants)
            checksums.append(_checksums(rows))
        variants = _uniquely_named(Variants.concatenate(parts))
        values = [*samples.columns, *variants.columns, np.concatenate(checksums)]
        columns = {name: _encode(name, column) for name, column in zip(_COLUMNS, values, strict=True)}
        for name, column in columns.items():
            # A contiguous dataset is buffered until it is closed, where h5py cannot raise a failed write.
            chunks = (min(len(column) + 1, CHUNK_BYTES),)
            file.create_dataset(name, data=column, chunks=chunks, maxshape=(None,))
        file.attrs["format"] = np.bytes_(FORMAT)
        file.attrs["version"] = VERSION
        file.attrs["sha256"] = np.bytes_(_digest(columns.values()))


class Store:
    """An open store. Samples and variants are checked on opening, and calls as they are read."""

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
        stored = {name: self._file[name][:] for name in _COLUMNS}
        if _digest(stored.values()) != attributes["sha256"]:
            raise ValueError("its samples or variants fail their checksum")
        self.samples = Samples(*(_decode(name, stored[name]) for name in _SAMPLE_COLUMNS))
        self.variants = Variants(*(_decode(name, stored[name]) for name in _VARIANT_COLUMNS))
        self._checksums = stored["calls_crc32"]
        self._packed = self._file["calls"]
        if self._packed.shape != (len(self.variants), -(-len(self.samples) // 4)):
            raise ValueError("its calls do not fit its samples and variants")

    @contextmanager
    def _checked(self) -> Iterator[None]:
        try:
            yield
        except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:  # h5py raises all five
            cause = " ".join(str(error).split())
            raise InputError(f"{self.path} is cut short or altered ({cause}); make it again.") from error

    def calls(self, variant_index: np.ndarray | slice) -> np.ndarray:
        """int8[variant, sample] for a slice or a rising array of variant indices."""
        if isinstance(variant_index, slice):
            variant_index = np.arange(*variant_index.indices(len(self.variants)))
        index = np.asarray(variant_index, np.int64)
        expected = self._checksums[index]
        packed = np.empty((len(index), self._packed.shape[1]), np.uint8)
        starts = np.flatnonzero(np.diff(index // block_length(len(self.samples)), prepend=-1))
        with self._checked():
            for start, stop in zip(starts, [*starts[1:], len(index)], strict=False):
                near = index[start:stop]
                packed[start:stop] = self._packed[near[0] : near[-1] + 1][near - near[0]]
            altered = index[_checksums(packed) != expected]
            if len(altered):
                raise ValueError(f"the calls of {self.variants.id[altered[0]]} fail their checksum")
        quads = _CALLS_OF_BYTE.view(np.uint32).ravel()[packed]
        return np.ascontiguousarray(quads.view(np.int8)[:, : len(self.samples)])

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
    """What `write_store` would write, for genotypes that were in memory already."""

    def __init__(self, samples: Samples, blocks: Iterable[tuple[Variants, np.ndarray]]) -> None:
        variants, calls = zip(*blocks, strict=True)
        self.samples, self.variants = samples, _uniquely_named(Variants.concatenate(variants))
        self._calls = np.concatenate(calls)

    def calls(self, variant_index: np.ndarray | slice) -> np.ndarray:
        return self._calls[variant_index].copy()

    def close(self) -> None:
        pass
