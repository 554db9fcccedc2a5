"""Qualities behind a function pointer, so that the loop is compiled once, and each quality once."""

import ctypes
from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload
from numpy.typing import NDArray

from subwindow._util.jit import JITABLE, callback, lean_kernel
from subwindow.search.boxset import Box, BoxSet
from subwindow.search.dispatch import Bounded, bound, is_compilable, rounding_of, score
from subwindow.search.rounding import Rounding

# After the quality's fields come a set's eight numbers, whether it is one box, and the floor.
ARGUMENTS = (*[types.int64] * 9, types.float64)
_PROTOTYPE = ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_int64] * 10, ctypes.c_double)
_ROOM = 4096  # bytes, for a quality's fields


class _Addresses(NamedTuple):
    score_function: int
    bound_function: int
    fields: int

    def score(self, box: Box, floor: float) -> float:
        x0, y0, x1, y1 = box
        return _call(self.score_function, (self.fields, x0, x0, y0, y0, x1, x1, y1, y1, 1), floor)

    def bound(self, boxes: BoxSet, floor: float) -> float:
        (a, b), (c, d), (e, f), (g, h) = boxes
        return _call(self.bound_function, (self.fields, a, b, c, d, e, f, g, h, 0), floor)


class Linked(_Addresses):
    """A compiled quality of any kind, which kernels and Python can both call."""

    rounding: Rounding
    owners: tuple[object, ...]  # of the memory at the addresses

    @classmethod
    def of(cls, functions: tuple[Any, Any], fields: NDArray[Any], quality: Bounded) -> "Linked":
        linked = cls(functions[0].address, functions[1].address, fields.ctypes.data)
        linked.rounding, linked.owners = rounding_of(quality), (functions, fields, quality)
        return linked


def link(quality: Bounded) -> Bounded:
    """The quality as a `Linked`; or as it is, if it has parts in Python."""
    if isinstance(quality, Linked) or not is_compilable(quality):
        return quality
    fields = np.empty(_ROOM, np.uint8)
    _store(quality, fields)
    function = _function_for(numba.typeof(quality))
    return Linked.of((function, function), fields, quality)


@cache
def _function_for(kind: Any) -> Any:
    return _evaluate(types.float64(types.CPointer(kind), *ARGUMENTS))


@callback
def _evaluate(
    fields: Any,
    a: int,
    b: int,
    c: int,
    d: int,
    e: int,
    f: int,
    g: int,
    h: int,
    is_box: int,
    floor: float,
) -> float:
    if is_box:
        return score(_read(fields), (a, c, e, g), floor)
    return bound(_read(fields), BoxSet((a, b), (c, d), (e, f), (g, h)), floor)


@lean_kernel
def _store(quality: Bounded, fields: NDArray[Any]) -> None:
    _write(quality, fields)


def _call(function: int, integers: tuple[int, ...], floor: float) -> float:
    return float(_PROTOTYPE(function)(*integers, floor))


@overload(_call, jit_options=JITABLE, strict=False, inline="always")  # type: ignore[untyped-decorator]
def _compile_call(function: Any, integers: Any, floor: Any) -> Any:
    return lambda function, integers, floor: _jump(function, integers, floor)


def _emit_jump(typing: Any, function: Any, integers: Any, floor: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = [*(builder.extract_value(arguments[1], i) for i in range(10)), arguments[2]]
        kind = ir.FunctionType(ir.DoubleType(), [value.type for value in values])
        return builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), values)

    return types.float64(types.int64, types.UniTuple(types.int64, 10), types.float64), emit


def _emit_write(typing: Any, quality: Any, fields: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        layout = context.get_data_type(quality)
        assert context.get_abi_sizeof(layout) <= _ROOM
        start = context.make_array(fields)(context, builder, arguments[1]).data
        context.pack_value(
            builder, quality, arguments[0], builder.bitcast(start, layout.as_pointer())
        )

    return types.void(quality, fields), emit


def _emit_read(typing: Any, fields: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.unpack_value(builder, fields.dtype, arguments[0])

    return fields.dtype(fields), emit


_jump, _write, _read = map(intrinsic, (_emit_jump, _emit_write, _emit_read))
