"""Sixteen float32 values that a kernel handles as one number.

The compiler vectorises only innermost loops, which forces running sums through memory. With this type they stay in
registers. LLVM maps it onto whatever vector unit the processor has. Nothing here checks bounds.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16

_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _Lanes(types.Type):
    pass


_lanes = _Lanes("tcomplete_lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    return builder.bitcast(builder.gep(array.data, [values[1]]), _VECTOR.as_pointer())


def _load(_: Any, array: Any, at: Any) -> Any:
    """The values of a contiguous float32 array from flat index `at` on."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return _lanes(array, types.intp), build


def _store(_: Any, array: Any, at: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    return types.void(array, types.intp, _lanes), build


def _pick(_: Any, array: Any, bases: Any, offsets: Any, at: Any) -> Any:
    """array[bases[lane] + offsets[at + lane]] in each lane, by flat uint32 indices."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = [context.make_array(signature.args[n])(context, builder, values[n]).data for n in range(3)]
        starts, picked = (data[1], builder.gep(data[2], [values[3]])), _VECTOR(None)
        for lane in map(ir.IntType(32), range(LANES)):
            index = builder.add(*(builder.load(builder.gep(start, [lane])) for start in starts))
            value = builder.load(builder.gep(data[0], [builder.zext(index, ir.IntType(64))]))
            picked = builder.insert_element(picked, value, lane)
        return picked

    return _lanes(array, bases, offsets, types.intp), build


def _spread(_: Any, value: Any) -> Any:
    """One number in every lane."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), values[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _lanes(types.float32), build


def _define(function: Any, instruction: str) -> None:
    type_callable(function)(lambda _: lambda a, b: _lanes if a == b == _lanes else None)
    lower_builtin(function, _Lanes, _Lanes)(
        lambda context, builder, signature, values: getattr(builder, instruction)(*values, flags=["contract"])
    )


load: Any = intrinsic(_load)
store: Any = intrinsic(_store)
pick: Any = intrinsic(_pick)
spread: Any = intrinsic(_spread)
_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
