"""Questions about the pairs of bands and their bounds."""

from subwindow._util.jit import jitable
from subwindow.search.boxset import Range
from subwindow.search.limits import Limits, allowed_widths
from subwindow.search.sweep.lanes import LANES, Array


@jitable
def pair_widths(limits: Limits, apart: Range) -> Range:
    """The widths allowed to pairs whose bands are this far apart."""
    return allowed_widths(limits, ((apart[0] - 1) * LANES + 2, (apart[1] + 1) * LANES))


@jitable
def count_open(bounds: Array, bar: float, first: int, bottoms: Range) -> int:
    """How many pairs are open among sixteen top bands and a range of bottom bands."""
    count = 0
    for top in range(first, min(first + LANES, len(bounds))):
        for bottom in range(max(top, bottoms[0]), bottoms[1]):
            count += bounds[top, bottom] > bar
    return count


@jitable
def leading_pair(bounds: Array) -> tuple[int, int]:
    """The pair with the highest bound; of equals, the one with the fewest rows."""
    leader, highest = (0, 0), bounds[0, 0]
    for apart in range(len(bounds)):
        for top in range(len(bounds) - apart):
            if bounds[top, top + apart] > highest:
                leader, highest = (top, top + apart), bounds[top, top + apart]
    return leader


@jitable
def open_span(bounds: Array, bar: float) -> tuple[int, Range, Range]:
    """Of the open pairs of different bands: their number, and the ranges of tops and bottoms."""
    count, tops, bottoms = 0, (len(bounds), 0), (len(bounds), 0)
    for top in range(len(bounds)):
        for bottom in range(top + 1, len(bounds)):
            if bounds[top, bottom] > bar:
                count, tops = count + 1, (min(tops[0], top), top + 1)
                bottoms = min(bottoms[0], bottom), max(bottoms[1], bottom + 1)
    return count, tops, bottoms
