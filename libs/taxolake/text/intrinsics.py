"""Processor instructions that numba does not emit by itself."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 16
"""float32 values in one cache line, and in one AVX-512 register. LLVM splits them on narrower machines."""

_INT, _VECTOR = ir.IntType(32), ir.VectorType(ir.FloatType(), LANES)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, pointee: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), pointee.as_pointer())


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start fetching `array[index]` into the cache."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, ir.IntType(8))
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INT(0), _INT(3), _INT(1)])

    return types.void(array, types.int64), emit


@intrinsic
def load_lanes(typing: Any, array: Any, index: Any) -> Any:
    """`array[index : index + LANES]`, in a register."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments, _VECTOR), align=4)

    return _Lanes()(array, types.int64), emit


@intrinsic
def load_short_lanes(typing: Any, array: Any, index: Any) -> Any:
    """The LANES integers of 16 bits that start at `array[index]`, as floats."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, ir.VectorType(ir.IntType(16), LANES))
        return builder.sitofp(builder.load(address, align=2), _VECTOR)

    return _Lanes()(array, types.int64), emit


@intrinsic
def store_lanes(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments, _VECTOR), align=4)

    return types.void(array, types.int64, lanes), emit


@intrinsic
def add_scaled(typing: Any, total: Any, factor: Any, lanes: Any) -> Any:
    """`total + factor * lanes`, not fused, so that every processor rounds alike."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), arguments[1], _INT(0))
        spread = builder.shuffle_vector(first, first, ir.VectorType(_INT, LANES)([0] * LANES))
        return builder.fadd(arguments[0], builder.fmul(spread, arguments[2]))

    return total(total, types.float32, lanes), emit
