"""Score maps as users bring them."""

from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from subwindow._util.jit import kernel
from subwindow.search.boxset import Size

MAX_CELLS = 2**27
MAX_SIDE = 2**20


def as_array(values: Any) -> NDArray[Any]:
    """Any array-like as a NumPy array, a torch tensor on any device too."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        if values.is_floating_point() and values.element_size() < 4:
            values = values.float()  # NumPy has no bfloat16
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), -np.inf, values.data)
    return np.asarray(values)


def as_map(scores: Any) -> NDArray[Any]:
    """A 2-D array of float32 or float64, whichever holds the values; a copy only if needed."""
    array = as_array(scores)
    if array.ndim != 2:
        raise ValueError(f"scores must be a 2-D map, but have shape {array.shape}")
    if array.dtype.kind not in "buif":
        raise ValueError(f"scores must be real numbers, but have dtype {array.dtype}")
    check_size((array.shape[1], array.shape[0]))
    if array.dtype.char in "fd" and array.dtype.isnative and array.flags.aligned:
        return array
    return array.astype(np.float32 if np.can_cast(array.dtype, np.float32) else np.float64)


def check_size(size: Any) -> Size:
    """A ``(width, height)`` that is neither empty nor past the limit."""
    try:
        width, height = size
        whole = width == int(width) and height == int(height)
    except (TypeError, ValueError, OverflowError):
        whole = False
    if not whole:
        raise ValueError(f"size must be two whole numbers (width, height), but got {size!r}")
    width, height = int(width), int(height)
    if width < 1 or height < 1:
        raise ValueError(f"the {width}×{height} map is empty")
    if width * height > MAX_CELLS or width > MAX_SIDE or height > MAX_SIDE:
        raise ValueError(
            f"the {width}×{height} map is past the limit of {MAX_CELLS:,} cells "
            f"and {MAX_SIDE:,} a side; shrink it or search it in parts"
        )
    return width, height


def reject_non_finite(scores: NDArray[Any]) -> NoReturn:
    """Name the cell that keeps the map from having a sum."""
    y, x = np.unravel_index(np.argmax(scores), scores.shape)
    value = scores[y, x]
    advice = "scale the map down" if value < np.inf else "use -inf for cells to leave out"
    raise ValueError(f"the score {value} at row {y}, column {x} cannot be summed; {advice}")


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A view for kernels, so that writable and read-only maps share one compilation."""
    if not array.flags.writeable:
        return array
    view = array.view()
    view.setflags(write=False)
    return view


@kernel
def has_negatives(scores: NDArray[Any]) -> bool:
    for y in range(len(scores)):
        found = False
        for x in range(scores.shape[1]):
            found |= scores[y, x] < 0
        if found:
            return True
    return False
