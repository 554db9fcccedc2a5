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
        function = _compile_callback(self._functions.user_score, self._functions.user_bound)
        return Linked.of(function, np.empty(0), self._functions)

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


def _compile_callback(score: Any, bound: Any) -> Any:
    """A C function that answers NaN if the user's raises, as an exception cannot pass through."""

    def evaluate(_, a, b, c, d, e, f, g, h, is_box, floor):  # type: ignore[no-untyped-def]
        try:
            return score((a, c, e, g)) if is_box else bound(BoxSet((a, b), (c, d), (e, f), (g, h)))
        except Exception:
            return math.nan

    return numba.cfunc(types.float64(types.int64, *ARGUMENTS))(evaluate)
