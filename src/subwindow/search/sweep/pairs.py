"""Questions about the pairs of bands and their bounds."""

import math

from subwindow._util.jit import jitable, outlined
from subwindow.search.boxset import Range
from subwindow.search.limits import Limits, allowed_widths
from subwindow.search.sweep.lanes import LANES, highest, load, maximum, splat
from subwindow.search.sweep.room import Grid, Line
from subwindow.search.sweep.state import Rows


@jitable
def pair_widths(limits: Limits, least_apart: int, most_apart: int) -> Range:
    """The widths allowed to pairs whose bands are this far apart."""
    return allowed_widths(limits, ((least_apart - 1) * LANES + 2, (most_apart + 1) * LANES))


@jitable
def lane_height(rows: Rows, lane: int) -> int:
    return rows.end - rows.first + lane * (rows.end_step - rows.first_step)


@outlined
def lane_widths(limits: Limits, rows: Rows, lane: int) -> Range:
    height = lane_height(rows, lane)
    return allowed_widths(limits, (height, height))


@outlined
def count_open(bounds: Grid, bar: float, first: int, end: int) -> int:
    """How many pairs are open among those of the top bands ``first:end``."""
    count = 0
    for top in range(first, end):
        for bottom in range(top, len(bounds)):
            count += bounds[bottom, top] > bar
    return count


@outlined
def highest_ending_in(bounds: Grid, bottom: int) -> float:
    """The highest bound of the pairs with this bottom band."""
    best = splat(-math.inf)
    for top in range(0, bottom + 1, LANES):
        best = maximum(best, load(bounds[bottom], top))
    return highest(best)


@outlined
def highest_bound(bounds: Grid) -> float:
    best = -math.inf
    for bottom in range(len(bounds)):
        best = max(best, highest_ending_in(bounds, bottom))
    return best


@outlined
def shortest_pair(bounds: Grid, bound: float) -> tuple[int, int]:
    """Of the pairs that have the highest bound, the one with the fewest rows."""
    leader = 0, len(bounds)
    for bottom in range(len(bounds)):
        if highest_ending_in(bounds, bottom) == bound:
            top = bottom
            while bounds[bottom, top] < bound:
                top -= 1
            if bottom - top < leader[1] - leader[0]:
                leader = top, bottom
    return leader


@outlined
def open_span(bounds: Grid, bar: float) -> tuple[int, Range, Range]:
    """Of the open pairs of different bands: their number, and the ranges of tops and bottoms."""
    count, first_top, last_top, first_bottom, last_bottom = 0, len(bounds), -1, len(bounds), -1
    for bottom in range(len(bounds)):
        for top in range(bottom if highest_ending_in(bounds, bottom) > bar else 0):
            if bounds[bottom, top] > bar:
                count, first_top, last_top = count + 1, min(first_top, top), max(last_top, top)
                first_bottom, last_bottom = min(first_bottom, bottom), bottom
    return count, (first_top, last_top + 1), (first_bottom, last_bottom + 1)


@outlined
def place_of_largest(values: Line, count: int) -> int:
    """The first of the largest among the first few values."""
    place = 0
    for i in range(count):
        place = i if values[i] > values[place] else place
    return place
