"""What a feature extractor is, and the registry by which one is chosen and recorded."""

from dataclasses import asdict
from typing import Any, Protocol, TypeGuard

import numpy as np
from numpy.typing import NDArray

from subwindow.features.dinov2 import Dinov2
from subwindow.features.keypoints import Keypoints
from subwindow.features.sift import Sift


class Extractor(Protocol):
    """Anything that turns an image into a grid of descriptors, one per cell of `stride` pixels.

    It may be called from several threads at once.
    """

    @property
    def name(self) -> str:
        """What training reports, and the model file records."""

    @property
    def stride(self) -> int:
        """The side of a cell, in pixels."""

    def __call__(self, image: NDArray[np.uint8], /) -> NDArray[np.float32]:
        """From (H, W, 3) RGB to (H // stride, W // stride, D) descriptors."""


AnyExtractor = Extractor | Keypoints

# Files record these names, each with the fields of its dataclass.
BUILT_IN: dict[str, Any] = {kind.name: kind for kind in (Sift, Dinov2, Keypoints)}


def any_extractor(features: str | AnyExtractor, **settings: Any) -> AnyExtractor:
    """The built-in extractor of that name, or the one given, once its name is checked."""
    if isinstance(features, str):
        if features not in BUILT_IN:
            raise ValueError(f"features must be {' or '.join(BUILT_IN)}, but got {features!r}")
        built_in: AnyExtractor = BUILT_IN[features](**settings)
        return built_in
    if not hasattr(features, "name"):
        raise ValueError(f"an extractor needs a name attribute, which {features!r} lacks")
    if BUILT_IN.get(features.name, type(features)) is not type(features):
        raise ValueError(f"the name {features.name!r} is taken; give your extractor its own")
    return features


def as_extractor(features: str | Extractor | None = None, **settings: Any) -> Extractor:
    """An extractor of grids; for None, DINOv2."""
    extractor = any_extractor(Dinov2.name if features is None else features, **settings)
    if not is_dense(extractor):
        raise ValueError(
            f"the extractor {extractor.name!r} has no stride, and so no grid of descriptors; "
            f"use {Sift.name} or {Dinov2.name}"
        )
    return extractor


def is_dense(extractor: AnyExtractor) -> TypeGuard[Extractor]:
    """Whether an extractor describes every cell of a grid, and not keypoints of its own choice."""
    return hasattr(extractor, "stride")


def describe_extractor(extractor: AnyExtractor) -> dict[str, Any]:
    """JSON from which `any_extractor(**description)` rebuilds a built-in extractor."""
    record: Any = extractor
    return {"features": extractor.name, **(asdict(record) if extractor.name in BUILT_IN else {})}
