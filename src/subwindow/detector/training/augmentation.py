"""Random crops of the training images: zoomed, mirrored, turned and recoloured."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, ImageStat

from subwindow.boxes import Floats
from subwindow.detector.pyramid import CELL_PIXELS, resized
from subwindow.detector.resolution import SMALLEST_CELL

SIDE = 18  # Cells.
STRETCH = 0.15  # Octaves, as are the next three.
GAMMA, TINT, EXPOSURE = 0.5, 0.1, (-0.4, 0.2)
CROWD_RATE, BLUR_RATE = 0.35, 0.2
LEAST_KEPT = 0.85  # Of the side of a picture that would fit whole.


class Crop(NamedTuple):
    """A window of an image, seen as a grid of (columns, rows) before it is mirrored and turned."""

    window: Floats
    cells: NDArray[np.int64]
    mirrored: bool = False
    turns: int = 0  # Quarters, anticlockwise.
    curves: list[int] | None = None  # Each channel's new level for each old one.
    repeats: tuple[int, int] = (1, 1)  # Across and down: a small picture may be made a crowd.
    detail: int = CELL_PIXELS  # Pixels kept to a cell. A small object, enlarged, has few.
    margins: tuple[int, ...] = (0, 0, 0, 0)  # Cells of flat ground: left, top, right and bottom.
    ground: float = 1.0  # Its brightness, beside the picture's mean.

    @classmethod
    def random(
        cls,
        size: tuple[int, int],
        cell: float,
        around: Floats | None,
        turn_rate: float,
        rng: np.random.Generator,
    ) -> Self:
        """A crop with cells of about `cell` pixels, which shows the box `around` if it can."""
        cell_size = cell * 2 ** (np.array([1, -1]) * rng.uniform(-STRETCH, STRETCH))
        cells = np.clip(size / cell_size * rng.uniform(LEAST_KEPT, 1, 2), 1, SIDE).astype(np.int64)
        extent = np.minimum(cells * cell_size, size)
        if around is None:  # Reaching past the frame gives its margins their share.
            limits = -extent / 4, size - extent * 3 / 4
        else:
            limits = around[:2] - cell_size / 2, around[2:] + cell_size / 2 - extent
        start = np.clip(rng.uniform(*np.sort(limits, axis=0)), 0, size - extent)
        gammas = 2 ** (rng.uniform(-GAMMA, GAMMA) + rng.uniform(-TINT, TINT, 3))
        curves = np.linspace(0, 1, 256) ** gammas[:, None] * 2 ** rng.uniform(*EXPOSURE)
        room = SIDE // cells
        repeats = (
            room if rng.random() < CROWD_RATE else rng.integers(1, room // 2 + 2).clip(1, room)
        )
        spare = (SIDE - repeats * cells) * (cells.max() < SIDE * 2 / 3)
        before = rng.integers(spare + 1)
        return cls(
            np.hstack([start, np.minimum(start + extent, size)]),
            cells,
            mirrored=rng.random() < 0.5,
            turns=int(rng.integers(1, 4)) if rng.random() < turn_rate else 0,
            curves=np.rint(curves.clip(0, 1) * 255).astype(int).ravel().tolist(),
            repeats=tuple(repeats),
            detail=int(rng.uniform(SMALLEST_CELL, 10)) if rng.random() < BLUR_RATE else CELL_PIXELS,
            margins=(*before, *(spare - before)),
            ground=2 ** rng.normal(0, 0.6),
        )

    @property
    def cell(self) -> Floats:
        """A cell's width, height, width and height in the image."""
        return np.tile((self.window[2:] - self.window[:2]) / self.cells, 2)

    def render(self, image: Image.Image) -> Image.Image:
        """Its pixels, CELL_PIXELS to a cell."""
        picture = resized(image, tuple(self.cells * self.detail), tuple(self.window))
        picture = resized(picture, tuple(self.cells * CELL_PIXELS))
        if self.curves:
            picture = picture.point(self.curves)
        ground = tuple(int(min(mean * self.ground, 255)) for mean in ImageStat.Stat(picture).mean)
        picture = Image.fromarray(np.tile(np.asarray(picture), (*self.repeats[::-1], 1)))
        picture = ImageOps.expand(picture, tuple(m * CELL_PIXELS for m in self.margins), ground)
        if self.mirrored:
            picture = picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        return picture.rotate(90 * self.turns, expand=True)

    def place(self, xyxy: Floats) -> Floats:
        """Boxes of the image, cut to the window, in the cells of the rendered crop.

        They come once for each repeat.
        """
        inner = np.clip((xyxy - np.tile(self.window[:2], 2)) / self.cell, 0, np.tile(self.cells, 2))
        corners = np.array(list(np.ndindex(self.repeats))) * self.cells + self.margins[:2]
        x0, y0, x1, y1 = (np.tile(corners, 2)[:, None] + inner).reshape(-1, 4).T
        width, height = self.cells * self.repeats + self.margins[:2] + self.margins[2:]
        if self.mirrored:
            x0, x1 = width - x1, width - x0
        for _ in range(self.turns):
            x0, y0, x1, y1, width, height = y0, width - x1, y1, width - x0, height, width
        return np.column_stack([x0, y0, x1, y1])
