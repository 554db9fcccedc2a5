"""From an example to the images that contain it: match, search, and check the geometry."""

import math
from collections.abc import Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from subwindow.features.keypoints import LocalFeatures
from subwindow.retrieval.describing import Describer
from subwindow.retrieval.freshness import Freshness
from subwindow.retrieval.geometry import best_pose
from subwindow.retrieval.hit import Hit
from subwindow.retrieval.matching import PERFECT, Matches, match
from subwindow.retrieval.postings import GRID, unpack
from subwindow.retrieval.ranking import Candidates, best_first
from subwindow.retrieval.store import Store
from subwindow.retrieval.thumbnails import PATCH_SIDE, correlation_bonus, thumbnail
from subwindow.search.boxset import Box, Size

SHORTLIST = 20  # At least this many images, and twice those asked for, have their geometry checked.


def find(
    store: Store, describer: Describer, example: NDArray[np.uint8], k: int, rerank: bool
) -> list[Hit]:
    """See `Index.find`."""
    if k < 1:
        raise ValueError(f"k must be at least 1, but got {k}")
    features = describer.of_query(example)
    height, width = example.shape[:2]
    if not len(features.points):
        raise ValueError(
            f"the {width}×{height} query has no features to look for; "
            "choose a larger part, or one with more detail"
        )
    candidates = Candidates(match(store, features.descriptors))
    wanted = min(max(2 * k, SHORTLIST) if rerank else k, len(candidates))
    patch, hits = thumbnail(example, PATCH_SIDE), []
    freshness = Freshness(store, describer)
    ranked = (
        each for each in best_first(candidates) if freshness.admits(candidates.images[each[0]])
    )
    for candidate, search in islice(ranked, wanted):
        assert search.box is not None
        image = candidates.images[candidate]
        _, size, pixels = store.entry(image)
        if rerank:
            matches = candidates.matches(candidate)
            weight, corners = _pose(features, (width, height), matches, search.box, size)
            score = weight / PERFECT + correlation_bonus(patch, pixels, corners[:3] / size)
        else:
            score, corners = search.score / PERFECT, np.reshape(search.box, (2, 2)) * size / GRID
        box = _box_around(corners, size)
        hits.append(Hit(store.image_path(image), box, score, describer.channels))
    freshness.report()
    return sorted(hits, key=lambda hit: -hit.score)[:k]


def crop(image: NDArray[np.uint8], box: Sequence[float] | None) -> NDArray[np.uint8]:
    """The part of a query that a user's box marks."""
    if box is None:
        return image
    if len(box) != 4:
        raise ValueError(f"box must be four numbers (x0, y0, x1, y1), but got {box!r}")
    x0, y0, x1, y1 = box
    height, width = image.shape[:2]
    if not (0 <= x0 < x1 <= width and 0 <= y0 < y1 <= height):
        raise ValueError(
            f"box ({x0:g}, {y0:g}, {x1:g}, {y1:g}) is empty or reaches outside the "
            f"{width}×{height} query; give its corners as x0, y0, x1, y1"
        )
    return image[int(y0) : math.ceil(y1), int(x0) : math.ceil(x1)]


def _pose(
    query: LocalFeatures, query_size: Size, matches: Matches, box: Box, size: Size
) -> tuple[float, NDArray[np.float64]]:
    """The weight of the best pose that a match in the search's box suggests, and its corners."""
    features, postings, weights = matches
    x, y = postings["x"], postings["y"]
    seeds = np.flatnonzero((box[0] <= x) & (x < box[2]) & (box[1] <= y) & (y < box[3]))
    width, height = query_size
    source = query.points[features], query.axes[features]
    radius = math.hypot(width, height) / 2
    weight, zoom, shift = best_pose(
        source, unpack(postings, size), features, weights, seeds, radius
    )
    corners = zoom * np.array([0, width, 1j * height, width + 1j * height]) + shift
    return weight, np.column_stack([corners.real, corners.imag])


def _box_around(points: NDArray[np.float64], size: Size) -> Box:
    """The box of whole pixels around some points, inside the image and never empty."""
    x0, y0 = np.clip(np.rint(points.min(axis=0)), 0, np.subtract(size, 1))
    x1, y1 = np.clip(np.rint(points.max(axis=0)), (x0 + 1, y0 + 1), size)
    return int(x0), int(y0), int(x1), int(y1)
