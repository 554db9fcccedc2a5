"""Shrinking rows eightfold without lowering any run.

A tile of sixteen columns, with sum S and positive mass P, becomes P, S - 2P, P: a run gains S in
crossing the tile, and P if it ends there. Neighbouring P merge.
"""

import math

from subwindow._util.jit import jitable
from subwindow.search.sweep.bands import edge_row
from subwindow.search.sweep.lanes import (
    LANES,
    Array,
    load,
    load_line,
    maximum,
    multiply_add,
    splat,
    store,
    total,
)


@jitable
def pool(line: Array, share: float, extras: Array, pooled: Array) -> float:
    """Pool ``share * line``, and return its positive mass.

    In a tile where a run ends, its columns also give their ``extras``.
    """
    zero, mass, gain = splat(0.0), 0.0, 0.0
    whole, tiles = len(line) // LANES, len(pooled) // 2
    for tile in range(tiles):
        before, x = gain, tile * LANES
        if tile < whole:
            columns = load_line(line, x)
            ends = multiply_add(splat(share), columns, load_line(extras, x))
            net, gain = total(columns), total(maximum(ends, zero))
        else:
            net = gain = 0.0
            for column in range(x, len(line)):
                end = share * line[column] + extras[column]
                net, gain = net + line[column], gain + max(end, 0.0)
        pooled[2 * tile], pooled[2 * tile + 1] = before + gain, share * net - 2 * gain
        mass += gain if net < math.inf else math.nan
    pooled[2 * tiles] = gain
    return mass


@jitable
def pooled_edge_strip(strip: Array, scores: Array, band: int, facing: int) -> None:
    """As `edge_strip`, with each tile's sum in the place of S."""
    whole = scores.shape[1] // LANES
    for x in range(len(strip)):
        store(strip, x, 0, splat(0.0))
    for lane in range(LANES):
        y = edge_row(band, facing, lane)
        if y < len(scores):
            for tile in range(whole):
                strip[2 * tile + 1, lane] = total(load(scores, y, tile * LANES))
            for x in range(whole * LANES, scores.shape[1]):
                strip[2 * whole + 1, lane] += scores[y, x]
    for x in range(1, len(strip), 2):
        for lane in range(1, LANES):
            strip[x, lane] += strip[x, lane - 1]
