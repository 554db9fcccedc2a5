"""Heatmaps' boxes, in the pixels of their photographs."""

import logging
import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from subwindow.heatmaps.baseline import choose_baseline
from subwindow.heatmaps.basins import find_basins
from subwindow.heatmaps.blobs import Constraints, background_score, blob_boxes, signed_boxes
from subwindow.heatmaps.noise import is_noise
from subwindow.heatmaps.resize import Map, few_slices, interpolated
from subwindow.heatmaps.stacks import Crop, Sizes, for_each_map, seen_regions, split_maps
from subwindow.heatmaps.values import Heatmap, interpret
from subwindow.search.boxset import Box, Size
from subwindow.search.budget import Match
from subwindow.search.limits import Aspect, Pair

log = logging.getLogger(__name__)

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
    image_size: Sizes | None = None,
    crop: Crop | None = None,
    baseline: float | str | None = None,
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
        ``(H, W)``; or a stack ``(N, H, W)`` or ``(N, 1, H, W)`` or a list of maps, which gives a
        list of results and uses every core. NaN is a missing cell, which counts as background.
        No box holds a cell of ``-inf``. A map without positive values holds log-probabilities.
    k : int
        The most boxes to return for a map.
    image_size : (width, height), optional
        The photograph's size, or a list with one for each map. The map is interpolated, and boxes
        and constraints are in pixels.
    crop : float or (x0, y0, x1, y1), optional
        The part of the photograph that the network saw. A number is a central square of that
        share of the shorter side: 0.875 for ``Resize(256), CenterCrop(224)``.
    baseline : float or str, optional
        A box scores the sum of its values less this: a level, a share of each map's range such as
        ``"10%"``, or what `fit_baseline` learned. By default it is chosen for each map, and is 0
        for a signed map, whose boxes are those of `best_boxes`.
    size, min_size, max_size, aspect, area
        As for `best_box`.

    Returns
    -------
    list of Match
        Best first, and empty where nothing stands out. Its attribute `baseline` is the one used.

    Examples
    --------
    >>> cam = np.zeros((14, 14))
    >>> cam[2:6, 7:12] = 1
    >>> heatmap_boxes(cam)[0].box
    (7, 2, 12, 6)
    """
    check_k(k)
    level, share = (None, None) if baseline is None else level_or_share(baseline)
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
    maps, is_stack = split_maps(heatmap)
    regions = seen_regions(image_size, crop, len(maps))

    def boxes(place: int) -> HeatmapBoxes:
        one = interpret(maps[place])
        chosen = baseline_for(one, level, share)
        return HeatmapBoxes(matches_above(one, chosen, int(k), regions[place], constraints), chosen)

    return for_each_map(boxes, len(maps)) if is_stack else boxes(0)


def check_k(k: float) -> None:
    if not (k >= 1 and float(k).is_integer()):
        raise ValueError(f"k must be a whole number from 1, but got {k}")


def level_or_share(baseline: float | str) -> tuple[float, None] | tuple[None, float]:
    """A baseline is a share if it is written as a percentage."""
    is_share = str(baseline).endswith("%")
    try:
        number = float(str(baseline)[:-1]) / 100 if is_share else float(baseline)
    except ValueError:
        number = math.nan
    if not (0 <= number < 1 if is_share else math.isfinite(number)):
        raise ValueError(
            f"baseline must be a finite number, or a share such as 10%, but got {baseline}"
        )
    return (None, number) if is_share else (number, None)


def baseline_for(heatmap: Heatmap, level: float | None, share: float | None) -> float:
    """The level that is given or chosen; or the peak, above which is no box, if nothing shows."""
    if heatmap.is_constant():
        log.warning("the map is constant, so it has no box")
        return heatmap.peak()
    if level is None:
        if is_noise(heatmap):
            log.warning(
                "nothing stands out from the map's noise; for boxes, give a baseline as a number"
            )
            return heatmap.peak()
        if share is not None:
            level = heatmap.at_share(share)
        elif heatmap.signed:
            level = 0.0
        else:
            values = heatmap.with_nan(few_slices(heatmap.cells, heatmap.height))
            level = heatmap.as_given(choose_baseline(values))
    if heatmap.peak() <= level:
        log.warning(f"no value of the map is above the baseline {level:g}, so it has no box")
    return level


def _scores_above(heatmap: Heatmap, baseline: float) -> Map:
    """The values less a baseline, with missing cells as background."""
    scores: Map = np.subtract(heatmap.values(), heatmap.as_searched(baseline), dtype=np.float64)
    if (missing := np.isnan(scores)).any():
        scores[missing] = background_score(scores)
    return scores


def matches_above(
    heatmap: Heatmap, baseline: float, k: int, region: Box | None, constraints: Constraints
) -> list[Match]:
    """A map's boxes at a baseline, in the pixels of its photograph."""
    if heatmap.peak() <= baseline:
        return []
    searched = scores = _scores_above(heatmap, baseline)
    if region:
        searched = interpolated(scores, _working_size(region, scores, any(constraints.values())))
    if heatmap.signed:
        matches = signed_boxes(searched, k, constraints)
    else:
        matches = blob_boxes(searched, find_basins(scores, enlarge=bool(region)), k, constraints)
    unit = math.exp(heatmap.log_peak or 0)
    return [_placed(replace(each, score=each.score * unit), searched, region) for each in matches]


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
