"""Where a part of an image looks like an example, judged by the edges of its thumbnail."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

from subwindow.search.boxset import Box, Size

MAX_CELLS = 32**2
MIN_SIDE = 4
SAMPLES = 2  # Of the example, along a side of a cell.
FAINT = 0.3  # An edge with this share of the mean energy counts half...
NOISE = 16  # ...and one with this much energy is lost in the noise.
MAX_EXPLAINED = 0.98  # The rest of the variance is resampling's, even in a perfect copy.
BLANK = 0.02  # Of a strong edge's energy.
NEIGHBOURS = np.ones((3, 3), np.uint8)

Grey = NDArray[np.uint8]
Corners = Sequence[complex]  # Top left, top right and bottom left, in the image's pixels.


class Patch(NamedTuple):
    """A box of an image, or all of it, at any resolution."""

    pixels: Grey
    box: Box

    @property
    def corners(self) -> Corners:
        x0, y0, x1, y1 = self.box
        return complex(x0, y0), complex(x1, y0), complex(x0, y1)

    @property
    def scale(self) -> NDArray[np.float64]:
        """Its pixels for each of the image's, across and down."""
        return np.divide(self.pixels.shape[::-1], np.subtract(self.box[2:], self.box[:2]))


class Comparison(NamedTuple):
    """The edges of a posed example and of an image, on one grid over the example's box."""

    ours: NDArray[np.complex64]
    theirs: NDArray[np.complex64]

    @classmethod
    def of(cls, pyramid: Sequence[Grey], outline: Corners, patch: Patch, box: Box) -> Self:
        """Compare an example that has that outline with what a patch shows of a box."""
        x0, y0, x1, y1 = box
        across, down = (patch.scale * (x1 - x0, y1 - y0)).tolist()
        step = max(1, math.sqrt(across * down / MAX_CELLS))
        grid = max(round(across / step), MIN_SIDE), max(round(down / step), MIN_SIDE)
        theirs = _sampled(patch.pixels, patch.corners, box, grid, math.ceil(step))
        enough = math.prod(grid) * SAMPLES**2 / 2
        level = next((each for each in pyramid if each.size >= enough), pyramid[-1])
        ours = _sampled(level, outline, box, grid, SAMPLES)
        matrix = to_grid(level, outline, box, grid)
        covered = cv2.warpAffine(np.ones_like(level), matrix, grid, flags=cv2.INTER_NEAREST)
        # On its rim a copy meets a background, which the example does not have.
        inside = cv2.erode(covered, NEIGHBOURS, borderValue=0) > 0
        return cls(edges(ours, inside), edges(theirs, inside))

    def negated(self) -> Self:
        """The comparison with the example's negative."""
        return self._replace(ours=-self.ours)

    @property
    def correlation(self) -> float:
        energies = np.vdot(self.ours, self.ours).real * np.vdot(self.theirs, self.theirs).real
        return float(np.vdot(self.ours, self.theirs).real / math.sqrt(energies + 1e-9))

    @property
    def likeness(self) -> float:
        """The information that the edges share, or less than 0 if they are opposed.

        It grows with the number of edges, but parallel ones add nothing: they fit in many places.
        """
        correlation, ours = self.correlation, self.ours.ravel()
        information = -math.log(1 - min(correlation**2, MAX_EXPLAINED))
        crossing = max(float(np.vdot(ours, ours).real - abs(ours @ ours)), 0)
        return math.copysign(information, correlation) * math.sqrt(crossing)

    def agreement(self, side: int) -> NDArray[np.float64]:
        """On a square grid, from 0 to 1: how well the image has the example's edges.

        Where the example has none, a cell gets the mean, and so neither draws a box nor repels it.
        """
        products = np.dstack([(self.ours * self.theirs.conj()).real, abs(self.ours) ** 2])
        pooled = cv2.resize(cv2.blur(products, (3, 3)), (side, side), interpolation=cv2.INTER_AREA)
        shared, own = np.moveaxis(np.asarray(pooled, float), 2, 0)
        shares, known = np.clip(shared / (own + 1e-9), 0, 1) ** 2, own / (own + BLANK)
        mean = np.vdot(shares, known) / (known.sum() + 1e-9)
        return np.asarray(shares * known + mean * (1 - known))


def _sampled(grey: Grey, corners: Corners, box: Box, grid: Size, samples: int) -> Grey:
    """What each cell of a grid over a box shows of a picture that lies at those corners."""
    finer = grid[0] * samples, grid[1] * samples
    matrix = to_grid(grey, corners, box, finer)
    fine = cv2.warpAffine(grey, matrix, finer, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(cv2.resize(fine, grid, interpolation=cv2.INTER_AREA), np.uint8)


def to_grid(grey: Grey, corners: Corners, box: Box, grid: Size) -> NDArray[np.float64]:
    """The affine matrix from the middles of the picture's pixels to those of the grid's cells."""
    x0, y0, x1, y1 = box
    origin, top_right, bottom_left = corners[:3]
    right, down = (top_right - origin) / grey.shape[1], (bottom_left - origin) / grey.shape[0]
    first = origin + (right + down) / 2 - complex(x0, y0)
    zoom_x, zoom_y = grid[0] / (x1 - x0), grid[1] / (y1 - y0)
    return np.array(
        [
            [right.real * zoom_x, down.real * zoom_x, first.real * zoom_x - 0.5],
            [right.imag * zoom_y, down.imag * zoom_y, first.imag * zoom_y - 0.5],
        ]
    )


def edges(grey: MatLike, inside: NDArray[np.bool]) -> NDArray[np.complex64]:
    """Gradients, of which the strong ones are all about 1 long: lighting changes their length."""
    across, down = cv2.spatialGradient(grey, borderType=cv2.BORDER_REPLICATE)
    gradients = (across + np.complex64(1j) * down) * inside
    energies = gradients.real**2 + gradients.imag**2
    floor = FAINT * float(energies.sum()) / max(int(inside.sum()), 1) + NOISE
    return np.asarray(gradients / np.sqrt(energies + floor), np.complex64)
