"""Which cells of a map belong to which blob: a watershed that floods all but clear valleys."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from subwindow._util.jit import jitable, kernel
from subwindow.heatmaps.resize import Map, interpolated

Indices = NDArray[np.intp]

VALLEY = 0.65  # a valley is clear when its floor is at most this share of the lower peak
RIPPLE = 0.04  # of the highest peak, and more on a rough map: dips that are only texture
SPECK = 0.02  # a blob with less than this share of the heaviest one's mass is none
SMOOTHING, WIDEST = 0.33, 20  # at roughness 1, a share of the blobs' extent, up to so many cells
FEWEST_ACROSS, MOST_CELLS = 128, 2**20  # of the grid on which blobs are told apart


class Basins(NamedTuple):
    """Blobs, on a grid of their own that spans the map."""

    numbers: Indices  # each cell's blob, from 1 for the heaviest; 0 for background and specks
    heights: Map  # above the baseline, as shares of the highest


def find_basins(scores: Map, enlarge: bool) -> Basins:
    """The blobs of a map's positive cells. With `enlarge`, those of its interpolation."""
    rows, columns = scores.shape
    heights = np.maximum(scores, 0) / scores.max()
    if (excess := math.sqrt(scores.size / MOST_CELLS)) > 1:
        heights = interpolated(heights, (math.ceil(columns / excess), math.ceil(rows / excess)))
    roughness, radius = _roughness_and_radius(heights)
    # An odd factor keeps each cell's centre, and so every peak.
    zoom = FEWEST_ACROSS // max(rows, columns) | 1 if enlarge else 1
    if zoom > 1:
        heights = np.maximum(interpolated(scores, (columns * zoom, rows * zoom)), 0) / scores.max()
    smooth = _box_filtered(heights, round(radius * zoom))
    return Basins(_number_blobs(smooth, RIPPLE * (1 + roughness) * smooth.max()), heights)


def _roughness_and_radius(heights: Map) -> tuple[float, float]:
    """How rough a map is from cell to cell, and how far to smooth it so that speckles merge."""
    roughness = (_local_extrema(heights) + _local_extrema(heights.T)) / float(heights.sum())
    weights = heights**3  # so that faint noise, however widespread, counts for little
    extent = float(weights.sum() / np.sqrt(np.square(weights).sum()))  # a square plateau's side
    return roughness, SMOOTHING * math.sqrt(roughness) * min(extent, WIDEST)


def _local_extrema(heights: Map) -> float:
    """How far cells stand above or below both their neighbours in a row. Edges add nothing."""
    before, here, after = heights[:, :-2], heights[:, 1:-1], heights[:, 2:]
    between = np.clip(here, np.minimum(before, after), np.maximum(before, after))
    return float(np.abs(here - between).sum())


def _box_filtered(values: Map, radius: int) -> Map:
    """Running means, twice along each axis. Importing SciPy's would slow `box` by a tenth."""
    for _ in range(4 if radius else 0):
        sums = np.pad(values, ((0, 0), (radius + 1, radius)), "symmetric").cumsum(axis=1)
        values = (sums[:, 2 * radius + 1 :] - sums[:, : -2 * radius - 1]).T / (2 * radius + 1)
    return values


def _number_blobs(values: Map, ripple: float) -> Indices:
    heights = np.pad(values, 1).ravel()  # so that every raised cell has eight neighbours
    raised = np.flatnonzero(heights)
    order = raised[np.argsort(-heights[raised])]
    peaks, masses = np.zeros(len(heights), np.intp), np.zeros(len(heights))
    _flood(heights, values.shape[1] + 2, order, ripple, peaks, masses)
    heavy = np.flatnonzero(masses > SPECK * masses.max())
    numbers = np.zeros_like(peaks)
    numbers[heavy[np.argsort(-masses[heavy], kind="stable")]] = np.arange(1, len(heavy) + 1)
    return numbers[peaks].reshape(len(values) + 2, -1)[1:-1, 1:-1]


@kernel
def _flood(
    heights: Map, width: int, order: Indices, ripple: float, peaks: Indices, masses: Map
) -> None:
    """Give each cell, from the highest down, the peak of its highest neighbour.

    The cell at which two blobs first meet is the floor of the valley between them. Unless that
    valley is clear, the lower peak joins the higher.
    """
    steps = (-width - 1, -width, -width + 1, -1, 1, width - 1, width, width + 1)
    for cell in order:
        uphill = cell
        for step in steps:
            if peaks[cell + step] and heights[cell + step] >= heights[uphill]:
                uphill = cell + step
        peaks[cell] = uphill
        masses[_peak(peaks, cell)] += heights[cell]
        floor = heights[cell] + min(heights[cell], ripple)
        for step in steps:
            if peaks[cell + step]:
                high, low = _peak(peaks, cell), _peak(peaks, cell + step)
                if heights[low] > heights[high]:
                    high, low = low, high
                clear = floor <= VALLEY * heights[low] and masses[low] > SPECK / 2 * masses[high]
                if low != high and not clear:
                    peaks[low], masses[high], masses[low] = high, masses[high] + masses[low], 0.0
    for cell in order:
        peaks[cell] = _peak(peaks, cell)


@jitable
def _peak(peaks: Indices, cell: int) -> int:
    while peaks[cell] != cell:
        peaks[cell] = peaks[peaks[cell]]
        cell = peaks[cell]
    return cell
