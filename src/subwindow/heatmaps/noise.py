"""Telling noise from objects, by what a Gaussian random field would show."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from subwindow.heatmaps.resize import Map, strips, thinned
from subwindow.heatmaps.values import Heatmap

_FEWEST_PEAKS = 12  # With fewer, a map of noise looks like one of a few large objects.
# Unless it has this many peaks and pits together, and is less than so many times as high as deep.
_FEWEST_EXTREMES, _MOST_HEIGHT = 15, 2
_MOST_SKEW = 1.6  # of noise: its spread above the median, over that below
_RARELY = 1500  # One map of noise in 500 has a peak as rare as one in this many for each peak.
_FEWEST_CELLS = 256  # A spread takes more to measure.


def count_peaks(raised: Map) -> float:
    """About how many peaks noise has, given the mask of its highest fifth or sixth.

    Noise has 2.5 peaks for each island at that level. Unlike local maxima, islands are as many
    in a map that was enlarged or rounded to whole numbers.
    """
    return 2.5 * max(1, _islands(raised))


def is_noise(heatmap: Heatmap) -> bool:
    """Whether a map has many peaks, distributed like noise, of which none stands out.

    A signed map's 0 has a meaning, unless the map only drifts about it.
    """

    def in_strips(count: Callable[[Map], float]) -> float:
        return sum(count(heatmap.with_nan(rows)) for rows in strips(heatmap.cells))

    if heatmap.cells.size <= _FEWEST_CELLS:
        return False
    tail, low, median, high = _quantiles(heatmap.with_nan(thinned(heatmap.cells)))
    spread, bottom, top = median - low, heatmap.known.min(), heatmap.known.max()
    if not 0 < spread / _MOST_SKEW < high - median < spread * _MOST_SKEW:
        return False
    if low - tail < spread / _MOST_SKEW**2:
        return False  # It rests on a floor, as activations do.
    peaks = in_strips(lambda values: count_peaks(values > high))
    if heatmap.signed and (abs(median) > spread / 2 or peaks > heatmap.cells.size / 10):
        return False
    if peaks < _FEWEST_PEAKS and (
        heatmap.signed
        or top - median >= _MOST_HEIGHT * (median - bottom)
        or peaks + in_strips(lambda values: count_peaks(values < low)) < _FEWEST_EXTREMES
    ):
        return False
    are_alike = in_strips(lambda values: _islands(values > top - spread / 4)) > max(3, peaks / 5)
    return not are_alike and not _stands_out(heatmap, peaks)


def _stands_out(heatmap: Heatmap, peaks: float) -> bool:
    """Whether a cell, or the mean of a block of any size, is higher than noise would be."""
    doubt = 1 + 1 / math.sqrt(peaks)  # of a spread that was measured on so many
    deviations = doubt * math.sqrt(2 * math.log(_RARELY * peaks))
    sample, top = heatmap.with_nan(thinned(heatmap.cells)), heatmap.known.max()
    parts: Iterable[Map] = map(heatmap.with_nan, strips(heatmap.cells))
    while True:
        tail, low, median, high = _quantiles(sample)
        if not tail < low < median:
            return True
        # Skewed noise is short below and long above. An object only lengthens it above.
        skew = max(1, min((high - median) / (median - low), (median - low) / (low - tail)))
        if top > median + (median - low) * skew * deviations:
            return True
        means = np.concatenate([_block_means(part) for part in parts])
        if np.count_nonzero(~np.isnan(means)) <= _FEWEST_CELLS:
            return False
        sample, top, parts = means[thinned(means)], np.nanmax(means), [means]


def _block_means(values: Map) -> Map:
    rows, columns = len(values) // 2, values.shape[1] // 2
    return np.asarray(values[: 2 * rows, : 2 * columns].reshape(rows, 2, columns, 2).mean((1, 3)))


def _quantiles(sample: Map) -> list[float]:
    """Those of a Gaussian at -2, -1, 0 and 1 standard deviations."""
    sample = sample[~np.isnan(sample)]
    return list(np.quantile(sample, [0.023, 0.159, 0.5, 0.841])) if sample.size else [0.0] * 4


def _islands(mask: Map) -> int:
    """The Euler number: connected parts, less their holes."""
    count, across = np.count_nonzero, mask[:, 1:] & mask[:, :-1]
    edges = count(across) + count(mask[1:] & mask[:-1])
    return int(count(mask) - edges + count(across[1:] & across[:-1]))
