"""The derivatives of the layers and of two logistic functions; autograd chains them.

Each takes the gradient of a layer's result to those of its arguments.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from autograd.extend import SparseObject, defvjp, defvjp_argnums, primitive, vspace
from scipy.special import expit

from subwindow._util.jit import kernel
from subwindow.detector import layers
from subwindow.detector.layers import Array, directions, inverse_rms, neighbourhoods, openness


def _sigmoid(logits: Array) -> Array:
    return np.asarray(expit(logits))


def _softplus(logits: Array) -> Array:
    return np.asarray(np.maximum(logits, 0) + np.log(1 + np.exp(-np.abs(logits))))


def _part(vector: Array, place: slice, shape: tuple[int, ...]) -> Array:
    return vector[place].reshape(shape)


sigmoid, softplus, part = map(primitive, (_sigmoid, _softplus, _part))


def _to_whole(error: Array, vector: Array, place: slice) -> Any:
    """Autograd's own derivative of a slice goes through `np.add.at`, which is far slower."""

    def add_to(total: Array) -> Array:
        total[place] += error.ravel()
        return total

    return SparseObject(vspace(vector), add_to)


def _rows(error: Array, like: Array) -> Array:
    """A row for each cell. Some of autograd's own derivatives widen the type."""
    return error.reshape(-1, error.shape[-1]).astype(like.dtype, copy=False)


def _column_sums(rows: Array) -> Array:
    return np.asarray(np.ones(len(rows), rows.dtype) @ rows)  # Far faster than sum(axis=0).


def _normalize(error: Array, result: Array, x: Array) -> tuple[Array]:
    along = np.vecdot(error, result)[..., None] / x.shape[-1]
    return ((error - along * result) * inverse_rms(x),)


def _convolve(
    error: Array, result: Array, x: Array, taps: Array, bias: Array, dilation: int
) -> tuple[Array, Array, Array]:
    """A cell is the k-th neighbour of its (8 − k)-th, so one gather serves both products."""
    inputs, cells = x.shape[3], _rows(x, x)
    turned = taps.reshape(9, inputs, -1)[::-1].swapaxes(1, 2).reshape(-1, inputs)
    to_x, to_turned = np.empty_like(cells), np.zeros_like(turned)
    for run, around in neighbourhoods(error, dilation):
        np.matmul(around, turned, out=to_x[run])
        to_turned += around.T @ cells[run]
    to_taps = to_turned.reshape(9, -1, inputs)[::-1].swapaxes(1, 2).reshape(taps.shape)
    return to_x.reshape(x.shape), to_taps, _column_sums(_rows(error, x))


def _scan(error: Array, sums: Array, gates: Array, values: Array) -> tuple[Array, Array]:
    to_gates, to_values = np.zeros_like(gates), error.copy()
    for views in zip(*map(directions, (to_gates, to_values, gates, sums)), strict=True):
        _accumulate_back(*views)
    return to_gates, to_values


@kernel
def _accumulate_back(to_gates: Array, to_values: Array, gates: Array, sums: Array) -> None:
    one, half = np.float32(1), np.float32(0.5)
    for image, row in np.ndindex(sums.shape[:2]):
        for x in range(sums.shape[2] - 1, 0, -1):
            for k in range(sums.shape[3]):
                gate, error = gates[image, row, x, k], to_values[image, row, x, k]
                slope = half / ((one + gate * gate) * np.sqrt(one + gate * gate))
                to_gates[image, row, x, k] = error * sums[image, row, x - 1, k] * slope
                to_values[image, row, x - 1, k] += error * openness(gate)


def _define(layer: Any, derivatives: Callable[..., tuple[Array, ...]]) -> None:
    """Register one function for all of a layer's arguments, as their derivatives share work."""

    def make(wanted: tuple[int, ...], result: Array, arguments: Any, _: Any) -> Any:
        def backward(error: Array) -> list[Array]:
            gradients = derivatives(error.astype(result.dtype, copy=False), result, *arguments)
            return [gradients[number] for number in wanted]

        return backward

    defvjp_argnums(layer, make)


_define(layers.normalize, _normalize)
_define(layers.convolve, _convolve)
_define(layers.scan, _scan)
_define(layers.relu, lambda error, result, x: (error * (result > 0),))
_define(sigmoid, lambda error, result, x: (error * result * (1 - result),))
_define(softplus, lambda error, result, x: (error * expit(x),))
defvjp(part, lambda _, vector, place, shape: lambda error: _to_whole(error, vector, place))
defvjp(
    layers.dense,
    lambda _, x, matrix, bias: lambda error: (_rows(error, x) @ matrix.T).reshape(x.shape),
    lambda _, x, matrix, bias: lambda error: _rows(x, x).T @ _rows(error, x),
    lambda _, x, matrix, bias: lambda error: _column_sums(_rows(error, x)),
)
