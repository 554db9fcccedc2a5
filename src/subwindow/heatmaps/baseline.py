"""The level that divides a heatmap's objects from its background."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

_BINS = 1024


def is_signed(values: NDArray[Any]) -> bool:
    """Whether negative values are evidence against an object, not overshoot or a few strays."""
    clearly_negative = np.count_nonzero(values < min(0, -0.1 * values.max()))
    return bool(clearly_negative > _few(values) or 2 * np.count_nonzero(values < 0) > values.size)


def lowest_plausible(values: NDArray[Any]) -> float:
    """The level under which a few cells are strays: as far below the rest as those span."""
    few, low, high = _few(values), float(values.min()), float(values.max())
    if np.count_nonzero(values <= low / 2 + high / 2) > few:
        return low
    floor = float(np.partition(values, few, axis=None)[few])
    return floor - (high - floor)


def choose_baseline(values: NDArray[Any]) -> float:
    """A level a little above the background of finite, unsigned values that are not all equal.

    It clears the background's noise. Beyond that it is halfway up a plateau, whose edge lies
    there, but near the foot of a peak, which marks only the most telling part of its object.
    """
    low, high = float(values.min()), float(values.max())
    counts, edges = np.histogram((values - low) / (high - low), _BINS, (0, 1))
    levels = edges[:-1]

    running = np.cumsum(counts[: _otsu(counts, levels)])
    quantiles = running[-1] * np.array([0.05, 0.5, 0.8])
    floor, background, upper = levels[np.searchsorted(running, quantiles)]
    heights = (levels - background) / (1 - background)
    # Noise spreads both ways. A long upper tail is rather the faint parts of objects.
    spread = (background - floor) ** 2 / max(background - floor, upper - background, 1 / _BINS)
    noise = min(0.5, 2 * spread / (1 - background))
    raised = heights > max(0.1, noise)
    flatness = np.average(heights[raised], weights=counts[raised])  # 1 for a plateau
    margin = max(noise, flatness**3 / 2)
    return low + (high - low) * float(background + (1 - background) * margin)


def _few(values: NDArray[Any]) -> int:
    """One cell in a hundred, and at least one unless the map is tiny."""
    return min(math.ceil(values.size / 100), values.size // 16)


def _otsu(counts: NDArray[np.intp], levels: NDArray[Any]) -> int:
    """How many bins lie below the cut that best separates two classes (Otsu, 1979)."""
    share = counts / counts.sum()
    below, moment = np.cumsum(share)[:-1], np.cumsum(share * levels)
    return int(np.argmax((moment[-1] * below - moment[:-1]) ** 2 / (below * (1 - below)))) + 1
