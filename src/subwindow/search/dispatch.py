"""What the search asks of a quality, in compiled code and in Python alike."""

from collections.abc import Callable
from typing import Any, Protocol

from numba.extending import overload

from subwindow._util.jit import JITABLE, kernel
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


def _compile_as_method(function: Callable[..., float], **options: bool) -> None:
    def method(self: Any, *arguments: Any) -> Any:
        return getattr(self.instance_class, function.__name__)

    method.__wrapped__ = function  # type: ignore[attr-defined]
    overload(function, jit_options=JITABLE | options, strict=False)(method)


_compile_as_method(score, forceinline=True)  # or the call costs more than a sum's score
_compile_as_method(bound)


@kernel
def _compiled_score(quality: Bounded, box: Box, floor: float) -> float:
    return score(quality, box, floor)


@kernel
def _compiled_bound(quality: Bounded, boxes: BoxSet, floor: float) -> float:
    return bound(quality, boxes, floor)


class FromPython:
    """A compilable quality, for interpreted code to call at compiled speed."""

    def __init__(self, quality: Bounded) -> None:
        self.quality, self.rounding = quality, rounding_of(quality)

    def score(self, box: Box, floor: float) -> float:
        return _compiled_score(self.quality, box, floor)

    def bound(self, boxes: BoxSet, floor: float) -> float:
        return _compiled_bound(self.quality, boxes, floor)


def is_compilable(quality: object) -> bool:
    """Whether a quality, with all its parts, is made of what Numba takes."""
    if isinstance(quality, tuple):
        return all(map(is_compilable, quality))
    return not hasattr(quality, "bound")


def from_python(quality: Bounded) -> Bounded:
    return FromPython(quality) if is_compilable(quality) else quality
