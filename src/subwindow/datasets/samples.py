"""Labelled images, whichever format they came in."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from subwindow.boxes import Matches, match
from subwindow.images import LoadedImage


@dataclass(frozen=True, eq=False)
class Sample:
    """One image and its true boxes. An image with none is a negative.

    Attributes
    ----------
    path : Path
    size : (int, int)
        Width and height of the upright image.
    xyxy : (N, 4) ndarray of float
        Half-open boxes in the upright image.
    label : (N,) ndarray of str
        The class name of each box.
    ignored : (N,) ndarray of bool
        Boxes that are neither object nor background: VOC's ``difficult`` and COCO's ``iscrowd``.
    crowd : (N,) ndarray of bool
        Those of the ignored boxes that hold many objects.
    pixels : LoadedImage or None
        The image, if it is held in memory; `path` then only names it.
    complete : bool
        Whether every object has a box. If not, the places without one are unknown.
    """

    path: Path
    size: tuple[int, int]
    xyxy: NDArray[np.float64]
    label: NDArray[np.str_]
    ignored: NDArray[np.bool_]
    crowd: NDArray[np.bool_]
    pixels: LoadedImage | None = field(default=None, repr=False)
    complete: bool = True

    @property
    def image(self) -> Path | LoadedImage:
        """What to read the pixels from."""
        return self.path if self.pixels is None else self.pixels

    def match(self, name: str, ranked: ArrayLike, min_iou: ArrayLike = 0.5) -> Matches:
        """Match found boxes of one class, most confident first. Indices are rows of `xyxy`."""
        rows = np.flatnonzero(self.label == name)
        matches = match(
            ranked, self.xyxy[rows], min_iou, ignored=self.ignored[rows], crowd=self.crowd[rows]
        )
        matches.true_index[matches.right] = rows[matches.true_index[matches.right]]
        return matches


class Skipped(NamedTuple):
    """An image that was left out, or the name of one that is missing, and why."""

    path: Path
    reason: str


@dataclass(frozen=True, eq=False)
class Dataset:
    """Labelled images.

    Attributes
    ----------
    classes : tuple of str
        The names that have a box that is not ignored, in the order that the dataset declares
        them, or else sorted.
    samples : list of Sample
    unlabelled : tuple of Path
        Images that no annotation mentions, and that are not among the samples.
    sources : tuple of Path
        The annotation files that were read.
    skipped : tuple of (path, reason)
        Labelled or listed images that are not among the samples.
    """

    classes: tuple[str, ...]
    samples: list[Sample]
    unlabelled: tuple[Path, ...] = ()
    sources: tuple[Path, ...] = ()
    skipped: tuple[Skipped, ...] = ()
