"""Bounds under a limit on the area, by Lagrangian relaxation.

Charge a *price* for every cell, and refund it for the most cells that a box may have. No allowed
box loses by that, and larger ones do. So the best run of any width is a bound, and with a good
price it is nearly exact.
"""

import math

from subwindow._util.jit import jitable, outlined
from subwindow.search.boxset import Size
from subwindow.search.limits import Limits, allowed_widths
from subwindow.search.sweep.lanes import (
    LANES,
    Lanes,
    add_aside,
    highest,
    load,
    maximum,
    minimum,
    multiply_add,
    splat,
    store,
)
from subwindow.search.sweep.pairs import place_of_largest
from subwindow.search.sweep.runs import extend
from subwindow.search.sweep.state import Columns, Progress, Rows

_SHARES = tuple(1 - 0.6**i for i in range(LANES))
_COARSE = 4096.0  # a price has the last bit of this many scores, so sums of integers stay exact


@outlined
def priced_runs(columns: Columns, share: float, cost: float, cost_step: float) -> Lanes:
    """The best run of each lane ``i``, whose every column costs ``cost + i * cost_step``."""
    for lane in range(len(columns.leads)):
        columns.leads[lane] = -(cost + lane * cost_step)
    zero, best = splat(0.0), splat(-math.inf)
    run, losses = zero, load(columns.leads, 0)
    for x in range(len(columns.core)):
        run = add_aside(extend(columns, share, losses, x), maximum(run, zero))
        best = maximum(best, run)
    return best


@jitable
def bound_by_price(columns: Columns, progress: Progress, limits: Limits, rows: Rows) -> float:
    """Leave each lane's bound in ``columns.leads``, and return the highest.

    Where the best box's price is not enough, that of the leading lane is tried.
    """
    leads, growth, price = columns.leads, rows.end_step - rows.first_step, progress.price
    bounds = splat(math.inf)
    for attempt in range(2):
        if attempt:
            price = best_price(columns, progress, limits, rows, place_of_largest(leads, LANES))
        progress.evaluations += 1
        store(leads, 0, priced_runs(columns, 1.0, price * (rows.end - rows.first), price * growth))
        for lane in range(len(leads)):
            width, height = _largest_size(limits, rows, lane)
            leads[lane] += price * (width * height) if width else -math.inf
        bounds = minimum(bounds, load(leads, 0))
        store(leads, 0, bounds)
        if not highest(bounds) > progress.bar:
            break
    return highest(bounds)


@outlined
def best_price(
    columns: Columns, progress: Progress, limits: Limits, rows: Rows, lane: int
) -> float:
    """Try sixteen prices on one lane's rows, and return the one with the lowest bound.

    They run from 0 to the mean that the lane's largest box needs to match the best score.
    """
    progress.evaluations += 1
    width, height = _largest_size(limits, rows, lane)
    trials, mean = columns.bests[1], progress.score / (height * width)
    for i in range(len(trials)):
        trials[i] = mean * height * _SHARES[i]
    zero, best = splat(0.0), splat(-math.inf)
    run, costs = zero, load(trials, 0)
    for x in range(len(columns.core)):
        run = maximum(run, zero) + (splat(columns.strip[x, lane] + columns.core[x]) - costs)
        best = maximum(best, run)
    store(trials, 0, zero - multiply_add(splat(float(width)), costs, best))
    price = mean * _SHARES[place_of_largest(trials, LANES)]
    return (price + _COARSE * progress.score) - _COARSE * progress.score


@jitable
def _largest_size(limits: Limits, rows: Rows, lane: int) -> Size:
    """Of the boxes of a lane; its width is 0 if there are none."""
    height = rows.end - rows.first + lane * (rows.end_step - rows.first_step)
    least, most = allowed_widths(limits, (height, height))
    return most if lane < rows.lanes and least <= most else 0, height
