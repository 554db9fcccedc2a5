"""The best run of columns, for sixteen ranges of rows at once: Kadane's algorithm in lanes.

A pass may count only a ``share`` of the core. Nothing is ever subtracted, so a cell of ``-inf`` or
``-1e30`` affects only the runs that hold it.
"""

import math

from subwindow._util.jit import jitable, outlined
from subwindow.search.boxset import Range
from subwindow.search.sweep.bands import clear_strip
from subwindow.search.sweep.lanes import (
    Lanes,
    add_aside,
    highest,
    load,
    maximum,
    multiply_add,
    splat,
    store,
)
from subwindow.search.sweep.state import Columns, Progress


@jitable
def extend(columns: Columns, share: float, run: Lanes, x: int) -> Lanes:
    """Add a column to the run of each lane."""
    return run + _column(columns, share, x)


@jitable
def _column(columns: Columns, share: float, x: int) -> Lanes:
    return multiply_add(splat(share), splat(columns.core[x]), load(columns.strip[x], 0))


@outlined
def best_runs(columns: Columns, progress: Progress, widths: Range, share: float, row: int) -> float:
    """Put each lane's best run of these widths into ``columns.bests[row]``. Returns the highest.

    Runs of any width are several times quicker to find. If all lose, they stand in as bounds.
    """
    progress.evaluations += 1
    zero, best = splat(0.0), splat(-math.inf)
    run = zero
    for x in range(len(columns.core)):  # Kadane's algorithm
        run = add_aside(_column(columns, share, x), maximum(run, zero))
        best = maximum(best, run)
    limited = widths[0] > 1 or widths[1] < len(columns.core)
    if limited and highest(best) > share * progress.score:
        best = limited_runs(columns, widths, share, False)
    store(columns.bests[row], 0, best)
    return highest(best)


@outlined
def columns_of_best_run(columns: Columns, widths: Range) -> Range:
    """Where the core's own best run of these widths starts and ends."""
    (least, most), core = widths, columns.core
    x1, run, best = least, 0.0, -math.inf
    limited = least > 1 or most < len(core)
    if limited:
        clear_strip(columns.strip)
        limited_runs(columns, widths, 1.0, True)
    for x in range(len(core) - least + 1):
        run = columns.runs[x, 0] if limited else max(run, 0.0) + core[x]
        if run > best:
            x1, best = x + least, run
    x0, run, best = x1 - least, 0.0, 0.0
    for x in range(x0 - 1, max(x1 - most, 0) - 1, -1):
        run += core[x]
        if run > best:
            x0, best = x, run
    return x0, x1


@outlined
def limited_runs(columns: Columns, widths: Range, share: float, record: bool) -> Lanes:
    """The best runs between two widths, in four passes whatever the widths.

    With ``record``, ``columns.runs[x]`` is left with the best that ends at ``x + widths[0]``.

    A run is a window of the least width, with an optional lead before it. Cut the columns into
    blocks of that width, and each window is a suffix of one block and a prefix of the next.
    """
    least, spare, runs = widths[0], widths[1] - widths[0], columns.runs
    count = len(columns.core) - least + 1
    if spare > 0:
        _best_leads(columns, share, count, spare)
    best = splat(-math.inf)
    if least == 1 and spare > 0 and not record:  # blocks of one column cost more than they hold
        for x in range(count):
            best = maximum(best, extend(columns, share, load(runs[x], 0), x))
        return best
    for start in range(0, count, least):
        stop = min(start + least, count)
        suffix = prefix = splat(0.0)
        for x in range(start + least - 1, stop - 1, -1):
            suffix = extend(columns, share, suffix, x)
        for x in range(stop - 1, start - 1, -1):
            suffix = extend(columns, share, suffix, x)
            store(runs[x], 0, suffix + load(runs[x], 0) if spare > 0 else suffix)
        best = maximum(best, load(runs[start], 0))
        for x in range(start + 1, stop):
            prefix = extend(columns, share, prefix, x + least - 1)
            run = load(runs[x], 0) + prefix
            best = maximum(best, run)
            if record:
                store(runs[x], 0, run)
    return best


@jitable
def _best_leads(columns: Columns, share: float, count: int, spare: int) -> None:
    """Set ``columns.runs[x]`` to the best sum of the 0 to ``spare`` columns before ``x``."""
    zero, leads = splat(0.0), columns.runs
    store(leads[0], 0, zero)
    for start in range(0, count - 1, spare):
        suffix = reach = prefix = run = zero
        for x in range(start - 1, max(start - spare, -1), -1):
            suffix = extend(columns, share, suffix, x)
            reach = maximum(reach, suffix)
            if x + spare < count:
                store(leads[x + spare], 0, reach)
        for x in range(start, min(start + spare, count - 1)):
            prefix = extend(columns, share, prefix, x)
            run = maximum(extend(columns, share, run, x), zero)
            reaches_back = start > 0 and x + 1 < start + spare
            lead = maximum(run, prefix + load(leads[x + 1], 0)) if reaches_back else run
            store(leads[x + 1], 0, lead)
