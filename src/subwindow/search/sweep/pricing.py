"""Bounds under a limit on the area, by Lagrangian relaxation.

Charge a *price* for every cell, and refund it for the most cells that a box may have. No allowed
box loses by that, and larger ones do. So the best run of any width is a bound, and with a good
price it is nearly exact.
"""

import math

from subwindow._util.jit import jitable, outlined
from subwindow.search.limits import Limits
from subwindow.search.sweep.bands import sums_and_peaks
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
from subwindow.search.sweep.pairs import lane_height, lane_widths, place_of_largest
from subwindow.search.sweep.room import Grid
from subwindow.search.sweep.runs import extend
from subwindow.search.sweep.state import Columns, Level, Progress, Rows

# Prices as shares of a mean, highest first. The flatter an object, the nearer its own is to 1.
_SHARES = (1.0, *(1 - 0.72 ** (i**1.4) for i in reversed(range(LANES - 1))))
_HUGE = 1e290  # a score whose price might be refunded as infinity
_COARSE = 4096.0  # a price has the last bit of this many scores, so sums of integers stay exact


@jitable
def is_charge_due(progress: Progress) -> bool:
    """Whether the bands are to be charged a new price. Not within a stage, which keeps to one."""
    is_new = progress.latest_price != progress.band_price
    return is_new and progress.step == 0 and progress.evaluations >= progress.next_charge


@outlined
def charge_bands(priced: Level, scores: Grid, price: float) -> None:
    """Find the sums and the peaks of a map whose every cell costs this much."""
    for band in range(len(priced.sums)):
        for chunk in range(0, scores.width, LANES):
            x = min(chunk, scores.width - LANES)
            net, peak = sums_and_peaks(scores, band, x, price)
            store(priced.sums[band], x, net)
            store(priced.peaks[band], x, peak)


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

    Where the usual price is not enough, that of the leading lane is tried.
    """
    leads, growth, price = columns.leads, rows.end_step - rows.first_step, progress.price
    bounds = splat(math.inf)
    for attempt in range(2):
        if attempt:
            learn_price(columns, progress, limits, rows, place_of_largest(leads, LANES))
            price = progress.latest_price
        progress.evaluations += 1
        store(leads, 0, priced_runs(columns, 1.0, price * (rows.end - rows.first), price * growth))
        for lane in range(len(leads)):
            least, most = lane_widths(limits, rows, lane)
            is_box = lane < rows.lanes and least <= most
            leads[lane] += price * (most * lane_height(rows, lane)) if is_box else -math.inf
        bounds = minimum(bounds, load(leads, 0))
        store(leads, 0, bounds)
        if not highest(bounds) > progress.bar:
            break
    return highest(bounds)


@outlined
def learn_price(
    columns: Columns, progress: Progress, limits: Limits, rows: Rows, lane: int
) -> None:
    """Find the price with the lowest bound on a lane, and move the usual price halfway to it.

    Sixteen are tried, down from the mean that the lane's largest box needs to match the best score;
    then sixteen around the best of those.
    """
    if not 0 < progress.score < _HUGE:
        return
    progress.evaluations += 2
    width, height = lane_widths(limits, rows, lane)[1], lane_height(rows, lane)
    prices, trials = columns.bests[2], columns.bests[1]
    for i in range(len(prices)):
        prices[i] = _SHARES[i] * progress.score / (height * width)
    for _ in range(2):
        zero, best = splat(0.0), splat(-math.inf)
        run, costs = zero, multiply_add(splat(float(height)), load(prices, 0), zero)
        for x in range(len(columns.core)):
            run = maximum(run, zero) + (splat(columns.strip[x, lane] + columns.core[x]) - costs)
            best = maximum(best, run)
        store(trials, 0, zero - multiply_add(splat(float(width)), costs, best))
        place = place_of_largest(trials, LANES)
        price = prices[place]
        high, low = prices[max(place - 1, 0)], prices[min(place + 1, LANES - 1)]
        for i in range(len(prices)):
            prices[i] = high + (low - high) * i / (LANES - 1)
    coarse, usual = _COARSE * progress.score, ((progress.price or price) + price) / 2
    progress.latest_price, progress.price = (price + coarse) - coarse, (usual + coarse) - coarse
