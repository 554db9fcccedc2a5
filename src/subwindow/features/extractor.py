"""What a feature extractor is, and how one is chosen and recorded."""

from dataclasses import asdict
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from subwindow.features.dinov2 import Dinov2, deep_extra_installed
from subwindow.features.sift import Sift

BUILT_IN: dict[str, type[Sift | Dinov2]] = {Sift.name: Sift, Dinov2.name: Dinov2}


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


def as_extractor(features: str | Extractor | None = None, **settings: Any) -> Extractor:
    """The extractor of that name; for None, DINOv2 if the deep extra is installed, else SIFT."""
    if features is None:
        features = Dinov2.name if deep_extra_installed() else Sift.name
    if not isinstance(features, str):
        if not hasattr(features, "name"):
            raise ValueError(f"an extractor needs a name attribute, which {features!r} lacks")
        if BUILT_IN.get(features.name, type(features)) is not type(features):
            raise ValueError(f"the name {features.name!r} is taken; give your extractor its own")
        return features
    if features not in BUILT_IN:
        raise ValueError(f"features must be {' or '.join(BUILT_IN)}, but got {features!r}")
    return BUILT_IN[features](**settings)


def describe_extractor(extractor: Extractor) -> dict[str, Any]:
    """JSON from which `as_extractor(**description)` rebuilds a built-in extractor."""
    settings = asdict(extractor) if isinstance(extractor, Sift | Dinov2) else {}
    return {"features": extractor.name, **settings}
