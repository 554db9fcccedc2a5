"""Sixteen floats that kernels treat as one.

The sweep carries sixteen running sums through a loop. They must stay in vector registers, which
no loop over arrays persuades the compiler to do. LLVM lowers these types for any processor.
Nothing here checks an index, and every array is in C order.
"""

import operator
from collections.abc import Callable
from itertools import product
from typing import Any, Protocol, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

LANES = 16
Array = NDArray[Any]


class Lanes(Protocol):
    def __add__(self, other: "Lanes") -> "Lanes": ...
    def __sub__(self, other: "Lanes") -> "Lanes": ...


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any) -> None:
        super().__init__(f"Lanes[{element}]")
        self.element = element


_INDEX = ir.IntType(32)
# Maximum is one instruction only if there is no NaN. Such maps are refused on their sums alone.
_ORDERED = ("nnan", "nsz")


def _vector(element: Any) -> Any:
    return ir.VectorType(ir.DoubleType() if element == types.float64 else ir.FloatType(), LANES)


register_model(_LanesType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, _vector(kind.element))
)


def _llvm(builder: Any, name: str, result: Any, arguments: Any, flags: tuple[str, ...] = ()) -> Any:
    bits = 64 if arguments[-1].type.element == ir.DoubleType() else 32
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f{bits}")
    return builder.call(function, arguments, fastmath=flags)


def _pointer(context: Any, builder: Any, kind: Any, array: Any, *index: Any) -> Any:
    view = context.make_array(kind)(context, builder, array)
    return cgutils.get_item_pointer(context, builder, kind, view, index)


def _splat(typing: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_vector(value)(None), arguments[0], _INDEX(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, LANES)(None))

    return _LanesType(value)(value), emit


def _load_as(element: Any, array: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = _pointer(context, builder, array, *arguments)
        values = builder.load(builder.bitcast(first, _vector(array.dtype).as_pointer()), align=1)
        convert = builder.fpext if element == types.float64 else builder.fptrunc
        return convert(values, _vector(element))

    return _LanesType(element)(array, *[types.intp] * array.ndim), emit


def _load(typing: Any, array: Any, row: Any, column: Any) -> Any:
    return _load_as(types.float64, array)


def _load_float32(typing: Any, array: Any, row: Any, column: Any) -> Any:
    return _load_as(types.float32, array)


def _load_line(typing: Any, line: Any, column: Any) -> Any:
    return _load_as(types.float64, line)


def _transpose(typing: Any, block: Any, array: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        zero, pair = cgutils.intp_t(0), ir.VectorType(ir.DoubleType(), 2)
        source = _pointer(context, builder, block, arguments[0], zero, zero)
        target = _pointer(context, builder, array, *arguments[1:], zero)

        def at(first: Any, y: int, x: int, kind: Any) -> Any:
            return builder.bitcast(builder.gep(first, [_INDEX(y * LANES + x)]), kind.as_pointer())

        def shuffle(first: Any, second: Any, *order: int) -> Any:
            return builder.shuffle_vector(first, second, ir.VectorType(_INDEX, 4)(order))

        for x, y in product(range(0, LANES, 2), range(0, LANES, 4)):
            a, b, c, d = (builder.load(at(source, y + i, x, pair), align=1) for i in range(4))
            evens, odds = shuffle(a, c, 0, 1, 2, 3), shuffle(b, d, 0, 1, 2, 3)
            for i in range(2):
                column = shuffle(evens, odds, i, 4 + i, 2 + i, 6 + i)
                builder.store(column, at(target, x + i, y, column.type), align=1)

    return types.void(block, array, types.intp), emit


def _store(typing: Any, array: Any, row: Any, column: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        first = _pointer(context, builder, array, *arguments[:3])
        builder.store(arguments[3], builder.bitcast(first, arguments[3].type.as_pointer()), align=1)

    return types.void(array, types.intp, types.intp, _LanesType(array.dtype)), emit


def _maximum(typing: Any, first: Any, second: Any) -> Any:
    return first(first, first), lambda _, to, __, x: _llvm(to, "maxnum", x[0].type, x, _ORDERED)


def _magnitude(typing: Any, values: Any) -> Any:
    return values(values), lambda _, to, __, x: _llvm(to, "fabs", x[0].type, x)


def _multiply_add(typing: Any, first: Any, second: Any, third: Any) -> Any:
    return first(first, first, first), lambda _, to, __, x: _llvm(to, "fmuladd", x[0].type, x)


def _total(typing: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zero = arguments[0].type.element(-0.0)
        return _llvm(builder, "vector.reduce.fadd", zero.type, [zero, *arguments], ("reassoc",))

    return values.element(values), emit


def _highest(typing: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _llvm(builder, "vector.reduce.fmax", arguments[0].type.element, arguments, _ORDERED)

    return values.element(values), emit


def _define_operator(symbol: Any, instruction: str) -> None:
    def result(first: Any, second: Any) -> Any:
        return first if isinstance(first, _LanesType) and first == second else None

    type_callable(symbol)(lambda context: result)
    lower = lower_builtin(symbol, _LanesType, _LanesType)
    lower(lambda context, builder, signature, pair: getattr(builder, instruction)(*pair))


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")

splat = cast(Callable[[Any], Lanes], intrinsic(_splat))
"""One value in every lane."""
load = cast(Callable[[Array, int, int], Lanes], intrinsic(_load))
"""``array[row, column : column + LANES]``, in float64."""
load_float32 = cast(Callable[[Array, int, int], Lanes], intrinsic(_load_float32))
load_line = cast(Callable[[Array, int], Lanes], intrinsic(_load_line))
"""The same of an array of one dimension."""
transpose = cast(Callable[[Array, Array, int], None], intrinsic(_transpose))
"""``array[row : row + LANES] = block.T``, where both are float64 and have a column a lane."""
store = cast(Callable[[Array, int, int, Lanes], None], intrinsic(_store))
"""``array[row, column : column + LANES] = values``."""
maximum = cast(Callable[[Lanes, Lanes], Lanes], intrinsic(_maximum))
magnitude = cast(Callable[[Lanes], Lanes], intrinsic(_magnitude))
multiply_add = cast(Callable[[Lanes, Lanes, Lanes], Lanes], intrinsic(_multiply_add))
total = cast(Callable[[Lanes], float], intrinsic(_total))
highest = cast(Callable[[Lanes], float], intrinsic(_highest))
