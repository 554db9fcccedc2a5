"""The small convolutional network that turns descriptors into per-cell scores and votes.

It is written in NumPy so that the base install needs no deep-learning library. Cells are rows of
a matrix, and a convolution is a gather of each cell's nine neighbours followed by one product, so
a batch may hold grids of any shapes without padding.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]
Weights = dict[str, Array]

DILATIONS: tuple[int, ...] = (1, 2, 4, 8, 1)
REACH = sum(DILATIONS)  # A cell's output depends on cells up to this far away.
WIDTH = 48


def initial_weights(inputs: int, bias: NDArray[np.floating], rng: np.random.Generator) -> Weights:
    """A network that outputs `bias` everywhere, and is linear until its blocks learn."""
    weights: dict[str, NDArray[np.floating]] = {
        "stem": rng.normal(0, inputs**-0.5, (inputs, WIDTH)),
        "stem_bias": np.zeros(WIDTH),
    }
    for i in range(len(DILATIONS)):
        weights[f"conv{i}"] = rng.normal(0, (9 * WIDTH) ** -0.5, (9 * WIDTH, WIDTH))
        weights[f"conv{i}_bias"] = np.zeros(WIDTH)
        weights[f"mix{i}"] = np.zeros((WIDTH, WIDTH))
    weights |= {"out": np.zeros((WIDTH, len(bias))), "out_bias": bias}
    return {name: value.astype(np.float32) for name, value in weights.items()}


def forward(
    weights: Weights, cells: Array, shapes: Sequence[tuple[int, int]]
) -> tuple[Array, Callable[[Array], Weights]]:
    """Run the network on the cells of several grids, laid end to end in reading order.

    Returns the outputs, and a function from their gradient to the gradient of the weights.
    """
    neighbours = _neighbours(shapes)
    state = cells @ weights["stem"] + weights["stem_bias"]
    blocks = []
    for i, around in enumerate(neighbours):
        hidden = _gather(state, around) @ weights[f"conv{i}"]
        hidden += weights[f"conv{i}_bias"]
        np.maximum(hidden, 0, out=hidden)
        blocks.append((i, around, state, hidden))
        state = state + hidden @ weights[f"mix{i}"]

    def backward(error: Array) -> Weights:
        gradient = {"out": state.T @ error, "out_bias": error.sum(axis=0)}
        error = error @ weights["out"].T
        for i, around, before, hidden in reversed(blocks):
            gradient[f"mix{i}"] = hidden.T @ error
            inner = error @ weights[f"mix{i}"].T
            inner *= hidden > 0
            gradient[f"conv{i}_bias"] = inner.sum(axis=0)
            # A cell is the k-th neighbour of its (8 − k)-th, so one gather serves both products.
            spread = _gather(inner, around[:, ::-1])
            gradient[f"conv{i}"] = _transpose_taps(spread.T @ before)
            error += spread @ _transpose_taps(weights[f"conv{i}"])
        return gradient | {"stem": cells.T @ error, "stem_bias": error.sum(axis=0)}

    return state @ weights["out"] + weights["out_bias"], backward


def _gather(state: Array, around: NDArray[np.intp]) -> Array:
    """Each cell's nine neighbours side by side. An index past the end reads zeros."""
    padded = np.concatenate([state, np.zeros_like(state[:1])])
    return padded.take(around, axis=0, mode="clip").reshape(len(state), -1)


def _transpose_taps(taps: Array) -> Array:
    width = taps.shape[1]
    return taps.reshape(9, width, width).swapaxes(1, 2).reshape(taps.shape)


def _neighbours(shapes: Sequence[tuple[int, int]]) -> NDArray[np.intp]:
    """Indices by dilation, cell and tap."""
    starts = np.cumsum([0] + [rows * columns for rows, columns in shapes])
    grids = [_grid_neighbours(*shape) + start for shape, start in zip(shapes, starts, strict=False)]
    return np.concatenate(grids, axis=1)


@lru_cache(maxsize=256)
def _grid_neighbours(rows: int, columns: int) -> NDArray[np.int32]:
    steps = np.array(DILATIONS, np.int32)[:, None, None] * np.array([-1, 0, 1], np.int32)
    y = (np.arange(rows, dtype=np.int32)[:, None] + steps)[:, :, None, :, None]
    x = (np.arange(columns, dtype=np.int32)[:, None] + steps)[:, None, :, None, :]
    inside = (y >= 0) & (y < rows) & (x >= 0) & (x < columns)
    return np.where(inside, y * columns + x, 1 << 30).reshape(len(DILATIONS), -1, 9)
