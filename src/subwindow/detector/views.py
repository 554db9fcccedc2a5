"""Views of the training images: each one whole, then flipped, zoomed and recoloured."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Window = tuple[float, float, float, float]


@dataclass(frozen=True)
class View:
    """A window of an image, in pixels, seen as a grid of (rows, columns)."""

    window: Window
    shape: tuple[int, int]
    flip: bool = False
    gammas: tuple[float, ...] | None = None

    @classmethod
    def whole(cls, size: tuple[int, int], shape: tuple[int, int]) -> Self:
        """The view that detection takes."""
        return cls((0, 0, *size), shape)

    def varied(self, rng: np.random.Generator, *, flip: bool, smallest: float) -> "View":
        """A random part of this view, at another scale and colour.

        It shrinks by up to half, if the `smallest` side of an object, in cells, can bear that.
        """
        corner, extent = np.array(self.window[:2]), np.subtract(self.window[2:], self.window[:2])
        kept = rng.uniform(0.8, 1, 2)
        start = corner + rng.uniform(0, 1 - kept) * extent
        least = np.clip(np.log2(5 / smallest), -1, -0.3)
        zoom = 2 ** (rng.uniform(least, 0.3) + rng.uniform(-0.08, 0.08, 2))
        columns, rows = np.maximum(1, np.rint(kept * zoom * self.shape[::-1])).astype(int).tolist()
        gammas = 2 ** (rng.uniform(-0.4, 0.4) + rng.uniform(-0.1, 0.1, 3))
        return View((*start, *(start + kept * extent)), (rows, columns), flip, tuple(gammas))

    @property
    def cell(self) -> NDArray[np.float64]:
        """A cell's width, height, width and height in pixels, to scale xyxy boxes by."""
        return np.tile(np.subtract(self.window[2:], self.window[:2]) / self.shape[::-1], 2)

    def to_cells(self, xyxy: NDArray[np.float64]) -> NDArray[np.float64]:
        """Boxes of the image, in this view's cells."""
        cells = (xyxy - np.tile(self.window[:2], 2)) / self.cell
        if self.flip:
            cells[:, [0, 2]] = self.shape[1] - cells[:, [2, 0]]
        return np.asarray(cells)

    def render(
        self, image: Image.Image, stride: int, rows: slice, columns: slice
    ) -> NDArray[np.uint8]:
        """Some of the view's cells, as RGB with `stride` pixels to a cell."""
        if self.flip:
            columns = slice(self.shape[1] - columns.stop, self.shape[1] - columns.start)
        cells = np.array([columns.start, rows.start, columns.stop, rows.stop])
        box = np.minimum(cells * self.cell + np.tile(self.window[:2], 2), np.tile(image.size, 2))
        size = (cells[2:] - cells[:2]) * stride
        part = image.resize(tuple(size), Image.Resampling.BILINEAR, tuple(box))
        if self.gammas:
            curves = np.linspace(0, 1, 256) ** np.array(self.gammas)[:, None]
            part = part.point(np.rint(curves * 255).astype(int).ravel().tolist())
        return np.asarray(part.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if self.flip else part)
