"""From a view of an image to a grid of short descriptors."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import Image

from subwindow.detector.grid import tiled
from subwindow.detector.network import Array
from subwindow.detector.views import View
from subwindow.features import Dinov2, Extractor

DIMENSIONS = 192
TILE, MARGIN = 40, 2  # Cells. Attention's cost grows with the square of a tile's area.


def extract(
    extractor: Extractor, image: Image.Image, view: View, rows: slice, columns: slice
) -> Array:
    """The extractor's descriptors of some of a view's cells, one to a row."""
    pixels = view.render(image, extractor.stride, rows, columns)
    grid = np.asarray(extractor(pixels), np.float32)
    shape = (rows.stop - rows.start, columns.stop - columns.start)
    if grid.ndim != 3 or grid.shape[:2] != shape:
        raise ValueError(
            f"the extractor {extractor.name!r} must turn an image of shape {pixels.shape} into "
            f"one of shape ({shape[0]}, {shape[1]}, D), but gave {grid.shape}"
        )
    if not np.isfinite(grid).all():
        raise ValueError(f"the extractor {extractor.name!r} gave NaN or infinite descriptors")
    return grid.reshape(-1, grid.shape[2])


@dataclass(frozen=True, eq=False)
class Encoder:
    """The principal components of an extractor's descriptors, half whitened.

    `meaning` leads back from them to the part of a descriptor that says what a thing is.
    """

    mean: Array
    axes: Array
    meaning: Array

    @classmethod
    def fit(cls, extractor: Extractor, descriptors: Array, scant: bool) -> Self:
        """Find the components of a sample of (N, D) descriptors.

        With `scant` labels, DINOv2's early layers count less: their colours and textures mislead.
        """
        mean = descriptors.mean(axis=0)
        emphasis = np.ones_like(mean)
        if scant and isinstance(extractor, Dinov2):
            depths = np.divide(extractor.layers, max(extractor.layers))
            emphasis *= np.clip(depths**2, 0.3, 1).repeat(len(mean) // len(depths))
        centred = (descriptors - mean) * emphasis
        variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
        variances = np.maximum(variances, 1e-5 * variances[-1] + 1e-12)[-DIMENSIONS:]
        scales = variances**-0.25 / np.sqrt(np.sqrt(variances).mean())
        axes = axes[:, -DIMENSIONS:]
        telling = axes[extractor.last_layer] if isinstance(extractor, Dinov2) else axes
        there, back = (
            np.ascontiguousarray(m, np.float32)
            for m in (emphasis[:, None] * axes * scales, (telling / scales).T)
        )
        return cls(mean, there, back)

    def encode(self, extractor: Extractor, image: Image.Image, view: View) -> Array:
        """A view as a grid of (rows, columns, dimensions)."""

        def tile(rows: slice, columns: slice) -> Array:
            descriptors = extract(extractor, image, view, rows, columns)
            if descriptors.shape[1] != len(self.mean):
                raise ValueError(
                    f"the model expects descriptors of {len(self.mean)} numbers, but the "
                    f"extractor {extractor.name!r} gave {descriptors.shape[1]}"
                )
            short = descriptors @ self.axes - self.mean @ self.axes
            return short.reshape(rows.stop - rows.start, -1, short.shape[1])

        return tiled(tile, view.shape, side=TILE, margin=MARGIN)
