"""The stages of the sweep, from the cheapest bound to the exact answer.

Each lowers the bounds of the pairs that are still open. A better box closes more of them, so the
leading pair is also solved between the stages. They work in steps, so that a search can pause.
"""

import math

from subwindow._util.jit import inlined, jitable, lean_kernel
from subwindow.search.boxset import Box, Range
from subwindow.search.limits import Limits, of_any_width
from subwindow.search.rounding import bar_above
from subwindow.search.sweep.bands import sum_rows
from subwindow.search.sweep.bounds import (
    bound_by_gains,
    bound_by_halves,
    bound_by_peaks,
    bound_by_pooled_halves,
)
from subwindow.search.sweep.lanes import LANES, Array
from subwindow.search.sweep.pairs import count_open, leading_pair, open_span
from subwindow.search.sweep.room import aligned, take_lanes, take_line
from subwindow.search.sweep.solving import recover_box, solve_band, solve_heights, solve_pair
from subwindow.search.sweep.state import Columns, Level, Progress, Work

# The stages in order. A search that allows few heights has only the last.
POOLED_PEAKS, POOLED_HALVES, PEAKS, HALVES, EXACT, EXACT_BY_HEIGHT = range(6)
FEW_PAIRS = 3  # solving a pair begins with its halves, so this few are solved directly
POOLING_SLACK = 32  # about how many pooled columns' gains a pooled bound is too high by

# The sum to beat, the tolerance, the first stage, and the bands that have yet to be summarized.
Start = tuple[float, float, int, Range]


@lean_kernel
def take_steps(
    scores: Array,
    limit_fields: tuple[int, ...],
    sums_and_peaks: Array,
    pooled_sums_and_peaks: Array,
    bounds_and_halves: Array,
    scanned: Array,
    records: Array,
    scratch: Array,
    start: Start,
    fresh: bool,
    evaluations: int,
) -> tuple[Box, float, float, int, float]:
    """Go on for some evaluations, from the ``start`` if the search is ``fresh``.

    Returns the best box, its score, the ceiling, the evaluations so far and the highest peak. The
    ceiling is NaN if the map cannot be summed.
    """
    progress, bounds = records[0], bounds_and_halves[0]
    last_rows, room = take_lanes(aligned(scratch), 1)
    block, room = take_lanes(room, LANES)
    work = Work(scores, bounds, bounds_and_halves[1], last_rows, block, progress)
    full, room = _level(sums_and_peaks, Limits(*limit_fields), room)
    any_width = of_any_width(full.limits, pooled_sums_and_peaks.shape[2])
    pooled, room = _level(pooled_sums_and_peaks, any_width, room)
    if fresh:
        floor, tolerance, stage, changed = start
        _reset(progress, floor, tolerance, stage)
        blank, room = take_line(room, scores.shape[1])
        gains, room = take_line(room, len(bounds))
        blank.fill(0.0)
        if not bound_by_gains(work, full, pooled, changed, blank, gains):
            return (0, 0, 0, 0), math.nan, math.nan, 0, math.nan

    stop = progress.evaluations + evaluations
    while progress.evaluations < stop:
        if progress.solve_next or progress.stage >= EXACT:
            if not _solve_leader(work, full, scanned):
                break
        elif progress.stage == POOLED_PEAKS:
            _pooled_peaks_stage(work, pooled)
        elif progress.stage == PEAKS:
            _peaks_stage(work, full)
        else:
            _halves_stage(work, full, pooled, stop)

    highest = bounds[leading_pair(bounds)]
    ceiling = highest if highest > progress.bar else -math.inf
    box = recover_box(work, full)
    return box, progress.score, ceiling, progress.evaluations, progress.highest_peak


@inlined
def _level(sums_and_peaks: Array, limits: Limits, room: int) -> tuple[Level, int]:
    width = sums_and_peaks.shape[2]
    strip, room = take_lanes(room, width)
    runs, room = take_lanes(room, width)
    bests, room = take_lanes(room, 2)
    core, room = take_line(room, width)
    lead_in, room = take_line(room, width)
    columns = Columns(strip, core, runs, bests)
    return Level(sums_and_peaks[0], sums_and_peaks[1], limits, columns, lead_in), room


@inlined
def _pooled_peaks_stage(work: Work, pooled: Level) -> None:
    """A step bounds the pairs of sixteen top bands by their peaks, on pooled columns."""
    progress = work.progress
    if progress.gains > 0:  # or else the bounds by gains are exact
        bound_by_peaks(work, pooled, progress.step * LANES)
    progress.step += 1
    if progress.step * LANES >= len(work.bounds):
        progress.solve_next = True
        _next_stage(progress)


@inlined
def _peaks_stage(work: Work, full: Level) -> None:
    """A step bounds the pairs of sixteen top bands by their peaks, and has the leader solved."""
    progress, bands = work.progress, len(work.bounds)
    first = progress.step * LANES
    # With under one open pair for each pass that this takes, halves cost less.
    if count_open(work.bounds, progress.bar, first, (first, bands)) > bands - first:
        bound_by_peaks(work, full, first)
        progress.solve_next = True
    progress.step += 1
    if first + LANES >= bands:
        _next_stage(progress)


@inlined
def _halves_stage(work: Work, full: Level, pooled: Level, stop: int) -> None:
    """A step bounds one half of a band's pairs: each band as the bottom, then each as the top."""
    progress, bands = work.progress, len(work.bounds)
    count, tops, bottoms = open_span(work.bounds, progress.bar)
    slack = POOLING_SLACK * progress.gains / pooled.peaks.size
    too_loose = progress.stage == POOLED_HALVES and progress.score < slack
    if progress.step > 0 or (count > FEW_PAIRS and not too_loose):
        middle = tops[1], bottoms[0]  # these bands lie within every open pair
        sum_rows(full.lead_in, work.scores, full.sums, middle[0] * LANES, middle[1] * LANES)
        for step in range(progress.step, 2 * bands):
            if progress.evaluations >= stop:
                progress.step = step
                return
            band, facing, span = (step, -1, bottoms) if step < bands else (step - bands, 1, tops)
            if not span[0] <= band < span[1]:
                continue
            if progress.stage == POOLED_HALVES:
                bound_by_pooled_halves(work, full, pooled, band, facing, middle)
            else:
                bound_by_halves(work, full, band, facing, middle)
    progress.solve_next = True
    _next_stage(progress)


@inlined
def _solve_leader(work: Work, full: Level, scanned: Array) -> bool:
    """Close the pair with the highest bound by finding its best box. False if none is open."""
    progress, bounds = work.progress, work.bounds
    progress.solve_next = False
    top, bottom = leading_pair(bounds)
    if not bounds[top, bottom] > progress.bar:
        return False
    if progress.stage == EXACT_BY_HEIGHT:
        solve_heights(work, full, top, scanned)
    else:
        bound = (
            solve_band(work, full, top) if top == bottom else solve_pair(work, full, top, bottom)
        )
        bounds[top, bottom] = min(bounds[top, bottom], bound, progress.score)
    return True


@jitable
def _reset(progress: Progress, floor: float, tolerance: float, stage: int) -> None:
    """Begin the search for a box. What is known of the map stays."""
    progress.score, progress.bar, progress.tolerance = floor, bar_above(floor, tolerance), tolerance
    progress.stage, progress.solve_next = stage, False
    progress.first_row = progress.end_row = progress.evaluations = progress.step = 0


@jitable
def _next_stage(progress: Progress) -> None:
    progress.stage += 1
    progress.step = 0
