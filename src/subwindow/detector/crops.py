"""An endless supply of random crops of the examples, some with a neighbour pasted in."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from subwindow.boxes import Floats, area, inside
from subwindow.detector.examples import Example

SIDE = 24  # Cells.
PASTE_RATE, ERASE_RATE = 0.5, 0.25
SMALLEST_SHRUNK = 6  # Cells. Resampling a smaller object would garble where its edges are.
MOST_COVERED = 0.4


class Crop(NamedTuple):
    """A grid of descriptors, with boxes in its cells."""

    grid: NDArray[np.float16]
    xyxy: Floats
    label: NDArray[np.int64]
    ignored: NDArray[np.bool_]


def random_crops(examples: list[Example], rng: np.random.Generator) -> Iterator[Crop]:
    """Go through the examples in random order, for ever."""
    donors = [each for each in examples if not each.ignored.all()]
    while True:
        for number in rng.permutation(len(examples)):
            crop = _crop(examples[number], rng)
            if rng.random() < ERASE_RATE:
                crop = _erase(crop, rng)
            if rng.random() < (PASTE_RATE if len(crop.label) else 0.8):
                crop = _paste(crop, donors[rng.integers(len(donors))], rng)
            yield crop


def _crop(example: Example, rng: np.random.Generator) -> Crop:
    """Half of the crops are around an object, as those may be few in a large image."""
    size = np.array(example.view.shape[::-1])
    centre = rng.uniform(0, size)
    if not example.ignored.all() and rng.random() < 0.5:
        box = example.xyxy[_pick(example, rng)]
        centre = rng.uniform(box[:2] - SIDE / 4, box[2:] + SIDE / 4)
    x, y = np.clip(centre - SIDE / 2, 0, np.maximum(size - SIDE, 0)).astype(int)
    grid = example.grid[y : y + SIDE, x : x + SIDE]
    return Crop(grid, example.xyxy - (x, y, x, y), example.label, example.ignored)


def _pick(example: Example, rng: np.random.Generator) -> int:
    """One of the objects, with each class as likely as another."""
    name = rng.choice(np.unique(example.label[~example.ignored]))
    return int(rng.choice(np.flatnonzero((example.label == name) & ~example.ignored)))


def _erase(crop: Crop, rng: np.random.Generator) -> Crop:
    """Fill the objects' cells with others, so that where objects tend to be is no evidence."""
    background = np.ones(crop.grid.shape[:2], bool)
    for x0, y0, x1, y1 in np.maximum(np.add(crop.xyxy, (0, 0, 1, 1)), 0).astype(int):
        background[y0:y1, x0:x1] = False
    if background.mean() < 0.15:
        return crop
    grid, others = crop.grid.copy(), crop.grid[background]
    grid[~background] = others[rng.integers(len(others), size=background.size - len(others))]
    return Crop(grid, crop.xyxy[:0], crop.label[:0], crop.ignored[:0])


def _paste(crop: Crop, donor: Example, rng: np.random.Generator) -> Crop:
    """Add one of the donor's objects, so that even lone objects teach how neighbours part."""
    chosen = _pick(donor, rng)
    patch, box = _cut_out(donor.grid, donor.xyxy[chosen], rng)
    size, patch_size = np.array(crop.grid.shape[1::-1]), np.array(patch.shape[1::-1])
    overhang = patch_size // 4 * (1, 0)
    corners = rng.integers(-overhang, np.maximum(size - patch_size, 0) + overhang + 1, (10, 2))
    boxes = np.clip(box + np.tile(corners, 2), 0, np.tile(size, 2))
    hidden = inside(crop.xyxy, boxes).max(axis=0, initial=0)
    fitting = np.flatnonzero((hidden < MOST_COVERED) & (area(boxes) > area(box) / 2))
    if not len(fitting):
        return crop
    # A rounded outline leaves most of the donor's background behind.
    down, across = (np.abs(np.linspace(-1, 1, side + 2)[1:-1]) ** 3 for side in patch.shape[:2])
    sources = np.argwhere(down[:, None] + across < 1)
    places = sources + corners[fitting[0], ::-1]
    shown = ((places >= 0) & (places < size[::-1])).all(axis=1)
    grid = crop.grid.copy()
    grid[tuple(places[shown].T)] = patch[tuple(sources[shown].T)]
    xyxy = np.vstack([crop.xyxy, boxes[fitting[0]]])
    return Crop(
        grid, xyxy, np.append(crop.label, donor.label[chosen]), np.append(crop.ignored, False)
    )


def _cut_out(
    grid: NDArray[np.float16], box: Floats, rng: np.random.Generator
) -> tuple[NDArray[np.float16], Floats]:
    """The cells under a box, shrunk by up to half, and the box among them."""
    start = np.floor(box[:2]).astype(int)
    size = np.ceil(box[2:]).astype(int) - start
    shrunk = np.rint(size * rng.uniform(np.clip(SMALLEST_SHRUNK / size.min(), 0.5, 1), 1))
    columns, rows = (
        first + ((np.arange(new) + 0.5) * old / new).astype(int)
        for first, old, new in zip(start, size, shrunk, strict=True)
    )
    return grid[np.ix_(rows, columns)], (box - np.tile(start, 2)) * np.tile(shrunk / size, 2)
