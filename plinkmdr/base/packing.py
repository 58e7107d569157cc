"""Calls at two bits each, four samples to a byte, the first sample lowest."""

import numpy as np

from plinkmdr.base.jit import jit


def pack(calls: np.ndarray) -> np.ndarray:
    """uint8[variant, byte], of the two low bits of each int8."""
    n_variants, n_samples = calls.shape
    if n_samples % 4 or calls.dtype != np.int8:
        calls = np.pad(calls.astype(np.int8, copy=False), ((0, 0), (0, -n_samples % 4)))
    packed = np.empty((n_variants, calls.shape[1] // 4), np.uint8)
    _gather(np.require(calls, requirements=("C", "W")).view(np.uint32).ravel(), packed.ravel())
    return packed


def unpack(packed: np.ndarray, n_samples: int) -> np.ndarray:
    """int8[variant, sample], in which the bits 11 are a missing call."""
    quads = np.empty(packed.shape, np.uint32)
    _spread(packed.ravel(), quads.ravel())
    return np.ascontiguousarray(quads.view(np.int8)[:, :n_samples])


@jit
def swap_packed(packed: np.ndarray, swapped: np.ndarray) -> None:
    """Let 0 and 2 change places, at the variants that bool[variant] marks."""
    for variant in np.flatnonzero(swapped):
        own = packed[variant]
        for at in range(len(own)):
            own[at] ^= (~own[at] & 0x55) << 1


@jit
def _gather(quads: np.ndarray, packed: np.ndarray) -> None:
    for at in range(len(packed)):
        packed[at] = np.uint32((quads[at] & 0x03030303) * 0x01041040) >> 24  # shifts of 24, 18, 12 and 6


@jit
def _spread(packed: np.ndarray, quads: np.ndarray) -> None:
    for at in range(len(packed)):
        byte = np.uint32(packed[at])
        quad = np.uint32(byte | byte << 6 | byte << 12 | byte << 18) & 0x03030303
        quads[at] = quad | (quad & quad >> 1 & 0x01010101) * 0xFF
