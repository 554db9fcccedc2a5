"""Score maps as users bring them."""

import math
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from subwindow._util.jit import kernel, lean_kernel, read_only
from subwindow._util.tensors import off_device
from subwindow.search.boxset import Size

MAX_CELLS = 2**27
MAX_SIDE = 2**20
_KERNEL_TYPES = np.dtype(np.float64), np.dtype(np.float32)


def as_array(values: Any) -> NDArray[Any]:
    """Any array-like as a NumPy array, a torch tensor on any device too."""
    if type(values) is np.ndarray:
        return values
    values = off_device(values)
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), -np.inf, values.data)
    return np.asarray(values)


def as_map(scores: Any) -> NDArray[Any]:
    """A 2-D array of float32 or float64, whichever holds the values; a copy only if needed."""
    array = as_array(scores)
    size_of(array)
    return as_floats(array)


def size_of(scores: NDArray[Any]) -> Size:
    """Check that an array is a map."""
    if scores.ndim != 2:
        raise ValueError(f"scores must be a 2-D map, but have shape {scores.shape}")
    if scores.dtype.kind not in "buif":
        raise ValueError(f"scores must be real numbers, but have dtype {scores.dtype}")
    height, width = scores.shape
    return _within_limits(width, height)


def rounded_up(cells: NDArray[Any]) -> NDArray[Any]:
    """A map in floats, for kernels. A cell that they cannot hold is raised, so bounds stay true."""
    if _suits_kernels(cells):
        return cells
    floats = as_floats(cells)
    if cells.dtype.kind in "iu" and cells.itemsize == 8 and floats.max() >= 2**53:
        wide = np.abs(floats) >= 2**53
        lowered = floats[wide].astype(object) < cells[wide].astype(object)  # compared exactly
        floats[wide] = np.nextafter(floats[wide], np.where(lowered, np.inf, floats[wide]))
    return floats


def as_floats(array: NDArray[Any]) -> NDArray[Any]:
    if _suits_kernels(array):
        return array
    return array.astype(np.float32 if np.can_cast(array.dtype, np.float32) else np.float64)


def _suits_kernels(array: NDArray[Any]) -> bool:
    return array.dtype in _KERNEL_TYPES and array.flags.aligned


def check_size(size: Any) -> Size:
    """A ``(width, height)`` that is neither empty nor past the limit."""
    try:
        width, height = size
        whole = width == int(width) and height == int(height)
    except (TypeError, ValueError, OverflowError):
        whole = False
    if not whole:
        raise ValueError(f"size must be two whole numbers (width, height), but got {size!r}")
    return _within_limits(int(width), int(height))


def _within_limits(width: int, height: int) -> Size:
    if width < 1 or height < 1:
        raise ValueError(f"the {width}×{height} map is empty")
    if width * height > MAX_CELLS or width > MAX_SIDE or height > MAX_SIDE:
        raise ValueError(
            f"the {width}×{height} map is past the limit of {MAX_CELLS:,} cells "
            f"and {MAX_SIDE:,} a side; shrink it or search it in parts"
        )
    return width, height


def reject_non_finite(scores: NDArray[Any]) -> NoReturn:
    """Name the cell that keeps a map or a volume from having a sum."""
    index = np.unravel_index(np.argmax(scores), scores.shape)
    place = ", ".join(map("{} {}".format, ("slice", "row", "column")[-scores.ndim :], index))
    value = scores[index]
    kind = "map" if scores.ndim == 2 else "volume"
    advice = f"scale the {kind} down" if value < np.inf else "use -inf for cells to leave out"
    raise ValueError(f"the score {value} at {place} cannot be summed; {advice}")


def finest_of(values: NDArray[Any]) -> float:
    """The least magnitude among floats that are not 0."""
    below = _below_finest(read_only(values.ravel(order="K")))
    return float(np.uint64(below + 1).view(np.float64))


@kernel
def _below_finest(values: NDArray[Any]) -> int:
    """Magnitudes are in the order of their bits, which vectorise. Less 1, those of 0 are last."""
    one = np.uint64(1)
    least = np.float64(math.inf).view(np.uint64) - one
    for i in range(len(values)):
        least = min(least, np.float64(abs(values[i])).view(np.uint64) - one)
    return int(least)


def has_negatives(cells: NDArray[Any]) -> bool:
    if cells.item(0) < 0:  # which spares most maps the call of a kernel
        return True
    return _has_negatives(cells) if _suits_kernels(cells) else bool(cells.min() < 0)


@lean_kernel
def _has_negatives(scores: NDArray[Any]) -> bool:
    for y in range(len(scores)):
        found = False
        for x in range(scores.shape[1]):
            found |= scores[y, x] < 0
        if found:
            return True
    return False
