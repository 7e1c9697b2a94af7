"""Sixteen float32 values that kernels treat as one number.

LLVM vectorises only innermost loops, and keeps their sums in memory. Our hot loops run over
paths, taps or symbols *inside* a block of samples, with the sums in registers, so they name their
vectors. LLVM maps them onto whatever the processor has: AVX-512, AVX2 or NEON.

`+`, `-`, `*` and `/` work between lanes, and between lanes and plain numbers.
"""

import ctypes
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from uwasim.core.arrays import Singles

WIDTH = 16
Lanes = Any

_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INT32 = ir.IntType(32)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Lanes")


class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


register_model(_LanesType)(_LanesModel)
_LANES = _LanesType()


def whole_blocks(count: int) -> int:
    """Round a count of samples up to a multiple of the width."""
    return -(-count // WIDTH) * WIDTH


def aligned_rows(rows: int, length: int) -> Singles:
    """Allocate rows of at least this length, each starting a cache line.

    They are an odd number of lines apart, so that they do not compete for the same cache sets.
    """
    stride = whole_blocks(length) | WIDTH
    room = np.empty(rows * stride + WIDTH, np.float32)
    skipped = -ctypes.addressof(ctypes.c_char.from_buffer(room.data)) // room.itemsize % WIDTH
    return room[skipped : skipped + rows * stride].reshape(rows, stride)


def _shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INT32, WIDTH)(order))


def _as_vector(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    if numba_type == _LANES:
        return value
    single = context.cast(builder, value, numba_type, types.float32)
    first_lane = builder.insert_element(_VECTOR(ir.Undefined), single, _INT32(0))
    return _shuffle(builder, first_lane, first_lane, [0] * WIDTH)


def _on_vectors(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Adapt an emitter of vector IR to Numba's code generator, spreading any plain number."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = zip(values, signature.args, strict=True)
        return emit(builder, *(_as_vector(context, builder, *operand) for operand in operands))

    return generate


def _unary(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda _, a: (_LANES(a), _on_vectors(emit)))


def _binary(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda _, a, b: (_LANES(a, b), _on_vectors(emit)))


def _llvm_call(builder: Any, name: str, operand: Any) -> Any:
    function = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(_VECTOR, [_VECTOR]), f"llvm.{name}.v{WIDTH}f32"
    )
    return builder.call(function, [operand])


def _define_operator(python_operator: Any, instruction: str) -> None:
    # "contract" lets a product and a sum fuse into one instruction.
    generate = _on_vectors(
        lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"])
    )
    type_callable(python_operator)(lambda _: lambda a, b: _LANES if _LANES in (a, b) else None)
    for operands in (_LANES, _LANES), (_LANES, types.Number), (types.Number, _LANES):
        lower_builtin(python_operator, *operands)(generate)


_define_operator(operator.add, "fadd")
_define_operator(operator.iadd, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")

splat = _unary(lambda _, a: a)
rounded = _unary(lambda builder, a: _llvm_call(builder, "rint", a))
root = _unary(lambda builder, a: _llvm_call(builder, "sqrt", a))
least = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
greatest = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Point at the element of a contiguous array that the second argument counts to."""
    array = context.make_array(signature.args[0])(context, builder, values[0])
    return builder.bitcast(builder.gep(array.data, [values[1]]), _VECTOR.as_pointer())


def _holds(array: Any, dtype: Any) -> bool:
    return bool(array.dtype == dtype and array.layout == "C")


def _type_ramp(_: Any) -> Any:
    return _LANES(), lambda *_: _VECTOR([float(lane) for lane in range(WIDTH)])


def _type_load(_: Any, array: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return (_LANES(array, types.intp), generate) if _holds(array, types.float32) else None


def _type_store(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    signature = types.void(array, types.intp, _LANES)
    return (signature, generate) if _holds(array, types.float32) else None


def _type_store_complex(_: Any, array: Any, start: Any, real: Any, imag: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values)
        order = [lane + part for lane in range(WIDTH) for part in (0, WIDTH)]
        for half in range(2):
            mixed = _shuffle(
                builder, values[2], values[3], order[half * WIDTH : (half + 1) * WIDTH]
            )
            builder.store(mixed, builder.gep(address, [_INT32(half)]), align=4)

    signature = types.void(array, types.intp, _LANES, _LANES)
    return (signature, generate) if _holds(array, types.complex64) else None


ramp = intrinsic(_type_ramp)  # ramp() is 0, 1, ... 15
load = intrinsic(_type_load)  # load(array, start) reads 16 values; start is a flat index
store = intrinsic(_type_store)  # store(array, start, lanes)
store_complex = intrinsic(_type_store_complex)  # store_complex(array, start, real, imag)
