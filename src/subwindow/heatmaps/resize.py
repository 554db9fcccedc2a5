"""A map at another resolution."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from subwindow.search.boxset import Size

Map = NDArray[Any]

_ENOUGH_VOXELS = 2**22  # from which to choose a baseline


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


def laid_out(values: Map) -> Map:
    """A volume's slices one below the other, as a map. A map stays as it is."""
    return values.reshape(-1, values.shape[-1])


def few_slices(values: Map) -> Map:
    """As `laid_out`, but of a large volume only evenly spaced slices and those of its extremes."""
    slices = values.reshape(-1, *values.shape[-2:])
    spaced = np.arange(0, len(slices), 1 + values.size // _ENOUGH_VOXELS)
    if len(spaced) < len(slices):
        lowest, highest = (extreme.reduce(slices, axis=(1, 2)) for extreme in (np.fmin, np.fmax))
        slices = slices[np.union1d(spaced, [np.nanargmin(lowest), np.nanargmax(highest)])]
    return laid_out(slices)


def thinned(values: Map) -> Map:
    """Evenly spaced cells, enough to estimate a quantile."""
    return values[:: 1 + len(values) // 256, :: 1 + values.shape[1] // 256]
