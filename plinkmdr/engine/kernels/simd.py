"""Pointers and fixed-length vectors for numba.

LLVM lowers a vector of any power-of-two length to whatever the processor has: AVX-512, AVX2, SSE or NEON.
Operators work lane by lane and wrap on overflow; a scalar on the right stands for a vector full of it.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Pointer = Any  # to the first item of an array; `pointer + n` moves it n items on, and nothing checks bounds
Vector = Any
# Truth tables: an odd number of a, b and c; two or more of them; a if c else b.
ODD, MAJORITY, CHOICE = 0b10010110, 0b11101000, 0b11100100
_I32 = ir.IntType(32)
_FLOATS = {32: ir.FloatType(), 64: ir.DoubleType()}


class VectorType(types.Type):
    def __init__(self, dtype: Any, length: int) -> None:
        self.dtype, self.length = dtype, length
        super().__init__(f"{dtype}x{length}")

    @property
    def ir(self) -> ir.VectorType:
        item = _FLOATS[self.dtype.bitwidth] if self.is_float else ir.IntType(self.dtype.bitwidth)
        return ir.VectorType(item, self.length)

    @property
    def is_float(self) -> bool:
        return isinstance(self.dtype, types.Float)


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        super().__init__(manager, kind, kind.ir)


def declare(typer: Callable[..., Any]) -> Any:
    return intrinsic(prefer_literal=True)(typer)


def _primitive(define: Callable[..., Any]) -> Any:
    """Declare an intrinsic. `define` takes types, and gives the result's and `emit(builder, *values)`."""

    def typer(typing_context: Any, *kinds: Any) -> Any:
        result, emit = define(*kinds)

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            value = emit(builder, *_unpack(builder, values[0]))
            return context.get_dummy_value() if result is types.none else value

        return result(types.StarArgTuple.from_types(kinds)), generate

    typer.__name__ = define.__name__
    return declare(typer)


def _unpack(builder: Any, record: Any) -> list[Any]:
    return [builder.extract_value(record, i) for i in range(len(record.type.elements))]


def _resize(builder: Any, value: Any, signed: bool, target: Any) -> Any:
    source, item = (getattr(kind, "element", kind) for kind in (value.type, target))
    if not isinstance(item, ir.IntType):
        resize = builder.fptrunc if item == _FLOATS[32] else builder.fpext
        return (builder.sitofp if isinstance(source, ir.IntType) else resize)(value, target)
    widths = [source.width, item.width]
    if widths[0] == widths[1]:
        return value
    return (builder.trunc if widths[0] > widths[1] else builder.sext if signed else builder.zext)(
        value, target
    )


def _broadcast(builder: Any, value: Any, kind: VectorType) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    first = builder.insert_element(kind.ir(None), _resize(builder, value, True, kind.ir.element), _I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_I32, kind.length)(None))


def _compare(builder: Any, how: str, left: Any, right: Any, kind: VectorType) -> Any:
    compare = builder.fcmp_ordered if kind.is_float else builder.icmp_signed
    return compare(how, left, _broadcast(builder, right, kind))


@_primitive
def load(pointer: Any, length: Any) -> Any:
    kind = VectorType(pointer.dtype, length.literal_value)
    return kind, lambda b, at, _: b.load(b.bitcast(at, kind.ir.as_pointer()), align=1, typ=kind.ir)


@_primitive
def store(pointer: Any, vector: Any) -> Any:
    return types.none, lambda b, at, value: b.store(value, b.bitcast(at, vector.ir.as_pointer()), align=1)


@_primitive
def zeros(pointer: Any, length: Any) -> Any:
    """A vector of the pointer's item type."""
    kind = VectorType(pointer.dtype, length.literal_value)
    return kind, lambda *_: kind.ir(None)


@_primitive
def filled(pointer: Any, length: Any) -> Any:
    """A vector full of the pointer's first item."""
    kind = VectorType(pointer.dtype, length.literal_value)
    return kind, lambda b, at, _: _broadcast(b, b.load(at, typ=kind.ir.element), kind)


@_primitive
def local(pointer: Any, length: Any) -> Any:
    """Room on the stack for so many of the pointer's items."""

    def emit(b: Any, at: Any, _: Any) -> Any:
        room = cgutils.alloca_once(b, ir.ArrayType(ir.IntType(pointer.dtype.bitwidth), length.literal_value))
        room.align = 64
        return b.bitcast(room, at.type)

    return pointer, emit


@_primitive
def touch(pointer: Any) -> Any:
    """Read an item, for its cache line. Rows come far faster in their own order than in that of a list."""
    return types.none, lambda b, at: b.load_atomic(at, "monotonic", pointer.dtype.bitwidth // 8)


@_primitive
def prefetch(pointer: Any) -> Any:
    """Ask for a cache line, without waiting for it. Any address will do."""

    def emit(b: Any, at: Any) -> Any:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _I32, _I32, _I32])
        function = cgutils.get_or_insert_function(b.module, kind, "llvm.prefetch.p0")
        return b.call(function, [b.bitcast(at, cgutils.voidptr_t), _I32(0), _I32(3), _I32(1)])

    return types.none, emit


@_primitive
def convert(vector: Any, pointer: Any) -> Any:
    """The same values in the pointer's item type."""
    kind = VectorType(pointer.dtype, vector.length)
    return kind, lambda b, value, _: _resize(b, value, vector.is_float or vector.dtype.signed, kind.ir)


@_primitive
def view(vector: Any, dtype: Any) -> Any:
    """The same bits as lanes of another type."""
    kind = VectorType(dtype.dtype, vector.length * vector.dtype.bitwidth // dtype.dtype.bitwidth)
    return kind, lambda b, value, _: b.bitcast(value, kind.ir)


@_primitive
def join(low: Any, high: Any) -> Any:
    kind = VectorType(low.dtype, 2 * low.length)
    lanes = ir.VectorType(_I32, kind.length)(list(range(kind.length)))
    return kind, lambda b, x, y: b.shuffle_vector(x, y, lanes)


@_primitive
def weave(even: Any, odd: Any) -> Any:
    """Their lanes in turn."""
    kind = VectorType(even.dtype, 2 * even.length)
    lanes = ir.VectorType(_I32, kind.length)([k // 2 + k % 2 * even.length for k in range(kind.length)])
    return kind, lambda b, x, y: b.shuffle_vector(x, y, lanes)


def _pick(b: Any, lanes: Any, places: Any) -> Any:
    picked = lanes.type(None)
    for k in map(_I32, range(lanes.type.count)):
        picked = b.insert_element(picked, b.extract_element(lanes, b.extract_element(places, k)), k)
    return picked


@_primitive
def pick(vector: Any, places: Any) -> Any:
    """The lanes at those places. For 16 bytes it is one instruction."""
    return vector, _pick


@_primitive
def pair_products(left: Any, right: Any) -> Any:
    """Of lanes that each hold two int16: low times low, plus high times high. x86 takes one instruction."""
    halves, wide = (ir.VectorType(ir.IntType(bits), 2 * left.length) for bits in (16, 32))
    sides = [ir.VectorType(_I32, left.length)(list(range(side, wide.count, 2))) for side in (0, 1)]

    def emit(b: Any, *values: Any) -> Any:
        products = b.mul(*(b.sext(b.bitcast(_broadcast(b, value, left), halves), wide) for value in values))
        return b.add(*(b.shuffle_vector(products, products, side) for side in sides))

    return VectorType(types.int32, left.length), emit


@_primitive
def magnitude(vector: Any) -> Any:
    return vector, lambda b, x: b.select(
        _compare(b, "<", x, vector.ir(None), vector), (b.fneg if vector.is_float else b.neg)(x), x
    )


@_primitive
def larger(left: Any, right: Any) -> Any:
    return left, lambda b, x, y: b.select(_compare(b, ">", x, y, left), x, _broadcast(b, y, left))


@_primitive
def where_less(left: Any, right: Any, yes: Any, no: Any) -> Any:
    return yes, lambda b, x, y, then, otherwise: b.select(_compare(b, "<", x, y, left), then, otherwise)


def _flags(how: str, left: Any) -> Any:
    def emit(b: Any, x: Any, y: Any) -> Any:
        flags = _compare(b, how, x, y, left)
        return _resize(b, b.bitcast(flags, ir.IntType(left.length)), False, ir.IntType(64))

    return types.int64, emit


@_primitive
def at_least(left: Any, right: Any) -> Any:
    """A bit for each lane where left >= right."""
    return _flags(">=", left)


@_primitive
def equal(left: Any, right: Any) -> Any:
    """A bit for each lane where left == right."""
    return _flags("==", left)


@declare
def append(typing_context: Any, pointer: Any, vector: Any, mask: Any) -> Any:
    """Store the lanes, of 16 x 32 bits, whose bits are set, and give their number. It may write all 16."""

    def generate(context: Any, b: Any, signature: Any, values: Any) -> Any:
        at, lanes, bits = values
        if _has_avx512(context):
            flags = b.bitcast(b.trunc(bits, ir.IntType(16)), ir.VectorType(ir.IntType(1), 16))
            kind = ir.FunctionType(vector.ir, [vector.ir, vector.ir, flags.type])
            function = cgutils.get_or_insert_function(b.module, kind, "llvm.x86.avx512.mask.compress.v16i32")
            b.store(b.call(function, [lanes, lanes, flags]), b.bitcast(at, vector.ir.as_pointer()), align=4)
            return b.ctpop(bits)
        # LLVM's own compression goes through memory, so each half is permuted by a table.
        half, places = ir.VectorType(_I32, 8), ir.VectorType(ir.IntType(8), 8)
        orders = [places(sorted(range(8), key=lambda k: not byte >> k & 1)) for byte in range(256)]
        table = context.insert_unique_const(b.module, "set_bits_first", ir.ArrayType(places, 256)(orders))
        for first in (0, 8):
            byte = b.and_(b.lshr(bits, bits.type(first)), bits.type(255))
            order = b.zext(b.load(b.gep(table, [byte.type(0), byte])), half)
            own = b.shuffle_vector(lanes, lanes, half(list(range(first, first + 8))))
            b.store(_pick(b, own, order), b.bitcast(at, half.as_pointer()), align=4)
            at = b.gep(at, [b.ctpop(byte)])
        return b.ctpop(bits)

    return types.int64(pointer, vector, types.int64), generate


def _has_avx512(context: Any) -> bool:
    return "+avx512f" in context.codegen().magic_tuple()[2]


@_primitive
def popcount(vector: Any) -> Any:
    name = f"llvm.ctpop.v{vector.length}i{vector.dtype.bitwidth}"
    kind = ir.FunctionType(vector.ir, [vector.ir])
    return vector, lambda b, x: b.call(cgutils.get_or_insert_function(b.module, kind, name), [x])


@_primitive
def add_product(total: Any, left: Any, right: Any) -> Any:
    """total + left * right in floats. Whether it rounds once or twice depends on the processor."""
    fused = ["contract"]
    return total, lambda b, t, x, y: b.fadd(t, b.fmul(x, _broadcast(b, y, total), flags=fused), flags=fused)


@_primitive
def lowest_bit(mask: Any) -> Any:
    return types.int64, lambda b, x: b.cttz(x, ir.IntType(1)(1))


@_primitive
def unknown_one() -> Any:
    """1, but LLVM cannot tell, so it does not unroll a loop with this step. Short loops mispredict less."""
    word = ir.IntType(64)
    return types.int64, lambda b: b.asm(
        ir.FunctionType(word, [word]), "", "=r,0", [word(1)], side_effect=False
    )


@declare
def bitwise(typing_context: Any, a: Any, b: Any, c: Any, table: Any) -> Any:
    """ODD, MAJORITY or CHOICE of each bit of three vectors of 16 x 32 bits."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        x, y, z = (_broadcast(builder, value, a) for value in values[:3])
        if _has_avx512(context):  # LLVM finds this instruction only in part
            kind = ir.FunctionType(a.ir, [a.ir, a.ir, a.ir, _I32])
            function = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.avx512.pternlog.d.512")
            return builder.call(function, [x, y, z, _I32(table.literal_value)])
        differ = builder.xor(x, y)
        return {
            ODD: builder.xor(differ, z),
            MAJORITY: builder.or_(builder.and_(x, y), builder.and_(z, differ)),
            CHOICE: builder.xor(y, builder.and_(z, differ)),
        }[table.literal_value]

    return a(a, b, c, table), generate


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    def result(left: Any, right: Any) -> Any:
        fits = isinstance(left, VectorType) and (right == left or isinstance(right, types.Number))
        return left if fits else None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = signature.args[0]
        name = "ashr" if instruction == "lshr" and kind.dtype.signed else instruction
        return getattr(builder, "f" * kind.is_float + name)(values[0], _broadcast(builder, values[1], kind))

    type_callable(function)(lambda context: result)
    lower_builtin(function, VectorType, types.Any)(generate)


for _name in ("add", "sub", "mul", "and_", "or_", "xor"):
    _define_operator(getattr(operator, _name), _name)
_define_operator(operator.iadd, "add")
_define_operator(operator.isub, "sub")
_define_operator(operator.truediv, "div")  # of floats
_define_operator(operator.lshift, "shl")
_define_operator(operator.rshift, "lshr")


def _define_offset(function: Callable[..., Any], sign: int) -> None:
    def result(pointer: Any, items: Any) -> Any:
        return pointer if isinstance(pointer, types.CPointer) and isinstance(items, types.Integer) else None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        items = context.cast(builder, values[1], signature.args[1], types.int64)
        return builder.gep(values[0], [builder.mul(items, items.type(sign))])

    type_callable(function)(lambda context: result)
    lower_builtin(function, types.CPointer, types.Integer)(generate)


_define_offset(operator.add, 1)
_define_offset(operator.sub, -1)
