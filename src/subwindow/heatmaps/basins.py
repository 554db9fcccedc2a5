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
SHOULDER = 0.4  # on a rough map, a peak this much lower than one that it touches is a part of it
SMOOTHING, WIDEST = 0.33, 20  # at roughness 1, a share of the blobs' extent, up to so many cells
CELL = 0.7  # the least radius on a rough map
FEWEST_ACROSS, MOST_CELLS = 128, 2**20  # of the grid on which blobs are told apart


class Basins(NamedTuple):
    """Blobs, on a grid of their own that spans the map."""

    numbers: Indices  # each cell's blob, from 1 for the heaviest; 0 for background and specks
    heights: Map  # above the baseline, as shares of the highest


def find_basins(scores: Map, enlarge: bool) -> Basins:
    """The blobs of a map's positive cells. With `enlarge`, those of its interpolation."""
    heights = shrunk(np.maximum(scores, 0) / scores.max())
    roughness, radius = _roughness_and_radius(heights)
    if enlarge and (finer := enlarged(scores)) is not scores:
        heights, radius = np.maximum(finer, 0) / scores.max(), radius * len(finer) / len(scores)
    smooth = _blurred(heights, radius)
    ripple = RIPPLE * (1 + roughness) * float(smooth.max())
    return Basins(_number_blobs(smooth, VALLEY, ripple, min(roughness, SHOULDER)), heights)


def heaviest_part(scores: Map) -> NDArray[np.bool_]:
    """The connected positive cells with the highest sum."""
    return np.asarray(_number_blobs(np.maximum(scores, 0), 0.0, 0.0, 0.0) == 1)


def enlarged(scores: Map) -> Map:
    """A map of at least about `FEWEST_ACROSS` cells across."""
    rows, columns = scores.shape
    zoom = FEWEST_ACROSS // max(rows, columns) | 1  # An odd factor keeps each cell's centre.
    return interpolated(scores, (columns * zoom, rows * zoom)) if zoom > 1 else scores


def shrunk(heights: Map) -> Map:
    """A map of at most about `MOST_CELLS`."""
    return _coarser(heights, math.sqrt(heights.size / MOST_CELLS))


def _coarser(heights: Map, factor: float) -> Map:
    size = math.ceil(heights.shape[1] / factor), math.ceil(len(heights) / factor)
    return interpolated(heights, size) if factor > 1 else heights


def _blurred(heights: Map, radius: float) -> Map:
    """Smoothed by shrinking and enlarging, which costs the same at any radius."""
    if radius < 0.5:
        return heights
    return interpolated(_coarser(heights, 1.5 * radius + 0.5), (heights.shape[1], len(heights)))


def _roughness_and_radius(heights: Map) -> tuple[float, float]:
    """How rough a map is from cell to cell, and how far to smooth it so that speckles merge."""
    roughness = (_local_extrema(heights) + _local_extrema(heights.T)) / float(heights.sum())
    weights = heights**3  # so that faint noise, however widespread, counts for little
    extent = float(weights.sum() / np.sqrt(np.square(weights).sum()))  # a square plateau's side
    radius = SMOOTHING * math.sqrt(roughness) * min(extent, WIDEST)
    # On a network's coarse grid, blobs span few cells, and a wider radius would join them.
    return roughness, max(radius - CELL, min(2 * roughness, CELL))


def _local_extrema(heights: Map) -> float:
    """How far cells stand above or below both their neighbours in a row. Edges add nothing."""
    before, here, after = heights[:, :-2], heights[:, 1:-1], heights[:, 2:]
    between = np.clip(here, np.minimum(before, after), np.maximum(before, after))
    return float(np.abs(here - between).sum())


def _number_blobs(values: Map, valley: float, ripple: float, shoulder: float) -> Indices:
    heights = np.pad(values, 1).ravel().astype(float)  # so that every cell has eight neighbours
    raised = np.flatnonzero(heights)
    order = raised[np.argsort(-heights[raised])]
    peaks, masses = np.zeros(len(heights), np.intp), np.zeros(len(heights))
    _flood(heights, values.shape[1] + 2, order, (valley, ripple, shoulder), peaks, masses)
    heavy = np.flatnonzero(masses > SPECK * masses.max())
    numbers = np.zeros_like(peaks)
    numbers[heavy[np.argsort(-masses[heavy], kind="stable")]] = np.arange(1, len(heavy) + 1)
    return numbers[peaks].reshape(len(values) + 2, -1)[1:-1, 1:-1]


@kernel
def _flood(
    heights: Map,
    width: int,
    order: Indices,
    parting: tuple[float, float, float],
    peaks: Indices,
    masses: Map,
) -> None:
    """Give each cell, from the highest down, the peak of its highest neighbour.

    The cell at which two blobs first meet is the floor of the valley between them. Unless that
    valley is clear, the lower peak joins the higher.
    """
    valley, ripple, shoulder = parting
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
                clear = floor <= valley * heights[low] and heights[low] > shoulder * heights[high]
                if low != high and not (clear and masses[low] > SPECK / 2 * masses[high]):
                    peaks[low], masses[high], masses[low] = high, masses[high] + masses[low], 0.0
    for cell in order:
        peaks[cell] = _peak(peaks, cell)


@jitable
def _peak(peaks: Indices, cell: int) -> int:
    while peaks[cell] != cell:
        peaks[cell] = peaks[peaks[cell]]
        cell = peaks[cell]
    return cell
