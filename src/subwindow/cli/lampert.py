"""The files and the results of Christoph Lampert's ``ess`` program."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from subwindow._util.files import PathLike, read_text
from subwindow.locate import best_box
from subwindow.quality.maps import check_size
from subwindow.quality.pyramid import Pyramid
from subwindow.quality.pyramid.cells import cell_count, grids_up_to
from subwindow.quality.sum import BagOfWords
from subwindow.search.boxset import Size
from subwindow.search.budget import Match

Table = NDArray[np.float64]

# Where a line has two commas and no other separator, they cannot be decimal ones.
_COMMA_SEPARATED = re.compile(r"(?m)^([^,;\s]+) *[,;] *([^,;\s]+) *[,;] *([^,;\s]+)([,;](?!\S))?")


def read_weights(path: PathLike, levels: int) -> Table:
    """A row of weights for each cell of the pyramid."""
    cells = cell_count(grids_up_to(levels, "numlevels"))
    weights, lines = _read_table(path, read_text(path), None)
    if weights.size % cells or not weights.size:
        raise ValueError(
            f"{path}, line {lines[-1] if lines else 1}: the file ends after {weights.size} "
            f"weights, but numlevels={levels} needs as many for each of its {cells} cells"
        )
    return weights.reshape(cells, -1)


def read_points(path: PathLike, size: Size, vocabulary: int) -> Table:
    """Rows of ``x, y, word``."""
    width, height = check_size(size)
    text = _COMMA_SEPARATED.sub(r"\1 \2 \3", read_text(path))
    points, lines = _read_table(path, text, 3)
    x, y, word = points.T
    outside = (x < 0) | (x >= width) | (y < 0) | (y >= height)
    unknown = (word < 0) | (word >= vocabulary) | (word % 1 != 0)
    for i in np.flatnonzero(outside | unknown)[:1]:
        fault = f"point ({x[i]:g}, {y[i]:g}) is outside the {width}×{height} image"
        if unknown[i]:
            fault = f"word {word[i]:g} is outside the vocabulary of {vocabulary}, counted from 0"
        raise ValueError(f"{path}, line {lines[i]}: {fault}")
    return points


def _read_table(path: PathLike, text: str, columns: int | None) -> tuple[Table, list[int]]:
    """The rows of numbers, and the line of each."""
    rows = {
        n: row
        for n, line in enumerate(text.splitlines(), 1)
        if (row := line.partition("#")[0].split())
    }
    columns = columns or len(next(iter(rows.values()), [0]))
    numbers: list[float] = []
    for line, row in rows.items():
        if len(row) != columns:
            raise ValueError(
                f"{path}, line {line}: expected {columns} in a row, but found {len(row)}"
            )
        try:
            numbers += map(float, row)
        except ValueError:
            raise ValueError(
                f"{path}, line {line}: {' '.join(row)[:60]!r} is not numbers"
            ) from None
    table, lines = np.reshape(numbers, (-1, columns)), list(rows)
    for i in np.flatnonzero(~np.isfinite(table).all(axis=1))[:1]:
        raise ValueError(f"{path}, line {lines[i]}: {' '.join(rows[lines[i]])!r} is not finite")
    return table, lines


def search(
    points: Table, weights: Table, size: Size, levels: int, **budget: Any
) -> Iterator[Match]:
    """The best box; then the best without the points that it holds, and so on without end."""
    xy, words = points[:, :2], points[:, 2]
    model = partial(Pyramid, levels=levels, shared_lines=True) if levels > 1 else BagOfWords
    while True:
        match = best_box(model(xy, words, weights, size), **budget)
        yield match
        (x0, y0, x1, y1), (x, y) = match.box, xy.T
        inside = (x0 <= x) & (x < x1) & (y0 <= y) & (y < y1)
        xy, words = xy[~inside], words[~inside]
