"""Heatmaps' boxes, in the pixels of their photographs."""

import logging
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from subwindow._util.nodata import fill_value
from subwindow.heatmaps.baseline import choose_baseline, is_signed, lowest_plausible
from subwindow.heatmaps.basins import find_basins
from subwindow.heatmaps.blobs import Constraints, background_score, blob_boxes, signed_boxes
from subwindow.heatmaps.resize import Map, interpolated
from subwindow.quality.maps import as_array, as_map, check_size, reject_non_finite
from subwindow.search.boxset import Box, Size
from subwindow.search.budget import Match
from subwindow.search.limits import Aspect, Pair

log = logging.getLogger(__name__)

Crop = float | Sequence[float]

# Without constraints, nothing is gained by enlarging a map beyond this many cells a side.
_ENOUGH_CELLS = 1024


class HeatmapBoxes(list[Match]):
    """One map's boxes, best first, and the `baseline` above which their scores are summed."""

    def __init__(self, matches: Iterable[Match], baseline: float) -> None:
        super().__init__(matches)
        self.baseline = baseline


def heatmap_boxes(
    heatmap: Any,
    k: int = 10,
    *,
    image_size: Size | None = None,
    crop: Crop | None = None,
    baseline: float | None = None,
    size: Pair | None = None,
    min_size: Pair | None = None,
    max_size: Pair | None = None,
    aspect: Aspect | None = None,
    area: Pair | None = None,
) -> HeatmapBoxes | list[HeatmapBoxes]:
    """Find a box for each blob of a class-activation, saliency or anomaly map.

    Parameters
    ----------
    heatmap : array-like
        ``(H, W)``, or a stack ``(N, H, W)`` or ``(N, 1, H, W)``, which gives a list of results.
        NaN is a missing cell, which counts as background. No box holds a cell of ``-inf``.
    k : int
        The most boxes to return for a map.
    image_size : (width, height), optional
        The photograph's size. The map is interpolated, and boxes and constraints are in pixels.
    crop : float or (x0, y0, x1, y1), optional
        The part of the photograph that the network saw. A number is a central square of that
        share of the shorter side: 0.875 for ``Resize(256), CenterCrop(224)``.
    baseline : float, optional
        A box scores the sum of its values less this. By default it is a little above the
        background, or 0 for a signed map, whose boxes are those of `best_boxes`.
    size, min_size, max_size, aspect, area
        As for `best_box`.

    Returns
    -------
    list of Match
        Best first, and empty for a constant map. Its attribute `baseline` is the one used.

    Examples
    --------
    >>> cam = np.zeros((14, 14))
    >>> cam[2:6, 7:12] = 1
    >>> heatmap_boxes(cam)[0].box
    (7, 2, 12, 6)
    """
    if not (k >= 1 and k == int(k)):
        raise ValueError(f"k must be a whole number from 1, but got {k}")
    if baseline is not None and not math.isfinite(baseline):
        raise ValueError(f"baseline must be a finite number, but got {baseline}")
    if crop is not None and image_size is None:
        raise ValueError("a crop needs the size of the photograph from which it was taken")
    region = None if image_size is None else seen_region(image_size, crop)
    given = {
        "size": size,
        "min_size": min_size,
        "max_size": max_size,
        "aspect": aspect,
        "area": area,
    }
    constraints = {
        name: pair if pair is None else np.ravel(pair).tolist() for name, pair in given.items()
    }
    maps = as_maps(heatmap)
    if maps.ndim == 2:
        return _boxes(as_map(maps), int(k), region, baseline, constraints)
    results: list[HeatmapBoxes] = []
    try:
        for each in maps:
            results.append(_boxes(as_map(each), int(k), region, baseline, constraints))
    except ValueError as error:
        raise ValueError(f"map {len(results)} of the stack: {error}") from None
    return results


def as_maps(heatmap: Any) -> Map:
    """One map as ``(H, W)`` or a stack as ``(N, H, W)``, without any axis of channels."""
    maps = as_array(heatmap)
    if maps.ndim == 4 and maps.shape[1] == 1:
        return maps[:, 0]
    if maps.ndim in (3, 4) and maps.shape[-1] == 1:
        return maps[..., 0]
    if maps.ndim == 2:
        return maps
    from subwindow.images.channels import has_channels_last  # One map needs no image library.

    if maps.ndim != 3 or has_channels_last(maps.shape):
        raise ValueError(
            f"a heatmap has one channel, but this has shape {maps.shape}; choose one, as with "
            "--channels 1, or give a stack as (N, 1, H, W)"
        )
    return maps


def seen_region(image_size: Size, crop: Crop | None) -> Box:
    """The box of the photograph that a map spans."""
    width, height = check_size(image_size)
    numbers = (0, 0, width, height) if crop is None else np.ravel(crop).tolist()
    if len(numbers) == 1 and 0 < numbers[0] <= 1:
        side = max(1, round(numbers[0] * min(width, height)))
        left, top = round((width - side) / 2), round((height - side) / 2)
        return left, top, left + side, top + side
    if len(numbers) == 4 and np.isfinite(numbers).all():
        x0, y0, x1, y1 = map(round, numbers)
        if 0 <= x0 < x1 <= width and 0 <= y0 < y1 <= height:
            return x0, y0, x1, y1
    raise ValueError(
        f"crop must be a share of the shorter side, up to 1, or a box inside the {width}×{height} "
        f"photograph, but got {crop}"
    )


def _boxes(
    values: Map, k: int, region: Box | None, baseline: float | None, constraints: Constraints
) -> HeatmapBoxes:
    known, missing = _known_values(values)
    if (fill := fill_value(known)) is not None:
        known, missing = known[known != fill], missing | (values == fill)
    signed = bool(known.size) and is_signed(known)
    if known.size and not signed and (lowest := lowest_plausible(known)) > known.min():
        known, missing = known[known >= lowest], missing | (np.isfinite(values) & (values < lowest))
    if not known.size or known.min() == known.max():
        log.warning("the map is constant, so it has no box")
        return HeatmapBoxes([], float(known.max()) if known.size else 0.0)
    if baseline is None:
        baseline = 0.0 if signed else choose_baseline(known)
    if known.max() <= baseline:
        log.warning(f"no value of the map is above the baseline {baseline:g}, so it has no box")
        return HeatmapBoxes([], baseline)

    constrained = any(constraints.values())
    scores = np.subtract(values, baseline, dtype=np.float64)
    if missing.any():
        log.info(f"{np.count_nonzero(missing):,} missing or stray cell(s) count as background")
        scores[missing] = background_score(np.where(missing, -np.inf, scores))
    searched = (
        interpolated(scores, _working_size(region, values, constrained)) if region else scores
    )
    if signed:
        matches = signed_boxes(searched, k, constraints)
    else:
        matches = blob_boxes(searched, find_basins(scores, enlarge=bool(region)), k, constraints)
    return HeatmapBoxes((_placed(each, searched, region) for each in matches), baseline)


def _known_values(values: Map) -> tuple[Map, Any]:
    """A map's finite values, and where it is NaN."""
    if -np.inf < values.min() <= values.max() < np.inf:
        return values, np.False_
    known, missing = values[np.isfinite(values)], np.isnan(values)
    if (values == np.inf).any():
        reject_non_finite(np.where(missing, 0, values))
    if missing.any() and not (known.size and known.min() < known.max()):
        reject_non_finite(values)  # NaN has taken the place of whatever the map showed.
    return known, missing


def _working_size(region: Box, values: Map, constrained: bool) -> Size:
    width, height = region[2] - region[0], region[3] - region[1]
    if constrained:
        return width, height
    rows, columns = values.shape
    return min(width, max(columns, _ENOUGH_CELLS)), min(height, max(rows, _ENOUGH_CELLS))


def _placed(match: Match, scores: Map, region: Box | None) -> Match:
    """A match on the searched map, in the photograph's pixels."""
    if region is None:
        return match
    left, top, right, bottom = region
    across, down = (right - left) / scores.shape[1], (bottom - top) / scores.shape[0]
    x0, y0, x1, y1 = (
        round(side * step) for side, step in zip(match.box, (across, down) * 2, strict=True)
    )
    return replace(
        match, box=(left + x0, top + y0, left + x1, top + y1), score=match.score * across * down
    )
