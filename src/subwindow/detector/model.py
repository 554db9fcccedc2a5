"""`Detector`: train, save, load, detect."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from subwindow._util.files import PathLike, file_hash
from subwindow.boxes import Detections, check_confidence
from subwindow.detector import modelfile
from subwindow.detector.method import Method, Record
from subwindow.features import Extractor, Sift, as_extractor, describe_extractor
from subwindow.features.extractor import BUILT_IN
from subwindow.images import Channels, ImageLike, IntensityRange, read_image
from subwindow.images.channels import Selection

if TYPE_CHECKING:
    from subwindow.datasets import Dataset, Labelled, Unlabelled


@dataclass(frozen=True, eq=False)
class Detector:
    """Finds the objects that it was trained on. It may be shared by threads, and pickled.

    Attributes
    ----------
    classes : tuple of str
    thresholds : dict
        For each class, the confidence from which its boxes count by default.
    extractor : Extractor
    intensity_range : (low, high) or None
        The values that are black and white in images of more than 8 bits. Each is a tuple, by
        channel, if one channel is far dimmer than another.
    channels : str or None
        The channels that it sees, and the projection of a stack, as for `read_image`.

    Examples
    --------
    >>> detector = Detector.train("labelled/")  # doctest: +SKIP
    >>> found = detector.detect("photo.jpg")  # doctest: +SKIP
    >>> found.xyxy, found.confidence, found.label  # doctest: +SKIP
    """

    classes: tuple[str, ...]
    class_thresholds: tuple[float, ...]
    extractor: Extractor
    intensity_range: IntensityRange | None
    method: Method = field(repr=False)
    channels: str | None
    image_hashes: NDArray[np.uint64] = field(repr=False)

    @classmethod
    def train(
        cls,
        data: "PathLike | Dataset | Iterable[Labelled]",
        *,
        features: str | Extractor | None = None,
        negatives: PathLike | None = None,
        channels: Channels | None = None,
        plain: bool = False,
        partial: bool | None = None,
        split: str | None = None,
        images: PathLike | None = None,
        unlabelled: "Unlabelled | None" = None,
        seed: int = 0,
    ) -> "Detector":
        """Learn from labelled images. What was read and the held-out figures are logged at INFO.

        Parameters
        ----------
        data
            A folder or file in any format that `read_dataset` takes, or its result; or
            ``(image, boxes, labels)`` for each image, in which the labels may be left out.
        features
            "dinov2" (the default), "sift", which needs no download, or your own `Extractor`.
        negatives
            A folder of pictures without the objects.
        channels
            Up to three channels, or a projection of stacks, as for `read_image`.
        plain
            Use the original method, a linear SVM on SIFT words, with none of the remedies.
        partial
            True if not every object is labelled, so that unmarked places are unknown; False if
            every one is. By default, labels that look partial raise a ValueError that asks.
        split, images, unlabelled
            As in `read_dataset`.
        seed
            The same seed and data give the same model.
        """
        from subwindow.datasets import Dataset, dataset_in_memory, read_dataset
        from subwindow.detector.training.run import train

        if plain and features not in (None, Sift.name):
            raise ValueError("the plain method always uses SIFT words; drop one of the two options")
        if seed < 0:
            raise ValueError(f"seed must not be negative, but got {seed}")
        chosen = str(Selection.parse(channels)) or None
        extractor = Sift() if plain else as_extractor(features)
        if isinstance(data, str | os.PathLike):
            data = read_dataset(data, split=split, images=images, unlabelled=unlabelled)
        elif not isinstance(data, Dataset):
            data = dataset_in_memory(data)
        return train(data, negatives, extractor, chosen, plain, partial, seed)

    @property
    def thresholds(self) -> dict[str, float]:
        """Each class's confidence at which found and true totals agreed on held-out images."""
        return dict(zip(self.classes, self.class_thresholds, strict=True))

    @property
    def min_confidence(self) -> float:
        """The lowest of the thresholds."""
        return min(self.class_thresholds)

    def read(self, image: ImageLike) -> NDArray[np.uint8]:
        """An image as the 8-bit RGB that the model sees, in its intensity range and channels.

        An image far outside that range raises `IntensityRangeError`, a ValueError.
        """
        return read_image(image, self.intensity_range, channels=self.channels, strict=True)

    def has_learned_from(self, path: PathLike) -> bool:
        """Whether an image file, under any name, was among the training images or negatives.

        A model of format version 1 has no record of them, so that its answer is always no.
        """
        return len(self.image_hashes) > 0 and np.uint64(file_hash(path)) in self.image_hashes

    def detect(self, image: ImageLike, min_confidence: float | None = None) -> Detections:
        """Find the objects in a path, PIL image, array or tensor, most confident first.

        A confidence estimates the chance that a box overlaps an object of its class by IoU 0.5.
        By default each class has its own threshold; `min_confidence` is one for all.
        """
        least = np.array(self.class_thresholds)
        if min_confidence is not None:
            check_confidence(min_confidence)
            least[:] = min_confidence
        found = self.method.detect(self.read(image), self.extractor, least)
        return found.named(self.classes).above(dict(zip(self.classes, least, strict=True)))

    def evidence(self, image: ImageLike) -> dict[str, NDArray[np.floating]]:
        """For each class, a coarse map that spans the image and is positive on the objects."""
        maps = self.method.evidence(self.read(image), self.extractor)
        return dict(zip(self.classes, maps, strict=True))

    def save(self, path: PathLike) -> None:
        """Write one safetensors file, atomically. Only an earlier model is ever replaced."""
        modelfile.write_model(path, self._record())

    @classmethod
    def load(cls, path: PathLike, *, features: Extractor | None = None) -> Self:
        """Read a model. One trained with your own extractor needs it again, as `features`."""
        record = modelfile.read_model(path)
        name = record["extractor"]["features"]
        if features.name != name if features else name not in BUILT_IN:
            raise ValueError(
                f"{path} was trained with the extractor {name!r}; "
                "pass that to Detector.load as features"
            )
        return cls(
            record["classes"],
            record["thresholds"],
            features or as_extractor(**record["extractor"]),
            record["intensity_range"],
            record["method"],
            record["channels"],
            record["image_hashes"],
        )

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the model, the same in every process."""
        return modelfile.fingerprint(self._record())

    def _record(self) -> Record:
        return {
            "classes": self.classes,
            "thresholds": self.class_thresholds,
            "extractor": describe_extractor(self.extractor),
            "intensity_range": self.intensity_range,
            "channels": self.channels,
            "image_hashes": self.image_hashes,
            "method": self.method.record(),
        }
