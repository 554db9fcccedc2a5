"""Sixteen float64 values that kernels treat as one.

The sweep carries sixteen running sums through a loop. They must stay in vector registers, which
no loop over arrays persuades the compiler to do. LLVM lowers these types for any processor.
Nothing here checks an index.
"""

import operator
from collections.abc import Callable
from typing import Any, Protocol, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import NDArray

LANES = 16
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_INDEX = ir.IntType(32)

Array = NDArray[Any]


class Lanes(Protocol):
    def __add__(self, other: "Lanes") -> "Lanes": ...


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_lanes = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, kind: Any, array: Any, row: Any, column: Any) -> Any:
    view = context.make_array(kind)(context, builder, array)
    return cgutils.get_item_pointer(context, builder, kind, view, [row, column])


def _splat(typing: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], _INDEX(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, LANES)(None))

    return _lanes(types.float64), emit


def _load(typing: Any, array: Any, row: Any, column: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        stored = ir.VectorType(context.get_data_type(array.dtype), LANES)
        pointer = builder.bitcast(
            _address(context, builder, array, *arguments), stored.as_pointer()
        )
        values = builder.load(pointer, align=1)
        return values if stored == _VECTOR else builder.fpext(values, _VECTOR)

    return _lanes(array, types.intp, types.intp), emit


def _load_column(typing: Any, array: Any, column: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        top = _address(context, builder, array, arguments[0], cgutils.intp_t(0), arguments[1])
        values = _VECTOR(None)
        for lane in range(LANES):
            value = builder.load(builder.gep(top, [_INDEX(lane * LANES)]))
            values = builder.insert_element(values, value, _INDEX(lane))
        return values

    return _lanes(array, types.intp), emit


def _store(typing: Any, array: Any, row: Any, column: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _address(context, builder, array, *arguments[:3])
        builder.store(arguments[3], builder.bitcast(pointer, _VECTOR.as_pointer()), align=1)

    return types.void(array, types.intp, types.intp, values), emit


def _maximum(typing: Any, first: Any, second: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments), *arguments)

    return _lanes(first, second), emit


def _add(typing: Any, first: Any, second: Any) -> Any:
    return _lanes(first, second), lambda context, builder, signature, pair: builder.fadd(*pair)


splat = cast(Callable[[float], Lanes], intrinsic(_splat))
"""One value in every lane."""
load = cast(Callable[[Array, int, int], Lanes], intrinsic(_load))
"""``array[row, column : column + LANES]`` of a float32 or float64 array in C order."""
load_column = cast(Callable[[Array, int], Lanes], intrinsic(_load_column))
"""``array[:, column]`` of a square float64 array with a row for each lane."""
store = cast(Callable[[Array, int, int, Lanes], None], intrinsic(_store))
"""``array[row, column : column + LANES] = values``, in float64."""
maximum = cast(Callable[[Lanes, Lanes], Lanes], intrinsic(_maximum))
add = intrinsic(_add)


def _plus(first: Any, second: Any) -> Any:
    return (lambda first, second: add(first, second)) if first == second == _lanes else None


overload(operator.add, strict=False)(_plus)
