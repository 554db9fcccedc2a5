"""Learning the baseline from maps with true boxes, and from maps of good parts."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from subwindow._util.parallel import side_by_side
from subwindow._util.tensors import off_device
from subwindow.boxes import Floats, area, as_boxes, iou
from subwindow.heatmaps.boxes import matches_above
from subwindow.heatmaps.stacks import Crop, Sizes, for_each_map, seen_regions, split_maps
from subwindow.heatmaps.values import Heatmap, interpret
from subwindow.search.boxset import Box

_SHARES = np.linspace(0, 1, 14)[1:-1] ** 2  # of a map's range, and closest where boxes grow fastest
_FINER = 9  # candidates around the best of those
_CLEARLY = 0.01  # the IoU by which a share must beat a level, which also rejects faint maps
_ENOUGH_CELLS = 192  # a side, to compare levels


class Share(float):
    """A baseline that follows each map's range. As a number, it is the examples' typical level."""

    percent: float

    def __repr__(self) -> str:
        return f"{self.percent:.3g}%"


class _Example(NamedTuple):
    heatmap: Heatmap
    region: Box | None
    true: Floats


def fit_baseline(
    maps: Any,
    boxes: Sequence[Any] | None = None,
    *,
    image_size: Sizes | None = None,
    crop: Crop | None = None,
) -> float:
    """Learn the `baseline` of `heatmap_boxes` from a few maps; about twenty are enough.

    Parameters
    ----------
    maps : array-like
        A stack or a list of maps, made and scaled like those to come.
    boxes : sequence, optional
        For each map its true box or boxes, ``(x0, y0, x1, y1)``. A map with none shows nothing,
        like that of a good part. Without `boxes`, all maps are such.
    image_size, crop
        As for `heatmap_boxes`. The true boxes are then in the photographs' pixels.

    Returns
    -------
    float
        The level at which each map's first box best overlaps a true one, and maps that show
        nothing get no box. If all maps have boxes and a share of each one's range does better than
        one level, it prints as that share, such as ``5%``, and `heatmap_boxes` takes it so.

    Examples
    --------
    >>> good = np.random.default_rng(0).normal(0.3, 0.02, (20, 64, 64))
    >>> round(fit_baseline(good), 1)
    0.4
    """
    stack, is_stack = split_maps(maps)
    if not stack:
        raise ValueError("there is no map to learn a baseline from")
    if boxes is None:
        boxes = [None] * len(stack)
    elif not is_stack:
        boxes = [boxes]
    if len(boxes) != len(stack):
        raise ValueError(f"got {len(stack)} maps, but boxes for {len(boxes)}; give [] for none")
    regions = seen_regions(image_size, crop, len(stack))
    examples = for_each_map(lambda i: _example(stack[i], regions[i], boxes[i]), len(stack))

    good = [each.heatmap for each in examples if not len(each.true)]
    clearing = _clearing_levels(good) if good else np.zeros(0)
    if len(good) == len(examples):
        return float(clearing.max())
    marked = [each for each in examples if len(each.true) and not each.heatmap.is_constant()]
    if not marked:
        raise ValueError("every map that has a true box is constant")
    return _fitted(marked, clearing)


def _fitted(marked: list[_Example], clearing: Floats) -> float:
    """The better of one level and one share. A good map that is cleared counts as a perfect box."""

    def typical(share: float) -> float:
        return float(np.median([each.heatmap.at_share(share) for each in marked]))

    def at_levels(levels: Floats) -> Floats:
        cleared = (levels[:, None] >= clearing).sum(axis=1)
        return np.asarray(_overlaps(marked, lambda _: levels) + cleared)

    def at_shares(shares: Floats) -> Floats:
        return _overlaps(marked, lambda heatmap: np.vectorize(heatmap.at_share)(shares))

    levels = np.vectorize(typical)(_SHARES)
    level, total = _best_of(np.union1d(levels, clearing.max(initial=levels[0])), at_levels)
    if len(clearing):
        return level
    share, total_of_share = _best_of(_SHARES, at_shares)
    if total_of_share <= total + _CLEARLY * len(marked):
        return level
    fitted = Share(typical(share))
    fitted.percent = 100 * share
    return fitted


def _example(cells: Any, region: Box | None, boxes: Any) -> _Example:
    heatmap = interpret(cells)
    true = np.asarray([] if boxes is None else off_device(boxes), float)
    if true.size and (true.shape[-1:] != (4,) or not (area(true) > 0).any()):
        raise ValueError(f"true boxes must be (x0, y0, x1, y1), but got {true.tolist()}")
    height, width = heatmap.cells.shape
    if true.size and not iou(true, region or (0, 0, width, height)).any():
        raise ValueError(
            f"no true box lies in the {width}×{height} map; give the image_size of their pixels"
        )
    if region is None:
        return _Example(heatmap, None, as_boxes(true))
    corner, size = np.array(region[:2]), np.subtract(region[2:], region[:2])
    working = np.minimum(size, np.maximum((width, height), _ENOUGH_CELLS))
    true = (as_boxes(true) - np.tile(corner, 2)) * np.tile(working / size, 2)
    return _Example(heatmap, (0, 0, int(working[0]), int(working[1])), true)


def _clearing_levels(good: list[Heatmap]) -> Floats:
    """Each good map's peak, and a margin that the peak of a map to come will rarely pass."""
    peaks = np.array([each.peak() for each in good])
    middles = [each.as_given(np.median(each.known)) for each in good if each.known.size]
    # Few maps say little of how peaks vary, but the height of the noise does.
    height = float(np.median(peaks) - np.median(middles or peaks))
    return np.asarray(peaks + max(2 * float(peaks.std()), height / math.sqrt(len(good))))


def _best_of(candidates: Floats, totals_at: Callable[[Floats], Floats]) -> tuple[float, float]:
    """The best value at or between sorted candidates, the middle one of a tie, and its total."""
    for _ in range(2):
        totals = totals_at(candidates)
        tied = np.flatnonzero(totals == totals.max())
        place = tied[len(tied) // 2]
        lower, best, higher = candidates.take([place - 1, place, place + 1], mode="clip")
        candidates = np.union1d(*np.linspace([lower, higher], best, _FINER // 2 + 1).T)
    return float(best), float(totals.max())


def _overlaps(marked: list[_Example], levels_of: Callable[[Heatmap], Floats]) -> Floats:
    """For each level, the IoU of a map's first box with the nearest true one, summed over maps."""

    def of_one(example: _Example) -> list[float]:
        heatmap, region, true = example
        found = (matches_above(heatmap, level, 1, region, {}) for level in levels_of(heatmap))
        return [iou([match.box for match in matches], true).max(initial=0) for matches in found]

    return np.asarray(np.sum(list(side_by_side(of_one, marked)), axis=0))
