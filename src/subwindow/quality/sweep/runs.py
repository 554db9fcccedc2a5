"""The best run of columns, for sixteen ranges of rows at once.

In lane ``i``, column ``x`` is worth ``strip[x, i] + core[x]``: the rows that differ between the
lanes, and the rows they share. Nothing is ever subtracted, so a cell of ``-inf`` or ``-1e30``
affects only the runs that hold it.
"""

import math

from subwindow.jit import jitable
from subwindow.quality.sweep.lanes import Array, Lanes, load, maximum, splat, store
from subwindow.search.boxset import Range


@jitable
def best_runs(strip: Array, core: Array, widths: Range, scratch: Array) -> Lanes:
    """The largest sum of a run whose width is in a range."""
    if widths[0] == 1 and widths[1] >= len(core):
        return _kadane(strip, core)
    return runs_by_end(strip, core, widths, scratch)


@jitable
def _kadane(strip: Array, core: Array) -> Lanes:
    zero = run = splat(0.0)
    best = splat(-math.inf)
    for x in range(len(core)):
        run = maximum(run, zero) + (load(strip, x, 0) + splat(core[x]))
        best = maximum(best, run)
    return best


@jitable
def runs_by_end(strip: Array, core: Array, widths: Range, runs: Array) -> Lanes:
    """As `best_runs`, leaving in ``runs[x]`` the best run that ends at column ``x + widths[0]``.

    A run is a window of the least width, with an optional lead before it. Cut the columns into
    blocks of that width, and each window is a suffix of one block and a prefix of the next.
    """
    least, spare = widths[0], widths[1] - widths[0]
    count = len(core) - least + 1
    if spare > 0:
        _best_leads(strip, core, count, spare, runs)
    best = splat(-math.inf)
    for start in range(0, count, least):
        suffix = prefix = splat(0.0)
        for x in range(start + least - 1, start - 1, -1):
            suffix = suffix + (load(strip, x, 0) + splat(core[x]))
            if x < count:
                store(runs, x, 0, suffix + load(runs, x, 0) if spare > 0 else suffix)
        best = maximum(best, load(runs, start, 0))
        for x in range(start + 1, min(start + least, count)):
            last = x + least - 1
            prefix = prefix + (load(strip, last, 0) + splat(core[last]))
            run = load(runs, x, 0) + prefix
            store(runs, x, 0, run)
            best = maximum(best, run)
    return best


@jitable
def _best_leads(strip: Array, core: Array, count: int, spare: int, leads: Array) -> None:
    """Set ``leads[x]`` to the best sum of the 0 to ``spare`` columns before ``x``."""
    zero = splat(0.0)
    store(leads, 0, 0, zero)
    for start in range(0, count - 1, spare):
        suffix = reach = prefix = run = zero
        for x in range(start - 1, max(start - spare, -1), -1):
            suffix = suffix + (load(strip, x, 0) + splat(core[x]))
            reach = maximum(reach, suffix)
            if x + spare < count:
                store(leads, x + spare, 0, reach)
        for x in range(start, min(start + spare, count - 1)):
            column = load(strip, x, 0) + splat(core[x])
            prefix, run = prefix + column, maximum(run + column, zero)
            reaches_back = start > 0 and x + 1 < start + spare
            lead = maximum(run, prefix + load(leads, x + 1, 0)) if reaches_back else run
            store(leads, x + 1, 0, lead)
