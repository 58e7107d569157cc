"""All that the GPU engine takes from numba-cuda, and the PTX instructions that it lacks."""

import warnings
from collections.abc import Callable
from importlib import import_module
from typing import Any

from llvmlite import ir
from numba import types

from plinkmdr.base.jit import cached

cuda: Any = import_module("numba.cuda")  # untyped, since its annotations are those of its simulator
intrinsic: Any = import_module("numba.cuda.extending").intrinsic
int32: Any = types.int32
larger = max
_I32 = ir.IntType(32)
_MMA = "mma.sync.aligned.m16n8k256.row.col.s32.b1.b1.s32.and.popc"

device = cuda.jit(device=True, forceinline=True)  # for functions that a whole warp runs in step
per_lane = device  # for those in which its lanes part ways


def kernel(function: Callable[..., None]) -> Any:
    """Compile on first use, and keep the code on disk as plinkmdr.jit does."""
    return cached(cuda.jit(function))


def launch(function: Any, blocks: tuple[int, int], threads: int, *arguments: Any) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*Grid size")  # it starts with a colour code
        function[blocks, threads](*arguments)


def _assemble(builder: Any, text: str, result: Any, values: list[Any], side_effect: bool = False) -> Any:
    registers = ["=r"] * len(getattr(result, "elements", [result])) + ["r"] * len(values)
    kind = ir.FunctionType(result, [_I32] * len(values))
    return builder.asm(kind, text, ",".join(registers), values, side_effect)


def _vector(builder: Any, values: Any, count: int) -> Any:
    """The address of the words from values[0][values[1]] on."""
    return builder.bitcast(builder.gep(values[0], [values[1]]), ir.VectorType(_I32, count).as_pointer())


@intrinsic
def pointer(typing_context: Any, array: Any, start: Any) -> Any:
    """To item `start` of a contiguous array. Indexing it costs no test for a negative index."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])

    return types.CPointer(array.dtype)(array, types.int64), emit


@intrinsic
def sad(typing_context: Any, a: Any, b: Any, c: Any) -> Any:
    """|a - b| + c."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _assemble(builder, "sad.s32 $0, $1, $2, $3;", _I32, values)

    return int32(int32, int32, int32), emit


@intrinsic
def mma(typing_context: Any, a: Any, b: Any, c: Any) -> Any:
    """c[row, column] + the bits set in both a[row] and b[column], for 16 rows and 8 columns of 256 bits.

    Lane 4g + t holds, of a, a word of rows g and g + 8 and then another of each; of b, the same two words of
    column g; and of c and the result, columns 2t and 2t + 1 of row g and then of row g + 8.
    """
    four = types.UniTuple(int32, 4)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        words = [builder.extract_value(value, k) for value in values for k in range(value.type.count)]
        text = _MMA + " {$0, $1, $2, $3}, {$4, $5, $6, $7}, {$8, $9}, {$10, $11, $12, $13};"
        result = _assemble(builder, text, ir.LiteralStructType([_I32] * 4), words, side_effect=True)
        return context.make_tuple(builder, four, [builder.extract_value(result, k) for k in range(4)])

    return four(four, types.UniTuple(int32, 2), four), emit


def _loader(count: int) -> Any:
    def load(typing_context: Any, words: Any, index: Any) -> Any:
        """The aligned words from a pointer's item `index` on, in one access."""

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            vector = builder.load(_vector(builder, values, count), align=4 * count)
            items = [builder.extract_element(vector, _I32(k)) for k in range(count)]
            return context.make_tuple(builder, signature.return_type, items)

        return types.UniTuple(int32, count)(words, types.int64), emit

    return intrinsic(load)


load2, load4 = _loader(2), _loader(4)


@intrinsic
def store4(typing_context: Any, words: Any, index: Any, four: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = ir.VectorType(_I32, 4)(None)
        for k in range(4):
            vector = builder.insert_element(vector, builder.extract_value(values[2], k), _I32(k))
        builder.store(vector, _vector(builder, values, 4), align=16)
        return context.get_dummy_value()

    return types.none(words, types.int64, types.UniTuple(int32, 4)), emit
