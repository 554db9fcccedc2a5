"""The views that the heads learn from: described once, and shared by all folds."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from subwindow._util.parallel import ordered_map
from subwindow._util.progress import track
from subwindow.boxes import Floats, area, inside
from subwindow.detector.descriptors import Projection, extract
from subwindow.detector.layers import Array
from subwindow.detector.pyramid import Level, at_stride
from subwindow.detector.resolution import SMALLEST_CELL, frame_side
from subwindow.detector.training.augmentation import Crop
from subwindow.detector.training.dataset import TrainingSet
from subwindow.features import Extractor
from subwindow.features.pca import Pca

T = TypeVar("T")
Plan = list[tuple[int, Crop]]  # Crops, each with the number of its image.

AROUND_OBJECTS = 0.75  # The share of the crops that are placed on an object.
CLOSEST = 1.6  # How much finer than detection's finest level a crop may be.
OBJECT_CELLS = (0.8, 14.0)  # The sides at which objects are shown, as far as that allows.
CLOSE_LOOK_CELLS = 4.0  # Even a small object is shown this large, as in a close look.
ZOOM_RANGE = 10  # From CLOSEST to a sixth.
FEWEST_CELLS = 3  # Across a whole image.
VISIBLE = 0.5  # An object with less of itself in view is neither taught nor counted against.
USUAL_COVERAGE = 0.2  # The share of the objects that is taken to be labelled, where not all are.
DIMENSIONS = 256
PILOT_VIEWS = 40


class View(NamedTuple):
    """A crop of image number `image`, with its boxes in cells and their classes as numbers.

    `coverage` is the chance that an object in it has a box: one, or one for each fine cell.
    """

    image: int
    level: Level
    xyxy: Floats
    label: NDArray[np.int64]
    ignored: NDArray[np.bool_]
    coverage: float | Array = 1.0


def plan_views(
    data: TrainingSet,
    cells: Floats,
    count: int,
    turn_rate: float,
    rng: np.random.Generator,
    zoom_range: float = ZOOM_RANGE,
) -> Plan:
    """Choose crops, given the side of each image's finest cell. Finer scales come more often."""
    plan = []
    for _ in range(count):
        if rng.random() < AROUND_OBJECTS and data.objects:
            image, xyxy, _ = data.objects[rng.choice(len(data.objects), p=data.object_shares)]
            side = float(np.sqrt(area(xyxy)[0]))
            closer = min(CLOSE_LOOK_CELLS, side / SMALLEST_CELL)
            most = min(max(side / cells[image] * CLOSEST, closer), OBJECT_CELLS[1])
            least = min(max(OBJECT_CELLS[0], most / zoom_range), most / 2)
            cell = side / (most * (least / most) ** rng.random() ** 1.5)
        else:
            image, xyxy = int(rng.integers(len(cells))), None
            cell = cells[image] * 2 ** (2.4 * rng.random() ** 2 - 0.4)
        size = data.samples[image].size
        cell = min(cell, max(frame_side(size) / FEWEST_CELLS, cells[image]))
        plan.append((image, Crop.random(size, cell, xyxy, turn_rate, rng)))
    return plan


def fit_projection(data: TrainingSet, plan: Plan, extractor: Extractor) -> Projection:
    """The principal components of the descriptors of the first few crops."""
    grids = describe_crops(data, plan[:PILOT_VIEWS], extractor)
    return projection_of(np.concatenate([g.reshape(-1, g.shape[2]) for g in grids]), extractor)


def projection_of(descriptors: Array, extractor: Extractor) -> Projection:
    """Half whitening keeps noise down, yet lets faint components be learned."""
    pca = Pca.fit(descriptors, DIMENSIONS)
    scales = pca.scales(0.25, floor=1e-5)
    scales /= np.sqrt(np.mean(scales**-2))
    semantic = getattr(extractor, "last_layer", slice(0))  # Texture names nothing.
    back = np.vstack([(pca.axes[semantic] / scales).T, pca.mean[semantic]])
    return Projection(pca.mean, *map(np.ascontiguousarray, (pca.axes * scales, back)))


def describe_crops(data: TrainingSet, plan: Plan, extractor: Extractor) -> list[Array]:
    """The extractor's own descriptors of each crop."""

    def describe(picture: Image.Image) -> Array:
        return extract(extractor, at_stride(picture, extractor.stride))

    return _in_plan_order(_map_crops(describe, data, plan))


def describe_view(picture: Image.Image, extractor: Extractor, projection: Projection) -> Level:
    """A level to keep for long, in half precision."""
    descriptors, affinities, contrast = Level.of(picture, extractor, projection)
    return Level(descriptors.astype(np.float16), affinities.astype(np.float16), contrast)


def describe_views(
    data: TrainingSet, plan: Plan, extractor: Extractor, projection: Projection
) -> list[Level]:
    """The level of each crop."""
    levels = _map_crops(lambda picture: describe_view(picture, extractor, projection), data, plan)
    return _in_plan_order(track(levels, "Computing features", len(plan)))


def label_views(data: TrainingSet, plan: Plan, levels: Sequence[Level]) -> list[View]:
    """Put each image's boxes on its crops."""
    views = []
    for (image, crop), level in zip(plan, levels, strict=True):
        sample, xyxy = data.samples[image], crop.place(data.samples[image].xyxy)
        ignored = sample.ignored | (inside(sample.xyxy, crop.window)[:, 0] < VISIBLE)
        label, ignored = np.resize(data.labels[image], len(xyxy)), np.resize(ignored, len(xyxy))
        seen = (area(xyxy) > 0) & (label >= 0)
        coverage = 1.0 if sample.complete else USUAL_COVERAGE
        views.append(View(image, level, xyxy[seen], label[seen], ignored[seen], coverage))
    return views


def _map_crops(
    work: Callable[[Image.Image], T], data: TrainingSet, plan: Plan
) -> Iterator[tuple[int, T]]:
    """Each crop's place in the plan and its result. An image is read once for all its crops."""
    places = defaultdict(list)
    for place, (image, _) in enumerate(plan):
        places[image].append(place)

    def of_image(image: int) -> list[tuple[int, T]]:
        whole = Image.fromarray(data.read(image))
        return [(at, work(plan[at][1].render(whole))) for at in places[image]]

    for results in ordered_map(of_image, places):
        yield from results


def _in_plan_order(results: Iterator[tuple[int, T]]) -> list[T]:
    return [result for _, result in sorted(results, key=lambda each: each[0])]
