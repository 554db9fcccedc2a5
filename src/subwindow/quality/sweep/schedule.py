"""The order in which the sweep takes its steps."""

import math

import numpy as np

from subwindow._util.jit import kernel
from subwindow.quality.sweep.bands import sum_rows
from subwindow.quality.sweep.bounding import bound_by_gains, bound_by_halves, bound_by_peaks
from subwindow.quality.sweep.lanes import LANES, Array
from subwindow.quality.sweep.runs import EVALUATIONS, GAINS, SCORE, STAGE, STEP, Passes
from subwindow.quality.sweep.solving import recover_box, solve_band, solve_heights, solve_pair
from subwindow.quality.sweep.work import Work, is_open, leading_pair, open_pairs, open_span
from subwindow.search.boxset import Box, Range
from subwindow.search.limits import Limits

# The stages. A better box closes more pairs, so the leading pair is also solved early on.
POOLED_PEAKS, SOLVE_ONE, POOLED_HALVES, SOLVE_ANOTHER, PEAKS, HALVES, SOLVE_ALL = range(7)
FEW_PAIRS = 3  # solving a pair begins with its halves, so this few are solved directly


# One function, as Numba compiles all that a function calls once more for each level above it.
@kernel
def take_steps(
    scores: Array,
    numbers: tuple[int, ...],
    summaries: Array,
    pooled: Array,
    bounds: Array,
    scanned: Array,
    tally: Array,
    changed: Range,
    by_height: bool,
    evaluations: int,
) -> tuple[Box, float, float, int]:
    """Go on for some evaluations. Returns the best box, its score, the ceiling and the count.

    ``numbers`` are the limits, and ``changed`` the bands that have yet to be summarized. The
    ceiling is NaN if the map cannot be summed.
    """
    limits, (_, bands, width), n = Limits(*numbers), summaries.shape, pooled.shape[2]
    strip, runs, spare = np.empty((width, LANES)), np.empty((width, LANES)), np.empty((2, width))
    block, last_rows = np.empty((LANES, LANES)), np.empty((1, LANES))
    passes = Passes(strip, spare[1], runs, block, tally)
    work = Work(scores, limits, summaries[0], summaries[1], bounds, passes)
    # The same work on the n pooled columns, to which no limit on the width applies.
    free = Limits(1, limits.min_height, n, limits.max_height, 0, 1, n, 1, 0, n * len(scores))
    narrow = Passes(strip[:n], np.empty(n), runs, block, tally)
    rough = Work(scores, free, pooled[0], pooled[1], bounds, narrow)
    if not bound_by_gains(work, pooled, changed):
        return (0, 0, 0, 0), math.nan, math.nan, 0

    # A step is one group of top bands in a stage by peaks, and one band in a stage by halves.
    groups, stop = -(-bands // LANES), tally[EVALUATIONS] + evaluations
    steps = groups, 1, 2 * bands, 1, groups, 2 * bands, -1
    surveyed, count, tops, bottoms = -1, 0, (0, 0), (0, 0)
    while tally[EVALUATIONS] < stop:
        stage, step = SOLVE_ALL if by_height else int(tally[STAGE]), int(tally[STEP])
        tally[STEP] += 1
        if step + 1 == steps[stage]:
            tally[STAGE], tally[STEP] = stage + 1, 0
        first, best = step * LANES, tally[SCORE]
        if stage == POOLED_PEAKS:
            if tally[GAINS] > 0:  # or the bounds by gains are exact
                bound_by_peaks(rough, first, spare)
            continue
        if stage in (POOLED_HALVES, HALVES):
            if surveyed != stage:
                surveyed, (count, tops, bottoms) = stage, open_span(bounds, best)
                # Pooling costs a few tiles' gains, which must be little beside the best score.
                too_loose = stage == POOLED_HALVES and best < 32 * tally[GAINS] / (bands * n)
                if step == 0 and (count <= FEW_PAIRS or too_loose):
                    tally[STAGE], tally[STEP] = stage + 1, 0
                    continue
                sum_rows(spare[0], scores, work.sums, tops[1] * LANES, bottoms[0] * LANES)
            band, facing, span = (step, -1, bottoms) if step < bands else (step - bands, 1, tops)
            if span[0] <= band < span[1]:
                middle, pooling = (tops[1], bottoms[0]), stage == POOLED_HALVES
                bound_by_halves(work, band, facing, middle, spare, narrow, pooling)
            continue
        if stage == PEAKS:
            if open_pairs(bounds, best, first, (first, bands)) <= bands - first:
                continue  # this few cost less by halves
            bound_by_peaks(work, first, spare)
        top, bottom = leading_pair(bounds)
        if not is_open(bounds[top, bottom], tally[SCORE]):
            break
        if by_height:
            solve_heights(work, top, scanned)
        else:
            solved = (
                solve_band(work, top, last_rows)
                if top == bottom
                else solve_pair(work, top, bottom, last_rows)
            )
            bounds[top, bottom] = min(bounds[top, bottom], solved, tally[SCORE])
    highest = bounds[leading_pair(bounds)]
    ceiling = highest if is_open(highest, tally[SCORE]) else -math.inf
    return recover_box(work), tally[SCORE], ceiling, int(tally[EVALUATIONS])
