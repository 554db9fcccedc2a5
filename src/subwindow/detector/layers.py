"""The layers of the detector's small networks, on arrays of (images, rows, columns, channels).

Each is a primitive of autograd, so one definition of a network serves to run it and to train it.
Their derivatives are in `training/gradients.py`.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from autograd.extend import primitive
from numpy.typing import NDArray

from subwindow._util.jit import jitable, kernel

Array = NDArray[np.float32]
Weights = dict[str, Array]

NORM_FLOOR = 0.1  # Added to a mean square, so that faint features stay faint.
CELLS_AT_ONCE = 512  # Their neighbourhoods stay in the cache.


def linear(weights: Weights, name: str, x: Any) -> Any:
    """The affine layer of that name, applied to the last axis."""
    return dense(x, weights[name], weights[f"{name}_bias"])


def convolution_block(weights: Weights, name: str, x: Any, dilation: int) -> Any:
    """A residual block: normalise, convolve, rectify, and mix the channels."""
    hidden = convolve(normalize(x), weights[name], weights[f"{name}_bias"], dilation)
    return x + linear(weights, f"{name}_mix", relu(hidden))


def scan_block(weights: Weights, name: str, x: Any) -> Any:
    """A residual block that carries information along rows and columns, up to a boundary.

    A boundary is a local pattern, and so is soon learned; a scan turns it into a distance, which
    stacked convolutions would have to learn for every size of object.
    """
    gates, values = linear(weights, f"{name}_gates", x), linear(weights, f"{name}_values", x)
    return x + linear(weights, f"{name}_mix", np.log(1 + scan(gates, relu(values))))


def space_to_depth(x: Any, side: int) -> Any:
    """Join each square of `side` cells into one cell."""
    images, rows, columns, depth = x.shape
    squares = x.reshape(images, rows // side, side, columns // side, side * depth)
    return squares.swapaxes(2, 3).reshape(images, rows // side, columns // side, -1)


def depth_to_space(x: Any, side: int) -> Any:
    """Split each cell into a square of `side` cells."""
    images, rows, columns, _ = x.shape
    squares = x.reshape(images, rows, columns, side, -1)
    return squares.swapaxes(2, 3).reshape(images, rows * side, columns * side, -1)


def _dense(x: Array, matrix: Array, bias: Array) -> Array:
    product = x.reshape(-1, len(matrix)) @ matrix
    product += bias
    return product.reshape(*x.shape[:-1], len(bias))


def _relu(x: Array) -> Array:
    return np.maximum(x, 0)


def _normalize(x: Array) -> Array:
    """Scale each cell's channels to a root mean square of about 1."""
    return x * inverse_rms(x)


def _convolve(x: Array, taps: Array, bias: Array, dilation: int) -> Array:
    """A 3×3 convolution with zeros beyond the border. `taps` is (9 × inputs, outputs)."""
    result = np.empty((x[..., 0].size, len(bias)), x.dtype)
    for cells, around in neighbourhoods(x, dilation):
        np.matmul(around, taps, out=result[cells])
    result += bias
    return result.reshape(*x.shape[:3], -1)


def _scan(gates: Array, values: Array) -> Array:
    """Running sums that a closed gate restarts: sum = value + openness(gate) × the previous sum."""
    sums = values.copy()
    for gate, total in zip(directions(gates), directions(sums), strict=True):
        _accumulate(total, gate)
    return sums


dense, relu, normalize, convolve, scan = map(
    primitive, (_dense, _relu, _normalize, _convolve, _scan)
)


def inverse_rms(x: Array) -> Array:
    """The factor by which `normalize` scales each cell."""
    return np.asarray(1 / np.sqrt(np.vecdot(x, x)[..., None] / x.shape[-1] + NORM_FLOOR))


def neighbourhoods(x: Array, dilation: int) -> Iterator[tuple[slice, Array]]:
    """Runs of cells in reading order, each cell with its nine neighbours side by side."""
    x, count = np.ascontiguousarray(x), x[..., 0].size
    buffer = np.empty((CELLS_AT_ONCE, 9, x.shape[3]), x.dtype)
    for start in range(0, count, CELLS_AT_ONCE):
        around = buffer[: count - start]
        _gather(around, x, start, dilation)
        yield slice(start, start + len(around)), around.reshape(len(around), -1)


def directions(x: Array) -> list[Array]:
    """Views of each quarter of the channels, turned so that its scan runs along the rows."""
    right, left, down, up = np.split(x, 4, axis=3)
    return [right, left[:, :, ::-1], down.swapaxes(1, 2), up.swapaxes(1, 2)[:, :, ::-1]]


@jitable
def openness(gate: Any) -> Any:
    """An S-curve from 0 to 1, far cheaper than the logistic one."""
    one = np.float32(1)
    return (one + gate / np.sqrt(one + gate * gate)) * np.float32(0.5)


@kernel
def _gather(around: Array, x: Array, start: int, dilation: int) -> None:
    _, rows, columns, depth = x.shape
    for i in range(len(around)):
        image, place = divmod(start + i, rows * columns)
        row, column = divmod(place, columns)
        for tap in range(9):
            y, z = row + (tap // 3 - 1) * dilation, column + (tap % 3 - 1) * dilation
            if 0 <= y < rows and 0 <= z < columns:
                for k in range(depth):
                    around[i, tap, k] = x[image, y, z, k]
            else:
                around[i, tap] = 0


@kernel
def _accumulate(sums: Array, gates: Array) -> None:
    for image, row in np.ndindex(sums.shape[:2]):
        for x in range(1, sums.shape[2]):
            for k in range(sums.shape[3]):
                sums[image, row, x, k] += (
                    openness(gates[image, row, x, k]) * sums[image, row, x - 1, k]
                )
