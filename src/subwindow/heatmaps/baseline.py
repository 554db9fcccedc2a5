"""The level that divides a heatmap's objects from its background."""

import numpy as np
from numpy.typing import NDArray

from subwindow.heatmaps.basins import enlarged, heaviest_part, shrunk
from subwindow.heatmaps.noise import count_peaks
from subwindow.heatmaps.resize import Map

OUTLINE = 0.42  # of the raised cells' typical height; that is 21% of a Gaussian's peak
_FEW_PEAKS, _MANY_PEAKS = 8, 20  # in a background that is surely structure, and surely noise
# So many peaks of noise are cleared by so many deviations. More would cost faint objects.
_PEAKS, _DEVIATIONS = (10, 40), (2.1, 3.3)
_BINS = 1024


def choose_baseline(values: Map) -> float:
    """The level for unsigned values that are not all equal. NaN is missing.

    It is the highest of three: that at which the best box fills the outline of the main blob, that
    which clears the background's noise, and halfway up a plateau.
    """
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    cells = (values - low) / (high - low)
    cells[np.isnan(cells)] = -np.inf
    grid = enlarged(cells)
    floor, background, upper = _background(grid)
    peaks = count_peaks(grid > upper)

    # Noise spreads both ways. A long upper tail is rather the faint parts of objects.
    spread = (background - floor) ** 2 / max(background - floor, upper - background, 1 / _BINS)
    deviation = spread / 1.645  # as the floor is the fifth percentile
    noise = min(deviation * np.interp(peaks, _PEAKS, _DEVIATIONS), (1 - background) / 2)
    heights = cells[cells > background + max(noise, (1 - background) / 10)] - background
    # A plateau's is just under 1, so that cells halfway up its side are inside.
    flatness = min(float(heights.mean()) / (1 - background), 1 - 1 / _BINS)

    # A background with few peaks, unless it is flat, may as well be the flank of a large object.
    trust = np.interp(peaks, (_FEW_PEAKS, _MANY_PEAKS), (0, 1)) if upper > background else 1
    ground = floor + trust * (background - floor)
    margin = max(
        _filling_level(np.maximum(shrunk(grid) - float(ground), 0), trust * noise),
        trust * noise,
        (1 - ground) * flatness**3 / 2,
    )
    return low + (high - low) * float(ground + margin)


def _filling_level(heights: Map, noise: float) -> float:
    """The highest level at which the best box reaches the main blob's outline on every side.

    A side moves out for as long as the mean along it is above the baseline. So a ragged or slanted
    blob, whose sides are mostly background, gets a lower level than a round one.
    """
    raised = heights[heights > min(noise, heights.max() / 2)]
    outline = OUTLINE * float(np.average(raised, weights=raised))
    blob = heaviest_part(heights - outline)
    (top, bottom), (left, right) = (np.flatnonzero(blob.any(axis))[[0, -1]] for axis in (1, 0))
    bands = heights[:, left : right + 1].mean(axis=1), heights[top : bottom + 1].mean(axis=0)
    sides = [
        means[edge - 1 : edge + 1].mean()
        for means, edges in zip(bands, ((top, bottom + 1), (left, right + 1)), strict=True)
        for edge in edges
        if 0 < edge < len(means)
    ]
    return float(np.clip(min(sides, default=outline / 2), outline / 10, outline))


def _background(values: Map) -> list[float]:
    """The 5th, 50th and 80th percentile of the lower class of values from 0 to 1."""
    counts, edges = np.histogram(values, _BINS, (0, 1))
    running = np.cumsum(counts)

    def percentiles(end: int) -> NDArray[np.intp]:
        return np.asarray(running.searchsorted(running[:end][-1] * np.array([0.05, 0.5, 0.8])))

    cut = _otsu(counts, edges[:-1])
    floor, median, _ = percentiles(cut)
    if cut - median < median - floor:  # Beside a faint object, the cut goes through the noise.
        cut = median + 2 * (median - floor)
    return [float(edges[each]) for each in percentiles(cut)]


def _otsu(counts: NDArray[np.intp], levels: Map) -> int:
    """How many bins lie below the cut that best separates two classes (Otsu, 1979)."""
    share = counts / counts.sum()
    below, moment = np.cumsum(share)[:-1], np.cumsum(share * levels)
    variance = (moment[-1] * below - moment[:-1]) ** 2 / np.maximum(below * (1 - below), 1e-12)
    return int(np.argmax(variance)) + 1
