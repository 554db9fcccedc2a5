"""Computing a large grid in overlapping tiles."""

from collections.abc import Callable, Iterator
from itertools import pairwise, product

import numpy as np

from subwindow._util.parallel import side_by_side
from subwindow.detector.layers import Array


def tiled(
    compute: Callable[[slice, slice], Array], shape: tuple[int, ...], *, side: int, margin: int
) -> Array:
    """Join the results of `compute(rows, columns)` on overlapping tiles into one grid.

    Boxes are only ever sought on the joined grid, so no object is lost or doubled at a seam.
    """
    tiles = list(product(*(_spans(length, side, margin) for length in shape[:2])))
    results = side_by_side(lambda tile: compute(tile[0][0], tile[1][0]), tiles)
    whole = None
    for ((rows, own_rows), (columns, own_columns)), tile in zip(tiles, results, strict=True):
        if whole is None:
            whole = np.empty(shape[:2] + tile.shape[2:], tile.dtype)
        whole[rows, columns][own_rows, own_columns] = tile[own_rows, own_columns]
    assert whole is not None
    return whole


def _spans(length: int, side: int, margin: int) -> Iterator[tuple[slice, slice]]:
    """Tiles of at most `side` cells along one axis, each with the part that it answers for."""
    count = 1 if length <= side else -(-length // (side - 2 * margin))
    for start, stop in pairwise(length * i // count for i in range(count + 1)):
        first = max(0, start - margin)
        yield slice(first, min(length, stop + margin)), slice(start - first, stop - first)
