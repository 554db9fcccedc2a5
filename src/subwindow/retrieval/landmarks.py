"""The features by which an image, or a query, is known."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from subwindow._util.files import PathLike
from subwindow.features import Extractor, Sift, as_extractor, describe_extractor
from subwindow.features.extractor import BUILT_IN
from subwindow.features.keypoints import Keypoints, Landmarks, resize_to_area
from subwindow.images import image_size, open_image, read_image
from subwindow.retrieval.likeness import thumbnail

Features = Keypoints | Extractor

PER_IMAGE = 1600  # At 16 bytes each, they take at most 26 kB of index.
PER_QUERY = 400
QUERY_PIXELS = 20_000
# A grid extractor is not invariant to scale, so it sees each picture at these numbers of cells.
IMAGE_GRIDS = (840, 420, 210, 105)
QUERY_GRIDS = (200, 140, 100, 70, 50, 35, 25)
FLAT = 2.0  # The standard deviation of grey levels under which a cell shows only noise.


class Described(NamedTuple):
    landmarks: Landmarks
    size: tuple[int, int]
    thumbnail: NDArray[np.uint8]


def as_features(features: str | Features, **settings: Any) -> Features:
    """The extractor of that name. For finding a particular thing, SIFT is taken at keypoints."""
    if features == Keypoints.name or (features == Sift.name and not settings):
        return Keypoints(**settings)
    return features if isinstance(features, Keypoints) else as_extractor(features, **settings)


def describe_features(features: Features) -> dict[str, Any]:
    """JSON from which `as_features(**description)` rebuilds a built-in extractor."""
    if isinstance(features, Keypoints):
        return {"features": features.name, **asdict(features)}
    return describe_extractor(features)


def recorded_features(
    description: dict[str, Any], given: str | Features | None, index: PathLike
) -> Features:
    """The extractor with which an index was made. Any that the user names has to be that one."""
    name = description["features"]
    if given is not None:
        asked = json.loads(json.dumps(describe_features(as_features(given))))
        # A name alone stands for whatever settings the index has.
        if asked["features"] != name or (asked != description and not isinstance(given, str)):
            raise ValueError(f"{index} holds other features, {description}; make a new index")
    if name in (Keypoints.name, *BUILT_IN):
        return as_features(**description)
    if given is None:
        raise ValueError(f"{index} was made with the extractor {name!r}; pass it as `features`")
    return as_features(given)


def describe_image(path: Path, features: Features) -> Described:
    """What an index stores of an image file, before its descriptors become words."""
    side = round(1.5 * getattr(features, "pixels", Keypoints.pixels) ** 0.5)
    with open_image(path) as picture:
        picture.draft(None, (side, side))  # A large JPEG decodes much faster at reduced size.
        image = read_image(picture)
    if isinstance(features, Keypoints):
        places, axes, descriptors = features(image, PER_IMAGE)
    else:
        places, axes, descriptors = _on_grids(image, features, IMAGE_GRIDS)
    size = image_size(path)
    zoom = max(size) / max(image.shape[:2])
    return Described(Landmarks(places * zoom, axes * zoom, descriptors), size, thumbnail(image))


def query_landmarks(image: NDArray[np.uint8], features: Features) -> Landmarks:
    """The features to look for. A query is a part of an image, and so needs fewer."""
    if isinstance(features, Keypoints):
        return replace(features, pixels=QUERY_PIXELS)(image, PER_QUERY)
    return _on_grids(image, features, QUERY_GRIDS)


def _on_grids(image: NDArray[np.uint8], extractor: Extractor, grids: tuple[int, ...]) -> Landmarks:
    levels = [_on_grid(image, extractor, cells) for cells in grids]
    return Landmarks(*(np.concatenate(column)[-PER_IMAGE:] for column in zip(*levels, strict=True)))


def _on_grid(image: NDArray[np.uint8], extractor: Extractor, cells: int) -> Landmarks:
    stride = extractor.stride
    resized, zoom = resize_to_area(image, cells * stride**2, min_side=stride)
    descriptors = extractor(resized)
    rows, columns = descriptors.shape[:2]
    grey = resized[: rows * stride, : columns * stride].mean(axis=2)
    y, x = np.nonzero(grey.reshape(rows, stride, columns, stride).std(axis=(1, 3)) > FLAT)
    width, height = stride / zoom
    places = (x + 0.5) * width + 1j * (y + 0.5) * height
    return Landmarks(places, np.full(len(x), width, complex), descriptors[y, x])
