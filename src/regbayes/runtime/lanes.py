"""A SIMD vector of eight float32 lanes as a Numba type, with its operations.

LLVM's automatic vectoriser leaves loops over 20 or 30 topics slow. An explicit `<8 x float>` is
portable: it becomes one AVX register, or two on NEON and SSE.

Numba's disk cache does not notice edits here. After one, delete the `__pycache__` folders.
"""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INT = ir.IntType(32)
_BYTES, _INTS = ir.VectorType(ir.IntType(8), LANES), ir.VectorType(_INT, LANES)
_BYTE_STEPS = 255.0
"""A matrix of bytes holds probabilities: p is kept as the whole number nearest to 255 sqrt(p)."""
_ROUNDER = 1.5 * 2**23  # adding it leaves the nearest whole number in the last bits
_SHORT_LOG_2 = 355 / 512  # so short that its whole multiples are exact
_MAY_FUSE = ("contract",)  # a multiply with an add; nothing is reordered


def padded(n_topics: int) -> int:
    """Round a number of topics up to a multiple of the lane count."""
    return -(-n_topics // LANES) * LANES


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="float32x8")


_lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _is_matrix(array: Any) -> bool:
    return array.dtype in (types.float32, types.uint8) and array.ndim == 2 and array.layout == "C"


def _has_bytes(signature: Any) -> bool:
    return bool(signature.args[0].dtype == types.uint8)


def _from_steps(builder: Any, steps: Any) -> Any:
    root = builder.fmul(builder.sitofp(steps, _VECTOR), _VECTOR(1 / _BYTE_STEPS))
    return builder.fmul(root, root)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """A vector pointer to `matrix[row, column]`, the first three arguments. Not bounds-checked."""
    matrix = context.make_array(signature.args[0])(context, builder, arguments[0])
    index = [context.cast(builder, arguments[i], signature.args[i], types.intp) for i in (1, 2)]
    pointer = cgutils.get_item_pointer(context, builder, signature.args[0], matrix, index)
    return builder.bitcast(pointer, (_BYTES if _has_bytes(signature) else _VECTOR).as_pointer())


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, _INTS(order))


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Read the vector `matrix[row, column:column + 8]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        if not _has_bytes(signature):
            return builder.load(address, align=4)
        return _from_steps(builder, builder.zext(builder.load(address, align=1), _INTS))

    return (_lanes(matrix, row, column), emit) if _is_matrix(matrix) else None


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    """Write the vector `matrix[row, column:column + 8] = value`, and return it as it is kept."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, vector = _address(context, builder, signature, arguments), arguments[3]
        if not _has_bytes(signature):
            builder.store(vector, address, align=4)
            return vector
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        sqrt = cgutils.get_or_insert_function(builder.module, kind, "llvm.sqrt.v8f32")
        root = builder.fmul(builder.call(sqrt, [vector]), _VECTOR(_BYTE_STEPS), flags=_MAY_FUSE)
        steps = builder.fptosi(builder.fadd(root, _VECTOR(0.5), flags=_MAY_FUSE), _INTS)
        builder.store(builder.trunc(steps, _BYTES), address, align=1)
        return _from_steps(builder, steps)

    return (_lanes(matrix, row, column, value), emit) if _is_matrix(matrix) else None


@intrinsic
def prefetch(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Start fetching the cache line of `matrix[row, column]`. Any address is safe."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bytes_ = ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [bytes_, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        address = builder.bitcast(_address(context, builder, signature, arguments), bytes_)
        builder.call(function, [address, _INT(0), _INT(3), _INT(1)])  # read, keep, data
        return context.get_dummy_value()

    return (types.void(matrix, row, column), emit) if _is_matrix(matrix) else None


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """Make a vector with the same number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        scalar = context.cast(builder, arguments[0], signature.args[0], types.float32)
        vector = builder.insert_element(ir.Constant(_VECTOR, ir.Undefined), scalar, _INT(0))
        return _shuffle(builder, vector, [0] * LANES)

    return _lanes(value), emit


def _across_lanes(instruction: Callable[[Any, Any, Any], Any]) -> Any:
    """Make the function that combines a vector's lanes into one number, in a fixed order."""

    def typer(_: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            vector = arguments[0]
            for distance in (4, 2, 1):
                partner = _shuffle(builder, vector, [lane ^ distance for lane in range(LANES)])
                vector = instruction(builder, vector, partner)
            return builder.extract_element(vector, _INT(0))

        return types.float32(value), emit

    return intrinsic(typer)


@intrinsic
def tagged(_: Any, value: Any, column: Any) -> Any:
    """Overwrite the last 14 bits of each positive number with its column.

    The maximum of such numbers then also tells which column it came from.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = context.cast(builder, arguments[1], signature.args[1], types.int32)
        first = builder.insert_element(ir.Constant(_INTS, ir.Undefined), first, _INT(0))
        columns = builder.or_(_shuffle(builder, first, [0] * LANES), _INTS(list(range(LANES))))
        high = builder.and_(builder.bitcast(arguments[0], _INTS), _INTS([-1 << 14] * LANES))
        return builder.bitcast(builder.or_(high, columns), _VECTOR)

    return _lanes(value, column), emit


@intrinsic
def log(_: Any, value: Any) -> Any:
    """The natural logarithm of positive, normal numbers, to about a millionth.

    With x = 2^e m and m within a factor sqrt(2) of 1, log m = 2 atanh((m - 1) / (m + 1)).
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits, root_half, digits = builder.bitcast(arguments[0], _INTS), 0x3F3504F3, _INTS(23)
        e = builder.ashr(builder.sub(bits, _INTS(root_half)), digits)
        m = builder.bitcast(builder.sub(bits, builder.shl(e, digits)), _VECTOR)
        s = builder.fdiv(builder.fsub(m, _VECTOR(1.0)), builder.fadd(m, _VECTOR(1.0)))
        times_plus, square = partial(_times_plus, builder), builder.fmul(s, s)
        series = times_plus(square, _VECTOR(2 / 5), _VECTOR(2 / 3))
        series = times_plus(square, series, _VECTOR(2.0))
        return times_plus(builder.sitofp(e, _VECTOR), _VECTOR(math.log(2)), builder.fmul(s, series))

    return _lanes(value), emit


@intrinsic
def exp(_: Any, value: Any) -> Any:
    """The exponential of numbers within 80 of 0, to about the last bit. That of 0 is exactly 1.

    With x = n log 2 + r and |r| at most half of log 2, exp x = 2^n exp r.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        times_plus, x = partial(_times_plus, builder), arguments[0]
        shifted = times_plus(x, _VECTOR(1 / math.log(2)), _VECTOR(_ROUNDER))
        n = builder.fsub(shifted, _VECTOR(_ROUNDER))
        r = times_plus(n, _VECTOR(-_SHORT_LOG_2), x)
        r = times_plus(n, _VECTOR(_SHORT_LOG_2 - math.log(2)), r)
        series = _VECTOR(1 / math.factorial(7))
        for power in range(6, -1, -1):
            series = times_plus(series, r, _VECTOR(1 / math.factorial(power)))
        exponent = builder.shl(builder.bitcast(shifted, _INTS), _INTS(23))
        return builder.bitcast(builder.add(builder.bitcast(series, _INTS), exponent), _VECTOR)

    return _lanes(value), emit


def _times_plus(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return builder.fadd(builder.fmul(a, b, flags=_MAY_FUSE), c, flags=_MAY_FUSE)


def _lanewise(instruction: Callable[[Any, Any, Any], Any]) -> Any:
    def typer(_: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return instruction(builder, *arguments)

        return _lanes(left, right), emit

    return intrinsic(typer)


def _define_operator(symbol: Any, instruction: Callable[[Any, Any, Any], Any]) -> None:
    @type_callable(symbol)
    def _(context: Any) -> Any:
        return lambda left, right: _lanes if left == right == _lanes else None

    @lower_builtin(symbol, _LanesType, _LanesType)
    def _(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return instruction(builder, *arguments)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


total, largest = _across_lanes(ir.IRBuilder.fadd), _across_lanes(_larger)
maximum = _lanewise(_larger)
minimum = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_define_operator(operator.add, partial(ir.IRBuilder.fadd, flags=_MAY_FUSE))
_define_operator(operator.sub, partial(ir.IRBuilder.fsub, flags=_MAY_FUSE))
_define_operator(operator.mul, partial(ir.IRBuilder.fmul, flags=_MAY_FUSE))
_define_operator(operator.truediv, ir.IRBuilder.fdiv)
