"""What the search asks of a quality, in compiled code and in Python alike."""

from collections.abc import Callable
from typing import Any, Protocol

from numba.extending import overload

from subwindow._util.jit import JITABLE
from subwindow.search.boxset import Box, BoxSet
from subwindow.search.rounding import Rounding


class Bounded(Protocol):
    """A score with a bound. As a NamedTuple of arrays and numbers, it can be compiled.

    Only values above ``floor`` matter to the caller, so either method may stop early and return
    any upper bound that is at most ``floor``.

    One that reads sums from tables raises its bounds by their error, and states that error as an
    attribute ``rounding``.
    """

    def score(self, box: Box, floor: float) -> float: ...

    def bound(self, boxes: BoxSet, floor: float) -> float:
        """At least the score of every non-empty box in the set."""


def score(self: Bounded, box: Box, floor: float) -> float:
    return self.score(box, floor)


def bound(self: Bounded, boxes: BoxSet, floor: float) -> float:
    return self.bound(boxes, floor)


def rounding_of(quality: Bounded) -> Rounding:
    return getattr(quality, "rounding", Rounding())


def _compile_as_method(function: Callable[..., float]) -> None:
    def method(self: Any, *arguments: Any) -> Any:
        return getattr(self.instance_class, function.__name__)

    method.__wrapped__ = function  # type: ignore[attr-defined]
    # Or else the call costs more than a sum's score.
    overload(function, jit_options=JITABLE | {"forceinline": True}, strict=False)(method)


_compile_as_method(score)
_compile_as_method(bound)


def is_compilable(quality: object) -> bool:
    """Whether a quality, with all its parts, is made of what Numba takes."""
    if isinstance(quality, tuple):
        return all(map(is_compilable, quality))
    return not hasattr(quality, "bound")
