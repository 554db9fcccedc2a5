"""No-data values that nothing declares, as in an array or a table made from a raster."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_CUSTOMARY = (-999, -9999, -99999, -32767, -32768, float(np.finfo(np.float32).min))


def fill_value(values: NDArray[Any]) -> float | None:
    """The lowest value, if it is customary for no data, and ten times any other below zero."""
    if values.dtype.kind not in "if" or not values.size:
        return None
    lowest = float(np.fmin.reduce(values, axis=None))
    if lowest not in _CUSTOMARY:
        return None
    rest = values[values > lowest]
    # Where the rest is constant, the contrast with this value is all that there is to see.
    return lowest if rest.size and lowest / 10 <= rest.min() < rest.max() else None
