"""A quality of the user's own."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numba
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, is_jitted

from subwindow.quality.base import BaseQuality
from subwindow.quality.maps import check_size
from subwindow.search.boxset import Box, BoxSet
from subwindow.search.dispatch import Bounded


class Quality(BaseQuality):
    """Bring your own bound.

    Parameters
    ----------
    score : function of ``(x0, y0, x1, y1)``
    bound : function of a `BoxSet`
        At least the score of every non-empty box in the set. The closer, the quicker the search.
    size : (width, height)

    If both functions are compiled with ``numba.njit``, the whole search runs compiled.
    """

    def __init__(
        self, score: Callable[[Box], float], bound: Callable[[BoxSet], float], size: Any
    ) -> None:
        self._functions, self.size = _Interpreted(score, bound), check_size(size)

    @cached_property
    def _callbacks(self) -> tuple[Any, Any]:
        return _compile_callbacks(self._functions.user_score, self._functions.user_bound)

    def bounded(self) -> Bounded:
        if is_jitted(self._functions.user_score) and is_jitted(self._functions.user_bound):
            return _Compiled(*(callback.address for callback in self._callbacks))
        return self._functions

    def _score(self, box: Box) -> float:
        return self._functions.user_score(box)


@dataclass(frozen=True)
class _Interpreted:
    user_score: Callable[[Box], float]
    user_bound: Callable[[BoxSet], float]

    def score(self, box: Box, floor: float) -> float:
        return float(self.user_score(box))

    def bound(self, boxes: BoxSet, floor: float) -> float:
        return float(self.user_bound(boxes))


class _Compiled(NamedTuple):
    """The functions' addresses. Their own types would tie the cached search to one program."""

    score_address: int
    bound_address: int

    def score(self, box: Box, floor: float) -> float:
        value: float = _call(self.score_address, box)
        return value

    def bound(self, boxes: BoxSet, floor: float) -> float:
        value: float = _call(self.bound_address, boxes.x0 + boxes.y0 + boxes.x1 + boxes.y1)
        return value


def _emit_call(typing: Any, address: Any, integers: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = [builder.extract_value(arguments[1], i) for i in range(len(integers))]
        kind = ir.FunctionType(ir.DoubleType(), [value.type for value in values])
        return builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), values)

    return types.float64(address, integers), emit


_call = intrinsic(_emit_call)


def _compile_callbacks(score: Any, bound: Any) -> tuple[Any, Any]:
    """C functions that answer NaN if the user's raises, as an exception cannot pass through."""

    def call_score(x0: int, y0: int, x1: int, y1: int) -> Any:
        try:
            return score((x0, y0, x1, y1))
        except Exception:
            return math.nan

    def call_bound(a: int, b: int, c: int, d: int, e: int, f: int, g: int, h: int) -> Any:
        try:
            return bound(BoxSet((a, b), (c, d), (e, f), (g, h)))
        except Exception:
            return math.nan

    return (
        numba.cfunc(types.float64(*[types.int64] * 4))(call_score),
        numba.cfunc(types.float64(*[types.int64] * 8))(call_bound),
    )
