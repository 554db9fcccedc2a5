"""A map at another resolution."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from subwindow.search.boxset import Size

Map = NDArray[Any]

_ENOUGH_CELLS = 2**22  # to judge a map by, and to hold in floats at a time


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


def strips(cells: Map) -> list[slice]:
    """A large map's rows, an even number at a time."""
    count = 2 * max(1, _ENOUGH_CELLS // 2 // cells.shape[1])
    return [slice(top, top + count) for top in range(0, len(cells), count)]


def few_slices(cells: Map, height: int) -> NDArray[np.intp]:
    """The rows of evenly spaced slices of a volume that is laid out, and of its extreme slices."""
    slices = cells.reshape(-1, height * cells.shape[1])
    chosen = np.arange(0, len(slices), 1 + cells.size // _ENOUGH_CELLS)
    if len(chosen) < len(slices):
        lowest, highest = (extreme.reduce(slices, axis=1) for extreme in (np.fmin, np.fmax))
        chosen = np.union1d(chosen, [np.nanargmin(lowest), np.nanargmax(highest)])
    return np.ravel(chosen[:, None] * height + np.arange(height))


def thinned(cells: Map) -> tuple[slice, slice]:
    """The index of evenly spaced cells, enough to estimate a quantile."""
    return np.s_[:: 1 + len(cells) // 256, :: 1 + cells.shape[1] // 256]
