"""The stages of the sweep, from the cheapest bound to the exact answer.

Each lowers the bounds of the pairs that are still open. A better box closes more of them, so the
leading pair is also solved between the stages. They work in steps, so that a search can pause.
"""

import math

from subwindow._util.jit import jitable, lean_kernel
from subwindow.search.boxset import Box, Range
from subwindow.search.limits import Limits, has_one_width_range
from subwindow.search.rounding import bar_above
from subwindow.search.sweep.bands import sum_rows
from subwindow.search.sweep.bounds import (
    bound_by_gains,
    bound_by_halves,
    bound_by_peaks,
    open_all_pairs,
)
from subwindow.search.sweep.dead import close_beyond_dead_rows
from subwindow.search.sweep.lanes import LANES
from subwindow.search.sweep.pairs import count_open, highest_bound, open_span, shortest_pair
from subwindow.search.sweep.pricing import charge_bands, is_charge_due
from subwindow.search.sweep.room import Array, cells_of, room_in
from subwindow.search.sweep.solving import recover_box, solve_band, solve_heights, solve_pair
from subwindow.search.sweep.state import (
    DEAD_ROWS,
    EXACT,
    HALVES,
    PEAKS,
    POOLED_HALVES,
    POOLED_PEAKS,
    Level,
    Progress,
    Work,
    pooled_width,
    take_level,
    take_work,
)

FEW_PAIRS = 3  # solving a pair begins with its halves, so this few are solved directly
POOLING_SLACK = 16  # about how many tiles' gains a pooled bound is too high by

# The sum to beat, the tolerance, the bands that have yet to be summarized, and whether this is the
# map's first box.
Start = tuple[float, float, Range, bool]
# The best box, its score, the ceiling, the evaluations so far and the highest peak. The ceiling is
# NaN if the map cannot be summed.
Standing = tuple[Box, float, float, int, float]


@lean_kernel
def take_steps(
    rows_of_bytes: Array,
    itemsize: int,
    limit_fields: tuple[int, ...],
    buffer: Array,
    scanned_heights: int | None,
    start: Start,
    fresh: bool,
    evaluations: int,
) -> Standing:
    """Go on for some evaluations, from the ``start`` if the search is ``fresh``.

    A search that allows few heights has no stages, and gives how many of them a scan has bounded.
    The others give None, so that each kind compiles only what it needs.
    """
    scores, limits = cells_of(rows_of_bytes, itemsize), Limits(*limit_fields)
    work, room = take_work(
        room_in(buffer), scores, limits, 0 if scanned_heights is None else scanned_heights
    )
    progress, bands = work.progress, len(work.bounds)
    full, room = take_level(room, bands, scores.width)
    pooled, room = take_level(room, bands, pooled_width(scores.width))
    priced, room = take_level(room, bands, scores.width)
    if fresh:
        floor, tolerance, changed, is_first = start
        _reset(progress, floor, tolerance)
        if is_first:
            open_all_pairs(work, full)
        if not bound_by_gains(work, full, pooled, changed):
            return (0, 0, 0, 0), math.nan, math.nan, 0, math.nan

    stop, highest = progress.evaluations + evaluations, highest_bound(work.bounds)
    while progress.evaluations < stop and highest > progress.bar:
        if scanned_heights is not None:
            solve_heights(work, full, pooled, shortest_pair(work.bounds, highest)[0])
        elif is_charge_due(progress):
            _reprice(work, priced)
        elif progress.solve_next or progress.stage == EXACT:
            _solve_leader(work, full, highest)
        elif progress.stage == POOLED_PEAKS or progress.stage == PEAKS:
            _peaks_stage(work, full if progress.stage == PEAKS else pooled, stop)
        elif progress.stage == DEAD_ROWS:
            _dead_rows_stage(work, full, stop)
        else:
            _halves_stage(work, full, pooled, stop)
        highest = highest_bound(work.bounds)

    ceiling = highest if highest > progress.bar else -math.inf
    box = recover_box(work, full)
    return box, progress.score, ceiling, progress.evaluations, progress.highest_peak


@jitable
def _peaks_stage(work: Work, level: Level, stop: int) -> None:
    """A step bounds the pairs of sixteen top bands by their peaks."""
    progress, bands = work.progress, len(work.bounds)
    while progress.step < bands:
        if progress.evaluations >= stop or progress.solve_next:
            return
        first = progress.step
        progress.step += LANES
        if progress.stage == POOLED_PEAKS:
            is_worthwhile = progress.gains > 0  # or else the bounds by gains are exact
        else:  # with a price, or under one open pair for each of these passes, halves cost less
            count = count_open(work.bounds, progress.bar, first, first + LANES)
            is_worthwhile = progress.solve_next = count > bands - first and not progress.price
        if is_worthwhile:
            bound_by_peaks(work, level, first, 0.0)
    _next_stage(progress, progress.solve_next or progress.stage == POOLED_PEAKS)


@jitable
def _reprice(work: Work, priced: Level) -> None:
    """Bound all pairs by their peaks at the latest price.

    If that closes few, the halves are bounded anew, and the next price waits as long again as
    the search has taken.
    """
    progress, bands = work.progress, len(work.bounds)
    progress.band_price, progress.solve_next = progress.latest_price, True
    count = count_open(work.bounds, progress.bar, 0, bands)
    if count > FEW_PAIRS:
        charge_bands(priced, work.scores, progress.band_price)
        progress.evaluations += bands
        for first in range(0, bands, LANES):
            bound_by_peaks(work, priced, first, progress.band_price * work.limits.max_area)
    if count_open(work.bounds, progress.bar, 0, bands) >= min(0.75 * count, count - FEW_PAIRS):
        progress.stage, progress.next_charge = min(progress.stage, HALVES), 2 * progress.evaluations


@jitable
def _dead_rows_stage(work: Work, full: Level, stop: int) -> None:
    """A step looks for dead rows from one top band, if a box may drop rows whatever its width."""
    progress, may_drop_rows = work.progress, has_one_width_range(work.limits)
    while progress.step < len(work.bounds) and may_drop_rows:
        if progress.evaluations >= stop:
            return
        top = progress.step
        if (
            not work.is_probed[top]
            and count_open(work.bounds, progress.bar, top, top + 1) > FEW_PAIRS
        ):
            work.is_probed[top] = 1.0
            close_beyond_dead_rows(work, full, top)
        progress.step += 1
    _next_stage(progress, False)


@jitable
def _halves_stage(work: Work, full: Level, pooled: Level, stop: int) -> None:
    """A step bounds one half of a band's pairs: each band as the bottom, then each as the top."""
    progress, bands = work.progress, len(work.bounds)
    count, tops, bottoms = open_span(work.bounds, progress.bar)
    if progress.stage == POOLED_HALVES:
        tile_gain = progress.gains * LANES / (bands * work.scores.width)
        is_worthwhile = count > 0 and progress.score >= POOLING_SLACK * tile_gain
    else:
        is_worthwhile = count > FEW_PAIRS
    if progress.step == 0 and not is_worthwhile:
        _next_stage(progress, progress.stage == POOLED_HALVES)
        return
    middle = tops[1], bottoms[0]  # these bands lie within every open pair
    sum_rows(full.lead_in, work.scores, full.sums, middle[0] * LANES, middle[1] * LANES)
    for step in range(progress.step, 2 * bands):
        if progress.evaluations >= stop:
            progress.step = step
            return
        band, facing, span = (step, -1, bottoms) if step < bands else (step - bands, 1, tops)
        if span[0] <= band < span[1]:
            bound_by_halves(work, full, pooled, band, facing, middle)
    progress.has_halves = progress.stage == HALVES
    _next_stage(progress, True)


@jitable
def _solve_leader(work: Work, full: Level, highest: float) -> None:
    """Close the pair with the highest bound by finding its best box."""
    progress = work.progress
    progress.solve_next = False
    top, bottom = shortest_pair(work.bounds, highest)
    bound = solve_band(work, full, top) if top == bottom else solve_pair(work, full, top, bottom)
    work.bounds[bottom, top] = min(highest, bound)


@jitable
def _reset(progress: Progress, floor: float, tolerance: float) -> None:
    """Begin the search for a box. What is known of the map stays."""
    progress.score, progress.bar, progress.tolerance = floor, bar_above(floor, tolerance), tolerance
    progress.stage, progress.next_charge = POOLED_PEAKS, 0
    progress.price = progress.latest_price = progress.band_price = 0.0
    progress.solve_next = progress.has_halves = False
    progress.first_row = progress.end_row = progress.evaluations = progress.step = 0


@jitable
def _next_stage(progress: Progress, solve_first: bool) -> None:
    progress.stage += 1
    progress.step, progress.solve_next = 0, solve_first
