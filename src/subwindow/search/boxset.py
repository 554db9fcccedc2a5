"""Sets of boxes: the states of the search."""

from typing import Any, NamedTuple

from numba import types
from numba.extending import overload_attribute

from subwindow._util.jit import jitable

Box = tuple[int, int, int, int]
Range = tuple[int, int]
Size = tuple[int, int]


class BoxSet(NamedTuple):
    """All boxes whose coordinates lie in four inclusive ranges ``(low, high)``."""

    x0: Range
    y0: Range
    x1: Range
    y1: Range

    @property
    def largest(self) -> Box:
        """The union of the boxes."""
        return self.x0[0], self.y0[0], self.x1[1], self.y1[1]

    @property
    def smallest(self) -> Box:
        """What all the boxes share: a box of no width or no height if they share nothing."""
        x0, y0 = self.x0[1], self.y0[1]
        return x0, y0, max(x0, self.x1[0]), max(y0, self.y1[0])


def _compile_property(name: str) -> None:
    def getter(self: Any) -> Any:
        return vars(BoxSet)[name].fget if self.instance_class is BoxSet else None

    overload_attribute(types.NamedUniTuple, name, strict=False)(getter)


_compile_property("largest")
_compile_property("smallest")


@jitable
def singleton(box: Box) -> BoxSet:
    x0, y0, x1, y1 = box
    return BoxSet((x0, x0), (y0, y0), (x1, x1), (y1, y1))


@jitable
def middle(boxes: BoxSet) -> Box:
    """The middle of each range, which need not make a box."""
    x0, y0, x1, y1 = boxes
    return (x0[0] + x0[1]) >> 1, (y0[0] + y0[1]) >> 1, (x1[0] + x1[1]) >> 1, (y1[0] + y1[1]) >> 1


@jitable
def spread(boxes: BoxSet) -> int:
    """The length of the widest range: 0 for a single box, negative if a range is empty."""
    x0, y0, x1, y1 = boxes
    lengths = x0[1] - x0[0], y0[1] - y0[0], x1[1] - x1[0], y1[1] - y1[0]
    return -1 if min(lengths) < 0 else max(lengths)


@jitable
def split(boxes: BoxSet) -> tuple[BoxSet, BoxSet]:
    """Halve the range that leaves the largest area in doubt."""
    x0, y0, x1, y1 = boxes
    width, height = x1[1] - x0[0], y1[1] - y0[0]
    doubts = _doubt(x0, height), _doubt(y0, width), _doubt(x1, height), _doubt(y1, width)
    return halve(boxes, doubts)


@jitable
def halve(boxes: BoxSet, doubts: tuple[int, int, int, int]) -> tuple[BoxSet, BoxSet]:
    """Halve the range with the highest doubt."""
    side = 0
    for other in range(1, 4):
        side = other if doubts[other] > doubts[side] else side
    return cut(boxes, side, (boxes[side][0] + boxes[side][1]) // 2)


@jitable
def cut(boxes: BoxSet, side: int, last: int) -> tuple[BoxSet, BoxSet]:
    """The boxes with this coordinate up to ``last``, and the rest."""
    x0, y0, x1, y1 = boxes
    lower, upper = (boxes[side][0], last), (last + 1, boxes[side][1])
    if side == 0:
        return BoxSet(lower, y0, x1, y1), BoxSet(upper, y0, x1, y1)
    if side == 1:
        return BoxSet(x0, lower, x1, y1), BoxSet(x0, upper, x1, y1)
    if side == 2:
        return BoxSet(x0, y0, lower, y1), BoxSet(x0, y0, upper, y1)
    return BoxSet(x0, y0, x1, lower), BoxSet(x0, y0, x1, upper)


@jitable
def lengths(starts: Range, ends: Range) -> Range:
    """The shortest and the longest non-empty side between two ranges."""
    return max(1, ends[0] - starts[1]), ends[1] - starts[0]


@jitable
def _doubt(span: Range, side: int) -> int:
    """The area that a side sweeps. Its square term keeps the ranges of tiny boxes alike."""
    return (span[1] - span[0]) * (4 * side + span[1] - span[0])
