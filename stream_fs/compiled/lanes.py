"""Short vectors for kernels. Arithmetic on them reads like NumPy's and compiles to SIMD instructions."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.datamodel import models
from numba.extending import overload, register_model

from stream_fs.compiled import inner, intrinsic

#: Integers that are compared at once. A tile holds this many points, and a bitmap has a word for each tile.
TILE = 16
EVERY_LANE = 2**TILE - 1
#: Words of a bitmap that are combined at once.
CHUNK = 64
#: Items of 64 bits in a cache line.
LINE = 8
#: For annotations. A scalar operand stands for itself in every lane.
Lanes = Any


def aligned_zeros(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """Starts on a cache line. NumPy's own arrays do not, and each load would then straddle two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.zeros(size + 64, np.uint8)
    start = -room.__array_interface__["data"][0] % 64
    return room[start : start + size].view(dtype).reshape(shape)


def padded(count: int) -> int:
    """Rounded up to whole runs of lanes."""
    return count + -count % TILE


class _LanesType(types.Type):
    def __init__(self, dtype: types.Type, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"lanes({dtype} x {count})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        super().__init__(
            manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), lanes.count)
        )


_INTEGERS = _LanesType(types.int32, TILE)
_I32 = ir.IntType(32)


def _spread(context: Any, builder: Any, value: Any, given: Any, lanes: _LanesType) -> Any:
    if isinstance(given, _LanesType):
        return value
    empty = ir.Constant(context.get_value_type(lanes), ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, given, lanes.dtype), _I32(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_I32, lanes.count), None))


def _lanewise(build: Callable[..., Any], *, compares: bool = False) -> Any:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        lanes = left if isinstance(left, _LanesType) else right

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            operands = [
                _spread(context, builder, *pair, lanes) for pair in zip(args, signature.args, strict=True)
            ]
            return build(builder, *operands, isinstance(lanes.dtype, types.Float))

        return (_LanesType(types.boolean, lanes.count) if compares else lanes)(left, right), generate

    return apply


def _define(symbol: Any, apply: Any) -> None:
    @overload(symbol, jit_options={"forceinline": True})
    def choose(left, right):  # type: ignore[no-untyped-def]
        if isinstance(left, _LanesType) or isinstance(right, _LanesType):
            return lambda left, right: apply(left, right)
        return None


def _arithmetic(on_integers: str, on_floats: str = "") -> Any:
    return _lanewise(
        lambda builder, a, b, floats: getattr(builder, on_floats if floats else on_integers)(a, b)
    )


def _compare(builder: Any, sign: str, a: Any, b: Any, floats: bool) -> Any:
    return (builder.fcmp_ordered if floats else builder.icmp_signed)(sign, a, b)


def _comparison(sign: str) -> Any:
    return _lanewise(lambda builder, a, b, floats: _compare(builder, sign, a, b, floats), compares=True)


def _extreme(sign: str) -> Any:
    return _lanewise(
        lambda builder, a, b, floats: builder.select(_compare(builder, sign, a, b, floats), a, b)
    )


for _symbol, _apply in {
    operator.add: _arithmetic("add", "fadd"),
    operator.sub: _arithmetic("sub", "fsub"),
    operator.mul: _arithmetic("mul", "fmul"),
    operator.truediv: _arithmetic("", "fdiv"),
    operator.and_: _arithmetic("and_"),
    operator.or_: _arithmetic("or_"),
    operator.xor: _arithmetic("xor"),
    operator.lshift: _arithmetic("shl"),
    operator.rshift: _arithmetic("ashr"),
    operator.eq: _comparison("=="),
    operator.ne: _comparison("!="),
    operator.lt: _comparison("<"),
    operator.le: _comparison("<="),
    operator.gt: _comparison(">"),
}.items():
    _define(_symbol, _apply)

minimum = _extreme("<")
maximum = _extreme(">")


def _greater_halves(builder: Any, first: Any, second: Any, _: bool) -> Any:
    a, b = (builder.bitcast(lanes, ir.VectorType(ir.IntType(16), 2 * TILE)) for lanes in (first, second))
    return builder.bitcast(builder.select(builder.icmp_unsigned(">", a, b), a, b), first.type)


#: Takes the upper 16 bits and the lower 16 each on their own.
maximum_by_halves = _lanewise(_greater_halves)


@intrinsic
def absolute(_: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        negative = builder.icmp_signed("<", args[0], ir.Constant(args[0].type, None))
        return builder.select(negative, builder.neg(args[0]), args[0])

    return lanes(lanes), generate


@intrinsic
def where(_: Any, condition: Any, chosen: Any, other: Any) -> Any:
    lanes = chosen if isinstance(chosen, _LanesType) else _INTEGERS

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        options = [_spread(context, builder, args[at], signature.args[at], lanes) for at in (1, 2)]
        return builder.select(args[0], *options)

    return lanes(condition, chosen, other), generate


def _filler(lanes: _LanesType) -> Any:
    @intrinsic
    def fill(_: Any, value: Any) -> Any:
        return lanes(value), lambda context, builder, _, args: _spread(
            context, builder, args[0], value, lanes
        )

    return fill


filled = _filler(_INTEGERS)
filled_chunk = _filler(_LanesType(types.uint16, CHUNK))
filled_line = _filler(_LanesType(types.uint64, LINE))


def _conversion(instruction: str, result: _LanesType) -> Any:
    @intrinsic
    def convert(_: Any, lanes: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return getattr(builder, instruction)(args[0], context.get_value_type(result))

        return result(lanes), generate

    return convert


to_float = _conversion("sitofp", _LanesType(types.float32, TILE))
truncated = _conversion("fptosi", _INTEGERS)
widened = _conversion("sext", _LanesType(types.int64, TILE))


@intrinsic
def from_bits(_: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = context.cast(builder, args[0], word, types.Integer.from_bitwidth(TILE))
        return builder.bitcast(bits, ir.VectorType(ir.IntType(1), TILE))

    return _LanesType(types.boolean, TILE)(word), generate


@intrinsic
def to_bits(_: Any, flags: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word = builder.bitcast(args[0], ir.IntType(flags.count))
        return word if flags.count == 64 else builder.zext(word, ir.IntType(64))

    return types.uint64(flags), generate


@inner
def any_of(lanes: Lanes) -> bool:
    return to_bits(lanes != 0) != 0


def _pointer(context: Any, builder: Any, signature: Any, args: Any, count: int) -> Any:
    """To the `count` items of a contiguous array that begin at a tuple of indexes, or at a flat position."""
    array_type, place_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, args[0])
    if isinstance(place_type, types.Integer):
        first = builder.gep(array.data, [context.cast(builder, args[1], place_type, types.intp)])
    else:
        indexes = zip(cgutils.unpack_tuple(builder, args[1]), place_type, strict=True)
        places = [context.cast(builder, index, given, types.intp) for index, given in indexes]
        first = cgutils.get_item_pointer(context, builder, array_type, array, places)
    vector = ir.VectorType(context.get_data_type(array_type.dtype), count)
    return builder.bitcast(first, vector.as_pointer()), vector


def _loader(count: int) -> Any:
    @intrinsic
    def load(_: Any, array: Any, place: Any) -> Any:
        widens = array.dtype in (types.int8, types.int16) and count == TILE
        lanes = _LanesType(types.int32 if widens else array.dtype, count)

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            pointer, vector = _pointer(context, builder, signature, args, count)
            loaded = builder.load(pointer, align=1, typ=vector)
            return builder.sext(loaded, context.get_value_type(lanes)) if widens else loaded

        return lanes(array, place), generate

    return load


load = _loader(TILE)
load_chunk = _loader(CHUNK)
load_line = _loader(LINE)


@intrinsic
def prefetch(_: Any, array: Any, place: Any) -> Any:
    """Asks for an item's cache line, without waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = builder.bitcast(_pointer(context, builder, signature, args, 1)[0], cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, _I32, _I32, _I32])
        for_reading, into_second_level, as_data = _I32(0), _I32(2), _I32(1)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [pointer, for_reading, into_second_level, as_data])
        return context.get_dummy_value()

    return types.none(array, place), generate


@intrinsic
def store(_: Any, array: Any, indexes: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _pointer(context, builder, signature, args, lanes.count)[0], align=1)
        return context.get_dummy_value()

    return types.none(array, indexes, lanes), generate


def _summed(builder: Any, vector: Any) -> Any:
    element = vector.type.element
    name = f"llvm.vector.reduce.add.v{vector.type.count}i{element.width}"
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(element, [vector.type]), name)
    return builder.call(function, [vector])


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    result = types.Integer.from_bitwidth(lanes.dtype.bitwidth)
    return result(lanes), lambda context, builder, _, args: _summed(builder, args[0])


@intrinsic
def ones(_: Any, lanes: Any) -> Any:
    """The number of set bits in each lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector, name = args[0].type, f"llvm.ctpop.v{lanes.count}i{lanes.dtype.bitwidth}"
        function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(vector, [vector]), name)
        return builder.call(function, args)

    return lanes(lanes), generate
