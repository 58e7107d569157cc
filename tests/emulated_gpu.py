"""A stand-in for plinkmdr.engine.gpu.machine that runs the kernels' own source, one warp at a time.

A value that differs between lanes is an array of 32, so a branch on one raises an error. So does reading a
register that was never written, or memory outside an array; new memory holds rubbish.
"""

from types import SimpleNamespace

import numpy as np

LANE = np.arange(32)
RUBBISH = 0x5A5A5A5A


def int32(value):
    return np.asarray(value).astype(np.int32)[()]


class Registers(dict):
    def __setitem__(self, index, value):
        super().__setitem__(index, np.full(32, int32(value)))

    def __getitem__(self, index):
        return super().__getitem__(index).copy()


class Memory(np.ndarray):
    def copy_to_host(self, into=None):
        into = np.empty(self.shape, self.dtype) if into is None else into
        into[...] = self
        return into


class Pointer:
    def __init__(self, array, start):
        self.words, self.start = np.asarray(array).reshape(-1), start

    def __getitem__(self, index):
        return self.words[self.start + index]

    def vector(self, index, count):
        first = self.start + index
        assert first.min() >= 0 and not (first % count).any()
        return first + np.arange(count)[:, None]


def _atomic(operation):
    def update(array, index, value):
        old = array[index]
        array[index] = operation(old, value)
        return old

    return update


def _new(shape, dtype, alignment=None):
    return np.full(shape, RUBBISH, dtype).view(Memory)


cuda = SimpleNamespace(
    local=SimpleNamespace(array=lambda shape, dtype: Registers()),
    shared=SimpleNamespace(array=lambda shape, dtype, alignment: _new(shape, np.int32)),
    atomic=SimpleNamespace(max=_atomic(max), add=_atomic(np.add)),
    shfl_sync=lambda mask, value, source: np.broadcast_to(value, 32)[source],
    any_sync=lambda mask, flags: flags.any(),
    syncwarp=lambda: None,
    popc=lambda words: np.unpackbits(words.view(np.uint8)).reshape(32, -1).sum(axis=1, dtype=np.int32),
    to_device=lambda array: array.copy().view(Memory),
    device_array=_new,
)
pointer, larger = Pointer, np.maximum


def device(function):
    return function


kernel = device


def per_lane(function):
    def run(*arguments):
        for lane in zip(*(a.tolist() if np.ndim(a) else [a] * 32 for a in arguments[1:]), strict=True):
            function(arguments[0], *lane)

    return run


def launch(function, blocks, threads, *arguments):
    arguments = [np.asarray(a) if isinstance(a, np.ndarray) else a for a in arguments]
    for x, y, warp in np.ndindex(*blocks, threads // 32):
        cuda.blockIdx, cuda.threadIdx = SimpleNamespace(x=x, y=y), SimpleNamespace(x=32 * warp + LANE)
        function(*arguments)


def load2(words, index):
    return tuple(words.words[words.vector(index, 2)])


def load4(words, index):
    return tuple(words.words[words.vector(index, 4)])


def store4(words, index, four):
    words.words[words.vector(index, 4)] = four


def sad(a, b, c):
    return int32(np.abs(a.astype(np.int64) - b) + c)


def mma(a, b, c):
    """The fragments of m16n8k256, as the PTX manual lays them out."""
    rows = np.array(a).reshape(2, 2, 8, 4).transpose(1, 2, 0, 3).reshape(16, 8)
    columns = np.array(b).reshape(2, 8, 4).transpose(1, 0, 2).reshape(8, 8)
    bits = (np.unpackbits(words.view(np.uint8), axis=1).astype(np.float32) for words in (rows, columns))
    counts = np.inner(*bits).astype(np.int32)
    return tuple(counts.reshape(2, 32, 2).transpose(0, 2, 1).reshape(4, 32) + c)
