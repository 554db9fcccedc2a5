"""Passes over *tiles* of sixteen columns, in which no run is lower than on the columns.

A run gains a tile's sum in crossing it, and at most its positive mass if it ends there. A *pooled*
line has those two numbers for each tile. The last tile, which no run crosses, overlaps another.
"""

from subwindow._util.jit import jitable, outlined
from subwindow.search.sweep.bands import cells_at, edge_row
from subwindow.search.sweep.lanes import (
    LANES,
    Lanes,
    add_aside,
    load,
    maximum,
    multiply_add,
    splat,
    store,
    total,
)
from subwindow.search.sweep.room import Grid, Line
from subwindow.search.sweep.state import MASS, SUM, Columns, Progress


@outlined
def best_pooled_runs(columns: Columns, progress: Progress) -> Lanes:
    """A bound on each lane's runs of any width, from pooled columns."""
    strip, core = columns.strip, columns.core
    progress.evaluations += 1
    run = best = splat(0.0)
    for tile in range(0, len(core), 2):
        mass = add_aside(splat(core[tile + MASS]), load(strip[tile + MASS], 0))
        net = add_aside(splat(core[tile + SUM]), load(strip[tile + SUM], 0))
        best = maximum(best, add_aside(mass, run))
        run = maximum(run + net, mass)
    return best


@jitable
def pool_half(pooled: Line, core: Line, peaks: Line) -> None:
    """Pool half of a core. In a tile where a run ends, each column also gives its peak."""
    for tile in range(0, len(pooled), 2):
        x = min(tile * (LANES // 2), len(core) - LANES)
        columns = load(core, x)
        ends = multiply_add(splat(0.5), columns, load(peaks, x))
        pooled[tile + MASS] = total(maximum(ends, splat(0.0)))
        pooled[tile + SUM] = total(columns) / 2


@jitable
def pooled_edge_strip(strip: Grid, scores: Grid, band: int, facing: int) -> None:
    """As `edge_strip`, with the sums of the tiles. Their masses are left to `pool_half`."""
    for tile in range(0, len(strip), 2):
        x, rows = min(tile * (LANES // 2), scores.width - LANES), splat(0.0)
        store(strip[tile + MASS], 0, rows)
        for lane in range(LANES):
            rows = add_aside(cells_at(scores, edge_row(band, facing, lane), x), rows)
            strip[tile + SUM, lane] = total(rows)
