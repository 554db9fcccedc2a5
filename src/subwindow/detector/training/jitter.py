"""What the refiners learn from: close-ups of displaced true boxes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from subwindow.boxes import area, sides
from subwindow.detector import close_ups
from subwindow.detector.layers import Array
from subwindow.detector.refiner import MARGIN, SIDE
from subwindow.detector.training.dataset import TrainingSet

DEVIATION = 0.09  # Of each edge, as a share of its box's side.


class Jitters(NamedTuple):
    """Close-ups, each with its class, the shifts that put its edges back, and its image."""

    squares: NDArray[np.uint8]
    label: NDArray[np.int64]
    shifts: Array
    image: NDArray[np.int64]


def make_jitters(data: TrainingSet, count: int, turn_rate: float, seed: int) -> Jitters:
    """About `count` close-ups. Half are mirrored, and some transposed, which turns them."""
    times = np.random.default_rng(seed).multinomial(count, data.object_shares)
    images, xyxy, labels = (
        np.repeat(each, times, axis=0) for each in zip(*data.objects, strict=True)
    )

    def of_image(image: int) -> Jitters:
        rng = np.random.default_rng([seed, image])
        true, label = xyxy[images == image], labels[images == image]
        rough = true + rng.normal(0, DEVIATION, true.shape) * sides(true)
        rough = np.clip(rough, 0, data.samples[image].size * 2)
        true, label, rough = (each[area(rough) > 0] for each in (true, label, rough))
        squares = close_ups.cut(data.read(image), rough, SIDE, MARGIN)
        shifts = ((true - rough) / sides(rough)).astype(np.float32)
        turned, mirrored = rng.random((2, len(true))) < [[turn_rate * 2 / 3], [0.5]]
        squares[turned], shifts[turned] = (
            squares[turned].swapaxes(1, 2),
            shifts[turned][:, [1, 0, 3, 2]],
        )
        squares[mirrored] = squares[mirrored, :, ::-1]
        shifts[mirrored] = close_ups.mirrored(shifts[mirrored])
        return Jitters(squares, label, shifts, np.full(len(true), image))

    parts = data.map(of_image, "Cutting close-ups", np.unique(images).tolist())
    return Jitters(*map(np.concatenate, zip(*parts, strict=True)))
