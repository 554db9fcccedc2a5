"""Located features as users bring them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from subwindow.quality.maps import as_array
from subwindow.search.boxset import Size

Indices = NDArray[np.int64]


def as_cells(points: Any, size: Size) -> tuple[Indices, Indices]:
    """The column and the row of each point ``(x, y)``."""
    xy = as_array(points)
    if xy.size == 0:
        xy = xy.reshape(0, 2)
    if xy.ndim != 2 or xy.shape[1] != 2 or xy.dtype.kind not in "uif":
        raise ValueError(f"points must be an (N, 2) array of x, y, but are {xy.dtype} {xy.shape}")
    x, y = xy.T
    inside = (x >= 0) & (x < size[0]) & (y >= 0) & (y < size[1])
    if not inside.all():
        i = int(np.argmin(inside))
        raise ValueError(f"point {i} at ({x[i]}, {y[i]}) is outside the {size[0]}×{size[1]} image")
    return x.astype(np.int64), y.astype(np.int64)


def per_point(name: str, values: Any, count: int) -> NDArray[Any]:
    array = as_array(values)
    if array.shape != (count,) or array.dtype.kind not in "buif":
        raise ValueError(
            f"{name} need a number for each of {count} points, but are of shape {array.shape}"
        )
    return array


def as_words(words: Any, count: int, vocabulary: int) -> Indices:
    array = per_point("words", words, count)
    known = (array >= 0) & (array < vocabulary) & (array == np.floor(array))
    if not known.all():
        i = int(np.argmin(known))
        raise ValueError(f"word {array[i]} of point {i} is outside the vocabulary of {vocabulary}")
    return array.astype(np.int64)


def linear_model(weights: Any, cells: int = 1) -> tuple[NDArray[np.float64], float]:
    """Flat weights and a constant, from an array or a fitted two-class scikit-learn model."""
    constant = 0.0
    if hasattr(weights, "fit"):
        if not hasattr(weights, "coef_"):
            raise ValueError(f"{type(weights).__name__} is not a fitted linear classifier")
        if np.size(weights.intercept_) != 1 or np.prod(weights.coef_.shape[:-1]) != 1:
            raise ValueError(
                "the classifier has more than two classes; "
                "pass one row of its coef_, and add that row's intercept_ to the quality"
            )
        weights, constant = weights.coef_, float(np.ravel(weights.intercept_)[0])
    array = as_array(weights.toarray() if hasattr(weights, "toarray") else weights)
    if array.dtype.kind not in "buif" or np.prod(array.squeeze().shape[:-1]) not in (1, cells):
        raise ValueError(
            f"weights must be one class's numbers, but are {array.dtype} {array.shape}"
        )
    return check_weights(array.ravel()), constant


def check_weights(weights: NDArray[Any], forbidding: bool = False) -> NDArray[np.float64]:
    usable = weights < np.inf if forbidding else np.isfinite(weights)
    if not usable.all():
        i = int(np.argmin(usable))
        raise ValueError(f"weight {i} is {weights[i]}, which cannot be summed")
    return weights.astype(np.float64, copy=False)
