"""The best run of columns, for sixteen ranges of rows at once.

In lane ``i``, column ``x`` is worth ``strip[x, i] + share * core[x]``: the rows that differ
between the lanes, and the rows they have in common. Nothing is ever subtracted, so a cell of
``-inf`` or ``-1e30`` affects only the runs that hold it.
"""

import math
from typing import NamedTuple

import numpy as np

from subwindow._util.jit import jitable
from subwindow.quality.sweep.lanes import (
    Array,
    Lanes,
    highest,
    load,
    maximum,
    multiply_add,
    splat,
    store,
)
from subwindow.search.boxset import Range

# What `Passes.tally` holds.
SCORE, FIRST_ROW, END_ROW, EVALUATIONS, STAGE, STEP, GAINS = range(7)


class Passes(NamedTuple):
    """Working space for passes over the columns, and the tally of the search so far."""

    strip: Array  # (width, LANES)
    core: Array  # (width,)
    runs: Array  # (width, LANES)
    block: Array  # (LANES, LANES)
    tally: Array


class Columns(NamedTuple):
    strip: Array
    core: Array
    share: float


@jitable
def _worth(columns: Columns, x: int) -> Lanes:
    return multiply_add(
        splat(columns.share), splat(columns.core[np.uintp(x)]), load(columns.strip, x, 0)
    )


@jitable
def _extend(columns: Columns, run: Lanes, x: int) -> Lanes:
    # Multiplying by 1 moves the addition to a unit of the processor that would stand idle.
    return multiply_add(splat(columns.share / columns.share), run, _worth(columns, x))


@jitable
def evaluate(passes: Passes, widths: Range, share: float, row: int) -> float:
    """Put each lane's best run of these widths into a row of the block. Returns the highest.

    Runs of any width are several times quicker to find. If all lose, they stand in as bounds.
    """
    passes.tally[EVALUATIONS] += 1
    columns = Columns(passes.strip, passes.core, share)
    zero, best = splat(0.0), splat(-math.inf)
    run = zero
    for x in range(len(passes.core)):  # Kadane's algorithm
        run = _extend(columns, maximum(run, zero), x)
        best = maximum(best, run)
    limited = widths[0] > 1 or widths[1] < len(passes.core)
    if limited and highest(best) > share * passes.tally[SCORE]:
        best = limited_runs(columns, widths, passes.runs, False)
    store(passes.block, row, 0, best)
    return highest(best)


@jitable
def limited_runs(columns: Columns, widths: Range, runs: Array, record: bool) -> Lanes:
    """The best runs between two widths, in four passes whatever the widths.

    With ``record``, ``runs[x]`` is left with the best that ends at column ``x + widths[0]``.

    A run is a window of the least width, with an optional lead before it. Cut the columns into
    blocks of that width, and each window is a suffix of one block and a prefix of the next.
    """
    least, spare = widths[0], widths[1] - widths[0]
    count = len(columns.core) - least + 1
    if spare > 0:
        _best_leads(columns, count, spare, runs)
    best = splat(-math.inf)
    for start in range(0, count, least):
        stop = min(start + least, count)
        suffix = prefix = splat(0.0)
        for x in range(start + least - 1, stop - 1, -1):
            suffix = _extend(columns, suffix, x)
        for x in range(stop - 1, start - 1, -1):
            suffix = _extend(columns, suffix, x)
            store(runs, x, 0, suffix + load(runs, x, 0) if spare > 0 else suffix)
        best = maximum(best, load(runs, start, 0))
        for x in range(start + 1, stop):
            prefix = _extend(columns, prefix, x + least - 1)
            run = load(runs, x, 0) + prefix
            best = maximum(best, run)
            if record:
                store(runs, x, 0, run)
    return best


@jitable
def _best_leads(columns: Columns, count: int, spare: int, leads: Array) -> None:
    """Set ``leads[x]`` to the best sum of the 0 to ``spare`` columns before ``x``."""
    zero = splat(0.0)
    store(leads, 0, 0, zero)
    for start in range(0, count - 1, spare):
        suffix = reach = prefix = run = zero
        for x in range(start - 1, max(start - spare, -1), -1):
            suffix = _extend(columns, suffix, x)
            reach = maximum(reach, suffix)
            if x + spare < count:
                store(leads, x + spare, 0, reach)
        for x in range(start, min(start + spare, count - 1)):
            prefix, run = _extend(columns, prefix, x), maximum(_extend(columns, run, x), zero)
            reaches_back = start > 0 and x + 1 < start + spare
            lead = maximum(run, prefix + load(leads, x + 1, 0)) if reaches_back else run
            store(leads, x + 1, 0, lead)
