"""`Detector`: train, save, load, detect."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from subwindow._util.files import PathLike
from subwindow.boxes import Detections, check_confidence
from subwindow.datasets import Dataset, Unlabelled, read_dataset
from subwindow.detector import modelfile, verdict
from subwindow.detector.finisher import Scored
from subwindow.detector.material import Material, file_hash
from subwindow.detector.plain import Plain
from subwindow.detector.voting import Voting
from subwindow.features import Extractor, Sift, as_extractor, describe_extractor
from subwindow.features.extractor import BUILT_IN
from subwindow.images import Channels, ImageLike, IntensityRange, read_image
from subwindow.images.channels import Selection

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Detector:
    """Finds the objects that it was trained on. It may be shared by threads, and pickled.

    Attributes
    ----------
    classes : tuple of str
    min_confidence : float
        The default threshold, chosen on held-out images.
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
    min_confidence: float
    extractor: Extractor
    intensity_range: IntensityRange | None
    method: Voting | Plain = field(repr=False)
    channels: str | None = None
    image_hashes: NDArray[np.uint64] | None = field(default=None, repr=False)

    @classmethod
    def train(
        cls,
        data: PathLike | Dataset,
        *,
        features: str | Extractor | None = None,
        negatives: PathLike | None = None,
        channels: Channels | None = None,
        plain: bool = False,
        split: str | None = None,
        images: PathLike | None = None,
        unlabelled: Unlabelled | None = None,
        seed: int = 0,
    ) -> Self:
        """Learn from labelled images. What was read and the held-out figures are logged at INFO.

        Parameters
        ----------
        data
            A folder or file in any format that `read_dataset` takes, or its result.
        features
            "sift", "dinov2" or your own `Extractor`. By default DINOv2 if the `deep` extra is
            installed, and else SIFT.
        negatives
            A folder of pictures without the objects.
        channels
            Up to three channels, or a projection of stacks, as for `read_image`.
        plain
            Use the original method, a linear SVM on SIFT words, with none of the remedies.
        split, images, unlabelled
            As in `read_dataset`.
        seed
            The same seed and data give the same model.
        """
        if plain and features not in (None, Sift.name):
            raise ValueError("the plain method always uses SIFT words; drop one of the two options")
        if seed < 0:
            raise ValueError(f"seed must not be negative, but got {seed}")
        chosen = str(Selection.parse(channels)) or None
        extractor = Sift() if plain else as_extractor(features)
        if not isinstance(data, Dataset):
            data = read_dataset(data, split=split, images=images, unlabelled=unlabelled)
        extractor(np.zeros((extractor.stride,) * 2 + (3,), np.uint8))  # Fail before long work.
        material = Material.gather(data, negatives, seed, chosen)
        verdict.report_material(material)
        log.info(f"Features: {'SIFT words, plain' if plain else extractor.name}")

        method, by_class = (Plain if plain else Voting).fit(material, extractor, seed)
        held_out = [_merge(material.classes, each) for each in zip(*by_class, strict=True)]
        threshold = verdict.choose_threshold(material, held_out)
        verdict.report_held_out(material, held_out, threshold)
        return cls(
            material.classes,
            threshold,
            extractor,
            material.channel_ranges,
            method,
            material.channels,
            material.image_hashes,
        )

    def read(self, image: ImageLike) -> NDArray[np.uint8]:
        """An image as the 8-bit RGB that the model sees, in its intensity range and channels.

        An image far outside that range raises `IntensityRangeError`, a ValueError.
        """
        return read_image(image, self.intensity_range, channels=self.channels, strict=True)

    def has_learned_from(self, path: PathLike) -> bool:
        """Whether an image file, under any name, was among the training images or negatives.

        A model of format version 1 has no record of them, so that its answer is always no.
        """
        return self.image_hashes is not None and file_hash(path) in self.image_hashes

    def detect(self, image: ImageLike, min_confidence: float | None = None) -> Detections:
        """Find the objects in a path, PIL image or RGB array, most confident first.

        A confidence estimates the chance that a box overlaps an object of its class by IoU 0.5.
        """
        threshold = self.min_confidence if min_confidence is None else min_confidence
        check_confidence(threshold)
        rgb = self.read(image)
        found = _merge(self.classes, self.method.detect(rgb, self.extractor, threshold))
        return found[found.confidence >= threshold]

    def evidence(self, image: ImageLike) -> dict[str, NDArray[np.floating]]:
        """For each class, a coarse map that spans the image and is positive on the objects."""
        maps = self.method.evidence(self.read(image), self.extractor)
        return dict(zip(self.classes, maps, strict=True))

    def save(self, path: PathLike) -> None:
        """Write one safetensors file, atomically. Only an earlier model is ever replaced."""
        modelfile.write_model(path, self._content())

    @classmethod
    def load(cls, path: PathLike, *, features: Extractor | None = None) -> Self:
        """Read a model. One trained with your own extractor needs it again, as `features`."""
        content = modelfile.read_model(path)
        description = content.pop("extractor")
        name = description["features"]
        if features.name != name if features else name not in BUILT_IN:
            raise ValueError(
                f"{path} was trained with the extractor {name!r}; "
                "pass that to Detector.load as features"
            )
        return cls(extractor=features or as_extractor(**description), **content)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the model, the same in every process."""
        return modelfile.fingerprint(self._content())

    def _content(self) -> dict[str, Any]:
        return {
            "classes": self.classes,
            "min_confidence": self.min_confidence,
            "extractor": describe_extractor(self.extractor),
            "intensity_range": self.intensity_range,
            "method": self.method,
            "channels": self.channels,
            "image_hashes": self.image_hashes,
        }


def _merge(classes: Sequence[str], by_class: Sequence[Scored]) -> Detections:
    xyxy, confidence = (np.concatenate(parts) for parts in zip(*by_class, strict=True))
    label = np.repeat(np.array(classes), [len(boxes) for boxes, _ in by_class])
    return Detections(xyxy, confidence, label)[np.argsort(-confidence, kind="stable")]
