"""Working arrays, cut one after another from a buffer that Python allocates.

A kernel that allocated them would have to count references, which costs more than a small search.
*Room* is the address of the buffer's unused part. Each array starts on a line of the cache.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from subwindow._util.jit import inlined
from subwindow.search.sweep.lanes import LANES, Array

FLOAT, CACHE_LINE = 8, 64  # bytes


def scratch_for(width: int) -> Array:
    """For a map this wide: two strips, as much again as one for the rest, and some blocks."""
    return np.empty(3 * LANES * width + 40 * LANES)


@inlined
def aligned(scratch: Array) -> int:
    return _next_line(_address(scratch))


@inlined
def take_line(room: int, length: int) -> tuple[Array, int]:
    return _floats_at(room, (length,)), _next_line(room + length * FLOAT)


@inlined
def take_lanes(room: int, rows: int) -> tuple[Array, int]:
    return _floats_at(room, (rows, LANES)), room + rows * LANES * FLOAT


@inlined
def _next_line(address: int) -> int:
    return (address + CACHE_LINE - 1) & -CACHE_LINE


def _emit_address(typing: Any, array: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        return builder.ptrtoint(data, cgutils.intp_t)

    return types.intp(array), emit


def _emit_floats(typing: Any, address: Any, shape: Any) -> Any:
    kind = types.Array(types.float64, len(shape), "C")

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, size = context.make_array(kind)(context, builder), cgutils.intp_t(FLOAT)
        sides = cgutils.unpack_tuple(builder, arguments[1])
        strides = [*(builder.mul(side, size) for side in sides[1:]), size]
        data = builder.inttoptr(arguments[0], array.data.type)
        populate_array(array, data, sides, strides, size, None)
        return array._getvalue()

    return kind(types.intp, types.UniTuple(types.intp, len(shape))), emit


_address = cast(Callable[[Array], int], intrinsic(_emit_address))
_floats_at = cast(Callable[[int, tuple[int, ...]], Array], intrinsic(_emit_floats))
