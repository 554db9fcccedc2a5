"""The grid of cells that a detector sees, and the tiles that a large one is cut into."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Self

import numpy as np
from numpy.typing import NDArray

from subwindow.datasets import Sample

FEWEST_CELLS_ACROSS = 20  # However large the objects, a typical image is this many cells across.
CELLS_PER_SMALL_OBJECT = 1.6
SMALLEST_CELL = 4.0  # Pixels. Enlarging further shows nothing new.


@dataclass(frozen=True)
class Resolution:
    """The side of a cell: in pixels, or if `relative`, as a share of the image's side."""

    cell: float
    relative: bool

    @classmethod
    def fit(cls, samples: Sequence[Sample]) -> Self:
        """Choose cells that resolve the smaller objects of the smaller classes.

        Objects in photographs keep their share of the frame, and those under a microscope keep
        their size in pixels: whichever varies less among the labelled boxes is held fixed. When
        the frames cannot tell, large objects of many sizes are taken to be in photographs.
        """
        counted = [(sample, ~sample.ignored) for sample in samples]
        xyxy = np.concatenate([sample.xyxy[keep] for sample, keep in counted])
        label = np.concatenate([sample.label[keep] for sample, keep in counted])
        frame = np.concatenate([np.full(keep.sum(), _side(s.size)) for s, keep in counted])
        sides = (xyxy[:, 2:] - xyxy[:, :2]).min(axis=1)
        classes = [label == each for each in np.unique(label)]

        def spread(values: NDArray[np.float64]) -> float:
            return sum(float(np.log(values[each]).var() * each.mean()) for each in classes)

        gain = spread(sides) - spread(sides / frame)
        like_photographs = spread(sides) > 0.25**2 and np.median(sides / frame) > 0.1
        relative = bool(gain > 0 if abs(gain) > 0.01 else like_photographs)
        unit = frame if relative else np.ones(len(sides))
        smalls = [np.quantile((sides / unit)[members], 0.2) for members in classes]
        small = np.quantile(smalls, 0.2, method="lower")  # The least, of up to five classes.
        cell = min(small / CELLS_PER_SMALL_OBJECT, np.median(frame / unit) / FEWEST_CELLS_ACROSS)
        return cls(float(max(cell, np.median(SMALLEST_CELL / unit))), relative)

    def shape(self, size: tuple[int, int]) -> tuple[int, int]:
        """The rows and columns of the grid on an image of (width, height)."""
        cell = self.cell * (_side(size) if self.relative else 1)
        return max(1, round(size[1] / cell)), max(1, round(size[0] / cell))


def _side(size: tuple[int, int]) -> float:
    return float(np.sqrt(size[0] * size[1]))


def tiled(
    compute: Callable[[slice, slice], NDArray[np.float32]],
    shape: tuple[int, int],
    *,
    side: int,
    margin: int,
) -> NDArray[np.float32]:
    """Join the results of `compute(rows, columns)` on overlapping tiles into one grid.

    Boxes are only ever sought on the joined grid, so no object is lost or doubled at a seam.
    """
    whole = None
    spans = (_spans(length, side, margin) for length in shape)
    for (rows, own_rows), (columns, own_columns) in product(*spans):
        tile = compute(rows, columns)
        if whole is None:
            whole = np.empty(shape + tile.shape[2:], tile.dtype)
        whole[rows, columns][own_rows, own_columns] = tile[own_rows, own_columns]
    assert whole is not None
    return whole


def _spans(length: int, side: int, margin: int) -> Iterator[tuple[slice, slice]]:
    """Tiles of at most `side` cells along one axis, each with the part that it answers for."""
    count = 1 if length <= side else -(-length // (side - 2 * margin))
    for start, stop in pairwise(length * i // count for i in range(count + 1)):
        first = max(0, start - margin)
        yield slice(first, min(length, stop + margin)), slice(start - first, stop - first)
