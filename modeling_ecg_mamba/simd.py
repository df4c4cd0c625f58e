"""A vector of float32 lanes for Numba, with arithmetic and activation functions.

Explicit vectors stay in registers and do not depend on the auto-vectoriser. LLVM splits them to
fit the processor, so the same code serves AVX-512, AVX2 and NEON.
"""

import operator
from typing import Any

try:
    from llvmlite import ir
    from numba import njit, types
    from numba.core import cgutils
    from numba.extending import intrinsic, models, overload, register_model
except ImportError as error:  # in a try, or the Hub would demand it of every user
    raise ImportError("The CPU kernels need Numba.") from error

LANES = 32
LOG2_E = 1.4426950408889634
LN_2 = 0.6931471805599453

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)


class VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"float32x{LANES}")


vector = VectorType()
tile_type = types.CPointer(vector)


@register_model(VectorType)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: VectorType) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _as_vectors(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The operands, with each scalar copied to every lane."""
    vectors = []
    for value, kind in zip(values, signature.args, strict=True):
        if kind != vector:
            scalar = context.cast(builder, value, kind, types.float32)
            first = builder.insert_element(_FLOATS(None), scalar, ir.IntType(32)(0))
            value = builder.shuffle_vector(first, first, _INTEGERS(None))
        vectors.append(value)
    return vectors


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array_type, index_type = signature.args[:2]
    if array_type == tile_type:
        return builder.gep(values[0], [values[1]], source_etype=_FLOATS)
    array = context.make_array(array_type)(context, builder, values[0])
    index = [
        context.cast(builder, value, kind, types.intp)
        for value, kind in zip(cgutils.unpack_tuple(builder, values[1]), index_type, strict=True)
    ]
    item = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(item, _FLOATS.as_pointer())


@intrinsic
def tile(_: Any) -> Any:
    """LANES vectors of scratch space on the caller's stack, for `load` and `store` by row."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return cgutils.alloca_once(builder, _FLOATS, size=LANES)

    return tile_type(), emit


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The lanes that start at `array[index]`. The last axis must be contiguous."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4, typ=_FLOATS)

    return vector(array, index), emit


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    return types.void(array, index, vector), emit


@intrinsic
def splat(_: Any, scalar: Any) -> Any:
    return vector(scalar), lambda *call: _as_vectors(*call)[0]


@intrinsic
def row_sums(_: Any, rows: Any) -> Any:
    """A vector of the sums of a tile's rows: far fewer shuffles than summing each row alone."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def sums(first: int, count: int) -> Any:
            # `count` rows in one vector, each reduced to LANES / count neighbouring lanes
            if count == 1:
                row = builder.gep(values[0], [ir.IntType(32)(first)], source_etype=_FLOATS)
                return builder.load(row, typ=_FLOATS)
            pair = sums(first, count // 2), sums(first + count // 2, count // 2)
            width = LANES // count
            halves = ([i for i in range(2 * LANES) if i // width % 2 == half] for half in (0, 1))
            return builder.fadd(*(builder.shuffle_vector(*pair, _INTEGERS(h)) for h in halves))

        return sums(0, LANES)

    return vector(tile_type), emit


@intrinsic
def where_less(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b, *choices = _as_vectors(context, builder, signature, values)
        return builder.select(builder.fcmp_ordered("<", a, b), *choices)

    return vector(left, right, then, otherwise), emit


@intrinsic
def _add_to_exponent(_: Any, value: Any, low_bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits, power = (builder.bitcast(each, _INTEGERS) for each in values)
        shifted = builder.shl(power, _INTEGERS([23] * LANES))
        return builder.bitcast(builder.add(bits, shifted), _FLOATS)

    return vector(vector, vector), emit


def _define_operator(instruction: str, *operators: Any) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            operands = _as_vectors(context, builder, signature, values)
            # "contract" allows fused multiply-adds, and no reordering.
            return getattr(builder, instruction)(*operands, flags=("contract",))

        return vector(left, right), emit

    def choose(left, right):  # type: ignore[no-untyped-def]  # Numba compares the two signatures
        return (lambda left, right: apply(left, right)) if vector in (left, right) else None

    for each in operators:
        overload(each)(choose)


_define_operator("fadd", operator.add, operator.iadd)
_define_operator("fsub", operator.sub)
_define_operator("fmul", operator.mul, operator.imul)
_define_operator("fdiv", operator.truediv)


@njit(forceinline=True)
def exp2(x: Any) -> Any:
    """2**x within 2e-7, for x <= 0. It stops at 2**-64, well clear of the slow denormals."""
    x = where_less(x, -64.0, -64.0, x)
    rounded = x + 12582912.0  # 1.5 * 2**23: the nearest integer lands in the low bits
    f = x - (rounded - 12582912.0)
    slope = 0.69314698 + f * (0.24022242 + f * (0.055507336 + f * (0.009671513 + f * 0.0013264727)))
    return _add_to_exponent(1.0 + f * slope, rounded)


@njit(forceinline=True)
def _exp_of_minus_abs(x: Any) -> Any:
    return exp2(x * where_less(x, 0.0, LOG2_E, -LOG2_E))


@njit(forceinline=True)
def sigmoid(x: Any) -> Any:
    small = _exp_of_minus_abs(x)
    return where_less(x, 0.0, small, 1.0) / (1.0 + small)


@njit(forceinline=True)
def silu_slope(x: Any, sigmoid_of_x: Any) -> Any:
    return sigmoid_of_x * (1.0 + x * (1.0 - sigmoid_of_x))


@njit(forceinline=True)
def softplus(x: Any) -> Any:
    small = _exp_of_minus_abs(x)
    s = small / (2.0 + small)  # log(1 + small) = 2 atanh(s), with s <= 1/3
    q = s * s
    series = 2 + q * (2 / 3 + q * (2 / 5 + q * (2 / 7 + q * (2 / 9 + q * (2 / 11 + q * (2 / 13))))))
    return where_less(x, 0.0, 0.0, x) + s * series


@njit(forceinline=True)
def accumulate(array: Any, index: Any, value: Any) -> None:
    store(array, index, load(array, index) + value)
