"""Sixteen floats that kernels treat as one.

The sweep carries sixteen running sums through a loop. They must stay in vector registers, which
no loop over arrays persuades the compiler to do. LLVM lowers these types for any processor.
"""

import operator
from collections.abc import Callable
from itertools import product
from typing import Any, Protocol, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from subwindow._util.jit import jitable
from subwindow.search.sweep.room import Grid, Line, emit_read, pointer_to

LANES = 16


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


def _splat(typing: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_vector(value)(None), arguments[0], _INDEX(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, LANES)(None))

    return _LanesType(value)(value), emit


def _load_as(element: Any, line: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = pointer_to(builder, line, arguments[0], arguments[1:])
        convert = builder.fpext if element == types.float64 else builder.fptrunc

        def read(stored: Any) -> Any:
            values = builder.load(builder.bitcast(first, _vector(stored).as_pointer()), align=1)
            return convert(values, _vector(element))

        return emit_read(builder, line, arguments[0], read)

    return _LanesType(element)(line, types.intp), emit


def _load(typing: Any, line: Any, x: Any) -> Any:
    return _load_as(types.float64, line)


def _load_float32(typing: Any, line: Any, x: Any) -> Any:
    return _load_as(types.float32, line)


def _store(typing: Any, line: Any, x: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        first = pointer_to(builder, line, arguments[0], arguments[1:])
        builder.store(arguments[2], builder.bitcast(first, arguments[2].type.as_pointer()), align=1)

    return types.void(line, types.intp, _LanesType(line.element)), emit


def _store_turned(typing: Any, strip: Any, x: Any, lane: Any, rows: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        corner = pointer_to(builder, strip, arguments[0], arguments[1:3])
        a, b, c, d = cgutils.unpack_tuple(builder, arguments[3])

        def shuffle(first: Any, second: Any, *order: int) -> Any:
            return builder.shuffle_vector(first, second, ir.VectorType(_INDEX, 4)(order))

        for left, odd in product(range(0, LANES, 4), range(2)):
            order = [left + odd + i for i in (0, LANES, 2, LANES + 2)]
            upper, lower = shuffle(a, b, *order), shuffle(c, d, *order)
            for i in 0, 2:
                column = shuffle(upper, lower, i, i + 1, i + 4, i + 5)
                place = builder.gep(corner, [_INDEX(8 * LANES * (left + odd + i))])
                builder.store(column, builder.bitcast(place, column.type.as_pointer()), align=1)

    return types.void(strip, types.intp, types.intp, rows), emit


def _maximum(typing: Any, first: Any, second: Any) -> Any:
    return first(first, first), lambda _, to, __, x: _llvm(to, "maxnum", x[0].type, x, _ORDERED)


def _minimum(typing: Any, first: Any, second: Any) -> Any:
    return first(first, first), lambda _, to, __, x: _llvm(to, "minnum", x[0].type, x, _ORDERED)


def _magnitude(typing: Any, values: Any) -> Any:
    return values(values), lambda _, to, __, x: _llvm(to, "fabs", x[0].type, x)


def _multiply_add(typing: Any, first: Any, second: Any, third: Any) -> Any:
    return first(first, first, first), lambda _, to, __, x: _llvm(to, "fmuladd", x[0].type, x)


def _add_aside(typing: Any, first: Any, second: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        ones = arguments[0].type([1.0] * LANES)
        hidden = _llvm(builder, "arithmetic.fence", ones.type, [ones])  # or LLVM makes it a sum
        return _llvm(builder, "fmuladd", ones.type, [hidden, *arguments])

    return first(first, first), emit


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
load = cast(Callable[[Line, int], Lanes], intrinsic(_load))
"""``line[x : x + LANES]``, in float64."""
load_float32 = cast(Callable[[Line, int], Lanes], intrinsic(_load_float32))
store = cast(Callable[[Line, int, Lanes], None], intrinsic(_store))
"""``line[x : x + LANES] = values``."""
store_turned = cast(Callable[[Grid, int, int, tuple[Lanes, ...]], None], intrinsic(_store_turned))
"""``strip[x : x + LANES, lane : lane + 4] = rows.T``, for four rows of float64."""
maximum = cast(Callable[[Lanes, Lanes], Lanes], intrinsic(_maximum))
minimum = cast(Callable[[Lanes, Lanes], Lanes], intrinsic(_minimum))
magnitude = cast(Callable[[Lanes], Lanes], intrinsic(_magnitude))
multiply_add = cast(Callable[[Lanes, Lanes, Lanes], Lanes], intrinsic(_multiply_add))
add_aside = cast(Callable[[Lanes, Lanes], Lanes], intrinsic(_add_aside))
"""A sum by the processor's multipliers, for loops whose other sums and maxima fill its adders."""
total = cast(Callable[[Lanes], float], intrinsic(_total))
highest = cast(Callable[[Lanes], float], intrinsic(_highest))


@jitable
def padded(length: int) -> int:
    """A length rounded up to whole lanes."""
    return (length + LANES - 1) & -LANES
