"""The order in which the sweep takes its steps."""

import math

import numpy as np

from subwindow.jit import kernel
from subwindow.quality.sweep.bounding import bound_by_gains, bound_by_halves, bound_by_peaks
from subwindow.quality.sweep.lanes import LANES, Array
from subwindow.quality.sweep.runs import EVALUATIONS, GAINS, SCORE, STEP, Passes
from subwindow.quality.sweep.solving import recover_box, solve_band, solve_heights, solve_pair
from subwindow.quality.sweep.work import Work, is_open, leading_pair, open_pairs
from subwindow.search.boxset import Box, Range
from subwindow.search.limits import Limits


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
    strip, core, runs = np.empty((width, LANES)), np.empty(width), np.empty((width, LANES))
    block, last_rows = np.empty((LANES, LANES)), np.empty((1, LANES))
    passes = Passes(strip, core, runs, block, tally)
    work = Work(scores, limits, summaries[0], summaries[1], bounds, passes)
    # The same work on the n pooled columns, to which no limit on the width applies.
    free = Limits(1, limits.min_height, n, limits.max_height, 0, 1, n, 1, 0, n * len(scores))
    passes = Passes(strip[:n], core[:n], runs, block, tally)
    rough = Work(scores, free, pooled[0], pooled[1], bounds, passes)
    if not bound_by_gains(work, pooled, changed):
        return (0, 0, 0, 0), math.nan, math.nan, 0

    # Bound by pooled peaks, then by peaks, then by halves; then solve the pairs, best first.
    # A better box closes more pairs, so the leader is also solved after each kind of peaks.
    groups, stop = -(-bands // LANES), tally[EVALUATIONS] + evaluations
    while tally[EVALUATIONS] < stop:
        step = int(tally[STEP])
        tally[STEP] += 1
        first, halving = (step - groups - 1) * LANES, step - 2 * groups - 1
        if by_height or step == groups or halving >= 2 * bands:
            pass
        elif step < groups:
            if tally[GAINS] > 0:  # or the bounds by gains are exact
                bound_by_peaks(rough, step * LANES)
            continue
        elif halving >= 0:
            bound_by_halves(work, halving % bands, -1 if halving < bands else 1)
            continue
        elif open_pairs(bounds, tally[SCORE], first, (first, bands)) > bands - first:
            bound_by_peaks(work, first)
        else:
            continue  # the few open pairs cost less by halves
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
