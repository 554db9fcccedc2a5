"""The images that training learns from: checked, and dealt into folds."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from subwindow._util.files import PathLike, file_hash
from subwindow._util.parallel import ordered_map
from subwindow._util.progress import track
from subwindow.boxes import Floats
from subwindow.datasets import Dataset, Sample
from subwindow.detector.layers import Array
from subwindow.detector.training.folds import NEVER_HELD_OUT, deal_folds, thumbnail
from subwindow.images import IntensityRange, find_images, read_image, read_pixels
from subwindow.images.intensity import (
    Limits,
    check_range,
    learned_range,
    percentiles,
    robust_limits,
)

T = TypeVar("T")
log = logging.getLogger(__name__)


class Object(NamedTuple):
    """A true box that is not ignored, with the numbers of its image and its class."""

    image: int
    xyxy: Floats
    label: int


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Readable images, each with the fold in which it is held out."""

    classes: tuple[str, ...]
    samples: list[Sample]
    folds: NDArray[np.int64]
    channels: str | None
    intensity_range: IntensityRange | None

    @classmethod
    def gather(
        cls, dataset: Dataset, negatives: PathLike | None, seed: int, channels: str | None = None
    ) -> Self:
        """Read every image once, leaving out the damaged ones and those of odd intensities."""
        sources: list[Sample | Path] = list(dataset.samples)
        if negatives is not None:
            labelled = {sample.path.resolve() for sample in dataset.samples}
            sources += [path for path in find_images(negatives) if path.resolve() not in labelled]
        outcomes = ordered_map(partial(_summarize, channels), sources)
        summaries = _usable(list(track(outcomes, "Reading", len(sources))))
        intensity_range = _intensity_range(summaries)
        summaries = _usable([_checked(each, intensity_range) for each in summaries])
        samples = [each.sample for each in summaries]
        present = {name for sample in samples for name in sample.label[~sample.ignored].tolist()}
        if not present:
            raise ValueError("the dataset has no usable box; label at least one object")
        folds = deal_folds(samples, np.stack([each.thumbnail for each in summaries]), seed)
        classes = tuple(name for name in dataset.classes if name in present)
        return cls(classes, samples, folds, channels, intensity_range)

    @cached_property
    def labels(self) -> list[NDArray[np.int64]]:
        """The number of the class of each image's boxes; −1 for one that is always ignored."""
        numbers = {name: k for k, name in enumerate(self.classes)}
        return [np.array([numbers.get(n, -1) for n in s.label], np.int64) for s in self.samples]

    @cached_property
    def objects(self) -> list[Object]:
        """The boxes to learn from."""
        return [
            Object(image, sample.xyxy[row], int(self.labels[image][row]))
            for image, sample in enumerate(self.samples)
            for row in np.flatnonzero(~sample.ignored)
        ]

    @cached_property
    def counts(self) -> NDArray[np.intp]:
        """The number of objects of each class."""
        return np.bincount([each.label for each in self.objects])

    @cached_property
    def object_shares(self) -> Floats:
        """How often to show each object: halfway from all objects alike to all classes alike."""
        weights = self.counts[[each.label for each in self.objects]] ** -0.5
        return np.asarray(weights / weights.sum())

    @cached_property
    def class_weights(self) -> Floats:
        """Of each class in the loss. `object_shares` has gone halfway to equality already."""
        return np.power(self.counts, -0.25, dtype=np.float64)

    @cached_property
    def incomplete(self) -> list[int]:
        """The images in which some objects may have no box."""
        return [image for image, sample in enumerate(self.samples) if not sample.complete]

    @property
    def fold_count(self) -> int:
        """The number of folds. With nothing to hold out there is one, which is empty."""
        return max(1, int(self.folds.max()) + 1)

    @cached_property
    def held_out(self) -> list[int]:
        """The images that some fold holds out."""
        return list(np.flatnonzero(self.folds != NEVER_HELD_OUT).tolist())

    @cached_property
    def checked(self) -> list[int]:
        """The images that set confidences and thresholds: the held-out ones, if any has a box."""
        has_objects = not set(self.held_out).isdisjoint(each.image for each in self.objects)
        return self.held_out if has_objects else list(range(len(self.samples)))

    def outside(self, fold: int, images: ArrayLike) -> NDArray[np.intp]:
        """Which of these images a fold may learn from; all, if chance has left it none."""
        allowed = self.folds[np.asarray(images)] != fold
        return np.flatnonzero(allowed | ~allowed.any())

    def judge(self, image: int) -> int:
        """The fold whose networks are tried on an image."""
        return max(0, int(self.folds[image]))

    def image_hashes(self) -> NDArray[np.uint64]:
        """Of the images that are files."""
        paths = [sample.path for sample in self.samples if sample.pixels is None]
        return np.unique(np.array(list(ordered_map(file_hash, paths)), np.uint64))

    def ious(self, image: int, ranked: Floats, label: NDArray[np.int64]) -> Floats:
        """The IoU of each found box with its match: 0 without one, and NaN on an ignored box."""
        ious = np.zeros(len(label))
        for k in np.intersect1d(label, self.labels[image]):
            matches = self.samples[image].match(self.classes[k], ranked[label == k])
            ious[label == k] = np.where(matches.ignored, np.nan, matches.iou)
        return ious

    def read(self, image: int) -> NDArray[np.uint8]:
        """An image as 8-bit RGB."""
        return read_image(self.samples[image].image, self.intensity_range, channels=self.channels)

    def map(
        self, work: Callable[[int], T], description: str, images: Sequence[int] | None = None
    ) -> Iterator[T]:
        """Do `work` on the numbers of some images, by default all, on every core."""
        images = range(len(self.samples)) if images is None else images
        return track(ordered_map(work, images), description, len(images))


class _Summary(NamedTuple):
    sample: Sample
    thumbnail: Array
    limits: list[Limits]  # none for 8 bits
    percentiles: Floats | None


def _summarize(channels: str | None, source: Sample | Path) -> _Summary | ValueError:
    try:
        pixels = read_pixels(source.image if isinstance(source, Sample) else source, channels)
    except ValueError as error:
        return error
    if not isinstance(source, Sample):
        none = np.zeros(0, bool)
        size = (pixels.shape[1], pixels.shape[0])
        source = Sample(source, size, np.zeros((0, 4)), np.zeros(0, str), none, none)
    step = 1 + max(source.size) // 1024
    small = thumbnail(read_image(pixels[::step, ::step]))
    if pixels.dtype == np.uint8:
        return _Summary(source, small, [], None)
    objects = np.zeros(pixels.shape[:2], bool)
    for x0, y0, x1, y1 in source.xyxy.round().astype(int):
        objects[y0:y1, x0:x1] = True
    return _Summary(source, small, robust_limits(pixels, objects), percentiles(pixels))


def _intensity_range(summaries: list[_Summary]) -> IntensityRange | None:
    labelled = [each.limits for each in summaries if each.limits and len(each.sample.xyxy)]
    empty = [each.limits for each in summaries if each.limits and not len(each.sample.xyxy)]
    return learned_range(labelled, empty) if labelled or empty else None


def _checked(summary: _Summary, intensity_range: IntensityRange | None) -> _Summary | ValueError:
    try:
        if intensity_range and summary.percentiles is not None:
            check_range(summary.percentiles, intensity_range, str(summary.sample.path))
    except ValueError as error:
        return error
    return summary


def _usable(outcomes: list[_Summary | ValueError]) -> list[_Summary]:
    """Name the images that failed; if all did, the first one's reason is the error."""
    errors = [each for each in outcomes if isinstance(each, ValueError)]
    if errors and len(errors) == len(outcomes):
        raise errors[0]
    for error in errors:
        log.warning(f"{error}; left out")
    return [each for each in outcomes if isinstance(each, _Summary)]
