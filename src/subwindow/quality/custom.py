"""A quality of the user's own."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import is_jitted

from subwindow.quality.base import BaseQuality
from subwindow.quality.maps import check_size
from subwindow.search.boxset import Box, BoxSet
from subwindow.search.dispatch import Bounded
from subwindow.search.linking import ARGUMENTS, Linked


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
    def _compiled(self) -> Linked:
        functions = _compile_callbacks(self._functions.user_score, self._functions.user_bound)
        return Linked.of(functions, np.empty(0), self._functions)

    def bounded(self) -> Bounded:
        if is_jitted(self._functions.user_score) and is_jitted(self._functions.user_bound):
            return self._compiled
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


def _compile_callbacks(score: Any, bound: Any) -> tuple[Any, Any]:
    """C functions that answer NaN if the user's raises, as an exception cannot pass through.

    As one function, they would share the user's helpers, which then run several times slower.
    """

    def call_score(_, x0, a, y0, b, x1, c, y1, d, is_box, floor):  # type: ignore[no-untyped-def]
        try:
            return score((x0, y0, x1, y1))
        except Exception:
            return math.nan

    def call_bound(_, a, b, c, d, e, f, g, h, is_box, floor):  # type: ignore[no-untyped-def]
        try:
            return bound(BoxSet((a, b), (c, d), (e, f), (g, h)))
        except Exception:
            return math.nan

    as_c_function = numba.cfunc(types.float64(types.int64, *ARGUMENTS))
    return as_c_function(call_score), as_c_function(call_bound)
