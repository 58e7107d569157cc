"""A genome's calls as bits, 512 variants side by side."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from plinkmdr.base.files import writing
from plinkmdr.base.jit import inline, jit
from plinkmdr.cohort.stored import Stored
from plinkmdr.engine.grid import aligned
from plinkmdr.engine.kernels.layout import BLOCK, BLOCK_LANES, LANES

BYTES_AT_ONCE = 264  # of each variant; their words stay in the cache, and share few of its sets
WINDOW = 16 * BLOCK_LANES  # variants that lie near enough in the store to be read in any order


def visited_share(maf: np.ndarray) -> np.ndarray:
    """Of people who lack the commonest genotype, in Hardy-Weinberg proportions."""
    return 1 - np.maximum((1 - maf) ** 2, 2 * maf * (1 - maf))


def group_variants(maf: np.ndarray, *, by_frequency: bool) -> list[np.ndarray]:
    """Each tile's variants, in rising order. `by_frequency` puts the tiles of rare ones first."""
    visited, tiles = visited_share(maf), []
    for first in range(0, len(maf), WINDOW):
        order = first + np.argsort(visited[first : first + WINDOW] * by_frequency, kind="stable")
        tiles += [np.sort(order[at : at + BLOCK_LANES]) for at in range(0, len(order), BLOCK_LANES)]
    return sorted(tiles, key=lambda tile: visited[tile].mean() * by_frequency)


class Tiles:
    """A tile is uint8[plane, row + 1, 64], as Lanes.bits: of genotypes 1 and 2, and of any missing calls.

    These are packed from the store as they are read, which suits a scan that reads each once.
    """

    row_seconds = 3e-7  # to read a tile, for each row

    def __init__(self, stored: Stored, members: list[np.ndarray], rows: np.ndarray) -> None:
        """`rows` are the cohort's people, in the order wanted."""
        self.members, self.n_rows, self.planes = members, len(rows), np.full(len(members), 3)
        self._source: Any = stored
        self._row_of_sample = np.full(len(stored.store.samples), -1)
        self._row_of_sample[stored.people[rows]] = np.arange(len(rows))
        self.checksum = stored.checksum(rows)

    def __getstate__(self) -> dict[str, Any]:
        """Dask's workers read no files."""
        return vars(self) | {"_source": self.read(0, len(self.members))}

    def read(self, first: int, stop: int, room: np.ndarray | None = None) -> np.ndarray:
        """These tiles, end to end, at the start of `room`."""
        start, size = (
            int(planes.sum()) * 64 * (self.n_rows + 1)
            for planes in (self.planes[:first], self.planes[first:stop])
        )
        out = aligned(size, np.uint8) if room is None else room[:size]
        if isinstance(self._source, np.ndarray):
            out[:] = self._source[start : start + size]
        else:
            self._fill(out, first, start)
        return out

    def _fill(self, out: np.ndarray, first: int, start: int) -> None:
        """From tile `first` on, which is `start` bytes into them all."""
        tiles = out.view(np.uint32).reshape(-1, 3, self.n_rows + 1, 16)
        for tile, variants in zip(tiles, self.members[first:], strict=False):
            _pack(self._source, variants, self._row_of_sample, tile)

    def calls(self, tile: int, lanes: range) -> np.ndarray:
        """uint8[variant, row], with 3 for a missing call. `lanes` start at a multiple of 64."""
        planes = self.read(tile, tile + 1).reshape(-1, self.n_rows + 1, 64)[:, :-1]
        planes, calls = (
            np.ascontiguousarray(planes.transpose(0, 2, 1)),
            np.zeros((len(lanes) + 63, self.n_rows), np.uint8),
        )
        for at, lane in enumerate(lanes[::64]):
            for level, plane in enumerate(planes, 1):
                calls[64 * at : 64 * at + 64] += (plane >> _bit_of(lane) & 1) * np.uint8(level)
        return calls[: len(lanes)]


class SavedTiles(Tiles):
    """Packed once, into a temporary file. A tile with no missing calls has no plane for them."""

    row_seconds = 0

    def __init__(
        self,
        stored: Stored,
        members: list[np.ndarray],
        rows: np.ndarray,
        path: Path,
        done: Callable[[float], None],
    ) -> None:
        super().__init__(stored, members, rows)
        self._source, tile = path, np.empty((3, len(rows) + 1, 16), np.uint32)
        with writing("a temporary folder (set TMPDIR)"), path.open("wb") as file:
            for at, variants in enumerate(members):
                _pack(stored, variants, self._row_of_sample, tile)
                self.planes[at] = 2 + tile[2].any()
                file.write(tile[: self.planes[at]].data)
                done((at + 1) / len(members))

    def _fill(self, out: np.ndarray, first: int, start: int) -> None:
        with self._source.open("rb") as file:
            file.seek(start)
            file.readinto(out.data)


def _pack(stored: Stored, variants: np.ndarray, row_of_sample: np.ndarray, tile: np.ndarray) -> None:
    """Fill uint32[3, row + 1, 16]."""
    packed = stored.packed(variants)
    if len(packed) < BLOCK_LANES:
        packed = np.pad(packed, ((0, BLOCK_LANES - len(packed)), (0, 0)))
    lanes = np.argsort([_bit_of(lane) for lane in range(0, BLOCK_LANES, 64)]) * 64
    _turn(packed, lanes, row_of_sample, np.zeros((16, 8, BYTES_AT_ONCE), np.uint32), tile)
    tile[:, -1] = 0


def _bit_of(lane: int) -> int:
    """In its byte."""
    return lane // LANES + BLOCK * (lane % LANES // 64)


@inline
def _exchange(words: np.ndarray, shift: int, mask: int) -> None:
    """One step in turning each square of 8 x 8 bits, which is one byte of each of words[8]."""
    for k in range(8):
        if not k & shift:
            one, other = words[k], words[k + shift]
            for at in range(BYTES_AT_ONCE):
                differ = np.uint32((one[at] >> shift ^ other[at]) & mask)
                one[at], other[at] = one[at] ^ np.uint32(differ << shift), other[at] ^ differ


@jit
def _turn(
    packed: np.ndarray, lanes: np.ndarray, row_of_sample: np.ndarray, words: np.ndarray, tile: np.ndarray
) -> None:
    """From each variant's samples to each sample's variants. `lanes` has the first lane of each bit."""
    for first in range(0, packed.shape[1], BYTES_AT_ONCE):
        stop = min(first + BYTES_AT_ONCE, packed.shape[1])
        for w in range(16):
            for bit in range(8):
                lane, out = lanes[bit] + 4 * w, words[w, bit]
                a, b = packed[lane, first:stop], packed[lane + 1, first:stop]
                c, d = packed[lane + 2, first:stop], packed[lane + 3, first:stop]
                for at in range(len(a)):
                    out[at] = (
                        np.uint32(a[at])
                        | np.uint32(b[at]) << 8
                        | np.uint32(c[at]) << 16
                        | np.uint32(d[at]) << 24
                    )
            _exchange(words[w], 4, 0x0F0F0F0F)
            _exchange(words[w], 2, 0x33333333)
            _exchange(words[w], 1, 0x55555555)
        # Now words[w] has the low and the high bits of a byte's first sample, then its second's, and so on.
        for r, row in enumerate(row_of_sample[4 * first : 4 * stop]):
            side, byte, place = np.uint64(r % 4 * 2), np.uint64(r // 4), np.uint64(row)
            for w in range(16 if row >= 0 else 0):
                low, high = words[w, side, byte], words[w, side + np.uint64(1), byte]
                tile[0, place, w], tile[1, place, w], tile[2, place, w] = low & ~high, high & ~low, low & high
