"""Fitting the heads and the refiners: one of each for every fold."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from autograd import grad
from numpy.typing import NDArray

from subwindow._util.parallel import ordered_map
from subwindow._util.progress import track
from subwindow.boxes import Floats
from subwindow.detector.layers import Weights
from subwindow.detector.refiner import standardized
from subwindow.detector.training.gradients import part
from subwindow.detector.training.jitter import Jitters
from subwindow.detector.training.loss import head_loss, refiner_loss
from subwindow.detector.training.optimizer import Optimizer
from subwindow.detector.training.targets import Batch
from subwindow.detector.training.views import View

VIEWS_PER_STEP, JITTERS_PER_STEP = 6, 32
DROPOUT = 0.05
COLOUR_GAIN = 0.2  # Its deviation.
WARM_UP = 15  # Steps.
PLATEAU = 0.3  # The share of the steps after which the rate starts to fall.
STEPS_AT_ONCE = 10  # Between these, the progress bar moves and Ctrl-C is heard.


def gradient(loss: Callable[..., Any], weights: Weights, *batch: Any) -> Weights:
    """Of a loss with respect to each weight. Autograd is faster on one vector than on a dict."""
    stops = np.cumsum([value.size for value in weights.values()]).tolist()

    def unpack(vector: Any) -> Weights:
        parts = zip(weights.items(), stops, strict=True)
        return {
            name: part(vector, slice(stop - w.size, stop), w.shape) for (name, w), stop in parts
        }

    packed = np.concatenate([value.ravel() for value in weights.values()])
    return unpack(grad(lambda vector: loss(unpack(vector), *batch))(packed))


class Descent:
    """A network's weights, on their way down a loss of each batch in turn."""

    def __init__(
        self,
        loss: Callable[..., Any],
        weights: Weights,
        batches: Iterator[tuple[Any, ...]],
        steps: int,
        rate: float,
    ) -> None:
        self.gradient, self.batches = partial(gradient, loss), batches
        self.optimizer, self.steps = Optimizer(weights, rate), steps

    def advance(self) -> None:
        """Take the next few steps, at a rate that warms up and then falls to zero."""
        optimizer = self.optimizer
        for step in range(optimizer.done + 1, min(optimizer.done + STEPS_AT_ONCE, self.steps) + 1):
            pace = min(step / WARM_UP, 1, (1 - step / (self.steps + 1)) / (1 - PLATEAU))
            optimizer.step(self.gradient(optimizer.weights, *next(self.batches)), pace)


def descend(descents: Sequence[Descent], description: str) -> list[Weights]:
    """Take all the steps of several descents, side by side."""
    for _ in track(range(0, descents[0].steps, STEPS_AT_ONCE), description):
        list(ordered_map(Descent.advance, descents))
    return [each.optimizer.weights for each in descents]


def head_batch(views: Sequence[View], class_weights: Floats, rng: np.random.Generator) -> Batch:
    """Views, each without a random few of its descriptors' dimensions."""
    batch = Batch.of(views, class_weights)
    for grid in batch.inputs[:2]:
        grid *= np.float32(rng.random((len(grid), 1, 1, grid.shape[3])) > DROPOUT)
        grid /= 1 - DROPOUT
    return batch


def head_descent(
    weights: Weights,
    views: Sequence[View],
    class_weights: Floats,
    steps: int,
    rate: float,
    rng: np.random.Generator,
) -> Descent:
    """Learns from views, in random order."""
    batches = (
        (head_batch([views[i] for i in chosen], class_weights, rng),)
        for chosen in _shuffled(len(views), VIEWS_PER_STEP, rng)
    )
    return Descent(head_loss, weights, batches, steps, rate)


def refiner_descent(
    weights: Weights,
    jitters: Jitters,
    rows: NDArray[np.intp],
    steps: int,
    rate: float,
    rng: np.random.Generator,
) -> Descent:
    """Learns from some rows of the jitters, each with a random gain on each channel."""

    def batches() -> Iterator[tuple[Any, ...]]:
        for chosen in _shuffled(len(rows), JITTERS_PER_STEP, rng):
            chosen = rows[chosen]
            gains = rng.normal(1, COLOUR_GAIN, (len(chosen), 1, 1, 3)).astype(np.float32)
            pixels = standardized(jitters.squares[chosen]) * gains
            yield pixels, jitters.label[chosen], jitters.shifts[chosen]

    return Descent(refiner_loss, weights, batches(), steps, rate)


def _shuffled(count: int, size: int, rng: np.random.Generator) -> Iterator[NDArray[np.int64]]:
    """Batches of numbers, going through all of them in random order, for ever."""
    while True:
        yield from np.resize(rng.permutation(count), (-(-count // size), size))
