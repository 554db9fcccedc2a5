"""A map at another resolution."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from subwindow.search.boxset import Size

Map = NDArray[Any]


def interpolated(scores: Map, size: Size) -> Map:
    """Bilinear, with cell centres aligned as in torch and OpenCV. Forbidden cells stay so."""
    from PIL import Image

    forbidden = scores == -np.inf
    peak = scores.max()  # Pillow works in float32, whose range is narrow
    unit = np.where(forbidden, 0, np.maximum(scores / peak, -1e30)).astype(np.float32)
    resized = np.asarray(Image.fromarray(unit).resize(size, Image.Resampling.BILINEAR)) * peak
    if forbidden.any():
        resized[np.asarray(Image.fromarray(forbidden).resize(size))] = -np.inf
    return np.asarray(resized)


def thinned(values: Map) -> Map:
    """Evenly spaced cells, enough to estimate a quantile."""
    return values[:: 1 + len(values) // 256, :: 1 + values.shape[1] // 256]
