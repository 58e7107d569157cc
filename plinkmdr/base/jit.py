"""The one place for numba's options. Set PLINKMDR_NO_CACHE to compile afresh in every run."""

import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numba
from numba.extending import overload

# numba's cache notices a change to a function's own file, but not to a callee's. The engine's are all here.
_PARTS = ("exact", "kernels/*", "statistics/*")
_FILES = [path for part in _PARTS for path in sorted(Path(__file__).parents[1].glob(f"engine/{part}.py"))]
_KERNELS = zlib.crc32(b"".join(path.read_bytes() for path in _FILES))


class _Forgiving:
    """A kernel's cache on disk, whose faults cost only a compile."""

    def __init__(self, cache: Any) -> None:
        self._cache = cache

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cache, name)

    def load_overload(self, *arguments: Any) -> Any:
        return self._attempt(self._cache.load_overload, arguments)

    def save_overload(self, *arguments: Any) -> None:
        self._attempt(self._cache.save_overload, arguments)

    def _attempt(self, action: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        try:
            return action(*arguments)
        except Exception:  # unpickling a damaged file can raise anything
            # numba lists an entry before it writes it, so the index may now name an older kernel's file.
            with suppress(OSError):
                os.unlink(self._cache._cache_file._index_path)
            return None


def cached(kernel: Any) -> Any:
    """Keep a kernel's code on disk, if there is a place to write."""
    if not os.environ.get("PLINKMDR_NO_CACHE"):
        with suppress(RuntimeError):  # a read-only install with a read-only home
            kernel.enable_caching()
            kernel._cache = _Forgiving(kernel._cache)
    return kernel


def jit(function: Callable[..., Any], **options: Any) -> Any:
    """Compile on first use, and release the GIL."""
    function.__qualname__ += f"_{_KERNELS}"  # which names its files in the cache
    return cached(numba.njit(function, nogil=True, error_model="numpy", **options))


# For functions that only kernels call, and that allocate nothing.
inner = partial(jit, _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=False)
inline = partial(inner, forceinline=True)


def method(name: str) -> Any:
    """For kernels, `call(record, ...)`, which runs the function of that name in the named tuple's class."""

    def call(record: Any, *arguments: Any) -> Any:
        raise NotImplementedError(f"Only a kernel can call {name}.")

    options: Any = {"_nrt": False, "forceinline": True}

    @overload(call, jit_options=options, strict=False)
    def choose(record: Any, *arguments: Any) -> Any:
        target = getattr(record.instance_class, name)
        return lambda record, *arguments: target(record, *arguments)

    return call
