"""The images that training learns from: checked, and dealt into folds."""

import hashlib
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from subwindow._util.files import PathLike
from subwindow._util.parallel import ordered_map
from subwindow._util.progress import track
from subwindow.boxes import inside
from subwindow.datasets import Dataset, Sample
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

FOLDS = 4
SCANT = 50  # Boxes.
NEVER_HELD_OUT = -1
# What Roboflow and augmentation scripts append to a picture's name.
COPY_SUFFIX = re.compile(r"(\.rf\.\w+|[-_ ](aug|augmented|[hv]?flip|flipped|rot|rotated)\d*)+$")
SAME_PICTURE = 0.99  # The correlation of two thumbnails.


@dataclass(frozen=True, eq=False)
class Material:
    """Readable images, each with the fold in which it is held out."""

    classes: tuple[str, ...]
    samples: list[Sample]
    folds: NDArray[np.int64]
    channels: str | None
    channel_ranges: IntensityRange | None
    image_hashes: NDArray[np.uint64]

    @classmethod
    def gather(
        cls, dataset: Dataset, negatives: PathLike | None, seed: int, channels: str | None = None
    ) -> Self:
        """Read every image once, leaving out the damaged ones and those of odd intensities."""
        sources: list[Sample | PathLike] = list(dataset.samples)
        if negatives is not None:
            if not (empty := list(find_images(negatives))) or not empty[0].exists():
                raise ValueError(f"there are no images in {negatives}, given as negatives")
            labelled = {sample.path.resolve() for sample in dataset.samples}
            sources += [path for path in empty if path.resolve() not in labelled]
        outcomes = ordered_map(partial(_glance, channels), sources)
        glances = _usable(list(track(outcomes, "Reading", len(sources))))
        intensity_range = _intensity_range(glances)
        glances = _usable([_checked(glance, intensity_range) for glance in glances])
        samples = [glance.sample for glance in glances]
        present = {name for sample in samples for name in _names(sample)}
        if not present:
            raise ValueError("the dataset has no usable box; label at least one object")
        return cls(
            tuple(name for name in dataset.classes if name in present),
            samples,
            _deal(samples, _groups(glances), seed),
            channels,
            intensity_range,
            np.unique([file_hash(sample.path) for sample in samples]),
        )

    @property
    def intensity_range(self) -> tuple[float, float] | None:
        """The lowest and highest level of any channel's range."""
        ranges = self.channel_ranges
        return ranges and (float(np.min(ranges[0])), float(np.max(ranges[1])))

    @cached_property
    def fold_numbers(self) -> list[int]:
        """The folds; with nothing to hold out, one that is empty."""
        return sorted(set(self.folds.tolist()) - {NEVER_HELD_OUT}) or [0]

    @cached_property
    def held_out(self) -> list[int]:
        """The images that some fold holds out."""
        return list(np.flatnonzero(self.folds != NEVER_HELD_OUT).tolist())

    def boxes(self, image: int, name: str) -> NDArray[np.float64]:
        """The true boxes of a class in an image, without the ignored ones."""
        sample = self.samples[image]
        return sample.xyxy.compress((sample.label == name) & ~sample.ignored, axis=0)

    def count(self, name: str) -> int:
        """The number of true boxes of a class."""
        return sum(len(self.boxes(image, name)) for image in range(len(self.samples)))

    @cached_property
    def is_scant(self) -> bool:
        """Whether there are too few boxes to learn much but what features already know."""
        return sum(map(self.count, self.classes)) < SCANT

    def excused(self, image: int, name: str, xyxy: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Which boxes lie mostly on an ignored box of a class, and so are not background."""
        sample = self.samples[image]
        ignored = sample.xyxy[(sample.label == name) & sample.ignored]
        return np.asarray(inside(xyxy, ignored).max(axis=1, initial=0) >= 0.5)

    def read(self, image: int) -> NDArray[np.uint8]:
        """An image as 8-bit RGB."""
        return read_image(self.samples[image].path, self.channel_ranges, channels=self.channels)

    def map(self, work: Callable[[int], T], description: str) -> Iterator[T]:
        """Do `work` on the number of each image, on every core."""
        count = len(self.samples)
        return track(ordered_map(work, range(count)), description, count)


def file_hash(path: PathLike) -> np.uint64:
    """The first 64 bits of a file's SHA-256, by which it is known under any name."""
    with Path(path).open("rb") as file:
        return np.uint64(int.from_bytes(hashlib.file_digest(file, "sha256").digest()[:8]))


class _Glance(NamedTuple):
    sample: Sample
    thumbnail: NDArray[np.float32]
    limits: list[Limits]  # none for 8 bits
    percentiles: NDArray[np.float64] | None


def _glance(channels: str | None, source: Sample | PathLike) -> _Glance | ValueError:
    try:
        pixels = read_pixels(source.path if isinstance(source, Sample) else source, channels)
    except ValueError as error:
        return error
    if not isinstance(source, Sample):
        none = np.zeros(0, bool)
        size = (pixels.shape[1], pixels.shape[0])
        source = Sample(Path(source), size, np.zeros((0, 4)), np.zeros(0, str), none, none)
    step = 1 + max(source.size) // 1024
    sparse = read_image(pixels[::step, ::step]).astype(np.float32)
    thumbnail = cv2.resize(sparse, (16, 16), interpolation=cv2.INTER_AREA).mean(axis=2)
    thumbnail -= thumbnail.mean()
    thumbnail /= np.linalg.norm(thumbnail) or 1
    if pixels.dtype == np.uint8:
        return _Glance(source, thumbnail, [], None)
    objects = np.zeros(pixels.shape[:2], bool)
    for x0, y0, x1, y1 in source.xyxy.round().astype(int):
        objects[y0:y1, x0:x1] = True
    return _Glance(source, thumbnail, robust_limits(pixels, objects), percentiles(pixels))


def _intensity_range(glances: list[_Glance]) -> IntensityRange | None:
    labelled = [each.limits for each in glances if each.limits and len(each.sample.xyxy)]
    empty = [each.limits for each in glances if each.limits and not len(each.sample.xyxy)]
    return learned_range(labelled, empty) if labelled or empty else None


def _checked(glance: _Glance, intensity_range: IntensityRange | None) -> _Glance | ValueError:
    try:
        if intensity_range and glance.percentiles is not None:
            check_range(glance.percentiles, intensity_range, str(glance.sample.path))
    except ValueError as error:
        return error
    return glance


def _usable(outcomes: list[_Glance | ValueError]) -> list[_Glance]:
    """Name the images that failed; if all did, the first one's reason is the error."""
    errors = [each for each in outcomes if isinstance(each, ValueError)]
    if errors and len(errors) == len(outcomes):
        raise errors[0]
    for error in errors:
        log.warning(f"{error}; left out")
    return [each for each in outcomes if isinstance(each, _Glance)]


def _names(sample: Sample) -> set[str]:
    return set(sample.label[~sample.ignored].tolist())


def _groups(glances: list[_Glance]) -> NDArray[np.int64]:
    """A number shared by the copies of one picture, known by their names or their looks."""
    first: dict[tuple[object, str], int] = {}
    pairs = []
    thumbnails = np.stack([glance.thumbnail for glance in glances])
    counts = np.array([len(glance.sample.xyxy) for glance in glances])
    for i, (sample, thumbnail, *_) in enumerate(glances):
        original = (sample.path.parent, COPY_SUFFIX.sub("", sample.path.stem))
        turns = [np.rot90(side, k).ravel() for side in (thumbnail, thumbnail.T) for k in range(4)]
        likeness = (thumbnails.reshape(len(glances), -1)[:i] @ np.transpose(turns)).max(axis=1)
        alike = np.flatnonzero((likeness > SAME_PICTURE) & (counts[:i] == counts[i]))
        pairs += [(i, j) for j in (first.setdefault(original, i), *alike[:1])]
    links = coo_array((np.ones(len(pairs)), np.transpose(pairs)), shape=(len(glances),) * 2)
    return np.asarray(connected_components(links, directed=False)[1], np.int64)


def _deal(samples: list[Sample], groups: NDArray[np.int64], seed: int) -> NDArray[np.int64]:
    """Deal groups into folds, so that every class is left to learn from whichever is held out."""
    names: list[set[str]] = [set() for _ in range(groups.max() + 1)]
    for sample, group in zip(samples, groups, strict=True):
        names[group] |= _names(sample)
    holders = Counter(name for held in names for name in held)

    def rarest(group: int) -> tuple[float, str]:
        return min(((holders[name], name) for name in names[group]), default=(np.inf, ""))

    folds = np.empty(len(names), np.int64)
    order = sorted(np.random.default_rng(seed).permutation(len(names)), key=rarest)
    folds[order] = np.arange(len(names)) % FOLDS
    for name in holders:
        holding = [group for group, held in enumerate(names) if name in held]
        if len(set(folds[holding])) == 1:
            folds[holding[0]] = NEVER_HELD_OUT
    return folds[groups]
