"""The sweep's arrays: bare pointers with a shape, cut one after another from Python's buffer.

Numba's own arrays count references and wrap indices around, which costs more than a small search
and is slow to compile. Nothing here checks an index, and every array is in C order.
*Room* is the address of the buffer's unused part.
"""

import operator
from collections.abc import Callable
from typing import Any, Protocol, cast, overload

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_builtin,
    lower_getattr,
    models,
    register_model,
    type_callable,
)
from numpy.typing import NDArray

Array = NDArray[Any]
ALIGNMENT = 128  # bytes: sixteen floats, so that even a short line has room for all lanes
_INT = cgutils.intp_t


class Line(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, x: int) -> float: ...
    def __setitem__(self, x: int, value: float) -> None: ...


class Grid(Protocol):
    width: int

    def __len__(self) -> int: ...
    @overload
    def __getitem__(self, y: int) -> Line: ...
    @overload
    def __getitem__(self, place: tuple[int, int]) -> float: ...
    def __setitem__(self, place: tuple[int, int], value: float) -> None: ...


class _FloatsType(types.Type):  # type: ignore[misc]
    """A `Line` or a `Grid`. Without an element it is a map, whose item size is read at run time."""

    def __init__(self, ndim: int, element: Any) -> None:
        super().__init__(f"Floats{ndim}[{element}]")
        self.ndim, self.element = ndim, element


@register_model(_FloatsType)  # type: ignore[untyped-decorator]
def _model(manager: Any, kind: _FloatsType) -> Any:
    """The address, the sides and a map's item size: one value, which is quick to compile."""
    numbers = [_INT] * (kind.ndim + (kind.element is None))
    return models.PrimitiveModel(manager, kind, ir.LiteralStructType([cgutils.voidptr_t, *numbers]))


def pointer_to(builder: Any, kind: _FloatsType, array: Any, index: Any) -> Any:
    """Emit the address of an item."""
    offset = index[0]
    if kind.ndim == 2:
        offset = builder.add(builder.mul(offset, builder.extract_value(array, 2)), index[1])
    size = _INT(kind.element.bitwidth // 8) if kind.element else _itemsize(builder, kind, array)
    return builder.gep(builder.extract_value(array, 0), [builder.mul(offset, size)])


def emit_read(builder: Any, kind: _FloatsType, array: Any, read: Callable[[Any], Any]) -> Any:
    """Emit ``read(element)``; for a map, a branch, so that both types share one compilation."""
    if kind.element:
        return read(kind.element)
    is_single = builder.icmp_signed("==", _itemsize(builder, kind, array), _INT(4))
    reads = []
    with builder.if_else(is_single) as branches:
        for branch, element in zip(branches, (types.float32, types.float64), strict=True):
            with branch:
                reads.append((read(element), builder.block))
    either = builder.phi(reads[0][0].type)
    for value, block in reads:
        either.add_incoming(value, block)
    return either


def _itemsize(builder: Any, kind: _FloatsType, array: Any) -> Any:
    return builder.extract_value(array, kind.ndim + 1)


def _item_type(array: Any, index: Any) -> Any:
    if not isinstance(array, _FloatsType):
        return None
    is_row = array.ndim == 2 and isinstance(index, types.Integer)
    return _FloatsType(1, array.element) if is_row else types.float64


def _item_pointer(builder: Any, kind: _FloatsType, array: Any, index: Any) -> Any:
    index = cgutils.unpack_tuple(builder, index) if kind.ndim == 2 else [index]
    return pointer_to(builder, kind, array, index)


def _get_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind, (array, index) = signature.args[0], arguments
    if isinstance(signature.return_type, _FloatsType):
        rest = [builder.extract_value(array, i) for i in range(2, len(array.type))]
        first = pointer_to(builder, kind, array, [index, _INT(0)])
        return cgutils.pack_struct(builder, [first, *rest])
    pointer = _item_pointer(builder, kind, array, index)

    def read(element: Any) -> Any:
        item = builder.load(builder.bitcast(pointer, context.get_value_type(element).as_pointer()))
        return context.cast(builder, item, element, types.float64)

    return emit_read(builder, kind, array, read)


def _set_item(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    kind = signature.args[0]
    value = context.cast(builder, arguments[2], signature.args[2], kind.element)
    pointer = _item_pointer(builder, kind, *arguments[:2])
    builder.store(value, builder.bitcast(pointer, value.type.as_pointer()))


@infer_getattr
class _Attributes(AttributeTemplate):  # type: ignore[misc]
    key = _FloatsType

    def resolve_width(self, grid: _FloatsType) -> Any:
        return types.intp


lower_getattr(_FloatsType, "width")(lambda _, builder, __, grid: builder.extract_value(grid, 2))
type_callable(len)(lambda _: lambda array: _item_type(array, None) and types.intp)
type_callable(operator.getitem)(lambda _: _item_type)
type_callable(operator.setitem)(
    lambda _: lambda a, index, value: _item_type(a, index) and types.none
)
lower_builtin(len, _FloatsType)(lambda _, builder, __, array: builder.extract_value(array[0], 1))
lower_builtin(operator.getitem, _FloatsType, types.Any)(_get_item)
lower_builtin(operator.setitem, _FloatsType, types.Any, types.Any)(_set_item)


def _aligned(builder: Any, address: Any) -> Any:
    return builder.and_(builder.add(address, _INT(ALIGNMENT - 1)), _INT(-ALIGNMENT))


def _room_in(typing: Any, buffer: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(buffer)(context, builder, arguments[0]).data
        return _aligned(builder, builder.ptrtoint(data, _INT))

    return types.intp(buffer), emit


def _line_of(typing: Any, array: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        view = context.make_array(array)(context, builder, arguments[0])
        data = builder.bitcast(view.data, cgutils.voidptr_t)
        return cgutils.pack_struct(builder, [data, view.nitems])

    return _FloatsType(1, array.dtype)(array), emit


def _cells_of(typing: Any, rows_of_bytes: Any, itemsize: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        view = context.make_array(rows_of_bytes)(context, builder, arguments[0])
        rows, row_bytes = cgutils.unpack_tuple(builder, view.shape)
        width = builder.udiv(row_bytes, arguments[1])
        return cgutils.pack_struct(builder, [view.data, rows, width, arguments[1]])

    return _FloatsType(2, None)(rows_of_bytes, types.intp), emit


def _take(kind: Any, itemsize: int, sides: int) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        room, *shape = arguments
        size = _INT(itemsize)
        for side in shape:
            size = builder.mul(size, side)
        if shape:
            taken = cgutils.pack_struct(
                builder, [builder.inttoptr(room, cgutils.voidptr_t), *shape]
            )
        else:
            taken = builder.inttoptr(room, context.get_value_type(kind))
        return cgutils.pack_struct(builder, [taken, _aligned(builder, builder.add(room, size))])

    return types.Tuple([kind, types.intp])(*[types.intp] * (1 + sides)), emit


def record_taker(dtype: np.dtype[Any]) -> Callable[[int], tuple[Any, int]]:
    """Make the like of `take_line` for a NumPy record."""
    take = intrinsic(lambda typing, room: _take(numba.from_dtype(dtype), dtype.itemsize, 0))
    return cast(Callable[[int], tuple[Any, int]], take)


room_in = cast(Callable[[Array], int], intrinsic(_room_in))
line_of = cast(Callable[[Array], Line], intrinsic(_line_of))
"""The items of a contiguous NumPy array."""
cells_of = cast(Callable[[Array, int], Grid], intrinsic(_cells_of))
"""A map of float32 or float64, from a view of its bytes and its item size."""
take_line = cast(
    Callable[[int, int], tuple[Line, int]],
    intrinsic(lambda typing, room, length: _take(_FloatsType(1, types.float64), 8, 1)),
)
"""A line of this length, and the room that is left."""
take_grid, take_float32_grid = (
    cast(Callable[[int, int, int], tuple[Grid, int]], intrinsic(typer))
    for typer in (
        lambda typing, room, rows, width: _take(_FloatsType(2, types.float64), 8, 2),
        lambda typing, room, rows, width: _take(_FloatsType(2, types.float32), 4, 2),
    )
)
