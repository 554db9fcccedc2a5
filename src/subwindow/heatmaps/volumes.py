"""One cuboid for each blob of a volume, which is copied once, and not widened to floats."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from subwindow._util.jit import kernel
from subwindow.cuboids.results import best_outcomes
from subwindow.cuboids.volume import Slices
from subwindow.heatmaps.basins import Indices
from subwindow.heatmaps.resize import Map, strips, thinned
from subwindow.heatmaps.values import Heatmap
from subwindow.locate import matches_of
from subwindow.search.budget import Match

_RAISED, _REACHED = 1, 2


def blob_cuboids(heatmap: Heatmap, baseline: float, k: int, sizes: dict[str, Any]) -> list[Match]:
    """Up to `k` cuboids, best first. At a baseline of 0, they are those of `best_cuboids`."""
    level = np.float64(heatmap.as_searched(baseline))  # so that float32 is compared exactly
    voxels, background = _working_copy(heatmap, level)
    matches: list[Match] = []

    def search(count: int, floor: float) -> list[Match]:
        slices = Slices(voxels, float(level))
        for match in matches:
            slices.take(slices.turn_cuboid(match.box))
        return matches_of(best_outcomes(slices, None, floor, **sizes), count, floor)

    found = matches = search(1 if baseline else k, 0.0)
    if baseline and found and background <= level:  # or else all is one blob
        # Later cuboids are specks of noise if they score less than a single voxel of the first.
        floor = math.nextafter(voxels[_part(found[0], 0)].max() - level, 0)
        while found and len(matches) < k:
            _flatten_blob(voxels, found[0], level, background)
            matches = matches + (found := search(1, floor))
    unit = math.exp(heatmap.log_peak or 0)
    return [replace(each, score=each.score * unit) for each in matches]


def _working_copy(heatmap: Heatmap, level: np.float64) -> tuple[Map, Any]:
    """The values, with missing ones as background; and that, a typical one up to the level."""
    sample = heatmap.with_nan(thinned(heatmap.cells))
    low = sample[sample <= level]
    background = np.quantile(low, 0.5, method="lower") if len(low) else heatmap.known.min()
    is_converted = heatmap.log_peak is not None
    voxels = np.empty(heatmap.cells.shape, (sample if is_converted else heatmap.cells).dtype)
    for rows in strips(voxels):
        values = heatmap.values(rows)
        voxels[rows] = np.where(np.isnan(values), background, values)
    return voxels.reshape(-1, heatmap.height, heatmap.cells.shape[1]), background


def _part(match: Match, margin: int) -> tuple[slice, ...]:
    """The index of a cuboid, with so many times its size on every side."""
    starts, ends = np.reshape(match.box, (2, 3))[:, ::-1]
    extra = margin * (ends - starts)
    return tuple(map(slice, np.maximum(starts - extra, 0), ends + extra))


def _flatten_blob(voxels: Map, match: Match, level: np.float64, background: Any) -> None:
    """Or the caps that a cuboid leaves of a round blob would come next."""
    inside, around = _part(match, 0), _part(match, 1)
    marks: Map = np.zeros(
        np.add(voxels[around].shape, 2), np.uint8
    )  # with a rim that is not raised
    np.greater(voxels[around], level, out=marks[1:-1, 1:-1, 1:-1])
    depths, rows, columns = (
        np.arange(a.start, a.stop) - b.start + 1 for a, b in zip(inside, around, strict=True)
    )
    _, height, width = marks.shape
    steps = np.ravel_multi_index(np.indices((3, 3, 3)), marks.shape).ravel()
    for z in depths:
        seeds = (z * height + rows[:, None]) * width + columns
        _spread(marks.ravel(), seeds.ravel(), steps - steps[len(steps) // 2])
    for cells, reached in zip(voxels[around], marks[1:-1, 1:-1, 1:-1], strict=True):
        cells[reached == _REACHED] = background


@kernel
def _spread(marks: NDArray[np.uint8], seeds: Indices, steps: Indices) -> None:
    """Reach the raised voxels that are connected to raised seeds. Only the front is kept."""
    front = [seed for seed in seeds if marks[seed] == _RAISED]
    while len(front):
        next_front = []
        for voxel in front:
            for step in steps:
                if marks[voxel + step] == _RAISED:
                    marks[voxel + step] = _REACHED
                    next_front.append(voxel + step)
        front = next_front
