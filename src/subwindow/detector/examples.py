"""The grids of descriptors that the networks learn from, computed once and shared by all."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from subwindow._util.parallel import ordered_map
from subwindow._util.progress import track
from subwindow.boxes import Floats, area
from subwindow.detector.closeups import sides
from subwindow.detector.encoder import TILE, Encoder, extract
from subwindow.detector.grid import Resolution
from subwindow.detector.material import Material
from subwindow.detector.network import Array
from subwindow.detector.views import View
from subwindow.features import Dinov2, Extractor, Sift
from subwindow.features.dinov2 import one_thread_per_image

T = TypeVar("T")

# Small datasets get more views of each image, until they have about this many cells.
CHEAP_CELLS, DEAR_CELLS = 600_000, 60_000
FEWEST_VIEWS, MOST_VIEWS = 2, 16
MOST_CELLS = 2_500_000  # 0.9 GiB of descriptors. Only the whole views may go beyond it.
PILOT_CELLS = 6000
VISIBLE = 0.4  # An object with less of itself in view is neither taught nor counted against.


@dataclass(frozen=True, eq=False)
class Example:
    """One view of image number `image`, with its boxes in cells and its classes as numbers."""

    image: int
    view: View
    grid: NDArray[np.float16]
    xyxy: Floats
    label: NDArray[np.int64]
    ignored: NDArray[np.bool_]


def make_examples(
    material: Material, extractor: Extractor, resolution: Resolution, seed: int
) -> tuple[Encoder, list[list[Example]]]:
    """The encoder, and for each image its examples, of which the first is the whole view."""
    wholes = [View.whole(each.size, resolution.shape(each.size)) for each in material.samples]
    cells = sum(rows * columns for rows, columns in (view.shape for view in wholes))
    wanted = (CHEAP_CELLS if isinstance(extractor, Sift) else DEAR_CELLS) // cells
    count = min(max(wanted, FEWEST_VIEWS), MOST_VIEWS, MOST_CELLS // cells)
    pilot = _pilot_descriptors(material, extractor, wholes, seed)
    encoder = Encoder.fit(extractor, pilot, material.is_scant)

    def examples_of(number: int) -> list[Example]:
        image, whole = Image.fromarray(material.read(number)), wholes[number]
        smallest = sides(whole.to_cells(material.samples[number].xyxy)).min(initial=TILE)
        views = [whole]
        for turn in range(1, count):
            rng = np.random.default_rng([seed, number, turn])
            views.append(whole.varied(rng, flip=turn % 2 == 1, smallest=smallest))
        return [
            _example(material, number, view, encoder.encode(extractor, image, view))
            for view in views
        ]

    results = _map(extractor, examples_of, range(len(wholes)))
    return encoder, list(track(results, "Computing features", len(wholes)))


def _map(extractor: Extractor, work: Callable[[int], T], items: Sequence[int]) -> Iterator[T]:
    # An image to each core is faster than all cores on each image.
    with one_thread_per_image() if isinstance(extractor, Dinov2) else nullcontext():
        yield from ordered_map(work, items)


def _example(material: Material, number: int, view: View, grid: Array) -> Example:
    sample = material.samples[number]
    known = np.isin(sample.label, material.classes)
    full = view.to_cells(sample.xyxy[known])
    xyxy = np.clip(full, 0, np.tile(view.shape[::-1], 2))
    label = np.array([material.classes.index(name) for name in sample.label[known]], np.int64)
    ignored = sample.ignored[known] | (area(xyxy) < VISIBLE * area(full))
    seen = area(xyxy) > 0
    return Example(number, view, grid.astype(np.float16), xyxy[seen], label[seen], ignored[seen])


def _pilot_descriptors(
    material: Material, extractor: Extractor, wholes: list[View], seed: int
) -> Array:
    """The descriptors of a few tiles that hold objects."""
    labelled = [i for i, sample in enumerate(material.samples) if len(sample.xyxy)]
    chosen = np.random.default_rng(seed).permutation(labelled)
    cells = np.cumsum([np.minimum(wholes[i].shape, TILE).prod() for i in chosen])

    def tile_of(number: int) -> Array:
        view = wholes[number]
        x, y = view.to_cells(material.samples[number].xyxy)[0, :2].astype(int).tolist()
        rows, columns = (
            slice(start := max(0, min(at - TILE // 4, length - TILE)), min(start + TILE, length))
            for at, length in zip((y, x), view.shape, strict=True)
        )
        return extract(extractor, Image.fromarray(material.read(number)), view, rows, columns)

    enough = chosen[: np.searchsorted(cells, PILOT_CELLS) + 1].tolist()
    return np.concatenate(list(_map(extractor, tile_of, enough)))
