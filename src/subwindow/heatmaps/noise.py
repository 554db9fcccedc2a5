"""Telling noise from objects, by what a Gaussian random field would show."""

import math

import numpy as np

from subwindow.heatmaps.resize import Map, thinned

_FEWEST_PEAKS = 12  # With fewer, a map of noise looks like one of a few large objects.
_MOST_SKEW = 1.6  # of noise: its spread above the median, over that below
_RARELY = 1500  # One map of noise in 500 has a peak as rare as one in this many for each peak.
_FEWEST_CELLS = 256  # A spread takes more to measure.


def count_peaks(raised: Map) -> float:
    """About how many peaks noise has, given the mask of its highest fifth or sixth.

    Noise has 2.5 peaks for each island at that level. Unlike local maxima, islands are as many
    in a map that was enlarged or rounded to whole numbers.
    """
    return 2.5 * max(1, _islands(raised))


def is_noise(values: Map, signed: bool) -> bool:
    """Whether a map has many peaks, distributed like noise, of which none stands out.

    NaN is missing. A signed map's 0 has a meaning, unless the map only drifts about it.
    """
    if values.size <= _FEWEST_CELLS:
        return False
    tail, low, median, high = _quantiles(values)
    spread = median - low
    if not 0 < spread / _MOST_SKEW < high - median < spread * _MOST_SKEW:
        return False
    if low - tail < spread / _MOST_SKEW**2:
        return False  # It rests on a floor, as activations do.
    peaks = count_peaks(values > high)
    if signed and (abs(median) > spread / 2 or peaks > values.size / 10):
        return False
    are_alike = _islands(values > np.nanmax(values) - spread / 4) > max(3, peaks / 5)
    return peaks >= _FEWEST_PEAKS and not are_alike and not _stands_out(values, peaks)


def _stands_out(values: Map, peaks: float) -> bool:
    """Whether a cell, or the mean of a block of any size, is higher than noise would be."""
    doubt = 1 + 1 / math.sqrt(peaks)  # of a spread that was measured on so many
    deviations = doubt * math.sqrt(2 * math.log(_RARELY * peaks))
    while True:
        tail, low, median, high = _quantiles(values)
        if not tail < low < median:
            return True
        # Skewed noise is short below and long above. An object only lengthens it above.
        skew = max(1, min((high - median) / (median - low), (median - low) / (low - tail)))
        if np.nanmax(values) > median + (median - low) * skew * deviations:
            return True
        rows, columns = len(values) // 2, values.shape[1] // 2
        values = values[: 2 * rows, : 2 * columns].reshape(rows, 2, columns, 2).mean(axis=(1, 3))
        if np.count_nonzero(~np.isnan(values)) <= _FEWEST_CELLS:
            return False


def _quantiles(values: Map) -> list[float]:
    """Those of a Gaussian at -2, -1, 0 and 1 standard deviations."""
    sample = thinned(values)
    sample = sample[~np.isnan(sample)]
    return list(np.quantile(sample, [0.023, 0.159, 0.5, 0.841])) if sample.size else [0.0] * 4


def _islands(mask: Map) -> int:
    """The Euler number: connected parts, less their holes."""
    count, across = np.count_nonzero, mask[:, 1:] & mask[:, :-1]
    edges = count(across) + count(mask[1:] & mask[:-1])
    return int(count(mask) - edges + count(across[1:] & across[:-1]))
